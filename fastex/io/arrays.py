"""Arrays as sources: NumPy, masked, memory-mapped, Zarr and Dask, with their bands on any axis."""

import os
from collections.abc import Sequence
from typing import Any, Protocol, TypeGuard, TypeIs

import numpy as np
lazy import dask.array
lazy import zarr

from ..checks import valid_int
from ..typing import Array, FilePath
from .source import (
    EVERYTHING,
    Box,
    Form,
    ImageError,
    Kind,
    Piece,
    Source,
    decoding,
    either,
    is_nodata,
)

NPY_SIGNATURE = b"\x93NUMPY"

# These would turn into arrays that look like grey, RGB or RGBA.
_MISLEADING_MODES = ("P", "PA", "CMYK", "YCbCr", "HSV", "LAB")
_ZARR_MARKERS = ("zarr.json", ".zarray", ".zgroup")  # Of format 3, and of format 2.
_MOST_PICTURE_PLANES = 4  # RGB and alpha.
_LEAST_SQUARE_SIDE = 32  # The last two axes, if equal and so long, are a height and a width.


class Sliceable(Protocol):
    """An array that need not be in memory, such as NumPy's, Zarr's or Dask's."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype: ...

    def __getitem__(self, index: Any, /) -> Any: ...


class ArraySource(Source):
    """Anything with a shape, a dtype and slicing. Three bands are RGB, and a fourth is in doubt."""

    def __init__(self, image: object, channel_axis: int = -1, nodata: float | None = None) -> None:
        self.array = real_array(image)
        self.nodata = nodata
        shape = list(self.array.shape)
        if any(side != side for side in shape):  # Dask gives NaN for a side that it does not know.
            raise ValueError("image has unknown chunk sizes: call its compute_chunk_sizes()")
        if len(shape) not in (2, 3):
            raise ImageError(f"image has shape {tuple(shape)}: pass (H, W) or (H, W, bands)")
        self.axis = valid_axis(channel_axis) % 3
        if len(shape) == 3 and channel_axis == -1 and _seems_bands_first(*shape):
            raise ImageError(
                f"image has shape {tuple(shape)}, which looks like (bands, H, W): pass "
                f"channel_axis=0 (--channel-axis 0), or 2 if it really has {shape[2]} bands"
            )
        n_bands = shape.pop(self.axis) if len(shape) == 3 else 1
        if not n_bands:
            raise ImageError(f"image has shape {self.array.shape}, with no bands")
        self._size = shape[0], shape[1]
        kind: Kind = "picture" if n_bands in (1, 3, 4) else "bands"
        self.form = Form(kind, n_bands, is_fourth_in_doubt=n_bands == 4)

    def size(self, bands: Sequence[int]) -> tuple[int, int]:
        return self._size

    def cut(self, box: Box) -> Sliceable:
        """Every band of a rectangle, still lazy if the array is."""
        if len(self.array.shape) == 2:
            return self.array[box]
        index = list(box)
        index.insert(self.axis, slice(None))
        return self.array[tuple(index)]

    def read(self, box: Box, bands: Sequence[int]) -> Piece:
        part = np.asanyarray(computed(self.cut(box)))
        part = part[..., None] if part.ndim == 2 else np.moveaxis(part, self.axis, 2)
        hidden = np.ma.getmask(part) if type(part) is not np.ndarray else None
        whole = Piece(np.asarray(part), hidden if isinstance(hidden, np.ndarray) else None)
        values, missing, _ = whole.take(EVERYTHING, bands)
        if self.nodata is not None:
            missing = either(missing, is_nodata(values, self.nodata))
        return Piece(values, missing)


class _ArrayFile(ArraySource):
    """An array on disk, whose damage may show only when it is read."""

    @decoding()
    def read(self, box: Box, bands: Sequence[int]) -> Piece:
        return super().read(box, bands)


def open_array(path: str, channel_axis: int, nodata: float | None) -> ArraySource:
    """Open a ``.npy`` file or a Zarr folder, without reading its pixels."""
    if not os.path.isdir(path):
        return _ArrayFile(np.lib.format.open_memmap(path, mode="r"), channel_axis, nodata)
    if not is_zarr(path):
        raise ImageError("is a folder, and not an image or a Zarr array")
    array = zarr.open(zarr.storage.LocalStore(path, read_only=True), mode="r")
    if isinstance(array, zarr.Group):
        raise ImageError(f"is a Zarr group: name one of its arrays ({', '.join(array.keys())})")
    declared = array.attrs.get("nodata", array.attrs.get("_FillValue"))
    if nodata is None and isinstance(declared, int | float):
        nodata = declared
    return _ArrayFile(array, channel_axis, nodata)


def is_zarr(folder: FilePath) -> bool:
    return any(os.path.exists(os.path.join(folder, name)) for name in _ZARR_MARKERS)


def is_plain_picture(image: object, channel_axis: int = -1) -> TypeGuard[Array]:
    """Whether this is an unmasked grey or RGB array, about which nothing needs deciding."""
    if type(image) is not np.ndarray or image.dtype.kind not in "biuf":
        return False
    return image.ndim == 2 or (image.shape[2:] == (3,) and channel_axis == -1)


def is_lazy(image: object) -> TypeGuard[dask.array.Array]:
    """Whether this is a Dask array."""
    return hasattr(image, "__dask_graph__") and hasattr(image, "rechunk")


def is_sliceable(image: object) -> TypeIs[Sliceable]:
    """Whether it has a NumPy dtype, as every library's arrays that slice like NumPy's do."""
    return isinstance(getattr(image, "dtype", None), np.dtype)


def computed(array: Sliceable) -> Sliceable:
    """The array itself or, if it is lazy, its values."""
    return array.compute() if is_lazy(array) else array


def real_array(image: object) -> Sliceable:
    """`image` itself if it can be sliced like an array, or else an array of it."""
    array: Sliceable
    if not is_sliceable(image):
        mode = getattr(image, "mode", None)
        if mode in _MISLEADING_MODES:
            raise ValueError(f"image has Pillow's mode {mode}: pass image.convert('RGB')")
        array = np.asarray(image)
    elif hasattr(image, "dims") or hasattr(image, "iloc"):  # Labelled arrays slice in other ways.
        data = getattr(image, "data", None)
        array = data if is_lazy(data) else np.asarray(image)
    else:
        array = image
    if array.dtype.kind not in "biuf":
        raise ImageError(
            f"image must be an array of real numbers, not {type(image).__name__} ({array.dtype}); "
            "read a file with fastex.read_image"
        )
    return array


def valid_axis(channel_axis: object) -> int:
    return valid_int("channel_axis", channel_axis, low=-3, high=2)


def _seems_bands_first(first: int, second: int, last: int) -> bool:
    """Whether the last axis is likelier a width than a number of bands."""
    if last <= _MOST_PICTURE_PLANES:
        return False
    is_first_short = 2 * first <= min(second, last)
    return is_first_short or (first != second == last and last >= _LEAST_SQUARE_SIDE)
