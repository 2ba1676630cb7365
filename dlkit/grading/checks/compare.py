"""Comparing a result with the expected one: its shape first, then its values."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

#: What may stand for an expected value that is exactly 0 throughout, and so has no scale.
ZERO = 1e-7

RESULT = "the result"
_PLACES = (
    *("the first value", "the second value", "the third value", "the fourth value"),
    *("the fifth value", "the sixth value", "the seventh value", "the eighth value"),
)


@dataclass(frozen=True)
class Tolerance:
    """How far a value may be from the expected one.

    `rtol` is relative to the largest entry of the expected array. A fixed allowance would accept 0
    for a vanished gradient, and one relative to each entry would refuse float32. `slack` allows
    more for the named parts of a result in which large terms happen to cancel.
    """

    rtol: float = 1e-4
    atol: float = 0.0
    slack: Mapping[str, float] = field(default_factory=dict)

    def allowance(self, expected: np.ndarray, where: str) -> float:
        finite = np.abs(expected[np.isfinite(expected)].astype(np.float64))
        scale = float(finite.max(initial=0.0))
        relative = self.rtol * scale if scale else ZERO
        if expected.dtype.kind != "f":
            relative = min(relative, 0.01)  # a count that is out by one is wrong at any size
        return max(relative, self.atol, self.slack.get(where, 0.0))


@dataclass(frozen=True)
class Difference:
    """The first part of a result that is wrong. `sentence` gives away no expected value.

    `entries` lists a few that differ, in an array that is too large to compare by eye.
    Where the sentence gives the size of the result, which an answer chooses, `discreet` says it
    without.
    """

    sentence: str
    expected: Any
    actual: Any
    entries: str = ""
    discreet: str = ""


def difference(
    actual: Any,
    expected: Any,
    tolerance: Tolerance,
    where: str = RESULT,
    name: str = "",
    names: Sequence[str] = (),
) -> Difference | None:
    """How plain `actual` differs from plain `expected`, or None if it is as good.

    `where` names the value in `tolerance.slack`, and in the sentence unless `name` is better.
    `names` are those of a tuple's parts.

    >>> difference([1, 2], np.array([1.0, 2.0]), Tolerance())
    >>> difference(np.ones((2, 1)), np.ones(2), Tolerance()).sentence
    'The result has shape (2, 1), and should have shape (2,).'
    """
    name = name or where

    def wrong(predicate: str, entries: str = "", should: str = "") -> Difference:
        if not should:
            return Difference(sentence(name, predicate), expected, actual, entries)
        full, discreet = misshapen(name, predicate, should)
        return Difference(full, expected, actual, entries, discreet)

    if actual is None and expected is not None:
        return wrong("{0} is None." + (" Is a `return` missing?" if where == RESULT else ""))
    if expected is None or isinstance(expected, str):
        same = type(actual) is type(expected) and actual == expected
        return None if same else wrong("{0} is not the expected one.")
    if isinstance(expected, set):
        members = _members(actual)
        if members is None:
            return wrong(f"{{0}} is {kind(actual)}", should="be a set")
        return None if members == expected else wrong("{0} does not have the expected members.")
    if isinstance(expected, dict):
        if not isinstance(actual, dict):
            return wrong(f"{{0}} is {kind(actual)}", should="be a dict")
        if actual.keys() != expected.keys():
            return wrong("{0} does not have the expected keys.")
    elif isinstance(expected, list | tuple):
        sized = isinstance(actual, list | tuple | np.ndarray)
        if names and not (sized and len(actual) == len(expected)):
            return wrong(f"{{0}} is {kind(actual)}", should=f"be {listed([*map(_quoted, names)])}")
        if not sized:
            return wrong(f"{{0}} is {kind(actual)}", should=f"be {kind(expected)}")
        if len(actual) != len(expected):
            return wrong(f"{{0}} has length {len(actual)}", should=f"have length {len(expected)}")
    else:
        fault = _numerical_fault(actual, expected, tolerance, where)
        return wrong(*fault) if fault else None

    for key, place in _parts(expected, where):
        part = called(expected, key, name, names)
        if found := difference(actual[key], expected[key], tolerance, place, part):
            if isinstance(expected, list) and np.isscalar(found.expected):
                # Show a list of numbers whole.
                return replace(found, expected=expected, actual=actual, entries="")
            return found
    return None


def slack(
    rounded: Any, expected: Any, tolerance: Tolerance, where: str = RESULT
) -> dict[str, float]:
    """The parts of `expected` that float32 cannot reach within `tolerance`, and what they need.

    `rounded` is the solution's own result on float32 inputs. A sum of terms near 1 that happens to
    come to 0.0001 keeps only three digits there, through no fault of the answer.
    """
    if isinstance(expected, dict | list | tuple):
        needed: dict[str, float] = {}
        if type(rounded) is type(expected) and len(rounded) == len(expected):
            for key, name in _parts(expected, where):
                part = rounded.get(key) if isinstance(rounded, dict) else rounded[key]
                needed |= slack(part, expected[key], tolerance, name)
        return needed
    a, e = numbers(rounded), numbers(expected)
    if a is None or e is None or a.shape != e.shape or e.dtype.kind != "f":
        return {}
    with np.errstate(all="ignore"):
        error = 30 * float(np.abs(a - e).max(initial=0.0))
    # A larger error is a tie that fell the other way, which is no reason to accept more.
    return {where: error} if tolerance.allowance(e, where) < error < 1e-4 else {}


def numbers(value: Any) -> np.ndarray | None:
    """`value` as an array of real numbers, or None if it is ragged or holds anything else."""
    try:
        array = np.asarray(value)
    except (ValueError, OverflowError):
        return None
    return array if array.dtype.kind in "biuf" else None


def kind(value: Any) -> str:
    """What a plain value is, in a few words."""
    match value:
        case None:
            return "None"
        case np.ndarray():
            return f"an array of shape {value.shape}"
        case list():
            return f"a list of length {len(value)}"
        case tuple():
            return f"a tuple of length {len(value)}"
        case str():
            return "a string"
        case dict():
            return "a dict"
        case set():
            return "a set"
    return "a single number"


def sentence(where: str, predicate: str) -> str:
    """Put `where` for the predicate's `{0}`, leaving a name such as `w` in its own case.

    A predicate holds its subject's place so that it can be translated as a whole sentence.
    """
    if where.startswith(("the ", "item ", "each ")):
        where = where[0].upper() + where[1:]
    return predicate.replace("{0}", where, 1)


def misshapen(where: str, found: str, should: str) -> tuple[str, str]:
    """The sentence for a result of the wrong form, with what was found and without it."""
    full, discreet = f"{found}, and should {should}.", f"{{0}} should {should}."
    return sentence(where, full), sentence(where, discreet)


def _parts(expected: Any, where: str) -> Iterator[tuple[Any, str]]:
    """Each part's key and name. Recordings store slack under these names, so they are fixed."""
    for key in expected if isinstance(expected, dict) else range(len(expected)):
        yield key, _part_name(key, where)


