"""The loops over time of the Elman layer and the two LSTMs.

A step is a few microseconds of arithmetic, so what counts is the number of array operations in it.
The state hₜ₋₁, the input xₜ and a row of ones are stacked, which makes Wxₜ + Uhₜ₋₁ + b a single
product with the matrix [U W b]. Whatever need not wait for the step before is done for all steps
at once. Arrays are (T, features, N), so each gate of each step is one contiguous block.
"""

from typing import NamedTuple

import numpy as np

from dlkit.backend import Array, array_module
from dlkit.nn._fast.layout import same_type


class Gradients(NamedTuple):
    """∂L/∂ of a recurrent layer's input (N, T, d), input weights, recurrent weights and bias."""

    dx: Array | None
    dW: Array
    dU: Array
    db: Array


def elman(x: Array, W: Array, U: Array, b: Array, nonlinearity: str) -> tuple[Array, Array]:
    """hₜ = f(Wxₜ + Uhₜ₋₁ + b) for x (N, T, d). Gives h (N, T, H), and the stack for `backward`."""
    xp = array_module(x)
    H = len(U)
    x, matrix = same_type(x, xp.concatenate([U, W, b[:, None]], axis=1))
    stack = _stack(x, H)
    zeros = xp.zeros_like(stack[0, :H])
    for before, h in zip(stack[:-1], stack[1:, :H], strict=True):
        xp.dot(matrix, before, out=h)
        if nonlinearity == "tanh":
            xp.tanh(h, out=h)
        elif nonlinearity == "relu":
            xp.maximum(h, zeros, out=h)
        else:
            h[...] = 0.5 + 0.5 * xp.tanh(0.5 * h)  # the sigmoid, in a form that cannot overflow
    return stack[1:, :H].transpose(2, 0, 1), stack


def elman_backward(
    dy: Array, stack: Array, W: Array, U: Array, nonlinearity: str, need_dx: bool
) -> Gradients:
    """Back-propagation through time: δₜ = f′ ⊙ (dyₜ + Uᵀδₜ₊₁)."""
    xp = array_module(dy)
    h = stack[1:, : len(U)]
    if nonlinearity == "relu":
        deltas = (h > 0).astype(h.dtype)
    else:
        deltas = h * h
        xp.subtract(1 if nonlinearity == "tanh" else h, deltas, out=deltas)

    dy = xp.ascontiguousarray(dy.transpose(1, 2, 0))
    back, dh = xp.ascontiguousarray(U.T, h.dtype), xp.zeros_like(deltas[0])
    for delta, from_above in zip(deltas[::-1], dy[::-1], strict=True):
        dh += from_above
        delta *= dh  # it held the derivative f′ until now
        xp.dot(back, delta, out=dh)
    return _sum_over_time(deltas, stack, W, need_dx)


class Cells(NamedTuple):
    """What `lstm` leaves for `lstm_backward`."""

    stack: Array
    gates: Array  # (T + 1, 5, H, N): o, i, f, g and the cell before the step
    terms: Array  # (T, 2, H, N): i ⊙ g and f ⊙ cₜ₋₁
    squashed: Array  # (T, H, N): tanh(cₜ)


