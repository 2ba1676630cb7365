"""The figures of the chapter on the perceptron, and the small experiments behind them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from dlkit import data, viz
from dlkit.figures.diagrams import canvas, number, panels
from dlkit.models import Perceptron
from dlkit.models.perceptron import sweep, with_ones
from dlkit.models.threshold_logic import fire

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CLASSES = ("y = −1", "y = +1")
RETINA, SQUARE, ASSOCIATION_UNITS = 20, 6, 512


def updates(X: np.ndarray, y: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each update of the rule from zero weights: the example's index, and the weights after it.

    It ends after an epoch with no mistake, and so never ends unless the examples are separable.
    """
    w = np.zeros(X.shape[1])
    settled = False
    while not settled:
        settled = True
        for i in sweep(w, X, y):
            settled = False
            yield i, w.copy()


def three_stages() -> Figure:
    """Rosenblatt's machine: a retina, randomly wired association units, and a response unit."""
    d = canvas(11, 6)
    retina = d.units(1, 3, 5, "grey", vertical=True, spacing=0.85, radius=0.3)
    association = d.units(5.2, 3, 4, vertical=True, spacing=1.05, radius=0.36)
    response = d.circle(9, 3, radius=0.5)
    for unit, sources in zip(association, [(0, 2), (0, 1, 4), (1, 3), (2, 3, 4)], strict=True):
        d.connect([retina[i] for i in sources], [unit], heads=1)
        d.arrow(unit, response, colour="green", lw=2)
    d.arrow(response, (10.9, 3), "answer")
    for x, name in (1, "retina"), (5.2, "association units"), (9, "response unit"):
        d.text(x, 5.55, name)
    d.text(3.1, 0.45, "random and fixed")
    d.text(7.3, 0.45, "learned", "green", weight="bold")
    return d.figure


def one_unit() -> Figure:
    """The unit with w = (3, 4) and b = −5, at work on x = (1, 3)."""
    d = canvas(12, 4.4)
    total = d.box(5.8, 2.2, "weighted sum\n3 + 12 − 5", width=3, height=1.3)
    inputs = [("$x_1$", "1", "$w_1$ = 3"), ("$x_2$", "3", "$w_2$ = 4"), ("", "1", "$b$ = −5")]
    for y, (name, value, weight) in zip((3.8, 2.2, 0.6), inputs, strict=True):
        source = d.circle(1.1, y, value, "grey", dashed=not name)
        d.text(0.3, y, name)
        d.arrow(source, total, weight, side=1 if name else -1)
    sign = d.box(9.5, 2.2, r"$\mathrm{sign}$", width=1.3)
    d.arrow(total, sign, "$z$ = 10", "green")
    d.arrow(sign, (11.9, 2.2), r"$\hat y$ = +1", "green")
    return d.figure


def one_update() -> Figure:
    """A positive example on the wrong side, and the boundary after it is added to the weights."""
    w, x = np.array([2, -1]), np.array([0, 2])
    drawings = panels(["Before: a mistake", "After: w + x"], 6.6, 6)
    origin, scale = np.array([2.6, 2.7]), 1.15
    for d, weights in zip(drawings, (w, w + x), strict=True):
        along = 9 * np.array([-weights[1], weights[0]]) / np.linalg.norm(weights)
        ends = np.array([origin - along, origin + along])
        d.ax.fill(*np.vstack([ends, ends[::-1] + 9 * weights]).T, c=viz.COLOURS["blue"], alpha=0.12)
        d.ax.plot(*ends.T, color=viz.COLOURS["ink"], lw=1.5)
        point = d.circle(*(origin + scale * x), radius=0.15, on=True)
        d.arrow(tuple(origin), point, colour="blue")
        d.text(point.x - 0.1, point.y + 0.5, "$x$", "blue")
        tip = origin + scale * weights
        d.arrow(tuple(origin), tuple(tip), colour="green", lw=2)
        d.text(tip[0] + 0.1, tip[1], f"({', '.join(map(number, weights))})", "green", ha="left")
        d.text(5.6, 5.5, f"$z$ = {number(weights @ x)}")
    old, new = tuple(origin + scale * w), tuple(origin + scale * (w + x))
    drawings[1].arrow(tuple(origin), old, "old $w$", "grey", dashed=True, side=-1, at=0.8)
    drawings[1].arrow(old, new, "+ $x$", "blue", dashed=True, side=-1)
    return drawings[0].figure


