"""Erhan et al. (2010): the same network from different starts, over depths, widths and seeds."""

from collections.abc import Sequence
from functools import cache, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dlkit import data, nn
from dlkit.experiments.experiment import Experiment, Trial, summarise
from dlkit.experiments.records import Metric
from dlkit.experiments.run import Run
from dlkit.experiments.verdicts import Headline
from dlkit.models import Autoencoder, GreedyStack

#: The paper's random weights, larger random weights, and denoising autoencoders.
STARTS = SMALL, SCALED, PRETRAINED = "small random", "scaled random", "pre-trained"
WIDTH, EXAMPLES, EPOCHS = 100, 10_000, 40


class Case(NamedTuple):
    depth: int = 3  # hidden layers
    width: int = WIDTH
    labels: int = EXAMPLES

    def key(self, start: str, quantity: str) -> str:
        """The name of a curve in the record."""
        return f"{quantity}: {start}, depth {self.depth}, width {self.width}, {self.labels} labels"


DEPTHS = [Case(depth=depth) for depth in (1, 3, 5)]
FEW_LABELS, NARROW = Case(labels=100), Case(width=10)
CASES = [*DEPTHS, FEW_LABELS, NARROW]

#: Every start tries each of these learning rates, in every case.
RATES = 0.25, 0.5, 1, 2, 4

#: The rate with the lowest error in `tune`.
CHOSEN: dict[Case, dict[str, float]] = {
    Case(depth=1): {SMALL: 2, SCALED: 2, PRETRAINED: 2},
    Case(depth=3): {SMALL: 1, SCALED: 2, PRETRAINED: 2},
    Case(depth=5): {SMALL: 2, SCALED: 0.5, PRETRAINED: 4},
    FEW_LABELS: {SCALED: 0.5, PRETRAINED: 0.25},
    NARROW: {SCALED: 0.5, PRETRAINED: 1},
}


def rows(digits: data.Dataset) -> data.Dataset:
    """Each digit as one row of pixels."""
    return data.Dataset(digits.x.reshape(len(digits), -1), digits.y)


def halved(digits: data.Dataset) -> data.Dataset:
    """The digits at 14 × 14, as rows of 196 pixels."""
    return rows(data.Dataset(nn.AvgPool2d(2)(digits.x), digits.y))


def pretrain(x: np.ndarray, case: Case, *, epochs: int, seed: int) -> GreedyStack:
    """A stack of denoising autoencoders, which sees no labels."""
    rng, widths = np.random.default_rng([seed, 0]), [x.shape[1]] + [case.width] * case.depth
    layers = [Autoencoder(*shape, tied=True, noise=0.25, seed=rng) for shape in pairwise(widths)]
    return GreedyStack(*layers).fit(x, epochs=epochs, lr=0.2, batch_size=20, progress=False)


def network(start: str, stack: GreedyStack, *, seed: int) -> nn.Sequential:
    """A classifier of `stack`'s shape. Only the pre-trained start takes its weights."""
    rng = np.random.default_rng([seed, 1])
    model = stack.classifier(10, seed=rng)  # every start has the same output layer
    if start == PRETRAINED:
        return model
    init = {SMALL: nn.init.fan_in_uniform(), SCALED: nn.init.glorot_uniform(4)}[start]
    layers: list[nn.Layer] = []
    for layer in stack.layers:
        layers += [nn.Linear(layer.n_visible, layer.n_hidden, init=init, seed=rng), nn.Sigmoid()]
    return nn.Sequential(*layers, model[-1])


def fine_tune(
    model: nn.Sequential,
    train: data.Dataset,
    held_out: data.Dataset,
    *,
    lr: float,
    epochs: int = EPOCHS,
    looks: int = 1,
    seed: int = 0,
) -> dict[str, list[float]]:
    """Train by plain SGD, with a rate that falls to 0, and score the model up to `looks` times.

    Returns the "epoch", and the "training" and "test" "loss" and "error" (%), at each look.
    """
    loss = nn.CrossEntropyLoss()
    sgd = nn.SGD(lambda epoch: lr * (1 - epoch / epochs))
    seen: dict[str, list[float]] = {}
    for stop in sorted(set(np.geomspace(epochs, 1, looks).round().astype(int).tolist())):
        nn.fit(
            model, train.x, train.y, loss=loss, optimizer=sgd,
            epochs=stop - sgd.epoch, batch_size=20, seed=seed, progress=False,
        )  # fmt: skip
        seen.setdefault("epoch", []).append(stop)
        for name, digits in ("training", train), ("test", held_out):
            score = nn.evaluate(model, digits.x, digits.y, loss=loss, metrics=[nn.accuracy])
            seen.setdefault(f"{name} loss", []).append(score["loss"])
            seen.setdefault(f"{name} error", []).append(100 * (1 - score["accuracy"]))
    return seen


def loss_at(training_loss: float, seen: dict[str, list[float]]) -> float:
    """The test loss when the training loss first fell to `training_loss`, or NaN if it did not."""
    for (a, test_a), (b, test_b) in pairwise(
        zip(seen["training loss"], seen["test loss"], strict=True)
    ):
        if a > training_loss >= b:
            return test_a + (test_b - test_a) * np.log(a / training_loss) / np.log(a / b)
    return np.nan


