import shutil
from pathlib import Path

import numpy as np
import pytest
import rasterio
import tifffile
import zarr
from helpers import PLACE, posix_only, read_csv, striped_mosaic, write_raster
from PIL import Image

import fastex

IMAGE, TRUTH, STROKES = striped_mosaic(0)


def save(path, pixels):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


@pytest.fixture(scope="module")
def segmenter():
    return fastex.TextureSegmenter().fit([IMAGE], [STROKES])


@pytest.fixture(autouse=True)
def _files(in_scratch, segmenter):
    """A saved `model`, and `set`: three images with their labels, and strokes on the first."""
    fastex.save(segmenter, "model")
    for seed, name in enumerate("abc"):
        image, truth, _ = striped_mosaic(seed)
        save(f"set/images/{name}.png", image)
        save(f"set/labels/{name}.png", truth)
    save("set/scribbles/a.png", STROKES)


def page(path="page.html"):
    return Path(path).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "arguments",
    [
        "set/images --scribbles set/scribbles",
        "set/images --scribbles set/scribbles/a.png",
        "set/images/a.png --scribbles set/scribbles",
        "set/images/a.png --scribbles drawn.png",
        "set",
    ],
)
def test_every_way_to_name_the_strokes_trains_the_same_model(cli, segmenter, arguments):
    save("drawn.png", STROKES)
    result = cli("train", *arguments.split(), "-o", "new", "--json").json
    assert (result["n_images"], result["classes"]) == (1, [3, 7])
    other = "set/images/b.png"
    np.testing.assert_array_equal(fastex.load("new").segment(other), segmenter.segment(other))


def test_training_says_what_it_leaves_out_and_shows_what_it_has_learnt(cli):
    save("set/scribbles/lost.png", STROKES)
    save("set/scribbles/b_strokes.png", STROKES[1:])
    save("set/scribbles/c.png", 0 * STROKES)
    arguments = "set/images --scribbles set/scribbles -o model --report page.html"
    done = cli("train", *arguments.split(), status=1)
    assert done.out.startswith("Trained on 1 image in 2 classes: 3, 7")
    lost, left_out, _, wrong_size = done.errors
    assert "lost.png" in lost
    assert "Left out 1 image with no strokes" in left_out
    assert "b.png" in wrong_size
    for caption in ("image", "strokes", "result", "where it is unsure"):
        assert f'alt="{caption}"' in page()


def test_area_fractions_are_of_the_pixels_that_count(cli, segmenter):
    write_raster("holed.tif", np.where(np.tri(64, k=-20), 0, IMAGE), nodata=0)
    write_raster("void.tif", 0 * IMAGE, nodata=0)
    arguments = "model holed.tif void.tif -o areas.csv --maps maps --report page.html --json"
    first, _ = cli("predict", *arguments.split()).json["predictions"]
    labels = segmenter.segment("holed.tif")
    share = np.mean(labels[labels != 0] == 3)
    assert first["fractions"] == pytest.approx({"3": share, "7": 1 - share})

    holed, void = read_csv("areas.csv")
    assert list(holed) == ["path", "fraction_3", "fraction_7", "pixel_count", "map"]
    assert float(holed["fraction_3"]) == pytest.approx(share)
    assert int(holed["pixel_count"]) == np.count_nonzero(np.tri(64, k=-20) == 0)
    assert (void["fraction_3"], void["pixel_count"]) == ("", "0")
    assert f"{share:.2%}" in page()
    assert f"{share:.2%}" in cli("predict", "model", "holed.tif").out
    with rasterio.open(holed["map"]) as written:
        assert (written.crs, written.transform, written.nodata) == (*PLACE.values(), 0)
        np.testing.assert_array_equal(written.read(1), labels)
    with tifffile.TiffFile(holed["map"]) as tiff:
        metadata = tiff.pages.first.tags["GDAL_METADATA"]
        assert metadata.count == len(metadata.value) + 1  # GDAL warns of a second null.


