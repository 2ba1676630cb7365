"""Pooling, along the width and then along the height, in whatever layout the input has.

The results are those of `definitions.max_pool` and `definitions.mean_pool`.
"""

from functools import reduce
from typing import NamedTuple

import numpy as np

from dlkit.backend import Array, array_module
from dlkit.nn._fast import tiles
from dlkit.nn._fast.layout import (
    Pair,
    batch_first,
    batch_last,
    empty_laid_out_like,
    laid_out_like,
    taps,
)

WIDTH, HEIGHT = 0, 2  # of a (W, C, H, N) view


class Window(NamedTuple):
    """A pooling window, each part as (height, width)."""

    size: Pair
    stride: Pair
    padding: Pair


class Winners(NamedTuple):
    """What `max_pool` leaves for `max_pool_backward`."""

    input_shape: tuple[int, ...]
    y: Array
    rose_across: list[Array]  # for each column of a window but the first: is it a new maximum?
    rose_down: list[Array]  # the same for its rows


class TileWinners(NamedTuple):
    """The same, if it used `tiles.py`."""

    input_shape: tuple[int, ...]
    places: Array


def max_pool(
    x: Array, window: Window, find_winners: bool = True
) -> tuple[Array, Winners | TileWinners]:
    """The largest value in each window of x (N, C, H, W), and where it was.

    Of equal values the first in reading order wins, as in PyTorch. That is why the width goes
    first: it finds each row's leftmost maximum, and the topmost of the largest of those wins.
    """
    (kh, kw), (sh, sw), padding = window
    if not isinstance(x, np.ndarray) and (sh, sw) == (kh, kw) and padding == (0, 0):
        y, places = tiles.forward(x, window.size, find_winners)
        return y, TileWinners(x.shape, places)
    image = _pad(batch_last(x), padding, -np.inf)
    across, rose_across = _running_max(taps(image, WIDTH, kw, sw), find_winners)
    y, rose_down = _running_max(taps(across, HEIGHT, kh, sh), find_winners)
    return batch_first(y), Winners(image.shape, y, rose_across, rose_down)


def max_pool_backward(dy: Array, window: Window, winners: Winners | TileWinners) -> Array:
    """Send each element of dy to the one input that won its window."""
    if isinstance(winners, TileWinners):
        return tiles.backward(dy, window.size, winners.places, winners.input_shape)
    (kh, kw), (sh, sw), padding = window
    (W, C, H, N), y, rose_across, rose_down = winners
    dy = laid_out_like(batch_last(dy), y)
    d_across = _to_last_rise(dy, rose_down, (len(y), C, H, N), HEIGHT, kh, sh)
    d_image = _to_last_rise(d_across, rose_across, (W, C, H, N), WIDTH, kw, sw)
    return batch_first(_crop(d_image, padding))


def mean_pool(x: Array, window: Window) -> Array:
    """The mean of each window of x (N, C, H, W). Padding counts as zeros."""
    (kh, kw), (sh, sw), padding = window
    add = array_module(x).add
    across = reduce(add, taps(_pad(batch_last(x), padding, 0), WIDTH, kw, sw))
    return batch_first(reduce(add, taps(across, HEIGHT, kh, sh)) * (1 / (kh * kw)))


def mean_pool_backward(dy: Array, window: Window, x: Array) -> Array:
    """Share each element of dy equally among the inputs of its window."""
    (kh, kw), (sh, sw), (ph, pw) = window
    N, C, H, W = x.shape
    image, share = batch_last(x), batch_last(dy) * (1 / (kh * kw))
    d_across = _spread(share, image, (len(share), C, H + 2 * ph, N), HEIGHT, kh, sh)
    d_image = _spread(d_across, image, (W + 2 * pw, C, H + 2 * ph, N), WIDTH, kw, sw)
    return batch_first(_crop(d_image, window.padding))


def _running_max(values: list[Array], find_rises: bool) -> tuple[Array, list[Array]]:
    """The maximum of the arrays, and for each after the first, where it beat all before it."""
    xp = array_module(values[0])
    best, rose = values[0], []
    for value in values[1:]:
        if find_rises:
            rose.append(value > best)
        best = xp.maximum(best, value)
    return (best if len(values) > 1 else best.copy(order="K")), rose


def _to_last_rise(
    dy: Array, rose: list[Array], shape: tuple[int, ...], axis: int, size: int, step: int
) -> Array:
    """Send dy to each window's maximum: the last place that set a new one, or else the first."""
    xp = array_module(dy)
    dx = empty_laid_out_like(dy, shape, dy.dtype)
    if size == step == 2 and shape[axis] % 2 == 0:  # each input is written exactly once
        first, second = taps(dx, axis, 2, 2)
        xp.multiply(dy, rose[0], out=second)
        xp.subtract(dy, second, out=first)
        return dx
    dx[...] = 0
    first, *others = taps(dx, axis, size, step)
    for place, here in zip(reversed(others), reversed(rose), strict=True):
        won = dy * here
        place += won
        dy = dy - won
    first += dy
    return dx


def _spread(
    dy: Array, like: Array, shape: tuple[int, ...], axis: int, size: int, step: int
) -> Array:
    """Add dy to every place of its window along one axis."""
    tiled = size == step and shape[axis] % size == 0  # each input is written exactly once
    dx = empty_laid_out_like(like, shape, dy.dtype)
    if not tiled:
        dx[...] = 0
    for place in taps(dx, axis, size, step):
        if tiled:
            place[...] = dy
        else:
            place += dy
    return dx


def _pad(image: Array, padding: Pair, fill: float) -> Array:
    if padding == (0, 0):
        return image
    W, C, H, N = image.shape
    shape = (W + 2 * padding[1], C, H + 2 * padding[0], N)
    out = empty_laid_out_like(image, shape, image.dtype)
    out[...] = fill
    _crop(out, padding)[...] = image
    return out


def _crop(image: Array, padding: Pair) -> Array:
    ph, pw = padding
    return image[pw : image.shape[WIDTH] - pw, :, ph : image.shape[HEIGHT] - ph]
