"""How kernels are compiled and cached, and how they are run in parallel."""

from .compiling import Array, JitDisabled, Output, helper, kernel, lean_helper
from .threads import limit_threads, map_ranges, sum_ranges, thread_count

__all__ = [
    "Array",
    "JitDisabled",
    "Output",
    "helper",
    "kernel",
    "lean_helper",
    "limit_threads",
    "map_ranges",
    "sum_ranges",
    "thread_count",
]
