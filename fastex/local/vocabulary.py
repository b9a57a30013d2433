"""What is learnt about one local descriptor, laid out for the kernels that pool it."""

import functools
from typing import NamedTuple

import numpy as np

from ..checks import valid_array
from ..encoding.fisher import posterior_cutoff
from ..encoding.moments import OUT_OF_RANGE, Mixture
from ..encoding.parameters import Gaussians
from ..kernels import fisher, pooling, projection
from ..typing import Array
from .descriptor import Descriptors
from .strips import Grid

_NO_AXES = np.empty((0, 0), np.float32)
_ALL_COUNT = np.empty(0, bool)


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
        self._packed = self.mixture.packed[:4]
        self._axes = _NO_AXES
        if axes is not None:
            valid_array("axes_", axes, np.float32, self.shape[2], None)
            self.descriptor_length = axes.shape[1]
            self._axes = projection.pack(axes)

    def cutoff(self, n_descriptors: float) -> float:
        """The least posterior that matters in a vector of about so many descriptors."""
        settings = self.settings
        return settings.cutoff or posterior_cutoff(int(n_descriptors), self.mixture, settings.power)

    def add_sums(self, descriptors: Descriptors, cutoff: float, sums: Array) -> int:
        """Add the descriptors' weighted moments to flat float64 `sums`. Return how many count."""
        values, grids, counts = self._valid(descriptors)
        count = pooling.add_moments(
            values,
            _ALL_COUNT if counts is None else counts,
            _runs(grids, len(values)),
            self._axes,
            *self._packed,
            self.shape[2],
            cutoff,
            sums,
        )
        if count < 0:
            raise ValueError(OUT_OF_RANGE)
        return count

    def project(self, descriptors: Descriptors) -> Array:
        """The descriptors' values in the mixture's own dimensions."""
        values = self._valid(descriptors).values
        if not len(self._axes):
            return values
        projected = np.empty((len(values), self.shape[2]), np.float32)
        projection.project(values, self._axes, projected)
        return projected

    def normalise(self, sums: Array, length: float, out: Array) -> None:
        """Fill float32 `out` with the Fisher vector, at this length, for flat `sums`."""
        weights = self.mixture.gaussians.weights
        fisher.normalise(sums.reshape(self.shape), weights, self.settings.power, length, out)

    def _valid(self, descriptors: Descriptors) -> Descriptors:
        """Check what a descriptor has given, which may be anyone's, since kernels do not."""
        values, _, counts = descriptors
        is_plain = values.dtype == np.float32 and values.flags.c_contiguous
        if not is_plain or values.shape[1:] != (self.descriptor_length,):
            raise ValueError(
                f"descriptors must be contiguous float32 of shape (n, {self.descriptor_length}), "
                f"as they were in training, not {values.dtype} of shape {values.shape}"
            )
        if counts is not None:
            valid_array("counts", counts, bool, len(values), finite=False)
        return descriptors


@functools.lru_cache(maxsize=256)
def _runs(grids: tuple[Grid, ...], n_values: int) -> Array:
    """The size and the weight of each grid."""
    if sum(grid.size for grid in grids) != n_values:
        raise ValueError(f"the descriptors' grids do not have {n_values} places")
    return np.array([(grid.size, grid.weight) for grid in grids], np.float64).reshape(-1, 2)
