"""The scale rule of estimators: one picture gives one answer, whatever its dtype."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ..io.source import ImageError
from ..kernels.runtime import map_ranges
from .checking import CheckedImage
from .planes import strip_height, valid_pixels
from .sequences import ImageSequence

_MAX_RATIO = 16


def gain(image: CheckedImage) -> float:
    """What to multiply pixels by: 8- and 16-bit integers are divided by their type's maximum."""
    return _gain(image.array.dtype)


def _gain(dtype: np.dtype) -> float:
    return 1 / np.iinfo(dtype).max if dtype.kind in "iu" and dtype.itemsize <= 2 else 1.0


def training_gain(peaks: dict[str, float], parameter: str) -> float:
    """The gain of a parameter that was given in the training pixels' own units."""
    gains = {_gain(np.dtype(name)) for name in peaks}
    if len(gains) > 1:
        raise ValueError(f"{parameter} is ambiguous: the training images are {' and '.join(peaks)}")
    return gains.pop()


def peak(image: CheckedImage) -> tuple[str, float]:
    """The name of the image's dtype, and its largest magnitude that counts, after `gain`."""

    def largest(top: int, bottom: int) -> float:
        valid, pixels = valid_pixels(image, top, bottom), image.array[top:bottom]
        pixels = pixels if valid is None else pixels[valid]
        return max(float(pixels.max(initial=0)), -float(pixels.min(initial=0)))

    parts = map_ranges(largest, image.shape[0], strip_height(image.shape[1]))
    return image.array.dtype.name, max(parts, default=0.0) * gain(image)


def training_peaks(images: ImageSequence, peaks: Sequence[tuple[str, float]]) -> dict[str, float]:
    """Gather the peaks by dtype. Images of a dtype on another scale than the commonest fail."""
    by_dtype: dict[str, float] = {}
    for dtype, value in peaks:
        by_dtype[dtype] = max(value, by_dtype.get(dtype, 0.0))
    ((usual, _),) = Counter(dtype for dtype, _ in peaks).most_common(1)
    mismatches = {
        dtype: _mismatch(dtype, value, {usual: by_dtype[usual]})
        for dtype, value in by_dtype.items()
    }

    def check(index: int) -> None:
        if mismatch := mismatches[peaks[index][0]]:
            raise ImageError(f"is {mismatch}")

    if any(mismatches.values()):
        images.each("Checking scales", check)
    return by_dtype


def check_scale(pieces: list[CheckedImage], trained: dict[str, float], subject: str) -> None:
    """Refuse an image of a new dtype that is plainly on another scale than the training images."""
    is_new = pieces and pieces[0].array.dtype.name not in trained
    if is_new and (mismatch := _mismatch(*max(map(peak, pieces)), trained)):
        raise ImageError(f"{subject}is {mismatch}")


def _mismatch(dtype: str, value: float, trained: dict[str, float]) -> str | None:
    usual = max(trained, key=lambda name: trained[name])
    reach = trained[usual]
    if not value or not reach or reach / _MAX_RATIO <= value <= reach * _MAX_RATIO:
        return None
    return (
        f"{dtype} of range 0–{value:.4g}, but the {usual} training images have range 0–{reach:.4g} "
        "(8- and 16-bit integers count as 0–1): bring them to one scale"
    )


def valid_peaks(peaks: object) -> None:
    """Check what `training_peaks` returned, after it has been stored."""
    values = list(peaks.values()) if isinstance(peaks, dict) else []
    if not values or not all(isinstance(value, float) and value >= 0 for value in values):
        raise ValueError("peaks_ must give a peak for each dtype")
