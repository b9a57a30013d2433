"""The one way to run kernels in parallel: fixed ranges of work, shared out by one thread pool.

The ranges of a float sum never depend on the number of threads, so neither do the results.

Numba's ``prange`` is not used: depending on its threading layer, it aborts when two threads enter
it or after a fork.
"""

import functools
import operator
import os
import sys
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import Any

lazy import joblib  # Slow to import, and small jobs never ask.

_MAX_PARTIAL_SUMS = 128
_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)


def thread_count() -> int:
    """Return how many threads a parallel call from here may use."""
    if hasattr(
        getattr(sys.modules.get("distributed.worker"), "thread_state", 0), "execution_state"
    ):
        return 1  # A Dask worker runs a task on each core already.
    caps = [_limit.get() or _cores(), _cores()]
    for variable in ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS"):
        outermost = os.environ.get(variable, "").split(",")[0].strip()
        if outermost.isdecimal() and int(outermost) > 0:
            caps.append(int(outermost))
    return min(caps)


@contextmanager
def limit_threads(n_jobs: int | None) -> Iterator[None]:
    """Cap this thread's parallel calls. As in joblib, −1 is every core and −2 all but one."""
    limit = _limit.get()
    if n_jobs is not None:
        wanted = n_jobs if n_jobs > 0 else max(1, _cores() + 1 + n_jobs)
        limit = min(wanted, limit or wanted)
    token = _limit.set(limit)
    try:
        yield
    finally:
        _limit.reset(token)


def map_ranges[Result](task: Callable[[int, int], Result], length: int, size: int) -> list[Result]:
    """Return ``task(start, stop)`` for each run of `size` items out of `length`, in order.

    Parallel calls made by a task run on its own thread. If tasks fail, the error of the first
    in order is raised, once none is running.
    """
    if length <= size:
        return [task(0, length)] if length > 0 else []
    ranges = [(start, min(start + size, length)) for start in range(0, length, size)]
    n_threads = min(thread_count(), len(ranges))
    if n_threads <= 1:
        return [task(*bounds) for bounds in ranges]

    waiting = deque(enumerate(ranges))
    results: list[Any] = [None] * len(ranges)
    errors: dict[int, Exception] = {}

    def work() -> None:
        _limit.set(1)
        while not errors:
            try:
                index, bounds = waiting.popleft()
            except IndexError:
                return
            try:
                results[index] = task(*bounds)
            except Exception as error:
                errors[index] = error

    helpers = [_pool().submit(copy_context().run, work) for _ in range(n_threads - 1)]
    try:
        copy_context().run(work)
    finally:
        waiting.clear()  # On Ctrl-C, the helpers stop after their current range.
        for future in helpers:
            if not future.cancel():  # One that is queued behind another caller's is not awaited.
                future.result()
    if errors:
        raise errors[min(errors)]
    return results


def sum_ranges[Result](task: Callable[[int, int], Result], length: int, size: int) -> Result:
    """Add up the results of `map_ranges` in a fixed order, holding a bounded number of them.

    Each result is new: it may be added to in place.
    """
    if length <= size:
        return task(0, length)

    def sum_run(first: int, last: int) -> Result:
        results = (task(start, min(start + size, last)) for start in range(first, last, size))
        return functools.reduce(operator.iadd, results)

    ranges_in_run = -(-length // (size * _MAX_PARTIAL_SUMS))
    return functools.reduce(operator.iadd, map_ranges(sum_run, length, size * ranges_in_run))


@functools.cache
def _cores() -> int:
    return joblib.cpu_count()


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(1, _cores() - 1), thread_name_prefix="fastex")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # Threads do not survive a fork.
