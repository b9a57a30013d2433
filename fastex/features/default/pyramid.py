"""An image at several scales, a piece at a time. The result does not depend on the pieces."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...image.checked import CheckedImage
from ...image.pixels import gapped_pixels, strip_height
from ...intensity import scale
from ...kernels.resampling import shrink
from ...typing import Array

_LARGEST = 1e9  # In units of contrast. The squares of larger values could overflow float32.


class Tones(NamedTuple):
    """How pixels become planes. Both numbers are learnt, after `scale.gain`."""

    brightness: float  # Grey is measured from here,
    contrast: float  # and all planes in this unit.
    has_colour: bool


class Level(NamedTuple):
    """A piece of one scale. It owns the patches that start in its first `n_own` rows."""

    factor: float
    top: int
    left: int
    n_own: int
    planes: list[Array]  # float32 grey, then any blue and red differences. NaN marks a gap.
    has_gaps: bool


def band_rows(width: int) -> int:
    return strip_height(width // 4, 256)


def levels(
    piece: CheckedImage,
    corner: tuple[int, int],
    rows: tuple[int, int] | None,
    tones: Tones,
    factors: dict[float, bool],
) -> Iterator[Level]:
    """Yield the part of each scale that a piece, with this `corner` in the whole image, covers.

    The levels own the patches that start in the image's `rows`, or all. `factors` says of each
    scale whether its colour is wanted.
    """
    planes, has_gaps = _planes(piece, tones)
    for factor, wants_colour in factors.items():
        top, left = (math.ceil(start * factor - 1e-6) for start in corner)
        bottom, right = (
            int((start + side) * factor + 1e-6)
            for start, side in zip(corner, piece.shape, strict=True)
        )
        top, end = (top, bottom) if rows is None else (int(row * factor + 1e-6) for row in rows)
        if min(end, bottom) > top and right > left:
            shrunk = []
            for plane in planes if wants_colour else planes[:1]:
                if factor == 1:
                    shrunk.append(plane[top - corner[0] :])
                else:
                    shrunk.append(np.empty((bottom - top, right - left), np.float32))
                    shrink(plane, *corner, factor, top, left, shrunk[-1])
            yield Level(factor, top, left, end - top, shrunk, has_gaps)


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
