"""The built site as one PDF. Chromium prints each page, and `binding.py` joins them."""

import shutil
from pathlib import Path
from typing import Any

import jinja2
import yaml

from dlkit import resources
from dlkit.course import colab
from dlkit.course.pdf.binding import Printed, bind
from dlkit.errors import UserError
from dlkit.files import write_atomically

HERE = Path(__file__).parent


def contents() -> dict[str, str]:
    """The book's pages in order, each with the part that it is in."""
    toc = yaml.safe_load((resources.ROOT / "_toc.yml").read_bytes())
    parts = {page["file"]: part["caption"] for part in toc["parts"] for page in part["chapters"]}
    return {toc["root"]: ""} | parts


def require_chromium() -> None:
    """Find out before a long build, and not after it."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        _launch(playwright).close()


def write(site: Path, pages: dict[str, str], file: Path) -> None:
    """Print `pages` of `site`, which are named as in `contents`, after a title and contents."""
    from playwright.sync_api import sync_playwright

    site, sheets, number = site.resolve(), [], 1
    with sync_playwright() as playwright:
        tab = _launch(playwright).new_page(color_scheme="light")
        tab.set_default_timeout(300_000)
        for page, part in pages.items():
            sheets.append(_print(tab, site / f"{page}.html", part, first=number))
            number += len(sheets[-1].reader.pages)
        config = yaml.safe_load((resources.ROOT / "_config.yml").read_bytes())
        template = jinja2.Template((HERE / "front.html").read_text("utf-8"), autoescape=True)
        html = template.render(config, sheets=sheets, address=colab.site_address())
        # It is printed in place of a page's text, so that it has the site's styles.
        front = _print(tab, site / f"{next(iter(pages))}.html", "", first=0, instead=html)
    about = {"/Title": config["title"], "/Author": config["author"]}
    write_atomically(file, bind(front, sheets, about, site.as_uri(), colab.site_address()))


def _launch(playwright: Any) -> Any:
    from playwright.sync_api import Error

    try:
        return playwright.chromium.launch(executable_path=shutil.which("chromium"))
    except Error as error:
        raise UserError(
            "Chromium prints the book, and did not start. Put it on the path as `chromium`, or "
            f"run `playwright install --with-deps chromium`.\n{error.message.splitlines()[0]}"
        ) from None


def _print(tab: Any, page: Path, part: str, *, first: int, instead: str = "") -> Printed:
    tab.goto(page.as_uri())
    tab.add_style_tag(path=HERE / "print.css")
    headings = tab.evaluate((HERE / "prepare.js").read_text("utf-8"), [first, instead])
    data = tab.pdf(prefer_css_page_size=True, print_background=True)
    return Printed(page.as_uri(), part, first, data, headings)
