"""``python -m bench.speed [JOB...]`` prints the speed table."""

import sys

from ..timing import best_times, figure, header, machine, one_thread, row
from . import cooccurrence, default, dmd, patterns, threads

JOBS = {
    "dmd": dmd.descriptors,
    "fisher": dmd.fisher,
    "gmm": dmd.mixture,
    "lbp": patterns.lbp,
    "mrrd": patterns.mrrd,
    "nearest": patterns.nearest,
    "haralick": cooccurrence.haralick,
    "drop-in": cooccurrence.drop_in,
    "map": patterns.texture_map,
    "pipeline": dmd.pipeline,
    "default": default.pipeline,
}


def measure(contest):
    """Return our time and the peer's, in seconds. The peer's is None if it is not installed."""
    result = contest.ours()
    try:
        peer = contest.prepare_peer()
    except ImportError:
        return best_times([contest.ours])[0], None
    with one_thread():  # Again, for any thread pool that the peer has just loaded.
        if not contest.agree(result, peer()):
            raise SystemExit(f"{contest.job}, {contest.case}: differs from {contest.peer}")
        return best_times([contest.ours, peer])


def main(names):
    if unknown := set(names) - {*JOBS, "threads"}:
        raise SystemExit(f"no job {unknown.pop()}: choose from {', '.join(JOBS)}, threads")
    print(machine(), end="\n\n")
    print(header("job", "input", "fastex, ms", "peer", "peer, ms", "ratio", "target"))
    with one_thread():
        for contest in (one for name in JOBS if name in names for one in JOBS[name]()):
            ours, theirs = measure(contest)
            versus = (
                (figure(1000 * theirs), f"{figure(theirs / ours)}×") if theirs else ("not run", "")
            )
            target = f"{contest.target:g}×" if contest.target else ""
            cells = contest.job, contest.case, figure(1000 * ours), contest.peer, *versus, target
            print(row(*cells), flush=True)
    if "threads" in names:
        threads.print_scaling()


if __name__ == "__main__":
    main(sys.argv[1:] or [*JOBS, "threads"])
