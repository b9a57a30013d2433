"""The posterior-weighted moments of points under a mixture, which EM and Fisher vectors share."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..kernels import mixture
from ..kernels.runtime import sum_ranges
from ..typing import Array
from .parameters import Gaussians

OUT_OF_RANGE = (
    "descriptors hold NaN or infinite values, or are on another scale than the mixture's by over "
    "15 orders of magnitude"
)
CHUNK = 4096  # Points in one call of a kernel: few enough for its float32 sums to stay accurate.


@dataclass
class Moments:
    """Sums over points, with γ a posterior and z the point standardised by that component."""

    counts: Array  # (K,): Σγ
    sums: Array  # (2, K, D): Σγz and Σγ(z² − 1)
    log_likelihood: float

    def __iadd__(self, other: Self) -> Self:
        self.counts += other.counts
        self.sums += other.sums
        self.log_likelihood += other.log_likelihood
        return self


class Mixture:
    """Gaussians laid out once for the kernels. `stretch` multiplies z, and changes no posterior."""

    def __init__(self, gaussians: Gaussians, stretch: float = 1) -> None:
        self.gaussians = gaussians
        self.packed = mixture.pack(*gaussians)
        if stretch != 1:
            self.packed.rows[1::2] *= stretch

    def moments(self, points: Array, cutoff: float, *, chosen: Array | None = None) -> Moments:
        """Sum over `points`, or those at the `chosen` positions.

        Posteriors under `cutoff` times a point's largest are dropped.
        """
        n_components, n_dims = self.gaussians.means.shape

        def chunk(start: int, stop: int) -> Moments:
            some = points[start:stop] if chosen is None else points.take(chosen[start:stop], axis=0)
            counts = np.empty(n_components)
            sums = np.empty((2, n_components, n_dims))
            log_likelihood = mixture.moments(some, *self.packed, cutoff, counts, sums)
            if math.isnan(log_likelihood):
                raise ValueError(OUT_OF_RANGE)
            return Moments(counts, sums, log_likelihood)

        return sum_ranges(chunk, len(points if chosen is None else chosen), CHUNK)
