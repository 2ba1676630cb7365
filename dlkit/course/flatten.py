"""A MyST page as a plain notebook, which reads well where nothing understands MyST."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

import jupytext
from nbformat import NotebookNode, v4

from dlkit import languages
from dlkit.course import pages, scoreboard
from dlkit.course.references import References
from dlkit.experiments import records
from dlkit.grading.notebooks.generate import NEEDS_DLKIT
from dlkit.languages import N_, _
from dlkit.resources import short_name
from dlkit.viz import prose

KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}

_FENCE = re.compile(
    r"^(?P<fence>`{3,}|:{3,})(?:\{(?P<name>[\w:-]+)\})? *(?P<argument>.*)\n"
    r"(?P<options>(?::[\w-]+:.*\n)*)(?P<body>(?s:.*?))^(?P=fence) *$",
    re.MULTILINE,
)
_RUN_ALL = N_(
    "*Choose **Run ▸ Run All Cells** to draw the figures and to fill in the numbers marked […]. "
    "Click a folded cell to see its code.*"
)


def flatten(page: Path, *, claims: bool = False) -> NotebookNode:
    """The notebook for one page of the book.

    `claims` keeps the hidden assertions. A learner's copy goes without them, so that trying
    another learning rate does not end in an AssertionError.
    """
    source = jupytext.reads(pages.text(page), fmt="md:myst").cells
    references = References(page)
    cells: list[NotebookNode] = []
    for cell in source:
        if cell.cell_type == "code":
            cells += _code_cells(cell, claims)
        else:
            for block in _blocks(cell.source, references):
                _add_text(cells, block)
    if cited := references.bibliography():
        _add_text(cells, f"## {_('References')}\n\n{cited}")
    if page in pages.chapters():
        heading, rest = f"{cells[0].source}\n".split("\n", 1)
        cells[0].source = f"# {int(page.name[:2])}. {heading[2:]}\n\n{_(_RUN_ALL)}\n{rest[:-1]}"
    if any(cell.cell_type == "code" for cell in cells):
        cells.insert(1, _folded(_("Makes sure that dlkit is installed"), _setup()))
    return notebook(cells)


def _setup() -> str:
    """The first cell. It tells the figures what language the notebook is in."""
    if languages.current() == languages.ENGLISH:
        return NEEDS_DLKIT
    choice = f'from dlkit import languages\n\nlanguages.choose("{languages.current()}");'
    return f"{NEEDS_DLKIT}\n\n{choice}"


def notebook(cells: list[NotebookNode]) -> NotebookNode:
    """A notebook whose bytes depend on these cells alone."""
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"
    return v4.new_notebook(cells=cells, metadata={"kernelspec": KERNEL})


def _code_cells(cell: NotebookNode, claims: bool) -> list[NotebookNode]:
    tags, code = set(cell.metadata.get("tags", [])), cell.source
    if "remove-cell" in tags:
        asserts = [node for node in ast.parse(code).body if isinstance(node, ast.Assert)]
        code = code if claims else pages.without_statements(code, [*asserts])
        return [_folded(_("Values for the text below"), code)] if ast.parse(code).body else []
    if tags & {"remove-input", "hide-input"}:
        return [_folded(_("The code for the output below"), code)]
    return [v4.new_code_cell(code)]


def _folded(summary: str, code: str) -> NotebookNode:
    """JupyterLab shows only the first line of a folded cell."""
    return v4.new_code_cell(f"# {summary}\n{code}", metadata={"jupyter": {"source_hidden": True}})


def _add_text(cells: list[NotebookNode], text: str) -> None:
    """Text that quotes numbers is printed by a cell, so that they are the learner's own."""
    if prose.QUOTE.search(text):
        cell = _folded(
            _("Text with numbers from your run"), f"from dlkit import viz\n\nviz.say({text!r})"
        )
        cell.outputs = [v4.new_output("display_data", {"text/markdown": prose.fill(text, {})})]
        cell.execution_count = 0  # nbval refuses output from a cell that has no count
        cells.append(cell)
    elif cells and cells[-1].cell_type == "markdown" and not text.startswith("#"):
        cells[-1].source += f"\n\n{text}"
    else:
        cells.append(v4.new_markdown_cell(text))


def _blocks(myst: str, references: References) -> Iterator[str]:
    """Plain Markdown for each paragraph, code block and directive."""

    def paragraphs(text: str) -> list[str]:
        parts = re.split(r"\n\s*\n", references.resolve(text))
        return [part.strip("\n") for part in parts if part.strip()]

    position = 0
    for match in _FENCE.finditer(myst):
        yield from paragraphs(myst[position : match.start()])
        yield _directive(match, references) if match["name"] else match[0]
        position = match.end()
    yield from paragraphs(myst[position:])


def _directive(match: re.Match[str], references: References) -> str:
    """The notebook's twin of a directive in `site/directives.py`, or of one of MyST's own."""
    name, argument, body = match["name"], match["argument"].strip(), match["body"]

    def plain(myst: str) -> str:
        return "\n\n".join(_blocks(myst, references))

    match name:
        case "caption":
            return f"<small>**{references.label(argument)}.** {plain(body)}</small>"
        case "source":
            names = f"{argument} {body}".split()
            file, code = pages.listing(names, docstrings=":docstring:" in match["options"])
            return _(f"From `{file}`:") + f"\n\n```python\n{code}\n```"
        case "predict":
            question, answer = map(plain, pages.split_prediction(body))
            hidden = _details(_("Show the answer"), answer)
            return _box(_("Predict first"), f"{question}\n\n{hidden}")
        case "results":
            return records.markdown(argument)
        case "scoreboard":
            return references.resolve(scoreboard.markdown())
        case "exercises":
            stem = references.page.stem
            exercises = _(
                f"**[Open the exercises](../exercises/{stem}.ipynb).** For the worked copy, run "
                f"`dlkit release {short_name(stem)} --solved --out worked` in a terminal."
            )
            projects = [
                _("Then comes {}.").format(_project(f)) for f in pages.projects(references.page)
            ]
            return "\n\n".join([exercises, *projects])
        case "projects":
            return "\n".join(f"- {_project(folder)}" for folder in pages.projects())
        case "dropdown":
            return _details(argument, plain(body))
        case "admonition":
            return _box(argument, plain(body))
        case "note" | "tip" | "warning":
            titles = {"note": _("Note"), "tip": _("Tip"), "warning": _("Warning")}
            return _box(titles[name], plain(f"{argument}\n{body}"))
    raise ValueError(f"{references.page.name}: {{{name}}} has no form in a plain notebook.")


def _project(folder: Path) -> str:
    return f"**[{pages.project_title(folder)}](../exercises/{folder.name}.ipynb)**"


def _box(title: str, text: str) -> str:
    style = "border-left: 4px solid #2b83d3; padding: 1px 1em; margin: 1em 0"
    return f'<div style="{style}">\n\n**{title}**\n\n{text}\n\n</div>'


def _details(summary: str, text: str) -> str:
    return f"<details><summary><b>{summary}</b></summary>\n\n{text}\n\n</details>"
