"""The spreadsheets that the instructor fills in: overrides, weights and adjustments.

They are the instructor's own. A run adds rows to them, and otherwise leaves them as saved.
"""

import codecs
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePosixPath

from dlkit.errors import UserError
from dlkit.grading.checks.assignment import Assignment
from dlkit.grading.classroom import tables
from dlkit.grading.classroom.marks.rows import TOTAL, Adjustment, Notice, Row
from dlkit.grading.classroom.people.names import plain_id, squash
from dlkit.grading.classroom.store.folder import Damaged, Folder
from dlkit.grading.classroom.tables import Table, Value

OVERRIDES = "overrides.csv"
WEIGHTS = "weights.csv"
ADJUSTMENTS = "adjustments.csv"
EXCUSED = "excused"
NOT_READ = "Files not read"
WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")


class Sheet:
    """One CSV file, read together with the workbook that Excel may have saved beside it."""

    def __init__(self, folder: Folder, name: str, header: list[str]) -> None:
        self.folder, self.name, self.header = folder, name, header
        self.notices: list[Notice] = []
        self.tables = []
        for suffix in WORKBOOKS:
            twin = str(PurePosixPath(name).with_suffix(suffix))
            if suffix == ".xlsx" and (workbook := folder.read(twin)) is not None:
                self.tables.append(self._read(twin, workbook))
            elif (folder.path / twin).exists():
                raise UserError(
                    f"{folder.path / twin} cannot be read. Save it as {name} "
                    '("CSV UTF-8"), then move it out of the folder.'
                )
        data = folder.read(name) or b""
        if not data.removeprefix(codecs.BOM_UTF8).strip():
            data = tables.write([header]) if self.tables else self._last_copy()
        self.table = self._read(name, data)
        self.tables.insert(0, self.table)

    def _last_copy(self) -> bytes:
        """A sheet that is gone or empty was lost by accident, as far as anyone can tell."""
        with suppress(KeyError, Damaged):
            data = self.folder.fetch(self.folder.state["sheets"][self.name])
            text = (
                f"{self.name} was missing or empty, and is back as the last run left it. "
                "To take something out of it, clear its cell."
            )
            self.notices.append(Notice("Rebuilt", text))
            return data
        return tables.write([self.header])

    def _read(self, name: str, data: bytes) -> Table:
        needed = [title for title in self.header if title not in ("id", "answer", "note")]
        table = tables.read(name, data, tables.titled(*needed), self.folder.state.get("encoding"))
        if table is None:
            raise UserError(f"{name} needs a header with the columns {', '.join(needed)}.")
        for row in table.rows():
            last_and_beyond = range(len(table.header) - 1, len(table.raw[row]))
            if len(last_and_beyond) > 1 and any(table.get(row, i) for i in last_and_beyond):
                raise UserError(
                    f"{name}, row {row + 1}, has more cells than the header. Put quotes around a "
                    f'number or a comment that has a "{table.separator}" in it.'
                )
        return table

    def lines(self) -> Iterator["Line"]:
        return (Line(table, row) for table in self.tables for row in table.rows())

    def add(self, **values: Value) -> "Line":
        columns = {self.table.column(title): value for title, value in values.items()}
        return Line(self.table, self.table.append(columns))

    def save(self) -> None:
        data = self.table.to_bytes()
        self.folder.write(self.name, data)
        self.folder.state.setdefault("sheets", {})[self.name] = self.folder.store(data)


