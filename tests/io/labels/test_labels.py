"""Label images as people save them."""

from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from helpers import photo, read_csv, write_raster
from PIL import Image, ImageDraw
from scipy.ndimage import distance_transform_edt, gaussian_filter
from skimage.measure import label as number_pieces

import fastex
from fastex.io.labels.images import LabelImage
from fastex.io.reading import open_source

pytestmark = pytest.mark.usefixtures("in_scratch")

LABELS = np.zeros((64, 64), np.uint8)
LABELS[5:30, 5:40], LABELS[35:60, 20:60] = 1, 2
DISC = np.uint8(np.hypot(*(np.indices((64, 64)) - 31)) < 20) * 255


def assert_labels(path, expected=LABELS):
    np.testing.assert_array_equal(fastex.read_labels(path), expected)


def test_stored_values_are_never_transformed():
    tifffile.imwrite("white.tif", LABELS, photometric="miniswhite")
    assert_labels("white.tif")
    for bits in (2, 4):
        assert_labels(write_raster(f"{bits}.tif", LABELS, nbits=bits))
        assert_labels(write_raster(f"{bits}.png", LABELS, nbits=bits, driver="PNG"))
    Path("a.pgm").write_bytes(b"P5 64 64 2\n" + LABELS.tobytes())
    assert_labels("a.pgm")
    for name in ("one.png", "one.tif", "one.bmp"):
        Image.fromarray(LABELS > 0).save(name)
        assert_labels(name, LABELS > 0)
    picture = Image.fromarray(LABELS)
    picture.putpalette(bytes([9, 9, 9, 255, 0, 0, 0, 0, 0]))
    for name in ("palette.png", "palette.tif", "palette.gif"):
        picture.save(name)
        assert_labels(name)


def test_nodata_and_transparency_are_background():
    assert_labels(write_raster("a.tif", np.where(LABELS, LABELS, np.uint8(255)), nodata=255))
    assert_labels(write_raster("b.tif", np.where(LABELS, LABELS, np.nan), nodata=np.nan))
    Image.fromarray(np.dstack([np.where(LABELS, LABELS, 9), (LABELS > 0) * 255]).astype("u1")).save(
        "a.png"
    )
    assert_labels("a.png")
    Image.fromarray(np.dstack([0 * DISC, DISC])).save("strokes.png")
    assert_labels("strokes.png", DISC > 0)


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.webp", "a.jp2"])
def test_colours_are_regions(name):
    regions = LABELS + 3 * (np.indices(LABELS.shape)[0] > 61)
    colours = np.uint8([[0, 0, 0], [255, 0, 0], [0, 128, 0], [0, 0, 255]])
    Image.fromarray(colours[regions]).save(name, lossless=True)
    assert_labels(name, np.array([0, 0xFF0000, 0x008000, 0x0000FF])[regions])


def test_lossy_files_and_photos_are_refused():
    picture = Image.fromarray(LABELS * 100)
    picture.save("a.jpg")
    picture.save("a.webp")
    picture.save("a.avif")
    picture.save("a.jp2", irreversible=True)
    picture.save("cut-short.jp2", quality_layers=[20])
    picture.save("jpeg.tif", compression="jpeg")
    write_raster("webp.tif", np.dstack([LABELS] * 3), compress="webp")
    write_raster("lerc.tif", LABELS, compress="lerc", max_z_error=2)
    Path("deep.jpg").write_bytes(imagecodecs.jpeg8_encode(np.uint16(LABELS), bitspersample=12))
    for path in Path().iterdir():
        with pytest.raises(fastex.ImageError, match=f"{path}: .*lossy"):
            fastex.read_labels(path)
    Image.fromarray(photo("astronaut")).save("photo.png")
    with pytest.raises(fastex.ImageError, match="colour picture"):
        fastex.read_labels("photo.png")


