"""Rumelhart, Hinton and Williams (1986): mirror symmetry and family trees.

Both networks have sigmoid units, and take one step after each sweep through all the cases, down
the gradient of the squared error summed over them.
"""

from dataclasses import dataclass
from itertools import pairwise
from statistics import median

import numpy as np

from dlkit import data, nn
from dlkit.backend import Array, to_device, to_host
from dlkit.experiments.experiment import Experiment, Trial, summarise
from dlkit.experiments.records import Metric
from dlkit.experiments.run import Run
from dlkit.experiments.verdicts import Headline

SYMMETRY_SWEEPS = 20_000
FAMILY_SWEEPS = 5_000


@dataclass(frozen=True)
class SymmetryRun:
    model: nn.Sequential
    loss: list[float]  # after each sweep
    solved_at: int | None  # the first sweep, counted in tens, with all 64 patterns right

    @property
    def solved(self) -> bool:
        return self.solved_at is not None


def symmetry(*, seed: int, sweeps: int = SYMMETRY_SWEEPS, settle: int = 1_000) -> SymmetryRun:
    """Train the paper's 6-2-1 network, with its settings, to tell if six bits are symmetric.

    Training ends after `sweeps`, or `settle` sweeps after every pattern is first right.
    """
    task = data.mirror_symmetry(6)
    x, y = to_device(task.x), to_device(task.y)
    model = nn.Sequential(*_sigmoid_layers(6, 2, 1, spread=0.3), seed=seed)
    loss, optimizer = nn.SquaredError(), nn.SGD(lr=0.1, momentum=0.9)
    values, solved_at = [], None
    for sweep in range(1, sweeps + 1):
        value, grads = nn.value_and_grad(model, loss, x, y)
        optimizer.step(grads)
        values.append(value)
        if solved_at is None and sweep % 10 == 0 and _right(model, task) == len(task):
            solved_at = sweep
        if solved_at is not None and sweep == solved_at + settle:
            break
    return SymmetryRun(model, [float(value) for value in values], solved_at)


def weight_ratios(model: nn.Sequential) -> np.ndarray:
    """The sizes of the weights from the three mirrored pairs of inputs, over the smallest."""
    size = np.abs(to_host(model[0].weight.data)).mean(axis=0)
    pairs = np.sort(size[:3] + size[:2:-1])
    return pairs / pairs[0]


@dataclass(frozen=True)
class FamilyRun:
    model: nn.Sequential
    loss: list[float]  # after each sweep
    train_right: int  # of 100
    held_out_right: int  # of 4

    @property
    def person_code(self) -> np.ndarray:
        """(24, 6): the weights from each person to the six units that describe people."""
        return to_host(self.model[0][0].weight.data).T.copy()


def family_trees(
    *,
    seed: int,
    sweeps: int = FAMILY_SWEEPS,
    lr: float = 0.05,
    decay: float = 0.0005,
    spread: float = 1.0,
) -> FamilyRun:
    """Train the paper's five-layer network on 100 questions, and ask it the other four.

    The seed chooses the four, and the first weights within ±`spread`. The paper has
    `sweeps=1500, lr=0.01, decay=0.002`; with those, our weights shrink before they can learn.
    """
    questions = data.family_trees()
    shuffled = questions[np.random.default_rng(seed).permutation(len(questions))]
    train, held_out = shuffled.split(4, last=True)
    x, y = to_device(train.x), to_device(train.y)
    person, relation = (_sigmoid_layers(n, 6, spread=spread)[0] for n in (24, 12))
    model = nn.Sequential(
        nn.Parallel(person, relation, split=(24, 12)),
        nn.Sigmoid(),
        *_sigmoid_layers(12, 12, 6, 24, spread=spread),
        seed=seed,
    )
    optimizer = nn.SGD(  # the first 20 sweeps are gentler
        lr=nn.schedules.piecewise({0: 0.005, 20: lr}),
        momentum=nn.schedules.piecewise({0: 0.5, 20: 0.9}),
    )
    parameters, values = model.parameters(), []
    for optimizer.epoch in range(sweeps):
        value, grads = nn.value_and_grad(model, tolerant_squared_error, x, y)
        optimizer.step(grads)
        for parameter in parameters:
            parameter.data *= 1 - decay
        values.append(value)
    loss = [float(value) for value in values]
    return FamilyRun(model, loss, _right(model, train), _right(model, held_out))


