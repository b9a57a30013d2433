"""Maps of features over a grid of windows, computed a block of windows at a time."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
lazy import dask.array

from ..checks import valid_int, valid_jobs
from ..features.names import fitted_or_new
from ..image.pixels import grid_shape
from ..io.arrays import is_lazy
from ..kernels.runtime import limit_threads, map_ranges
from ..progress import stage
from ..streaming.dask_tiles import tiled
from ..streaming.raster import Raster
from ..typing import Array
from .block_job import BLOCK_VALUES, BlockJob, blocks, cut
from .preparing import open_raster, ready_features

_TASK_SIDE = 2048
_STRIP_BYTES = 2**24


def texture_map(
    image: Any,
    features: Any,
    *,
    window: int,
    step: int | None = None,
    mask: Any = None,
    out: Any = None,
    channel: Any = None,
    channel_axis: int = -1,
) -> Any:
    """Describe every window of a grid, in bounded memory.

    For LBP and its local variants, GLCM, and other libraries' transformers, a cell equals the
    features of its window cut out. For MRRD, pyramid LBP, CLBP, DMD and the default, it pools
    the whole image's descriptors that lie inside the window.

    Parameters
    ----------
    image : (H, W) or (H, W, bands) array, or path
        It may be memory-mapped, a Zarr array, or a Dask array, for which the map is lazy too.
    features : str or transformer
        Unless it is fitted, it first learns from this image (from 16 pieces, if over 2048×2048).
    window : int
    step : int, optional
        Windows have their top-left corner at multiples of this, by default `window`.
    mask : (H, W) bool array, optional
    out : float array, optional
        Where to write the map, such as a memory-mapped or a Zarr array.
    channel, channel_axis
        The bands to measure, as in `TextureClassifier`. By default, those of `features`.

    Returns
    -------
    (rows, cols, n_features) float32 array
        NaN where nothing in a window counts.

    Examples
    --------
    >>> texture_map(np.eye(100), "lbp", window=32, step=16).shape
    (5, 5, 256)
    """
    features = fitted_or_new(features)
    with open_raster(
        image, features, channel=channel, channel_axis=channel_axis, mask=mask
    ) as raster:
        return WindowMap(raster, features, window, step).compute(out)


class WindowMap:
    """A map that is ready to compute. `reduce` may turn each block's vectors into fewer numbers."""

    def __init__(
        self,
        raster: Raster,
        features: Any,
        window: int,
        step: int | None,
        reduce: Callable[[Array], Array] | None = None,
        depth: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        window = valid_int("window", window, 1)
        step = window if step is None else valid_int("step", step, 1)
        sample = cache(raster.sample)
        was_fitted = features.is_fitted()
        self.raster, self.features = raster, ready_features(features, raster.layout, sample)
        blank, bands = raster.blank(), self.features.by_band()
        pieces = sample() if bands[0].needs_sample(blank[0].array.dtype) else [blank]
        if was_fitted:  # Otherwise it has just learnt from this image.
            self.features.check_scale(raster.pieces(), "the image ")
        self._job = BlockJob(self.features, pieces, window, step, raster.reader, reduce, depth)
        self.window, self.step = window, step
        self._n_jobs = valid_jobs(n_jobs or self.features.n_jobs)
        self.shape = (*grid_shape(raster.shape, window, step), self._job.depth)
        side = self._job.block
        # Compressed strips stay decoded for a whole row of blocks, so long ones get flatter blocks.
        is_heavy = side > 1 and side * step * raster.source.row_bytes > _STRIP_BYTES
        self.block = (side // 2, side * 2) if is_heavy else (side, side)

    def compute(self, out: Any = None) -> Any:
        if out is not None and (tuple(out.shape) != self.shape or np.dtype(out.dtype).kind != "f"):
            raise ValueError(
                f"out must hold floats in shape {self.shape}, not {out.dtype} {out.shape}"
            )
        if (
            isinstance(out, np.ndarray)
            and isinstance(self.raster.array, np.ndarray)
            and np.may_share_memory(out, self.raster.array)
        ):
            raise ValueError("out must not be the image")
        if is_lazy(self.raster.array) and out is None:
            return self._lazy()
        out = np.empty(self.shape, np.float32) if out is None else out
        # Threads must not share a chunk of a Zarr array, which is written whole.
        units = getattr(out, "shards", None) or getattr(out, "chunks", None) or (1, 1)
        block = (self._job.block, self._job.block) if self.block[0] % units[0] else self.block
        rows, cols = (
            cut(0, n, -(-side // unit) * unit)
            for n, side, unit in zip(self.shape[:2], block, units, strict=False)
        )

        def fill(index: int, _: int) -> None:
            down, across = rows[index // len(cols)], cols[index % len(cols)]
            for cells in blocks(down, across, block):
                box = self._job.pixels(*cells)
                out[cells] = self._job.describe(self.raster.read(*box), box, *cells)
            advance(1)

        with limit_threads(self._n_jobs), stage("Mapping", len(rows) * len(cols)) as advance:
            map_ranges(fill, len(rows) * len(cols), 1)
        return out

    def _lazy(self) -> Any:
        if not math.prod(self.shape):
            return dask.array.from_array(np.empty(self.shape, np.float32), chunks=-1)
        side = min(_TASK_SIDE // self.step, math.isqrt(4 * BLOCK_VALUES // self.shape[2]))
        block = self._job.block
        rows, cols = (cut(0, n, max(1, side // block) * block) for n in self.shape[:2])
        job = dask.delayed(self._job, traverse=False)

        def tile(down: slice, across: slice) -> tuple[Any, ...]:
            return (
                BlockJob.run,
                job,
                *self.raster.cut(*self._job.pixels(down, across)),
                down,
                across,
            )

        return tiled(tile, rows, cols, (), self.shape[2:], np.float32)
