"""The scoreboard, the API reference, the glossary, the plan and the capstone's notebook."""

import inspect
import pkgutil
import re
import subprocess
import sys
from dataclasses import replace
from importlib import import_module

import nbformat
import numpy as np
import pytest
from PIL import Image

import dlkit
from dlkit import data, resources
from dlkit.course import api, pages, scoreboard
from dlkit.course.flatten import flatten
from dlkit.experiments import experiment, records
from tests import manual


def page(name):
    return (resources.BOOK / f"{name}.md").read_text(encoding="utf-8")


def section(name):
    return scoreboard.markdown().split(f"## {name}\n")[1].split("\n## ")[0]


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Empties the book's results, and gives a function that publishes one for vincent-2010."""
    record = records.published("vincent-2010")
    monkeypatch.setattr(resources, "RESULTS", tmp_path)
    return lambda **fields: replace(record, **fields).save(tmp_path)


def test_without_records_the_scoreboard_has_no_figures(publish):
    assert f"Not yet run: {len(experiment.NAMES)}.**" in scoreboard.markdown()
    assert "not yet run" in section("vincent-2010") and "|" not in section("vincent-2010")


@pytest.mark.parametrize(
    ("ours", "verdict"), [(1.39, "matches the paper"), (1.81, "short of the paper")]
)
def test_the_scoreboard_says_what_the_record_says(publish, ours, verdict):
    metrics = {"Error (%)": {"paper": 1.28, "ours": ours, "spread": 0.05}}
    curves = {"a <b> loss, seed 0": [8, 4, 2], "a <b> loss, seed 1": [6, 2], "counts": [1, 2]}
    publish(metrics=metrics, seeds=[0, 1], cpu_seconds=600, departures=["Shorter."], curves=curves)
    text = section("vincent-2010")
    for part in (
        f"| 1.28 | {ours}0 ± 0.050 |",
        f">{verdict}<",
        "2 seeds",
        "10 min",
    ):
        assert part in text
    assert "- Shorter." in text and "(11-stacked-autoencoders.md#" in text
    assert "a &lt;b&gt; loss" in text and "counts" not in text
    assert re.findall('points="(.*?)"', text) == ["0,0.0 100,40.0 200,60.0", "0,20.0 100,60.0"]
    assert f"{verdict.capitalize()}: 1," in scoreboard.markdown()
    assert f"| 1.28 | {ours} ± 0.45 |" in scoreboard.markdown()  # the interval, from two seeds


@pytest.mark.parametrize(("ours", "marked"), [(1.2, False), (1.28, False), (1.39, True)])
def test_a_match_that_rests_on_its_interval_is_marked(publish, ours, marked):
    publish(metrics={"E": {"paper": 1.28, "ours": ours, "spread": 0.05}}, seeds=[0, 1])
    assert "Matches the paper: 1," in scoreboard.markdown()
    assert ("Our mean is worse" in scoreboard.markdown()) == marked


def test_the_first_table_discloses_what_the_departures_do():
    for entry in scoreboard.entries():
        row = next(r for r in scoreboard.overview([entry]).split("\n") if "<a " in r)
        in_use = (line for line in entry.record.departures if "had a test error" not in line)
        has_own_rows = any("by Adam" in label for label in entry.record.metrics)
        assert ("Adam" in row) == (any("Adam" in line for line in in_use) and not has_own_rows)
    speech = next(r for r in scoreboard.markdown().split("\n") if '"#dahl-2012"' in r)
    assert "It loses" in speech and "Other data" in speech and "| – |" in speech


def test_the_chart_puts_worse_figures_right_of_the_paper(publish):
    publish(metrics={"E": {"paper": 2, "ours": 2.2, "spread": 0.05}}, seeds=[0, 1, 2, 3, 4])
    chart = re.search('<div class="gaps">.*', scoreboard.markdown())[0]
    paper, (low, high) = (
        tuple(map(float, x)) for x in re.findall('x1="(.*?)%" x2="(.*?)%"', chart)
    )
    assert paper[0] < low < float(re.search('cx="(.*?)%"', chart)[1]) < high < 100
    assert "10% worse" in chart


def test_every_experiment_is_listed_with_its_chapter():
    entries = scoreboard.entries()
    assert sorted(entry.experiment.name for entry in entries) == sorted(experiment.NAMES)
    assert [e.experiment.name for e in entries if not e.chapter] == []


