"""How like the training images an image is, and how far its probabilities can then be trusted.

Each class keeps a few examples. An image's *strangeness* is the logarithm of how much of its vector
the examples of its predicted class leave unexplained: the variance of a Gaussian process there. It
is measured from the class's own usual value, since some classes are far more varied than others.
Held-out training images then say how rare such a strangeness is.
"""

from typing import Self

import numpy as np
from scipy.sparse import issparse
from scipy.special import stdtr
from sklearn.base import BaseEstimator

from ..checks import valid_array, valid_choice, valid_number
from ..encoding.linear_algebra import one_blas_thread
from ..kernels.pairwise import gram, inner_products
from ..sampling import balanced_subset
from ..typing import Array
from .folds import held_out_folds
from .scaling import SCALINGS, column_scales, rooted

UNFAMILIAR = 0.01  # A familiarity under this is flagged.

_SKETCH_LENGTH = 4096  # Folding unit vectors to this moves their products by about 0.02.
# Examples are shared among the classes, within these limits for one. They take 8 MiB at most,
# unless there are over 128 classes.
_EXAMPLES = 512
_FEWEST_EXAMPLES = 4
_MOST_EXAMPLES = 48
_HELD_OUT = 2048  # Enough to place one in a hundred.
_MOST_HELD_OUT = 256  # Of one class, if all are of a size.
_FOLDS = 10  # So that a few images are held out one at a time.

_WIDTH = 1.5  # Of the Gaussian kernel, in mean squared distances. Wider told strangers no better.
_NOISE = 0.05  # Added to each example's own product, so that near-duplicates do not overfit.
_LEAST_UNEXPLAINED = 1e-5  # Less is rounding.
_FAR = 1e6  # Scaled values are clipped here, where nothing is explained, and squares are finite.

# Few images cannot show a tail of one in a hundred, so Student's t counts as so many more.
_WEIGHT_OF_T = 50
_USUAL_SPREAD = 0.15  # Of strangeness. It counts as one image, so that three or four can be used.
_FEWEST_FOR_SPREAD = 3  # Two images, each held out from the other, are always equally strange.

# Trust is 63% at this familiarity, and 90% at 2.3 times it. Few other things reach that.
_TRUST_SCALE = 0.1
_LEAST_TRUST = 1e-3  # So that the likeliest class stays the likeliest.


