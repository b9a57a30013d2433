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
from typing import Any, NamedTuple

import numpy as np
lazy import imagecodecs
lazy from PIL import Image, UnidentifiedImageError

from ...typing import Array
from ..source import (
    EVERYTHING,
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
from .lossy import JPEG_2000_STREAM, is_lossy_jpeg_2000, is_lossy_webp

PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
JPEG_SIGNATURE = b"\xff\xd8\xff"
MAX_PIXELS = 178_956_970  # Pillow's own limit.

_JPEG_SCAN, _JPEG_END = b"\xff\xda", b"\xff\xd9"
_JPEG_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}  # Markers that give the size.
_JPEG_LOSSLESS, _JPEG_METADATA = 0xC3, 0xE1
_XMP_ORIENTATION = re.compile(rb'tiff:Orientation(?:="|>)([1-8])')
_JPEG_2000_SIGNATURES = b"\0\0\0\x0cjP  ", JPEG_2000_STREAM
_OTHER_SIGNATURES = b"GIF8", b"BM", b"RIFF", PNG_SIGNATURE, JPEG_SIGNATURE
_ORIENTATION = 274
_PLAIN_MODES = "L", "LA", "RGB", "RGBA", "I", "F", "I;16", "I;16B", "I;16L"
_PNG_PALETTE = 3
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
    if data.startswith(PNG_SIGNATURE) and not as_labels and _is_plain_png(data):
        picture = _Picture(imagecodecs.png_decode(data), "PNG")
    elif data.startswith(_JPEG_2000_SIGNATURES):
        picture = _jpeg_2000(data, as_labels)
    elif data.startswith(JPEG_SIGNATURE) and (jpeg := _plain_jpeg(data)):
        picture = jpeg
    else:
        opened = _open_with_pillow(data)
        # The later frames of these are previews, depth maps and layers of the first.
        if opened.format not in ("MPO", "PSD") and getattr(opened, "n_frames", 1) > 1:
            return _Frames(opened, as_labels)
        picture = _decode(opened, data, as_labels)

    piece, form = _split(picture)
    driver = _GDAL_DRIVERS.get(picture.format or "")
    if driver and (gdal.side_files(path) or (driver == "JPEG" and _has_appended_mask(data))):
        with closing(gdal.Dataset(path, driver, nodata)) as dataset:
            bands = range(min(dataset.file.count, form.n_bands))
            missing = dataset.missing(EVERYTHING, bands, dataset.read(EVERYTHING, bands))
            nodata = dataset.nodata[0]
        if missing is not None:
            piece = piece._replace(missing=np.broadcast_to(missing, piece.values.shape))
    elif nodata is not None:
        piece = piece._replace(missing=is_nodata(piece.values, nodata))

    source = Decoded(upright_piece(piece, picture.orientation), form)
    source.gdal_driver = driver
    source.orientation = picture.orientation
    source.lossy_format = picture.format if picture.is_lossy else None
    source.nodata, source.palette = nodata, picture.palette
    # A grey or RGB PNG may name one transparent colour, which is how GDAL saves no-data.
    source.is_alpha_a_key = picture.format == "PNG" and data[25] in (0, 2)
    return source


class _Frames(Source):
    """An animation. Each frame is a band, though one frame alone may be in colour."""

    def __init__(self, opened: Image.Image, as_labels: bool) -> None:
        self._opened, self._as_labels = opened, as_labels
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
        return Piece(values, None, np.min(alphas, axis=0) if alphas else None)

    @decoding()
    def _frame(self, number: int) -> Piece:
        with self._lock:
            if number not in self._frames:
                self._opened.seek(number)
                piece, _ = _split(_Picture(_by_pillow(self._opened, self._as_labels), None))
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
        return Piece(samples), Form("picture" if count == 4 else "bands", count, count == 4)
    return Piece(samples[..., :-1], None, samples[..., -1]), Form("picture", count - 1)


def _open_with_pillow(data: bytes) -> Image.Image:
    try:
        opened = Image.open(io.BytesIO(data))
    except UnidentifiedImageError:
        if data.startswith(JPEG_SIGNATURE) and data.endswith(_JPEG_END):
            raise ImageError("is a variant of JPEG that is not supported") from None
        if len(data) < 8 or data.startswith(_OTHER_SIGNATURES) or data[4:12] == b"ftypavif":
            raise ImageError("is cut off or damaged") from None
        raise ImageError("is not an image, or its format is not supported") from None
    except Image.DecompressionBombError as error:
        raise ImageError(f"is too large to read: {error}") from None
    if opened.format == "EPS":  # It is a program, which may read other files.
        raise ImageError("is PostScript, which is not supported")
    return opened


