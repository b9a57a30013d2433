"""``python -m bench.report [SECTION...]`` measures the tables and chart of docs/benchmarks.md."""

import contextlib
import io
import os
import re
import subprocess
import sys
from pathlib import Path

lazy import matplotlib.pyplot as plt

from . import commands, gaps, reading, scale, startup
from .speed import floors, table, threads
from .timing import header, machine, row

PAGE = Path(__file__).parents[1] / "docs/benchmarks.md"
TARGETS = {
    "AVX2": {
        "NUMBA_CPU_NAME": "haswell",
        "NUMBA_CPU_FEATURES": "+sse2,+sse4.2,+avx,+avx2,+fma,+bmi,+bmi2,+popcnt",
    },
    "generic": {"NUMBA_CPU_NAME": "generic"},
}


def speed():
    firsts = {}  # Each job's first input, against its fastest peer there.
    for contest, ratio in table.print_table(table.JOBS):
        case, least, *_ = firsts.setdefault(contest.job, (contest.case, ratio, contest))
        if contest.case == case and ratio < least:
            firsts[contest.job] = case, ratio, contest
    _, ratios, contests = zip(*firsts.values(), strict=True)
    names = [f"{one.job.replace('`', '')}\nagainst {one.peer.replace('`', '')}" for one in contests]
    _, axis = plt.subplots(figsize=(8, 0.48 * len(names) + 0.8), layout="tight")
    axis.bar_label(axis.barh(names, ratios, color="#56b4e9"), fmt="%.0f×", padding=3)
    axis.plot([one.target for one in contests], names, "k|", markersize=18, label="target")
    axis.set(xscale="log", xlim=(1, 200), xlabel="times as fast as the fastest peer, on one thread")
    axis.tick_params(axis="y", labelsize=8)
    axis.invert_yaxis()
    axis.legend()
    plt.savefig(PAGE.parent / "images/speed.png", dpi=90)


def narrower():
    """The first contest of some jobs, with kernels compiled for older CPUs."""
    jobs = "dmd", "fisher", "lbp", "mrrd", "haralick"
    code = (
        "from bench.speed.table import JOBS, measure, one_thread\n"
        f"for job in {jobs}:\n"
        "    with one_thread():\n"
        "        contest = [*JOBS[job]()][-(job == 'fisher')]\n"
        "        ours, theirs = measure(contest)\n"
        "        print(f'{theirs / ours:.1f}×' if theirs else '-')"
    )
    print(
        header(
            "compiled for", "`dmd`", "`fisher_vector`", "`lbp`", "`mrrd_histogram`", "`haralick`"
        )
    )
    for name, settings in TARGETS.items():
        ratios = subprocess.check_output([sys.executable, "-c", code], env=os.environ | settings)
        print(row(name, *ratios.decode().split()))


SECTIONS = {
    "machine": lambda: print(machine()),
    "speed": speed,
    "floors": floors.print_floors,
    "threads": threads.print_scaling,
    "startup": startup.main,
    "scale": lambda: (scale.growth(), scale.workers()),
    "reading": reading.main,
    "commands": commands.main,
    "gaps": lambda: gaps.main(5),
    "narrower": narrower,
}

if __name__ == "__main__":
    for section in sys.argv[1:] or SECTIONS:
        with contextlib.redirect_stdout(io.StringIO()) as output:
            SECTIONS[section]()
        text = f"<!-- {section} -->\n{output.getvalue()}<!-- end -->"
        print(text, flush=True)
        before, after = re.split(
            f"(?s)<!-- {section} -->.*?<!-- end -->", PAGE.read_text(encoding="utf-8")
        )
        PAGE.write_text(before + text + after, encoding="utf-8")
