"""Where an image lies on the Earth, and writing its map as a TIFF that lies over it."""

import io
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
import rasterio
import tifffile
from rasterio.control import GroundControlPoint
from rasterio.crs import CRS
from rasterio.transform import Affine

from ...typing import Array
from ..source import MIRRORED, TRANSPOSED, UPSIDE_DOWN, Source, decoding
from . import gdal

MAX_BANDS = 65_535  # A TIFF counts its samples in 16 bits.
_MOST_CLASSIC_BYTES = 2**32 - 2**26  # Offsets have 32 bits, and the tags need room too.
_FIRST_GDAL_TAG = 33_550  # The tags of georeferencing, band names and no-data come from here on.


class Place(NamedTuple):
    """Georeferencing: a transform from pixels to the ground, or else control points."""

    crs: CRS | None = None
    transform: Affine | None = None
    control_points: Sequence[GroundControlPoint] = ()
    is_point: bool = False  # Whether a value is of its pixel's centre, and not of its area.

    @property
    def is_known(self) -> bool:
        return self.transform is not None or bool(self.control_points)

    def on_grid(self, grid: Affine) -> Place:
        """The place of a raster whose position p is this one's `grid` · p."""
        points = []
        for point in self.control_points:
            col, row = ~grid @ (point.col, point.row)
            points.append(GroundControlPoint(row, col, point.x, point.y, point.z, point.id))
        transform = None if self.transform is None else self.transform @ grid
        return Place(self.crs, transform, points, self.is_point)

    def of_map(self, window: int, step: int) -> Place:
        """Each pixel of a map is a `step` wide, and centred on its window."""
        shift = (window - step) / 2
        return self.on_grid(Affine.translation(shift, shift) @ Affine.scale(step))


@decoding()
def read_place(source: Source) -> Place:
    """The georeferencing of an open file, from its own tags, a world file or an ``.aux.xml``."""
    if source.path is None or source.gdal_driver is None:
        return Place()
    return _place_of(Path(source.path), source.gdal_driver, source.orientation)


def is_placed(path: Path, driver: str) -> bool:
    """Whether a file is georeferenced. No pixel is read, and a faulty file is not."""
    with suppress(ValueError, OSError), decoding():
        return _place_of(path, driver, orientation=1).is_known
    return False


def _place_of(path: Path, driver: str, orientation: int) -> Place:
    try:
        dataset = gdal.Dataset(str(path), driver, wants_place=True)
    except rasterio.RasterioIOError:  # GDAL lacks some of the codecs that microscopes use.
        return Place()
    with closing(dataset):
        file = dataset.file
        points, points_crs = file.gcps
        transform = None if file.transform.is_identity else file.transform
        crs = file.crs or points_crs
        projection = path.with_suffix(".prj")
        if not crs and transform and projection.is_file():
            crs = CRS.from_wkt(projection.read_text(encoding="latin-1"))
        is_point = file.tags().get("AREA_OR_POINT") == "Point"
        place = Place(crs, transform, () if transform else points, is_point)
        return place.on_grid(_stored_grid(orientation, file.height, file.width))


def write_tiff(
    file: BinaryIO,
    values: Array,
    names: Sequence[str],
    notes: dict[str, str],
    place: Place,
    software: str,
) -> None:
    """Write (rows, cols, bands) float32, with named bands and NaN as no-data.

    GDAL only logs a write that fails. So it spells the tags, and tifffile writes the file.
    """
    is_single = values.shape[2] == 1
    tifffile.imwrite(
        file,
        (row.tobytes() for row in values),
        shape=values.shape[:2] if is_single else values.shape,
        dtype=np.float32,
        rowsperstrip=1,
        bigtiff=values.nbytes > _MOST_CLASSIC_BYTES,
        photometric="minisblack",
        planarconfig=None if is_single else "contig",
        metadata=None,
        software=software,
        extratags=_gdal_tags(names, notes, place, values.dtype, nodata=np.nan),
    )


def write_labels(
    file: BinaryIO,
    tiles: Iterator[Array],
    shape: tuple[int, int],
    dtype: np.dtype,
    tile_side: int,
    place: Place,
    software: str,
) -> None:
    """Write a compressed label image, with 0 as no-data, from its square tiles, row by row."""
    tifffile.imwrite(
        file,
        tiles,
        shape=shape,
        dtype=dtype,
        tile=(tile_side, tile_side),
        compression="zlib",
        maxworkers=1,  # Or it would gather hundreds of megabytes of tiles first.
        bigtiff=shape[0] * shape[1] * dtype.itemsize > _MOST_CLASSIC_BYTES,
        photometric="minisblack",
        metadata=None,
        software=software,
        extratags=_gdal_tags(["label"], {}, place, dtype, nodata=0),
    )


def _gdal_tags(
    names: Sequence[str], notes: dict[str, str], place: Place, dtype: np.dtype, nodata: float
) -> list[tuple[object, ...]]:
    """The tags of a one-pixel GeoTIFF with these bands, in this place."""
    with rasterio.MemoryFile() as memory:
        pixel = gdal.open_quietly(
            memory.open,
            driver="GTiff",
            width=1,
            height=1,
            count=len(names),
            dtype=dtype,
            nodata=nodata,
            crs=place.crs or (CRS() if place.control_points else None),
            transform=place.transform,
            gcps=place.control_points or None,
        )
        with pixel:
            pixel.descriptions = [_text(name) for name in names]
            pixel.update_tags(**{key: _text(note) for key, note in notes.items()})
            if place.is_point:
                pixel.update_tags(AREA_OR_POINT="Point")
        with tifffile.TiffFile(io.BytesIO(memory.read())) as tiff:
            return [_as_extra(tag) for tag in tiff.pages.first.tags if tag.code >= _FIRST_GDAL_TAG]


def _as_extra(tag: tifffile.TiffTag) -> tuple[object, ...]:
    """tifffile pads the text that it has stripped with nulls, of which GDAL would warn."""
    code, dtype, count, value, is_once = tag.astuple()
    if dtype == tifffile.DATATYPE.ASCII:
        value = value.rstrip(b"\0") + b"\0"
        count = len(value)
    return code, dtype, count, value, is_once


def _text(name: str) -> str:
    """Without the characters that XML cannot hold."""
    text = name.encode(errors="replace").decode()
    return "".join(letter if letter >= " " else "?" for letter in text)


def _stored_grid(orientation: int, height: int, width: int) -> Affine:
    """From a position in the upright image to that in the stored one, which GDAL places."""
    is_turned = orientation in TRANSPOSED
    rows, cols = (width, height) if is_turned else (height, width)
    grid = Affine.identity()
    if orientation in MIRRORED:
        grid = Affine.translation(cols, 0) @ Affine.scale(-1, 1) @ grid
    if orientation in UPSIDE_DOWN:
        grid = Affine.translation(0, rows) @ Affine.scale(1, -1) @ grid
    return Affine.permutation() @ grid if is_turned else grid
