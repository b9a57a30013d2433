"""A strip of an image at several scales. No value depends on how the image is cut into strips."""

import functools
from typing import NamedTuple

import numpy as np

from ...image.pixels import gapped_pixels, stored_pixels
from ...intensity.scale import gain
from ...kernels import pyramid
from ...local.strips import Strip, StripPlace
from ...typing import Array
from .units import Units

_NO_COLOURS = np.empty(0, np.uint8)


class PyramidPlan(NamedTuple):
    """Which scales to make, and of which planes."""

    units: Units
    scales: tuple[float, ...]  # The first is 1.
    colour_scales: tuple[float, ...]  # Those that have two colour differences after their grey.


class Pyramid(NamedTuple):
    values: Array  # float32: every plane of every level, end to end. NaN marks a gap.
    levels: Array  # Of `kernels.pyramid.LEVEL`.
    has_gaps: bool


def build_pyramid(plan: PyramidPlan, strip: Strip) -> Pyramid:
    """The part of each scale that a strip covers."""
    image = strip.image
    levels, size = lay_out_levels(plan, strip.place)
    values = np.empty(size, np.float32)

    grey, has_gaps = gapped_pixels(image)
    colours = _NO_COLOURS
    if plan.colour_scales and image.array.ndim == 3:
        colours = stored_pixels(image, 0, len(grey)).reshape(-1)
    to_unit_range = gain(image)
    origin = plan.units.brightness / to_unit_range
    factor = to_unit_range / plan.units.contrast
    pyramid.fill_planes(grey.reshape(-1), colours, origin, factor, levels, values)
    pyramid.shrink_levels(levels, has_gaps, values)
    return Pyramid(values, levels, has_gaps)


@functools.lru_cache(maxsize=256)
def lay_out_levels(plan: PyramidPlan, place: StripPlace) -> tuple[Array, int]:
    """Where each level lies, and how many values they have in all."""
    levels = []
    size = 0
    for zoom in plan.scales:
        rows, cols = (place.rows, place.cols) if zoom == 1 else place.at_zoom(zoom)
        has_colour = bool(plan.colour_scales) if zoom == 1 else zoom in plan.colour_scales
        n_planes = 3 if has_colour else 1
        levels.append((zoom, size, n_planes, rows.start, cols.start, len(rows), len(cols)))
        size += n_planes * len(rows) * len(cols)
    return np.array(levels, pyramid.LEVEL), size + pyramid.SPARE_VALUES
