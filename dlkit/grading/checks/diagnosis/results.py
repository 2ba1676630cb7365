"""Finding a rule that turns an answer's results into the expected ones, on every case.

Unless asked to reveal, the sentences name no value, so grading feedback may repeat them.
"""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dlkit.grading.checks.compare import RESULT, Tolerance, called, listed, numbers, sentence


@dataclass(frozen=True)
class Sample:
    """One output on one case: `a` is the answer's, and `e` is the expected one."""

    a: np.ndarray
    e: np.ndarray
    inputs: dict[str, Any]
    allowance: float

    def fits(self, rule: "Rule") -> bool:
        try:
            left, right = map(np.asarray, rule(self))
        except (ValueError, IndexError, KeyError, TypeError):
            return False
        if left.shape != right.shape:
            return False
        scale = np.abs(right[np.isfinite(right)]).max(initial=0)
        return bool(np.all((abs(left - right) <= 1e-4 * scale + 1e-12) | (left == right)))

    @property
    def is_right(self) -> bool:
        a, e = self.a, self.e
        return a.shape == e.shape and bool(np.all((abs(a - e) <= self.allowance) | (a == e)))


#: Gives two values that are equal if the rule holds.
Rule = Callable[[Sample], tuple[Any, Any]]

#: An answer's result on one case, the expected result, the arguments and the tolerance.
Trial = tuple[Any, Any, dict[str, Any], Tolerance]

_MISSING_AXIS = "Check the `axis` of each sum or mean."
_BROADCAST = "Shapes such as (N,) and (N, 1) broadcast to (N, N), and so does a matrix product."

_RULES: dict[str, Rule] = {
    "{0} has the wrong sign.": lambda s: (-s.a, s.e),
    "{0} is too large by 1. Look for an off-by-one.": lambda s: (s.a - s.e, np.ones(s.e.shape)),
    "{0} is too small by 1. Look for an off-by-one.": lambda s: (s.e - s.a, np.ones(s.e.shape)),
    "{0} is twice what it should be.": lambda s: (s.a / 2, s.e),
    "{0} is half of what it should be.": lambda s: (s.a * 2, s.e),
    "{0} is a percentage, and should be a fraction.": lambda s: (s.a / 100, s.e),
    "{0} is 1 minus what it should be.": lambda s: (1 - s.a, s.e),
    "{0} is 1 divided by what it should be: a fraction is upside down.": lambda s: (1 / s.a, s.e),
    "{0} has lost its sign: the negative values came out positive.": lambda s: (s.a, abs(s.e)),
    "{0} has the right size, but should never be negative.": lambda s: (abs(s.a), s.e),
    "{0} goes below 0, where it should stop at 0.": lambda s: (np.maximum(s.a, 0), s.e),
    "{0} is the odds, p / (1 - p), and should be the probability p.": lambda s: (
        s.a / (1 + s.a),
        s.e,
    ),
    "{0} has not been through the sigmoid.": lambda s: (1 / (1 + np.exp(-s.a)), s.e),
    "{0} has been through a sigmoid too many.": lambda s: (s.a, 1 / (1 + np.exp(-s.e))),
    "{0} is the square of what it should be.": lambda s: (s.a, s.e**2),
    "{0} is the square root of what it should be.": lambda s: (s.a**2, s.e),
    "{0} is the logarithm of what it should be.": lambda s: (np.exp(s.a), s.e),
    "{0} is the exponential of what it should be: take its logarithm.": lambda s: (
        s.a,
        np.exp(s.e),
    ),
    "{0} is cut to whole numbers. Look for `//`, `int` or an integer array.": lambda s: (
        s.a,
        np.trunc(s.e),
    ),
    "{0} is transposed: its rows should be its columns.": lambda s: (s.a.T, s.e),
    "{0} is in reverse order.": lambda s: (s.a[::-1], s.e),
    "{0} has each row in reverse order.": lambda s: (s.a[..., ::-1], s.e),
    "{0} repeats its last row. An array that is changed in place must be copied to be kept.": (
        lambda s: (s.a, np.broadcast_to(s.e[-1], s.e.shape))
    ),
    "{0} has the right values, so it only needs reshaping.": lambda s: (s.a.ravel(), s.e.ravel()),
    "{0} lacks its first entry, or row.": lambda s: (s.a, s.e[1:]),
    "{0} lacks its last entry, or row. Look for an off-by-one.": lambda s: (s.a, s.e[:-1]),
    "{0} has an extra entry, or row, at the start.": lambda s: (s.a[1:], s.e),
    "{0} has an extra entry, or row, at the end. Look for an off-by-one.": lambda s: (
        s.a[:-1],
        s.e,
    ),
    "{0} is only the last of the entries, or rows, that are asked for.": lambda s: (s.a, s.e[-1]),
    "{0} is only the first of the entries, or rows, that are asked for.": lambda s: (s.a, s.e[0]),
    f"{{0}} pairs every row with every other: only its diagonal is wanted. {_BROADCAST}": (
        lambda s: (np.diagonal(s.a), s.e)
    ),
    f"{{0}} is the sum of all the entries that are asked for. {_MISSING_AXIS}": (
        lambda s: (s.a, s.e.sum())
    ),
    f"{{0}} is the mean of all the entries that are asked for. {_MISSING_AXIS}": (
        lambda s: (s.a, s.e.mean())
    ),
    "{0} still has to be added up.": lambda s: (s.a.sum(), s.e),
    "{0} still has to be averaged.": lambda s: (s.a.mean(), s.e),
    "{0} still has to be added up over its first axis.": lambda s: (s.a.sum(axis=0), s.e),
    "{0} still has to be averaged over its first axis.": lambda s: (s.a.mean(axis=0), s.e),
    "{0} still has to be added up over its last axis.": lambda s: (s.a.sum(axis=-1), s.e),
    "{0} still has to be averaged over its last axis.": lambda s: (s.a.mean(axis=-1), s.e),
    "{0} is not normalised: it should add up to 1 along its last axis.": lambda s: (
        s.a / s.a.sum(axis=-1, keepdims=True),
        s.e,
    ),
}


