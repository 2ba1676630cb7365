"""Hinton and Salakhutdinov (2006): a deep autoencoder codes digits in 30 numbers, beside PCA."""

from statistics import mean
from typing import Any

import numpy as np

from dlkit import data, nn
from dlkit.backend import Array, to_device, to_host
from dlkit.experiments.experiment import Experiment, Trial
from dlkit.experiments.records import Metric
from dlkit.experiments.run import Run
from dlkit.experiments.verdicts import Headline
from dlkit.models import PCA, DeepAutoencoder


def nearest(queries: np.ndarray, library: np.ndarray, k: int) -> np.ndarray:
    """The row numbers of the k rows of `library` nearest to each query, nearest first, (N, k)."""
    half_lengths = (library**2).sum(axis=1) / 2
    found = []
    for (some,) in nn.batches(queries, batch_size=256):
        # ‖q − c‖² = ‖q‖² − 2 q·c + ‖c‖², and ‖q‖² is the same for every c.
        distances = half_lengths - some @ library.T
        best = np.argpartition(distances, k - 1, axis=1)[:, :k]
        order = np.take_along_axis(distances, best, axis=1).argsort(axis=1)
        found.append(np.take_along_axis(best, order, axis=1))
    return np.concatenate(found)


def search_precision(
    model: PCA | DeepAutoencoder, queries: data.Dataset, library: data.Dataset, k: int = 10
) -> float:
    """The share of the k nearest codes in `library` that have the query's label."""
    found = nearest(model.transform(queries.x), model.transform(library.x), k)
    return float(np.mean(library.y[found] == queries.y[:, None]))


def pretrain(run: Run, name: str, model: DeepAutoencoder, x: Array, epochs: list[int]) -> None:
    """`model.pretrain`, with epochs for each RBM, in a way that can be interrupted and resumed."""
    rbms = []
    for layer, ((rbm, recipe), times) in enumerate(zip(model.new_rbms(), epochs, strict=True)):

        def epoch(rbm, _, x=x, recipe=recipe):  # type: ignore[no-untyped-def]
            rbm.fit(x, epochs=1, progress=False, **recipe)

        rbms.append(run.repeat(f"{name}-rbm-{layer + 1}", rbm, epoch, times))
        x = rbms[-1].transform(x)
    model.unroll(rbms)


def fine_tune(
    run: Run,
    name: str,
    model: DeepAutoencoder,
    x: Array,
    *,
    epochs: int,
    lr: float,
    batch: int,
    **options: Any,
) -> tuple[DeepAutoencoder, list[float]]:
    """The fine-tuned model and its loss in each epoch. The paper's schedule ignores the options."""
    if run.size == "paper":
        model = run.repeat(name, model, lambda m, _: m.fine_tune(x, epochs=1, progress=False), 200)
        return model, model.history["loss"]
    history = nn.fit(
        model.network, x, x, loss=model.loss,
        optimizer=nn.Adam(nn.schedules.linear(lr, 0, epochs=epochs)),
        epochs=epochs, batch_size=batch, seed=run.seed,
        checkpoint=run.checkpoint(name), progress=run.progress, **options,
    )  # fmt: skip
    model.history = history
    return model, history["loss"]


def _trial(run: Run) -> Trial:
    train, test = run.mnist()
    x = to_device(train.x.reshape(len(train), -1))
    shapes = {
        2: run.choose(tiny=(20,), default=(300, 150, 100), paper=(1000, 500, 250)),
        30: run.choose(tiny=(100,), default=(1000, 500, 250)),
    }
    found: Trial = {}
    for size, widths in shapes.items():
        name = f"autoencoder-{size}"
        model = DeepAutoencoder(784, *widths, size, seed=run.seed)
        pretrain(
            run, name, model, x, [run.choose(tiny=10, default=15, paper=50)] * (len(widths) + 1)
        )
        unrolled = model.reconstruction_error(test.x)
        epochs = run.choose(tiny=60, default=40 if size == 2 else 70)
        model, losses = fine_tune(run, name, model, x, epochs=epochs, lr=0.003, batch=250)
        run.ship(name, model)
        pca = PCA(size).fit(to_host(x))
        found[str(size)] = {
            "unrolled": unrolled,
            "losses": losses,
            "train": model.reconstruction_error(train.x[:10_000]),
            "test": model.reconstruction_error(test.x),
            "pca": pca.reconstruction_error(test.x),
            "search": 100 * search_precision(model, test[:2000], train),
            "pca search": 100 * search_precision(pca, test[:2000], train),
        }
    return found


def _metrics(trials: list[Trial]) -> dict[str, Metric]:
    rows = [
        ("Autoencoder, 30 numbers: squared error of a test image", 3.00, "30", "test"),
        ("PCA, 30 numbers: the same", 13.87, "30", "pca"),
        ("Autoencoder, 30 numbers: before fine-tuning", None, "30", "unrolled"),
        ("Autoencoder, 30 numbers: on 10,000 training images", None, "30", "train"),
        ("Autoencoder, 2 numbers: squared error of a test image", None, "2", "test"),
        ("PCA, 2 numbers: the same", None, "2", "pca"),
        ("Ten nearest that show the same digit: autoencoder, 30 (%)", None, "30", "search"),
        ("The same: PCA, 30 (%)", None, "30", "pca search"),
        ("The same: autoencoder, 2 (%)", None, "2", "search"),
        ("The same: PCA, 2 (%)", None, "2", "pca search"),
    ]
    return {
        label: {"paper": paper, "ours": mean(trial[size][key] for trial in trials)}
        for label, paper, size, key in rows
    }


def _curves(trials: list[Trial]) -> dict[str, list[float]]:
    return {
        f"training cross-entropy, code of {size}, seed {seed}": [round(v, 3) for v in of["losses"]]
        for seed, trial in enumerate(trials)
        for size, of in trial.items()
    }


EXPERIMENT = Experiment(
    name="hinton-2006-autoencoder",
    title="A deep autoencoder, unrolled from RBMs, codes digits better than PCA",
    seeds=1,
    trial=_trial,
    metrics=_metrics,
    curves=_curves,
    headline=Headline(later_methods="Adam"),
    departures=(
        "The paper searches by code among news stories. We search among the digits, with 2,000 "
        "test images as queries.",
        "The paper's logistic PCA is not run.",
    ),
    shortcuts=(
        "Each RBM is trained for 15 epochs, not 50.",
        "Fine-tuning is 70 epochs of Adam, an optimiser from 2015, where the paper has 200 epochs "
        "of conjugate gradient, each several times the work. Batches hold 250 images, and the "
        "rate falls steadily from 0.003. The settings were fixed before the one run.",
        "The encoder with two code units is 784-300-150-100-2, fine-tuned for 40 epochs. The "
        "paper's is 784-1000-500-250-2.",
    ),
)
