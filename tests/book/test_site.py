"""The built site in a real browser, served from a sub-folder and as narrow as a phone."""

import json
import os
import re
import shutil
import sys
from functools import cache
from html import unescape
from pathlib import Path
from urllib.parse import unquote, urlsplit

import nbformat
import pytest
from playwright.sync_api import expect

from dlkit import resources
from dlkit.course import colab, pages, vendor
from dlkit.course.flatten import flatten
from tests.book.reading import DESK, PHONE, live_figures, typeset
from tests.book.waiting import until

pytestmark = pytest.mark.slow

PAGES = sorted(f"book/{page.stem}" for page in resources.BOOK.glob("*.md"))
LIVE_PAGES = ["index", *(chapter.stem for chapter in pages.chapters())]
RAW = re.compile(r"\{[\w:]+\}`|:::|```|\$|\\[a-zA-Z(\[]|\*\*|\]\(|\|:?--|Traceback|\d+%\|")
PROSE = """article => {
    const copy = article.cloneNode(true);
    const code = '.cell_input, .source, .api, .highlight-console, .highlight-pycon, code, script, '
        + 'mjx-container';
    copy.querySelectorAll(code).forEach(node => node.remove());
    return copy.textContent;
}"""
#: What is cut off at the screen's edge, with no box around it that scrolls.
CUT_OFF = """article => {
    const scrolls = node => node !== article
        && (getComputedStyle(node).overflowX !== 'visible' || scrolls(node.parentElement));
    return [...article.querySelectorAll('p, table, pre, figure, canvas, input, button, dt, .math')]
        .filter(node => node.getBoundingClientRect().right > innerWidth + 1)
        .filter(node => !scrolls(node.parentElement))
        .map(node => node.outerHTML.slice(0, 200));
}"""
TOO_WIDE = """all => all.filter(code => code.scrollWidth > code.clientWidth + 1)
    .map(code => code.textContent.slice(0, 60))"""
HEIGHTS = "all => all.map(figure => figure.offsetHeight)"
SERIOUS = """async options => (await axe.run({resultTypes: ['violations'], ...options})).violations
    .filter(({impact}) => ['serious', 'critical'].includes(impact))
    .flatMap(({id, nodes}) => nodes.slice(0, 5).map(
        node => `${id}: ${node.target} ${node.html.slice(0, 150)} ${node.failureSummary}`))"""
SET_THEME = "theme => document.documentElement.dataset.theme = theme"


@pytest.fixture(scope="module")
def axe(tmp_path_factory):
    folder = tmp_path_factory.mktemp("axe")
    if shutil.which("npm"):  # without it, `page` skips the test
        vendor.unpack(vendor.npm_archive("axe-core@4.14.1"), ["axe.min.js"], folder)
    return folder / "axe.min.js"


@pytest.mark.parametrize("name", [*PAGES, "search?q=gradient"])
def test_a_page_is_clean_fits_a_phone_and_is_accessible_in_both_themes(page, address, axe, name):
    path, mark, query = name.partition("?")
    page.goto(f"{address}/{path}.html{mark}{query}")
    typeset(page)
    page.evaluate("document.querySelectorAll('article details').forEach(box => box.open = true)")
    page.evaluate("""() => Promise.all([...document.images].map(image => {
        image.loading = 'eager';
        return image.decode();
    }))""")
    list(live_figures(page))
    article = page.locator(".bd-article-container")
    page.add_script_tag(path=axe)
    found = {
        "raw markup": RAW.findall(article.evaluate(PROSE)),
        "bad TeX": page.locator(
            "mjx-merror, mjx-mtext[style*=red], .problematic"
        ).all_inner_texts(),
        "not typeset": page.locator(".math:not(:has(mjx-container))").all_inner_texts(),
        "unnumbered": page.locator("figure:not(:has(.caption-number))").all_inner_texts(),
        "cut off": article.evaluate(CUT_OFF),
        "code off the edge": article.locator("pre").evaluate_all(TOO_WIDE),
        "sideways scroll": page.evaluate("document.documentElement.scrollWidth") > PHONE["width"],
        "axe, light": page.evaluate(SERIOUS, {}),
    }
    page.add_style_tag(content="* { transition: none !important }")
    page.evaluate(SET_THEME, "dark")
    found["axe, dark"] = page.evaluate(
        SERIOUS, {"runOnly": ["color-contrast", "link-in-text-block"]}
    )
    if found := {kind: faults for kind, faults in found.items() if faults}:
        pytest.fail(json.dumps(found, indent=1, ensure_ascii=False))


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_the_sidebars_are_accessible_and_follow_the_systems_theme(page, address, axe, theme):
    page.set_viewport_size(DESK)
    page.emulate_media(color_scheme=theme)
    page.goto(f"{address}/book/notation.html")
    typeset(page)
    assert page.evaluate("document.documentElement.dataset.theme") == theme
    page.add_script_tag(path=axe)
    assert page.evaluate(SERIOUS, {}) == []


