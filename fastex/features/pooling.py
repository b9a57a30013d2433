"""Pooling the embedding's descriptors into its vector."""

import numpy as np

from ..checks import Array, valid_array
from ..descriptors.multiscale.pyramid import band_rows
from ..descriptors.multiscale.walk import Walk
from ..encoding.gmm import DiagonalGMM
from ..encoding.moments import Mixture
from ..encoding.parameters import valid_gaussians
from ..image.checking import CheckedImage
from ..image.planes import counted_area
from ..kernels import fisher
from ..kernels.pairwise import inner_products
from ..kernels.runtime import sum_ranges

CUTOFF = 1e-3  # Smaller posteriors cost time, and change no accuracy.


class PartEncoder:
    """A fitted embedding, laid out for the kernels. Its *sums* are every part's moments, end to end."""

    def __init__(self, walk: Walk, gmms: dict[str, DiagonalGMM], axes: dict[str, Array]) -> None:
        self.walk, self._axes = walk, axes
        self.mixtures = {name: Mixture(valid_gaussians(gmm)) for name, gmm in gmms.items()}
        self.columns, self.length = {}, 0
        for name, part in walk.parts.items():
            n_gaussians, n_dims = self.mixtures[name].gaussians.means.shape
            if name in axes:
                valid_array(f"axes_[{name!r}]", axes[name], np.float32, n_dims, part.kind.length)
            elif n_dims != part.kind.length:
                raise ValueError(f"gmms_[{name!r}] does not match its descriptors")
            self.columns[name] = slice(self.length, self.length + 2 * n_gaussians * n_dims)
            self.length += 2 * n_gaussians * n_dims

    def describe(self, image: CheckedImage) -> Array:
        sparseness = self.walk.sparseness(counted_area(image))

        def band(top: int, bottom: int) -> Array:
            sums = np.zeros(self.length)
            for batch in self.walk.batches(image, top, bottom, sparseness):
                points = self.project(batch.name, batch.descriptors())
                moments = self.mixtures[batch.name].moments(points, CUTOFF)
                sums[self.columns[batch.name]] += batch.weight * moments.sums.reshape(-1)
            return sums

        sums = sum_ranges(band, image.shape[0], band_rows(image.shape[1]))
        if not all(sums[columns].any() for columns in self.columns.values()):
            raise self.walk.nothing_in(image)
        return self.finish(sums)

    def project(self, name: str, descriptors: Array) -> Array:
        return inner_products(descriptors, self._axes[name]) if name in self._axes else descriptors

    def finish(self, sums: Array) -> Array:
        out, total = (
            np.empty(self.length, np.float32),
            sum(p.share for p in self.walk.parts.values()),
        )
        for name, columns in self.columns.items():
            weights, means, _ = self.mixtures[name].gaussians
            fisher.normalise(sums[columns].reshape(2, *means.shape), weights, 0.5, out[columns])
            out[columns] *= (self.walk.parts[name].share / total) ** 0.5
        return out
