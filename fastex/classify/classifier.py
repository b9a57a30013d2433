"""From images to labels."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from ..checks import valid_classes, valid_generator, valid_int, valid_jobs, valid_labels
from ..features.feature_model import FeatureModel, describe_batch, fit_vectors, vector_batches
from ..features.protocol import TextureTransformer
from ..features.registry import FeaturesLike, make_features
from ..image.pixels import counted_area
from ..kernels.runtime import limit_threads
from ..maps.block_job import Reduction
from ..maps.preparing import open_raster
from ..maps.texture_map import WindowMap
from ..streaming.batches import map_batches
from ..streaming.raster import Raster
from ..streaming.sequences import ImageSequence
from ..typing import Array, ChannelChoice, ImageLike, Images, Seed
from .assessment import Assessment, Assessor
from .choices import ClassifierLike, check_classifier, fit_classifier, make_classifier
from .familiarity import Familiarity, can_rank
from .shift_expert import BlendedSVM, ShiftExpert, fit_shift_expert, suits_shift_expert
from .window_classes import class_reduction, confidence_reduction

_MEASURED_IMAGES = 3  # For their usual area, which need only be rough.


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
        used. A stack of pages that are not channels needs a choice.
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
        The fitted classifier of their vectors. If it is a `LinearSVM` of the default features, its
        scores are corrected as far as an image looks blurred, dim or otherwise shifted.

    Examples
    --------
    >>> noise = np.random.default_rng(0).random((6, 99, 99))
    >>> images = [*noise[:3], *np.sort(noise[3:], axis=2)]
    >>> model = TextureClassifier("dmd").fit(images[1:5], ["rough", "rough", "ramp", "ramp"])
    >>> model.predict([images[0], images[5]]).tolist()
    ['rough', 'ramp']
    """

    familiarity_: Familiarity | None = None  # A model of format 1 has none.
    shift_expert_: ShiftExpert | None = None
    usual_area_: int = 1  # Of a training image, in pixels.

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

        With the default features and a `LinearSVM`, it also learns from blurred, darker and other
        copies of the images, except for any kind of change that tells the classes apart.

        Parameters
        ----------
        X : sequence of images or paths
        y : (n_images,) array
            Labels, of two or more classes.
        groups : (n_images,) array, optional
            Each image's group, such as its physical sample. Probabilities and familiarity are then
            for a new group.

        Returns
        -------
        self
        """
        images = self.image_sequence(X)
        classes, numbers = valid_classes(y, len(images))
        groups = None if groups is None else valid_labels("groups", groups, len(images))
        labels = classes[numbers]
        features = make_features(self.features, self.random_state, self.rotation_invariant)
        classifier = make_classifier(
            self.classifier, features.scaling, self.random_state, features.loss
        )
        with limit_threads(valid_jobs(self.n_jobs)):
            vectors = fit_vectors(features, images, labels)
            fit_classifier(classifier, vectors, labels, groups)
            familiarity = None
            if can_rank(vectors):
                familiarity = Familiarity(features.scaling)
                familiarity.fit(vectors, numbers, groups, features.term_shapes())
            expert = None
            if suits_shift_expert(features, classifier):
                generator = valid_generator(self.random_state)
                expert = fit_shift_expert(
                    classifier, features, images, vectors, numbers, groups, generator
                )
        self.features_ = features.as_given
        self.classifier_ = classifier
        self.familiarity_ = familiarity
        self.shift_expert_ = expert
        self.usual_area_ = _usual_area(features.image_sequence(images))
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
        return self._apply(self._assessor().classifier.predict, X)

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
        return self._apply(self._assessor().classifier.decision_function, X)

    @_classifier_has("predict_proba")
    def predict_proba(self, X: Images) -> Array:
        """Return each image's probability for each of `classes_`.

        They flatten towards even odds as `familiarity` falls.

        Parameters
        ----------
        X : sequence of images or paths

        Returns
        -------
        (n_images, n_classes) ndarray
        """
        return self._judge(self._assessor().probabilities, X)

    def familiarity(self, X: Images) -> Array:
        """Return how like the training images each image is.

        Parameters
        ----------
        X : sequence of images or paths

        Returns
        -------
        (n_images,) ndarray
            From 0 to 1: about the share of held-out training images that are stranger than this
            one, or more after a fit on few images. Under 0.01 is unfamiliar.

        Examples
        --------
        >>> noise = np.random.default_rng(0).random((17, 32, 32))
        >>> images = [*noise[:8], *np.sort(noise[8:16], axis=2)]
        >>> model = TextureClassifier("lbp").fit(images, ["rough"] * 8 + ["ramp"] * 8)
        >>> (model.familiarity([noise[16], np.eye(32)]) < 0.01).tolist()
        [False, True]
        """
        check_is_fitted(self)
        if self.familiarity_ is None:
            raise ValueError(
                "this model has no familiarity: if it is from fastex 0.1.0, fit it again. Features "
                "from another library must be dense numbers"
            )
        return self._judge(self._assessor().figures, X)[:, 2]

    def assess(self, X: Images) -> Assessment:
        """Return each image's label, confidence and familiarity, describing it only once.

        Parameters
        ----------
        X : sequence of images or paths

        Returns
        -------
        Assessment
        """
        assessor = self._assessor()
        return assessor.assessment(self._judge(assessor.figures, X))

    def segment(
        self,
        image: ImageLike,
        *,
        window: int,
        step: int | None = None,
        mask: ArrayLike | None = None,
        return_confidence: bool = False,
    ) -> Array | tuple[Array, Array]:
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
        return_confidence : bool
            Also return each window's confidence. That takes several times as long.

        Returns
        -------
        labels : (rows, cols) ndarray
            A window in which nothing counts gets "" among text labels, −1 among whole numbers from
            0, and None among any others.
        confidence : (rows, cols) float32 ndarray
            If asked for. Each label's probability, flattened as in `predict_proba`, or NaN if
            nothing counts. Windows far smaller than the training images hardly show a stranger.

        Examples
        --------
        >>> noise = np.random.default_rng(0).random((4, 32, 32))
        >>> images = [*noise[:2], *np.sort(noise[2:], axis=2)]
        >>> model = TextureClassifier("lbp").fit(images, ["rough", "rough", "ramp", "ramp"])
        >>> model.segment(np.hstack(images[1:3]), window=32, step=32).tolist()
        [['rough', 'ramp']]
        """
        assessor = self._assessor()
        if return_confidence and not assessor.has_probabilities:
            raise ValueError("return_confidence needs a classifier that has predict_proba")
        reduction = None
        if return_confidence:
            reduction = confidence_reduction(assessor, valid_int("window", window, 1))
        with open_raster(
            image,
            self.fitted_features,
            mask=mask,
            channel=self.channel,
            channel_axis=self.channel_axis,
        ) as raster:
            found = np.asarray(self.class_map(raster, window, step, reduction).compute())
        labels = self.labels_of(found[..., 0])
        return (labels, found[..., 1].copy()) if return_confidence else labels

    def class_map(
        self, raster: Raster, window: int, step: int | None, reduction: Reduction | None = None
    ) -> WindowMap:
        """Prepare a map of each window's position in `classes_`, or NaN."""
        reduction = reduction or class_reduction(self._assessor().classifier)
        return WindowMap(raster, self.fitted_features, window, step, reduction, self.n_jobs)

    def labels_of(self, numbers: Array) -> Array:
        """Turn the numbers of `class_map` into the labels of `segment`."""
        is_empty = np.isnan(numbers)
        labels = _with_blank_label(self.classes_) if is_empty.any() else self.classes_
        return labels[np.where(is_empty, -1, numbers).astype(np.intp)]

    def _assessor(self) -> Assessor:
        check_is_fitted(self)
        expert = self.shift_expert_
        classifier = self.classifier_ if expert is None else BlendedSVM(self.classifier_, expert)
        return Assessor(classifier, self.familiarity_, self.usual_area_)

    def _apply(self, job: Callable[[Array], Array], X: Images) -> Array:
        """Call a function on the images' vectors, a batch at a time."""
        images = self.image_sequence(X)
        with limit_threads(valid_jobs(self.n_jobs)):
            batches = vector_batches(self.fitted_features, images, "Classifying", job)
            return np.concatenate(list(batches))

    def _judge(self, job: Callable[[Array, Array], Array], X: Images) -> Array:
        """Likewise, with each image's counted area, which only familiarity needs."""
        features = self.fitted_features
        judge = functools.partial(_judge_batch, features, job, self.usual_area_)
        row_length = features.n_features_out() or 1
        with limit_threads(valid_jobs(self.n_jobs)):
            batches = map_batches(judge, self.image_sequence(X), "Classifying", row_length)
            return np.concatenate(list(batches))

    def check_state(self) -> None:
        n_features = self.check_features()
        check_classifier(self.classifier_, n_features)
        valid_int("usual_area_", self.usual_area_, 1, 2**63 - 1)
        if self.familiarity_ is not None:
            Familiarity.check_state(self.familiarity_, n_features, len(self.classes_))
        if self.shift_expert_ is not None:
            ShiftExpert.check_state(self.shift_expert_, n_features, len(self.classes_))


def _judge_batch(
    features: TextureTransformer,
    job: Callable[[Array, Array], Array],
    usual_area: int,
    images: ImageSequence,
) -> Array:
    areas: dict[int, int] = {}  # Another library's features may read images in their own way.
    vectors = describe_batch(features, None, replace(images, areas=areas))
    found = [areas.get(position) or usual_area for position in images.positions.tolist()]
    return job(vectors, np.array(found))


def _usual_area(images: ImageSequence) -> int:
    few = images[:: -(-len(images) // _MEASURED_IMAGES)]
    areas = few.attempt(lambda index: counted_area(few.planes(index)[0]))
    return int(np.median([area or 1 for area in areas]))


def _with_blank_label(classes: Array) -> Array:
    """The classes, and after them the label of a window in which nothing counts."""
    if classes.dtype.kind in "iu" and classes.min() >= 0 and classes.max() < 2**63:
        return np.append(classes.astype(np.int64), -1)
    return np.append(classes, np.array("" if classes.dtype.kind == "U" else None))
