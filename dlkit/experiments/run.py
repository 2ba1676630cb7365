"""What one seed of an experiment works with: its size, its data, and places to keep its work."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, TypeVar

import dlkit
from dlkit import data, resources
from dlkit.progress import progress_bar

T = TypeVar("T")

#: `tiny` only shows that the code runs; `default` suits two cores; `paper` is as published.
Size = Literal["tiny", "default", "paper"]

SAVE_EVERY = 30  # seconds: the most work that an interruption of `repeat` loses


@dataclass(frozen=True)
class Run:
    """One seed of an experiment. With no `folder` nothing is stored, which is how chapters run.

    What is stored must be something that `dlkit.save` can hold.
    """

    seed: int = 0
    size: Size = "tiny"
    folder: Path | None = None
    progress: bool = False
    common_folder: Path | None = None

    def common(self) -> "Run":
        """The run for work that draws no random numbers, which all the seeds can share."""
        return replace(self, folder=self.common_folder)

    def choose(self, *, tiny: T, default: T, paper: T | None = None) -> T:
        """The setting for this run's size. Without `paper`, the default is the published one."""
        if self.size == "tiny":
            return tiny
        return paper if self.size == "paper" and paper is not None else default

    def mnist(self) -> tuple[data.Dataset, data.Dataset]:
        """The full MNIST, or for a tiny run 600 and 200 digits of the sample."""
        if self.size != "tiny":
            return data.mnist()
        train, test = data.mnist_sample()
        return train[:600], test[:200]

    def checkpoint(self, name: str) -> Path | None:
        """A file for `nn.fit(checkpoint=...)`."""
        return self.folder / f"{name}.safetensors" if self.folder else None

    def once(self, name: str, make: Callable[[], T]) -> T:
        """`make()`, or what it returned before an interruption."""
        path = self.checkpoint(name)
        if path and path.exists():
            return dlkit.load(path)
        made = make()
        if path:
            dlkit.save(made, path)
        return made

    def repeat(self, name: str, state: T, step: Callable[[T, int], object], times: int) -> T:
        """Call `step(state, i)` for i = 0, 1, ..., resuming where an earlier call was interrupted.

        `step` changes `state` in place. Use the state that is returned: it may be a loaded one.
        """
        path, done = self.checkpoint(name), 0
        if path and path.exists():
            done, state = dlkit.load(path)
        saved = time.monotonic()
        for i in progress_bar(
            range(done, times),
            total=times,
            initial=done,
            description=name,
            show=self.progress,
            leave=False,
        ):
            step(state, i)
            if path and (i + 1 == times or time.monotonic() - saved > SAVE_EVERY):
                dlkit.save((i + 1, state), path)
                saved = time.monotonic()
        return state

    def ship(self, name: str, model: Any) -> None:
        """Store `model` as float16. The first seed's goes to `weights/`, beside the record."""
        if self.folder:
            dlkit.save(model, self.folder / "weights" / f"{name}.safetensors", half=True)


def shipped(name: str) -> Any:
    """A model from one of the book's full-size runs, for what a chapter has no time to train."""
    return dlkit.load(resources.WEIGHTS / f"{name}.safetensors")
