"""A grid of square windows over a piece of a larger image, and counting labels in them."""

import math
from typing import NamedTuple

import numpy as np

from ..kernels.simd import LANES
from ..kernels.windows import tallier
from ..typing import Array


class Windows(NamedTuple):
    rows: Array  # Each row of windows' first and end position within the piece, rising.
    cols: Array
    top: int  # Where the piece lies in the whole image.
    left: int
    step: int = 1  # From one window to the next in the whole grid, for choosing the quickest way.

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.cols)


def tally(labels: Array, rows: Array, cols: Array, n_bins: int, as_shares: bool = False) -> Array:
    """Count int32 `labels` in each window, whose edges may lie outside them. −1 is not counted.

    The result is (len(rows), len(cols), n_bins): int64 counts, or else float32 shares of each
    window's total, which are NaN for an empty window.
    """
    height, width = labels.shape
    edges = _clipped(cols, width)
    cuts = np.flatnonzero(np.bincount(edges.reshape(-1)))  # Quicker than `np.unique`, for so few.
    shape = len(rows), len(cols), n_bins
    out = np.empty(math.prod(shape) + LANES, np.float32 if as_shares else np.int64)
    count_type = np.int32 if labels.size < 2**31 else np.int64
    fill = tallier(as_shares, count_type)
    fill(labels, _clipped(rows, height), cuts, cuts.searchsorted(edges), n_bins, out)
    return out[:-LANES].reshape(shape)


def _clipped(edges: Array, length: int) -> Array:
    """Move first and end positions inside an axis. An end before its first makes an empty range."""
    inside = np.minimum(np.maximum(edges, 0), length)
    return np.maximum.accumulate(inside, axis=1)
