"""An assignment as a notebook: the student's, the worked one, or one filled in to order."""

import json
import re
from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any

from dlkit import languages
from dlkit.grading import wording
from dlkit.grading.checks.assignment import Assignment, Source, Which
from dlkit.grading.checks.verdict import points
from dlkit.grading.notebooks.recognise import NOTEBOOK_VERSION, cell_texts

__all__ = ["Source", "dumps", "student_notebook", "worked_notebook", "written_answers"]

Notebook = dict[str, Any]

#: What a notebook does without dlkit, until `dlkit.course.colab` gives it a wheel to install.
NO_WHEEL = """\
    raise ImportError("dlkit is missing: %pip install the course's folder, wheel or git URL.")"""
NEEDS_DLKIT = f"""\
from importlib.util import find_spec

if not find_spec("dlkit"):
{NO_WHEEL}"""

_HOW_TO = """\
**How this notebook works.** Run the next cell first: click it and press **Shift+Enter**. Under \
each exercise, a `check` cell tries your answer and says what is wrong with it. If you are stuck, \
`hint(name)` gives one hint at a time.

Answers are found by name, so keep the names as they are, and add or move cells as you like. An \
answer may use NumPy, the standard library and any helper that its exercise lists. Elsewhere you \
may use anything.

To draw a curve, write `from dlkit import viz; viz.plot(losses)`. It also takes `x, y`, or an \
image."""

_LIBRARY = """\
## Your library so far

This project builds on your own code: {parts}.

Run the next cell. It finds your latest copy of each part, and replaces itself with that code, so \
that this notebook stands alone. In Colab it asks you to upload the earlier notebook, or the \
library that you exported, and gives you the code to paste."""
_OR_OURS = """

If you skipped a project, take ours, which is labelled as ours: `bring_library(ours=["{first}"])` \
for some parts, or `bring_library(ours="all")`."""
_PROJECT_HOW_TO = """

The parts of a project build on one another, and one fault costs once: if an earlier part is \
wrong, `check` sends you back to it, and the later part is marked with a right one in its place."""
_TAKE_OURS = """ \
To move on without a part, run `take_ours(name)` in a new cell under it. That part then earns no \
marks, and the later ones still do."""
_EXPORT = """\
## Keep your library

This writes the parts that you have finished, here and in the other projects, to one file. In your \
own programs, use it with `import my_library`."""

_SCORE = "## Your score\n\nThis tries every answer as it now stands."
_UNCOUNTED = (
    " A person marks the written questions, so this total leaves them out. Answer them too."
)
_PLACEHOLDER = "*Double-click here, and replace this line with your answer. Keep the line above.*"
_WRITTEN = re.compile(
    r"^[^\w\n]{0,9}Your answer\W{1,9}(\w[\w-]{0,99})\W{1,9}[\d.]{1,9} points?\b[):*]*", re.MULTILINE
)
_PROSE = re.compile(
    r"""["']|print\(\s*["']|(?!(?:from|import|for|if|while|with)\b)(?:[\w,'’]+ +){3}\w"""
    r"|[^=(]*[^\W\x00-\u2e7f]{2}"  # or words of a script that has no spaces
)


def student_notebook(
    assignment: Assignment,
    answers: Mapping[str, Which] | None = None,
    default: Which = "blank",
    written: Mapping[str, str] | None = None,
    language: str = languages.ENGLISH,
) -> Notebook:
    """The notebook that is handed out, or a copy with `answers` and `written` filled in.

    `answers` may name carried parts too. The library is filled in if it does, or if `default` does.
    """
    parts = [*assignment.exercises, *(assignment.carried if default != "blank" else ())]
    chosen = dict.fromkeys(parts, default) | dict(answers or {})
    with languages.using(language):
        return _notebook(assignment, chosen, written or {}, explained=False)


def worked_notebook(assignment: Assignment, language: str = languages.ENGLISH) -> Notebook:
    """The notebook with every solution, model answer and explanation."""
    chosen = dict.fromkeys([*assignment.carried, *assignment.exercises], "solution")
    with languages.using(language):
        questions = assignment.questions.values()
        written = {q.name: wording.prose(assignment.name, q.model_answer) for q in questions}
        notebook = _notebook(assignment, chosen, written, explained=True)
    notebook["metadata"]["dlkit"]["worked"] = True  # so that it is never taken for a learner's own
    return notebook


