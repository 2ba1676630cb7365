"""The manual's shell commands, links and settings. Its Python is run beside the code it shows."""

import re
import shutil
import subprocess
import sys
import tomllib

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from dlkit.cli import app
from dlkit.course import pages, workspace
from tests import manual
from tests.manual import ROOT

every_page = pytest.mark.parametrize("name", manual.PAGES)

#: What makes a command short. An option given twice takes its last value.
SMALLER = {"reproduce": ["--tiny"], "search": ["--trials", "2"], "train": ["--epochs", "1"]}
#: The same for the benchmarks. tests/test_benchmarks.py and tests/cluster run the others.
SMALL_BENCHMARKS = {
    "autoencoder": [],
    "browser": ["mlp-256", "--rounds", "1"],
    "check_latency": [],
    "commands": ["release", "--rounds", "1"],
    "feedback": ["benchmarks/wrong_answers.txt"],
    "grading": ["--students", "2", "--no-nbgrader"],
    "gpu_counts": [],
    "hmm": [],
    "luck": ["fit_spirals", "--seeds", "1"],
    "perceptron": [],
    "svm_and_sparse_coding": [],
    "waiting": ["xor.*", "--visits", "1"],
}
RUN_ELSEWHERE = {"training", "gpu", "race", "cluster"}
#: Their commands are run by tests/grading/classroom/test_guide.py and benchmarks/commands.py.
#: Those of translating.md would write to the checkout.
TESTED_APART = {"instructors.md", "performance.md", "translating.md"}


def resolve(words):
    """The `dlkit` command that `words` name, and its arguments."""
    command, rest = get_command(app), words[1:]
    while rest and hasattr(command, "commands") and rest[0] != "--help":
        command, rest = command.commands[rest[0]], rest[1:]
    return command, rest


def check_dlkit(words):
    command, rest = resolve(words)
    known = {option for parameter in command.params for option in parameter.opts}
    assert {word for word in rest if word.startswith("-")} <= known | {"--help"}


def check_make(words):
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text("utf-8"), re.MULTILINE)
    assert words[1] in targets


def check_pip(words):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert set(re.findall(r"\[(\w+)\]", words[-1])) <= project["optional-dependencies"].keys()
    assert "-r" not in words or (ROOT / words[-1]).is_file()


def check_pytest(words):
    assert all((ROOT / word).exists() for word in words if word.startswith("tests"))


def check_python(words):
    if "venv" in words:
        return
    benchmark = re.search(r"benchmarks[./](\w+)", " ".join(words))[1]
    assert benchmark in SMALL_BENCHMARKS.keys() | RUN_ELSEWHERE
    files = [*ROOT.glob(f"benchmarks/{benchmark}.py"), *ROOT.glob(f"benchmarks/{benchmark}/*.py")]
    source = "".join(file.read_text("utf-8") for file in files)
    assert source and all(f'"{word}"' in source for word in words if word.startswith("--"))


CHECKS = {
    "dlkit": check_dlkit,
    "make": check_make,
    "pip": check_pip,
    "pytest": check_pytest,
    "python": check_python,
}


@every_page
def test_each_command_names_things_that_exist(name):
    for words in manual.commands(name):
        program = words[0].removeprefix(".venv/bin/")
        if program not in ("source", "rsync", "dask"):  # tests/cluster starts Dask in that way
            CHECKS[program](words)


@pytest.mark.slow
@pytest.mark.linux
@pytest.mark.parametrize("name", [name for name in manual.PAGES if name not in TESTED_APART])
def test_the_dlkit_commands_run_in_order(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(workspace, "open_lab", lambda *_, **__: None)
    shutil.copytree(ROOT / "exercises", "exercises")
    for words in dict.fromkeys(map(tuple, manual.commands(name))):
        command, rest = resolve(words) if words[0] == "dlkit" else (None, ())
        has_placeholder = any(re.search(r"\b[A-Z]+\b", word) for word in rest)
        if not (rest or words == ("dlkit", "doctor")) or has_placeholder:
            continue
        if words[1] == "book":  # the whole book is built once, by tests/book
            command.make_context("book", list(rest))
            continue
        if "export.zip" in words:
            shutil.make_archive("export", "zip", "handout")
        done = CliRunner().invoke(app, [*words[1:], *SMALLER.get(words[1], [])])
        assert done.exit_code == 0, (words, done.output, done.exception)


@every_page
def test_each_link_leads_to_a_file_and_a_heading(name):
    prose = re.sub(r"(`+).+?\1", "", manual.page(name), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = manual.PAGES[name].parent / (file or name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_each_setting_is_one_that_the_code_reads():
    files = [file for part in ("dlkit", "tests") for file in (ROOT / part).rglob("*.py")]
    read = set(re.findall(r'"(DLKIT_\w+)"', "".join(file.read_text("utf-8") for file in files)))
    assert set(re.findall(r"DLKIT_\w+", "".join(map(manual.page, manual.PAGES)))) <= read


def test_the_readme_counts_the_chapters_and_lists_every_page():
    readme = manual.page("README.md")
    assert f"{len(pages.chapters())} chapters" in readme
    assert {*re.findall(r"^\| \[.+\(docs/(.+)\) \|", readme, re.M), "README.md"} == {*manual.PAGES}


@pytest.mark.parametrize("name", ["experiments.md", "authoring.md"])
def test_the_python_runs(name):
    assert manual.run(*manual.examples(name))


@pytest.mark.slow
@pytest.mark.linux
@pytest.mark.parametrize("name", SMALL_BENCHMARKS)
def test_the_benchmark_runs(name):
    if name == "hmm":
        pytest.importorskip("hmmlearn")
    command = [sys.executable, "-m", f"benchmarks.{name}", *SMALL_BENCHMARKS[name]]
    assert re.search(r"\d", subprocess.check_output(command, cwd=ROOT, encoding="utf-8"))
