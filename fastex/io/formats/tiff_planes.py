"""One plane of a TIFF: its stored values and missing pixels, whole or in windows.

GDAL decodes a picture that has missing pixels or is read in windows. tifffile decodes the rest,
since it knows microscopes' formats and is quicker to open.
"""

import math
import operator
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from typing import cast

import numpy as np
from tifffile import COMPRESSION, PHOTOMETRIC, TIFF, TiffFrame, TiffPage, TiffPageSeries
lazy import zarr

from ...typing import Array
from ..arrays import Sliceable
from ..source import (
    EVERYTHING,
    ORIENTATION_TAG,
    TRANSPOSED,
    Box,
    ImageError,
    Piece,
    is_nodata,
    upright_piece,
)
from . import gdal
from .lossy import is_lossy_jpeg_2000, is_lossy_webp
from .tiff_colours import GREY, LAB, Options, has_true_alpha, interpret

# Tags, which are far quicker to find by number.
_GDAL_METADATA_TAG = 42112
_NODATA_TAG = 42113

_WHOLE_BYTES = 2**26  # A smaller plane is decoded whole, even for windows.
_HARMLESS_ERROR = 0.5  # Under LERC, whole numbers come back from an error of up to this.

# What GDAL decodes to the same values as tifffile does.
_GDAL_MODELS = (*GREY, PHOTOMETRIC.PALETTE, PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
_GDAL_CODECS = "NONE LZW PACKBITS DEFLATE ADOBE_DEFLATE ZSTD LZMA LERC JPEG WEBP".split()


class Plane:
    """One page of a series. Whatever it opens is added to `resources`."""

    def __init__(
        self, series: TiffPageSeries, number: int, options: Options, resources: ExitStack
    ) -> None:
        page = series.keyframe
        self.page = page
        self._series = series
        self._number = number
        self._options = options
        # ImageJ writes a large stack as one page, with the other planes' pixels after it.
        self._stored = page if series.is_truncated else series[number]
        _check_page(page, self._stored)

        self._orientation = page.tags.valueof(ORIENTATION_TAG, default=1)
        self.size = (page.imagelength, page.imagewidth)
        if self._orientation in TRANSPOSED:
            self.size = (page.imagewidth, page.imagelength)
        is_plain = self._orientation == 1 and page.imagedepth == 1 and not series.is_truncated
        self._is_windowed = options.in_pieces and page.nbytes > _WHOLE_BYTES and is_plain
        self._whole: Piece | None = None
        self._lock = threading.Lock()

        self._dataset = self._open_with_gdal(resources) if self._needs_gdal() else None
        self._sliceable = None
        if self._is_windowed and not self._dataset:
            self._sliceable = self._open_sliceable()

        self.nodata = self._dataset.nodata[0] if self._dataset else options.nodata
        if self.nodata is None:
            declared = page.tags.valueof(_NODATA_TAG)
            if declared:
                self.nodata = float(declared.replace(",", "."))  # Some writers follow the locale.

    @property
    def samples_at_once(self) -> int:
        """How many samples a read decodes, beyond those that it is asked for."""
        return 0 if self._is_windowed else math.prod(self.page.shaped)

    @property
    def row_bytes(self) -> int:
        """What a window decodes for each row, if it lies in compressed strips. Or else 0."""
        if not self._is_windowed or self.page.is_tiled or self.page.compression == COMPRESSION.NONE:
            return 0
        return self.page.nbytes // self.page.imagelength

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
            structure = self._dataset.file.tags(ns="IMAGE_STRUCTURE")
            is_lossy = float(structure.get("MAX_Z_ERROR", 0)) > _HARMLESS_ERROR
        else:
            is_lossy = "JPEG" in name
        return f"{name}-compressed TIFF" if is_lossy else None

    @property
    def _stored_dtype(self) -> np.dtype:
        return self.page.dtype.newbyteorder(self.page.parent.byteorder)

    def _needs_gdal(self) -> bool:
        page = self.page
        return bool(
            self._is_windowed
            or self._options.has_mask_page
            or _NODATA_TAG in page.tags
            or "NODATA_VALUES" in page.tags.valueof(_GDAL_METADATA_TAG, default="")
            or page.compression == COMPRESSION.LERC  # It keeps NaN in a mask of its own.
            or _is_raw_ycbcr(page)
            or gdal.side_files(self._options.path)
        )

    def _open_with_gdal(self, resources: ExitStack) -> gdal.Dataset | None:
        """None if GDAL does not know this kind of page, and tifffile can do without it."""
        page = self.page
        options = self._options
        is_known = page.photometric in _GDAL_MODELS and _codec(page) in _GDAL_CODECS
        is_first_page = page.index == 0 and page.imagedepth == 1
        if not (options.is_single and is_first_page and is_known):
            if options.has_mask_page or _is_raw_ycbcr(page):
                raise ImageError("has a mask page or YCbCr colour in a form that is not supported")
            return None
        in_windows = self._is_windowed and not page.is_tiled
        dataset = gdal.Dataset(options.path, "GTiff", options.nodata, in_windows=in_windows)
        resources.callback(dataset.close)
        if self._is_windowed:
            dataset.limit_cache(self.row_bytes)
        return dataset

    def _open_sliceable(self) -> Sliceable:
        if not self.page.is_memmappable:
            return cast(Sliceable, zarr.open(self._stored.aszarr(), mode="r"))
        return np.memmap(
            self._options.path,
            self._stored_dtype,
            mode="r",
            offset=self._stored.dataoffsets[0],
            shape=self.page.shape,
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
            alpha = samples[..., -1]
            samples = samples[..., :-1]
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
                return np.moveaxis(self._sliceable[:, *box], source=0, destination=2)
            return np.atleast_3d(self._sliceable[box])
        if self._series.is_truncated:
            file = self.page.parent.filehandle
            offset = self._series.dataoffset + self._number * self.page.nbytes
            stored = file.read_array(self._stored_dtype, self.page.size, offset)
        else:
            stored = self._stored.asarray(maxworkers=1)
        # Rows and columns come first, and then all that makes bands.
        plane = stored.reshape(self.page.shaped).transpose(2, 3, 1, 0, 4)
        return plane.reshape(height, width, depth * n_separate * n_interleaved)


def _check_page(page: TiffPage, stored: TiffPage | TiffFrame | None) -> None:
    if stored is None:
        raise ImageError("is cut off: the page is missing")
    if page.dtype is None or page.dtype.kind not in "biuf":
        raise ImageError("holds samples that are not real numbers, which is not supported")
    if page.compression not in TIFF.DECOMPRESSORS:
        name = getattr(page.compression, "name", page.compression)
        raise ImageError(f"has the compression {name}, which is not supported")
    if not _has_known_colours(page):
        name = getattr(page.photometric, "name", page.photometric)
        raise ImageError(f"has the colour model {name}, in a form that is not supported")
    ends = map(operator.add, stored.dataoffsets, stored.databytecounts, strict=False)
    if max(ends) > page.parent.filehandle.size:
        raise ImageError("is cut off: its pixels end early")


def _has_known_colours(page: TiffPage) -> bool:
    if page.photometric in _GDAL_MODELS:
        return True
    is_cmyk = page.photometric == PHOTOMETRIC.SEPARATED and page.samplesperpixel >= 4
    is_lab = page.photometric in LAB and page.bitspersample == 8 and page.samplesperpixel >= 3
    return bool(is_cmyk or is_lab)


def _codec(page: TiffPage) -> str:
    return str(COMPRESSION(page.compression).name)


def _is_raw_ycbcr(page: TiffPage) -> bool:
    """JPEG's decoder turns YCbCr into RGB, but no other of tifffile's does."""
    if page.photometric != PHOTOMETRIC.YCBCR:
        return False
    name = _codec(page)
    return "JPEG" not in name and "JP2" not in name
