"""Convolution of any shape on a CPU, as one matrix product for each column of the output.

The usual method copies every kh × kw patch of the image into a big matrix, which takes kh·kw times
the image's memory. Here the image is unfolded along its height only, into (W, kh, C, H_out, N).
The kw neighbouring columns under one column of the output, a *strip*, then already lie together
in memory as a (kw·kh·C, H_out·N) matrix, and neighbouring strips overlap without being copied.

Below, G is the number of groups, and C and O count the input and output channels of one group.
"""

import numpy as np

from dlkit.backend import Array
from dlkit.nn._fast.layout import (
    Pair,
    batch_first,
    batch_last,
    padded,
    strided,
    taps,
    window_count,
)


def forward(
    x: Array, weight: Array, bias: Array | None, stride: Pair, padding: Pair
) -> tuple[Array, Array]:
    """The output, and the strips that `backward` needs."""
    N, channels, H, W = x.shape
    filters, C, kh, kw = weight.shape
    G = channels // C
    (sh, sw), (ph, pw) = stride, padding
    H_out, W_out = window_count(H, kh, sh, ph), window_count(W, kw, sw, pw)

    image = padded(batch_last(x), (W + 2 * pw, channels, H + 2 * ph, N), (pw, 0, ph, 0))
    w, c, h, n = image.strides
    rows = strided(image, (G, len(image), kh, C, H_out, N), (C * c, w, h, c, sh * h, n))
    # Each column ends in a row of ones, so that the bias is just one more weight. Each row has 16
    # spare places: rows that lay a multiple of 4 KiB apart would push each other out of the cache.
    run = H_out * N
    unfolded = np.empty((G, len(image), kh * C + 1, run + 16), x.dtype)
    unfolded[:, :, :-1, :run].reshape(rows.shape)[...] = rows
    unfolded[:, :, -1] = 1

    matrix = np.zeros((filters, kw, kh * C + 1), x.dtype)
    matrix[:, :, :-1] = weight.transpose(0, 3, 2, 1).reshape(filters, kw, -1)
    if bias is not None:
        matrix[:, 0, -1] = bias
    # The bounds on the product's size are measured: see `_side_by_side`.
    if G == 1 and filters <= 8 and W_out % 2 == 0 and 50_000 < matrix.size * run < 400_000:
        matrix, kw, sw = _side_by_side(matrix, sw), kw + sw, 2 * sw

    strips = _strips(unfolded, kw, sw)[..., :run]
    if _channels_go_last(filters, G):
        y = np.matmul(strips[:, 0].swapaxes(1, 2), matrix.reshape(filters, -1).T.copy())
        return y.reshape(W_out, H_out, N, filters).transpose(2, 3, 1, 0), strips
    y = np.matmul(matrix.reshape(G, len(matrix) // G, -1), strips)
    return batch_first(y.reshape(W_out, filters, H_out, N)), strips


def backward(
    dy: Array,
    strips: Array,
    weight: Array,
    stride: Pair,
    padding: Pair,
    input_size: Pair | None,
) -> tuple[Array | None, Array, Array]:
    """The gradients of the input (if its size is given), the weight and the bias."""
    filters, C, kh, kw = weight.shape
    count, G, _, run = strips.shape
    if _channels_go_last(filters, G):
        columns = np.ascontiguousarray(dy.transpose(3, 2, 0, 1)).reshape(count, 1, run, filters)
    else:
        columns = np.ascontiguousarray(batch_last(dy)).reshape(count, G, -1, run).swapaxes(2, 3)

    d_matrix = np.matmul(strips, columns).sum(axis=0).swapaxes(1, 2)
    d_matrix = d_matrix.reshape(G * d_matrix.shape[1], -1, kh * C + 1)
    if len(d_matrix) > filters:  # they were used side by side
        d_matrix = d_matrix[:filters, :kw] + d_matrix[filters:, -kw:]
    dW = d_matrix[:, :, :-1].reshape(filters, kw, kh, C).transpose(0, 3, 2, 1)
    db = d_matrix[:, 0, -1]
    if input_size is None:
        return None, dW, db
    return _input_gradient(batch_last(dy), weight, G, stride, padding, input_size), dW, db


def _side_by_side(matrix: Array, step: int) -> Array:
    """The filters, and a copy `step` columns to the right, to give two output columns at once.

    A handful of filters is too few rows to fill BLAS's registers. This pays in products of
    middling size, though it multiplies by some zeros.
    """
    filters, kw, rows = matrix.shape
    both = np.zeros((2 * filters, kw + step, rows), matrix.dtype)
    both[:filters, :kw] = both[filters:, step:] = matrix
    return both


def _channels_go_last(filters: int, G: int) -> bool:
    """With many filters, (W, H, N, O) has longer rows, and is what a Winograd layer takes."""
    return G == 1 and filters >= 32


def _strips(a: Array, size: int, step: int) -> Array:
    """View (G, W, rows, run) as (strips, G, size·rows, run), a strip being `size` columns."""
    G, W, rows, run = a.shape
    item = a.dtype.itemsize
    column = rows * run * item
    shape = (window_count(W, size, step), G, size * rows, run)
    return strided(a, shape, (step * column, W * column, run * item, item))


def _input_gradient(
    dy: Array, weight: Array, G: int, stride: Pair, padding: Pair, input_size: Pair
) -> Array:
    """Multiply strips of dy (W_out, G·O, H_out, N) by the mirrored filters, and undo the unfolding.

    With a stride, `sw` neighbouring input columns are reached by the same `reach` output columns,
    each through different columns of the filter, so one strip gives all `sw` of them.
    """
    W_out, filters, H_out, N = dy.shape
    _, C, kh, kw = weight.shape
    O = filters // G
    (sh, sw), (ph, pw), (H, W) = stride, padding, input_size
    reach, blocks = -(-kw // sw), -(-(W + 2 * pw) // sw)

    weight = padded(weight, (filters, C, kh, reach * sw), (0, 0, 0, 0))
    mirrored = weight.reshape(G, O, C, kh, reach, sw)[:, :, :, :, ::-1]
    matrix = mirrored.transpose(0, 5, 3, 2, 4, 1).reshape(G, sw * kh * C, reach * O)

    dy = dy.reshape(W_out, G, O, H_out * N).swapaxes(0, 1)
    dy = padded(dy, (G, blocks + reach - 1, O, H_out * N), (0, reach - 1, 0, 0))
    strips = _strips(dy, reach, 1)[pw // sw : -(-(pw + W) // sw)]  # the padding needs no gradient
    unfolded = np.matmul(matrix, strips).reshape(-1, G, sw, kh, C, H_out, N)

    dx = np.zeros((len(strips), sw, G, C, H + 2 * ph, N), dy.dtype)
    for j, rows in enumerate(taps(dx.swapaxes(1, 2), 4, kh, sh)):
        rows += unfolded[:, :, :, j]
    dx = dx.reshape(-1, G * C, H + 2 * ph, N)
    return batch_first(dx[pw % sw : pw % sw + W, :, ph : ph + H])
