"""The hidden Markov model: a Markov chain whose states are seen only through what they emit."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dlkit.backend import Array, array_module, to_device, to_host
from dlkit.nn.errors import ShapeError

STRETCH = 2**18  # the most ways in, over all frames, that are weighed at once


class HMM:
    """A chain of S states. What they emit is left to another model, which supplies the scores.

    `start[j]` is the probability of beginning in state j, and `transitions[i, j]` that of going
    from i to j. With `end`, a path that finishes in j is also multiplied by `end[j]`.

    Both methods take `scores`, (frames, S), whose entry (t, j) is log p(xₜ | state j). With
    `lengths`, those are the frames of several sequences, one after another, which is much quicker
    than a call for each. They compute on the host, and return the kind of array they are given.

    >>> hmm = HMM([1, 0], [[0.5, 0.5], [0, 1]])
    >>> path, log_p = hmm.viterbi(np.log([[0.9, 0.1], [0.6, 0.4], [0.1, 0.9]]))
    >>> path, np.exp(log_p).round(3)
    (array([0, 1, 1]), array([0.162]))
    """

    def __init__(self, start: Any, transitions: Any, end: Any = None) -> None:
        self.start, self.transitions = (to_host(p).astype(float) for p in (start, transitions))
        self.end = np.ones_like(self.start) if end is None else to_host(end).astype(float)
        S = self.start.size
        shapes = self.start.shape, self.transitions.shape, self.end.shape
        if not S or shapes != ((S,), (S, S), (S,)):
            raise ShapeError("For S states, start and end have shape (S,) and transitions (S, S).")
        if not all((p >= 0).all() for p in (self.start, self.transitions, self.end)):
            raise ValueError("start, transitions and end hold probabilities, not their logarithms.")
        if not np.allclose([self.start.sum(), *self.transitions.sum(axis=1)], 1):
            raise ValueError("start, and each row of transitions, must add up to 1.")
        # In speech few states lead to each state, so list only those: column j holds j's sources.
        closed = self.transitions == 0
        self._sources = closed.argsort(axis=0, kind="stable")[: (~closed).sum(axis=0).max()]
        with np.errstate(divide="ignore"):
            self._log_start, self._log_end = np.log(self.start), np.log(self.end)
            self._log_moves = np.log(np.take_along_axis(self.transitions, self._sources, axis=0))

    def log_likelihood(self, scores: Any, lengths: Any = None) -> Array:
        """log p(x) for each sequence, summed over all paths: the forward algorithm."""
        trellis = self._fill(scores, lengths, _log_sum)
        log_p = _log_sum(trellis.last() + self._log_end[:, None])
        return to_device(log_p, array_module(scores))

    def viterbi(self, scores: Any, lengths: Any = None) -> tuple[Array, Array]:
        """The state of each frame on the best path, and log p(x, path) for each sequence."""
        trellis = self._fill(scores, lengths, np.maximum.reduce)
        final = trellis.last() + self._log_end[:, None]
        log_p = final.max(axis=0)
        if np.isneginf(log_p).any():
            raise ValueError(f"No path of this chain can emit sequence {log_p.argmin()}.")
        # Walk back from the best last state, following at each frame the best way in.
        state, path = final.argmax(axis=0)[trellis.order], []
        for before, _ in reversed(trellis.stretches):
            n = before.shape[2]
            j, each = state[:n], np.arange(n)
            for came_from in self._best_ways_in(before)[::-1]:
                path.append(j)
                j = came_from[j, each]
            state = np.concatenate([j, state[n:]])
        states = np.empty(len(trellis.frames), int)
        states[trellis.frames] = np.concatenate([state, *reversed(path)])
        return to_device(states, array_module(scores)), to_device(log_p, array_module(scores))

    def _fill(self, scores: Any, lengths: Any, combine: Callable[[Array], Array]) -> "_Trellis":
        """Score each state at each frame by the best of the paths into it, or by their sum."""
        trellis = _Trellis(to_host(scores), lengths, *self._sources.shape)
        trellis.first += self._log_start[:, None]
        log_moves, earlier = self._log_moves[..., None], trellis.first
        for before, now in trellis.stretches:
            before[0] = earlier[:, : now.shape[2]]
            for last, step in zip(before, now, strict=True):
                ways_in = last.take(self._sources, axis=0)
                ways_in += log_moves
                step += combine(ways_in)
            earlier = now[-1]
        return trellis

    def _best_ways_in(self, before: np.ndarray) -> np.ndarray:
        """Given scores (frames, S, n): the best state from which to reach each state next."""
        ways_in = before.take(self._sources, axis=1) + self._log_moves[..., None]
        return self._sources[ways_in.argmax(axis=1), np.arange(len(self.start))[:, None]]

    def __repr__(self) -> str:
        return f"HMM({len(self.start)} states)"


class _Trellis:
    """The scores by time. A frame is (S, n), for the n sequences that last that long.

    The sequences are sorted, the longest first, so one step of NumPy advances them all. The frames
    after the `first` come in `stretches` with one n. Each is a pair of views (frames, S, n) of one
    array: the frames one step before, and the frames themselves.
    """

    def __init__(self, scores: np.ndarray, lengths: Any, ways: int, S: int) -> None:
        if scores.ndim != 2 or scores.shape[1] != S or not len(scores):
            raise ShapeError(f"The scores must have shape (frames, {S}), not {scores.shape}.")
        if not scores.max() < np.inf:
            raise ValueError("The scores hold NaN or +infinity.")
        lengths = np.array([len(scores)]) if lengths is None else to_host(lengths)
        if lengths.dtype.kind not in "iu" or lengths.sum() != len(scores) or lengths.min() < 1:
            raise ValueError(f"lengths must be positive integers that add up to {len(scores)}.")
        lengths = lengths.astype(int)
        self.order = np.argsort(-lengths, kind="stable")
        starts = (lengths.cumsum() - lengths)[self.order]
        self.first = scores[starts].T.astype(float, order="C")
        self.stretches: list[tuple[np.ndarray, np.ndarray]] = []
        frames, t, ends = [starts], 1, lengths[self.order]
        while n := np.count_nonzero(ends > t):
            stop = int(min(ends[n - 1], t + 1 + STRETCH // (ways * S * n)))
            rows = np.arange(t - 1, stop)[:, None] + starts[:n]
            both = scores[rows].swapaxes(1, 2).astype(float, order="C")
            self.stretches.append((both[:-1], both[1:]))
            frames.append(rows[1:].ravel())
            t = stop
        self.frames = np.concatenate(frames)

    def last(self) -> np.ndarray:
        """(S, N): the last frame of each sequence, in the caller's order."""
        last = self.first.copy()
        for _, now in self.stretches:
            last[:, : now.shape[2]] = now[-1]
        return last[:, self.order.argsort()]


def _log_sum(a: np.ndarray) -> np.ndarray:
    """log Σ exp(a) over the first axis, with neither overflow nor underflow."""
    if a.size < 128:  # one call of a slow function is then quicker than several of quick ones
        return np.logaddexp.reduce(a)
    top = a.max(axis=0)
    # Terms 50 below the largest add nothing, and the exponentials of tinier ones are slow.
    terms = np.exp(np.maximum(a - np.maximum(top, -1e300), -50))
    return top + np.log(terms.sum(axis=0))
