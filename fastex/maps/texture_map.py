"""Maps of features over a grid of windows, computed a block of windows at a time."""

import math
from functools import cache
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike
lazy import dask.array

from ..checks import valid_int, valid_jobs
from ..features.protocol import TextureTransformer
from ..features.registry import FeaturesLike, fitted_or_new
from ..image.pixels import grid_shape
from ..io.arrays import is_lazy
from ..io.source import Box
from ..kernels.runtime import limit_threads, map_ranges
from ..progress import stage
from ..streaming.dask_tiles import tiled
from ..streaming.raster import Raster
from ..typing import Array, ChannelChoice, ImageLike
from .block_job import BLOCK_VALUES, BlockJob, Reduction, split_box, split_span
from .preparing import open_raster, ready_features

# A Dask task must outweigh its scheduling, so it has several blocks: up to this side in pixels,
_TASK_SIDE = 2048
_TASK_VALUES = 4 * BLOCK_VALUES  # and so many values of the map.
_STRIP_BYTES = 2**24  # Of a file's decoded strips, for one row of blocks.

type MapArray = Any  # A NumPy array, or the Dask array that `image` was, or whatever `out` is.


class Writable(Protocol):
    """An array that a map can be written into, such as a memory-mapped or a Zarr array."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype: ...

    def __setitem__(self, cells: Box, values: Array, /) -> None: ...


def texture_map(
    image: ImageLike,
    features: FeaturesLike,
    *,
    window: int,
    step: int | None = None,
    mask: ArrayLike | None = None,
    out: Writable | None = None,
    channel: ChannelChoice = None,
    channel_axis: int = -1,
) -> MapArray:
    """Describe every window of a grid, in bounded memory.

    For LBP and its local variants, GLCM, and other libraries' transformers, a cell equals the
    features of its window cut out. For MRRD, pyramid LBP, CLBP, DMD, the default and any local
    descriptor, it pools the whole image's descriptors that lie inside the window.

    Parameters
    ----------
    image : (H, W) or (H, W, bands) array, or path
        It may be memory-mapped, a Zarr array, or a Dask array, for which the map is lazy too.
    features : str, transformer or LocalDescriptor
        Unless it is fitted, it first learns from this image (from 16 pieces, if over 2048×2048).
    window : int
        The side of a window, in pixels.
    step : int, optional
        Windows have their top-left corner at multiples of this, by default `window`.
    mask : (H, W) bool array, optional
        False where pixels do not count.
    out : (rows, cols, n_features) float array, optional
        Where to write the map, such as a memory-mapped or a Zarr array.
    channel : int, sequence of int or "all", optional
        The bands to measure, from 0. By default, those of `features`.
    channel_axis : int
        The axis of an array's bands.

    Returns
    -------
    (rows, cols, n_features) float32 array
        NaN where nothing in a window counts.

    Examples
    --------
    >>> texture_map(np.eye(100), "lbp", window=32, step=16).shape
    (5, 5, 256)
    """
    chosen = fitted_or_new(features)
    with open_raster(
        image, chosen, channel=channel, channel_axis=channel_axis, mask=mask
    ) as raster:
        return WindowMap(raster, chosen, window, step).compute(out)


class WindowMap:
    """A map that is ready to compute: of the features, or of what a model reduces them to."""

    def __init__(
        self,
        raster: Raster,
        features: TextureTransformer,
        window: int,
        step: int | None,
        reduction: Reduction | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.raster = raster
        self.window = valid_int("window", window, 1)
        self.step = self.window if step is None else valid_int("step", step, 1)

        sample = cache(raster.sample)
        was_fitted = features.is_fitted()
        self.features = ready_features(features, raster.layout, sample)
        blank = raster.blank()
        needs_sample = self.features.by_band()[0].needs_sample(blank[0].array.dtype)
        pieces = sample() if needs_sample else [blank]
        if was_fitted:  # Otherwise it has just learnt from this image.
            self.features.check_scale(raster.pieces(), subject="the image ")

        self._job = BlockJob(
            self.features, pieces, self.window, self.step, raster.reader, reduction
        )
        self._n_jobs = valid_jobs(n_jobs or self.features.n_jobs)
        self.shape = (*grid_shape(raster.shape, self.window, self.step), self._job.depth)
        side = self._job.side
        # Compressed strips stay decoded for a whole row of blocks, so long ones get flatter blocks.
        is_heavy = side > 1 and side * self.step * raster.source.row_bytes > _STRIP_BYTES
        self.block = (side // 2, side * 2) if is_heavy else (side, side)

    def compute(self, out: Writable | None = None) -> MapArray:
        """Return the map, in `out` if that is given. That of a Dask array is otherwise lazy."""
        if out is None and is_lazy(self.raster.array):
            return self._lazy()
        target = np.empty(self.shape, np.float32) if out is None else self._valid_out(out)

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
        if tuple(out.shape) != self.shape or np.dtype(out.dtype).kind != "f":
            raise ValueError(
                f"out must hold floats in shape {self.shape}, not {out.dtype} {out.shape}"
            )
        image = self.raster.array
        are_in_memory = isinstance(out, np.ndarray) and isinstance(image, np.ndarray)
        if are_in_memory and np.may_share_memory(out, image):
            raise ValueError("out must not be the image")
        return out

    def _lazy(self) -> MapArray:
        if not math.prod(self.shape):
            return dask.array.from_array(np.empty(self.shape, np.float32), chunks=-1)
        most_cells = min(_TASK_SIDE // self.step, math.isqrt(_TASK_VALUES // self.shape[2]))
        side = max(1, most_cells // self._job.side) * self._job.side
        rows, cols = (split_span(span, side) for span in self._every_cell)
        job = dask.delayed(self._job, traverse=False)

        def tile(down: slice, across: slice) -> tuple[Any, ...]:
            image, mask = self.raster.cut(*self._job.pixels((down, across)))
            return BlockJob.describe_blocks, job, image, mask, (down, across)

        return tiled(tile, rows, cols, before=(), after=self.shape[2:], dtype=np.float32)


def _round_up(length: int, multiple: int) -> int:
    return -(-length // multiple) * multiple
