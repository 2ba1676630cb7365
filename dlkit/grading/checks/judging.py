"""What a judge is written with: each of these passes, or fails the case with a sentence."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dlkit.grading.checks.compare import (
    RESULT,
    Tolerance,
    difference,
    kind,
    misshapen,
    numbers,
    sentence,
)
from dlkit.grading.checks.plain import to_plain
from dlkit.grading.checks.verdict import show
from dlkit.languages import N_

Shape = tuple[int | None, ...]


class Wrong(Exception):
    """A result fails its case. Only `details`, which grading withholds, may hold hidden values.

    Grading says `discreet`, if there is one, in place of a sentence that gives the result's size.
    """

    def __init__(self, sentence: str, *details: tuple[str, str], discreet: str = "") -> None:
        super().__init__(sentence)
        self.sentence = sentence
        self.details = details
        self.discreet = discreet


def require(
    condition: Any, sentence: str, *, detail: str = "", causes: Mapping[str, Any] | None = None
) -> None:
    """Fail the case with `sentence` unless `condition` holds, in every entry if it is an array.

    Grading feedback repeats `sentence`, so values that would give an answer away go in `detail`.
    `causes` maps more exact sentences to their symptoms, and the first that holds is told.

    >>> require(np.array([0.2, 0.8]) >= 0, "A probability cannot be negative.")
    """
    if not np.all(condition):
        cause = next((text for text, holds in (causes or {}).items() if np.all(holds)), None)
        details = [("Effect", sentence if cause else ""), ("Note", detail)]
        raise Wrong(cause or sentence, *(pair for pair in details if pair[1]))


def require_close(
    actual: Any, expected: Any, name: str = RESULT, *, rtol: float = 1e-4, atol: float = 0.0
) -> None:
    """Fail the case unless `actual` matches `expected`, as for an exercise with no judge.

    >>> require_close([0.5, 0.5], np.full(2, 0.5), "the mean of the samples", atol=0.05)
    """
    compare(to_plain(actual), to_plain(expected), Tolerance(rtol, atol), name)


def compare(
    actual: Any, expected: Any, tolerance: Tolerance, name: str = RESULT, names: Sequence[str] = ()
) -> None:
    if found := difference(actual, expected, tolerance, name, names=names):
        if found.entries:
            raise Wrong(found.sentence, ("Differ", found.entries))
        details = [("Expected", show(found.expected)), ("Yours", show(found.actual))]
        raise Wrong(found.sentence, *details, discreet=found.discreet)


def as_array(value: Any, shape: Shape, name: str = RESULT) -> np.ndarray:
    """`value` as a float64 array of finite numbers. None in `shape` allows any length.

    >>> as_array([[1, 2]], (None, 2))
    array([[1., 2.]])
    """
    wanted = f"have shape {shape}".replace("None", N_("any")) if shape else "be a single number"
    array = numbers(value)
    if array is not None and array.shape == (0,) and shape[:1] in ((None,), (0,)):
        return np.empty([length or 0 for length in shape])
    if array is None or array.ndim != len(shape):
        raise _misshapen(name, f"{{0}} is {kind(value)}", wanted)
    if not all(want in (None, have) for want, have in zip(shape, array.shape, strict=True)):
        raise _misshapen(name, f"{{0}} has shape {array.shape}", wanted)
    require(np.isfinite(array), sentence(name, "{0} holds nan or inf."))
    return array.astype(np.float64)


def unpack(result: Any, **shapes: Shape) -> list[np.ndarray]:
    """The parts of a result such as `W, b`, each through `as_array`.

    >>> unpack(([1, 1], -1.5), w=(2,), b=())
    [array([1., 1.]), array(-1.5)]
    """
    if not isinstance(result, tuple | list | np.ndarray) or len(result) != len(shapes):
        wanted = f"be {len(shapes)} values: {', '.join(shapes)}"
        raise _misshapen(RESULT, f"{{0}} is {kind(result)}", wanted)
    return [as_array(part, shapes[name], name) for part, name in zip(result, shapes, strict=True)]


def _misshapen(name: str, found: str, should: str) -> Wrong:
    full, discreet = misshapen(name, found, should)
    return Wrong(full, discreet=discreet)
