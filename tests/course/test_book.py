"""The build: what makes it run a chapter again, and what makes it fail."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from dlkit import resources
from dlkit.course import book, pages, vendor
from dlkit.course.site import execution
from dlkit.errors import UserError
from dlkit.files import write_atomically

DLKIT_BOOK = ("dlkit", "book")
JUPYTER_BOOK = ("jupyter-book", "build", ".")
AUTHORING = (resources.ROOT / "docs/authoring.md").read_text(encoding="utf-8")
SKELETON = AUTHORING.split("`````")[1].removeprefix("markdown\n")


def edit(file, old, new):
    text = file.read_text(encoding="utf-8")
    assert old in text
    file.write_text(text.replace(old, new), encoding="utf-8")


def break_the_sigmoids_derivative(course):
    file = course / "dlkit/nn/layers/activations.py"
    source = re.search(r"class Sigmoid.*?def backward.*?return ", file.read_text("utf-8"), re.S)[0]
    edit(file, source, source + "0.9 * ")


def run(course, command):
    """Run a command on a copy of the course, with no npm and a cache of its own."""
    scripts = Path(sys.executable).parent
    env = {
        "PYTHONPATH": str(course),
        "PATH": str(scripts),
        "XDG_CACHE_HOME": str(course / ".cache"),
    }
    return subprocess.run(
        [shutil.which(command[0], path=scripts), *command[1:]],
        cwd=course,
        env=os.environ | env,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )


@pytest.fixture
def course(tmp_path):
    for folder in ("dlkit", "book"):
        shutil.copytree(resources.ROOT / folder, tmp_path / folder)
    shutil.copy(resources.ROOT / "_config.yml", tmp_path)
    return tmp_path


@pytest.fixture
def small_course(course):
    """Two short chapters that log each run. The first is the authoring guide's skeleton."""
    for page in course.glob("book/*.md"):
        if page.stem != "references":
            page.unlink()
    header = SKELETON[: SKELETON.index("# The title")]

    def logged(name):
        log = str(course / "runs.log")
        return f"\n```{{code-cell}}\nprint({name!r}, file=open({log!r}, 'a'), flush=True)\n```\n"

    gradients = """
```{code-cell}
import numpy as np
from dlkit import nn
from dlkit.progress import progress_bar

for _ in progress_bar(range(2), description="Checking"):
    nn.check_gradients(nn.Sigmoid(), np.ones((2, 2)))
```
"""
    files = {
        "book/index.md": "(install)=\n# Start\n",
        "book/01-a.md": SKELETON + logged("a"),
        "book/02-b.md": f"{header}# B\n{gradients}{logged('b')}",
        "_toc.yml": "root: book/index\nentries: [glob: book/0*, file: book/references]",
    }
    for name, text in files.items():
        (course / name).write_text(text, encoding="utf-8")
    edit(course / "_config.yml", "  config:\n", "  config:\n    dlkit_notebooks: false\n")
    return course


@pytest.mark.slow
@pytest.mark.parametrize("command", [DLKIT_BOOK, JUPYTER_BOOK], ids=" ".join)
def test_a_build_reruns_what_changed_and_notices_a_broken_derivative(small_course, command):
    first = run(small_course, command)
    assert first.returncode == 0, first.stdout
    assert "WARNING" not in first.stdout
    assert first.stdout.count("npm is missing") == 1
    page = (small_course / "_build/html/book/02-b.html").read_text(encoding="utf-8")
    assert not re.findall(r"widget|step/s", page)

    edit(small_course / "book/01-a.md", "xor = data.xor()", "xor = data.parity(2)")
    assert run(small_course, command).returncode == 0
    assert (small_course / "runs.log").read_text(encoding="utf-8").split() == ["a", "b", "a"]

    break_the_sigmoids_derivative(small_course)
    broken = run(small_course, command)
    assert broken.returncode != 0
    assert "GradientError" in broken.stdout


@pytest.mark.slow
def test_the_real_chapter_notices_a_broken_derivative(course):
    break_the_sigmoids_derivative(course)
    result = run(course, (*DLKIT_BOOK, "--chapter", "backprop"))
    assert result.returncode != 0
    assert re.search("GradientError|AssertionError", result.stdout), result.stdout


@pytest.mark.slow
def test_a_warning_fails_the_build_and_writes_no_site(small_course):
    edit(small_course / "book/01-a.md", "```{caption}", "Words in between.\n\n```{caption}")
    result = run(small_course, (*DLKIT_BOOK, "--chapter", "1"))
    assert result.returncode != 0
    assert "must come straight after" in result.stdout
    assert "has no {caption}" in result.stdout
    assert not list(small_course.glob("_build/html/*"))


def test_the_fingerprint_follows_what_chapters_run(tmp_path, monkeypatch):
    monkeypatch.setattr(resources, "PACKAGE", tmp_path / "dlkit")
    monkeypatch.setattr(resources, "RESULTS", tmp_path / "results")

    def changes_with(name):
        before = execution.fingerprint()
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(b"new")
        return execution.fingerprint() != before

    assert all(map(changes_with, ["dlkit/nn/a.py", "dlkit/data/digits.npz", "results/a.json"]))
    assert not any(map(changes_with, ["dlkit/cli/a.py", "dlkit/nn/__pycache__/a.pyc"]))


def test_a_build_refuses_to_overwrite_another_site(tmp_path):
    (tmp_path / "index.html").write_text("mine", encoding="utf-8")
    with pytest.raises(UserError, match="would overwrite"):
        book.build(tmp_path)


def test_a_complete_site_is_built_again_only_after_a_change(tmp_path, monkeypatch):
    made = [".buildinfo", "index.html", "_static/vendor/a.js", "lite/index.html"]
    source, out, builds = tmp_path / "chapter.md", tmp_path / "site", []

    def build_sphinx(_root, site, **_):
        builds.append(site)
        for name in made:
            write_atomically(site / name, "")

    def builds_again(**options):
        builds.clear()
        book.build(out, **options)
        return bool(builds)

    monkeypatch.setattr("jupyter_book.sphinx.build_sphinx", build_sphinx)
    monkeypatch.setattr(book.wheel, "contents", lambda: {"chapter.md": source})
    source.write_bytes(b"one")
    assert builds_again() and not builds_again()
    for change in (
        lambda: source.write_bytes(b"two"),
        lambda: (out / "index.html").unlink(),
        lambda: monkeypatch.setenv("DLKIT_SITE_URL", "https://example.org/another"),
    ):
        change()
        assert builds_again() and not builds_again()
    made.pop()  # as in a draft, or without npm
    assert builds_again(chapter="02") and builds_again() and builds_again()


def test_without_npm_nothing_is_self_hosted(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("pooch.os_cache", lambda _: tmp_path)
    assert not vendor.install(tmp_path / "static")
    assert not (tmp_path / "static").exists()


def test_a_chapter_is_found_by_number_or_name():
    names = ["2", "02", "perceptron", "02-perceptron"]
    assert {pages.find_chapter(name).name for name in names} == {"02-perceptron.md"}
    with pytest.raises(UserError, match="The chapters are 01-"):
        pages.find_chapter("nonesuch")


def test_the_guides_live_figure_runs():
    from dlkit.viz.precompute import precompute

    names = {"__name__": "guide"}
    exec(re.search(r"## Add a live figure.*?```python\n(.*?)```", AUTHORING, re.S)[1], names)
    assert precompute(names["descent"])["en"]["controls"][0]["texts"] == ["0.1", "0.4", "0.9"]
