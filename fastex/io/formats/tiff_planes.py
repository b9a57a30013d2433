"""One plane of a TIFF: its stored values and missing pixels, whole or in windows.

GDAL decodes a picture that has missing pixels or is read in windows. tifffile decodes the rest,
since it knows microscopes' formats and is quicker to open.
"""

import math
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from tifffile import COMPRESSION, PHOTOMETRIC, TIFF
lazy import zarr

from ...typing import Array
from ..source import EVERYTHING, Box, ImageError, Piece, is_nodata, upright_piece
from . import gdal
from .lossy import is_lossy_jpeg_2000, is_lossy_webp
from .tiff_colours import GREY, LAB, Options, has_true_alpha, interpret

# Tags, which are far quicker to find by number.
ORIENTATION, _GDAL_METADATA, _NODATA = 274, 42112, 42113

_WHOLE_BYTES = 2**26  # A smaller plane is decoded whole, even for windows.

_GDAL_MODELS = *GREY, PHOTOMETRIC.PALETTE, PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR
_GDAL_CODECS = "NONE LZW PACKBITS DEFLATE ADOBE_DEFLATE ZSTD LZMA LERC JPEG WEBP".split()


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

    @property
    def row_bytes(self) -> int:
        """What a window decodes for each row, if it lies in compressed strips. Or else 0."""
        is_piecewise = self.page.is_tiled or self.page.compression == COMPRESSION.NONE
        spans_the_image = self._is_windowed and not is_piecewise
        return self.page.nbytes // self.page.imagelength if spans_the_image else 0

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
            or "NODATA_VALUES" in page.tags.valueof(_GDAL_METADATA, "")
            or page.compression == COMPRESSION.LERC  # It keeps NaN in a mask of its own.
            or _is_raw_ycbcr(page)
            or gdal.side_files(options.path)
        )
        if not (options.is_single and is_first_page and is_known and is_needed):
            if options.has_mask_page or _is_raw_ycbcr(page):
                raise ImageError("has a mask page or YCbCr colour in a form that is not supported")
            return None
        dataset = gdal.Dataset(
            options.path,
            "GTiff",
            options.nodata,
            in_windows=self._is_windowed and not page.is_tiled,
        )
        if self._is_windowed:
            dataset.limit_cache(self.row_bytes)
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
        values = interpret(samples, self.page, self._options)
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


def _check_page(page: Any, stored: Any) -> None:
    if stored is None:
        raise ImageError("is cut off: the page is missing")
    if page.dtype is None or page.dtype.kind not in "biuf":
        raise ImageError("holds samples that are not real numbers, which is not supported")
    if page.compression not in TIFF.DECOMPRESSORS:
        name = getattr(page.compression, "name", page.compression)
        raise ImageError(f"has the compression {name}, which is not supported")
    is_cmyk = page.photometric == PHOTOMETRIC.SEPARATED and page.samplesperpixel >= 4
    is_lab = page.photometric in LAB and page.bitspersample == 8 and page.samplesperpixel >= 3
    if not (page.photometric in _GDAL_MODELS or is_cmyk or is_lab):
        name = getattr(page.photometric, "name", page.photometric)
        raise ImageError(f"has the colour model {name}, in a form that is not supported")
    ends = np.add(stored.dataoffsets, stored.databytecounts)
    if ends.max() > page.parent.filehandle.size:
        raise ImageError("is cut off: its pixels end early")


def _codec(page: Any) -> str:
    return str(COMPRESSION(page.compression).name)


def _is_raw_ycbcr(page: Any) -> bool:
    """JPEG's decoder turns YCbCr into RGB, but no other of tifffile's does."""
    name = _codec(page)
    return page.photometric == PHOTOMETRIC.YCBCR and "JPEG" not in name and "JP2" not in name
