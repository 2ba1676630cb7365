"""The `backend` fixture: one test runs on NumPy, on a strict double of CuPy, and on a real GPU."""

import re
import sys
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pytest

import dlkit.backend
from dlkit.errors import UserError
from tests import cupy_double, cupy_kernels


@dataclass
class Backend:
    name: str
    xp: Any
    transfers: cupy_kernels.Transfers  # counted by the double only
    work: cupy_kernels.Work  # likewise

    def array(self, x):
        """A copy of `x` on this backend."""
        return self.xp.asarray(np.array(x))

    def host(self, x):
        return dlkit.backend.to_host(x)


@cache
def why_no_gpu():
    try:
        dlkit.backend._working_cupy()
    except UserError as error:
        return str(error)
    return None


@pytest.fixture(autouse=True)
def in_english(monkeypatch):
    """A test starts with no language chosen, and one that it chooses ends with it."""
    monkeypatch.setenv("DLKIT_LANG", "en")
    monkeypatch.delenv("DLKIT_LANG")


def pytest_addoption(parser):
    parser.addoption(
        "--gpu", action="store_true", help="run only the tests on CuPy, and fail without a GPU"
    )


def pytest_runtest_setup(item):
    if item.get_closest_marker("linux") and sys.platform != "linux":
        pytest.skip("needs Linux's sandbox, limits or signals")


def pytest_ignore_collect(collection_path, config):
    """With --gpu, leave out the other test files, so that what they import is not needed."""
    if config.getoption("--gpu") and collection_path.match("test_*.py"):
        takes_fixture = r"def test\w+\([^)]*\bbackend\b"
        if not re.search(takes_fixture, collection_path.read_text(encoding="utf-8")):
            return True
    return None


def pytest_collection_modifyitems(config, items):
    def on_gpu(item):
        return hasattr(item, "callspec") and item.callspec.params.get("backend") == "cupy"

    gpu_only = config.getoption("--gpu")
    if gpu_only and why_no_gpu():
        raise pytest.UsageError(why_no_gpu())
    if gpu_only or (any(map(on_gpu, items)) and why_no_gpu()):
        config.hook.pytest_deselected(items=[item for item in items if on_gpu(item) != gpu_only])
        items[:] = [item for item in items if on_gpu(item) == gpu_only]


def forget_models():
    """The figures keep their trained models, each on the backend that was in use at the time."""
    for name, module in list(sys.modules.items()):
        if name.startswith("dlkit.figures."):
            for kept in vars(module).values():
                if hasattr(kept, "cache_clear") and kept.__module__ == name:
                    kept.cache_clear()


def use(name, monkeypatch):
    monkeypatch.setattr(dlkit.backend, "_chosen", None)  # so that the test's choice is undone
    if name == "double":
        monkeypatch.setitem(sys.modules, "cupy", cupy_double.cupy)
    dlkit.set_backend("numpy" if name == "numpy" else "cupy")
    transfers = cupy_kernels.transfers
    transfers.to_host = transfers.to_device = 0
    cupy_kernels.work.reset()
    forget_models()
    yield Backend(name, dlkit.backend.default_module(), transfers, cupy_kernels.work)
    forget_models()


@pytest.fixture(params=["numpy", "double", "cupy"])
def backend(request, monkeypatch):
    yield from use(request.param, monkeypatch)


@pytest.fixture
def double(monkeypatch):
    """The double alone, for tests that count transfers."""
    yield from use("double", monkeypatch)
