"""Dask arrays in, Dask arrays out: a task for each tile, which is given the overlap it needs."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
lazy import dask
lazy import dask.array

from ..image.checked import CheckedImage, picture_source, read_planes
from ..io.arrays import ArraySource
from ..io.bands import Selection
from ..kernels.runtime import limit_threads
from ..typing import Array

type Call = tuple[Any, ...]  # A function and then its arguments, any of which may be lazy.

_LEAST_TILE = 256  # Pixels along a side. A smaller tile costs Dask more than it costs the kernel.


def lazy_codes(
    image: dask.array.Array,
    code: Callable[[CheckedImage], Array],
    n_maps: int,
    dtype: DTypeLike,
    halo: int,
    wraps: bool,
) -> dask.array.Array:
    """Lazily apply `code`, which gives (n_maps, H, W) and reads `halo` pixels round each."""
    _, selection = picture_source(image)  # What a fourth plane is must not vary by tile.
    height, width = image.shape[:2]

    def tile(rows: slice, cols: slice) -> Call:
        outer_rows, inner_rows = _with_halo(rows, halo, height, wraps)
        outer_cols, inner_cols = _with_halo(cols, halo, width, wraps)
        piece = image[outer_rows][:, outer_cols]  # Dask takes one list of indices at a time.
        return functools.partial(_code_tile, code, selection), piece, inner_rows, inner_cols

    least = max(_LEAST_TILE, 2 * halo)
    rows = _spans(image.chunks[0], least)
    cols = _spans(image.chunks[1], least)
    return tiled(tile, rows, cols, before=(n_maps,), after=(), dtype=dtype)


def tiled(
    tile: Callable[[slice, slice], Call],
    rows: list[slice],
    cols: list[slice],
    before: tuple[int, ...],
    after: tuple[int, ...],
    dtype: DTypeLike,
) -> dask.array.Array:
    """A Dask array of shape (*before, rows, cols, *after). `tile` gives a call to make."""

    def block(down: slice, across: slice) -> dask.array.Array:
        shape = (*before, down.stop - down.start, across.stop - across.start, *after)
        task = dask.delayed(_on_one_thread)(*tile(down, across))
        return dask.array.from_delayed(task, shape, dtype)

    row_axis = len(before)
    strips = []
    for down in rows:
        blocks = [block(down, across) for across in cols]
        strips.append(dask.array.concatenate(blocks, axis=row_axis + 1))
    return dask.array.concatenate(strips, axis=row_axis)


def _with_halo(span: slice, halo: int, length: int, wraps: bool) -> tuple[slice | Array, slice]:
    """What to read along an axis for `span` and its halo, and where `span` lies in that."""
    start = span.start - halo
    stop = span.stop + halo
    outer: slice | Array
    if wraps and length and (start < 0 or stop > length):
        outer = np.arange(start, stop) % length
    else:
        start = max(start, 0)
        outer = slice(start, stop)
    return outer, slice(span.start - start, span.stop - start)


def _spans(chunks: tuple[int, ...], least: int) -> list[slice]:
    """The chunks along an axis, joined until each has `least` pixels."""
    length = sum(chunks)
    edges = [0]
    for edge in itertools.accumulate(chunks):
        if edge - edges[-1] >= least and length - edge >= least:
            edges.append(edge)
    edges.append(length)
    return [slice(start, stop) for start, stop in itertools.pairwise(edges)]


def _on_one_thread(function: Callable[..., Array], *arguments: object) -> Array:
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
