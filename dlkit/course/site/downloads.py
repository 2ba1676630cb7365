"""The ways into a chapter's notebooks: in the browser, in Colab, and as files.

The files are under `notebooks/`, laid out as `dlkit start` lays them.
"""

from collections.abc import Sequence
from html import escape
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.util import logging

from dlkit import resources
from dlkit.course import colab, pages, workspace
from dlkit.course.site import lite
from dlkit.course.site.directives import BookDirective, html
from dlkit.errors import UserError
from dlkit.files import write_atomically
from dlkit.grading.checks.assignment import Assignment, chapter_of, load
from dlkit.grading.notebooks.generate import dumps, student_notebook, worked_notebook

logger = logging.getLogger(__name__)


class Exercises(BookDirective):
    """Links to this chapter's notebooks."""

    def run(self) -> list[nodes.Node]:
        stem = self.env.docname.rpartition("/")[2]
        note = "On your computer, [one command](#install) opens all of these in JupyterLab."
        links = offers(stem, in_browser=self.config.dlkit_ways["browser"])
        projects = pages.projects(resources.BOOK / f"{stem}.md")
        links += project_offers(projects, in_browser=self.config.dlkit_ways["browser"])
        return [html(links), self.parsed(note, "downloads-note")]


class Projects(BookDirective):
    """Links to every project."""

    def run(self) -> list[nodes.Node]:
        return [
            html(project_offers(pages.projects(), in_browser=self.config.dlkit_ways["browser"]))
        ]


def project_offers(folders: Sequence[Path], *, in_browser: bool) -> str:
    """A card for each project, with the ways to open it that work on this site."""
    cards = []
    for folder in folders:
        stem, file = folder.name, f"{folder.name}.ipynb"
        ways = [
            f'<a href="../notebooks/exercises/{file}" download="{file}">Download it</a>',
            f'<a href="../notebooks/worked/{file}" download="{stem}-worked.ipynb">Worked copy</a>',
            '<a href="projects.html#how-they-work">How projects work</a>',
        ]
        if address := colab.link(f"exercises/{file}"):
            ways.insert(0, f'<a href="{address}">Open in Colab</a>')
        start = f'<a class="begin" href="../{lite.address_of_own(stem)}">Start the project</a>'
        cards.append(
            f'<div class="practise project" id="{stem}">{start if in_browser else ""}<p>'
            f"<strong>{escape(pages.project_title(folder))}</strong><br>After chapter "
            f"{chapter_of(folder)} · {' · '.join(ways)}</p></div>"
        )
    return "".join(cards)


def offers(stem: str, *, in_browser: bool) -> str:
    """A chapter's links as HTML. Only those that work on this site are among them."""
    parts = []
    if in_browser:
        parts.append(
            f'<div class="practise"><a class="begin" href="../{lite.address_of_own(stem)}">'
            "Do the exercises</a><p>They run in your browser, with nothing to install. "
            f'Afterwards, see <a href="../{lite.FOLDER}/progress.html">your progress</a> or run '
            f'<a href="../{lite.address(f"worked/{stem}.ipynb")}">the worked copy</a>.</p></div>'
        )
    files = [
        ("exercises", "-exercises", "The exercises", "Each answer is checked, with hints."),
        ("worked", "-worked", "The worked copy", "Every answer, with the reasons for it."),
        ("chapters", "-chapter", "This chapter", "The page as a notebook, to run and change."),
    ]
    cards = "".join(
        f'<a href="../notebooks/{folder}/{stem}.ipynb" download="{stem}{suffix}.ipynb">'
        f"<strong>{name}</strong><span>{about}</span></a>"
        for folder, suffix, name, about in files
    )
    parts.append(f'<div class="downloads">{cards}</div>')
    if exercises := colab.link(f"exercises/{stem}.ipynb"):
        parts.append(
            f'<p class="downloads-note">For a GPU, open <a href="{exercises}">the exercises in '
            f'Colab</a> or <a href="{colab.link(f"chapters/{stem}.ipynb")}">this chapter in '
            "Colab</a>.</p>"
        )
    elif colab.site_address():
        parts.append(
            f'<p class="downloads-note">For a GPU, download a notebook, <a href="{colab.COLAB}/">'
            "open Colab</a> and choose Upload. Its first cell installs what it needs.</p>"
        )
    return "".join(parts)