@pytest.mark.parametrize("name", LIVE_PAGES)
def test_every_control_changes_its_figure_by_keyboard(page, address, drawing, name):
    page.goto(f"{address}/book/{name}.html")
    assert page.locator("[data-live]").count() >= 1
    for live in live_figures(page):
        if live.locator(".live-player").count():
            first = drawing(live)
            live.locator(".live-player input").press("End")
            assert drawing(live) != first
        for control in live.locator(".live-controls > *").all():
            before = drawing(live)
            seen = set()
            keys = (
                ["Space"] * 2
                if control.get_by_role("switch").count()
                else ["ArrowRight", "ArrowLeft", "ArrowLeft"]
            )
            for key in keys:
                control.locator("input:not([type=radio]), input:checked").press(key)
                expect(live).to_have_attribute("aria-busy", "false")
                seen.add(drawing(live))
            assert seen != {before}, control.inner_text()


@pytest.mark.parametrize("kind", ["slider", "choice", "toggle"])
def test_each_kind_of_control_works_by_touch(page, site, address, drawing, kind):
    mark = f"&quot;{kind.title()}&quot;"
    name = next(name for name in LIVE_PAGES if mark in read(site / f"book/{name}.html"))
    page.goto(f"{address}/book/{name}.html")
    live = next(live for live in live_figures(page) if live.locator(f".live-{kind}").count())
    if live.locator(".live-player").count():
        live.locator(".live-player input").press("End")
    before, control = drawing(live), live.locator(f".live-{kind}").first
    if kind == "slider":
        slider = control.locator("input")
        box, at_start = slider.bounding_box(), slider.input_value() == "0"
        slider.tap(position={"x": box["width"] - 3 if at_start else 3, "y": box["height"] / 2})
    else:
        (control.locator("label:not(:has(:checked))").first if kind == "choice" else control).tap()
    until(page, lambda: drawing(live) != before)
    expect(live).to_have_attribute("aria-busy", "false")


def test_a_page_opened_from_disk_plays_by_touch_and_follows_the_theme(page, site, drawing):
    page.goto((site / "book/index.html").as_uri())
    live = next(live_figures(page))
    page.evaluate("document.fonts.ready")
    first = drawing(live)
    live.get_by_role("button", name="Step forward").tap()
    until(page, lambda: drawing(live) != first)
    live.get_by_role("button", name="Step back").tap()
    until(page, lambda: drawing(live) == first)
    page.evaluate(SET_THEME, "dark")
    until(page, lambda: drawing(live) != first)
    live.get_by_role("button", name="Play").tap()
    expect(live.locator(".live-status")).not_to_contain_text("Update 0:")

    page.emulate_media(media="print")
    expect(live).to_be_hidden()
    assert page.locator("[data-live] img.in-light").bounding_box()["width"] > 200


def test_a_chapters_text_waits_for_neither_its_figures_nor_the_search_index(page, address):
    waiting, held = [], True
    late = re.compile("/_figures/|search-index")
    page.route(late, lambda route: waiting.append(route) if held else route.continue_())
    page.goto(f"{address}/book/02-perceptron.html", wait_until="domcontentloaded")
    figure = page.locator("[data-live]").first
    figure.scroll_into_view_if_needed()
    until(page, lambda: any(re.search(r"/_figures/.*\.js$", r.request.url) for r in waiting))
    expect(page.get_by_role("heading", name="Summary")).to_be_visible()
    expect(page.locator("mjx-container").first).to_be_visible()
    expect(figure.locator(".live")).to_have_attribute("aria-busy", "true")
    held = False
    for route in waiting:
        route.continue_()
    expect(figure.locator(".live")).to_have_attribute("aria-busy", "false")


