"""Images of any depth as pictures that a person can look at."""

import base64
import io
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import Image, PngImagePlugin

from ..image.checked import Planes
from ..image.pixels import gapped_pixels, valid_pixels
from ..streaming.sequences import valid_images
from ..typing import Array

_MISSING = 128  # The grey in which missing pixels are drawn.


def shown_pixels(planes: Planes) -> Array:
    """Grey or RGB, with NaN where pixels do not count. Several bands are shown as their mean."""
    if len(planes) > 1:
        return np.mean([gapped_pixels(plane)[0] for plane in planes], axis=0)
    pixels, valid = planes[0].array, valid_pixels(planes[0], 0, planes.shape[0])
    if valid is None:
        return pixels
    blank = np.uint8(_MISSING) if pixels.dtype == np.uint8 else np.nan
    return np.where(valid if pixels.ndim == 2 else valid[..., None], pixels, blank)


def as_picture(pixels: Array) -> Image.Image:
    """An 8-bit picture. Other depths are stretched between their 0.5 and 99.5 percentiles."""
    if pixels.dtype != np.uint8:
        values = pixels.astype(np.float64)
        counts = np.isfinite(values)
        low, high = np.percentile(values[counts], [0.5, 99.5]) if counts.any() else (0, 1)
        stretched = (values.clip(low, high) - low) / ((high - low) or 1) * 255
        pixels = np.where(counts, stretched, _MISSING).astype(np.uint8)
    return Image.fromarray(pixels)


def save_png(picture: Image.Image, file: BinaryIO, mark: str) -> None:
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Software", mark)
    picture.save(file, "PNG", pnginfo=notes)


def thumbnail(path: str | Path, bands: dict[str, Any], side: int = 128) -> str | None:
    """A data URL of a small JPEG, or None if the file can no longer be read."""
    try:
        planes = valid_images([path], **bands).planes(0)
    except ValueError, OSError:
        return None
    every = slice(None, None, max(1, min(planes.shape) // (4 * side)))
    picture, data = as_picture(shown_pixels(planes.crop(every, every))), io.BytesIO()
    picture.thumbnail((side, side))
    picture.save(data, "JPEG", quality=80)
    return "data:image/jpeg;base64," + base64.b64encode(data.getvalue()).decode()
