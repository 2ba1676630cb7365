"""Diagrams, plots and the live figure for the chapter on automatic differentiation."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from dlkit import viz
from dlkit.autograd import Tensor, deepest_first
from dlkit.figures import diagrams
from dlkit.figures.diagrams import number

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: For each name: its tensor, its formula, and the row in which it is drawn.
Graph = dict[str, tuple[Tensor, str, float]]


def _used_twice(u: Tensor) -> Graph:
    p, q = 3 * u, u**2
    return {"u": (u, "u", 0), "p": (p, "p = 3u", 1), "q": (q, "q = u²", -1),
            "L": (p * q, "L = pq", 0)}  # fmt: skip


def _short_and_long(u: Tensor) -> Graph:
    a = 3 * u
    b = a + 1
    return {"u": (u, "u", 0), "a": (a, "a = 3u", 0), "b": (b, "b = a + 1", 1),
            "L": (a * b, "L = ab", 0)}  # fmt: skip


def _rectifier(u: Tensor) -> Graph:
    w = Tensor(1.5, requires_grad=True)
    z = w * u
    h = z.relu()
    return {"u": (u, "u", -1), "w": (w, "w", 1), "z": (z, "z = wu", 0),
            "h": (h, "h = max(0, z)", 0), "L": (h**2, "L = h²", 0)}  # fmt: skip


GRAPHS: dict[str, Callable[[Tensor], Graph]] = {
    "a value used twice": _used_twice,
    "a short and a long path": _short_and_long,
    "a rectifier": _rectifier,
}


@viz.live(
    graph=viz.Choice("Graph", GRAPHS),
    u=viz.Slider("Input u", [-2, -1, 1, 2, 3], value=2, limits=(-5.0, 5.0)),
    play="Step back",
)
def step_back(graph: str, u: float) -> Iterator[viz.Frame]:
    """The loop of `Tensor.backward`, with a picture after each rule."""
    nodes = GRAPHS[graph](Tensor(u, requires_grad=True))
    names = {tensor: name for name, (tensor, _, _) in nodes.items()}
    loss = nodes["L"][0]
    grads, done = {loss: 1.0}, set[tuple[Tensor, Tensor]]()

    def picture(now: Sequence[Tensor], text: str) -> viz.Frame:
        units = {
            name: viz.Unit(x.depth, row, text=name, active=0.6 * (x in now))
            for name, (x, _, row) in nodes.items()
        }
        links = [
            viz.Link(names[x], names[y], rule(1.0) if (x, y) in done else 0.0,
                     label=f"× {number(rule(1.0))}" if (x, y) in done else "")
            for y in names for x, rule in y.inputs
        ]  # fmt: skip
        rows = [
            [formula, number(x.data), number(grads[x]) if x in grads else "?"]
            for x, formula, _ in nodes.values()
        ]
        marked = [i for i, x in enumerate(names) if x in now[:1]]
        table = viz.Table(["tensor", "value", "gradient"], rows, highlight=marked)
        return [viz.Network(units, links, scale=8), table, viz.Status(text)]

    yield picture([loss], "The forward pass is done. The gradient for L itself is 1.")
    for y in deepest_first(loss):
        for x, rule in y.inputs:
            dx = float(rule(grads[y]))
            product = f"{number(grads[y])} × {number(rule(1.0))} = {number(dx)}"
            text = f"{names[y]} sends {product} to {names[x]}."
            if x in grads:
                had, has = number(grads[x]), number(grads[x] + dx)
                text = (
                    f"{names[y]} sends {product} to {names[x]}, which had {had} and now has {has}."
                )
            grads[x] = grads.get(x, 0) + dx
            done.add((x, y))
            yield picture([x, y], text)


def two_modes() -> Figure:
    """The graph of L = 3u · u² at u = 2, with each mode's derivatives."""
    forward, reverse = diagrams.panels(["Forward mode", "Reverse mode"], 7.8, 5.2)
    places = {"u": (0.9, 2.6), "p": (3.9, 4.0), "q": (3.9, 1.2), "L": (6.8, 2.6)}
    values = {"u": "$u = 2$", "p": "$p = 6$", "q": "$q = 4$", "L": "$L = 24$"}
    for d, colour, carried in [
        (forward, "green", ["1", "3", "4", "36"]),
        (reverse, "purple", ["36", "4", "6", "1"]),
    ]:
        boxes = {name: d.box(*places[name], values[name], width=1.7) for name in places}
        links = [("u", "p", 3, 1), ("u", "q", 4, -1), ("p", "L", 4, 1), ("q", "L", 6, -1)]
        for a, b, slope, side in links:
            if d is reverse:
                a, b, side = b, a, -side
            d.arrow(boxes[a], boxes[b], f"× {slope}", side=side)
        for (name, (x, y)), text in zip(places.items(), carried, strict=True):
            d.text(x, y + (0.7 if name == "p" else -0.7), text, colour, weight="bold")
    return forward.figure


