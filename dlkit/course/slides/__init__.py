"""A deck of slides for each chapter, shown by reveal.js. docs/authoring.md has the format."""

import shutil
from pathlib import Path

import jinja2

from dlkit import resources
from dlkit.course.slides.borrowing import Chapter
from dlkit.course.slides.deck import read
from dlkit.files import write_atomically

HERE = Path(__file__).parent


def source_of(stem: str) -> Path:
    return resources.BOOK / "slides" / f"{stem}.md"


def publish(site: Path, stem: str) -> None:
    """Write a chapter's deck into a site that has the chapter's page."""
    page, text = site / f"book/{stem}.html", resources.BOOK / f"{stem}.md"
    chapter = Chapter(page.read_text(encoding="utf-8"), text.read_text(encoding="utf-8"))
    slides = read(source_of(stem).read_text(encoding="utf-8"), chapter)
    template = jinja2.Template((HERE / "deck.html").read_text(encoding="utf-8"), autoescape=True)
    deck = site / "slides" / f"{stem}.html"
    write_atomically(deck, template.render(stem=stem, title=chapter.title, slides=slides))
    for name in "slides.css", "slides.js":
        shutil.copyfile(HERE / name, site / "_static" / name)
