"""The scale of images, in units that do not depend on dtype, and that of a training set."""

import functools
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..checks import valid_number
from ..image.checked import CheckedImage
from ..image.pixels import counted_extremes, stored_pixels
from ..io.source import ImageError
from ..streaming.sequences import ImageSequence
from ..typing import Array

# Between a quarter of the exposure, which a lamp may give, and an eighth, which is another scale.
_MAX_RATIO = 5
_MAX_DTYPE_RATIO = 16  # Between the training images of two dtypes.
_DIM_LIGHT_RATIO = 4  # A lamp may give as little as a quarter of the exposure.
# Just past the peaks of so many bits, in uint16.
_TWELVE_BITS = 4097 / 65535
FOURTEEN_BITS = 2**14 / 65535


class Peak(NamedTuple):
    """How bright one image is: after `gain`, and less its wild pixels."""

    dtype: str
    size: float  # The largest magnitude.
    least: float  # The lowest value.


class Scale(NamedTuple):
    """How bright the training images are. None stands for what format 1 did not record."""

    peaks: dict[str, float]  # The highest peak of each dtype.
    dimmest: float | None  # The lowest peak above zero.
    least: float | None  # The lowest value.

    @property
    def brightest(self) -> float:
        return max(self.peaks.values())

    def limits(self, dtype: str) -> tuple[float, float]:
        """The lowest and the highest peak that an image of this dtype may have."""
        brightest = self.brightest
        is_new = dtype not in self.peaks
        if self.dimmest is None:
            lowest = brightest / _MAX_DTYPE_RATIO if is_new else 0.0
        else:
            lowest = self.dimmest / _MAX_RATIO
            if dtype == "uint16":  # What fits in 12 bits gets no more room than dim light needs.
                lowest = max(lowest, min(self.dimmest / _DIM_LIGHT_RATIO, _TWELVE_BITS))

        highest = brightest * _MAX_RATIO or np.inf
        follows_uint16 = is_new and dtype == "uint8" and self.peaks.keys() == {"uint16"}
        if follows_uint16 and 0 < brightest < FOURTEEN_BITS:
            highest = 2 * brightest  # The training images may have had 14 bits, and not dim light.
        return lowest, highest

    def widened(self, more: Iterable[Peak]) -> Scale:
        """The scale that has these images among its training images."""
        peaks = dict(self.peaks)
        dimmest = self.dimmest
        least = self.least
        for one in more:
            peaks[one.dtype] = max(one.size, peaks.get(one.dtype, 0.0))
            if dimmest is not None and one.size:
                dimmest = min(one.size, dimmest or np.inf)
            if least is not None:
                least = min(one.least, least)
        return Scale(peaks, dimmest, least)

    def joined(self, other: Scale) -> Scale:
        """The wider of two scales that were stretched from one."""
        peaks = {
            dtype: max(size, other.peaks.get(dtype, 0.0)) for dtype, size in self.peaks.items()
        }
        dimmest = min(filter(None, [self.dimmest, other.dimmest]), default=self.dimmest)
        return Scale(peaks, dimmest, self.least)

    def stretched(self, more: Iterable[Peak]) -> Scale:
        """Widened by each peak that is within the limits of those before it, nearest first."""
        scale = self
        known = [one for one in more if one.dtype in self.peaks]
        for one in sorted(known, key=lambda one: abs(one.size - self.brightest)):
            lowest, highest = scale.limits(one.dtype)
            if lowest <= one.size <= highest:
                scale = scale.widened([one._replace(least=0.0)])
        return scale


def gain(image: CheckedImage) -> float:
    """What to multiply pixels by: 8- and 16-bit integers are divided by their type's maximum."""
    return _gain(image.array.dtype)


@functools.cache
def dtype_name(dtype: np.dtype) -> str:
    return dtype.name  # NumPy works it out anew each time, slowly.


@functools.cache
def _gain(dtype: np.dtype) -> float:
    return 1 / np.iinfo(dtype).max if dtype.kind in "iu" and dtype.itemsize <= 2 else 1.0


def training_gain(peaks: dict[str, float], parameter: str) -> float:
    """The gain of a parameter that was given in the training pixels' own units."""
    gains = {_gain(np.dtype(name)) for name in peaks}
    if len(gains) > 1:
        raise ValueError(f"{parameter} is ambiguous: the training images are {' and '.join(peaks)}")
    return gains.pop()


