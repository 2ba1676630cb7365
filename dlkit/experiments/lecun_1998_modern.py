"""From LeNet-5 to today's convolutional network, one change at a time."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from dlkit import data, nn
from dlkit.experiments.experiment import Experiment, Trial, curves_by_seed, summarise
from dlkit.experiments.lecun_1998 import distort
from dlkit.experiments.records import Metric
from dlkit.experiments.run import Run
from dlkit.experiments.verdicts import Headline
from dlkit.models import LeNet5
from dlkit.nn.second_order import DiagonalNewton


class Step(NamedTuple):
    """A change, which all later steps keep, and the rate that suits the network after it."""

    change: dict[str, Any]
    lr: float


STEPS = {
    "LeNet-5": Step({}, 0.0003),
    "no table": Step({"table": False}, 0.0003),
    "max-pooling": Step({"pooling": "max"}, 0.0003),
    "cross-entropy": Step({"output": "softmax"}, 0.0002),
    "ReLU": Step({"units": "relu"}, 0.0002),
    "one rate": Step({"newton": False}, 0.0012),
    "distortions": Step({"augment": distort}, 0.0012),
}


def errors_after(
    step: str,
    train: data.Dataset,
    held_out: data.Dataset,
    *,
    epochs: int,
    lr: float | None = None,
    seed: int = 0,
    progress: bool = False,
) -> list[float]:
    """With every change up to `step`: the held-out error (%) after the first epoch and the last."""
    settings: dict[str, Any] = {"newton": True, "augment": None}
    for name in list(STEPS)[: list(STEPS).index(step) + 1]:
        settings |= STEPS[name].change
    newton, augment = settings.pop("newton"), settings.pop("augment")
    model = LeNet5(seed=seed, **settings)
    loss = model.default_loss()
    rule: Callable[..., nn.Optimizer] = (
        partial(DiagonalNewton, model.network, loss, train.x) if newton else nn.SGD
    )
    optimizer = rule(lr=nn.schedules.cosine(lr or STEPS[step].lr, epochs=epochs), momentum=0.9)
    errors = []
    for times in 1, epochs - 1:
        nn.fit(
            model.network, train.x, train.y, loss=loss, optimizer=optimizer,
            epochs=times, batch_size=32, augment=augment, seed=seed, progress=progress,
        )  # fmt: skip
        errors.append(100 * (1 - model.score(held_out.x, held_out.y)))
    return errors


def _trial(run: Run) -> Trial:
    train, test = run.mnist()
    train = run.choose(tiny=train, default=data.mnist_sample()[0])
    options: dict[str, Any] = {"epochs": run.choose(tiny=2, default=8), "seed": run.seed}
    errors = partial(errors_after, train=train, held_out=test, progress=run.progress, **options)
    return {"curves": {step: run.once(step, partial(errors, step)) for step in STEPS}}


def _metrics(trials: list[Trial]) -> dict[str, Metric]:
    return {
        f"{step}: test error {when} (%)": summarise(t["curves"][step][i] for t in trials)
        for i, when in ((1, "at the end"), (0, "after one epoch"))
        for step in STEPS
    }


EXPERIMENT = Experiment(
    name="lecun-1998-modern",
    title="LeNet-5 is modernised, one change at a time",
    seeds=5,
    trial=_trial,
    metrics=_metrics,
    curves=curves_by_seed,
    headline=Headline(other_data="10,000 of the training digits"),
    departures=(
        "This comparison is our own. Each step keeps the changes before it.",
        "Every network trains for 8 epochs on the book's 10,000 digits, in batches of 32, and is "
        "tested on MNIST's 10,000.",
        "Each rate is the better of two, in a run of 3 epochs scored on held-out training images. "
        "Dropping the table and adding distortions keep the rate of the step before.",
        "Every step has starting weights that are uniform on ±2.4/√fan-in, a size that suits "
        "the ReLU.",
    ),
)
