"""Writing assignments out: `exercises/`, a release for a class, and an instructor's own folder."""

import re
from pathlib import Path

from dlkit import languages, resources
from dlkit.course import colab
from dlkit.errors import UserError
from dlkit.files import write_atomically
from dlkit.grading.checks import data_files, recording, validation
from dlkit.grading.checks.assignment import (
    CHECKS,
    NOTEBOOK,
    Assignment,
    course_assignments,
    load,
)
from dlkit.grading.notebooks.generate import dumps, student_notebook, worked_notebook
from dlkit.resources import short_name

TEMPLATE = Path(__file__).with_name("template")


def stale_files(assignment: Assignment) -> list[Path]:
    """The files under `exercises/` that no longer match one of the course's assignments."""
    notebook = resources.EXERCISES / f"{assignment.stem}.ipynb"
    recorded = recording.FOLDER / f"{assignment.name}.json"
    current = {
        notebook: _holds(notebook, dumps(student_notebook(assignment)).encode()),
        recorded: _is_recorded(assignment, recorded),
    }
    return [path for path in current if not current[path]]


def build(assignment: Assignment, *, force: bool = False) -> list[Path]:
    """Bring a course assignment up to date in `exercises/`, and return what was written."""
    if not assignment.is_public:
        raise UserError(f"{assignment.folder} is not one of the course's own: use dlkit release.")
    recorded = recording.FOLDER / f"{assignment.name}.json"
    paths = list(dict.fromkeys(stale_files(assignment) + [recorded] * force))
    for path in paths:
        text = (
            recording.record(assignment)
            if path == recorded
            else dumps(student_notebook(assignment))
        )
        write_atomically(path, text)
    return paths


def release(
    assignment: Assignment, out: Path, *, solved: bool = False, overwrite: bool = False
) -> list[Path]:
    """Write the student notebook, or the worked one, and the recordings and files that it reads."""
    if not assignment.is_public:
        _require_own_name(assignment.folder)
    notebook = out / f"{assignment.stem}{'-solved' if solved else ''}.ipynb"
    make = worked_notebook if solved else student_notebook
    text = colab.hosted(dumps(make(assignment, language=languages.current())))
    data = data_files.read(assignment.named_files("worked" if solved else "student"))
    files = {notebook: text.encode(), **{out / name: content for name, content in data.items()}}
    for path, content in files.items():
        if path.exists() and not overwrite and not _holds(path, content):
            raise UserError(
                f"{path} exists and differs from this release, so it may hold someone's work. "
                "Choose another --out, or add --overwrite to replace it."
            )
    for checked in {
        each.name: each for each in [assignment, *assignment.carried.values()]
    }.values():
        if not checked.is_public:  # `check` tries the carried parts too
            files[out / f"{checked.name}{recording.SUFFIX}"] = recording.record(checked).encode()
    validation.require_files(assignment)
    for path, content in files.items():
        write_atomically(path, content)
    return list(files)


def create(folder: Path, original: str | None = None) -> list[Path]:
    """Start a private assignment in `folder`, from a small example or as a copy of `original`.

    A copy that keeps its name grades the notebooks already handed out, with mended checks.
    """
    copied = load(original) if original else None
    if not copied or copied.name != short_name(folder.resolve().name):
        _require_own_name(folder.resolve())
    origin, suffix = (copied.folder, "") if copied else (TEMPLATE, ".txt")
    names = [NOTEBOOK, CHECKS]
    if copied:
        names += copied.named_files()
    paths = [folder / name for name in names]
    for path in paths:
        if path.exists():
            raise UserError(f"{path} exists already. Choose a new folder.")
    for name in names:
        write_atomically(folder / name, (origin / f"{name}{suffix}").read_bytes())
    return paths


def _require_own_name(folder: Path) -> None:
    name = short_name(folder.name)
    if not re.fullmatch(r"\w[\w .-]{0,99}", name):
        raise UserError(f"Name the folder with letters, digits and hyphens only, not {name!r}.")
    if name.lower() in (short_name(ours.name) for ours in course_assignments()):
        raise UserError(
            f"The course has an assignment called {name}, and notebooks are recognised by that "
            f"name. Call the folder something else, such as my-{name}."
        )


def _holds(path: Path, content: bytes) -> bool:
    # Git on Windows may have changed the line ends.
    return path.is_file() and content in (held := path.read_bytes(), held.replace(b"\r\n", b"\n"))


def _is_recorded(assignment: Assignment, path: Path) -> bool:
    """Judged by what the recording was made from: its numbers differ a little between machines."""
    try:
        found = recording.read_recording(path)
    except (UserError, FileNotFoundError):
        return False
    return (found.fingerprint, found.title) == (assignment.fingerprint, assignment.title)
