"""The strips of an image that local descriptors are taken from, and their grids of patches."""

import functools
import math
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..checks import valid_int
from ..image.checked import CheckedImage
from ..image.pixels import counted_area, valid_pixels, whole_windows
from ..intensity.scale import gain
from ..typing import Array

_ROUNDING = 1e-6  # So that a product such as 10 × 0.7 counts as the whole number that it is.


class Grid(NamedTuple):
    """Where some square patches lie in the whole image.

    Attributes
    ----------
    rows, cols : range
        The patches' top-left corners.
    side : int
    zoom : float
        Corners and sides are in the pixels of the image once it is shrunk by this factor.
    repeats : int
        How many descriptors each patch has, as when it is described at several rotations.
    weight : float
        What each of its descriptors counts for in pooling.

    Examples
    --------
    >>> Grid(rows=range(0, 8, 4), cols=range(1), side=3, zoom=0.5).extents()[0].tolist()
    [[0.0, 6.0], [8.0, 14.0]]
    """

    rows: range
    cols: range
    side: int
    zoom: float = 1.0
    repeats: int = 1
    weight: float = 1.0

    @property
    def shape(self) -> tuple[int, int, int]:
        """The number of rows, of columns and of repeats."""
        return len(self.rows), len(self.cols), self.repeats

    @property
    def size(self) -> int:
        """The number of descriptors."""
        return len(self.rows) * len(self.cols) * self.repeats

    def extents(self) -> tuple[Array, Array]:
        """Return what the patches cover, in the pixels of the image itself.

        Returns
        -------
        rows : (n_rows, 2) float64 ndarray
            The top and the bottom of each row of patches.
        cols : (n_cols, 2) float64 ndarray
            The left and the right of each column.
        """

        def along(corners: range) -> Array:
            starts = np.arange(corners.start, corners.stop, corners.step)
            return (np.add.outer(starts, (0, self.side)) / self.zoom).round(6)

        return along(self.rows), along(self.cols)


class StripPlace(NamedTuple):
    """Where a strip lies in the whole image. It is hashable, so plans can be cached by it."""

    rows: range  # The pixels at hand.
    cols: range
    own_rows: range | None  # Its patches start in these. None is any that fit.
    area: int  # The pixels that count in the whole of what is being described.
    is_for_windows: bool = False  # If so, `area` is that of one window.

    def at_zoom(self, zoom: float) -> tuple[range, range]:
        """The rows and columns of the shrunken image that the pixels at hand cover."""
        top = math.ceil(self.rows.start * zoom - _ROUNDING)
        if self.own_rows is not None:
            top = int(self.own_rows.start * zoom + _ROUNDING)
        left = math.ceil(self.cols.start * zoom - _ROUNDING)
        bottom = int(self.rows.stop * zoom + _ROUNDING)
        right = int(self.cols.stop * zoom + _ROUNDING)
        return range(top, bottom), range(left, right)

    def grid(self, side: int, step: int, zoom: float = 1.0, first_row: int = 0) -> Grid:
        """This strip's share of the whole image's grid, which starts `first_row` rows down."""
        rows, cols = self.at_zoom(zoom)
        end = rows.stop - side + 1
        if self.own_rows is not None:
            end = min(end, int(self.own_rows.stop * zoom + _ROUNDING))
        top = rows.start + (first_row - rows.start) % step
        left = cols.start + -cols.start % step
        return Grid(range(top, end, step), range(left, cols.stop - side + 1, step), side, zoom)


