"""What is learnt about one local descriptor, laid out for the kernels that pool it."""

from typing import NamedTuple

import numpy as np

from ..checks import valid_array
from ..encoding.fisher import posterior_cutoff
from ..encoding.moments import Mixture
from ..encoding.parameters import Gaussians
from ..kernels import fisher, projection
from ..typing import Array
from .descriptor import Descriptors


class FisherSettings(NamedTuple):
    """How posteriors become a Fisher vector."""

    power: float  # Each term t becomes sign(t)·|t|^power.
    stretch: float = 1.0  # A factor on z, the descriptor as a Gaussian standardises it.
    cutoff: float | None = None  # The least posterior kept. None keeps the vector within 1e-4.


class Vocabulary:
    """A Gaussian mixture over descriptors or, given `axes`, over their projections on those."""

    def __init__(
        self, gaussians: Gaussians, settings: FisherSettings, axes: Array | None = None
    ) -> None:
        self.settings = settings
        self.mixture = Mixture(gaussians, settings.stretch)
        self.shape = (2, *gaussians.means.shape)  # Of its sums: Σγz and Σγ(z² − 1).
        self.length = 2 * gaussians.means.size
        self.descriptor_length = gaussians.means.shape[1]
        self._axes = None
        if axes is not None:
            valid_array("axes_", axes, np.float32, self.shape[2], None)
            self.descriptor_length = axes.shape[1]
            self._axes = projection.pack(axes)

    def cutoff(self, n_descriptors: float) -> float:
        """The least posterior that matters in a vector of about so many descriptors."""
        settings = self.settings
        return settings.cutoff or posterior_cutoff(int(n_descriptors), self.mixture, settings.power)

    def project(self, descriptors: Descriptors) -> Descriptors:
        """The descriptors in the mixture's own dimensions."""
        values = descriptors.values
        is_plain = values.ndim == 2 and values.dtype == np.float32 and values.flags.c_contiguous
        if not is_plain or values.shape[1] != self.descriptor_length:
            raise ValueError(
                f"descriptors must be contiguous float32 of shape (n, {self.descriptor_length}), "
                f"as they were in training, not {values.dtype} of shape {values.shape}"
            )
        if self._axes is None:
            return descriptors
        projected = np.empty((len(values), self.shape[2]), np.float32)
        projection.project(values, self._axes, projected)
        return Descriptors(projected, descriptors.grids, descriptors.counts)

    def add_sums(self, projected: Descriptors, cutoff: float, sums: Array) -> None:
        """Add the weighted moments of projected descriptors to flat float64 `sums`."""
        for of_grid in projected.by_grid():
            moments = self.mixture.moments(of_grid.counted(), cutoff)
            sums += of_grid.grids[0].weight * moments.sums.reshape(-1)

    def normalise(self, sums: Array, length: float, out: Array) -> None:
        """Fill float32 `out` with the Fisher vector, at this length, for flat `sums`."""
        weights = self.mixture.gaussians.weights
        fisher.normalise(sums.reshape(self.shape), weights, self.settings.power, length, out)
