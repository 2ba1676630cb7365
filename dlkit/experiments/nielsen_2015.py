"""Nielsen (2015, chapter 6): from one hidden layer to five convolutional networks that vote."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from dlkit import nn
from dlkit.backend import Array, to_host
from dlkit.data import Dataset
from dlkit.experiments.classifiers import dense_layers, error, start, train
from dlkit.experiments.experiment import Experiment, Trial, curves_by_seed, summarise
from dlkit.experiments.records import Metric
from dlkit.experiments.run import Run
from dlkit.experiments.verdicts import Headline


@dataclass(frozen=True)
class Rung:
    """One network of the ladder, with the test error in percent that Nielsen reports for it."""

    name: str
    paper: float
    filters: tuple[int, ...] = ()  # of 5 × 5, each layer followed by 2 × 2 max-pooling
    hidden: tuple[int, ...] = (100,)
    rectifiers: bool = False
    weight_decay: float = 0.0
    shifts: bool = False
    dropout: float = 0.0


def _ladder() -> tuple[Rung, ...]:
    rungs = [Rung("100 sigmoid units", 2.20)]

    def step_up(name: str, paper: float, **change: Any) -> None:
        rungs.append(replace(rungs[-1], name=name, paper=paper, **change))

    step_up("Add 20 filters", 1.22, filters=(20,))
    step_up("Add 40 filters", 0.94, filters=(20, 40))
    step_up("Rectifiers and L2", 0.77, rectifiers=True, weight_decay=0.1 / 5000)  # λ / batches
    step_up("One-pixel shifts", 0.63, shifts=True, weight_decay=0.1 / 25000)
    step_up("A second dense layer", 0.57, hidden=(100, 100))
    step_up("1,000 units a layer, dropout", 0.40, hidden=(1000, 1000), dropout=0.5, weight_decay=0)
    return tuple(rungs)


#: Each rung is the one before with one change. Five networks of the last rung make the vote.
LADDER = _ladder()
VOTERS = 5
PAPER_VOTE = 0.33


def network(rung: Rung, *, seed: int = 0) -> nn.Sequential:
    """The rung's untrained network, from digits (N, 1, 28, 28) to scores (N, 10).

    >>> network(LADDER[1])[:3]([[np.zeros((28, 28))]]).shape
    (1, 20, 12, 12)
    """
    unit, gain = (nn.ReLU, 1) if rung.rectifiers else (nn.Sigmoid, 4)
    layers: list[nn.Layer] = []
    channels, side = 1, 28
    for filters in rung.filters:
        layers += [nn.Conv2d(channels, filters, 5, **start(gain)), nn.MaxPool2d(2), unit()]
        channels, side = filters, (side - 4) // 2
    widths = [channels * side**2, *rung.hidden, 10]
    layers += dense_layers(widths, unit, dropout=[rung.dropout] * (len(widths) - 1), gain=gain)
    return nn.Sequential(*layers, seed=seed)


def vote(scores: Array) -> np.ndarray:
    """Each class's votes, (N, classes), given each network's scores, (networks, N, classes).

    Half the mean probability is added, which settles ties and cannot outweigh a vote.

    >>> vote([[[0.0, 1.0]], [[0.0, 1.0]], [[50.0, 0.0]]]).argmax(axis=1)
    array([1])
    """
    scores = to_host(scores)
    chosen = scores.argmax(axis=2, keepdims=True) == np.arange(scores.shape[2])
    return chosen.sum(axis=0) + nn.softmax(scores).mean(axis=0) / 2


def _climb(run: Run, name: str, rung: Rung, seed: int, digits: Dataset, test: Dataset) -> Trial:
    """Train one network, and return its scores for the test digits and its training losses."""
    model = network(rung, seed=seed)
    decay: dict[str, Any] = {"weight_decay": rung.weight_decay, "decay_biases": False}
    epochs, batch_size = run.choose(tiny=3, default=30), 100
    optimizer: nn.Optimizer
    if run.size == "paper":
        # Once the images are shifted, Nielsen's epoch shows each of them five times.
        epochs, batch_size = (40 if rung.dropout else 60) * (5 if rung.shifts else 1), 10
        optimizer = nn.SGD(0.03 if rung.rectifiers else 0.1, **decay)
    elif rung.rectifiers:
        optimizer = nn.Adam(nn.schedules.linear(0.0015, 0, epochs=epochs), **decay)
    else:
        optimizer = nn.SGD(nn.schedules.linear(0.3, 0, epochs=epochs), momentum=0.9, **decay)
    losses = train(
        run, name, model, digits, epochs=epochs, batch_size=batch_size, seed=seed,
        optimizer=optimizer, augment=nn.random_shifts(1) if rung.shifts else None,
    )  # fmt: skip
    return {"scores": to_host(model(test.x)), "losses": losses}


def _trial(run: Run) -> Trial:
    digits, test = run.mnist()
    *lower, top = LADDER
    if run.size == "tiny":
        digits, test, top = digits[:400], test[:100], replace(top, hidden=(200, 200))
    rungs = {f"rung-{i}": rung for i, rung in enumerate(lower, 1)}
    rungs |= {f"voter-{i + 1}": top for i in range(VOTERS)}
    nets = {
        name: run.once(
            f"{name}-scores",
            partial(_climb, run, name, rung, run.seed * len(rungs) + i, digits, test),
        )
        for i, (name, rung) in enumerate(rungs.items())
    }
    scores = [net["scores"] for net in nets.values()]
    errors = [error(each, test.y) for each in scores]
    return {
        "vote": error(vote(np.stack(scores[-VOTERS:])), test.y),
        "errors": [*errors[:-VOTERS], float(np.mean(errors[-VOTERS:]))],
        "curves": {f"{name} training loss": net["losses"] for name, net in nets.items()},
    }


def _metrics(trials: list[Trial]) -> dict[str, Metric]:
    votes = summarise((trial["vote"] for trial in trials), paper=PAPER_VOTE)
    return {"Five networks vote: test error (%)": votes} | {
        f"{i + 1}. {rung.name}: test error (%)": summarise(
            (trial["errors"][i] for trial in trials), paper=rung.paper
        )
        for i, rung in enumerate(LADDER)
    }


EXPERIMENT = Experiment(
    name="nielsen-2015",
    title="Convolution, rectifiers and dropout, one step at a time",
    seeds=1,
    trial=_trial,
    metrics=_metrics,
    curves=curves_by_seed,
    headline=Headline(later_methods="Adam", test_reads=2),
    departures=(
        "Nielsen trains on 50,000 images, and reports the epoch that did best on the other 10,000. "
        "We chose our settings on those, train on all 60,000, and report the last epoch.",
        "Each image is shifted afresh whenever it is shown, by up to a pixel along each axis. "
        "Nielsen stores five copies: one in place, and one moved each way.",
        "We use Glorot's starting weights, four times as large for sigmoid units, and biases of 0.",
        "The figure for step 7 is the mean of the five networks that vote. A tied vote goes to the "
        "class with the higher mean probability.",
    ),
    shortcuts=(
        "We train for 30 epochs in batches of 100, with a rate that falls to 0. Nielsen trains for "
        "60, or 40 on step 7, in batches of 10, and from step 5 on his epochs are five times as "
        "long. An earlier run of ours, with 19 epochs on step 7, had a vote of 0.39%.",
        "Nielsen uses plain SGD. We add a momentum of 0.9 on steps 1 to 3, and use Adam from step "
        "4 on, so that step changes the optimiser as well as the unit.",
    ),
)