def geometry() -> Figure:
    """The boundary 3x₁ + 4x₂ − 5 = 0, its weight vector, and one point's distance from it."""
    w, b, x = np.array([3.0, 4.0]), -5.0, np.array([1.0, 3.0])
    foot = x - (w @ x + b) / (w @ w) * w
    plane = viz.Plane(
        [x, [-1, -0.5]],
        [1, -1],
        names=["z = 10", "z = −10"],
        lines=[viz.Line(w, b, shade=True, label="z = 0")],
        arrows=[viz.Arrow((0, 0), w, colour="green", label="w = (3, 4)")],
        paths=[viz.Path([x, foot], colour="purple", dashed=True, label="distance 2")],
        xlim=(-2, 5),
        ylim=(-2, 5),
    )
    return viz.plot(plane, height=3.9)


def radius_and_margin() -> Figure:
    """Examples inside a circle of radius R, with an empty strip of half-width γ between them."""
    u, along, gamma = np.array([0.6, 0.8]), np.array([0.8, -0.6]), 0.22
    farthest = np.array([-0.94, -0.34])
    points = np.random.default_rng(0).uniform(-1, 1, (70, 2))
    points = points[(np.linalg.norm(points, axis=1) < 0.93) & (abs(points @ u) > gamma + 0.05)]
    nearest = 0.6 * along + gamma * u
    points = np.vstack([points, farthest, nearest])
    angles = np.linspace(0, 2 * np.pi, 100)
    plane = viz.Plane(
        points,
        np.sign(points @ u),
        lines=[
            viz.Line(u, 0),
            *(viz.Line(u, b, colour="grey", dashed=True) for b in (-gamma, gamma)),
        ],
        arrows=[viz.Arrow((0, 0), u, colour="green", label="u")],
        paths=[
            viz.Path(np.column_stack([np.cos(angles), np.sin(angles)])),
            viz.Path([(0, 0), farthest], colour="purple", label="radius R"),
            viz.Path([nearest - gamma * u, nearest], colour="red", label="margin γ"),
        ],
    )
    return viz.plot(plane, height=3.9)


def _replay(
    points: np.ndarray, y: np.ndarray, *, limit: int, **options: Any
) -> Iterator[viz.Frame]:
    """A frame for each update, with the example that causes the next one ringed."""
    X = with_ones(points.astype(float))
    made = list(islice(updates(X, y), limit + 1))
    weights = [np.zeros(3), *(w for _, w in made[:limit])]
    wrong = [np.sum(y * (X @ w) <= 0) for w in weights]
    for k, w in enumerate(weights):
        lines = []
        if k and weights[k - 1][:2].any():
            lines.append(
                viz.Line(weights[k - 1][:2], weights[k - 1][2], colour="grey", dashed=True)
            )
        if w[:2].any():
            lines.append(viz.Line(w[:2], w[2], shade=True))
        w1, w2, b = (f"{value + 0.0:.2f}".replace("-", "−") for value in w.round(2))
        status = f"Update {k}: w = ({w1}, {w2}), b = {b}. "
        ringed = [i for i, _ in made[:limit][k : k + 1]]
        if k == limit < len(made):
            status += f"Mistakes: {wrong[k]} of {len(y)}. We stop here, but the rule would go on."
        elif ringed:
            action = "added" if y[ringed[0]] > 0 else "subtracted"
            status += f"Mistakes: {wrong[k]} of {len(y)}. The ringed point is {action} next."
        else:
            status += "Every point is on its own side, so the rule has converged."
        yield [
            viz.Plane(points, y, lines=lines, highlight=ringed, classes=CLASSES, **options),
            viz.Curves(
                {"mistakes": wrong},
                xlabel="updates",
                ylabel="mistakes",
                ylim=(0, len(y)),
                cursor=k,
            ),
            viz.Status(status),
        ]


GAPS = {"wide": 0.3, "medium": 0.1, "narrow": 0.03}


