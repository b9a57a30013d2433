"""``python -m bench.report [SECTION...]`` measures the tables and chart of docs/benchmarks.md."""

import contextlib
import io
import re
import sys
from pathlib import Path

lazy import matplotlib.pyplot as plt

from . import commands, gaps, reading, scale, startup
from .speed import floors, gil, table, threads
from .timing import machine

PAGE = Path(__file__).parents[1] / "docs/benchmarks.md"


def speed():
    firsts = {}  # Each job's first input, against its fastest peer there.
    for contest, ratio in table.print_table(table.JOBS):
        if not contest.target or contest.target == 1:
            continue
        case, least, *_ = firsts.setdefault(contest.job, (contest.case, ratio, contest))
        if contest.case == case and ratio < least:
            firsts[contest.job] = case, ratio, contest
    _, ratios, contests = zip(*firsts.values(), strict=True)
    names = [f"{one.job.replace('`', '')}\nagainst {one.peer.replace('`', '')}" for one in contests]
    _, axis = plt.subplots(figsize=(8, 0.48 * len(names) + 0.8), layout="tight")
    axis.bar_label(axis.barh(names, ratios, color="#56b4e9"), fmt="%.3g×", padding=3)
    axis.plot([one.target for one in contests], names, "k|", markersize=18, label="target")
    axis.set(xscale="log", xlim=(1, 600), xlabel="times as fast as the peer, on one thread")
    axis.tick_params(axis="y", labelsize=8)
    axis.invert_yaxis()
    axis.legend()
    plt.savefig(PAGE.parent / "images/speed.png", dpi=90)


SECTIONS = {
    "machine": lambda: print(machine()),
    "speed": speed,
    "avx2": table.print_held,
    "gil": gil.print_shares,
    "floors": floors.print_floors,
    "threads": threads.print_scaling,
    "startup": startup.main,
    "scale": lambda: (scale.growth(), scale.workers()),
    "reading": reading.main,
    "commands": commands.main,
    "gaps": lambda: gaps.main(5),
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
