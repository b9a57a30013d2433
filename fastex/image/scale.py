"""The scale rule of estimators: one picture gives one answer, whatever its dtype."""

import functools
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..checks import Array, valid_number
from ..io.source import ImageError
from .checking import CheckedImage, Planes
from .planes import counted_extremes, stored_pixels, valid_pixels
from .sequences import ImageSequence

# Between a quarter of the exposure, which a lamp may give, and an eighth, which is another scale.
_MAX_RATIO = 5
_MAX_DTYPE_RATIO = 16  # Between the training images of two dtypes.
_TWELVE_BITS, _FOURTEEN_BITS = 4097 / 65535, 2**14 / 65535  # Just past their peaks in uint16.
_ZERO_TO_ONE = 1.001  # Just past the peak of such floats.
# As shares of the brightest training peak: noise may dip below zero, and centring goes far below.
_NOISE_BELOW_ZERO, _FAR_BELOW_ZERO = 0.02, 0.2
_MOST_FAR_BELOW = 0.05  # The share of an image's values that may do so.
_GLANCE = 16  # Pixels along each side.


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

    def widened(self, more: Iterable[Peak]) -> Scale:
        peaks, dimmest, least = dict(self.peaks), self.dimmest, self.least
        for one in more:
            peaks[one.dtype] = max(one.size, peaks.get(one.dtype, 0.0))
            if dimmest is not None and one.size:
                dimmest = min(one.size, dimmest or np.inf)
            least = None if least is None else min(one.least, least)
        return Scale(peaks, dimmest, least)

    def stretched(self, more: Iterable[Peak]) -> Scale:
        """Widened by each peak that is within the limits of those before it, nearest first."""
        scale = self
        known = [one for one in more if one.dtype in self.peaks]
        for one in sorted(known, key=lambda one: abs(one.size - self.brightest)):
            lowest, highest = _limits(scale, one.dtype)
            if lowest <= one.size <= highest:
                scale = scale.widened([one._replace(least=0.0)])
        return scale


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


def peak(image: CheckedImage) -> Peak:
    low, high, _ = counted_extremes(image, stored_pixels)
    return Peak(_name(image.array.dtype), max(-low, high) * gain(image), low * gain(image))


def training_scale(images: ImageSequence, peaks: Sequence[Peak]) -> Scale:
    """Gather the peaks. Images that are plainly on another scale than most of them fail."""
    forms = _forms(peaks)
    reaches: dict[str, float] = {}
    for form, one in zip(forms, peaks, strict=True):
        reaches[form] = max(one.size, reaches.get(form, 0.0))
    ((usual, _),) = Counter(forms).most_common(1)
    reach = reaches[usual]
    strangers = {
        form
        for form, size in reaches.items()
        if size and reach and max(size / reach, reach / size) > _MAX_DTYPE_RATIO
    }
    most = {peaks[forms.index(usual)].dtype: reach}

    def check(index: int) -> None:
        if forms[index] in strangers:
            raise ImageError(f"is {_both_ranges(peaks[index].dtype, reaches[forms[index]], most)}")

    if strangers:
        images.each("Checking scales", check)
    return Scale({}, 0.0, 0.0).widened(peaks)


def _forms(peaks: Sequence[Peak]) -> list[str]:
    """Each image's dtype, which is marked if it holds 0–1 in some images and 0–255 in the rest.

    No other gap within a dtype is suspect, since classes may differ in brightness.
    """
    small = [one.size for one in peaks if one.size <= 1]
    large = [one.size for one in peaks if one.size > 1]
    is_mixed = small and large and max(small) > 1 / 2 and _fills_a_byte(max(large))
    if is_mixed and min(large) > _MAX_DTYPE_RATIO:
        return [one.dtype + " of 0–255" * (one.size > 1) for one in peaks]
    return [one.dtype for one in peaks]


def _fills_a_byte(size: float) -> bool:
    return 128 <= size <= 255


