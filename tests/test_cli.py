import os
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from dlkit.cli import app
from dlkit.course import book
from dlkit.experiments import records, reproduction


def commands(command, path=()):
    if not hasattr(command, "commands"):
        return {path: command}
    inner = (commands(each, (*path, name)) for name, each in command.commands.items())
    return {key: value for found in inner for key, value in found.items()}


COMMANDS = commands(get_command(app))


@pytest.mark.parametrize("path", COMMANDS, ids=" ".join)
def test_help_shows_an_example(path):
    output = CliRunner().invoke(app, [*path, "--help"], env={"COLUMNS": "200"}).output
    output = re.sub(r"\x1b\[[\d;]*m", "", output)
    assert re.search(rf"Example.*dlkit {' '.join(path)}", output, re.DOTALL)


def test_a_users_mistake_gets_a_sentence_and_no_traceback():
    command = [sys.executable, "-m", "dlkit", "reproduce", "nothing"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 1
    assert run.stderr.startswith("dlkit: There is no experiment 'nothing'")


def test_a_terminal_without_plus_minus_still_gets_the_table(tmp_path):
    command = [sys.executable, "-m", "dlkit", "reproduce", "glorot-2011", "--tiny", "--seeds", "2"]
    env = os.environ | {"PYTHONIOENCODING": "ascii"}
    output = subprocess.check_output(command, cwd=tmp_path, env=env, encoding="ascii")
    assert re.search(r"\d \? \d", output) and "glorot-2011.json" in output


@pytest.mark.parametrize(("error", "verdict"), [(1.4, "matches"), (1.6, "short of")])
def test_a_run_is_told_whether_it_matches_the_paper(monkeypatch, error, verdict):
    record = replace(records.published("glorot-2011"), metrics={"E": {"paper": 1.5, "ours": error}})
    monkeypatch.setattr(reproduction, "reproduce", lambda *_, **__: (record, Path("record.json")))
    output = CliRunner().invoke(app, ["reproduce", "glorot-2011"]).output
    assert f'Verdict, by "E": {verdict} the paper.' in output


def test_a_draft_is_not_written_over_the_site(monkeypatch):
    folders = []
    monkeypatch.setattr(book, "build", lambda out, **_: folders.append(out) or out.resolve())
    for words in ["book"], ["book", "--chapter", "02"]:
        assert CliRunner().invoke(app, words).exit_code == 0
    assert folders == [Path("_build/html"), Path("_build/draft")]


def test_a_learners_imports_need_numpy_alone():
    code = """
import sys, numpy
before = {name.split(".")[0] for name in sys.modules}
import dlkit, dlkit.nn, dlkit.models, dlkit.data, dlkit.viz, dlkit.grading
added = {name.split(".")[0] for name in sys.modules} - before - sys.stdlib_module_names
print(*sorted(name for name in added if "cython" not in name))
"""
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert run.stdout.split() == ["dlkit"], run.stderr
