"""From images to labels."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from ..checks import valid_classes, valid_jobs
from ..features.models import FeatureModel, fit_vectors, vector_batches
from ..features.names import make_features
from ..kernels.runtime import limit_threads
from ..maps.preparing import open_raster
from ..maps.texture_map import WindowMap
from ..streaming.raster import Raster
from ..typing import Array, Seed
from .choices import check_classifier, fit_classifier, make_classifier
from .window_classes import class_reduction


def _classifier_has(method: str) -> Any:
    def check(model: TextureClassifier) -> bool:
        fitted = getattr(model, "classifier_", None)
        return hasattr(
            make_classifier(model.classifier, None, 0) if fitted is None else fitted, method
        )

    return available_if(check)


class TextureClassifier(ClassifierMixin, FeatureModel):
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
    channel : int, sequence of int or "all", optional
        The bands to measure, from 0. By default RGB is one picture, and any other bands are all
        used, each on its own. A stack of pages that are not channels needs a choice.
    channel_axis : int
        The axis of an array's bands: 0 for rasterio's and OME's order. A file knows its own.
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
        channel: Any = None,
        channel_axis: int = -1,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.features = features
        self.classifier = classifier
        self.rotation_invariant = rotation_invariant
        self.channel = channel
        self.channel_axis = channel_axis
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Learn the features and the classifier from images or paths, and their labels.

        With `groups`, such as physical samples, the SVM's probabilities are for a new group.
        """
        images = self.image_sequence(X)
        classes, numbers = valid_classes(y, len(images))
        features = make_features(self.features, self.random_state, self.rotation_invariant)
        classifier = make_classifier(self.classifier, features.scaling, self.random_state)
        with limit_threads(valid_jobs(self.n_jobs)):
            vectors = fit_vectors(features, images, classes[numbers])
            fit_classifier(classifier, vectors, classes[numbers], groups)
        self.features_, self.classifier_ = features.as_given, classifier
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

    def segment(
        self, image: Any, *, window: int, step: int | None = None, mask: Any = None
    ) -> Array:
        """Return the label of each window of a grid, as (rows, cols). See `texture_map`.

        A window in which nothing counts gets "" among text labels, −1 among whole numbers from 0,
        and None among any others. Windows about as large as the training images work best.
        """
        check_is_fitted(self)
        with open_raster(
            image,
            self.fitted_features,
            mask=mask,
            channel=self.channel,
            channel_axis=self.channel_axis,
        ) as raster:
            numbers = np.asarray(self.class_map(raster, window, step).compute())[..., 0]
        return self.labels_of(numbers)

    def class_map(self, raster: Raster, window: int, step: int | None) -> WindowMap:
        """Prepare a map of each window's position in `classes_`, or NaN."""
        check_is_fitted(self)
        reduction = class_reduction(self.classifier_)
        return WindowMap(raster, self.fitted_features, window, step, reduction, self.n_jobs)

    def labels_of(self, numbers: Array) -> Array:
        """Turn the numbers of `class_map` into the labels of `segment`."""
        classes, is_empty = self.classes_, np.isnan(numbers)
        if is_empty.any():
            if classes.dtype.kind in "iu" and classes.min() >= 0 and classes.max() < 2**63:
                classes = np.append(classes.astype(np.int64), -1)
            else:
                classes = np.append(classes, np.array("" if classes.dtype.kind == "U" else None))
        return classes[np.where(is_empty, -1, numbers).astype(np.intp)]

    def _apply(self, method: str, X: Any) -> Array:
        check_is_fitted(self)
        images, then = self.image_sequence(X), getattr(self.classifier_, method)
        with limit_threads(valid_jobs(self.n_jobs)):
            return np.concatenate(
                [*vector_batches(self.fitted_features, images, "Classifying", then)]
            )

    def check_state(self) -> None:
        check_classifier(self.classifier_, self.check_features())
