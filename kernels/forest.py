"""Decision trees, held as flat arrays: their votes, and growing an extremely randomised one.

A node with a column of −1 is a leaf, and its `children` bound its run of `leaf_classes` and
`leaf_shares`. Any other sends a sample to its first child if that column is at most its threshold,
and else to its second.
"""

import numpy as np

from . import simd
from .runtime import Array, Output, kernel, lean_helper
from .simd import LANES

PACKET = 64  # The bits of a word.
_PACKET_COLS = PACKET // LANES
_HALF = PACKET // 2  # The bits of a lane.
_HALF_COLS = _HALF // LANES
_BITS = (1 << np.arange(_HALF)).astype(np.int32)
# Some samples of a packet at one node, and which of the packet's are up to its threshold.
_VISIT = np.dtype(
    [("node", np.uint32), ("tree", np.uint32), ("members", np.int64), ("below", np.int64)]
)
_MOST_TRIES = 16  # For each candidate split, to find a column that varies.


@kernel
def vote(
    samples: Array,
    roots: Array,
    columns: Array,
    thresholds: Array,
    children: Array,
    leaf_classes: Array,
    leaf_shares: Array,
    out: Output,
) -> None:
    """Add to `out`, (n_samples, n_classes), the class shares of the leaf reached in each tree."""
    for root in roots:
        for i in range(len(samples)):
            node = root
            while columns[node] >= 0:
                is_above = samples[i, columns[node]] > thresholds[node]
                node = children[node, int(is_above)]
            for entry in range(children[node, 0], children[node, 1]):
                out[i, leaf_classes[entry]] += leaf_shares[entry]


@kernel
def vote_in_packets(
    packets: Array,
    roots: Array,
    columns: Array,
    thresholds: Array,
    children: Array,
    leaf_classes: Array,
    leaf_shares: Array,
    out: Output,
) -> None:
    """Fill float32 `out`, (n_classes, n_packets, `PACKET`), with the trees' mean of those shares.

    `packets` is (n_packets, n_features, `PACKET`). The samples of one should be alike: they go down
    the trees as the bits of a word, and a node tests them all at once, in float32.
    """
    votes = simd.aligned_empty(len(out), PACKET, np.float32)
    sure_votes = np.empty((len(out), len(roots)), np.int64)  # Each tree's voters for each class.
    # Visits to one level of all the trees, of which none waits for another. In a tree, no two
    # have the same sample.
    visits = np.empty(len(roots) * PACKET + 1, _VISIT)
    deeper = np.empty_like(visits)
    at_leaves = np.empty_like(visits)
    for packet in range(len(packets)):
        by_column = packets[packet]
        for tree in range(len(roots)):
            _set_visit(deeper[tree], roots[tree], tree, -1)
        n_deeper = np.int64(len(roots))
        n_at_leaves = 0
        while n_deeper:
            n_visits, n_at_leaves = _sort_out(
                deeper, n_deeper, columns, visits, at_leaves, n_at_leaves
            )
            n_deeper = _descend(visits, n_visits, by_column, columns, thresholds, children, deeper)

        votes[:] = 0
        sure_votes[:] = 0
        for index in range(n_at_leaves):
            visit = at_leaves[index]
            for entry in range(children[visit["node"], 0], children[visit["node"], 1]):
                if leaf_shares[entry] == 1:
                    sure_votes[leaf_classes[entry], visit["tree"]] |= visit["members"]
                else:
                    _add_share(votes, leaf_classes[entry], visit["members"], leaf_shares[entry])
        for number in range(len(out)):
            for tree in range(len(roots)):
                _add_share(votes, number, sure_votes[number, tree], 1.0)
            total = simd.load_tile(votes, (number, 0), 1, _PACKET_COLS)
            simd.store(out, (number, packet, 0), total / len(roots))


@lean_helper
def _set_visit(visit: np.void, node: int, tree: int, members: int) -> None:
    visit["node"] = node
    visit["tree"] = tree
    visit["members"] = members


@lean_helper
def _sort_out(
    visits: Array,
    n_visits: np.int64,
    columns: Array,
    at_splits: Array,
    at_leaves: Array,
    n_before: int,
) -> tuple:
    """Copy visits to the start of `at_splits` or the end of `at_leaves`, and count both."""
    n_at_splits = np.uint64(0)
    n_at_leaves = np.uint64(n_before)
    for index in range(n_visits):
        visit = visits[index]
        is_leaf = columns[visit["node"]] < 0
        # Writing to both needs no branch, which could not be predicted.
        at_splits[n_at_splits] = visit
        at_leaves[n_at_leaves] = visit
        n_at_splits += np.uint64(not is_leaf)
        n_at_leaves += np.uint64(is_leaf)
    return np.int64(n_at_splits), np.int64(n_at_leaves)