def peak(image: CheckedImage) -> Peak:
    """Measure how bright an image is."""
    low, high, _ = counted_extremes(image, stored_pixels)
    factor = gain(image)
    return Peak(dtype_name(image.array.dtype), size=max(-low, high) * factor, least=low * factor)


def learn_scale[Result](
    images: ImageSequence, description: str, measure: Callable[[int, CheckedImage, Peak], Result]
) -> tuple[Scale, list[Result]]:
    """The training images' scale and, from the same pass, ``measure(index, image, its peak)``."""

    def visit(index: int, image: CheckedImage) -> tuple[Peak, Result]:
        found = peak(image)
        return found, measure(index, image, found)

    visits = images.map(description, visit)
    scale = training_scale(images, [found for found, _ in visits])
    return scale, [result for _, result in visits]


def training_scale(images: ImageSequence, peaks: Sequence[Peak]) -> Scale:
    """Gather the peaks. Images that are plainly on another scale than most of them fail."""
    forms = [one.dtype for one in peaks] if images.are_pieces else _forms(peaks)
    reaches: dict[str, float] = {}
    for form, one in zip(forms, peaks, strict=True):
        reaches[form] = max(one.size, reaches.get(form, 0.0))
    usual_form, _ = Counter(forms).most_common(1)[0]
    usual_reach = reaches[usual_form]
    usual_dtype = peaks[forms.index(usual_form)].dtype
    strangers = {form for form, reach in reaches.items() if _are_far_apart(reach, usual_reach)}

    def check(index: int) -> None:
        if forms[index] in strangers:
            reach = reaches[forms[index]]
            ranges = both_ranges(peaks[index].dtype, reach, {usual_dtype: usual_reach})
            raise ImageError(f"is {ranges}")

    if strangers:
        images.each("Checking scales", check)
    return Scale(peaks={}, dimmest=0.0, least=0.0).widened(peaks)


def _are_far_apart(first: float, second: float) -> bool:
    """Whether two peaks are on different scales. A peak of zero shows none."""
    return bool(first and second and max(first / second, second / first) > _MAX_DTYPE_RATIO)


def _forms(peaks: Sequence[Peak]) -> list[str]:
    """Each image's dtype, which is marked if it holds 0–1 in some images and 0–255 in the rest.

    No other gap within a dtype is suspect, since classes may differ in brightness.
    """
    # A peak of just 1 may be a blank frame's, in whole numbers.
    has_fractions = any(1 / 2 < one.size < 1 for one in peaks)
    large = [one.size for one in peaks if one.size > 1]
    if has_fractions and large and min(large) > _MAX_DTYPE_RATIO and 128 <= max(large) <= 255:
        return [f"{one.dtype} of 0–255" if one.size > 1 else one.dtype for one in peaks]
    return [one.dtype for one in peaks]


def is_within(pixels: Array, bound: float) -> bool:
    """Whether no stored value is over `bound` in size. NaN is passed over, unless all are NaN."""
    if pixels.dtype.kind == "u":
        fits_anyway = 256**pixels.itemsize <= bound + 1  # So most 8-bit images are not read.
        return fits_anyway or pixels.max().item() <= bound
    least = np.fmin.reduce(pixels, axis=None).item()
    greatest = np.fmax.reduce(pixels, axis=None).item()
    return -bound <= least and greatest <= bound


def both_ranges(dtype: str, value: float, trained: dict[str, float]) -> str:
    """The words that set an image's range beside that of the training images."""
    usual = max(trained, key=trained.__getitem__)
    return (
        f"{dtype} of range 0–{value:.4g}, but the {usual} training images have range "
        f"0–{trained[usual]:.4g} (8- and 16-bit integers count as 0–1): bring them to one scale"
    )


def valid_scale(peaks: object, dimmest: object, least: object) -> None:
    """Check a `Scale` that has been stored."""
    values = list(peaks.values()) if isinstance(peaks, dict) else []
    if not values or not all(isinstance(value, float) and value >= 0 for value in values):
        raise ValueError("peaks_ must give a peak for each dtype")
    if dimmest is not None:
        valid_number("dimmest_", dimmest, low=0)
    if least is not None:
        valid_number("least_", least, low=-np.inf)
