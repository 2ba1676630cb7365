"""Glorot, Bordes and Bengio (2011): deep rectifier networks need no pre-training."""

from functools import partial

import numpy as np

from dlkit import nn
from dlkit.backend import Array, to_host
from dlkit.experiments.classifiers import dense_layers, error, train
from dlkit.experiments.experiment import Experiment, Trial, curves_by_seed, summarise
from dlkit.experiments.records import Metric
from dlkit.experiments.run import Run
from dlkit.nn.context import Context


class SparseReLU(nn.ReLU):
    """A rectifier that adds `l1` times the sum of its outputs to each example's loss.

    The penalty enters the gradient of a loss that is a mean over the examples. It is left out of
    the value that `nn.fit` reports.
    """

    def __init__(self, l1: float) -> None:
        self.l1 = l1

    def backward(self, dy: Array, ctx: Context) -> Array:
        return super().backward(dy + self.l1 / len(dy), ctx)  # y is never negative, so |y| = y


def network(width: int = 1000, *, l1: float = 1e-5, seed: int = 0) -> nn.Sequential:
    """Three hidden layers of rectifiers, from digits (N, 1, 28, 28) to scores (N, 10)."""
    widths = [784, width, width, width, 10]
    return nn.Sequential(*dense_layers(widths, partial(SparseReLU, l1)), seed=seed)


def exact_zeros(model: nn.Sequential, x: Array) -> np.ndarray:
    """For each layer of rectifiers, the percentage of its outputs on `x` that are exactly 0.

    >>> exact_zeros(nn.Sequential(nn.ReLU()), [[-1, 0, 2, -3]])
    array([75.])
    """
    zeros = []
    for layer in model:
        x = layer(x)
        if isinstance(layer, nn.ReLU):
            zeros.append(100 * np.mean(to_host(x) == 0))
    return np.array(zeros)


def _trial(run: Run) -> Trial:
    digits, test = run.mnist()
    model = network(run.choose(tiny=50, default=1000), seed=run.seed)
    epochs = run.choose(tiny=10, default=30, paper=100)
    lr, momentum, batch_size = run.choose(
        tiny=(0.1, 0.9, 100), default=(0.1, 0.9, 100), paper=(0.1, 0.0, 10)
    )
    optimizer = nn.SGD(nn.schedules.linear(lr, 0, epochs=epochs), momentum=momentum)
    losses = train(
        run, "network", model, digits, optimizer=optimizer, epochs=epochs, batch_size=batch_size
    )
    return {
        "error": error(model(test.x), test.y),
        "zeros": float(exact_zeros(model, test.x).mean()),
        "curves": {"training loss": losses},
    }


def _metrics(trials: list[Trial]) -> dict[str, Metric]:
    return {
        "Three layers of rectifiers, no pre-training: test error (%)": summarise(
            (trial["error"] for trial in trials), paper=1.43
        ),
        "Hidden outputs that are exactly 0 (%)": summarise(
            (trial["zeros"] for trial in trials), paper=83.4
        ),
    }


EXPERIMENT = Experiment(
    name="glorot-2011",
    title="Deep rectifier networks need no pre-training",
    seeds=5,
    trial=_trial,
    metrics=_metrics,
    curves=curves_by_seed,
    departures=(
        "The paper trains on 50,000 images at a constant rate, chosen on the other 10,000. We "
        "chose our settings in the same way, and then train on all 60,000, with a rate that falls "
        "steadily to 0.",
        "The L1 penalty on the sum of an image's hidden outputs has strength 0.00001. The paper's "
        "0.001, applied to that sum, left 95% zeros and a higher validation error.",
        "We start from Glorot's weights and biases of 0. The paper multiplies half of its units' "
        "outputs by −1, and we do not.",
        "The paper's tanh, softplus and pre-trained networks are not run here.",
    ),
    shortcuts=("We train for 30 epochs in batches of 100, not 10, with a momentum of 0.9.",),
)
