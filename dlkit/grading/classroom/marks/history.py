"""What earlier runs showed, so that no mark changes, or goes out of date, without a notice."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from dlkit.grading.classroom.marks.rows import TOTAL, Notice, Row
from dlkit.grading.classroom.marks.sheets import ADJUSTMENTS, OVERRIDES, WEIGHTS
from dlkit.grading.classroom.store.folder import HISTORY, Folder, digest
from dlkit.grading.classroom.tables import number
from dlkit.languages import N_

CHANGED = "Marks changed"
RESUBMITTED = "Marked before a resubmission"
RESCALED = "Marked before the points changed"
_TO_CLEAR = "Change it or its comment to clear this note."


@dataclass
class Past:
    """One row of grades.csv in earlier runs. Its dicts are keyed by exercise, question or TOTAL."""

    name: str
    #: Whether the last run had this row.
    current: bool = False
    files: list[str] = field(default_factory=list)
    #: Every value that each cell has shown, the latest last.
    cells: dict[str, list[float | None]] = field(default_factory=dict)
    out_of: dict[str, float | None] = field(default_factory=dict)
    #: Digests of the notebook, under TOTAL, and of each written answer.
    work: dict[str, str] = field(default_factory=dict)
    overridden: list[str] = field(default_factory=list)
    adjusted: list[str] = field(default_factory=list)
    #: Each mark given by hand, with the work and the scale that it was given for.
    given: dict[str, dict[str, Any]] = field(default_factory=dict)

    def last(self, part: str) -> float | None:
        return self.cells.get(part, [None])[-1]


class History:
    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.notices: list[Notice] = []
        self._rows: dict[str, Past] = {}
        self._recorded: set[str] = set()
        try:
            stored = folder.read(HISTORY) or (b"" if folder.read("grades.csv") else b"{}")
            self._rows = {key: Past(**past) for key, past in json.loads(stored).items()}
        except (ValueError, TypeError, AttributeError):
            text = f"{HISTORY} was lost or damaged, so this run cannot list the marks that changed."
            self.notices.append(Notice("Rebuilt", text))

    def of(self, row: Row) -> Past | None:
        found = (self._rows.get(f"{row.assignment} {key}") for key in row.person.keys)
        return max(filter(None, found), key=lambda past: past.last(TOTAL) is not None, default=None)

    def record(self, row: Row, weights: dict[str, float]) -> None:
        """Note the row's final marks, and what about them the instructor should be told."""
        past = self.of(row)
        now = Past(row.name, current=True, out_of={**weights, TOTAL: row.max_score})
        notebook = row.entry.digest if row.entry else ""
        now.work = {TOTAL: digest(notebook.encode()), **row.answer_digests}
        now.overridden = list(row.overrides)
        now.adjusted = sorted(map(str, row.adjustments))
        now.files = list(dict.fromkeys([*(past.files if past else []), row.file]))
        for part in (TOTAL, *weights):
            value = row.score if part == TOTAL else row.points.get(part)
            earlier = past.cells.get(part, []) if past else []
            now.cells[part] = [*(shown for shown in earlier if shown != value), value]

        if past and _mark(past) != _mark(now):
            why = "; ".join(dict.fromkeys(_reasons(past, now, row))) or "graded again"
            text = f"{row.assignment}: {_mark(past)} is now {_mark(now)} ({why})."
            self.notices.append(Notice(CHANGED, text, row))
        self.notices += _outdated_marks(past or now, now, row)
        self._rows[_key(row)] = now
        self._recorded.add(_key(row))
        for key in row.person.keys[1:]:  # the ids that this person had before
            if (former := f"{row.assignment} {key}") not in self._recorded:
                self._rows.pop(former, None)

    def save(self) -> None:
        for key, past in self._rows.items():
            if past.current and key not in self._recorded:
                if past.last(TOTAL) is not None:
                    text = f"{past.name} had {_mark(past)}, and that row of grades.csv is gone."
                    self.notices.append(Notice(CHANGED, text))
                past.current = False
        rows = {key: vars(past) for key, past in self._rows.items()}
        self.folder.write(HISTORY, json.dumps(rows).encode())


def _key(row: Row) -> str:
    return f"{row.assignment} {row.student}"


def _mark(past: Past) -> str:
    score = past.last(TOTAL) if past.current else None
    return "no mark" if score is None else f"{number(score)} / {number(past.out_of[TOTAL] or 0)}"


def _reasons(past: Past, now: Past, row: Row) -> Iterator[str]:
    resubmitted = past.work.get(TOTAL) != now.work[TOTAL] or not past.current
    if resubmitted:
        yield "another submission counts"
    if past.adjusted != now.adjusted:
        yield f"{ADJUSTMENTS} gives {' and '.join(now.adjusted) or 'nothing now'}"
    for part in dict.fromkeys([*now.cells, *past.cells]):
        what = part or "the total"
        then, weight = past.out_of.get(part), now.out_of.get(part)
        differs = past.last(part) != now.last(part)
        if part != TOTAL and None not in (then, weight) and then != weight:
            yield f"{part} is worth {weight:g}, not {then:g}: see {WEIGHTS}"
        if part in now.overridden:
            if differs or part not in past.overridden:
                yield f"{what} is set in {OVERRIDES}"
        elif part in past.overridden:
            yield f"{what} is no longer set in {OVERRIDES}"
        elif part == TOTAL:
            continue
        elif None in (then, weight):
            yield f"{part} {N_('joined') if then is None else N_('left')} the total"
        elif differs and then == weight and not resubmitted:
            yield f"{part} was {N_('marked') if part in row.answer_digests else N_('graded')} anew"


def _outdated_marks(past: Past, now: Past, row: Row) -> Iterator[Notice]:
    """Marks are typed between runs, so a new one was given to what the last run showed."""
    for part, points in (row.written_marks | row.overrides).items():
        judged = TOTAL if part in row.overrides else part
        work, out_of = now.work.get(judged), now.out_of.get(part)
        mark = [points, row.comments.get(part)]
        given = past.given.get(part)
        if given is None or given["mark"] != mark:
            seen = past.work.get(judged, work)
            given = {"mark": mark, "work": seen, "out_of": past.out_of.get(part, out_of)}
        now.given[part] = given

        yours, then = f"Your {points:g} for {part or 'the total'}", given["out_of"]
        if given["work"] != work:
            text = f"{yours} stands, but was given before their latest submission. {_TO_CLEAR}"
            yield Notice(RESUBMITTED, text, row)
        if part in row.overrides and points and then and out_of and then != out_of:
            text = f"{yours} was out of {then:g}, and is now out of {out_of:g}. {_TO_CLEAR}"
            yield Notice(RESCALED, text, row)
