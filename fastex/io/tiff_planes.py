"""One plane of a TIFF: decoding its stored values, and working out what they mean.

GDAL decodes a picture that has missing pixels or is read in windows. tifffile decodes the rest,
since it knows microscopes' formats and is quicker to open.
"""

import math
import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TIFF
lazy import zarr
lazy from PIL import Image

from ..checks import Array
from . import gdal
from .pictures import is_lossy_jpeg_2000, is_lossy_webp
from .source import EVERYTHING, Box, ImageError, Piece, is_nodata, stretch, upright_piece

ORIENTATION, _NODATA = 274, 42113  # Tags, which are far quicker to find by number.

_WHOLE_BYTES = 2**26  # A smaller plane is decoded whole, even for windows.
_LEAST_CACHE_BYTES = 2**24
_CACHED_ROWS = 768  # A block of a map's windows, and its overlap.

_GREY = PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE
_LAB = PHOTOMETRIC.CIELAB, PHOTOMETRIC.ICCLAB
_GDAL_MODELS = *_GREY, PHOTOMETRIC.PALETTE, PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR
_GDAL_CODECS = "NONE LZW PACKBITS DEFLATE ADOBE_DEFLATE ZSTD LZMA LERC JPEG WEBP".split()
# In these programs' files, a palette or min-is-white only says how to display the values.
_MICROSCOPES = "imagej ome lsm stk micromanager fluoview metaseries nih".split()


class Options(NamedTuple):
    path: str
    is_single: bool  # Whether the file has one plane.
    has_mask_page: bool
    as_labels: bool
    in_pieces: bool
    nodata: float | None  # In place of the file's own.