def explain(trials: Sequence[Trial], names: Sequence[str], reveal: bool = False) -> str | None:
    """Sentences for the wrong outputs that follow a rule, or None if none does.

    >>> trials = [(2.0 * n, 2.0, {"X": np.ones((n, 3))}, Tolerance()) for n in (2, 5, 7)]
    >>> explain(trials, [])
    'The result is too large by a factor of `len(X)`. Is a sum taken where a mean is needed?'
    """
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        outputs = _by_output(trials, names)
        wrong = [name for name in outputs if not all(s.is_right for s in outputs[name])]
        found = defaultdict(list)
        for name in wrong:
            found[_rule_of(name, outputs, reveal)].append(name)
    others = found.pop(None, [])
    if not found:
        return None
    told = [
        sentence(which[0] if len(which) == 1 else f"Each of {listed(which)}", predicate or "")
        for predicate, which in found.items()
    ]
    if others:
        told.append(f"Something else is wrong with {listed(others)}.")
    return " ".join(told)


def right_outputs(trials: Sequence[Trial], names: Sequence[str]) -> list[str]:
    """The outputs that are right on every case."""
    with np.errstate(all="ignore"):
        outputs = _by_output(trials, names)
        return [name for name in outputs if all(s.is_right for s in outputs[name])]


def _by_output(trials: Sequence[Trial], names: Sequence[str]) -> dict[str, list[Sample]]:
    """Each output's samples. Empty unless every result has the expected parts, all numbers."""
    outputs = defaultdict(list)
    try:
        for actual, expected, inputs, tolerance in trials:
            for name, a, e in _arrays(actual, expected, RESULT, names):
                allowance = max([tolerance.allowance(e, name), *tolerance.slack.values()])
                outputs[name].append(Sample(a.astype(float), e.astype(float), inputs, allowance))
    except (ValueError, TypeError, LookupError):
        return {}
    return outputs


def _arrays(
    actual: Any, expected: Any, name: str, names: Sequence[str] = ()
) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    if isinstance(expected, dict):
        for key in expected:
            yield from _arrays(actual[key], expected[key], called(expected, key, name))
    elif isinstance(expected, tuple) or (isinstance(expected, list) and names):
        for key, (a, e) in enumerate(zip(actual, expected, strict=True)):
            yield from _arrays(a, e, called(expected, key, name, names))
    elif isinstance(expected, list) and not all(map(np.isscalar, expected)):
        # A list's items are of one kind, so one rule must hold for them all.
        for a, e in zip(actual, expected, strict=True):
            yield from _arrays(a, e, f"each item of {name}")
    elif (a := numbers(actual)) is not None and (e := numbers(expected)) is not None:
        yield name, a, e
    elif actual is not None or expected is not None:
        raise TypeError("it is not made of numbers")


