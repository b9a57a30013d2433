from pathlib import Path

import numpy as np
import pytest
import rasterio
import tifffile
import zarr
from helpers import CLASSES, labelled_tiles, photo, write_raster
from PIL import Image
from rasterio.control import GroundControlPoint

import fastex
from fastex.features.feature_model import FeatureModel

RIU2 = "--features", "lbp", "--set", "mapping=riu2", "--window", 32, "--step", 8


pytestmark = pytest.mark.usefixtures("in_scratch")


def expected(image, **options):
    return fastex.texture_map(image, fastex.LBP(mapping="riu2"), window=32, step=8, **options)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"tile": (48, 64), "compression": "zlib"},
        {"planarconfig": "separate", "rowsperstrip": 9, "compression": "lzw"},
        {"tile": (48, 64), "compression": "png"},  # GDAL lacks it.
    ],
)
def test_large_tiffs_are_read_in_pieces(cli, monkeypatch, options):
    monkeypatch.setattr("fastex.io.formats.tiff_planes._WHOLE_BYTES", 0)
    monkeypatch.setattr("fastex.io.formats.tiff.MAX_SAMPLES", 1000)
    monkeypatch.setattr("fastex.cli.writers.maps._IN_MEMORY", 1000)
    image = photo("astronaut")[:150, :200]
    stored = image.transpose(2, 0, 1) if "planarconfig" in options else image
    tifffile.imwrite("in.tif", stored, photometric="rgb", **options)
    cli("map", "in.tif", "-o", "out.npy", *RIU2, "--channel", 1)
    np.testing.assert_array_equal(np.load("out.npy"), expected(image[..., 1]))


def test_a_plane_of_a_large_stack_is_read_in_pieces(cli, monkeypatch):
    monkeypatch.setattr("fastex.io.formats.tiff_planes._WHOLE_BYTES", 0)
    monkeypatch.setattr("fastex.io.formats.tiff.MAX_SAMPLES", 1000)
    pages = np.array([photo(name)[:90, :70] for name in ("brick", "grass")], ">u2")
    tifffile.imwrite("in.tif", pages, byteorder=">")
    cli("map", "in.tif", "-o", "out.npy", *RIU2, "--channel", 1)
    np.testing.assert_array_equal(np.load("out.npy"), expected(pages[1]))


def test_zarr_npy_and_masks(cli):
    image, mask = photo("grass")[:100, :100], np.tri(100, dtype=bool)
    zarr.save_array("in.zarr", image)
    np.save("mask.npy", mask)
    for _ in range(2):
        cli("map", "in.zarr", "-o", "out.zarr", "--mask", "mask.npy", *RIU2)
    np.testing.assert_array_equal(zarr.open("out.zarr")[:], expected(image, mask=mask))
    assert "not a fastex map" in cli("map", "mask.npy", "-o", "in.zarr", *RIU2, status=1).errors[0]
    assert (
        "inside an input" in cli("map", "in.zarr", "-o", "in.zarr/a.npy", *RIU2, status=1).errors[0]
    )


@pytest.mark.parametrize(("raster_type", "shift"), [(1, 12), (2, 15.5)])
def test_a_geotiffs_map_lies_over_it(cli, raster_type, shift):
    image = photo("grass")[:100, :100].astype(np.int16)
    image[:40, :40] = -9999
    keys = 1, 1, 0, 2, 1025, 0, 1, raster_type, 3072, 0, 1, 32633
    tags = [
        (33550, "d", 3, (10, 20, 0)),
        (33922, "d", 6, (0, 0, 0, 5000, 9000, 0)),
        (34735, "H", 12, keys),
        (42113, "s", 0, "-9999"),
    ]
    tifffile.imwrite("in.tif", image, extratags=tags)
    cli("map", "in.tif", "-o", "out.tif", *RIU2)
    with tifffile.TiffFile("out.tif") as tiff:
        tags = tiff.pages.first.tags
        np.testing.assert_array_equal(tiff.asarray(), expected(image, mask=image >= 0))
        assert tags[33550].value == (80, 160, 0)
        assert tags[33922].value == (0, 0, 0, 5000 + 10 * shift, 9000 - 20 * shift, 0)
    with rasterio.open("out.tif") as out:
        assert (out.crs, out.descriptions[9]) == ("EPSG:32633", "lbp_p8_r1_9")
        assert np.isnan(out.nodata)


