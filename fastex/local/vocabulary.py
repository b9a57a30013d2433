"""What is learnt about one local descriptor, laid out for the kernels that pool it."""

import functools
import weakref
from typing import NamedTuple

import numpy as np

from ..checks import valid_array
from ..encoding.fisher import posterior_cutoff
from ..encoding.moments import OUT_OF_RANGE, Mixture
from ..encoding.parameters import FittedMixture, Gaussians, valid_gaussians
from ..kernels import fisher, mixture, pooling, projection
from ..kernels.sliding import Posteriors
from ..typing import Array
from .descriptor import Descriptors
from .strips import Grid

_NO_AXES = np.empty((0, 0), np.float32)
_ALL_COUNT = np.empty(0, bool)
_POSTERIORS_AT_ONCE = 2**19  # Of descriptors times Gaussians: it bounds the room for them.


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
        values, grids, is_counted = self._valid(descriptors)
        count = pooling.add_moments(
            values,
            _ALL_COUNT if is_counted is None else is_counted,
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

    def posteriors(self, descriptors: Descriptors, chosen: Array, cutoff: float) -> Posteriors:
        """Project the descriptors at some positions, and find their posteriors."""
        values = self._valid(descriptors).values
        _, n_gaussians, n_dims = self.shape
        points = np.empty((len(chosen), n_dims), np.float32)
        survivors = np.empty((-(-len(chosen) // mixture.BLOCK), n_gaussians), np.int64)
        shares = [np.empty(0, np.float32)]
        step = max(1, _POSTERIORS_AT_ONCE // (n_gaussians * mixture.BLOCK)) * mixture.BLOCK
        for start in range(0, len(chosen), step):
            run = slice(start, start + step)
            gathered = values.take(chosen[run], axis=0)
            if len(self._axes):
                projection.project(gathered, self._axes, points[run])
            else:
                points[run] = gathered
            blocks = survivors[start // mixture.BLOCK : (start + step) // mixture.BLOCK]
            shares.append(mixture.posteriors(points[run], *self._packed[:3], cutoff, blocks))
        return Posteriors(points, survivors, np.concatenate(shares))

    def normalise(self, sums: Array, length: float, out: Array) -> None:
        """Fill float32 `out` with the Fisher vector, at this length, for flat `sums`."""
        weights = self.mixture.gaussians.weights
        fisher.normalise(sums.reshape(self.shape), weights, self.settings.power, length, out)

    def _valid(self, descriptors: Descriptors) -> Descriptors:
        """Check what a descriptor has given, which may be anyone's, since kernels do not."""
        values, _, is_counted = descriptors
        is_plain = values.dtype == np.float32 and values.flags.c_contiguous
        if not is_plain or values.shape[1:] != (self.descriptor_length,):
            raise ValueError(
                f"descriptors must be contiguous float32 of shape (n, {self.descriptor_length}), "
                f"as they were in training, not {values.dtype} of shape {values.shape}"
            )
        if is_counted is not None:
            valid_array("is_counted", is_counted, bool, len(values), finite=False)
        return descriptors


# Each living mixture's last vocabulary, with a copy of all that it was made from.
_LAID_OUT = weakref.WeakKeyDictionary[FittedMixture, tuple[object, Vocabulary]]()


def vocabulary_of(
    gmm: FittedMixture, settings: FisherSettings, axes: Array | None = None
) -> Vocabulary:
    """Check a mixture and lay it out, unless it is unchanged. That is dear beside a small image."""
    arrays = map(np.asarray, (gmm.weights_, gmm.means_, gmm.covariances_, axes))
    made_from = settings, [(array.shape, array.dtype, array.tobytes()) for array in arrays]
    last = _LAID_OUT.get(gmm)
    if last is None or last[0] != made_from:
        # Copies, so that nothing here holds open a file that the mixture is mapped from.
        gaussians = Gaussians(*map(np.array, valid_gaussians(gmm)))
        last = _LAID_OUT[gmm] = made_from, Vocabulary(gaussians, settings, axes)
    return last[1]


@functools.lru_cache(maxsize=256)
def _runs(grids: tuple[Grid, ...], n_values: int) -> Array:
    """The size and the weight of each grid."""
    if sum(grid.size for grid in grids) != n_values:
        raise ValueError(f"the descriptors' grids do not have {n_values} places")
    return np.array([(grid.size, grid.weight) for grid in grids], np.float64).reshape(-1, 2)
