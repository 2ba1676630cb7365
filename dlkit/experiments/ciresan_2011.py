"""Cireşan, Meier, Masci and Schmidhuber (2011): a committee of networks reads traffic signs."""

import numpy as np

from dlkit import data, nn
from dlkit.backend import Array, Generator, Seed, array_module
from dlkit.experiments.experiment import Experiment, Trial, curves_by_seed, summarise
from dlkit.experiments.records import Metric
from dlkit.experiments.run import Run
from dlkit.experiments.verdicts import Headline
from dlkit.models import Committee, View

#: What each member looks at. The last is the one that is not convolutional.
MEMBERS = ("standardised", "equalised", "local contrast", "HOG")


def convolutional(view: str, classes: int, maps: int, dropout: float) -> nn.Sequential:
    """Three convolutions, each max-pooled, then two dense layers, for grey 32 × 32 images."""
    he = nn.init.he_normal()
    return nn.Sequential(
        View(view),
        nn.Conv2d(1, maps, 5, init=he), nn.MaxPool2d(2), nn.ReLU(),  # 14 × 14
        nn.Conv2d(maps, 2 * maps, 3, init=he), nn.MaxPool2d(2), nn.ReLU(),  # 6 × 6
        nn.Conv2d(2 * maps, 4 * maps, 3, padding=1, init=he),
        nn.MaxPool2d(2), nn.ReLU(),  # 3 × 3
        nn.Flatten(), nn.Dropout(dropout),
        nn.Linear(36 * maps, 8 * maps), nn.ReLU(), nn.Dropout(dropout),
        nn.Linear(8 * maps, classes),
    )  # fmt: skip


def on_features(classes: int, hidden: int, dropout: float) -> nn.Sequential:
    """One hidden layer, on the 1,764 HOG features of a 32 × 32 image."""
    return nn.Sequential(
        View("HOG"), nn.Dropout(dropout),
        nn.Linear(1764, hidden), nn.ReLU(), nn.Linear(hidden, classes),
    )  # fmt: skip


def sign_committee(classes: int, *, maps: int, dropout: float, seed: Seed = None) -> Committee:
    """Three convolutional networks with `maps` first-layer maps, and a HOG network, untrained."""
    rng = np.random.default_rng(seed)
    members = [convolutional(view, classes, maps, dropout) for view in MEMBERS[:-1]]
    members.append(on_features(classes, 6 * maps, dropout))
    return Committee(*(nn.Sequential(*member, seed=rng) for member in members))


_move = nn.random_affine(shift=2, rotate=10, scale=0.15, squeeze=0.07, shear=0.1)


def distort(x: Array, rng: Generator) -> Array:
    """Move each image a little, and lay an edge of light or shade across it."""
    xp, n = array_module(x), len(x)
    mean = x.mean(axis=(1, 2, 3), keepdims=True)
    x = _move(x - mean, rng) + mean  # what comes in from beyond the edge is the mean grey
    down, across, offset, strength = rng.standard_normal((4, n, 1, 1, 1)).astype(x.dtype)
    steps = xp.linspace(-1, 1, x.shape[2], dtype=x.dtype)
    side = xp.tanh(5 * (down * steps[:, None] + across * steps + 0.5 * offset))
    return x * xp.exp(0.25 * strength * side)


def stand_in_committee(signs: int, epochs: int, seed: int = 0) -> Committee:
    """A small committee trained on generated signs: the book's live figure shows its votes."""
    train = data.stand_in_signs(signs, seed=seed)
    committee = sign_committee(len(data.SIGN_NAMES), maps=8, dropout=0.1, seed=seed)
    return committee.fit(train.x, train.y, epochs=epochs, lr=0.005, seed=seed, progress=False)


def _trial(run: Run) -> Trial:
    if run.size == "tiny":
        train, test = data.stand_in_signs(900).split(100, last=True)
        source = "stand-in signs"
    else:
        train, test = data.gtsrb(progress=run.progress)
        source = train.source
    committee = sign_committee(43, maps=run.choose(tiny=6, default=40), dropout=0.3, seed=run.seed)
    committee.fit(
        train.x, train.y, epochs=run.choose(tiny=4, default=20, paper=50), augment=distort,
        seed=run.seed, checkpoint=run.checkpoint, progress=run.progress,
    )  # fmt: skip
    votes = committee.votes(test.x)
    guesses = dict(zip(MEMBERS, votes.argmax(axis=2), strict=True))
    guesses["committee"] = votes.mean(axis=0).argmax(axis=1)
    guesses["convolutional"] = votes[:-1].mean(axis=0).argmax(axis=1)
    run.ship("sign-committee", stand_in_committee(*run.choose(tiny=(12, 1), default=(12_000, 6))))
    histories = zip(MEMBERS, committee.history, strict=True)
    return {
        "source": source,
        "errors": {name: 100 * float(np.mean(guess != test.y)) for name, guess in guesses.items()},
        "curves": {f"{view} loss": history["loss"] for view, history in histories},
    }


def _metrics(trials: list[Trial]) -> dict[str, Metric]:
    def error(name: str, paper: float | None = None) -> Metric:
        return summarise((trial["errors"][name] for trial in trials), paper)

    return {
        f"Committee, on {trials[0]['source']}: test error (%)": error("committee", 0.54),
        "Its three convolutional networks together (%)": error("convolutional"),
        **{f"The {view} network alone (%)": error(view) for view in MEMBERS},
    }


EXPERIMENT = Experiment(
    name="ciresan-2011",
    title="A committee of networks reads traffic signs",
    seeds=1,
    trial=_trial,
    metrics=_metrics,
    curves=curves_by_seed,
    headline=Headline(
        other_data="a grey 32 × 32 copy, with 8 test images also in the training set",
        later_methods="rectifiers, dropout and Adam",
    ),
    departures=(
        "We use the training and test images of the contest's final round, on which people got "
        "1.16% wrong. So the 0.54% is that of the authors' committee in that round. The 2011 "
        "paper's 0.85% is from the first round, which had other test images.",
        "The paper has colour images of 48×48. Ours are grey, 32×32, and keep their border. "
        "In this copy, 8 of the 12,630 test images are also training images.",
        "Our committee is three convolutional networks, each with its own normalisation, and one "
        "network on HOG features that we compute ourselves. Their sizes are our own.",
        "We use rectifiers, dropout, Adam and batches of 64. Each training image is moved at "
        "random and crossed by a shadow. A smaller run was tried on held-out tracks.",
    ),
    shortcuts=("Each network trains for 20 epochs, where the long schedule has 50.",),
)