def _decode(opened: Image.Image, data: bytes, as_labels: bool) -> _Picture:
    is_lossy = False
    match opened.format:
        case "PNG":
            samples = _png(opened, data, as_labels)
        case "PPM" if opened.mode in ("L", "I", "RGB"):
            samples = _netpbm(opened, data, as_labels)
        case "AVIF":
            is_lossy = True
            is_deep = data[data.index(b"av1C") + 6] & 0x40  # The codec's high-depth flag.
            samples = imagecodecs.avif_decode(data) if is_deep else _by_pillow(opened, False)
        case "SGI" if data[3] > 1:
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
        alpha = [np.asarray(opened.convert("RGBA"))[..., 3]] if has_alpha else []
        return np.dstack([numbers, *alpha])
    if opened.mode not in _PLAIN_MODES or "transparency" in opened.info:
        mode = "L" if opened.mode in ("1", "L") else "RGB"
        opened = opened.convert(mode + "A" * has_alpha)
    return np.array(opened)


def _orientation(opened: Image.Image) -> int:
    return opened.getexif().get(_ORIENTATION, 1)


def _is_plain_png(data: bytes) -> bool:
    """Whether it has one frame and no orientation, so that Pillow need not see it."""
    position = len(PNG_SIGNATURE)
    if len(data) >= 24:
        _check_size(*struct.unpack_from(">II", data, 16))
    while position + 8 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, position)
        start, position = position + 8, position + 12 + length
        if kind in (b"acTL", b"eXIf"):
            return False
        if kind.endswith(b"Xt") and data.startswith((b"Raw profile", b"XML:", b"exif"), start):
            return False
    return True


def _png(opened: Image.Image, data: bytes, as_labels: bool) -> Array:
    bits, colour_type = data[24:26]
    if as_labels and colour_type == _PNG_PALETTE:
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
    position, orientation, n_components = 2, None, 0
    while is_whole and data[position] == 0xFF and not data.startswith(_JPEG_SCAN, position):
        marker, length = struct.unpack_from(">xBH", data, position)
        start, position = position + 4, position + 2 + length
        if marker in _JPEG_FRAMES:
            height, width, n_components = struct.unpack_from(">xHHB", data, start)
            _check_size(height, width)
            is_lossy = marker != _JPEG_LOSSLESS
        elif marker == _JPEG_METADATA and data.startswith(b"Exif\0\0", start):
            exif = Image.Exif()
            with suppress(SyntaxError, struct.error):  # Bad metadata does not spoil the pixels.
                exif.load(data[start:position])
                orientation = exif.get(_ORIENTATION, orientation)
        elif marker == _JPEG_METADATA and (
            stated := _XMP_ORIENTATION.search(data, start, position)
        ):
            orientation = orientation or int(stated[1])
        if position + 4 > len(data):
            return None
    if n_components not in (1, 3) or not data.startswith(_JPEG_SCAN, position):
        return None
    return _Picture(imagecodecs.jpeg8_decode(data), "JPEG", orientation or 1, is_lossy)


def _has_appended_mask(data: bytes) -> bool:
    """GDAL puts a JPEG's mask after its end, and then the position of that end."""
    end = int.from_bytes(data[-4:], "little")
    return data[max(end - 2, 0) : end] == _JPEG_END


def _jpeg_2000(data: bytes, as_labels: bool) -> _Picture:
    stream = data.index(JPEG_2000_STREAM)
    width, height, left, top = struct.unpack_from(">4I", data, stream + 8)
    _check_size(height - top, width - left)
    depth = data[stream + 42]  # The first component's bits less one, plus 128 if it is signed.
    is_cmyk = re.search(rb"colr\x01..\0\0\0\x0c", data[:stream], re.DOTALL)
    if is_cmyk or (as_labels and b"pclr" in data[:stream]):
        samples = _by_pillow(Image.open(io.BytesIO(data)), as_labels)
    else:
        samples = imagecodecs.jpeg2k_decode(data)
        if depth < 7 and not as_labels and b"pclr" not in data[:stream]:
            samples = stretch(samples, 2 ** (depth + 1) - 1)
    # The box of channel definitions gives the second channel's type: 1 or 2 for opacity.
    has_alpha = re.search(rb"cdef\0\x02.{8}\0[\x01\x02]", data[:stream], re.DOTALL)
    is_lossy = as_labels and is_lossy_jpeg_2000(data)
    return _Picture(samples, "JPEG2000", is_lossy=is_lossy, are_bands=not has_alpha)


def _netpbm(opened: Any, data: bytes, as_labels: bool) -> Array:
    """The stored numbers, which Pillow would rescale by the file's largest allowed value."""
    codec, _, start, arguments = opened.tile[0]
    if codec == "raw":
        return np.array(opened, np.uint16 if opened.mode == "I" else np.uint8)
    white, shape = arguments[-1], (opened.height, opened.width, len(opened.getbands()))
    dtype = np.dtype(">u2" if white > 255 else "u1")
    if codec == "ppm_plain":
        numbers = np.array(re.sub(rb"#.*", b"", data[start:]).split(), np.uint16)
    else:
        numbers = np.frombuffer(data, dtype, offset=start)
    samples = numbers[: np.prod(shape)].reshape(shape).astype(dtype.newbyteorder("="))
    return stretch(samples, white) if white < 128 and not as_labels else samples


def _check_size(height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise ImageError(
            f"is too large to read: {height * width:,} pixels, of {MAX_PIXELS:,} allowed"
        )
