"""The HTML pages. Each is one file that runs no script and loads nothing."""

from collections import Counter, defaultdict
from functools import cache
from typing import Any

import jinja2
from markupsafe import Markup

from dlkit import languages
from dlkit.grading import wording
from dlkit.grading.checks.verdict import inline
from dlkit.grading.classroom import tables
from dlkit.grading.classroom.marks.rows import TOTAL, Notice, Row
from dlkit.grading.classroom.marks.sheets import released
from dlkit.grading.classroom.people.names import file_name
from dlkit.grading.classroom.reports import prose
from dlkit.grading.classroom.reports.report import Report
from dlkit.grading.runner import Result
from dlkit.languages import templates


@cache
def _environment() -> jinja2.Environment:
    environment = templates.environment(
        "grading",
        loader=jinja2.PackageLoader(__package__),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters["points"] = lambda value: tables.number(value, places=2)
    environment.filters["inline"] = lambda text: Markup(inline(text))
    environment.filters["prose"] = prose.to_html
    # Not filters, which Jinja would apply to a constant once, in whichever language came first.
    environment.globals["say"] = lambda text, about=None: wording.of(about)(text)
    environment.globals["passage"] = wording.prose
    environment.globals["TOTAL"] = TOTAL
    return environment


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


def name_pages(rows: list[Row]) -> None:
    """Give each row a page of its own, even where names differ only in case, or not at all."""
    several = len({row.assignment for row in rows} - {""}) > 1
    submitted = [row for row in rows if row.entry or row.overrides or row.comments]
    stems = [file_name(f"{r.name}-{r.assignment}" if several else r.name) for r in submitted]
    counts, used = Counter(stem.casefold() for stem in stems), set()
    for row, stem in zip(submitted, stems, strict=True):
        if counts[stem.casefold()] > 1 and not row.student.startswith("name:"):
            stem = f"{stem}-{file_name(row.student.partition(':')[2])[:40]}"
        name, number = stem, 1
        while name.casefold() in used:
            number += 1
            name = f"{stem}-{number}"
        used.add(name.casefold())
        row.page = f"feedback/{name}.html"


def feedback(row: Row, result: Result | None, report: Report | None) -> str:
    """One student's page, in their notebook's language. It is given no solution and no key."""
    asked = report.assignment.questions if report else {}
    with languages.using(result.language if result and result.exercises else None):
        return render(
            "feedback.html",
            row=row,
            result=result,
            title=report.assignment.title if report else "Your submission",
            weights=report.weights if report else {},
            parts=list(released(report.assignment)) if report else [],
            questions={name: question.prompt for name, question in asked.items()},
        )


def index(reports: list[Report], rows: list[Row], notices: list[Notice], files: list[str]) -> str:
    kinds = defaultdict(list)
    for notice in notices:
        kinds[notice.kind].append(notice)
    people = Counter(name for name, _ in {(row.name, row.student) for row in rows})
    namesakes = {name for name, count in people.items() if count > 1}
    return render(
        "index.html", reports=reports, rows=rows, notices=kinds, files=files, namesakes=namesakes
    )
