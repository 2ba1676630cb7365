"""What a training step would launch and copy on a GPU, counted on the stand-in for CuPy."""

import re

import pytest

from benchmarks import gpu_counts
from benchmarks.training.contenders import dlkit_model
from benchmarks.training.workloads import WORKLOADS
from dlkit import nn, resources

pytestmark = pytest.mark.parametrize("backend", ["double"], indirect=True)


@pytest.mark.parametrize("row", gpu_counts.ROWS)
def test_the_manual_has_the_launches_and_no_copy_is_hidden(backend, row):
    manual = (resources.ROOT / "docs/performance.md").read_text(encoding="utf-8")
    launches = re.search(rf"\| {row} \| ([\d,]+) \|", manual.partition("## On a GPU")[2])[1]
    step = gpu_counts.count_step(row)
    assert (f"{step.launches:,}", step.hidden) == (launches, 0)


def test_a_step_of_fit_launches_what_is_counted_and_adds_up_the_loss(backend):
    x, y = WORKLOADS["mlp-30"].data()

    def launches(steps):
        model, optimizer = dlkit_model(WORKLOADS["mlp-30"].layers), nn.SGD(0.1, momentum=0.9)
        backend.work.reset()
        nn.fit(
            model, x[: 10 * steps], y[: 10 * steps], loss=nn.CrossEntropyLoss(),
            optimizer=optimizer, batch_size=10, progress=False,
        )  # fmt: skip
        return backend.work.launches

    assert launches(31) - launches(30) == gpu_counts.count_step("mlp-30").launches + 2
