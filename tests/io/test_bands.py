"""No band is dropped unasked."""

from pathlib import Path

import dask.array
import numpy as np
import pytest
import tifffile
from helpers import assert_reads, labelled_tiles, photo, read_csv, write_raster
from sklearn.pipeline import make_union

import fastex
from fastex.features.registry import FEATURES

pytestmark = pytest.mark.usefixtures("in_scratch")

RGB = photo("astronaut")[100:164, 200:264]
GRASS = photo("grass")[:64, :64]
FOUR = np.dstack([RGB, GRASS])
FIVE = np.dstack([FOUR, photo("brick")[:64, :64]])


def differing_in_the_last_band(n_bands, half=0):
    tiles, labels = labelled_tiles(5, half=half)
    common = np.dstack([photo("gravel")[:64, 64 * i :][:, :64] for i in range(n_bands - 1)])
    return [np.dstack([common, tile]) * np.uint16(40) for tile in tiles], labels


@pytest.mark.parametrize("n_bands", [2, 3, 4, 6])
@pytest.mark.parametrize(
    "options",
    [
        {"planarconfig": "contig"},
        {"planarconfig": "separate"},
        {"imagej": True, "metadata": {"axes": "CYX"}},
        {"imagej": True, "metadata": {"axes": "CYX"}, "truncate": True},
        {"ome": True, "metadata": {"axes": "CYX"}},
        {"metadata": {"axes": "CYX"}, "photometric": None},
    ],
)
@pytest.mark.filterwarnings("ignore:.*are stored as RGB")
def test_declared_channels_are_always_bands(rng, n_bands, options):
    bands = rng.integers(0, 2**16, (20, 30, n_bands), np.uint16)
    bands[..., -1] = 65535 * (bands[..., -1] > 9999)  # It looks like a mask.
    stored = bands if options.get("planarconfig") == "contig" else np.moveaxis(bands, 2, 0)
    tifffile.imwrite("a.tif", stored, **{"photometric": "minisblack"} | options)
    assert_reads("a.tif", bands)
    assert_reads("a.tif", bands[..., [1, 0]], channel=(1, 0))
    assert_reads("a.tif", bands[..., -1], channel=n_bands - 1)
    assert fastex.LBP().transform(["a.tif"]).shape == (1, 256 * n_bands)
    with pytest.raises(ValueError, match="has no channel"):
        fastex.read_image("a.tif", channel=n_bands)


@pytest.mark.parametrize("options", [{}, {"imagej": True, "metadata": {"axes": "ZYX"}}])
def test_a_stack_needs_a_channel(options):
    tifffile.imwrite("a.tif", np.moveaxis(FIVE, 2, 0), **options)
    with pytest.raises(ValueError, match=r"a\.tif: has 5 bands or pages.*channel"):
        fastex.read_image("a.tif")
    assert_reads("a.tif", FIVE, channel="all")
    assert_reads("a.tif", FIVE[..., [4]], channel=[4])


def test_near_infrared_that_gdal_tags_as_alpha(cli):
    write_raster("a.tif", FOUR)
    assert_reads("a.tif", FOUR)
    assert_reads("a.tif", GRASS, channel=3)
    for option in ([], ["--channel", "all"]):
        columns = cli("extract", "a.tif", "-o", "a.csv", "--json", *option).json["columns"]
        assert {name[:5] for name in columns} == {"band0", "band1", "band2", "band3"}


def test_a_function_decides_what_a_fourth_plane_is():
    inside = np.tri(64, dtype=bool)
    for constant in (0, 7, 255):
        padded = np.dstack([RGB, np.full_like(GRASS, constant)])
        np.testing.assert_array_equal(fastex.haralick(padded), fastex.haralick(RGB))
    alpha = np.uint8(inside * 255 - np.eye(64) * 99)
    for image in (np.dstack([RGB, alpha]), np.dstack([RGB, alpha]) / 255):
        expected = fastex.lbp_histogram(image[..., :3], mask=inside)
        np.testing.assert_array_equal(fastex.lbp_histogram(image), expected)
    spots = np.where(GRASS > 190, GRASS, 0)  # Nearly all black, but no mask.
    for fourth in (GRASS, spots):
        with pytest.raises(ValueError, match="four bands"):
            fastex.lbp(np.dstack([RGB, fourth]))
    np.testing.assert_array_equal(fastex.lbp(GRASS[..., None]), fastex.lbp(GRASS))


