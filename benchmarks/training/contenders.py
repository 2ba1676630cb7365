"""Each library's way to run one epoch. Every function returns the call that is timed."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks.training.workloads import LEARNING_RATE, MOMENTUM, Spec, Workload

Epoch = Callable[[], object]


def dlkit_model(layers: list[Spec], seed: int = 0) -> Any:
    from dlkit import nn

    def build(name: str, *args: int) -> nn.Layer:
        if name == "Conv2d":
            return nn.Conv2d(*args[:3], stride=args[3], padding=args[4])
        if name == "MaxPool2d":
            return nn.MaxPool2d(args[0], stride=args[1])
        return getattr(nn, name)(*args)

    return nn.Sequential(*(build(*spec) for spec in layers), seed=seed)


def dlkit_epoch(work: Workload, x: np.ndarray, y: np.ndarray) -> Epoch:
    from dlkit import nn

    if work.task == "rbm":
        from dlkit.models import RBM

        # A new machine each time, since scikit-learn's `fit` also draws its weights again.
        return lambda: RBM(*work.layers[0][1:], seed=0).fit(
            x, epochs=1, batch_size=work.batch, lr=0.05, persistent=True, progress=False
        )

    model = dlkit_model(work.layers)
    if work.task == "predict":
        return lambda: [model(batch) for batch in np.split(x, work.steps)]
    return partial(
        nn.fit,
        model,
        x,
        y,
        loss=nn.MSELoss() if work.task == "reconstruct" else nn.CrossEntropyLoss(),
        optimizer=nn.SGD(lr=LEARNING_RATE, momentum=MOMENTUM),
        epochs=1,
        batch_size=work.batch,
        progress=False,
    )


def torch_model(layers: list[Spec], seed: int = 0, *, tuned: bool = False) -> Any:
    import torch
    from torch import nn

    class LastStep(nn.Module):
        def forward(self, output_and_state: tuple) -> torch.Tensor:
            return output_and_state[0][:, -1]

    def build(name: str, *args: int) -> nn.Module:
        if name in ("RNN", "LSTM"):
            return getattr(nn, name)(*args, batch_first=True)
        return LastStep() if name == "LastStep" else getattr(nn, name)(*args)

    torch.manual_seed(seed)
    model = nn.Sequential(*(build(*spec) for spec in layers))
    if tuned:
        np.empty(31 * 2**20, np.uint8)  # see dlkit/nn/_fast/layout.py
        model = model.to(memory_format=torch.channels_last)
    return model


def torch_epoch(
    work: Workload,
    x: np.ndarray,
    y: np.ndarray,
    *,
    tuned: bool = False,
    compiled: bool = False,
    device: str = "cpu",
) -> Epoch:
    """The usual loop, on tensors already on the device, which is quicker than a DataLoader.

    `tuned` adds channels_last, the fused optimiser, and the allocator setting that dlkit uses.
    `compiled` adds torch.compile of the model.
    """
    import torch
    from torch import nn

    model = torch_model(work.layers, tuned=tuned).to(device)
    inputs, targets = torch.from_numpy(x).to(device), torch.from_numpy(y).to(device)
    if compiled:
        model = torch.compile(model)
    if tuned and inputs.ndim == 4:
        inputs = inputs.to(memory_format=torch.channels_last)
    loss = nn.MSELoss() if work.task == "reconstruct" else nn.CrossEntropyLoss()
    optimizer = torch.optim.SGD(model.parameters(), LEARNING_RATE, MOMENTUM, fused=tuned or None)

    @torch.inference_mode()
    def predict() -> list:
        return [model(batch).cpu() for batch in inputs.split(work.batch)]

    def train() -> float:
        total = torch.zeros((), device=device)
        for rows in torch.randperm(len(inputs), device=device).split(work.batch):
            optimizer.zero_grad()
            value = loss(model(inputs[rows]), targets[rows])
            value.backward()
            optimizer.step()
            total += value.detach()
        return total.item()  # which also waits for a GPU

    return predict if work.task == "predict" else train


def jax_epoch(work: Workload, x: np.ndarray, y: np.ndarray) -> Epoch:
    """One jitted function for a whole step, with channels last and `scan` over time."""
    import jax
    import jax.numpy as jnp

    rng = np.random.default_rng(0)
    params = [_jax_parameters(rng, *spec) for spec in work.layers]
    state = params, jax.tree.map(jnp.zeros_like, params)
    if x.ndim == 4:
        x = np.ascontiguousarray(x.transpose(0, 2, 3, 1))

    @jax.jit
    def model(params: list, h: jax.Array) -> jax.Array:
        for spec, own in zip(work.layers, params, strict=True):
            h = _jax_layer(spec, own, h)
        return h

    def loss(params: list, x: jax.Array, y: jax.Array) -> jax.Array:
        if work.task == "reconstruct":
            return jnp.mean((model(params, x) - y) ** 2)
        return -jnp.take_along_axis(jax.nn.log_softmax(model(params, x)), y[:, None], 1).mean()

    @partial(jax.jit, donate_argnums=0)
    def step(state: tuple, x: jax.Array, y: jax.Array) -> tuple:
        params, velocity = state
        value, grads = jax.value_and_grad(loss)(params, x, y)
        velocity = jax.tree.map(lambda v, g: MOMENTUM * v + g, velocity, grads)
        return (jax.tree.map(lambda p, v: p - LEARNING_RATE * v, params, velocity), velocity), value

    def predict() -> list:
        return jax.block_until_ready([model(state[0], batch) for batch in np.split(x, work.steps)])

    def train() -> float:
        nonlocal state
        values = []
        for rows in np.split(rng.permutation(len(x)), work.steps):
            state, value = step(state, x[rows], y[rows])
            values.append(value)
        return float(np.sum(jax.device_get(values)))

    return predict if work.task == "predict" else train


def _jax_parameters(rng: np.random.Generator, name: str, *args: int) -> list:
    import jax.numpy as jnp

    if name == "Linear":
        shapes = [args]
    elif name == "Conv2d":
        shapes = [(args[2], args[2], args[0], args[1])]
    elif name in ("RNN", "LSTM"):
        shapes = [(size, args[1] * (4 if name == "LSTM" else 1)) for size in args]
    else:
        return []
    weights = [rng.uniform(-1, 1, shape) / np.sqrt(np.prod(shape[:-1])) for shape in shapes]
    return [jnp.asarray(a, jnp.float32) for a in (*weights, np.zeros(shapes[0][-1]))]


def _jax_layer(spec: Spec, params: list, x: object) -> object:
    import jax.numpy as jnp
    from jax import lax, nn

    match spec, params:
        case ("Linear", *_), (W, b):
            return x @ W + b
        case ("Conv2d", *_, stride, pad), (W, b):
            layout, strides = ("NHWC", "HWIO", "NHWC"), (stride, stride)
            return lax.conv_general_dilated(x, W, strides, [(pad, pad)] * 2, None, None, layout) + b
        case ("MaxPool2d", size, stride), _:
            window, strides = (1, size, size, 1), (1, stride, stride, 1)
            return lax.reduce_window(x, -jnp.inf, lax.max, window, strides, "VALID")
        case (("RNN" | "LSTM") as kind, _, units), (W, U, b):

            def elman(state: tuple, z: object) -> tuple:
                h = jnp.tanh(z + state[0] @ U)
                return (h,), h

            def lstm(state: tuple, z: object) -> tuple:
                i, f, g, o = jnp.split(z + state[0] @ U, 4, axis=1)
                c = nn.sigmoid(f) * state[1] + nn.sigmoid(i) * jnp.tanh(g)
                h = nn.sigmoid(o) * jnp.tanh(c)
                return (h, c), h

            zeros = jnp.zeros((len(x), units))
            cell, start = (elman, (zeros,)) if kind == "RNN" else (lstm, (zeros, zeros))
            return lax.scan(cell, start, x.swapaxes(0, 1) @ W + b)[1]
        case ("LastStep",), _:
            return x[-1]
        case ("Flatten",), _:
            return x.reshape(len(x), -1)
    return getattr(nn, spec[0].lower())(x)


def sklearn_epoch(work: Workload, x: np.ndarray, y: np.ndarray) -> Epoch:
    """BernoulliRBM, whose one algorithm is persistent contrastive divergence with one step."""
    from sklearn.neural_network import BernoulliRBM

    hidden = work.layers[0][2]
    rbm = BernoulliRBM(hidden, learning_rate=0.05, batch_size=work.batch, n_iter=1, random_state=0)
    return partial(rbm.fit, x)


CONTENDERS = {
    "dlkit": dlkit_epoch,
    "torch": torch_epoch,
    "torch-best": partial(torch_epoch, tuned=True),
    "torch-compiled": partial(torch_epoch, tuned=True, compiled=True),
    "jax": jax_epoch,
    "sklearn": sklearn_epoch,
}

#: What each contender imports before its memory is measured.
MODULES = {
    "dlkit": [],
    "torch": ["torch", "torch._dynamo"],
    "torch-best": ["torch", "torch._dynamo"],
    "torch-compiled": ["torch", "torch._dynamo"],
    "jax": ["jax"],
    "sklearn": ["sklearn.neural_network"],
}


def able_to_run(work: Workload) -> list[str]:
    if work.task == "rbm":
        return ["dlkit", "sklearn"]
    if work.has("RNN") or work.has("LSTM"):  # torch.compile leaves these as they are
        return ["dlkit", "torch", "jax"]
    return ["dlkit", "torch", "torch-best", "torch-compiled", "jax"]
