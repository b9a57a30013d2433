"""What an index makes of feature vectors before it stores them."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from ..checks import valid_array, valid_generator, valid_vectors
from ..classify.copy_trial import CopyTrial
from ..encoding.linear_algebra import eigenvectors
from ..encoding.terms import check_shapes, evened
from ..features.feature_model import fit_vectors, vector_batches, widen_scale
from ..features.protocol import TextureTransformer
from ..features.shifted_copies import shifted_copies
from ..kernels.pairwise import gram, inner_products
from ..sampling import balanced_subset
from ..streaming.sequences import ImageSequence
from ..typing import Array, Seed

_LENGTH = 256  # 1 KiB an image, so that a million fit in memory.
_MOST_PRINCIPAL = 176  # The random rest tell an image from others of its own kind.
_IMAGES_PER_COMPONENT = 4  # With fewer, an axis would fit these images and not later ones.
_MAX_IMAGES = 1536  # Enough for every component, and it bounds the long vectors in memory.
_ROUNDING = 1e-6  # A smaller share of a float32 value is noise.
_LEAST_NORM = np.float32(1e-30)  # A vector of zeros stays as it is.

_COPIES = 288  # More found no more originals.
_DAMPING = 4.0  # Of the copies' moves. More costs precision, since classes differ along them too.


class Compactor(BaseEstimator):
    """Projects vectors to 256 values, and scales them to length 1.

    The first values are principal components, as many as the images can support. Random ones make
    up the rest, so that an index begun with a few images can still tell later ones apart.

    For the default features, two steps come first. Each Gaussian's terms are brought to about one
    length, so that a pattern that fills an image does not drown the rest. And the directions in
    which blur, exposure and the like move vectors are damped.
    """

    term_shapes_: Array | None = None  # (parts, 2): each one's Gaussians and dimensions.

    def __init__(self, random_state: Seed = 0) -> None:
        self.random_state = random_state

    def fit_images(
        self, features: TextureTransformer, images: ImageSequence, y: Array | None
    ) -> Array:
        """Fit `features` and the projection on a bounded sample. Return every short vector."""
        generator = valid_generator(self.random_state)
        chosen = balanced_subset(len(images), y, _MAX_IMAGES, generator)
        labels = None if y is None else y[chosen]
        sample = valid_vectors("features", fit_vectors(features, images[chosen], labels))
        self.term_shapes_ = features.term_shapes()
        moves = np.empty((0, sample.shape[1]), np.float32)
        if features.trains_on_shifts:
            copies = shifted_copies(features, images[chosen], sample, labels, _COPIES, generator)
            if labels is not None and len(copies.sources):
                _, numbers = np.unique(labels, return_inverse=True)
                copies = copies.kept(CopyTrial(sample, numbers, copies).harmless_copies())
            moves = self._evened(copies.vectors) - self._evened(sample[copies.sources])
        self._fit(self._evened(sample), _Damper(moves), generator)

        short = np.empty((len(images), _LENGTH), np.float32)
        short[chosen] = self.transform(sample)
        rest = np.delete(np.arange(len(images)), chosen)
        if len(rest):
            widen_scale(features, images[rest])
            batches = vector_batches(features, images[rest], "Indexing", self.transform)
            short[rest] = np.concatenate(list(batches))
        return short

    def _fit(self, vectors: Array, damp: _Damper, generator: np.random.Generator) -> None:
        # Short of the mean, so that no vector is left with no direction.
        total = vectors.sum(axis=0, dtype=np.float64)
        self.centre_ = (total / (len(vectors) + 1)).astype(np.float32)
        n_principal = min(_MOST_PRINCIPAL, len(vectors) // _IMAGES_PER_COMPONENT)
        principal, _ = _directions(damp(vectors - self.centre_), n_principal)

        shape = (_LENGTH - len(principal), vectors.shape[1])
        random = generator.standard_normal(shape, np.float32)
        if len(principal):  # They keep only what the principal axes miss.
            overlaps = inner_products(random, principal)
            random -= inner_products(overlaps, np.ascontiguousarray(principal.T))
        self.axes_ = damp(np.vstack([principal, random / np.float32(_LENGTH**0.5)]))

    def _evened(self, vectors: Array) -> Array:
        return vectors if self.term_shapes_ is None else evened(vectors, self.term_shapes_)

    def transform(self, vectors: object) -> Array:
        vectors = valid_vectors("features", vectors, len(self.centre_))
        centred = self._evened(vectors) - self.centre_
        short = inner_products(centred, self.axes_)
        return short / np.maximum(np.linalg.norm(short, axis=1, keepdims=True), _LEAST_NORM)

    def check_state(self, n_features: int) -> int:
        """Check the stored arrays, and return the length of a short vector."""
        valid_array("centre_", self.centre_, np.float32, n_features)
        check_shapes(self.term_shapes_, n_features)
        return len(valid_array("axes_", self.axes_, np.float32, None, n_features))


class _Damper:
    """Multiplies rows by (1 + damping · MᵀM)^−½, where the rows of M are moves to be ignored."""

    def __init__(self, moves: Array) -> None:
        self._directions = moves
        if len(moves):
            self._directions, energies = _directions(moves, len(moves))
            self._losses = (1 - (1 + _DAMPING * energies) ** -0.5).astype(np.float32)

    def __call__(self, rows: Array) -> Array:
        """Damp the rows in place, and return them."""
        if len(self._directions):
            along = inner_products(rows, self._directions) * self._losses
            rows -= inner_products(along, np.ascontiguousarray(self._directions.T))
        return rows


def _directions(rows: Array, count: int) -> tuple[Array, Array]:
    """Up to `count` unit directions in which the rows have most energy, and those energies.

    They come from the Gram matrix, since there are far fewer rows than columns.
    """
    energies, mixes = eigenvectors(gram(rows), count)
    is_real = energies > _ROUNDING * energies.max(initial=0)
    mixes = mixes[is_real] / np.sqrt(energies[is_real])[:, None]
    return inner_products(mixes.astype(np.float32), np.ascontiguousarray(rows.T)), energies[is_real]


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
