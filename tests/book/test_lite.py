"""The exercises in the browser: JupyterLite in Chromium, and every assignment on its Python."""

import csv
import json
import os
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect

from dlkit import resources
from dlkit.course import serving
from dlkit.course.site import lite, runtime
from dlkit.grading.checks.assignment import course_assignments, load
from tests.book.lite_site import STEM, cell, publish, run, sees, upload, visiting
from tests.book.waiting import until

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return publish(tmp_path_factory.mktemp("site"), course_assignments())


def in_pyodide(site, tmp_path, code):
    script = tmp_path / "script.py"
    script.write_text(code, encoding="utf-8")
    command = ["node", Path(__file__).with_name("in_pyodide.mjs"), site / lite.LOCK, script]
    run = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert run.returncode == 0, run.stdout + run.stderr[-3000:]
    return run.stdout


@pytest.mark.parametrize("folder", course_assignments(), ids=lambda folder: folder.name)
def test_the_worked_and_the_blank_notebook_run_on_the_browsers_python(site, tmp_path, folder):
    kinds = ("worked", "exercises")
    texts = [(site / "notebooks" / kind / f"{folder.name}.ipynb").read_bytes() for kind in kinds]
    output = in_pyodide(
        site,
        tmp_path,
        f"""
import json
from dlkit.grading.learner import in_notebook as learner
from dlkit.grading.notebooks import recognise

# A notebook tries each answer up to three times, and once is enough here.
verdicts, attempt = {{}}, learner._try
learner._try = lambda exam, f: verdicts.get(f) or verdicts.setdefault(f, attempt(exam, f))
for text in {texts!r}:
    names = {{"__name__": "__main__", "display": lambda x: getattr(x, "_repr_html_", str)()}}
    for code in recognise.cell_texts(json.loads(text), "code"):
        exec(code, names)
""",
    )
    most = f"{load(folder).points:g}"
    assert re.findall(r"([\d.]+) of ([\d.]+) points on", output) == [(most, most), ("0", most)], (
        output
    )


PRODUCTS = """
import numpy as np

rng = np.random.default_rng(0)

def view(*shape):
    "Small whole numbers, whose sums are exact, in a layout drawn at random."
    order = rng.permutation(len(shape)) if rng.random() < 0.6 else np.arange(len(shape))
    steps = rng.choice([1, 1, 1, 2, -1], len(shape))
    sides = [abs(steps[axis]) * shape[axis] + rng.choice([0, 0, 3]) for axis in order]
    whole = rng.integers(-8, 9, sides, np.int8).astype(np.float32).transpose(np.argsort(order))
    return whole[tuple(slice(None, None, step) for step in steps)][tuple(map(slice, shape))]

shapes = [((), (), 700, 400, 9), ((), (), 9, 40_000, 10), ((), (), 12, 30, 30_000)]
for stacks in 8 * [((), ()), ((), ()), ((5,), ()), ((), (40,)), ((2, 1), (3,)), ((33,), (33,))]:
    shapes.append((*stacks, *rng.integers(1, 60 if 33 in stacks[1] else 150, 3)))
for left, right, m, k, n in shapes:
    a, b = view(*left, m, k), view(*right, k, n)
    a[..., 0, 0], b[..., -1, -1] = np.nan, np.inf
    expected = a.astype(np.float64) @ b  # by NumPy's own loop
    np.testing.assert_array_equal(a @ b, expected)
    np.testing.assert_array_equal(np.matmul(a, b, out=view(*expected.shape)), expected)
a = view(100, 100)
expected = a.astype(np.float64) @ a
a @= a
np.testing.assert_array_equal(a, expected)
"""


@pytest.mark.parametrize("compiles", [True, False])
def test_the_quick_product_is_the_plain_one_in_any_layout(site, tmp_path, compiles):
    setup = "from pyodide.code import run_js\nrun_js('console.warn = e => console.log(`${e}`)')\n"
    if not compiles:
        refuse = "WebAssembly.Module = function () { throw Error(`no vectors`) }"
        setup += f"import numpy.random, numpy.testing\nrun_js('{refuse}')\n"
    said = in_pyodide(site, tmp_path, setup + PRODUCTS)
    assert said == ("" if compiles else "Error: no vectors\n")


def test_an_endless_loop_is_stopped_and_a_slow_answer_is_sent_elsewhere(site, tmp_path):
    output = in_pyodide(
        site,
        tmp_path,
        """
import itertools
from dlkit.grading import begin, check
from dlkit.grading.checks import assignment
from dlkit.grading.learner import in_notebook as learner
from dlkit.grading.checks import stopwatch

begin("perceptron")
clock = itertools.count(step=0.01)
stopwatch.cpu_time = learner.cpu_time = lambda: next(clock)
def count_mistakes(X, y, w, b):
    while True:
        pass
check(count_mistakes)

print("=====")
count_mistakes = assignment.load("perceptron").answer("count_mistakes")
stopwatch.cpu_time, learner.cpu_time = lambda: 0, iter([0, 9]).__next__
check(count_mistakes)
""",
    )
    endless, slow = (" ".join(part.split()) for part in output.split("====="))
    assert "✗ count_mistakes" in endless and "a loop that never ends" in endless
    assert "✓ count_mistakes" in slow and "no marks" not in slow
    assert "heavy work for a browser" in slow and "Colab" in slow and "Colab" in endless


