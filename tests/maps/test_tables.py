"""A row of a table depends on its own pixels alone, and a fitted range is never passed quietly."""

import numpy as np
import pytest
import tifffile
from helpers import photo, read_csv

import fastex

pytestmark = pytest.mark.usefixtures("in_scratch")

CELL = photo("grass")[:48, :48].astype(np.uint16) * 8
TWO_CELLS = np.repeat([[1, 2]], 48, axis=1).repeat(48, axis=0)
WHOLE = np.ones(CELL.shape, int)


def first_row(image, labels=WHOLE, features="table"):
    return {
        name: column[0] for name, column in fastex.region_features(image, labels, features).items()
    }


@pytest.mark.parametrize("features", ["table", "glcm", "ltp", "clbp", fastex.GLCM(average=False)])
@pytest.mark.parametrize("cell", [CELL, CELL / 7, np.uint8(CELL // 40)], ids=["u2", "f8", "u1"])
def test_a_neighbour_changes_nothing(cli, features, cell):
    alone = first_row(cell, features=features)
    assert first_row(np.hstack([cell, cell * 5]), TWO_CELLS, features) == alone
    if isinstance(features, str):
        tifffile.imwrite("a.tif", cell)
        tifffile.imwrite("b.tif", CELL * np.float32(99))
        cli("extract", "a.tif", "b.tif", "-o", "table.csv", "--features", features)
        row = read_csv("table.csv")[0]
        assert {name: np.float32(row[name]) for name in list(alone)[2:]}.items() <= alone.items()


def test_a_row_gives_its_range_and_its_contrast_in_stored_units():
    faint, strong = first_row(CELL + 5000), first_row(CELL * 20)
    assert faint["glcm_contrast"] == strong["glcm_contrast"]
    assert strong["glcm_contrast_stored"] == pytest.approx(400 * faint["glcm_contrast_stored"])
    level = (faint["glcm_range_high"] - faint["glcm_range_low"]) / 32
    assert faint["glcm_contrast_stored"] == pytest.approx(faint["glcm_contrast"] * level**2, 0.05)
    assert faint["glcm_range_low"] == pytest.approx(5000 + np.percentile(CELL, 0.3), abs=30)


def test_eight_and_sixteen_bits_agree_given_their_full_ranges():
    shallow = photo("moon")[:48, :48]
    row = first_row(shallow)
    assert (row["glcm_range_low"], row["glcm_range_high"]) == (0, 255)
    deep = first_row(shallow * np.uint16(257), features=fastex.TextureTable(value_range=(0, 65535)))
    assert deep.items() <= row.items()


@pytest.mark.parametrize(("dtype", "value"), [("u2", 65535), ("f4", -3.4e38), ("f4", 1e6)])
def test_a_wild_pixel_changes_little(dtype, value):
    image = CELL.astype(dtype)
    image[9, 9] = value
    for name in ("glcm_contrast", "glcm_contrast_stored", "glcm_range_high"):
        assert first_row(image)[name] == pytest.approx(first_row(CELL)[name], 0.02)


@pytest.mark.parametrize("image", [CELL + 3000, CELL * 30, CELL // 30])
def test_a_fitted_range_refuses_an_image_outside_it(cli, image):
    tifffile.imwrite("a.tif", CELL + 100)
    tifffile.imwrite("b.tif", image + 20)
    cli("extract", "a.tif", "-o", "table.csv", "--model", "model")
    done = cli("extract", "a.tif", "b.tif", "-o", "table.csv", "--model", "model", status=1)
    low, high = fastex.load("model").glcm_.value_range_ * 65535
    assert f"b.tif: has values from {image.min() + 20} to {image.max() + 20}" in done.errors[0]
    assert f"range of {low:.0f} to {high:.0f}" in done.errors[0]
    assert len(read_csv("table.csv")) == 1
    with pytest.raises(ValueError, match="wholly outside"):
        first_row(image + 20, features=fastex.load("model"))


def test_only_tables_refuse_and_one_region_outside_is_nan():
    features, image = fastex.GLCM().fit([CELL]), np.hstack([CELL, CELL + 3000])
    contrasts = fastex.region_features(image, TWO_CELLS, features)["glcm_contrast"]
    assert np.isnan(contrasts).tolist() == [False, True]
    assert features.transform([CELL + 3000])[0, 1] == 0
    assert fastex.texture_map(CELL + 3000, features, window=48)[0, 0, 1] == 0


@pytest.mark.parametrize(
    ("features", "name"), [("ltp", "ltp_own_threshold"), ("glcm", "glcm_contrast_stored")]
)
def test_a_hot_pixel_in_a_tiny_region(features, name):
    image, labels = CELL[:7, :7].copy(), WHOLE[:7, :7]
    image[1, 1] = 65535
    expected = first_row(CELL[:7, :7], labels, features)[name]
    assert first_row(image, labels, features)[name] == pytest.approx(expected, 0.2)


def test_another_files_fourth_plane_never_unmasks_a_row(cli):
    rgb = photo("astronaut")[:48, :48]
    tifffile.imwrite("cut-out.tif", np.dstack([rgb, np.tri(48, dtype="u1") * 255]))
    tifffile.imwrite("infrared.tif", np.dstack([rgb, np.uint8(CELL // 8)]))
    tifffile.imwrite("saturated.tif", np.dstack([rgb, np.full_like(rgb[..., 0], 255)]))
    names = "cut-out.tif", "infrared.tif", "saturated.tif"
    (line,) = cli("extract", *names, "-o", "table.csv", status=1).errors
    assert "cut-out.tif: has 3 bands" in line


def test_the_band_that_is_out_of_range_is_named():
    features = fastex.GLCM(channel=(0, 4)).fit([np.dstack([CELL] * 5)])
    with pytest.raises(ValueError, match="in band 4 has values"):
        first_row(np.dstack([CELL] * 4 + [CELL + 3000]), features=features)
