"""Hand-built networks, plots and live figures for the chapter on what depth can represent."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import pairwise, product
from typing import TYPE_CHECKING, Any

import numpy as np

from dlkit import nn, viz
from dlkit.backend import to_host

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Function = Callable[[np.ndarray], np.ndarray]

#: A column of inputs from 0 to 1. It includes every corner of a sawtooth of up to nine folds.
LINE = np.linspace(0, 1, 513)[:, None]
TARGETS: dict[str, Function] = {
    "hills": lambda x: 0.45 + 0.3 * np.sin(7 * x) + 0.15 * np.cos(17 * x),
    "corner": lambda x: 0.1 + 1.2 * abs(x - 0.35),
    "jump": lambda x: np.where(x < 0.4, 0.1 + 0.5 * x, 1.1 - 0.5 * x),
}


def layer(W: Any, b: Any) -> nn.Linear:
    """A `Linear` layer with the weights W, (outputs, inputs), and the biases b, (outputs,).

    >>> layer([[2, 3]], [1])([[1, 1]]).tolist()
    [[6.0]]
    """
    outputs, inputs = np.shape(W)
    made = nn.Linear(inputs, outputs, seed=0)
    made.load_state_dict({"weight": W, "bias": b})
    return made


def bump_network(f: Function, n: int, sharpness: float = 20) -> nn.Sequential:
    """A network of 2n sigmoid units that follows f from 0 to 1, with one bump for each strip."""
    edges = np.linspace(0, 1, n + 1)
    heights = f((edges[:-1] + edges[1:]) / 2)  # f in the middle of each strip
    edges[0], edges[-1] = -1, 2  # keep the outermost slopes out of sight
    places = np.concatenate([edges[:-1], edges[1:]])  # n steps up, n steps down
    w = np.full(2 * n, sharpness * n)  # narrower strips need steeper steps
    return nn.Sequential(
        layer(w[:, None], -w * places),
        nn.Sigmoid(),
        layer([np.concatenate([heights, -heights])], [0]),
    )


def fold_network(folds: int) -> nn.Sequential:
    """A sawtooth with 2**folds straight pieces, from `folds` hidden layers of two ReLUs."""
    layers = [layer([[1], [1]], [0, -0.5]), nn.ReLU()]
    for _ in range(folds - 1):  # each unit's sum starts from 2 h₁ − 4 h₂
        layers += [layer([[2, -4], [2, -4]], [0, -0.5]), nn.ReLU()]
    return nn.Sequential(*layers, layer([[2, -4]], [0]))


def one_layer_sawtooth(folds: int, width: int) -> nn.Sequential:
    """One layer of ReLUs that copies the sawtooth from the left, a piece for each ReLU."""
    pieces = 2**folds
    turns = 2.0 * pieces * (-1) ** np.arange(width)
    turns[0] = pieces  # the first ReLU starts from a slope of 0
    hidden = layer(np.ones((width, 1)), -np.arange(width) / pieces)
    return nn.Sequential(hidden, nn.ReLU(), layer([turns], [0]))


def count_pieces(y: np.ndarray) -> int:
    """The straight pieces in a curve sampled at even steps, with a sample at every corner.

    >>> count_pieces(np.array([0, 1, 2, 1, 0]))
    2
    """
    return 1 + int(np.sum(abs(np.diff(y.ravel(), 2)) > 1e-6))


def regions(model: nn.Sequential, X: np.ndarray) -> np.ndarray:
    """Number the rows of X from 0, so that rows share a number when the same ReLUs are on."""
    on = np.hstack([model[:end](X) > 0 for end in range(2, len(model) + 1, 2)])
    return np.unique(on @ 2 ** np.arange(on.shape[1]), return_inverse=True)[1]


def _curves(series: Mapping[str, np.ndarray], **options: Any) -> viz.Curves:
    return viz.Curves(
        {name: y.ravel() for name, y in series.items()}, LINE[:, 0], xlabel="x", **options
    )


def step_to_bump() -> Figure:
    """A sigmoid sharpening into a step, and the bump that two such steps make."""
    steps = {f"w = {w}": nn.sigmoid(w * (LINE - 0.5)) for w in (10, 30, 200)}
    up, down = nn.sigmoid(200 * (LINE - 0.5)), nn.sigmoid(200 * (LINE - 0.8))
    parts = {"0.7 h₁": 0.7 * up, "−0.7 h₂": -0.7 * down, "their sum": 0.7 * (up - down)}
    figure = viz.plot(
        _curves(steps, ylabel="output", title="One unit: a step"),
        _curves(parts, dashed=list(parts)[:2], title="Two units: a bump"),
    )
    figure.axes[1].legend(loc="lower left")
    return figure


@viz.live(
    target=viz.Choice("Target", list(TARGETS)),
    n=viz.Slider("Bumps", [1, 2, 3, 5, 8, 12, 16, 24, 32, 48, 64], value=8, limits=(1, 200)),
    sharpness=viz.Slider("Sharpness", [1, 4, 20, 100], value=20, limits=(0.1, 1000.0)),
)
def add_bumps(target: str, n: int, sharpness: float) -> viz.Frame:
    """Bumps side by side, and how closely their sum follows a target."""
    f, model = TARGETS[target], bump_network(TARGETS[target], n, sharpness)
    shares = model[:2](LINE) * to_host(model[2].weight.data)
    bumps = shares[:, :n] + shares[:, n:]
    alternate = {"odd": bumps[:, 0::2].sum(axis=1), "even": bumps[:, 1::2].sum(axis=1)}
    both = {"network": model(LINE), "target": f(LINE)}
    gap = abs(model(LINE) - f(LINE)).max()
    return [
        _curves(alternate, ylabel="height", ylim=(-0.05, 1.25), title="The bumps"),
        _curves(both, ylim=(-0.05, 1.25), dashed=["target"], title="Their sum"),
        viz.Status(f"With {2 * n} hidden units, the largest gap is {gap:.3f}."),
    ]


def _wave(height: Any, start: float, length: float, u: np.ndarray) -> np.ndarray:
    """`length` cycles of a cosine as u goes from 0 to 1. The angle of `height` shifts them."""
    return (height * np.exp(2j * np.pi * (start + u * length))).real


def wave_sums(image: np.ndarray, waves: int, size: int = 56) -> tuple[np.ndarray, np.ndarray]:
    """Add up a square image's strongest waves, each made by `bump_network` along its direction.

    Returns the running sums, (waves, size, size), and the hidden units used by each, (waves,).
    """
    side = len(image)
    spectrum = np.fft.fft2(image) / image.size
    cycles = np.fft.fftfreq(side, 1 / side).round().astype(int)
    # A wave and its reverse are the same wave, so take one of each pair, at twice the height.
    candidates = [(a, b) for a in cycles for b in cycles if (b, a) > (0, 0)]
    strongest = sorted(candidates, key=lambda k: -abs(spectrum[k]))[:waves]
    points = viz.grid(size, (0, 1 - 1 / side), (0, 1 - 1 / side))[:, ::-1]
    pictures, units = [], []
    for k in strongest:
        along = points @ k
        start, length = along.min(), np.ptp(along)
        wave = partial(_wave, 2 * spectrum[k], start, length)
        n = int(np.ceil(8 * length))
        pictures.append(bump_network(wave, n)((along[:, None] - start) / length))
        units.append(2 * n)
    sums = image.mean() + np.cumsum(pictures, axis=0)
    return sums.reshape(waves, size, size), np.cumsum(units)


def waves(image: np.ndarray, sums: np.ndarray, units: np.ndarray) -> Figure:
    """A few of the running sums of `wave_sums`, beside the image that they approach."""
    figure, axes = viz.subplots(1, 5, height=1.9)
    for ax, count in zip(axes, (1, 4, 15, len(sums)), strict=False):
        ax.imshow(sums[count - 1], cmap="amount", interpolation="none")
        ax.set_title(f"{count} waves" if count > 1 else "1 wave")
        ax.set_xlabel(f"{units[count - 1]:,} units", fontsize=10)
    axes[-1].imshow(image, cmap="amount", interpolation="bilinear")
    axes[-1].set_title("Target")
    for ax in axes:
        ax.set(xticks=[], yticks=[])
        ax.spines[:].set_visible(True)
    return figure


def best_fit(activation: Function, width: int, *, seed: int = 0) -> np.ndarray:
    """The hills, as well as an output unit can match them with `width` random hidden units."""
    rng = np.random.default_rng(seed)
    places = (np.arange(width) + rng.random(width)) / width
    w = rng.choice([-1, 1], width) * rng.uniform(10, 20, width)
    H = np.hstack([activation(w * (LINE - places)), np.ones_like(LINE)])
    return H @ np.linalg.lstsq(H, TARGETS["hills"](LINE), rcond=1e-10)[0]


def polynomial_fails() -> Figure:
    """The best fit with sigmoid units and with cubing units, as the hidden layer widens."""
    activations: dict[str, Function] = {"sigmoid": nn.sigmoid, "z³": lambda z: z**3}
    target, widths = TARGETS["hills"](LINE), [1, 2, 4, 8, 16, 32]
    fits = {name: [best_fit(f, m) for m in widths] for name, f in activations.items()}
    gaps = {name: [abs(y - target).max() for y in ys] for name, ys in fits.items()}
    widest = {name: ys[-1] for name, ys in fits.items()} | {"target": target}
    figure = viz.plot(
        _curves(widest, ylabel="output", ylim=(-0.05, 1.25), dashed=["target"], title="32 units"),
        viz.Curves(gaps, widths, xlabel="hidden units", ylabel="largest gap", logy=True),
    )
    figure.axes[1].set_title("Adding units")
    return figure


def paths() -> Figure:
    """Nine hidden units in one layer and in three, with one path marked in each."""
    figure, axes = viz.subplots(1, 2, height=2.5)
    for ax, widths, path in zip(axes, ([9], [3, 3, 3]), ([6], [2, 0, 1]), strict=True):
        columns: list[Any] = [np.linspace(-1, 1, m) * (m - 1) / (m + 1) for m in [1, *widths, 1]]
        for i, (left, right) in enumerate(pairwise(columns)):
            ends = np.array(list(product(left, right))).T
            ax.plot([i, i + 1], ends, color=viz.COLOURS["grey"], lw=0.7)
        marked = [column[j] for column, j in zip(columns, [0, *path, 0], strict=True)]
        ax.plot(marked, color=viz.COLOURS["green"], lw=3)
        for i, column in enumerate(columns):
            ax.plot(np.full(len(column), i), column, "o", ms=9, color=viz.COLOURS["blue"])
        ax.set(title=f"{np.prod(widths)} paths", ylim=(-0.9, 0.9))
        ax.set_axis_off()
    return figure


def relu_to_fold() -> Figure:
    """Two ReLUs make a fold, and folding the result again doubles the pieces."""
    first, second = fold_network(1)[:2](LINE).T
    figure = viz.plot(
        _curves({"h₁": first, "h₂": second}, ylabel="output", title="Two ReLUs"),
        _curves({"fold": fold_network(1)(LINE)}, title="2h₁ − 4h₂"),
        _curves({"twice": fold_network(2)(LINE)}, title="Folded again"),
    )
    figure.axes[1].axhline(0.5, color=viz.COLOURS["green"], ls="--", lw=1)
    for ax, height in zip(figure.axes[1:], (0.5, 1.0), strict=True):
        ax.plot([0.25, 0.75], [height, height], "o", color=viz.COLOURS["green"])
    for ax in figure.axes:
        ax.set(ylim=(-0.05, 1.05), yticks=[0, 0.5, 1])
    return figure


@viz.live(
    folds=viz.Slider("Folds", range(1, 7), value=4, limits=(1, 8)),
    width=viz.Slider(
        "ReLUs in one layer", [2, 4, 6, 8, 10, 12, 16, 32, 64], value=8, limits=(1, 256)
    ),
)
def fold_the_line(folds: int, width: int) -> viz.Frame:
    """A deep network's sawtooth, beside one hidden layer that tries to copy it."""
    deep, shallow = fold_network(folds)(LINE), one_layer_sawtooth(folds, width)(LINE)
    view: dict[str, Any] = {"ylim": (-0.1, 1.1), "ylabel": "output"}
    copied = min(width, 2**folds)
    return [
        _curves({"deep": deep}, title=f"Deep: {folds} × 2 ReLUs", **view),
        _curves({"shallow": shallow.clip(-0.2, 1.2)}, title=f"Shallow: {width} ReLUs", **view),
        viz.Status(
            f"The deep network makes {count_pieces(deep)} pieces with {2 * folds} ReLUs. "
            f"The shallow one copies {copied} of them with {width}."
        ),
    ]


