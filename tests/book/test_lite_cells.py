"""Whatever a learner runs in the browser, the page stays usable. These tests share one Python."""

import itertools
import re

import pytest
from playwright.sync_api import expect

from tests.book.lite_site import STEM, cell, publish, run, sees, visiting
from tests.book.waiting import until

pytestmark = pytest.mark.slow

RUNS = itertools.count()


@pytest.fixture(scope="module")
def tab(browser, tmp_path_factory):
    site = publish(tmp_path_factory.mktemp("served") / "a course", [STEM])
    with visiting(browser, site) as tab:
        tab.get_by_role("link", name="Do the exercises").click()
        sees(tab.locator("#course-state"), "Saved in this browser")
        yield tab


def start(tab, code):
    """Run `code` in place of the cell that imports NumPy. Returns that cell's output area."""
    scratch = cell(tab, "import numpy")
    run(scratch, f"import numpy as np; from dlkit import viz  # run {next(RUNS)}\n{code}")
    return scratch.locator(".jp-OutputArea")


def finish(tab, code):
    prompt = cell(tab, "import numpy").locator(".jp-InputPrompt")
    before = prompt.inner_text()
    output = start(tab, code)
    expect(prompt).to_have_text(re.compile(rf"^(?!{re.escape(before)})\[\d+\]:"))
    return output


@pytest.mark.parametrize(
    "code",
    [
        "viz.plot([3, 2, 1]); print('end')",
        "viz.plot([1, 2, 4], [3, 2, 1]); print('end')",
        "viz.plot(np.eye(28) - 0.5); print('end')",
        "viz.plot(viz.Curves([3, 2, 1]))",
        "viz.plot(viz.Curves({'</script>': [3, 1]})); print('end')",
        "display(viz.plot(viz.Curves({'loss': [3, 1]})))",
        "viz.show(viz.Curves({'loss': [3, 1]})); print('end')",
    ],
)
def test_a_plot_is_drawn_once_wherever_it_stands(tab, code):
    canvas = finish(tab, code).locator("canvas")
    expect(canvas).to_have_count(1)
    # An empty frame is grey. A curve is blue, and so are the positive pixels of a signed image.
    inked = """canvas => canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height)
        .data.some((red, i, all) => i % 4 == 0 && all[i + 3] > 200 && all[i + 2] - red > 80)"""
    tab.wait_for_function(inked, arg=canvas.element_handle())


@pytest.mark.parametrize(
    ("code", "advice"),
    [
        ("viz.plot('loss')", "plot(x, y)"),
        ("import matplotlib.pyplot as plt", "viz.plot(losses)"),
        ("%matplotlib inline", "viz.plot(losses)"),
        ("viz.subplots()", "viz.plot(losses)"),
        ("from scipy.special import expit", "Write it with NumPy"),
        ("import torch", "from dlkit import nn"),
        ("import pandas", "open it in Colab"),
        ("%pip install matplotlib", "cannot be installed here"),
        ("!pip install matplotlib", "cannot run pip"),
    ],
)
def test_what_the_browser_lacks_gets_advice(tab, code, advice):
    assert advice in finish(tab, code).inner_text()


def test_a_cell_is_saved_before_it_runs(tab):
    # Storage is made slow, so that a cell which did not wait for it would find the old text.
    tab.evaluate("""() => {
        const { contents } = jupyterapp.serviceManager;
        contents.save = async (...file) => {
            await new Promise((resolve) => setTimeout(resolve, 1500));
            return Object.getPrototypeOf(contents).save.apply(contents, file);
        };
    }""")
    output = finish(tab, f"print('my last edit' in open('{STEM}.ipynb').read())")
    tab.evaluate("delete jupyterapp.serviceManager.contents.save")
    assert output.inner_text().strip() == "True"


def test_many_prints_arrive_whole_in_few_messages(tab):
    tab.evaluate("""() => {
        window.messages = 0;
        jupyterapp.shell.currentWidget.sessionContext.iopubMessage.connect(() => messages++);
    }""")
    output = finish(tab, "for i in range(3000): print(i)")
    sees(output, "2999")
    assert output.inner_text().split() == [str(i) for i in range(3000)]
    assert tab.evaluate("messages") < 1000
    assert output.bounding_box()["height"] < 900


def test_an_endless_loop_that_prints_and_draws_can_be_stopped(tab):
    output = start(tab, "while True: print(1); viz.plot([3, 2, 1])")
    sees(output, "too long to show in full")
    tab.get_by_role("button", name="Interrupt the kernel").click()
    tab.get_by_role("button", name="Restart Python").click()
    sees(tab.locator("#course-state"), "Starting Python")
    sees(tab.locator("#course-state"), "Saved in this browser")
    expect(tab.locator("#course .notice")).to_have_count(0)

    # The new Python is limited too, and what a long run prints last is not lost.
    output = finish(tab, "for i in range(100_000): print(i)\nprint('accuracy', 0.9)")
    sees(output, "accuracy 0.9")
    assert len(output.inner_text().splitlines()) < 6000


def test_names_are_completed_without_the_stubs_of_other_libraries(tab):
    complete = (
        "from jedi import Interpreter\nfound = Interpreter('np.arang', [locals()]).complete()"
    )
    assert "arange" in finish(tab, f"{complete}\nprint([each.name for each in found])").inner_text()


def test_bytecode_is_kept_for_the_next_visit_and_never_outlives_its_source(tab):
    load = """import importlib, pathlib, sys
pathlib.Path('/tmp/mine.py').write_text('answer = {}')
sys.path.append('/tmp'); importlib.invalidate_caches(); sys.modules.pop('mine', None)
compiled = []
sys.addaudithook(lambda event, given: event == 'compile' and compiled.append(given[1]))
print(importlib.import_module('mine').answer, '/tmp/mine.py' in compiled)"""
    assert "1 True" in finish(tab, load.format(1)).inner_text()
    is_kept = """async () => {
        const kept = await caches.match(new URL("../../python/bytecode", location));
        return (await kept?.text())?.includes("/tmp/mine.py");
    }"""
    until(tab, lambda: tab.evaluate(is_kept))
    tab.reload()
    sees(tab.locator("#course-state"), "Saved in this browser")
    assert "1 False" in finish(tab, load.format(1)).inner_text()
    assert "2 True" in finish(tab, load.format(2)).inner_text()
