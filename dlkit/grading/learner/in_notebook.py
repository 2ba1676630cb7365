"""What a learner calls in a notebook. These print their messages, and raise nothing."""

import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from dlkit import languages
from dlkit.errors import UserError
from dlkit.grading import wording
from dlkit.grading.checks import faults, recording, source
from dlkit.grading.checks.diagnosis.repair import diagnose
from dlkit.grading.checks.exam import Exam
from dlkit.grading.checks.run_answer import failing_line, run_task
from dlkit.grading.checks.stopwatch import IN_BROWSER, OutOfTime, cpu_time, stopping_after
from dlkit.grading.checks.verdict import AMBER, GREEN, GREY, Verdict, points
from dlkit.grading.learner import earlier_parts, session, standing
from dlkit.grading.learner.session import say, show
from dlkit.grading.notebooks.library import is_unfinished
from dlkit.grading.notebooks.recognise import best_match
from dlkit.languages import N_

#: The grader sets this. `check` then only reports each answer to it, and the rest do nothing.
on_check: Callable[[Any], None] | None = None

_current: recording.Recording | None = None
_hints_given: Counter[tuple[str, str]] = Counter()

#: `check` waits this many times the grader's limit before it takes a loop to be endless.
#: A browser is slower than the grader by no fixed factor, so there it waits longer.
PATIENCE = 10 if IN_BROWSER else 3

_TOO_HEAVY = (
    "This is heavy work for a browser, where NumPy can be fifty times slower. Download the "
    "notebook to run it at full speed, in Colab or with dlkit installed on your computer."
)
_BRING_FIRST = "Your library is not here yet: see the cell under “Your library so far”."
_MAY_EARN_MORE = (
    "Grading also tries this with right earlier parts in place of yours, and the better mark "
    "counts. So it may earn more than is shown here."
)


def begin(assignment: str, lang: str | None = None) -> None:
    """Say which assignment this notebook is, and in what language. Its first code cell does so."""
    global _current
    if on_check:
        return
    _current = None
    try:
        languages.choose(lang)
        _current = recording.find_recording(assignment)
    except UserError as error:
        say("The checks are missing", str(error), AMBER)


def check(*answers: Any) -> None:
    """Try an answer on the visible cases, and say what is wrong with it.

    Give the function or class itself, as in `check(predict)`. With no answer, `check()` tries
    every exercise and adds up the score.
    """
    namespace = sys._getframe(1).f_globals
    if on_check:
        for answer in answers:
            on_check(answer)
        return
    try:
        if not answers:
            _show_scores(namespace)
        for answer in answers:
            found, exam, answer = _exam_of(answer, namespace)
            verdict, _ = _mark(found, exam, answer, namespace, {}, diagnosing=True)
            if origin := found.carried.get(exam.name):
                note = f"Its marks belong to {origin}."
                verdict = replace(verdict, message=f"{verdict.message} {note}")
            progress = None if origin else standing.record(found.name, [verdict], namespace)
            verdict = verdict.worded(wording.of(origin or found.name))
            show(verdict.text(), verdict.html(), progress)
    except UserError as error:
        say("Nothing was checked", str(error), AMBER)


def hint(answer: Any) -> None:
    """Show the next hint for an exercise, under those already given: `hint(predict)`."""
    if on_check:
        return
    try:
        found, exam, _ = _exam_of(answer, sys._getframe(1).f_globals)
    except UserError as error:
        say("No hint", str(error), AMBER)
        return
    _hints_given[found.name, exam.name] += 1
    given = exam.hints[: _hints_given[found.name, exam.name]]
    worded = map(wording.of(found.carried.get(exam.name, found.name)), given)
    lines = [f"{number}. {text}" for number, text in enumerate(worded, 1)]
    more = len(given) < len(exam.hints)
    lines.append(f"Run `hint({exam.name})` again for the next." if more else "That is every hint.")
    say(f"Hint {len(given)} of {len(exam.hints)} for {exam.name}", "\n".join(lines), GREY)


def solved(*answers: Any) -> bool:
    """Whether all the answers pass their checks, for cells that go on to use them."""
    if on_check:
        return False
    namespace = sys._getframe(1).f_globals
    waiting: list[str] = []
    tried: dict[str, bool] = {}
    try:
        for given in answers:
            found, exam, answer = _exam_of(given, namespace)
            tried[exam.name] = _try(exam, answer).passed
            if not tried[exam.name]:
                waiting += _faulty_parts(found, exam.name, namespace, tried) or [exam.name]
    except UserError as error:
        say("Nothing was checked", str(error), AMBER)
        return False
    if waiting:
        names = " and ".join(f"`{name}`" for name in dict.fromkeys(waiting))
        absent = earlier_parts.not_brought(waiting, found, namespace)
        say(
            "Waiting", _BRING_FIRST if absent else f"Solve {names}, then run this cell again.", GREY
        )
    return not waiting


