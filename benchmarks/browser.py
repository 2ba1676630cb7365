"""Training in Chromium, on the site's own Python: python -m benchmarks.browser [ROW...]

A row is a workload of `benchmarks.training`, or a project, whose worked notebook is run. Each is
timed with the site's quick matrix product and with NumPy's own, in tabs that take turns.
"""

import argparse
import json
import shutil
import tempfile
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from benchmarks.training.timing import alternate
from benchmarks.training.workloads import LEARNING_RATE, MOMENTUM, WORKLOADS, Workload
from dlkit.archives import zip_of
from dlkit.course import serving, vendor
from dlkit.course.site import runtime
from dlkit.grading.checks.assignment import course_assignments, load
from dlkit.grading.notebooks.generate import worked_notebook
from dlkit.grading.notebooks.recognise import cell_texts

PROJECTS = [folder.name for folder in course_assignments() if folder.name.startswith("build-")]
TENSORFLOW = {
    "@tensorflow/tfjs-core@4.22.0": ["dist/tf-core.min.js"],
    "@tensorflow/tfjs-layers@4.22.0": ["dist/tf-layers.min.js"],
    "@tensorflow/tfjs-backend-wasm@4.22.0": ["dist/tf-backend-wasm.min.js", "dist/*.wasm"],
}
START_PYTHON = """async ([wheel, quick]) => {
    const { loadPyodide } = await import("./python/pyodide.mjs");
    window.python = await loadPyodide({ packages: ["numpy", new URL(wheel, location).href] });
    python.unpackArchive(await (await fetch("benchmarks.zip")).arrayBuffer(), "zip");
    if (quick) (await import("./python/products.mjs")).quickenProducts(python);
}"""
START_TENSORFLOW = """async ({ layers, examples, batch, lr, momentum }) => {
    await tf.setBackend("wasm");
    const make = ([name, inputs, units]) =>
        units ? tf.layers.dense({ inputDim: inputs, units })
              : tf.layers.activation({ activation: name.toLowerCase() });
    const model = tf.sequential({ layers: layers.map(make) });
    const optimizer = tf.train.momentum(lr, momentum);
    model.compile({ optimizer, loss: tf.losses.softmaxCrossEntropy });
    const x = tf.randomUniform([examples, layers[0][1]]);
    const y = tf.cast(tf.oneHot(tf.randomUniformInt([examples], 0, 10), 10), "float32");
    window.epoch = () => model.fit(x, y, { batchSize: batch, yieldEvery: "never" });
}"""


def seconds(tab: Page, script: str) -> float:
    timed = f"const start = performance.now(); await {script}; return performance.now() - start"
    return tab.evaluate(f"async () => {{ {timed} }}") / 1000


def run(tab: Page, code: str) -> float:
    return seconds(tab, f"python.runPython({json.dumps(code)} + '\\nNone')")


def time_steps(row: str, pythons: list[Page], peer: Page, rounds: int) -> str:
    work = replace(WORKLOADS[row], steps=min(WORKLOADS[row].steps, 32))
    timers: dict[str, Callable[[], float]] = {}
    for name, tab in zip(("site", "numpy"), pythons, strict=True):
        imports = "from benchmarks.training import contenders, workloads"
        run(tab, f"{imports}\nwork = workloads.{work!r}")
        run(tab, "epoch = contenders.dlkit_epoch(work, *work.data())")
        timers[name] = partial(run, tab, "epoch()")
    if work.task == "classify" and work.dense_flops():  # it cannot train a convolution on wasm
        start_tensorflow(peer, work)
        timers["peer"] = partial(seconds, peer, "epoch()")
    ours, *others = (1e3 * took / work.steps for took in alternate(timers, rounds).values())
    return " | ".join([f"{ours:.3g} ms", *(f"{ms:.3g} ({ms / ours:.2f}×)" for ms in others)])


def start_tensorflow(tab: Page, work: Workload) -> None:
    for script, *_ in TENSORFLOW.values():
        tab.add_script_tag(url=script)
    sizes = {"layers": work.layers, "examples": work.batch * work.steps, "batch": work.batch}
    tab.evaluate(START_TENSORFLOW, sizes | {"lr": LEARNING_RATE, "momentum": MOMENTUM})


def time_project(name: str, pythons: list[Page]) -> str:
    """The slowest cell of the worked notebook, which is its longest training run. One run each."""
    cells = ["display = lambda *shown: None", *cell_texts(worked_notebook(load(name)), "code")]
    ours, plain = (max(run(tab, code) for code in cells) for tab in pythons)
    return f"{ours:.3g} s | {plain:.3g} ({plain / ours:.2f}×)"


def publish(site: Path) -> None:
    if not runtime.publish(site):
        raise SystemExit("This needs npm, to fetch Python for the browser.")
    for package, files in TENSORFLOW.items():
        vendor.unpack(vendor.npm_archive(package), files, site)
    sources = Path(__file__).with_name("training").glob("*.py")
    archive = zip_of((f"benchmarks/training/{file.name}", file.read_bytes()) for file in sources)
    (site / "benchmarks.zip").write_bytes(archive)
    (site / "index.html").write_text("<!doctype html>", encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=["mlp-256", "lenet-64", *PROJECTS])
    parser.add_argument("--rounds", type=int, default=5, help="timed epochs for each")
    args = parser.parse_args()
    if unknown := set(args.rows) - {*WORKLOADS, *PROJECTS}:
        parser.error(f"no row is called {min(unknown)}")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        publish(Path(folder))
        server = serving.server(Path(folder), port=0)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        print(f"Chromium {browser.version}\n\n| Row | Site | NumPy's own `@` | TensorFlow.js |")
        print("|:--|--:|--:|--:|")
        for row in args.rows:
            *pythons, peer = tabs = [browser.new_page() for _ in range(3)]
            for tab in tabs:
                tab.goto(f"http://127.0.0.1:{server.server_port}/")
            for tab, quick in zip(pythons, (True, False), strict=True):
                tab.evaluate(START_PYTHON, [runtime.SMALL_WHEEL, quick])
            if row in PROJECTS:
                print(f"| {row} | {time_project(row, pythons)} |", flush=True)
            else:
                print(f"| {row} | {time_steps(row, pythons, peer, args.rounds)} |", flush=True)
            for tab in tabs:
                tab.close()


if __name__ == "__main__":
    main()
