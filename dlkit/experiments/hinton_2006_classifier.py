"""Hinton and Salakhutdinov (2006): back-propagation from pre-trained weights, and from random ones.

The network is 784-500-500-2000-10. Pre-training sees no labels.
"""

from itertools import pairwise
from pathlib import Path
from typing import Any

from dlkit import data, nn
from dlkit.experiments.experiment import Experiment, Trial, curves_by_seed, summarise
from dlkit.experiments.hinton_2006_dbn import SIZES, greedy_options
from dlkit.experiments.records import Metric
from dlkit.experiments.run import Run
from dlkit.experiments.verdicts import Headline
from dlkit.models import DBN


def pretrain(
    digits: data.Dataset, sizes: tuple[int, ...], *, epochs: int, seed: int, progress: bool = False
) -> DBN:
    """A stack of RBMs, trained on the images alone."""
    return DBN(*sizes, seed=seed).fit(digits.x, progress=progress, **greedy_options(epochs))


def random_start(sizes: tuple[int, ...], *, seed: int, spread: float = 0.1) -> nn.Sequential:
    """The network that `DBN.classifier` makes, with normal weights of deviation `spread`."""
    layers: list[nn.Layer] = []
    for inputs, outputs in pairwise(sizes):
        layers += [nn.Linear(inputs, outputs, init=nn.init.normal(spread)), nn.Sigmoid()]
    return nn.Sequential(*layers, nn.Linear(sizes[-1], 10), seed=seed)


def fine_tune(
    model: nn.Sequential,
    train: data.Dataset,
    *,
    epochs: int,
    lr: float = 0.1,
    batch_size: int = 100,
    seed: int = 0,
    checkpoint: Path | None = None,
    progress: bool = False,
) -> list[float]:
    """Train every layer by SGD with momentum, and return the loss of each epoch."""

    def rate(epoch: int) -> float:  # a gentle first epoch, while the new last layer is random
        return lr * (1 - epoch / epochs if epoch else 0.1)

    return nn.fit(
        model,
        train.x.reshape(len(train), -1),
        train.y,
        loss=nn.CrossEntropyLoss(),
        optimizer=nn.SGD(lr=rate, momentum=0.9),
        epochs=epochs,
        batch_size=batch_size,
        seed=seed,
        checkpoint=checkpoint,
        progress=progress,
    )["loss"]


def error(model: nn.Sequential, digits: data.Dataset) -> float:
    """The share of the digits that are classified wrongly, in percent."""
    return 100 - 100 * float(nn.accuracy(model(digits.x.reshape(len(digits), -1)), digits.y))


def _trial(run: Run) -> Trial:
    train, test = run.mnist()
    sizes = run.choose(tiny=(784, 100, 100, 200), default=SIZES)
    each, epochs = run.choose(tiny=(30, 15), default=(50, 50), paper=(50, 200))
    options: dict[str, Any] = {"seed": run.seed, "progress": run.progress}
    stack = run.once("stack", lambda: pretrain(train, sizes, epochs=each, **options))
    starts = {
        "pre-trained": stack.classifier(10, seed=run.seed),
        "random": random_start(sizes, seed=run.seed, spread=0.2),
    }
    found: Trial = {"seed": run.seed, "curves": {}}
    for name, model in starts.items():
        saved = run.checkpoint(name)
        loss = fine_tune(model, train, epochs=epochs, lr=0.3, checkpoint=saved, **options)
        found["curves"][f"{name} training loss"] = loss
        found[name] = {"test": error(model, test), "train": error(model, train)}
    return found


def _metrics(trials: list[Trial]) -> dict[str, Metric]:
    rows = [
        ("Test error, pre-trained (%)", 1.2, "pre-trained", "test"),
        ("Test error, random start (%)", 1.6, "random", "test"),
        ("Training error, pre-trained (%)", None, "pre-trained", "train"),
        ("Training error, random start (%)", None, "random", "train"),
    ]
    return {
        label: summarise((t[start][key] for t in trials), paper)
        for label, paper, start, key in rows
    }


EXPERIMENT = Experiment(
    name="hinton-2006-classifier",
    title="A deep classifier, pre-trained and from a random start",
    seeds=3,
    first_seed=1,
    trial=_trial,
    metrics=_metrics,
    curves=curves_by_seed,
    headline=Headline(test_reads=3),
    departures=(
        "The paper's 1.6% is the best that others had reported from a random start. Ours is the "
        "same network as the pre-trained one, started from weights of deviation 0.2.",
        "Both are fine-tuned by SGD with momentum, at a rate that falls from 0.3. The rates and "
        "the deviation were chosen in 10-epoch runs, validated on 10,000 training digits. Each "
        "was the largest of those tried.",
    ),
    shortcuts=(
        "Fine-tuning takes 50 epochs, where the authors' code has 200. Two earlier recipes, "
        "on seed 0 and at a rate of 0.1, gave the pre-trained net test errors of 1.38% and 1.28%.",
    ),
)
