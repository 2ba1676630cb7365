"""Plots and live figures for the chapter on GPUs and clusters."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from math import isqrt
from typing import TYPE_CHECKING, Any

import numpy as np

from dlkit import viz
from dlkit.cluster.results import html_table
from dlkit.errors import UserError
from dlkit.experiments import records
from dlkit.experiments.roofline import NETWORKS, T4, Machine, cost, dense, roof
from dlkit.figures import diagrams
from dlkit.models import WordVectors

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LAUNCHES, LAUNCH_SECONDS = 35, 10e-6  # round figures for a step of the 784-100-10 network
WORKLOADS = "convolutional", "dense", "word vectors"
KINDS = {
    "family": ["sister", "mother", "father", "brother", "aunt", "uncle"],
    "numbers": ["two", "three", "four", "five", "six", "ten"],
    "times": ["morning", "evening", "day", "week", "night", "hour"],
    "verbs": ["could", "would", "should", "might", "must", "can"],
}


@cache
def recorded() -> records.Record:
    record = records.published("cluster-benchmark")
    if record is None:
        raise UserError("This needs book/results/cluster-benchmark.json, which is missing.")
    return record


def measured(label: str) -> float:
    return recorded().metrics[label]["ours"]


def our_core() -> Machine:
    return Machine(1e9 * measured("peak, GFLOP/s"), 1e9 * measured("bandwidth, GB/s"))


def _batch_axis(ax: Any, ticks: Sequence[float]) -> None:
    ax.set(xscale="log", xlabel="examples in a batch")
    ax.set_xticks(ticks, [f"{tick:,.0f}" for tick in ticks])
    ax.minorticks_off()
    ax.grid(axis="y")


def product_rates() -> Figure:
    """The recorded speed of one large layer at each batch size, under its roof."""
    batch, rates = (recorded().curves[f"product: {key}"] for key in ("batch", "GFLOP/s"))
    every = np.geomspace(batch[0], batch[-1], 200)
    flops, moved = cost(dense(4096, 4096), every)
    figure, ax = viz.subplots()
    ax.plot(batch, rates, "o-", label="measured")
    ceiling = roof(our_core(), flops / moved) / 1e9
    ax.plot(every, ceiling, "--", color=viz.COLOURS["ink"], lw=1.4, label="the roofline")
    ax.set(ylabel="GFLOP/s", ylim=(0, None))
    _batch_axis(ax, batch[::2])
    ax.legend(loc="lower right")
    return figure


@viz.live(
    network=viz.Choice("Network", NETWORKS, value="autoencoder"),
    batch=viz.Slider("Batch", [1, 4, 16, 64, 256, 1024], value=16, limits=(1, 4096)),
)
def roofline(network: str, batch: int) -> viz.Frame:
    machines = {"our core": our_core(), "T4 GPU": T4}
    series = {}
    for name, machine in machines.items():
        corners = np.array([0.3, machine.peak / machine.bandwidth, 1000])
        series[name] = corners, roof(machine, corners) / 1e9
    costs = {name: cost(layers, batch) for name, layers in NETWORKS.items()}
    intensity = {name: flops / moved for name, (flops, moved) in costs.items()}
    here = intensity[network]
    series[network] = np.array([here, here]), np.array([10, roof(T4, here) / 1e9])
    rows = [
        [name, f"{F / 1e6:,.1f}", f"{M / 1e6:,.1f}", f"{intensity[name]:.1f}"]
        for name, (F, M) in costs.items()
    ]
    limits = [
        f"{'arithmetic' if here >= m.peak / m.bandwidth else 'memory'} limits {name} to "
        f"{roof(m, here) / 1e9:,.0f} GFLOP/s"
        for name, m in zip(["our core", "the T4"], machines.values(), strict=True)
    ]
    axes: Any = {"xlabel": "operations for each byte", "ylabel": "GFLOP/s", "ylim": (10, 20_000)}
    return [
        viz.Curves(series, logx=True, logy=True, dashed=[network], **axes),
        viz.Table(["", "MFLOP", "MB", "I"], rows, highlight=[list(NETWORKS).index(network)]),
        viz.Status(f"At a batch of {batch}, {limits[0]}, and {limits[1]}."),
    ]


def step_times(batches: Sequence[int], milliseconds: Mapping[str, Sequence[float]]) -> Figure:
    """Measured steps of the 784-100-10 network, and an estimate of the least that a T4 needs."""
    every = np.geomspace(batches[0], batches[-1], 100)
    flops, moved = cost(NETWORKS["784-100-10"], every)
    # Nearly all the work is in the first layer, which has one product forward and one back.
    least = np.maximum(LAUNCHES * LAUNCH_SECONDS, 2 * flops / roof(T4, flops / moved))
    figure, ax = viz.subplots()
    for backend, times in milliseconds.items():
        ax.plot(batches, times, "o-", label=f"{backend}, measured")
    ax.plot(every, 1e3 * least, "--", color=viz.COLOURS["ink"], lw=1.4, label="T4, estimated floor")
    ax.set(yscale="log", ylabel="milliseconds for a step")
    ax.yaxis.set_major_formatter("{x:g}")
    _batch_axis(ax, batches)
    ax.legend()
    return figure


def two_processors() -> Figure:
    """A CPU and a GPU, each with its memory, and the narrow link between them."""
    d = diagrams.canvas(12.4, 5.6)
    cpu = d.grid(2.3, 3.9, np.full((2, 2), "core"), "CPU: a few large cores", "blue", side=1.05)
    gpu = d.grid(9.3, 3.9, np.full((7, 16), ""), "GPU: thousands of small ones", "blue", side=0.3)
    host = d.box(cpu.x, 0.6, "main memory", "grey", width=3.4)
    device = d.box(gpu.x, 0.6, "the GPU's memory", "grey", width=4.8)
    d.arrow(host, cpu, "fast", "green", heads=2, lw=2, side=-1)
    d.arrow(device, gpu, "much faster", "green", heads=2, lw=4, side=-1)
    d.arrow(host, device, "slow", "orange", heads=2, lw=0.8)
    d.arrow(cpu, gpu, "launches", dashed=True)
    return d.figure


def shared_batch(shares: Sequence[Sequence[float]]) -> Figure:
    """Two workers each average one weight's gradients over a share. Their means are combined."""
    d, number = diagrams.canvas(12.4, 6), diagrams.number
    N, total = sum(map(len, shares)), sum(map(sum, shares))
    weights = d.box(6.2, 5.5, "the same weights for all", "grey", width=5.2)
    update = d.box(6.2, 0.5, f"one update, with gradient {number(total / N)}", "purple", width=6.2)
    for k, (x, share) in enumerate(zip((2.6, 9.8), shares, strict=True)):
        text = f"worker {k + 1}\ngradients {', '.join(map(number, share))}"
        worker = d.box(x, 3.2, text, width=4.4, height=1.3)
        d.arrow(weights, worker)
        report = f"mean {number(sum(share) / len(share))}, × {len(share)}/{N}"
        d.arrow(worker, update, report, "purple", side=2 * k - 1)
    return d.figure


