"""A strip of an image at several scales. No value depends on how the image is cut into strips."""

import functools
from typing import NamedTuple

import numpy as np

from ...image.checked import CheckedImage
from ...image.pixels import gapped_pixels, stored_pixels, valid_pixels
from ...intensity.scale import gain
from ...kernels import pyramid
from ...local.strips import Strip, StripPlace
from ...typing import Array
from .bands import Mixing
from .units import Units

_NO_COLOURS = np.empty(0, np.uint8)


class PyramidPlan(NamedTuple):
    """Which scales to make, and of which planes."""

    scales: tuple[float, ...]  # The first is 1.
    # On each. They are grey and two colour differences, or else the components of many bands.
    n_planes: tuple[int, ...]


class Pyramid(NamedTuple):
    values: Array  # float32: every plane of every level, end to end. NaN marks a gap.
    levels: Array  # Of `kernels.pyramid.LEVEL`.
    has_gaps: bool

    def levels_from(self, plane: int) -> Array:
        """The levels as they would be if they began with this plane."""
        if not plane:
            return self.levels
        levels = self.levels.copy()
        levels["start"] += plane * levels["height"] * levels["width"]
        return levels


def build_pyramid(plan: PyramidPlan, units: Units | Mixing, strip: Strip) -> Pyramid:
    """The part of each scale that a strip covers."""
    levels, size = lay_out_levels(plan, strip.place)
    values = np.empty(size, np.float32)
    if isinstance(units, Mixing):
        has_gaps = _fill_components(units, strip.image, plan.n_planes[0], values)
    else:
        has_gaps = _fill_picture(units, strip.image, levels, values)
    pyramid.shrink_levels(levels, has_gaps, values)
    return Pyramid(values, levels, has_gaps)


def _fill_picture(units: Units, image: CheckedImage, levels: Array, values: Array) -> bool:
    """Fill the first level from grey or RGB pixels. Return whether it has gaps."""
    if image.array.shape[2:] not in ((), (3,)):
        raise ValueError("has several bands, but the features were fitted on grey or RGB images")
    grey, has_gaps = gapped_pixels(image)
    colours = _NO_COLOURS
    if image.array.ndim == 3 and levels[0]["n_planes"] > 1:
        colours = stored_pixels(image, 0, len(grey)).reshape(-1)
    to_unit_range = gain(image)
    origin = units.brightness / to_unit_range
    factor = to_unit_range / units.contrast
    pyramid.fill_planes(grey.reshape(-1), colours, origin, factor, levels, values)
    return has_gaps


def _fill_components(mixing: Mixing, image: CheckedImage, n_planes: int, values: Array) -> bool:
    """Fill the first level from many bands. Return whether it has gaps."""
    height, width = image.shape
    if image.array.shape[2:] != mixing.centres.shape:
        raise ValueError(f"does not have the {len(mixing.centres)} bands that were trained on")
    planes = values[: n_planes * height * width].reshape(n_planes, height * width)
    mixing.fill(image, planes)
    values[-pyramid.SPARE_VALUES :] = 0
    valid = valid_pixels(image, 0, height)
    if valid is None or valid.all():
        return False
    planes[:, ~valid.reshape(-1)] = np.nan
    return True


@functools.lru_cache(maxsize=256)
def lay_out_levels(plan: PyramidPlan, place: StripPlace) -> tuple[Array, int]:
    """Where each level lies, and how many values they have in all."""
    levels = []
    size = 0
    for zoom, n_planes in zip(plan.scales, plan.n_planes, strict=True):
        rows, cols = (place.rows, place.cols) if zoom == 1 else place.at_zoom(zoom)
        levels.append((zoom, size, n_planes, rows.start, cols.start, len(rows), len(cols)))
        size += n_planes * len(rows) * len(cols)
    return np.array(levels, pyramid.LEVEL), size + pyramid.SPARE_VALUES
