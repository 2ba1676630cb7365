"""What CuPy 14 launches and copies for each operation, and how it lays out the result.

`run` does one operation on the NumPy arrays inside the stand-in's. Each rule names the part of
CuPy's source (14.2, in `cupy/_core`) that it follows. A launch is a kernel, a memset, a copy on the
device, or a call to cuBLAS or CUB, which may start several kernels of their own. An operation with
no rule counts as one launch, which is too few for such as `std`, `pad` and `einsum`.
"""

from dataclasses import dataclass
from math import prod

import numpy as np


@dataclass
class Work:
    launches: int = 0
    copied: int = 0  # bytes moved on the device with no arithmetic done on them
    hidden: int = 0  # those of them that an operation copied without being asked to

    def reset(self):
        self.launches = self.copied = self.hidden = 0


@dataclass
class Transfers:
    to_host: int = 0
    to_device: int = 0


work, transfers = Work(), Transfers()

VIEWS = {
    *("transpose", "swapaxes", "moveaxis", "squeeze", "expand_dims", "view", "flip", "diagonal"),
    *("broadcast_to", "broadcast_arrays", "as_strided", "sliding_window_view", "split"),
    *("array_split", "atleast_1d", "atleast_2d", "empty", "empty_like"),
}
KEEP_LAYOUT = {"zeros_like", "ones_like", "full_like"}
COPIES = {"copy", "astype", "flatten", "ascontiguousarray", "asfortranarray"}
GATHERS = {"take", "repeat", "tile"}
JOINS = {"concatenate", "stack", "hstack", "vstack"}
CUB_REDUCTIONS = {"sum", "prod", "min", "max", "argmin", "argmax"}


def run(name, function, args, kwargs):
    """`function(*args, **kwargs)`, counted, and laid out as CuPy's function `name` would do it."""
    if name == "ravel" and len(args) == 1 and not kwargs:  # NumPy's copies more often
        name, function, args = "reshape", np.reshape, (args[0], -1)
    result, out = function(*args, **kwargs), kwargs.get("out")
    if name in VIEWS or not isinstance(result, (np.ndarray, np.generic, tuple, type(None))):
        return result
    if name == "reshape":
        _reshaped(args[0], result)
    elif name in COPIES:
        if not np.may_share_memory(result, args[0]):
            copy(result)
    elif name in KEEP_LAYOUT:
        work.launches += 1
    elif name == "roll":  # two slices assigned to an `empty_like`
        copy(result, launches=2)
    elif name in CUB_REDUCTIONS and out is None:
        return _reduction(args[0], result, args[1] if len(args) > 1 else kwargs.get("axis"))
    else:
        if name in ("matmul", "dot", "tensordot"):
            _product(name, result, *args, **kwargs)
        elif name in JOINS:  # _routines_manipulation.pyx, _concatenate
            many = len(args[0]) > 8 and result.nbytes < 2**21 * len(args[0])
            copy(result, launches=1 if many else len(args[0]))
        elif name in GATHERS:
            copy(result)
        else:
            work.launches += 1
            if out is not None:
                _copy_inputs_that_overlap(args, out)
        return result if out is not None else c_order(result)
    return result


def c_order(result):
    """_kernel.pyx, _get_out_args_from_optionals: a new result never takes its inputs' layout."""
    if isinstance(result, np.ndarray) and not result.flags.c_contiguous:
        return result.copy()
    return result


def copy(array, launches=1, hidden=False):
    work.launches += launches
    work.copied += array.nbytes
    work.hidden += hidden * array.nbytes


def get_item(array, index):
    """_routines_indexing.pyx, _ndarray_getitem: slices give views, and index arrays a `take`."""
    result = array[index]
    if launches := _index_launches(index):
        copy(result, launches)
        return c_order(result)
    return result


def set_item(array, index, value):
    """_routines_indexing.pyx, _scatter_op. The assignment that ends `a[i:j] += b` is skipped."""
    place, launches = array[index], _index_launches(index)
    array[index] = value
    if not isinstance(value, np.ndarray):
        work.launches += launches or 1
    elif launches or place.__array_interface__ != value.__array_interface__:
        copy(place, launches or 1)


def _index_launches(index):
    """Several index arrays are first made into one, by a fill and a kernel for each."""
    parts = index if isinstance(index, tuple) else (index,)
    arrays = sum(isinstance(part, (np.ndarray, list)) for part in parts)
    return arrays if arrays < 2 else arrays + 2


def _copy_inputs_that_overlap(inputs, out):
    """_kernel.pyx, _copy_in_args_if_needed. It compares only bounds, so interleaved views count."""
    for a in inputs:
        if isinstance(a, np.ndarray) and a is not out and np.may_share_memory(a, out):
            copy(a, hidden=True)


def _reshaped(array, result):
    """_routines_manipulation.pyx, _reshape: a view if strides can express it, as in NumPy."""
    if array.size and not np.may_share_memory(array, result):
        copy(result, hidden=True)
    return result


def _reduction(array, result, axis):
    """cuda/cub.pyx. The result is in C order, unless the array is in Fortran order."""
    work.launches += 1
    if np.isfortran(array):
        if result.ndim == 0:
            copy(array, hidden=True)  # device_reduce
        elif axis in (0, tuple(range(array.ndim - result.ndim))):
            return np.asfortranarray(result)  # device_segmented_reduce
    return c_order(result)


def _product(name, result, a, b, axes=2, out=None):
    """_routines_linalg.pyx: matmul, dot and tensordot_core."""
    work.launches += 1
    if out is not None:
        if name == "dot" and not out.flags.c_contiguous:
            raise ValueError("Output array must be C-contiguous")
        if not out.flags.c_contiguous or any(np.may_share_memory(out, x) for x in (a, b)):
            copy(out, hidden=True)
    if not (np.ndim(a) and np.ndim(b)):
        return
    if name == "matmul" and max(a.ndim, b.ndim) > 2:
        for x in a, b:
            if not x.flags.c_contiguous or x.dtype != result.dtype:
                copy(x.astype(result.dtype, copy=False), hidden=True)
        batch = prod(np.broadcast_shapes(a.shape[:-2], b.shape[:-2]))
        if min(prod(a.shape[:-2]), prod(b.shape[:-2])) < batch:
            work.launches += 3 * (max(a.ndim, b.ndim) - 2)  # _mat_ptrs, for a, b and the result
        return
    if name != "tensordot":
        axes = -1, max(b.ndim - 2, 0)
    elif isinstance(axes, int):
        axes = range(-axes, 0), range(axes)
    for x, summed in zip((a, b), axes, strict=True):
        if x.dtype != result.dtype:
            copy(x := x.astype(result.dtype), hidden=True)
        if x.size and not (x.ndim == 2 and x.flags.forc):  # cuBLAS takes C or Fortran order
            summed = np.atleast_1d(summed).astype(int).tolist()
            x = np.moveaxis(x, summed, range(len(summed)))
            x = _reshaped(x, x.reshape(prod(x.shape[: len(summed)]), -1))
            if not x.flags.forc:
                copy(x, hidden=True)
