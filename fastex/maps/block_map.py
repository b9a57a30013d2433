"""Any map of an image, computed a block at a time: into memory, into another array, or lazily."""

import math
from abc import ABC, abstractmethod
from typing import Any, Protocol

import numpy as np
lazy import dask.array

from ..checks import valid_jobs
from ..image.checked import Planes
from ..io.arrays import Sliceable, is_lazy
from ..io.source import Box
from ..kernels.runtime import limit_threads, map_ranges
from ..progress import stage
from ..streaming.dask_tiles import tiled
from ..streaming.raster import PieceReader, Raster
from ..typing import Array

# A Dask task must outweigh its scheduling, so it has several blocks: up to this side in pixels,
_TASK_SIDE = 2048
_TASK_VALUES = 2**23  # and so many values of the map.
_STRIP_BYTES = 2**24  # Of a file's decoded strips, for one row of blocks.

type MapArray = Any  # A NumPy array, or the Dask array that `image` was, or whatever `out` is.


class Writable(Protocol):
    """An array that a map can be written into, such as a memory-mapped or a Zarr array."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype: ...

    def __setitem__(self, cells: Box, values: Array, /) -> None: ...


class MapJob(ABC):
    """All that is needed to compute a block, and no more, since it is sent to Dask's workers.

    Blocks are given as boxes of the map's cells. No result may depend on their shape.
    """

    reader: PieceReader
    step: int  # Pixels between cells.
    side: int  # Of a block, in cells.
    cell_shape: tuple[int, ...]  # Of what one cell holds.
    dtype: np.dtype = np.dtype(np.float32)

    @abstractmethod
    def pixels(self, cells: Box) -> Box:
        """The piece of the image that a block needs. It may run past the bottom and the right."""

    @abstractmethod
    def describe(self, piece: Planes, cells: Box) -> Array:
        """A block's part of the map, given the piece of the image at `pixels`."""

    def describe_blocks(self, image: Sliceable, mask: Sliceable | None, cells: Box) -> Array:
        """Describe a box of several blocks, given the piece of an array that they need."""
        whole = self.reader.read_array(image, mask)
        out = np.empty((*box_shape(cells), *self.cell_shape), self.dtype)
        for block in split_box(cells, (self.side, self.side)):
            piece = whole.crop(*box_within(self.pixels(block), self.pixels(cells)))
            out[box_within(block, cells)] = self.describe(piece, block)
        return out


class BlockMap:
    """A map that is ready to compute.

    Attributes
    ----------
    shape : tuple of int
        Its rows and columns of cells, then the shape of what each holds.
    step : int
        Pixels between cells.
    block : (int, int)
        The shape of the blocks in which it is written, which suits the chunks of a Zarr array.
    """

    def __init__(
        self, raster: Raster, job: MapJob, n_cells: tuple[int, int], n_jobs: int | None
    ) -> None:
        self.raster = raster
        self.step = job.step
        self.shape = (*n_cells, *job.cell_shape)
        self._job = job
        self._n_jobs = valid_jobs(n_jobs)
        side = job.side
        # Compressed strips stay decoded for a whole row of blocks, so long ones get flatter blocks.
        is_heavy = side > 1 and side * self.step * raster.source.row_bytes > _STRIP_BYTES
        self.block = (side // 2, side * 2) if is_heavy else (side, side)

    def compute(self, out: Writable | None = None) -> MapArray:
        """Return the map, in `out` if that is given. That of a Dask array is otherwise lazy."""
        if out is None and is_lazy(self.raster.array):
            return self._lazy()
        target = np.empty(self.shape, self._job.dtype) if out is None else self._valid_out(out)

        # Threads must not share a chunk of a Zarr array, which is written whole.
        chunk = getattr(target, "shards", None) or getattr(target, "chunks", None) or (1, 1)
        block = (self._job.side, self._job.side) if self.block[0] % chunk[0] else self.block
        task_shape = _round_up(block[0], chunk[0]), _round_up(block[1], chunk[1])
        tasks = split_box(self._every_cell, task_shape)

        def fill(index: int, _: int) -> None:
            for cells in split_box(tasks[index], block):
                piece = self.raster.read(*self._job.pixels(cells))
                target[cells] = self._job.describe(piece, cells)
            advance(1)

        with limit_threads(self._n_jobs), stage("Mapping", len(tasks)) as advance:
            map_ranges(fill, len(tasks), 1)
        return target

    @property
    def _every_cell(self) -> Box:
        return slice(0, self.shape[0]), slice(0, self.shape[1])

    def _valid_out(self, out: Writable) -> Writable:
        if not hasattr(out, "dtype"):
            raise ValueError(f"out must be an array to write into, not {type(out).__name__}")
        dtype = self._job.dtype
        if dtype.kind == "f":
            wanted = "floats"
            holds_values = np.dtype(out.dtype).kind == "f"
        else:
            wanted = f"any {dtype} value"
            holds_values = np.can_cast(dtype, out.dtype)
        if tuple(out.shape) != self.shape or not holds_values:
            raise ValueError(
                f"out must hold {wanted} in shape {self.shape}, not {out.dtype} {out.shape}"
            )
        image = self.raster.array
        are_in_memory = isinstance(out, np.ndarray) and isinstance(image, np.ndarray)
        if out is image or (are_in_memory and np.may_share_memory(out, image)):
            raise ValueError("out must not be the image")
        return out

    def _lazy(self) -> MapArray:
        dtype = self._job.dtype
        if not math.prod(self.shape):
            return dask.array.from_array(np.empty(self.shape, dtype), chunks=-1)
        depth = math.prod(self._job.cell_shape)
        most_cells = min(_TASK_SIDE // self.step, math.isqrt(_TASK_VALUES // depth))
        side = max(1, most_cells // self._job.side) * self._job.side
        rows, cols = (split_span(span, side) for span in self._every_cell)
        job = dask.delayed(self._job, traverse=False)

        def tile(down: slice, across: slice) -> tuple[Any, ...]:
            image, mask = self.raster.cut(*self._job.pixels((down, across)))
            return MapJob.describe_blocks, job, image, mask, (down, across)

        return tiled(tile, rows, cols, before=(), after=self._job.cell_shape, dtype=dtype)


def split_span(span: slice, size: int) -> list[slice]:
    return [slice(i, min(i + size, span.stop)) for i in range(span.start, span.stop, size)]


def split_box(box: Box, shape: tuple[int, int]) -> list[Box]:
    """Cut a box into smaller ones of at most this shape, row by row."""
    across = split_span(box[1], shape[1])
    return [(rows, cols) for rows in split_span(box[0], shape[0]) for cols in across]


def box_shape(box: Box) -> tuple[int, int]:
    rows, cols = box
    return rows.stop - rows.start, cols.stop - cols.start


def box_within(inner: Box, outer: Box) -> Box:
    """`inner`, counted from the corner of `outer`."""
    rows, cols = (
        slice(span.start - origin.start, span.stop - origin.start)
        for span, origin in zip(inner, outer, strict=True)
    )
    return rows, cols


def _round_up(length: int, multiple: int) -> int:
    return -(-length // multiple) * multiple
