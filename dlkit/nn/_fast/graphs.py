"""Recording what a function launches on a GPU, as a CUDA graph that one call launches again."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from threading import Lock
from typing import Any

WORKSPACE = 32 * 2**20  # bytes for cuBLAS: the most that its manual advises for any GPU

#: The products that CuPy's `@` calls, and their arguments: pointer, int or long long.
PRODUCTS = {"gemmEx": "piiiiippiipiippiiii", "gemmStridedBatchedEx": "piiiiippiilpiilppiiliii"}
_C_TYPES = {"p": ctypes.c_void_p, "i": ctypes.c_int, "l": ctypes.c_longlong}

_one_at_a_time = Lock()


def record(function: Callable[[], Any]) -> Callable[[], Any]:
    """Call `function` without running its kernels. Return a call that runs them all.

    That call gives what `function` returned: the same arrays each time, filled afresh.
    This raises, and has changed nothing on the GPU, if `function` has to wait for a result.
    """
    from cupy import cuda

    outside, allocate = cuda.get_current_stream(), cuda.get_allocator()

    def borrow(size: int) -> Any:
        with outside:
            return allocate(size)

    # The graph writes to its temporary arrays long after Python has freed them, so they come
    # from a pool that nothing else uses.
    pool, stream = cuda.MemoryPool(borrow), cuda.Stream(non_blocking=True)
    workspace = allocate(WORKSPACE)
    with _one_at_a_time, stream, cuda.using_allocator(pool.malloc), _products_in(stream, workspace):
        stream.begin_capture()
        try:
            result = function()
        finally:
            graph = stream.end_capture()
    return partial(_launch, graph, result, memory=(pool, workspace))


def _launch(graph: Any, result: Any, *, memory: object) -> Any:
    graph.launch()
    return result


@contextmanager
def _products_in(stream: Any, workspace: Any) -> Iterator[None]:
    """A block in which `@` can be recorded.

    cuBLAS supports graphs, but CuPy 14's wrapper of it does not yet, and raises. So for this one
    stream the same two functions are called directly.
    """
    from cupy import cuda
    from cupy_backends.cuda.libs import cublas

    wrapped = {name: getattr(cublas, name) for name in PRODUCTS}

    def product(name: str, handle: int, *args: int) -> None:
        if cuda.get_current_stream() is not stream:  # another thread's
            return wrapped[name](handle, *args)
        _cublas("SetStream_v2", "pp")(handle, stream.ptr)
        _cublas("SetWorkspace_v2", "ppl")(handle, workspace.ptr, WORKSPACE)
        return _cublas("G" + name[1:], PRODUCTS[name])(handle, *args)

    try:
        for name in PRODUCTS:
            setattr(cublas, name, partial(product, name))
        yield
    finally:
        for name, function in wrapped.items():
            setattr(cublas, name, function)


@cache
def _cublas(name: str, arguments: str) -> Callable[..., None]:
    """A function of the cuBLAS library that CuPy has loaded. It raises if the call fails."""
    from cuda.pathfinder import load_nvidia_dynamic_lib
    from cupy_backends.cuda.libs.cublas import check_status

    function = ctypes.CDLL(load_nvidia_dynamic_lib("cublas").abs_path)[f"cublas{name}"]
    function.argtypes = [_C_TYPES[letter] for letter in arguments]
    return lambda *args: check_status(function(*args))
