"""SGD's update of a large matrix, shared among the cores.

NumPy adds arrays on one core, which first has to fetch what BLAS's other threads have just written.
BLAS's own y ← y + ax, "axpy", uses those threads and needs no temporary array. NumPy does not offer
it, so it is taken from the OpenBLAS that NumPy's wheels carry. Elsewhere the plain lines run.
"""

import ctypes
import sys
from functools import cache
from typing import Any

import numpy as np

from dlkit.backend import Array
from dlkit.nn._fast.threads import blas_libraries
from dlkit.nn.optimizers import SGD
from dlkit.nn.schedules import value_at

LARGE = 50_000  # numbers; for fewer, the call costs more than it saves


def add_scaled(y: Array, a: float, x: Array) -> None:
    """y += a * x. BLAS rounds the sum once, where NumPy rounds the product as well."""
    if _suits_axpy(y) and _suits_axpy(x) and x.shape == y.shape:
        _axpy()(y.size, a, x.ctypes.data, 1, y.ctypes.data, 1)
    else:
        y += x if a == 1 else a * x


def on_all_cores(optimizer: SGD, weights: list[Array]) -> SGD:
    """`optimizer`, or a twin that shares its settings and state, and is quicker for `weights`."""
    if not any(map(_suits_axpy, weights)):
        return optimizer
    twin = object.__new__(_AxpySGD)
    twin.__dict__ = optimizer.__dict__
    return twin


class _AxpySGD(SGD):
    def update(self, w: Array, g: Array, lr: float, state: dict[str, Any]) -> None:
        mu = value_at(self.momentum, self.epoch)
        if w.size < LARGE or self.nesterov or (mu and not state):
            super().update(w, g, lr, state)
            return
        if mu:
            add_scaled(state["v"], mu - 1, state["v"])
            add_scaled(state["v"], 1, g)
        add_scaled(w, -lr, state["v"] if mu else g)


def _suits_axpy(a: Array) -> bool:
    if a.size < LARGE or type(a) is not np.ndarray or sys.platform == "emscripten":
        return False
    return a.dtype == np.float32 and a.flags.carray and _axpy() is not None


@cache
def _axpy() -> Any:
    for library in blas_libraries():
        if axpy := getattr(library.dynlib, "scipy_cblas_saxpy64_", None):
            count, address = ctypes.c_int64, ctypes.c_void_p
            axpy.argtypes = [count, ctypes.c_float, address, count, address, count]
            axpy.restype = None
            return axpy
    return None
