"""The figures of the chapter on sparse, denoising and stacked autoencoders."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from dlkit import data, nn, viz
from dlkit.models import Autoencoder

if TYPE_CHECKING:
    from matplotlib.figure import Figure

EPOCHS = 8
SIDE = 20


@cache
def digits() -> tuple[data.Dataset, data.Dataset]:
    """The sample's training and test digits, less their nearly blank margins: rows of 400."""
    train, test = (
        data.Dataset(part.x[:, 0, 4:24, 4:24].reshape(-1, SIDE**2), part.y)
        for part in data.mnist_sample()
    )
    return train, test


def trained(
    *, units: int = 200, noise: float = 0, sparsity: float | None = None, l1: float = 0
) -> Autoencoder:
    """A tied autoencoder trained on `digits`, always from the same start and in the same way.

    Each is trained once and then shared, so do not change it.
    """
    return _trained(units, noise, sparsity, l1)


@cache
def _trained(units: int, noise: float, sparsity: float | None, l1: float) -> Autoencoder:
    *_, model = _training(units, noise, sparsity, l1)
    return model


def _training(units: int, noise: float, sparsity: float | None, l1: float) -> Iterator[Autoencoder]:
    """One model, after each of its epochs."""
    init, lr = nn.init.normal(0.01), nn.schedules.linear(0.2, 0, epochs=EPOCHS)
    model = Autoencoder(
        SIDE**2, units, tied=True, noise=noise, sparsity=sparsity, init=init, seed=0
    )
    x = digits()[0].x
    for _ in range(EPOCHS):
        yield model.fit(x, epochs=1, lr=lr, momentum=0.9, weight_decay=0.003, l1=l1, progress=False)


def scaled_filters(model: Autoencoder, n: int) -> np.ndarray:
    """The first n units' weights as images, each scaled so that its largest has size 1."""
    return viz.weight_pictures(model.filters()[:n])


def shapes() -> np.ndarray:
    """A cross, a square, a triangle and four dots, as rows."""
    row, column = np.indices((SIDE, SIDE)) - (SIDE - 1) / 2
    across, down = abs(column), abs(row)
    cross = (abs(across - down) < 1.5) & (across < 7)
    square = abs(np.maximum(across, down) - 6) < 1
    triangle = abs(np.maximum(row, 0.87 * across - 0.5 * row + 2) - 5) < 1
    dots = np.hypot(across - 4, down - 4) < 2.3
    return np.array([cross, square, triangle, dots], np.float32).reshape(4, -1)


def near_zero(values: np.ndarray) -> float:
    """The share of values that are smaller than a twentieth of the largest."""
    return float(np.mean(abs(values) < abs(values).max() / 20))


def two_sparsities(named: Mapping[str, Autoencoder], x: np.ndarray) -> Figure:
    """For each model, four filters above its code for the one example `x`."""
    figure, axes = viz.subplots(2, len(named), height=3.6, height_ratios=[3, 2])
    for (top, bottom), (name, model) in zip(axes.T, named.items(), strict=True):
        viz.draw(viz.Images(scaled_filters(model, 4), columns=2, signed=True, title=name), top)
        h = model.transform(x[None])[0]
        bottom.vlines(range(len(h)), 0, h, lw=0.6, color=viz.COLOURS["blue"])
        bottom.set(xlabel="unit", ylim=(0, 1), yticks=[0, 1])
    axes[1, 0].set_ylabel("activation")
    return figure


def penalty(rho: float) -> Figure:
    """KL(ρ ‖ ρ̂) as a function of ρ̂."""
    rho_hat = np.geomspace(1e-5, 0.9, 400)
    kl = rho * np.log(rho / rho_hat) + (1 - rho) * np.log((1 - rho) / (1 - rho_hat))
    curve = viz.Curves({"KL": kl}, rho_hat, xlabel="the unit's mean activation", ylabel="penalty")
    return viz.plot(curve, height=2.4)


def ring(n: int) -> np.ndarray:
    """n points on a circle of radius 0.6."""
    angles = np.linspace(0, 2 * np.pi, n, endpoint=False)
    return 0.6 * np.column_stack([np.cos(angles), np.sin(angles)]).astype(np.float32)


def pulls(named: Mapping[str, Autoencoder]) -> Figure:
    """An arrow to its reconstruction from each of some points inside and outside the ring."""
    figure, axes = viz.subplots(1, len(named), height=3.3)
    points = np.concatenate([0.55 * ring(16), 1.5 * ring(24)])
    for ax, (name, model) in zip(axes, named.items(), strict=True):
        viz.draw(viz.Plane(ring(400), title=name, xlim=(-1, 1), ylim=(-1, 1)), ax)
        moves = model.reconstruct(points) - points
        scale = {"angles": "xy", "scale_units": "xy", "scale": 1, "width": 0.007}
        ax.quiver(*points.T, *moves.T, color=viz.COLOURS["orange"], zorder=4, **scale)
    return figure


def fine_tuning(errors: Mapping[str, list[float]]) -> Figure:
    """Test errors after each epoch, by kind of start."""
    figure, ax = viz.subplots(height=3.4)
    for name, curve in errors.items():
        style = "--" if "random" in name else "-"
        ax.plot(range(1, len(curve) + 1), 100 * np.array(curve), style, label=name)
    ax.set(xlabel="epoch of training with labels", ylabel="test error (%)", ylim=(8, 20))
    ax.grid(axis="y")
    figure.legend(loc="outside lower center", ncols=3)
    return figure


@viz.live(
    noise=viz.Slider("Fraction masked", [0, 0.3, 0.6], value=0.3, limits=(0.0, 0.9)),
    sparsity=viz.Choice("Target activation ρ", ["no target", 0.1, 0.03], value=0.03),
    play="Training",
    note="Each setting trains an autoencoder, which takes a few seconds in a browser.",
)
def constraints(noise: float, sparsity: str | float) -> Iterator[viz.Frame]:
    """The filters that each mix of noise and sparsity leads to, and their work on four digits."""
    x, rho = digits()[1].x, None if isinstance(sparsity, str) else sparsity
    for epoch, model in enumerate(_training(200, noise, rho, 0), 1):
        if epoch not in (1, 3, EPOCHS):
            continue
        seen = model.corrupt(x[:4], np.random.default_rng(0))
        shown = np.concatenate([x[:4], seen, model.reconstruct(seen)]).reshape(-1, SIDE, SIDE)
        on = (model.transform(x) > 0.5).sum(axis=1).mean()
        count = f"For an average clean digit, {on:.0f} of the 200 units are more than half on."
        yield [
            viz.Images(scaled_filters(model, 20), columns=5, signed=True, title="Filters"),
            viz.Images(shown, columns=4, title="Digit, input, output"),
            viz.Status(f"Epoch {epoch} of {EPOCHS}. {count}"),
        ]
