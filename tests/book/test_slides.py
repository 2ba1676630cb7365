"""The decks, at a projector's size."""

import io

import pytest
from playwright.sync_api import expect
from pypdf import PdfReader

from dlkit.course import pages

pytestmark = pytest.mark.slow

FAULTS = r"""() => Reveal.getSlides().flatMap((slide, index) => {
    Reveal.slide(index, 0, 99);
    const edge = slide.getBoundingClientRect();
    return [...slide.querySelectorAll('.fitted')].flatMap(part => {
        const {left, right, bottom} = part.getBoundingClientRect();
        const size = parseFloat(getComputedStyle(part).fontSize);
        const isSmall = part.style.scale ? part.style.scale < 0.8 : size < 21;
        const isCut = left < edge.left || right > edge.right || bottom > edge.bottom;
        const isRaw = part.querySelector('mjx-merror') || /\\[(\[]|@\w+ /.test(part.innerText);
        return isSmall || isCut || isRaw ? [{slide: index + 1, isSmall, isCut}] : [];
    });
})"""


@pytest.fixture
def deck(page, address):
    def visit(stem, query="", language=""):
        page.set_viewport_size({"width": 1280, "height": 720})
        page.goto(f"{address}/{language}slides/{stem}.html{query}")
        page.locator("body[data-ready]").wait_for(state="attached")
        return page

    return visit


def turn_to(page, title):
    index = "Reveal.getSlides().findIndex(slide => slide.textContent.includes(title))"
    page.evaluate(f"title => Reveal.slide({index}, 0, -1)", title)
    return page.locator("section.present")


@pytest.mark.parametrize("chapter", pages.chapters(), ids=lambda path: path.stem)
@pytest.mark.parametrize("language", ["", "zh/"], ids=["en", "zh"])
def test_every_slide_fits_and_the_deck_fills_a_class(deck, site, chapter, language):
    page = deck(chapter.stem, language=language)
    expect(page.locator(".live[aria-busy=true]")).to_have_count(0)
    assert page.evaluate(FAULTS) == []
    seconds = page.evaluate("Reveal.getSlides().map(slide => +slide.dataset.timing)")
    assert 40 <= sum(seconds) / 60 <= 50
    assert page.locator(".vote").count() >= 2 and page.locator(".live").count() >= 1
    html = (site / f"{language}book/{chapter.stem}.html").read_text("utf-8")
    assert f"../slides/{chapter.stem}.html" in html


def test_a_lecturer_unfolds_votes_plays_downloads_and_reads_the_notes(deck):
    page = deck("04-backprop")
    lines = turn_to(page, "The forward pass").locator("mjx-mtr.fragment")
    expect(lines).to_have_count(4)
    page.keyboard.press("Space")
    expect(lines.nth(0)).to_be_visible()
    expect(lines.nth(1)).to_be_hidden()

    answer = turn_to(page, "Up or down?").locator(".answer")
    expect(answer).to_be_hidden()
    page.keyboard.press("Space")
    expect(answer).to_be_visible()

    slide = turn_to(page, "Watch it learn")
    slide.get_by_role("button", name="Play").click()
    expect(slide.get_by_role("status")).to_contain_text("120 of 120")
    with page.expect_download() as download:
        slide.get_by_role("link", name="Download this figure").click()
    assert download.value.suggested_filename == "backprop-playground.svg"
    assert b"<svg" in download.value.path().read_bytes()

    with page.expect_popup() as notes:
        page.keyboard.press("s")
    expect(notes.value.locator(".speaker-controls-notes")).to_contain_text("Press play with three")
    notes.value.close()


def test_ink_lands_under_the_pointer_on_a_magnified_pad(deck):
    page = deck("01-threshold-logic")
    page.set_viewport_size({"width": 1920, "height": 1080})
    slide = turn_to(page, "The three layers at work")
    slide.get_by_role("button", name="Draw your own").click()
    pad = slide.locator(".live-drawable")
    expect(slide.get_by_role("status")).to_contain_text("Draw")  # once Python has started
    pad.hover()
    box = pad.bounding_box()
    assert box["width"] > 1.2 * pad.evaluate("pad => pad.offsetWidth")
    page.mouse.click(box["x"] + 0.75 * box["width"], box["y"] + 0.25 * box["height"])
    assert pad.evaluate("pad => pad.getContext('2d').getImageData(21, 7, 1, 1).data[0]") > 100


def test_a_deck_prints_one_slide_to_a_page(deck):
    page = deck("04-backprop", "?print-pdf")
    page.locator(".pdf-page").first.wait_for()
    printed = PdfReader(io.BytesIO(page.pdf(prefer_css_page_size=True))).pages
    assert len(printed) == page.locator(".slides section").count() > 15
    assert "always leaves a way out" in " ".join(printed[4].extract_text().split())
