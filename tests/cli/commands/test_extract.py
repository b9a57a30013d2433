import shutil

import numpy as np
import pytest
import tifffile
from helpers import photo, read_csv
from PIL import Image

import fastex


@pytest.fixture(autouse=True)
def _beside_the_folder(folder, monkeypatch):
    monkeypatch.chdir(folder.parent)


def test_csv_and_npz_hold_the_transformers_values(cli, tmp_path):
    for name in ("table.csv", "table.npz"):
        cli("extract", "textures", "-o", name)
    rows, arrays = read_csv(tmp_path / "table.csv"), np.load("table.npz")
    expected = arrays["features"]
    features = fastex.TextureTable(value_range=(0, 255))
    np.testing.assert_array_equal(expected[:, :16], features.fit_transform(arrays["paths"]))
    np.testing.assert_array_equal(
        np.float32([[row[c] for c in arrays["columns"]] for row in rows]), expected
    )


def test_a_saved_model_makes_batches_comparable(cli):
    cli("extract", "textures", "-o", "all.npz", "--model", "model")
    cli("extract", "textures/moon", "-o", "some.npz", "--model", "model")
    np.testing.assert_array_equal(
        np.load("some.npz")["features"], np.load("all.npz")["features"][16:]
    )
    (line,) = cli(
        "extract", "textures", "-o", "a.npz", "--model", "model", "--features", "lbp", status=1
    ).errors
    assert "other features" in line


def test_a_messy_folder_gives_the_clean_ones_table(cli, folder, tmp_path):
    cli("extract", "textures", "-o", "clean.npz", "--model", "clean")
    paths = fastex.load_folder(folder).paths
    tifffile.imwrite(paths[0].with_suffix(".TIF"), fastex.read_image(paths[0]) * np.uint16(257))
    paths[0].unlink()
    Image.open(paths[1]).convert("RGB").save(paths[1])
    paths[2].rename(paths[2].with_name("02 é 木.PNG"))
    for name in ("._03.png", "Thumbs.db", "README.txt"):
        (folder / "brick" / name).write_text("not a picture")
    (folder / "moon/zz.heic").write_text("a format that is not supported")
    _, line = cli("extract", "textures", "-o", "messy.npz", "--model", "messy", status=1).errors
    assert "zz.heic" in line
    np.testing.assert_allclose(
        np.load("messy.npz")["features"], np.load("clean.npz")["features"], rtol=1e-6
    )


def test_a_name_is_never_a_formula(cli, tmp_path):
    shutil.copy("textures/moon/16.png", "=1+1.png")
    cli("extract", "=1+1.png", "-o", "table.csv")
    assert read_csv(tmp_path / "table.csv")[0]["path"] == "./=1+1.png"


def test_a_row_for_each_region(cli, tmp_path):
    labels = np.zeros((64, 64), np.uint8)
    labels[:30], labels[40, 40] = 1, 9
    (tmp_path / "masks").mkdir()
    picture = Image.fromarray(labels)
    picture.putpalette(bytes(range(255, -1, -1)) * 3)
    picture.save("masks/16.png")
    tifffile.imwrite("masks/17.tif", labels * np.uint16(300))
    images = [f"textures/moon/{number}.png" for number in (16, 17, 18)]
    (line,) = cli("extract", *images, "--masks", "masks", "-o", "table.csv", status=1).errors
    assert "18.png: has no mask" in line
    rows = [
        (row["label"], row["pixel_count"], row["glcm_contrast"] == "nan")
        for row in read_csv(tmp_path / "table.csv")
    ]
    assert rows == [
        ("1", "1920", False),
        ("9", "1", True),
        ("300", "1920", False),
        ("2700", "1", True),
    ]


def test_every_band_on_its_own(cli):
    bands = np.array([photo("grass")[:40, :40], photo("moon")[:40, :40]], np.uint16)
    tifffile.imwrite("stack.tif", bands, photometric="minisblack")
    assert "--channel" in cli("extract", "stack.tif", "-o", "a.npz", status=1).errors[0]
    options = "--channel", "all", "--model", "model", "--json"
    columns = cli("extract", "stack.tif", "-o", "a.npz", *options).json["columns"]
    assert (columns[0], columns[16]) == ("band0_glcm_contrast", "band1_glcm_contrast")
    expected = np.hstack([fastex.TextureTable().fit_transform([band]) for band in bands])
    np.testing.assert_array_equal(np.load("a.npz")["features"], expected)


def test_a_mask_serves_only_its_own_subfolder(cli, folder, tmp_path):
    shutil.copy(folder / "moon/16.png", folder / "brick/16.png")
    (tmp_path / "masks/moon").mkdir(parents=True)
    Image.new("L", (64, 64), 1).save("masks/moon/16.png")
    images = "textures/brick/16.png", "textures/moon/16.png"
    (line,) = cli("extract", *images, "--masks", "masks", "-o", "a.npz", status=1).errors
    assert "brick" in line
    assert len(np.load("a.npz")["features"]) == 1


def test_a_file_on_another_scale_is_named_and_the_rest_is_done(cli):
    tifffile.imwrite("textures/moon/float.tif", photo("moon").astype("f4"))
    line = cli("extract", "textures", "-o", "a.npz", "--model", "model", status=1).errors[-1]
    assert "float.tif: is float32 of range 0–255" in line
    assert len(np.load("a.npz")["features"]) == 24
