"""Where the numbers of a batch of images lie in memory.

Layers always pass each other (N, C, H, W) arrays. NumPy is fast only along the last axis in memory,
and a row of a small image is too short, so the kernels keep the batch there instead. What they
return is an (N, C, H, W) view of that memory: the layout exists only in the strides.
"""

from math import inf
from typing import Any

import numpy as np

from dlkit.backend import Array, array_module

Pair = tuple[int, int]

# This line makes Linux's allocator, glibc, reuse memory. By default it hands each large freed array
# back to the system, and the next step pays a page fault for every 4 KiB of it. Once it has seen
# a block of this size freed, it keeps smaller ones for reuse (M_MMAP_THRESHOLD in mallopt(3)). So
# the kernels need no scratch arrays of their own. The block is never written to, and costs nothing.
np.empty(31 * 2**20, np.uint8)


def same_type(a: Array, b: Array) -> tuple[Array, Array]:
    """Both in float64, if either is."""
    if a.dtype == b.dtype:
        return a, b
    dtype = np.promote_types(a.dtype, b.dtype)
    return a.astype(dtype, copy=False), b.astype(dtype, copy=False)


def batch_last(x: Array) -> Array:
    """View (N, C, H, W) as (W, C, H, N)."""
    return x.transpose(3, 1, 2, 0)


def batch_first(x: Array) -> Array:
    """View (W, C, H, N) as (N, C, H, W)."""
    return x.transpose(3, 1, 2, 0)


def laid_out_like(a: Array, other: Array) -> Array:
    """`a` in the layout of `other`, copied if need be. NumPy is slow to combine two layouts.

    CuPy puts every result in C order, so on a GPU the copy would gain nothing.
    """
    if not isinstance(a, np.ndarray) or a.strides == other.strides or a.ndim < 3:
        return a
    if _fastest_axis(a) == _fastest_axis(other):
        return a
    copy = np.empty_like(other, dtype=a.dtype)
    copy[...] = a
    return copy


def empty_laid_out_like(other: Array, shape: tuple[int, ...], dtype: Any) -> Array:
    """An array of another `shape`, not yet filled, in the layout of `other`."""
    if type(other) is np.ndarray:
        return np.empty_like(other, dtype, shape=shape)
    # CuPy 13.3's empty_like(..., shape=) can allocate the size of `other`, which is too little.
    order = memory_order(other)
    empty = array_module(other).empty([shape[axis] for axis in order], dtype)
    return empty.transpose([order.index(axis) for axis in range(len(order))])


def memory_order(a: Array) -> list[int]:
    """The axes of `a`, from the slowest in memory to the fastest."""
    strides = a.strides
    return sorted(range(a.ndim), key=lambda axis: -abs(strides[axis]))


def _fastest_axis(a: Array) -> int:
    steps = [abs(step) if n > 1 else inf for n, step in zip(a.shape, a.strides, strict=True)]
    return steps.index(min(steps))


def padded(a: Array, shape: tuple[int, ...], start: tuple[int, ...], fill: float = 0) -> Array:
    """A C-contiguous array of `shape` that holds `a` from the index `start`, and `fill` around it.

    It may be `a` itself, so it is only to be read.
    """
    xp = array_module(a)
    if shape == a.shape:
        return xp.ascontiguousarray(a)
    out = xp.full(shape, fill, a.dtype) if fill else xp.zeros(shape, a.dtype)
    out[tuple([slice(i, i + n) for i, n in zip(start, a.shape, strict=True)])] = a
    return out


def strided(a: Array, shape: tuple[int, ...], strides: tuple[int, ...]) -> Array:
    """View `a` through other strides, which may overlap. On a CPU, `a` must be C-contiguous."""
    if type(a) is np.ndarray:
        return np.ndarray(shape, a.dtype, a, 0, strides)  # checks its bounds, and is quicker
    return array_module(a).lib.stride_tricks.as_strided(a, shape, strides)


def window_count(length: int, size: int, step: int, padding: int = 0) -> int:
    """How many windows of `size`, `step` apart, fit into `length` padded at both ends."""
    return (length + 2 * padding - size) // step + 1


def taps(a: Array, axis: int, size: int, step: int) -> list[Array]:
    """One view for each place in a window: view j holds element j of every window along `axis`."""
    span = a.shape[axis] - size + 1
    before = (slice(None),) * axis
    return [a[(*before, slice(j, j + span, step))] for j in range(size)]
