"""Images of any depth, size and number of bands, as 8-bit pictures."""

from typing import BinaryIO

import numpy as np
from PIL import Image, PngImagePlugin

from ...image.checked import Planes
from ...image.pixels import gapped_pixels, valid_pixels
from ...streaming.raster import Raster
from ...typing import Array

_MISSING = 128  # The grey in which missing pixels are drawn.
_STRETCH_PERCENTILES = [0.5, 99.5]  # So that hot pixels do not darken the rest.
_PIECE_SIDE = 512  # Pixels that are read at once: the usual side of a GeoTIFF's tiles.
_OVERSAMPLING = 4  # Pixels kept for each of a thumbnail's, along a side, so that it is smooth.


def as_picture(pixels: Array) -> Image.Image:
    """An 8-bit picture of grey or RGB pixels. Other depths are stretched to fill its range."""
    if pixels.dtype == np.uint8:
        return Image.fromarray(pixels)
    values = pixels.astype(np.float64)
    counts = np.isfinite(values)
    low, high = np.percentile(values[counts], _STRETCH_PERCENTILES) if counts.any() else (0, 1)
    stretched = (values.clip(low, high) - low) / ((high - low) or 1) * 255
    return Image.fromarray(np.where(counts, stretched, _MISSING).astype(np.uint8))


def thumbnail(planes: Planes, side: int) -> Image.Image:
    """A picture that fits in a square of this side. Several bands are shown as their mean."""
    skip = max(1, min(planes.shape) // (_OVERSAMPLING * side))
    picture = as_picture(_shown_pixels(_sparse(planes, skip)))
    picture.thumbnail((side, side))
    return picture


def sparse_picture(raster: Raster, skip: int) -> Image.Image:
    """A picture of every `skip`-th pixel, read a piece at a time."""
    side = max(1, _PIECE_SIDE // skip) * skip
    height, width = raster.shape

    def piece(top: int, left: int) -> Array:
        planes = raster.read(slice(top, top + side), slice(left, left + side))
        return _shown_pixels(_sparse(planes, skip)).copy()  # A view would keep the piece.

    strips = []
    for top in range(0, height, side):
        strips.append(np.hstack([piece(top, left) for left in range(0, width, side)]))
    return as_picture(np.vstack(strips))


def save_png(picture: Image.Image, file: BinaryIO, software: str) -> None:
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Software", software)
    picture.save(file, format="PNG", pnginfo=notes)


def _sparse(planes: Planes, skip: int) -> Planes:
    every = slice(None, None, skip)
    return planes.crop(every, every)


def _mean_grey(planes: Planes) -> Array:
    """The mean of several bands, with NaN where pixels do not count."""
    return np.mean([gapped_pixels(plane)[0] for plane in planes], axis=0)


def _shown_pixels(planes: Planes) -> Array:
    """Grey or RGB pixels for `as_picture`."""
    if len(planes) > 1:
        return _mean_grey(planes)
    pixels = planes[0].array
    valid = valid_pixels(planes[0], top=0, bottom=len(pixels))
    if valid is None:
        return pixels
    blank = np.uint8(_MISSING) if pixels.dtype == np.uint8 else np.nan
    return np.where(valid if pixels.ndim == 2 else valid[..., np.newaxis], pixels, blank)
