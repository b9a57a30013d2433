import imagecodecs
import numpy as np
import pytest
import tifffile
from helpers import photo
from PIL import Image, ImageOps

import fastex

RGB = photo("astronaut")[100:140, 200:250]
DEEP = RGB.astype(np.uint16) * 251


def assert_reads(path, expected, **options):
    pixels = fastex.read_image(path, **options)
    assert pixels.dtype == expected.dtype
    np.testing.assert_array_equal(pixels, expected)


@pytest.mark.parametrize("suffix", ["png", "tif", "bmp", "ppm"])
@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA", "CMYK"])
def test_pillow_modes_read_as_shown(tmp_path, suffix, mode):
    picture, path = Image.fromarray(RGB).convert(mode), tmp_path / f"a.{suffix}"
    try:
        picture.save(path)
    except OSError:
        picture.save(path, "TIFF")  # The content tells the format, not the name.
    assert_reads(path, np.asarray(picture.convert("L" if mode[0] in "1L" else "RGB")))


@pytest.mark.parametrize("pixels", [DEEP, DEEP[..., 0], np.dstack([DEEP, DEEP[..., 0]])])
def test_sixteen_bit_png_keeps_its_depth(tmp_path, pixels):
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(np.ascontiguousarray(pixels)))
    assert_reads(tmp_path / "a.png", pixels if pixels.ndim == 2 else DEEP)


@pytest.mark.parametrize("dtype", ["i1", "i2", "u4", "f2", "f4", "f8"])
@pytest.mark.parametrize("options", [{"byteorder": ">"}, {"compression": "zstd", "tile": (16, 16)}])
def test_tiff_sample_types(tmp_path, dtype, options):
    pixels = RGB[..., 0].astype(dtype)
    tifffile.imwrite(tmp_path / "a.tif", pixels, **options)
    assert_reads(tmp_path / "a.tif", pixels)


def test_planar_and_min_is_white_tiff(tmp_path):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, DEEP.transpose(2, 0, 1), photometric="rgb", planarconfig="separate")
    assert_reads(path, DEEP)
    tifffile.imwrite(path, RGB[..., 0], photometric="miniswhite")
    assert_reads(path, 255 - RGB[..., 0])


@pytest.mark.parametrize("n_bands", [2, 3, 4, 6])
@pytest.mark.parametrize("layout", ["contig", "separate", "pages", "imagej"])
def test_bands_and_stacks_need_a_channel(tmp_path, rng, n_bands, layout):
    bands, path = rng.integers(0, 2**16, (n_bands, 20, 30), np.uint16), tmp_path / "a.tif"
    options = {"planarconfig": layout} if layout in ("contig", "separate") else {}
    stored = bands.transpose(1, 2, 0) if layout == "contig" else bands
    tifffile.imwrite(path, stored, photometric="minisblack", imagej=layout == "imagej", **options)
    with pytest.raises(ValueError, match=rf"a\.tif: has {n_bands} bands.*channel"):
        fastex.read_image(path)
    with pytest.raises(ValueError, match="has no channel"):
        fastex.read_image(path, channel=n_bands)
    for channel, band in enumerate(bands):
        assert_reads(path, band, channel=channel)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation(tmp_path, suffix, orientation):
    exif, path = Image.Exif(), tmp_path / f"a.{suffix}"
    exif[274] = orientation
    Image.fromarray(RGB).save(path, exif=exif)
    with Image.open(path) as picture:
        assert_reads(path, np.asarray(ImageOps.exif_transpose(picture)))


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "bmp", "webp", "gif"])
@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.9])
def test_a_cut_off_file_is_named(tmp_path, suffix, share):
    path = tmp_path / f"a.{suffix}"
    Image.fromarray(photo("grass")).save(path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ValueError, match=rf"a\.{suffix}: is cut off"):
        fastex.read_image(path)


@pytest.mark.parametrize("options", [{"imagej": True}, {"metadata": None}, {}])
@pytest.mark.parametrize("share", [0.3, 0.5, 0.9])
def test_a_cut_off_stack_is_not_taken_for_one_picture(tmp_path, options, share):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, np.ones((5, 64, 64), np.uint8), photometric="minisblack", **options)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ValueError, match="is cut off"):
        fastex.read_image(path)
