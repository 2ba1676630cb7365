"""What `fit` adds to the epoch loop: an optimiser, early stopping and a checkpoint."""

from collections.abc import Iterator
from math import ceil, inf, isfinite
from os import PathLike
from typing import Any

import numpy as np

from dlkit.backend import Array, array_module
from dlkit.nn._fast.descent import LARGE, on_all_cores
from dlkit.nn._fast.joined import Joined, can_join
from dlkit.nn._fast.plan import fixed_layers
from dlkit.nn._inputs import checked_examples, checked_validation
from dlkit.nn._loop.checkpoint import Checkpoint
from dlkit.nn._loop.epochs import EpochLoss, should_stop
from dlkit.nn._loop.loop import EpochLoop
from dlkit.nn._mistakes import UnsavedState, warn_of_idle_parameters, warn_of_last_activation
from dlkit.nn._parts import all_layers, is_built_in
from dlkit.nn.errors import require_counts
from dlkit.nn.layer import Layer
from dlkit.nn.losses import Loss
from dlkit.nn.optimizers import SGD, Optimizer
from dlkit.nn.parameter import Gradients

WORTH_JOINING = 20  # steps in an epoch; fewer do not repay joining and splitting the parameters


class Run(EpochLoop):
    """One call of `fit`, whose arguments it takes and checks.

    Attributes:
        x, y, validation: the examples, checked and on the model's device.
        loss: the loss, without its check of the targets, which have all been checked already.
        best: with `patience`, the state of the model after its best epoch so far, by name.
    """

    def __init__(
        self,
        model: Layer,
        x: Any,
        y: Any,
        *,
        loss: Any,
        optimizer: Optimizer,
        checkpoint: str | PathLike[str] | None,
        **options: Any,
    ) -> None:
        _check_options(loss, optimizer, options)
        self.x, self.y = checked_examples(model, loss, x, y)
        if options["validation"] is not None:
            options["validation"] = checked_validation(model, loss, options["validation"], self.x)
        if options["batch_size"] is None:
            options["batch_size"] = len(self.x)
        require_counts(batch_size=options["batch_size"])
        warn_of_last_activation(model, loss)

        self.state = dict(model.named_state())
        super().__init__(
            model,
            dict.fromkeys(self.state.values()),
            {"loss": []},
            **{name: options[name] for name in ("epochs", "seed", "callbacks", "progress")},
            steps=ceil(len(self.x) / options["batch_size"]),
            advice="Lower the learning rate, scale the inputs to about 1, or give the optimiser a "
            "clip_norm.",
            forget=optimizer.state.clear,
        )
        self.xp = array_module(self.x)
        self.optimizer, self.options = optimizer, options | {"loss": loss}
        self.validation, self.patience = options["validation"], options["patience"]
        self.loss = loss.compute if isinstance(loss, Loss) and loss.is_standard else loss
        self.best: dict[str, Array] = {}
        self._joined = Joined(optimizer)
        self.checkpoint = None if checkpoint is None else Checkpoint(checkpoint, self)
        if self.checkpoint:
            self._resume(self.checkpoint)
        self._unsaved = UnsavedState(model)

    def __exit__(self, *exception: Any) -> None:
        self._joined.split()
        super().__exit__(*exception)
        if exception[0] is None:
            for name, values in self.best.items():
                self.state[name].data = values
        if self.checkpoint:
            self.checkpoint.note_final_weights()

    def training_batches(self) -> Iterator[tuple[Array, ...]]:
        """This epoch's pairs of examples and targets."""
        shuffle = self.options["shuffle"] and self.steps != 1
        return self.batches(self.x, self.y, batch_size=self.options["batch_size"], shuffle=shuffle)

    def tuned_optimizer(self, gradients: Any) -> Optimizer | Joined:
        """The optimiser, or something quicker that takes the same steps."""
        weights = [p.data for p in self.parameters]
        # On a CPU, SGD saves too few calls to repay copying the gradients into one array.
        small = type(self.optimizer) is not SGD and sum(w.size for w in weights) < LARGE
        if (self.xp is not np or small) and self._may_join(gradients):
            return self._joined
        # BLAS's threads would get in the way of a convolution's shards.
        if type(self.optimizer) is SGD and all(w.ndim <= 2 for w in weights):
            return on_all_cores(self.optimizer, weights)
        return self.optimizer

    def check_epoch(self, last_grads: Gradients) -> dict[str, float]:
        """Give the epoch's {"loss": ...}. Raise if it diverged, and warn of mistakes it shows."""
        with self.uninterrupted:
            self._joined.split()
        loss = self.epoch_loss.read()
        self.check_finite(loss)
        if not self.done:
            warn_of_idle_parameters(self.model, last_grads)
            self._unsaved.warn(self.x)
        return {"loss": loss}

    def _may_join(self, gradients: Any) -> bool:
        if (self.steps or 0) < WORTH_JOINING or not can_join(self.optimizer, self.parameters):
            return False
        # A user's code might hold a parameter's own array, which is out of date while it is joined.
        in_a_step = filter(None, (gradients, self.options["loss"], self.options["augment"]))
        homes = [str(getattr(thing, "__module__", "")) for thing in in_a_step]
        built_in = all(map(is_built_in, all_layers(self.model)))
        return built_in and all(home.startswith("dlkit.nn.") for home in homes)

    def _resume(self, checkpoint: Checkpoint) -> None:
        was_stopped = checkpoint.load_or_create()
        self.done = len(self.history["loss"])
        self.stopped = self._out_of_patience()
        if was_stopped and not self.stopped:  # by a callback, which may have changed since
            self.stopped = should_stop(self.callbacks, self.model, self.history)

    def _epoch_number(self) -> int:
        return self.optimizer.epoch  # it outlives this run, so that a second `fit` continues

    def _start_epoch(self) -> None:
        super()._start_epoch()
        self._enter_for_epoch(fixed_layers(self.model))
        self.epoch_loss = EpochLoss(self.options["loss"])

    def _end_epoch(self) -> None:
        self.optimizer.epoch += 1
        if self.patience is not None and self._epochs_since_best() == 0:
            self.best = {name: p.data.copy() for name, p in self.state.items()}
        self.stopped = self._out_of_patience()
        super()._end_epoch()
        if self.checkpoint:
            self.checkpoint.save()

    def _epochs_since_best(self) -> int:
        losses = [loss if isfinite(loss) else inf for loss in self.history["val_loss"]]
        return len(losses) - 1 - losses.index(min(losses))

    def _out_of_patience(self) -> bool:
        if self.patience is None or not self.done:
            return False
        return self._epochs_since_best() >= self.patience


def _check_options(loss: Any, optimizer: Any, options: dict[str, Any]) -> None:
    if isinstance(loss, type) or not callable(loss):
        raise TypeError(f"loss must be made first, as in loss=nn.MSELoss(). It is {loss!r}.")
    if not isinstance(optimizer, Optimizer):
        raise TypeError(f"optimizer must be one such as nn.SGD(lr=0.1). It is {optimizer!r}.")
    if options["epochs"] != 0:
        require_counts(epochs=options["epochs"])
    if options["patience"] is not None:
        require_counts(patience=options["patience"])
        if options["validation"] is None:
            raise ValueError("patience watches the validation loss: pass validation=(x, y) too.")
    for name in "metrics", "callbacks":
        if not isinstance(options[name], (list, tuple)) or not all(map(callable, options[name])):
            raise TypeError(f"{name} must be a list of functions, as in metrics=[nn.accuracy].")
