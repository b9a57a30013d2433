"""A correction to an SVM's scores, for images that look blurred, dim or otherwise shifted.

It is a linear function that is near 0 for the training images, and that brings the scores of their
shifted copies back to theirs. It makes the SVM ignore fine detail and contrast, which costs a point
or more on clean images. So one more hyperplane, which parts the copies from their originals, says
how much of it each image gets.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator

from ..checks import valid_array, valid_number
from ..features.protocol import TextureTransformer
from ..features.shifted_copies import shifted_copies
from ..kernels.pairwise import inner_products
from ..streaming.sequences import ImageSequence
from ..typing import Array
from .copy_trial import CopyTrial
from .svm import LinearSVM
from .svm_calibration import fit_sharpness

# About as many copies as can be described in the time that the rest of training takes.
_LEAST_COPIES = 340
_COPIES_PER_IMAGE = 0.5
_MOST_COPIES = 1024

# Originals score about −1 on the last hyperplane, and copies 1. The correction grows between these.
_SURELY_CLEAN = -0.5
_SURELY_SHIFTED = 0.3
# Many images make the plain SVM better, and have few copies each. So past this many, an image must
# score up to this much more.
_MANY_IMAGES = 240
_MOST_RELUCTANCE = 0.3
_CAUTION = 0.8  # On its sharpness, since real shifts are not just those that it has seen.


class ShiftExpert(BaseEstimator):
    """A hyperplane that corrects each class's score, and then one that tells a shifted image."""

    def fit(self, svm: LinearSVM, trial: CopyTrial, is_used: Array, groups: Array | None) -> Self:
        solver, sources = trial.solver(is_used)
        scores = inner_products(solver.vectors, svm.coef_)
        is_copy = sources != np.arange(len(sources))
        corrections = solver.least_squares(scores[sources] - scores)
        gate = solver.for_classes(is_copy.astype(np.intp)).hyperplanes()
        self.coef_ = np.vstack([corrections.weights, gate.weights[1]]).astype(np.float32)
        reluctance = _MOST_RELUCTANCE * np.clip(len(trial.originals) / _MANY_IMAGES - 1, 0, 1)
        self.intercept_ = np.append(corrections.biases, gate.biases[1] - reluctance)
        own_groups = None if groups is None else groups[trial.originals]
        self.sharpness_ = _CAUTION * fit_sharpness(solver, own_groups, sources)
        return self

    def check_state(self, n_features: int, n_classes: int) -> None:
        valid_array("coef_", self.coef_, np.float32, n_classes + 1, n_features)
        valid_array("intercept_", self.intercept_, np.float64, n_classes + 1)
        valid_number("sharpness_", self.sharpness_, 0, above=True)


def suits_shift_expert(features: TextureTransformer, classifier: object) -> bool:
    return (
        features.trains_on_shifts and isinstance(classifier, LinearSVM) and not classifier.scaling
    )


def fit_shift_expert(
    svm: LinearSVM,
    features: TextureTransformer,
    images: ImageSequence,
    vectors: Array,
    numbers: Array,
    groups: Array | None,
    generator: np.random.Generator,
) -> ShiftExpert | None:
    """Learn from shifted copies of the images. None if no copies serve."""
    most = min(_LEAST_COPIES + int(_COPIES_PER_IMAGE * len(numbers)), _MOST_COPIES)
    copies = shifted_copies(features, images, vectors, numbers, most, generator)
    if len(np.unique(numbers[copies.sources])) <= numbers.max():  # A class has none.
        return None
    trial = CopyTrial(vectors, numbers, copies)
    is_harmless = trial.harmless_copies()
    return ShiftExpert().fit(svm, trial, is_harmless, groups) if is_harmless.any() else None


class BlendedSVM(NamedTuple):
    """A plain SVM and its expert, as one classifier of the features' own float32 vectors."""

    plain: LinearSVM
    expert: ShiftExpert

    @property
    def classes_(self) -> Array:
        return self.plain.classes_

    def hyperplanes(self) -> tuple[Array, Array]:
        """Those whose scores `class_scores` takes."""
        return (
            np.vstack([self.plain.coef_, self.expert.coef_]),
            np.append(self.plain.intercept_, self.expert.intercept_),
        )

    def class_scores(self, scores: Array) -> Array:
        plain, corrections = np.split(scores[..., :-1], 2, axis=-1)
        return plain + _expert_share(scores) * corrections

    def decision_function(self, vectors: Array) -> Array:
        scores = self.class_scores(self._scores(vectors))
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def predict(self, vectors: Array) -> Array:
        return self.classes_[self.class_scores(self._scores(vectors)).argmax(axis=1)]

    def predict_proba(self, vectors: Array) -> Array:
        scores = self._scores(vectors)
        plain = self.plain.sharpness_
        sharpness = plain + _expert_share(scores) * min(self.expert.sharpness_ - plain, 0)
        return softmax(self.class_scores(scores) * sharpness, axis=1)

    def _scores(self, vectors: Array) -> Array:
        vectors = np.ascontiguousarray(vectors, np.float32)
        return np.hstack([inner_products(vectors, svm.coef_) + svm.intercept_ for svm in self])


def _expert_share(scores: Array) -> Array:
    return ((scores[..., -1:] - _SURELY_CLEAN) / (_SURELY_SHIFTED - _SURELY_CLEAN)).clip(0, 1)
