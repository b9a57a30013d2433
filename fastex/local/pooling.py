"""Pooling the embedding's descriptors into its vector."""

import numpy as np

from ..checks import valid_array
from ..encoding.gmm import DiagonalGMM
from ..encoding.moments import Mixture
from ..encoding.parameters import valid_gaussians
from ..features.default.pyramid import band_rows
from ..features.default.walk import Walk
from ..image.checked import CheckedImage
from ..image.pixels import counted_area
from ..image.window_grid import Windows
from ..kernels import fisher, projection
from ..kernels.runtime import sum_ranges
from ..typing import Array
from .sliding import Placed, window_vectors

CUTOFF = 1e-3  # Smaller posteriors cost time, and change no accuracy.

# With few training images, a Gaussian may fit one image exactly, and that image's terms for it are
# then zero. Stretching z makes the variance terms also say which Gaussians an image uses.
_STRETCH = 1.1


class PartEncoder:
    """A fitted embedding, laid out for the kernels. *Sums* are the parts' moments, end to end."""

    def __init__(self, walk: Walk, gmms: dict[str, DiagonalGMM], axes: dict[str, Array]) -> None:
        self.walk, self._axes = walk, {}
        self.mixtures = {
            name: Mixture(valid_gaussians(gmm), _STRETCH) for name, gmm in gmms.items()
        }
        self.columns, self.length = {}, 0
        for name, part in walk.parts.items():
            n_gaussians, n_dims = self.mixtures[name].gaussians.means.shape
            if name in axes:
                valid_array(f"axes_[{name!r}]", axes[name], np.float32, n_dims, part.kind.length)
                self._axes[name] = projection.pack(axes[name])
            elif n_dims != part.kind.length:
                raise ValueError(f"gmms_[{name!r}] does not match its descriptors")
            self.columns[name] = slice(self.length, self.length + 2 * n_gaussians * n_dims)
            self.length += 2 * n_gaussians * n_dims

    def describe(self, image: CheckedImage) -> Array:
        sparseness = self.walk.sparseness(counted_area(image))

        def band(top: int, bottom: int) -> Array:
            sums = np.zeros(self.length)
            for batch in self.walk.band_batches(image, top, bottom, sparseness):
                points = self._project(batch.name, batch.descriptors())
                moments = self.mixtures[batch.name].moments(points, CUTOFF)
                sums[self.columns[batch.name]] += batch.weight * moments.sums.reshape(-1)
            return sums

        sums = sum_ranges(band, image.shape[0], band_rows(image.shape[1]))
        if not all(sums[columns].any() for columns in self.columns.values()):
            raise self.walk.nothing_in(image)
        return self._finish(sums)

    def describe_windows(self, image: CheckedImage, windows: Windows, sparseness: float) -> Array:
        """Each window's vector, from the whole image's descriptors that lie inside it."""
        placed: dict[str, list[Placed]] = {name: [] for name in self.columns}
        corner = windows.top, windows.left
        for name, level, grids, weight in self.walk.batches(image, corner, None, sparseness):
            for grid in grids:
                points = self._project(name, grid.values.reshape(-1, grid.values.shape[3]))
                starts = np.indices(grid.values.shape[:3])[:2].reshape(2, -1, 1) * grid.step
                starts += np.reshape([grid.top, grid.left], (2, 1, 1))
                extents = (
                    (starts + np.array([0, self.walk.parts[name].kind.side])) / level.factor
                ).round(6)
                counts = ~np.isnan(points[:, 0] if name in self._axes else points.sum(axis=1))
                placed[name].append(
                    Placed(points[counts], extents[0, counts], extents[1, counts], weight)
                )

        rows, cols = windows.rows + windows.top, windows.cols + windows.left
        out = np.empty((*windows.shape, self.length), np.float32)
        for name, columns in self.columns.items():
            vectors = window_vectors(self.mixtures[name], placed[name], rows, cols, CUTOFF, 0.5)
            np.multiply(vectors, self._factor(name), out=out[..., columns])
        out[np.isnan(out[..., [one.start for one in self.columns.values()]]).any(axis=2)] = np.nan
        return out

    def _project(self, name: str, descriptors: Array) -> Array:
        if name not in self._axes:
            return descriptors
        out = np.empty((len(descriptors), self.mixtures[name].gaussians.means.shape[1]), np.float32)
        projection.project(descriptors, self._axes[name], out)
        return out

    def _factor(self, name: str) -> float:
        return (self.walk.parts[name].share / sum(p.share for p in self.walk.parts.values())) ** 0.5

    def _finish(self, sums: Array) -> Array:
        out = np.empty(self.length, np.float32)
        for name, columns in self.columns.items():
            weights, means, _ = self.mixtures[name].gaussians
            fisher.normalise(sums[columns].reshape(2, *means.shape), weights, 0.5, out[columns])
            out[columns] *= self._factor(name)
        return out
