"""Learning the units of pixels: the training images' brightness and contrast, and their colour."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...image.checked import CheckedImage
from ...intensity.scale import gain

_LINES = 256  # Rows of an image that are enough to measure it.
_FAINTEST_COLOUR = 0.02  # As a share of the contrast. Less is what JPEG leaves in a grey picture.
_ROUNDING = 1e-12  # As a share of the brightness. An image with no more contrast is flat.
_STEPS_IN_A_PEAK = 32  # A usual contrast, for when every training image is flat.


class Units(NamedTuple):
    """How pixels become planes. Both numbers apply once 8 and 16 bits span 0 to 1."""

    brightness: float  # Grey is measured from here,
    contrast: float  # and every plane in this unit.
    has_colour: bool


class Look(NamedTuple):
    """The overall look of one image."""

    brightness: float  # Its mean grey.
    contrast: float  # Its mean step between neighbours.
    colour: float  # Its mean departure from grey.

    def is_coloured(self, usual_contrast: float) -> bool:
        return self.colour > _FAINTEST_COLOUR * usual_contrast


def measure_look(image: CheckedImage) -> Look | None:
    """An image's look, or None if no two neighbouring pixels count."""
    lines = image.crop(slice(None, None, image.shape[0] // _LINES + 1))
    grey = lines.grey()
    steps = np.abs(np.diff(grey))
    if np.isnan(steps).all():
        return None
    colour = np.nanmean(np.abs(lines.array - grey[..., None])) if lines.array.ndim == 3 else 0.0
    factor = gain(image)
    return Look(
        brightness=float(np.nanmean(grey) * factor),
        contrast=float(np.nanmean(steps) * factor),
        colour=float(colour * factor),
    )


def learn_units(looks: Sequence[Look], peak: float, wants_colour: bool) -> Units:
    """The median image's brightness and contrast. Flat images have no say in the contrast."""
    brightness = float(np.median([look.brightness for look in looks] or [0]))
    contrasts = [
        look.contrast for look in looks if look.contrast > _ROUNDING * abs(look.brightness)
    ]
    contrast = float(np.median(contrasts)) if contrasts else (peak / _STEPS_IN_A_PEAK or 1.0)
    has_colour = wants_colour and any(look.is_coloured(contrast) for look in looks)
    return Units(brightness, contrast, has_colour)
