"""From the features of a map's windows to each window's class."""

import functools
from collections.abc import Callable
from typing import Protocol, runtime_checkable

import numpy as np

from ..maps.block_job import Reduction
from ..typing import Array
from .assessment import Assessor


class FittedClassifier(Protocol):
    classes_: Array

    def predict(self, X: Array, /) -> Array: ...


@runtime_checkable
class MayBeLinear(Protocol):
    def hyperplanes(self) -> tuple[Array, Array] | None: ...

    def class_scores(self, scores: Array) -> Array: ...


def class_reduction(classifier: FittedClassifier) -> Reduction:
    """What gives each window its position in a fitted classifier's `classes_`, or NaN."""
    if isinstance(classifier, MayBeLinear) and (planes := classifier.hyperplanes()):
        directions, offsets = planes
        highest = functools.partial(_highest, classifier, offsets)
        return Reduction(highest, depth=1, directions=directions)
    return _by_window(functools.partial(_predicted, classifier), depth=1)


def confidence_reduction(assessor: Assessor, window: int) -> Reduction:
    """What gives each window that position, then its confidence and familiarity."""
    return _by_window(functools.partial(assessor.figures, areas=window**2), depth=3)


def _highest(classifier: MayBeLinear, offsets: Array, products: Array) -> Array:
    scores = classifier.class_scores(products + offsets)
    numbers = scores.argmax(axis=2, keepdims=True).astype(np.float32)
    numbers[np.isnan(products[..., 0])] = np.nan
    return numbers


def _predicted(classifier: FittedClassifier, vectors: Array) -> Array:
    return classifier.classes_.searchsorted(classifier.predict(vectors))[:, None]


def _by_window(job: Callable[[Array], Array], depth: int) -> Reduction:
    """From a function of (n, n_features) vectors, which gives (n, depth) numbers."""
    return Reduction(functools.partial(_where_counted, job, depth), depth)


def _where_counted(job: Callable[[Array], Array], depth: int, vectors: Array) -> Array:
    figures = np.full((*vectors.shape[:2], depth), np.nan, np.float32)
    counts = ~np.isnan(vectors[..., 0])
    if counts.any():
        figures[counts] = job(vectors[counts])
    return figures
