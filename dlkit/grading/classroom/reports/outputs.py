"""Writing a class's marks out: grades.csv, the pages, the zips and the list of files."""

from collections.abc import Iterator
from functools import partial

from dlkit.grading.classroom import tables
from dlkit.grading.classroom.lms import uploads
from dlkit.grading.classroom.marks import grades_file, term
from dlkit.grading.classroom.marks.classwork import Classwork
from dlkit.grading.classroom.marks.rows import Notice, Row
from dlkit.grading.classroom.marks.sheets import (
    ADJUSTMENTS,
    NOT_READ,
    OVERRIDES,
    WEIGHTS,
    WORKBOOKS,
)
from dlkit.grading.classroom.reports import pages
from dlkit.grading.classroom.reports.report import Report


def publish(work: Classwork, gradebook: dict[str, str]) -> dict[str, str]:
    """Write everything but the gradebook. Returns the files to point the user to, with remarks."""
    folder, reports = work.folder, list(work.reports.values())
    pages.name_pages(work.rows)
    weights = {report.assignment.name: report.weights for report in reports}
    grades_file.publish(folder, work.rows, weights)

    def page(row: Row) -> bytes:
        html = pages.feedback(row, work.result(row), work.reports.get(row.assignment))
        data = html.encode(errors="replace")
        folder.publish(row.page, data)
        return data

    zips = uploads.batches(work.rows)
    for name, rows in zips.items():
        folder.publish(name, uploads.bundle(rows, page))
    for row in work.rows:
        if row.page and not (row.entry and row.returnable):
            page(row)

    for report in reports:
        _written(work, report)
    _similarity(work, reports)
    files: list[tuple[tables.Value, ...]] = [("file", "student", "assignment", "fate", "source")]
    for entry in work.entries:
        fate = work.fates.get(entry, entry.fate)
        files.append((entry.path, work.people.of(entry).name, entry.assignment, fate, entry.source))
    folder.publish("files.csv", tables.write(files))

    final = term.Term(work)
    folder.publish(term.NAME, tables.write(final.table()))
    left_out = [notice for notice in work.notices if notice.kind == term.NOT_COUNTED]
    folder.publish("term.html", pages.render("term.html", term=final, notices=left_out))

    main = {grades_file.NAME: "", **gradebook, **dict.fromkeys(zips, "")}
    if len(final.items) > 1:
        waiting = sum(bool(one.waiting) for one in final.standings)
        main[term.NAME] = f"{waiting} with no total yet" if waiting else ""
    for name, copy in folder.kept.items():
        text = f"{name} had been edited, and is written afresh by each run. Your copy is {copy}."
        work.notices.append(Notice("Edited files", text))
    work.notices += _unread(work)
    links = [*main, "term.html", OVERRIDES, ADJUSTMENTS, WEIGHTS, term.SCHEME, "files.csv"]
    folder.publish("index.html", pages.index(reports, work.rows, work.notices, links))
    folder.sweep()
    return main


def _written(work: Classwork, report: Report) -> None:
    for written in report.written:
        results = ((row, result) for row in report.rows if (result := work.result(row)))
        html = pages.render(
            "written.html", written=written, results=results, weights=report.weights
        )
        work.folder.publish(f"{written.stem}.html", html)


def _unread(work: Classwork) -> Iterator[Notice]:
    """The files that may hold marks, and that this run had no use for."""
    state = work.folder.state
    given = [state.get("roster"), state.get("gradebook"), *state.get("worksheets", {}).values()]
    known = {record["name"] for record in given if record}
    handed_in = {entry.source for entry in work.entries if entry.source}
    for file in work.folder.unread():
        if any(map((work.folder.path / file).resolve().is_relative_to, handed_in)):
            continue
        if file.parts[0] in ("written", "marks"):
            advice = "A marker's copy goes beside its sheet, as `SHEET (MARKER).csv` or `.xlsx`."
        elif file.suffix.lower() in (".csv", *WORKBOOKS) and file.name not in known:
            advice = "Copy any marks in it to the sheet that they belong in."
        else:
            continue
        yield Notice(NOT_READ, f"{file} is none of the sheets in use. {advice}")


def _similarity(work: Classwork, reports: list[Report]) -> None:
    lines: list[tuple[tables.Value, ...]] = [
        ("assignment", "student", "matches", "exercises", "size", "file", "matching_file", "reason")
    ]
    for report in reports:
        name = report.assignment.name
        for match in report.matches:
            who = (name, match.first.name, match.other_name)
            files = (match.first.file, match.second.file if match.second else "")
            lines.append((*who, " ".join(match.exercises), match.size, *files, match.reason))
        if report.matches:
            html = pages.render("similarity.html", report=report, source=partial(_source, work))
            work.folder.publish(f"similarity-{name}.html", html)
    work.folder.publish("similarity.csv", tables.write(lines))


def _source(work: Classwork, row: Row, exercise: str) -> str:
    result = work.result(row)
    return next(e.source for e in result.exercises if e.name == exercise) if result else ""