def passes(found: recording.Recording, part: str, namespace: dict[str, Any]) -> bool:
    """Whether an exercise or a carried part, as `namespace` has it, passes its checks."""
    answer = namespace.get(part)
    return callable(answer) and (source.is_ours(answer) or _try(_exam(found, part), answer).passed)


def current_recording(namespace: dict[str, Any]) -> recording.Recording:
    """The one that `begin` named or, if that cell is gone, the one whose answers are defined."""
    if _current:
        return _current
    found = {candidate.name: candidate for candidate in recording.available(Path())}
    name = best_match(namespace.keys(), {name: found[name].stored for name in found})
    if name is None:
        raise UserError("Run the notebook's first code cell, which calls `begin(...)`.")
    return found[name]


def _exam(found: recording.Recording, part: str) -> Exam:
    """A carried part's checks are those of the assignment that it comes from."""
    origin = found.carried.get(part)
    return (recording.find_recording(origin) if origin else found).exam(part)


def _exam_of(answer: Any, namespace: dict[str, Any]) -> tuple[recording.Recording, Exam, Any]:
    """For an answer or its name: its assignment, its exam, and the answer itself."""
    if isinstance(answer, str):
        answer = namespace.get(answer)
    if not callable(answer):
        raise UserError(
            "Give the function or class itself, uncalled: `check(f)`, not `check(f(x))`."
        )
    found = current_recording(namespace)
    # Grading finds an answer by the name that it is bound to, so that name comes first here too.
    parts = [*found.stored, *found.carried]
    names = [name for name in parts if namespace.get(name) is answer]
    name = names[0] if names else getattr(answer, "__name__", "")
    if name not in parts:
        raise UserError(
            f"`{name or 'This'}` is not an exercise of “{found.title}”. Answers are found by "
            f"name, so keep these: {', '.join(found.stored)}."
        )
    return found, _exam(found, name), answer


def _mark(
    found: recording.Recording,
    exam: Exam,
    answer: Any,
    namespace: dict[str, Any],
    tried: dict[str, bool],
    diagnosing: bool = False,
) -> tuple[Verdict, str]:
    """The verdict that grading would give, and a short note on what else decides it.

    `tried` remembers which parts pass, so that none is run twice. `diagnosing` searches the
    answer's code for its slip, which can take a second.
    """
    name = exam.name
    if source.is_ours(answer):
        return replace(exam.failed(faults.Blank()), message=source.OURS_MESSAGE), N_("ours")
    verdict = _try(exam, answer)
    tried[name] = verdict.passed
    if verdict.passed:
        return _advise(verdict), ""
    code = session.code_so_far(namespace, found.name).code_for(name, even_unfinished=True)
    own = [binding for binding in code if name in binding.binds]
    if earlier_parts.not_brought([name], found, namespace):
        return replace(verdict, message=_BRING_FIRST), ""
    if not verdict.score and verdict.status != "blank" and source.is_starter(code, exam.starter):
        return _untouched(exam, verdict), ""
    used = earlier_parts.used_by(name, found, namespace)
    if not used or (verdict.status == "blank" and any(map(is_unfinished, own))):
        return _advise(diagnose(exam, answer, verdict) if diagnosing else verdict), ""

    faulty = _faulty_parts(found, name, namespace, tried)
    notes = []
    if absent := earlier_parts.not_brought(faulty, found, namespace):
        notes.append(_BRING_FIRST)
    elif faulty:
        notes.append(f"{faults.mend_first(faulty)} `check({faulty[0]})` says what is wrong.")
    if rebuilt := earlier_parts.with_right_parts(name, found, namespace):
        again = _try(exam, rebuilt)
        # Of equal marks, the one on right parts tells of this answer's own fault.
        if again.score > verdict.score or (faulty and again.score == verdict.score):
            verdict, answer = again, rebuilt
            notes.append(faults.marked_with_right(faulty or used))
    elif faulty:
        notes.append(_MAY_EARN_MORE)
    if not verdict.passed and verdict.status != "blank":
        if diagnosing and (answer is rebuilt or not faulty):
            verdict = diagnose(exam, answer, verdict)
        notes.append(verdict.message)
    verdict = replace(verdict, message=" ".join(notes))
    if not faulty:
        return verdict, ""
    remedy = "bring your library" if absent else f"mend {', '.join(faulty)}"
    return verdict, remedy + ("" if rebuilt else "; grading may give more")


