"""Martens (2010): a deep autoencoder of curves, from a random start and from a pre-trained one.

Both get about the same work, counted in gradients: one forward and one backward pass over all the
training images. Pre-training is not charged for.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from dlkit import data, nn
from dlkit.backend import Array
from dlkit.experiments.experiment import Experiment, Trial, curves_by_seed, summarise
from dlkit.experiments.records import Metric
from dlkit.experiments.run import Run
from dlkit.experiments.verdicts import Headline
from dlkit.models import PCA, DeepAutoencoder
from dlkit.nn.second_order import HessianFree, fit_conjugate_gradient

#: A network narrow enough to train in seconds, and the paper's.
SIZES = 144, 80, 50, 30, 15, 6
PAPER_SIZES = 784, 400, 200, 100, 50, 25, 6
LOOKS = 20

#: Trains a model a little, and returns the work done. What it must remember goes in the dict.
Optimiser = Callable[[DeepAutoencoder, Array, dict[str, Any]], float]
#: A start, which is "small", "sparse" or "pre-trained", and what trains the network from there.
Method = tuple[str, Optimiser]


def images(n: int, sizes: Sequence[int] = SIZES, *, seed: int) -> np.ndarray:
    """`n` curves as rows, of the size that a network of these widths takes."""
    return data.curves(n, size=round(sizes[0] ** 0.5), seed=seed).x.reshape(n, -1)


def sparse_start(sizes: Sequence[int] = SIZES, *, seed: int) -> DeepAutoencoder:
    """An autoencoder whose units each have 15 Gaussian weights, and all the rest 0."""
    model, rng = DeepAutoencoder(*sizes, seed=seed), np.random.default_rng(seed)
    start: dict[str, Any] = {"init": nn.init.sparse(15), "bias_init": nn.init.constant(0)}
    for layer in model.network:
        if isinstance(layer, nn.Linear):
            drawn = nn.Linear(layer.in_features, layer.out_features, **start, seed=rng)
            layer.load_state_dict(drawn.state_dict())
    return model


def hessian_free(model: DeepAutoencoder, x: Array, memory: dict[str, Any], **options: Any) -> float:
    loss = nn.BCEWithLogitsLoss()
    optimizer = HessianFree(model.network, loss, seed=model.training_seed, **options)
    optimizer.state = memory.setdefault("state", optimizer.state)
    return optimizer.fit(x, x, progress=False)["passes"][-1] / (2 * len(x))


def conjugate(model: DeepAutoencoder, x: Array, memory: dict[str, Any], **options: Any) -> float:
    examples = 0

    def counted_loss(z: Array, x: Array) -> tuple[Array, Array]:
        nonlocal examples
        examples += len(x)
        return model.loss(z, x)

    memory["epoch"] = memory.get("epoch", -1) + 1
    fit_conjugate_gradient(
        model.network, x, x, loss=counted_loss, seed=model.training_seed,
        first_epoch=memory["epoch"], progress=False, **options,
    )  # fmt: skip
    return examples / len(x)


def train(
    run: Run, name: str, model: DeepAutoencoder, optimiser: Optimiser, x: Array, *, work: float
) -> tuple[DeepAutoencoder, dict[str, list[float]]]:
    """Train until `work` is done. Returns the model, and its "work" and "error" along the way."""

    def advance(state: Any, look: int) -> None:
        model, memory, seen = state
        done = seen["work"][-1]
        while done < work * (look + 1) / LOOKS:
            done += optimiser(model, x, memory)
        if done > seen["work"][-1]:
            seen["work"].append(float(done))
            seen["error"].append(model.reconstruction_error(x))

    seen = {"work": [0.0], "error": [model.reconstruction_error(x)]}
    model, _, seen = run.repeat(name, (model, {}, seen), advance, LOOKS)
    return model, seen


def attempt(
    run: Run, method: Method, sizes: Sequence[int], x: Array, test: Array, *, work: float
) -> dict[str, Any]:
    """One method's "work" and training "error" as it goes, and its final "test" error."""
    start, optimiser = method
    model = DeepAutoencoder(*sizes, seed=run.seed)
    if start == "sparse":
        model = sparse_start(sizes, seed=run.seed)
    elif start == "pre-trained":
        epochs = run.choose(tiny=1, default=50)
        model = run.once("rbms", partial(model.pretrain, x, epochs=epochs, progress=run.progress))
    model, seen = train(run, f"{start} start", model, optimiser, x, work=work)
    return {**seen, "test": model.reconstruction_error(test)}


