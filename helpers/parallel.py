"""One thread pool for all compiled kernels. Blocks never depend on the thread count, so neither do results."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import joblib
import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the controller sees it)
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


class Pool:
    def __init__(self) -> None:
        asked = os.environ.get("OMP_NUM_THREADS", "")
        self.n_threads = max(1, int(asked)) if asked.isdigit() else joblib.cpu_count()
        self.executor = ThreadPoolExecutor(max(1, self.n_threads - 1))
        self.blas = ThreadpoolController().select(user_api="blas")
        self.lock = threading.Lock()
        self.n_holders = 0
        self.limit: Any = None


pool = cache(Pool)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=pool.cache_clear)  # threads do not survive a fork


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Hold BLAS to one thread. Counted, so that the last of several overlapping calls restores it."""
    shared = pool()
    with shared.lock:
        if shared.n_holders == 0:
            shared.limit = shared.blas.limit(limits=1)
        shared.n_holders += 1
    try:
        yield
    finally:
        with shared.lock:
            shared.n_holders -= 1
            if shared.n_holders == 0:
                shared.limit.restore_original_limits()


def run(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`function` of each item, in order. The caller works too, so nested calls cannot deadlock."""
    results: list[Any] = [None] * len(items)
    waiting = iter(range(len(items)))

    def work() -> None:
        try:
            for index in waiting:
                results[index] = function(items[index])
        finally:
            list(waiting)  # after an error or an interrupt, leave nothing for the other threads

    with single_threaded_blas():
        helpers = [pool().executor.submit(work) for _ in range(min(pool().n_threads, len(items)) - 1)]
        try:
            work()
        finally:
            started = [helper for helper in helpers if not helper.cancel()]
            wait(started)
    for helper in started:
        helper.result()
    return results


def blocks(n: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]