@pytest.mark.parametrize("values", [(3, 255), (3, 700), (0x0000FF, 0xFF8000), (3, 2**30)])
def test_label_images_keep_the_strokes_own_values(cli, values):
    np.save("strokes.npy", striped_mosaic(0, values=values)[2])
    cli("train", "set/images/a.png", "--scribbles", "strokes.npy", "-o", "model")
    expected = fastex.load("model").segment(IMAGE)
    assert tuple(np.unique(expected)) == values
    cli("predict", "model", "set/images/a.png", "--maps", "maps")
    (written,) = Path("maps").iterdir()
    assert written.name == ("a.png" if max(values) < 2**24 else "a.tif")
    np.testing.assert_array_equal(fastex.read_labels(written), expected)


@pytest.mark.parametrize("name", ["out.tif", "out.npy", "out.zarr", "out.png"])
def test_a_map_that_is_written_in_blocks_is_the_models_own(cli, segmenter, monkeypatch, name):
    monkeypatch.setattr("fastex.cli.writers.label_images._IN_MEMORY", 0)
    monkeypatch.setattr("fastex.cli.writers.label_images._STRIP_ROWS", 48)
    monkeypatch.setattr("fastex.maps.pixel_map._BLOCK_SIDE", 64)
    image = np.tile(IMAGE, (2, 2))[:70, :100]
    mask = ~np.tri(70, 100, k=-40, dtype=bool)
    zarr.save_array("in.zarr", image)
    np.save("mask.npy", mask)
    for _ in range(2):
        done = cli("map", "in.zarr", "--model", "model", "--mask", "mask.npy", "-o", name, "--json")
    np.testing.assert_array_equal(fastex.read_labels(name), segmenter.segment(image, mask=mask))
    assert done.json["pixel_count"] == mask.sum()


def test_a_picture_with_a_world_file_gets_a_geotiff(cli):
    Path("set/images/a.pgw").write_text("10\n0\n0\n-20\n5005\n8990\n")
    cli("predict", "model", "set/images", "--maps", "maps")
    assert sorted(path.name for path in Path("maps").iterdir()) == ["a.tif", "b.png", "c.png"]
    with rasterio.open("maps/a.tif") as written:
        assert written.transform == PLACE["transform"]
    (warning,) = cli("map", "set/images/a.png", "--model", "model", "-o", "a.png").errors
    assert "no georeferencing" in warning


def test_images_of_one_stem_each_get_their_own_map(cli, segmenter):
    names = ["x/a.png", "y/a.png", "y/a.bmp", "y/a.bmp.png", "y/b.png"]
    for seed, name in enumerate(names):
        save(name, striped_mosaic(seed)[0])
    done = cli("predict", "model", "x", "y", "x/a.png", "--maps", "maps", "--json")
    maps = {Path(row["path"]).as_posix(): row["map"] for row in done.json["predictions"]}
    assert len(set(maps.values())) == len(done.json["predictions"]) == len(names)
    assert Path(maps["x/a.png"]) == Path("maps/x/a.png")
    for name in names:
        np.testing.assert_array_equal(fastex.read_labels(maps[name]), segmenter.segment(name))


def test_maps_replace_only_maps_and_are_not_taken_for_images(cli):
    def everything():
        return {path: path.read_bytes() for path in Path("set").rglob("*.png")}

    Path("set/labels/a.png").unlink()
    before = everything()
    command = "predict", "model", "set/images", "--maps"
    assert "is not a fastex map" in cli(*command, "set/labels", status=1).errors[0]
    assert "one of the inputs" in cli(*command, "set/images", "--force", status=1).errors[0]
    assert everything() == before
    for _ in range(2):
        assert len(cli(*command, "set/images/maps", "--json").json["predictions"]) == 3


