"""An image at several scales, a band of rows at a time. The result does not depend on the bands."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...checks import Array
from ...image import scale
from ...image.checking import CheckedImage
from ...image.planes import gapped_pixels, strip_height
from ...kernels.resampling import shrink

_LARGEST = 1e9  # In units of contrast. The squares of larger values could overflow float32.


class Tones(NamedTuple):
    """How pixels become planes. Both numbers are learnt, after `scale.gain`."""

    brightness: float  # Grey is measured from here,
    contrast: float  # and all planes in this unit.
    has_colour: bool


class Level(NamedTuple):
    """Rows of one scale. The band owns the patches that start in its first `n_own` rows."""

    factor: float
    top: int
    n_own: int
    planes: list[Array]  # float32 grey, then any blue and red differences. NaN marks a gap.
    has_gaps: bool


def band_rows(width: int) -> int:
    return strip_height(width // 4, 256)


def levels(
    image: CheckedImage,
    top: int,
    bottom: int,
    tones: Tones,
    factors: dict[float, bool],
    side: int,
) -> Iterator[Level]:
    """Yield each scale of image rows `top` to `bottom`, with room below for patches of `side`.

    `factors` says of each scale whether its colour is wanted.
    """
    height, width = image.shape
    first, last = max(0, top - math.ceil(1 / min(factors))), bottom + math.ceil(side / min(factors))
    planes, has_gaps = _planes(image.crop(slice(first, last)), tones)
    for factor, wants_colour in factors.items():
        start, stop = int(top * factor), int(bottom * factor)
        shape = min(stop + side - 1, int(height * factor)) - start, int(width * factor)
        if stop > start and shape[1]:
            shrunk = []
            for plane in planes if wants_colour else planes[:1]:
                shrunk.append(
                    plane[start - first :][: shape[0]] if factor == 1 else np.empty(shape, "f4")
                )
                if factor != 1:
                    shrink(plane, first, factor, start, shrunk[-1])
            yield Level(factor, start, stop - start, shrunk, has_gaps)


def _planes(band: CheckedImage, tones: Tones) -> tuple[list[Array], bool]:
    (grey, has_gaps), gain = gapped_pixels(band), scale.gain(band)

    def plane(values: Array, origin: Array | float) -> Array:
        exact = np.subtract(values, origin, dtype=np.float64)
        exact *= gain / tones.contrast
        if band.array.dtype.itemsize > 2 or band.array.dtype.kind == "f":
            np.clip(exact, -_LARGEST, _LARGEST, out=exact)
        return exact.astype(np.float32)

    planes = [plane(grey, tones.brightness / gain)]
    if tones.has_colour:
        bands = (grey, grey) if band.array.ndim == 2 else (band.array[..., 2], band.array[..., 0])
        planes += [plane(one, grey) for one in bands]
    return planes, has_gaps
