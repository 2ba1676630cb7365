"""The parts of an epoch: its random numbers, its batches, its loss, and a guard for Ctrl-C."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np

from dlkit.backend import Array, Generator, array_module, generator, to_device
from dlkit.nn.errors import ShapeError, require_counts

History: TypeAlias = dict[str, list[float]]


def epoch_generators(seed: int, epoch: int, xp: Any) -> tuple[Generator, Generator]:
    """An epoch's two generators: one on the host for the order, one on the device for noise.

    They depend on nothing that came before, so a resumed run draws what an unbroken one would.
    """
    if not isinstance(seed, (int, np.integer)) or seed < 0:
        raise ValueError(f"seed must be a whole number of at least 0, not {seed!r}.")
    return np.random.default_rng([seed, epoch, 0]), generator([seed, epoch, 1], xp)


def batches(*arrays: Array, batch_size: int, rng: Generator = None) -> Iterator[tuple[Array, ...]]:
    """The arrays' rows, `batch_size` at a time, shuffled if given a NumPy generator.

    >>> [x.tolist() for (x,) in batches(np.arange(5), batch_size=2)]
    [[0, 1], [2, 3], [4]]
    """
    count = len(arrays[0])
    require_counts(batch_size=batch_size)
    if any(len(array) != count for array in arrays):
        raise ShapeError(f"The arrays differ in length: {[len(array) for array in arrays]}.")
    order = None if rng is None else to_device(rng.permutation(count), array_module(arrays[0]))
    # Picking shuffled rows has a fixed cost, so pick several small batches at once and slice them.
    numbers = 2**16 if array_module(arrays[0]) is np else 2**22
    block = batch_size * max(1, numbers // max(batch_size * arrays[0][:1].size, 1))
    for start in range(0, count, block):
        rows = slice(start, start + block)
        gathered = [array[rows if order is None else order[rows]] for array in arrays]
        starts = range(0, len(gathered[0]), batch_size)
        yield from zip(*([a[i : i + batch_size] for i in starts] for a in gathered), strict=True)


class EpochLoss:
    """An epoch's loss. It is added up on the device, so that no step waits to read it."""

    def __init__(self, loss: Callable[..., Any]) -> None:
        self.is_mean = getattr(loss, "reduction", "mean") == "mean"
        self.sum: Any = np.float64(0)
        self.examples = 0

    def add(self, value: Array, examples: int) -> None:
        self.sum = (value * examples if self.is_mean else value) + self.sum
        self.examples += examples

    def read(self) -> float:
        return float(self.sum) / (self.examples if self.is_mean else 1)


def should_stop(callbacks: Iterable[Callable[..., Any]], model: Any, history: History) -> bool:
    """Call every callback. Only True means stop, and not whatever else a lambda may return."""
    answers = [callback(model, history) for callback in callbacks]
    return any(answer is True or answer is np.True_ for answer in answers)


class Uninterrupted:
    """A `with` block that Ctrl-C waits for. It takes effect inside `guard_updates`."""

    inside = interrupted = False

    def __enter__(self) -> None:
        self.inside = True

    def __exit__(self, *exception: Any) -> None:
        self.inside = False
        if self.interrupted:
            raise KeyboardInterrupt

    def on_interrupt(self, *signal_and_frame: Any) -> None:
        if not self.inside:
            raise KeyboardInterrupt
        self.interrupted = True


@contextmanager
def guard_updates() -> Iterator[Uninterrupted]:
    """Give an `Uninterrupted` to put round each update, so that none is ever left half done."""
    block = Uninterrupted()
    # Only the main thread may set a handler, and one that the user has set is left alone.
    ours = (
        threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    )
    try:
        if ours:
            signal.signal(signal.SIGINT, block.on_interrupt)
        yield block
    finally:
        if ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)
