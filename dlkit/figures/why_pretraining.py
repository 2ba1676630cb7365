"""Plots and live figures for the chapter on why pre-training helps."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from dlkit import viz
from dlkit.errors import UserError
from dlkit.experiments import erhan_2010 as erhan
from dlkit.experiments import martens_2010_rivals as rivals
from dlkit.experiments import records
from dlkit.experiments.intervals import interval
from dlkit.nn.second_order.hessian_free import adapt_damping

if TYPE_CHECKING:
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

COLOUR = {erhan.PRETRAINED: "blue", erhan.SCALED: "orange", erhan.SMALL: "green"}


@cache
def recorded(name: str) -> dict[str, list[float]]:
    """The curves of one of the book's full-size runs."""
    record = records.published(name)
    if record is None:
        raise UserError(f"This figure is drawn from book/results/{name}.json, which is missing.")
    return record.curves


def errors(case: erhan.Case, start: str) -> np.ndarray:
    """The recorded test error (%) of each seed."""
    return np.array(recorded("erhan-2010")[case.key(start, "test error")])


def gain(case: erhan.Case) -> tuple[float, float]:
    """The points by which pre-training beats the scaled start, and that gain's 95% margin."""
    return interval(errors(case, erhan.SCALED) - errors(case, erhan.PRETRAINED))


def course(start: str, seed: int) -> dict[str, list[float]]:
    """The recorded losses of a three-layer network, as it was fine-tuned."""
    curves = recorded("erhan-2010")
    return {
        q: curves[f"{q} by epoch: {start}, seed {seed}"] for q in ("training loss", "test loss")
    }


def two_labellings(x: np.ndarray, labellings: Mapping[str, np.ndarray]) -> Figure:
    """The same points under each labelling, with the direction that PCA keeps."""
    kept = viz.Arrow((-0.9, -1), (0.9, -1), colour="green")
    return viz.plot(
        *(
            viz.Plane(x[:160, :2], y[:160], arrows=[kept], title=f"Label: {name}")
            for name, y in labellings.items()
        )
    )


def filters(weights: Mapping[str, np.ndarray]) -> Figure:
    """The first 16 rows of each first-layer matrix, each scaled by its largest weight."""
    return viz.plot(
        *(
            viz.Images(viz.weight_pictures(W[:16]), columns=4, signed=True, title=name)
            for name, W in weights.items()
        )
    )


def over_depths() -> Figure:
    """Every seed's test error: all three starts, and then the better two from close up."""
    figure, (far, near) = viz.subplots(1, 2, height=3.3)
    for ax, starts in (far, list(COLOUR)), (near, list(COLOUR)[:2]):
        for i, start in enumerate(starts):
            colour = viz.COLOURS[COLOUR[start]]
            for case in erhan.DEPTHS:
                each, x = errors(case, start), case.depth + 0.5 * (i - (len(starts) - 1) / 2)
                label = start if ax is far and case.depth == 1 else None
                spread = np.linspace(-0.14, 0.14, len(each))
                ax.plot(x + spread, each, "os^"[i], ms=3.5, color=colour, label=label)
                if ax is near:
                    mean, half = interval(each)
                    ax.errorbar(x, mean, half, color=viz.COLOURS["ink"], capsize=7, lw=1.2)
        ax.set(xlabel="hidden layers", xticks=[1, 3, 5], ylabel="test error (%)")
    far.set(yscale="log", title="Three starts")
    _plain_ticks(far.yaxis, [3, 5, 10, 30, 90])
    near.set(title="The better two")
    figure.legend(loc="outside lower center", ncols=3)
    return figure


def errors_by_epoch(start: str) -> np.ndarray:
    """The recorded test error (%) of three hidden layers, (seeds, looks)."""
    curves, seeds = recorded("erhan-2010"), range(erhan.EXPERIMENT.seeds)
    return np.array([curves[f"test error by epoch: {start}, seed {seed}"] for seed in seeds])


def catching_up() -> Figure:
    """Every seed's test error as training goes on."""
    figure, ax = viz.subplots(height=3.3)
    for (start, colour), style in zip(COLOUR.items(), ("-", "--", ":"), strict=True):
        curves = recorded("erhan-2010")["epoch"], errors_by_epoch(start).T
        ax.plot(*curves, style, color=viz.COLOURS[colour], lw=1.2)[0].set_label(start)
    ax.set(xlabel="epoch", ylabel="test error (%)", yscale="log")
    _plain_ticks(ax.yaxis, [3, 5, 10, 30, 90])
    figure.legend(loc="outside lower center", ncols=3)
    return figure


def labels_and_widths() -> Figure:
    """What pre-training gains with few labels, and with narrow layers."""
    cases = {
        "100 labels\n100 units": erhan.FEW_LABELS,
        "10,000 labels\n100 units": erhan.Case(),
        "10,000 labels\n10 units": erhan.NARROW,
    }
    mean, half = np.transpose([gain(case) for case in cases.values()])
    figure, ax = viz.subplots(height=3)
    ax.axhline(0, color=viz.COLOURS["grey"], lw=1, ls="--")
    ax.errorbar(list(cases), mean, half, fmt="o", capsize=5, color=viz.COLOURS["blue"])
    ax.set(ylabel="gain (points of error)", xlim=(-0.5, 2.5))
    return figure


def _plain_ticks(axis: Axis, values: Sequence[int]) -> None:
    axis.set_ticks(values, [f"{value:,}" for value in values])
    axis.set_ticks([], minor=True)


