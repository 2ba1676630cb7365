"""The wheel carries the course, and works outside any checkout, however it was installed."""

import csv
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest

from dlkit.course.site import lite
from tests.manual import ROOT

pytestmark = [pytest.mark.slow, pytest.mark.linux]

#: A learner's computer: a locale that is not UTF-8, and no git.
BARE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PATH": ""}


class Environment:
    """A new virtual environment, in a path with spaces."""

    def __init__(self, folder, *, borrow=False):
        """With `borrow`, dependencies come from the tests' own environment, which saves minutes."""
        self.folder, self.programs = folder, folder / "my env" / "bin"
        venv.create(self.programs.parent, symlinks=True, with_pip=not borrow)
        if borrow:
            (packages,) = folder.glob("my env/lib/*/site-packages")
            (packages / "tests.pth").write_text(sysconfig.get_path("purelib"), encoding="utf-8")

    def run(self, program, *words, status=0, **variables):
        done = subprocess.run(
            [self.programs / program, *words],
            cwd=self.folder,
            env=os.environ | {"PYTHONPATH": ""} | variables,
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stderr if status else done.stdout

    def install(self, *words):
        self.run("python", "-m", "pip", "install", "--no-compile", *words)
        assert "my env" in self.run("python", "-c", "import dlkit; print(dlkit.__file__)")
        return self


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a wheel")
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT], cwd=folder, check=True
    )
    (built,) = folder.glob("dlkit_course-*.whl")
    assert built.stat().st_size < 25e6
    return built


@pytest.fixture(scope="module")
def base(wheel, tmp_path_factory):
    return Environment(tmp_path_factory.mktemp("base")).install(wheel)


@pytest.fixture(scope="module")
def full(wheel, tmp_path_factory):
    return Environment(tmp_path_factory.mktemp("full"), borrow=True).install("--no-deps", wheel)


def test_an_instructor_releases_and_grades_from_the_base_install(base):
    # Every assignment: an exercise whose checks need an extra would fail here.
    for folder in sorted((ROOT / "solutions").glob("[0-9]*")):
        base.run(
            "dlkit", "release", folder.name, "--solved", "--out", f"class/{folder.name} worked"
        )
        base.run("dlkit", "release", folder.name, "--out", f"class/{folder.name} blank")
    base.run("dlkit", "grade", "class", "--out", "grades")
    with (base.folder / "grades" / "grades.csv").open(encoding="utf-8-sig") as file:
        rows = [row for row in csv.DictReader(file) if row["status"] == "graded"]
    assert len(rows) == len(list((base.folder / "class").iterdir()))
    for row in rows:
        expected = float(row["max_score"]) if row["student"].endswith("worked") else 0
        assert float(row["score"]) == expected, row


def test_the_base_install_reproduces(base):
    assert "rumelhart-1986" in base.run("dlkit", "reproduce", "--list", **BARE)
    assert "rumelhart-1986.json" in base.run("dlkit", "reproduce", "rumelhart-1986", "--tiny")


def test_a_missing_extra_is_named_with_a_command_that_installs_it(base, wheel):
    assert f"[learn] @ {wheel.as_uri()}" in base.run("dlkit", "doctor")
    assert "[learn] @" in base.run("dlkit", "start", status=1)
    assert "[book] @" in base.run("dlkit", "book", status=1)
    search = ("dlkit", "search", "digits", "--trials", "1", "--workers", "1")
    moved = wheel.rename(wheel.with_suffix(".moved"))  # as when Downloads has been emptied
    try:
        remedy = base.run(*search, status=1).split("Run: ")[1].strip()
        subprocess.run(f"{remedy} --no-compile", shell=True, cwd=base.folder, check=True)
    finally:
        moved.rename(wheel)
    assert "The best 1 of 1" in base.run(*search)


def test_a_learner_needs_neither_git_nor_utf_8(full):
    command = [full.programs / "dlkit", "start", "my course", "--no-browser"]
    env = os.environ | BARE | {"JUPYTER_CONFIG_DIR": str(full.folder / "settings")}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, cwd=full.folder, env=env, **pipes) as lab:
        try:
            assert any(re.search(rb"127\.0\.0\.1\S+token=", line) for line in lab.stdout)
        finally:
            lab.terminate()
            lab.communicate()
    full.run("dlkit", "release", "perceptron", "--solved", "--out", ".", **BARE)
    own = full.folder / "my course/exercises/02-perceptron.ipynb"
    (full.folder / "02-perceptron-solved.ipynb").replace(own)
    assert "with 1 of" in full.run("dlkit", "check", "my course", **BARE)


def test_the_site_and_its_python_are_built_from_the_wheel(full):
    if not lite.available():
        pytest.skip("without npm there is no Python for the browser")
    full.run("dlkit", "book", "--chapter", "01", "--out", "site")
    # A draft has no exercises, so they are added as the whole book's build adds them.
    code = """
from pathlib import Path
from dlkit.course.site import downloads
downloads.publish(Path("site"), [downloads.load("perceptron")], in_browser=True)
"""
    full.run("python", "-c", code)
    site = full.folder / "site"
    assert "python/worker.js" in (site / "book/01-threshold-logic.html").read_text("utf-8")
    (script := full.folder / "script.py").write_text(
        "from dlkit.grading import begin, check\nbegin('perceptron')\ncheck()", encoding="utf-8"
    )
    command = ["node", ROOT / "tests/book/in_pyodide.mjs", site / lite.LOCK, script]
    assert "0 of" in subprocess.check_output(command, encoding="utf-8")
    assert (site / "lite/files/02-perceptron.ipynb").is_file()


@pytest.mark.skipif(not shutil.which("git"), reason="it installs from a git URL")
@pytest.mark.parametrize("by_git", [False, True], ids=["folder", "git"])
def test_it_installs_from_the_repository(tmp_path, by_git):
    copy = tmp_path / "repository"
    copy.mkdir()
    for part in ("dlkit", "book", "exercises", "solutions", "translations"):
        shutil.copytree(ROOT / part, copy / part, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("pyproject.toml", "README.md", "LICENSE", "_config.yml", "_toc.yml"):
        shutil.copy(ROOT / file, copy)
    origin = f"git+{copy.as_uri()}" if by_git else copy.as_uri()
    if by_git:
        git = ["git", "-C", copy, "-c", "user.name=sample", "-c", "user.email=sample@example.org"]
        for words in ["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "The course"]:
            subprocess.run([*git, *words], check=True, capture_output=True)
    there = Environment(tmp_path, borrow=True).install(
        "--no-deps", f"dlkit-course[learn] @ {origin}"
    )
    there.run("dlkit", "release", "perceptron", "--solved", "--out", "work")
    checked = there.run("dlkit", "check", "work/02-perceptron-solved.ipynb")
    assert re.search(r"Score: (\d+) of \1 ", checked)
    code = "from dlkit.errors import install_command; print(install_command('book'))"
    assert f"dlkit-course[book] @ {origin}" in there.run("python", "-c", code)