def dumps(notebook: Notebook) -> str:
    """The text of a notebook's file, laid out as Jupyter saves it."""
    cells = [cell | {"source": cell["source"].splitlines(True)} for cell in notebook["cells"]]
    return (
        json.dumps(notebook | {"cells": cells}, indent=1, sort_keys=True, ensure_ascii=False) + "\n"
    )


def written_answers(
    notebook: Mapping[str, Any],
    *handed_out: Notebook,
    rewrite: Callable[[str, dict[str, Any]], str] = lambda text, cell: text,
) -> dict[str, str]:
    """What the student wrote for each question, or "" if nothing.

    `handed_out` is the blank notebook in each language. An answer's cell is known by its first
    line, its id, its metadata or the question above it. Text and comment-only cells under it
    count too, up to the next code or cell of ours.
    `rewrite` is given each piece of an answer, and its cell.
    """
    found: dict[str, dict[str, None]] = {}
    #: Each text cell that was handed out, and the question that it asks, if any.
    given: dict[str, str | None] = {}
    headings, placeholders = {}, set()
    for blank in handed_out:
        seen = set()
        for above, cell in pairwise(blank["cells"]):
            if above["cell_type"] == "markdown" and not _question(above):
                text = above["source"].strip()
                given[text] = None if text in seen else _question(cell)
                seen.add(text)
            if name := _question(cell):
                first_line, placeholder = cell["source"].split("\n\n")
                found[name], headings[first_line] = {}, name
                placeholders.add(placeholder)
    prompts = [(text, name) for text, name in given.items() if name]

    cells, current = notebook.get("cells"), None
    for cell in cells if isinstance(cells, list) else []:
        for source in cell_texts({"cells": [cell]}, "markdown", "raw", "code"):
            text = source.replace("\r\n", "\n").strip()
            heading = _WRITTEN.search(text)
            if heading and heading[1] in found:
                current, text = heading[1], text.replace(heading[0], "", 1)
            elif line := next((line for line in headings if line in text), None):
                current, text = headings[line], text.replace(line, "", 1)
            elif _question(cell) in found:
                current = _question(cell)
            elif asked := next((pair for pair in prompts if text.startswith(pair[0])), None):
                current, text = asked[1], text.removeprefix(asked[0])
            elif text in given or _label(cell).startswith("given-"):
                current = None
            elif cell["cell_type"] == "code":
                current = current if _is_prose(text) else None
            elif text.startswith("#") and current and found[current]:
                current = None  # a section of the student's own, after the answer
            for placeholder in placeholders:
                text = text.replace(placeholder, "")
            text = text.strip()
            if current and text:
                found[current][rewrite(text, cell)] = None  # a duplicated cell counts once
    return {name: "\n\n".join(texts) for name, texts in found.items()}


def _is_prose(code: str) -> bool:
    """Whether a code cell holds only comments, a string, or a sentence typed into it."""
    lines = [line for line in map(str.strip, code.splitlines()) if line and line[0] != "#"]
    return not lines or bool(_PROSE.match(lines[0]))


def _question(cell: dict[str, Any]) -> str | None:
    role, _, name = _label(cell).partition("-")
    return name if role == "written" else None


def _label(cell: dict[str, Any]) -> str:
    match cell:
        case {"metadata": {"dlkit": {"role": str(role), "name": str(name)}}}:
            return f"{role}-{name}"
    return str(cell.get("id"))


