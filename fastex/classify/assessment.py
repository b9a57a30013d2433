"""From vectors to labels, with how sure and how familiar each is."""

from typing import Any, NamedTuple

import numpy as np

from ..typing import Array
from .familiarity import UNFAMILIAR, Familiarity, flattened


class Assessment(NamedTuple):
    """What `TextureClassifier.assess` finds.

    Attributes
    ----------
    labels : (n_images,) ndarray
    confidence : (n_images,) ndarray, or None
        The probability of each label. None if the classifier gives no probabilities.
    familiarity : (n_images,) ndarray, or None
        None for a model that fastex 0.1.0 trained, or whose features are not dense numbers.

    Examples
    --------
    >>> Assessment(np.array(["a", "b"]), None, np.array([0.4, 0.002])).is_unfamiliar.tolist()
    [False, True]
    """

    labels: Array
    confidence: Array | None
    familiarity: Array | None

    @property
    def is_unfamiliar(self) -> Array | None:
        """Whether each familiarity is under 0.01."""
        return None if self.familiarity is None else self.familiarity < UNFAMILIAR


class Assessor(NamedTuple):
    """The parts of a fitted model that judge vectors. It can be sent to another process."""

    classifier: Any
    familiarity: Familiarity | None
    usual_area: int  # Of a training image. Each method takes the areas of its vectors' images.

    @property
    def has_probabilities(self) -> bool:
        return hasattr(self.classifier, "predict_proba")

    def probabilities(self, vectors: Array, areas: Array | int) -> Array:
        probabilities = self.classifier.predict_proba(vectors)
        if self.familiarity is None:
            return probabilities
        likeliest = probabilities.argmax(axis=1)
        familiarity = self.familiarity.rank(vectors, likeliest, self.usual_area / areas)
        return flattened(probabilities, familiarity)

    def figures(self, vectors: Array, areas: Array | int) -> Array:
        """Each vector's class number, confidence and familiarity, or NaN for what is not known."""
        numbers = self.classifier.classes_.searchsorted(self.classifier.predict(vectors))
        figures = np.full((len(numbers), 3), np.nan)
        figures[:, 0] = numbers
        if self.familiarity is not None:
            figures[:, 2] = self.familiarity.rank(vectors, numbers, self.usual_area / areas)
        if self.has_probabilities:
            probabilities = self.classifier.predict_proba(vectors)
            if self.familiarity is not None:
                probabilities = flattened(probabilities, figures[:, 2])
            figures[:, 1] = probabilities[np.arange(len(numbers)), numbers]
        return figures

    def assessment(self, figures: Array) -> Assessment:
        numbers, confidence, familiarity = figures.T.copy()
        return Assessment(
            labels=self.classifier.classes_[numbers.astype(np.intp)],
            confidence=confidence if self.has_probabilities else None,
            familiarity=None if self.familiarity is None else familiarity,
        )
