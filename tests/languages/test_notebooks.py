"""Exercises, grading and exams in Chinese: other words, and the same marks."""

import json
import re

import pytest
from typer.testing import CliRunner

from dlkit import languages
from dlkit.cli import app
from dlkit.course import workspace
from dlkit.exams import exam
from dlkit.grading import begin, check, hint, wording
from dlkit.grading.checks.assignment import course_assignments, load
from dlkit.grading.checks.verdict import points
from dlkit.grading.notebooks.generate import dumps, student_notebook, written_answers
from dlkit.grading.notebooks.recognise import language_of, recognise
from tests.grading.classroom import classes
from tests.languages.english import sentences_in


def run(*words):
    done = CliRunner().invoke(app, [*map(str, words)], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.output


@pytest.mark.parametrize("folder", course_assignments(), ids=lambda folder: folder.name)
def test_a_handout_differs_from_the_english_in_its_prose_alone(folder):
    assignment = load(folder)
    english, chinese = (student_notebook(assignment, language=code) for code in ("en", "zh"))
    assert (recognise(chinese), language_of(chinese)) == (assignment.name, "zh")
    assert chinese["metadata"]["dlkit"]["edition"] == english["metadata"]["dlkit"]["edition"]
    for theirs, ours in zip(english["cells"], chinese["cells"], strict=True):
        assert (ours["id"], ours["metadata"]) == (theirs["id"], theirs["metadata"])
        if ours["cell_type"] == "code" and not ours["id"].startswith(("check-", "setup-")):
            assert ours["source"] == theirs["source"]


def test_check_and_hint_speak_the_notebooks_language(capsys):
    def count_mistakes(X, y, w, b):
        return int((y * (X @ w + b) < 0).sum())

    begin("perceptron", lang="zh")
    check(count_mistakes)
    hint(count_mistakes)
    said = capsys.readouterr().out
    assert "✗ count_mistakes" in said and "边界" in said and "`X @ w + b`" in said
    assert sentences_in(said) == []
    with languages.using("en"):
        check(count_mistakes)
    assert f"of {points(1)}" in capsys.readouterr().out


def test_a_written_answer_is_found_by_its_chinese_heading_alone():
    assignment = load("build-mlp")
    blanks = [student_notebook(assignment, language=code) for code in ("en", "zh")]
    bare = [{"cell_type": c["cell_type"], "source": c["source"]} for c in blanks[1]["cells"]]
    assert written_answers({"cells": bare}, *blanks) == {"moved_digits": ""}

    place = next(i for i, c in enumerate(blanks[1]["cells"]) if c["id"].startswith("written-"))
    bare.insert(place + 1, {"cell_type": "code", "source": "每个权重只对应一个位置。"})
    assert written_answers({"cells": bare}, *blanks) == {"moved_digits": "每个权重只对应一个位置。"}


@pytest.mark.linux
def test_a_class_mixes_languages_and_gets_the_same_marks(tmp_path):
    assignment = load("perceptron")
    answers = {"count_mistakes": 0, "train": "solution", "mistake_bound": 1, "slow_lesson": 0}
    for name, code in ("ann", "en"), ("李雷", "zh"):
        (tmp_path / "in" / name).mkdir(parents=True)
        notebook = student_notebook(assignment, answers, language=code)
        (tmp_path / "in" / name / "work.ipynb").write_text(dumps(notebook), encoding="utf-8")
    run("grade", tmp_path / "in", "--out", tmp_path / "out", "--lang", "zh")

    ann, lei = classes.read_csv(tmp_path / "out/grades.csv")
    assert 2 <= float(ann["score"]) == float(lei["score"]) < assignment.points
    pages = {f.stem: f.read_text("utf-8") for f in (tmp_path / "out/feedback").glob("*.html")}
    assert "A point on the boundary" in pages["ann"] and 'lang="en"' in pages["ann"]
    assert (
        wording.of("perceptron")("A point on the boundary, with z = 0, is a mistake too.")
        in pages["李雷"]
    )
    for page in pages["李雷"], (tmp_path / "out/index.html").read_text("utf-8"):
        assert sentences_in(re.sub(r"(?s)<(style|details|code).*?</\1>|<[^>]*>", "\n", page)) == []


def test_an_exam_has_the_same_key_in_each_language(tmp_path):
    chapters = [str(number) for number in range(1, 21)]
    for code in "en", "zh":
        run("exam", *chapters, "--seed=1", "--papers=2", "--out", tmp_path / code, "--lang", code)
    english, chinese = ((tmp_path / code / "private/key.csv").read_bytes() for code in ("en", "zh"))
    assert chinese == english
    paper = (tmp_path / "zh/papers/all.html").read_text("utf-8")
    assert "姓名" in paper and "@" not in re.sub(r"(?s)<(style|code).*?</\1>", "", paper)

    run("exam", tmp_path / "zh/private/exam.json", "--out", tmp_path / "again", "--lang", "en")
    assert (tmp_path / "again/papers/all.html").read_text("utf-8") == paper


def test_an_exam_from_before_there_were_languages_is_english(tmp_path):
    run("exam", "1", "--out", tmp_path / "exam")
    record = json.loads((file := tmp_path / "exam/private/exam.json").read_bytes())
    del record["language"]
    file.write_text(json.dumps(record))
    assert exam.read(file).language == "en"


def test_a_folder_keeps_the_language_that_it_was_started_in(tmp_path, monkeypatch):
    monkeypatch.setattr(workspace, "open_lab", lambda *_, **__: None)
    run("start", tmp_path, "--lang", "zh")
    before = {file: file.read_bytes() for file in tmp_path.rglob("*.ipynb")}
    assert "感知机" in before[tmp_path / "chapters/02-perceptron.ipynb"].decode()
    run("start", tmp_path, "--lang", "en")
    assert {file: file.read_bytes() for file in tmp_path.rglob("*.ipynb")} == before


def test_an_unknown_language_is_refused_by_name(tmp_path):
    done = CliRunner().invoke(app, ["release", "perceptron", "--out", str(tmp_path), "--lang=xx"])
    assert "'xx'" in str(done.exception) and "zh" in str(done.exception)
