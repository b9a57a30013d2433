"""Refusing an image that is on another scale than the training images, and not merely dim."""

from collections.abc import Iterable

import numpy as np

from ..image.checked import CheckedImage, Planes
from ..image.pixels import counted_extremes, stored_pixels, valid_pixels
from ..io.source import ImageError
from ..typing import Array
from .scale import FOURTEEN_BITS, Scale, both_ranges, dtype_name, gain, is_within

# As shares of the brightest training peak: noise may dip below zero, and centring goes far below.
_NOISE_BELOW_ZERO = 0.02
_FAR_BELOW_ZERO = 0.2
_MOST_FAR_BELOW = 0.05  # The share of an image's values that may do so.
_GLANCE = 16  # Pixels along each side: enough to see how bright most images are.
_MOST_HOT_VALUES = 6  # In a glance: two hot pixels, of three colours each.

_FITS = ""  # The verdict on an image that is on the training images' scale.


def check_scale(pieces: Iterable[Planes], trained: list[Scale], subject: str) -> None:
    """Refuse an image that is on another scale than its bands' training images.

    One piece that fits is enough, since a huge image may be mostly dark ground. And most of its
    bands must be off, since one alone may be dark or bright for good reason.
    """
    if not trained:  # The features do not depend on scale.
        return
    refusal = None
    for planes in pieces:
        verdicts = [*map(_mismatch, planes, trained, strict=True)]
        causes = [cause for cause in verdicts if cause]
        n_fitting = verdicts.count(_FITS)
        if n_fitting and n_fitting >= len(causes):
            return
        if causes and refusal is None:
            refusal = causes[0]
    if refusal:
        raise ImageError(f"{subject}is {refusal}")


def _mismatch(image: CheckedImage, trained: Scale) -> str | None:
    """Why the image is on another scale, or `_FITS`, or None if it is flat and shows no scale."""
    dtype = dtype_name(image.array.dtype)
    if image.array.dtype.kind in "if" and _is_centred_anew(image, trained):
        return (
            f"{dtype} with many values far below zero, but the training images have none: "
            "bring them to one scale"
        )
    lowest, highest = trained.limits(dtype)
    # Cameras put 10 to 14 bits in 16. After another dtype, that looks just like dim light.
    is_newly_deep = dtype in ("uint16", "int16") and dtype not in trained.peaks
    may_lack_bits = is_newly_deep and trained.brightest > 2 * FOURTEEN_BITS
    floor = max(lowest, FOURTEEN_BITS) if may_lack_bits else lowest
    factor = gain(image)
    if _is_plainly_between(image, floor / factor, highest / factor):
        return _FITS

    low, high, _ = counted_extremes(image, stored_pixels)
    if low == high:
        return None
    value = max(-low, high) * factor
    rounding = 0 if image.array.dtype.kind == "f" else factor
    if not lowest - rounding <= value <= highest:
        return both_ranges(dtype, value, trained.peaks)
    if value < floor and not _is_widened(image):
        return (
            f"{both_ranges(dtype, value, trained.peaks)}. If it is dim, and not of 14 bits or "
            "fewer, divide it by its dtype's maximum"
        )
    return _FITS


def _is_centred_anew(image: CheckedImage, trained: Scale) -> bool:
    """Whether it has been shifted to lie around zero, as the training images had not."""
    least = trained.least
    if least is None:
        were_unsigned = all(np.dtype(name).kind in "bu" for name in trained.peaks)
        least = 0.0 if were_unsigned else -np.inf
    if not trained.brightest or least < -_NOISE_BELOW_ZERO * trained.brightest:
        return False
    values = _glance(image)
    far_below = np.float64(-_FAR_BELOW_ZERO * trained.brightest / gain(image))
    return bool(np.count_nonzero(values < far_below) > _MOST_FAR_BELOW * len(values) + 1)


def _glance(image: CheckedImage) -> Array:
    """The values that count on a coarse grid."""
    height, width = image.shape
    rows = slice(None, None, height // _GLANCE + 1)
    cols = slice(None, None, width // _GLANCE + 1)
    coarse = image.crop(rows, cols)
    valid = valid_pixels(coarse, 0, _GLANCE)
    return (coarse.array if valid is None else coarse.array[valid]).reshape(-1)


def _is_plainly_between(image: CheckedImage, lowest: float, highest: float) -> bool:
    """A quick test that most images pass: their peak is between these stored values."""
    pixels = image.array
    if not pixels.size or pixels.dtype.kind == "b" or not is_within(pixels, highest):
        return False
    values = _glance(image)
    if np.count_nonzero(values >= np.float64(lowest)) <= _MOST_HOT_VALUES:
        return False
    return bool((values != values[0]).any())  # A flat image is left for the full test.


def _is_widened(image: CheckedImage) -> bool:
    """Whether uint16 pixels were made from 8-bit ones, and so have their full range."""
    values = image.array if image.mask is None else image.array[image.mask]
    # Widening repeats the byte, or shifts it.
    return not (values % 257).any() or not (values % 256).any()