def test_an_estimator_decides_once():
    saturated = np.dstack([RGB, np.full_like(GRASS, 255)])
    features = fastex.LBP().fit([saturated] * 300 + [FOUR, saturated])
    assert features.transform([saturated]).shape == (1, 1024)
    features = fastex.LBP().fit([saturated])
    np.testing.assert_array_equal(features.transform([FOUR]), features.transform([RGB]))
    with pytest.raises(ValueError, match=r"X\[0\]: has 4 bands, but .* fitted on grey"):
        fastex.LBP().fit([RGB]).transform([FOUR])
    with pytest.raises(ValueError, match=r"has 3 bands, but .* fitted on 5"):
        fastex.LBP().fit([FIVE]).transform([RGB])


def test_a_wholly_clear_tile_is_empty_to_an_estimator_that_learnt_a_mask():
    features = fastex.LBP().fit([np.dstack([RGB, np.tri(64, dtype="u1") * 255])])
    with pytest.raises(ValueError, match="free of masked"):
        features.transform([np.dstack([RGB, 0 * GRASS])])
    opaque = np.dstack([RGB, np.full_like(GRASS, 255)])
    np.testing.assert_array_equal(features.transform([opaque]), features.transform([RGB]))


def test_an_array_file_may_have_its_bands_first():
    np.save("a.npy", np.moveaxis(FIVE, 2, 0))
    np.testing.assert_array_equal(fastex.read_image("a.npy", channel_axis=0), FIVE)


def test_the_fourth_plane_of_a_huge_image_is_decided_once():
    image = np.zeros((2100, 2100, 4), np.uint8)
    image[-64:, -64:] = np.dstack([RGB, np.full_like(GRASS, 255)])
    cells = fastex.texture_map(dask.array.from_array(image, (700, 700, 4)), "lbp", window=700)
    assert np.argwhere(np.isfinite(cells.compute()[..., 0])).tolist() == [[2, 2]]


@pytest.mark.parametrize("n_bands", [2, 4, 5])
@pytest.mark.parametrize("features", ["default", "lbp", "table"])
def test_classes_that_differ_only_in_the_last_band(n_bands, features):
    if features == "default":
        features = fastex.TextureEmbedding(n_gaussians=4)
    model = fastex.TextureClassifier(features).fit(*differing_in_the_last_band(n_bands))
    fastex.save(model, "model")
    images, labels = differing_in_the_last_band(n_bands, half=1)
    assert fastex.load("model").score(images, labels) > 0.85
    mosaic = np.hstack(images[::5])
    assert fastex.load("model").segment(mosaic, window=64).tolist() == [labels[::5]]


@pytest.mark.parametrize("name", [name for name in FEATURES if name != "default"])
def test_bands_lie_side_by_side(name):
    def parts(features, image):
        regions = fastex.region_features(image, np.tri(64, dtype=int), features.fit([image]))
        cells = fastex.texture_map(image, features, window=40, step=24)
        return features.transform([image]), cells, np.array([*regions.values()][2:]).T

    features = FEATURES[name](channel=(4, 1))
    alone = [parts(FEATURES[name](), FIVE[..., band]) for band in (4, 1)]
    for actual, *expected in zip(parts(features, FIVE), *alone, strict=True):
        np.testing.assert_array_equal(actual, np.concatenate(expected, axis=-1))
    names = features.get_feature_names_out()
    assert (names[0][:6], names[-1][:6]) == ("band4_", "band1_")


def test_rgb_is_one_picture_unless_channel_is_given():
    assert fastex.LBP().transform([RGB]).shape == (1, 256)
    assert fastex.LBP(channel="all").transform([RGB]).shape == (1, 768)
    features = fastex.GLCM().fit([FIVE]).fit([RGB])
    np.testing.assert_array_equal(features.transform([RGB]), fastex.GLCM().fit_transform([RGB]))


