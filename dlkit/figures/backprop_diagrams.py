"""The networks and computational graphs in the chapter on back-propagation."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from dlkit.figures.diagrams import canvas, number, panels

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def spoiled_xor() -> Figure:
    """The hand-built XOR network, with one bias wrong."""
    d = canvas(9.5, 4.2)
    inputs = d.units(0.6, 2.1, ["$x_1$", "$x_2$"], "grey", vertical=True, spacing=2)
    hidden = d.units(4.6, 2.1, ["$h_1$", "$h_2$"], vertical=True, spacing=2)
    output = d.circle(8.2, 2.1, r"$\hat y$")
    for i, side in enumerate((1, -1)):
        d.arrow(inputs[i], hidden[i], "1", side=side)
        d.arrow(inputs[i], hidden[1 - i], "1", side=-side, at=0.2)
        d.arrow(hidden[i], output, number(side), side=side)
    d.text(4.6, 3.9, "bias −0.5")
    d.text(4.6, 0.3, "bias −2.5", "orange", weight="bold")
    d.text(8.2, 1.3, "bias −0.5")
    return d.figure


def one_path() -> Figure:
    """The smallest network with a hidden unit."""
    d = canvas(10.5, 2)
    x = d.circle(0.6, 1.3, "$x$", "grey")
    h, output = d.circle(5, 1.3, "$h$"), d.circle(9.4, 1.3, r"$\hat y$")
    d.arrow(x, h, "$w^{(1)}$ = 0.5")
    d.arrow(h, output, "$w^{(2)}$ = −3")
    d.text(h.x, 0.35, "$b^{(1)}$ = 0.4")
    d.text(output.x, 0.35, "$b^{(2)}$ = 2")
    return d.figure


def chain(values: Sequence[float], derivatives: Sequence[float]) -> Figure:
    """Six values from a weight to the loss, and the five local derivatives that link them."""
    names = ["$w^{(1)}$", "$z^{(1)}$", "$h$", "$z^{(2)}$", r"$\hat y$", "$L$"]
    steps = ["weighted sum", "sigmoid", "weighted sum", "sigmoid", "loss"]
    rules = ["$x$", "$h(1-h)$", "$w^{(2)}$", r"$\hat y(1-\hat y)$", r"$\hat y-y$"]
    gradients = np.cumprod([1, *derivatives[::-1]])[::-1]
    d = canvas(12.4, 9.4)
    d.text(2.9, 9.1, "Forward: values", "green", weight="bold")
    d.text(8.7, 9.1, "Backward: gradients", "purple", weight="bold")
    forward, backward = [], []
    for i, y in enumerate(np.linspace(8.2, 0.4, 6)):
        value = number(values[i], 2 if names[i] == "$L$" else 1)
        forward.append(d.box(3.3, y, f"{names[i]} = {value}", "green", width=2.7, height=0.75))
        backward.append(d.box(7, y, number(gradients[i], 3), "purple", height=0.75))
        d.arrow(forward[i], backward[i], colour="grey", heads=0, dashed=True, lw=0.8)
    for i, derivative in enumerate(derivatives):
        d.arrow(forward[i], forward[i + 1], steps[i], "green", side=-1)
        d.arrow(backward[i + 1], backward[i], f" × {number(derivative)}", "purple", side=-1)
        d.text(9, 7.42 - 1.56 * i, f"which is {rules[i]}", ha="left", size=10)
    return d.figure


def used_twice() -> Figure:
    """The graph of L = pq, where p = 3u and q = u², worked both ways at u = 2."""
    places = {"u": (3.6, 5.1), "p": (1.3, 2.8), "q": (5.9, 2.8), "L": (3.6, 0.5)}
    links = [("u", "p", -1), ("u", "q", 1), ("p", "L", -1), ("q", "L", 1)]
    forward, backward = panels(["Forward: values", "Backward: gradients"], 7.2, 5.6)

    values = {"u": "$u$ = 2", "p": "$p$ = 6", "q": "$q$ = 4", "L": "$L$ = 24"}
    box = {name: forward.box(*at, values[name], "green") for name, at in places.items()}
    for (a, b, side), step in zip(links, ("$3u$", "$u^2$", "", ""), strict=True):
        forward.arrow(box[a], box[b], step, "green", side=side)
    forward.text(3.6, 1.55, "$pq$", "green", size=10)

    gradients = {"u": "12 + 24 = 36", "p": "4", "q": "6", "L": "1"}
    box = {
        name: backward.box(*at, gradients[name], "purple", width=3.1 if name == "u" else 1.8)
        for name, at in places.items()
    }
    local = ("× 3", "× $2u$ = 4", "× $q$ = 4", "× $p$ = 6")
    for (a, b, side), factor in zip(links, local, strict=True):
        backward.arrow(box[b], box[a], factor, "purple", side=-side)
    return forward.figure


def batch_gradient(X: np.ndarray, delta: np.ndarray) -> Figure:
    """Each of two examples' tables of delta times input, and their sum."""
    d = canvas(11.6, 8.6)
    side = 0.95
    for n, y in enumerate((7, 4)):
        d.text(0, y, f"example {n + 1}", ha="left")
        deltas = d.grid(3, y, delta[n][:, None], "deltas", "purple", side=side)
        inputs = d.grid(5.7, y, X[n], "inputs", "green", side=side)
        share = d.grid(9.7, y, np.outer(delta[n], X[n]), side=side)
        d.text(3.87, y, "×")
        d.text(7.7, y, "=")
        for cell in deltas.cells(1, 0), inputs.cells(0, 2), share.cells(1, 2):
            d.highlight(cell)
    total = d.grid(9.7, 1, delta.T @ X, colour="purple", side=side)
    d.highlight(total.cells(1, 2))
    d.text(9.7, 5.5, "+")
    d.text(9.7, 2.5, "=")
    d.text(7.9, 1, "the gradient for $W$", ha="right")
    return d.figure


