"""What the reader makes of any file or array: numbered bands, read whole or in windows."""

import itertools
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Literal, NamedTuple

import numpy as np

from ..typing import Array

type Box = tuple[slice, slice]

EVERYTHING: Box = slice(None), slice(None)
HUGE = 1e30  # Floats of this size, such as −3.4e38, stand for no data.

_TILE_SIDE = 512
_SCATTERED_TILES = 64
_ONE_TILE_PIXELS = 2048**2


class ImageError(ValueError):
    """One image cannot be read or used. The message names it and says why."""

    path: str | None = None  # Set once the message begins with it.


@contextmanager
def naming(path: str | None) -> Iterator[None]:
    """Begin the message of an `ImageError` with this file's name, unless it has one."""
    try:
        yield
    except ImageError as error:
        if error.path is None and path is not None:
            error.path, error.args = path, (f"{path}: {error}",)
        raise


@contextmanager
def decoding() -> Iterator[None]:
    """Say what a decoder's exception means. They report damage with almost any kind."""
    try:
        yield
    except ImageError, MemoryError, ModuleNotFoundError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno:
            raise
        cause = str(error.__cause__ or error)
        is_unsupported = re.search(
            "unsupported|not supported|not implemented|Python objects", cause, re.I
        )
        if is_unsupported or isinstance(error, NotImplementedError):
            raise ImageError(f"is a variant that is not supported: {cause}") from error
        raise ImageError(f"is cut off or damaged: {cause}") from error


class Form(NamedTuple):
    """What an image's bands are.

    A "picture" is grey or RGB, "bands" are measurements of one scene, and a "stack" has pages
    that may be anything, such as depths or times. The last of four planes may be in doubt: it
    could be alpha, padding or near-infrared. Alpha that is beyond doubt is not counted as a band.
    """

    kind: Literal["picture", "bands", "stack"]
    n_bands: int
    is_fourth_in_doubt: bool = False


class Piece(NamedTuple):
    """A rectangle of some bands."""

    values: Array  # (rows, cols, bands)
    missing: Array | None = None  # Of the same shape: True at no-data, or outside a file's mask.
    alpha: Array | None = None  # (rows, cols)

    def take(self, box: Box, bands: Sequence[int]) -> Piece:
        index = *box, band_index(bands)
        return Piece(
            self.values[index],
            None if self.missing is None else self.missing[index],
            None if self.alpha is None else self.alpha[box],
        )


class Source:
    """An open image. A subclass gives `form`, `size` and `read`."""

    form: Form
    path: str | None = None
    has_alpha = False
    is_alpha_a_key = False  # Whether the alpha only stands for a no-data value.
    nodata: float | None = None
    lossy_format: str | None = None  # Its name, if the compression may have changed labels.
    palette: Array | None = None  # Of a label file: the colour of each index, as (n, 3).
    gdal_driver: str | None = None
    row_bytes = 0  # What stays in memory for each row of a window, however narrow that is.
    orientation = 1  # As in EXIF. Pieces are already upright.

    def size(self, bands: Sequence[int]) -> tuple[int, int]:
        """The height and width of these bands."""
        raise NotImplementedError

    def read(self, box: Box, bands: Sequence[int]) -> Piece:
        """A piece that may share memory with the source. This is safe in threads."""
        raise NotImplementedError

    def close(self) -> None:
        """Let go of any open file."""


class Decoded(Source):
    """A file that has been decoded whole."""

    def __init__(self, whole: Piece, form: Form) -> None:
        self.whole, self.form = whole, form
        self.has_alpha = whole.alpha is not None

    def size(self, bands: Sequence[int]) -> tuple[int, int]:
        return self.whole.values.shape[0], self.whole.values.shape[1]

    def read(self, box: Box, bands: Sequence[int]) -> Piece:
        return self.whole.take(box, bands)


def band_index(bands: Sequence[int]) -> slice | list[int]:
    """An index for these bands: a slice if they are in a run, since that copies nothing."""
    run = range(bands[0], bands[0] + len(bands))
    return slice(run.start, run.stop) if tuple(bands) == tuple(run) else list(bands)


def tiles(size: tuple[int, int]) -> Iterator[Box]:
    """Cover an image: in one piece if it is small, or else with a scattered few first.

    The rest come row by row, which is the quickest order for a file.
    """
    if size[0] * size[1] <= _ONE_TILE_PIXELS:
        yield EVERYTHING
        return
    counts = [max(1, side // _TILE_SIDE) for side in size]
    spans = [
        [slice(i * side // count, (i + 1) * side // count) for i in range(count)]
        for count, side in zip(counts, size, strict=True)
    ]
    order = np.random.default_rng(0).permutation(counts[0] * counts[1])
    for place in itertools.chain(order[:_SCATTERED_TILES], np.sort(order[_SCATTERED_TILES:])):
        row, col = divmod(int(place), counts[1])
        yield spans[0][row], spans[1][col]


def is_nodata(values: Array, nodata: float) -> Array:
    """Mark the stored values that equal a declared no-data value."""
    if values.dtype.kind != "f":
        return values == nodata
    if np.isnan(nodata):
        return np.isnan(values)
    if HUGE <= abs(nodata) < np.inf:  # Writers round it differently in the tag and in the pixels.
        return np.sign(nodata) * values >= np.float64(HUGE)
    with np.errstate(over="ignore"):
        return values == values.dtype.type(nodata)


def either(first: Array | None, second: Array | None) -> Array | None:
    """The union of two masks, of which None hides nothing."""
    if first is None or second is None:
        return second if first is None else first
    return first | second


def upright(pixels: Array, orientation: int | None) -> Array:
    """Apply the orientation tag of EXIF and TIFF."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return pixels


def upright_piece(piece: Piece, orientation: int | None) -> Piece:
    if orientation in (None, 1):
        return piece
    values, missing, alpha = (one if one is None else upright(one, orientation) for one in piece)
    assert values is not None
    return Piece(values, missing, alpha)


def stretch(values: Array, white: int) -> Array:
    """Spread a picture of under 8 bits over 0–255."""
    return ((values * np.uint16(255) + white // 2) // white).astype(np.uint8)