@viz.live(
    rival=viz.Choice("Compare with", [erhan.SCALED, erhan.SMALL]),
    seed=viz.Slider("Seed", list(range(erhan.EXPERIMENT.seeds))),
    play="Epoch",
)
def training_against_test(rival: str, seed: int) -> Iterator[viz.Frame]:
    """Two recorded runs, against time and then against each other's progress."""
    epochs = recorded("erhan-2010")["epoch"]
    runs = {start: course(start, seed) for start in (erhan.PRETRAINED, rival)}
    training = {start: run["training loss"] for start, run in runs.items()}
    paths = {start: np.log10(list(run.values())).T for start, run in runs.items()}
    low, high = (f(np.vstack(list(paths.values())), axis=0) for f in (np.min, np.max))
    for i, epoch in enumerate(epochs):
        yield [
            viz.Curves(
                training, epochs, xlabel="epoch", ylabel="training loss", logy=True, cursor=epoch
            ),
            viz.Plane(
                [path[i] for path in paths.values()],
                [1, 0],
                paths=[
                    viz.Path(path[: i + 1], colour=colour)
                    for path, colour in zip(paths.values(), ("blue", "orange"), strict=True)
                ],
                xlim=(low[0] - 0.1, high[0] + 0.1),
                ylim=(low[1] - 0.1, high[1] + 0.1),
                xlabel="log₁₀ training loss",
                ylabel="log₁₀ test loss",
            ),
            viz.Status(
                f"Epoch {epoch}, training and test loss. "
                + " ".join(
                    f"{start.capitalize()}: {run['training loss'][i]:.3f} and "
                    f"{run['test loss'][i]:.3f}."
                    for start, run in runs.items()
                )
            ),
        ]


def bent_errors(w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The errors of Rosenbrock's curved valley, whose loss is ½ e·e, and their Jacobian."""
    return np.array([10 * (w[1] - w[0] ** 2), 1 - w[0]]), np.array([[-20 * w[0], 10], [-1, 0]])


def damped_path(damping: float, adapt: bool, updates: int = 30) -> tuple[np.ndarray, np.ndarray]:
    """Damped Gauss-Newton in the curved valley: the weights and λ, at the start and each update.

    A step that would raise the loss is refused.
    """
    path, dampings = [np.array([-1.0, 1.3])], [damping]
    for _ in range(updates):
        e, J = bent_errors(w := path[-1])
        p = np.linalg.solve(J.T @ J + dampings[-1] * np.eye(2), -J.T @ e)
        actual, promised = _bent_loss(w + p) - e @ e / 2, e @ J @ p / 2
        path.append(w + p if actual < 0 else w)
        dampings.append(adapt_damping(dampings[-1], actual, promised) if adapt else damping)
    return np.array(path), np.array(dampings)


def _plain(value: float) -> str:
    """Two significant figures, with no exponent."""
    return np.format_float_positional(value, 2, fractional=False, trim="-")


def _bent_loss(w: np.ndarray) -> float:
    return float(np.sum(bent_errors(w)[0] ** 2) / 2)


@viz.live(
    damping=viz.Slider("First λ", [0.01, 0.1, 1, 10, 100], value=10, limits=(0.0001, 10000.0)),
    adapt=viz.Toggle("Adapt λ", value=True),
    play="Update",
)
def damping(damping: float, adapt: bool) -> Iterator[viz.Frame]:
    """The path down a curved valley, and the loss along it."""
    path, dampings = damped_path(damping, adapt)
    losses = [max(_bent_loss(w), 1e-6) for w in path]
    angle, contours = np.linspace(0, 2 * np.pi, 120), []
    for radius in 0.5, 1.2, 2.2:  # a contour is a circle in the space of the two errors
        w1 = 1 - radius * np.cos(angle)
        contours.append(viz.Path(np.column_stack([w1, w1**2 + radius * np.sin(angle) / 10])))
    for i, w in enumerate(path):
        refused = i > 0 and np.array_equal(w, path[i - 1]) and losses[i] > 1e-6
        yield [
            viz.Plane(
                [w, (1, 1)], [1, 0], names=["", "goal"],
                paths=[*contours, viz.Path(path[: i + 1], colour="blue")],
                xlim=(-1.4, 1.6), ylim=(-0.5, 1.8), xlabel="w₁", ylabel="w₂",
            ),
            viz.Curves(
                {"loss": losses}, xlabel="update", ylabel="loss", logy=True,
                ylim=(1e-6, 10), cursor=i,
            ),
            viz.Status(
                f"Update {i}: λ = {_plain(dampings[i])}, "
                f"loss {'under 0.000001' if losses[i] == 1e-6 else _plain(losses[i])}."
                + " The step went uphill and was refused." * refused
            ),
        ]  # fmt: skip


def reconstructions(rows: Mapping[str, np.ndarray]) -> Figure:
    """A titled row of eight curves for each entry."""
    panels = [
        viz.Images(x[:8].reshape(8, 12, 12).clip(0, 1), columns=8, title=name)
        for name, x in rows.items()
    ]
    return viz.plot(*panels, columns=1, height=1.1 * len(rows))


def race() -> Figure:
    """The recorded training error of every method and seed, against the work done."""
    curves = recorded("martens-2010-rivals")
    figure, ax = viz.subplots(height=4)
    for method, colour in zip(rivals.METHODS, viz.COLOURS.values(), strict=False):
        for seed in range(sum(key.startswith(f"work: {method},") for key in curves)):
            work, error = (curves[f"{q}: {method}, seed {seed}"] for q in ("work", "error"))
            ax.plot(work, error, color=colour, lw=1.3, label=None if seed else method)
    ax.set(yscale="log", ylim=(0.2, 9), xlabel="work (gradients)", ylabel="training error")
    ax.set_yticks(ticks := [0.25, 0.5, 1, 2, 4, 8], map(str, ticks))
    ax.set_yticks([], minor=True)
    figure.legend(loc="outside lower center", ncols=2, fontsize=9.5)
    return figure
