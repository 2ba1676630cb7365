"""A stand-in for CuPy that computes with NumPy and is at least as strict as CuPy is.

Its arrays refuse to mix with host arrays or to convert implicitly, its reductions give 0-d arrays,
and every transfer is counted. It finds the mistakes that make code fail or stall on a GPU. By the
rules in cupy_kernels.py it also lays results out as CuPy does, and counts launches and copies. It
says nothing of a GPU's speed or rounding.
"""

import operator
from functools import partial
from types import ModuleType, SimpleNamespace

import numpy as np

from tests import cupy_kernels
from tests.cupy_kernels import transfers

# What an array may be asked for. test_cupy_names.py checks that CuPy's arrays have all of these.
ATTRIBUTES = {"shape", "ndim", "size", "dtype", "strides", "itemsize", "nbytes", "flags", "T"}
METHODS = {
    *("all", "any", "argmax", "argmin", "argsort", "astype", "clip", "copy", "cumsum", "dot"),
    *("fill", "flatten", "max", "mean", "min", "prod", "ravel", "repeat", "reshape", "round"),
    *("squeeze", "std", "sum", "swapaxes", "take", "transpose", "var", "view"),
}
GENERATOR_METHODS = {"random", "standard_normal", "integers", "uniform"}
# The host must wait for these, because the size of the result depends on the values.
WAITING = {"nonzero", "flatnonzero", "argwhere", "unique", "bincount"}


class ndarray:
    __array_ufunc__ = None
    __hash__ = None
    __slots__ = ("_values",)

    def __init__(self, values):
        self._values = np.asarray(values)

    def __array__(self, *args, **kwargs):
        raise TypeError("Implicit conversion to a NumPy array is not allowed. Use .get().")

    def __getattr__(self, name):
        if name in ATTRIBUTES:
            return self.transpose() if name == "T" else getattr(self._values, name)
        if name in METHODS:
            return partial(_METHODS[name], self)
        raise AttributeError(f"The CuPy double's arrays have no {name!r}.")

    def get(self):
        transfers.to_host += 1
        return self._values.copy()

    def item(self):
        return self.get().item()

    def tolist(self):
        return self.get().tolist()

    def __float__(self):
        return float(self.get())

    def __int__(self):
        return int(self.get())

    def __bool__(self):
        return bool(self.get())

    def __len__(self):
        return len(self._values)

    def __iter__(self):
        return (self[i] for i in range(len(self)))

    def __getitem__(self, index):
        return ndarray(cupy_kernels.get_item(self._values, _index(index)))

    def __setitem__(self, index, value):
        cupy_kernels.set_item(self._values, _index(index), _unwrap(value))

    def __repr__(self):
        return f"device {self._values!r}"


def _wrap(value):
    if isinstance(value, (tuple, list)):
        return type(value)(map(_wrap, value))
    return ndarray(value) if isinstance(value, (np.ndarray, np.generic)) else value


def _unwrap(value):
    if isinstance(value, np.ndarray):
        raise TypeError("A NumPy array was mixed with device arrays.")
    if isinstance(value, (tuple, list)):
        return type(value)(map(_unwrap, value))
    return value._values if isinstance(value, ndarray) else value


def _index(index):
    if isinstance(index, tuple):
        return tuple(map(_index, index))
    if isinstance(index, (np.ndarray, list)):  # CuPy allows this, and copies it over
        transfers.to_device += 1
        return index
    if isinstance(index, ndarray) and index.dtype == bool:
        transfers.to_host += 1
    return _unwrap(index)


def _on_device(function):
    name = getattr(function, "__name__", "")

    def call(*args, **kwargs):
        if "mode" in kwargs and name == "take":
            raise TypeError("CuPy's take has no mode.")
        if "shape" in kwargs and name.endswith("_like"):
            raise TypeError(f"In CuPy 13.3, {name}(..., shape=) may allocate too little.")
        if {"where", "initial"} & kwargs.keys() and name != "copyto":
            raise TypeError(f"CuPy's {name} has no where or initial.")
        transfers.to_host += name in WAITING
        with np.errstate(all="ignore"):  # a GPU never warns
            options = {k: _unwrap(v) for k, v in kwargs.items()}
            result = cupy_kernels.run(name, function, _unwrap(args), options)
        return kwargs["out"] if kwargs.get("out") is not None else _wrap(result)

    if function is np.add:
        call.at = _on_device(np.add.at)
    return call


def _add_operators():
    def reflected(function):
        return lambda a, b: function(b, a)

    def in_place(function):
        return lambda a, b: function(a, b, out=a)

    arithmetic = {
        **{"add": np.add, "sub": np.subtract, "mul": np.multiply, "truediv": np.divide},
        **{"floordiv": np.floor_divide, "mod": np.mod, "pow": np.power, "matmul": np.matmul},
        **{"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor},
        **{"lshift": np.left_shift, "rshift": np.right_shift},
    }
    others = {
        **{"lt": np.less, "le": np.less_equal, "gt": np.greater, "ge": np.greater_equal},
        **{"eq": np.equal, "ne": np.not_equal, "neg": np.negative, "invert": np.invert},
        **{"pos": np.positive, "abs": np.absolute},
    }
    for name, ufunc in (arithmetic | others).items():
        function = _on_device(ufunc)
        setattr(ndarray, f"__{name}__", function)
        if name in arithmetic:
            setattr(ndarray, f"__r{name}__", reflected(function))
            setattr(ndarray, f"__i{name}__", in_place(function))


_add_operators()
_METHODS = {name: _on_device(getattr(np.ndarray, name)) for name in METHODS}


class Generator:
    def __init__(self, seed=None):
        self._host = np.random.default_rng(None if seed is None else operator.index(seed))

    def __getattr__(self, name):
        if name not in GENERATOR_METHODS:
            raise AttributeError(f"CuPy's Generator has no {name!r}.")
        return _on_device(getattr(self._host, name))


def _asarray(values, *args, **kwargs):
    if isinstance(values, ndarray):
        same = np.asarray(values._values, *args, **kwargs)
        if same is values._values:
            return values
        cupy_kernels.copy(same)
        return ndarray(same)
    transfers.to_device += 1
    return ndarray(np.array(values, *args, **kwargs))


class _Module(ModuleType):
    """NumPy's functions, on device arrays. test_cupy_names.py checks those that dlkit uses."""

    def __init__(self, name, source):
        super().__init__(name)
        self._source = source

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        thing = getattr(self._source, name)
        if isinstance(thing, ModuleType):
            return _Module(f"{self.__name__}.{name}", thing)
        return _on_device(thing) if callable(thing) and not isinstance(thing, type) else thing


cupy = _Module("cupy", np)
cupy.ndarray = ndarray
cupy.asarray = _asarray
cupy.array = lambda *args, **kwargs: _asarray(*args, **kwargs).copy()
cupy.random = SimpleNamespace(Generator=Generator, default_rng=Generator)
