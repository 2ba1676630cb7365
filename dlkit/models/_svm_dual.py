"""Solving a support vector machine's dual problem, two examples at a time (Platt's SMO).

The unknowns are the signed strengths a = α y. The dual is y·a − ½ aᵀKa, to be made as large as
possible with Σa = 0 and 0 ≤ α ≤ C. Its gradient is g = y − Ka. Pairs are chosen by the rule of
Fan, Chen and Lin (2005).
"""

from collections.abc import Iterator
from functools import lru_cache
from math import inf

import numpy as np


def limits(y: np.ndarray, C: float) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and highest a for each example: 0 to C where y = +1, and −C to 0 where y = −1."""
    return np.minimum(C * y, 0), np.maximum(C * y, 0)


def climb(
    K: np.ndarray, a: np.ndarray, g: np.ndarray, low: np.ndarray, high: np.ndarray, tol: float
) -> Iterator[tuple[int, int]]:
    """Raise the dual until no pair's slopes differ by `tol`. Yields each pair that it changes.

    K is (N, N). The strengths `a` and their gradient `g`, both (N,), are updated in place.

    >>> x, y, a = np.array([0.0, 2.0]), np.array([-1.0, 1.0]), np.zeros(2)
    >>> list(climb(np.outer(x, x), a, y.copy(), *limits(y, 10), 1e-3)), a
    ([(1, 0)], array([-0.5,  0.5]))
    """
    diagonal = K.diagonal().copy()
    # Infinite for an example at its upper or its lower limit, so that it is never chosen.
    at_high = np.where(a < high, 0, np.inf).astype(g.dtype)
    at_low = np.where(a > low, 0, np.inf).astype(g.dtype)

    @lru_cache(256)  # the same few examples come up again and again
    def curvatures(i: int) -> np.ndarray:
        return abs(diagonal - 2 * K[i] + K[i, i]) + 1e-12  # never 0, even for two equal examples

    # Python's own numbers are quicker to work with one at a time, and so are rows in a list.
    lows, highs, rows = low.tolist(), high.tolist(), list(K)
    while True:
        i = int((g - at_high).argmax())  # the strength whose rise gains the most
        slope = g[i] - g - at_low  # of the dual, if i rises and each other one falls
        best_t = slope / curvatures(i)
        j = int((best_t * abs(slope)).argmax())
        if not (slope.item(j) > tol or slope.max() > tol):
            return
        a_i, a_j = a.item(i), a.item(j)
        t = min(best_t.item(j), highs[i] - a_i, a_j - lows[j])
        g -= t * (rows[i] - rows[j])
        for n, new in (i, min(a_i + t, highs[i])), (j, max(a_j - t, lows[j])):
            a[n] = new
            at_high[n] = 0 if new < highs[n] else inf
            at_low[n] = 0 if new > lows[n] else inf
        yield i, j


def bias_and_gap(
    a: np.ndarray, g: np.ndarray, low: np.ndarray, high: np.ndarray
) -> tuple[float, float]:
    """The best bias, and the steepest slope for any pair, which is 0 or less at the optimum."""
    rising, falling = g[a < high].max(), g[a > low].min()
    return float(rising + falling) / 2, float(rising - falling)


def working_set(
    a: np.ndarray, g: np.ndarray, low: np.ndarray, high: np.ndarray, size: int
) -> np.ndarray:
    """Up to `size` examples to work on, when the kernel matrix of them all is too large.

    They are those at a limit whose gradients most favour leaving it, and those between the limits.
    """

    def largest(values: np.ndarray, among: np.ndarray, count: int) -> np.ndarray:
        rows = np.flatnonzero(among)
        return rows[np.argsort(-values[rows], kind="stable")[:count]]

    can_rise, can_fall = a < high, a > low
    free = can_rise & can_fall
    fresh = min(max(200, len(a) // 80, int(free.sum()) // 3), size // 4)
    b, _ = bias_and_gap(a, g, low, high)
    chosen = [
        largest(g, can_rise & ~free, fresh),
        largest(-g, can_fall & ~free, fresh),
        largest(g - b, free, size // 2 - fresh),
        largest(b - g, free, size // 2 - fresh),
    ]
    return np.unique(np.concatenate(chosen))