def skip_gram() -> Figure:
    """A word is looked up, and its vector predicts the words round it."""
    d = diagrams.canvas(12.4, 1.6)
    names = ["“sister”", "its vector:\n48 numbers", "2,000 scores:\nwho is nearby?"]
    d.layers(
        (0.95, 0.8), (10.7, 0.8), names, ["grey", "blue", "green"],
        width=[1.7, 2.6, 3.2], height=1.2, between=["look up", "dense"],
    )  # fmt: skip
    return d.figure


class GPUResults:
    """The book's recorded timings on a GPU as a table, or a sentence to say that it has none."""

    def _repr_html_(self) -> str:
        record = records.published("gpu-benchmark")
        if record is None:
            return f"<p><strong>{self!r}</strong></p>"
        table: dict[str, dict[str, float]] = {}
        for label, metric in record.metrics.items():
            row, _, column = label.rpartition(": ")
            table.setdefault(row, {})[column] = metric["ours"]
        columns = list(dict.fromkeys(column for row in table.values() for column in row))
        rows = [
            [name, *(f"{figures[c]:.3g}" if c in figures else "" for c in columns)]
            for name, figures in table.items()
        ]
        return html_table([["network", *columns], *rows], repr(self))

    def __repr__(self) -> str:
        record = records.published("gpu-benchmark")
        if record is None:
            return "No GPU results are recorded: this edition has not been timed on a GPU."
        return " ".join([f"Recorded on {record.hardware}.", *record.departures])