@pytest.mark.parametrize("side", [32, 50, 96, 256])
@pytest.mark.parametrize("smoothing", [Image.BILINEAR, Image.BICUBIC, Image.LANCZOS])
@pytest.mark.parametrize("colour", [[1], [1, 0.5, 0]])
def test_soft_edges_are_named(side, smoothing, colour):
    pixels = np.uint8(DISC[..., None] * np.array(colour)).squeeze()
    Image.fromarray(pixels).resize((side, side), smoothing).save("a.png")
    with pytest.raises(fastex.ImageError, match=r"a\.png: .*soft edges"):
        fastex.read_labels("a.png")


def test_soft_edges_of_an_array_are_named():
    with pytest.raises(ValueError, match="soft edges"):
        fastex.region_features(DISC, gaussian_filter(DISC, 2))


def test_small_thin_and_touching_regions_are_not_soft_edges(rng):
    seeds = np.zeros((64, 64), int)
    seeds.flat[np.sort(rng.choice(seeds.size, 200, replace=False))] = np.arange(1, 201)
    cells = seeds[tuple(distance_transform_edt(seeds == 0, return_indices=True)[1])]
    lines = Image.new("L", (64, 64))
    for label in range(1, 9):
        ImageDraw.Draw(lines).line([0, 7 * label, 63, 4 * label], label)
    stripes = np.indices((64, 64))[0]
    for labels in (seeds, cells, cells * (DISC > 0), np.asarray(lines), stripes):
        assert len(fastex.region_features(DISC, labels, "lbp")["label"]) == len(
            np.unique(labels[labels > 0])
        )


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("a.png", "a_mask.png"),
        ("a.png", "a_cp_masks.tif"),
        ("a.png", "A-Labels.TIF"),
        ("a.png", "a.png.png"),
        ("a.png", "mask_a.png"),
        ("a.ome.tif", "a_Simple Segmentation.tiff"),
        ("a_img.tif", "a_masks.tif"),
        ("img001.png", "mask001.png"),
        ("a1_sat.png", "a1_mask.png"),
        ("a_roi.png", "a_roi_mask.png"),
        ("a.png", "Mask of a.tif"),
        ("a.png", "a_Object Predictions.tif"),
    ],
)
@pytest.mark.parametrize("folder", ["masks", "images"])
def test_masks_are_paired_by_their_tools_names(cli, image, mask, folder):
    if mask == "a.png.png" and folder == "images":
        mask = "a.png_mask.png"
    Path("images").mkdir()
    Path(folder).mkdir(exist_ok=True)
    for name in (image, "ab.png"):
        Image.fromarray(photo("grass")[:64, :64]).save(f"images/{name}")
    Image.fromarray(LABELS).save(f"{folder}/{mask}")
    Image.fromarray(DISC).save(f"{folder}/ab_mask.png")
    cli("extract", "images", "--masks", folder, "-o", "table.csv")
    rows = [(Path(row["path"]).name, row["label"]) for row in read_csv("table.csv")]
    assert sorted(rows) == sorted([(image, "1"), (image, "2"), ("ab.png", "255")])


def test_an_empty_label_image_with_missing_pixels_has_no_region():
    assert_labels(write_raster("a.png", DISC, driver="PNG", nodata=255), 0 * DISC)
    assert_labels(write_raster("a.tif", 0 * DISC, mask=DISC), 0 * DISC)


def test_other_ways_to_spoil_an_edge():
    Image.fromarray(DISC).resize((32, 32), Image.BOX).save("box.png")
    for quality in (75, 95):
        Image.fromarray(DISC).save("a.jpg", quality=quality)
        Image.fromarray(fastex.read_image("a.jpg")).save(f"{quality}.png")
    for name in ("box.png", "75.png", "95.png"):
        with pytest.raises(fastex.ImageError, match="soft edges"):
            fastex.read_labels(name)


def test_soft_edges_are_named_whatever_the_order_of_a_palette(rng):
    shades = np.asarray(Image.fromarray(DISC).resize((96, 96), Image.BILINEAR))
    order = np.append(0, rng.permutation(255) + 1).astype("u1")
    picture = Image.fromarray(order[shades])
    picture.putpalette(order.argsort().astype("u1").repeat(3).tobytes())
    picture.save("a.png")
    with pytest.raises(fastex.ImageError, match="soft edges"):
        fastex.read_labels("a.png")