def plane_networks(seed: int = 0) -> dict[str, nn.Sequential]:
    """The hidden layers of three networks with two inputs and twelve ReLUs each."""
    rng = np.random.default_rng(seed)

    def cuts(width: int, H: np.ndarray) -> list[nn.Layer]:
        """ReLUs in random directions, each of which bends at one of the rows of H."""
        W = rng.normal(size=(width, H.shape[1]))
        return [layer(W, -(W * rng.choice(H, width)).sum(axis=1)), nn.ReLU()]

    points = rng.uniform(0.1, 0.9, (200, 2))
    shallow, random = cuts(12, points), cuts(4, points)
    for _ in range(2):
        random += cuts(4, nn.Sequential(*random)(points))

    split, join = np.kron(np.eye(2), [[1], [1]]), np.kron(np.eye(2), [[2, -4]])
    creases = np.tile([0, -0.5], 2)
    angles = 0.3 + np.arange(4) * np.pi / 4  # four lines that all cross inside the square
    W = np.column_stack([np.cos(angles), np.sin(angles)])
    b = 0.1 * np.array([1, -1, 1, -1]) - W.sum(axis=1) / 2
    folded = [layer(split, creases), nn.ReLU(), layer(split @ join, creases), nn.ReLU()]
    return {
        "One layer": nn.Sequential(*shallow),
        "Three, folding": nn.Sequential(*folded, layer(W @ join, b), nn.ReLU()),
        "Three, random": nn.Sequential(*random),
    }


