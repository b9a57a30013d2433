"""A map drawn over its image, with a legend."""

import math

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ...streaming.raster import Raster
from ...text import printable
from ..cells import cells_to_pixels
from .colours import ColouredMap, LegendLine, tinted
from .pictures import sparse_picture

_LONGEST_SIDE = 1200  # Pixels. The picture fits a screen, however large the image is.
_LONGEST_TEXT = 60  # Characters, so that no name makes the page wide.

# The legend's measures, in pixels.
_FONT_SIZE = 15
_LINE_HEIGHT = 24
_SWATCH = 16
_INDENT = 24  # Of the text beside a swatch.
_MARGIN = 12
_TOP_MARGIN = 8


def overlay(raster: Raster, coloured: ColouredMap, *, window: int, step: int) -> Image.Image:
    """Draw the image in grey, tinted by its map, with the legend at its right."""
    height, width = raster.shape
    skip = math.ceil(max(height, width) / _LONGEST_SIDE)
    rows = np.arange(0, height, skip)
    cols = np.arange(0, width, skip)
    tint = cells_to_pixels(coloured.colours, rows, cols, window=window, step=step)
    return with_legend(tinted(sparse_picture(raster, skip), tint), coloured.legend)


def with_legend(picture: Image.Image, legend: list[LegendLine]) -> Image.Image:
    """A page with the picture, and the legend at its right. Any text is safe to give."""
    font = ImageFont.load_default(_FONT_SIZE)
    texts = [printable(line.text)[:_LONGEST_TEXT] for line in legend]
    text_width = max((int(font.getlength(text)) for text in texts), default=0)
    width = picture.width + 2 * _MARGIN + _INDENT + text_width
    height = max(picture.height, _LINE_HEIGHT * len(legend) + _MARGIN)
    page = Image.new("RGB", (width, height), color="white")
    page.paste(picture)

    draw = ImageDraw.Draw(page)
    for number, line in enumerate(legend):
        left = picture.width + _MARGIN
        top = _TOP_MARGIN + number * _LINE_HEIGHT
        if line.colour is not None:
            fill = tuple(map(int, line.colour))
            draw.rectangle([left, top, left + _SWATCH, top + _SWATCH], fill=fill)
            left += _INDENT
        draw.text((left, top), texts[number], fill="black", font=font)
    return page