@pytest.mark.parametrize("name", ["grass", "gravel", "moon"])
@pytest.mark.parametrize("shares", [[0.3], [0.7], [0.2, 0.5, 0.8]])
def test_the_pieces_of_a_thresholded_photo_are_not_soft_edges(name, shares):
    image = photo(name)[:128, :128]
    pieces = number_pieces(np.digitize(image, np.quantile(image, shares)))
    for labels in (pieces, pieces[20:100, 20:100]):
        tifffile.imwrite("a.tif", labels.astype("u2"))
        assert_labels("a.tif", labels)


@pytest.mark.parametrize("radius", [20, 29])
@pytest.mark.parametrize("name", ["a.png", "a.gif", "a.tif"])
def test_a_palette_whose_black_ground_is_not_index_0_is_refused(name, radius):
    picture = Image.fromarray(np.uint8(np.hypot(*(np.indices((64, 64)) - 31)) >= radius))
    picture.putpalette(bytes([255, 255, 255, 0, 0, 0]))
    picture.save(name)
    with pytest.raises(fastex.ImageError, match="index 1 of its palette"):
        fastex.read_labels(name)


def test_black_is_a_stroke_among_colours_on_a_transparent_ground():
    colours = np.uint8([[0, 0, 0, 0], [0, 0, 0, 255], [255, 0, 0, 255]])
    Image.fromarray(colours[LABELS]).save("strokes.png")
    assert_labels("strokes.png", np.array([0, 1, 0xFF0000])[LABELS])
    clipped = np.pad(1 + (LABELS > 0), 40)  # A black ground, inside a wide transparent margin.
    Image.fromarray(colours[clipped]).save("clipped.png")
    assert_labels("clipped.png", (clipped == 2) * 0xFF0000)


def test_an_inverting_table_changes_no_label():
    picture = Image.fromarray(255 - DISC)
    picture.putpalette(np.arange(255, -1, -1, dtype="u1").repeat(3).tobytes())
    picture.save("a.png")
    assert_labels("a.png", 255 - DISC)


@pytest.mark.parametrize("given", ["data", "data/images"])
@pytest.mark.parametrize("extra", ["a_labels.png", "a_seg.npy"])
def test_another_file_among_the_masks_changes_no_pair(cli, given, extra):
    for folder, pixels in [("images", photo("grass")[:64, :64]), ("masks", DISC)]:
        Path("data", folder).mkdir(parents=True)
        for name in "ab":
            Image.fromarray(pixels).save(f"data/{folder}/{name}.png")
    Image.fromarray(LABELS).save(f"data/masks/{extra}", "PNG")
    cli("extract", given, "--masks", "data/masks", "-o", "table.csv")
    assert [row["label"] for row in read_csv("table.csv")] == ["255", "255"]


def test_images_beside_their_masks_are_kept_with_others(cli):
    for folder in "ab":
        Path(folder).mkdir()
        Image.fromarray(photo("grass")[:64, :64]).save(f"{folder}/{folder}1.png")
    Image.fromarray(DISC).save("a/a1_cp_masks.png")
    np.save("a/a1_seg.npy", np.array([{}]))
    np.save("a/b1_mask.npy", DISC)
    cli("extract", "a", "b", "--masks", "a", "-o", "table.csv")
    assert [Path(row["path"]).name for row in read_csv("table.csv")] == ["a1.png", "b1.png"]


def test_a_white_stroke_has_one_label_in_every_piece_of_a_colour_file():
    colours = np.uint8([[0, 0, 0], [255, 255, 255], [255, 0, 0]])
    Image.fromarray(colours[LABELS]).save("a.png")
    with open_source("a.png", as_labels=True) as source:
        assert LabelImage(source)[:32, :].max() == 0xFFFFFF