def region_maps(networks: Mapping[str, nn.Sequential]) -> dict[str, np.ndarray]:
    """For each network, the region of every point of a fine grid inside the unit square."""
    inside = (0.001, 0.999)
    points = viz.grid(400, inside, inside)
    return {name: regions(model, points).reshape(400, 400) for name, model in networks.items()}


def plane_regions(maps: Mapping[str, np.ndarray]) -> Figure:
    """Each map of `region_maps`, with its regions in different shades."""
    figure, axes = viz.subplots(1, len(maps), height=2.7)
    for ax, (name, region) in zip(axes, maps.items(), strict=True):
        shade = np.random.default_rng(0).uniform(0.05, 0.6, region.max() + 1)[region]
        steps = np.arange(len(region))
        for axis in (0, 1):  # borders two points wide, so that they survive a small screen
            before, after = (
                np.take(region, np.clip(steps + k, 0, steps[-1]), axis) for k in (-1, 1)
            )
            shade[before != after] = 1
        ax.imshow(shade, cmap="amount", vmin=0, vmax=1, origin="lower", interpolation="bilinear")
        ax.set(title=name, xlabel=f"{region.max() + 1} regions", xticks=[], yticks=[])
        ax.spines[:].set_visible(True)
    return figure


def learned_sawtooth(
    x: np.ndarray, y_hat: np.ndarray, folds: int, left: Mapping[int, Sequence]
) -> Figure:
    """A trained network's curve beside its target, and the share of the loss left by each run."""
    figure, (one, every) = viz.subplots(1, 2, height=3.0)
    one.plot(LINE, fold_network(folds)(LINE), color=viz.COLOURS["grey"], lw=1, label="by hand")
    one.plot(x, y_hat, label="trained")
    one.set(xlabel="x", ylabel="output", ylim=(-0.05, 1.25), title=f"{folds} folds")
    one.legend(ncols=2, loc="upper center", borderaxespad=0)
    for k, shares in left.items():
        beside = k + np.linspace(-0.15, 0.15, len(shares))
        every.plot(beside, shares, "o", color=viz.COLOURS["blue"], ms=5, alpha=0.8)
    every.axhline(1, color=viz.COLOURS["grey"], ls="--", lw=1)
    every.text(0.8, 1.02, "a constant", fontsize=10, va="bottom")
    every.set(xlabel="folds", ylabel="relative loss", ylim=(-0.05, 1.25), title="Every run")
    every.set_xticks(list(left))
    return figure
