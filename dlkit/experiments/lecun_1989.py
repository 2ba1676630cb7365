"""LeCun et al. (1989): a convolutional network learns to read postcodes by back-propagation."""

import numpy as np

from dlkit import data, nn
from dlkit.experiments.experiment import Experiment, Trial, curves_by_seed, summarise
from dlkit.experiments.records import Metric
from dlkit.experiments.run import Run
from dlkit.experiments.verdicts import Headline
from dlkit.models import ZipCodeNet
from dlkit.nn.second_order import DiagonalNewton


def shrink(digits: data.Dataset) -> data.Dataset:
    """MNIST's digits at 16 × 16, the size of the paper's."""
    smaller = nn.warp(digits.x, [[28 / 16, 0, 0], [0, 28 / 16, 0]])
    return data.Dataset(smaller[:, :, 6:22, 6:22].copy(), digits.y)


def _trial(run: Run) -> Trial:
    train, test = run.mnist()
    chosen = np.random.default_rng(run.seed).permutation(len(train))
    train, test = shrink(train[chosen[: run.choose(tiny=600, default=7291)]]), shrink(test)
    epochs = run.choose(tiny=3, default=23)
    model = ZipCodeNet(seed=run.seed)
    loss, rate = nn.SquaredError(), nn.schedules.cosine(0.002, epochs=epochs)
    history = nn.fit(
        model.network, train.x, model.targets(train.y), loss=loss,
        optimizer=DiagonalNewton(model.network, loss, train.x, lr=rate, damping=0.3),
        epochs=epochs, batch_size=1, seed=run.seed,
        checkpoint=run.checkpoint("training"), progress=run.progress,
    )  # fmt: skip
    return {
        "test": 100 * (1 - model.score(test.x, test.y)),
        "train": 100 * (1 - model.score(train.x, train.y)),
        "curves": {"loss": [total / len(train) for total in history["loss"]]},
    }


def _metrics(trials: list[Trial]) -> dict[str, Metric]:
    return {
        "Test error (%)": summarise(trial["test"] for trial in trials),
        "Training error (%)": summarise(trial["train"] for trial in trials),
    }


EXPERIMENT = Experiment(
    name="lecun-1989",
    title="A network of 9,760 parameters reads small digits",
    seeds=5,
    trial=_trial,
    metrics=_metrics,
    curves=curves_by_seed,
    headline=Headline(other_data="shrunken MNIST", test_reads=2),
    departures=(
        "The paper's digits came from envelopes. Each seed here trains on as many, 7,291, drawn "
        "from MNIST and shrunk to 16 × 16, and is tested on all 10,000 of MNIST's test digits. So "
        "its errors, 5.0% in testing and 0.14% in training, are not on our task. Karpathy's "
        "replication, also on MNIST, has 4.09%.",
        "The paper does not say which eight maps each map of H2 reads. Ours read eight in a row.",
        "The units are plain tanh, as in that replication. Starting weights are uniform on "
        "±1/√fan-in, and the outputs' biases start at −1.",
        "The rate falls to 0 along a cosine. Settings were chosen on held-out training images.",
        "As in the paper, a diagonal Newton method updates after each example. Adam, with batches "
        "of 32 and weight decay, did better on held-out images, and had a test error of 3.62%.",
    ),
)
