"""Learning the training images' brightness and contrast, and whether they have colour."""

from typing import NamedTuple

import numpy as np

from ...image.checked import CheckedImage
from ...image.pixels import gapped_pixels
from ...intensity import scale
from .pyramid import Tones

_LINES = 256  # Rows of an image that are enough to measure it.
_FAINTEST_COLOUR = 0.02  # As a share of the contrast.


class Measure(NamedTuple):
    brightness: float
    contrast: float
    colour: float


def measure_tones(image: CheckedImage) -> Measure | None:
    """One image's mean, its mean step between neighbours, and its mean departure from grey."""
    lines = image.crop(slice(None, None, image.shape[0] // _LINES + 1))
    grey = gapped_pixels(lines)[0].astype(np.float64)
    steps = np.abs(np.diff(grey))
    if np.isnan(steps).all():
        return None
    bands = np.atleast_3d(lines.array)
    colour = np.nanmean(np.abs(bands - grey[..., None])) if bands.shape[2] > 1 else 0.0
    return Measure(
        *(float(one * scale.gain(image)) for one in (np.nanmean(grey), np.nanmean(steps), colour))
    )


def is_coloured(measure: Measure | None, contrast: float) -> bool:
    return measure is not None and measure.colour > _FAINTEST_COLOUR * contrast


def learn_tones(measures: list[Measure | None], peak: float, wants_colour: bool) -> Tones:
    """The median image's brightness and contrast. Flat images have no say in the contrast."""
    brightness, contrasts, _ = np.array([one for one in measures if one] or [Measure(0, 0, 0)]).T
    real = contrasts[contrasts > 1e-12 * np.abs(brightness)]
    contrast = float(np.median(real)) if len(real) else peak / 32 or 1.0
    has_colour = wants_colour and any(is_coloured(one, contrast) for one in measures)
    return Tones(float(np.median(brightness)), contrast, has_colour)