def test_channel_axis(cli):
    images, labels = differing_in_the_last_band(5)
    first = np.moveaxis(images, 3, 1)
    last, moved = (
        fastex.TextureClassifier("lbp", channel=[0, 4], channel_axis=axis).fit(X, labels)
        for axis, X in [(-1, images), (0, first)]
    )
    np.testing.assert_array_equal(moved.predict_proba(first), last.predict_proba(images))
    assert moved.segment(first[0], window=64) == last.segment(images[0], window=64)
    index = fastex.TextureIndex("lbp", channel_axis=0).fit(first)
    assert index.search(first[[7]], 1)[1].tolist() == [[7]]
    regions = np.ones((64, 64), int)
    np.testing.assert_equal(
        fastex.region_features(first[0], regions, channel=4, channel_axis=0),
        fastex.region_features(images[0][..., 4], regions),
    )
    expected = fastex.texture_map(images[0], "lbp", window=32)
    lazy = fastex.texture_map(dask.array.from_array(first[0], 20), "lbp", window=32, channel_axis=0)
    np.testing.assert_array_equal(lazy.compute(), expected)
    np.save("a.npy", first[0])
    cli("map", "a.npy", "-o", "b.npy", "--features", "lbp", "--window", 32, "--channel-axis", 0)
    np.testing.assert_array_equal(np.load("b.npy"), expected)


def test_bands_first_by_mistake_names_channel_axis():
    model = fastex.TextureClassifier("lbp", channel=0).fit(*labelled_tiles(2))
    with pytest.raises(ValueError, match="channel_axis=0"):
        model.segment(np.moveaxis(RGB, 2, 0), window=32)
    with pytest.raises(ValueError, match="channel_axis=0"):
        fastex.LBP().transform([np.moveaxis(FIVE, 2, 0)])


def test_another_librarys_transformer_gets_every_band():
    union = make_union(fastex.LBP(mapping="riu2"), fastex.GLCM())
    cells = fastex.texture_map(FIVE, union, window=64)
    np.testing.assert_array_equal(cells[0], union.fit_transform([FIVE]))


def test_commands_on_multi_band_files(cli):
    for number, (image, label) in enumerate(zip(*differing_in_the_last_band(3), strict=True)):
        Path("data", label).mkdir(parents=True, exist_ok=True)
        write_raster(f"data/{label}/{number}.tif", image)
    options = "--features", "lbp", "--channel", "0,2"
    assert cli("evaluate", "data", *options, "--json").json["accuracy"] > 0.85
    cli("train", "data", "-o", "model", *options)
    assert cli("predict", "model", "data/moon", "--json").json["predictions"][0]["label"] == "moon"
    cli("map", "data/moon/12.tif", "--model", "model", "--window", 64, "-o", "map.png")
    cli("extract", "data", "--model", "model", "-o", "table.csv")
    assert list(read_csv("table.csv")[0])[-1] == "band2_lbp_p8_r1_255"
    cli("index", "data", "-o", "index", "--features", "lbp")
    cli("search", "index", "data/moon/12.tif", "-k", 3, "--report", "page.html")
    assert Path("page.html").read_text().count("data:image/jpeg") == 4
    assert "--channel must" in cli("predict", "model", "data", "--channel", "x", status=1).errors[0]


@pytest.mark.parametrize("channel", [-1, "red", [], (0, 0), 1.0, True, [0, None]])
def test_a_bad_channel(channel):
    with pytest.raises(ValueError, match="channel"):
        fastex.LBP(channel=channel).transform([RGB])


@pytest.mark.parametrize("options", [{}, {"metadata": {"axes": "YXC"}}])
def test_a_bands_last_array_that_tifffile_saved_as_pages(options):
    tifffile.imwrite("a.tif", FIVE, **options)
    assert_reads("a.tif", FIVE)


def test_a_high_nodata_value_is_not_opaque():
    tile = FOUR.clip(0, 254)
    tile[6:] = 255
    assert_reads(write_raster("a.tif", tile, nodata=255), tile, tile == 255)


def test_two_bands_of_a_jpeg_2000():
    write_raster("a.jp2", FIVE[..., 3:], driver="JP2OpenJPEG", reversible=True, quality=100)
    assert_reads("a.jp2", FIVE[..., 3:])


def test_one_multi_band_array_is_not_a_sequence_of_images():
    for X, axis in [(FIVE, -1), (np.moveaxis(FIVE, 2, 0), 0)]:
        with pytest.raises(ValueError, match="one image"):
            fastex.LBP(channel_axis=axis).fit(X)


def test_columns_are_named_for_the_bands_that_were_measured():
    features = fastex.LBP(channel=(0, 1)).fit([FIVE])
    table = fastex.region_features(FIVE, np.ones((64, 64), int), features, channel=(3, 4))
    assert list(table)[2].startswith("band3_")
