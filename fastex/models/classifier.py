"""From images to labels."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from ..checks import Array, Seed, valid_classes, valid_jobs
from ..features.base import ImageEstimator
from ..features.names import make_features
from ..image.sequences import valid_images
from ..kernels.runtime import limit_threads
from .parts import check_classifier, check_features, fit_vectors, make_classifier, vector_batches
from .svm import LinearSVM


def _classifier_has(method: str) -> Any:
    def check(model: "TextureClassifier") -> bool:
        fitted = getattr(model, "classifier_", None)
        return hasattr(
            make_classifier(model.classifier, None, 0) if fitted is None else fitted, method
        )

    return available_if(check)


class TextureClassifier(ClassifierMixin, ImageEstimator):
    """Classify images, or image files, by their texture.

    Parameters
    ----------
    features : str or transformer
        "default" (`TextureEmbedding`), another name such as "dmd", or any transformer of images,
        such as ``DMDFisher(step=2)``.
    classifier : "svm", "forest" or classifier, optional
        By default a `LinearSVM`, scaled to suit the features.
    rotation_invariant : bool
        Make the features ignore orientation.
    channel : int, optional
        The band to use, of each file or (H, W, bands) array.
    random_state : int, Generator, RandomState or None
        Seeds the parts that are given by name.
    n_jobs : int, optional
        Threads; all cores by default. The result does not depend on it.

    Attributes
    ----------
    classes_ : ndarray
    features_, classifier_
        The fitted parts.

    Examples
    --------
    >>> noise = np.random.default_rng(0).random((6, 99, 99))
    >>> images = [*noise[:3], *np.sort(noise[3:], axis=2)]
    >>> model = TextureClassifier("dmd").fit(images[1:5], ["rough", "rough", "ramp", "ramp"])
    >>> model.predict([images[0], images[5]]).tolist()
    ['rough', 'ramp']
    """

    def __init__(
        self,
        features: Any = "default",
        *,
        classifier: Any = None,
        rotation_invariant: bool = False,
        channel: int | None = None,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.features = features
        self.classifier = classifier
        self.rotation_invariant = rotation_invariant
        self.channel = channel
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Learn the features and the classifier from images or paths, and their labels.

        With `groups`, such as physical samples, the SVM's probabilities are for a new group.
        """
        images = valid_images(X, self.channel)
        classes, numbers = valid_classes(y, len(images))
        features = make_features(self.features, self.random_state, self.rotation_invariant)
        classifier = make_classifier(self.classifier, features, self.random_state)
        extras = {"groups": groups} if isinstance(classifier, LinearSVM) else {}
        with limit_threads(valid_jobs(self.n_jobs)):
            classifier.fit(
                fit_vectors(features, images, classes[numbers]), classes[numbers], **extras
            )
        self.features_, self.classifier_ = features, classifier
        return self

    @property
    def classes_(self) -> Array:
        return self.classifier_.classes_

    def predict(self, X: Any) -> Array:
        """Return each image's label."""
        return self._apply("predict", X)

    @_classifier_has("decision_function")
    def decision_function(self, X: Any) -> Array:
        """Return the classifier's scores."""
        return self._apply("decision_function", X)

    @_classifier_has("predict_proba")
    def predict_proba(self, X: Any) -> Array:
        """Return each image's probability for each of `classes_`."""
        return self._apply("predict_proba", X)

    def _apply(self, method: str, X: Any) -> Array:
        check_is_fitted(self)
        batches = vector_batches(self.features_, valid_images(X, self.channel), "Classifying")
        with limit_threads(valid_jobs(self.n_jobs)):
            return np.concatenate([getattr(self.classifier_, method)(batch) for batch in batches])

    def _check_state(self) -> None:
        check_classifier(self.classifier_, check_features(self.features_))
