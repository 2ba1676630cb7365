"""Vincent, Larochelle, Lajoie, Bengio and Manzagol (2010): stacked denoising autoencoders."""

from itertools import pairwise
from typing import Any

import numpy as np

from dlkit import nn
from dlkit.backend import Array, Seed, to_device
from dlkit.experiments.classifiers import error
from dlkit.experiments.experiment import Experiment, Trial, curves_by_seed, summarise
from dlkit.experiments.records import Metric
from dlkit.experiments.run import Run
from dlkit.models import Autoencoder, GreedyStack

#: How each layer is pre-trained.
RECIPE: dict[str, Any] = {"batch_size": 100, "lr": 0.05, "momentum": 0.9}


def denoising_stack(*widths: int, noise: float = 0.25, seed: Seed = None) -> GreedyStack:
    """The paper's layers, untrained: tied weights, masking noise and cross-entropy."""
    rng = np.random.default_rng(seed)
    return GreedyStack(
        *(Autoencoder(*shape, tied=True, noise=noise, seed=rng) for shape in pairwise(widths))
    )


def _trial(run: Run) -> Trial:
    train, test = run.mnist()
    x = features = to_device(train.x.reshape(len(train), -1))
    width, layers = run.choose(tiny=100, default=1000), []
    stack = denoising_stack(784, width, width, width, seed=run.seed)
    epochs = run.choose(tiny=[10, 10, 10], default=[14, 9, 7], paper=[100, 100, 100])

    for i, (layer, times) in enumerate(zip(stack.layers, epochs, strict=True)):

        def epoch(layer: Autoencoder, _: int, x: Array = features) -> None:
            layer.fit(x, epochs=1, progress=False, **RECIPE)

        layers.append(run.repeat(f"layer-{i + 1}", layer, epoch, times))
        features = layers[-1].transform(features)

    model = GreedyStack(*layers).classifier(10, seed=run.seed)
    times = run.choose(tiny=15, default=20, paper=100)
    history = nn.fit(
        model, x, train.y, loss=nn.CrossEntropyLoss(),
        optimizer=nn.SGD(nn.schedules.linear(0.2, 0, epochs=times), momentum=0.9),
        epochs=times, batch_size=100, seed=run.seed,
        checkpoint=run.checkpoint("fine-tuning"), progress=run.progress,
    )  # fmt: skip
    curves = {f"layer {i} loss": layer.history["loss"] for i, layer in enumerate(layers, 1)}
    return {
        "error": error(model(test.x.reshape(len(test), -1)), test.y),
        "curves": curves | {"fine-tuning loss": history["loss"]},
    }


def _metrics(trials: list[Trial]) -> dict[str, Metric]:
    label = "Three denoising layers, 25% masked: test error (%)"
    return {label: summarise((trial["error"] for trial in trials), 1.28)}


EXPERIMENT = Experiment(
    name="vincent-2010",
    title="A stack of denoising autoencoders classifies digits",
    seeds=5,
    trial=_trial,
    metrics=_metrics,
    curves=curves_by_seed,
    departures=(
        "The paper searches over widths, rates and numbers of epochs, and stops early on 10,000 "
        "validation images. We train one network, with three layers of 1,000, on all 60,000.",
        "We use batches of 100, a momentum of 0.9, and a fine-tuning rate that falls steadily to "
        "0. The rates were chosen with a smaller network, on held-out training images.",
        "The paper's plain stack (1.40%) and deep belief net (1.24%) are not run here.",
    ),
    shortcuts=("The layers are pre-trained for 14, 9 and 7 epochs, and fine-tuned for 20.",),
)
