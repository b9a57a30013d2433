"""PNG, JPEG and the other picture formats, decoded whole and in their own depth.

imagecodecs decodes what Pillow would cut to 8 bits, and plain PNG and JPEG, at which it is twice
as fast. Pillow decodes the rest.
"""

import io
import logging
import re
import struct
import threading
from collections.abc import Sequence
from contextlib import closing, suppress
from typing import NamedTuple

import numpy as np
lazy import imagecodecs
lazy from PIL import Image, ImageFile, UnidentifiedImageError

from ...typing import Array
from ..source import (
    EVERYTHING,
    ORIENTATION_TAG,
    Box,
    Decoded,
    Form,
    ImageError,
    Piece,
    Source,
    decoding,
    is_nodata,
    stretch,
    upright_piece,
)
from . import gdal
from .lossy import JPEG_2000_DEPTH_AT, JPEG_2000_STREAM, is_lossy_jpeg_2000, is_lossy_webp

PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
JPEG_SIGNATURE = b"\xff\xd8\xff"
MAX_PIXELS = 178_956_970  # Pillow's own limit.

_JPEG_SCAN = b"\xff\xda"
_JPEG_END = b"\xff\xd9"
_JPEG_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}  # Markers that give the size.
_JPEG_LOSSLESS = 0xC3
_JPEG_METADATA = 0xE1
_XMP_ORIENTATION = re.compile(rb'tiff:Orientation(?:="|>)([1-8])')
_JPEG_2000_SIGNATURES = b"\0\0\0\x0cjP  ", JPEG_2000_STREAM
_OTHER_SIGNATURES = b"GIF8", b"BM", b"RIFF", PNG_SIGNATURE, JPEG_SIGNATURE
_PLAIN_MODES = "L", "LA", "RGB", "RGBA", "I", "F", "I;16", "I;16B", "I;16L"
# Where a PNG's first chunk has its fields, and the values of its colour type.
_PNG_SIZE_AT = 16
_PNG_DEPTH_AT = 24
_PNG_COLOUR_TYPE_AT = 25
_PNG_GREY = 0
_PNG_RGB = 2
_PNG_PALETTE = 3
_PNG_TEXTS_THAT_ORIENT = (b"Raw profile", b"XML:", b"exif")
_AVIF_HIGH_DEPTH = 0x40  # A flag in the third byte of the codec's configuration.
_SGI_SAMPLE_BYTES_AT = 3
# Boxes before a JPEG 2000's stream: a colour space of CMYK, and a second channel of opacity.
_JPEG_2000_CMYK = re.compile(rb"colr\x01..\0\0\0\x0c", re.DOTALL)
_JPEG_2000_ALPHA = re.compile(rb"cdef\0\x02.{8}\0[\x01\x02]", re.DOTALL)
# From Pillow's names of formats.
_GDAL_DRIVERS = {
    "PNG": "PNG",
    "JPEG": "JPEG",
    "MPO": "JPEG",
    "JPEG2000": "JP2OpenJPEG",
    "BMP": "BMP",
    "PPM": "PNM",
    "GIF": "GIF",
    "WEBP": "WEBP",
}

# Without a handler, libpng's remarks on colour profiles would be printed for every file.
logging.getLogger("imagecodecs").addHandler(logging.NullHandler())


class _Picture(NamedTuple):
    samples: Array  # (H, W) or (H, W, n), not yet upright. The last of 2 or 4 is alpha.
    format: str | None
    orientation: int = 1
    is_lossy: bool = False
    are_bands: bool = False  # Whether the last of two is a band after all.
    palette: Array | None = None