def beside_pca(found: dict[str, Any], x: Array, test: Array) -> Trial:
    """One seed's trial, given each method's `attempt` by its name."""
    return {
        "methods": found,
        "PCA": PCA(6).fit(x).reconstruction_error(test),
        "curves": {f"{q}: {name}": found[name][q] for name in found for q in ("work", "error")},
    }


def errors(trials: list[Trial]) -> dict[str, Metric]:
    """Each method's training error, and then its test error and PCA's."""
    runs = {name: [trial["methods"][name] for trial in trials] for name in trials[0]["methods"]}
    return {
        **{f"Training error: {n}": summarise(r["error"][-1] for r in runs[n]) for n in runs},
        **{f"Test error: {n}": summarise(r["test"] for r in runs[n]) for n in runs},
        "Test error: PCA": summarise(trial["PCA"] for trial in trials),
    }


FREE, RECIPE = "sparse start, Hessian-free", "pre-trained, conjugate gradient"


def _trial(run: Run) -> Trial:
    sizes = run.choose(tiny=(36, 20, 6), default=PAPER_SIZES)
    n, held_out = run.choose(tiny=(100, 50), default=(20_000, 10_000))
    x, test = images(n, sizes, seed=2 * run.seed), images(held_out, sizes, seed=2 * run.seed + 1)
    work = run.choose(tiny=400, default=3000, paper=20_000)
    ours: dict[str, Any] = {"cg_steps": 60, "curvature_size": 1500}
    solver = run.choose(
        tiny={"cg_steps": 10},
        default=ours,
        paper={"damping": 45, "cg_steps": 250, "curvature_size": 5000},
    )
    methods = {
        FREE: ("sparse", partial(hessian_free, weight_decay=2e-5, **solver)),
        RECIPE: ("pre-trained", partial(conjugate, line_searches=20, batch_size=5000)),
    }
    found = {name: attempt(run, way, sizes, x, test, work=work) for name, way in methods.items()}
    return beside_pca(found, x, test)


EXPERIMENT = Experiment(
    name="martens-2010",
    title="Hessian-free optimisation from a random start, against pre-training",
    seeds=1,
    trial=_trial,
    metrics=errors,
    curves=curves_by_seed,
    headline=Headline(rivals=(1,), other_data="our own curves"),
    departures=(
        "The curves come from our own generator, so our errors (squared, and summed over an image) "
        "cannot be compared with the paper's training error of 0.11. We do not run its digits or "
        "faces.",
        "We run the pre-trained rival ourselves, with the same work. Its RBMs follow the 2006 "
        "recipe, untuned for our curves. It is fine-tuned with 20 line searches on each batch of "
        "5,000, the best of three settings in short runs on validation curves.",
        "Hessian-free draws a fresh sample of images for the curvature at each update, and halves "
        "a step that fails. It adapts λ by the damped quadratic's promise, where Martens's code "
        "uses the undamped one. A Gauss-Newton product is charged as one gradient on its sample.",
    ),
    shortcuts=(
        "Both methods stop after the work of 3,000 gradients, when they are still improving.",
        "Damping starts at 1, not 45. A solve takes up to 60 steps, not 250, on 1,500 images. We "
        "tried five settings in short runs on validation curves.",
    ),
)
