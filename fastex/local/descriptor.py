"""The interface of local descriptors: values with their places, a strip of an image at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..image.checked import CheckedImage, NothingCounts, valid_image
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
    counts : (n,) bool ndarray, or None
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
    counts: Array | None = None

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
        array = np.ascontiguousarray(values, np.float32)
        length = array.shape[2] if array.ndim == 3 else 1
        if array.shape[:2] != grid.shape[:2] or array.size != grid.size * length or not length:
            raise ValueError(
                f"a grid of {len(grid.rows)}×{len(grid.cols)} patches needs values of shape "
                f"({len(grid.rows)}, {len(grid.cols)}, length), not {array.shape}"
            )
        whole = strip.whole_patches(grid)
        counts = None if whole is None else whole.reshape(-1)
        return cls(array.reshape(grid.size, length), (grid,), counts)

    @property
    def n_counted(self) -> int:
        """How many of the descriptors count."""
        return len(self.values) if self.counts is None else int(np.count_nonzero(self.counts))

    def counted(self) -> Array:
        """Return the values of the descriptors that count, as (n, length)."""
        return self.values if self.counts is None else self.values.compress(self.counts, axis=0)

    def by_grid(self) -> Iterator[Descriptors]:
        """Yield the descriptors of each grid on their own. Nothing is copied."""
        start = 0
        for grid in self.grids:
            run = slice(start, start + grid.size)
            counts = None if self.counts is None else self.counts[run]
            yield Descriptors(self.values[run], (grid,), counts)
            start = run.stop

    def boxes(self) -> Array:
        """Return the top, left, bottom and right of each patch that counts, as (n, 4) float64."""
        boxes = np.empty((len(self.values), 4))
        start = 0
        for grid in self.grids:
            rows, cols = grid.extents()
            of_grid = boxes[start : start + grid.size].reshape(*grid.shape, 4)
            of_grid[..., 0::2] = rows[:, None, None]
            of_grid[..., 1::2] = cols[:, None]
            start += grid.size
        return boxes if self.counts is None else boxes[self.counts]


class LocalDescriptor(ABC):
    """The base of local descriptors, which give a few numbers for each small patch of an image.

    A subclass sets `side` and gives `describe`. It can then be passed as `features` to every
    model, map and table, where `DescriptorFisher` pools it.

    Attributes
    ----------
    side : int
        The side of a patch, in pixels.
    margin : int
        How many pixels past its patch a descriptor may read. None by default.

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
    margin: int = 0

    @abstractmethod
    def describe(self, strip: Strip) -> Descriptors:
        """Return the descriptors of a strip's own patches. Threads call this at the same time."""

    @property
    def span(self) -> int:
        """The most rows of the image that one patch covers: over `side` if the image is shrunk."""
        return self.side

    def strip_rows(self, width: int) -> int:
        """Return how many rows of an image of this width are best described at once."""
        return strip_height(width, at_least=_LEAST_SPANS * self.span)

    def describe_image(
        self, image: ArrayLike, *, mask: ArrayLike | None = None
    ) -> Iterator[Descriptors]:
        """Describe a whole image, from the top down, in bounded memory.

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
        return map(self.describe, Strips(valid_image(image, mask), StripCut.of([self])))


class StripCut(NamedTuple):
    """How to cut images into strips that suit all of some descriptors."""

    descriptors: Collection[LocalDescriptor]
    margin: int  # Rows above a strip's own.
    overhang: int  # Rows below them.

    @classmethod
    def of(cls, descriptors: Collection[LocalDescriptor]) -> StripCut:
        margin = max(one.margin for one in descriptors)
        overhang = max(one.span - 1 + one.margin for one in descriptors)
        return cls(descriptors, margin, overhang)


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
        last = min(bottom + self._cut.overhang, self._height)
        place = StripPlace(range(first, last), range(self._width), range(top, bottom), self._area)
        is_whole = last - first == self._height
        return Strip(self._image if is_whole else self._image.crop(slice(first, last)), place)