def open_picture(path: str, data: bytes, as_labels: bool, nodata: float | None) -> Source:
    """Decode a file's bytes. With `as_labels`, no palette is applied and no value stretched."""
    picture = _without_pillow(data, as_labels)
    if picture is None:
        opened = _open_with_pillow(data)
        # The later frames of these are previews, depth maps and layers of the first.
        if opened.format not in ("MPO", "PSD") and getattr(opened, "n_frames", 1) > 1:
            return _Frames(opened, as_labels)
        picture = _decode(opened, data, as_labels)

    piece, form = _split(picture)
    driver = _GDAL_DRIVERS.get(picture.format or "")
    if driver and (gdal.side_files(path) or (driver == "JPEG" and _has_appended_mask(data))):
        with closing(gdal.Dataset(path, driver, nodata)) as dataset:
            piece = _with_missing_pixels(piece, dataset)
            nodata = dataset.nodata[0]
    elif nodata is not None:
        piece = piece._replace(missing=is_nodata(piece.values, nodata))

    source = Decoded(upright_piece(piece, picture.orientation), form)
    source.gdal_driver = driver
    source.orientation = picture.orientation
    source.lossy_format = picture.format if picture.is_lossy else None
    source.nodata = nodata
    source.palette = picture.palette
    if picture.format == "PNG":
        # A grey or RGB PNG may name one transparent colour, which is how GDAL saves no-data.
        source.is_alpha_a_key = data[_PNG_COLOUR_TYPE_AT] in (_PNG_GREY, _PNG_RGB)
    return source


def _without_pillow(data: bytes, as_labels: bool) -> _Picture | None:
    """Decode the kinds of file that are left to imagecodecs."""
    if data.startswith(PNG_SIGNATURE) and not as_labels and _is_plain_png(data):
        return _Picture(imagecodecs.png_decode(data), "PNG")
    if data.startswith(JPEG_SIGNATURE):
        return _plain_jpeg(data)
    if data.startswith(_JPEG_2000_SIGNATURES):
        return _jpeg_2000(data, as_labels)
    return None


def _with_missing_pixels(piece: Piece, dataset: gdal.Dataset) -> Piece:
    bands = range(min(dataset.file.count, piece.values.shape[2]))
    stored = dataset.read(EVERYTHING, bands)
    missing = dataset.missing(EVERYTHING, bands, stored)
    if missing is None:
        return piece
    return piece._replace(missing=np.broadcast_to(missing, piece.values.shape))


class _Frames(Source):
    """An animation. Each frame is a band, though one frame alone may be in colour."""

    def __init__(self, opened: Image.Image, as_labels: bool) -> None:
        self._opened = opened
        self._as_labels = as_labels
        self._frames: dict[int, Piece] = {}
        self._lock = threading.Lock()
        self.form = Form("stack", getattr(opened, "n_frames", 1))
        self.has_alpha = opened.has_transparency_data

    def size(self, bands: Sequence[int]) -> tuple[int, int]:
        height, width, _ = self._frame(bands[0]).values.shape
        return height, width

    def read(self, box: Box, bands: Sequence[int]) -> Piece:
        _check_size(len(bands) * self._opened.height, self._opened.width)
        frames = [self._frame(band) for band in bands]
        if len(frames) == 1:
            return frames[0].take(box, range(frames[0].values.shape[2]))
        if any(frame.values.shape[2] > 1 for frame in frames):
            raise ImageError("has frames in colour: choose one with channel=N (--channel N)")
        alphas = [frame.alpha[box] for frame in frames if frame.alpha is not None]
        values = np.dstack([frame.values[box] for frame in frames])
        return Piece(values, alpha=np.min(alphas, axis=0) if alphas else None)

    @decoding()
    def _frame(self, number: int) -> Piece:
        with self._lock:
            if number not in self._frames:
                self._opened.seek(number)
                samples = _by_pillow(self._opened, self._as_labels)
                piece, _ = _split(_Picture(samples, format=None))
                if (piece.values == piece.values[..., :1]).all():  # A GIF's palette of greys.
                    piece = piece._replace(values=piece.values[..., :1])
                self._frames[number] = upright_piece(piece, _orientation(self._opened))
            return self._frames[number]


def _split(picture: _Picture) -> tuple[Piece, Form]:
    """Part the alpha from the bands."""
    samples = picture.samples if picture.samples.ndim == 3 else picture.samples[..., None]
    count = samples.shape[2]
    if count in (1, 3):
        return Piece(samples), Form("picture", count)
    if picture.are_bands or (picture.format == "JPEG2000" and count >= 4):  # As from satellites.
        if count == 4:
            return Piece(samples), Form("picture", count, is_fourth_in_doubt=True)
        return Piece(samples), Form("bands", count)
    return Piece(samples[..., :-1], alpha=samples[..., -1]), Form("picture", count - 1)


