"""``python -m bench.speed [JOB...]`` prints each job beside its peer and its target."""

import sys

from ..timing import machine
from . import floors, gil, threads
from .table import JOBS, print_held, print_table

OTHERS = {
    "avx2": print_held,
    "floors": floors.print_floors,
    "gil": gil.print_shares,
    "threads": threads.print_scaling,
}

names = sys.argv[1:] or [*JOBS, *OTHERS]
if unknown := set(names) - {*JOBS, *OTHERS}:
    raise SystemExit(f"no job {unknown.pop()}: choose from {', '.join([*JOBS, *OTHERS])}")
print(machine())
if jobs := [name for name in names if name in JOBS]:
    print()
    print_table(jobs)
for name in filter(OTHERS.get, names):
    print()
    OTHERS[name]()