def _part_name(key: Any, where: str) -> str:
    return key if where == RESULT and isinstance(key, str) else f"item [{key!r}] of {where}"


def called(whole: Any, key: Any, name: str, names: Sequence[str] = ()) -> str:
    """What a learner calls one part of `whole`: who wrote `return w, b` thinks of no tuple."""
    if not isinstance(whole, dict) and len(names) == len(whole):
        return _quoted(names[key])
    if not isinstance(whole, tuple) or len(whole) > len(_PLACES):
        return _part_name(key, name)
    return f"{_PLACES[key]} returned" if name == RESULT else f"{_PLACES[key]} in {name}"


def _quoted(name: str) -> str:
    return f"`{name}`" if name.isidentifier() else name


def listed(items: Sequence[str]) -> str:
    """The items as in "a, b and c"."""
    if len(items) > 2:
        return f"{', '.join(items[:-2])}, {items[-2]} and {items[-1]}"
    return f"{items[0]} and {items[1]}" if len(items) == 2 else items[0]


def _members(value: Any) -> set[Any] | None:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if not isinstance(value, set | list | tuple):
        return None
    try:
        return {tuple(item) if isinstance(item, list | np.ndarray) else item for item in value}
    except TypeError:
        return None


def _numerical_fault(
    actual: Any, expected: Any, tolerance: Tolerance, where: str
) -> tuple[str, ...] | None:
    if type(actual) is int and type(expected) is int and not tolerance.atol:
        return None if actual == expected else ("{0} is not the expected value.", "")
    a, e = numbers(actual), numbers(expected)
    if e is None:  # an integer beyond 64 bits, which a float may approximate
        e = np.asarray(float(expected))
    if a is None:
        return f"{{0}} is {kind(actual)} that cannot be read as numbers", "", f"be {kind(expected)}"
    if a.size == e.size == 0 and isinstance(actual, list | tuple):
        return None  # [] has no way to say that it is (0, d)
    if a.shape != e.shape:
        has = f"{{0}} has shape {a.shape}" if a.ndim else "{0} is a single number"
        should = f"have shape {e.shape}" if e.ndim else "be a single number"
        return has, "", should

    allowance = tolerance.allowance(e, where)
    a, e = a.astype(np.float64), e.astype(np.float64)
    with np.errstate(all="ignore"):
        right = (np.abs(a - e) <= allowance) | (a == e) | (np.isnan(a) & np.isnan(e))
        if right.all():
            return None
        if not np.isfinite(a[~right]).all():
            return "{0} holds nan or inf. Look for an overflow, a log(0) or a division by 0.", ""
        if e.ndim == 0:
            return "{0} is not the expected value.", ""
        return "{0} has the right shape, but not the expected values.", _entries(a, e, right)


def _entries(a: np.ndarray, e: np.ndarray, right: np.ndarray) -> str:
    if e.size <= 8 and e.ndim <= 2:
        return ""  # plain to see
    wrong = np.argwhere(~right).tolist()
    lines = [f"{len(wrong)} of the {e.size} entries, in an array of shape {e.shape}"]
    for index in wrong[:4]:
        lines.append(f"at {index}: yours is {a[*index]:.6g}, and {e[*index]:.6g} is expected")
    return "\n".join(lines)
