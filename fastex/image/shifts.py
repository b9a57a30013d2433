"""What a change of camera does to an image: a soft lens, a dim lamp, a noisy sensor and the like.

A shifted image keeps its dtype and its missing pixels. Strengths are those of an 8-bit picture. In
any other depth, a plane's own brightest value stands for white.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
lazy import imagecodecs
lazy from PIL import Image
lazy from scipy.ndimage import gaussian_filter

from ..typing import Array
from .checked import CheckedImage, Planes
from .pixels import counted_extremes, stored_pixels, valid_pixels

_WHITE = 255
_LEAST_RESIZED = 16  # Pixels along a side. A zoom out stops here, so that whole patches remain.

# From float32 pixels in which black is 0 and white is 255, a strength and a generator.
type Alteration = Callable[[Array, float, np.random.Generator], Array]


class Shift(NamedTuple):
    """One kind of change."""

    alter: Alteration
    usual: float  # A strength that is plain to see, and that a production line may well meet.
    wording: str  # With a place for the strength.

    def label(self, strength: float) -> str:
        return self.wording.format(strength)


def _blur(pixels: Array, sigma: float, generator: np.random.Generator) -> Array:
    return gaussian_filter(pixels, sigma, axes=(0, 1), truncate=3)


def _expose(pixels: Array, factor: float, generator: np.random.Generator) -> Array:
    return pixels * np.float32(factor)


def _bend(pixels: Array, gamma: float, generator: np.random.Generator) -> Array:
    return _WHITE * (pixels.clip(min=0) / _WHITE) ** np.float32(gamma)


def _shade(pixels: Array, loss: float, generator: np.random.Generator) -> Array:
    """Light that falls evenly, by `loss`, from one side or corner to the other."""
    height, width = pixels.shape[:2]
    angle = generator.uniform(0, 2 * np.pi)
    down = np.linspace(0, np.sin(angle), height, dtype=np.float32)
    across = np.linspace(0, np.cos(angle), width, dtype=np.float32)
    distance = down[:, None] + across - down.min() - across.min()
    light = 1 - np.float32(loss) * distance / (distance.max() or 1)
    return pixels * (light if pixels.ndim == 2 else light[..., None])


def _add_noise(pixels: Array, sigma: float, generator: np.random.Generator) -> Array:
    return pixels + np.float32(sigma) * generator.standard_normal(pixels.shape, np.float32)


def _compress(pixels: Array, quality: float, generator: np.random.Generator) -> Array:
    stored = imagecodecs.jpeg8_encode(_as_dtype(pixels, np.dtype(np.uint8)), level=int(quality))
    return imagecodecs.jpeg8_decode(stored).astype(np.float32)


def _zoom(pixels: Array, factor: float, generator: np.random.Generator) -> Array:
    """Nearer, the middle fills the frame. Further away, the picture shrinks."""
    height, width = pixels.shape[:2]
    shrinkage = min(1, max(factor, _LEAST_RESIZED / min(height, width)))
    size = round(width * shrinkage), round(height * shrinkage)
    margin = (1 - 1 / max(factor, 1)) / 2
    box = width * margin, height * margin, width * (1 - margin), height * (1 - margin)
    resized = [
        np.asarray(Image.fromarray(plane).resize(size, Image.Resampling.BICUBIC, box))
        for plane in np.atleast_3d(pixels).transpose(2, 0, 1)
    ]
    return np.dstack(resized) if pixels.ndim == 3 else resized[0]


SHIFTS = {
    "blur": Shift(_blur, 1.0, "blur of σ {:g}"),
    "exposure": Shift(_expose, 0.5, "exposure × {:g}"),
    "gamma": Shift(_bend, 1.5, "gamma of {:g}"),
    "uneven light": Shift(_shade, 0.5, "light that falls by {:.0%}"),
    "noise": Shift(_add_noise, 8.0, "noise of σ {:g} in 255"),
    "JPEG": Shift(_compress, 40.0, "JPEG of quality {:g}"),
    "zoom": Shift(_zoom, 1.5, "zoom × {:g}"),
}


def shifted(planes: Planes, name: str, strength: float, generator: np.random.Generator) -> Planes:
    """An image as it would be under one of `SHIFTS`."""
    shift = SHIFTS[name]
    seed = int(generator.integers(2**63))
    altered = []
    for band, plane in enumerate(planes):
        # All bands lie under one light, but each has noise of its own.
        own_generator = np.random.default_rng([seed, band if name == "noise" else 0])
        altered.append(_shifted_plane(plane, shift, strength, own_generator))
    return Planes(altered)


def _shifted_plane(
    plane: CheckedImage, shift: Shift, strength: float, generator: np.random.Generator
) -> CheckedImage:
    valid = valid_pixels(plane, 0, len(plane.array))
    if not plane.array.size or (valid is not None and not valid.any()):
        return plane
    black, step = _black_and_step(plane)
    with np.errstate(over="ignore", invalid="ignore"):  # Only where pixels do not count.
        pixels = ((plane.array - black) / step).astype(np.float32)
    if valid is not None:
        pixels[~valid] = pixels[valid].mean(axis=0)  # So that a gap does not spread.
        if shift.alter is _zoom:
            valid = _zoom(valid.astype(np.float32), strength, generator) > 0.5
    altered = shift.alter(pixels, strength, generator) * step + black
    return plane._replace(array=_as_dtype(altered, plane.array.dtype), mask=valid)


def _black_and_step(plane: CheckedImage) -> tuple[np.floating, np.floating]:
    """The stored value of black, and a 255th of the way from it to white."""
    if plane.array.dtype == np.uint8:
        return np.float32(0), np.float32(1)
    low, high, _ = counted_extremes(plane, stored_pixels)
    black = min(low, 0)
    return np.float64(black), np.float64((high - black) / _WHITE or 1)


def _as_dtype(values: Array, dtype: np.dtype) -> Array:
    """Round and clip, as a sensor does."""
    if dtype.kind == "b":
        return values > 0.5
    limits = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    # As a float, the maximum of a 64-bit integer rounds up to what it cannot hold.
    highest = np.nextafter(float(limits.max), 0) if dtype.itemsize >= 8 else float(limits.max)
    rounded = values if dtype.kind == "f" else np.rint(values)
    return rounded.clip(float(limits.min), highest).astype(dtype)
