"""How like the training images an image is, and how far its probabilities can then be trusted.

Each class keeps a few examples. An image's *strangeness* is the logarithm of how much of its vector
the examples of its predicted class leave unexplained: the variance of a Gaussian process there. It
is measured from the class's own usual value, since some classes are far more varied than others.
Held-out training images then say how rare such a strangeness is.

The Fisher vectors of small images are noisy, so that a stranger's can lie as near as any. What then
gives it away is how ill the vocabulary suits it, and that adds to its strangeness.
"""

from typing import Self

import numpy as np
from scipy.special import stdtr
from sklearn.base import BaseEstimator

from ..checks import valid_array, valid_choice, valid_number
from ..encoding.linear_algebra import one_blas_thread
from ..encoding.terms import check_shapes, misfits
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
_ROUNDING = 1e-5  # Of float32 sums.
_FAR = 1e6  # Scaled values are clipped here, where nothing is explained, and squares are finite.

# Few images cannot show a tail of one in a hundred, so Student's t counts as so many more.
_WEIGHT_OF_T = 50
_USUAL_SPREAD = 0.15  # Of strangeness. It counts as one image, so that three or four can be used.
_FEWEST_FOR_SPREAD = 3  # Two images, each held out from the other, are always equally strange.

_USUAL_MISFIT = 2.0  # In spreads. The vocabulary suits its own images better than new ones.
_SPREAD_BETWEEN = 0.15  # The share of misfits' spread between classes that any one is allowed.

# Trust is 63% at this familiarity, and 90% at 2.3 times it. Few other things reach that.
_TRUST_SCALE = 0.12
_LEAST_TRUST = 1e-3  # So that the likeliest class stays the likeliest.