@lean_helper
def _descend(
    visits: Array,
    n_visits: int,
    by_column: Array,
    columns: Array,
    thresholds: Array,
    children: Array,
    out: Array,
) -> np.int64:
    """List the visits to these splits' children that any sample makes, and count them."""
    for index in range(n_visits):
        visit = visits[index]
        values = simd.load_tile(by_column, (columns[visit["node"]], 0), 1, _PACKET_COLS)
        visit["below"] = simd.bits(values <= np.float32(thresholds[visit["node"]]))
    count = np.uint64(0)
    for index in range(n_visits):
        visit = visits[index]
        below = visit["members"] & visit["below"]
        above = visit["members"] & ~below
        _set_visit(out[count], children[visit["node"], 0], visit["tree"], below)
        count += np.uint64(below != 0)
        _set_visit(out[count], children[visit["node"], 1], visit["tree"], above)
        count += np.uint64(above != 0)
    return np.int64(count)


@lean_helper
def _add_share(votes: Array, number: int, members: int, share: float) -> None:
    for i in range(0, PACKET, _HALF):
        own_bits = simd.load_tile(_BITS, 0, 1, _HALF_COLS) & np.int32(members >> i)
        before = simd.load_tile(votes, (number, i), 1, _HALF_COLS)
        simd.store(votes, (number, i), simd.select(own_bits != 0, before + share, before))


@kernel
def grow(
    by_column: Array,
    class_ends: Array,
    draws: Array,
    n_candidates: int,
    columns: Output,
    thresholds: Output,
    children: Output,
    counts: Output,
) -> int:
    """Grow a tree until each leaf has one class or like samples, and return its number of nodes.

    `by_column` is float32 (n_features, n_samples), and the samples of each class end at
    `class_ends`. A node takes the best by Gini's index of `n_candidates` splits. Each is a random
    column, cut at a random place in its range, and uses the next pair in the ring of `draws`.

    The outputs have room for 2 · n_samples nodes. `counts` gets each node's samples by class, and
    a leaf's `children` are left unset.
    """
    n_features, n_samples = by_column.shape
    order = np.arange(n_samples).astype(np.uint32)  # A node's samples are a run, sorted by class.
    spare = np.empty_like(order)
    values = np.empty(n_samples, np.float32)
    starts = np.zeros(len(columns), np.int64)
    below = np.empty(len(class_ends), np.int64)
    for number in range(len(class_ends)):
        counts[0, number] = class_ends[number] - (class_ends[number - 1] if number else 0)

    n_nodes = 1
    n_draws = 0
    for node in range(len(columns)):
        if node == n_nodes:
            break
        size = n_classes = 0
        for count in counts[node]:
            size += count
            n_classes += count > 0
        own = order[starts[node] : starts[node] + size]
        columns[node] = -1
        thresholds[node] = 0
        best = 0.0
        n_found = 0
        for _ in range(_MOST_TRIES * n_candidates if n_classes > 1 else 0):
            draw = n_draws % len(draws)
            n_draws += 1
            column = int(draws[draw, 0] * n_features)
            low, high = _gather(by_column, column, own, values)
            threshold = np.float32(low + draws[draw, 1] * (np.float64(high) - low))
            if threshold >= high:
                continue
            purity = _purity(values, threshold, counts, node, size, below)
            if purity > best:
                best = purity
                columns[node] = column
                thresholds[node] = threshold
                for number in range(len(below)):
                    counts[n_nodes, number] = below[number]
                    counts[n_nodes + 1, number] = counts[node, number] - below[number]
            n_found += 1
            if n_found == n_candidates:
                break

        if n_found:
            n_below = _partition(by_column, columns[node], thresholds[node], own, spare)
            for side in range(2):
                children[node, side] = n_nodes + side
                starts[n_nodes + side] = starts[node] + side * n_below
            n_nodes += 2
    return n_nodes


@lean_helper
def _gather(by_column: Array, column: int, own: Array, out: Array) -> tuple:
    """Copy some samples' values in a column, and return the least and the greatest."""
    low = high = by_column[column, own[0]]
    for i in range(len(own)):
        value = by_column[np.uint64(column), own[i]]
        out[i] = value
        low = value if value < low else low
        high = value if value > high else high
    return low, high


@lean_helper
def _purity(
    values: Array, threshold: np.float32, counts: Array, node: int, size: int, below: Array
) -> float:
    """Σ count² / size over the classes on both sides of a split. `below` gets one side's counts."""
    start = n_below = squares_below = squares_above = 0
    for number in range(len(below)):
        count = counts[node, number]
        found = 0
        for i in range(count):
            found += values[np.uint64(start + i)] <= threshold
        below[number] = found
        start += count
        n_below += found
        squares_below += found**2
        squares_above += (count - found) ** 2
    return squares_below / n_below + squares_above / (size - n_below)


@lean_helper
def _partition(by_column: Array, column: int, threshold: float, own: Array, spare: Array) -> int:
    """Put the samples up to a threshold first, keeping their order, and return their number."""
    n_below = n_above = 0
    for i in range(len(own)):
        sample = own[i]
        is_below = by_column[column, sample] <= threshold
        own[n_below] = spare[n_above] = sample
        n_below += is_below
        n_above += not is_below
    for i in range(n_above):
        own[n_below + i] = spare[i]
    return n_below
