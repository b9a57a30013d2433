"""Whatever rasterio, tifffile and Pillow write is read back, whole and in windows."""

import numpy as np
import pytest
import tifffile
from helpers import assert_reads, write_raster
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from fastex.io.bands import select
from fastex.io.formats import tiff_planes
from fastex.io.reading import open_source

DTYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "f4", "f8"]


@st.composite
def rasters(draw, dtypes=DTYPES, counts=(1, 2, 3, 4, 5, 13)):
    """(H, W, bands) of values from 1 to 119, and a place for missing pixels."""
    generator = np.random.default_rng(draw(st.integers(0, 2**16)))
    shape = draw(st.integers(5, 70)), draw(st.integers(5, 70)), draw(st.sampled_from(counts))
    values = generator.integers(1, 120, shape).astype(draw(st.sampled_from(dtypes)))
    return values, generator.random(shape[:2]) < 0.2


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("files")


def assert_reads_windows(path, values, missing):
    box = np.s_[2:40, 3:]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tiff_planes, "_WHOLE_BYTES", 0)
        with open_source(path, in_pieces=True) as source:
            piece, hidden = select(source, "all").read(source, box)
            np.testing.assert_array_equal(piece, values[box])
    assert (missing[box] == (False if hidden is None else hidden)).all()


@settings(max_examples=80)
@given(
    rasters(),
    st.sampled_from(["none", "lzw", "deflate", "zstd", "packbits", "lerc"]),
    st.booleans(),
    st.sampled_from(["pixel", "band"]),
    st.sampled_from([None, 0, 127, "mask"]),
)
def test_files_from_rasterio(scratch, raster, compress, tiled, interleave, marker):
    values, missing = raster
    options = {"compress": compress, "tiled": tiled, "interleave": interleave}
    options |= {"blockxsize": 16, "blockysize": 32}
    if marker == "mask":
        options["mask"] = ~missing
    elif marker is not None:
        values[missing], options["nodata"] = marker, marker
    path = write_raster(scratch / "a.tif", values, **options)
    missing = np.broadcast_to((missing & (marker is not None))[..., None], values.shape)
    assert_reads(path, values, missing, channel="all")
    assert_reads(path, values[..., -1], missing[..., -1], channel=values.shape[2] - 1)
    assert_reads(
        path, *((values, missing) if values.shape[2] > 1 else (values[..., 0], missing[..., 0]))
    )
    assert_reads_windows(path, values, missing)


@settings(max_examples=80)
@given(
    rasters([*DTYPES, "f2", "u8"]),
    st.sampled_from([None, "zlib", "lzw", "zstd"]),
    st.sampled_from([None, (16, 32)]),
    st.sampled_from(["contig", "separate", "pages", "ome"]),
    st.sampled_from("<>"),
    st.booleans(),
)
def test_files_from_tifffile(scratch, raster, compression, tile, layout, byteorder, has_nodata):
    values, missing = raster
    options = {"compression": compression, "tile": tile, "byteorder": byteorder}
    if has_nodata:
        values[missing], options["extratags"] = 0, [(42113, "s", 0, "0")]
    stored = values if layout == "contig" else np.moveaxis(values, 2, 0)
    if values.shape[2] == 1:
        stored = values[..., 0]
    elif layout in ("contig", "separate"):
        options["planarconfig"] = layout
    elif layout == "ome" and values.dtype.char not in "eL":
        options |= {"ome": True, "metadata": {"axes": "CYX"}}
    tifffile.imwrite(scratch / "a.tif", stored, photometric="minisblack", **options)
    assert_reads(scratch / "a.tif", values, values == 0, channel="all")
    assert_reads_windows(scratch / "a.tif", values, values == 0)


@given(
    rasters(["u1"], (1, 3)) | rasters(["u2"], (1,)),
    st.sampled_from(["png", "tif", "jp2"]),
    st.sampled_from(["raw", "tiff_lzw", "tiff_adobe_deflate"]),
    st.booleans(),
)
def test_files_from_pillow(scratch, raster, suffix, compression, has_alpha):
    values, missing = raster
    has_alpha &= values.dtype == np.uint8
    stored = np.dstack([values, np.uint8(~missing * 255)]) if has_alpha else values
    Image.fromarray(stored.squeeze()).save(scratch / f"a.{suffix}", compression=compression)
    assert_reads(scratch / f"a.{suffix}", values.squeeze(), missing & has_alpha)
