"""Statistics of co-occurrence matrices, on a range of values that all images share."""

import functools
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from ...checks import valid_array, valid_flag
from ...image.checked import CheckedImage, NothingCounts, OutOfRange
from ...image.region_set import RegionSet
from ...image.window_grid import Windows
from ...intensity import scale
from ...streaming.sequences import ImageSequence
from ...typing import Array, ChannelChoice
from ..mappers import Describer, Mapper
from ..protocol import RowMeasurer, TextureTransformer
from . import by_region, ranges
from .by_window import describe_windows
from .matrices import Quantiser, Settings, mean_squared_steps, pair_statistics
from .parameters import (
    DIRECTIONS,
    OffsetsLike,
    RangeLike,
    valid_levels,
    valid_offsets,
    valid_properties,
    valid_range,
)

_LEAST_SAMPLE = 16  # Pixels from each training image, however many there are.
_RANGE_SAMPLE = 4096  # Pixels, which are plenty to tell how many lie outside a range.
_MOST_OUTSIDE = 0.9  # With more of its pixels outside a fitted range, a row shows only clipping.
_RANGE_MARGIN = 1e-6  # As a share of the range, for the rounding of the gain.
_LEAST_LOAD = 64  # A map's blocks are then small enough to stay in cache, and to share out.


class GLCM(TextureTransformer):
    """Properties of symmetric grey-level co-occurrence matrices.

    Parameters
    ----------
    offsets : sequence of (row, col)
        From one pixel of a pair to the other. By default, its neighbours in four directions.
    levels : int
        The number of grey levels, up to 16,384.
    value_range : (low, high), optional
        In the training images' own grey levels. By default it spans all but the darkest and the
        brightest 0.2% of their pixels, so that a hot pixel does not stretch it.
    properties : sequence of str, optional
        By default the 13 of `haralick`: "asm", "contrast", "correlation", "variance",
        "homogeneity", "sum_average", "sum_variance", "sum_entropy", "entropy",
        "difference_variance", "difference_entropy", "information_1" and "information_2". There are
        also "dissimilarity", "energy", "mean" and "std".
    average : bool
        Give each property's mean over the offsets, and not a column for each.
    channel : int, sequence of int or "all", optional
        The bands to measure, from 0. By default RGB is one picture, and any other bands are all
        used. Their features are laid side by side.
    channel_axis : int
        The axis of an array's bands. A file knows its own.
    n_jobs : int, optional
        Threads; all cores by default.

    Attributes
    ----------
    value_range_ : (2,) ndarray
        In units where 8- and 16-bit images span 0 to 1.

    References
    ----------
    Haralick, Shanmugam and Dinstein (1973), "Textural features for image classification".

    Examples
    --------
    >>> stripes = np.tile(np.uint8([0, 255]), (8, 4))
    >>> features = GLCM(offsets=[(0, 1), (1, 0)], levels=4, properties=["contrast"], average=False)
    >>> features.fit_transform([stripes]).tolist()
    [[9.0, 0.0]]
    """

    scaling = "standard"
    metric = "euclidean"
    index_form = "equal spread"
    column_pattern = r"glcm_[-\w]+"

    def __init__(
        self,
        *,
        offsets: OffsetsLike = DIRECTIONS,
        levels: int = 32,
        value_range: RangeLike | None = None,
        properties: Sequence[str] | None = None,
        average: bool = True,
        channel: ChannelChoice = None,
        channel_axis: int = -1,
        n_jobs: int | None = None,
    ) -> None:
        self.offsets = offsets
        self.levels = levels
        self.value_range = value_range
        self.properties = properties
        self.average = average
        self.channel = channel
        self.channel_axis = channel_axis
        self.n_jobs = n_jobs

    def invariant_settings(self) -> dict[str, object]:
        offsets = self._settings().offsets
        turned = [(dx, -dy) for dy, dx in offsets]
        # An offset and its opposite give one symmetric matrix.
        distinct = dict.fromkeys(max((dy, dx), (-dy, -dx)) for dy, dx in [*offsets, *turned])
        return {"average": True, "offsets": tuple(distinct)}

    def learn(self, images: ImageSequence, y: ArrayLike | None) -> None:
        self._settings()  # So that a bad parameter fails before any image is read.
        if self.value_range is None:
            self.trained_scale, self.value_range_ = _learn_range(images)
            return
        given = np.array(valid_range(self.value_range))
        trained, _ = scale.learn_scale(images, "Measuring the range", lambda *_: None)
        self.value_range_ = given * scale.training_gain(trained.peaks, "value_range")
        self.trained_scale = trained

    def describer(self) -> Describer:
        settings = self._settings()
        valid_array("value_range_", self.value_range_, np.float64, 2)
        return lambda image: _statistics(image, self._quantiser(image), settings)

    def column_names(self) -> Iterator[str]:
        settings = self._settings()
        for name in settings.properties:
            yield from _names(name, settings)

    def mapper(self, sample: list[CheckedImage], window: int) -> Mapper:
        settings = self._settings()

        def describe(image: CheckedImage, windows: Windows) -> Array:
            quantise = self._quantiser(image)
            return describe_windows(quantise(image), windows, window, settings)

        return Mapper(describe, halo=0, load=max(settings.n_columns, _LEAST_LOAD))

    def describe_regions(self, image: CheckedImage, regions: RegionSet) -> Array:
        return by_region.rows_on_shared_range(
            image, regions, self._settings(), self._quantiser(image), self.row_describer()
        )

    def row_measurer(self) -> RowMeasurer | None:
        if self.value_range is not None:
            return None
        settings = self._settings()
        describe = functools.partial(_own_row, settings)

        def describe_regions(image: CheckedImage, regions: RegionSet) -> Array:
            return by_region.rows_on_own_ranges(image, regions, settings, describe)

        extras = [*_names("contrast_stored", settings), "glcm_range_low", "glcm_range_high"]
        return RowMeasurer(describe, [*self.column_names(), *extras], describe_regions)

    def check_range(self, image: CheckedImage) -> None:
        low, high = self._range(image)
        pixels, _ = ranges.some_pixels(image, _RANGE_SAMPLE)
        margin = _RANGE_MARGIN * (high - low)
        is_outside = (pixels < low - margin) | (pixels > high + margin)
        # A flat image has no contrast in any range.
        if len(pixels) and is_outside.mean() > _MOST_OUTSIDE and pixels.min() < pixels.max():
            raise OutOfRange(
                f"has values from {pixels.min():.6g} to {pixels.max():.6g}, almost wholly outside "
                f"the table's range of {low:.6g} to {high:.6g}: bring it to the same scale, or "
                "use a value_range that covers both"
            )

    def _settings(self) -> Settings:
        properties = valid_properties(self.properties)
        average = valid_flag("average", self.average)
        offsets = valid_offsets(self.offsets)
        return Settings(
            offsets=tuple(dict.fromkeys(offsets)),
            levels=valid_levels(self.levels, len(offsets)),
            properties=properties,
            average=average,
        )

    def _range(self, image: CheckedImage) -> list[float]:
        """`value_range_` in this image's own units."""
        return (self.value_range_ / scale.gain(image)).tolist()

    def _quantiser(self, image: CheckedImage) -> Quantiser:
        low, high = self._range(image)
        return Quantiser(int(self.levels), low, high, forgives_rounding=True)


