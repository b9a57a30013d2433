"""A grid of square windows over a piece of a larger image, and counting labels in them."""

from typing import NamedTuple

import numpy as np

from ..kernels import windows as kernels
from ..typing import Array


class Windows(NamedTuple):
    rows: Array  # Each row of windows' first and end position within the piece, rising.
    cols: Array
    top: int  # Where the piece lies in the whole image.
    left: int

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.cols)


def tally(labels: Array, rows: Array, cols: Array, n_bins: int) -> Array:
    """The int64 counts of int32 `labels` in each window, whose edges may lie outside them."""
    rows, cols = (
        np.maximum.accumulate(edges.clip(0, side), axis=1)
        for edges, side in zip((rows, cols), labels.shape, strict=True)
    )
    cuts, segments = np.unique(cols, return_inverse=True)
    counts = np.empty((len(rows), len(cols), n_bins), np.int64)
    kernels.tally(labels, rows, cuts, segments.reshape(-1, 2), counts)
    return counts
