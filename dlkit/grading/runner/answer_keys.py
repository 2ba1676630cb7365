"""What a notebook is marked against. Answer keys stay in the marker's process."""

import hashlib
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from dlkit import languages
from dlkit.errors import UserError
from dlkit.grading.checks import data_files, plain, recording
from dlkit.grading.checks.assignment import Assignment, course_assignments, load
from dlkit.grading.checks.exam import Exam
from dlkit.grading.checks.sampling import VISIBLE_SEED, draw_exam, with_other_cases
from dlkit.grading.checks.verdict import Verdict
from dlkit.grading.notebooks.generate import student_notebook
from dlkit.grading.notebooks.recognise import recognise
from dlkit.grading.runner.notebook import Ungradable
from dlkit.grading.runner.sandboxed_exam import SandboxedExam
from dlkit.grading.runner.statements import Statement, split, statements
from dlkit.grading.sandbox import Sandbox
from dlkit.resources import short_name

AnyExam = Exam | SandboxedExam

_BARE = {"cells": [{"cell_type": "code", "source": "import numpy as np"}]}


class AnswerKey:
    """One assignment's exams. `assignment` is None where there is only a recording of them."""

    def __init__(
        self, name: str, exams: Mapping[str, AnyExam], assignment: Assignment | None, visible: bool
    ) -> None:
        self.name, self.exams, self.visible = name, exams, visible
        self._assignment = assignment
        #: What was handed out with the notebook.
        self.files = assignment.files if assignment else {}
        self._tasks = {name: plain.encode(exam.task) for name, exam in exams.items()}
        for exam in exams.values():
            if isinstance(exam, Exam) and exam.redraw:
                exam.redraw = cache(exam.redraw)  # a class shares each further draw
        self._starters: dict[str, list[Statement]] = {}
        self._verdicts: dict[tuple[str, bool, bytes], Verdict] = {}
        self._visible_exams: dict[str, Exam] = {}
        self._references: dict[tuple[tuple[str, ...], str], str] = {}

    @cached_property
    def blank(self) -> dict[str, Any]:
        """The notebook as it was handed out."""
        return student_notebook(self._assignment) if self._assignment else _BARE

    @cached_property
    def blanks(self) -> list[dict[str, Any]]:
        """The same in every language, if it has written questions to be found by their words."""
        if not (assignment := self._assignment) or not assignment.questions:
            return []
        return [student_notebook(assignment, language=code) for code in languages.available()]

    @cached_property
    def handed_out(self) -> list[Statement]:
        return statements(self.blank)

    def task(self, exam: AnyExam) -> bytes:
        return (
            self._tasks[exam.name] if exam is self.exams.get(exam.name) else plain.encode(exam.task)
        )

    def judge(self, exam: AnyExam, report: Any, *, reveal: bool) -> Verdict:
        """A class gives the same results again and again, and each is judged once."""
        if exam is not self.exams.get(exam.name):
            return exam.judge(report, reveal=reveal)
        key = exam.name, reveal, hashlib.sha256(plain.encode(report)).digest()
        if key not in self._verdicts:
            self._verdicts[key] = exam.judge(report, reveal=reveal)
        return self._verdicts[key]

    def starter(self, name: str) -> list[Statement]:
        """An answer's cell as it was handed out."""
        if name not in self._starters:
            recorded = self.exams[name].starter
            source = self._assignment.source(name, "blank") if self._assignment else recorded
            self._starters[name] = split(0, source)
        return self._starters[name]

    def earlier(self, name: str) -> list[str]:
        """The parts before this one: those carried from other projects, then the exercises."""
        names = [*(self._assignment.carried if self._assignment else ()), *self.exams]
        return names[: names.index(name)]

    def reference(self, parts: tuple[str, ...], marking: str) -> str:
        """Right versions of `parts`, or "" if unknown or if they include exercise `marking`."""
        if self._assignment and (parts, marking) not in self._references:
            code = self._assignment.reference(parts)
            leaks = any(marking in statement.names.binds for statement in split(0, code))
            self._references[parts, marking] = "" if leaks else code
        return self._references.get((parts, marking), "")

    def visible_exam(self, name: str) -> Exam:
        """One part as `check` sets it. It is drawn only once somebody's notebook needs it."""
        assert self._assignment
        if name not in self._visible_exams:
            origin, own = self._assignment.carried.get(name, self._assignment), self.exams.get(name)
            if isinstance(own, Exam) and own.judge_source:
                exam = with_other_cases(origin, own, [VISIBLE_SEED, 0])
                self._visible_exams[name] = replace(exam, mistakes=[], redraw=None)
            else:
                self._visible_exams[name] = draw_exam(origin, name, VISIBLE_SEED, mistakes=False)
        return self._visible_exams[name]


