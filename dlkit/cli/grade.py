"""`dlkit grade` and `dlkit gradescope`."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dlkit.cli.language import Lang
from dlkit.errors import UserError

if TYPE_CHECKING:
    from dlkit.grading.classroom.run import Summary

app = typer.Typer()

#: How many notices of each kind are printed. The report has them all.
_EXAMPLES = 3


@app.command(epilog="Example: dlkit grade export.zip --out grades --gradebook gradebook.csv")
def grade(
    out: Annotated[Path, typer.Option(help="The grading folder. Use it again to add or regrade.")],
    path: Annotated[
        Path | None,
        typer.Argument(
            help="A notebook, a folder, or an LMS's zip of submissions. "
            "Leave it out to update the grading folder after editing its spreadsheets."
        ),
    ] = None,
    assignment: Annotated[
        str | None,
        typer.Option(help="A chapter's name or your own folder. The course's are recognised."),
    ] = None,
    gradebook: Annotated[
        Path | None, typer.Option(help="A gradebook export or a spreadsheet, to fill a copy of.")
    ] = None,
    column: Annotated[
        str | None, typer.Option(help="The gradebook's column, where its title does not tell.")
    ] = None,
    roster: Annotated[
        Path | None, typer.Option(help="A list of the class, to show who handed in nothing.")
    ] = None,
    encoding: Annotated[
        str | None,
        typer.Option(help="For tables and file names that are not UTF-8: gbk, cp932, cp1252..."),
    ] = None,
    no_sandbox: Annotated[
        bool, typer.Option("--no-sandbox", help="Run students' code with all your own rights.")
    ] = False,
    time_scale: Annotated[
        float | None, typer.Option(help="Multiply every time limit by this. It is remembered.")
    ] = None,
    lang: Lang = None,
) -> None:
    """Grade a notebook or a whole class, and write marks, feedback and a report.

    --lang is the language of your own pages. Each student's feedback is in their notebook's.
    """
    from dlkit.grading.classroom import run

    summary = run.grade(
        path,
        out,
        assignment=assignment,
        gradebook=gradebook,
        column=column,
        roster=roster,
        encoding=encoding,
        sandbox=not no_sandbox,
        time_scale=time_scale,
        progress=True,
    )
    _print(summary, out)
    if summary.problems:
        raise UserError("\n".join(summary.problems))


def _print(summary: "Summary", out: Path) -> None:
    lines = [f"Notebooks: {summary.graded} graded, {summary.unchanged} unchanged."]
    if len(summary.rows) <= 10:
        for row in summary.rows:
            mark = row.status if row.score is None else f"{row.score:g} / {row.max_score or 0:g}"
            lines.append(f"  {row.name}, {row.assignment or 'no assignment'}: {mark}")
    for report in summary.reports:
        if marked := len(report.percentages):
            share = f"{marked} of {len(report.rows)} have a mark"
            lines.append(f"{report.assignment.title}: {share}, mean {report.mean:.0f}%.")
    kinds = defaultdict(list)
    for notice in summary.notices:
        kinds[notice.kind].append(
            f"{notice.row.name}: {notice.text}" if notice.row else notice.text
        )
    for report in summary.reports:
        for match in report.matches:
            kinds["Similar answers"].append(f"{match.first.name} and {match.other_name}")
    if kinds:
        lines += ["", "Needs a look, in the report:"]
    for kind, texts in sorted(kinds.items()):
        lines += [f"  {kind}: {len(texts)}", *(f"    {text}" for text in texts[:_EXAMPLES])]
    lines += ["", str(out / "index.html")]
    for name, remark in summary.files.items():
        lines.append(f"{out / name} ({remark})" if remark else str(out / name))
    for line in lines:  # Students chose some of this text, and it must not drive the terminal.
        typer.echo("".join(letter if letter.isprintable() else " " for letter in line))


@app.command(epilog="Example: dlkit gradescope perceptron --out autograder.zip")
def gradescope(
    assignment: Annotated[str, typer.Argument(help="A chapter's name, or your own folder.")],
    out: Annotated[Path, typer.Option(help="The zip to write.")] = Path("autograder.zip"),
    visibility: Annotated[
        str,
        typer.Option(help="When students see marks: visible, after_due_date or after_published."),
    ] = "visible",
) -> None:
    """Write an autograder zip to upload to Gradescope."""
    from dlkit.grading.classroom.lms.gradescope import build

    file = out if out.suffix.lower() == ".zip" else out / "autograder.zip"
    build(assignment, file, visibility=visibility)
    typer.echo(f"Upload {file} under Configure Autograder. It holds the solution: keep it private.")