def _notebook(
    assignment: Assignment,
    answers: Mapping[str, Which],
    written: Mapping[str, str],
    *,
    explained: bool,
) -> Notebook:
    cells, say, language = [], wording.of(), languages.current()
    shown = [cell for cell in assignment.cells if explained or not cell.explanation]
    library = next((cell for cell in shown if cell.kind == "from"), None)
    grows_a_library = assignment.is_project or library is not None
    for index, cell in enumerate(shown):
        if name := assignment.answer_cells.get(cell):
            exercise = assignment.exercises[name]
            call = f"check({name})  # " + say(f"{points(exercise.points)}. Stuck? Try hint({name})")
            if exercise.helpers:
                allowed = say(f"This answer may use {', '.join(exercise.helpers)}.")
                call = f"# {allowed}\n{call}"
            cells.append(_cell("code", assignment.source(name, answers[name]), "answer", name))
            cells.append(_cell("code", call, "check", name, exercise.points))
        elif cell.kind == "written":
            heading = say(f"**Your answer** (`{cell.name}`, {points(cell.points)})")
            text = f"{heading}\n\n{written.get(cell.name, say(_PLACEHOLDER))}"
            cells.append(_cell("markdown", text, "written", cell.name, cell.points))
        elif cell.kind == "from":
            cells += _library(assignment, answers) if cell is library else []
        else:
            text = cell.text if cell.kind == "code" else wording.prose(assignment.name, cell.text)
            cells.append(_cell(cell.kind, text, "given", str(index)))
        if index == 0:
            cells += _opening(assignment, grows_a_library=grows_a_library)
    if grows_a_library and not explained:  # a worked copy must not export over a learner's library
        cells.append(_cell("markdown", say(_EXPORT), "given", "keep"))
        cells.append(_cell("code", "export_library()", "given", "export"))
    score = say(_SCORE) + say(_UNCOUNTED) * bool(assignment.questions)
    cells.append(_cell("markdown", score, "given", "score"))
    cells.append(_cell("code", "check()", "given", "total"))
    stamp = {"version": NOTEBOOK_VERSION, "assignment": assignment.name}
    stamp["edition"] = assignment.edition
    if language != languages.ENGLISH:
        stamp["language"] = language
    return {
        "cells": cells,
        "metadata": {
            "dlkit": stamp,
            "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
            "language_info": {"name": "python"},
        },
        "nbformat": 4,
        "nbformat_minor": 5,
    }


def _opening(assignment: Assignment, *, grows_a_library: bool) -> list[dict[str, Any]]:
    """How the notebook works, and the cell that sets up its checks."""
    say, language = wording.of(), languages.current()
    how_to, names = say(_HOW_TO), "begin, check, hint, solved"
    if grows_a_library:
        how_to += say(_PROJECT_HOW_TO) + say(_TAKE_OURS) * assignment.is_public
        names = "begin, bring_library, check, export_library, hint, solved, take_ours"
    setup = f"{NEEDS_DLKIT}\n\nfrom dlkit.grading import {names}\n\n"
    lang = f', lang="{language}"' * (language != languages.ENGLISH)
    setup += f"begin({json.dumps(assignment.name, ensure_ascii=False)}{lang})"
    return [_cell("markdown", how_to, "given", "how-to"), _cell("code", setup, "setup", "checks")]


def _library(assignment: Assignment, answers: Mapping[str, Which]) -> list[dict[str, Any]]:
    """The place for the carried parts: filled in if `answers` has any, or else the call."""
    by_origin: dict[str, list[str]] = {}
    for name, origin in assignment.carried.items():
        by_origin.setdefault(origin.name, []).append(f"`{name}`")
    say = wording.of()
    parts = "; ".join(say(f"{', '.join(each)} from {origin}") for origin, each in by_origin.items())
    public = [name for name, origin in assignment.carried.items() if origin.is_public]
    text = say(_LIBRARY).format(parts=parts)
    text += say(_OR_OURS).format(first=public[0]) if public else ""
    is_filled = answers.keys() & assignment.carried.keys()
    code = assignment.library(answers) if is_filled else "bring_library()"
    return [_cell("markdown", text, "given", "library"), _cell("code", code, "given", "carried")]


def _cell(kind: str, text: str, role: str, name: str, marks: float = 0) -> dict[str, Any]:
    identifier = re.sub(r"[^A-Za-z0-9_-]", lambda c: f"{ord(c[0]):x}", f"{role}-{name}")[:64]
    cell: dict[str, Any] = {"cell_type": kind, "id": identifier, "metadata": {}, "source": text}
    if kind == "code":
        cell |= {"execution_count": None, "outputs": []}
    if role != "given":
        is_answer = role in ("answer", "written")
        nbgrader = {
            "schema_version": 3,
            "grade_id": identifier,
            "grade": role in ("check", "written"),
            "solution": is_answer,
            "locked": not is_answer,
            "task": False,
        }
        if nbgrader["grade"]:
            nbgrader["points"] = marks
        cell["metadata"] = {"dlkit": {"role": role, "name": name}, "nbgrader": nbgrader}
    return cell
