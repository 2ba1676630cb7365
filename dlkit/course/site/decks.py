"""Puts each chapter's slides on the site, with a button for them on the chapter's page."""

from pathlib import Path
from typing import Any

from sphinx.application import Sphinx
from sphinx.util import logging

from dlkit import languages
from dlkit.course import slides
from dlkit.course.site import translation
from dlkit.errors import UserError
from dlkit.languages import _

logger = logging.getLogger(__name__)


def _deck_of(app: Sphinx, page: str) -> str | None:
    """The chapter's name, if it has a deck and npm has fetched reveal.js."""
    stem = page.removeprefix("book/")
    can_show = Path(app.outdir, "_static/vendor/reveal").exists()
    return stem if can_show and slides.source_of(stem).exists() else None


def _add_button(
    app: Sphinx, page: str, _template: str, context: dict[str, Any], _tree: Any
) -> None:
    if stem := _deck_of(app, page):
        look = {"tooltip": _("Slides for this chapter"), "icon": "fas fa-chalkboard"}
        url = context["pathto"](f"slides/{stem}.html", 1)
        context["header_buttons"].append(
            {"type": "link", "url": url, "label": "slides-button"} | look
        )


def _publish(app: Sphinx, error: Exception | None) -> None:
    for page in () if error else sorted(app.env.found_docs):
        if stem := _deck_of(app, page):
            try:
                site, others = Path(app.outdir), translation.switches(app.config)
                slides.publish(site, stem, site / translation.way_to(languages.ENGLISH), others)
            except UserError as problem:
                logger.warning(str(problem), location=str(slides.source_of(stem)))


def setup(app: Sphinx) -> None:
    app.connect("html-page-context", _add_button, priority=600)
    app.connect("build-finished", _publish)
