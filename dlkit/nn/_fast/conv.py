"""Convolution and its gradients, by whichever method is quicker for the shape and the device.

The results are those of `definitions.conv2d` and `definitions.conv2d_backward`.
"""

from math import ceil
from types import ModuleType
from typing import NamedTuple

import numpy as np

from dlkit.backend import Array
from dlkit.nn._fast import patches, strips, winograd
from dlkit.nn._fast.layout import Pair, laid_out_like, same_type, window_count

#: Winograd's rounding can change the sign of a smaller bias, given outputs of up to about 10.
FAINT_BIAS = 1e-4


class Saved(NamedTuple):
    """What `convolve` leaves for `convolve_backward`."""

    x: Array
    stride: Pair
    padding: Pair
    method: ModuleType
    rearranged: Array  # x, in the form that the method multiplies


def convolve(
    x: Array, weight: Array, bias: Array | None, stride: Pair, padding: Pair
) -> tuple[Array, Saved]:
    """Slide filters (O, C / groups, kh, kw) over x (N, C, H, W), giving (N, O, H_out, W_out)."""
    x, weight = same_type(x, weight)
    method: ModuleType = strips if isinstance(x, np.ndarray) else patches
    suits = _suits_winograd(x, weight, stride, padding)
    if suits and not _may_be_exactly_zero(x, weight, bias, padding):
        method = winograd
        y, rearranged = winograd.forward(x, weight, bias, padding)
    else:
        y, rearranged = method.forward(x, weight, bias, stride, padding)
    return y, Saved(x, stride, padding, method, rearranged)


def convolve_backward(
    dy: Array, weight: Array, saved: Saved, need_dx: bool
) -> tuple[Array | None, Array, Array]:
    """dx (None unless needed), dW and db."""
    x, stride, padding, method, rearranged = saved
    size = x.shape[2:] if need_dx else None
    if method is winograd:
        dx, dW, db = winograd.backward(dy, rearranged, weight, padding, size)
    else:
        dx, dW, db = method.backward(dy, rearranged, weight, stride, padding, size)
    # The layer before this one combines dx with x, which is quickest if they share a layout.
    return (None if dx is None else laid_out_like(dx, x)), dW, db


def _may_be_exactly_zero(x: Array, weight: Array, bias: Array | None, padding: Pair) -> bool:
    """Whether some output may be a sum of zeros, as over a blank background with a bias of 0.

    A direct sum then gives exactly 0. Winograd's method mixes in the neighbouring pixels and
    cancels them only up to rounding, so a ReLU would be on at half of those places.
    """
    if bias is not None and abs(bias).min() > FAINT_BIAS:
        return False
    if max(padding) >= weight.shape[2]:  # a window can lie wholly in the padding
        return True
    # If some weights are 0, a window can come to nothing though other channels are not blank.
    return not (x.any(axis=1).all() if weight.all() else x.all())


def _suits_winograd(x: Array, weight: Array, stride: Pair, padding: Pair) -> bool:
    """Whether the method applies, on a CPU, and is the cheaper one."""
    N, channels, H, W = x.shape
    O, C, k, kw = weight.shape
    if not (isinstance(x, np.ndarray) and stride == (1, 1) and channels == C and 3 <= k == kw <= 5):
        return False
    rows, columns = window_count(H, k, 1, padding[0]), window_count(W, k, 1, padding[1])
    tiles = N * ceil(rows / winograd.TILE) * ceil(columns / winograd.TILE)
    # Costs are in multiplications. The two constants are measured: what it takes to transform one
    # number, and to make the extra calls.
    at_each_point = tiles * (C * O + 14 * (C + O)) + C * O * k * k
    cost = (winograd.TILE + k - 1) ** 2 * at_each_point + 400_000
    return cost < N * rows * columns * C * O * k * k
