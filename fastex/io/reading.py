"""The one reader of image files. A file is a measurement: it gives the values that it stores."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeIs

import numpy as np

from ..typing import Array, ChannelChoice, FilePath
from .arrays import NPY_SIGNATURE, ArraySource, is_plain_picture, open_array
from .bands import LayoutClue, fourth_role, select, valid_channel
from .formats.gdal import TIFF_SIGNATURES
from .formats.pictures import JPEG_SIGNATURE, PNG_SIGNATURE, open_picture
from .source import Form, ImageError, Source, decoding, naming
lazy from .formats.tiff import open_tiff

MAX_PICTURE_BYTES = 2**32  # Far over what the largest allowed PNG or JPEG takes.
_FIRST_BYTES = 2**16  # Read at once, so that a small file takes one call.

_GREY = LayoutClue(Form("picture", n_bands=1))
_RGB = LayoutClue(Form("picture", n_bands=3))


def read_image(path: FilePath, *, channel: ChannelChoice = None, channel_axis: int = -1) -> Array:
    """Read the values that an image file stores, upright and in its own depth.

    A palette of the picture's colours, CMYK, CIELAB and a scan's min-is-white are applied, and
    depths under 8 bits are stretched to 0–255. A display tint, such as ImageJ's, is not applied.

    Parameters
    ----------
    path : str or Path
        A TIFF, PNG, JPEG or other picture, a ``.npy`` file or a Zarr array. Its content tells its
        format.
    channel : int, sequence of int or "all", optional
        The bands to read, from 0. A stack of pages that are not channels needs it.
    channel_axis : int, default -1
        Where a ``.npy`` file or a Zarr array has its bands. Any other file knows its own order.

    Returns
    -------
    ndarray or MaskedArray
        (H, W) for grey or one `channel`, (H, W, 3) for RGB, and otherwise (H, W, bands). It is
        masked where the file marks pixels as missing: by no-data, a mask or transparency.

    Raises
    ------
    ImageError
        A `ValueError` that names the file, if it is damaged, too large or not supported.
    OSError
        If the file is missing, or may not be opened.

    See Also
    --------
    read_labels : Read a label image, whose values are never transformed.
    load_folder : List the images in a folder.

    Examples
    --------
    >>> import tempfile
    >>> from PIL import Image
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     Image.new("RGB", (6, 4), "red").save(f"{folder}/red.png")
    ...     picture = read_image(f"{folder}/red.png")
    ...     green = read_image(f"{folder}/red.png", channel=1)
    >>> picture.shape, picture.dtype.name, green.shape
    ((4, 6, 3), 'uint8', (4, 6))
    """
    chosen = valid_channel(channel)
    with open_source(path, channel_axis) as source:
        selection = select(source, chosen)
        values, missing = selection.read(source)
    is_plane = selection.is_picture and values.shape[2] == 1
    index = np.s_[..., 0] if is_plane else np.s_[...]
    native = values.dtype.newbyteorder("=")
    pixels = np.require(values[index], native, requirements=["C_CONTIGUOUS", "WRITEABLE"])
    return pixels if missing is None else np.ma.array(pixels, mask=missing[index].copy())


def is_path(image: object) -> TypeIs[FilePath]:
    return isinstance(image, str | os.PathLike)


@contextmanager
def open_source(
    image: object,
    channel_axis: int = -1,
    *,
    in_pieces: bool = False,
    as_labels: bool = False,
    nodata: float | None = None,
) -> Iterator[Source]:
    """Open a path or an array. An `ImageError` that leaves the block gains the file's name.

    With `in_pieces`, a large TIFF is decoded a window at a time. With `as_labels`, values are never
    transformed. `nodata` takes the place of the file's own.
    """
    if not is_path(image):
        yield ArraySource(image, channel_axis, nodata)
        return
    path = os.fspath(image)
    with naming(path):
        with decoding():
            source = _open(path, channel_axis, in_pieces, as_labels, nodata)
        source.path = path
        try:
            yield source
        finally:
            source.close()


def look_at(image: object, channel_axis: int, wants_count: bool) -> LayoutClue:
    """An image's form and its fourth plane's role, decoding no more than that takes."""
    if is_plain_picture(image, channel_axis):
        return _RGB if image.ndim == 3 else _GREY
    if is_path(image) and not wants_count and os.path.isfile(image):
        with open(image, "rb") as file:
            if file.read(len(PNG_SIGNATURE)).startswith((PNG_SIGNATURE, JPEG_SIGNATURE)):
                return _RGB  # Grey has the same layout.
    with open_source(image, channel_axis) as source:
        role = fourth_role(source) if source.form.is_fourth_in_doubt else None
        return LayoutClue(source.form, role)


def _open(
    path: str, channel_axis: int, in_pieces: bool, as_labels: bool, nodata: float | None
) -> Source:
    try:
        file = open(path, "rb", buffering=0)  # noqa: SIM115
    except IsADirectoryError, PermissionError:  # Windows gives the second for a folder.
        if not os.path.isdir(path):
            raise
        return open_array(path, channel_axis, nodata)
    with file:
        start = file.read(_FIRST_BYTES)
        if start.startswith(TIFF_SIGNATURES):
            return open_tiff(path, as_labels=as_labels, in_pieces=in_pieces, nodata=nodata)
        if start.startswith(NPY_SIGNATURE):
            return open_array(path, channel_axis, nodata)
        if len(start) == _FIRST_BYTES and os.fstat(file.fileno()).st_size > MAX_PICTURE_BYTES:
            raise ImageError("is over 4 GiB and not a TIFF, which is not supported")
        return open_picture(path, start + file.readall(), as_labels, nodata)