def test_a_bad_file_gets_no_map_and_the_others_are_done_once(cli, monkeypatch):
    shapes = []
    label_map = fastex.TextureSegmenter.label_map
    monkeypatch.setattr(
        fastex.TextureSegmenter,
        "label_map",
        lambda model, raster: shapes.append(raster.shape) or label_map(model, raster),
    )
    Path("set/images/b.png").write_bytes(b"not a picture")
    done = cli("predict", "model", "set/images", "--maps", "maps", "-o", "areas.csv", status=1)
    assert "b.png" in done.errors[-1]
    assert sorted(path.name for path in Path("maps").iterdir()) == ["a.png", "c.png"]
    assert len(shapes) == len(read_csv("areas.csv")) == 2


def test_the_layout_alone_decides_the_protocol(cli):
    done = cli("evaluate", "set", "--json", "--report", "page.html").json
    assert (done["is_pooled"], list(done["by_class"])) == (True, ["3", "7"])
    assert [Path(image["path"]).name for image in done["images"]] == ["b.png", "c.png"]
    assert done["mean_iou"] > 0.7
    assert [page().count(f'alt="{caption}"') for caption in ("true labels", "strokes")] == [2, 1]

    for name in "bc":
        save(f"set/scribbles/{name}.png", STROKES)
    out = cli("evaluate", "set", "--report", "page.html").out
    assert all(words in out for words in ("on its own", "mIoU", "pixel accuracy", "c.png"))
    assert page().count('alt="strokes"') == 3

    shutil.rmtree("set/scribbles")
    assert "3 folds, learning from the true labels" in cli("evaluate", "set").out


def test_evaluation_goes_on_without_a_bad_label_image(cli):
    save("set/labels/b.png", TRUTH[1:])
    done = cli("evaluate", "set", "--json", status=1)
    assert [Path(image["path"]).name for image in done.json["images"]] == ["c.png"]
    assert "b.png: has shape (64, 64), but its true labels have (63, 64)" in done.errors[0]


@posix_only
def test_names_stay_text(cli):
    name = '=<script>\x1b[2J,"é".png'
    save(name, IMAGE)
    done = cli("predict", "model", name, "-o", "areas.csv", "--maps", "@", "--report", "page.html")
    assert "\x1b" not in done.out
    assert "<script" not in page()
    (row,) = read_csv("areas.csv")
    assert (row["path"], row["map"]) == (f"./{name}", f"./@/{name}")
    assert Path(row["map"]).is_file()


def test_bands_are_chosen_in_training_and_remembered(cli, segmenter, rng):
    tifffile.imwrite("stack.tif", np.stack([rng.permutation(IMAGE), IMAGE]))
    cli("train", "stack.tif", "--scribbles", "set/scribbles/a.png", "-o", "model", "--channel", 1)
    cli("map", "stack.tif", "--model", "model", "-o", "out.npy")
    np.testing.assert_array_equal(np.load("out.npy"), segmenter.segment(IMAGE))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train set -o new --features default", "--features does not apply to a segmenter"),
        ("train set -o new --classifier svm", "--classifier does not apply to a segmenter"),
        ("train set -o new --set C=1", "--set C: no such parameter"),
        ("train set -o a.html --report a.html", "for both the model and the report"),
        ("train set -o set/scribbles/a.png --force", "is one of the inputs"),
        ("train set/images --scribbles absent -o new", "absent: No such file"),
        ("train set/images --scribbles other.png -o new", "is named after one of the images"),
        ("train set/images --scribbles set/images -o new", "holds the images themselves"),
        ("train other.png --scribbles blank.png -o new", "blank.png: has no strokes"),
        ("train other.png --scribbles lone.png -o new", "one class"),
        ("evaluate set --retrieval", "--retrieval does not apply to a segmenter"),
        ("evaluate unlabelled", "has no labels folder"),
        ("predict model set/images --maps other.png", "is a file"),
        ("map other.png --model model --window 8 -o a.tif", "--window does not apply"),
    ],
)
def test_a_mistake_says_its_cause(cli, arguments, message):
    save("other.png", STROKES)
    save("blank.png", 0 * STROKES)
    save("lone.png", STROKES % 7)
    shutil.copytree("set", "unlabelled", ignore=shutil.ignore_patterns("labels"))
    assert message in cli(*arguments.split(), status=1).errors[-1]
