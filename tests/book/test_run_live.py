"""Python in the page: live figures in a real browser, on a static server, under a sub-path."""

import io
import json
import runpy
import sys
import uuid
import zipfile
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from urllib.parse import quote

import numpy as np
import pytest
from matplotlib.image import imread
from playwright.sync_api import expect

import dlkit.figures
from dlkit import data, viz
from dlkit.course import book
from dlkit.course.site import figures, runtime
from dlkit.course.site.svg import lighter
from dlkit.figures import backprop, perceptron, rbm, svm
from dlkit.viz.precompute import precompute
from dlkit.viz.style import to_svg
from tests.book.reading import live_figures
from tests.book.waiting import PATIENCE, until

pytestmark = pytest.mark.slow

MADE_FOR_TESTS = Path(__file__).with_name("drawn_figures.py")
TOYS = runpy.run_path(str(MADE_FOR_TESTS), run_name="drawn_figures")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A draft of the chapter on back-propagation. Tests add plain pages of other figures."""
    if not runtime.available():
        pytest.skip("Pyodide could not be fetched")
    site = tmp_path_factory.mktemp("served") / "a course"
    book.build(site, chapter="04")
    with zipfile.ZipFile(site / "python/dlkit.zip", "a") as code:
        code.write(MADE_FOR_TESTS, MADE_FOR_TESTS.name)
    return site


@pytest.fixture
def page(browser):
    context = browser.new_context(viewport={"width": 390, "height": 844}, has_touch=True)
    context.set_default_timeout(PATIENCE)
    tab, problems = context.new_page(), []
    tab.on("pageerror", lambda error: problems.append(error.stack))
    tab.fetched = []
    context.on("request", lambda request: tab.fetched.append(request.url))
    yield tab
    context.close()
    assert problems == []
    assert all(url.startswith(("http://127.0.0.1:", "file:", "blob:")) for url in tab.fetched)


@pytest.fixture
def show(page, site, address):
    """A function that opens a page holding one figure, and returns its card."""

    def publish(text, suffix):
        file = site / f"{uuid.uuid4().hex}{suffix}"
        file.write_text(text, encoding="utf-8")
        return file.name

    def show(figure, root=address):
        live = figures.live_attribute(precompute(figure)["en"], publish, "")
        head = '<meta charset="utf-8"><link rel="stylesheet" href="_static/live.css">'
        body = f'<div{live}></div><script src="_static/live.js"></script>'
        page.goto(f"{root}/{publish('<!doctype html>' + head + body, '.html')}")
        page.locator(".live[aria-busy=false]").wait_for()
        return page.locator(".live")

    return show


def press(live, name):
    live.get_by_role("button", name=name, exact=True).tap()


def says(live, text):
    expect(live.get_by_role("status")).to_contain_text(text)


def running(live):
    expect(live).to_have_attribute("data-python", "running")


def pause(live):
    press(live, "Pause")
    expect(live.get_by_role("button", name="Play", exact=True)).to_be_visible()


def type_in(live, label, number):
    box = live.get_by_label(f"{label}, typed")
    box.fill(str(number))
    box.press("Enter")


def drag(page, canvas, *shares):
    canvas.scroll_into_view_if_needed()
    box = canvas.bounding_box()
    first, *rest = [(box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in shares]
    page.mouse.move(*first)
    page.mouse.down()
    for place in rest:
        page.mouse.move(*place, steps=6)
    page.mouse.up()


def held_python(page):
    """Keep Python from loading, until the function that this returns is called."""
    held = []
    page.context.route("**/python/files.json*", lambda route: held.append(route), times=1)

    def release():
        until(page, lambda: held)
        held[0].continue_()

    return release


def test_the_playground_trains_pauses_goes_on_and_is_steered(page, address, drawing):
    page.goto(f"{address}/book/04-backprop.html")
    figure = page.locator("#fig-backprop-playground")
    figure.evaluate("figure => figure.scrollIntoView({behavior: 'instant'})")
    live = figure.locator(".live")
    expect(live).to_have_attribute("aria-busy", "false")
    says(live, "Epoch 1:")
    assert not any("/python/" in url for url in page.fetched)

    def epoch():
        return int(live.get_by_role("status").inner_text().split()[1].rstrip(":"))

    release = held_python(page)  # or the progress bar might come and go unseen
    press(live, "Run live")
    expect(live.locator("progress")).to_be_visible()
    release()
    running(live)
    live.locator(".live-panels").scroll_into_view_if_needed()
    says(live, "120 of 120")
    pause(live)
    paused = epoch()
    page.wait_for_timeout(500)
    assert epoch() == paused

    press(live, "Add squares")
    live.locator(".live-drawable").tap()
    says(live, "of 121 points")
    assert epoch() > paused
    type_in(live, "Learning rate η", 2.5)
    press(live, "Play")
    live.locator(".live-panels").scroll_into_view_if_needed()
    page.wait_for_function(
        "status => parseInt(status.textContent.slice(6)) > 1600",
        arg=live.get_by_role("status").element_handle(),
    )
    says(live, "of 121 points")

    page.emulate_media(reduced_motion="reduce")
    pause(live)
    press(live, "Start again")
    says(live, "Epoch 1:")
    before = drawing(live)
    live.get_by_label("Second layer").press("End")
    until(page, lambda: drawing(live) != before)
    expect(live).to_have_attribute("aria-busy", "false")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert not any("/python/data/" in url or "dlkit_course" in url for url in page.fetched)


def test_a_phone_gets_stacked_plots_in_a_light_page(page, site, address):
    page.goto(f"{address}/book/04-backprop.html")
    list(live_figures(page))
    for image in page.locator("article img:visible").all():
        image.evaluate("image => (image.loading = 'eager', image.decode())")
    files = {url.removeprefix(f"{address}/").split("?")[0] for url in page.fetched}
    assert sum((site / name).stat().st_size for name in files) < 3e6
    picture = page.locator("picture img.in-light").first
    shape = "image => image.offsetWidth / image.offsetHeight"
    until(page, lambda: picture.evaluate(shape) < 1)
    page.set_viewport_size({"width": 1280, "height": 900})
    until(page, lambda: picture.evaluate(shape) > 1.5)


def test_a_setting_between_the_notches_gives_what_this_python_gives(show):
    live = show(svm.machine)
    press(live, "Run live")
    type_in(live, "Price C", 0.37)
    expected = svm.machine(C=0.37)[-1].text
    assert expected not in [svm.machine(C=C)[-1].text for C in (0.1, 1, 10)]
    says(live, expected)
    type_in(live, "Price C", -1)
    says(live, "Price C takes a number from 0.001 to 1000.")


def test_points_are_placed_by_keyboard_and_mouse(page, show):
    live = show(perceptron.step_through)
    recorded = live.get_by_role("status").inner_text()
    press(live, "Clear")
    says(live, "Draw at least one point of each class.")
    for tool, arrow in (("Add circles", "ArrowRight"), ("Add squares", "ArrowUp")):
        press(live, tool)
        for key in (arrow, arrow, arrow, "Space"):
            live.locator(".live-drawable").press(key)
    own = data.Dataset(np.array([[0.33, 0], [0.33, 0.33]], np.float32), np.array([1, 0]))
    says(live, perceptron.step_through.frames(own=own)[-1][-1].text)
    live.get_by_text("wide", exact=True).tap()
    says(live, perceptron.step_through.frames(gap="wide")[-1][-1].text)
    live.get_by_text("medium", exact=True).tap()
    press(live, "Bring mine back")
    says(live, perceptron.step_through.frames(own=own)[-1][-1].text)
    press(live, "Erase")
    drag(page, live.locator(".live-drawable"), (0.67, 0.2), (0.67, 0.7))
    says(live, "Draw at least one point of each class.")
    press(live, "Restore")
    says(live, perceptron.step_through.frames()[-1][-1].text)
    live.locator(".live-player input").press("Home")
    says(live, recorded)


def test_a_narrower_gap_takes_more_updates_and_a_run_cut_short_says_so(page, show):
    live, updates = show(perceptron.step_through), []
    player = live.locator(".live-player input")
    for gap in perceptron.GAPS:  # from wide to narrow
        live.get_by_text(gap, exact=True).tap()
        frames = perceptron.step_through.frames(gap=gap)
        expect(player).to_have_attribute("max", str(len(frames) - 1))
        updates.append(int(player.get_attribute("max")))
    assert updates[0] <= updates[1] < updates[2]
    press(live, "Clear")
    says(live, "Draw at least one point of each class.")
    for tool in "Add circles", "Add squares", "Add circles":  # in a row, so no line parts them
        press(live, tool)
        for key in ("ArrowRight", "ArrowRight", "Space"):
            live.locator(".live-drawable").press(key)
    says(live, "We stop here")
    expect(live.get_by_role("status")).not_to_contain_text("next")


def test_chains_from_real_digits_are_drawn_from_the_line_for_real_digits(page, show):
    page.add_init_script("""{
        const pen = CanvasRenderingContext2D.prototype, { moveTo, lineTo, stroke } = pen;
        window.heights = {};
        let points = [];
        pen.moveTo = function (x, y) { points = [y]; moveTo.call(this, x, y); };
        pen.lineTo = function (x, y) { points.push(y); lineTo.call(this, x, y); };
        pen.stroke = function (...path) {
            const kind = this.getLineDash().length ? "dashed" : "solid";
            if (this.lineWidth === 2 && points.length > 2) heights[kind] = Math.round(points[0]);
            stroke.apply(this, path);
        };
    }""")
    live = show(rbm.dream)
    live.locator(".live-player input").press("End")
    page.wait_for_function("Math.abs(heights.solid - heights.dashed) > 10")
    live.get_by_text("real digits", exact=True).first.tap()
    page.wait_for_function("heights.solid === heights.dashed")


def test_the_pad_has_examples_then_takes_a_mouse_a_finger_and_a_keyboard(page, show):
    live = show(TOYS["stroke"])
    live.get_by_role("radio", name="down").check()
    says(live, f"tall on {sys.platform}")
    assert not any("/python/" in url for url in page.fetched)
    press(live, "Draw your own")
    says(live, "Draw a digit on the pad.")
    pad = live.locator(".live-drawable")
    drag(page, pad, (0.1, 0.2), (0.6, 0.2))
    says(live, "wide on emscripten")

    press(live, "Clear")
    for key in ("Space", *["ArrowDown"] * 5):
        pad.press(key)
    says(live, "tall on emscripten")

    press(live, "Clear")
    box, touch = pad.bounding_box(), page.context.new_cdp_session(page)
    for kind, x in (("touchStart", 20), ("touchMove", 60), ("touchMove", 120)):
        points = [{"x": box["x"] + x, "y": box["y"] + 50}]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    says(live, "wide on emscripten")
    live.get_by_role("radio", name="down").check()
    says(live, "tall on emscripten")


def test_an_examples_result_never_stands_under_the_readers_drawing(page, show):
    live, release = show(TOYS["stroke"]), held_python(page)
    picture = live.locator(".live-panel")
    says(live, "wide")
    press(live, "Draw your own")
    drag(page, live.locator(".live-drawable"), (0.5, 0.2), (0.5, 0.8))
    expect(live.get_by_role("status")).not_to_contain_text("wide")
    expect(picture).to_have_css("opacity", "0")
    release()
    says(live, "tall on emscripten")
    expect(picture).to_have_css("opacity", "1")
    press(live, "Clear")
    says(live, "Draw a digit on the pad.")
    expect(picture).to_have_css("opacity", "0")


def test_a_recorded_result_never_stands_under_the_readers_points(page, show):
    live, _ = show(perceptron.step_through), held_python(page)
    live.locator(".live-player input").press("End")
    recorded = live.get_by_role("status").inner_text()
    press(live, "Add squares")
    live.locator(".live-drawable").tap()
    expect(live.get_by_role("status")).not_to_have_text(recorded)
    expect(live.locator(".live-panel:has(.live-drawable)")).to_have_css("opacity", "1")
    press(live, "Stop")
    says(live, "These settings have not been computed.")
    press(live, "Restore")
    says(live, recorded)


def test_the_keyboard_shows_each_unit_that_the_mouse_can(page, show):
    live = show(backprop.playground)
    network = live.get_by_role("application", name="The network")
    plane = live.locator(".live-edited canvas")

    def picture():
        return plane.evaluate("canvas => canvas.toDataURL()")

    whole, seen = picture(), []
    for unit in network.evaluate("canvas => canvas.units"):
        network.hover(position=dict(zip("xy", unit["place"], strict=True)))
        seen.append(picture())
    page.mouse.move(0, 0)
    assert len(set(seen)) > 3
    for expected in [*seen, whole, seen[0]]:
        network.press("ArrowRight")
        assert picture() == expected
    network.press("Tab")
    assert picture() == whole


def test_an_error_is_told_and_an_endless_loop_is_stopped(show):
    live = show(TOYS["awkward"])
    press(live, "Run live")
    says(live, "6 on emscripten")
    type_in(live, "Number", 0)
    says(live, "Python stopped at these settings. ZeroDivisionError")
    type_in(live, "Number", 99)
    expect(live).to_contain_text("Computing")
    type_in(live, "Number", 3)  # a newer setting does not wait for ever
    says(live, "2 on emscripten")
    type_in(live, "Number", 99)
    press(live, "Stop")
    says(live, "These settings have not been computed.")
    type_in(live, "Number", 2)
    says(live, f"3 on {sys.platform}")


def test_a_download_that_fails_is_told_and_can_be_tried_again(page, site, show):
    live = show(rbm.dream)
    wasm = site / "python/pyodide.asm.wasm"
    aside = wasm.rename(site / "aside")
    try:
        press(live, "Run live")
        expect(live).to_contain_text("pyodide.asm.wasm did not arrive")
    finally:
        aside.rename(wasm)
    press(live, "Run live")
    running(live)
    stored = json.loads((site / "python/files.json").read_bytes())["data"]
    asked = "".join(page.fetched)
    weights = [name for name, file in stored.items() if "weights" in name and file["url"] in asked]
    assert weights == ["dlkit/_course/book/weights/salakhutdinov-2008.safetensors"]


def test_where_python_cannot_run_there_is_a_reason_and_no_button(site, show, monkeypatch):
    live = show(TOYS["stroke"], root=site.as_uri())
    expect(live).to_contain_text("A page opened from disk cannot run Python")
    assert live.get_by_role("button").count() == 0
    live = show(TOYS["recorded_only"])
    expect(live).to_contain_text("because it needs a telescope.")
    assert live.get_by_role("button").count() == 0
    monkeypatch.setattr(runtime, "available", lambda: False)
    live = show(TOYS["stroke"])
    assert live.get_by_role("button").count() == 0 and "Python" not in live.inner_text()


def test_every_figure_in_the_book_starts_in_the_browser(page, site, address):
    ask = """([name, request]) => new Promise(resolve => {
        window.worker ??= new Worker('../python/worker.js', {type: 'module'});
        worker.onmessage = ({data}) => (data.reply || data.failed) && resolve(data);
        worker.postMessage({name, request});
    })"""
    page.goto(f"{address}/book/references.html")
    problems, tried = {}, 0
    for module in iter_modules(dlkit.figures.__path__):
        for figure in vars(import_module(f"dlkit.figures.{module.name}")).values():
            if isinstance(figure, viz.LiveFigure) and not figure.not_in_browser:
                start = {name: {"index": c.start} for name, c in figure.controls.items()}
                answer = page.evaluate(ask, [figure.name, {"start": start}])
                tried += 1
                if problem := answer.get("failed") or answer["reply"].get("problem"):
                    problems[figure.name] = problem
    assert problems == {} and tried >= 24


def test_a_lighter_svg_looks_the_same(page):
    points, images = data.moons(), data.mnist_sample()[1].x[:6]
    plane = viz.Plane(points.x, points.y, field=viz.grid()[:, 0], classes=["a", "b"])
    svg = to_svg(viz.plot(plane, viz.Images(images), viz.Curves({"y": [-1, 2]}, dashed=["y"])))
    shots = []
    for text in (svg, lighter(svg)):
        page.set_content(f'<img src="data:image/svg+xml,{quote(text)}">')
        shots.append(imread(io.BytesIO(page.locator("img").screenshot())))
    assert len(lighter(svg)) < 0.8 * len(svg) and shots[0].std() > 0.05
    np.testing.assert_allclose(*shots, atol=0.01)