def lstm(x: Array, W: Array, U: Array, b: Array) -> tuple[Array, Cells]:
    """cₜ = f ⊙ cₜ₋₁ + i ⊙ g and hₜ = o ⊙ tanh(cₜ), for x (N, T, d). Rows go i, f, g, o."""
    xp = array_module(x)
    (N, T, _), H = x.shape, U.shape[1]
    x, matrix = same_type(x, xp.concatenate([U, W, b[:, None]], axis=1))
    stack = _stack(x, H, _empty_steps((T + 1, H + x.shape[2] + 1, N), x))
    # With o moved to the front the three sigmoids lie together. σ(z) = ½ + ½ tanh(z / 2), so once
    # their weights are halved, one tanh serves all four gates.
    matrix = xp.roll(matrix, H, axis=0).reshape(4, H, -1)
    matrix[:3] *= 0.5
    half = xp.full((), 0.5, x.dtype)

    gates = xp.empty((T + 1, 5, H, N), x.dtype)
    terms, squashed = xp.empty((T, 2, H, N), x.dtype), xp.empty((T, H, N), x.dtype)
    gates[0, 4] = 0
    sums = gates[:, :4]
    if xp is not np:  # a CPU is quicker with a product for each gate, and a GPU with one for all
        matrix, sums = matrix.reshape(4 * H, -1), sums.reshape(T + 1, 4 * H, N)
    for t in range(T):
        now, term, c, tanh_c = gates[t], terms[t], gates[t + 1, 4], squashed[t]
        z, sigmoids = sums[t], now[:3]
        xp.matmul(matrix, stack[t], out=z)
        xp.tanh(z, out=z)
        sigmoids *= half
        sigmoids += half
        xp.multiply(now[1:3], now[3:], out=term)
        xp.add(term[0], term[1], out=c)
        xp.tanh(c, out=tanh_c)
        xp.multiply(now[0], tanh_c, out=stack[t + 1, :H])
    return stack[1:, :H].transpose(2, 0, 1), Cells(stack, gates, terms, squashed)


def lstm_backward(dy: Array, cells: Cells, W: Array, U: Array, need_dx: bool) -> Gradients:
    """Back-propagation through time, along both the state h and the cell c."""
    xp = array_module(dy)
    stack, gates, terms, squashed = cells
    T, H, N = squashed.shape
    h = stack[1:, :H]
    o, i, f, g = (gates[:T, k] for k in range(4))

    # First, for all steps at once: ∂h/∂z for the gate o, ∂c/∂z for i, f and g, and ∂h/∂c.
    rows = _empty_steps((T, 4 * H, N), h)
    deltas = rows.reshape(T, 4, H, N)
    xp.subtract(1, gates[:T, :3], out=deltas[:, :3])
    deltas[:, 0] *= h
    deltas[:, 1:3] *= terms
    xp.subtract(i, terms[:, 0] * g, out=deltas[:, 3])
    through_tanh = h * squashed
    xp.subtract(o, through_tanh, out=through_tanh)

    dy = xp.ascontiguousarray(dy.transpose(1, 2, 0))
    back = xp.ascontiguousarray(xp.roll(U, H, axis=0).T, h.dtype)
    dh, dc = xp.zeros((2, H, N), h.dtype)
    for t in reversed(range(T)):
        of_h, of_c = deltas[t, 0], deltas[t, 1:]
        dh += dy[t]
        of_h *= dh
        dh *= through_tanh[t]
        dc += dh
        of_c *= dc
        dc *= f[t]
        xp.dot(back, rows[t], out=dh)

    dx, *parts = _sum_over_time(rows, stack, xp.roll(W, H, axis=0), need_dx)
    return Gradients(dx, *(xp.roll(part, -H, axis=0) for part in parts))


class Blocks(NamedTuple):
    """What `memory_blocks` leaves for `memory_blocks_backward`, for B blocks of C cells."""

    stack: Array  # its state is h, i and o
    g: Array  # (T, B, C, N)
    squashed: Array  # (T, B, C, N): tanh(cₜ / 2)


def memory_blocks(x: Array, W: Array, U: Array, b: Array, B: int) -> tuple[Array, Blocks]:
    """cₜ = cₜ₋₁ + i g and hₜ = o tanh(cₜ / 2), for x (N, T, d). Rows go g, i, o."""
    xp = array_module(x)
    H = len(U)
    # The sigmoid and g are both made from tanh(z / 2).
    x, matrix = same_type(x, xp.concatenate([U, W, b[:, None]], axis=1) / 2)
    stack = _stack(x, H)
    states = stack[1:, :H]
    h, i, o = _by_block(states, B)
    half_g, squashed = xp.empty(h.shape, x.dtype), xp.empty(h.shape, x.dtype)
    half_c, half = xp.zeros_like(h[0]), xp.full((), 0.5, x.dtype)
    steps = zip(stack[:-1], states, states[:, -2 * B :], h, i, o, half_g, squashed, strict=True)
    for before, state, gates, h_t, i_t, o_t, half_g_t, squashed_t in steps:
        xp.dot(matrix, before, out=state)
        xp.tanh(state, out=state)
        gates *= half
        gates += half
        half_g_t[...] = h_t  # the cells' rows hold g / 2 until h takes its place
        half_c += i_t * half_g_t
        xp.tanh(half_c, out=squashed_t)
        xp.multiply(o_t, squashed_t, out=h_t)
    return states[:, : -2 * B].transpose(2, 0, 1), Blocks(stack, 2 * half_g, squashed)


