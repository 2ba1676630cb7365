"""`dlkit check`: a learner's score and hints, from the terminal."""

from pathlib import Path
from typing import Annotated

import typer

from dlkit.cli.language import Lang

app = typer.Typer()


@app.command(epilog="Example: dlkit check exercises/02-perceptron.ipynb --hints 1")
def check(
    notebooks: Annotated[list[Path], typer.Argument(help="Your notebooks, or folders of them.")],
    hints: Annotated[
        int, typer.Option(min=0, help="How many hints to show for each unsolved exercise.")
    ] = 0,
    lang: Lang = None,
) -> None:
    """Try your answers on the visible cases, as `check` does in the notebook.

    For a folder, it ends with your points by chapter: dlkit check my-course

    Exits with 1 if a file could not be checked. A low score is not an error.
    """
    from dlkit.grading.learner.from_files import check_notebooks

    unchecked = False
    for checked, report in check_notebooks(notebooks, hints=hints, language=lang):
        unchecked |= not checked
        # A Windows pipe may have no ✓.
        stream = typer.get_text_stream("stdout", errors="replace")
        typer.echo(report + "\n", file=stream)
    raise typer.Exit(int(unchecked))
