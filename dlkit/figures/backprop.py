"""Plots and live figures for the chapter on back-propagation."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from itertools import pairwise, product
from typing import TYPE_CHECKING, Any

import numpy as np

from dlkit import data, nn, viz
from dlkit.backend import to_device, to_host
from dlkit.experiments.rumelhart_1986 import SymmetryRun, weight_ratios
from dlkit.viz.panels import number_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TASKS: dict[str, Callable[[int], data.Dataset]] = {
    "XOR": data.quadrants,
    "ring": data.circles,
    "moons": data.moons,
    "spirals": data.spirals,
}
UNITS: dict[str, type[nn.Layer]] = {"sigmoid": nn.Sigmoid, "tanh": nn.Tanh}
PLAYGROUND_EPOCHS = 1500
VALLEY = np.array([1.0, 25.0])  # the curvature along the floor, and across it
#: For each of `data.PEOPLE`: facts that the family-tree network is never told.
NATIONALITY = np.repeat([0, 1], 12)
GENERATION = np.tile([0] * 4 + [1] * 6 + [2] * 2, 2)
CENTRED: dict[str, Any] = {"ha": "center", "va": "center"}


def step_and_sigmoid(
    biases: np.ndarray, stepped: Sequence[float], smooth: Sequence[float]
) -> Figure:
    """The two activation functions, beside the loss that each gives as one bias changes."""
    z = np.linspace(-6, 6, 601)
    activations = {"step function": z >= 0, "sigmoid": nn.sigmoid(z)}
    return viz.plot(
        viz.Curves(activations, z, xlabel="weighted sum z", ylabel="output", title="One unit"),
        viz.Curves(
            {"step function": stepped, "sigmoid": smooth},
            biases,
            xlabel="bias of h₂",
            ylabel="loss L",
            title="The network",
        ),
    )


def both_ways() -> Figure:
    """One layer's links: a row of W gathers going forward, and a column gathers going back."""
    W = np.array([[2, -1, 3], [1, 4, -2]])
    x, delta = np.array([1, 2, 1]), np.array([0.1, 0.3])

    def panel(backward: bool) -> viz.Network:
        inputs = ["", f"{W[:, 1] @ delta:g}", ""] if backward else [f"{v}" for v in x]
        outputs = [f"{v}" for v in delta] if backward else [f"{W[0] @ x}", ""]
        left = ["x₁", "x₂", "x₃"]
        right = ["δ₁", "δ₂"] if backward else ["z₁", "z₂"]
        units = {
            f"x{i}": viz.Unit(0, 1 - i, name=left[i], text=inputs[i], active=backward and i == 1)
            for i in range(3)
        }
        for j in range(2):
            gathers = not backward and j == 0
            units[f"z{j}"] = viz.Unit(
                1, 0.6 - 1.2 * j, name=right[j], text=outputs[j], active=gathers
            )
        links = []
        for j, i in product(range(2), range(3)):
            ends = (f"z{j}", f"x{i}") if backward else (f"x{i}", f"z{j}")
            used = i == 1 if backward else j == 0
            label = f"{W[j, i]}".replace("-", "−") if used else ""
            links.append(viz.Link(*ends, W[j, i] * used, label=label))
        title = "Backward: a column of W" if backward else "Forward: a row of W"
        return viz.Network(units, links, title=title, scale=6)

    return viz.plot(panel(backward=False), panel(backward=True), height=2.8)


def playground_network(widths: Sequence[int], unit: str, seed: int) -> nn.Sequential:
    """Hidden layers of these widths between a point in the plane and one sigmoid output."""
    layers: list[nn.Layer] = []
    for inputs, outputs in pairwise([2, *widths]):
        # Wide enough that each unit starts with a visible edge. Tanh is steeper, and needs less.
        size = 3 * (2 / max(inputs, 2)) ** 0.5 * (0.5 if unit == "tanh" else 1)
        init, bias_init = nn.init.uniform(size), nn.init.uniform(size / 3)
        layers += [nn.Linear(inputs, outputs, init=init, bias_init=bias_init), UNITS[unit]()]
    return nn.Sequential(*layers, nn.Linear(widths[-1], 1), nn.Sigmoid(), seed=seed)


