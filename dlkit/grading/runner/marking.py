"""Marking one notebook: the best reading of each answer, and what its student is told."""

import difflib
import re
from dataclasses import replace
from typing import Any

from dlkit.grading.checks import faults
from dlkit.grading.checks.verdict import Verdict
from dlkit.grading.notebooks.generate import written_answers
from dlkit.grading.notebooks.recognise import language_of
from dlkit.grading.runner.answer_keys import AnswerKey
from dlkit.grading.runner.behaviour import behaviour
from dlkit.grading.runner.looks import look
from dlkit.grading.runner.pictures import Pictures
from dlkit.grading.runner.plan import Planner
from dlkit.grading.runner.readings import Reader, Reading
from dlkit.grading.runner.result import GRADED, ExerciseResult, PassedOver, Result
from dlkit.grading.runner.session import Failure, Session, describe
from dlkit.grading.runner.statements import Statement
from dlkit.grading.runner.survey import survey

MAX_NOTICES = 50

_ONLY_UNSEEN = "The inputs that `check` shows do not fail in this way, so no more is quoted."


def mark(notebook: dict[str, Any], key: AnswerKey, planner: Planner, session: Session) -> Result:
    reader = Reader(key, planner, session)
    readings = reader.all()
    if not key.visible:
        # The marks are fixed. Whatever is quoted comes from a child that sees no unseen input.
        session.discard_child()

    exercises, looks, notices = [], [], []
    for name, best in readings.items():
        seen = None
        if not key.visible and (best.verdict.withheld or _is_unexplained(best)):
            seen = reader.on_visible_cases(best)
        told = _quotable(best, seen, key, session)
        near_miss = _near_miss(name, planner, notebook) if best.outcome == "missing" else ""
        exercises.append(_explain(told, near_miss, planner, session))
        notices += [_passed_over(planner.statements[i], f, session) for i, f in told.failed.items()]
        looks.append(look(best, seen, near_miss, notebook["saved_scores"].get(name, 0), planner))
    notices += survey(session, planner, {i for r in readings.values() for i in r.plan.steps})

    first: dict[tuple[int, str], PassedOver] = {}  # of those with one reason in one cell
    for notice in sorted(notices, key=lambda notice: (notice.cell, notice.line)):
        if notice.cell:
            first.setdefault((notice.cell, notice.reason), notice)
    pictures = Pictures()
    return Result(
        GRADED,
        assignment=key.name,
        exercises=tuple(exercises),
        written=written_answers(notebook, *key.blanks, rewrite=pictures.take),
        pictures=pictures.found,
        passed_over=tuple(first.values())[:MAX_NOTICES],
        looks=tuple(filter(None, looks)),
        language=language_of(notebook),
    )


def _is_unexplained(reading: Reading) -> bool:
    return reading.outcome == "wrong" and not (reading.verdict.mistake or reading.verdict.diagnosed)


def _quotable(reading: Reading, seen: Reading | None, key: AnswerKey, session: Session) -> Reading:
    """The same marks, with no words from a child that held unseen inputs or a solution."""
    verdict = reading.verdict
    if reading.replaced:
        known = [sentence for sentence, _ in key.exams[verdict.name].mistakes]
        mistake = verdict.mistake if verdict.mistake in known else None
        # A judge's sentence may hold a number that the answer chose. A diagnosis holds none.
        own = mistake or (
            verdict.message if verdict.diagnosed else "It has a fault of its own too."
        )
        message = faults.marked_with_right(reading.replaced) + f" {own}" * (not verdict.passed)
        verdict = replace(verdict, message=message, mistake=mistake, details=())
        return replace(reading, verdict=verdict, failed={})

    stopped = {i: f for i, f in reading.failed_anywhere.items() if isinstance(f, faults.Stopped)}
    failed = stopped | reading.failed
    if key.visible:
        return replace(reading, failed=failed)
    if seen and verdict.withheld:
        told = seen.verdict
        same_place = session.place(told.fault) == session.place(verdict.fault)
        if told.status == verdict.status and same_place:
            details = []
            if isinstance(error := told.fault, faults.Raised) and seen.report:
                details = [("Error", error.text)] + [("In", str(error.line))] * bool(error.line)
            elif verdict.mistake and told.status == "wrong":
                details = [("Effect", told.message)]
            message = verdict.mistake or told.message
            verdict = replace(verdict, message=message, details=tuple(details))
        else:
            verdict = replace(verdict, details=(*verdict.details, ("Note", _ONLY_UNSEEN)))
    if errors := {i: f for i, f in failed.items() if isinstance(f, faults.Raised)}:
        again = seen.failed if seen else session.prepare(reading.plan, reading.core)
        failed |= {i: again.get(i, faults.Raised(error.type)) for i, error in errors.items()}
    return replace(reading, verdict=verdict, failed=failed)


