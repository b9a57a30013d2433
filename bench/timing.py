"""Timing contenders fairly, and printing tables."""

import importlib.metadata
import os
import platform
import subprocess
import sys
import time
import tracemalloc
from contextlib import contextmanager
from unittest import mock

import cpuinfo
import threadpoolctl

from fastex.kernels.simd import LANES

_TURN = 0.05  # Seconds. A shared machine's speed drifts, so turns are short.


def best_times(contenders, seconds=1.0, rounds=3):
    """The least time of each function, in seconds. They take turns, so that drift hits all."""
    best, n_rounds, end = [float("inf")] * len(contenders), 0, time.perf_counter() + seconds
    while n_rounds < rounds or time.perf_counter() < end:
        n_rounds += 1
        for index, contender in enumerate(contenders):
            deadline = time.perf_counter() + _TURN
            while (start := time.perf_counter()) < deadline:
                contender()
                best[index] = min(best[index], time.perf_counter() - start)
    return best


@contextmanager
def one_thread():
    """Hold every contender to one thread. The variable reaches any release of fastex."""
    with threadpoolctl.threadpool_limits(1), mock.patch.dict(os.environ, OMP_NUM_THREADS="1"):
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


# The kernel's own high-water mark. `ru_maxrss` would start from that of the parent process.
_MEASURED = """
import atexit, pathlib, runpy
atexit.register(lambda: print(pathlib.Path("/proc/self/status").read_text()))
runpy.run_module("fastex", run_name="__main__")
"""


def measure_command(*arguments):
    """The seconds, and the peak resident MiB, of a fastex command in a new process on Linux."""
    command, start = (
        [sys.executable, "-P", "-c", _MEASURED, *map(str, arguments)],
        time.perf_counter(),
    )
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return time.perf_counter() - start, int(output.rpartition("VmHWM:")[2].split()[0]) / 1024
