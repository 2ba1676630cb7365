"""The `dlkit` command. Modules here parse arguments and print; the work is done elsewhere."""

import io
import sys

import typer

from dlkit.cli import (
    assignments,
    book,
    check,
    cluster,
    doctor,
    exam,
    grade,
    language,
    replay,
    reproduce,
)
from dlkit.errors import UserError

app = typer.Typer(
    help="Deep Learning, Rebuilt: read the book, do the exercises, grade a class.",
    epilog="Example: dlkit start my-course",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in (book, check, assignments, grade, exam, replay, reproduce, cluster, doctor, language):
    app.add_typer(module.app)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal or pipe has ± and ✓
    try:
        app(prog_name="dlkit")
    except (UserError, OSError) as error:
        sys.exit(f"dlkit: {error}")