def digit_network(image: np.ndarray, outputs: np.ndarray) -> Figure:
    """The network for digits, with the ten outputs that it gives for one image."""
    d = canvas(12.4, 7.4)
    d.ax.imshow(image.reshape(28, 28), cmap="amount", extent=(0, 2, 2.3, 4.3))
    inputs = d.units(
        3.2, 3.3, [""] * 4 + ["..."] + [""] * 4, "grey", vertical=True, spacing=0.7, radius=0.22
    )
    hidden = d.units(
        6.3, 3.3, [""] * 3 + ["..."] + [""] * 3, vertical=True, spacing=0.7, radius=0.22
    )
    last = [
        d.circle(9.4, y, str(digit), radius=0.28, on=digit == outputs.argmax())
        for digit, y in enumerate(np.linspace(6.3, 0.3, 10))
    ]
    d.arrow((2, 3.3), (2.8, 3.3))
    d.connect(inputs, hidden)
    d.connect(hidden, last)
    for unit, output in zip(last, outputs, strict=True):
        d.text(10.4, unit.y, f"{output:.2f}", "green", size=10)
    for x, name in (2.9, "784 pixels"), (6.3, "100 hidden units"), (9.8, "10 outputs"):
        d.text(x, 7.1, name)
    return d.figure


def symmetry_network() -> Figure:
    """The mirror-symmetry network, with the paper's ratios on the links into one hidden unit."""
    d = canvas(10, 6)
    bits = d.units(5, 0.5, list("011110"), "grey", spacing=1.7)
    first, second = d.circle(3.3, 3.7, "$h_1$"), d.circle(6.7, 3.7, "$h_2$")
    output = d.circle(5, 5.5, r"$\hat y$")
    d.connect(bits, [second], heads=1)
    for bit, w in zip(bits, (1, -2, 4, -4, 2, -1), strict=True):
        colour = "blue" if w > 0 else "orange"
        d.arrow(bit, first, colour=colour, lw=0.7 + 0.4 * abs(w))
        d.text(bit.x, -0.3, f"× {number(w)}", colour)
    d.arrow(first, output, "negative", "orange")
    d.arrow(second, output, "negative", "orange", side=-1)
    return d.figure


def family_network() -> Figure:
    """The family-tree network, answering one question."""
    d = canvas(11.4, 8.8)
    codes = []
    groups = (2.8, "24 people", 5.4, "Colin"), (8.6, "12 relations", 3.9, "aunt")
    for x, name, width, chosen in groups:
        d.text(x, 0.2, f"“{chosen}”", "green")
        inputs = d.box(x, 1, name, "grey", width=width)
        codes.append(d.box(x, 2.6, "6 units", width=2))
        d.arrow(inputs, codes[-1])
    above = [
        d.box(5.7, 4.3, "12 units", width=3.2),
        d.box(5.7, 5.9, "6 units", width=2),
        d.box(5.7, 7.5, "24 people", width=5.4),
    ]
    for start, end in [*((code, above[0]) for code in codes), *pairwise(above)]:
        d.arrow(start, end)
    d.text(5.7, 8.35, "“Margaret” and “Jennifer”", "green")
    d.text(1.6, 2.6, "a person's\ncode", ha="right", size=10)
    return d.figure
