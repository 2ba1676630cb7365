"""The benchmarks run and compare like with like. Nothing here depends on a speed."""

import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest

pytest.importorskip("resource", reason="the benchmarks need Linux or macOS")

from benchmarks import gpu, race
from benchmarks.training.contenders import CONTENDERS, MODULES, able_to_run
from benchmarks.training.timing import alternate
from benchmarks.training.workloads import WORKLOADS, drawn
from dlkit import data, resources
from dlkit.experiments import records


def shrunk(work):
    return replace(work, batch=2, steps=2)


def test_contenders_take_turns_and_the_first_round_is_not_counted():
    clock = iter([100, 100, 1, 20, 3, 10, 2, 90]).__next__
    assert alternate({"a": clock, "b": clock}, rounds=3) == {"a": 2, "b": 20}


@pytest.mark.parametrize("seed", range(3))
def test_the_layers_of_a_drawn_network_fit_together(seed):
    for work in map(shrunk, drawn(seed).values()):
        assert CONTENDERS["dlkit"](work, *work.data())()["loss"][0] > 0


def test_flops_of_a_dense_step():
    forward = 784 * 30 + 30 * 10
    assert WORKLOADS["mlp-30"].dense_flops() == 2 * 10 * (forward + forward + 30 * 10)


@pytest.mark.slow
@pytest.mark.parametrize("name", CONTENDERS)
def test_every_contender_runs_every_kind_of_row(name):
    for module in MODULES[name]:
        pytest.importorskip(module)
    kinds = ["odd-sizes", "autoencoder", "elman-32", "lstm-32", "predict-1", "rbm"]
    rows = {"dlkit": list(WORKLOADS), "torch-compiled": ["mlp-30"]}.get(name, kinds)
    rows = [row for row in rows if name in able_to_run(WORKLOADS[row])]
    # In another process: JAX's threads would outlive the test and trouble the tests that fork.
    code = (
        "from tests.test_benchmarks import *\n"
        f"for row in {rows}:\n"
        "    work = shrunk(WORKLOADS[row])\n"
        f"    assert CONTENDERS[{name!r}](work, *work.data())() is not None\n"
        "    print(row)"
    )
    output = subprocess.check_output([sys.executable, "-c", code], cwd=resources.ROOT, text=True)
    assert output.split() == rows


@pytest.mark.slow
def test_the_command_prints_a_row_with_its_ratio_and_setting():
    command = [sys.executable, "-m", "benchmarks.training", "rbm", "import", "--rounds", "1"]
    output = subprocess.check_output(command, cwd=resources.ROOT, encoding="utf-8")
    for part in "| Row | dlkit | scikit-learn |", "| rbm |", "×)", "GFLOP/s", "`import numpy`":
        assert part in output


@pytest.mark.parametrize("with_torch", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_the_gpu_benchmark_writes_a_record_that_the_book_reads(
    double, monkeypatch, tmp_path, with_torch
):
    runtime = SimpleNamespace(
        getDevice=lambda: 0, getDeviceProperties=lambda _: {"name": b"Double"}
    )
    monkeypatch.setattr(double.xp, "cuda", SimpleNamespace(runtime=runtime), raising=False)
    works = {row: shrunk(work) for row, work in gpu.workloads().items()}
    monkeypatch.setattr(gpu, "workloads", lambda: works)
    monkeypatch.setattr(gpu, "CPU_THREADS", 1)  # BLAS threads crawl on a busy machine
    monkeypatch.setattr(gpu, "torch_has_cuda", lambda: with_torch)
    if with_torch:
        pytest.importorskip("torch")
        monkeypatch.setattr(gpu, "torch_epoch", lambda *args, device: CONTENDERS["torch"](*args))
    monkeypatch.setattr(resources, "RESULTS", tmp_path)
    monkeypatch.setattr(sys, "argv", ["gpu"])
    gpu.main()

    record = records.published(gpu.NAME)
    figures = {label: metric["ours"] for label, metric in record.metrics.items()}
    assert record.hardware.startswith("Double; ")
    assert double.transfers.to_device > 0
    for row in works:
        on_gpu = figures[f"{row}: CuPy, ms a step"]
        on_cpu = figures[f"{row}: NumPy on two cores, ms a step"]
        assert figures[f"{row}: CuPy's speed-up over NumPy on two cores"] == on_cpu / on_gpu
    assert ("lenet-64: PyTorch on CUDA, ms a step" in figures) == with_torch


@pytest.mark.slow
@pytest.mark.parametrize("name", race.RUNNERS)
def test_every_runner_in_the_race_learns_the_digits(name):
    pytest.importorskip("torch")
    train, test = data.mnist_sample()
    assert race.RUNNERS[name](train[:4000], test[:500], 0) > 0.9