class Strip:
    """A piece of an image, which `LocalDescriptor.describe` is given.

    It is a run of whole rows or, in a map, a block that starts at any column. Each patch of the
    image belongs to one strip, so no result depends on how the image is cut.

    Attributes
    ----------
    image : CheckedImage
        The pixels at hand. Its `array` is (H, W) or (H, W, 3) as stored, and its `mask` is None, or
        False where pixels do not count.
    place : StripPlace
        Its `rows` and `cols` say where those pixels lie in the whole image.

    Examples
    --------
    >>> strip = Strip.of_whole(np.eye(6))
    >>> strip.patches(strip.grid(side=4, step=2)).shape
    (2, 2, 4, 4)
    """

    def __init__(
        self, image: CheckedImage, place: StripPlace, span: int, is_whole: bool = True
    ) -> None:
        self.image = image
        self.place = place
        self._span = span  # The most rows that a patch may cover.
        self._is_whole = is_whole  # Whether it is all that is being described.
        self._made: dict[Callable[[Strip], object], Any] = {}

    @classmethod
    def of_whole(cls, image: Array) -> Strip:
        """Return one strip that holds all of an (H, W) or (H, W, 3) array, to try a descriptor."""
        height, width = image.shape[:2]
        place = StripPlace(range(height), range(width), own_rows=None, area=height * width)
        return cls(CheckedImage(image, mask=None), place, span=sys.maxsize)

    def grid(self, side: int, step: int) -> Grid:
        """Find this strip's own patches.

        Parameters
        ----------
        side : int
            At most the descriptor's own `side`.
        step : int
            Patches have their top-left corner at multiples of this, in the whole image.

        Returns
        -------
        Grid
            It may have no rows, or no columns.
        """
        side = valid_int("side, which the descriptor's own must cover,", side, 1, self._span)
        return self.place.grid(side, valid_int("step", step, 1))

    def patches(self, grid: Grid) -> Array:
        """Return the grey pixels of each patch.

        Parameters
        ----------
        grid : Grid
            From `grid`.

        Returns
        -------
        (n_rows, n_cols, side, side) float64 ndarray
            A read-only view. 8- and 16-bit images span 0 to 1, and NaN marks a missing pixel.
        """
        pixels = self.under(grid)
        if not grid.size:
            return np.empty((len(grid.rows), len(grid.cols), grid.side, grid.side))
        every = sliding_window_view(pixels.grey() * gain(pixels), (grid.side, grid.side))
        return every[:: grid.rows.step, :: grid.cols.step]

    def under(self, grid: Grid) -> CheckedImage:
        """Return the stored pixels under a grid, for a kernel of your own.

        Parameters
        ----------
        grid : Grid
            From `grid`.

        Returns
        -------
        CheckedImage
            The patch in row i and column j of the grid starts at its pixel (i · step, j · step).
            It has no pixels if the grid has no patch.
        """
        if grid.zoom != 1 or grid.repeats != 1:
            raise ValueError("the grid must be one that strip.grid gave, with no zoom or repeats")
        if not grid.size:
            return self.image.crop(slice(0), slice(0))
        top = grid.rows[0] - self.place.rows.start
        bottom = grid.rows[-1] + grid.side - self.place.rows.start
        left = grid.cols[0] - self.place.cols.start
        return self.image.crop(slice(top, bottom), slice(left, None))

    def whole_patches(self, grid: Grid) -> Array | None:
        """Find the patches that have no missing pixel.

        Parameters
        ----------
        grid : Grid
            From `grid`.

        Returns
        -------
        (n_rows, n_cols) bool ndarray, or None
            None if no pixel is missing.
        """
        pixels = self.under(grid)
        valid = valid_pixels(pixels, 0, pixels.shape[0]) if grid.size else None
        return None if valid is None else whole_windows(valid, grid.side, grid.rows.step)

    def cached[Result](self, make: Callable[[Strip], Result]) -> Result:
        """Do some work once for all the descriptors that need it.

        Parameters
        ----------
        make : callable
            A function of the strip. The descriptors must all pass this same object.

        Returns
        -------
        What ``make(self)`` returned.
        """
        if make not in self._made:
            self._made[make] = make(self)
        return self._made[make]

    @functools.cached_property
    def area_fraction(self) -> float:
        """How much of the image's counted area lies in this strip's own rows."""
        own = self.place.own_rows
        if self._is_whole or own is None:
            return 1.0
        top = own.start - self.place.rows.start
        return counted_area(self.image.crop(slice(top, top + len(own)))) / max(self.place.area, 1)
