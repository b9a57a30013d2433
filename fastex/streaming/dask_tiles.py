"""Dask arrays in, Dask arrays out: a task for each tile, which is given the overlap it needs."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
lazy import dask
lazy import dask.array

from ..image.checked import CheckedImage, picture_source, read_planes
from ..io.arrays import ArraySource
from ..io.bands import Selection
from ..kernels.runtime import limit_threads
from ..typing import Array

_LEAST_TILE = 256


def lazy_codes(
    image: Any,
    code: Callable[[CheckedImage], Array],
    n_maps: int,
    dtype: Any,
    halo: int,
    wraps: bool,
) -> Any:
    """Lazily apply `code`, which gives (n_maps, H, W) and reads `halo` pixels round each."""
    _, selection = picture_source(image)  # What a fourth plane is must not vary by tile.
    spans = [_spans(chunks, max(_LEAST_TILE, 2 * halo)) for chunks in image.chunks[:2]]

    def tile(rows: slice, cols: slice) -> tuple[Any, ...]:
        piece, inner = image, []
        for axis, span in enumerate((rows, cols)):
            start, stop, length = span.start - halo, span.stop + halo, image.shape[axis]
            index: Any = slice(max(start, 0), stop)
            if wraps and length and (start < 0 or stop > length):
                index = np.arange(start, stop) % length
            else:
                start = max(start, 0)
            piece = piece[(slice(None),) * axis + (index,)]
            inner.append(slice(span.start - start, span.stop - start))
        return functools.partial(_code_tile, code, selection), piece, *inner

    return tiled(tile, spans[0], spans[1], (n_maps,), (), dtype)


def tiled(
    tile: Callable[[slice, slice], tuple[Any, ...]],
    rows: list[slice],
    cols: list[slice],
    before: tuple[int, ...],
    after: tuple[int, ...],
    dtype: Any,
) -> Any:
    """A Dask array of shape (*before, rows, cols, *after). `tile` gives a call to make."""

    def block(down: slice, across: slice) -> Any:
        shape = *before, down.stop - down.start, across.stop - across.start, *after
        return dask.array.from_delayed(
            dask.delayed(_on_one_thread)(*tile(down, across)), shape, dtype
        )

    bands = [
        dask.array.concatenate([block(down, across) for across in cols], len(before) + 1)
        for down in rows
    ]
    return dask.array.concatenate(bands, len(before))


def _spans(chunks: tuple[int, ...], least: int) -> list[slice]:
    """The chunks along an axis, joined until each has `least` pixels."""
    edges = [0]
    for edge in itertools.accumulate(chunks):
        if edge - edges[-1] >= least and sum(chunks) - edge >= least:
            edges.append(edge)
    return list(itertools.starmap(slice, itertools.pairwise([*edges, sum(chunks)])))


def _on_one_thread(function: Callable[..., Array], *arguments: Any) -> Array:
    with limit_threads(1):  # Dask runs a task on each core already.
        return function(*arguments)


def _code_tile(
    code: Callable[[CheckedImage], Array],
    selection: Selection,
    piece: Array,
    rows: slice,
    cols: slice,
) -> Array:
    (image,) = read_planes(ArraySource(piece, channel_axis=2), selection)
    return code(image)[:, rows, cols]
