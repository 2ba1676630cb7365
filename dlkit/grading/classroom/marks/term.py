"""Final marks: each person's assignments and marks by hand, added up as scheme.csv says."""

import statistics
from collections import defaultdict
from dataclasses import dataclass, field

from dlkit.errors import UserError
from dlkit.grading.classroom import tables
from dlkit.grading.classroom.marks.by_hand import MarkingSheet, read_marks
from dlkit.grading.classroom.marks.classwork import Classwork
from dlkit.grading.classroom.marks.rows import MISSING, TOTAL, Notice, Row
from dlkit.grading.classroom.marks.sheets import Line, Sheet, Students, agree
from dlkit.grading.classroom.people.matching import Person
from dlkit.grading.classroom.people.names import file_name, plain_id, squash
from dlkit.languages import N_

NAME, SCHEME = "term.csv", "scheme.csv"
NOT_COUNTED = "Not in the term's total"


@dataclass(eq=False)
class Item:
    """An assignment, or something marked by hand, with each person's rows by their id."""

    name: str
    out_of: float
    rows: dict[str, list[Row]]


@dataclass(eq=False)
class Part:
    """A share of the total. Its weeks count equally, and only the `best` of them if that is set."""

    name: str
    weight: float
    best: int | None
    weeks: dict[str, list[Item]] = field(default_factory=dict)


@dataclass
class Standing:
    """One person's term. `parts` and `total` are percentages."""

    person: Person
    marks: dict[Item, float | str] = field(default_factory=dict)
    dropped: set[Item] = field(default_factory=set)
    parts: dict[Part, float] = field(default_factory=dict)
    total: float | None = None
    #: What must be settled before there is a total.
    waiting: list[str] = field(default_factory=list)


