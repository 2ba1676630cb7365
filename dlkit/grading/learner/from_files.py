"""Checking one's own notebooks, and saying how it went in plain text."""

import re
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from statistics import mode

from dlkit import languages
from dlkit.errors import UserError
from dlkit.grading import wording
from dlkit.grading.checks.plain import from_json
from dlkit.grading.checks.recording import find_recording
from dlkit.grading.checks.verdict import out_of, points
from dlkit.grading.learner.progress import progress_table
from dlkit.grading.notebooks.recognise import is_worked_copy
from dlkit.grading.runner import GRADED, MAX_NOTEBOOK_BYTES, Grader, Result, Submission
from dlkit.grading.runner.result import printable

_MAX_FILES_BYTES = 64 * 2**20
_WORD = re.compile(rb"[^\s\"'\\/(),]+")
_MARKS = {"right": "✓", "blank": "○", "missing": "○"}


def check_notebooks(
    paths: list[Path], *, hints: int, language: str | None = None
) -> Iterator[tuple[bool, str]]:
    """For each notebook in turn, whether it could be checked, and its report.

    Of a folder, the notebooks not yet begun get no report, and the points by chapter come last.
    A worked copy earns none of those. Without `language`, a report is in its notebook's own.
    """
    notebooks = dict.fromkeys(notebook for path in paths for notebook in _notebooks(path))
    results = {}
    with Grader(seed=None, sandbox="available") as grader:
        for path in notebooks:
            with path.open("rb") as file:
                data = file.read(MAX_NOTEBOOK_BYTES + 1)
            folder = path.resolve().parent
            result = grader.grade(Submission(path, data, _files_beside(folder, data), folder))
            if result.status != GRADED:
                yield False, printable(f"{path}: {wording.of()(result.detail)}")
                continue
            if not is_worked_copy(path.name):
                results[path] = result
            if path in paths or _is_begun(result):
                with languages.using(language or result.language):
                    report = _report(path, result, hints)
                yield True, printable(report)
    if results and any(path.is_dir() for path in paths):
        with languages.using(language or mode(each.language for each in results.values())):
            table = progress_table(results)
        yield True, printable(table)


def _is_begun(result: Result) -> bool:
    return any(exercise.outcome != "blank" for exercise in result.exercises)


def _notebooks(path: Path) -> list[Path]:
    """The notebook `path`, or a folder's. In one that `dlkit start` filled, its exercises."""
    folder = path / "exercises" if any(path.glob("exercises/*.ipynb")) else path
    found = sorted(folder.glob("*.ipynb")) if path.is_dir() else [path]
    if folder != path:  # and any assignment that was put beside them
        beside = sorted(path.glob("*.ipynb"))
        found += [file for file in beside if b"dlkit.grading" in file.read_bytes()]
    if not found or not path.exists():
        raise UserError(f"There is no notebook {'in' if path.is_dir() else 'called'} {path}.")
    return found


def _files_beside(folder: Path, notebook: bytes) -> dict[str, bytes]:
    """The modules and data files that the notebook names, or that those modules do."""
    files: dict[str, bytes] = {}
    candidates = [p for pattern in ("*.*", "*/*.*") for p in sorted(folder.glob(pattern))]
    texts, room = [notebook], _MAX_FILES_BYTES
    for text in texts:
        words = set(_WORD.findall(text))
        words |= {part for word in words for part in word.split(b".")}
        for path in candidates:
            name = path.relative_to(folder).as_posix()
            is_module = path.suffix == ".py"
            called = Path(name).parts[0].removesuffix(".py") if is_module else path.name
            with suppress(OSError, UnicodeError):
                # A name such as "data (1).csv" is several words.
                named = words.issuperset(_WORD.findall(called.encode())) and called.encode() in text
                if name not in files and named and path.stat().st_size <= room:
                    files[name] = path.read_bytes()
                    room -= len(files[name])
                    texts += [files[name]] * is_module
    return files


def _report(path: Path, result: Result, hints: int) -> str:
    assert result.assignment and result.max_score is not None
    lines, say = [f"{path} ({result.assignment})", ""], wording.of(result.assignment)
    recording = find_recording(result.assignment, path.parent) if hints else None
    for e in result.exercises:
        place = say(f"cell {e.cell}, line {e.line}")
        where = f"  ({place})" if e.cell and e.outcome != "right" else ""
        mark = _MARKS.get(e.outcome, "✗")
        lines.append(f"{mark} {e.name}: {out_of(e.points, e.max_points)}{where}")
        if e.outcome != "right" or e.replaced:
            first, *rest = say(e.message).split("\n")
            # Not recording.exam, which would run a folder's code outside the sandbox.
            stored = recording and e.outcome != "right" and from_json(recording.stored[e.name])
            given = stored["exam"]["hints"][:hints] if stored else []
            notes = [*textwrap.wrap(first, 96), *rest]
            for number, hint in enumerate(given, 1):
                notes += textwrap.wrap(say(f"Hint {number}: {hint}"), 96, subsequent_indent="  ")
            lines += [f"  {note}" for note in notes]
    if result.passed_over:
        lines += ["", say("Passed over:")]
        lines += [say(f"  cell {p.cell}, line {p.line}: {p.reason}") for p in result.passed_over]
    if unanswered := [name for name, text in result.written.items() if not text]:
        lines += ["", say(f"Written questions with no answer yet: {', '.join(unanswered)}")]
    solved = all(e.outcome == "right" and not e.replaced for e in result.exercises)
    advice = "Grading uses further inputs." if solved else f"Stuck? Add --hints {hints + 1}."
    total = f"Score: {result.score:g} of {points(result.max_score)} on the visible cases."
    return "\n".join([*lines, "", say(f"{total} {advice}")])