def tolerant_squared_error(y_hat: Array, y: Array) -> tuple[Array, Array]:
    """½Σ(ŷ − y)² and its gradient, where an output within 0.2 of its target has no error."""
    error = (y_hat - y) * (abs(y_hat - y) > 0.2)
    return (error**2).sum() / 2, error


def _sigmoid_layers(*widths: int, spread: float) -> list[nn.Layer]:
    start = nn.init.uniform(spread)
    layers: list[nn.Layer] = []
    for inputs, outputs in pairwise(widths):
        layers += [nn.Linear(inputs, outputs, init=start, bias_init=start), nn.Sigmoid()]
    return layers


def _right(model: nn.Sequential, cases: data.Dataset) -> int:
    """How many cases have every output on the right side of ½."""
    on = model(cases.x) > 0.5
    return int((on == cases.y.reshape(on.shape)).all(axis=1).sum())


def _trial(run: Run) -> Trial:
    seed, shorter = run.seed, run.choose(tiny=2, default=1)
    mirror = symmetry(seed=seed, sweeps=SYMMETRY_SWEEPS // shorter)
    family = family_trees(seed=seed, sweeps=FAMILY_SWEEPS // shorter)
    as_printed = family_trees(seed=seed, sweeps=1500 // shorter, lr=0.01, decay=0.002, spread=0.3)
    return {
        "solved_at": mirror.solved_at,
        "ratios": weight_ratios(mirror.model).tolist(),
        "symmetry_loss": mirror.loss[::50],
        "train_right": family.train_right,
        "held_out_right": family.held_out_right,
        "family_loss": family.loss[::50],
        "as_printed_right": as_printed.train_right,
    }


def _metrics(trials: list[Trial]) -> dict[str, Metric]:
    solved = [t for t in trials if t["solved_at"] is not None]

    def percent(chosen: list[Trial]) -> Metric:
        return {"paper": None, "ours": 100 * len(chosen) / len(trials)}

    def ending_in(*ratios: float) -> list[Trial]:
        return [t for t in solved if np.allclose(t["ratios"], ratios, rtol=0.1)]

    def average(key: str, paper: float | None = None) -> Metric:
        return summarise((t[key] for t in trials), paper)

    sweeps = median(t["solved_at"] or SYMMETRY_SWEEPS for t in trials)
    perfect = [t for t in trials if t["held_out_right"] == 4]
    return {
        "Symmetry: runs that end with weights 1:2:4 (%)": percent(ending_in(1, 2, 4)),
        "Symmetry: runs that end with weights 2:3:4 (%)": percent(ending_in(1, 1.5, 2)),
        "Symmetry: runs that solve it (%)": percent(solved),
        "Symmetry: sweeps to solve it (median)": {"paper": 1425, "ours": sweeps},
        "Family trees: held-out answers right, of 4 (mean)": average("held_out_right", 4),
        "Family trees: runs with all 4 right (%)": percent(perfect),
        "Family trees: training answers right, of 100 (mean)": average("train_right"),
        "The same, with the paper's settings": average("as_printed_right"),
    }


def _curves(trials: list[Trial]) -> dict[str, list[float]]:
    return {
        f"{task} loss every 50 sweeps, seed {seed}": [round(v, 4) for v in trial[f"{task}_loss"]]
        for task in ("symmetry", "family")
        for seed, trial in enumerate(trials)
    }


EXPERIMENT = Experiment(
    name="rumelhart-1986",
    title="Back-propagation learns mirror symmetry and two family trees",
    seeds=20,
    trial=_trial,
    metrics=_metrics,
    curves=_curves,
    headline=Headline(metric=4, higher_is_better=True),
    departures=(
        "The paper reports one run of each task. We report every run, each from its own seed.",
        "Symmetry uses the paper's settings. A run may take up to 20,000 sweeps, and goes on for "
        "1,000 after it first has all 64 patterns right.",
        "Family trees: the paper's settings (1,500 sweeps, rate 0.01, weights shrunk by 0.2% a "
        "sweep) teach our network nothing. We use 5,000 sweeps, rate 0.05 and 0.05% a sweep, "
        "chosen because they fit the training questions on other seeds.",
        "The paper gives no first weights for the family trees. Ours lie between −1 and 1, or "
        "between −0.3 and 0.3 in the run with the paper's settings. On other seeds, those settings "
        "also learned nothing from first weights of up to 1, 2, 3 or 4.",
        "The paper does not say which four questions it held out. Each run draws its own, and an "
        "answer counts when all 24 outputs are on the right side of ½.",
    ),
)
