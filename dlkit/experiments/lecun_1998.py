"""LeCun, Bottou, Bengio and Haffner (1998): LeNet-5, with and without distorted digits."""

from typing import Any

from dlkit import nn
from dlkit.backend import Array, Generator, array_module
from dlkit.experiments.experiment import Experiment, Trial, curves_by_seed, summarise
from dlkit.experiments.records import Metric
from dlkit.experiments.run import Run
from dlkit.models import LeNet5

#: The 1998 paper's η for each pass. A weight's own rate is η / (0.02 + its curvature).
RATES = nn.schedules.piecewise({0: 0.0005, 2: 0.0002, 5: 0.0001, 8: 0.00005, 12: 0.00001})
_affine = nn.random_affine(shift=1.5, scale=0.1, squeeze=0.1, shear=0.2)


def distort(x: Array, rng: Generator) -> Array:
    """The paper's four distortions, applied to nine digits in ten."""
    return array_module(x).where(rng.random((len(x), 1, 1, 1)) < 0.1, x, _affine(x, rng))


def _trial(run: Run) -> Trial:
    train, test = run.mnist()
    found: Trial = {"curves": {}}
    for name, augment, passes, eta in ("plain", None, 20, 6e-5), ("distorted", distort, 40, 1e-4):
        epochs = run.choose(tiny=4, default=passes, paper=20)
        batches: dict[str, Any] = {"batch_size": 64, "lr": nn.schedules.cosine(eta, epochs=epochs)}
        online = {"batch_size": 1, "momentum": 0, "lr": RATES}
        recipe = run.choose(tiny=batches, default=batches, paper=online)
        model = LeNet5(seed=run.seed).fit(
            train.x, train.y, epochs=epochs, augment=augment, **recipe,
            checkpoint=run.checkpoint(name), progress=run.progress,
        )  # fmt: skip
        found[name] = 100 * (1 - model.score(test.x, test.y))
        found["curves"][f"{name} loss"] = [loss / len(train) for loss in model.history["loss"]]
        run.ship(f"lenet-5-{name}", model)
    return found


def _metrics(trials: list[Trial]) -> dict[str, Metric]:
    return {
        "Test error (%)": summarise((trial["plain"] for trial in trials), 0.95),
        "Trained with distortions: test error (%)": summarise(
            (trial["distorted"] for trial in trials), 0.8
        ),
    }


EXPERIMENT = Experiment(
    name="lecun-1998",
    title="LeNet-5 reads digits, with and without distortions",
    seeds=5,
    trial=_trial,
    metrics=_metrics,
    curves=curves_by_seed,
    departures=(
        "The output glyphs are our own. The loss is the correct class's penalty.",
        "Starting weights are uniform on ±2.4/√fan-in, and subsampling starts as a plain mean. "
        "With the paper's ±2.4/fan-in, our network saturates at the paper's rates.",
        "Distortions are drawn afresh for each batch, and not from a fixed set of 540,000. The "
        "paper does not give their sizes, so they are our own.",
        "The examples are shuffled before each pass.",
    ),
    shortcuts=(
        "The weights change after every 64 examples, with a momentum of 0.9, and not after each.",
        "Over the 20 passes, η falls from 0.00006 to 0 along a cosine, where the paper's falls in "
        "steps from 0.0005. With distortions we make 40 passes, from 0.0001. We chose these on "
        "held-out training images, after 20 passes with distortions had a test error of 0.89%.",
    ),
)