class Line:
    def __init__(self, table: Table, row: int) -> None:
        self.table, self.row = table, row

    def __getitem__(self, title: str) -> str:
        return self.table.get(self.row, self.table.column(title))

    def __setitem__(self, title: str, value: Value) -> None:
        if (column := self.table.column(title)) is not None:
            self.table.set(self.row, column, value)

    def __str__(self) -> str:
        return f"{self.table.name}, row {self.row + 1}"

    def number(self, title: str, *, unit: str = "", signed: bool = False) -> float | None:
        """The cell's number, which may end in `unit`. None if the cell is empty."""
        text = unicodedata.normalize("NFKC", self[title]).removesuffix(unit)
        is_negative = text.startswith(("-", "\N{MINUS SIGN}", "\N{EN DASH}"))
        if (is_negative or text.startswith("+")) and not signed:
            raise UserError(
                f'{self}: "{self[title]}" has a sign, but this cell is not added to anything. '
                f"Write the number itself. To raise or lower a score, use {ADJUSTMENTS}."
            )
        if not self[title]:
            return None
        try:
            size = tables.parse_number(text[is_negative:], self.table.separator)
        except ValueError as error:
            raise UserError(f"{self}: {error}") from None
        return -size if is_negative else size

    @property
    def is_filled(self) -> bool:
        return bool(self["points"] or self["comment"] or self["adjustment"])

    @property
    def points(self) -> float | None:
        return self.number("points")

    def pick(self, title: str, choices: list[str]) -> str:
        """The choice that this cell names, whatever its case."""
        if self[title] in choices:
            return self[title]
        for choice in choices:
            if squash(choice) == squash(self[title]):
                return choice
        raise UserError(f'{self}: the {title} "{self[title]}" is none of {", ".join(choices)}.')


class Students:
    """Finds the row of marks that a line of a sheet speaks of."""

    def __init__(self, rows: list[Row]) -> None:
        self._by_id = defaultdict(list)
        self._by_name = defaultdict(list)
        self._by_number = defaultdict(list)  # the roster's own numbers and logins
        for row in rows:
            for key in row.person.keys:
                self._by_id[key.strip()].append(row)  # as a cell is read
            for name in {plain_id(row.name), plain_id((row.entry or row).name)}:
                self._by_name[name].append(row)
            for number in {plain_id(id) for listing in row.person.listings for id in listing.ids}:
                self._by_number[number].append(row)

    def called(self, text: str) -> list[Row]:
        """The rows of whoever has this id, or else this name."""
        plain = plain_id(text)
        return self._by_id.get(text) or self._by_name.get(plain) or self._by_number.get(plain, [])

    def find(self, line: Line, assignment: str = "") -> Row | None:
        """None if the line has an id that nobody has now, and an error if it is unclear."""
        named = self._by_name.get(plain_id(line["student"])) or self.called(line["student"])
        numbered = self._by_id.get(line["id"]) or self._by_number.get(plain_id(line["id"]), [])
        found = numbered if line["id"] else named
        found = [row for row in found if row.student == line["id"]] or found
        if line["id"] and named and found and not any(row in named for row in found):
            raise UserError(f"{line}: the id {line['id']} is not {line['student']}'s.")
        if assignment := assignment or line["assignment"]:
            found = [row for row in found if squash(row.assignment) == squash(assignment)]
        if len(found) == 1:
            return found[0]
        if not found and line["id"]:
            return None
        raise UserError(
            f'{line}: {len(found) or "no"} rows of grades.csv fit "{line["student"]}". '
            "Copy the student, id and assignment from the row that dlkit wrote for them."
        )

    def place(self, line: Line, assignment: str = "") -> Row | None:
        """As `find`, but a line with nothing filled in, or a total, is never an error."""
        try:
            return self.find(line, assignment)
        except UserError:
            is_total = line.table.is_total(line.row) and not self.called(line["student"])
            if line.is_filled and not is_total:
                raise
            return None


def agree(values: dict[str, float], part: str, points: float | None, line: Line) -> None:
    if points is not None and values.setdefault(part, points) != points:
        raise UserError(f"{line} gives {points:g}, and an earlier row something else. Keep one.")


def add_comment(row: Row, part: str, text: str) -> None:
    if text not in row.comments.get(part, ""):
        row.comments[part] = f"{row.comments.get(part, '')}\n{text}".strip()


def unplaced(line: Line) -> list[Notice]:
    text = f"{line} is about {line['id'] or line['student']}, who has no such row of marks now."
    return [Notice("Not applied", text)] if line.is_filled else []


def released(assignment: Assignment) -> dict[str, float]:
    """The points of every exercise and written question, as the students saw them."""
    exercises = {name: exercise.points for name, exercise in assignment.exercises.items()}
    return exercises | {name: question.points for name, question in assignment.questions.items()}


