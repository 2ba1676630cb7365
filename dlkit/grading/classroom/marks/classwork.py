"""A class's marks as they stand: the grader's results, with the instructor's sheets applied."""

from collections import Counter
from collections.abc import Iterator

from dlkit.grading.classroom.intake.entries import Entry
from dlkit.grading.classroom.intake.ledger import REMOVED
from dlkit.grading.classroom.lms import uploads
from dlkit.grading.classroom.marks import grades_file, sheets
from dlkit.grading.classroom.marks.by_hand import WrittenMarks
from dlkit.grading.classroom.marks.history import History
from dlkit.grading.classroom.marks.rows import TOTAL, Notice, Row, choose
from dlkit.grading.classroom.people.lists import Lists
from dlkit.grading.classroom.people.names import squash
from dlkit.grading.classroom.people.roll_call import NOT_MATCHED, call_roll, list_notices
from dlkit.grading.classroom.reports.report import Report
from dlkit.grading.classroom.store.catalogue import Catalogue
from dlkit.grading.classroom.store.folder import Folder
from dlkit.grading.classroom.store.results import result_of
from dlkit.grading.runner import GRADED, Result


class Classwork:
    def __init__(
        self, folder: Folder, catalogue: Catalogue, entries: list[Entry], lists: Lists
    ) -> None:
        self.folder, self.catalogue, self.entries = folder, catalogue, entries
        self.lists, self.people = lists, lists.people(entries)
        self.rows, self.fates, self.notices = choose(
            entries, lambda e: result_of(folder, e), catalogue, self.people
        )
        assignments = [catalogue[n] for n in sorted({row.assignment for row in self.rows} - {""})]
        assignments.sort(key=lambda assignment: assignment.stem)
        for name in sorted({row.assignment for row in self.rows}):
            self._consult_worksheet(name)
        self.notices += uploads.hold_back(self.rows)
        for assignment in assignments:
            self._call_roll(assignment.name)
        self.notices += list_notices(self.people, lists)
        order = {assignment.name: i for i, assignment in enumerate(assignments)}
        self.rows.sort(
            key=lambda r: (order.get(r.assignment, len(order)), squash(r.name), r.student)
        )
        grades_file.name_files(self.rows)
        self._notice_files()

        history = History(folder)
        weights, notices = sheets.read_weights(folder, assignments)
        overrides = sheets.Overrides(folder, self.rows, {n: list(w) for n, w in weights.items()})
        self.notices += notices + overrides.notices + sheets.read_adjustments(folder, self.rows)
        self.notices += grades_file.rescue(folder, self.rows, overrides, history)
        overrides.sheet.save()

        self.reports = {}
        for assignment in assignments:
            rows = [row for row in self.rows if row.assignment == assignment.name]
            self.reports[assignment.name] = Report(assignment, rows, weights[assignment.name])
            self._mark(self.reports[assignment.name])
        for row in self.rows:
            counted = self.reports[row.assignment].weights if row.assignment else {}
            row.add_up(counted)
            history.record(row, counted)
            self.notices += _doubts(row, counted)
        history.save()
        self.notices += history.notices

    def result(self, row: Row) -> Result | None:
        return result_of(self.folder, row.entry) if row.entry else None

    def _consult_worksheet(self, assignment: str) -> None:
        batch = self.folder.state.get("worksheets", {}).get(assignment, {}).get("batch", 0)
        rows = [row for row in self.rows if row.assignment == assignment]
        worksheet = self.lists.worksheets.get(assignment)
        self.notices += uploads.consult_worksheet(worksheet, rows, batch)

    def _call_roll(self, assignment: str) -> None:
        rows = [row for row in self.rows if row.assignment in (assignment, "")]
        missing, notices = call_roll(self.people, self.lists.roster, rows, assignment)
        self.rows += missing
        self.notices += notices

    def _notice_files(self) -> None:
        latest = max(entry.batch for entry in self.entries)
        for entry in self.entries:
            if entry.fate == REMOVED and entry.batch == latest:
                text = f"{entry.path} no longer counts. Put it back to restore it."
                self.notices.append(Notice("Gone from the folder", text))
            elif entry.assignment is None and entry.status and entry.fate != REMOVED:
                self.notices.append(Notice("Files left out", f"{entry.path}: {entry.fate}"))
        namesakes = Counter((row.name, row.assignment) for row in self.rows if row.entry)
        folders = Counter(row.entry.folder for row in self.rows if row.entry and row.entry.folder)
        for row in self.rows:
            if row.entry is None or row.entry.lms or row.person.listings:
                continue
            if folders[row.entry.folder] > 1 or namesakes[row.name, row.assignment] > 1:
                text = f"{row.file} has a row of its own, in case these are different people."
                text += " A roster can settle it."
                self.notices.append(Notice("One name, several people", text, row))

    def _mark(self, report: Report) -> None:
        assignment = report.assignment
        report.written = [
            WrittenMarks(self.folder, assignment, name, report.rows)
            for name in assignment.questions
        ]
        for row in report.rows:
            if row.status == GRADED and (result := self.result(row)):
                self.notices += report.add(row, result)
                for written in report.written:
                    written.show(row, result.written.get(written.question.name, "").strip())
        report.matches = report.similarity.matches()
        for written in report.written:
            written.sheet.save()
            self.notices += written.notices
            name = written.question.name
            if not any(row.marked_by_hand(name) for row in report.rows):
                # Until its marking begins, a written question is no part of anyone's total.
                points = report.weights.pop(name)
                if points and any(r.status == GRADED and name not in r.earned for r in report.rows):
                    text = f"{name} is not in the totals until you mark it in {written.sheet.name}."
                    self.notices.append(Notice("Written answers to mark", text))
            elif report.weights[name]:
                self.notices += [
                    Notice("No written answer found", f"{name} earns 0.", row)
                    for row in written.blank
                    if not row.marked_by_hand(name) and TOTAL not in row.overrides
                ]


def _doubts(row: Row, weights: dict[str, float]) -> Iterator[Notice]:
    """What in one row's final marks needs a look."""
    for part, points in row.overrides.items():
        most = row.max_score if part == TOTAL else weights.get(part)
        if most and points > most:
            text = f"{part or 'The total'} is set to {points:g}, out of {most:g}."
            yield Notice("More than full marks", text, row)
    if row.adjustments and row.score is None:
        yield Notice("Not applied", f"{row.assignment} has no score to adjust.", row)
    elif row.adjustments and (row.score or 0) > (row.max_score or 0):
        text = f"{row.assignment} is adjusted to {row.score:g}, out of {row.max_score:g}."
        yield Notice("More than full marks", text, row)
    if row.unmarked:
        yield Notice("Written answers to mark", ", ".join(row.unmarked), row)
    if row.score is None and row.entry:
        yield Notice("Not graded", f"{row.status.capitalize()}. {row.detail}", row)
    elif row.score is None and row.status != NOT_MATCHED:
        yield Notice("Handed in nothing", row.assignment, row)
    elif row.score == 0 and row.max_score and not (row.overrides or row.adjustments):
        text = "No exercise earned anything. It may be the blank copy, or an unsaved one."
        yield Notice("No marks at all", text, row)
