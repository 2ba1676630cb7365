"""Commands for releasing assignments and writing new ones."""

import textwrap
from pathlib import Path
from typing import Annotated

import typer

from dlkit.cli.language import Lang
from dlkit.languages import _

app = typer.Typer()
authoring = typer.Typer(
    help="Write an assignment of your own.",
    epilog="Example: dlkit assignment new week-1",
    no_args_is_help=True,
)
app.add_typer(authoring, name="assignment")

Name = Annotated[
    str,
    typer.Argument(metavar="ASSIGNMENT", help="A chapter or project, or your own folder."),
]


@app.command(epilog="Example: dlkit release perceptron --out handout")
def release(
    assignment: Name,
    out: Annotated[Path, typer.Option(help="The folder to write to.")],
    solved: Annotated[bool, typer.Option("--solved", help="Write the worked copy.")] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a notebook that is there and differs.")
    ] = False,
    lang: Lang = None,
) -> None:
    """Write an assignment's student notebook, or the worked one."""
    from dlkit.course import assignments
    from dlkit.grading.checks.assignment import load

    paths = assignments.release(load(assignment), out, solved=solved, overwrite=overwrite)
    _report(paths)
    if solved:
        typer.echo(_("This copy holds the solutions. Keep it back until the marks are final."))
    elif len(paths) == 2:
        typer.echo(_("Hand out both files: the notebook reads the second from its folder."))
    elif len(paths) > 2:
        typer.echo(_("Hand out all of these: the notebook reads the others from its folder."))


@app.command(epilog="Example: dlkit export my-course --out my_library.py")
def export(
    place: Annotated[Path, typer.Argument(help="Your folder of notebooks, or one notebook.")],
    out: Annotated[Path, typer.Option(help="The file to write.")] = Path("my_library.py"),
) -> None:
    """Write the parts that you have finished in the projects to one importable file.

    A file that you have edited is never replaced: the new one is written beside it.
    """
    from dlkit.grading.notebooks import library

    chosen = library.saved_parts(place)
    _report([library.export(chosen, out)])
    for line in [*library.sources(chosen), *library.clashes(chosen)]:
        typer.echo(f"  {line}")


@authoring.command(epilog="Example: dlkit assignment new week-2 --from perceptron")
def new(
    folder: Annotated[Path, typer.Argument(help="The new folder. Its name is the assignment's.")],
    original: Annotated[
        str | None, typer.Option("--from", metavar="ASSIGNMENT", help="Copy this one to edit.")
    ] = None,
) -> None:
    """Start a private assignment, from a small example or as a copy of another."""
    from dlkit.course import assignments

    _report(assignments.create(folder, original))
    typer.echo(f"Edit them, then run: dlkit assignment validate {folder}")


@authoring.command(epilog="Example: dlkit assignment validate week-2 --seeds 200")
def validate(
    assignment: Name,
    seeds: Annotated[int, typer.Option(min=2, help="How many sets of cases to draw.")] = 20,
    only: Annotated[
        list[str] | None, typer.Option(metavar="EXERCISE", help="Try this exercise alone.")
    ] = None,
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", help="Show what each mistake is told.")
    ] = False,
) -> None:
    """Show that right answers get full marks, the blank gets 0, and each mistake is named."""
    from dlkit.errors import UserError
    from dlkit.grading.checks import recording, validation
    from dlkit.grading.checks.assignment import load

    loaded = load(assignment)
    for name in set(only or []) - loaded.exercises.keys():
        raise UserError(f"{name} is not one of the exercises: {', '.join(loaded.exercises)}.")
    faulty = []
    for name in only or loaded.exercises:
        exercise = loaded.exercises[name]
        findings = validation.validate(loaded, name, range(seeds))
        typer.echo(
            f"{'FAIL' if findings.problems else 'ok  '} {name}: points {exercise.points:g}, "
            f"mistakes {len(exercise.mistakes)}, {findings.seconds:.3f} s of {exercise.seconds:g}"
        )
        for text in [
            verdict.text() for verdict in findings.messages if verbose
        ] + findings.problems:
            typer.echo(textwrap.indent(text, "     "))
        if findings.problems:
            faulty.append(name)
    if faulty:
        raise UserError(f"{loaded.name} is not ready to release. Mend: {', '.join(faulty)}.")
    if not only:
        recording.record(loaded)
        validation.require_files(loaded)
        if loaded.files:
            typer.echo(f"Students will receive: {', '.join(loaded.files)}")
        typer.echo(f"{loaded.name} is ready to release: tried with {seeds} seeds.")


@authoring.command(epilog="Example: dlkit assignment build perceptron")
def build(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[ASSIGNMENT]...", help="All, if none is named.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Record even what is current.")] = False,
) -> None:
    """Regenerate the course's own exercises/ from solutions/."""
    from dlkit.course import assignments
    from dlkit.grading.checks.assignment import course_assignments, load

    for name in names or [str(folder) for folder in course_assignments()]:
        _report(assignments.build(load(name), force=force))
    typer.echo("Up to date.")


def _report(paths: list[Path]) -> None:
    for path in paths:
        typer.echo(_("Wrote {path}").format(path=path))