def _untouched(exam: Exam, verdict: Verdict) -> Verdict:
    """Not attempted. The failing case stays, since finding the bug starts from it."""
    unchanged = exam.failed(faults.Untouched())
    message = f"{unchanged.message} {verdict.message}"
    return replace(unchanged, message=message, details=verdict.details)


def _faulty_parts(
    found: recording.Recording, name: str, namespace: dict[str, Any], tried: dict[str, bool]
) -> list[str]:
    """The wrong or blank parts to send the learner back to: those that use no other such part."""
    used = earlier_parts.used_by(name, found, namespace)
    for part in used:
        if part not in tried:
            tried[part] = passes(found, part, namespace)
    faulty = [part for part in used if not tried[part]]
    return [p for p in faulty if set(faulty).isdisjoint(earlier_parts.used_by(p, found, namespace))]


def _try(exam: Exam, answer: Callable[..., Any]) -> Verdict:
    started = cpu_time()
    try:
        with stopping_after(PATIENCE * exam.seconds):
            report = run_task(exam.task, answer)
    except OutOfTime as stop:
        message = (
            f"Stopped after {PATIENCE * exam.seconds:g} s of CPU time; grading allows "
            f"{exam.seconds:g} s. Is there a loop that never ends?"
        )
        line = failing_line(stop)
        return replace(
            exam.failed(faults.Stopped("time", PATIENCE * exam.seconds, line)),
            message=f"{message} If not: {_TOO_HEAVY}" if IN_BROWSER else message,
            details=(("In", str(line)),) if line else (),
        )
    seconds = cpu_time() - started
    verdict = exam.judge(report, reveal=True)
    if seconds <= exam.seconds:
        return verdict
    if IN_BROWSER:  # where the time says little about the grader's
        return replace(verdict, details=(*verdict.details, (f"{seconds:.0f} s", _TOO_HEAVY)))
    warning = (
        f"This took {seconds:.1f} s of CPU time. Grading stops it after {exam.seconds:g} s and "
        "gives it no marks, so make it faster."
    )
    return replace(verdict, details=(*verdict.details, ("Too slow", warning)), slow=True)


def _advise(verdict: Verdict) -> Verdict:
    if verdict.passed:
        return replace(verdict, message="Every visible case passes. Grading uses further inputs.")
    if verdict.status == "blank":
        advice = (
            f"Replace `raise NotImplementedError` with your code, or try `hint({verdict.name})`."
        )
        return replace(verdict, message=f"Not attempted yet. {advice}")
    return verdict


def _show_scores(namespace: dict[str, Any]) -> None:
    found = current_recording(namespace)
    verdicts, checked, lines = [], [], []
    earned = standing.earned(found.name)
    tried: dict[str, bool] = {}
    for name, exam in found.exams.items():
        if callable(namespace.get(name)):
            verdict, note = _mark(found, exam, namespace[name], namespace, tried)
            checked.append(verdict)
        elif name in earned:  # after a reload, an answer is undefined until its cell has run
            verdict, note = _as_last_checked(exam, *earned[name])
        else:
            verdict, note = exam.failed(faults.Missing(name)), "not defined: run its cell"
        notes = filter(None, [note, "too slow for grading" * verdict.slow])
        verdicts.append(verdict)
        lines.append(verdict.headline + "".join(f" ({wording.of()(text)})" for text in notes))
    score, total = sum(v.score for v in verdicts), sum(v.points for v in verdicts)
    colour = GREEN if all(verdict.passed for verdict in verdicts) else GREY
    say(
        f"{found.title}: {score:g} of {points(total)} on the visible cases",
        "\n".join(lines),
        colour,
        standing.record(found.name, checked, namespace),
        about=found.name,
    )


def _as_last_checked(exam: Exam, score: float, is_edited: bool) -> tuple[Verdict, str]:
    verdict = exam.failed(faults.Missing(exam.name))
    status = "passed" if score >= verdict.points else "wrong"
    note = f"at its last check{', and edited since' * is_edited}: run its cell to check it again"
    return replace(verdict, score=score, status=status), note
