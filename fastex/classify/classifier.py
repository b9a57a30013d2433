"""From images to labels."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from ..checks import valid_classes, valid_jobs
from ..features.feature_model import FeatureModel, fit_vectors, vector_batches
from ..features.registry import FeaturesLike, make_features
from ..kernels.runtime import limit_threads
from ..maps.preparing import open_raster
from ..maps.texture_map import WindowMap
from ..streaming.raster import Raster
from ..typing import Array, ChannelChoice, ImageLike, Images, Seed
from .choices import ClassifierLike, check_classifier, fit_classifier, make_classifier
from .window_classes import class_reduction


def _classifier_has(method: str) -> Callable[..., Any]:
    """A decorator that offers a method only where the classifier has it."""

    def check(model: TextureClassifier) -> bool:
        classifier = getattr(model, "classifier_", None)
        if classifier is None:
            classifier = make_classifier(model.classifier, scaling=None, random_state=0)
        return hasattr(classifier, method)

    return available_if(check)


class TextureClassifier(ClassifierMixin, FeatureModel):
    """Classify images, or image files, by their texture.

    Parameters
    ----------
    features : str, transformer or LocalDescriptor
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
    classes_ : (n_classes,) ndarray
        The labels, sorted.
    features_ : transformer
        The fitted features.
    classifier_ : classifier
        The fitted classifier of their vectors.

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
        features: FeaturesLike = "default",
        *,
        classifier: ClassifierLike | None = None,
        rotation_invariant: bool = False,
        channel: ChannelChoice = None,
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

    def fit(self, X: Images, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn the features and the classifier from images or paths, and their labels.

        Parameters
        ----------
        X : sequence of images or paths
        y : (n_images,) array
            Labels, of two or more classes.
        groups : (n_images,) array, optional
            Each image's group, such as its physical sample. The SVM's probabilities are then for a
            new group.

        Returns
        -------
        self
        """
        images = self.image_sequence(X)
        classes, numbers = valid_classes(y, len(images))
        labels = classes[numbers]
        features = make_features(self.features, self.random_state, self.rotation_invariant)
        classifier = make_classifier(self.classifier, features.scaling, self.random_state)
        with limit_threads(valid_jobs(self.n_jobs)):
            vectors = fit_vectors(features, images, labels)
            fit_classifier(classifier, vectors, labels, groups)
        self.features_ = features.as_given
        self.classifier_ = classifier
        return self

    @property
    def classes_(self) -> Array:
        return self.classifier_.classes_

    def predict(self, X: Images) -> Array:
        """Return each image's label.

        Parameters
        ----------
        X : sequence of images or paths

        Returns
        -------
        (n_images,) ndarray
        """
        return self._apply("predict", X)

    @_classifier_has("decision_function")
    def decision_function(self, X: Images) -> Array:
        """Return the classifier's scores.

        Parameters
        ----------
        X : sequence of images or paths

        Returns
        -------
        (n_images, n_classes) ndarray
            For two classes it is (n_images,), and the score of the second.
        """
        return self._apply("decision_function", X)

    @_classifier_has("predict_proba")
    def predict_proba(self, X: Images) -> Array:
        """Return each image's probability for each of `classes_`.

        Parameters
        ----------
        X : sequence of images or paths

        Returns
        -------
        (n_images, n_classes) ndarray
        """
        return self._apply("predict_proba", X)

    def segment(
        self,
        image: ImageLike,
        *,
        window: int,
        step: int | None = None,
        mask: ArrayLike | None = None,
    ) -> Array:
        """Return the label of each window of a grid, which is that of `texture_map`.

        Parameters
        ----------
        image : array or path
        window : int
            The side of a square window, in pixels. About the size of the training images is best.
        step : int, optional
            Pixels between windows, by default `window`.
        mask : (H, W) bool array, optional
            Only pixels where it is true count.

        Returns
        -------
        (rows, cols) ndarray
            A window in which nothing counts gets "" among text labels, −1 among whole numbers from
            0, and None among any others.

        Examples
        --------
        >>> noise = np.random.default_rng(0).random((4, 32, 32))
        >>> images = [*noise[:2], *np.sort(noise[2:], axis=2)]
        >>> model = TextureClassifier("lbp").fit(images, ["rough", "rough", "ramp", "ramp"])
        >>> model.segment(np.hstack(images[1:3]), window=32, step=32).tolist()
        [['rough', 'ramp']]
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
        is_empty = np.isnan(numbers)
        labels = _with_blank_label(self.classes_) if is_empty.any() else self.classes_
        return labels[np.where(is_empty, -1, numbers).astype(np.intp)]

    def _apply(self, method: str, X: Images) -> Array:
        """Call a method of the classifier on the images' vectors, a batch at a time."""
        check_is_fitted(self)
        images = self.image_sequence(X)
        classify = getattr(self.classifier_, method)
        with limit_threads(valid_jobs(self.n_jobs)):
            batches = vector_batches(self.fitted_features, images, "Classifying", classify)
            return np.concatenate(list(batches))

    def check_state(self) -> None:
        check_classifier(self.classifier_, self.check_features())


def _with_blank_label(classes: Array) -> Array:
    """The classes, and after them the label of a window in which nothing counts."""
    if classes.dtype.kind in "iu" and classes.min() >= 0 and classes.max() < 2**63:
        return np.append(classes.astype(np.int64), -1)
    return np.append(classes, np.array("" if classes.dtype.kind == "U" else None))