class Familiarity(BaseEstimator):
    """Ranks new vectors among held-out training vectors. `scaling` is that of `LinearSVM`."""

    def __init__(self, scaling: str | None = None) -> None:
        self.scaling = scaling

    def fit(
        self, vectors: Array, numbers: Array, groups: Array | None, term_shapes: Array | None
    ) -> Self:
        """Learn from vectors, their class numbers from 0, and any groups to hold out whole."""
        generator = np.random.default_rng(0)
        n_classes = int(numbers.max()) + 1
        n_examples = int(np.clip(_EXAMPLES // n_classes, _FEWEST_EXAMPLES, _MOST_EXAMPLES))
        size = int(np.clip(_HELD_OUT, 2 * n_examples * n_classes, _MOST_HELD_OUT * n_classes))
        chosen = generator.permutation(balanced_subset(len(numbers), numbers, size, generator))
        numbers = numbers[chosen]
        rows = _as_rows(np.asarray(vectors)[chosen])
        sketches = self._fit_sketch(rows, generator)
        own_groups = None if groups is None else groups[chosen]
        folds = held_out_folds(sketches, np.arange(len(chosen)), numbers, own_groups, _FOLDS)

        examples = []
        whiteners = np.zeros((n_classes, n_examples, n_examples))
        held_out = np.empty(len(chosen))
        with one_blas_thread():
            for number in range(n_classes):
                members = np.flatnonzero(numbers == number)
                products = gram(sketches[members])
                likeness = self._likeness(products, products.diagonal(), products.diagonal())
                count = min(n_examples, len(members))
                examples.append(sketches[members[:count]])
                whiteners[number, :count, :count] = _whitener(likeness[:count, :count])
                held_out[members] = _held_out_strangeness(likeness, folds[members], n_examples)

        self.examples_ = np.vstack(examples)
        self.squared_lengths_ = _squared_lengths(self.examples_)
        self.starts_ = np.cumsum([0, *map(len, examples)], dtype=np.int64)
        self.whiteners_ = whiteners
        self._fit_misfits(rows, numbers, term_shapes)
        self._fit_ranks(held_out, numbers, self._excess_misfit(rows, numbers))
        return self

    def _fit_sketch(self, rows: Array, generator: np.random.Generator) -> Array:
        centre, factors = column_scales(rooted(rows, self.scaling), self.scaling)
        self.centre_ = centre
        self.factors_ = factors * generator.choice(np.array([-1, 1], np.float32), len(factors))
        sketches = self._sketch(rows)
        mean_squared_distance = 2 * sketches.var(axis=0, dtype=np.float64).sum()
        self.width_ = float(_WIDTH * mean_squared_distance) or 1.0
        return sketches

    def _fit_misfits(self, rows: Array, numbers: Array, term_shapes: Array | None) -> None:
        self.term_shapes_ = term_shapes
        if term_shapes is None:
            return
        signs = misfits(rows, term_shapes)
        usual = np.array([signs[numbers == one].mean(axis=0) for one in np.unique(numbers)])
        between = usual.var(axis=0)
        # The spread between classes counts as one image, so that one to a class can be used.
        freedom = len(rows) - len(usual)
        within = (np.square(signs - usual[numbers]).sum(axis=0) + between) / (freedom + 1)
        self.usual_misfits_ = usual
        self.misfit_spreads_ = np.sqrt(within + _SPREAD_BETWEEN**2 * between) + _ROUNDING

    def _fit_ranks(self, held_out: Array, numbers: Array, excess_misfit: Array) -> None:
        """Learn each class's usual strangeness, and how far new images stray from it."""
        is_known = ~np.isnan(held_out)
        n_classes = len(self.whiteners_)
        counts = np.bincount(numbers[is_known], minlength=n_classes)
        means = np.bincount(numbers[is_known], held_out[is_known], n_classes) / counts.clip(min=1)
        fallback = np.median(means[counts > 0]) if counts.any() else 0.0  # None is stranger than 0.
        self.usual_ = np.where(counts > 0, means, fallback)

        is_ranked = is_known & (counts[numbers] >= _FEWEST_FOR_SPREAD)
        sizes = counts[numbers[is_ranked]]
        # These helped to set their class's mean, so new images stray further from it.
        strays = (held_out - self.usual_[numbers])[is_ranked] * np.sqrt((sizes + 1) / (sizes - 1))
        variance = (np.square(strays).sum() + _USUAL_SPREAD**2) / (len(strays) + 1)
        self.spread_ = float(variance**0.5)
        self.strays_ = np.sort(strays + self.spread_ * excess_misfit[is_ranked])
        self.n_held_out_ = len(strays)

    def rank(self, vectors: Array, numbers: Array, smallness: Array | float = 1.0) -> Array:
        """The familiarity of each vector, given the number of its predicted class.

        `smallness` is how many times smaller in area their images are than the training images.
        Their vectors are noisier for it, which is allowed for.
        """
        noisiness = np.broadcast_to(np.maximum(smallness, 1), len(numbers))
        vectors = _as_rows(vectors)
        sketches = self._sketch(vectors)
        lengths = _squared_lengths(sketches)
        strays = np.empty(len(numbers))
        for number in np.unique(numbers):
            rows = np.flatnonzero(numbers == number)
            own = slice(*self.starts_[number : number + 2])
            products = inner_products(sketches[rows], self.examples_[own])
            likeness = self._likeness(products, lengths[rows], self.squared_lengths_[own])
            count = own.stop - own.start
            whitener = self.whiteners_[number, :count, :count]
            strays[rows] = _strangeness(likeness, whitener, noisiness[rows]) - self.usual_[number]
        strays += self.spread_ * self._excess_misfit(vectors, numbers, noisiness)

        n_held_out = self.n_held_out_
        n_stranger = n_held_out - self.strays_.searchsorted(strays - _ROUNDING)
        freedom = max(n_held_out - len(self.usual_), 0) + 1
        tail = stdtr(freedom, -strays / self.spread_)
        return (n_stranger + _WEIGHT_OF_T * tail) / (n_held_out + _WEIGHT_OF_T)

    def _excess_misfit(self, rows: Array, numbers: Array, noisiness: Array | float = 1.0) -> Array:
        """How much worse than usual the vocabulary suits each row's image, in spreads."""
        if self.term_shapes_ is None:
            return np.zeros(len(rows))
        offsets = misfits(rows, self.term_shapes_) - self.usual_misfits_[numbers]
        misfit = np.sqrt(np.square(offsets / self.misfit_spreads_).mean(axis=1))
        return (misfit / np.sqrt(noisiness) - _USUAL_MISFIT).clip(min=0)

    def _sketch(self, rows: Array) -> Array:
        """Scale the rows, and fold long ones. Random signs keep their distances through that."""
        centred = rooted(rows, self.scaling) - self.centre_ if self.scaling else rows
        with np.errstate(over="ignore"):
            scaled = centred * self.factors_
        sketches = scaled[:, :_SKETCH_LENGTH].copy()
        for start in range(_SKETCH_LENGTH, scaled.shape[1], _SKETCH_LENGTH):
            piece = scaled[:, start : start + _SKETCH_LENGTH]
            sketches[:, : piece.shape[1]] += piece
        return np.nan_to_num(sketches, copy=False).clip(-_FAR, _FAR)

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
        valid_number("spread_", self.spread_, 0, above=True)
        check_shapes(self.term_shapes_, n_features)
        if self.term_shapes_ is not None:
            n_signs = self.term_shapes_.size
            valid_array("usual_misfits_", self.usual_misfits_, np.float64, n_classes, n_signs)
            valid_array("misfit_spreads_", self.misfit_spreads_, np.float64, n_signs)
        valid_array("strays_", self.strays_, np.float64, self.n_held_out_)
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


def can_rank(vectors: object) -> bool:
    """Whether features are dense numbers. Another library's may be sparse, ragged or text."""
    try:
        return np.asarray(vectors).dtype.kind in "biuf"
    except ValueError:
        return False


def _as_rows(vectors: Array) -> Array:
    """Plain float32 rows, with 0 for any gap in another library's features."""
    rows = np.asarray(vectors, np.float32).reshape(len(vectors), -1)
    return rows if np.isfinite(rows).all() else np.nan_to_num(rows, posinf=0, neginf=0)


def _squared_lengths(rows: Array) -> Array:
    return np.einsum("ij,ij->i", rows, rows, dtype=np.float64)


def _whitener(likeness: Array) -> Array:
    """What makes examples, with this likeness to each other, independent."""
    return np.linalg.inv(np.linalg.cholesky(likeness + _NOISE * np.eye(len(likeness))))


def _strangeness(likeness: Array, whitener: Array, noisiness: Array | float = 1.0) -> Array:
    """Of each row, from its likeness to the examples. It is as if it were no noisier than they."""
    explained = np.square(np.einsum("ij,kj->ik", likeness, whitener)).sum(axis=1)
    unexplained = (1 - explained).clip(min=_ROUNDING)
    return np.log(unexplained / (unexplained + noisiness * explained))


def _held_out_strangeness(likeness: Array, folds: Array, n_examples: int) -> Array:
    """Of one class's vectors, each against examples from the other folds. NaN if there are none."""
    found = np.full(len(folds), np.nan)
    for fold in np.unique(folds):
        examples = np.flatnonzero(folds != fold)[:n_examples]
        if len(examples):
            whitener = _whitener(likeness[np.ix_(examples, examples)])
            found[folds == fold] = _strangeness(likeness[folds == fold][:, examples], whitener)
    return found
