"""A student's first hour in Firefox and in WebKit, which is Safari's engine."""

import json
import shutil
from urllib.parse import urlsplit

import nbformat
import pytest

from dlkit.figures import svm
from dlkit.grading.checks.assignment import load
from tests.book import webdriver
from tests.book.waiting import poll
from tests.book.webdriver import CONTROL, ENTER, SHIFT

pytestmark = pytest.mark.slow

#: Until its formulas are typeset, a page's lines can move between a press and its release.
TYPESET = """document.fonts.ready.then(() =>
    !document.querySelector('.math:not(:has(mjx-container)), mjx-merror'))"""


@pytest.fixture(params=[webdriver.Firefox, webdriver.WebKit], ids=lambda kind: kind.__name__)
def tab(request, address, tmp_path):
    if missing := [name for name in (*request.param.PROGRAMS, "npm") if not shutil.which(name)]:
        pytest.skip(f"needs {', '.join(missing)}")
    with webdriver.started(request.param, tmp_path, urlsplit(address)) as browser:
        yield browser


def the(selector, text="", within="document"):
    """JavaScript for the first element that matches, and holds this text."""
    found = f"[...{within}.querySelectorAll({json.dumps(selector)})]"
    return f"{found}.find(node => node.textContent.includes({json.dumps(text)}))"


def sees(tab, selector, text, within="document"):
    tab.wait(f"Boolean({the(selector, text, within)})")


def test_a_reader_finds_a_lesson_reads_it_and_runs_its_figure_live(tab, address):
    tab.go(f"{address}/search.html")
    tab.click(the("article input"))
    tab.press(*"kernel", ENTER)
    tab.click(the("#search-found a"))
    tab.wait("location.pathname.endsWith('07-svm.html') && document.readyState === 'complete'")
    tab.wait(TYPESET)
    tab.wait("Math.abs(document.querySelector(':target').getBoundingClientRect().top - 75) < 75")
    assert tab.value("document.documentElement.scrollWidth <= innerWidth")
    assert tab.value("""Promise.all([...document.images].map(image => {
        image.loading = 'eager';
        return image.decode();
    })).then(all => all.length)""")

    live = the(f"[data-live*='{svm.machine.name}'] .live")
    drawing = f"{the('canvas', within=live)}.toDataURL()"
    tab.value(f"{live}.scrollIntoView({{behavior: 'instant'}})")
    tab.wait(f"{live}.ariaBusy === 'false'")
    recorded = tab.value(drawing)
    tab.click(the("button", "Run live", live))
    tab.wait(f"{live}.dataset.python")  # apart, so that a failure shows if the click was lost
    tab.wait(f"{live}.dataset.python !== 'loading'")
    assert "Running live" in tab.value(f"{the('.live-python', within=live)}.textContent")
    tab.click(the("[aria-label='Price C, typed']", within=live))
    tab.press(CONTROL + "a", *"0.37", ENTER)
    sees(tab, ".live-status", svm.machine(C=0.37)[-1].text, live)
    assert tab.value(drawing) != recorded


def test_a_learner_solves_an_exercise_reloads_and_downloads(tab, address, tmp_path):
    assignment = load("02-perceptron")
    answer = "count_mistakes = lambda X, y, w, b: int(np.sum(y * (X @ w + b) <= 0))"
    tab.go(f"{address}/book/{assignment.stem}.html")
    tab.wait(TYPESET)
    tab.click(the("a.begin", "Do the exercises"))
    sees(tab, "#course-state", "Saved in this browser")

    def run(text, *keys):
        tab.click(the(".jp-CodeCell .cm-content", text))
        tab.press(*keys, SHIFT + ENTER)

    run("begin(")
    run("import numpy")
    run("def count_mistakes", CONTROL + "a", *answer)
    run("check(count_mistakes)")
    earned = f"1 of {assignment.points:g} points"
    sees(tab, ".jp-OutputArea", "✓ count_mistakes")
    sees(tab, "#course-points", earned)
    sees(tab, "#course-state", "Saved in this browser")

    tab.reload()
    sees(tab, "#course-points", earned)
    sees(tab, ".cm-content", answer)
    tab.click(the("button", "Download"))
    file = poll(lambda: next((f for f in tmp_path.glob("*.ipynb") if f.stat().st_size), None))
    assert answer in [cell.source for cell in nbformat.read(file, 4).cells]
