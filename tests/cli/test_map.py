import numpy as np
import pytest
import tifffile
import zarr
from helpers import CLASSES, labelled_tiles, photo
from PIL import Image

import fastex

RIU2 = "--features", "lbp", "--set", "mapping=riu2", "--window", 32, "--step", 8


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def expected(image, **options):
    return fastex.texture_map(image, fastex.LBP(mapping="riu2"), window=32, step=8, **options)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"tile": (48, 64), "compression": "zlib"},
        {"planarconfig": "separate", "rowsperstrip": 9, "compression": "lzw"},
    ],
)
def test_large_tiffs_are_read_in_pieces(cli, monkeypatch, options):
    monkeypatch.setattr("fastex.image.large._WHOLE_BYTES", 0)
    monkeypatch.setattr("fastex.image.large.read_image", None)
    monkeypatch.setattr("fastex.cli.map_files._IN_MEMORY", 1000)
    image = photo("astronaut")[:150, :200]
    stored = image.transpose(2, 0, 1) if "planarconfig" in options else image
    tifffile.imwrite("in.tif", stored, photometric="rgb", **options)
    cli("map", "in.tif", "-o", "out.npy", *RIU2, "--channel", 1)
    np.testing.assert_array_equal(np.load("out.npy"), expected(image[..., 1]))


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
        assert (tags[33550].value, tags[34735].value) == ((80, 160, 0), keys)
        assert tags[33922].value == (0, 0, 0, 5000 + 10 * shift, 9000 - 20 * shift, 0)
        assert 'sample="9" role="description">lbp_p8_r1_9<' in tags[42112].value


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
