"""What an index makes of feature vectors before it stores them."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from ..checks import valid_array, valid_generator, valid_vectors
from ..encoding.pca import eigenvectors
from ..features.models import fit_vectors, vector_batches, widen_scale
from ..kernels.pairwise import gram, inner_products
from ..sampling import balanced_subset
from ..streaming.sequences import ImageSequence
from ..typing import Array, Seed

_LENGTH = 256
_MAX_IMAGES = 1536
_IMAGES_PER_COMPONENT = 4


class Compactor(BaseEstimator):
    """Projects vectors to 256 values, and scales them to length 1.

    The first values are principal components, as many as the images can support. Random ones make
    up the rest, so that an index begun with a few images can still tell later ones apart.
    """

    def __init__(self, random_state: Seed = 0) -> None:
        self.random_state = random_state

    def fit_images(self, features: Any, images: ImageSequence, y: Array | None) -> Array:
        """Fit `features` and the projection on a bounded sample. Return every short vector."""
        generator = valid_generator(self.random_state)
        chosen = balanced_subset(len(images), y, _MAX_IMAGES, generator)
        sample = fit_vectors(features, images[chosen], None if y is None else y[chosen])
        self._fit(valid_vectors("features", sample), generator)
        short = np.empty((len(images), _LENGTH), np.float32)
        short[chosen] = self.transform(sample)
        if len(rest := np.delete(np.arange(len(images)), chosen)):
            widen_scale(features, images[rest])
            batches = vector_batches(features, images[rest], "Indexing", self.transform)
            short[rest] = np.concatenate([*batches])
        return short

    def _fit(self, vectors: Array, generator: np.random.Generator) -> None:
        # Short of the mean, so that no vector is left with no direction.
        self.centre_ = (vectors.sum(axis=0, dtype=np.float64) / (len(vectors) + 1)).astype(
            np.float32
        )
        vectors = vectors - self.centre_

        count = min(_LENGTH, len(vectors) // _IMAGES_PER_COMPONENT)
        values, mixes = eigenvectors(gram(vectors), count)
        is_real = values > 1e-6 * values.max(initial=0)
        mixes = (mixes[is_real] / np.sqrt(values[is_real])[:, None]).astype(np.float32)
        axes = inner_products(mixes, np.ascontiguousarray(vectors.T))
        extras = generator.standard_normal((_LENGTH - len(axes), vectors.shape[1]), np.float32)
        if len(axes):
            extras -= inner_products(inner_products(extras, axes), np.ascontiguousarray(axes.T))
        self.axes_ = np.vstack([axes, extras / np.float32(_LENGTH**0.5)])

    def transform(self, vectors: Any) -> Array:
        centred = valid_vectors("features", vectors, len(self.centre_)) - self.centre_
        short = inner_products(centred, self.axes_)
        return short / np.maximum(np.linalg.norm(short, axis=1, keepdims=True), np.float32(1e-30))

    def check_state(self, n_features: int) -> int:
        """Check the stored arrays, and return the length of a short vector."""
        valid_array("centre_", self.centre_, np.float32, n_features)
        return len(valid_array("axes_", self.axes_, np.float32, None, n_features))


class ColumnScaler(BaseEstimator):
    """Gives statistics in unlike units the same spread, so that none rules the distance."""

    def fit(self, vectors: Array) -> Self:
        spread, size = vectors.std(axis=0, dtype=np.float64), np.abs(vectors).max(axis=0)
        self.factors_ = (1 / np.where(spread > 1e-6 * size, spread, np.maximum(size, 1))).astype(
            "f4"
        )
        return self

    def transform(self, vectors: Any) -> Array:
        return valid_vectors("features", vectors, len(self.factors_)) * self.factors_

    def check_state(self, n_features: int) -> int:
        return len(valid_array("factors_", self.factors_, np.float32, n_features))
