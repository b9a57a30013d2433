"""Label images and confidence, drawn over a reduced picture of their image."""

from collections.abc import Sequence

import numpy as np
from PIL import Image
lazy from scipy.ndimage import grey_dilation

from ...io.labels import LabelImage, colours_of_codes
from ...io.source import tiles
from ...typing import Array
from .colours import class_colour, tinted

_LABEL_OPACITY = 0.65  # Small particles stand out, and the texture still shows.
_DOUBT_COLOUR = (220, 0, 90)  # No class has it.
_SURE = 0.95  # From this confidence up, a pixel has no tint,
_TOSS_UP = 0.5  # and from this one down, the strongest.
_MOST_DOUBT_OPACITY = 0.85  # Edges can still be made out.
_PALENESS = 0.45  # Of the picture under the doubt, on whose dark parts it would not show.
_SIDE_PER_THICKENING = 200  # Pixels. A hairline stays visible when a page shrinks the picture.
_MOST_STROKE_SHARE = 0.25  # Labels that cover more are a mask, which must not hide the image.


class Palette:
    """The colours of some classes. Those that were drawn in RGB keep their own."""

    def __init__(self, classes: Sequence[int]) -> None:
        self.classes = sorted(classes)
        own = colours_of_codes(self.classes)
        made = [class_colour(number) for number in range(len(self.classes))]
        self.colours = np.array(made if own is None else own).reshape(-1, 3).astype(np.uint8)

    def paint(self, labels: Array) -> Array:
        """Each pixel's (H, W, 3) colour, or NaN where its label is none of the classes."""
        table = np.vstack([self.colours, [np.nan] * 3]).astype(np.float32)
        numbers = np.searchsorted(self.classes, labels)
        return table[np.where(np.isin(labels, self.classes), numbers, -1)]


def with_labels(picture: Image.Image, labels: Array, palette: Palette) -> Image.Image:
    return tinted(picture, palette.paint(labels), _LABEL_OPACITY)


def with_strokes(picture: Image.Image, strokes: Array, palette: Palette) -> Image.Image:
    if np.count_nonzero(strokes) > _MOST_STROKE_SHARE * strokes.size:
        return with_labels(picture, strokes, palette)
    width = 1 + max(strokes.shape) // _SIDE_PER_THICKENING
    thickened = np.where(strokes, strokes, grey_dilation(strokes, size=(width, width)))
    return tinted(picture, palette.paint(thickened), opacity=1)


def with_doubt(picture: Image.Image, confidence: Array) -> Image.Image:
    """A pale picture, the more strongly tinted the lower the confidence."""
    pale = picture.convert("L").point(lambda grey: grey + (255 - grey) * _PALENESS)
    opacity = np.interp(
        np.nan_to_num(confidence, nan=1), [_TOSS_UP, _SURE], [_MOST_DOUBT_OPACITY, 0]
    )
    return tinted(pale, np.array(_DOUBT_COLOUR), opacity[..., np.newaxis])


def reduced_strokes(strokes: LabelImage, skip: int) -> Array:
    """A pixel for each square of `skip`, which has any label in that square: no stroke is lost."""
    reduced = np.zeros([-(-side // skip) for side in strokes.shape], np.int64)
    for down, across in tiles(strokes.shape):
        piece = strokes[down, across]
        rows, cols = np.nonzero(piece)
        top = down.start or 0
        left = across.start or 0
        reduced[(rows + top) // skip, (cols + left) // skip] = piece[rows, cols]
    return reduced
