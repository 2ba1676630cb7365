"""Hessian-free optimisation among its rivals: three starts and three optimisers, run small."""

from dataclasses import replace
from functools import partial
from typing import Any

from dlkit import nn
from dlkit.backend import Array
from dlkit.experiments.experiment import Experiment, Trial, curves_by_seed, summarise
from dlkit.experiments.intervals import interval
from dlkit.experiments.martens_2010 import (
    FREE,
    RECIPE,
    SIZES,
    Method,
    attempt,
    beside_pca,
    conjugate,
    errors,
    hessian_free,
    images,
)
from dlkit.experiments.records import Metric
from dlkit.experiments.run import Run
from dlkit.experiments.verdicts import Headline
from dlkit.models import DeepAutoencoder

WORK = 900


def momentum(model: DeepAutoencoder, x: Array, memory: dict[str, Any], *, lr: float) -> float:
    """An epoch of Nesterov's momentum, raised step by step, with a rate that falls to 0."""
    if not memory:
        memory["sgd"] = nn.SGD(
            lambda epoch: lr * (1 - epoch / WORK),
            momentum=nn.schedules.piecewise({0: 0.5, 5: 0.9, 20: 0.99}),
            nesterov=True,
        )
    nn.fit(
        model.network, x, x, loss=model.loss, optimizer=memory["sgd"],
        batch_size=200, seed=model.training_seed, progress=False,
    )  # fmt: skip
    return 1


_LONG_SEARCHES = partial(conjugate, line_searches=100, batch_size=None)

#: The settings were chosen on validation curves.
METHODS: dict[str, Method] = {
    FREE: ("sparse", partial(hessian_free, cg_steps=50, curvature_size=250, weight_decay=2e-5)),
    RECIPE: ("pre-trained", _LONG_SEARCHES),
    "sparse start, momentum": ("sparse", partial(momentum, lr=0.03)),
    "pre-trained, momentum": ("pre-trained", partial(momentum, lr=0.01)),
    "sparse start, conjugate gradient": ("sparse", _LONG_SEARCHES),
    "small start, conjugate gradient": ("small", _LONG_SEARCHES),
}


def _trial(run: Run) -> Trial:
    sizes = run.choose(tiny=(36, 20, 6), default=SIZES)
    n, held_out = run.choose(tiny=(100, 50), default=(4000, 2000))
    x, test = images(n, sizes, seed=2 * run.seed), images(held_out, sizes, seed=2 * run.seed + 1)
    work = run.choose(tiny=200, default=WORK)
    brief = replace(run, folder=None)  # a method takes seconds, so only its result is stored
    found = {
        name: run.once(name, partial(attempt, brief, method, sizes, x, test, work=work))
        for name, method in METHODS.items()
    }
    return beside_pca(found, x, test)


def _metrics(trials: list[Trial]) -> dict[str, Metric]:
    found = [trial["methods"] for trial in trials]
    gain, half = interval([each[RECIPE]["test"] - each[FREE]["test"] for each in found])
    return errors(trials) | {
        f"Test gain of Hessian-free over {RECIPE}": summarise([round(gain, 3)]),
        "± for 95% confidence": summarise([round(half, 3)]),
    }


EXPERIMENT = Experiment(
    name="martens-2010-rivals",
    title="Hessian-free optimisation beside momentum and conjugate gradient, on small curves",
    seeds=5,
    trial=_trial,
    metrics=_metrics,
    curves=curves_by_seed,
    headline=Headline(metric=6, rivals=(7, 8, 9, 10, 11), other_data="our own curves"),
    departures=(
        "This comparison is our own. We train 144-80-50-30-15-6 on 4,000 curves of 12 × 12 pixels, "
        "and stop after the work of 900 gradients, when the better methods are still improving.",
        "Each optimiser had about four settings tried on validation curves, with a further seed. "
        "Only Hessian-free has weight decay. Its solves take up to 50 steps, on 250 images.",
        "Conjugate gradient makes 100 line searches at a time on all the images, which suited the "
        "pre-trained network better than the 2006 paper's three on each batch. Finishing its "
        "last round gives it up to a fifth more work. From the sparse start, batches of 1,000 "
        "did better on validation curves than the setting shown, with an error of 3.8.",
    ),
)