def read_weights(
    folder: Folder, assignments: list[Assignment]
) -> tuple[dict[str, dict[str, float]], list[Notice]]:
    """What each part of each assignment is worth now. 0 drops it."""
    sheet = Sheet(folder, WEIGHTS, ["assignment", "exercise", "points", "note"])
    weights = {assignment.name: released(assignment) for assignment in assignments}
    changed: dict[str, dict[str, float]] = defaultdict(dict)
    listed = {(squash(line["assignment"]), squash(line["exercise"])) for line in sheet.lines()}
    for line in sheet.lines():
        if line["points"] and squash(line["assignment"]) not in map(squash, weights):
            text = f'{line} is about "{line["assignment"]}", which has not been graded here.'
            sheet.notices.append(Notice("Not applied", text))
        elif line["points"]:
            name = line.pick("assignment", list(weights))
            points = 0 if line["points"].lower() in ("drop", "dropped") else line.points
            agree(changed[name], line.pick("exercise", list(weights[name])), points, line)
    for name, parts in weights.items():
        for part, points in parts.items():
            if (squash(name), squash(part)) not in listed:
                note = f"released at {tables.number(points)}"
                sheet.add(assignment=name, exercise=part, note=note)
    sheet.save()
    return {name: parts | changed[name] for name, parts in weights.items()}, sheet.notices


class Overrides:
    """overrides.csv: a score for a whole assignment or one exercise, a comment, or both."""

    def __init__(self, folder: Folder, rows: list[Row], parts: dict[str, list[str]]) -> None:
        header = ["student", "id", "assignment", "exercise", "points", "comment"]
        self.sheet = Sheet(folder, OVERRIDES, header)
        self.notices = self.sheet.notices
        self._lines: dict[tuple[Row, str], Line] = {}
        students, listed = Students(rows), set()
        for line in self.sheet.lines():
            row = students.place(line)
            if row is None:
                self.notices += unplaced(line)
                continue
            listed.add(row)
            if line["exercise"] and not line.is_filled:
                continue
            part = TOTAL
            if line["exercise"]:
                part = line.pick("exercise", parts.get(row.assignment, []))
            agree(row.overrides, part, line.points, line)
            add_comment(row, part, line["comment"])
            if line["points"] or (row, part) not in self._lines:
                self._lines[row, part] = line
        for row in rows:
            if row not in listed:
                self._line(row, TOTAL)

    def _line(self, row: Row, part: str) -> Line:
        line = self._lines.get((row, part))
        if line is None or line.table is not self.sheet.table:
            line = self._lines[row, part] = self.sheet.add(
                student=row.name, id=row.student, assignment=row.assignment, exercise=part
            )
        return line

    def set(self, row: Row, part: str, points: float) -> None:
        self._line(row, part)["points"] = row.overrides[part] = points

    def comment(self, row: Row, text: str) -> None:
        add_comment(row, TOTAL, text)
        self._line(row, TOTAL)["comment"] = row.comments[TOTAL]


def read_adjustments(folder: Folder, rows: list[Row]) -> list[Notice]:
    """These have a sheet of their own, because a spreadsheet saves +1 as 1."""
    sheet = Sheet(folder, ADJUSTMENTS, ["student", "id", "assignment", "adjustment", "reason"])
    students = Students(rows)
    for line in sheet.lines():
        row = students.place(line)
        if row is None:
            sheet.notices += unplaced(line)
        elif squash(line["adjustment"]) == EXCUSED:
            row.excused = True
        elif (amount := line.number("adjustment", unit="%", signed=True)) is not None:
            if not line["reason"]:
                raise UserError(f"{line} needs a reason, which the student will see.")
            unit = "%" * unicodedata.normalize("NFKC", line["adjustment"]).endswith("%")
            adjustment = Adjustment(amount, unit, line["reason"])
            # A workbook repeats the rows of the file that it was saved from, perhaps changed.
            same = [a for a in row.adjustments if squash(a.reason) == squash(adjustment.reason)]
            if not same:
                row.adjustments.append(adjustment)
            elif str(same[0]) != str(adjustment):
                raise UserError(
                    f"{line} gives {adjustment} for the same reason as {same[0]}. Keep one."
                )
    sheet.save()
    return sheet.notices
