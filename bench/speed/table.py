"""Running the contests."""

from ..timing import best_times, figure, header, one_thread, peak_mib, row
from . import cooccurrence, default, dmd, patterns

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
    bytearray(30_000_000)  # Once this is freed, glibc reuses memory, as in any long run.
    result = contest.ours()
    try:
        peer = contest.prepare_peer()
    except ImportError:
        return best_times([contest.ours])[0], None
    with one_thread():  # Again, for any thread pool that the peer has just loaded.
        if not contest.agree(result, peer()):
            raise SystemExit(f"{contest.job}, {contest.case}: differs from {contest.peer}")
        return best_times([contest.ours, peer], seconds=8)


def print_table(names):
    """Print a row for each contest of these jobs, and return each with its ratio."""
    print(header("job", "input", "fastex, ms", "peak MiB", "peer", "peer, ms", "ratio", "target"))
    ratios = []
    with one_thread():
        for contest in (one for name in names for one in JOBS[name]()):
            ours, theirs = measure(contest)
            versus = (
                (figure(1000 * theirs), f"{figure(theirs / ours)}×") if theirs else ("not run", "")
            )
            cost = figure(1000 * ours), peak_mib(contest.ours)
            print(
                row(
                    contest.job, contest.case, *cost, contest.peer, *versus, f"{contest.target:g}×"
                ),
                flush=True,
            )
            ratios += [(contest, theirs / ours)] if theirs else []
    return ratios
