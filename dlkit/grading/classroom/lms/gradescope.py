"""A Gradescope autograder: building its zip, and the program that it runs for each upload."""

import json
import secrets
import sys
import tempfile
from collections.abc import Iterator
from importlib import resources
from pathlib import Path
from typing import Any

from dlkit import languages, wheel
from dlkit.archives import zip_of
from dlkit.errors import UserError
from dlkit.files import write_atomically
from dlkit.grading import wording
from dlkit.grading.checks.assignment import load
from dlkit.grading.classroom.intake.entries import receive
from dlkit.grading.classroom.marks.rows import choose
from dlkit.grading.classroom.people.lists import Lists
from dlkit.grading.classroom.store.catalogue import Catalogue, own_folders
from dlkit.grading.classroom.store.folder import digest, open_folder
from dlkit.grading.classroom.store.results import bring_up_to_date, result_of
from dlkit.grading.runner import GRADED, GRADER_FAULT, Result

VERSION = 1
VISIBILITIES = ("visible", "after_due_date", "after_published")


def build(assignment: str, out: Path, *, visibility: str = "visible") -> None:
    """Write the zip: two scripts, this dlkit as a wheel, the assignment and a secret seed."""
    if visibility not in VISIBILITIES:
        raise UserError(f"--visibility is one of {', '.join(VISIBILITIES)}.")
    loaded = load(assignment)
    folders = own_folders(loaded)
    settings = {
        "version": VERSION,
        "assignment": folders[0].name,
        "seed": secrets.randbits(63),
        "visibility": visibility,
    }
    scripts = resources.files(__package__) / "templates"
    members = [
        *((n, (scripts / n).read_text("utf-8").encode()) for n in ("setup.sh", "run_autograder")),
        ("settings.json", json.dumps(settings).encode()),
        # Packed here, because the name dlkit on PyPI is another project's.
        (wheel.NAME, wheel.build(leave_out=["dlkit/_course/book/"])),
        *(file for folder in folders for file in _files(folder, skip=out.resolve())),
    ]
    # The walk above does not enter a folder that is a link.
    home = f"assignment/{loaded.folder.name}"
    named = {f"{home}/{name}": path.read_bytes() for name, path in loaded.named_files().items()}
    write_atomically(out, zip_of((dict(members) | named).items()))


def _files(folder: Path, skip: Path) -> Iterator[tuple[str, bytes]]:
    for path in sorted(folder.rglob("*")):
        parts = path.relative_to(folder).parts
        hidden = any(part.startswith(".") or part == "__pycache__" for part in parts)
        if path.is_file() and not hidden and path != skip:
            yield "/".join(("assignment", folder.name, *parts)), path.read_bytes()


def run(root: Path) -> None:
    """Grade root/submission, and write root/results/results.json."""
    settings = json.loads((root / "source" / "settings.json").read_bytes())
    # Inside results/, which run_autograder has closed to the student's code.
    with (
        tempfile.TemporaryDirectory(dir=root / "results") as scratch,
        open_folder(Path(scratch)) as folder,
    ):
        catalogue = Catalogue({}, str(root / "source" / "assignment" / settings["assignment"]))
        try:
            entries = receive(root / "submission", folder, catalogue, student="upload")
        except UserError as error:
            result = Result("no notebook", str(error))
        else:
            # Students see feedback and upload again, so every new upload meets new inputs.
            upload = repr((settings["seed"], sorted(entry.job for entry in entries)))
            folder.state["seed"] = int(digest(upload.encode())[:15], 16)
            bring_up_to_date(
                folder, catalogue, entries, sandbox="available", progress=False, workers=1
            )
            [row], _, _ = choose(
                entries,
                lambda entry: result_of(folder, entry),
                catalogue,
                Lists(folder).people(entries),
            )
            assert row.entry is not None
            result = result_of(folder, row.entry)
    if result.status == GRADER_FAULT:
        # With no results.json, Gradescope reports a failed autograder instead of a zero.
        sys.exit(f"The grader failed: {result.detail}")
    with languages.using(result.language):
        write_atomically(root / "results" / "results.json", json.dumps(_results(result, settings)))


def _results(result: Result, settings: dict[str, Any]) -> dict[str, Any]:
    if result.status != GRADED:
        # Gradescope requires a score. The student sees this at once, and can upload again.
        text = f"Nothing could be graded ({result.status}). {result.detail} Upload it again."
        return {"score": 0, "output": text, "output_format": "text", "visibility": "visible"}
    say = wording.of(result.assignment)
    skipped = [f"Passed over cell {p.cell}, line {p.line}: {p.reason}" for p in result.passed_over]
    tests = [
        {
            "name": exercise.name,
            "score": round(exercise.points, 4),
            "max_score": exercise.max_points,
            "status": "passed" if exercise.outcome == "right" else "failed",
            "output": say(exercise.message),
            "visibility": settings["visibility"],
        }
        for exercise in result.exercises
    ]
    return {
        "score": round(result.score or 0, 4),
        "output": "\n".join(map(say, ["Your notebook was graded.", *skipped])),
        "output_format": "text",
        "test_output_format": "text",
        "visibility": "visible",
        "stdout_visibility": "hidden",
        "tests": tests,
    }


if __name__ == "__main__":
    run(Path(sys.argv[1]))
