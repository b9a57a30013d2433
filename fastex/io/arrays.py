"""Arrays as sources: NumPy, masked, memory-mapped, Zarr and Dask, with their bands on any axis."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
lazy import zarr

from ..checks import valid_int
from .source import Box, Form, ImageError, Piece, Source, decoding, either, is_nodata

NPY_SIGNATURE = b"\x93NUMPY"

# These would turn into arrays that look like grey, RGB or RGBA.
_MISLEADING_MODES = ("P", "PA", "CMYK", "YCbCr", "HSV", "LAB")


class ArraySource(Source):
    """Anything with a shape, a dtype and slicing. Three bands are RGB, and a fourth is in doubt."""

    def __init__(self, image: Any, channel_axis: int = -1, nodata: float | None = None) -> None:
        self.array = real_array(image)
        self.nodata = nodata
        shape = list(self.array.shape)
        if any(side != side for side in shape):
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
        self.form = Form("picture" if n_bands in (1, 3, 4) else "bands", n_bands, n_bands == 4)

    def size(self, bands: Sequence[int]) -> tuple[int, int]:
        return self._size

    def cut(self, box: Box) -> Any:
        """Every band of a rectangle, still lazy if the array is."""
        if len(self.array.shape) == 2:
            return self.array[box]
        return self.array[(*box[: self.axis], slice(None), *box[self.axis :])]

    def read(self, box: Box, bands: Sequence[int]) -> Piece:
        part = self.cut(box)
        part = np.asanyarray(part.compute() if is_lazy(part) else part)
        part = part[..., None] if part.ndim == 2 else np.moveaxis(part, self.axis, 2)
        hidden = np.ma.getmask(part) if type(part) is not np.ndarray else None
        whole = Piece(np.asarray(part), hidden if isinstance(hidden, np.ndarray) else None)
        values, missing, _ = whole.take((slice(None), slice(None)), bands)
        if self.nodata is not None:
            missing = either(missing, is_nodata(values, self.nodata))
        return Piece(values, missing)


class _ArrayFile(ArraySource):
    @decoding()
    def read(self, box: Box, bands: Sequence[int]) -> Piece:
        return super().read(box, bands)


def open_array(path: str, channel_axis: int, nodata: float | None) -> ArraySource:
    """Open a ``.npy`` file or a Zarr folder, without reading its pixels."""
    if not os.path.isdir(path):
        return _ArrayFile(np.lib.format.open_memmap(path, "r"), channel_axis, nodata)
    if not is_zarr(path):
        raise ImageError("is a folder, and not an image or a Zarr array")
    array = zarr.open(zarr.storage.LocalStore(path, read_only=True), mode="r")
    if isinstance(array, zarr.Group):
        raise ImageError(f"is a Zarr group: name one of its arrays ({', '.join(array.keys())})")
    declared = array.attrs.get("nodata", array.attrs.get("_FillValue"))
    if nodata is None and isinstance(declared, int | float):
        nodata = declared
    return _ArrayFile(array, channel_axis, nodata)


def is_zarr(folder: str | os.PathLike[str]) -> bool:
    names = "zarr.json", ".zarray", ".zgroup"
    return any(os.path.exists(os.path.join(folder, name)) for name in names)


def is_plain_picture(image: Any, channel_axis: int = -1) -> bool:
    """Whether this is an unmasked grey or RGB array, about which nothing needs deciding."""
    if type(image) is not np.ndarray or image.dtype.kind not in "biuf":
        return False
    return image.ndim == 2 or (image.shape[2:] == (3,) and channel_axis == -1)


def is_lazy(image: Any) -> bool:
    """Whether this is a Dask array."""
    return hasattr(image, "__dask_graph__") and hasattr(image, "rechunk")


def real_array(image: Any) -> Any:
    """`image` itself if it can be sliced like an array, or else an array of it."""
    array = image
    if not isinstance(getattr(image, "dtype", None), np.dtype):
        if getattr(image, "mode", None) in _MISLEADING_MODES:
            raise ValueError(f"image has Pillow's mode {image.mode}: pass image.convert('RGB')")
        array = np.asarray(image)
    elif hasattr(image, "dims") or hasattr(image, "iloc"):  # Labelled arrays slice in other ways.
        array = image.data if is_lazy(getattr(image, "data", None)) else np.asarray(image)
    if array.dtype.kind not in "biuf":
        raise ImageError(
            f"image must be an array of real numbers, not {type(image).__name__} ({array.dtype}); "
            "read a file with fastex.read_image"
        )
    return array


def valid_axis(channel_axis: Any) -> int:
    return valid_int("channel_axis", channel_axis, -3, 2)


def _seems_bands_first(first: int, second: int, last: int) -> bool:
    """Whether the last axis is likelier a width than a number of bands."""
    if last <= 4:
        return False
    is_first_short = 2 * first <= min(second, last)
    return is_first_short or (first != second == last and last >= 32)