def _open_with_pillow(data: bytes) -> ImageFile.ImageFile:
    try:
        opened = Image.open(io.BytesIO(data))
    except UnidentifiedImageError:
        if data.startswith(JPEG_SIGNATURE) and data.endswith(_JPEG_END):
            raise ImageError("is a variant of JPEG that is not supported") from None
        is_known = data.startswith(_OTHER_SIGNATURES) or data[4:12] == b"ftypavif"
        if is_known or len(data) < len(PNG_SIGNATURE):
            raise ImageError("is cut off or damaged") from None
        raise ImageError("is not an image, or its format is not supported") from None
    except Image.DecompressionBombError as error:
        raise ImageError(f"is too large to read: {error}") from None
    if opened.format == "EPS":  # It is a program, which may read other files.
        raise ImageError("is PostScript, which is not supported")
    return opened


def _decode(opened: ImageFile.ImageFile, data: bytes, as_labels: bool) -> _Picture:
    is_lossy = False
    match opened.format:
        case "PNG":
            samples = _png(opened, data, as_labels)
        case "PPM" if opened.mode in ("L", "I", "RGB"):
            samples = _netpbm(opened, data, as_labels)
        case "AVIF":
            is_lossy = True
            samples = _avif(opened, data)
        case "SGI" if data[_SGI_SAMPLE_BYTES_AT] > 1:
            raise ImageError("is a 16-bit SGI image, which is not supported")
        case _:
            is_webp = opened.format == "WEBP"
            is_lossy = is_lossy_webp(data) if is_webp else opened.format in ("JPEG", "MPO")
            samples = _by_pillow(opened, as_labels)
    colours = opened.getpalette() if as_labels and opened.mode == "P" else None
    palette = np.array(colours).reshape(-1, 3) if colours else None
    return _Picture(samples, opened.format, _orientation(opened), is_lossy, palette=palette)


def _by_pillow(opened: Image.Image, as_labels: bool) -> Array:
    has_alpha = opened.has_transparency_data
    if as_labels and opened.mode in ("1", "P"):
        numbers = np.asarray(opened.convert("L")) // 255 if opened.mode == "1" else np.array(opened)
        planes = [numbers]
        if has_alpha:
            planes.append(np.asarray(opened.convert("RGBA"))[..., 3])
        return np.dstack(planes)
    if opened.mode not in _PLAIN_MODES or "transparency" in opened.info:
        mode = "L" if opened.mode in ("1", "L") else "RGB"
        opened = opened.convert(f"{mode}A" if has_alpha else mode)
    return np.array(opened)


def _orientation(opened: Image.Image) -> int:
    return opened.getexif().get(ORIENTATION_TAG, 1)


def _is_plain_png(data: bytes) -> bool:
    """Whether it has one frame and no orientation, so that Pillow need not see it."""
    if len(data) >= _PNG_DEPTH_AT:
        width, height = struct.unpack_from(">II", data, _PNG_SIZE_AT)
        _check_size(height, width)
    position = len(PNG_SIGNATURE)
    while position + 8 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, position)
        start = position + 8
        position = start + length + 4  # A checksum ends the chunk.
        if kind in (b"acTL", b"eXIf"):
            return False
        if kind.endswith(b"Xt") and data.startswith(_PNG_TEXTS_THAT_ORIENT, start):
            return False
    return True


def _png(opened: Image.Image, data: bytes, as_labels: bool) -> Array:
    bits = data[_PNG_DEPTH_AT]
    if as_labels and data[_PNG_COLOUR_TYPE_AT] == _PNG_PALETTE:
        return _by_pillow(opened, as_labels)
    samples = imagecodecs.png_decode(data)
    if as_labels and bits < 8:
        samples //= 255 // (2**bits - 1)  # libpng has stretched them.
    return samples


