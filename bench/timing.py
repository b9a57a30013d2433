"""Timing contenders fairly, and printing tables."""

import importlib.metadata
import platform
import time
import tracemalloc
from contextlib import contextmanager

import cpuinfo
import threadpoolctl

from fastex.kernels.runtime import limit_threads
from fastex.kernels.simd import LANES


def best_times(contenders, seconds=1.0, rounds=3):
    """The least time of each function, in seconds. They take turns, so that drift hits all."""
    best = [float("inf")] * len(contenders)
    for _ in range(rounds):
        for index, contender in enumerate(contenders):
            deadline = time.perf_counter() + seconds / rounds / len(contenders)
            while True:
                start = time.perf_counter()
                contender()
                stop = time.perf_counter()
                best[index] = min(best[index], stop - start)
                if stop > deadline:
                    break
    return best


@contextmanager
def one_thread():
    with threadpoolctl.threadpool_limits(1), limit_threads(1):
        yield


def machine():
    """The CPU, the BLAS kernel that the peers get, and versions."""
    cpu = cpuinfo.get_cpu_info()
    blas = {pool.get("architecture") for pool in threadpoolctl.threadpool_info()} - {None}
    packages = "numba", "numpy", "scikit-image", "scikit-learn"
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in packages)
    return (
        f"{cpu['brand_raw']} (family {cpu.get('family')}), {cpu['count']} cores, "
        f"{32 * LANES}-bit vectors; OpenBLAS kernel {'/'.join(sorted(blas))}; "
        f"Python {platform.python_version()}, {versions}"
    )


def row(*cells):
    """One line of a Markdown table."""
    return "| " + " | ".join(map(str, cells)) + " |"


def header(*cells):
    return row(*cells) + "\n" + "|---" * len(cells) + "|"


def figure(value):
    """Three significant digits, with no exponent."""
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def peak_mib(job):
    """The most that NumPy, Numba and Python allocate at once. Mapped files are not counted."""
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{peak / 2**20:,.1f}"
