"""The one loop over epochs. Each trainer writes its own step inside it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from math import isfinite
from typing import Any, Self

import numpy as np

from dlkit.backend import Array, array_module
from dlkit.nn._loop.epochs import History, batches, epoch_generators, guard_updates, should_stop
from dlkit.nn.errors import DivergenceError
from dlkit.nn.parameter import Buffer, Parameter
from dlkit.progress import progress_bar


class EpochLoop:
    """Epochs with a progress bar, seeded noise, callbacks, and guards for Ctrl-C and divergence.

        with EpochLoop(model, parameters, history, epochs=10, steps=...) as loop:
            for epoch in loop:
                for (v,) in loop.batches(x, batch_size=100):
                    change = ...  # any noise comes from loop.rng
                    with loop.uninterrupted:
                        ...  # change the weights
                loop.finish_epoch(error=...)

    Args:
        model: what the callbacks are given, with the history.
        parameters: what to watch for divergence, and to put back after it.
        history: the lists to which `finish_epoch` adds the scores.
        epochs: how many to run now.
        done: how many came before. The epochs are numbered from this.
        steps: the batches in one epoch. Leave it out if the trainer does not call `batches`.
        seed: with the epoch's number, it decides the order of the examples and `rng`.
        description: the label of the progress bar.
        name, advice: the subject of the message about divergence, and the remedy in it.
        forget: called after divergence, to drop whatever else is spoilt, such as velocities.
    """

    def __init__(
        self,
        model: Any,
        parameters: Iterable[Parameter],
        history: History,
        *,
        epochs: int,
        done: int = 0,
        steps: int | None = None,
        seed: int = 0,
        callbacks: Sequence[Callable[..., Any]] = (),
        progress: bool = True,
        description: str = "Training",
        name: str = "Training",
        advice: str = "Lower the learning rate, or scale the inputs to about 1.",
        forget: Callable[[], Any] = lambda: None,
    ) -> None:
        self.model, self.parameters, self.history = model, list(parameters), history
        self.done, self.end, self.steps, self.seed = done, done + epochs, steps, seed
        self.callbacks, self.progress, self.description = callbacks, progress, description
        self.name, self.advice, self.forget = name, advice, forget
        self.xp = array_module(self.parameters[0].data) if self.parameters else np
        self.stopped = False
        self._first = done
        self._weights = [p for p in self.parameters if not isinstance(p, Buffer)]
        self._entered: list[Any] = []  # this epoch's context managers

    def __enter__(self) -> Self:
        steps = self.steps or 1
        self._bar = progress_bar(
            total=(self.end - self._first) * steps,
            initial=(self.done - self._first) * steps,  # above 0 after a checkpoint is resumed
            description=self.description,
            unit="step" if self.steps else "epoch",
            show=self.progress,
        )
        self._whole_run = ExitStack()
        self._whole_run.enter_context(self._bar)
        self.uninterrupted = self._whole_run.enter_context(guard_updates())
        self._whole_run.callback(self._leave_epoch)
        return self

    def __exit__(self, *exception: Any) -> None:
        self._whole_run.close()

    def __iter__(self) -> Iterator[int]:
        while self.done < self.end and not self.stopped:
            self._start_epoch()
            yield self.done
            self.done += 1
            self._end_epoch()

    def batches(
        self, *arrays: Array, batch_size: int, shuffle: bool = True
    ) -> Iterator[tuple[Array, ...]]:
        """This epoch's batches. Each one moves the progress bar on."""
        for batch in batches(*arrays, batch_size=batch_size, rng=self._order if shuffle else None):
            yield batch
            self._bar.update()

    def finish_epoch(self, **scores: float) -> None:
        """Add the scores to the history. If training has diverged, undo the epoch and raise."""
        self.check_finite(*scores.values())
        self.record(scores)

    def check_finite(self, *scores: float) -> None:
        """If a score or a weight is NaN or infinite, undo the epoch and raise `DivergenceError`."""
        # One NaN or infinity spoils the whole sum, so a GPU is asked only once.
        total = sum([p.data.sum() for p in self._weights])
        if isfinite(float(total)) and all(map(isfinite, scores)):
            return
        for parameter, values in self._before.items():
            parameter.data = values
        self.forget()
        raise DivergenceError(
            f"{self.name} diverged in epoch {self.done + 1}: the loss or the weights became "
            f"infinite or NaN. {self.advice} The weights are back to where that epoch began.",
            self.history,
        )

    def record(self, scores: dict[str, float]) -> None:
        """Add the scores to the history, and show them beside the progress bar."""
        for name, score in scores.items():
            self.history.setdefault(name, []).append(score)
        self._bar.set_postfix({"epoch": self.done + 1} | scores, refresh=False)

    def _epoch_number(self) -> int:
        return self.done

    def _start_epoch(self) -> None:
        self._before = {p: p.data.copy() for p in self.parameters}
        self._order, self.rng = epoch_generators(self.seed, self._epoch_number(), self.xp)
        # NumPy would warn of each overflow. `check_finite` reports it once, with the remedy.
        self._enter_for_epoch(np.errstate(all="ignore"))

    def _enter_for_epoch(self, block: Any) -> None:
        # An epoch may be one small step, beside which an ExitStack of its own would be slow.
        block.__enter__()
        self._entered += [block]

    def _leave_epoch(self) -> None:
        while self._entered:
            self._entered.pop().__exit__(None, None, None)

    def _end_epoch(self) -> None:
        self._leave_epoch()
        if not self.steps:
            self._bar.update()
        if self.callbacks:
            self.stopped |= should_stop(self.callbacks, self.model, self.history)
