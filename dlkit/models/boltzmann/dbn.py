"""The deep belief net of Hinton, Osindero and Teh (2006)."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from math import ceil, inf
from typing import Any, Self

import numpy as np

from dlkit import nn
from dlkit.backend import Array, Generator, Seed, array_module, generator, to_device, to_host
from dlkit.models.boltzmann._units import BinaryUnits
from dlkit.models.boltzmann.rbm import RBM
from dlkit.models.greedy import train_greedily
from dlkit.nn._batching import in_batches
from dlkit.nn._inputs import as_rows, check_not_empty, one_hot_targets
from dlkit.nn._loop.epochs import History
from dlkit.nn._loop.loop import EpochLoop
from dlkit.nn.errors import require_counts
from dlkit.nn.parameter import Gradients
from dlkit.nn.schedules import Schedule, value_at
from dlkit.settings import describe


class DBN:
    """An RBM on top, and directed layers below, which turn its samples into data.

    `sizes` counts the units of each layer, from the data up. With `n_labels`, the top RBM also
    sees a one-hot label. `rbms` holds the generative weights, and `recognition` the weights that
    go up. The two are the same until `up_down` unties them.

    >>> x, y = [[1, 1, 0, 0], [0, 0, 1, 1]] * 10, [0, 1] * 10
    >>> dbn = DBN(4, 6, 8, n_labels=2, seed=0).fit(x, y, epochs=300, lr=1, progress=False)
    >>> dbn.predict(x[:2])
    array([0, 1])
    >>> dbn.sample([1], seed=0).round()
    array([[0., 0., 1., 1.]], dtype=float32)
    """

    def __init__(self, *sizes: int, n_labels: int = 0, seed: Seed = None) -> None:
        if len(sizes) < 2:
            raise ValueError("Give the sizes of at least two layers, as in DBN(784, 500, 2000).")
        if n_labels:
            require_counts(n_labels=n_labels)
        self.sizes, self.n_labels = sizes, n_labels
        rng = np.random.default_rng(seed)
        labels = [n_labels] if n_labels else []
        self.rbms = [RBM(below, above, seed=rng) for below, above in pairwise(sizes[:-1])]
        self.rbms.append(RBM(sizes[-2] + n_labels, sizes[-1], softmax=labels, seed=rng))
        self.history: History = {"reconstruction_error": []}  # of `up_down`
        self.tie()

    @property
    def top(self) -> RBM:
        return self.rbms[-1]

    def tie(self) -> Self:
        """Use the generative weights for recognition too, as before `up_down`."""
        self.recognition = [rbm.weight for rbm in self.rbms[:-1]]
        return self

    def forget_training(self) -> Self:
        """Drop what only further training needs, for a smaller file."""
        for rbm in self.rbms:
            rbm.forget_training()
        return self

    def fit(
        self, x: Any, y: Any = None, *, each: Sequence[Mapping[str, Any]] = (), **options: Any
    ) -> Self:
        """Train the RBMs greedily, from the bottom up. Only the top one sees the labels `y`.

        `options` go to every `RBM.fit`, and `each` may give one dict more for each RBM.
        """
        x, labels = self._examples(x, y)
        if each and len(each) != len(self.rbms):
            raise ValueError(f"There are {len(self.rbms)} RBMs, but `each` has {len(each)} items.")
        self.tie()
        features = train_greedily(self.rbms[:-1], x, each=each[:-1], **options)
        self.top.fit(_joined(features, labels), **{**options, **(each[-1] if each else {})})
        return self

    def up_down(
        self,
        x: Any,
        y: Any = None,
        *,
        epochs: int = 1,
        batch_size: int = 100,
        lr: float | Schedule = 0.01,
        k: int = 3,
        momentum: float | Schedule = 0.0,
        weight_decay: float = 0.0,
        progress: bool = True,
    ) -> Self:
        """Fine-tune all layers together, with k Gibbs steps at the top. A second call continues.

        `weight_decay` applies to the top RBM's weights.
        """
        require_counts(epochs=epochs, batch_size=batch_size, k=k)
        if not min(value_at(lr, 0), value_at(momentum, 0), weight_decay) >= 0:
            raise ValueError("lr, momentum and weight_decay must not be negative.")
        xp, dtype = array_module(self.top.weight.data), self.top.weight.data.dtype
        x, labels = (to_device(a, xp).astype(dtype, copy=False) for a in self._examples(x, y))
        for i, rbm in enumerate(self.rbms[:-1]):
            if self.recognition[i] is rbm.weight:
                self.recognition[i] = nn.Parameter(rbm.weight.data)
        errors = self.history["reconstruction_error"]
        for rbm in self.rbms:  # the first call drops the velocities that greedy training left
            rbm.velocities = {p: to_device(v, xp) for p, v in rbm.velocities.items() if errors}
        parameters = [*self.recognition, *(p for rbm in self.rbms for p in rbm.parameters())]

        watched = x[:: ceil(len(x) / 200)]
        loop = EpochLoop(
            self, parameters, self.history, epochs=epochs, done=len(errors),
            steps=ceil(len(x) / batch_size), seed=self.top.training_seed + 1,
            progress=progress, description="Up-down", name="The DBN",
            advice="Lower lr, momentum or weight_decay.", forget=self.forget_training,
        )  # fmt: skip
        with loop:
            for epoch in loop:
                eta, mu = value_at(lr, epoch), value_at(momentum, epoch)
                for v, label in loop.batches(x, labels, batch_size=batch_size):
                    changes = self.up_down_changes(v, label, k, eta, loop.rng)
                    with loop.uninterrupted:
                        for rbm, change in zip(self.rbms, changes, strict=True):
                            rbm.update(change, mu, eta * weight_decay if rbm is self.top else 0)
                squares = (self._down(self._up(watched)[-1])[0] - watched) ** 2
                loop.finish_epoch(reconstruction_error=float(squares.sum(axis=1).mean()))
        return self

    def up_down_changes(
        self, v: Array, label: Array, k: int, lr: float, rng: Generator
    ) -> list[Gradients]:
        """One batch's changes to the parameters, as one dict for each RBM."""
        # Up: sample each layer from the one below, starting at the data.
        wake = self._up(v, rng)
        # Top: contrastive divergence, on the features and the label.
        top, h = self.top.likelihood_gradient(_joined(wake[-1], label), k, rng, scale=lr)
        # Down: one more step of that chain, then sample each layer from the one above.
        dream = self.top.run_chains(self.top.hidden_units.sample(h, rng), 1, rng)
        sleep = self._down(dream[:, : self.sizes[-2]], rng)

        changes, rate = [], lr / len(v)
        for i, rbm in enumerate(self.rbms[:-1]):
            # Δw = η s′(s − p): each direction learns to predict the other direction's states.
            down_error = rate * (wake[i] - rbm.visible_mean(wake[i + 1]))
            generative = {
                rbm.weight: down_error.T @ wake[i + 1],
                rbm.visible_bias: down_error.sum(axis=0),
            }
            up_error = rate * (sleep[i + 1] - self._recognise(i, sleep[i]))
            recognition = {
                self.recognition[i]: sleep[i].T @ up_error,
                rbm.hidden_bias: up_error.sum(axis=0),
            }
            changes.append(generative | recognition)
        return [*changes, top]

    def transform(self, x: Any) -> Array:
        """The probabilities in the layer under the top one, (N, sizes[-2]). No label is needed."""
        return self._apply(lambda v: self._up(v)[-1], x)

    def predict_proba(self, x: Any) -> Array:
        """p(label | features) in the top RBM, (N, n_labels), from each label's free energy."""
        if not self.n_labels:
            raise ValueError("This DBN has no labels. Make it with n_labels=, or use classifier().")
        W, a, b = (p.data for p in self.top.parameters())
        n = self.sizes[-2]

        def probabilities(v: Array) -> Array:
            z = self._up(v)[-1] @ W[:n] + b  # the top units' input, apart from the label's
            scores = [a[i] + self.top.hidden_units.log_sum(z + W[i]) for i in range(n, len(W))]
            return nn.softmax(array_module(z).stack(scores, axis=1))

        return self._apply(probabilities, x)

    def predict(self, x: Any) -> Array:
        """The label with the lowest free energy, (N,)."""
        return self.predict_proba(x).argmax(axis=1)

    def sample(
        self, labels: Any, *, steps: int = 200, strength: float = 1.0, seed: Seed = None
    ) -> np.ndarray:
        """The pixels' probabilities in a sample of each label. A number n gives n with no label.

        A label's unit is clamped. Its value falls from 5 to `strength` over the first quarter of
        the steps, or 50 at most. With 1 the chains sample the model. With 3, fewer of them stray
        into another class.
        """
        return self.dreams(labels, at=[steps], strength=strength, seed=seed)[0]

    def dreams(
        self, labels: Any, *, at: Sequence[int], strength: float = 1.0, seed: Seed = None
    ) -> np.ndarray:
        """Like `sample`, but look at the same chains after each of the rising step counts `at`."""
        top, n, xp = self.top, self.sizes[-2], array_module(self.top.weight.data)
        clamped = np.ndim(labels) > 0 if array_module(labels) is np else True
        count = len(labels) if clamped else labels
        require_counts(dreams=count, steps=min(at, default=0))
        if any(early >= late for early, late in pairwise(at)):
            raise ValueError(f"The step counts must rise, but they are {list(at)}.")
        if not 0 < strength < inf:
            raise ValueError(f"strength must be a positive number, not {strength}.")
        clamp = to_device(self._one_hot(labels, count), xp) if clamped else None
        rng, seen = generator(seed, xp), []
        v = top.visible_units.mean(xp.tile(top.visible_bias.data, (count, 1)))
        # Without a strong start for the label, a chain may get stuck in another class.
        lead_in = min(50, max(at) / 4)
        for step in range(1, max(at) + 1):
            if clamp is not None:
                v[:, n:] = clamp * (strength + (5 - strength) * max(0, 1 - step / lead_in))
            v = top.run_chains(top.sample_hidden(v, rng), 1, rng)
            if step in at:
                seen.append(to_host(self._down(v[:, :n], rng)[0]))
        return np.stack(seen)

    def classifier(self, n_classes: int, *, seed: Seed = None) -> nn.Sequential:
        """A sigmoid network that starts from copies of the upward weights, for back-propagation.

        Its last layer is new, and gives scores for `nn.CrossEntropyLoss`. It takes rows.
        """
        layers: list[nn.Layer] = []
        weights = [*(W.data for W in self.recognition), self.top.weight.data[: self.sizes[-2]]]
        for rbm, W in zip(self.rbms, weights, strict=True):
            linear = nn.Linear(*W.shape, init=nn.init.constant(0))
            linear.load_state_dict({"weight": W.T, "bias": rbm.hidden_bias.data})
            layers += [linear, nn.Sigmoid()]
        return nn.Sequential(*layers, nn.Linear(self.sizes[-1], n_classes, seed=seed))

    def _recognise(self, i: int, below: Array) -> Array:
        return nn.sigmoid(below @ self.recognition[i].data + self.rbms[i].hidden_bias.data)

    def _up(self, v: Array, rng: Generator = None) -> list[Array]:
        """Each layer's states, from the data to the top RBM's input. Without `rng`, their means."""
        states = [v]
        for i, rbm in enumerate(self.rbms[:-1]):
            p = self._recognise(i, states[-1])
            states.append(p if rng is None else rbm.hidden_units.sample(p, rng))
        return states

    def _down(self, h: Array, rng: Generator = None) -> list[Array]:
        """The same list, made from the top down. The pixels are always left as probabilities."""
        states = [h]
        for rbm in self.rbms[-2::-1]:
            p = rbm.visible_mean(states[0])
            keep = rng is None or rbm is self.rbms[0]
            states.insert(0, p if keep else rbm.visible_units.sample(p, rng))
        return states

    def _examples(self, x: Any, y: Any) -> tuple[Array, Array]:
        """The examples as rows, and their one-hot labels, which have no columns without labels."""
        x = self._rows(x)
        check_not_empty(x)
        if y is None and self.n_labels:
            raise ValueError(f"{self!r} needs the labels y.")
        labels = np.zeros((len(x), 0), np.float32) if y is None else self._one_hot(y, len(x))
        return x, to_device(labels, array_module(x))

    def _one_hot(self, y: Any, count: int) -> np.ndarray:
        if not self.n_labels:
            raise ValueError("This DBN has no labels. Make it with n_labels=, or give it none.")
        labels = one_hot_targets(y, self.n_labels)
        if len(labels) != count:
            raise nn.ShapeError(f"There are {count} examples but {len(labels)} labels.")
        return labels

    def _rows(self, x: Any) -> Array:
        x = as_rows(self, x, self.sizes[0], scale=None)
        BinaryUnits().check(x)
        return x

    def _apply(self, function: Any, x: Any) -> Array:
        return in_batches(function, self._rows(x), array_module(self.top.weight.data))

    def __repr__(self) -> str:
        return describe(self)


def _joined(features: Array, labels: Array) -> Array:
    return array_module(features).concatenate([features, labels], axis=1)
