"""A map drawn over its image, with a legend."""

import colorsys
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..image.pixels import gapped_pixels
from ..streaming.raster import Raster
from ..typing import Array
from .pictures import as_picture
from .terminal import printable

_SIDE = 1200
_LINE = 24
_OPACITY = 0.5
_DISTINCT = ["0072b2", "e69f00", "009e73", "cc79a7", "56b4e9", "d55e00", "f0e442"]  # Okabe and Ito
_RAMP = np.array([[68, 1, 84], [59, 82, 139], [33, 145, 140], [94, 201, 98], [253, 231, 37]])


def class_colours(numbers: Array, classes: Sequence[Any]) -> tuple[Array, list[tuple[Any, str]]]:
    """Each window's colour, or NaN, and the legend."""
    colours: list[list[float]] = [list(bytes.fromhex(code)) for code in _DISTINCT]
    colours += [
        [255 * one for one in colorsys.hsv_to_rgb(i * 0.618 % 1, 0.85, 0.55 + i % 3 * 0.2)]
        for i in range(len(classes))
    ]
    table = np.array([*colours[: len(classes)], [np.nan] * 3], np.float32)
    present = np.unique(numbers[~np.isnan(numbers)]).astype(int)
    return table[np.nan_to_num(numbers, nan=-1).astype(int)], [
        (table[i], str(classes[i])) for i in present
    ]


def feature_colours(values: Array, names: Sequence[str]) -> tuple[Array, list[tuple[Any, str]]]:
    """Shade by the one feature or, if there are several, by their first principal component."""
    title, shades = names[0], np.asarray(values[..., 0])
    counts = ~np.isnan(shades)
    if len(names) > 1 and counts.any():
        some = np.argwhere(counts)[:: counts.sum() // 500 + 1]
        sample = values[some[:, 0], some[:, 1]].astype(np.float64)
        centre, spread = sample.mean(axis=0), sample.std(axis=0)
        factors = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-9)
        axis = np.linalg.svd((sample - centre) * factors, full_matrices=False)[2][0] * factors
        title, shades = (
            "first principal component",
            np.array([(row - centre) @ axis for row in values]),
        )
    low, high = np.percentile(shades[counts], [1, 99]) if counts.any() else (0, 1)
    stops = np.linspace(low, high if high > low else low + 1, len(_RAMP))
    colours = np.dstack([np.interp(shades, stops, band) for band in _RAMP.T])
    return colours, [
        (None, title),
        *((colour, f"{stop:.3g}") for colour, stop in zip(_RAMP[::-1], stops[::-1], strict=True)),
    ]


def overlay(
    raster: Raster, colours: Array, legend: list[tuple[Any, str]], window: int, step: int
) -> Image.Image:
    skip = -(-max(raster.shape) // _SIDE)
    grey = np.asarray(as_picture(_preview(raster, skip)), np.float32)[..., None]
    # A pixel takes the colour of the window whose centre is nearest, if that window holds it.
    places = [np.arange(0, side, skip) for side in raster.shape]
    cells = [
        ((one - (window - step) / 2) // step).astype(int).clip(0, n - 1)
        for one, n in zip(places, colours.shape, strict=False)
    ]
    rows, cols = (
        (one >= cell * step) & (one < cell * step + window)
        for one, cell in zip(places, cells, strict=True)
    )
    tint = colours[np.ix_(*cells)]
    is_tinted = np.outer(rows, cols)[..., None] & ~np.isnan(tint)
    picture = Image.fromarray(
        np.where(is_tinted, grey + (tint - grey) * _OPACITY, grey).astype(np.uint8)
    )

    font, texts = ImageFont.load_default(15), [printable(text)[:60] for _, text in legend]
    width = 48 + max((int(font.getlength(text)) for text in texts), default=0)
    page = Image.new(
        "RGB", (picture.width + width, max(picture.height, _LINE * len(legend) + 12)), "white"
    )
    page.paste(picture)
    draw = ImageDraw.Draw(page)
    for line, ((colour, _), text) in enumerate(zip(legend, texts, strict=True)):
        left, top = picture.width + 12, 8 + line * _LINE
        if colour is not None:
            draw.rectangle([left, top, left + 16, top + 16], tuple(map(int, colour)))
        draw.text((left + (0 if colour is None else 24), top), text, "black", font)
    return page


def _preview(raster: Raster, skip: int) -> Array:
    """Every `skip`-th pixel in grey, read a piece at a time."""
    side = max(1, 512 // skip) * skip

    def piece(top: int, left: int) -> Array:
        planes = raster.read(slice(top, top + side), slice(left, left + side))
        sparse = planes.crop(slice(None, None, skip), slice(None, None, skip))
        greys = [gapped_pixels(plane)[0] for plane in sparse]
        return np.mean(greys, axis=0) if len(greys) > 1 else greys[0].copy()

    height, width = raster.shape
    return np.block([[piece(y, x) for x in range(0, width, side)] for y in range(0, height, side)])
