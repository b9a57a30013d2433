"""From a few strokes to a label for every pixel."""

import copy
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ..checks import valid_generator, valid_jobs, valid_stored_classes
from ..evaluation.overlap import Overlap
from ..features.dense.exposure import Standard
from ..features.dense.pieces import describe_blank, extra_reach
from ..features.protocol import ImageEstimator
from ..intensity.mismatch import check_scale
from ..intensity.scale import Scale, valid_scale
from ..io.bands import Layout, valid_layout
from ..io.labels import valid_regions
from ..io.source import EVERYTHING
from ..kernels.runtime import limit_threads
from ..local.descriptor import LocalDescriptor
from ..maps.block_map import BlockMap, MapArray, Writable
from ..maps.pixel_map import pixel_map
from ..maps.preparing import open_item, open_raster
from ..streaming.raster import Raster
from ..streaming.sequences import ImageSequence
from ..typing import Array, ChannelChoice, ImageLike, Images, Seed
from .details import DetailLabeller
from .evaluation import Segmentation
from .feature_cache import FeatureCache
from .labelling import Output, PieceLabeller, labels_of
from .novelty import Novelty
from .regions import RegionLabeller
from .strokes import MOST_CLASSES, DrawnImage, open_labels, valid_label_images
from .training import train


class TextureSegmenter(ImageEstimator):
    """Label every pixel of an image, from a few strokes.

    It finds from the strokes whether classes are fine details, such as particles, or wide regions
    of texture, and whether images differ in exposure. Fitting again on the same pixels reuses
    their features, of which it keeps up to 160 MiB. They are never saved or pickled.

    Parameters
    ----------
    features : "default" or LocalDescriptor
        A descriptor takes the place of the default's edges and lines. It is given each plane as
        grey floats, with a mean of 1/2 and a deviation of 1/6.
    channel : int, sequence of int or "all", optional
        The bands to measure, from 0. By default RGB is one picture, and any other bands are all
        used. A stack of pages that are not channels needs a choice.
    channel_axis : int
        The axis of an array's bands: 0 for rasterio's and OME's order. A file knows its own.
    random_state : int, Generator, RandomState or None
        Seeds the trees, and the choice of training pixels.
    n_jobs : int, optional
        Threads; all cores by default. The result does not depend on it.

    Attributes
    ----------
    classes_ : (n_classes,) ndarray
        The strokes' own values, sorted, in the smallest unsigned dtype that holds them.

    Examples
    --------
    >>> image = np.random.default_rng(0).random((64, 128))
    >>> image[:, 64:].sort(axis=0)
    >>> strokes = np.zeros((64, 128), int)
    >>> strokes[8:56, 20] = 3
    >>> strokes[8:56, 100] = 7
    >>> labels = TextureSegmenter().fit([image], [strokes]).segment(image)
    >>> labels[32, [10, 118]].tolist()
    [3, 7]
    """

    takes_bands_together: ClassVar[bool] = False

    def __init__(
        self,
        *,
        features: Literal["default"] | LocalDescriptor = "default",
        channel: ChannelChoice = None,
        channel_axis: int = -1,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.features = features
        self.channel = channel
        self.channel_axis = channel_axis
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Images, y: Iterable[ImageLike]) -> Self:
        """Learn from strokes, or from full masks.

        Parameters
        ----------
        X : sequence of images or paths
        y : sequence of (H, W) label images or paths
            One for each image. 0 is unlabelled, and any other whole number is a class.

        Returns
        -------
        self
        """
        images = self.image_sequence(X)
        strokes = valid_label_images("y", y, len(images))
        texture = self._texture_to_fit()
        generator = valid_generator(self.random_state)

        @contextmanager
        def open_image(index: int) -> Iterator[DrawnImage]:
            with open_item(images, index) as raster, open_labels(strokes[index]) as labels:
                yield DrawnImage(raster, labels, extra_reach(texture))

        with limit_threads(valid_jobs(self.n_jobs)):
            layout = images.learn_layout()
            images = replace(images, layout=layout)
            trained = train(images, open_image, texture, self._cache, generator)
        self.layout_ = layout
        self.texture_ = texture
        self.classes_ = trained.classes
        self.scales_ = [tuple(scale) for scale in trained.scales]
        self.standard_ = trained.standard
        self.labeller_ = trained.labeller
        self.novelty_ = trained.novelty
        return self

    @property
    def layout(self) -> Layout | None:
        """The bands that it was fitted on, or None if it has seen no image."""
        return getattr(self, "layout_", None)

    def predict(self, X: Images) -> list[Array]:
        """Return each image's labels.

        Parameters
        ----------
        X : sequence of images or paths

        Returns
        -------
        list of (H, W) ndarray
            As `segment` gives them.
        """
        return self._each(X, "labels")

    def predict_proba(self, X: Images) -> list[Array]:
        """Return each pixel's probability for each of `classes_`.

        Parameters
        ----------
        X : sequence of images or paths

        Returns
        -------
        list of (H, W, n_classes) float32 ndarray
            They sum to 1, and flatten where an image looks like no training image. They are all 0
            where a pixel does not count.
        """
        return self._each(X, "probabilities")

    def segment(
        self, image: ImageLike, *, mask: ArrayLike | None = None, out: Writable | None = None
    ) -> MapArray:
        """Label one image of any size, in bounded memory.

        Parameters
        ----------
        image : (H, W) or (H, W, bands) array, or path
            It may be memory-mapped, a Zarr array, or a Dask array, whose labels are lazy too.
        mask : (H, W) bool array, optional
            False where pixels do not count.
        out : (H, W) array, optional
            Where to write the labels, such as a memory-mapped or a Zarr array.

        Returns
        -------
        (H, W) array
            Values of `classes_`, in its dtype, and 0 where a pixel does not count.
        """
        check_is_fitted(self)
        with open_raster(image, self, mask=mask) as raster:
            return self._map(raster, "labels").compute(out)

    def score(self, X: Images, y: Iterable[ImageLike]) -> float:
        """Return the mean intersection over union of the classes, pooled over the images.

        Parameters
        ----------
        X : sequence of images or paths
        y : sequence of (H, W) label images or paths
            Pixels that are 0 here, or that do not count in the image, are left out.

        Returns
        -------
        float
            From 0 to 1.
        """
        check_is_fitted(self)
        images = replace(self.image_sequence(X), layout=self.layout_)
        truths = valid_label_images("y", y, len(images))

        def compare(index: int) -> Overlap:
            found = self._compute(images, index, "labels")
            overlap = Overlap()
            with open_labels(truths[index]) as labels:
                overlap.add(valid_regions(labels[EVERYTHING], found.shape), found)
            return overlap

        pooled = Overlap()
        with limit_threads(valid_jobs(self.n_jobs)):
            for overlap in images.each("Scoring", compare):
                pooled.update(overlap)
        if not pooled.n_pixels:
            raise ValueError("y has no labels: every one is 0, or lies on a missing pixel")
        return pooled.mean_iou()

    def label_map(self, raster: Raster) -> BlockMap:
        """Prepare an (H, W, 2) float32 map: each pixel's position in `classes_`, and probability.

        Both are NaN where a pixel does not count.
        """
        check_is_fitted(self)
        return self._map(raster, "numbers and confidence")

    def labels_of(self, numbers: Array) -> Array:
        """Turn the positions of `label_map` into the labels of `segment`."""
        return labels_of(self.classes_, numbers)

    def evaluation_measure(self) -> Segmentation:
        """Return how `evaluate` measures it."""
        return Segmentation(self.n_jobs)

    def check_state(self) -> None:
        """Raise `ValueError` unless what has been loaded is whole. `load` calls this."""
        bands = valid_layout(self.layout_).bands
        classes = valid_stored_classes(self.classes_)
        are_labels = classes.dtype.kind == "u" and (classes > np.insert(classes[:-1], 0, 0)).all()
        if not are_labels or len(classes) > MOST_CLASSES:
            raise ValueError("classes_ must be whole numbers above 0, in order")
        if len(self.scales_) != len(bands or [0]):
            raise ValueError("scales_ must have a scale for each band")
        for scale in self.scales_:
            valid_scale(*scale)
        if not (
            isinstance(self.standard_, Standard)
            and isinstance(self.texture_, LocalDescriptor | None)
            and isinstance(self.labeller_, DetailLabeller | RegionLabeller)
            and isinstance(self.novelty_, Novelty)
        ):
            raise ValueError("standard_, texture_, labeller_ or novelty_ is of the wrong kind")
        self.standard_.check(bands)
        blank = describe_blank(self.standard_.n_planes, self.texture_)
        self.labeller_.check(blank, len(classes))
        self.novelty_.check(blank, self.labeller_.wanted)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    @cached_property
    def _cache(self) -> FeatureCache:
        return FeatureCache()

    def _texture_to_fit(self) -> LocalDescriptor | None:
        """A copy of the descriptor, which later changes to the caller's cannot reach."""
        if isinstance(self.features, LocalDescriptor):
            return copy.deepcopy(self.features)
        if not isinstance(self.features, str) or self.features != "default":
            raise ValueError(
                f"features must be 'default' or a LocalDescriptor, not {self.features!r}"
            )
        return None

    def _map(self, raster: Raster, output: Output) -> BlockMap:
        with limit_threads(valid_jobs(self.n_jobs)):
            scales = [Scale._make(scale) for scale in self.scales_]
            check_scale(raster.pieces(), scales, subject="the image ")
            units = self.standard_.units_for(raster.sample(), self.layout_.bands is None)
        labeller = PieceLabeller(
            self.classes_,
            self.standard_,
            units,
            self.texture_,
            self.labeller_,
            self.novelty_,
            self._cache,
            output,
        )
        return pixel_map(raster, labeller.rule(), self.n_jobs)

    def _compute(self, images: ImageSequence, index: int, output: Output) -> Array:
        with open_item(images, index) as raster:
            return np.asanyarray(self._map(raster, output).compute())

    def _each(self, X: Images, output: Output) -> list[Array]:
        check_is_fitted(self)
        images = replace(self.image_sequence(X), layout=self.layout_)
        with limit_threads(valid_jobs(self.n_jobs)):
            return images.each("Segmenting", lambda index: self._compute(images, index, output))