def _learn_range(images: ImageSequence) -> tuple[scale.Scale, Array]:
    """The training images' scale, and the robust range of an equal sample of each."""
    share = max(ranges.SAMPLE // len(images), _LEAST_SAMPLE)

    def sample(index: int, image: CheckedImage, _: scale.Peak) -> tuple[Array, float]:
        pixels, rate = ranges.some_pixels(image, share, seed=index)
        pixels *= scale.gain(image)
        return pixels, rate

    trained, samples = scale.learn_scale(images, "Measuring the range", sample)
    parts, rates = zip(*samples, strict=True)
    pixels = np.concatenate(parts)
    pixels.sort()
    low, high = ranges.robust_range(pixels, n_hot=sum(rates))
    if high <= low:  # The images are flat, but others will need levels.
        high = low + (abs(low) or 1)
    return trained, np.array([low, high])


def _statistics(image: CheckedImage, quantiser: Quantiser, settings: Settings) -> Array:
    table = pair_statistics(image, quantiser, settings.offsets, settings.properties)
    is_empty = np.isnan(table[0])
    if is_empty.any():
        offset = settings.offsets[is_empty.argmax()]
        raise NothingCounts(f"has no pair of pixels that count at the offset {offset}")
    return settings.columns(table)


def _own_row(settings: Settings, image: CheckedImage) -> Array:
    """The properties on the image's own range, its contrast in stored units, and that range."""
    image, low, high = ranges.own_range(image)
    quantiser = Quantiser(settings.levels, low, high, forgives_rounding=True)
    statistics = _statistics(image, quantiser, settings)
    contrasts = mean_squared_steps(image, settings.offsets)
    return np.concatenate([statistics, settings.columns(contrasts[np.newaxis]), [low, high]])


def _names(name: str, settings: Settings) -> list[str]:
    """The columns of one property."""
    if settings.average:
        return [f"glcm_{name}"]
    return [f"glcm_{name}_y{dy}x{dx}" for dy, dx in settings.offsets]
