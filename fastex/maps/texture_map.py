"""Maps of features over a grid of windows, computed a block of windows at a time."""

from functools import cache

from numpy.typing import ArrayLike

from ..checks import valid_int
from ..features.protocol import TextureTransformer
from ..features.registry import FeaturesLike, fitted_or_new
from ..image.pixels import grid_shape
from ..streaming.raster import Raster
from ..typing import ChannelChoice, ImageLike
from .block_job import BlockJob, Reduction
from .block_map import BlockMap, MapArray, Writable
from .preparing import open_raster, ready_features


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
    >>> import numpy as np
    >>> texture_map(np.eye(100), "lbp", window=32, step=16).shape
    (5, 5, 256)
    """
    chosen = fitted_or_new(features)
    with open_raster(
        image, chosen, channel=channel, channel_axis=channel_axis, mask=mask
    ) as raster:
        return WindowMap(raster, chosen, window, step).compute(out)


class WindowMap(BlockMap):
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
        step = self.window if step is None else valid_int("step", step, 1)

        sample = cache(raster.sample)
        was_fitted = features.is_fitted()
        self.features = ready_features(features, raster.layout, sample)
        blank = raster.blank()
        needs_sample = self.features.by_band()[0].needs_sample(blank[0].array.dtype)
        pieces = sample() if needs_sample else [blank]
        if was_fitted:  # Otherwise it has just learnt from this image.
            self.features.check_scale(raster.pieces(), subject="the image ")

        job = BlockJob(self.features, pieces, self.window, step, raster.reader, reduction)
        n_cells = grid_shape(raster.shape, self.window, step)
        super().__init__(raster, job, n_cells, n_jobs or self.features.n_jobs)
