"""The rules for what an image and a mask are, applied once at each public function."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..io.arrays import ArraySource, Sliceable, is_plain_picture, real_array
from ..io.bands import Selection, select
from ..io.source import EVERYTHING, HUGE, Box, ImageError, Source
from ..typing import Array
lazy from . import conversion

BORDERS = ("reflect", "wrap", "constant")  # As in numpy.pad. The constant is 0.

_FLOAT32_ROUNDING = 2.0**-24  # Half of the last of its 24 bits.
_PICTURE_PLANES = [(1,), (3,), (4,)]  # Grey, RGB, and RGB with alpha or padding.
_ONE_PLANE_ADVICE = (
    "pass one plane, such as image[..., 0], or use a transformer for each band's features"
)

type Span = slice | Array  # Some rows, or some columns.


class NothingCounts(ImageError):
    """An image, region or window holds no whole patch, circle or pair."""


class OutOfRange(ImageError):
    """An image or region lies almost wholly outside a fitted range of values."""


class CheckedImage(NamedTuple):
    """One plane of an image, as features are given it: checked, but not copied or converted.

    Attributes
    ----------
    array : (H, W) or (H, W, 3) ndarray
        The pixels as stored.
    mask : (H, W) bool ndarray, or None
        False where pixels do not count. NaN does not count either.

    Examples
    --------
    >>> CheckedImage(np.array([[1, 2]]), mask=np.array([[True, False]])).grey().tolist()
    [[1.0, nan]]
    """

    array: Array  # (H, W) or (H, W, 3)
    mask: Array | None  # (H, W), False where the caller masked. NaN is found on conversion.
    limit: float = np.inf  # Float pixels of this size or more do not count.
    rounding: float = 0.0  # The relative error that storing the pixels may have put in them.

    @property
    def shape(self) -> tuple[int, int]:
        return self.array.shape[:2]

    @property
    def may_have_gaps(self) -> bool:
        return self.mask is not None or self.array.dtype.kind == "f"

    def crop(self, rows: Span, cols: Span = slice(None)) -> CheckedImage:
        mask = None if self.mask is None else self.mask[rows, cols]
        return CheckedImage(self.array[rows, cols], mask, self.limit, self.rounding)

    def within(self, mask: Array) -> CheckedImage:
        both = mask if self.mask is None else self.mask & mask
        return CheckedImage(self.array, both, self.limit, self.rounding)

    def grey(self) -> Array:
        """The pixels as (H, W) float64 grey in stored units, with NaN where they do not count."""
        pixels = conversion.for_kernels(self.array)
        grey = pixels.astype(np.float64) if pixels.ndim == 2 else conversion.luma(pixels)
        if self.mask is not None:
            np.putmask(grey, ~self.mask, np.nan)
        if self.array.dtype.kind == "f":
            within = conversion.within_limit(pixels, self.limit)
            if within is not None:
                np.putmask(grey, ~within, np.nan)
        return grey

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

    def crop(self, rows: Span, cols: Span = slice(None)) -> Planes:
        return Planes([plane.crop(rows, cols) for plane in self])

    def within(self, mask: Array | None) -> Planes:
        return self if mask is None else Planes([plane.within(mask) for plane in self])

    def joined(self) -> Planes:
        """One (H, W, bands) image, in which a pixel counts if it does in every band."""
        if len(self) == 1:
            return self
        masks = [plane.mask for plane in self if plane.mask is not None]
        mask = np.all(masks, axis=0) if masks else None
        array = np.dstack([plane.array for plane in self])
        return Planes([self[0]._replace(array=array, mask=mask)])


def valid_image(image: object, mask: object = None) -> CheckedImage:
    """Check the argument of a function of one grey or RGB picture."""
    checked = plain_picture(image)
    if checked is None:
        source, selection = picture_source(real_array(image))
        (checked,) = read_planes(source, selection)
    return checked if mask is None else checked.within(valid_mask(mask, checked.shape))


def plain_picture(image: object, channel_axis: int = -1) -> CheckedImage | None:
    """A short cut, which small images feel, for an array about which nothing needs deciding."""
    if is_plain_picture(image, channel_axis):
        return CheckedImage(image, None)
    if type(image) is np.ma.MaskedArray and image.ndim == 2 and image.dtype.kind in "biuf":
        hidden = np.ma.getmask(image)
        mask = ~hidden if isinstance(hidden, np.ndarray) else None
        return CheckedImage(np.asarray(image), mask)
    return None


def picture_source(image: Sliceable) -> tuple[ArraySource, Selection]:
    """Check that an array, which may be lazy, is one grey or RGB picture."""
    shape = tuple(image.shape)
    if len(shape) != 2 and shape[2:] not in _PICTURE_PLANES:
        raise ImageError(
            f"image has shape {shape}, and is not (H, W) grey or RGB: {_ONE_PLANE_ADVICE}"
        )
    source = ArraySource(image)
    selection = select(source, channel=None)
    if not selection.is_picture:
        raise ImageError(
            "image has four bands, as its fourth plane is neither constant nor a mask: "
            f"pass image[..., :3] for its RGB, or else {_ONE_PLANE_ADVICE}"
        )
    return source, selection


def valid_mask(mask: object, shape: tuple[int, int]) -> Array:
    """Check a caller's mask. Where it is itself masked, pixels do not count."""
    if type(mask) is not np.ndarray:
        mask = np.asarray(np.ma.filled(mask, False))  # type: ignore[call-overload]
    if mask.dtype != bool or mask.shape != shape:
        raise ValueError(
            f"mask must be a boolean array of shape {shape}, True where pixels "
            f"count, not {mask.dtype} of shape {mask.shape}"
        )
    return mask


def read_planes(source: Source, selection: Selection, box: Box = EVERYTHING) -> Planes:
    """Read a rectangle of the chosen bands: RGB as one picture, and any others one by one."""
    values, missing = selection.read(source, box)
    is_rgb = selection.is_picture and values.shape[2] == 3
    planes = []
    for band in range(1 if is_rgb else values.shape[2]):
        mask = None if missing is None else ~missing[..., band]
        planes.append(CheckedImage(values if is_rgb else values[..., band], mask))
    return Planes(planes)


def for_estimators(planes: Sequence[CheckedImage]) -> Planes:
    """Put planes under the two further rules of estimators.

    A size of 1e30 or more is a no-data value, such as −3.4e38. And ties allow for float32's
    rounding, so that an 8-bit picture keeps its ties when it is divided by 255.
    """
    dtype = planes[0].array.dtype
    rounding = _FLOAT32_ROUNDING if dtype.kind == "f" and dtype.itemsize <= 4 else 0.0
    return Planes([CheckedImage(plane.array, plane.mask, HUGE, rounding) for plane in planes])


def as_array(image: CheckedImage) -> Array:
    """The image as a caller would pass it."""
    if image.mask is None or image.mask.all():
        return image.array
    hidden = ~image.mask if image.array.ndim == 2 else ~image.mask[..., None]
    return np.ma.array(image.array, mask=np.broadcast_to(hidden, image.array.shape).copy())
