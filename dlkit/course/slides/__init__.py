"""A deck of slides for each chapter, shown by reveal.js. docs/authoring.md has the format."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from dlkit import languages, resources
from dlkit.course import vendor
from dlkit.course.slides.borrowing import Chapter
from dlkit.course.slides.deck import read
from dlkit.files import write_atomically
from dlkit.languages import passages, templates

HERE = Path(__file__).parent


def source_of(stem: str) -> Path:
    return resources.BOOK / "slides" / f"{stem}.md"


def publish(
    site: Path, stem: str, english: Path | None = None, switches: Mapping[str, str] | None = None
) -> None:
    """Write a chapter's deck into a site that has the chapter's page.

    A translated site also needs the `english` one, whose words say what each slide borrows.
    """
    page, original = (
        Path(top, f"book/{stem}.html").read_text("utf-8") for top in (site, english or site)
    )
    chapter = Chapter(page, (resources.BOOK / f"{stem}.md").read_text("utf-8"), original)
    source = passages.deck(source_of(stem).read_text("utf-8"), languages.passage(f"slides/{stem}"))
    template = templates.environment().from_string((HERE / "deck.html").read_text("utf-8"))
    sheets = ["vendor/reveal/dist/reveal.css", *vendor.stylesheets(), "pygments.css", "live.css"]
    sheets += ["slides.css", *(file.name for file in site.glob("_static/language.css"))]
    about = {"stem": stem, "title": chapter.title, "sheets": sheets, "switches": switches or {}}
    write_atomically(
        site / f"slides/{stem}.html", template.render(about, slides=read(source, chapter))
    )
    for name in "slides.css", "slides.js":
        shutil.copyfile(HERE / name, site / "_static" / name)
