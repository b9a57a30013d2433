"""Images of any depth as pictures that a person can look at."""

import base64
import io
from pathlib import Path

import numpy as np
from PIL import Image

from ..checks import Array
from ..image.reading import read_image


def as_picture(pixels: Array) -> Image.Image:
    """An 8-bit picture. Other depths are stretched between their 0.5 and 99.5 percentiles."""
    if pixels.dtype != np.uint8:
        values = pixels.astype(np.float64)
        counts = np.abs(values) < 1e30
        low, high = np.percentile(values[counts], [0.5, 99.5]) if counts.any() else (0, 1)
        values = np.where(counts, values, low).clip(low, high)
        pixels = ((values - low) / ((high - low) or 1) * 255).astype(np.uint8)
    return Image.fromarray(pixels)


def thumbnail(path: str | Path, channel: int | None, side: int = 128) -> str | None:
    """A data URL of a small JPEG, or None if the file can no longer be read."""
    try:
        pixels = read_image(path, channel=channel)
    except ValueError, OSError:
        return None
    skip = max(1, min(pixels.shape[:2]) // (4 * side))
    picture, data = as_picture(pixels[::skip, ::skip]), io.BytesIO()
    picture.thumbnail((side, side))
    picture.save(data, "JPEG", quality=80)
    return "data:image/jpeg;base64," + base64.b64encode(data.getvalue()).decode()
