"""Sheets of marks that people give: for a written question, or for something such as an exam."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import PurePosixPath

from dlkit.errors import UserError
from dlkit.grading.checks.assignment import Assignment
from dlkit.grading.classroom.marks.rows import TOTAL, Notice, Row
from dlkit.grading.classroom.marks.sheets import (
    EXCUSED,
    Line,
    Sheet,
    Students,
    add_comment,
    unplaced,
)
from dlkit.grading.classroom.people.names import squash
from dlkit.grading.classroom.store.folder import Damaged, Folder, digest


class MarkingSheet(Sheet):
    """A sheet, with each marker's copy of it: "NAME (MARKER).csv", or the same as a workbook.

    `others` are sheets in their own right, whose names may look like that.
    """

    def __init__(
        self, folder: Folder, name: str, header: list[str], others: Collection[str] = ()
    ) -> None:
        super().__init__(folder, name, header)
        sheets = {*others, *folder.state.get("sheets", {})}
        self.copies, digests = [], {}
        for file in folder.files(PurePosixPath(name).parent):
            if _is_copy(file, PurePosixPath(name)) and str(file.with_suffix(".csv")) not in sheets:
                data = folder.read(str(file)) or b""
                self.copies.append(self._read(str(file), data))
                digests[str(file)] = folder.store(data)
        remembered = folder.state.setdefault("copies", {})
        for copy, key in remembered.get(name, {}).items():
            if copy not in digests and key not in digests.values():
                with suppress(Damaged):
                    kept = folder.keep(copy, folder.fetch(key))
                    text = f"{copy} is gone, so its marks no longer count. It is saved as {kept}."
                    self.notices.append(Notice("Gone from the folder", text))
        remembered[name] = digests

    def lines(self) -> Iterator[Line]:
        yield from super().lines()
        yield from (Line(table, row) for table in self.copies for row in table.rows())


def _is_copy(file: PurePosixPath, sheet: PurePosixPath) -> bool:
    name, stem = (unicodedata.normalize("NFKC", text) for text in (file.name, sheet.stem))
    return bool(re.fullmatch(rf"(?i){re.escape(stem)} ?\([^()]+\)\.(csv|xlsx)", name))


def read_marks(
    sheet: Sheet, students: Students, assignment: str, part: str, out_of: float
) -> dict[Row, list[Line]]:
    """Put a sheet's marks and comments in the rows. Returns each row's lines."""
    lines: dict[Row, list[Line]] = defaultdict(list)
    marks: dict[Row, dict[float | str, Line]] = defaultdict(dict)
    for line in sheet.lines():
        row = students.place(line, assignment)
        if row is None:
            sheet.notices += unplaced(line)
            continue
        lines[row].append(line)
        add_comment(row, part, line["comment"])
        if part == TOTAL and squash(line["points"]) == EXCUSED:
            row.excused = True
            marks[row].setdefault(EXCUSED, line)
        elif (points := line.points) is not None:
            if points > out_of:
                raise UserError(
                    f"{line}: {'the question' if part else assignment} is out of {out_of:g}."
                )
            row.written_marks[part] = points
            marks[row].setdefault(points, line)
    conflicts = [
        f"  {row.name}: " + ", and ".join(f"{line['points']} in {line}" for line in given.values())
        for row, given in marks.items()
        if len(given) > 1
    ]
    if conflicts:
        raise UserError("\n".join(["These marks disagree. Keep one for each student:", *conflicts]))
    return lines


class WrittenMarks:
    """written/ASSIGNMENT-QUESTION.csv: every answer to one question, to be marked beside it."""

    #: Longer answers are cut in the sheet, and shown whole on the question's page.
    SHOWN = 2000

    def __init__(
        self, folder: Folder, assignment: Assignment, question: str, rows: list[Row]
    ) -> None:
        self.assignment, self.question = assignment, assignment.questions[question]
        self.stem = f"written/{assignment.name}-{question}"
        header = ["student", "id", "points", "comment", "answer"]
        self.sheet = MarkingSheet(folder, f"{self.stem}.csv", header)
        self.notices = self.sheet.notices
        self.blank: list[Row] = []
        out_of = self.question.points
        self._lines = read_marks(self.sheet, Students(rows), assignment.name, question, out_of)
        for row in rows:
            if question in row.written_marks:
                row.earned[question] = row.written_marks[question] / (out_of or 1)

    def show(self, row: Row, answer: str) -> None:
        """Put the student's present answer in the sheet. No answer earns 0 without marking."""
        row.answer_digests[self.question.name] = digest(answer.encode(errors="replace"))
        text = answer[: self.SHOWN]
        own = [line for line in self._lines[row] if line.table in self.sheet.tables]
        if not own and text:
            self.sheet.add(student=row.name, id=row.student, answer=text)
        elif own and squash(own[0]["answer"]) != squash(text):
            own[0]["answer"] = text
        for line in self._lines[row]:
            is_old = line["answer"] and squash(line["answer"]) != squash(text)
            if line not in own and line["points"] and is_old:
                notice = f"{line} marks another answer than the one that now counts. It stands."
                self.notices.append(Notice("Marked an earlier answer", notice, row))
        if not text:
            self.blank.append(row)
            row.earned.setdefault(self.question.name, 0)
