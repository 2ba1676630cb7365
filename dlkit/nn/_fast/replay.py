"""Repeating a training step on a GPU without Python.

Python takes longer to launch a small kernel than a GPU takes to run it. But the steps of an epoch
all launch the same kernels, so one step is recorded, and the others play that recording.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from dlkit.backend import array_module
from dlkit.nn._fast import graphs

FEWEST_STEPS = 8  # in an epoch; with fewer, recording takes longer than it saves


class Replay:
    """`function`, recorded the second time running that it is called in one way.

    Array arguments may hold new values at each call. Any other argument that changes ends the
    recording. The function must keep its state in arrays on the GPU, and change them in place,
    since its Python no longer runs. What it returns is overwritten by the next call.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.forget()

    def forget(self) -> None:
        """Drop the recording, because something that the function reads may have changed."""
        self.args: list[Any] = []
        self.options: dict[str, Any] = {}
        self.launch: Callable[[], Any] | None = None
        self.tried = False

    def __call__(self, *args: Any, **options: Any) -> Any:
        before, now = [*self.args, *self.options.values()], [*args, *options.values()]
        if len(now) != len(before) or not all(map(_is_alike, now, before)):
            self.forget()
            self.args, self.options = list(args), options
        elif not self.tried:  # the first call has compiled the kernels, and made any state
            self.tried = True
            self.args = [arg.copy() if _is_on_gpu(arg) else arg for arg in args]
            with suppress(Exception):  # then it is called as usual, which shows any real error
                self.launch = graphs.record(lambda: self.function(*self.args, **options))
        if self.launch is None:
            return self.function(*args, **options)
        for own, arg in zip(self.args, args, strict=True):
            if own is not arg and _is_on_gpu(arg):
                own[...] = arg
        return self.launch()


def is_dlkits(code: Any) -> bool:
    """Whether a function, or a method and its object, are those of `nn` or `models`.

    A user's may count, print or draw on the host, and a recording would skip that.
    """
    owner = getattr(code, "__self__", code)
    homes = getattr(code, "__module__", ""), getattr(owner, "__module__", "")
    return all(str(home).startswith(("dlkit.nn.", "dlkit.models.")) for home in homes)


def _is_on_gpu(arg: Any) -> bool:
    return array_module(arg) is not np


def _is_alike(new: Any, old: Any) -> bool:
    if new is old or type(new) is not type(old):
        return new is old
    if _is_on_gpu(new):
        return new.shape == old.shape and new.dtype == old.dtype
    return isinstance(new, (int, float)) and new == old
