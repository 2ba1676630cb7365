"""Count what one training step would launch and copy on a GPU. It needs no GPU, and times nothing.

    python -m benchmarks.gpu_counts

The counts come from the tests' stand-in for CuPy, by the rules in tests/cupy_kernels.py.
"""

import sys
from dataclasses import replace

import dlkit
from benchmarks.training.contenders import dlkit_model
from benchmarks.training.workloads import LEARNING_RATE, MOMENTUM, WORKLOADS
from dlkit import nn
from dlkit.backend import to_device
from dlkit.nn._fast.joined import Joined
from tests import cupy_double
from tests.cupy_kernels import Work, work

ROWS = ["mlp-30", "lenet-64", "cnn-32-64-128", "lstm-128"]


def count_step(row: str) -> Work:
    """The gradients and the update for a batch on the device. The backend must be the stand-in."""
    workload = replace(WORKLOADS[row], steps=1)
    model, loss = dlkit_model(workload.layers), nn.CrossEntropyLoss()
    optimizer = Joined(nn.SGD(LEARNING_RATE, momentum=MOMENTUM))  # as in `fit`
    x, y = map(to_device, workload.data())
    for _ in range(2):  # the first step also makes the velocities, and joins the parameters
        work.reset()
        optimizer.step(nn.value_and_grad(model, loss, x, y)[1])
    return replace(work)


def main() -> None:
    sys.modules["cupy"] = cupy_double.cupy
    dlkit.set_backend("cupy")
    print("| Row | Launches | MB copied | Of which hidden |\n|:--|--:|--:|--:|")
    for row in ROWS:
        step = count_step(row)
        print(f"| {row} | {step.launches:,} | {step.copied / 1e6:.2f} | {step.hidden / 1e6:.2f} |")


if __name__ == "__main__":
    main()
