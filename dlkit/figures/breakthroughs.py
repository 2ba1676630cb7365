"""Plots and the live figure for the chapter on the breakthroughs. Speech has its own file."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from dlkit import data, nn, viz
from dlkit.backend import to_host
from dlkit.experiments.ciresan_2011 import MEMBERS
from dlkit.experiments.run import shipped
from dlkit.figures import diagrams
from dlkit.models import Committee, View

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from dlkit.nn._summary import Summary


def _stretched(images: np.ndarray) -> np.ndarray:
    """Each image from black to white."""
    images = images - images.min(axis=(-2, -1), keepdims=True)
    return images / (images.max(axis=(-2, -1), keepdims=True) + 1e-9)


def views(x: np.ndarray) -> Figure:
    """A row of signs, above what each convolutional member makes of them."""
    rows = [viz.Images(x, title="as generated", columns=len(x))]
    rows += [
        viz.Images(_stretched(View(kind)(x)), title=kind, columns=len(x)) for kind in MEMBERS[:-1]
    ]
    return viz.plot(*rows, columns=1)


def committee_plan() -> Figure:
    """One sign goes to four networks, each through its own view, and their answers are averaged."""
    d = diagrams.canvas(12.4, 4.6)
    sign = d.box(0.7, 2.3, "sign", "grey", width=1.2)
    mean = d.box(11, 2.3, "mean of the\nprobabilities", "green", width=2.7, height=1.2)
    for row, name in enumerate(MEMBERS):
        y, kind = 4.1 - 1.2 * row, "MLP" if name == "HOG" else "CNN"
        view, network = d.layers((4, y), (7.4, y), [name, kind], ["grey", "blue"], width=[3, 1.6])
        d.arrow(sign.right, view.left)
        d.arrow(network.right, mean)
    return d.figure


def local_stage() -> Figure:
    """One of Le's stages, with the two terms of its loss."""
    d = diagrams.canvas(12.4, 6.2)
    names = ["input $x$", "local filters: $z = Wx$", "L2 pooling: $p$", "contrast normalisation"]
    _, z, p, top = d.layers((2.5, 0.5), (2.5, 4.7), names, ["grey", *["blue"] * 3], width=4.8)
    d.arrow(top, (2.5, 6.1), "to the next stage", side=-1)
    d.arrow(z, d.box(9.7, z.y, "loss: rebuild $x$ from $z$", "purple", width=5), "$W'$")
    d.arrow(p, d.box(9.7, p.y, "loss: keep $p$ small", "purple", width=5))
    return d.figure


def alexnet_plan() -> Figure:
    """AlexNet's eight layers, with the shape of what each hands on."""
    d = diagrams.canvas(12.4, 11.6)
    layers = [
        ("a colour photograph", "3 × 227 × 227"),
        ("convolution 11 × 11, stride 4; pool", "96 × 27 × 27"),
        ("convolution 5 × 5; pool", "256 × 13 × 13"),
        ("convolution 3 × 3", "384 × 13 × 13"),
        ("convolution 3 × 3", "384 × 13 × 13"),
        ("convolution 3 × 3; pool", "256 × 6 × 6"),
        ("dense, with dropout", "4,096"),
        ("dense, with dropout", "4,096"),
        ("dense, then softmax", "1,000 classes"),
    ]
    colours = ["grey", *["blue"] * 5, *["orange"] * 3]
    boxes = d.layers((4.3, 11.1), (4.3, 0.5), [name for name, _ in layers], colours, width=7.8)
    for box, (_, shape) in zip(boxes, layers, strict=True):
        d.text(8.7, box.y, shape, ha="left")
    return d.figure


def mistakes(votes: np.ndarray, y: np.ndarray) -> Figure:
    """A column for each sign that any member gets wrong, marked in the rows that do."""
    votes = to_host(votes)
    wrong = np.vstack([votes.argmax(axis=2), votes.mean(axis=0).argmax(axis=1)]) != y
    wrong = wrong[:, wrong.any(axis=0)]
    wrong = wrong[:, np.lexsort([*~wrong[-2::-1], -wrong[:-1].sum(axis=0)])]
    figure, ax = viz.subplots(height=2.4)
    for row, marks in enumerate(wrong):
        colour = viz.COLOURS["orange" if row == len(MEMBERS) else "blue"]
        ax.bar(np.flatnonzero(marks) + 1, 0.7, 1, row - 0.35, color=colour, lw=0)
    names = [f"{n} ({k})" for n, k in zip([*MEMBERS, "committee"], wrong.sum(axis=1), strict=True)]
    ax.set_yticks(range(len(names)), names)
    ax.set(xlabel="test signs that some member gets wrong, hardest first", xlim=(0, None))
    ax.invert_yaxis()
    return figure


@cache
def _committee() -> Committee:
    return shipped("sign-committee")


@cache
def _clear_sign(label: int) -> np.ndarray:
    """The sharpest of ten generated pictures of this sign."""
    signs = data.stand_in_signs(120, seed=1000)
    x = signs.x[signs.y == label, 0]
    return x[abs(np.diff(x[:, 10:22, 10:22])).sum(axis=(1, 2)).argmax()]


