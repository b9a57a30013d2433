"""What an index makes of feature vectors before it stores them."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from ..checks import valid_array, valid_generator, valid_vectors
from ..encoding.linear_algebra import eigenvectors
from ..features.feature_model import fit_vectors, vector_batches, widen_scale
from ..features.protocol import TextureTransformer
from ..kernels.pairwise import gram, inner_products
from ..sampling import balanced_subset
from ..streaming.sequences import ImageSequence
from ..typing import Array, Seed

_LENGTH = 256  # 1 KiB an image, so that a million fit in memory.
_IMAGES_PER_COMPONENT = 4  # With fewer, an axis would fit these images and not later ones.
_MAX_IMAGES = 1536  # Enough for every component, and it bounds the long vectors in memory.
_ROUNDING = 1e-6  # A smaller share of a float32 value is noise.
_LEAST_NORM = np.float32(1e-30)  # A vector of zeros stays as it is.


class Compactor(BaseEstimator):
    """Projects vectors to 256 values, and scales them to length 1.

    The first values are principal components, as many as the images can support. Random ones make
    up the rest, so that an index begun with a few images can still tell later ones apart.
    """

    def __init__(self, random_state: Seed = 0) -> None:
        self.random_state = random_state

    def fit_images(
        self, features: TextureTransformer, images: ImageSequence, y: Array | None
    ) -> Array:
        """Fit `features` and the projection on a bounded sample. Return every short vector."""
        generator = valid_generator(self.random_state)
        chosen = balanced_subset(len(images), y, _MAX_IMAGES, generator)
        sample = fit_vectors(features, images[chosen], None if y is None else y[chosen])
        self._fit(valid_vectors("features", sample), generator)
        short = np.empty((len(images), _LENGTH), np.float32)
        short[chosen] = self.transform(sample)
        rest = np.delete(np.arange(len(images)), chosen)
        if len(rest):
            widen_scale(features, images[rest])
            batches = vector_batches(features, images[rest], "Indexing", self.transform)
            short[rest] = np.concatenate(list(batches))
        return short

    def _fit(self, vectors: Array, generator: np.random.Generator) -> None:
        # Short of the mean, so that no vector is left with no direction.
        total = vectors.sum(axis=0, dtype=np.float64)
        self.centre_ = (total / (len(vectors) + 1)).astype(np.float32)
        principal = _principal_axes(vectors - self.centre_)

        shape = (_LENGTH - len(principal), vectors.shape[1])
        random = generator.standard_normal(shape, np.float32)
        if len(principal):  # They keep only what the principal axes miss.
            overlaps = inner_products(random, principal)
            random -= inner_products(overlaps, np.ascontiguousarray(principal.T))
        self.axes_ = np.vstack([principal, random / np.float32(_LENGTH**0.5)])

    def transform(self, vectors: object) -> Array:
        centred = valid_vectors("features", vectors, len(self.centre_)) - self.centre_
        short = inner_products(centred, self.axes_)
        return short / np.maximum(np.linalg.norm(short, axis=1, keepdims=True), _LEAST_NORM)

    def check_state(self, n_features: int) -> int:
        """Check the stored arrays, and return the length of a short vector."""
        valid_array("centre_", self.centre_, np.float32, n_features)
        return len(valid_array("axes_", self.axes_, np.float32, None, n_features))


def _principal_axes(centred: Array) -> Array:
    """From the Gram matrix, since there are far fewer vectors than columns."""
    n_axes = min(_LENGTH, len(centred) // _IMAGES_PER_COMPONENT)
    eigenvalues, mixes = eigenvectors(gram(centred), n_axes)
    is_real = eigenvalues > _ROUNDING * eigenvalues.max(initial=0)
    mixes = mixes[is_real] / np.sqrt(eigenvalues[is_real])[:, None]
    return inner_products(mixes.astype(np.float32), np.ascontiguousarray(centred.T))


class ColumnScaler(BaseEstimator):
    """Gives statistics in unlike units the same spread, so that none rules the distance."""

    def fit(self, vectors: Array) -> Self:
        spread = vectors.std(axis=0, dtype=np.float64)
        size = np.abs(vectors).max(axis=0)
        # A column that is constant so far is scaled by its size, as later images may vary in it.
        units = np.where(spread > _ROUNDING * size, spread, np.maximum(size, 1))
        self.factors_ = (1 / units).astype(np.float32)
        return self

    def transform(self, vectors: object) -> Array:
        return valid_vectors("features", vectors, len(self.factors_)) * self.factors_

    def check_state(self, n_features: int) -> int:
        return len(valid_array("factors_", self.factors_, np.float32, n_features))
