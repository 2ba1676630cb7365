"""Cortes and Vapnik (1995): support vector machines on MNIST, one for each digit."""

from collections.abc import Callable
from functools import partial

import numpy as np

from dlkit import data
from dlkit.experiments.experiment import Experiment, Trial
from dlkit.experiments.records import Metric
from dlkit.experiments.run import Run
from dlkit.models import SVM


def polynomial(
    train: data.Dataset, test: data.Dataset, *, deslant: bool = False, progress: bool = False
) -> Trial:
    """The paper's machine, of degree 4: its test error in percent, and its support vectors."""

    def prepared(digits: data.Dataset) -> data.Dataset:
        X = (data.deslant(digits.x) if deslant else digits.x).reshape(len(digits), -1)
        return data.Dataset(X / np.linalg.norm(X, axis=1, keepdims=True), digits.y)

    model = SVM(kernel="polynomial", degree=4, offset=0, C=10)
    return _measure(model, prepared(train), prepared(test), progress)


def gaussian(train: data.Dataset, test: data.Dataset, *, progress: bool = False) -> Trial:
    """The same for a Gaussian kernel on the raw pixels: the baseline of later papers."""
    return _measure(SVM(width=4.5, C=10), train, test, progress)


def _measure(model: SVM, train: data.Dataset, test: data.Dataset, progress: bool) -> Trial:
    model.fit(train.x, train.y, tol=0.01, progress=progress)
    return {
        "error": 100 * (1 - model.score(test.x, test.y)),
        "support": np.count_nonzero(model.strengths, axis=1).tolist(),
    }


def _trial(run: Run) -> Trial:
    train, test = run.mnist()
    machines: dict[str, Callable[..., Trial]] = {
        "polynomial": polynomial,
        "deslanted": partial(polynomial, deslant=True),
        "gaussian": gaussian,
    }
    return {
        name: run.once(name, partial(machine, train, test, progress=run.progress))
        for name, machine in machines.items()
    }


def _metrics(trials: list[Trial]) -> dict[str, Metric]:
    poly, gauss = trials[0]["polynomial"], trials[0]["gaussian"]
    rows = [
        ("Degree 4: test error (%)", 1.1, poly["error"]),
        ("Degree 4, deslanted digits: test error (%)", None, trials[0]["deslanted"]["error"]),
        ("Gaussian: test error (%)", 1.4, gauss["error"]),
        ("Degree 4: support vectors in a machine (mean)", 1816.2, np.mean(poly["support"])),
        ("Gaussian: support vectors in a machine (mean)", None, np.mean(gauss["support"])),
    ]
    return {label: {"paper": paper, "ours": float(ours)} for label, paper, ours in rows}


def _curves(trials: list[Trial]) -> dict[str, list[float]]:
    return {f"{k} support vectors, digits 0 to 9": v["support"] for k, v in trials[0].items()}


EXPERIMENT = Experiment(
    name="cortes-1995",
    title="Support vector machines read digits",
    seeds=1,  # nothing is random
    trial=_trial,
    metrics=_metrics,
    curves=_curves,
    departures=(
        "The paper reports its 1.1% with no preprocessing, though the MNIST database's table "
        "lists it as deslanted. We scale each digit to length 1, and the kernel is (x·x′)⁴. One "
        "row also removes the slant, which is help that the paper's machine did not have.",
        "The Gaussian machine is not in the 1995 paper. Its 1.4% is the baseline that later "
        "papers quote, such as Vincent and others (2010).",
        "The preparation, C = 10 and the width were chosen by training on 5,000 of the training "
        "digits and validating on 3,000 others.",
        "Eight other scalings, offsets and values of C, trained on 50,000 of the training digits "
        "and validated on the rest, did no better. An offset of 1 needs about as few support "
        "vectors as the paper's machine, and makes more errors.",
        "The solver is sequential minimal optimisation (1998) on working sets, stopped when no "
        "slope exceeds 0.01. Nothing is random, so there is one run.",
    ),
)
