"""The restricted Boltzmann machine, trained by contrastive divergence (CD-k) or by PCD."""

from collections.abc import Callable, Sequence
from math import ceil
from typing import Any, Self

import numpy as np

from dlkit import nn
from dlkit.backend import Array, Generator, Seed, array_module, generator, to_device, to_host
from dlkit.models.boltzmann._units import BinaryUnits, Units, layer_of
from dlkit.nn._batching import in_batches
from dlkit.nn._fast.descent import add_scaled
from dlkit.nn._inputs import as_rows, check_not_empty
from dlkit.nn._loop.epochs import History
from dlkit.nn._loop.loop import EpochLoop
from dlkit.nn.errors import require_counts
from dlkit.nn.parameter import Gradients
from dlkit.nn.schedules import Schedule, value_at
from dlkit.settings import describe


class RBM:
    """Visible units v and hidden units h, with p(v, h) ∝ exp(−E) and E = −aᵀv − bᵀh − vᵀWh.

    W is `weight`, of shape (n_visible, n_hidden). a is `visible_bias` and b is `hidden_bias`.
    Examples are rows of numbers from 0 to 1, (N, n_visible). Images are flattened into rows.
    Every method returns the kind of array that it was given.

    Args:
        visible, hidden: "binary", or "gaussian" for real values with noise of variance 1, which
            adds half their squares to E. Standardise real data, and lower `lr` about tenfold.
        softmax: the sizes of one-hot groups, such as labels, that end the visible layer.

    >>> stripes = [[1, 1, 0, 0], [0, 0, 1, 1]]
    >>> rbm = RBM(4, 2, seed=0).fit(stripes * 5, epochs=300, lr=1, progress=False)
    >>> rbm.reconstruct(stripes).round()
    array([[1., 1., 0., 0.],
           [0., 0., 1., 1.]], dtype=float32)
    """

    def __init__(
        self,
        n_visible: int,
        n_hidden: int,
        *,
        visible: str = "binary",
        hidden: str = "binary",
        softmax: Sequence[int] = (),
        init: nn.init.Initialiser | None = None,
        seed: Seed = None,
    ) -> None:
        require_counts(n_visible=n_visible, n_hidden=n_hidden)
        self.n_visible, self.n_hidden = n_visible, n_hidden
        self.visible, self.hidden, self.softmax = visible, hidden, tuple(softmax)
        require_counts(**{f"softmax[{i}]": size for i, size in enumerate(self.softmax)})
        self._units = layer_of(visible, n_visible, self.softmax), layer_of(hidden, n_hidden)
        rng = np.random.default_rng(seed)
        self.weight = nn.Parameter.draw((n_visible, n_hidden), init or nn.init.normal(0.01), rng)
        self.visible_bias = nn.Parameter(np.zeros(n_visible, np.float32))
        self.hidden_bias = nn.Parameter(np.zeros(n_hidden, np.float32))
        # The state from which a second `fit` continues.
        self.training_seed = int(rng.integers(2**32))
        self.history: History = {"reconstruction_error": []}
        self.chains: Array = None  # the hidden states of PCD's chains
        self.velocities: Gradients = {}

    @property
    def visible_units(self) -> Units:
        return self._units[0]

    @property
    def hidden_units(self) -> Units:
        return self._units[1]

    def parameters(self) -> list[nn.Parameter]:
        """W, a and b."""
        return [self.weight, self.visible_bias, self.hidden_bias]

    def hidden_mean(self, v: Array) -> Array:
        """p(h = 1 | v) = σ(b + Wᵀv) if h is binary, for rows v on the model's device."""
        z = v @ self.weight.data
        z += self.hidden_bias.data
        return self.hidden_units.mean(z)

    def visible_mean(self, h: Array) -> Array:
        """p(v = 1 | h) = σ(a + Wh) if v is binary, for rows h on the model's device."""
        z = (self.weight.data @ h.T).T.copy()  # h @ W.T, in the order that BLAS finds quicker
        z += self.visible_bias.data
        return self.visible_units.mean(z)

    def sample_hidden(self, v: Array, rng: Generator) -> Array:
        """Draw h from p(h | v)."""
        return self.hidden_units.sample(self.hidden_mean(v), rng)

    def run_chains(self, h: Array, steps: int, rng: Generator, sample: bool = True) -> Array:
        """Sample v from h, then h from v, and so on. Return the last of `steps` samples of v."""
        for step in range(steps):
            v = self.visible_mean(h)
            if sample:
                v = self.visible_units.sample(v, rng)
            if step < steps - 1:
                h = self.sample_hidden(v, rng)
        return v

    def likelihood_gradient(
        self,
        v: Array,
        k: int,
        rng: Generator,
        chains: Array = None,
        *,
        scale: float = 1.0,
        sample_visible: bool = True,
    ) -> tuple[Gradients, Array]:
        """Estimate `scale` times the gradient of the mean log p(v): data minus model.

        The model's side comes from k Gibbs steps, which start at the hidden states `chains` or,
        without them, at the data. Also returns the hidden probabilities where the chains ended.
        """
        if chains is None:
            h = self.hidden_mean(v)
            v_model = self.run_chains(self.hidden_units.sample(h, rng), k, rng, sample_visible)
            h_model = self.hidden_mean(v_model)
        else:  # these chains do not need h, so one product can serve both sides
            v_model = self.run_chains(chains, k, rng, sample_visible)
            both = self.hidden_mean(array_module(v).concatenate([v, v_model]))
            h, h_model = both[: len(v)], both[len(v) :]

        data, model = scale / len(v), scale / len(v_model)  # these turn sums into means
        # ⟨vhᵀ⟩data − ⟨vhᵀ⟩model, ⟨v⟩data − ⟨v⟩model and ⟨h⟩data − ⟨h⟩model
        dW = _product((v.T, data * h), minus=(v_model.T, model * h_model))
        da = data * v.sum(axis=0) - model * v_model.sum(axis=0)
        db = data * h.sum(axis=0) - model * h_model.sum(axis=0)
        return {self.weight: dW, self.visible_bias: da, self.hidden_bias: db}, h_model

    def update(self, changes: Gradients, momentum: float, decay: float) -> None:
        """Δ = change + momentum · (the last Δ), as in Hinton's practical guide (2010)."""
        if decay:
            changes[self.weight] -= decay * self.weight.data
        for parameter, change in changes.items():
            if momentum:
                if parameter not in self.velocities:
                    self.velocities[parameter] = array_module(change).zeros_like(change)
                velocity = self.velocities[parameter]
                velocity *= momentum
                velocity += change
            if parameter.trainable:
                add_scaled(parameter.data, 1, velocity if momentum else change)  # +=, on all cores
        if not momentum:
            self.velocities = {}

    def fit(
        self,
        x: Any,
        *,
        epochs: int = 10,
        batch_size: int = 100,
        lr: float | Schedule = 0.05,
        k: int = 1,
        persistent: bool = False,
        sample_visible: bool = True,
        momentum: float | Schedule = 0.0,
        weight_decay: float = 0.0,
        shuffle: bool = True,
        seed: int | None = None,
        callbacks: Sequence[Callable[["RBM", History], Any]] = (),
        progress: bool = True,
    ) -> Self:
        """Train on the examples `x`, and return the RBM. A second call continues exactly.

        Args:
            k: the Gibbs steps in each update.
            persistent: start the chains where they last stopped (PCD), and not at the data (CD).
            sample_visible: False uses the visible units' means in the chains, as Hinton's code
                does. Features are learned with less noise, but it is no longer Gibbs sampling.
            weight_decay: applies to W, and not to the biases.
            seed: by default, it follows from the seed that the RBM was made with.
            callbacks: functions `(rbm, history)`, called after each epoch. Return True to stop.

        `history["reconstruction_error"]` gains a value each epoch: the squared error of an
        example, averaged over up to 200 of them. It shows progress, but is not what is minimised.
        """
        require_counts(epochs=epochs, batch_size=batch_size, k=k)
        if not min(value_at(lr, 0), value_at(momentum, 0), weight_decay) >= 0:
            raise ValueError("lr, momentum and weight_decay must not be negative.")
        xp = array_module(self.weight.data)
        x = to_device(self.examples(x), xp).astype(self.weight.data.dtype, copy=False)
        watched = x[:: ceil(len(x) / 200)]
        self.velocities = {p: to_device(v, xp) for p, v in self.velocities.items()}
        self.chains = to_device(self.chains, xp) if persistent and self.chains is not None else None

        loop = EpochLoop(
            self, self.parameters(), self.history,
            epochs=epochs, done=len(self.history["reconstruction_error"]),
            steps=ceil(len(x) / batch_size), seed=self.training_seed if seed is None else seed,
            callbacks=callbacks, progress=progress, description="Training RBM", name="The RBM",
            advice="Lower lr, momentum or weight_decay.", forget=self.forget_training,
        )  # fmt: skip
        with loop:
            for epoch in loop:
                eta, mu = value_at(lr, epoch), value_at(momentum, epoch)
                for (v,) in loop.batches(x, batch_size=batch_size, shuffle=shuffle):
                    changes, h = self.likelihood_gradient(
                        v, k, loop.rng, self.chains, scale=eta, sample_visible=sample_visible
                    )
                    with loop.uninterrupted:
                        self.update(changes, mu, eta * weight_decay)
                        self.chains = self.hidden_units.sample(h, loop.rng) if persistent else None
                squares = (self.visible_mean(self.hidden_mean(watched)) - watched) ** 2
                loop.finish_epoch(reconstruction_error=float(squares.sum(axis=1).mean()))
        return self

    def transform(self, x: Any) -> Array:
        """The hidden units' means, (N, n_hidden): the features that the RBM has learned."""
        return self._apply(self.hidden_mean, x)

    def reconstruct(self, x: Any) -> Array:
        """The visible units' means after one pass up and down, with no sampling."""
        return self._apply(lambda v: self.visible_mean(self.hidden_mean(v)), x)

    def free_energy(self, x: Any) -> Array:
        """F(v) = −log Σₕ exp(−E(v, h)) for each example, (N,). Then log p(v) = −F(v) − log Z."""

        def free_energy(v: Array) -> Array:
            z = v @ self.weight.data + self.hidden_bias.data
            visible_term = self.visible_units.energy(v, self.visible_bias.data)
            return visible_term - self.hidden_units.log_sum(z)

        return self._apply(free_energy, x)

    def gibbs(self, x: Any, *, steps: int = 1, seed: Seed = None) -> Array:
        """Start a Gibbs chain at each example, and return the visible states after `steps`."""
        require_counts(steps=steps)
        rng = generator(seed, array_module(self.weight.data))
        return self._apply(lambda v: self.run_chains(self.sample_hidden(v, rng), steps, rng), x)

    def sample(self, n: int, *, steps: int = 1000, seed: Seed = None) -> np.ndarray:
        """Visible states, (n, n_visible), from n chains that start from the visible biases alone.

        They are fair samples only if `steps` is enough for the chains to forget their start.
        """
        require_counts(n=n)
        a = self.visible_bias.data
        start = self.visible_units.mean(array_module(a).tile(a, (n, 1)))
        return to_host(self.gibbs(start, steps=steps, seed=seed))

    def base_rate_bias(self, x: Any) -> Array:
        """The visible biases that alone would give the means of `x`: a good start for training."""
        x = self.examples(x)
        return self.visible_units.bias_for(x.mean(axis=0, keepdims=True))[0]

    def encoder(self) -> nn.Sequential:
        """A network that computes `transform` on rows, with its own copy of the weights."""
        return _network(self.weight.data.T, self.hidden_bias.data, self.hidden)

    def decoder(self) -> nn.Sequential:
        """A network that computes `visible_mean`, with its own copy of the weights."""
        if self.softmax:
            raise ValueError("An RBM with softmax groups has no decoder network.")
        return _network(self.weight.data, self.visible_bias.data, self.visible)

    def forget_training(self) -> Self:
        """Drop the velocities and chains, which only a further `fit` needs, for a smaller file."""
        self.velocities, self.chains = {}, None
        return self

    def examples(self, x: Any) -> Array:
        """`x` as rows, refused unless the visible units can hold it."""
        x = self._rows(x)
        check_not_empty(x)
        self.visible_units.check(x)
        return x

    def _apply(self, function: Callable[[Array], Array], x: Any) -> Array:
        return in_batches(function, self._rows(x), array_module(self.weight.data))

    def _rows(self, x: Any) -> Array:
        if self.visible == "gaussian":
            return as_rows(self, x, self.n_visible)
        x = as_rows(self, x, self.n_visible, scale=None)
        BinaryUnits().check(x)  # only the range, so that a one-hot label may be left all 0
        return x

    def __repr__(self) -> str:
        return describe(self)


def _product(first: tuple[Array, Array], *, minus: tuple[Array, Array]) -> Array:
    """A @ B − C @ D, for (A, B) and (C, D). One product of stacked matrices is twice as quick."""
    (A, B), (C, D), xp = first, minus, array_module(first[0])
    return xp.concatenate([A.T, C.T]).T @ xp.concatenate([B, -D])


def _network(weight: Array, bias: Array, units: str) -> nn.Sequential:
    linear = nn.Linear(weight.shape[1], weight.shape[0], init=nn.init.constant(0))
    linear.load_state_dict({"weight": weight, "bias": bias})
    return nn.Sequential(linear, nn.Sigmoid() if units == "binary" else nn.Identity())
