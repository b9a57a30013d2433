"""Statistics of co-occurrence matrices, on a range of values that all images share."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...checks import as_tuple, valid_array, valid_choice, valid_flag
from ...image.checked import CheckedImage, NothingCounts, OutOfRange
from ...image.extremes import Tails, plain_extremes, tail_length
from ...image.pixels import counted_area, gapped_pixels, strip_height, without_wild_pixels
from ...image.window_grid import Windows, tally
from ...intensity import scale
from ...kernels.cooccurrence import label_pairs
from ...streaming.sequences import ImageSequence
from ...typing import Array
from ..mappers import Describer, Mapper
from ..protocol import RowMeasurer, TextureTransformer
from . import parameters
from .matrices import (
    Quantiser,
    mean_squared_steps,
    pair_statistics,
)
from .statistics import matrix_properties

_SAMPLE = 2**20
_RANGE_SAMPLE = 4096
_MOST_OUTSIDE = 0.9  # With more of its pixels outside a fitted range, a row shows only clipping.
_TAIL = 0.002  # The share of pixels, at each end, that a learnt range may clip.
_SLACK = 1e-12  # A value on a boundary stays on it, whatever dtype it comes in.


class GLCM(TextureTransformer):
    """Properties of symmetric grey-level co-occurrence matrices.

    Parameters
    ----------
    offsets : sequence of (row, col)
    levels : int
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
    channel, channel_axis
        The bands to measure, as in `TextureClassifier`. Their features are laid side by side.
    n_jobs : int, optional
        Threads; all cores by default.

    Attributes
    ----------
    value_range_ : (2,) ndarray
        In units where 8- and 16-bit images span 0 to 1.
    """

    scaling = "standard"
    metric = "euclidean"
    index_form = "equal spread"
    column_pattern = r"glcm_[-\w]+"

    def __init__(
        self,
        *,
        offsets: Any = parameters.DIRECTIONS,
        levels: int = 32,
        value_range: Any = None,
        properties: Any = None,
        average: bool = True,
        channel: Any = None,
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

    def invariant_settings(self) -> dict[str, Any]:
        offsets = self._settings()[0]
        offsets += [(dx, -dy) for dy, dx in offsets]
        distinct = dict.fromkeys(max((dy, dx), (-dy, -dx)) for dy, dx in offsets)
        return {"average": True, "offsets": tuple(distinct)}

    def learn(self, images: ImageSequence, y: Any) -> None:
        self._settings()
        given = None if self.value_range is None else parameters.valid_range(self.value_range)
        share = max(_SAMPLE // len(images), 16)

        def measure(index: int, image: CheckedImage, _: scale.Peak) -> Any:
            if given:
                return None
            pixels, rate = _some_pixels(image, share, index)
            pixels *= scale.gain(image)
            return pixels, rate

        trained, samples = scale.learn_scale(images, "Measuring the range", measure)
        if given:
            self.value_range_ = np.array(given) * scale.training_gain(trained.peaks, "value_range")
        else:
            pixels, rates = zip(*samples, strict=True)
            every = np.concatenate(pixels)
            every.sort()
            low, high = _robust_range(every, sum(rates))
            self.value_range_ = np.array([low, high if high > low else low + (abs(low) or 1)])
        self.trained_scale = trained

    def describer(self) -> Describer:
        offsets, _, names = self._settings()
        valid_array("value_range_", self.value_range_, np.float64, 2)
        return lambda image: self._statistics(image, self._quantiser(image), offsets, names)

    def row_measurer(self) -> RowMeasurer | None:
        if self.value_range is not None:
            return None
        offsets, levels, names = self._settings()

        def describe(image: CheckedImage) -> Array:
            image, low, high = _own_range(image)
            quantiser = Quantiser(levels, low, high, _SLACK)
            statistics = self._statistics(image, quantiser, offsets, names)
            contrasts = self._columns(mean_squared_steps(image, offsets)[np.newaxis])
            return np.concatenate([statistics, contrasts, [low, high]])

        extras = [f"glcm_contrast_stored{suffix}" for suffix in self._suffixes()]
        return RowMeasurer(
            describe, [*self.column_names(), *extras, "glcm_range_low", "glcm_range_high"]
        )

    def check_range(self, image: CheckedImage) -> None:
        _, low, high, _ = self._quantiser(image)
        pixels, _ = _some_pixels(image, _RANGE_SAMPLE, 0)
        margin = 1e-6 * (high - low)  # For the rounding of the gain.
        is_outside = (pixels < low - margin) | (pixels > high + margin)
        # A flat image has no contrast in any range.
        if len(pixels) and is_outside.mean() > _MOST_OUTSIDE and pixels.min() < pixels.max():
            raise OutOfRange(
                f"has values from {pixels.min():.6g} to {pixels.max():.6g}, almost wholly outside "
                f"the table's range of {low:.6g} to {high:.6g}: bring it to the same scale, or "
                "use a value_range that covers both"
            )

    def _statistics(
        self, image: CheckedImage, quantiser: Quantiser, offsets: list[tuple[int, int]], names: Any
    ) -> Array:
        table = pair_statistics(image, quantiser, offsets, names)
        if np.isnan(table).any():
            offset = offsets[np.isnan(table).any(axis=1).argmax()]
            raise NothingCounts(f"has no pair of pixels that count at the offset {offset}")
        return self._columns(table.T)

    def mapper(self, sample: list[CheckedImage], window: int) -> Mapper:
        offsets, levels, names = self._settings()

        def describe(image: CheckedImage, windows: Windows) -> Array:
            grey = self._quantiser(image)(image)
            table = np.empty((*windows.shape, len(names), len(offsets)))
            for index, (dy, dx) in enumerate(offsets):
                labels = np.empty(np.subtract(grey.shape, (abs(dy), abs(dx))).clip(0), np.int32)
                label_pairs(grey, dy, dx, levels, labels)
                counts = tally(
                    labels, windows.rows - [0, abs(dy)], windows.cols - [0, abs(dx)], levels**2
                )
                values = matrix_properties(counts.reshape(-1, levels, levels, 1), True, names)
                table[..., index] = values.reshape(table.shape[:3])
            table[np.isnan(table).any(axis=(2, 3))] = np.nan
            return self._columns(table)

        return Mapper(describe, 0, levels**2)

    def _settings(self) -> tuple[list[tuple[int, int]], int, list[str]]:
        given = (
            parameters.HARALICK
            if self.properties is None
            else as_tuple("properties", self.properties)
        )
        names = [
            valid_choice("each of properties", str(name).lower(), parameters.PROPERTIES)
            for name in given
        ]
        valid_flag("average", self.average)
        offsets, levels = parameters.valid_offsets(self.offsets, self.levels)
        return list(dict.fromkeys(offsets)), levels, list(dict.fromkeys(names))

    def _quantiser(self, image: CheckedImage) -> Quantiser:
        low, high = (self.value_range_ / scale.gain(image)).tolist()
        return Quantiser(int(self.levels), low, high, _SLACK)

    def _columns(self, table: Array) -> Array:
        """From (..., n_properties, n_offsets)."""
        if not self.average:
            return table.reshape(*table.shape[:-2], -1)
        return np.add.reduce(table, -1) / table.shape[-1]  # Twice as quick as mean, for so few.

    def column_names(self) -> Iterator[str]:
        suffixes = self._suffixes()
        return (f"glcm_{name}{suffix}" for name in self._settings()[2] for suffix in suffixes)

    def _suffixes(self) -> list[str]:
        return [""] if self.average else [f"_y{dy}x{dx}" for dy, dx in self._settings()[0]]


def _own_range(image: CheckedImage) -> tuple[CheckedImage, float, float]:
    """The image without its wild pixels, and a range that depends on nothing else."""
    dtype = image.array.dtype
    if dtype.itemsize == 1:
        return image, *{"b": (0, 1), "u": (0, 255), "i": (-128, 127)}[dtype.kind]
    pixels, rate = _some_pixels(image, _SAMPLE, 0)
    pixels.sort()
    ends = tail_length(len(pixels))
    if rate < 1 or not plain_extremes([Tails(len(pixels), pixels[:ends], pixels[-ends:])]):
        image = without_wild_pixels(image)
        pixels, rate = _some_pixels(image, _SAMPLE, 0)
        pixels.sort()
    return image, *_robust_range(pixels, rate)


def _some_pixels(image: CheckedImage, count: int, seed: int) -> tuple[Array, float]:
    """About `count` of the pixels that count, as float64, and the share that they are."""
    (height, width), parts = image.shape, [np.empty(0)]
    skip = (counted_area(image) // count) | 1 if height * width > count else 1
    while math.gcd(skip, max(width, 1)) > 1:  # Or only some columns would be seen.
        skip += 2
    for top in range(0, height, strip_height(width)):
        pixels, has_gaps = gapped_pixels(image.crop(slice(top, top + strip_height(width))))
        counted = pixels[~np.isnan(pixels)] if has_gaps else pixels.reshape(-1)
        parts.append(counted[(seed + top) % skip :: skip].copy())
    return np.concatenate(parts), 1 / skip


def _robust_range(pixels: Array, n_hot: float) -> tuple[float, float]:
    """The range of sorted pixels without its tails or, if nearly all are equal, the others' tails.

    One hot pixel in every image would put about `n_hot` among these, so a tail is longer.
    """
    if not len(pixels):
        return 0.0, 0.0
    tail = min(int(len(pixels) * _TAIL + 2 * n_hot) + 1, len(pixels) // 10)
    low, high = pixels[tail], pixels[-1 - tail]
    if low == high and len(others := pixels[pixels != low]):
        inner = others[[len(others) // 20, -1 - len(others) // 20]]
        low, high = min(low, inner[0]), max(high, inner[1])
    return float(low), float(high)
