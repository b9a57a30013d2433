"""Statistics of co-occurrence matrices, on a range of values that all images share."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..checks import Array, as_tuple, valid_array, valid_choice, valid_flag
from ..descriptors.cooccurrence import parameters
from ..descriptors.cooccurrence.glcm import Quantiser, folded_statistics, pair_statistics
from ..descriptors.windows import Windows, tally
from ..image import scale
from ..image.checking import CheckedImage, NothingCounts
from ..image.planes import counted_area, gapped_pixels, strip_height
from ..image.sequences import ImageSequence
from ..kernels.cooccurrence import label_pairs
from .base import Describer, Mapper, TextureTransformer

_SAMPLE = 2**20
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

    scaling, metric = "standard", "euclidean"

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

    def _learn(self, images: ImageSequence, y: Any) -> None:
        self._settings()
        given = None if self.value_range is None else parameters.valid_range(self.value_range)
        share = max(_SAMPLE // len(images), 16)

        def measure(index: int, image: CheckedImage) -> tuple[Any, tuple[str, float]]:
            return None if given else _some_pixels(image, share, index), scale.peak(image)

        samples, peaks = zip(*images.map("Measuring the range", measure), strict=True)
        trained = scale.training_peaks(images, peaks)
        if given:
            self.value_range_ = np.array(given) * scale.training_gain(trained, "value_range")
        else:
            pixels, rates = zip(*samples, strict=True)
            self.value_range_ = _robust_range(np.concatenate(pixels), sum(rates))
        self.peaks_ = trained

    def _describer(self) -> Describer:
        offsets, _, names = self._settings()
        valid_array("value_range_", self.value_range_, np.float64, 2)

        def describe(image: CheckedImage) -> Array:
            table = pair_statistics(image, self._quantiser(image), offsets, names)
            if np.isnan(table).any():
                offset = offsets[np.isnan(table).any(axis=1).argmax()]
                raise NothingCounts(f"has no pair of pixels that count at the offset {offset}")
            return self._columns(table.T)

        return describe

    def _mapper(self, sample: list[CheckedImage], window: int) -> Mapper:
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
                values = folded_statistics(counts.reshape(-1, levels, levels, 1), names)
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
        return table.mean(axis=-1) if self.average else table.reshape(*table.shape[:-2], -1)

    def _column_names(self) -> Iterator[str]:
        offsets, _, names = self._settings()
        suffixes = [""] if self.average else [f"_y{dy}x{dx}" for dy, dx in offsets]
        return (f"glcm_{name}{suffix}" for name in names for suffix in suffixes)


def _some_pixels(image: CheckedImage, count: int, seed: int) -> tuple[Array, float]:
    """About `count` of the pixels that count, after `scale.gain`, and the share that they are."""
    (height, width), parts = image.shape, [np.empty(0)]
    skip = (counted_area(image) // count) | 1
    while np.gcd(skip, max(width, 1)) > 1:  # Or only some columns would be seen.
        skip += 2
    for top in range(0, height, strip_height(width)):
        pixels, has_gaps = gapped_pixels(image.crop(slice(top, top + strip_height(width))))
        counted = pixels[~np.isnan(pixels)] if has_gaps else pixels.reshape(-1)
        parts.append(counted[(seed + top) % skip :: skip].copy())
    return np.concatenate(parts) * scale.gain(image), 1 / skip


def _robust_range(pixels: Array, n_hot: float) -> Array:
    """The range without its tails or, if nearly all pixels are equal, without the others' tails.

    One hot pixel in every image would put about `n_hot` among these, so a tail is longer.
    """
    if not len(pixels):
        return np.array([0.0, 1.0])
    pixels = np.sort(pixels)
    tail = min(int(len(pixels) * _TAIL + 2 * n_hot) + 1, len(pixels) // 10)
    low, high = pixels[tail], pixels[-1 - tail]
    if low == high and len(others := pixels[pixels != low]):
        inner = others[[len(others) // 20, -1 - len(others) // 20]]
        low, high = min(low, inner[0]), max(high, inner[1])
    return np.array([low, high if high > low else low + (abs(low) or 1)])