@pytest.fixture
def visit(browser, tmp_path):
    site = publish(tmp_path / "served" / "a course", course_assignments()[:3])
    with visiting(browser, site) as tab:
        yield site, tab


def test_from_blank_to_checked_to_reloaded_to_graded_and_on_to_a_new_edition(visit, tmp_path):
    site, tab = visit
    assignment = load(STEM)
    tab.get_by_role("link", name="Do the exercises").click()
    state, points = tab.locator("#course-state"), tab.locator("#course-points")
    sees(state, "Saved in this browser")
    sees(points, "0 of 21 points")
    expect(tab.locator("#course-changed")).to_be_hidden()

    # Blank, then a typical mistake, then right.
    run(cell(tab, "begin("))
    run(cell(tab, "import numpy"))
    answer, check = cell(tab, "def count_mistakes"), cell(tab, "check(count_mistakes)")
    for which, said in [
        ("blank", "Not attempted yet"),
        (0, assignment.exercises["count_mistakes"].mistakes[0].sentence),
        ("solution", "✓ count_mistakes: 1 of 1 point"),
    ]:
        run(answer, assignment.source("count_mistakes", which))
        run(check)
        sees(check, said)

    sees(points, "1 of 21 points")
    sees(state, "Saved in this browser")

    tab.reload()
    sees(points, "1 of 21 points")
    sees(check, "✓ count_mistakes")
    with tab.expect_download() as download:
        tab.get_by_role("button", name="Download").click()
    assert download.value.suggested_filename == f"{STEM}.ipynb"
    download.value.save_as(tmp_path / "student-a.ipynb")
    command = [sys.executable, "-m", "dlkit", "grade", "student-a.ipynb", "--out", "grades"]
    subprocess.run(command, cwd=tmp_path, check=True)
    with (tmp_path / "grades/grades.csv").open(encoding="utf-8-sig", newline="") as file:
        (row,) = csv.DictReader(file)
    assert (row["assignment"], row["score"], row["count_mistakes"]) == ("perceptron", "1", "1")

    # The site is published again with a changed assignment.
    changed = shutil.copytree(assignment.folder, tmp_path / STEM) / "notebook.md"
    changed.write_bytes(changed.read_bytes() + b"\n## A new section\n")
    publish(site, [changed.parent])
    tab.set_viewport_size({"width": 390, "height": 844})
    points.click()
    sees(tab.locator("#total"), "1 of 21 points, with 0 of 1 chapters complete")
    sees(tab.locator("#chapters li"), "Changed since you began")
    assert tab.evaluate("document.documentElement.scrollWidth") <= 390
    tab.get_by_role("link", name=assignment.title).click()
    tab.get_by_role("button", name="Open the new copy").click()
    sees(tab.locator(".jp-Notebook"), "A new section")
    assert tab.url.endswith(f"{STEM}-new.ipynb")
    sees(points, "0 of 21 points")
    expect(tab.locator("#course-changed")).to_be_hidden()
    expect(tab.get_by_role("button", name="Download")).to_be_in_viewport(ratio=1)
    for menu in ("File", "Help"):
        expect(tab.get_by_role("menuitem", name=menu)).to_be_in_viewport(ratio=1)

    points.click()
    with tab.expect_download() as download:
        tab.get_by_role("button", name=f"Download {STEM}.ipynb").click()
    kept = json.loads(download.value.path().read_bytes())
    assert assignment.source("count_mistakes") in ["".join(c["source"]) for c in kept["cells"]]


def is_stored(tab, text):
    read = "jupyterapp.serviceManager.contents.get('mine.ipynb', {content: true})"
    until(tab, lambda: text in tab.evaluate(f"{read}.then(JSON.stringify)"))


