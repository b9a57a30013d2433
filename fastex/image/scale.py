"""The scale rule of estimators: one picture gives one answer, whatever its dtype."""

from collections.abc import Iterable

import numpy as np

from .checking import CheckedImage, ImageError
from .planes import valid_pixels

_MAX_RATIO = 16


def gain(image: CheckedImage) -> float:
    """What to multiply pixels by: 8- and 16-bit integers are divided by their type's maximum."""
    dtype = image.array.dtype
    return 1 / np.iinfo(dtype).max if dtype.kind in "iu" and dtype.itemsize <= 2 else 1.0


def peak(image: CheckedImage) -> tuple[str, float]:
    """The name of the image's dtype, and its largest magnitude that counts, after `gain`."""
    valid = valid_pixels(image, 0, image.shape[0])
    pixels = image.array if valid is None else image.array[valid]
    largest = max(float(pixels.max(initial=0)), -float(pixels.min(initial=0)))
    return image.array.dtype.name, largest * gain(image)


def training_peaks(peaks: Iterable[tuple[str, float]]) -> dict[str, float]:
    """Gather the training images' peaks by dtype, and check that the dtypes agree on a scale."""
    by_dtype: dict[str, float] = {}
    for dtype, value in peaks:
        by_dtype[dtype] = max(value, by_dtype.get(dtype, 0.0))
    for dtype, value in by_dtype.items():
        if mismatch := _mismatch(dtype, value, by_dtype):
            raise ValueError(f"some training images are {mismatch}")
    return by_dtype


def check_scale(image: CheckedImage, trained: dict[str, float]) -> None:
    """Refuse an image of a new dtype that is plainly on another scale than the training images."""
    if image.array.dtype.name not in trained and (mismatch := _mismatch(*peak(image), trained)):
        raise ImageError(f"is {mismatch}")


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