def test_the_api_reference_has_every_exported_name():
    listed = {f"{module}.{entry.name}" for module in api.MODULES for entry in api.entries(module)}
    packages = [
        found.name for found in pkgutil.walk_packages(dlkit.__path__, "dlkit.") if found.ispkg
    ]
    exported = {
        f"{package}.{name}"
        for package in set(packages) - {"dlkit.grading.sandbox"}  # which only the runner uses
        for name in getattr(import_module(package), "__all__", [])
    }
    expected = {"dlkit.save", "dlkit.set_backend", "dlkit.nn.init.he_normal"}
    for doc in manual.PAGES:
        for module, names in re.findall(r"from (dlkit\S+) import (\w.*)", manual.page(doc)):
            expected |= {f"{module}.{name}" for name in names.split(", ") if module in api.MODULES}
    assert (exported | expected) - listed - set(api.MODULES) == set()


@pytest.mark.parametrize("module", api.MODULES)
def test_every_public_name_has_a_docstring_of_its_own(module):
    things = {
        entry.name: getattr(import_module(module), entry.name) for entry in api.entries(module)
    }
    made_up = [name for name, thing in things.items() if str(thing.__doc__).startswith(f"{name}(")]
    missing = [name for name, thing in things.items() if callable(thing) and not thing.__doc__]
    assert [name for name in made_up if inspect.isclass(things[name])] + missing == []


def test_an_entry_shows_how_to_call_a_class_and_its_methods():
    rbm = next(entry for entry in api.entries("dlkit.models") if entry.name == "RBM")
    assert rbm.signature.startswith("class models.RBM(") and "seed=" in rbm.signature
    assert {"fit", "transform", "free_energy"} <= {member.name for member in rbm.members}


def test_each_glossary_entry_is_complete_and_in_order_and_every_chapter_has_some():
    text = page("glossary")
    entry = r'\*\*(.+)\*\* <span lang="zh">.*[一-鿿].*</span><br>\n(?:.+\n)+\[.+\]\(([\w-]+)\.md#'
    terms, places = zip(*re.findall(entry, text), strict=True)
    assert len(terms) == text.count("\n**") == len(set(terms))
    assert list(terms) == sorted(terms, key=lambda term: re.sub("[-–]", " ", term.lower()))
    assert {chapter.stem for chapter in pages.chapters()} <= set(places)


def test_the_plan_sets_every_chapter_in_twelve_weeks():
    assert re.findall(r"^### (\d+)\.", page("plan"), re.M) == [str(n) for n in range(1, 13)]
    for chapter in pages.chapters():
        assert f"({chapter.name})" in page("plan") and f"`{chapter.stem[3:]}`" in page("plan")
    assert all(f"`{folder.name}`" in page("plan") for folder in pages.projects())


def test_the_rubric_adds_up_to_100():
    assert sum(map(int, re.findall(r"^\| [\w ]+ \| (\d+) \|", page("capstone"), re.M))) == 100


def run_notebook(notebook, folder):
    nbformat.write(notebook, folder / "capstone.ipynb")
    command = [sys.executable, "-m", "pytest", "-xq", "--nbval-lax", "--nbval-current-env"]
    result = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stdout
    return dlkit.load(folder / "capstone.safetensors")


def test_the_capstone_runs_on_its_stand_in_with_its_claims_true(tmp_path):
    saved = run_notebook(flatten(resources.BOOK / "capstone.md", claims=True), tmp_path)
    assert saved["classes"] == ["button", "key", "leaf"]


@pytest.mark.slow
def test_the_capstone_runs_on_a_learners_folder_with_one_line_changed(tmp_path):
    colours = {"$1^$ coins": "gold", "crème": "white", "grass": "green", "sky": "blue"}
    for k, (name, colour) in enumerate(colours.items()):
        (tmp_path / "my photos" / name).mkdir(parents=True)
        for i in range(6 + k):
            Image.new("RGB", (90 + i, 60), colour).save(tmp_path / "my photos" / name / f"{i}.jpg")
    Image.new("RGB", (50, 70), "blue").save(tmp_path / "new.png")
    notebook = flatten(resources.BOOK / "capstone.md")
    for cell in notebook.cells:
        cell.source = cell.source.replace("capstone.stand_in()", "'my photos', 'new.png'")
    saved = run_notebook(notebook, tmp_path)
    x = data.read_image(tmp_path / "new.png", saved["size"])
    assert saved["classes"][np.argmax(saved["model"](2 * x[None] - 1))] == "sky"