def _plain_jpeg(data: bytes) -> _Picture | None:
    """Decode a grey or RGB JPEG of any depth, unless it may be cut off.

    imagecodecs would fill a cut-off picture with grey, where Pillow reports it.
    """
    # No marker can stand in a scan's data, so an end after the last scan is the picture's own.
    is_whole = data.endswith(_JPEG_END) or data.rfind(_JPEG_END) > data.rfind(_JPEG_SCAN)
    position = 2  # After the marker of the start.
    orientation = None
    n_components = 0
    while is_whole and data[position] == 0xFF and not data.startswith(_JPEG_SCAN, position):
        marker, length = struct.unpack_from(">xBH", data, position)
        start = position + 4
        position += 2 + length  # The length counts itself, and not the marker.
        if marker in _JPEG_FRAMES:
            height, width, n_components = struct.unpack_from(">xHHB", data, start)
            _check_size(height, width)
            is_lossy = marker != _JPEG_LOSSLESS
        elif marker == _JPEG_METADATA:
            orientation = _jpeg_orientation(data[start:position], orientation)
        if position + 4 > len(data):
            return None
    if n_components not in (1, 3) or not data.startswith(_JPEG_SCAN, position):
        return None
    return _Picture(imagecodecs.jpeg8_decode(data), "JPEG", orientation or 1, is_lossy)


def _jpeg_orientation(metadata: bytes, so_far: int | None) -> int | None:
    """The orientation after one more segment of metadata. EXIF outranks XMP."""
    if not metadata.startswith(b"Exif\0\0"):
        stated = _XMP_ORIENTATION.search(metadata)
        return so_far or (int(stated[1]) if stated else None)
    exif = Image.Exif()
    with suppress(SyntaxError, struct.error):  # Bad metadata does not spoil the pixels.
        exif.load(metadata)
        return exif.get(ORIENTATION_TAG, so_far)
    return so_far


def _has_appended_mask(data: bytes) -> bool:
    """GDAL puts a JPEG's mask after its end, and then the position of that end."""
    end = int.from_bytes(data[-4:], "little")
    return data[max(end - 2, 0) : end] == _JPEG_END


def _jpeg_2000(data: bytes, as_labels: bool) -> _Picture:
    stream = data.index(JPEG_2000_STREAM)
    right, bottom, left, top = struct.unpack_from(">8x4I", data, stream)
    _check_size(bottom - top, right - left)

    boxes = data[:stream]
    has_palette = b"pclr" in boxes
    if _JPEG_2000_CMYK.search(boxes) or (as_labels and has_palette):
        samples = _by_pillow(Image.open(io.BytesIO(data)), as_labels)
    else:
        samples = imagecodecs.jpeg2k_decode(data)
        bits = data[stream + JPEG_2000_DEPTH_AT] + 1  # Over 128 if signed, so never stretched.
        if bits < 8 and not as_labels and not has_palette:
            samples = stretch(samples, white=2**bits - 1)
    is_lossy = as_labels and is_lossy_jpeg_2000(data)
    has_alpha = _JPEG_2000_ALPHA.search(boxes)
    return _Picture(samples, "JPEG2000", is_lossy=is_lossy, are_bands=not has_alpha)


def _avif(opened: Image.Image, data: bytes) -> Array:
    configuration = data.index(b"av1C") + len(b"av1C")
    if data[configuration + 2] & _AVIF_HIGH_DEPTH:
        return imagecodecs.avif_decode(data)
    return _by_pillow(opened, as_labels=False)


def _netpbm(opened: ImageFile.ImageFile, data: bytes, as_labels: bool) -> Array:
    """The stored numbers, which Pillow would rescale by the file's largest allowed value."""
    codec, _, start, arguments = opened.tile[0]
    if codec == "raw":
        return np.array(opened, np.uint16 if opened.mode == "I" else np.uint8)
    assert isinstance(arguments, tuple)
    white = arguments[-1]
    shape = (opened.height, opened.width, len(opened.getbands()))
    dtype = np.dtype(">u2" if white > 255 else "u1")
    if codec == "ppm_plain":
        numbers = np.array(re.sub(rb"#.*", b"", data[start:]).split(), np.uint16)
    else:
        numbers = np.frombuffer(data, dtype, offset=start)
    samples = numbers[: np.prod(shape)].reshape(shape).astype(dtype.newbyteorder("="))
    is_under_8_bits = white < 2**7
    return stretch(samples, white) if is_under_8_bits and not as_labels else samples


def _check_size(height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise ImageError(
            f"is too large to read: {height * width:,} pixels, of {MAX_PIXELS:,} allowed"
        )
