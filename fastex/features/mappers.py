"""How features describe the parts of an image: a grid of windows, or labelled regions."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ..image.checked import CheckedImage, NothingCounts, OutOfRange, Planes
from ..image.region_set import RegionSet
from ..image.window_grid import Windows
from ..kernels.pairwise import inner_products
from ..kernels.runtime import map_ranges
from ..typing import Array

type Describer = Callable[[CheckedImage], Array]
type RegionsDescriber = Callable[[CheckedImage, RegionSet], Array]


class Mapper(NamedTuple):
    """How to describe a grid of windows, with NaN for each that holds nothing."""

    describe: Callable[[CheckedImage, Windows], Array]  # Gives (rows, cols, n_features).
    halo: int  # Pixels round the windows that it needs.
    load: int  # Numbers that it holds for each window.


class PlanesMapper(NamedTuple):
    """A `Mapper` for all of an image's planes."""

    describe: Callable[[Planes, Windows], Array]
    halo: int
    load: int


def cut_out_mapper(describer: Describer, n_features: int) -> Mapper:
    """Describe each window on its own."""

    def describe(image: CheckedImage, windows: Windows) -> Array:
        out = np.full((*windows.shape, n_features), np.nan, np.float32)
        for row, col in np.ndindex(windows.shape):
            window = image.crop(slice(*windows.rows[row]), slice(*windows.cols[col]))
            with suppress(NothingCounts):
                out[row, col] = describer(window)
        return out

    return Mapper(describe, halo=0, load=n_features)


def describe_each_region(
    describer: Describer,
    n_features: int,
    image: CheckedImage,
    regions: RegionSet,
    chosen: Array | None = None,
) -> Array:
    """Describe all or the `chosen` regions one by one. One too small or out of range gets NaN."""
    indices = range(len(regions.boxes)) if chosen is None else chosen.tolist()
    out = np.full((len(indices), n_features), np.nan, np.float32)

    def fill(row: int, _: int) -> None:
        with suppress(NothingCounts, OutOfRange):
            out[row] = describer(regions.cut_out(image, indices[row]))

    map_ranges(fill, len(out), 1)
    return out


def with_products(mapper: Mapper, directions: Array) -> Mapper:
    """Give each vector's inner products with some directions, in place of the vector."""

    def describe(image: CheckedImage, windows: Windows) -> Array:
        vectors = np.ascontiguousarray(mapper.describe(image, windows), np.float32)
        products = inner_products(vectors.reshape(-1, vectors.shape[2]), directions)
        return products.reshape(*windows.shape, -1)

    return mapper._replace(describe=describe)


def join_mappers(mappers: Sequence[Mapper], n_features: int) -> PlanesMapper:
    """One mapper for all of an image's planes, from one for each."""

    def describe(planes: Planes, windows: Windows) -> Array:
        pairs = zip(mappers, planes, strict=True)
        return side_by_side([mapper.describe(plane, windows) for mapper, plane in pairs])

    return PlanesMapper(describe, halo=mappers[0].halo, load=max(mappers[0].load, n_features))


def sum_mappers(mappers: Sequence[Mapper]) -> PlanesMapper:
    """One mapper of inner products for all of an image's planes, from one for each."""

    def describe(planes: Planes, windows: Windows) -> Array:
        pairs = zip(mappers, planes, strict=True)
        return np.sum([mapper.describe(plane, windows) for mapper, plane in pairs], axis=0)

    return PlanesMapper(describe, halo=mappers[0].halo, load=mappers[0].load)


def side_by_side(maps: list[Array]) -> Array:
    """Join maps of the same windows or regions. One that is empty in any is empty in all."""
    if len(maps) == 1:
        return maps[0]
    out = np.concatenate(maps, axis=-1)
    is_empty = np.any([np.isnan(one[..., 0]) for one in maps], axis=0)
    out[is_empty] = np.nan
    return out
