"""The interface of local descriptors: values with their places, a strip of an image at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..image.checked import CheckedImage, NothingCounts, for_estimators, valid_image
from ..image.pixels import counted_area, strip_height
from ..kernels.runtime import map_ranges, sum_ranges
from ..typing import Array
from .strips import Grid, Strip, StripPlace

_LEAST_SPANS = 4  # In a strip's height, since neighbouring strips both read the rows between them.


class Descriptors(NamedTuple):
    """The local descriptors of one strip, with their places.

    Attributes
    ----------
    values : (n, length) float32 ndarray
        Contiguous. Those of each grid follow one another, row by row.
    grids : tuple of Grid
    is_counted : (n,) bool ndarray, or None
        False for a descriptor that read a missing pixel, whose values mean nothing. None if all
        of them count.

    Examples
    --------
    >>> strip = Strip.of_whole(np.array([[1, 2, 3, np.nan]] * 2))
    >>> grid = strip.grid(side=2, step=1)
    >>> means = strip.patches(grid).mean(axis=(2, 3))
    >>> Descriptors.of_patches(strip, grid, means).counted().tolist()
    [[1.5], [2.5]]
    """

    values: Array
    grids: tuple[Grid, ...]
    is_counted: Array | None = None

    @classmethod
    def of_patches(cls, strip: Strip, grid: Grid, values: ArrayLike) -> Descriptors:
        """Place a descriptor on each patch of a grid.

        Parameters
        ----------
        strip : Strip
        grid : Grid
            From ``strip.grid``.
        values : (n_rows, n_cols, length) or (n_rows, n_cols) array
            Those of a patch with a missing pixel do not count, whatever they are.

        Returns
        -------
        Descriptors
        """
        whole = strip.whole_patches(grid)
        array = np.ascontiguousarray(values, np.float32)
        length = array.shape[2] if array.ndim == 3 else 1
        if array.shape[:2] != grid.shape[:2] or array.size != grid.size * length or not length:
            raise ValueError(
                f"a grid of {len(grid.rows)}×{len(grid.cols)} patches needs values of shape "
                f"({len(grid.rows)}, {len(grid.cols)}, length), not {array.shape}"
            )
        is_counted = None if whole is None else whole.reshape(-1)
        return cls(array.reshape(grid.size, length), (grid,), is_counted)

    @property
    def n_counted(self) -> int:
        """How many of the descriptors count."""
        return (
            len(self.values) if self.is_counted is None else int(np.count_nonzero(self.is_counted))
        )

    def counted(self) -> Array:
        """Return the values of the descriptors that count, as (n, length)."""
        return (
            self.values
            if self.is_counted is None
            else self.values.compress(self.is_counted, axis=0)
        )

    def by_grid(self) -> Iterator[Descriptors]:
        """Yield the descriptors of each grid on their own. Nothing is copied."""
        start = 0
        for grid in self.grids:
            run = slice(start, start + grid.size)
            is_counted = None if self.is_counted is None else self.is_counted[run]
            yield Descriptors(self.values[run], (grid,), is_counted)
            start = run.stop

    def boxes(self) -> Array:
        """Return the top, left, bottom and right of each patch that counts, as (n, 4) float64."""
        boxes = self.tabulate(Grid.extents, np.float64)[:, [0, 2, 1, 3]]
        return boxes if self.is_counted is None else boxes[self.is_counted]

    def tabulate(self, pairs: Callable[[Grid], tuple[Array, Array]], dtype: DTypeLike) -> Array:
        """Give every descriptor two numbers for its row of patches, then two for its column.

        Parameters
        ----------
        pairs : callable
            From a grid to those numbers, as (n_rows, 2) and (n_cols, 2).
        dtype : dtype

        Returns
        -------
        (n, 4) ndarray
        """
        table = np.empty((len(self.values), 4), dtype)
        start = 0
        for grid in self.grids:
            of_rows, of_cols = pairs(grid)
            of_grid = table[start : start + grid.size].reshape(*grid.shape, 4)
            of_grid[..., :2] = of_rows[:, None, None]
            of_grid[..., 2:] = of_cols[:, None]
            start += grid.size
        return table


class LocalDescriptor(ABC):
    """The base of local descriptors, which give a few numbers for each small patch of an image.

    A subclass sets `side` and gives `describe`. It can then be passed as `features` to every
    model, map and table, where `DescriptorFisher` pools it.

    Attributes
    ----------
    side : int
        The side of a patch, in pixels. It covers all that one descriptor reads.

    Examples
    --------
    >>> class Deviation(LocalDescriptor):
    ...     side = 4
    ...
    ...     def describe(self, strip):
    ...         grid = strip.grid(self.side, step=2)
    ...         return Descriptors.of_patches(strip, grid, strip.patches(grid).std(axis=(2, 3)))
    >>> (found,) = Deviation().describe_image(np.ones((4, 6)))
    >>> found.counted().tolist(), found.boxes().tolist()
    ([[0.0], [0.0]], [[0.0, 0.0, 4.0, 4.0], [0.0, 2.0, 4.0, 6.0]])
    """

    side: int

    @abstractmethod
    def describe(self, strip: Strip) -> Descriptors:
        """Describe a strip's own patches. Threads call this at the same time.

        Parameters
        ----------
        strip : Strip

        Returns
        -------
        Descriptors
            Usually from `Descriptors.of_patches`.
        """

    def __repr__(self) -> str:
        settings = [f"{name}={value!r}" for name, value in vars(self).items() if name[0] != "_"]
        return f"{type(self).__name__}({', '.join(settings)})"

    @property
    def span(self) -> int:
        """The most rows of the image that one patch covers: over `side` if the image is shrunk."""
        return self.side

    @property
    def margin(self) -> int:
        """The pixels that a strip needs round its patches: 0, unless the image is shrunk."""
        return 0

    def strip_rows(self, width: int) -> int:
        """Return how many rows of an image of this width are best described at once."""
        return strip_height(width, at_least=_LEAST_SPANS * self.span)

    def describe_image(
        self, image: ArrayLike, *, mask: ArrayLike | None = None
    ) -> Iterator[Descriptors]:
        """Describe a whole image, from the top down, in bounded memory.

        These are the descriptors that are pooled, except that a fitted model first clips any lone
        pixel that is over five times as bright as its training images.

        Parameters
        ----------
        image : (H, W) or (H, W, 3 or 4) array
        mask : (H, W) bool array, optional
            False where pixels do not count.

        Yields
        ------
        Descriptors
            Those of each strip.
        """
        (plane,) = for_estimators([valid_image(image, mask)])
        return map(self.describe, Strips(plane, StripCut.of([self])))


class StripCut(NamedTuple):
    """How to cut images into strips that suit all of some descriptors."""

    descriptors: Collection[LocalDescriptor]
    margin: int  # Rows above a strip's own.
    span: int  # The most rows that a patch covers.

    @classmethod
    def of(cls, descriptors: Collection[LocalDescriptor]) -> StripCut:
        margin = max(one.margin for one in descriptors)
        return cls(descriptors, margin, span=max(one.span for one in descriptors))


class Strips:
    """All the strips of one image."""

    def __init__(self, image: CheckedImage, cut: StripCut) -> None:
        self._image = image
        self._cut = cut
        self._height, self._width = image.shape
        self._rows = max([one.strip_rows(self._width) for one in cut.descriptors])
        self._area = counted_area(image)

    def __iter__(self) -> Iterator[Strip]:
        for top in range(0, self._height, self._rows):
            yield self._strip(top, min(top + self._rows, self._height))

    def map[Result](self, job: Callable[[Strip], Result]) -> list[Result]:
        """Return each strip's result, in order, from parallel threads."""
        return map_ranges(lambda *rows: job(self._strip(*rows)), self._height, self._rows)

    def sum[Result](self, job: Callable[[Strip], Result]) -> Result:
        """Return the sum of the strips' results, from parallel threads."""
        return sum_ranges(lambda *rows: job(self._strip(*rows)), self._height, self._rows)

    def nothing_counts(self) -> NothingCounts:
        """The error for an image in which some descriptor has no whole patch."""
        return self._image.lacks("patch", max(one.side for one in self._cut.descriptors))

    def _strip(self, top: int, bottom: int) -> Strip:
        first = max(top - self._cut.margin, 0)
        last = min(bottom + self._cut.span - 1 + self._cut.margin, self._height)
        place = StripPlace(range(first, last), range(self._width), range(top, bottom), self._area)
        is_whole = bottom - top == self._height
        pixels = self._image if is_whole else self._image.crop(slice(first, last))
        return Strip(pixels, place, self._cut.span, is_whole)
