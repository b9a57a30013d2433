"""From a few strokes to a label for every pixel."""

import functools
from collections.abc import Callable, Iterable
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import uniform_filter
from sklearn.utils.validation import check_is_fitted

from ..classify.forest import RandomForest
from ..features.protocol import ImageEstimator
from ..image.checked import Planes
from ..intensity.scale import gain
from ..io.bands import Layout, valid_layout
from ..io.labels import read_labels, valid_regions
from ..io.reading import is_path
from ..io.source import Box
from ..maps.block_map import BlockMap, MapArray, Writable
from ..maps.pixel_map import PixelRule, Reach, pixel_map
from ..maps.preparing import open_raster
from ..streaming.raster import Raster
from ..typing import Array, ChannelChoice, ImageLike, Images, Seed
from .evaluation import Segmentation

_WINDOWS = (3, 9, 27)  # The sides over which each plane's mean and deviation are measured.
_REACH = Reach(halo=max(_WINDOWS), alignment=1)
_MOST_SAMPLES = 5000  # From one image.


class TextureSegmenter(ImageEstimator):
    """Label every pixel of an image, from a few strokes.

    Parameters
    ----------
    channel : int, sequence of int or "all", optional
        The bands to measure, from 0. By default RGB is one picture, and any other bands are all
        used. A stack of pages that are not channels needs a choice.
    channel_axis : int
        The axis of an array's bands: 0 for rasterio's and OME's order. A file knows its own.
    random_state : int, Generator, RandomState or None
        Seeds the choice of training pixels.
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
        channel: ChannelChoice = None,
        channel_axis: int = -1,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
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
        strokes = list(y)
        if len(strokes) != len(images):
            raise ValueError(f"X has {len(images)} images, but y has {len(strokes)} label images")

        def sample(index: int) -> tuple[Array, Array]:
            planes = images.planes(index)
            given = strokes[index]
            labels = valid_regions(read_labels(given) if is_path(given) else given, planes.shape)
            features = _features(planes)
            chosen = np.flatnonzero((labels != 0) & ~np.isnan(features[..., 0]))
            chosen = chosen[:: len(chosen) // _MOST_SAMPLES + 1]
            return features.reshape(labels.size, -1)[chosen], labels.flat[chosen]

        samples = images.each("Reading strokes", sample)
        features, labels = map(np.concatenate, zip(*samples, strict=True))
        forest = RandomForest(20, random_state=self.random_state, n_jobs=self.n_jobs)
        self.forest_ = forest.fit(features, labels)
        self.classes_ = forest.classes_.astype(np.min_scalar_type(forest.classes_[-1]))
        self.layout_ = images.learn_layout()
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
        return self._each(X, self._labels)

    def predict_proba(self, X: Images) -> list[Array]:
        """Return each pixel's probability for each of `classes_`.

        Parameters
        ----------
        X : sequence of images or paths

        Returns
        -------
        list of (H, W, n_classes) float32 ndarray
            All 0 where a pixel does not count.
        """
        return self._each(X, self._probabilities)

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
            return self._labels(raster).compute(out)

    def label_map(self, raster: Raster) -> BlockMap:
        """Prepare an (H, W, 2) float32 map: each pixel's position in `classes_`, and probability.

        Both are NaN where a pixel does not count.
        """
        check_is_fitted(self)
        return self._map(raster, _number_and_confidence, (2,), np.dtype(np.float32))

    def labels_of(self, numbers: Array) -> Array:
        """Turn the positions of `label_map` into the labels of `segment`."""
        return _labels_of(self.classes_, numbers)

    def evaluation_measure(self) -> Segmentation:
        """Return how `evaluate` measures it."""
        return Segmentation(self.n_jobs)

    def check_state(self) -> None:
        """Raise `ValueError` unless what has been loaded is whole. `load` calls this."""
        valid_layout(self.layout_)
        self.forest_.check_state()

    def _labels(self, raster: Raster) -> BlockMap:
        return self._map(raster, functools.partial(_best, self.classes_), (), self.classes_.dtype)

    def _probabilities(self, raster: Raster) -> BlockMap:
        return self._map(raster, np.nan_to_num, self.classes_.shape, np.dtype(np.float32))

    def _map(
        self,
        raster: Raster,
        reduce: Callable[[Array], Array],
        cell_shape: tuple[int, ...],
        dtype: np.dtype,
    ) -> BlockMap:
        apply = functools.partial(_classify, self.forest_, reduce)
        return pixel_map(raster, PixelRule(apply, _REACH, cell_shape, dtype), self.n_jobs)

    def _each(self, X: Images, prepare: Callable[[Raster], BlockMap]) -> list[Array]:
        check_is_fitted(self)
        images = self.image_sequence(X)

        def compute(index: int) -> Array:
            with open_raster(images.items[images.positions[index]], self) as raster:  # type: ignore
                return np.asarray(prepare(raster).compute())

        return images.each("Segmenting", compute)


def _features(planes: Planes) -> Array:
    greys = np.dstack([plane.grey() * gain(plane) for plane in planes])
    counts = ~np.isnan(greys).any(axis=2, keepdims=True)
    values = np.where(counts, greys, 0)
    features = []
    for side in _WINDOWS:
        area, total, squares = (
            uniform_filter(plane, side, mode="constant", axes=(0, 1))
            for plane in (counts.astype(float), values, values**2)
        )
        mean = total / np.where(counts, area, np.nan)
        features += [mean, squares / np.where(counts, area, np.nan) - mean**2]
    return np.dstack(features).astype(np.float32)


def _classify(
    forest: RandomForest, reduce: Callable[[Array], Array], piece: Planes, box: Box
) -> Array:
    features = _features(piece)[box]
    counts = ~np.isnan(features[..., 0])
    probabilities = np.full((*counts.shape, len(forest.classes_)), np.nan, np.float32)
    if counts.any():
        probabilities[counts] = forest.predict_proba(features[counts])
    return reduce(probabilities)


def _number_and_confidence(probabilities: Array) -> Array:
    confidence = probabilities.max(axis=2)
    numbers = np.where(np.isnan(confidence), np.nan, probabilities.argmax(axis=2))
    return np.dstack([numbers, confidence]).astype(np.float32)


def _best(classes: Array, probabilities: Array) -> Array:
    return _labels_of(classes, _number_and_confidence(probabilities)[..., 0])


def _labels_of(classes: Array, numbers: Array) -> Array:
    return np.insert(classes, 0, 0)[np.nan_to_num(numbers + 1).astype(np.intp)]
