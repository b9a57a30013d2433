"""The scale rule of estimators: one picture gives one answer, whatever its dtype."""

import functools
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..checks import valid_number
from ..io.source import ImageError
from .checking import CheckedImage, Planes
from .planes import counted_extremes, stored_pixels, valid_pixels
from .sequences import ImageSequence

# Between a quarter of the exposure, which a lamp may give, and an eighth, which is another scale.
_MAX_RATIO = 5
_MAX_DTYPE_RATIO = 16  # Between the training images of two dtypes.
_TWELVE_BITS, _FOURTEEN_BITS = 4097 / 65535, 2**14 / 65535  # Just past their peaks in uint16.
_GLANCE = 16  # Pixels along each side.


class Scale(NamedTuple):
    """How bright the training images are, by their peaks."""

    peaks: dict[str, float]  # The highest of each dtype.
    dimmest: float | None  # The lowest above zero, or None if that was not recorded.

    def widened(self, other: Scale) -> Scale:
        names = self.peaks | other.peaks
        peaks = {name: max(self.peaks.get(name, 0), other.peaks.get(name, 0)) for name in names}
        return Scale(peaks, min(filter(None, [self.dimmest, other.dimmest]), default=0.0))


def gain(image: CheckedImage) -> float:
    """What to multiply pixels by: 8- and 16-bit integers are divided by their type's maximum."""
    return _gain(image.array.dtype)


@functools.cache
def _name(dtype: np.dtype) -> str:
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


def peak(image: CheckedImage) -> tuple[str, float]:
    """The name of the image's dtype, and its largest magnitude after `gain`, less wild pixels."""
    low, high, _ = counted_extremes(image, stored_pixels)
    return image.array.dtype.name, max(-low, high) * gain(image)


def training_scale(images: ImageSequence, peaks: Sequence[tuple[str, float]]) -> Scale:
    """Gather the peaks. Images of a dtype on another scale than the commonest fail."""
    by_dtype: dict[str, float] = {}
    for dtype, value in peaks:
        by_dtype[dtype] = max(value, by_dtype.get(dtype, 0.0))
    ((usual, _),) = Counter(dtype for dtype, _ in peaks).most_common(1)
    reach = by_dtype[usual]
    strangers = {
        dtype
        for dtype, value in by_dtype.items()
        if value and reach and max(value / reach, reach / value) > _MAX_DTYPE_RATIO
    }

    def check(index: int) -> None:
        if (dtype := peaks[index][0]) in strangers:
            raise ImageError(f"is {_both_ranges(dtype, by_dtype[dtype], {usual: reach})}")

    if strangers:
        images.each("Checking scales", check)
    return Scale(by_dtype, min((value for _, value in peaks if value), default=0.0))


def check_scale(pieces: Iterable[Planes], trained: list[Scale], subject: str) -> None:
    """Refuse an image that is on another scale than its bands' training images.

    One piece that fits is enough, since a huge image may be mostly dark ground. And most of its
    bands must be off, since one alone may be dark or bright for good reason.
    """
    refusal = None
    for planes in pieces:
        verdicts = [*map(_mismatch, planes, trained, strict=True)]
        causes = [cause for cause in verdicts if cause]
        if "" in verdicts and verdicts.count("") >= len(causes):
            return
        refusal = refusal or next(iter(causes), None)
    if refusal:
        raise ImageError(f"{subject}is {refusal}")


def _mismatch(image: CheckedImage, trained: Scale) -> str | None:
    """Why the image is on another scale; "" if it is not; None if it is flat, and shows none."""
    dtype, brightest = _name(image.array.dtype), max(trained.peaks.values())
    is_new = dtype not in trained.peaks
    lowest, highest = (trained.dimmest or 0) / _MAX_RATIO, brightest * _MAX_RATIO or np.inf
    if trained.dimmest is None and is_new:
        lowest = brightest / _MAX_DTYPE_RATIO
    if dtype == "uint16":  # What fits in 12 bits gets no more room than dim light needs.
        lowest = max(lowest, min((trained.dimmest or 0) / 4, _TWELVE_BITS))
    # Cameras put 10 to 14 bits in 16. After another dtype, that looks just like dim light.
    may_lack_bits = is_new and dtype in ("uint16", "int16") and brightest > 2 * _FOURTEEN_BITS
    if is_new and dtype == "uint8" and trained.peaks.keys() == {"uint16"}:
        highest = 2 * brightest if 0 < brightest < _FOURTEEN_BITS else highest
    floor = max(lowest, _FOURTEEN_BITS) if may_lack_bits else lowest
    if _is_plainly_between(image, floor / gain(image), highest / gain(image)):
        return ""

    low, high, _ = counted_extremes(image, stored_pixels)
    if low == high:
        return None
    value = max(-low, high) * gain(image)
    rounding = 0 if image.array.dtype.kind == "f" else gain(image)
    if not lowest - rounding <= value <= highest:
        return _both_ranges(dtype, value, trained.peaks)
    if value < floor and not _is_widened(image):
        return (
            f"{_both_ranges(dtype, value, trained.peaks)}. If it is dim, and not of 14 bits or "
            "fewer, divide it by its dtype's maximum"
        )
    return ""


def _is_plainly_between(image: CheckedImage, lowest: float, highest: float) -> bool:
    """A quick test that most images pass: their peak is between these stored values."""
    if not image.array.size or image.array.dtype.kind == "b":
        return False
    pixels = image.array
    least = 0 if pixels.dtype.kind == "u" else np.fmin.reduce(pixels, None).item()
    if not max(-least, np.fmax.reduce(pixels, None).item()) <= highest:
        return False
    glance = image.crop(
        np.s_[:: len(pixels) // _GLANCE + 1], np.s_[:: pixels.shape[1] // _GLANCE + 1]
    )
    valid = valid_pixels(glance, 0, _GLANCE)
    values = glance.array if valid is None else glance.array[valid]
    # More than a hot pixel or two must reach it. A flat image is left for the full test.
    return bool(np.count_nonzero(values >= np.float64(lowest)) > 6 and (values != values[0]).any())


def _is_widened(image: CheckedImage) -> bool:
    """Whether uint16 pixels were made from 8-bit ones, and so have their full range."""
    values = image.array if image.mask is None else image.array[image.mask]
    return not (values % 257).any() or not (values % 256).any()


def _both_ranges(dtype: str, value: float, trained: dict[str, float]) -> str:
    usual = max(trained, key=trained.__getitem__)
    return (
        f"{dtype} of range 0–{value:.4g}, but the {usual} training images have range "
        f"0–{trained[usual]:.4g} (8- and 16-bit integers count as 0–1): bring them to one scale"
    )


def valid_scale(peaks: object, dimmest: object) -> None:
    """Check a `Scale` that has been stored."""
    values = list(peaks.values()) if isinstance(peaks, dict) else []
    if not values or not all(isinstance(value, float) and value >= 0 for value in values):
        raise ValueError("peaks_ must give a peak for each dtype")
    if dimmest is not None:
        valid_number("dimmest_", dimmest, 0)
