"""Max-pooling on a GPU, for windows that lie side by side like tiles.

`pooling.py` compares a window's places one after another, which suits a CPU. A GPU pays for each
operation that it starts, so here one operation compares them all.
"""

from dlkit.backend import Array, array_module
from dlkit.nn._fast.layout import Pair, strided


def forward(x: Array, size: Pair, find_winners: bool) -> tuple[Array, Array | None]:
    """The largest value in each window of x (N, C, H, W), and its place in reading order."""
    places = _places(x, size)
    y = places.max(axis=(0, 1))
    if not find_winners:
        return y, None
    in_order = array_module(x).ascontiguousarray(places).reshape(size[0] * size[1], *y.shape)
    return y, in_order.argmax(axis=0)


def backward(dy: Array, size: Pair, winners: Array, input_shape: tuple[int, ...]) -> Array:
    """Send each element of dy to the place that won its window."""
    xp = array_module(dy)
    (N, C, H, W), (kh, kw) = input_shape, size
    new = xp.zeros if H % kh or W % kw else xp.empty  # no window covers what is left over
    dx = new((C, H, W, N), dy.dtype).transpose(3, 0, 1, 2)  # the layout that `patches.py` wants
    won = winners == xp.arange(kh * kw).reshape(kh, kw, 1, 1, 1, 1)
    xp.multiply(dy, won, out=_places(dx, size))
    return dx


def _places(x: Array, size: Pair) -> Array:
    """A view (kh, kw, N, C, H_out, W_out), whose [u, v] is place (u, v) of every window."""
    (N, C, H, W), (n, c, h, w), (kh, kw) = x.shape, x.strides, size
    return strided(x, (kh, kw, N, C, H // kh, W // kw), (h, w, n, c, kh * h, kw * w))