@pytest.mark.parametrize("screen", [PHONE, DESK], ids=["phone", "desk"])
@pytest.mark.parametrize("name", LIVE_PAGES)
def test_a_page_read_to_its_end_holds_still_and_loads_under_3_mb(page, site, address, name, screen):
    """As a server that compresses nothing sends it, to a browser with nothing in its cache."""
    fetched = set()
    page.on("request", lambda request: fetched.add(request.url))
    page.set_viewport_size(screen)
    page.goto(f"{address}/book/{name}.html")
    typeset(page)
    reserved = page.locator(".picture").evaluate_all(HEIGHTS)
    for image in page.locator("article img:visible").all():
        image.evaluate("image => (image.loading = 'eager', image.decode())")
    list(live_figures(page))
    page.evaluate("document.fonts.ready")
    assert page.locator(".picture").evaluate_all(HEIGHTS) == reserved
    paths = {urlsplit(url.removeprefix(address)).path for url in fetched if url.startswith(address)}
    sizes = {path: (site / unquote(path[1:])).stat().st_size for path in paths}
    assert any("_figures" in path for path in sizes)
    assert sum(sizes.values()) < 3e6, sorted(sizes.items(), key=lambda file: -file[1])[:8]


def test_a_phone_goes_from_the_front_door_by_timeline_and_menu(page, address):
    page.goto(f"{address}/")
    page.wait_for_url("**/book/index.html")
    links = page.locator(".timeline a").evaluate_all("all => all.map(a => a.getAttribute('href'))")
    assert sorted(links) == [f"{chapter.stem}.html" for chapter in pages.chapters()]
    page.locator(".timeline a[href^='02']").tap()
    page.wait_for_url("**/book/02-perceptron.html")
    page.locator(".primary-toggle:visible").tap()
    page.get_by_role("link", name="Glossary", exact=True).tap()
    page.wait_for_url("**/book/glossary.html")


def test_the_keyboard_skips_to_the_text_opens_an_answer_and_changes_the_theme(page, address):
    page.goto(f"{address}/book/02-perceptron.html")
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to main content")).to_be_focused()
    page.locator(".predict summary").first.press("Enter")
    expect(page.locator(".predict .answer").first).to_be_visible()
    page.locator(".theme-switch-button:visible").press("Enter")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")


def test_a_citation_leads_to_its_entry(page, address):
    page.goto(f"{address}/book/02-perceptron.html")
    page.locator("article a[href*='references.html#']", has_text="1958").first.tap()
    expect(page.locator(".citation:target")).to_contain_text("Rosenblatt")


@pytest.mark.parametrize("name", ["02-perceptron", "capstone"])
def test_downloads_are_saved_as_notebooks(page, address, name):
    page.goto(f"{address}/book/{name}.html")
    links = page.locator(f"a[href^='../notebooks/'][href$='{name}.ipynb']:visible").all()
    assert links
    for link in links:
        with page.expect_download() as download:
            link.tap()
        assert re.fullmatch(rf"{name}.*\.ipynb", download.value.suggested_filename)
        nbformat.validate(nbformat.read(download.value.path(), 4))


@cache
def read(file):
    return file.read_text(encoding="utf-8")


def test_every_link_and_anchor_leads_somewhere_within_the_sites_own_folder(site):
    broken = []
    for file in [*site.glob("*.html"), *site.glob("book/*.html"), *site.glob("slides/*.html")]:
        for link in set(re.findall(r'(?:href|src|action)="([^"]+)"', read(file))):
            scheme, _, path, _, anchor = urlsplit(unescape(link))
            target = Path(os.path.normpath(file.parent / unquote(path))) if path else file
            present = target.is_relative_to(site) and target.is_file()
            if not (
                scheme or (present and (not anchor or f'id="{unquote(anchor)}"' in read(target)))
            ):
                broken.append(f"{file.name}: {link}")
    assert broken == []


def test_no_file_names_this_computer(site):
    for file in filter(os.path.isfile, site.rglob("*")):
        content = file.read_bytes()
        for folder in (resources.ROOT, sys.prefix, site):
            assert f"{folder}/".encode() not in content, file


@pytest.mark.parametrize("chapter", pages.chapters(), ids=lambda path: path.stem)
def test_a_chapter_offers_its_flattened_notebook_numbered_as_the_page_is(site, chapter):
    html = (site / f"book/{chapter.stem}.html").read_text(encoding="utf-8")
    for kind in ("chapters", "exercises", "worked"):
        assert f"notebooks/{kind}/{chapter.stem}.ipynb" in html
    text = (site / f"notebooks/chapters/{chapter.stem}.ipynb").read_text(encoding="utf-8")
    cells = json.loads(text)["cells"]
    ours = json.loads(colab.hosted(nbformat.writes(flatten(chapter))))["cells"]
    assert [c["source"] for c in cells] == [c["source"] for c in ours]
    on_page = re.findall(r'caption-number">Figure ([\d.]+)|eqno">\(([\d.]+)\)', html)
    in_notebook = re.findall(r"\*\*Figure (\d+\.\d+)\.\*\*|\\tag\{([\d.]+)\}", text)
    assert on_page == list(dict.fromkeys(in_notebook))
