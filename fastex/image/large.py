"""Opening an image file without reading it all: ``.npy``, Zarr, and large TIFF."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
lazy import zarr

from ..checks import Array
from .checking import ImageError
from .labels import read_labels
from .raster import View, one_band
from .reading import read_image
from .tiff import as_shown, locate

_WHOLE_BYTES = 2**26  # A smaller TIFF is simply read.


@contextmanager
def open_image(path: Path, channel: int | None = None, as_mask: bool = False) -> Iterator[Any]:
    """Yield something to slice. With `as_mask` it is boolean, and True where the file is not 0."""
    with _open(path, channel, as_mask) as image:
        if as_mask and len(image.shape) != 2:
            raise ImageError(f"{path}: is in colour: save a mask as a grey image")
        yield View(lambda *box: np.nan_to_num(image[box]) != 0, *image.shape) if as_mask else image


@contextmanager
def _open(path: Path, channel: int | None, stored: bool) -> Iterator[Any]:
    if path.is_dir() or path.suffix.lower() == ".npy":
        try:
            array = _open_zarr(path) if path.is_dir() else np.lib.format.open_memmap(path, "r")
            image = one_band(array, channel)
        except (ValueError, EOFError) as error:
            raise ImageError(f"{path}: {error}") from None
        yield image
    elif _is_large_tiff(path):
        with tifffile.TiffFile(path) as tiff:
            yield _tiff_view(path, tiff, channel, stored)
    else:
        yield read_labels(path) if stored else read_image(path, channel=channel)


def _open_zarr(path: Path) -> Any:
    if not any((path / name).exists() for name in ("zarr.json", ".zarray", ".zgroup")):
        raise ValueError("is a folder, and not an image or a Zarr array")
    store = zarr.open(path, mode="r")
    if isinstance(store, zarr.Group):
        raise ValueError(f"is a Zarr group: name one of its arrays ({', '.join(store.keys())})")
    return store


def _is_large_tiff(path: Path) -> bool:
    """Whether it is large, and a page of it can be read in pieces. `read_image` reports faults."""
    try:
        with tifffile.TiffFile(path) as tiff:
            page = tiff.pages.first
            is_plain = page.imagedepth == 1 and page.tags.valueof(274, 1) == 1
            return bool(page.nbytes > _WHOLE_BYTES and is_plain and not tiff.series[0].is_truncated)
    except tifffile.TiffFileError, struct.error, IndexError:
        return False


def _tiff_view(path: Path, tiff: Any, channel: int | None, stored: bool) -> View:
    try:
        ((series, number),), band, is_stack = locate(tiff, channel)
    except ImageError as error:
        raise ImageError(f"{path}: {error}") from None
    page, is_raw = series.keyframe, stored or is_stack
    ends = np.add(series[number].dataoffsets, series[number].databytecounts)
    if ends.max() > tiff.filehandle.size:
        raise ImageError(f"{path}: is cut off: its pixels end early")
    if page.is_memmappable:
        dtype, start = page.dtype.newbyteorder(tiff.byteorder), series[number].dataoffsets[0]
        samples: Any = np.memmap(path, dtype, "r", start, page.shape)
    else:
        samples = zarr.open(series[number].aszarr(), mode="r")

    def read(rows: slice, cols: slice) -> Array:
        try:
            piece = (
                np.moveaxis(samples[:, rows, cols], 0, 2)
                if page.shaped[0] > 1
                else samples[rows, cols]
            )
            shown = as_shown(np.atleast_3d(piece), page, is_raw)
        except (RuntimeError, ValueError) as error:
            raise ImageError(f"{path}: is damaged: {error}") from error
        return shown if band is None else np.atleast_3d(shown)[..., band]

    return View(read, page.imagelength, page.imagewidth)