class AnswerKeys:
    """Finds each notebook's key, and draws each key once. `sandbox` is for `SandboxedExam`."""

    def __init__(self, seed: int | None, only: str | None, sandbox: Sandbox) -> None:
        self._seed, self._sandbox = seed, sandbox
        self._only = load(only) if only else None
        self._drawn: dict[tuple[str, Path | None], AnswerKey] = {}

    def at_home(self) -> AbstractContextManager[None]:
        return self._only.at_home() if self._only else nullcontext()

    def identify(self, notebook: dict[str, Any], folder: Path | None) -> tuple[str, Path | None]:
        """The assignment's name, and the folder in which to look for its recording."""
        only = self._only
        near = folder if self._seed is None else None
        extra = {r.name: list(r.stored) for r in recording.available(near)} if near else {}
        try:
            name = recognise(notebook, extra | ({only.name: list(only.exercises)} if only else {}))
        except UserError as error:
            raise Ungradable("unknown assignment", str(error)) from None
        if only and name and name != only.name and not _is_renamed(notebook, name, only):
            raise Ungradable("another assignment", f"It is {name}, not {only.name}.")
        if name is None and not (only and _answered(notebook, only)):
            raise Ungradable("unknown assignment", "It answers no exercise of any assignment.")
        return only.name if only else str(name), near

    def get(self, name: str, near: Path | None) -> AnswerKey:
        if (name, near) not in self._drawn:
            self._drawn[name, near] = self._draw(name, near)
        return self._drawn[name, near]

    def _draw(self, name: str, near: Path | None) -> AnswerKey:
        # The name is the student's word, so it is never taken for a path.
        assignment = self._only or (Assignment(_course()[name]) if name in _course() else None)
        if self._seed is None and not self._only:
            try:
                return self._recorded(name, near, assignment)
            except UserError as error:
                if assignment is None:
                    raise Ungradable("unknown assignment", str(error)) from None
        if assignment is None:
            detail = f"It is {name}, which is not one of the course's. Give --assignment FOLDER."
            raise Ungradable("unknown assignment", detail)
        seed = VISIBLE_SEED if self._seed is None else self._seed
        exams = assignment.exams(seed, mistakes="unnamed")
        return AnswerKey(name, exams, assignment, visible=self._seed is None)

    def _recorded(self, name: str, near: Path | None, assignment: Assignment | None) -> AnswerKey:
        found = recording.find_recording(name, near or recording.FOLDER)
        if not (near and (near / f"{name}{recording.SUFFIX}").is_file()):
            return AnswerKey(name, found.exams, assignment, visible=True)
        exams = {part: SandboxedExam(self._sandbox, found, part) for part in found.stored}
        is_same = assignment and assignment.exercises.keys() == exams.keys()
        key = AnswerKey(name, exams, assignment if is_same else None, visible=True)
        # The list is the word of whoever made the folder, so a link may not lead out of it.
        listed = data_files.find(near, found.files).items()
        inside = {
            file: path for file, path in listed if path.resolve().is_relative_to(near.resolve())
        }
        key.files = data_files.read(inside)
        return key


def _course() -> dict[str, Path]:
    return {short_name(path.name): path for path in course_assignments()}


def _is_renamed(notebook: dict[str, Any], claimed: str, assignment: Assignment) -> bool:
    """A private assignment's folder may have been renamed since it was released."""
    most = _answered(notebook, assignment) > len(assignment.exercises) / 2
    return most and claimed not in _course()


def _answered(notebook: dict[str, Any], assignment: Assignment) -> int:
    defined = {name for s in statements(notebook) for name in s.names.binds}
    return len(defined & assignment.exercises.keys())