def publish(site: Path, assignments: Sequence[Assignment], *, in_browser: bool) -> None:
    """Write the assignments into a site, blank and worked."""
    notebooks = {}
    for assignment in assignments:
        name = f"{assignment.stem}.ipynb"
        notebooks[name] = colab.hosted(dumps(student_notebook(assignment)))
        notebooks[f"worked/{name}"] = colab.hosted(dumps(worked_notebook(assignment)))
        write_atomically(site / "notebooks/exercises" / name, notebooks[name])
        write_atomically(site / "notebooks/worked" / name, notebooks[f"worked/{name}"])
    if in_browser:
        lite.publish(site, assignments, notebooks)


def _choose_ways(_app: Sphinx, config: Config) -> None:
    """As a setting, so that Sphinx reads the pages again when a way opens or closes."""
    config.dlkit_ways = {
        "browser": config.dlkit_notebooks and lite.available(),
        "colab": (colab.site_address(), colab.link("")),
    }


def _write_notebooks(app: Sphinx, error: Exception | None) -> None:
    if error or not app.config.dlkit_notebooks:
        return
    for name, text in workspace.chapter_notebooks().items():
        write_atomically(Path(app.outdir, "notebooks", name), colab.hosted(text))
    assignments = []
    for chapter in pages.chapters():
        try:
            assignments += [load(chapter.stem), *map(load, pages.projects(chapter))]
        except UserError as problem:
            logger.warning(f"This chapter needs an assignment. {problem}", location=str(chapter))
    publish(Path(app.outdir), assignments, in_browser=app.config.dlkit_ways["browser"])


def _add_buttons(
    app: Sphinx, page: str, _template: str, context: dict[str, Any], _tree: Any
) -> None:
    buttons = context.get("header_buttons", [])
    if app.config.dlkit_pdf:
        look = {"tooltip": "The whole book as a PDF", "icon": "fas fa-file-pdf"}
        url = context["pathto"](resources.PDF, 1)
        buttons.append({"type": "link", "url": url, "label": "pdf-button"} | look)
    stem = page.removeprefix("book/")
    chapters = (chapter.stem for chapter in pages.chapters())
    if stem not in ("capstone", "troubleshooting", *chapters):
        return
    notebook = f"chapters/{stem}.ipynb"
    if url := colab.link(notebook):
        look = {"tooltip": "Open this page in Colab", "icon": "fas fa-rocket"}
        buttons.append({"type": "link", "url": url, "label": "colab-button"} | look)
    file = context["pathto"](f"notebooks/{notebook}", 1)
    action = {"type": "link", "url": file}
    if (
        stem != "capstone"
    ):  # the theme's links cannot rename a file, and the exercises have its name
        link = f"{{href: '{file}', download: '{stem}-chapter.ipynb'}}"
        script = f"Object.assign(document.createElement('a'), {link}).click()"
        action = {"type": "javascript", "javascript": script}
    look = {"tooltip": "Download as a notebook", "icon": "fas fa-download"}
    buttons.append(action | look | {"label": "download-notebook-button"})


def setup(app: Sphinx) -> None:
    app.add_config_value("dlkit_notebooks", True, "html")
    app.add_config_value("dlkit_pdf", False, "html")
    app.add_config_value("dlkit_ways", {}, "env")
    app.add_directive("exercises", Exercises)
    app.add_directive("projects", Projects)
    app.connect("config-inited", _choose_ways)
    app.connect("build-finished", _write_notebooks)
    app.connect("html-page-context", _add_buttons, priority=600)
