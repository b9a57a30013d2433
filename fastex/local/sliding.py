"""Fisher vectors of a grid of overlapping windows, from one pass of posteriors."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ..encoding.moments import CHUNK, Mixture
from ..kernels import fisher, sliding
from ..kernels import mixture as kernels
from ..typing import Array

_WILD = 100  # Deviations of the widest Gaussian.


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
    weights, means, variances = mixture.gaussians
    # A term that is added and later taken away would leave the rounding of its size behind, so
    # wild descriptors, as from an unmasked no-data value, are added to each window apart.
    tame = np.abs(means).max() + _WILD * np.sqrt(variances.max())
    chunks, wild = [], []
    for batch in batches:
        spans = np.column_stack([*_holders(rows, batch.rows), *_holders(cols, batch.cols)])
        is_held = (spans[:, 0] < spans[:, 1]) & (spans[:, 2] < spans[:, 3])
        if np.abs(batch.points).max(initial=0) > tame:
            is_wild = is_held & (np.abs(batch.points).max(axis=1) > tame)
            wild.append((batch.points[is_wild], spans[is_wild], batch.weight))
            is_held &= ~is_wild
        for kept in np.array_split(np.flatnonzero(is_held), len(is_held) // CHUNK + 1):
            points = batch.points[kept]
            pairs, shares = kernels.posteriors(points, centre, slopes, biases, cutoff)
            chunks.append((points, spans[kept], pairs, shares * np.float32(batch.weight)))

    sums, counts = np.empty((len(cols) + 1, 2, *means.shape)), np.empty(len(cols) + 1, np.int64)
    out = np.full((len(rows), len(cols), 2 * means.size), np.nan, np.float32)
    for row in range(len(rows)):
        sums[:], counts[:] = 0, 0
        for chunk in chunks:
            sliding.mark_changes(*chunk, centre, parameters, row, sums, counts)
        for col, count in enumerate(counts.cumsum()[:-1]):
            sums[col + 1] += sums[col]
            with suppress(ValueError):  # Past float32's range, the window stays NaN.
                for points, spans, weight in wild:
                    is_inside = ((spans[:, ::2] <= (row, col)) & (spans[:, 1::2] > (row, col))).all(
                        1
                    )
                    if is_inside.any():
                        sums[col] += weight * mixture.moments(points[is_inside], cutoff).sums
                        count += 1
                if count:
                    fisher.normalise(sums[col], weights, power, out[row, col])
    return out


def _holders(windows: Array, extents: Array) -> tuple[Array, Array]:
    """The first window that holds each extent, and the first after it that does not."""
    return windows[:, 1].searchsorted(extents[:, 1]), windows[:, 0].searchsorted(
        extents[:, 0], "right"
    )