def order() -> Figure:
    """A graph with a short and a long path, and the depth of each tensor."""
    d = diagrams.canvas(12, 4.4)
    u, a = d.box(1, 1.6, "$u = 2$"), d.box(4.1, 1.6, "$a = 3u = 6$", width=2.6)
    b, L = d.box(7.3, 3.7, "$b = a + 1 = 7$", width=3), d.box(10.5, 1.6, "$L = ab = 42$", width=2.8)
    d.arrow(L, a, "sends 7", "purple", side=-1)
    d.arrow(L, b, "sends 6", "purple", side=-1)
    d.arrow(b, a, "sends 6", "purple", side=-1)
    d.arrow(a, u, "39", "purple", side=-1)
    for depth, box in enumerate([u, a, b, L]):
        d.text(box.x, 0.4, f"depth {depth}", "grey")
    return d.figure


def broadcasting() -> Figure:
    """A row is copied on the way forward, and its copies' gradients are added on the way back."""
    forward, backward = diagrams.panels(["Forward: copy", "Backward: add"], 7.5, 3.2)
    b, dy = np.array([[5, 7, 9]]), np.array([[1, 0, 2], [3, -1, 2]])
    row = forward.grid(1.3, 1.3, b, "b", "green")
    forward.arrow(row, forward.grid(6, 1.3, b.repeat(2, 0), "b, for 2 rows", "green"), "copy")
    total = backward.grid(1.3, 1.3, dy.sum(axis=0), "db", "purple")
    backward.arrow(backward.grid(6, 1.3, dy, "dy", "purple"), total, "add rows", side=-1)
    return forward.figure


def nudge_errors(nudges: np.ndarray, errors: Sequence[float], automatic: float) -> Figure:
    """The error of a finite difference for each nudge, beside that of the autograd."""
    curves = {"finite difference": errors, "autograd": np.full(len(nudges), automatic)}
    labels: dict[str, Any] = {"xlabel": "nudge ε", "ylabel": "relative error"}
    return viz.plot(viz.Curves(curves, nudges, logx=True, logy=True, **labels))


def digits_graph() -> Figure:
    """The graph that the network for digits records, with one box for each layer."""
    d = diagrams.canvas(12, 5.8)
    labels = ["images x", "h = σ(x W1ᵀ + b1)", "ŷ = σ(h W2ᵀ + b2)", "loss, from ŷ and labels"]
    colours, sizes = ["grey", "blue", "blue", "blue"], ["784", "100", "10"]
    chain = d.layers((6, 5.3), (6, 0.5), labels, colours, width=5, between=sizes)
    for n, layer in enumerate(chain[1:3], 1):
        for x, name, side in (0.8, f"W{n}", 1), (11.2, f"b{n}", -1):
            leaf = d.box(x, layer.y, name, "orange", width=1.3)
            edge = layer.left if side == 1 else layer.right
            near = leaf.right if side == 1 else leaf.left
            d.arrow((near[0], leaf.y + 0.15), (edge[0], leaf.y + 0.15), "data", "green", side=side)
            d.arrow((edge[0], leaf.y - 0.15), (near[0], leaf.y - 0.15), "grad", "purple", side=side)
    return d.figure


def lenet() -> Figure:
    """The layers of the modern LeNet, with the shape of one example between them."""
    d = diagrams.canvas(11, 7)
    labels = ["image", *["convolution 5 × 5, ReLU, max-pooling"] * 2, "dense, ReLU, dense, ReLU"]
    shapes = ["1 × 32 × 32", "6 × 14 × 14", "16 × 5 × 5 = 400", "84"]
    colours = ["grey", *["blue"] * 4]
    d.layers(
        (5.5, 6.5), (5.5, 0.5), [*labels, "dense: 10 scores"], colours, width=8.5, between=shapes
    )
    return d.figure


def two_runs(losses: Mapping[str, Sequence[float]]) -> Figure:
    """The loss in each epoch, for runs that should coincide."""
    first, *others = losses
    epochs = np.arange(1, len(losses[first]) + 1)
    return viz.plot(viz.Curves(losses, epochs, xlabel="epoch", ylabel="loss", dashed=others))
