"""What a file marks as missing counts nowhere."""

from pathlib import Path

import numpy as np
import pytest
import rasterio
import rasterio.shutil
import tifffile
from helpers import PLACE, assert_reads, labelled_tiles, photo, read_csv, write_raster
from PIL import Image

import fastex

pytestmark = pytest.mark.usefixtures("in_scratch")

RGB = photo("astronaut")[100:164, 200:264] | 1
GREY = RGB[..., 0]
OUTSIDE = np.hypot(*(np.indices(GREY.shape) - 31.5)) > 28
ALPHA = np.uint8(~OUTSIDE * 255)


def test_nodata_is_as_nan_in_every_command_and_estimator(cli):
    for number, (tile, label) in enumerate(zip(*labelled_tiles(3), strict=True)):
        for root, blank, nodata in [("declared", -9999, -9999), ("nan", np.nan, None)]:
            Path(root, label).mkdir(parents=True, exist_ok=True)
            pixels = np.where(np.arange(64) < 9 + number, blank, tile.astype("f4"))
            write_raster(f"{root}/{label}/{number}.tif", pixels, nodata=nodata)

    def results(root):
        paths = fastex.load_folder(root).paths
        cli("train", root, "-o", "model", "--features", "table")
        cli("index", root, "-o", f"{root}.index", "--features", "table")
        cli("extract", root, "-o", "table.npz")
        cli("map", paths[0], "-o", "map.npy", "--window", 32)
        cli("search", f"{root}.index", paths[0], "--report", "page.html")
        predictions = cli("predict", "model", root, "--json").json["predictions"]
        return [
            [row["confidence"] for row in predictions],
            fastex.load(f"{root}.index").vectors_,
            np.load("table.npz")["features"],
            np.load("map.npy"),
            Path("page.html").read_text().split("base64,")[1].partition('"')[0],
            fastex.TextureEmbedding(n_gaussians=2).fit_transform(paths),
            fastex.haralick(fastex.read_image(paths[0])),
            fastex.region_features(paths[0], np.ones((64, 64), int)),
            fastex.load("model").segment(paths[0], window=32),
        ]

    np.testing.assert_equal(results("declared"), results("nan"))


def test_nodata_is_of_the_stored_values():
    values = np.where(OUTSIDE, np.uint8(0), GREY)
    colours = np.random.default_rng(0).integers(0, 256, (256, 3), np.uint8)
    write_raster("palette.tif", values, colours=colours, nodata=0, photometric="palette")
    assert_reads("palette.tif", colours[values], OUTSIDE)
    write_raster("scan.tif", values, nodata=0, photometric="miniswhite")
    assert_reads("scan.tif", 255 - values, OUTSIDE)
    nibbles = np.where(OUTSIDE, np.uint8(15), GREY // 18)
    write_raster("shallow.tif", nibbles, nodata=15, nbits=4)
    assert_reads("shallow.tif", nibbles * 17, OUTSIDE)


@pytest.mark.parametrize("nodata", [float(np.finfo("f4").min), -3.40282e38, np.nan])
def test_sparse_tiles(nodata):
    profile = {"width": 64, "height": 64, "count": 1, "dtype": "float32", "nodata": nodata}
    tiling = {"tiled": True, "blockxsize": 32, "blockysize": 32, "sparse_ok": True}
    with rasterio.open("a.tif", "w", **profile, **tiling, **PLACE) as file:
        file.write(GREY[:32].astype("f4"), 1, window=((0, 32), (0, 64)))
    assert_reads("a.tif", GREY.astype("f4"), np.indices(GREY.shape)[0] >= 32)


def test_lerc_keeps_its_nan():
    values = np.where(OUTSIDE, np.nan, GREY).astype("f4")
    assert_reads(write_raster("a.tif", values, compress="lerc"), values)
    assert_reads(write_raster("a.tif", values, compress="lerc", nodata=np.nan), values, OUTSIDE)


@pytest.mark.parametrize("is_internal", [True, False])
def test_a_mask_page_or_file(is_internal):
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=is_internal):
        write_raster("a.tif", RGB, mask=ALPHA)
    assert Path("a.tif.msk").exists() != is_internal
    assert_reads("a.tif", RGB, OUTSIDE)
    assert_reads("a.tif", RGB[..., 2], OUTSIDE, channel=2)


def test_a_jpeg_cog_made_from_rgba():
    write_raster("rgba.tif", np.dstack([RGB, ALPHA]))
    rasterio.shutil.copy("rgba.tif", "a.tif", driver="COG", compress="jpeg", overview_count=1)
    with rasterio.open("a.tif") as file:
        assert_reads("a.tif", np.moveaxis(file.read(), 0, 2), OUTSIDE)