def memory_blocks_backward(
    dy: Array, blocks: Blocks, W: Array, U: Array, truncated: bool, need_dx: bool
) -> Gradients:
    """Back-propagation through time: along the cells, and through U as well unless `truncated`."""
    xp = array_module(dy)
    stack, g, squashed = blocks
    T, B, _, N = g.shape
    _, i, o = _by_block(stack[1:, : len(U)], B)
    deltas = xp.zeros((T, len(U), N), g.dtype)  # first the gradients for h, i and o, then the δs
    deltas[:, : -2 * B] = dy.transpose(1, 2, 0)
    dh, di, do = _by_block(deltas, B)
    h_by_c, c_by_z = o * (1 - squashed * squashed) / 2, i * (1 - g * g / 4)

    def through_units(t: int | slice, dc: Array) -> None:
        do[t] = (do[t] + (dh[t] * squashed[t]).sum(axis=-2, keepdims=True)) * o[t] * (1 - o[t])
        di[t] = (di[t] + (dc * g[t]).sum(axis=-2, keepdims=True)) * i[t] * (1 - i[t])
        dh[t] = dc * c_by_z[t]

    if truncated:  # no step waits for another: a cell's gradient is a sum over the later steps
        through_units(slice(None), (dh * h_by_c)[::-1].cumsum(axis=0)[::-1])
    else:
        dc = xp.zeros_like(g[0])
        for t in reversed(range(T)):
            dc += dh[t] * h_by_c[t]
            through_units(t, dc)
            if t:
                deltas[t - 1] += U.T @ deltas[t]
    return _sum_over_time(deltas, stack, W, need_dx)


def _by_block(rows: Array, B: int) -> tuple[Array, Array, Array]:
    """Views of (T, H, N): the cells' rows as (T, B, C, N), and each kind of gate's (T, B, 1, N)."""
    T, H, N = rows.shape
    cells = rows[:, : -2 * B].reshape(T, B, H // B - 2, N)
    return cells, rows[:, -2 * B : -B, None], rows[:, -B:, None]


def _empty_steps(shape: tuple[int, int, int], like: Array) -> Array:
    """(T, rows, N). On a GPU the rows lie last in memory, so `_sum_over_time` copies nothing."""
    (T, rows, N), xp = shape, array_module(like)
    if xp is np:
        return np.empty(shape, like.dtype)
    return xp.empty((T, N, rows), like.dtype).swapaxes(1, 2)


def _stack(x: Array, H: int, stack: Array | None = None) -> Array:
    """(T + 1, H + d + 1, N): at each step, room for the state before it, its input, and ones."""
    N, T, d = x.shape
    if stack is None:
        stack = array_module(x).empty((T + 1, H + d + 1, N), x.dtype)
    stack[0, :H] = 0
    stack[:T, H:-1] = x.transpose(1, 2, 0)
    stack[:, -1] = 1
    return stack


def _sum_over_time(deltas: Array, stack: Array, W: Array, need_dx: bool) -> Gradients:
    """All steps share the weights, so their gradient is one product over steps and batch."""
    (T, rows, N), d = deltas.shape, W.shape[1]
    flat = deltas.swapaxes(0, 1).reshape(rows, T * N)
    total = flat @ stack[:T].swapaxes(0, 1).reshape(-1, T * N).T
    dx = (W.T @ flat).reshape(d, T, N).transpose(2, 1, 0) if need_dx else None
    return Gradients(dx, total[:, -d - 1 : -1], total[:, : -d - 1], total[:, -1])
