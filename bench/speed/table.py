"""Running the contests."""

import os
import subprocess
import sys

from ..timing import best_times, figure, header, one_thread, peak_mib, row
from . import HAS_AVX512, block_sums, cooccurrence, default, dmd, patterns, release_gains, small

JOBS = {
    "block-sums": block_sums.contests,
    "dmd": dmd.descriptors,
    "fisher": dmd.fisher,
    "gmm": dmd.mixture,
    "lbp": patterns.lbp,
    "mrrd": patterns.mrrd,
    "nearest": patterns.nearest,
    "haralick": cooccurrence.haralick,
    "drop-in": cooccurrence.drop_in,
    "lbp-map": patterns.texture_map,
    "pipeline": dmd.pipeline,
    "default": default.pipeline,
    "regions": release_gains.regions,
    "maps": release_gains.maps,
    "classifiers": release_gains.classifiers,
    "small": small.contests,
}
# What is timed with the kernels held to AVX2: the gains that stand for the core targets, and the
# jobs whose targets hold on any CPU.
HELD_JOBS = {"core-gains": release_gains.core_kernels} | {
    name: JOBS[name] for name in ("block-sums", "drop-in", "regions", "maps", "classifiers")
}
# What a Zen 3 has. SSE2 is implied, but release 0.1.0 is far slower unless it is listed.
_AVX2 = {
    "NUMBA_CPU_NAME": "znver3",
    "NUMBA_CPU_FEATURES": "+sse2,+avx,+avx2,+fma,+bmi,+bmi2,+popcnt,+sse4.2,+f16c,+lzcnt",
}
_SECONDS = 4  # For each contest.


def measure(contest):
    """Return our time and the peer's, in seconds. The peer's is None if it is not installed."""
    bytearray(30_000_000)  # Once this is freed, glibc reuses memory, as in any long run.
    result = contest.ours()
    try:
        peer = contest.prepare_peer()
    except ImportError:
        return best_times([contest.ours])[0], None
    with one_thread():  # Again, for any thread pool that the peer has just loaded.
        if not contest.agree(result, peer()):
            raise SystemExit(f"{contest.job}, {contest.case}: differs from {contest.peer}")
        return best_times([contest.ours, peer], seconds=_SECONDS)


def print_table(names):
    """Print a row for each contest of these jobs, and return each with its ratio."""
    print(header("job", "input", "fastex, ms", "peak MiB", "peer", "peer, ms", "ratio", "target"))
    ratios = []
    with one_thread():
        for name in names:
            for contest in (JOBS | HELD_JOBS)[name]():
                ours, theirs = measure(contest)
                cost = figure(1000 * ours), peak_mib(contest.ours)
                versus = "not run", ""
                if theirs:
                    versus = figure(1000 * theirs), f"{figure(theirs / ours)}×"
                    ratios.append((contest, theirs / ours))
                target = f"{contest.target:g}×" if contest.target else ""
                print(
                    row(contest.job, contest.case, *cost, contest.peer, *versus, target), flush=True
                )
    return ratios


def print_held():
    """Print `HELD_JOBS` from a process whose kernels are compiled for AVX2."""
    if not HAS_AVX512:
        print_table(["core-gains"])  # The main table has the rest.
        return
    code = "from bench.speed.table import HELD_JOBS, print_table; print_table(HELD_JOBS)"
    command = [sys.executable, "-c", code]
    print(subprocess.check_output(command, env=os.environ | _AVX2, text=True), end="")
