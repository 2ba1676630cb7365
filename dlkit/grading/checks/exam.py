"""An exam is one exercise with its cases drawn. It judges for `check` and `grade` alike."""

import inspect
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np

from dlkit.grading.checks import faults, targets
from dlkit.grading.checks.compare import Tolerance, difference, kind, listed
from dlkit.grading.checks.declare import BadAssignment
from dlkit.grading.checks.diagnosis import errors, results
from dlkit.grading.checks.faults import Fault
from dlkit.grading.checks.judging import Wrong, compare
from dlkit.grading.checks.plain import count
from dlkit.grading.checks.run_answer import MAX_TEXT, define
from dlkit.grading.checks.verdict import PRINTED, Verdict, labelled, show

Outcome = dict[str, Any]

_TEXT_FIELDS = ("error", "unreadable", "changed", "forbidden", "printed", "shapes")
_MAX_INPUT_LINES = 12


@dataclass
class Case:
    """One call of the answer.

    The first `positional` of `values` are passed by position and the rest by name. Those named in
    `generators` are seeds, and arrive as random generators. `held_back` is for the judge alone.
    """

    group: str
    values: dict[str, Any]
    positional: int
    generators: list[str]
    held_back: dict[str, Any]
    expected: Any = None
    slack: dict[str, float] = field(default_factory=dict)


