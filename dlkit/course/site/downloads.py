"""The ways into a chapter's notebooks: in the browser, in Colab, and as files.

The files are under `notebooks/`, laid out as `dlkit start` lays them.
"""

from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.util import logging

from dlkit import languages, resources
from dlkit.course import colab, pages, workspace
from dlkit.course.site import lite, translation
from dlkit.course.site.directives import BookDirective, html
from dlkit.errors import UserError
from dlkit.files import write_atomically
from dlkit.grading.checks.assignment import Assignment, chapter_of, load
from dlkit.grading.notebooks.generate import dumps, student_notebook, worked_notebook
from dlkit.languages import _

logger = logging.getLogger(__name__)


class Exercises(BookDirective):
    """Links to this chapter's notebooks."""

    def run(self) -> list[nodes.Node]:
        stem = self.env.docname.rpartition("/")[2]
        note = _("On your computer, [one command](#install) opens all of these in JupyterLab.")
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
            f'<a href="../notebooks/exercises/{file}" download="{file}">{_("Download it")}</a>',
            f'<a href="../notebooks/worked/{file}" download="{stem}-worked.ipynb">'
            f"{_('Worked copy')}</a>",
            f'<a href="projects.html#how-they-work">{_("How projects work")}</a>',
        ]
        if address := colab.link(f"exercises/{file}"):
            ways.insert(0, f'<a href="{address}">{_("Open in Colab")}</a>')
        start, after = (
            _begin(stem, _("Start the project")),
            _(f"After chapter {chapter_of(folder)}"),
        )
        cards.append(
            f'<div class="practise project" id="{stem}">{start if in_browser else ""}<p>'
            f"<strong>{escape(pages.project_title(folder))}</strong><br>"
            f"{after} · {' · '.join(ways)}</p></div>"
        )
    return "".join(cards)


def offers(stem: str, *, in_browser: bool) -> str:
    """A chapter's links as HTML. Only those that work on this site are among them."""
    parts = []
    if in_browser:
        about = _(
            "They run in your browser, with nothing to install. Afterwards, see "
            '<a href="{progress}">your progress</a> or run <a href="{worked}">the worked copy</a>.'
        ).format(
            progress=f"../{lite.FOLDER}/progress.html",
            worked=f"../{lite.address(f'worked/{stem}.ipynb')}",
        )
        start = _begin(stem, _("Do the exercises"))
        parts.append(f'<div class="practise">{start}<p>{about}</p></div>')
    files = [
        ("exercises", "-exercises", _("The exercises"), _("Each answer is checked, with hints.")),
        ("worked", "-worked", _("The worked copy"), _("Every answer, with the reasons for it.")),
        (
            "chapters",
            "-chapter",
            _("This chapter"),
            _("The page as a notebook, to run and change."),
        ),
    ]
    cards = "".join(
        f'<a href="../notebooks/{folder}/{stem}.ipynb" download="{stem}{suffix}.ipynb">'
        f"<strong>{name}</strong><span>{about}</span></a>"
        for folder, suffix, name, about in files
    )
    parts.append(f'<div class="downloads">{cards}</div>')
    if exercises := colab.link(f"exercises/{stem}.ipynb"):
        note = _(
            'For a GPU, open <a href="{exercises}">the exercises in Colab</a> or '
            '<a href="{chapter}">this chapter in Colab</a>.'
        ).format(exercises=exercises, chapter=colab.link(f"chapters/{stem}.ipynb"))
        parts.append(f'<p class="downloads-note">{note}</p>')
    elif colab.site_address():
        note = _(
            'For a GPU, download a notebook, <a href="{colab}/">open Colab</a> and choose Upload. '
            "Its first cell installs what it needs."
        ).format(colab=colab.COLAB)
        parts.append(f'<p class="downloads-note">{note}</p>')
    return "".join(parts)


def _begin(stem: str, words: str) -> str:
    return f'<a class="begin" href="../{lite.address_of_own(stem)}">{words}</a>'


def publish(
    site: Path,
    assignments: Sequence[Assignment],
    *,
    in_browser: bool,
    switches: Mapping[str, str] | None = None,
) -> None:
    """Write the assignments into a site, blank and worked. `switches` lead to its translations."""
    notebooks, language = {}, languages.current()
    for assignment in assignments:
        name = f"{assignment.stem}.ipynb"
        blank = colab.hosted(dumps(student_notebook(assignment, language=language)))
        notebooks[lite.handout(assignment)] = blank
        notebooks[f"worked/{name}"] = colab.hosted(dumps(worked_notebook(assignment, language)))
        write_atomically(site / "notebooks/exercises" / name, blank)
        write_atomically(site / "notebooks/worked" / name, notebooks[f"worked/{name}"])
    if in_browser:
        lite.publish(site, assignments, notebooks, switches or {})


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
    in_browser, switches = app.config.dlkit_ways["browser"], translation.switches(app.config)
    publish(Path(app.outdir), assignments, in_browser=in_browser, switches=switches)


def _add_buttons(
    app: Sphinx, page: str, _template: str, context: dict[str, Any], _tree: Any
) -> None:
    buttons = context.get("header_buttons", [])
    if app.config.dlkit_pdf:
        look = {"tooltip": _("The whole book as a PDF"), "icon": "fas fa-file-pdf"}
        url = context["pathto"](resources.PDF, 1)
        buttons.append({"type": "link", "url": url, "label": "pdf-button"} | look)
    stem = page.removeprefix("book/")
    chapters = (chapter.stem for chapter in pages.chapters())
    if stem not in ("capstone", "troubleshooting", *chapters):
        return
    notebook = f"chapters/{stem}.ipynb"
    if url := colab.link(notebook):
        look = {"tooltip": _("Open this page in Colab"), "icon": "fas fa-rocket"}
        buttons.append({"type": "link", "url": url, "label": "colab-button"} | look)
    file = context["pathto"](f"notebooks/{notebook}", 1)
    action = {"type": "link", "url": file}
    if (
        stem != "capstone"
    ):  # the theme's links cannot rename a file, and the exercises have its name
        link = f"{{href: '{file}', download: '{stem}-chapter.ipynb'}}"
        script = f"Object.assign(document.createElement('a'), {link}).click()"
        action = {"type": "javascript", "javascript": script}
    look = {"tooltip": _("Download as a notebook"), "icon": "fas fa-download"}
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
