"""Histograms of labels in a grid of windows, which may overlap.

The windows' left and right edges cut the width into segments. Each segment's histogram slides
down, gaining and losing rows. A window's is the difference of two running sums of segments.
"""

import functools
from collections.abc import Callable

import numpy as np

from . import simd
from .runtime import Array, Output, helper, kernel
from .simd import LANES


@functools.cache
def tallier(as_shares: bool, count_type: type) -> Callable[..., None]:
    """Return the kernel that writes counts, or each count's share of its window's total.

    It fills flat `out` with `n_bins` values for each window, row by row, and may overwrite `LANES`
    values more. The shares of an empty window are NaN. `count_type` must hold the number of labels.

    `labels` is int32, and −1 is not counted. `rows` holds each window row's first and end row, both
    in rising order. `cols` holds each window column's first and end segment likewise, and segment
    s is ``cuts[s]:cuts[s + 1]``.
    """

    @kernel
    def tally(
        labels: Array, rows: Array, cuts: Array, cols: Array, n_bins: int, out: Output
    ) -> None:
        # Row s + 1 has the bins of segment s, so its label −1 falls in the spare end of row s.
        n_slots = simd.padded(n_bins + 1, LANES)
        spare = np.uint64(n_slots - 1)
        segments = simd.aligned_zeros(len(cuts), n_slots, count_type)
        sums = simd.aligned_zeros(len(cuts), n_slots, count_type)
        n_uncounted = np.zeros(len(cuts), np.int64)  # Likewise, in all segments before a cut.
        slots = segments.reshape(-1)
        places = _first_bins(cuts, n_slots)
        top = bottom = 0
        for row in range(len(rows)):
            for y in range(top, min(bottom, rows[row, 0])):
                _add_row(labels[y, cuts[0] :], places, -1, slots)
            for y in range(max(bottom, rows[row, 0]), rows[row, 1]):
                _add_row(labels[y, cuts[0] :], places, 1, slots)
            top = rows[row, 0]
            bottom = rows[row, 1]

            for slot in range(0, n_slots, LANES):
                total = simd.load(sums, (0, slot))
                for cut in range(1, len(cuts)):
                    total += simd.load(segments, (cut, slot))
                    simd.store(sums, (cut, slot), total)
            running = 0
            for segment in range(len(cuts) - 1):
                running += segments[segment, spare]
                n_uncounted[segment + 1] = running

            for col in range(len(cols)):
                left = np.uint64(cols[col, 0])
                right = np.uint64(cols[col, 1])
                area = (bottom - top) * (cuts[right] - cuts[left])
                n_counted = area - (n_uncounted[right] - n_uncounted[left])
                factor = 1 / n_counted  # If infinite, it turns the zeros into NaN.
                start = (row * len(cols) + col) * n_bins
                for slot in range(0, n_bins, LANES):
                    counts = simd.load(sums, (right, slot)) - simd.load(sums, (left, slot))
                    if as_shares:
                        shares = simd.cast(counts, np.float64) * factor
                        simd.store(out, start + slot, simd.cast(shares, out.dtype))
                    else:
                        simd.store(out, start + slot, simd.cast(counts, out.dtype))

    return tally


@helper
def _first_bins(cuts: Array, n_slots: int) -> Array:
    """For each column from the first cut to the last, where its segment's bin 0 is."""
    places = np.empty(cuts[-1] - cuts[0], np.int64)
    for segment in range(len(cuts) - 1):
        for x in range(cuts[segment], cuts[segment + 1]):
            places[x - cuts[0]] = (segment + 1) * n_slots
    return places


@helper
def _add_row(labels: Array, places: Array, amount: int, slots: Array) -> None:
    for x in range(len(places)):
        slots[np.uint64(places[x] + labels[x])] += amount


@kernel
def shares(counts: Array, first: int, end: int, out: Output) -> Array:
    """Write columns `first` to `end` of each row over their total. Return which rows have any."""
    has_counts = np.empty(len(counts), np.bool_)
    for row in range(len(counts)):
        histogram = counts[row, first:end]
        target = out[row, first:end]
        total = 0
        for label in range(len(histogram)):
            total += histogram[label]
        has_counts[row] = total > 0
        factor = 1 / max(total, 1)
        for label in range(len(histogram)):
            target[label] = histogram[label] * factor
    return has_counts