def trial_points(trials: int, seed: int = 0) -> dict[str, np.ndarray]:
    """A square grid of about so many trials in the unit square, and as many drawn at random."""
    side = isqrt(trials)
    ends = 0.5 / side, 1 - 0.5 / side
    drawn = np.random.default_rng(seed).random((side**2, 2))
    return {"Grid": viz.grid(side, ends, ends), "Random": drawn}


@viz.live(
    trials=viz.Slider("Trials", [9, 16, 25, 36], value=16, limits=(4, 400)),
    best=viz.Slider(
        "Best learning rate", [0.1, 0.25, 0.38, 0.5, 0.75], value=0.5, limits=(0.0, 1.0)
    ),
    seed=viz.Choice("Draw", [0, 1, 2, 3]),
)
def grid_or_random(trials: int, best: float, seed: int) -> viz.Frame:
    field = np.clip(0.9 - 8 * abs(viz.grid(60, (0, 1), (0, 1))[:, 0] - best), 0.36, 1)
    axes: Any = {"xlim": (0, 1), "ylim": (0, 1), "xlabel": "learning rate", "ylabel": "width"}
    planes, verdicts = [], []
    for name, points in trial_points(trials, seed).items():
        good = abs(points[:, 0] - best) < 0.05
        planes.append(viz.Plane(points, good, field=field, title=name, **axes))
        found = "finds" if good.any() else "misses"
        verdicts.append(f"{name} tries {len(set(points[:, 0]))} rates, and {found} the band.")
    return [*planes, viz.Status(" ".join(verdicts))]


def step_ms(workload: str) -> tuple[np.ndarray, np.ndarray]:
    """The recorded milliseconds for a step at each batch size, on one core and on two workers."""
    one, two = (recorded().curves[f"{workload}: {k}, ms"] for k in ("one process", "two workers"))
    return np.array(one), np.array(two)


def sharing_pays() -> Figure:
    """The recorded speed-up of two workers over one process."""
    batch = recorded().curves["training: batch"]
    figure, ax = viz.subplots()
    for workload, marker in zip(WORKLOADS, "os^", strict=True):
        ax.plot(batch, np.divide(*step_ms(workload)), marker=marker, label=workload)
    ax.axhline(1, color=viz.COLOURS["ink"], ls="--", lw=1.4)
    ax.set(ylim=(0, 2), yticks=[0, 0.5, 1, 1.5, 2], ylabel="speed-up with two workers")
    _batch_axis(ax, batch)
    ax.legend(loc="upper left")
    return figure


def word_map(model: WordVectors) -> Figure:
    """The cosines between some words' vectors."""
    words = [word for kind in KINDS.values() for word in kind]
    vectors = model.transform(words)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    figure, ax = viz.subplots(height=4.8)
    image = ax.imshow(vectors @ vectors.T, cmap="signed", vmin=-1, vmax=1)
    labels = [rf"$\mathrm{{{word}}}$" for word in words]  # data, which no translation may change
    ax.set_xticks(range(len(words)), labels, rotation=90)
    ax.set_yticks(range(len(words)), labels)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    figure.colorbar(image, label="cosine", shrink=0.6, ticks=[-1, 0, 1])
    return figure