@pytest.mark.parametrize(
    ("name", "world"),
    [("a.png", "a.pgw"), ("a.tif", "a.tfw"), ("a.jpg", "a.jgw"), ("a.bmp", "a.wld")],
)
def test_a_world_file_places_the_map(cli, name, world):
    Image.fromarray(photo("grass")[:64, :64]).save(name)
    Path(world).write_text("10\r\n0\r\n0\r\n-20\r\n5005\r\n8990\r\n")
    Path("a.prj").write_text(rasterio.CRS.from_epsg(32633).to_wkt())
    cli("map", name, "-o", "out.tif", *RIU2)
    with rasterio.open("out.tif") as out:
        assert (out.xy(0, 0), out.res) == ((5000 + 160, 9000 - 320), (80, 160))
        assert out.crs == "EPSG:32633"


@pytest.mark.parametrize("orientation", range(1, 9))
def test_the_map_of_a_turned_picture_lies_over_it(cli, orientation):
    image = np.zeros((64, 96), np.uint8)
    image[:32, 64:] = photo("grass")[:32, :32]
    tifffile.imwrite("a.tif", image, extratags=[(274, "H", 1, orientation)])
    Path("a.tfw").write_text("1\n0\n0\n-1\n100.5\n199.5\n")
    cli("map", "a.tif", "-o", "out.tif", "--window", 32)
    with rasterio.open("out.tif") as out:
        contrast = out.read(1)
        assert out.xy(*np.unravel_index(contrast.argmax(), contrast.shape)) == (180, 184)


def test_control_points_move_with_the_map(cli):
    points = [
        GroundControlPoint(row, col, col, -row) for row, col in [(12, 12), (12, 52), (60, 20)]
    ]
    write_raster("a.tif", photo("grass")[:64, :64], transform=None, gcps=points)
    cli("map", "a.tif", "-o", "out.tif", *RIU2)
    with rasterio.open("out.tif") as out:
        assert [(point.row, point.col, point.x) for point in out.gcps[0]] == [
            (0, 0, 12),
            (0, 5, 52),
            (6, 1, 20),
        ]


def test_nodata_takes_the_place_of_the_files_own(cli):
    image = photo("grass")[:64, :64].astype(np.int16)
    image[:20], image[50:] = -1, -2
    write_raster("a.tif", image, nodata=-1)
    cli("map", "a.tif", "-o", "out.npy", *RIU2, "--nodata", -2)
    np.testing.assert_array_equal(np.load("out.npy"), expected(image, mask=image != -2))


def test_label_maps_and_pictures(cli, classifier):
    fastex.save(classifier, "model")
    Image.fromarray(np.hstack(labelled_tiles(1, half=1)[0])).save("in.png")
    for name in ("out.npy", "out.tif", "out.png"):
        cli("map", "in.png", "-o", name, "--model", "model", "--window", 64)
    assert np.load("out.npy").tolist() == [CLASSES]
    assert tifffile.imread("out.tif").tolist() == [[0, 1, 2]]
    picture = fastex.read_image("out.png").astype(int)
    assert picture[30, 30, 2] > picture[30, 30, 0] < 256
    assert picture[30, 90, 0] > picture[30, 90, 2]
    cli("map", "in.png", "-o", "features.png", "--window", 16)
    assert (
        "one of the inputs"
        in cli("map", "in.png", "-o", "in.png", "--window", 9, status=1).errors[0]
    )
    assert (
        "smaller than the window"
        in cli("map", "in.png", "-o", "a.npy", "--window", 99, status=1).errors[0]
    )


def test_any_model_that_gives_classes_is_mapped(cli, classifier, monkeypatch):
    class NoClassifier(FeatureModel):
        classes_ = np.char.upper(classifier.classes_)
        features_ = classifier.features_

        def class_map(self, raster, window, step):
            return classifier.class_map(raster, window, step)

        def labels_of(self, numbers):
            return self.classes_[numbers.astype(int)]

    monkeypatch.setattr("fastex.cli.commands.map.load", lambda path: NoClassifier())
    np.save("a.npy", photo("moon")[:64, :128])
    result = cli("map", "a.npy", "--model", "m", "--window", 64, "-o", "b.npy", "--json")
    assert result.json["classes"] == ["BRICK", "GRASS", "MOON"]
    labels = classifier.segment("a.npy", window=64)
    np.testing.assert_array_equal(np.load("b.npy"), np.char.upper(labels))
