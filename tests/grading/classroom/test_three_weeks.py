"""Three weeks and an exam, by the commands of the instructor's guide, against totals by hand."""

import json
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from dlkit.cli import app
from dlkit.grading.checks.assignment import Source, load
from dlkit.grading.notebooks.generate import student_notebook
from tests.grading.classroom.classes import edit_csv, lay_out, read_csv
from tests.grading.classroom.test_data_files import CHECKS, NOTEBOOK, PRIVATE, PUBLIC

pytestmark = [pytest.mark.slow, pytest.mark.linux]

QUESTION = """
Why subtract the mean?

<!-- BEGIN ANSWER why points=2 -->
So that the inputs are centred.
<!-- END ANSWER -->
"""
SCHEME = """assignment,week,part,weight,best,out_of
perceptron,1,assignments,40,2,
xor,2,assignments,,,
hw,3,assignments,,,
test,,test,60,,50
"""


def dlkit(command):
    done = CliRunner().invoke(app, command.split(), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.output


def hand_in(folder, assignment, **students):
    written = dict.fromkeys(assignment.questions, "Because $x - \\mu$ has a mean of 0.")
    notebooks = {
        f"{who}.ipynb": json.dumps(student_notebook(assignment, answers, "solution", written))
        for who, answers in students.items()
    }
    lay_out(Path(folder), {name: text.encode() for name, text in notebooks.items()})


def test_the_totals_are_those_worked_out_by_hand(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("roster.csv").write_text("name,student number\nann,2601\nbob,2602\ncy,2603\n")
    perceptron, xor = load("perceptron"), load("xor")

    # Week 1. Bob skips an exercise, whose check is then mended to give it 4 points and not 1.
    dlkit("release perceptron --out handout")
    hand_in("week1", perceptron, ann={}, bob={"count_mistakes": Source("pass")}, cy={})
    dlkit("grade week1 --out grades --roster roster.csv")
    dlkit("assignment new mended/perceptron --from perceptron")
    checks = Path("mended/perceptron/checks.py")
    before, name, after = checks.read_text("utf-8").partition('"count_mistakes"')
    checks.write_text(before + name + after.replace("points=1", "points=4", 1), "utf-8")
    assert "bob" in dlkit("grade --out grades --assignment mended/perceptron")

    # Week 2. Cy is absent, and Ann a day late.
    hand_in("week2", xor, ann={}, bob={})
    dlkit("grade week2 --out grades")
    with Path("grades/adjustments.csv").open("a", encoding="utf-8") as sheet:
        sheet.write("ann,,xor,-10%,One day late\n")

    # Week 3 is private, reads a data file, and has a question for two markers.
    text = {"notebook.md": (NOTEBOOK + QUESTION).encode(), "checks.py": CHECKS.encode()}
    lay_out(Path("private/hw"), text | PUBLIC | PRIVATE)
    dlkit("release private/hw --out handout")
    hand_in("week3", load("private/hw"), ann={}, bob={"centre": 0}, cy={})
    dlkit("grade week3 --out grades --assignment private/hw")
    for marker, marks in {"1": {"ann": "1", "bob": "2"}, "2": {"cy": "0"}}.items():
        copy = shutil.copy("grades/written/hw-why.csv", f"grades/written/hw-why ({marker}).csv")
        for who, points in marks.items():
            edit_csv(Path(copy), {"student": who}, points=points)

    dlkit("exam 2 3 --papers 3 --seed term --out exam")
    Path("grades/scheme.csv").write_text(SCHEME)
    dlkit("grade --out grades")
    for who, points in {"ann": "40", "bob": "25", "cy": "45"}.items():
        edit_csv(Path("grades/marks/test.csv"), {"student": who}, points=points)
    dlkit("grade --out grades")

    # Ann's weeks are 100, 90 and 75, Bob's 20/24, 100 and 50, and Cy's 100, 0 and 50.
    expected = {
        "ann": 0.4 * (100 + 90) / 2 + 0.6 * 80,
        "bob": 0.4 * (100 + 100 * 20 / 24) / 2 + 0.6 * 50,
        "cy": 0.4 * (100 + 50) / 2 + 0.6 * 90,
    }
    totals = {row["student"]: float(row["total"]) for row in read_csv(Path("grades/term.csv"))}
    assert totals == pytest.approx(expected, abs=0.01)
