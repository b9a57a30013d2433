"""The rules for what an image and a mask are, applied once at each public function."""

from typing import Any, NamedTuple

import numpy as np

from ..checks import Array

BORDERS = ("reflect", "wrap", "constant")  # As in numpy.pad. The constant is 0.


class ImageError(ValueError):
    """One image cannot be read or used. The message names it and says why."""


class NothingCounts(ImageError):
    """An image, region or window holds no whole patch, circle or pair."""


class CheckedImage(NamedTuple):
    """An image that obeys the rules, neither copied nor converted yet."""

    array: Array  # (H, W) or (H, W, 3)
    mask: Array | None  # (H, W), False where the caller masked. NaN is found on conversion.
    limit: float = np.inf  # Float pixels of this size or more do not count.
    rounding: float = 0.0  # The relative error that storing the pixels may have put in them.

    @property
    def shape(self) -> tuple[int, int]:
        return self.array.shape[0], self.array.shape[1]

    @property
    def may_have_gaps(self) -> bool:
        return self.mask is not None or self.array.dtype.kind == "f"

    def crop(self, rows: Any, cols: Any = slice(None)) -> CheckedImage:
        mask = None if self.mask is None else self.mask[rows, cols]
        return CheckedImage(self.array[rows, cols], mask, self.limit, self.rounding)

    def within(self, mask: Array) -> CheckedImage:
        return self._replace(mask=mask if self.mask is None else self.mask & mask)

    def lacks(self, unit: str, side: int) -> NothingCounts:
        """The error for an image in which no square `unit` of this side counts."""
        height, width = self.shape
        if min(height, width) < side:
            return NothingCounts(
                f"is {height}×{width} pixels, smaller than the {side}×{side} {unit}"
            )
        return NothingCounts(f"has no {side}×{side} {unit} free of masked or non-finite pixels")


def valid_image(image: Any, mask: Any = None) -> CheckedImage:
    # Palette and CMYK pictures would turn into arrays that look like grey and RGBA.
    if getattr(image, "mode", None) in ("P", "PA", "CMYK", "YCbCr", "HSV", "LAB"):
        raise ValueError(f"image has Pillow's mode {image.mode}: pass image.convert('RGB')")
    array = np.asarray(image)
    if array.dtype.kind not in "biuf":
        raise ValueError(
            f"image must be an array of real numbers, not {type(image).__name__} ({array.dtype}); "
            "read a file with fastex.read_image"
        )
    if not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (3, 4))):
        raise ValueError(
            f"image has shape {array.shape}: pass (H, W) grey or (H, W, 3 or 4) colour, "
            "and for a stack or other bands, one plane such as image[..., 0]"
        )
    if mask is not None:
        mask = np.asarray(np.ma.filled(mask, False))
        if mask.dtype != bool or mask.shape != array.shape[:2]:
            raise ValueError(
                f"mask must be a boolean array of shape {array.shape[:2]}, True where pixels "
                f"count, not {mask.dtype} of shape {mask.shape}"
            )
    hidden = np.ma.getmask(image) if type(image) is not np.ndarray else False
    if isinstance(hidden, np.ndarray):
        shown = ~(hidden if array.ndim == 2 else hidden[..., :3].any(axis=2))
        mask = shown if mask is None else mask & shown
    return CheckedImage(array if array.ndim == 2 else array[..., :3], mask)


def estimator_image(image: Any, mask: Any = None) -> CheckedImage:
    """As `valid_image`, under the two further rules of estimators.

    A size of 1e30 or more is a no-data value, such as −3.4e38. And ties allow for float32's
    rounding, so that an 8-bit picture keeps its ties when it is divided by 255.
    """
    array, mask, *_ = valid_image(image, mask)
    is_rounded = array.dtype.kind == "f" and array.dtype.itemsize <= 4
    return CheckedImage(array, mask, 1e30, 2.0**-24 if is_rounded else 0.0)