class Plane:
    def __init__(self, series: Any, number: int, options: Options) -> None:
        self.page = page = series.keyframe
        self._series, self._number, self._options = series, number, options
        # ImageJ writes a large stack as one page, with the other planes' pixels after it.
        self._stored = page if series.is_truncated else series[number]
        _check_page(page, self._stored)

        self._orientation = page.tags.valueof(ORIENTATION, 1)
        height, width = page.imagelength, page.imagewidth
        self.size = (width, height) if self._orientation in (5, 6, 7, 8) else (height, width)
        is_plain = self._orientation == 1 and page.imagedepth == 1 and not series.is_truncated
        self._is_windowed = options.in_pieces and page.nbytes > _WHOLE_BYTES and is_plain
        self._whole: Piece | None = None
        self._lock = threading.Lock()

        self._dataset = self._open_with_gdal()
        self._sliceable = self._open_sliceable() if self._is_windowed else None
        self.nodata = self._dataset.nodata[0] if self._dataset else options.nodata
        if self.nodata is None and (text := page.tags.valueof(_NODATA)):
            self.nodata = float(text.replace(",", "."))

    @property
    def samples_at_once(self) -> int:
        """How many samples a read decodes, beyond those that it is asked for."""
        return 0 if self._is_windowed else math.prod(self.page.shaped)

    def read(self, box: Box, bands: Sequence[int]) -> Piece:
        if self._is_windowed:
            return self._read_every_band(box).take(EVERYTHING, bands)
        with self._lock:
            if self._whole is None:
                self._whole = upright_piece(self._read_every_band(EVERYTHING), self._orientation)
        return self._whole.take(box, bands)

    def lossy_format(self) -> str | None:
        """The name of the compression, if it may have changed values."""
        name = _codec(self.page)
        if "WEBP" in name or "2000" in name or "JP2" in name:
            file = self.page.parent.filehandle
            file.seek(self._stored.dataoffsets[0])
            data = file.read(self._stored.databytecounts[0])
            is_lossy = is_lossy_webp(data) if "WEBP" in name else is_lossy_jpeg_2000(data)
        elif name == "LERC" and self._dataset:
            is_lossy = (
                float(self._dataset.file.tags(ns="IMAGE_STRUCTURE").get("MAX_Z_ERROR", 0)) > 0.5
            )
        else:
            is_lossy = "JPEG" in name
        return f"{name}-compressed TIFF" if is_lossy else None

    def close(self) -> None:
        if self._dataset:
            self._dataset.close()

    def _open_with_gdal(self) -> gdal.Dataset | None:
        page, options = self.page, self._options
        is_known = page.photometric in _GDAL_MODELS and _codec(page) in _GDAL_CODECS
        is_first_page = page.index == 0 and page.imagedepth == 1
        is_needed = (
            self._is_windowed
            or options.has_mask_page
            or _NODATA in page.tags
            or page.compression == COMPRESSION.LERC  # It keeps NaN in a mask of its own.
            or _is_raw_ycbcr(page)
            or gdal.side_files(options.path)
        )
        if not (options.is_single and is_first_page and is_known and is_needed):
            if options.has_mask_page or _is_raw_ycbcr(page):
                raise ImageError("has a mask page or YCbCr colour in a form that is not supported")
            return None
        dataset = gdal.Dataset(options.path, "GTiff", options.nodata)
        if self._is_windowed:
            # A strip spans the image, so a whole row of windows must stay decoded.
            n_bytes = 0 if page.is_tiled else page.nbytes // page.imagelength * _CACHED_ROWS
            dataset.keep_in_cache(max(n_bytes, _LEAST_CACHE_BYTES))
        return dataset

    def _open_sliceable(self) -> Any:
        if self._dataset:
            return None
        if not self.page.is_memmappable:
            return zarr.open(self._stored.aszarr(), mode="r")
        dtype = self.page.dtype.newbyteorder(self.page.parent.byteorder)
        return np.memmap(
            self._options.path, dtype, "r", self._stored.dataoffsets[0], self.page.shape
        )

    def _read_every_band(self, box: Box) -> Piece:
        if self._dataset:
            every = range(self.page.samplesperpixel)
            samples = self._dataset.read(box, every)
            missing = self._dataset.missing(box, every, samples)
        else:
            samples = self._decode(box)
            missing = None if self.nodata is None else is_nodata(samples, self.nodata)

        alpha = None
        if has_true_alpha(self.page, self._options):
            samples, alpha = samples[..., :-1], samples[..., -1]
        values = _interpret(samples, self.page, self._options)
        if missing is not None:
            missing = missing[..., : samples.shape[2]]
            if samples.shape[2] != values.shape[2]:
                missing = np.broadcast_to(missing.all(axis=2, keepdims=True), values.shape)
        return Piece(values, missing, alpha)

    def _decode(self, box: Box) -> Array:
        """The stored values by tifffile, as (rows, cols, samples)."""
        n_separate, depth, height, width, n_interleaved = self.page.shaped
        if self._sliceable is not None:
            if n_separate > 1:
                return np.moveaxis(self._sliceable[:, *box], 0, 2)
            return np.atleast_3d(self._sliceable[box])
        if self._series.is_truncated:
            file = self.page.parent.filehandle
            offset = self._series.dataoffset + self._number * self.page.nbytes
            dtype = self.page.dtype.newbyteorder(self.page.parent.byteorder)
            stored = file.read_array(dtype, self.page.size, offset)
        else:
            stored = self._stored.asarray(maxworkers=1)
        plane = stored.reshape(self.page.shaped).transpose(2, 3, 1, 0, 4)
        return plane.reshape(height, width, depth * n_separate * n_interleaved)


def is_in_doubt(page: Any) -> bool:
    """Whether it has four samples, of which the last may be alpha, padding or a band."""
    is_four = page.samplesperpixel == 4 and page.imagedepth == 1
    return bool(is_four and (page.photometric == PHOTOMETRIC.RGB or _is_tagged_alpha(page)))


def has_true_alpha(page: Any, options: Options) -> bool:
    """GDAL tags any fourth 8-bit band as alpha, so only other tags are believed."""
    return _is_tagged_alpha(page) and not (options.is_single and is_in_doubt(page))


def count_bands(page: Any, options: Options) -> int:
    """Bands in one page, with true alpha left out and colours counted as their RGB."""
    if _has_colour_palette(page, options) or page.photometric == PHOTOMETRIC.SEPARATED:
        return 3
    return int(page.samplesperpixel - has_true_alpha(page, options)) * int(page.imagedepth)


def is_picture(page: Any, options: Options) -> bool:
    """Whether a page is grey or RGB, with at most alpha or a plane in doubt besides."""
    is_grey = page.photometric in (*_GREY, PHOTOMETRIC.PALETTE)
    n_colours = 1 if is_grey and not _has_colour_palette(page, options) else 3
    return count_bands(page, options) - is_in_doubt(page) == n_colours