@pytest.mark.parametrize(("name", "driver"), [("a.png", "PNG"), ("a.jp2", "JP2OpenJPEG")])
def test_nodata_of_other_formats(name, driver):
    values = np.where(OUTSIDE, 0, GREY * np.uint16(9))
    lossless = {"reversible": True, "quality": 100} if "jp2" in name else {}
    assert_reads(write_raster(name, values, driver=driver, nodata=0, **lossless), values, OUTSIDE)


def test_a_colour_is_nodata_only_in_all_three_bands():
    values = RGB * ~OUTSIDE[..., None]
    values[32, 32, 2] = 0
    write_raster("a.tif", values, nodata=0)
    assert_reads("a.tif", values, OUTSIDE)
    assert_reads("a.tif", values, values == 0, channel="all")


@pytest.mark.parametrize("name", ["a.png", "a.webp", "a.tif", "a.tga", "a.jp2"])
def test_transparency(name):
    Image.fromarray(np.dstack([RGB, ALPHA])).save(name, lossless=True)
    assert_reads(name, RGB, OUTSIDE)
    assert_reads(name, RGB, OUTSIDE, channel="all")


@pytest.mark.parametrize("name", ["a.png", "a.gif"])
def test_a_transparent_palette_entry(name):
    colours = np.random.default_rng(0).integers(0, 256, (256, 3), np.uint8)
    picture = Image.fromarray(GREY * ~OUTSIDE)
    picture.putpalette(colours.tobytes())
    picture.save(name, transparency=0, optimize=False)
    assert_reads(name, colours[GREY], OUTSIDE)


def test_the_alpha_of_a_png_is_never_a_band():
    Image.fromarray(np.dstack([RGB, GREY * ~OUTSIDE])).save("a.png")
    assert_reads("a.png", RGB, OUTSIDE, channel="all")
    with pytest.raises(fastex.ImageError, match="no channel 3"):
        fastex.read_image("a.png", channel=3)


def test_cut_outs_are_classified_as_with_a_mask():
    model = fastex.TextureClassifier(fastex.TextureEmbedding(n_gaussians=8))
    model.fit(*labelled_tiles(6))
    tiles, truth = labelled_tiles(4, half=1)
    cut_outs = [np.dstack([*[tile * ~OUTSIDE] * 3, ALPHA]) for tile in tiles]
    for number, cut_out in enumerate(cut_outs):
        Image.fromarray(cut_out).save(f"{number}.png")
    paths = [f"{number}.png" for number in range(len(tiles))]
    expected = model.predict_proba([np.ma.array(tile, mask=OUTSIDE) for tile in tiles])
    np.testing.assert_allclose(model.predict_proba(paths), expected, atol=1e-5)
    np.testing.assert_allclose(model.predict_proba(cut_outs), expected, atol=1e-5)
    assert model.score(paths, truth) > 0.9


@pytest.mark.parametrize("colour", [[0], [200, 30, 30]])
def test_a_drawing_in_the_alpha_is_measured(cli, colour):
    for name, alpha in [("soft.png", GREY), ("hard.png", ALPHA)]:
        ink = np.full((64, 64, len(colour)), colour, np.uint8) * (alpha > 0)[..., None]
        Image.fromarray(np.dstack([ink, alpha])).save(name)
        np.testing.assert_array_equal(
            fastex.haralick(fastex.read_image(name)), fastex.haralick(alpha)
        )
    cli("extract", "soft.png", "hard.png", "-o", "table.csv")
    assert len({row["glcm_entropy"] for row in read_csv("table.csv")}) == 2


def test_a_stacks_nodata():
    pages = np.int16([GREY, np.where(OUTSIDE, -1, GREY.astype("i2"))])
    tifffile.imwrite("a.tif", pages, extratags=[(42113, "s", 0, "-1")])
    assert_reads("a.tif", np.dstack(pages), np.dstack(pages) < 0, channel="all")


def test_a_regions_size_leaves_out_missing_pixels():
    table = fastex.region_features(np.ma.array(GREY, mask=OUTSIDE), np.ones((64, 64), int))
    assert table["pixel_count"].tolist() == [np.count_nonzero(~OUTSIDE)]


@pytest.mark.filterwarnings("ignore:Dataset has no geotransform")
def test_other_marks_that_gdal_makes():
    write_raster("a.tif", RGB * ~OUTSIDE[..., None])
    with rasterio.open("a.tif", "r+") as file:
        file.update_tags(NODATA_VALUES="0 0 0")
    assert_reads("a.tif", RGB, OUTSIDE)
    assert_reads(write_raster("a.pgm", GREY * ~OUTSIDE, driver="PNM", nodata=0), GREY, OUTSIDE)
    rasterio.shutil.copy("a.tif", "a.jpg", driver="JPEG")
    Path("a.jpg.aux.xml").unlink()
    np.testing.assert_array_equal(fastex.read_image("a.jpg").mask[..., 0], OUTSIDE)
