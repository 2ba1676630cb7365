"""The threads on which shards run, and keeping BLAS's own threads out of their way."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import copy_context
from functools import cache, partial
from queue import SimpleQueue
from threading import Lock, Thread
from typing import Any

from dlkit.backend import Array

MOST_THREADS = 8  # more would only queue for Python's interpreter lock


def on_one_core() -> AbstractContextManager[int]:
    """A block in which BLAS uses one thread.

    Its other threads would keep spinning after a product, and slow the shards that follow.
    """
    return _pool.reserve(0)


def run_together(tasks: list[Callable[[], Array]]) -> list[Array]:
    """The tasks' results. Each thread takes the next task until none is left."""
    waiting = deque(enumerate(tasks))
    finished: SimpleQueue[tuple[int, Any]] = SimpleQueue()

    def work(errors: type[BaseException]) -> None:
        while True:
            try:
                i, task = waiting.popleft()
            except IndexError:
                return
            try:
                finished.put((i, task()))
            except errors as error:
                finished.put((i, error))

    with _pool.reserve(len(tasks) - 1) as extra:
        try:
            for _ in range(extra):  # the copied context carries the caller's np.errstate
                _pool.jobs.put(partial(copy_context().run, work, BaseException))
            work(Exception)
            results = dict(finished.get() for _ in tasks)
        finally:
            waiting.clear()  # after Ctrl-C, the other threads stop too
    ordered = [results[i] for i in range(len(tasks))]
    for result in ordered:
        if isinstance(result, BaseException):
            raise result
    return ordered


class _Pool:
    """Threads besides the caller's. They are started when first needed, and sleep between jobs."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self.size, self.in_use = 0, Lock()

    @contextmanager
    def reserve(self, wanted: int) -> Iterator[int]:
        """Give how many extra threads may be used. Meanwhile BLAS starts none of its own.

        dlkit takes as many threads as BLAS would, so OMP_NUM_THREADS and threadpoolctl limit both.
        """
        if sys.platform == "emscripten" or self.in_use.locked():  # a browser, or cores all busy
            yield 0
            return
        with self.in_use:
            limits = {library: library.get_num_threads() for library in blas_libraries()}
            threads = min(limits.values()) if limits else os.cpu_count() or 1
            try:
                for library in limits:
                    library.set_num_threads(1)
                yield self._grow(min(wanted, threads - 1, MOST_THREADS - 1))
            finally:
                for library, limit in limits.items():
                    library.set_num_threads(limit)

    def _grow(self, size: int) -> int:
        while self.size < size:
            try:
                Thread(target=self._serve, name="dlkit-shard", daemon=True).start()
            except RuntimeError:  # the system allows no more threads
                break
            self.size += 1
        return min(self.size, size)

    def _serve(self) -> None:
        while True:
            self.jobs.get()()


@cache
def blas_libraries() -> list[Any]:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


_pool = _Pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.reset)  # a child has none of its parent's threads
