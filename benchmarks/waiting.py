"""How long a reader waits in Chromium, with the site served locally: python -m benchmarks.waiting

It times the start of a notebook's Python, and then each live figure's first result.
"""

import argparse
import shutil
import tempfile
import threading
from fnmatch import fnmatch
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from statistics import median
from time import perf_counter

from playwright.sync_api import BrowserContext, Page, sync_playwright

import dlkit.figures
from dlkit import viz
from dlkit.course import serving
from dlkit.course.site import downloads, lite, runtime
from dlkit.grading.checks.assignment import load

IS_READY = (
    "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status==='idle'"
)
ASK = """([name, request]) => new Promise(resolve => {
    window.worker ??= new Worker('python/worker.js', {type: 'module'});
    worker.onmessage = ({data}) => (data.reply || data.failed) && resolve(data);
    worker.postMessage({name, request});
})"""


def start_notebook(visitor: BrowserContext, address: str) -> float:
    tab, start = visitor.new_page(), perf_counter()
    tab.goto(address)
    tab.wait_for_function(IS_READY, polling=50)
    took = perf_counter() - start
    tab.wait_for_timeout(2000)  # for what the page keeps until the next visit
    tab.close()
    return took


def first_result(tab: Page, figure: viz.LiveFigure) -> float:
    settings = {name: {"index": control.start} for name, control in figure.controls.items()}
    start = perf_counter()
    answer = tab.evaluate(ASK, [figure.name, {"start": settings}])
    if "packed" not in answer.get("reply", ()):
        raise SystemExit(f"{figure.name}: {answer}")
    return perf_counter() - start


def live_figures() -> list[viz.LiveFigure]:
    names = (f"dlkit.figures.{module.name}" for module in iter_modules(dlkit.figures.__path__))
    found = (thing for name in names for thing in vars(import_module(name)).values())
    return [each for each in found if isinstance(each, viz.LiveFigure) and not each.not_in_browser]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.waiting", description=__doc__)
    parser.add_argument("figures", nargs="?", default="*", help="a pattern, such as 'dbn.*'")
    parser.add_argument("--visits", type=int, default=3, help="later visits to the notebook")
    args = parser.parse_args()
    figures = [f for f in live_figures() if fnmatch(f.name, f"dlkit.figures.{args.figures}")]
    if not figures or args.visits < 1:
        parser.error("this needs at least one figure and one later visit")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        site, assignment = Path(folder, "site"), load("perceptron")
        if not runtime.publish(site):
            raise SystemExit("This needs npm, to fetch Python for the browser.")
        downloads.publish(site, [assignment], in_browser=True)
        (site / "index.html").write_text("<!doctype html>", encoding="utf-8")
        server = serving.server(site, port=0)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        home = f"http://127.0.0.1:{server.server_port}/"
        visitor = playwright.chromium.launch_persistent_context(
            Path(folder, "profile"), executable_path=shutil.which("chromium")
        )
        visitor.set_default_timeout(400_000)  # a busy machine is slow, and no fault
        notebook = home + lite.address_of_own(assignment.stem)
        first, *later = (start_notebook(visitor, notebook) for _ in range(1 + args.visits))
        print(f"Python is ready after {first:.1f} s, and on a later visit {median(later):.1f} s.")

        times = {}
        for figure in figures:  # each in a Python of its own, so that none finds its work done
            tab = visitor.new_page()
            tab.goto(home)
            tab.evaluate(ASK, ["dlkit.figures.none", {}])  # this fails, but only once Python is up
            times[figure.name] = first_result(tab, figure)
            tab.close()
        print(f"The median of {len(times)} figures takes {median(times.values()):.1f} s. Slowest:")
        for name in sorted(times, key=times.__getitem__, reverse=True)[:10]:
            print(f"{times[name]:5.1f} s  {name}")


if __name__ == "__main__":
    main()