def _epochs_to_show(endless: bool) -> Iterator[int]:
    """Close together at first, while the picture changes fastest."""
    if not endless:
        yield from sorted({1, *np.geomspace(3, PLAYGROUND_EPOCHS, 30).round().astype(int).tolist()})
        return
    epoch = 0
    while True:
        yield (epoch := epoch + min(1 + epoch // 20, 20))


def _units(model: nn.Sequential, side: int) -> viz.Network:
    """The network, with each unit drawn as its output over the plane."""
    h = viz.grid(side)
    weights, fields = [], [(h.T + 1) / 2]
    for i in range(0, len(model), 2):
        h = model[i : i + 2](h)
        weights.append(model[i].weight.data)
        fields.append((h.T + 1) / 2 if isinstance(model[i + 1], nn.Tanh) else h.T)
    names = [["x₁", "x₂"], *[None] * (len(weights) - 1), ["ŷ"]]
    return viz.Network.layers(weights, names=names, fields=fields, scale=10, title="Units")


@viz.live(
    task=viz.Choice("Data", list(TASKS), value="ring"),
    width=viz.Slider("Hidden units", [1, 2, 3, 8], value=3, limits=(1, 8)),
    lr=viz.Slider("Learning rate η", [0.1, 1, 10, 100], value=1, limits=(0.001, 300.0)),
    unit=viz.Choice("Units", list(UNITS), precomputed=False),
    second=viz.Slider("Second layer", range(9), precomputed=False),
    third=viz.Slider("Third layer", range(9), precomputed=False),
    momentum=viz.Slider("Momentum μ", [0, 0.5, 0.9, 0.99], value=0.9, precomputed=False),
    seed=viz.Slider("Random start", range(10), precomputed=False),
    own=viz.Points(reset_by=["task"]),
    play="Training",
    steer=["lr", "momentum", "own"],
    note="Change η or μ, or draw points, while it trains.",
)
def playground(
    task: str,
    width: int,
    lr: float,
    unit: str,
    second: int,
    third: int,
    momentum: float,
    seed: int,
    own: data.Dataset | None,
    endless: bool = False,
) -> Generator[viz.Frame, dict[str, Any] | None]:
    """A network with up to three hidden layers, learning to classify points in the plane."""
    points = own or TASKS[task](120)
    model = playground_network([n for n in (width, second, third) if n], unit, seed)
    loss, optimizer = nn.SquaredError(reduction="mean"), nn.SGD(lr, momentum=momentum)
    epochs: list[int] = []
    losses: list[float] = []
    axis_end = 100 if endless else PLAYGROUND_EPOCHS
    for before, epoch in pairwise(itertools.chain([0], _epochs_to_show(endless))):
        for _ in range(before, epoch):
            value, grads = nn.value_and_grad(model, loss, points.x, points.y)
            optimizer.step(grads)
        if len(epochs) == 400:  # a curve needs no more points than it has pixels
            epochs, losses = epochs[:200:2] + epochs[200:], losses[:200:2] + losses[200:]
        epochs.append(epoch)
        losses.append(float(value))
        right = np.sum((model(points.x)[:, 0] > 0.5) == points.y)
        ahead = [axis_end] * (epoch < axis_end)  # a blank last point holds the axis still
        changes = yield [
            _units(model, 16 if endless else 12),
            viz.Plane(points.x, points.y, field=model(viz.grid(32)), title="Output"),
            viz.Curves(
                {"loss": losses + [np.nan] * len(ahead)},
                epochs + ahead,
                xlabel="epoch",
                ylim=(0, 0.27),
                logx=not endless,
                cursor=epoch,
                title=f"Loss {losses[-1]:.4f}",
            ),
            viz.Status(f"Epoch {epoch}: {right} of {len(points)} points are right."),
        ]
        if changes:
            optimizer.lr, optimizer.momentum = changes["lr"], changes["momentum"]
            points = changes["own"] or TASKS[task](120)


def valley_path(lr: float, momentum: float, steps: int = 20) -> np.ndarray:
    """The weights that `nn.SGD` visits on the loss ½(w₁² + 25 w₂²), shaped (steps + 1, 2).

    >>> valley_path(0.02, 0.0, steps=1).round(3).tolist()
    [[-1.0, 0.3], [-0.98, 0.15]]
    """
    w, optimizer = nn.Parameter(np.array([-1.0, 0.3])), nn.SGD(lr, momentum=momentum)
    path = [to_host(w.data).copy()]
    for _ in range(steps):
        optimizer.step({w: to_device(VALLEY) * w.data})
        path.append(to_host(w.data).copy())
    return np.array(path)


@viz.live(
    lr=viz.Slider(
        "Learning rate η", [0.01, 0.02, 0.04, 0.06, 0.075, 0.085], value=0.075, limits=(0.001, 0.2)
    ),
    momentum=viz.Slider("Momentum μ", [0, 0.3, 0.5, 0.7, 0.9], value=0.5, limits=(0.0, 1.0)),
)
def valley(lr: float, momentum: float) -> viz.Frame:
    """Twenty updates down a narrow valley, with and without momentum."""
    paths = {"μ = 0": valley_path(lr, 0), "your μ": valley_path(lr, momentum)}
    losses = {name: (VALLEY * path**2).sum(axis=1) / 2 for name, path in paths.items()}
    angle = np.linspace(0, 2 * np.pi, 80)
    ring = np.column_stack([np.cos(angle), np.sin(angle)]) / np.sqrt(VALLEY)
    contours = [viz.Path(size * ring) for size in (0.1, 0.4, 0.8, 1.2, 1.6, 2.0)]
    trails = [
        viz.Path(p, colour=c) for p, c in zip(paths.values(), ("blue", "orange"), strict=True)
    ]
    plain, heavy = (number_text(curve[-1]) for curve in losses.values())
    return [
        viz.Plane(
            [path[-1] for path in paths.values()],
            [1, 0],
            paths=contours + trails,
            xlim=(-1.1, 0.5),
            ylim=(-0.45, 0.45),
            xlabel="w₁",
            ylabel="w₂",
        ),
        viz.Curves(losses, xlabel="update", ylabel="loss", logy=True, ylim=(1e-5, 100)),
        viz.Status(
            f"After 20 updates the loss is {plain} with no momentum, and {heavy} with yours."
        ),
    ]


def learned_fold(model: nn.Sequential) -> Figure:
    """A 2-2-1 network on XOR: its output over the inputs, and the square in hidden space."""
    task = data.xor()
    view: dict[str, Any] = {"xlim": (-0.2, 1.2), "ylim": (-0.2, 1.2)}
    rulings = viz.grid(41, (0, 1), (0, 1)).reshape(41, 41, 2)
    threads = [*rulings[::5], *rulings.transpose(1, 0, 2)[::5]]
    output = viz.Line(model[2].weight.data, model[2].bias.data, shade=True)
    return viz.plot(
        viz.Plane(
            task.x,
            task.y,
            field=model(viz.grid(60, **view)),
            paths=[viz.Path(thread) for thread in threads],
            title="Input space",
            **view,
        ),
        viz.Plane(
            model[:2](task.x),
            task.y,
            lines=[output],
            paths=[viz.Path(model[:2](thread)) for thread in threads],
            xlabel="h₁",
            ylabel="h₂",
            title="Hidden space",
            **view,
        ),
    )


def symmetry(runs: Sequence[SymmetryRun]) -> Figure:
    """Every run's loss, beside the hidden weights of the first run with the paper's ratios."""
    figure, (left, right) = viz.subplots(1, 2, height=3.0)
    shown = next(r for r in runs if np.allclose(weight_ratios(r.model), [1, 2, 4], rtol=0.1))
    for run in runs:
        colour, width = ("green", 2) if run is shown else ("grey", 1)
        left.plot(np.arange(len(run.loss)) + 1, run.loss, color=viz.COLOURS[colour], lw=width)
    left.set(xscale="log", xlabel="epoch", ylabel="loss", title=f"{len(runs)} runs")
    W = to_host(shown.model[0].weight.data)
    units = zip(W, (-0.2, 0.2), ("green", "purple"), "₁₂", strict=True)
    for w, shift, colour, index in units:
        bars = right.bar(np.arange(1, 7) + shift, w, 0.4, color=viz.COLOURS[colour], lw=0)
        bars.set_label(f"h{index}")
        if index == "₁":
            right.bar_label(bars, [f"{v:.1f}".replace("-", "−") for v in w], fontsize=9, padding=2)
    right.axhline(0, color=viz.COLOURS["grey"], lw=0.8)
    right.set(xticks=range(1, 7), xlabel="input", ylabel="weight", title="One solution")
    right.margins(y=0.3)
    right.legend(ncols=2, loc="upper right", borderaxespad=0)
    return figure


def family_tree() -> Figure:
    """The English family of the family-tree task."""
    couples = {
        ("Christopher", "Penelope"): (1.0, 2),
        ("Andrew", "Christine"): (3.0, 2),
        ("Margaret", "Arthur"): (0.35, 1),
        ("Victoria", "James"): (2.0, 1),
        ("Jennifer", "Charles"): (3.65, 1),
    }
    children = {(1.0, 2): (0.7, 1.7), (3.0, 2): (2.3, 3.3), (2.0, 1): (1.6, 2.4)}
    figure, ax = viz.subplots(height=1.7)
    for (left, right), (x, y) in couples.items():
        ax.text(x, y, "=", **CENTRED)
        ax.text(x - 0.08, y, left, ha="right", va="center")
        ax.text(x + 0.08, y, right, ha="left", va="center")
    for x, name in zip(children[2.0, 1], ("Colin", "Charlotte"), strict=True):
        ax.text(x, 0, name, **CENTRED)
    stroke: dict[str, Any] = {"color": viz.COLOURS["grey"], "lw": 1.2}
    for (x, y), (first, second) in children.items():
        ax.plot([x, x], [y - 0.17, y - 0.5], **stroke)
        ax.plot([first, first, second, second], [y - 0.78, y - 0.5, y - 0.5, y - 0.78], **stroke)
    ax.set(xlim=(-0.5, 4.5), ylim=(-0.2, 2.2))
    ax.set_axis_off()
    return figure


def digits(curves: Mapping[int, Sequence[float]], W: np.ndarray) -> Figure:
    """The loss for each batch size, beside the first nine rows of W, (units, 784), as pictures."""
    pictures = viz.weight_pictures(W[:9])
    figure, (left, right) = viz.subplots(1, 2, height=3.2)
    for size, curve in curves.items():
        (line,) = left.plot(np.arange(len(curve)) + 1, curve)
        label = {"xytext": (0, 5), "textcoords": "offset points", "ha": "right", "fontsize": 10}
        left.annotate(
            f"batches of {size:,}",
            (len(curve), curve[len(curve) // 2 - 1]),
            color=line.get_color(),
            **label,
        )
    left.set(yscale="log", xlabel="epoch", ylabel="loss per example", title="Training")
    left.set_yticks([0.01, 0.1, 1], ["0.01", "0.1", "1"])
    viz.draw(
        viz.Images(pictures.clip(-0.7, 0.7), columns=3, signed=True, title="Hidden units"), right
    )
    return figure


def best_unit(person_code: np.ndarray, fact: np.ndarray) -> tuple[int, float]:
    """Which unit's weights, (24, units), follow `fact` most closely, and the correlation's size.

    >>> best_unit(np.column_stack([GENERATION, NATIONALITY]), NATIONALITY)[0]
    1
    """
    sizes = abs(np.corrcoef(fact, person_code.T)[0, 1:])
    return int(sizes.argmax()), float(sizes.max())


def person_units(person_code: np.ndarray) -> Figure:
    """The 24 people's weights into the units that best follow nationality and generation."""
    figure, axes = viz.subplots(1, 2, height=2.8)
    facts = [(NATIONALITY, ["English", "Italian"]), (GENERATION, ["oldest", "middle", "youngest"])]
    spread = np.tile(np.linspace(-0.15, 0.15, 4), 6)
    for ax, (fact, groups) in zip(axes, facts, strict=True):
        unit, _ = best_unit(person_code, fact)
        ax.plot(fact + spread, person_code[:, unit], "o", ms=5, alpha=0.75)
        ax.set_xticks(range(len(groups)), groups)
        ax.set(xlim=(-0.5, len(groups) - 0.5), ylabel="weight", title=f"Person unit {unit + 1}")
        ax.grid(axis="y")
    return figure
