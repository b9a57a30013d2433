"""The colour of each cell of a map, and the legend that explains it."""

import colorsys
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from ...typing import Array

# Okabe and Ito's colours, which the colour-blind can tell apart.
_DISTINCT = ["0072b2", "e69f00", "009e73", "cc79a7", "56b4e9", "d55e00", "f0e442"]
_GOLDEN_STEP = 0.618  # Hues that are so far apart stay spread, however many there are.
# Five stops of viridis, which grows evenly lighter.
_RAMP = np.array([[68, 1, 84], [59, 82, 139], [33, 145, 140], [94, 201, 98], [253, 231, 37]])
_RAMP_PERCENTILES = [1, 99]  # So that a few odd windows do not flatten the rest.
_SAMPLED_CELLS = 500  # Enough to find the first principal component.
_OPACITY = 0.5  # The texture and the colour show equally.
_LEAST_SPREAD = 1e-9  # A feature that varies less is constant, but for rounding.


class LegendLine(NamedTuple):
    text: str
    colour: Array | None = None  # A heading has none.


class ColouredMap(NamedTuple):
    colours: Array  # (rows, cols, 3) floats from 0 to 255, and NaN where nothing counts.
    legend: list[LegendLine]


def class_colours(numbers: Array, classes: Sequence[object] | Array) -> ColouredMap:
    """Colour a (rows, cols) map of positions in `classes`. The legend has those that occur."""
    palette = [class_colour(number) for number in range(len(classes))]
    blank = [np.nan] * 3
    table = np.array([*palette, blank], np.float32)
    entries = np.nan_to_num(numbers, nan=-1).astype(int)
    present = np.unique(entries[entries >= 0])
    legend = [LegendLine(str(classes[number]), table[number]) for number in present]
    return ColouredMap(table[entries], legend)


def feature_colours(values: Array, names: Sequence[str]) -> ColouredMap:
    """Shade a (rows, cols, n) map by its one feature, or by the first principal component."""
    title = names[0]
    shades = np.asarray(values[..., 0])
    counts = ~np.isnan(shades)
    if len(names) > 1 and counts.any():
        title = "first principal component"
        shades = _first_component(values, counts)

    low, high = np.percentile(shades[counts], _RAMP_PERCENTILES) if counts.any() else (0, 1)
    stops = np.linspace(low, high if high > low else low + 1, len(_RAMP))
    colours = np.dstack([np.interp(shades, stops, primary) for primary in _RAMP.T])
    rising = [LegendLine(f"{stop:.3g}", colour) for stop, colour in zip(stops, _RAMP, strict=True)]
    return ColouredMap(colours, [LegendLine(title), *reversed(rising)])


def tinted(picture: Image.Image, colours: Array, opacity: Array | float = _OPACITY) -> Image.Image:
    """A picture in grey, under (H, W, 3) colours. It shows as it is where they are NaN."""
    grey = np.asarray(picture.convert("L"), np.float32)[..., np.newaxis]
    blend = np.where(np.isnan(colours), grey, grey + (colours - grey) * opacity)
    return Image.fromarray(blend.astype(np.uint8))


def class_colour(number: int) -> list[float]:
    if number < len(_DISTINCT):
        return list(bytes.fromhex(_DISTINCT[number]))
    extra = number - len(_DISTINCT)
    hue = extra * _GOLDEN_STEP % 1
    brightness = 0.55 + extra % 3 * 0.2  # Three levels part the hues that come close.
    return [255 * share for share in colorsys.hsv_to_rgb(h=hue, s=0.85, v=brightness)]


def _first_component(values: Array, counts: Array) -> Array:
    """Project the standardised features, a row at a time, since the map may be on disk."""
    places = np.argwhere(counts)
    rows, cols = places[:: len(places) // _SAMPLED_CELLS + 1].T
    sample = values[rows, cols].astype(np.float64)
    centre = sample.mean(axis=0)
    spread = sample.std(axis=0)
    factors = np.divide(1, spread, out=np.zeros_like(spread), where=spread > _LEAST_SPREAD)
    components = np.linalg.svd((sample - centre) * factors, full_matrices=False).Vh
    axis = components[0] * factors
    return np.array([(row - centre) @ axis for row in values])
