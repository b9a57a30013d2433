"""Writing a label image a block at a time, in the format that its name asks for."""

import io
import math
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, BinaryIO

import numpy as np
from PIL import Image

from ...io.formats.pictures import MAX_PIXELS
from ...io.labels import colours_of_codes
from ...io.source import Box
from ...io.writing import replacing
from ...maps.drawing.labels import Palette
from ...maps.drawing.pictures import save_png
from ...segment.summary import BlockTaker
from ...streaming.raster import Raster
from ...typing import Array
from ..overwriting import MAP_MARK
from .maps import new_zarr
lazy from ...io.formats import geotiff

_IN_MEMORY = 2**26  # Bytes. Larger label images wait on disk until they are whole.
_STRIP_ROWS = 256  # Read back at a time. It is also the side of a TIFF's tiles.
_CHUNK = (512, 512)  # Of a Zarr array. A block is a whole number of them.


def fit_a_png(classes: Array) -> bool:
    """Whether a PNG can hold these labels: as indices, as 16-bit grey, or as their own colours."""
    are_grey = classes.min() >= 0 and classes.max() < 2**16
    return bool(are_grey) or colours_of_codes(classes.tolist()) is not None


@contextmanager
def writing_labels(path: Path, raster: Raster, classes: Array) -> Iterator[BlockTaker]:
    """Yield what takes the blocks of an image's labels. The file appears once all have come."""
    suffix = path.suffix.lower()
    if suffix == ".zarr":
        notes = {"features": ["label"], "classes": classes.tolist(), "window": 1, "step": 1}
        with new_zarr(path, raster.shape, _CHUNK, classes.dtype, notes) as array:
            yield array.__setitem__
        return
    if suffix == ".png":
        _check_png(path, raster, classes)

    is_small = math.prod(raster.shape) * classes.itemsize <= _IN_MEMORY
    folder = path.resolve().parent
    with (
        replacing(path) as file,
        io.BytesIO() if is_small else tempfile.TemporaryFile(dir=folder) as scratch,
    ):
        labels = _WaitingLabels(scratch, raster.shape, classes.dtype)
        yield labels.put
        if suffix == ".png":
            save_png(_as_picture(labels.whole(), classes), file, software=MAP_MARK)
        elif suffix == ".npy":
            _write_npy(file, labels)
        else:
            place = geotiff.read_place(raster.source)
            geotiff.write_labels(
                file, labels.tiles(), labels.shape, labels.dtype, _STRIP_ROWS, place, MAP_MARK
            )


class _WaitingLabels:
    """An array in a file. It is not mapped, since mapped pages would add up in memory."""

    def __init__(self, file: IO[bytes], shape: tuple[int, int], dtype: np.dtype) -> None:
        self._file = file
        self.shape = shape
        self.dtype = dtype

    def put(self, box: Box, labels: Array) -> None:
        rows, cols = box
        for row, values in enumerate(labels, start=rows.start):
            self._file.seek((row * self.shape[1] + cols.start) * self.dtype.itemsize)
            self._file.write(values.tobytes())

    def whole(self) -> Array:
        self._file.seek(0)
        return np.frombuffer(self._file.read(), self.dtype).reshape(self.shape)

    def strips(self) -> Iterator[Array]:
        width = self.shape[1]
        self._file.seek(0)
        while data := self._file.read(_STRIP_ROWS * width * self.dtype.itemsize):
            yield np.frombuffer(data, self.dtype).reshape(-1, width)

    def tiles(self) -> Iterator[Array]:
        for strip in self.strips():
            for left in range(0, self.shape[1], _STRIP_ROWS):
                yield strip[:, left : left + _STRIP_ROWS]


def _check_png(path: Path, raster: Raster, classes: Array) -> None:
    if math.prod(raster.shape) > MAX_PIXELS:
        raise ValueError(f"{path}: a PNG of over {MAX_PIXELS:,} pixels is not read: write a .tif")
    if not fit_a_png(classes):
        raise ValueError(f"{path}: a PNG cannot hold the values of these classes: write a .tif")
    if geotiff.read_place(raster.source).is_known:
        warnings.warn(f"{path}: a PNG has no georeferencing, but a .tif would", stacklevel=1)


def _as_picture(labels: Array, classes: Array) -> Image.Image:
    """One that `read_labels` reads as these labels, and that shows them in colour if it can."""
    palette = Palette(classes.tolist())
    if classes.max() < 2**8:
        colours = np.zeros((int(classes.max()) + 1, 3), np.uint8)
        colours[classes] = palette.colours
        picture = Image.fromarray(labels.astype(np.uint8, copy=False))
        picture.putpalette(colours.tobytes())
        return picture
    if classes.max() < 2**16:
        return Image.fromarray(labels.astype(np.uint16, copy=False))
    height, width = labels.shape
    # From its lowest byte up, 0xRRGGBB is blue, green, red and padding.
    return Image.frombytes("RGB", (width, height), labels.astype("<u4").tobytes(), "raw", "BGRX")


def _write_npy(file: BinaryIO, labels: _WaitingLabels) -> None:
    header = {"descr": labels.dtype.str, "fortran_order": False, "shape": labels.shape}
    np.lib.format.write_array_header_1_0(file, header)
    for strip in labels.strips():
        file.write(strip.tobytes())
    file.write(MAP_MARK.encode())