def _explain(
    reading: Reading, near_miss: str, planner: Planner, session: Session
) -> ExerciseResult:
    verdict, outcome, name = reading.verdict, reading.outcome, reading.verdict.name
    place = None if reading.replaced else session.place(verdict.fault)
    answer = planner.answer(name, reading.plan)

    # Say first what kept the answer, or something that it needs, from being defined.
    if outcome in ("missing", "blank", "error"):
        failed = {} if reading.is_untouched else reading.failed
        broken = [(planner.statements[i], failure) for i, failure in failed.items()]
        broken += [(s, e) for s in planner.unparsed(reading.plan.names) if (e := s.syntax_error)]
        own = [(s, failure) for s, failure in broken if name in s.meant_to_bind]
        if own and outcome != "error":
            answer, failure = own[-1]
            place = session.place(failure)
            outcome = replace(reading, verdict=reading.exam.failed(failure)).outcome
            message = f"`{name}` could not be defined. {describe(failure)}"
            verdict = replace(verdict, message=message)
        elif outcome != "blank":
            notes = [_passed_over(s, failure, session) for s, failure in broken[:3]]
            lines = tuple((f"Cell {n.cell}, line {n.line}", n.reason) for n in notes if n.cell)
            message = f"{verdict.message} {near_miss}".strip()
            verdict = replace(verdict, message=message, details=verdict.details + lines)

    if reading.to_mend:
        verdict = replace(
            verdict, message=f"{verdict.message} {faults.mend_first(reading.to_mend)}"
        )

    cell, line = place or ((answer.cell, answer.line) if answer else (None, None))
    return ExerciseResult(
        name,
        verdict.score,
        verdict.points,
        outcome,
        message=_text(verdict),
        mistake=verdict.mistake,
        cell=cell,
        line=line,
        source=answer.source if answer else "",
        behaviour=behaviour(reading.report) if outcome in ("wrong", "error") else "",
        replaced=reading.replaced,
    )


def _text(verdict: Verdict) -> str:
    return "\n".join([verdict.message, *verdict.particulars()])


def _passed_over(statement: Statement, failure: Failure, session: Session) -> PassedOver:
    cell, line = session.place(failure) or (None, 0)
    is_within = cell == statement.cell and line >= statement.line
    return PassedOver(statement.cell, line if is_within else statement.line, describe(failure))


def _near_miss(name: str, planner: Planner, notebook: dict[str, Any]) -> str:
    """What may have been meant for an answer that is not there."""
    if planner.unparsed([name]):
        return ""
    for number, cell in enumerate(notebook["cells"], 1):
        if re.search(rf"^[#\s]{{0,40}}(def|class) {name}\b", cell["source"], re.MULTILINE):
            return f"It stands in cell {number}, but not as top-level code that runs."
    defined = {n for s in planner.statements if s.is_definition for n in s.names.binds}
    own = {n.lower(): n for n in sorted(defined - planner.expected_names)}
    if close := difflib.get_close_matches(name.lower(), own, n=1, cutoff=0.8):
        return f"Answers are found by name: was `{own[close[0]]}` meant?"
    return ""