def _codec(page: Any) -> str:
    return str(COMPRESSION(page.compression).name)


def _is_tagged_alpha(page: Any) -> bool:
    return bool(page.extrasamples) and page.extrasamples[-1] != EXTRASAMPLE.UNSPECIFIED


def _is_raw_ycbcr(page: Any) -> bool:
    """JPEG's decoder turns YCbCr into RGB, but no other of tifffile's does."""
    name = _codec(page)
    return page.photometric == PHOTOMETRIC.YCBCR and "JPEG" not in name and "JP2" not in name


def _is_displayed_as_stored(page: Any, options: Options) -> bool:
    """Whether its palette or min-is-white says nothing about the values."""
    first = page.parent.pages.first
    return options.as_labels or any(getattr(first, f"is_{name}") for name in _MICROSCOPES)


def _has_colour_palette(page: Any, options: Options) -> bool:
    is_palette = page.photometric == PHOTOMETRIC.PALETTE and options.is_single
    return is_palette and not _is_displayed_as_stored(page, options)


def _check_page(page: Any, stored: Any) -> None:
    if stored is None:
        raise ImageError("is cut off: the page is missing")
    if page.dtype is None or page.dtype.kind not in "biuf":
        raise ImageError("holds samples that are not real numbers, which is not supported")
    if page.compression not in TIFF.DECOMPRESSORS:
        name = getattr(page.compression, "name", page.compression)
        raise ImageError(f"has the compression {name}, which is not supported")
    is_cmyk = page.photometric == PHOTOMETRIC.SEPARATED and page.samplesperpixel >= 4
    is_lab = page.photometric in _LAB and page.bitspersample == 8 and page.samplesperpixel >= 3
    if not (page.photometric in _GDAL_MODELS or is_cmyk or is_lab):
        name = getattr(page.photometric, "name", page.photometric)
        raise ImageError(f"has the colour model {name}, in a form that is not supported")
    ends = np.add(stored.dataoffsets, stored.databytecounts)
    if ends.max() > page.parent.filehandle.size:
        raise ImageError("is cut off: its pixels end early")


def _interpret(samples: Array, page: Any, options: Options) -> Array:
    """Apply a page's colour model to (rows, cols, samples)."""
    model = page.photometric
    is_float = samples.dtype.kind == "f"
    bits = int(np.max(page.bitspersample))
    white = 1 if is_float else 2**bits - 1
    if samples.dtype.kind == "b":
        samples = samples.astype(np.uint8)

    if _has_colour_palette(page, options):
        return _palette(page.colormap)[samples[..., 0]]
    if model == PHOTOMETRIC.SEPARATED:
        shown = (white - samples[..., :3]) * ((white - samples[..., 3:4]) / white)
        return (shown if is_float else np.rint(shown)).astype(samples.dtype)
    if model in _LAB:
        return _lab_to_rgb(samples[..., :3], is_signed=model == PHOTOMETRIC.CIELAB)
    if options.as_labels or model == PHOTOMETRIC.PALETTE:
        return samples

    if bits < 8:
        samples, white = stretch(samples, white), 255
    if model != PHOTOMETRIC.MINISWHITE or is_float or _is_displayed_as_stored(page, options):
        return samples
    # Without the tag, tifffile says min-is-white, which is the custom only for one-bit scans.
    if "PhotometricInterpretation" in page.tags or bits == 1:
        return ~samples if samples.dtype.kind == "i" else white - samples
    return samples


def _lab_to_rgb(samples: Array, is_signed: bool) -> Array:
    codes = samples.view(np.uint8) ^ np.array([0, 0, 0] if is_signed else [0, 128, 128], np.uint8)
    picture = Image.frombytes("LAB", (codes.shape[1], codes.shape[0]), codes.tobytes())
    return np.array(picture.convert("RGB"))


def _palette(colormap: Array) -> Array:
    """(n_colours, 3). Entries are always 16-bit, and nearly always hold 8-bit colours."""
    colours = colormap.T
    if colours.max() < 256:
        return colours.astype(np.uint8)
    high, low = np.divmod(colours, 256)
    return high.astype(np.uint8) if ((low == 0) | (low == high)).all() else colours