class Familiarity(BaseEstimator):
    """Ranks new vectors among held-out training vectors. `scaling` is that of `LinearSVM`."""

    def __init__(self, scaling: str | None = None) -> None:
        self.scaling = scaling

    def fit(self, vectors: Array, numbers: Array, groups: Array | None) -> Self:
        """Learn from vectors, their class numbers from 0, and any groups to hold out whole."""
        generator = np.random.default_rng(0)
        n_classes = int(numbers.max()) + 1
        n_examples = int(np.clip(_EXAMPLES // n_classes, _FEWEST_EXAMPLES, _MOST_EXAMPLES))
        size = int(np.clip(_HELD_OUT, 2 * n_examples * n_classes, _MOST_HELD_OUT * n_classes))
        chosen = generator.permutation(balanced_subset(len(numbers), numbers, size, generator))
        numbers = numbers[chosen]
        sketches = self._fit_sketch(_as_rows(vectors[chosen]), generator)
        own_groups = None if groups is None else groups[chosen]
        folds = held_out_folds(sketches, np.arange(len(chosen)), numbers, own_groups, _FOLDS)

        examples = []
        whiteners = np.zeros((n_classes, n_examples, n_examples))
        held_out = []
        with one_blas_thread():
            for number in range(n_classes):
                members = np.flatnonzero(numbers == number)
                products = gram(sketches[members])
                likeness = self._likeness(products, products.diagonal(), products.diagonal())
                count = min(n_examples, len(members))
                examples.append(sketches[members[:count]])
                whiteners[number, :count, :count] = _whitener(likeness[:count, :count])
                held_out.append(_held_out_strangeness(likeness, folds[members], n_examples))

        self.examples_ = np.vstack(examples)
        self.squared_lengths_ = _squared_lengths(self.examples_)
        self.starts_ = np.cumsum([0, *map(len, examples)], dtype=np.int64)
        self.whiteners_ = whiteners
        self._fit_ranks(held_out)
        return self

    def _fit_sketch(self, rows: Array, generator: np.random.Generator) -> Array:
        centre, factors = column_scales(rooted(rows, self.scaling), self.scaling)
        self.centre_ = centre
        self.factors_ = factors * generator.choice(np.array([-1, 1], np.float32), len(factors))
        sketches = self._sketch(rows)
        mean_squared_distance = 2 * sketches.var(axis=0, dtype=np.float64).sum()
        self.width_ = float(_WIDTH * mean_squared_distance) or 1.0
        return sketches

    def _fit_ranks(self, held_out: list[Array]) -> None:
        """Learn each class's usual strangeness, and how far new images stray from it."""
        means = [values.mean() for values in held_out if len(values)]
        fallback = np.median(means) if means else 0.0  # No image is stranger than 0.
        self.usual_ = np.array([values.mean() if len(values) else fallback for values in held_out])

        strays = [np.empty(0)]
        for values in held_out:
            if len(values) >= _FEWEST_FOR_SPREAD:
                # These helped to set the mean, so new images stray further from it.
                stretch = ((len(values) + 1) / (len(values) - 1)) ** 0.5
                strays.append((values - values.mean()) * stretch)
        self.strays_ = np.sort(np.concatenate(strays))

    def rank(self, vectors: Array, numbers: Array) -> Array:
        """The familiarity of each vector, given the number of its predicted class."""
        sketches = self._sketch(_as_rows(vectors))
        lengths = _squared_lengths(sketches)
        strays = np.empty(len(numbers))
        for number in np.unique(numbers):
            rows = np.flatnonzero(numbers == number)
            own = slice(*self.starts_[number : number + 2])
            products = inner_products(sketches[rows], self.examples_[own])
            likeness = self._likeness(products, lengths[rows], self.squared_lengths_[own])
            count = own.stop - own.start
            strangeness = _strangeness(likeness, self.whiteners_[number, :count, :count])
            strays[rows] = strangeness - self.usual_[number]

        n_held_out = len(self.strays_)
        n_stranger = n_held_out - self.strays_.searchsorted(strays - _LEAST_UNEXPLAINED)
        variance = (np.square(self.strays_).sum() + _USUAL_SPREAD**2) / (n_held_out + 1)
        freedom = max(n_held_out - len(self.usual_), 0) + 1
        tail = stdtr(freedom, -strays / variance**0.5)
        return (n_stranger + _WEIGHT_OF_T * tail) / (n_held_out + _WEIGHT_OF_T)

    def _sketch(self, rows: Array) -> Array:
        """Scale the rows, and fold long ones. Random signs keep their distances through that."""
        with np.errstate(over="ignore"):
            scaled = (rooted(rows, self.scaling) - self.centre_) * self.factors_
        scaled = np.nan_to_num(scaled, copy=False).clip(-_FAR, _FAR, out=scaled)
        sketches = scaled[:, :_SKETCH_LENGTH].copy()
        for start in range(_SKETCH_LENGTH, scaled.shape[1], _SKETCH_LENGTH):
            piece = scaled[:, start : start + _SKETCH_LENGTH]
            sketches[:, : piece.shape[1]] += piece
        return sketches

    def _likeness(self, products: Array, row_lengths: Array, column_lengths: Array) -> Array:
        """The Gaussian kernel, from inner products and squared lengths."""
        distances = row_lengths[:, None] + column_lengths - 2 * products.astype(np.float64)
        return np.exp(-distances.clip(min=0) / self.width_)

    def check_state(self, n_features: int, n_classes: int) -> None:
        valid_choice("scaling", self.scaling, SCALINGS)
        valid_number("width_", self.width_, 0, above=True)
        valid_array("centre_", self.centre_, np.float32, n_features)
        valid_array("factors_", self.factors_, np.float32, n_features)
        valid_array("usual_", self.usual_, np.float64, n_classes)
        valid_array("strays_", self.strays_, np.float64, None)
        starts = valid_array("starts_", self.starts_, np.int64, n_classes + 1)
        length = min(n_features, _SKETCH_LENGTH)
        valid_array("examples_", self.examples_, np.float32, starts[-1], length)
        valid_array("squared_lengths_", self.squared_lengths_, np.float64, starts[-1])
        side = self.whiteners_.shape[-1]
        valid_array("whiteners_", self.whiteners_, np.float64, n_classes, side, side)
        counts = np.diff(starts)
        if starts[0] or counts.min() < 1 or counts.max() > side:
            raise ValueError("starts_ does not match examples_")


def flattened(probabilities: Array, familiarity: Array) -> Array:
    """Move each row towards even odds, as far as its image may be of none of the classes."""
    trust = np.maximum(-np.expm1(-familiarity / _TRUST_SCALE), _LEAST_TRUST)[:, None]
    return trust * probabilities + (1 - trust) / probabilities.shape[1]


def _as_rows(vectors: Array) -> Array:
    """Plain float32 rows. Another library's features may be sparse, or have gaps."""
    dense = vectors.toarray() if issparse(vectors) else vectors  # type: ignore[attr-defined]
    return np.nan_to_num(np.asarray(dense, np.float32).reshape(len(dense), -1))


def _squared_lengths(rows: Array) -> Array:
    return np.einsum("ij,ij->i", rows, rows, dtype=np.float64)


def _whitener(likeness: Array) -> Array:
    """What makes examples, with this likeness to each other, independent."""
    return np.linalg.inv(np.linalg.cholesky(likeness + _NOISE * np.eye(len(likeness))))


def _strangeness(likeness: Array, whitener: Array) -> Array:
    """Of each row, from its likeness to the examples."""
    explained = np.square(np.einsum("ij,kj->ik", likeness, whitener)).sum(axis=1)
    return np.log((1 - explained).clip(min=_LEAST_UNEXPLAINED))


def _held_out_strangeness(likeness: Array, folds: Array, n_examples: int) -> Array:
    """Of one class's vectors, each against examples from the other folds."""
    found = [np.empty(0)]
    for fold in np.unique(folds):
        examples = np.flatnonzero(folds != fold)[:n_examples]
        if len(examples):
            whitener = _whitener(likeness[np.ix_(examples, examples)])
            found.append(_strangeness(likeness[folds == fold][:, examples], whitener))
    return np.concatenate(found)
