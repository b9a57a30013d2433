"""Fisher vectors of a grid of overlapping windows, from one pass of posteriors."""

from typing import NamedTuple

import numpy as np

from ..checks import Array
from ..kernels import fisher, sliding
from ..kernels import mixture as kernels
from .moments import CHUNK, Mixture


class Placed(NamedTuple):
    """Descriptors, with what each covers of the image, as (first, end) rows and columns."""

    points: Array
    rows: Array
    cols: Array
    weight: float = 1.0


def window_vectors(
    mixture: Mixture, batches: list[Placed], rows: Array, cols: Array, cutoff: float, power: float
) -> Array:
    """The Fisher vector of the descriptors wholly inside each window, or NaN if there are none."""
    centre, slopes, biases, parameters, _ = mixture.packed
    shape, chunks = mixture.gaussians.means.shape, []
    for batch in batches:
        spans = np.column_stack([*_holders(rows, batch.rows), *_holders(cols, batch.cols)])
        kept = np.flatnonzero((spans[:, 0] < spans[:, 1]) & (spans[:, 2] < spans[:, 3]))
        for start in range(0, len(kept), CHUNK):
            points = batch.points[kept[start : start + CHUNK]]
            pairs, shares = kernels.posteriors(points, centre, slopes, biases, cutoff)
            chunks.append(
                (
                    points,
                    spans[kept[start : start + CHUNK]],
                    pairs,
                    shares * np.float32(batch.weight),
                )
            )

    sums, counts = np.empty((len(cols) + 1, 2, *shape)), np.empty(len(cols) + 1, np.int64)
    out = np.full((len(rows), len(cols), sums[0].size), np.nan, np.float32)
    for row in range(len(rows)):
        sums[:], counts[:] = 0, 0
        for chunk in chunks:
            sliding.mark_changes(*chunk, centre, parameters, row, sums, counts)
        for col, count in enumerate(counts.cumsum()[:-1]):
            sums[col + 1] += sums[col]
            if count:
                fisher.normalise(sums[col], mixture.gaussians.weights, power, out[row, col])
    return out


def _holders(windows: Array, extents: Array) -> tuple[Array, Array]:
    """The first window that holds each extent, and the first after it that does not."""
    return windows[:, 1].searchsorted(extents[:, 1]), windows[:, 0].searchsorted(
        extents[:, 0], "right"
    )
