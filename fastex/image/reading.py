"""Image files to arrays: upright, in their own depth, and never blended across bands."""

import os
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import Image, UnidentifiedImageError
lazy import imagecodecs

from ..checks import Array, valid_int
from .bands import ALL, pick_band, upright
from .checking import ImageError
lazy from .tiff import read_tiff  # Importing tifffile would slow every start.

_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_GREY_MODES = ("L", "I", "F", "I;16", "I;16B", "I;16L")
_ORIENTATION = 274


def read_image(path: str | os.PathLike[str], *, channel: int | None = None) -> Array:
    """Read an image file as a viewer shows it.

    Parameters
    ----------
    path : str or Path
        A TIFF, PNG, JPEG or other file that Pillow reads. Its content tells its format.
    channel : int, optional
        The band to read, from 0. A stack or a multi-band file needs one.

    Returns
    -------
    (H, W) or (H, W, 3) ndarray
        Grey or RGB, upright, in the file's own depth. Alpha is dropped, and depths under
        8 bits are stretched to 0–255.

    Raises
    ------
    ImageError
        A `ValueError` that names the file, if it is cut off, too large or not an image.
    """
    return read_file(path, None if channel is None else valid_int("channel", channel, 0))


def read_file(path: str | os.PathLike[str], channel: int | None, stored: bool = False) -> Array:
    """As `read_image`. A channel of `ALL` gives (H, W, n_bands), and `stored` keeps indices."""
    with Path(path).open("rb") as file:
        try:
            if file.peek(4)[:4] in _TIFF_SIGNATURES:
                pixels = read_tiff(file, channel, stored)
            else:
                pixels = _read_with_pillow(file, channel, stored)
        except ImageError as error:
            raise ImageError(f"{path}: {error}") from None
        except UnidentifiedImageError:
            raise ImageError(f"{path}: is cut off, or not an image in a supported format") from None
        except Image.DecompressionBombError as error:
            raise ImageError(f"{path}: is too large to read: {error}") from None
        except Exception as error:  # Decoders report damage with almost any exception.
            raise ImageError(f"{path}: is cut off or damaged: {error}") from error
    return np.require(pixels, pixels.dtype.newbyteorder("="), ["C", "W"])


def _read_with_pillow(file: BinaryIO, channel: int | None, stored: bool) -> Array:
    picture = Image.open(file)
    if stored and picture.format in ("JPEG", "MPO"):
        raise ImageError("is a JPEG, whose compression changes labels: save it as PNG or TIFF")

    def frame(number: int) -> Array:
        picture.seek(number)
        if stored and picture.mode in ("1", "P"):
            pixels: Array | None = (
                np.asarray(picture) != 0 if picture.mode == "1" else np.asarray(picture)
            )
        else:
            pixels = _decode_deep_colour(picture, file)
        pixels = _decode(picture) if pixels is None else pixels
        return upright(pixels, picture.getexif().get(_ORIENTATION))

    # A phone's JPEG may hold previews and depth maps after the photo.
    n_frames = 1 if picture.format == "MPO" else getattr(picture, "n_frames", 1)
    if channel == ALL:
        return np.dstack([frame(number) for number in range(n_frames)])
    if n_frames > 1:
        return frame(pick_band(channel, n_frames))
    if channel is None:
        return frame(0)
    bands = np.atleast_3d(frame(0))
    return bands[..., pick_band(channel, bands.shape[2])]


def _decode(picture: Image.Image) -> Array:
    if picture.mode not in (*_GREY_MODES, "RGB"):
        picture.info.pop("transparency", None)
        picture = picture.convert("L" if picture.mode in ("1", "LA") else "RGB")
    pixels = np.asarray(picture)
    return pixels.astype(np.uint16) if (picture.format, picture.mode) == ("PPM", "I") else pixels


def _decode_deep_colour(picture: Any, file: BinaryIO) -> Array | None:
    """Decode what Pillow would cut to 8 bits, or return None."""
    if picture.mode in _GREY_MODES or picture.format not in ("PNG", "JPEG2000", "PPM"):
        return None
    layout = picture.tile[0].args
    if picture.format == "PPM":
        if isinstance(layout, tuple) and layout[-1] > 255:
            raise ImageError("16-bit colour PPM is not supported: save it as PNG or TIFF")
        return None
    if picture.format == "PNG" and ";16" not in layout:
        return None

    file.seek(0)
    decode = imagecodecs.png_decode if picture.format == "PNG" else imagecodecs.jpeg2k_decode
    pixels = np.atleast_3d(decode(file.read()))
    return pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0]
