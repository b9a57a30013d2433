"""Histograms of labels in a grid of windows, which may overlap.

The windows' left and right edges cut the width into segments. Each segment's histogram slides
down, gaining and losing rows, and a window's slides across, gaining and losing segments.
"""

import numpy as np

from .runtime import Array, Output, helper, kernel


@kernel
def tally(labels: Array, rows: Array, cuts: Array, cols: Array, out: Output) -> None:
    """Fill int64 `out`, (len(rows), len(cols), n_bins), from int32 `labels`. −1 is not counted.

    `rows` holds each window row's first and end row, both in rising order. `cols` holds each
    window column's first and end segment likewise, and segment s is ``cuts[s]:cuts[s + 1]``.
    """
    n_bins = out.shape[2]
    segments = np.zeros((len(cuts) - 1, n_bins + 1), np.int64)  # Bin 0 takes the uncounted.
    window = np.zeros(n_bins + 1, np.int64)
    top = bottom = 0
    for row in range(len(rows)):
        for y in range(top, min(bottom, rows[row, 0])):
            _add_row(labels[y], cuts, -1, segments)
        for y in range(max(bottom, rows[row, 0]), rows[row, 1]):
            _add_row(labels[y], cuts, 1, segments)
        top, bottom = rows[row, 0], rows[row, 1]

        for label in range(len(window)):
            window[label] = 0
        left = right = 0
        for col in range(len(cols)):
            for segment in range(left, min(right, cols[col, 0])):
                for label in range(len(window)):
                    window[label] -= segments[segment, label]
            for segment in range(max(right, cols[col, 0]), cols[col, 1]):
                for label in range(len(window)):
                    window[label] += segments[segment, label]
            left, right = cols[col, 0], cols[col, 1]
            for label in range(n_bins):
                out[row, col, label] = window[label + 1]


@helper
def _add_row(labels: Array, cuts: Array, amount: int, segments: Array) -> None:
    for segment in range(len(segments)):
        for x in range(np.uint64(cuts[segment]), np.uint64(cuts[segment + 1])):
            segments[segment, np.uint64(labels[x] + 1)] += amount


@kernel
def shares(counts: Array, out: Output, first: int) -> Array:
    """Write each histogram over its total to ``out[row, col, first:]``. Return which have any."""
    has_counts = np.empty(counts.shape[:2], np.bool_)
    for row in range(counts.shape[0]):
        for col in range(counts.shape[1]):
            source, target, total = counts[row, col], out[row, col, first:], 0
            for label in range(len(source)):
                total += source[label]
            has_counts[row, col], factor = total > 0, 1 / max(total, 1)
            for label in range(len(source)):
                target[label] = source[label] * factor
    return has_counts