class _Study:
    """One seed's networks. Pre-training sees all the images, however few have labels."""

    def __init__(self, run: Run, train: data.Dataset, held_out: data.Dataset) -> None:
        prepare = run.choose(tiny=halved, default=halved, paper=rows)
        self.run, self.held_out = run, prepare(held_out)
        self.train = prepare(train[: run.choose(tiny=600, default=EXAMPLES, paper=50_000)])
        self.stack = cache(self._stack)

    def _stack(self, width: int) -> GreedyStack:
        epochs = self.run.choose(tiny=10, default=15, paper=50)
        case = Case(5, self.run.choose(tiny=50, default=WIDTH, paper=800))
        case = case if width == WIDTH else Case(width=width)
        return pretrain(self.train.x, case, epochs=epochs, seed=self.run.seed)

    def result(self, case: Case, start: str, lr: float, looks: int = 1) -> Trial:
        seed, train = self.run.seed, self.train
        epochs = self.run.choose(tiny=5, default=EPOCHS, paper=50)
        if case.labels < EXAMPLES:  # each seed labels its own few, and an epoch repeats them
            few = np.random.default_rng([seed, 2]).permutation(len(train))[: case.labels]
            train, epochs = train[np.resize(few, len(train))], max(1, epochs // 4)
        stack = GreedyStack(*self.stack(case.width).layers[: case.depth])
        return fine_tune(
            network(start, stack, seed=seed), train, self.held_out,
            lr=lr, epochs=epochs, looks=looks, seed=seed,
        )  # fmt: skip


def tune(cases: Sequence[Case] = CASES) -> dict[tuple[Case, str], list[float]]:
    """Each start's error at each of the `RATES`, on 10,000 validation digits, with its own seed."""
    study = _Study(Run(seed=100, size="default"), *data.mnist()[0].split(10_000, last=True))
    return {
        (case, start): [study.result(case, start, lr)["test error"][-1] for lr in RATES]
        for case in cases
        for start in (STARTS if case in DEPTHS else STARTS[1:])
    }


def _trial(run: Run) -> Trial:
    study, trial = _Study(run, *run.mnist()), {}
    for case in CASES:
        for start, lr in CHOSEN[case].items():
            looks = 14 if case == Case() else 1
            name = case.key(start, "run").replace(":", "")
            seen = run.once(name, partial(study.result, case, start, lr, looks))
            for quantity in "test error", "training error", "training loss":
                trial[case.key(start, quantity)] = seen[quantity][-1]
            if looks > 1:
                trial[start] = seen
    return trial


def _metrics(trials: list[Trial]) -> dict[str, Metric]:
    def errors(case: Case, start: str, of: str = "test") -> np.ndarray:
        return np.array([trial[case.key(start, f"{of} error")] for trial in trials])

    table = {
        f"{of.capitalize()} error, 3 hidden layers, {start} (%)": errors(Case(), start, of)
        for of in ("test", "training")
        for start in STARTS[::-1]
    }
    names = [f"depth {case.depth}" for case in DEPTHS] + ["100 labels", "10 units a layer"]
    for name, case in zip(names, CASES, strict=True):
        gain = errors(case, SCALED) - errors(case, PRETRAINED)
        table[f"Gain over scaled random, {name} (points)"] = gain
    return {label: summarise(values) for label, values in table.items()}


def _curves(trials: list[Trial]) -> dict[str, list[float]]:
    """A value for each seed under each `Case.key`, and the three-layer runs as they went."""
    curves = {key: [trial[key] for trial in trials] for key in trials[0] if key not in STARTS}
    for start in STARTS:
        curves["epoch"] = trials[0][start]["epoch"]
        for seed, trial in enumerate(trials):
            for quantity in "training loss", "test loss", "test error":
                curves[f"{quantity} by epoch: {start}, seed {seed}"] = trial[start][quantity]
    return {key: [round(value, 4) for value in values] for key, values in curves.items()}


EXPERIMENT = Experiment(
    name="erhan-2010",
    title="Pre-training over depths, widths, label counts and seeds",
    seeds=5,
    trial=_trial,
    metrics=_metrics,
    curves=_curves,
    headline=Headline(rivals=(1, 2), other_data="10,000 half-size digits", test_reads=2),
    departures=(
        "We use 5 seeds where the paper has 50 to 400. It gives its results as plots: with three "
        "hidden layers, about 1.3% with pre-training and 1.8% from the small start.",
        "The scaled random start, and the runs with few labels, are our additions. Unless stated, "
        "a network has three hidden layers and every training image has a label.",
        "Training is by plain SGD, as in the paper, but in batches of 20. In fine-tuning the rate "
        "falls to 0, and runs with few labels make a quarter as many updates.",
        "In each case every start tried the same five learning rates, and kept the best on 10,000 "
        "validation digits, with one further seed and at the default size. That uses more labels "
        "than the runs with few labels have. No start has weight decay.",
        "Two of the pre-trained start's rates, for five layers and for few labels, are at an end "
        "of the range that was tried.",
        "An earlier recipe was also scored on the test digits. It gave the small start too few "
        "updates to learn, and was replaced for that reason.",
        "Pre-training was not tuned: it is by tied denoising autoencoders with 25% masking.",
    ),
    shortcuts=(
        "We learn from 10,000 digits shrunk to 14 × 14, not 50,000 at 28 × 28, and layers have 100 "
        "units, not 400 to 1,200. So our errors cannot be set beside the paper's.",
        "Pre-training takes 15 epochs a layer and fine-tuning 40, not 50 each.",
    ),
)
