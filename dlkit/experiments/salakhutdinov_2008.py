"""Salakhutdinov and Murray (2008): how probable do RBMs make the test digits?

Two RBMs learn binary digits, by CD-1 and by CD with a chain that grows to 25 steps. Annealed
importance sampling then estimates each one's Z.
"""

from copy import deepcopy
from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np

from dlkit.backend import Seed
from dlkit.experiments.experiment import Experiment, Trial, curves_by_seed, summarise
from dlkit.experiments.records import Metric
from dlkit.experiments.run import Run
from dlkit.experiments.verdicts import Headline
from dlkit.models import RBM, annealed_log_z

WITH_PCD = "CD-25 and then PCD"
PAPER = {"CD-25": -86.34, "CD-1": -125.53, WITH_PCD: None}


def binarise(images: np.ndarray, *, seed: Seed = 0) -> np.ndarray:
    """Rows of 0 and 1, each pixel being 1 with its brightness as the chance."""
    rows = images.reshape(len(images), -1)
    return (np.random.default_rng(seed).random(rows.shape, np.float32) < rows).astype(np.float32)


def untrained(x: np.ndarray, n_hidden: int, *, seed: int) -> RBM:
    """An RBM that knows only how often each pixel is on."""
    rbm = RBM(x.shape[1], n_hidden, seed=seed)
    rbm.visible_bias.assign(rbm.base_rate_bias(x))
    return rbm


class Epoch(NamedTuple):
    k: int
    lr: float
    momentum: float


def growing_chain(least: int) -> list[Epoch]:
    """k rises from 1 to 25, and has at least `least` epochs. The authors' code gives it 10.

    Their rate is 0.05 / k. With fewer epochs it is raised, so that the weights travel as far.
    """
    epochs = []
    for k in range(1, 26):
        n = max(least, ceil(10 / k))
        epochs += [Epoch(k, 0.5 / (k * n), 0.9)] * n
    return [epoch._replace(momentum=0.5) for epoch in epochs[:5]] + epochs[5:]


def settling(k: int, lr: float, momentum: float, *, epochs: int) -> list[Epoch]:
    """Epochs whose rate falls evenly towards 0."""
    return [Epoch(k, lr * (1 - i / epochs), momentum) for i in range(epochs)]


def train(run: Run, name: str, rbm: RBM, images: np.ndarray, epochs: list[Epoch]) -> RBM:
    """Follow `epochs`, drawing the binary pixels afresh for each."""

    def step(rbm: RBM, i: int) -> None:
        x = binarise(images, seed=np.random.default_rng([run.seed, i + 1]))
        rbm.fit(x, epochs=1, weight_decay=2e-4, progress=False, **epochs[i]._asdict())

    return run.repeat(name, rbm, step, len(epochs))


def finish_by_pcd(rbm: RBM, x: np.ndarray, *, epochs: int = 4, lr: float = 0.005) -> RBM:
    """Let persistent chains find the false valleys that CD left, and fill them in."""
    rbm.forget_training()
    for epoch in range(epochs):
        rate = lr * (1 - epoch / epochs)
        rbm.fit(x, epochs=1, lr=rate, persistent=True, momentum=0.5, progress=False)
    return rbm.forget_training()


def _trial(run: Run) -> Trial:
    images, test = (digits.x for digits in run.mnist())
    x, held_out = binarise(images), binarise(test)
    hidden, steps = run.choose(tiny=(20, 200), default=(500, 14_500))
    schedules = {
        "CD-25": run.choose(
            tiny=settling(5, 0.2, 0.9, epochs=20),
            default=growing_chain(4) + settling(25, 0.002, 0.9, epochs=2),
            paper=growing_chain(10),
        ),
        "CD-1": settling(1, 0.05, 0, epochs=5),
    }
    rbms = {
        name: train(run, name, untrained(x, hidden, seed=run.seed), images, epochs)
        for name, epochs in schedules.items()
    }
    rbms[WITH_PCD] = run.once("PCD", lambda: finish_by_pcd(deepcopy(rbms["CD-25"]), x))
    run.ship("salakhutdinov-2008", rbms[WITH_PCD])

    def score(rbm: RBM) -> Trial:
        z = annealed_log_z(rbm, x, steps=steps, seed=run.seed, progress=run.progress)
        return {"test": -float(rbm.free_energy(held_out).mean()) - z.log_z, "error": z.error}

    scores = {name: run.once(f"{name} score", partial(score, rbms[name])) for name in PAPER}
    errors = {f"{k} reconstruction error": rbms[k].history["reconstruction_error"] for k in PAPER}
    return scores | {"curves": errors}


def _metrics(trials: list[Trial]) -> dict[str, Metric]:
    rows = [
        *((f"{name}: log p of a test digit (nats)", PAPER[name], name, "test") for name in PAPER),
        *((f"{name}: standard error of log Z", None, name, "error") for name in PAPER),
    ]
    return {
        label: summarise((t[name][key] for t in trials), paper) for label, paper, name, key in rows
    }


EXPERIMENT = Experiment(
    name="salakhutdinov-2008",
    title="The likelihood of RBMs, by annealed importance sampling",
    seeds=1,
    trial=_trial,
    metrics=_metrics,
    curves=curves_by_seed,
    headline=Headline(higher_is_better=True, test_reads=2),
    departures=(
        "We draw our own binary pixels from the grey ones: once for testing, and afresh for each "
        "epoch of training.",
        "CD-1 trains for 5 epochs without momentum, at a rate that falls from 0.05. This was the "
        "best of four settings on validation digits: with momentum its likelihood is far lower.",
        "We add a third model, which is CD-25's after four more epochs of PCD.",
    ),
    shortcuts=(
        "CD-25's chain grows by one step every fourth epoch, from k = 3, and the rate is raised to "
        "match. In the authors' code it grows every tenth. Two epochs at a lower rate follow. "
        "A schedule a quarter as long gave −99.0 on the test digits.",
    ),
)