def two_sides(gap: float, *, seed: int) -> data.Dataset:
    """Forty points, none nearer than `gap` to a random line. Changing `gap` slides the classes.

    A quarter lie at exactly that distance. Otherwise a narrow gap could be wide by chance.
    """
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.resize([1, -1], 40))
    angle = rng.uniform(0, 2 * np.pi)
    across, along = [np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]
    distance = gap + np.where(np.arange(40) % 4, rng.uniform(0, 0.35, 40), 0)
    x = np.outer(0.15 + y * distance, across) + np.outer(rng.uniform(-0.7, 0.7, 40), along)
    return data.Dataset(x.astype(np.float32), (y + 1) // 2)


@viz.live(
    gap=viz.Choice("Gap between the classes", list(GAPS), value="medium"),
    draw=viz.Slider("Set of points", [1, 2, 3, 4, 5], limits=(1, 100)),
    own=viz.Points(reset_by=["gap", "draw"]),
    play="Update",
)
def step_through(gap: str, draw: int, own: data.Dataset | None) -> Iterator[viz.Frame]:
    """The rule on points that a line separates, one update at a time."""
    points = own or two_sides(GAPS[gap], seed=draw)
    yield from _replay(points.x, 2 * points.y - 1, limit=300)


@viz.live(
    task=viz.Choice("Data", ["one wrong label", "overlapping clouds", "XOR"]),
    own=viz.Points(reset_by=["task"]),
    play="Update",
)
def never_settles(task: str, own: data.Dataset | None) -> Iterator[viz.Frame]:
    """The rule on points that no line separates."""
    if task == "XOR":
        xor, limits = own or data.xor(), (-1.5, 2.5)
        yield from _replay(xor.x, 2 * xor.y - 1, limit=60 if own else 16, xlim=limits, ylim=limits)
        return
    points = own or data.blobs(40, noise=0.5 if task == "overlapping clouds" else 0.2, seed=0)
    y = 2 * points.y - 1
    if task == "one wrong label" and not own:
        blue = np.flatnonzero(y > 0)
        from_centre = np.linalg.norm(points.x[blue] - points.x[blue].mean(axis=0), axis=1)
        y[blue[from_centre.argmin()]] = -1
    yield from _replay(points.x, y, limit=60)


def with_margin(gamma: float, *, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """500 examples X of length 1 in 20 dimensions, labels y, and u with y u·x ≥ `gamma`.

    Half of the examples lie exactly at the margin, so that the margin is what makes them hard.
    """
    n, d = 500, 20
    rng = np.random.default_rng(seed)
    u = _unit_length(rng.normal(size=d))
    y = rng.choice([-1.0, 1.0], n)
    along = y * np.where(rng.random(n) < 0.5, gamma, rng.uniform(gamma, 1, n))
    across = rng.normal(size=(n, d))
    across = _unit_length(across - np.outer(across @ u, u))
    return np.outer(along, u) + np.sqrt(1 - along**2)[:, None] * across, y, u


def _unit_length(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def squeeze(weights: np.ndarray, u: np.ndarray, gamma: float) -> Figure:
    """The two halves of the proof for one run with R = 1; `weights` has a row for each update."""
    made, bound = np.arange(1, len(weights) + 1), 1 / gamma**2
    k = np.linspace(0, 1.15 * bound, 300)
    blue, orange = viz.COLOURS["blue"], viz.COLOURS["orange"]
    figure, ax = viz.subplots()
    ax.plot(k, np.sqrt(k), "--", color=orange, lw=1.3, label="upper bound R√k")
    ax.plot(made, np.linalg.norm(weights, axis=1), color=orange, label="length ‖w‖")
    ax.plot(made, weights @ u, color=blue, label="progress u·w")
    ax.plot(k, k * gamma, "--", color=blue, lw=1.3, label="lower bound kγ")
    ax.plot(bound, bound * gamma, "o", color=viz.COLOURS["ink"])
    ax.annotate(
        "k = (R/γ)²", (bound, bound * gamma), xytext=(-6, 6), textcoords="offset points", ha="right"
    )
    ax.set(xlabel="updates k", ylabel="size", xlim=(0, k[-1]), ylim=(0, None))
    ax.legend(loc="lower right")
    return figure


def against_the_bound(gammas: np.ndarray, counts: np.ndarray) -> Figure:
    """Updates made, (margins, runs), under the bound for R = 1."""
    figure, ax = viz.subplots()
    ax.loglog(gammas, 1 / gammas**2, "--", color=viz.COLOURS["ink"], label="the bound (R/γ)²")
    ax.loglog(np.repeat(gammas, counts.shape[1]), counts.ravel(), "o", alpha=0.5, label="one run")
    ax.set_xticks(gammas, [f"{gamma:g}" for gamma in gammas])
    ax.minorticks_off()
    ax.yaxis.set_major_formatter("{x:,.0f}")
    ax.set(xlabel="margin γ", ylabel="updates until convergence")
    ax.legend()
    return figure


def cards(n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Cards (n, 400) of 0 and 1, each with a square in its left (−1) or right (+1) half."""
    side = rng.choice([-1, 1], n)
    half = RETINA // 2
    tops = rng.integers(0, RETINA - SQUARE + 1, n)
    lefts = rng.integers(0, half - SQUARE + 1, n) + half * (side > 0)
    images = np.zeros((n, RETINA, RETINA), np.float32)
    for image, top, left in zip(images, tops, lefts, strict=True):
        image[top : top + SQUARE, left : left + SQUARE] = 1
    return images.reshape(n, -1), side


def random_wiring(rng: np.random.Generator, *, links: int) -> np.ndarray:
    """A (512, 400) matrix that gives each association unit `links` links from random photocells."""
    photocells = RETINA**2
    chances = np.full(photocells, 1 / photocells)
    return rng.multinomial(links, chances, size=ASSOCIATION_UNITS).astype(np.float32)


def card_accuracies(trials: Sequence[int], *, seed: int) -> list[float]:
    """One randomly wired machine's accuracy on 500 further cards after each number of trials."""
    rng = np.random.default_rng(seed)
    W, V = random_wiring(rng, links=5), random_wiring(rng, links=5)
    X, side = cards(max(trials) + 500, rng)
    H = with_ones(fire(X, W, V, theta=1))
    w = np.zeros(H.shape[1], np.float32)
    accuracies = []
    for start, stop in zip([0, *trials], trials, strict=False):
        list(sweep(w, H[start:stop], side[start:stop].astype(np.float32)))
        accuracies.append(float(np.mean((H[-500:] @ w >= 0) == (side[-500:] > 0))))
    return accuracies


def card_learning(trials: Sequence[int], accuracies: np.ndarray) -> Figure:
    """Six cards, above the learning curves (machines, trials) of many machines."""
    figure, ax = viz.subplots(height=4)
    grey = viz.COLOURS["grey"]
    ax.plot(trials, 100 * accuracies.T, color=grey, lw=0.7, alpha=0.4)
    ax.plot(trials, 100 * accuracies.mean(axis=0), label=f"mean of {len(accuracies)} machines")
    ax.axvline(50, color=viz.COLOURS["orange"], ls="--", lw=1.3, label="fifty trials")
    ax.set(xlabel="trials", ylabel="further cards right (%)", xlim=(0, max(trials)), ylim=(40, 101))
    ax.legend(loc="lower right")
    for i, (card, side) in enumerate(zip(*cards(6, np.random.default_rng(1)), strict=True)):
        inset = ax.inset_axes((i / 6, 1.06, 0.15, 0.27))
        inset.imshow(card.reshape(RETINA, RETINA), cmap="amount")
        inset.set(xticks=[], yticks=[])
        inset.set_title("right" if side > 0 else "left", weight="normal", size=10)
        inset.spines[:].set(visible=True, alpha=0.5)
    return figure


def two_digits(w: np.ndarray, mistakes: Sequence[int]) -> Figure:
    """The mistakes in each epoch of learning 8 against 0, beside the 784 weights."""
    figure, (left, right) = viz.subplots(1, 2, height=2.9, width_ratios=[3, 2])
    left.plot(range(1, len(mistakes) + 1), mistakes, "o-", ms=4, clip_on=False)
    left.set(xlabel="epoch", ylabel="mistakes in the epoch", ylim=(0, None))
    left.locator_params(integer=True)
    W = w.reshape(28, 28)
    size = np.abs(W).max()
    image = right.imshow(W, cmap="signed", vmin=-size, vmax=size)
    right.set(xticks=[], yticks=[], title="weights")
    right.spines[:].set(visible=True, alpha=0.4)
    bar = figure.colorbar(image, shrink=0.7)
    bar.set_ticks([-size, 0, size], labels=["for 0", "", "for 8"])
    return figure


def evidence(w: np.ndarray, X: np.ndarray) -> Figure:
    """Each row of `X`, with its last entry 1, beside its products with the weights."""
    figure, axes = viz.subplots(len(X), 3, height=1.9 * len(X), squeeze=False)
    size = np.abs(w[:-1]).max()
    for row, x in zip(axes, X, strict=True):
        row[0].imshow(x[:-1].reshape(28, 28), cmap="amount")
        for ax, values in zip(row[1:], (w, w * x), strict=True):
            ax.imshow(values[:-1].reshape(28, 28), cmap="signed", vmin=-size, vmax=size)
        for ax, label in zip(row, ("", "×", "="), strict=True):
            ax.set(xticks=[], yticks=[])
            ax.set_ylabel(label, rotation=0, size=15, labelpad=14, va="center")
            ax.spines[:].set(visible=True, alpha=0.4)
        row[2].set_xlabel(f"sum + bias = {number(w @ x, 0)}")
    for ax, title in zip(axes[0], ("pixels", "weights", "products"), strict=True):
        ax.set_title(title)
    return figure


def ten_digits(model: Perceptron, errors: Sequence[float]) -> Figure:
    """The mistakes in each epoch, beside the test error after it."""
    epochs = range(1, len(errors) + 1)
    figure, (left, right) = viz.subplots(1, 2, height=2.9)
    left.plot(epochs, model.history["mistakes"])
    left.set(xlabel="epoch", ylabel="mistakes in the epoch", ylim=(0, None))
    right.plot(epochs, 100 * np.array(errors), color=viz.COLOURS["orange"])
    right.set(xlabel="epoch", ylabel="test error (%)", ylim=(0, 120 * max(errors)))
    return figure
