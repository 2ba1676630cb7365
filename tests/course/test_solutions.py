"""What holds for every assignment in solutions/. A new one is covered with no code of its own."""

import json
import os
import re
import subprocess
import sys
from functools import cache

import nbformat
import pytest

from dlkit import resources
from dlkit.course.assignments import stale_files
from dlkit.grading.checks import recording
from dlkit.grading.checks.assignment import course_assignments, load
from dlkit.grading.checks.run_answer import run_task
from dlkit.grading.checks.validation import validate
from dlkit.grading.notebooks.generate import dumps, student_notebook, worked_notebook
from dlkit.grading.notebooks.recognise import recognise
from dlkit.resources import short_name

FOLDERS = course_assignments()
load = cache(load)


@pytest.fixture(params=FOLDERS, ids=lambda folder: folder.name)
def assignment(request):
    return load(request.param)


def test_exercises_holds_these_assignments_and_no_others():
    assert FOLDERS
    assert {p.stem for p in resources.EXERCISES.glob("*.ipynb")} == {f.name for f in FOLDERS}
    assert {p.stem for p in recording.FOLDER.iterdir()} == {short_name(f.name) for f in FOLDERS}


def test_what_is_generated_is_not_stale(assignment):
    assert not stale_files(assignment), f"Run: dlkit assignment build {assignment.name}"


def test_there_are_seven_exercises_each_explained_and_with_a_typical_mistake(assignment):
    assert len(assignment.exercises) >= 7
    assert [name for name, e in assignment.exercises.items() if not e.mistakes] == []
    order = "".join("A" * cell.is_answer + "e" * cell.explanation for cell in assignment.cells)
    assert "AA" not in order + "A", "an exercise has no explanation"


def test_marking_is_fair(assignment):
    assert_fair(assignment, seeds=2, seeds_if_it_trains=1)


@pytest.mark.slow
def test_marking_is_fair_over_many_seeds(assignment):
    assert_fair(assignment, seeds=100, seeds_if_it_trains=10)


def assert_fair(assignment, seeds, seeds_if_it_trains):
    problems = []
    for name, exercise in assignment.exercises.items():
        count = seeds_if_it_trains if trains(exercise) else seeds
        findings = validate(assignment, name, range(1, count + 1), timed=False)
        problems += [f"{name}: {problem}" for problem in findings.problems]
    if problems:
        pytest.fail("\n".join(problems), pytrace=False)


def trains(exercise):
    return exercise.seconds > 2 or not all(group.recorded for group in exercise.groups)


def test_the_recording_marks_as_the_checks_do(assignment):
    advice = f"Run: dlkit assignment build {assignment.name} --force"
    for name, exam in recording.find_recording(assignment.name).exams.items():
        exercise = assignment.exercises[name]
        assert exam.judge(run_task(exam.task, assignment.answer(name))).passed, advice
        # Training magnifies rounding, so a mistake's outputs there may differ between machines.
        for index, (sentence, outcomes) in enumerate([] if trains(exercise) else exam.mistakes):
            verdict = exam.judge(run_task(exam.task, assignment.answer(name, index)), reveal=True)
            # An error's wording belongs to one version of Python or NumPy.
            assert verdict.mistake == sentence or any("error" in o for o in outcomes), advice


def test_no_answer_is_handed_out(assignment):
    notebook = student_notebook(assignment)
    handed_out = [cell["source"] for cell in notebook["cells"]]
    exams = recording.find_recording(assignment.name).exams.values()
    handed_out += [exam.driver_source + exam.judge_source for exam in exams]
    everything = squeeze("\n".join(handed_out))
    for cell, name in assignment.answer_cells.items():
        blocks = re.findall(r"(?s)### BEGIN SOLUTION(.*?)### END SOLUTION", cell.text)
        assert not all(squeeze(block) in everything for block in blocks), name
    for cell in assignment.cells:
        if cell.kind == "written" or (cell.explanation and len(cell.text) > 80):
            assert squeeze(cell.text) not in everything


def squeeze(text):
    return "".join(text.split()).replace('"', "'")


def test_the_notebook_is_valid_plain_and_recognised_from_its_answers_alone(assignment):
    notebook = worked_notebook(assignment)
    nbformat.validate(json.loads(dumps(notebook)))
    prose = "\n".join(c["source"] for c in notebook["cells"] if c["cell_type"] == "markdown")
    assert not re.findall(r"(?m)(?<![\w^_}])\{[a-z:]+\}`[^`\s]|^:::", prose), "MyST syntax"
    cells = [{"cell_type": "code", "source": assignment.source(n)} for n in assignment.exercises]
    assert recognise({"cells": cells}) == assignment.name


@pytest.mark.parametrize(
    "assignment",
    [pytest.param(f, marks=[pytest.mark.slow] * f.name.startswith("build-")) for f in FOLDERS],
    ids=lambda folder: folder.name,
    indirect=True,
)
def test_the_blank_and_the_worked_notebook_run_under_nbval(assignment, tmp_path):
    worked = worked_notebook(assignment)
    worked["cells"][-1]["source"] = f"assert solved({', '.join(assignment.exercises)})"
    for stem, notebook in ("blank", student_notebook(assignment)), ("worked", worked):
        (tmp_path / f"{stem}.ipynb").write_text(dumps(notebook), encoding="utf-8")
    command = [sys.executable, "-m", "pytest", "-q", "--nbval-lax", "--nbval-current-env"]
    command += ["-p", "nbval.plugin"]
    env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    run = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, encoding="utf-8")
    assert run.returncode == 0, run.stdout
