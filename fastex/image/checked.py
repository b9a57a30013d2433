"""The rules for what an image and a mask are, applied once at each public function."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..io.arrays import ArraySource, is_plain_picture, real_array
from ..io.bands import Selection, select
from ..io.source import EVERYTHING, HUGE, Box, ImageError, Source
from ..typing import Array
lazy from . import pixels

BORDERS = ("reflect", "wrap", "constant")  # As in numpy.pad. The constant is 0.


class NothingCounts(ImageError):
    """An image, region or window holds no whole patch, circle or pair."""


class OutOfRange(ImageError):
    """An image or region lies almost wholly outside a fitted range of values."""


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
        both = mask if self.mask is None else self.mask & mask
        return CheckedImage(self.array, both, self.limit, self.rounding)

    def grey(self) -> Array:
        """The pixels as (H, W) float64 grey in stored units, with NaN where they do not count."""
        return pixels.gapped_pixels(self)[0].astype(np.float64)

    def lacks(self, unit: str, side: int) -> NothingCounts:
        """The error for an image in which no square `unit` of this side counts."""
        height, width = self.shape
        if min(height, width) < side:
            return NothingCounts(
                f"is {height}×{width} pixels, smaller than the {side}×{side} {unit}"
            )
        return NothingCounts(f"has no {side}×{side} {unit} free of masked or non-finite pixels")


class Planes(tuple[CheckedImage, ...]):
    """What is measured of an image: one grey or RGB picture, or each of its bands."""

    @property
    def shape(self) -> tuple[int, int]:
        return self[0].shape

    def crop(self, rows: Any, cols: Any = slice(None)) -> Planes:
        return Planes(plane.crop(rows, cols) for plane in self)

    def within(self, mask: Array | None) -> Planes:
        return self if mask is None else Planes(plane.within(mask) for plane in self)

    def joined(self) -> Planes:
        """One (H, W, bands) image, in which a pixel counts if it does in every band."""
        if len(self) == 1:
            return self
        masks = [plane.mask for plane in self if plane.mask is not None]
        array = np.dstack([plane.array for plane in self])
        return Planes([self[0]._replace(array=array, mask=np.all(masks, 0) if masks else None)])


def valid_image(image: Any, mask: Any = None) -> CheckedImage:
    """Check the argument of a function of one grey or RGB picture."""
    checked = plain_picture(image)
    if checked is None:
        source, selection = picture_source(real_array(image))
        (checked,) = read_planes(source, selection)
    return checked if mask is None else checked.within(valid_mask(mask, checked.shape))


def plain_picture(image: Any, channel_axis: int = -1) -> CheckedImage | None:
    """A short cut, which small images feel, for an array about which nothing needs deciding."""
    if is_plain_picture(image, channel_axis):
        return CheckedImage(image, None)
    if type(image) is np.ma.MaskedArray and image.ndim == 2 and image.dtype.kind in "biuf":
        hidden = np.ma.getmask(image)
        return CheckedImage(np.asarray(image), ~hidden if isinstance(hidden, np.ndarray) else None)
    return None


def picture_source(image: Any) -> tuple[ArraySource, Selection]:
    """Check that an array, which may be lazy, is one grey or RGB picture."""
    shape = tuple(image.shape)
    advice = "pass one plane, such as image[..., 0], or use a transformer for each band's features"
    if len(shape) != 2 and shape[2:] not in [(1,), (3,), (4,)]:
        raise ImageError(f"image has shape {shape}, and is not (H, W) grey or RGB: {advice}")
    source = ArraySource(image)
    selection = select(source, None)
    if not selection.is_picture:
        raise ImageError(
            "image has four bands, as its fourth plane is neither constant nor a mask: "
            f"pass image[..., :3] for its RGB, or else {advice}"
        )
    return source, selection


def valid_mask(mask: Any, shape: tuple[int, int]) -> Array:
    mask = np.asarray(np.ma.filled(mask, False))
    if mask.dtype != bool or mask.shape != shape:
        raise ValueError(
            f"mask must be a boolean array of shape {shape}, True where pixels "
            f"count, not {mask.dtype} of shape {mask.shape}"
        )
    return mask


def read_planes(source: Source, selection: Selection, box: Box = EVERYTHING) -> Planes:
    values, missing = selection.read(source, box)
    if selection.is_picture and values.shape[2] == 3:
        return Planes([CheckedImage(values, None if missing is None else ~missing[..., 0])])
    return Planes(
        CheckedImage(values[..., band], None if missing is None else ~missing[..., band])
        for band in range(values.shape[2])
    )


def for_estimators(planes: Sequence[CheckedImage]) -> Planes:
    """Put planes under the two further rules of estimators.

    A size of 1e30 or more is a no-data value, such as −3.4e38. And ties allow for float32's
    rounding, so that an 8-bit picture keeps its ties when it is divided by 255.
    """
    dtype = planes[0].array.dtype
    rounding = 2.0**-24 if dtype.kind == "f" and dtype.itemsize <= 4 else 0.0
    return Planes(CheckedImage(plane.array, plane.mask, HUGE, rounding) for plane in planes)


def as_array(image: CheckedImage) -> Array:
    """The image as a caller would pass it."""
    if image.mask is None or image.mask.all():
        return image.array
    hidden = ~image.mask if image.array.ndim == 2 else ~image.mask[..., None]
    return np.ma.array(image.array, mask=np.broadcast_to(hidden, image.array.shape).copy())
