"""CUDA graphs for the stand-in: a recording repeats the array operations, but not the Python."""

from dataclasses import replace
from functools import wraps

import numpy as np

from tests.cupy_kernels import transfers, work

tapes = []


def recordable(operation):
    @wraps(operation)
    def call(*args, **kwargs):
        result = operation(*args, **kwargs)
        if tapes:
            tapes[-1].append((operation, args, kwargs, result))
        return result

    return call


def record(function):
    """`graphs.record`. The stand-in cannot put work off, so the first launch finds it done."""
    tape, before = [], replace(transfers)
    tapes.append(tape)
    try:
        result = function()
    finally:
        tapes.pop()
    if transfers != before:
        raise RuntimeError("A graph cannot hold a transfer between the host and the device.")
    is_first = iter([True])

    def launch():
        if not next(is_first, False):
            start = work.launches
            for operation, args, kwargs, old in tape:
                _refill(old, operation(*args, **kwargs))
            work.saved += work.launches - start - 1
        return result

    return launch


def _refill(old, new):
    if isinstance(old, (tuple, list)):
        for pair in zip(old, new, strict=True):
            _refill(*pair)
    elif hasattr(old, "_values") and not np.may_share_memory(old._values, new._values):
        old._values[...] = new._values
