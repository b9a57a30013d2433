"""What GDAL knows about a file: its no-data values, its mask, and where it lies on the Earth.

GDAL will follow a reference to any file or URL. So it is given one driver and an absolute path,
and a file whose side files or tags point elsewhere is refused.
"""

import os
import threading
import warnings
from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
lazy import rasterio
lazy from rasterio.enums import MaskFlags
lazy from rasterio.env import get_gdal_config, set_gdal_config
lazy from rasterio.errors import NotGeoreferencedWarning
lazy from rasterio.windows import Window

from ...typing import Array
from ..source import Box, ImageError, either, is_nodata

TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")

_LEAST_CACHE_BYTES = 2**23
_CACHE_OVERHEAD = 1.1  # GDAL counts its own records of the strips too.

_warning_filters = threading.Lock()  # They belong to the process, so threads must take turns.


def side_files(path: str) -> list[str]:
    """The files beside this one that may mark its pixels as missing."""
    return [side for side in (f"{path}.aux.xml", f"{path}.msk") if os.access(side, os.F_OK)]


def open_quietly(opener: Any, *arguments: Any, **options: Any) -> Any:
    """Open a dataset, without rasterio's warning that it is not georeferenced."""
    with (
        _warning_filters,
        warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning),
    ):
        return opener(*arguments, **options)


class Dataset:
    """A file opened by GDAL. `nodata` takes the place of its own no-data value."""

    def __init__(
        self,
        path: str,
        driver: str,
        nodata: float | None = None,
        *,
        wants_place: bool = False,
        in_windows: bool = False,
    ) -> None:
        _check_side_files(path)
        self._lock = threading.Lock()
        self._resources = ExitStack()
        self._row_bytes, self._recent_rows = 0, deque[tuple[int, int]](maxlen=3)
        # Georeferencing takes most of the time to open a small file.
        options = {} if wants_place or driver != "GTiff" else {"GEOREF_SOURCES": "PAM"}
        # Listing a large folder for every file in it would take quadratic time.
        settings = {"GDAL_DISABLE_READDIR_ON_OPEN": "TRUE"}
        settings["GTIFF_DIRECT_IO"] = "YES" if in_windows else "NO"  # Of uncompressed strips.
        with ExitStack() as stack, rasterio.Env(**settings):
            target: Any = Path(path).absolute()
            if str(target).encode(errors="replace").decode() != str(target):
                target = stack.enter_context(target.open("rb"))  # GDAL takes only UTF-8 names.
            self.file = open_quietly(rasterio.open, target, driver=driver, **options)
            stack.callback(self.file.close)
            if self.file.tags(ns="OVERVIEWS"):
                raise ImageError("names another file as its overviews, which is not supported")
            self._has_mask = any(
                not flags or (MaskFlags.per_dataset in flags and MaskFlags.alpha not in flags)
                for flags in self.file.mask_flag_enums
            )
            self.nodata = self.file.nodatavals if nodata is None else [nodata] * self.file.count
            self._resources = stack.pop_all()

    def limit_cache(self, row_bytes: int) -> None:
        """Bound GDAL's cache of decoded blocks, by default 5% of memory, while this is open.

        `row_bytes` must be decoded for any part of a row, as they must in a compressed strip.
        """
        self._row_bytes = row_bytes
        self._resources.enter_context(rasterio.Env(GDAL_CACHEMAX=_LEAST_CACHE_BYTES))

    def read(self, box: Box, bands: Sequence[int]) -> Array:
        """The stored values, as (rows, cols, bands)."""
        window = self._window(box)
        with self._lock:
            if self._row_bytes:
                self._keep_rows(window)
            values = self.file.read([band + 1 for band in bands], window=window)
        return np.moveaxis(values, 0, 2)

    def _keep_rows(self, window: Any) -> None:
        """Once windows follow each other along a row, let its strips stay decoded."""
        self._recent_rows.append((window.row_off, window.height))
        if self._recent_rows.count(self._recent_rows[-1]) == self._recent_rows.maxlen:
            n_rows = window.height + 2 * self.file.block_shapes[0][0]
            n_bytes = int(_CACHE_OVERHEAD * n_rows * self._row_bytes)
            set_gdal_config("GDAL_CACHEMAX", max(n_bytes, get_gdal_config("GDAL_CACHEMAX")))

    def missing(self, box: Box, bands: Sequence[int], values: Array) -> Array | None:
        """Mark those of the stored `values` that are no-data, or outside the file's mask."""
        missing = None
        if any(self.nodata[band] is not None for band in bands):
            missing = np.zeros_like(values, bool)
            for position, band in enumerate(bands):
                if self.nodata[band] is not None:
                    missing[..., position] = is_nodata(values[..., position], self.nodata[band])
        if self._has_mask:
            with self._lock:
                masks = self.file.read_masks([band + 1 for band in bands], window=self._window(box))
            missing = either(missing, np.moveaxis(masks == 0, 0, 2))
        return missing

    def close(self) -> None:
        self._resources.close()

    def _window(self, box: Box) -> Any:
        rows, cols = (
            span.indices(side)[:2] for span, side in zip(box, self.file.shape, strict=True)
        )
        return Window.from_slices(rows, cols)


def _check_side_files(path: str) -> None:
    """GDAL opens a mask or overviews in any format, even one that only points at other files."""
    for suffix in (".msk", ".MSK", ".ovr", ".OVR"):
        side = Path(path + suffix)
        if side.exists():
            with side.open("rb") as file:
                if file.read(4) not in TIFF_SIGNATURES:
                    raise ImageError(f"has a side file, {side.name}, that is not a TIFF")
