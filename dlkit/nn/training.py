"""Training: one step's gradients, and the loop that repeats the step.

A step sends a batch forward through the model, measures the loss, sends its gradient backward, and
lets the optimiser move the weights. What `forward` and `backward` do is in `layers/`.
"""

from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any, TypeAlias

from dlkit.backend import Array, Generator, Seed, array_module, generator, to_device
from dlkit.nn._fast.plan import plan
from dlkit.nn._first_step import watch_first_step
from dlkit.nn._inputs import checked_inputs, checked_targets
from dlkit.nn._loop.epochs import History
from dlkit.nn._loop.fingerprint import name_of
from dlkit.nn._loop.run import Run
from dlkit.nn._mistakes import warn_of_last_activation
from dlkit.nn.context import Context
from dlkit.nn.layer import Layer
from dlkit.nn.losses import LossFunction, targets_for
from dlkit.nn.optimizers import Optimizer
from dlkit.nn.parameter import Gradients

Metric: TypeAlias = Callable[[Array, Array], Any]
Callback: TypeAlias = Callable[[Layer, History], Any]


def value_and_grad(
    model: Layer, loss: LossFunction, x: Any, y: Any, *, rng: Seed = None
) -> tuple[Array, Gradients]:
    """Back-propagation: the loss L on one batch, and {parameter: ∂L/∂parameter}.

    `rng` is a generator or a seed, for layers such as dropout. The weights are left as they are.
    Buffers, such as running means, take their changes.

    >>> from dlkit import nn
    >>> model = nn.Linear(1, 1, bias=False, init=nn.init.constant(2))
    >>> value, grads = value_and_grad(model, nn.SquaredError(), [[3]], [[5]])
    >>> float(value), grads[model.weight]
    (0.5, array([[3.]], dtype=float32))
    """
    x = model.as_input(x)
    xp = model.array_module() or array_module(x)  # NumPy, or CuPy for a model on a GPU
    x, y = to_device(x, xp), targets_for(loss, y, xp)
    ctx = Context(training=True, rng=None if rng is None else generator(rng, xp), needs_dx=False)
    network = watch_first_step(plan(model, x), model, loss)  # computes just what `model` does

    y_hat = network.forward(x, ctx)
    value, dy = loss(y_hat, y)
    network.backward(dy, ctx)

    for buffer, change in ctx.buffer_changes.items():
        buffer.data += change
    return value, ctx.grads


def fit(
    model: Layer,
    x: Any,
    y: Any,
    *,
    loss: LossFunction,
    optimizer: Optimizer,
    epochs: int = 1,
    batch_size: int | None = 32,
    shuffle: bool = True,
    seed: int = 0,
    validation: Any = None,
    metrics: Sequence[Metric] = (),
    patience: int | None = None,
    augment: Callable[[Array, Generator], Array] | None = None,
    callbacks: Sequence[Callback] = (),
    checkpoint: str | PathLike[str] | None = None,
    progress: bool = True,
    gradients: Callable[..., tuple[Array, Gradients]] = value_and_grad,
) -> History:
    """Train `model` in place on the examples `x` and targets `y`, and return its history.

    A second call with the same optimiser continues exactly where the first stopped.

    Args:
        batch_size: the examples in each step, or None for all of them.
        seed: with the epoch, it decides the order of the examples and all noise.
        validation: held-out `(x, y)`, or a dataset, scored after each epoch as "val_loss".
        metrics: functions `(output, y)`, such as `accuracy`. After each epoch they score the
            validation set ("val_accuracy"), or the training set if there is none ("accuracy").
        patience: stop after this many epochs without a lower "val_loss", and keep the best weights.
        augment: a function `(x, rng)` that returns a changed batch of training inputs.
        callbacks: functions `(model, history)`, called after each epoch. Return True to stop.
        checkpoint: a file to write after each epoch. If it exists, the run resumes from it.
        gradients: a replacement for `value_and_grad`. `dlkit.cluster` passes one that uses workers.

    Returns:
        A list for each score, with one value an epoch. "loss" is the training loss as the weights
        moved: the mean over the examples, or their sum if the loss has `reduction="sum"`.

    >>> from dlkit import nn
    >>> model = nn.Linear(1, 1, seed=0)
    >>> history = fit(model, [[0], [1]], [[1], [3]], loss=nn.MSELoss(),
    ...               optimizer=nn.SGD(lr=0.5), epochs=100, progress=False)
    >>> model([[2]]).round(3)
    array([[5.]], dtype=float32)
    """
    # `Run` checks the arguments, and sees to shuffling, progress, stopping and checkpoints.
    run = Run(
        model, x, y, loss=loss, optimizer=optimizer, epochs=epochs, batch_size=batch_size,
        shuffle=shuffle, seed=seed, validation=validation, metrics=metrics, patience=patience,
        augment=augment, callbacks=callbacks, checkpoint=checkpoint, progress=progress,
    )  # fmt: skip
    tuned = run.tuned_optimizer(gradients)  # it takes the optimiser's steps, only faster
    with run:
        for _ in run:  # each epoch
            for x_batch, y_batch in run.training_batches():
                if augment is not None:
                    x_batch = augment(x_batch.copy(), run.rng)

                value, grads = gradients(model, run.loss, x_batch, y_batch, rng=run.rng)
                with run.uninterrupted:  # Ctrl-C waits, so that no update is left half done
                    tuned.step(grads)

                run.epoch_loss.add(value, len(x_batch))

            scores = run.check_epoch(grads)
            if validation is not None:
                x_val, y_val = run.validation
                scores |= _scores(model(x_val), y_val, loss, metrics, prefix="val_")
            elif metrics:
                scores |= _scores(model(run.x), run.y, None, metrics)
            run.record(scores)
    return run.history


def evaluate(
    model: Layer,
    x: Any,
    y: Any,
    *,
    loss: LossFunction | None = None,
    metrics: Sequence[Metric] = (),
) -> dict[str, float]:
    """The model's loss and metrics on `x` and `y`, by name.

    >>> from dlkit import nn
    >>> evaluate(nn.Identity(), [[0, 9], [9, 0]], [1, 1], metrics=[nn.accuracy])
    {'accuracy': 0.5}
    """
    output = model(checked_inputs(model, x))
    if getattr(loss, "is_standard", False):
        checked_targets(model, loss, output[:16], y)
        warn_of_last_activation(model, loss)
    return _scores(output, y, loss, metrics)


def _scores(
    output: Array, y: Array, loss: Any, metrics: Sequence[Metric], prefix: str = ""
) -> dict[str, float]:
    y = to_device(y, array_module(output))
    scores = {} if loss is None else {prefix + "loss": float(loss(output, y)[0])}
    for metric in metrics:
        name = prefix + name_of(metric)
        while name in scores:  # two lambdas, say, have the same name
            name += "'"
        scores[name] = float(metric(output, y))
    return scores