def _rule_of(name: str, outputs: dict[str, list[Sample]], reveal: bool) -> str | None:
    samples = outputs[name]
    # One or two wrong numbers could follow a rule by chance.
    wrong = [s for s in samples if not s.is_right]
    if sum(max(s.a.size, s.e.size) for s in wrong) < 3:
        return None
    if any(s.a.shape != s.e.shape and max(s.a.size, s.e.size) > 2000 for s in wrong):
        return None  # the rules would broadcast one against the other, and fill the memory
    for other, theirs in outputs.items():
        swapped = [Sample(s.a, t.e, {}, t.allowance) for s, t in zip(samples, theirs, strict=False)]
        if len(theirs) == len(samples) and all(s.is_right for s in swapped):
            return f"{{0}} holds what {other} should be. Check the order of what you return."
    if not any(s.a.any() for s in samples):
        return "{0} is 0 throughout. Is it ever updated, and does its array hold floats?"
    for predicate, rule in (
        *_RULES.items(),
        *_rules_of_inputs(wrong[0]),
        *_constants(wrong[0], reveal),
    ):
        if all(s.fits(rule) for s in (*wrong, *samples)):
            return predicate
    return None


def _rules_of_inputs(sample: Sample) -> Iterator[tuple[str, Rule]]:
    """Rules in which an argument, or one of its sizes, is a missing or an extra factor or term."""
    for name, value in sample.inputs.items():
        if (array := numbers(value)) is None:
            continue
        sizes: dict[str, Callable[[Any], int]] = {f"len({name})": len} if array.ndim else {}
        if array.ndim > 1:
            sizes |= {f"{name}.shape[-1]": lambda x: np.shape(x)[-1], f"{name}.size": np.size}
        for text, size in sizes.items():
            yield from _size_rules(name, text, size)
        yield from _value_rules(name)


def _size_rules(name: str, text: str, size: Callable[[Any], int]) -> Iterator[tuple[str, Rule]]:
    yield (
        f"{{0}} is too large by a factor of `{text}`. Is a sum taken where a mean is needed?",
        lambda s: (s.a / size(s.inputs[name]), s.e),
    )
    yield (
        f"{{0}} is too small by a factor of `{text}`. Is it divided by that once too often, as "
        "by a mean where a sum is needed?",
        lambda s: (s.a * size(s.inputs[name]), s.e),
    )


def _value_rules(name: str) -> Iterator[tuple[str, Rule]]:
    def x(s: Sample) -> np.ndarray:
        return np.asarray(s.inputs[name], float)

    yield f"{{0}} is just `{name}`, unchanged.", lambda s: (s.a, x(s))
    yield f"{{0}} lacks a factor of `{name}`.", lambda s: (s.a * x(s), s.e)
    yield f"{{0}} has a factor of `{name}` too many.", lambda s: (s.a, s.e * x(s))
    yield f"{{0}} is too small by `{name}`: a term is missing.", lambda s: (s.a + x(s), s.e)
    yield f"{{0}} is too large by `{name}`.", lambda s: (s.a - x(s), s.e)
    yield f"{{0}} lacks a factor of `1 - {name}`.", lambda s: (s.a * (1 - x(s)), s.e)
    yield f"{{0}} has a factor of `1 - {name}` too many.", lambda s: (s.a, s.e * (1 - x(s)))


def _constants(sample: Sample, reveal: bool) -> Iterator[tuple[str, Rule]]:
    """A factor or offset that is the same on every case. Grading does not give its size."""
    if sample.a.shape == sample.e.shape and sample.e.size:
        largest = np.abs(sample.e).argmax()
        a, e = sample.a.flat[largest], sample.e.flat[largest]
        factor = "{0} is off by a constant factor, on every case."
        offset = "{0} is off by a constant, on every case."
        if reveal:
            factor = f"{{0}} is off by a constant factor of {a / e:.4g}, on every case."
            offset = f"{{0}} is off by a constant of {a - e:.4g}, on every case."
        yield factor, lambda s: (s.a * e / a, s.e)
        yield offset, lambda s: (s.a - s.e, np.full(s.e.shape, a - e))
