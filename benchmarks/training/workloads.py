"""The networks that are timed, described once for every library."""

from dataclasses import dataclass, field, replace
from itertools import pairwise
from math import prod

import numpy as np

#: A layer's name in both `dlkit.nn` and `torch.nn`, followed by its positional arguments.
#: Those of Conv2d are the input channels, output channels, kernel size, stride and padding.
Spec = tuple

LEARNING_RATE, MOMENTUM = 0.01, 0.9


@dataclass(frozen=True)
class Workload:
    """An epoch of `steps` batches. The task is classify, reconstruct, predict or rbm."""

    layers: list[Spec]
    example: tuple[int, ...]
    batch: int
    steps: int
    task: str = "classify"
    #: How many times as fast as each peer dlkit aims to be.
    targets: dict[str, float] = field(default_factory=dict)

    def data(self) -> tuple[np.ndarray, np.ndarray]:
        """Random inputs and targets. The time of a step does not depend on what they show."""
        rng = np.random.default_rng(0)
        x = rng.random((self.batch * self.steps, *self.example), np.float32)
        if self.task == "rbm":
            np.less(x, 0.15, out=x, casting="unsafe")  # about as much ink as a digit has
        return x, (x if self.task == "reconstruct" else rng.integers(10, size=len(x)))

    def has(self, layer: str) -> bool:
        return any(name == layer for name, *_ in self.layers)

    def dense_flops(self) -> int | None:
        """The operations in one training step's matrix products, if all of them are dense."""
        if len(self.example) > 1 or self.task not in ("classify", "reconstruct"):
            return None
        weights = [prod(sizes) for name, *sizes in self.layers if name == "Linear"]
        return 2 * self.batch * (3 * sum(weights) - weights[0])  # the input needs no gradient


def dense(*sizes: int, activation: str = "ReLU") -> list[Spec]:
    layers = [spec for pair in pairwise(sizes) for spec in (("Linear", *pair), (activation,))]
    return layers[:-1]


def conv(inputs: int, outputs: int, size: int, stride: int = 1, padding: int = 0) -> list[Spec]:
    return [("Conv2d", inputs, outputs, size, stride, padding), ("ReLU",)]


def recurrent(kind: str, units: int, steps: int, target: float) -> Workload:
    layers = [(kind, 8, units), ("LastStep",), ("Linear", units, 10)]
    return Workload(layers, (100, 8), 32, steps, targets={"torch": target})


POOL, FLATTEN = ("MaxPool2d", 2, 2), ("Flatten",)
DIGIT, PHOTO = (1, 28, 28), (3, 32, 32)
LENET = [*conv(1, 6, 5), POOL, *conv(6, 16, 5), POOL, FLATTEN, *dense(256, 120, 84, 10)]
WIDE = [*conv(1, 32, 5), POOL, *conv(32, 64, 5), POOL, FLATTEN, *dense(1024, 128, 10)]
WIDER = [
    *[*conv(3, 32, 3, 1, 1), POOL, *conv(32, 64, 3, 1, 1), POOL, *conv(64, 128, 3, 1, 1), POOL],
    *[FLATTEN, *dense(2048, 10)],
]
AUTOENCODER = dense(784, 1000, 500, 250, 30, 250, 500, 1000, 784, activation="Sigmoid")
SMALL_CNN = {"torch": 2, "torch-best": 1.7}
WIDE_CNN = {"torch-best": 1.6}
MIDDLING_MLP, WIDE_MLP = {"torch": 2, "jax": 1}, {"torch": 1.8, "jax": 1}

TUNED = {
    "lenet-32": Workload(LENET, DIGIT, 32, 100, targets=SMALL_CNN),
    "lenet-64": Workload(LENET, DIGIT, 64, 64, targets=SMALL_CNN),
    "lenet-128": Workload(LENET, DIGIT, 128, 32, targets=SMALL_CNN),
    "lenet-256": Workload(LENET, DIGIT, 256, 16, targets=SMALL_CNN),
    "cnn-32-64": Workload(WIDE, DIGIT, 64, 16, targets=WIDE_CNN),
    "cnn-32-64-128": Workload(WIDER, PHOTO, 64, 8, targets=WIDE_CNN),
    "mlp-30": Workload(
        dense(784, 30, 10, activation="Sigmoid"), (784,), 10, 1000, targets={"torch": 4}
    ),
    "mlp-256": Workload(dense(784, 256, 10), (784,), 64, 200, targets=MIDDLING_MLP),
    "autoencoder": Workload(AUTOENCODER, (784,), 128, 16, "reconstruct", {"jax": 1}),
    "mlp-2048": Workload(dense(784, 2048, 2048, 10), (784,), 512, 4, targets=WIDE_MLP),
    "rbm": Workload([("RBM", 784, 500)], (784,), 100, 50, "rbm", {"sklearn": 2}),
    "elman-32": recurrent("RNN", 32, 40, 1),
    "elman-128": recurrent("RNN", 128, 20, 1),
    "lstm-32": recurrent("LSTM", 32, 30, 0.5),
    "lstm-128": recurrent("LSTM", 128, 10, 0.5),
}

COLOUR = [*conv(3, 6, 5), POOL, *conv(6, 16, 5), POOL, FLATTEN, *dense(400, 120, 84, 10)]
OVERLAP = ("MaxPool2d", 3, 2)
ODD = [*conv(1, 7, 4), OVERLAP, *conv(7, 13, 3, 1, 1), POOL, FLATTEN, *dense(13 * 6 * 8, 10)]
STRIDED = [*conv(1, 12, 5, 2, 2), *conv(12, 24, 5, 2, 2), FLATTEN, *dense(24 * 7 * 7, 30, 10)]

OTHER_SHAPES = {
    "colour": Workload(COLOUR, PHOTO, 64, 32),
    "odd-sizes": Workload(ODD, (1, 29, 37), 50, 32),
    "stride-2": Workload(STRIDED, DIGIT, 64, 48),
    "lenet-1": Workload(LENET, DIGIT, 1, 300),
    "lenet-1000": Workload(LENET, DIGIT, 1000, 4),
    "predict-1": Workload(LENET, DIGIT, 1, 1000, "predict"),
    "predict-1000": Workload(LENET, DIGIT, 1000, 8, "predict"),
    "predict-wide": replace(TUNED["cnn-32-64-128"], batch=256, steps=4, task="predict", targets={}),
}

WORKLOADS = TUNED | OTHER_SHAPES


def drawn(seed: int) -> dict[str, Workload]:
    """Networks of random sizes, which nobody has tuned for. Each name gives its sizes."""
    rng, works = np.random.default_rng(seed), {}

    def between(low: int, high: int) -> int:
        return int(rng.integers(low, high + 1))

    def name(kind: str, *sizes: int) -> str:
        return f"drawn-{kind}-{'-'.join(map(str, sizes))}"

    for _ in range(3):
        a, b, k, batch = between(4, 16), between(8, 32), between(3, 5), between(24, 128)
        layers: list[Spec] = []
        for filters, relu in conv(1, a, k), conv(a, b, k):
            layers += [filters, POOL, relu]
        side = ((29 - k) // 2 - k + 1) // 2
        layers += [FLATTEN, *dense(b * side**2, 10)]
        works[name("cnn", a, b, k, batch)] = Workload(layers, DIGIT, batch, 50, targets=SMALL_CNN)
    for _ in range(3):
        a, b, batch = between(100, 600), between(50, 300), between(24, 128)
        mlp = Workload(dense(784, a, b, 10), (784,), batch, 100, targets=MIDDLING_MLP)
        works[name("mlp", a, b, batch)] = mlp
    return works
