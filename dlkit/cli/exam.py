"""The command that sets an exam."""

from pathlib import Path
from typing import Annotated

import typer

from dlkit.cli.language import Lang
from dlkit.errors import UserError, require
from dlkit.languages import _

app = typer.Typer()


@app.command(epilog="Example: dlkit exam 1 2 3 4 --papers 30 --out midterm")
def exam(
    chapters: Annotated[
        list[str],
        typer.Argument(
            metavar="CHAPTER...",
            help="Chapters' numbers, or your own .py files. Write 4:momentum,one_path to name the "
            "questions. An earlier exam's exam.json, alone, writes that exam again.",
        ),
    ],
    out: Annotated[Path, typer.Option(help="A new folder to write to.")],
    papers: Annotated[
        int | None, typer.Option(min=1, max=999, help="How many papers. By default, one.")
    ] = None,
    seed: Annotated[
        str | None, typer.Option(help="Repeat an earlier draw. By default a secret one is drawn.")
    ] = None,
    per_chapter: Annotated[
        int | None, typer.Option(min=1, help="Ask at most this many questions from each.")
    ] = None,
    title: Annotated[str | None, typer.Option(help="The heading of each paper.")] = None,
    lang: Lang = None,
) -> None:
    """Write a different paper for each student, a key, and quizzes for Moodle and Canvas."""
    require("text2qti", extra="exams")
    from dlkit.exams.exam import check_free, read, set_exam, write

    check_free(out)
    if not chapters[0].endswith(".json"):
        title = _("Exam") if title is None else title
        drawn = set_exam(
            chapters, papers=papers or 1, title=title, seed=seed, per_chapter=per_chapter
        )
    elif len(chapters) == 1 and {papers, seed, per_chapter, title} == {None}:
        drawn = read(Path(chapters[0]))
    else:
        raise UserError(f"{chapters[0]} is written again as it was, so give only it and --out.")
    write(drawn, out)
    typer.echo(_(f"Papers: {len(drawn.papers)}. Questions on each: {len(drawn.papers[0])}."))
    printed, private = out / "papers" / "all.html", out / "private"
    typer.echo(_("Print {} one-sided, or the single papers beside it.").format(printed))
    typer.echo(
        _("Keep {} to yourself: it holds the key, the quizzes and the seed.").format(private)
    )
    if seed is not None:
        typer.echo(
            _("Anyone who guesses your seed can make the key. Omit --seed for a secret one.")
        )
