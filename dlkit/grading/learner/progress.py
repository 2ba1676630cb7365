"""A learner's points by chapter, from the results of their own notebooks."""

from collections.abc import Mapping
from pathlib import Path

from dlkit.grading import wording
from dlkit.grading.checks import recording
from dlkit.grading.checks.assignment import chapter_of, course_assignments, is_project
from dlkit.grading.checks.verdict import points
from dlkit.grading.runner import Result
from dlkit.languages.lines import columns
from dlkit.resources import short_name

_BAR = 20  # characters


def progress_table(results: Mapping[Path, Result]) -> str:
    """A table with a line for each assignment, where the best copy of each counts.

    It lists the whole course, unless all of `results` answer an instructor's own assignments.
    """
    copies: dict[str, dict[Path, Result]] = {}
    for path, result in results.items():
        copies.setdefault(str(result.assignment), {})[path] = result
    chapters = {short_name(folder.name): _number(folder) for folder in course_assignments()}
    ours = {found.name: found for found in recording.available() if found.name in chapters}
    names = [name for name in chapters if name in ours] if copies.keys() & ours.keys() else []

    rows, say = [], wording.of()
    for name in dict.fromkeys([*names, *copies]):
        title = f"    {name}"
        if name in ours:
            title = f"{chapters[name]:>2}  {wording.of(name)(ours[name].title)}"
        if own := copies.get(name):
            best = max(own, key=lambda path: own[path].score or 0)
            note = f"best of {len(own)} copies: {best.name}" if len(own) > 1 else ""
            rows.append((title, own[best].score or 0, own[best].max_score or 0, note))
        else:
            rows.append((title, 0, ours[name].points, "no notebook here"))

    width = max(columns(title) for title, *_ in rows)
    lines = [say("Your progress, on the visible cases"), ""]
    for title, score, most, note in rows:
        bar = "#" * int(_BAR * score / most)
        title += " " * (width - columns(title))
        line = f"{title}  {bar:.<{_BAR}} {say(f'{score:5g} of {most:<3g}')} {say(note)}"
        lines.append(line.rstrip())
    score, most = sum(row[1] for row in rows), sum(row[2] for row in rows)
    complete = sum(row[1] == row[2] for row in rows)
    total = f"Total: {score:g} of {points(most)}, with {complete} of {len(rows)} complete."
    return "\n".join([*lines, "", say(total)])


def _number(folder: Path) -> str:
    return "+" if is_project(folder) else str(chapter_of(folder))
