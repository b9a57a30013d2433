"""What the reader makes of any file or array: numbered bands, read whole or in windows."""

import itertools
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Literal, NamedTuple

import numpy as np

from ..typing import Array

type Box = tuple[slice, slice]  # Rows, then columns.
type Kind = Literal["picture", "bands", "stack"]

EVERYTHING: Box = slice(None), slice(None)
HUGE = 1e30  # Floats of this size, such as −3.4e38, stand for no data.

# The values of the orientation tag, in EXIF and TIFF, that ask for each step. They come in turn.
ORIENTATION_TAG = 274
TRANSPOSED = (5, 6, 7, 8)
MIRRORED = (2, 3, 6, 7)
UPSIDE_DOWN = (3, 4, 7, 8)

_TILE_SIDE = 512  # The usual side of a GeoTIFF's own tiles.
_SCATTERED_TILES = 64  # Most questions about a whole image are settled by so many.
_ONE_TILE_PIXELS = 2048**2  # An image of up to this size is no burden on memory.
_UNSUPPORTED = re.compile("unsupported|not supported|not implemented|Python objects", re.IGNORECASE)


class ImageError(ValueError):
    """One image cannot be read or used. The message names it and says why.

    It is a `ValueError`. A file that is missing or may not be opened raises `OSError` instead.

    Attributes
    ----------
    path : str or None
        The file, if the error comes from `read_image` or `read_labels`.

    Examples
    --------
    >>> import fastex
    >>> try:
    ...     fastex.lbp(np.zeros(5))
    ... except fastex.ImageError as error:
    ...     print(str(error).partition(":")[0])
    image has shape (5,), and is not (H, W) grey or RGB
    """

    path: str | None = None  # Set once the message begins with it.


@contextmanager
def naming(path: str | None) -> Iterator[None]:
    """Begin the message of an `ImageError` with this file's name, unless it has one."""
    try:
        yield
    except ImageError as error:
        if error.path is None and path is not None:
            error.path = path
            error.args = (f"{path}: {error}",)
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
        if _UNSUPPORTED.search(cause) or isinstance(error, NotImplementedError):
            raise ImageError(f"is a variant that is not supported: {cause}") from error
        raise ImageError(f"is cut off or damaged: {cause}") from error


class Form(NamedTuple):
    """What an image's bands are.

    A "picture" is grey or RGB, "bands" are measurements of one scene, and a "stack" has pages
    that may be anything, such as depths or times. The last of four planes may be in doubt: it
    could be alpha, padding or near-infrared. Alpha that is beyond doubt is not counted as a band.
    """

    kind: Kind
    n_bands: int
    is_fourth_in_doubt: bool = False


class Piece(NamedTuple):
    """A rectangle of some bands."""

    values: Array  # (rows, cols, bands)
    missing: Array | None = None  # Of the same shape: True at no-data, or outside a file's mask.
    alpha: Array | None = None  # (rows, cols)

    def take(self, box: Box, bands: Sequence[int]) -> Piece:
        """Some bands of a rectangle within this one."""
        index = (*box, band_index(bands))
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
        self.whole = whole
        self.form = form
        self.has_alpha = whole.alpha is not None

    def size(self, bands: Sequence[int]) -> tuple[int, int]:
        return self.whole.values.shape[:2]

    def read(self, box: Box, bands: Sequence[int]) -> Piece:
        return self.whole.take(box, bands)


def band_index(bands: Sequence[int]) -> slice | list[int]:
    """An index for these bands: a slice if they are in a run, since that copies nothing."""
    first = bands[0]
    count = len(bands)
    is_run = count == 1 or tuple(bands) == tuple(range(first, first + count))
    return slice(first, first + count) if is_run else list(bands)


def tiles(size: tuple[int, int]) -> Iterator[Box]:
    """Cover an image: in one piece if it is small, or else with a scattered few first.

    The rest come row by row, which is the quickest order for a file.
    """
    height, width = size
    if height * width <= _ONE_TILE_PIXELS:
        yield EVERYTHING
        return
    rows = _even_spans(height)
    cols = _even_spans(width)
    order = np.random.default_rng(0).permutation(len(rows) * len(cols))
    scattered = order[:_SCATTERED_TILES]
    rest = np.sort(order[_SCATTERED_TILES:])
    for place in itertools.chain(scattered, rest):
        row, col = divmod(int(place), len(cols))
        yield rows[row], cols[col]


def _even_spans(length: int) -> list[slice]:
    count = max(1, length // _TILE_SIDE)
    return [slice(i * length // count, (i + 1) * length // count) for i in range(count)]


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
    if orientation in TRANSPOSED:
        pixels = pixels.swapaxes(0, 1)
    if orientation in MIRRORED:
        pixels = pixels[:, ::-1]
    if orientation in UPSIDE_DOWN:
        pixels = pixels[::-1]
    return pixels


def upright_piece(piece: Piece, orientation: int | None) -> Piece:
    if orientation in (None, 1):
        return piece
    return Piece(
        upright(piece.values, orientation),
        None if piece.missing is None else upright(piece.missing, orientation),
        None if piece.alpha is None else upright(piece.alpha, orientation),
    )


def stretch(values: Array, white: int) -> Array:
    """Spread a picture of under 8 bits over 0–255."""
    return ((values * np.uint16(255) + white // 2) // white).astype(np.uint8)