class Term:
    def __init__(self, work: Classwork) -> None:
        self._work = work
        self._people: dict[str, Person] = {}
        self._rows: dict[str, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
        listed, index = work.people.listed, work.people.directory.by_listing
        for row in work.rows:
            members = dict.fromkeys(listed[index[one]] for one in row.person.listings)
            for person in members or [row.person]:  # a group's mark is each member's
                self._people[person.id] = person
                self._rows[row.assignment][person.id].append(row)
        self.parts = self._read_scheme()
        self.items = [item for part in self.parts for week in part.weeks.values() for item in week]
        people = sorted(self._people.values(), key=lambda person: (squash(person.name), person.id))
        self.standings = [self._standing(person) for person in people]

    def table(self) -> list[list[tables.Value]]:
        header = [f"{item.name} /{tables.number(item.out_of)}" for item in self.items]
        header += [f"{part.name} %" for part in self.parts]
        lines: list[list[tables.Value]] = [["student", *header, "total", "waiting_for", "id"]]
        for one in self.standings:
            shares = [*(one.parts.get(part) for part in self.parts), one.total]
            marks = [*map(one.marks.get, self.items), *(s and round(s, 2) for s in shares)]
            lines.append([one.person.name, *marks, "; ".join(one.waiting), one.person.id])
        return lines

    def _read_scheme(self) -> list[Part]:
        header = ["assignment", "week", "part", "weight", "best", "out_of"]
        sheet, reports = Sheet(self._work.folder, SCHEME, header), self._work.reports
        graded = {squash(name): name for name in reports}
        lines = list(sheet.lines())
        joins = [line["part"] for line in lines if squash(line["assignment"]) in graded]
        for key, name in graded.items():
            if all(squash(line["assignment"]) != key for line in lines):
                part = next(filter(None, reversed(joins)), "assignments")
                lines.append(sheet.add(assignment=name, part=part))
        sheet.save()
        self._work.notices += sheet.notices

        weights, bests = dict[str, float](), dict[str, float]()
        firsts: dict[str, Line] = {}
        chosen: dict[str, Line] = {}
        for line in lines:
            if part := squash(line["part"]):
                firsts.setdefault(part, line)
                agree(weights, part, line.number("weight", unit="%"), line)
                agree(bests, part, best := line.number("best"), line)
                if best is not None and (best < 1 or best % 1):
                    raise UserError(f"{line}: best is how many weeks count, such as 10.")
            if (key := squash(line["assignment"])) and line["assignment"]:
                other = chosen.setdefault(key, line)
                if any(squash(other[t]) != squash(line[t]) for t in ("week", "part")) or (
                    other.number("out_of") != line.number("out_of")
                ):
                    raise UserError(f"{line} and {other} disagree about {line['assignment']}.")
        parts = {}
        for key, line in firsts.items():
            if key not in weights and len(firsts) > 1:
                raise UserError(
                    f"{line}: give {line['part']} a weight, as there are several parts."
                )
            parts[key] = Part(line["part"], weights.get(key, 100), int(bests.get(key, 0)) or None)
        if len(parts) > 1 and abs(sum(weights.values()) - 100) > 0.5:
            text = f"The weights add up to {sum(weights.values()):g}, and are scaled to 100."
            self._work.notices.append(Notice(f"Check {SCHEME}", text))

        for key, line in chosen.items():
            item = self._graded(graded[key], line) if key in graded else self._by_hand(line, lines)
            if item and item.out_of and line["part"]:
                week = f"week {plain_id(line['week'])}" if line["week"] else key
                parts[squash(line["part"])].weeks.setdefault(week, []).append(item)
            elif item:
                text = f"{item.name} has no part in {SCHEME}, or is worth no points."
                self._work.notices.append(Notice(NOT_COUNTED, text))
        return [part for part in parts.values() if part.weeks]

    def _graded(self, name: str, line: Line) -> Item:
        if line["out_of"]:
            raise UserError(f"{line}: {name} is graded here, so leave its out_of empty.")
        return Item(name, sum(self._work.reports[name].weights.values()), self._rows[name])

    def _by_hand(self, line: Line, scheme: list[Line]) -> Item | None:
        """None until its first mark is entered."""
        name, out_of, notices = line["assignment"], line.number("out_of"), self._work.notices
        if not out_of:
            text = f"{line}: {name} has not been graded here. To enter its marks, give its out_of."
            notices.append(Notice(NOT_COUNTED, text))
            return None
        header = ["student", "id", "points", "note"]
        others = [_sheet_name(other["assignment"]) for other in scheme]
        sheet = MarkingSheet(self._work.folder, _sheet_name(name), header, others)
        rows = [Row(person, name, "no mark") for person in self._people.values()]
        lines = read_marks(sheet, Students(rows), name, TOTAL, out_of)
        for row in rows:
            row.score = row.written_marks.get(TOTAL)
            if not any(line.table in sheet.tables for line in lines[row]):
                sheet.add(student=row.name, id=row.student)
        sheet.save()
        notices += sheet.notices
        if not any(row.marked_by_hand(TOTAL) for row in rows):
            notices.append(Notice(NOT_COUNTED, f"{name} has no mark yet in {sheet.name}."))
            return None
        return Item(name, out_of, {row.student: [row] for row in rows})

    def _standing(self, person: Person) -> Standing:
        one = Standing(person)
        for part in self.parts:
            shares, waiting = {}, len(one.waiting)
            for week, items in part.weeks.items():
                points = {item: p for item in items if (p := self._points(one, item)) is not None}
                if points:
                    shares[week] = 100 * sum(points.values()) / sum(i.out_of for i in points)
            ranked = sorted(shares, key=lambda week: -shares[week])
            if counted := ranked[: part.best] * (len(one.waiting) == waiting):
                one.parts[part] = statistics.fmean(shares[week] for week in counted)
                one.dropped.update(i for week in ranked[len(counted) :] for i in part.weeks[week])
        if not one.waiting and (weight := sum(part.weight for part in one.parts)):
            one.total = sum(part.weight * share for part, share in one.parts.items()) / weight
        return one

    def _points(self, one: Standing, item: Item) -> float | None:
        """What an item adds. Only work that was not handed in is taken for 0."""
        rows = item.rows.get(one.person.id) or self._rows[""].get(one.person.id, [])
        row = rows[0] if rows else Row(one.person, item.name, MISSING)
        if len(rows) > 1 or row.assignment != item.name:
            cause = "several submissions" if row.assignment else "a file of no known assignment"
        elif row.excused:
            one.marks[item] = N_("excused")
            return None
        elif row.unmarked:
            cause = "written answers to mark"
        elif row.score is not None:
            one.marks[item] = row.score
            return row.score
        elif row.status == MISSING:
            one.marks[item] = N_("absent")
            return 0
        else:
            cause = row.status
        one.waiting.append(f"{item.name}: {cause}")
        return None


def _sheet_name(assignment: str) -> str:
    return f"marks/{file_name(assignment)}.csv"