@viz.live(
    sign=viz.Choice("Sign", ["limit 30", "limit 60", "turn left", "danger"], value="limit 60"),
    shadow=viz.Slider("Shadow", [0, 0.4, 0.7], value=0.7, limits=(0.0, 1.0)),
    blur=viz.Slider("Blur", [0, 1, 3], limits=(0, 30)),
    sticker=viz.Slider("Sticker", [0, 4, 7], limits=(0, 20)),
)
def vote(sign: str, shadow: float, blur: int, sticker: int) -> viz.Frame:
    """Spoil a stand-in sign, and see what each member of a trained committee says."""
    label = data.SIGN_NAMES.index(sign)
    x = _clear_sign(label).copy()
    x[14 : 14 + sticker, 10 : 10 + sticker] = x.mean()
    rows, columns = np.indices(x.shape)
    x[2 * columns + rows < 44] *= 1 - shadow
    for _ in range(2 * blur):  # along one axis, then the other
        edged = np.pad(x, [(1, 1), (0, 0)], mode="edge")
        x = (edged[:-2] + 2 * x + edged[2:]).T / 4
    image = x[None, None]
    votes = to_host(_committee().votes(image))[:, 0]
    votes = np.vstack([votes, votes.mean(axis=0)])
    seen = np.concatenate([image, *(View(kind)(image) for kind in MEMBERS[:-1])])
    table = [
        [name, data.SIGN_NAMES[p.argmax()], f"{p[label]:.2f}"]
        for name, p in zip([*MEMBERS, "committee"], votes, strict=True)
    ]
    right = votes.argmax(axis=1) == label
    return [
        viz.Images(_stretched(seen), captions=["sign", *MEMBERS[:-1]], columns=2),
        viz.Table(["member", "says", "p(true)"], table, highlight=[len(MEMBERS)]),
        viz.Status(
            f"Members that are right: {right[:-1].sum()} of {len(MEMBERS)}. "
            + ("The committee is right." if right[-1] else "The committee is wrong.")
        ),
    ]


class Detectors(NamedTuple):
    """For each class, its best unit, and that unit's balanced accuracy on the test examples."""

    units: np.ndarray
    scores: np.ndarray


def best_units(features: Any, choose_on: data.Dataset, test: data.Dataset) -> Detectors:
    """Le et al.'s search: try 20 thresholds on each of the units that `features(x)` gives.

    A unit claims the examples on which it is above its threshold. Its balanced accuracy is the
    mean of its accuracies on the class and on the rest, so any constant answer scores ½.
    """

    def worth(y: np.ndarray) -> np.ndarray:
        """What claiming each example adds to each class's balanced accuracy: (classes, N)."""
        member = y == np.unique(choose_on.y)[:, None]
        gain, loss = (m / m.sum(axis=1, keepdims=True) for m in (member, ~member))
        return ((gain - loss) / 2).astype(np.float32)

    h, h_test = to_host(features(choose_on.x)), to_host(features(test.x))
    thresholds = np.linspace(h.min(axis=0), h.max(axis=0), 22)[1:-1]
    worths = worth(choose_on.y)
    scores = np.stack([worths @ (h > level).astype(np.float32) for level in thresholds], axis=1)
    levels, units = np.unravel_index(scores.reshape(len(scores), -1).argmax(axis=1), (20, len(h.T)))
    claimed = h_test[:, units] > thresholds[levels, units]
    return Detectors(units, 0.5 + (worth(test.y) * claimed.T).sum(axis=1))


def favourites(h: np.ndarray, images: np.ndarray, found: Detectors) -> Figure:
    """The images that most excite the three best detectors."""
    order = np.argsort(-found.scores)
    panels = [
        viz.Images(
            images[np.argsort(-to_host(h)[:, found.units[digit]])[:16]],
            title=f"The unit for {digit}, which scores {found.scores[digit]:.0%}",
            columns=16,
        )
        for digit in order[:3]
    ]
    return viz.plot(*panels, columns=1)


def controls(found: Mapping[str, Detectors]) -> Figure:
    """Each digit's score, for each kind of unit."""
    figure, ax = viz.subplots(height=2.9)
    for (name, each), marker in zip(found.items(), "os^", strict=True):
        ax.plot(100 * each.scores, marker, label=name)
    ax.axhline(50, color=viz.COLOURS["grey"], ls="--", lw=1)
    ax.set(xlabel="digit", ylabel="balanced accuracy (%)", xticks=range(10), ylim=(45, 100))
    figure.legend(ncols=3, loc="outside upper center", handletextpad=0, columnspacing=0.8)
    return figure


def layer_table(network: nn.Sequential, summary: Summary) -> Figure:
    """The convolutions, normalisations and poolings of a network, with what each makes."""
    rows: list[list[Any]] = []
    for layer, row in zip(network, summary.rows, strict=True):
        output = " × ".join(map(str, row.shape))
        if isinstance(layer, nn.LocalResponseNorm):
            rows.append(["normalise", "", "", "", output])
        elif isinstance(layer, nn.Conv2d | nn.MaxPool2d):
            name, groups = ("convolve", layer.groups) if hasattr(layer, "groups") else ("pool", "")
            window = " × ".join(map(str, layer.kernel_size))
            rows.append([name, window, layer.stride[0], groups, output])
    convolutions = [i for i, row in enumerate(rows) if row[0] == "convolve"]
    columns = ["layer", "window", "stride", "groups", "output"]
    return viz.plot(viz.Table(columns, rows, highlight=convolutions))


def weights_and_work(layers: Mapping[str, tuple[int, int]]) -> Figure:
    """Each layer's parameters beside its multiplications."""
    figure, axes = viz.subplots(1, 2, height=2.8, sharey=True)
    colours = [viz.COLOURS["blue" if "conv" in name else "orange"] for name in layers]
    labels = "parameters (millions)", "multiplications (millions)"
    for ax, counts, label in zip(axes, np.array([*layers.values()]).T, labels, strict=True):
        ax.bar_label(ax.barh(list(layers), counts / 1e6, color=colours), fmt="%.3g", padding=3)
        ax.set(xlabel=label, xlim=(0, 1.2 * counts.max() / 1e6))
    axes[0].invert_yaxis()
    return figure
