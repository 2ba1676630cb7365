"""Convolution on a GPU: copy every patch of the image into one matrix, and make one product.

CuPy copies the operands of a batched product to C order, which would unfold the overlapping strips
of `strips.py` in full, and again for each gradient. Images lie here as (C, H, W, N) in memory.

Below, G is the number of groups, and C and O count the input and output channels of one group.
"""

from dlkit.backend import Array, array_module
from dlkit.nn._fast.layout import Pair, padded, strided, window_count


def forward(
    x: Array, weight: Array, bias: Array | None, stride: Pair, padding: Pair
) -> tuple[Array, Array]:
    """The output, and the patches (G, C·kh·kw, H_out·W_out·N) that `backward` needs."""
    xp = array_module(x)
    N, channels, H, W = x.shape
    filters, C, kh, kw = weight.shape
    G = channels // C
    (sh, sw), (ph, pw) = stride, padding
    H_out, W_out = window_count(H, kh, sh, ph), window_count(W, kw, sw, pw)

    image = padded(x.transpose(1, 2, 3, 0), (channels, H + 2 * ph, W + 2 * pw, N), (0, ph, pw, 0))
    c, h, w, n = image.strides
    patches = strided(image, (channels, kh, kw, H_out, W_out, N), (c, h, w, sh * h, sw * w, n))
    patches = xp.ascontiguousarray(patches).reshape(G, C * kh * kw, H_out * W_out * N)

    y = _product(weight.reshape(G, filters // G, -1), patches).reshape(filters, H_out, W_out, N)
    if bias is not None:
        y += bias[:, None, None, None]
    return y.transpose(3, 0, 1, 2), patches


def backward(
    dy: Array,
    patches: Array,
    weight: Array,
    stride: Pair,
    padding: Pair,
    input_size: Pair | None,
) -> tuple[Array | None, Array, Array]:
    """The gradients of the input (if its size is given), the weight and the bias."""
    G, _, places = patches.shape
    dy = array_module(dy).ascontiguousarray(dy.transpose(1, 2, 3, 0))
    rows = dy.reshape(G, len(dy) // G, places)
    dW = _product(rows, patches.swapaxes(1, 2)).reshape(weight.shape)
    db = rows.sum(axis=2).ravel()
    if input_size is None:
        return None, dW, db
    return _input_gradient(dy, weight, G, stride, padding, input_size), dW, db


def _input_gradient(
    dy: Array, weight: Array, G: int, stride: Pair, padding: Pair, input_size: Pair
) -> Array:
    """Add up the gradients of the patches, for dy (G·O, H_out, W_out, N), in a single sum.

    Pixel (i, j) is place (u, v) of the patch whose corner is at (i − u, j − v). So dy is put at the
    corners of its patches, in a blank image, and the sum over u and v steps back by u rows and v
    columns. A step over the top or left edge lands in the last kh − 1 rows or kw − 1 columns of
    what lies before it in memory. No patch has its corner there, so that adds 0.
    """
    filters, H_out, W_out, N = dy.shape
    _, C, kh, kw = weight.shape
    (sh, sw), (ph, pw), (H, W) = stride, padding, input_size
    size = H + 2 * ph, W + 2 * pw, N

    corners = array_module(dy).zeros((filters, *size), dy.dtype)
    corners[:, : H_out * sh : sh, : W_out * sw : sw] = dy
    matrix = weight.reshape(G, filters // G, -1).swapaxes(1, 2)
    d_patches = _product(matrix, corners.reshape(G, filters // G, -1))
    d_patches = d_patches.reshape(G * C, kh, kw, *size)

    c, u, v, h, w, n = d_patches.strides
    shifted = strided(d_patches, d_patches.shape, (c, u - h, v - w, h, w, n))
    return shifted[..., ph : ph + H, pw : pw + W, :].sum(axis=(1, 2)).transpose(3, 0, 1, 2)


def _product(a: Array, b: Array) -> Array:
    """a @ b for each group. Only a product of two plain matrices takes a transpose uncopied."""
    return a[0] @ b[0] if len(a) == 1 else a @ b