def test_work_is_uploaded_and_two_tabs_never_overwrite_each_other(visit):
    site, tab = visit
    chapter = tab.url
    tab.get_by_role("link", name="your progress").click()
    sees(tab.locator("#total"), re.compile("^0 of "))

    # A notebook that was checked elsewhere brings its points along.
    notebook = json.loads((site / f"notebooks/exercises/{STEM}.ipynb").read_bytes())
    checked = {"dlkit": {"assignment": "perceptron", "time": 0, "scores": {"train": 2}}}
    output = {"output_type": "display_data", "data": {"text/plain": "✓"}, "metadata": checked}
    notebook["cells"][-1]["outputs"] = [output]
    tab.goto(chapter)
    upload(tab, {"mine.ipynb": notebook})
    tab.get_by_role("link", name="your progress").click()
    sees(tab.locator("#total"), re.compile("^2 of "))

    tab.get_by_role("link", name="The perceptron").click()
    sees(tab.locator("#course-state"), "Saved in this browser")
    other = tab.context.new_page()
    other.goto(tab.url)
    sees(other.locator("#course-state"), "Saved in this browser")
    run(cell(other, "import numpy"), "import numpy  # in the second tab")
    is_stored(other, "second tab")
    sees(cell(other, "import numpy").locator(".jp-InputPrompt"), "[1]")  # which it saves as well
    sees(other.locator("#course-state"), "Saved in this browser")
    tab.evaluate("dispatchEvent(new Event('focus'))")
    sees(cell(tab, "import numpy"), "in the second tab")

    # Without that chance to catch up, the tab that is behind has to ask.
    run(cell(tab, "import numpy"), "import numpy  # in the first tab")
    is_stored(tab, "first tab")
    run(cell(other, "import numpy"))
    sees(other.locator(".jp-Dialog"), "File Changed")
    other.get_by_role("button", name="Cancel").click()
    sees(other.locator("#course-state"), "Not saved")
    sees(other.locator("#course-unsaved"), "Another tab")
    is_stored(tab, "first tab")
    other.get_by_role("button", name="Try again").click()
    other.get_by_role("button", name="Revert").click()
    sees(cell(other, "import numpy"), "in the first tab")
    sees(other.locator("#course-state"), "Saved in this browser")


def test_the_worked_copy_runs_and_earns_no_points(visit):
    _, tab = visit
    tab.emulate_media(color_scheme="dark")
    tab.get_by_role("link", name="the worked copy", exact=True).click()
    sees(tab.locator("#course-state"), "The worked copy")
    tab.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
    sees(tab.locator(".jp-CodeCell").last, "21 of 21 points")
    with tab.expect_download() as download:
        tab.get_by_role("button", name="Download").click()
    assert download.value.suggested_filename == f"{STEM}-worked.ipynb"
    tab.get_by_role("link", name="Your progress").click()
    sees(tab.locator("#total"), re.compile("^0 of "))


@pytest.mark.parametrize("page", ["progress.html", "open.html", "notebooks/index.html"])
def test_from_disk_a_page_says_how_to_serve_it(browser, site, page):
    with browser.new_page() as tab:
        tab.goto((site / lite.FOLDER / page).as_uri())
        sees(tab.get_by_role("status"), "dlkit book --serve")


def test_a_build_puts_the_ways_in_on_the_page(browser, tmp_path):
    if not lite.available():
        pytest.skip("without npm there is no Python for the browser")
    for name in ("dlkit", "exercises", f"solutions/{STEM}", "book/_static"):
        shutil.copytree(resources.ROOT / name, tmp_path / name)
    for name in ("_config.yml", "book/references.bib", "book/references.md"):
        shutil.copy(resources.ROOT / name, tmp_path / name)
    files = {
        "book/index.md": "(install)=\n# Start\n",
        f"book/{STEM}.md": "# A chapter\n\n## Exercises\n\n```{exercises}\n```\n",
        "_toc.yml": f"root: book/index\nentries: [file: book/{STEM}, file: book/references]",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    env = os.environ | {
        "DLKIT_SITE_URL": "https://example.org/course",
        "DLKIT_NOTEBOOKS_URL": "https://github.com/owner/course/tree/notebooks",
    }
    command = [sys.executable, "-m", "dlkit", "book", "--out", "site"]
    built = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, encoding="utf-8")
    assert (built.returncode, built.stderr) == (0, "")

    site = tmp_path / "site"
    page = (site / f"book/{STEM}.html").read_text(encoding="utf-8")
    assert f'{lite.address_of_own(STEM)}">Do the exercises' in page
    opened = re.findall(r'colab\.research[^"]+/blob/notebooks/([^"]+)', page)
    assert len(opened) == 3 and all((site / "notebooks" / name).is_file() for name in opened)
    handed_out = (site / f"lite/files/{STEM}.ipynb").read_text(encoding="utf-8")
    assert f"https://example.org/course/{runtime.WHEEL}" in handed_out
    assert (site / runtime.WHEEL).is_file()

    # No download of the page has the name under which the browser keeps the learner's work.
    names = []
    with serving.server(site, port=0) as server, browser.new_page() as tab:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        tab.goto(f"http://127.0.0.1:{server.server_port}/book/{STEM}.html")
        for way in tab.locator(".downloads a, .btn-download-notebook-button").all():
            with tab.expect_download() as download:
                way.click()
            names.append(download.value.suggested_filename)
        server.shutdown()
    kinds = ("chapter", "exercises", "worked", "chapter")
    assert names == [f"{STEM}-{kind}.ipynb" for kind in kinds]