@dataclass
class Exam:
    """All that judging needs. `mistakes` pairs each sentence with its outcomes."""

    name: str
    points: float
    seconds: float
    hints: list[str]
    helpers: list[str]
    in_place: list[str]
    rtol: float
    atol: float
    weights: dict[str, float]
    driver_source: str
    judge_source: str
    procedure: str
    cases: list[Case]
    mistakes: list[tuple[str, list[Outcome]]] = field(default_factory=list)
    #: The answer's cell as it is handed out.
    starter: str = ""
    #: What messages call the parts of a result such as `dW, db`.
    returns: list[str] = field(default_factory=list)
    #: The positions of the parameters that our right answers all read.
    needs: list[int] = field(default_factory=list)
    #: Draws other cases for a further try. Only unseen cases with a target to reach have it, and
    #: they are judged leniently: `targets` says why.
    redraw: Callable[[int], "Exam"] | None = None

    @property
    def task(self) -> dict[str, Any]:
        """What `run_task` needs. It holds nothing expected and nothing held back."""
        return {
            "name": self.name,
            "driver": self.driver_source,
            "helpers": self.helpers,
            "in_place": self.in_place,
            "calls": [
                {"values": c.values, "positional": c.positional, "generators": c.generators}
                for c in self.cases
            ],
        }

    def failed(self, fault: Fault) -> Verdict:
        """No marks, for a fault that leaves no results to judge."""
        return Verdict(self.name, 0, self.points, fault.status, faults.sentence(fault), fault=fault)

    def best_try(self, attempt: Callable[["Exam"], Verdict]) -> Verdict:
        """The best verdict that `attempt` gives, on these cases and, after a miss, on new ones."""
        verdicts = [attempt(self)]
        while self.redraw and len(verdicts) < targets.TRIES:
            if not isinstance(verdicts[-1].fault, faults.Mismatch):
                break
            verdicts.append(attempt(self.redraw(len(verdicts))))
        return max(verdicts, key=lambda verdict: (verdict.score, verdict.passed))

    def judge(self, report: Any, *, reveal: bool = False) -> Verdict:
        """Mark a report, which need not be trusted.

        Only `reveal` shows inputs, results, or any words that the answer chose.
        """
        outcomes = self._read(report)
        if outcomes is None:
            return self.failed(faults.Tampered())
        if all("blank" in outcome for outcome in outcomes):
            return self.failed(faults.Blank())
        if used := next((o["forbidden"] for o in outcomes if "forbidden" in o), None):
            call = faults.Forbidden(used, tuple(self.helpers))
            verdict = self.failed(call if reveal else faults.without_own_words(call))
            return replace(verdict, withheld=not reveal)

        failures = [
            (case, outcome, fault)
            for case, outcome in zip(self.cases, outcomes, strict=True)
            if (fault := self.fault(case, outcome))
        ]
        credit = dict.fromkeys(self.weights, 1.0)
        for case, _, fault in failures:
            credit[case.group] = min(credit[case.group], getattr(fault, "credit", 0))
        groups = tuple((name, credit[name] == 1) for name in self.weights)
        if not failures:
            return Verdict(self.name, self.points, self.points, "passed", "Correct.", None, groups)

        share = sum(self.weights[name] * credit[name] for name in self.weights)
        score = round(self.points * share / sum(self.weights.values()), 2)
        mistake = self._recognise(outcomes, {faults.sentence(fault) for _, _, fault in failures})
        case, outcome, fault = min(failures, key=lambda failure: count(failure[0].values))
        told = fault if reveal else faults.without_own_words(fault, case.values)
        sentence = faults.sentence(told)
        slip = None if mistake else self._slip(told, outcomes, reveal)
        if slip and isinstance(fault, faults.Mismatch) and fault.discreet:
            slip = f"{sentence} {slip}"  # a wrong shape is worth saying too
        details = []
        if isinstance(told, faults.Raised):
            details.append(("Error", told.text))
            details += [("In", str(told.line))] if reveal and told.line else []
            details += [("Shapes", outcome["shapes"])] if reveal and outcome.get("shapes") else []
        elif mistake and mistake != faults.sentence(fault):
            details.append(("Effect", sentence))
        if isinstance(told, faults.Mismatch) and (
            right := results.right_outputs(self._trials(outcomes), self.returns)
        ):
            details.append(("Right", listed(right).replace("`", "")))
        if reveal:
            details += self._example(case, outcome, fault)
        has_words = isinstance(fault, faults.Raised) or sentence != faults.sentence(fault)
        return Verdict(
            self.name,
            score,
            self.points,
            fault.status,
            mistake or slip or sentence,
            mistake,
            groups,
            tuple(details),
            fault=fault,
            withheld=has_words and not reveal,
            diagnosed=bool(slip),
        )

    def _slip(self, fault: Fault, outcomes: list[Outcome], reveal: bool) -> str | None:
        """What the error means, or the rule that the wrong results follow."""
        if isinstance(fault, faults.Raised):
            return errors.explain(fault.text) if fault.line else None
        if isinstance(fault, faults.Mismatch):
            return results.explain(self._trials(outcomes), self.returns, reveal)
        return None

    def _trials(self, outcomes: list[Outcome]) -> list[results.Trial]:
        """Nothing, where there is no one right result to compare with."""
        if self.judge_source or any("value" not in outcome for outcome in outcomes):
            return []
        return [
            (outcome["value"], case.expected, case.values, self.tolerance(case))
            for case, outcome in zip(self.cases, outcomes, strict=True)
        ]

    def _read(self, report: Any) -> list[Outcome] | None:
        outcomes = report.get("outcomes") if isinstance(report, dict) else None
        if not isinstance(outcomes, list) or len(outcomes) != len(self.cases):
            return None
        cleaned = []
        for outcome in outcomes:
            if not isinstance(outcome, dict):
                return None
            texts = {key: outcome[key] for key in _TEXT_FIELDS if key in outcome}
            if not all(isinstance(text, str) for text in texts.values()):
                return None
            cleaned.append(outcome | {key: _clean(text) for key, text in texts.items()})
        return cleaned

    def fault(self, case: Case, outcome: Outcome) -> Fault | None:
        match outcome:
            case {"blank": _}:
                return faults.Unfinished()
            case {"error": text, "line": (str(file), str(function), int(number), str(code))}:
                line = faults.Line(file, _clean(function), number, _clean(code))
                return faults.Raised(text, line)
            case {"error": text}:
                return faults.Raised(text)
        if "value" not in outcome:
            return faults.Unreadable(outcome.get("unreadable", "nothing"))
        if "changed" in outcome:
            return faults.Changed(outcome["changed"])
        try:
            with targets.judging(leniently=bool(self.redraw)) as misses:
                if self.judge_source:
                    self._call_judge(case, outcome["value"])
                else:
                    compare(
                        outcome["value"], case.expected, self.tolerance(case), names=self.returns
                    )
        except Wrong as wrong:
            return faults.Mismatch(wrong.sentence, wrong.discreet, wrong.details)
        except BadAssignment:
            raise
        except Exception as error:
            # The judge has passed the solution's result, so the fault lies with this one.
            note = ("Note", f"{type(error).__name__}: {error}"[:MAX_TEXT])
            complaint = "The result does not have the form that the exercise asks for."
            return faults.Mismatch(complaint, details=(note,))
        if misses:
            credit, miss = min(misses, key=lambda pair: pair[0])
            return faults.Mismatch(miss.sentence, details=miss.details, credit=credit)
        return None

    def _call_judge(self, case: Case, result: Any) -> None:
        judge, wanted = load_judge(self.judge_source)
        known = case.values | case.held_back | {"expected": case.expected}
        # Copies, because one exam serves a whole class.
        result, asked = deepcopy((result, {name: known[name] for name in wanted if name in known}))
        with np.errstate(all="ignore"):
            if judge(result, **asked) is not None:
                # A judge that returned False would otherwise pass everything.
                raise BadAssignment(
                    f"Exercise {self.name}: its judge must call require(...), and return nothing."
                )

    def tolerance(self, case: Case) -> Tolerance:
        return Tolerance(self.rtol, self.atol, case.slack)

    def _recognise(self, outcomes: list[Outcome], complaints: set[str]) -> str | None:
        """The typical mistake that the judge named, or whose every outcome the answer shares."""
        for sentence, theirs in self.mistakes:
            if self.alike(outcomes, theirs):
                return sentence
        return next((sentence for sentence, _ in self.mistakes if sentence in complaints), None)

    def alike(self, ours: list[Outcome], theirs: list[Outcome]) -> bool:
        """Whether two answers do the same on every case."""
        return bool(theirs) and all(map(self._alike, self.cases, ours, theirs))

    def _alike(self, case: Case, ours: Outcome, theirs: Outcome) -> bool:
        if any(ours.get(key) != theirs.get(key) for key in ("error", "unreadable", "changed")):
            return False
        try:
            return not difference(ours.get("value"), theirs.get("value"), self.tolerance(case))
        except (ValueError, TypeError, OverflowError):
            return False

    def _example(self, case: Case, outcome: Outcome, fault: Fault) -> list[tuple[str, str]]:
        inputs = {
            name: f"{name} = np.random.default_rng({value})"
            if name in case.generators
            else labelled(f"{name} = ", value)
            for name, value in case.values.items()
        }
        # Nobody works through a page of decimals, so the tallest values are only described.
        for name in sorted(inputs, key=lambda name: -inputs[name].count("\n")):
            if "\n" in inputs[name] and "\n".join(inputs.values()).count("\n") >= _MAX_INPUT_LINES:
                inputs[name] = f"{name} = {kind(case.values[name])}"
        details = [("Tried", self.procedure), ("Input", "\n".join(inputs.values()))]
        said = fault.details if isinstance(fault, faults.Mismatch) else ()
        if "value" in outcome and not {"Yours", "Differ"} & dict(said).keys():
            details.append(("Yours", show(outcome["value"])))
        details += [*said, (PRINTED, outcome.get("printed", "").rstrip())]
        return [(label, text) for label, text in details if text]


def _clean(text: str) -> str:
    """Half a surrogate pair could not be written to a feedback page."""
    return text[:MAX_TEXT].encode(errors="replace").decode()


def has_target(source: str) -> bool:
    """Whether a judge asks for a score."""
    return judge_uses(source, targets.require_score)


def judge_uses(source: str, thing: object) -> bool:
    """Whether a judge uses a function or a sentence. Its source defines only what it uses."""
    known = load_judge(source)[0].__globals__.values() if source else []
    return any(type(value) is type(thing) and value == thing for value in known)


@cache
def load_judge(source: str) -> tuple[Any, list[str]]:
    """The judge that `source` defines, and the names that it asks for after the result."""
    judge = define(source, "judge", "<judge>")
    return judge, list(inspect.signature(judge).parameters)[1:]