def without_spikes(image: CheckedImage, brightest: float) -> CheckedImage:
    """Clip the pixels that are far beyond a peak. One would outweigh all of a Fisher vector."""
    pixels, bound = image.array, _MAX_RATIO * brightest / gain(image)
    if not bound or not pixels.size or pixels.dtype.kind == "b" or _magnitude(pixels) <= bound:
        return image
    if pixels.dtype.kind != "f":
        return image._replace(array=pixels.clip(-math.ceil(bound), math.ceil(bound)))
    with np.errstate(over="ignore"):
        counts = np.abs(pixels) < image.limit
        return image._replace(array=np.where(counts, pixels.clip(-bound, bound), pixels))


def _magnitude(pixels: Array) -> float:
    least = 0 if pixels.dtype.kind == "u" else np.fmin.reduce(pixels, None).item()
    return float(max(-least, np.fmax.reduce(pixels, None).item()))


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


def _limits(trained: Scale, dtype: str) -> tuple[float, float]:
    """The lowest and the highest peak that an image of this dtype may have."""
    brightest, is_new = trained.brightest, dtype not in trained.peaks
    lowest, highest = (trained.dimmest or 0) / _MAX_RATIO, brightest * _MAX_RATIO or np.inf
    if trained.dimmest is None:  # Only a plain change of scale can then be told.
        if is_new:
            lowest = brightest / _MAX_DTYPE_RATIO
        elif dtype == "uint16" and brightest > 1 / 2:
            lowest = _TWELVE_BITS
        elif _fills_a_byte(brightest):
            lowest = _ZERO_TO_ONE
    elif dtype == "uint16":  # What fits in 12 bits gets no more room than dim light needs.
        lowest = max(lowest, min(trained.dimmest / 4, _TWELVE_BITS))
    if is_new and dtype == "uint8" and trained.peaks.keys() == {"uint16"}:
        highest = 2 * brightest if 0 < brightest < _FOURTEEN_BITS else highest
    return lowest, highest


def _mismatch(image: CheckedImage, trained: Scale) -> str | None:
    """Why the image is on another scale; "" if it is not; None if it is flat, and shows none."""
    dtype = _name(image.array.dtype)
    if image.array.dtype.kind in "if" and _is_centred_anew(image, trained):
        return (
            f"{dtype} with many values far below zero, but the training images have none: "
            "bring them to one scale"
        )
    lowest, highest = _limits(trained, dtype)
    # Cameras put 10 to 14 bits in 16. After another dtype, that looks just like dim light.
    is_newly_deep = dtype in ("uint16", "int16") and dtype not in trained.peaks
    may_lack_bits = is_newly_deep and trained.brightest > 2 * _FOURTEEN_BITS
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


def _is_centred_anew(image: CheckedImage, trained: Scale) -> bool:
    """Whether it has been shifted to lie around zero, as the training images had not."""
    least = trained.least
    if least is None:
        least = 0.0 if all(np.dtype(name).kind in "bu" for name in trained.peaks) else -np.inf
    if not trained.brightest or least < -_NOISE_BELOW_ZERO * trained.brightest:
        return False
    values = _glance(image)
    far_below = np.float64(-_FAR_BELOW_ZERO * trained.brightest / gain(image))
    return bool(np.count_nonzero(values < far_below) > _MOST_FAR_BELOW * len(values) + 1)


def _glance(image: CheckedImage) -> Array:
    """The values that count on a coarse grid."""
    rows, cols = (np.s_[:: side // _GLANCE + 1] for side in image.shape)
    coarse = image.crop(rows, cols)
    valid = valid_pixels(coarse, 0, _GLANCE)
    return (coarse.array if valid is None else coarse.array[valid]).reshape(-1)


def _is_plainly_between(image: CheckedImage, lowest: float, highest: float) -> bool:
    """A quick test that most images pass: their peak is between these stored values."""
    pixels = image.array
    if not pixels.size or pixels.dtype.kind == "b" or not _magnitude(pixels) <= highest:
        return False
    values = _glance(image)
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


def valid_scale(peaks: object, dimmest: object, least: object) -> None:
    """Check a `Scale` that has been stored."""
    values = list(peaks.values()) if isinstance(peaks, dict) else []
    if not values or not all(isinstance(value, float) and value >= 0 for value in values):
        raise ValueError("peaks_ must give a peak for each dtype")
    if dimmest is not None:
        valid_number("dimmest_", dimmest, 0)
    if least is not None:
        valid_number("least_", least, -np.inf)
