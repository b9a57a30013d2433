import os
import struct
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from helpers import assert_reads, photo, posix_only, write_raster
from PIL import Image, ImageOps

import fastex

RGB = photo("astronaut")[100:140, 200:250]
DEEP = RGB.astype(np.uint16) * 251


@pytest.mark.parametrize("suffix", ["png", "tif", "bmp", "ppm"])
@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA", "CMYK"])
def test_pillow_modes_read_as_shown(tmp_path, suffix, mode):
    picture, path = Image.fromarray(RGB).convert(mode), tmp_path / f"a.{suffix}"
    try:
        picture.save(path)
    except OSError:
        picture.save(path, "TIFF")  # The content tells the format, not the name.
    assert_reads(path, np.asarray(picture.convert("L" if mode[0] in "1L" else "RGB")))


@pytest.mark.parametrize("pixels", [DEEP, DEEP[..., 0], np.dstack([DEEP, DEEP[..., 0] | 1])])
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


GREY = np.ascontiguousarray(RGB[..., 1])
TWELVE = RGB.astype(np.uint16) * 16 + 3
RAMP = np.arange(256)


@pytest.mark.parametrize(
    "lut",
    [[0 * RAMP, RAMP, 0 * RAMP], [0 * RAMP, 0 * RAMP, RAMP], [RAMP * 3, RAMP * 2 - 99, RAMP // 9]],
    ids=["green", "blue", "hot"],
)
@pytest.mark.parametrize("program", [{"imagej": True}, {"ome": True}])
def test_a_display_tint_changes_nothing(tmp_path, lut, program):
    colormap = np.uint16(np.clip(lut, 0, 255) * 256)
    tifffile.imwrite(tmp_path / "a.tif", GREY, colormap=colormap, photometric="palette", **program)
    assert_reads(tmp_path / "a.tif", GREY)
    tifffile.imwrite(tmp_path / "a.tif", GREY, colormap=colormap, photometric="palette")
    assert_reads(tmp_path / "a.tif", np.uint8(colormap.T >> 8)[GREY])


@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
def test_an_inverting_lut_changes_nothing(tmp_path, dtype):
    options = {"description": "ImageJ=1.54f\nmin=0.0\n", "metadata": None}
    tifffile.imwrite(tmp_path / "a.tif", GREY.astype(dtype), photometric="miniswhite", **options)
    assert_reads(tmp_path / "a.tif", GREY.astype(dtype))


def change_tag(path, code, new_code=None, value=None):
    with tifffile.TiffFile(path) as tiff:
        tag = tiff.pages.first.tags[code]
    data = bytearray(path.read_bytes())
    struct.pack_into("<H", data, tag.offset, new_code or code)
    struct.pack_into("<H", data, tag.valueoffset, tag.value if value is None else value)
    path.write_bytes(data)


@pytest.mark.parametrize("dtype", ["u2", "f4"])
def test_no_photometric_tag_inverts_nothing(tmp_path, dtype):
    tifffile.imwrite(tmp_path / "a.tif", GREY.astype(dtype))
    change_tag(tmp_path / "a.tif", 262, new_code=263)
    assert_reads(tmp_path / "a.tif", GREY.astype(dtype))


def netpbm(pixels, white, is_text):
    kind = (2 if is_text else 5) + (pixels.ndim == 3)
    header = f"P{kind}\n# A camera's note\n{pixels.shape[1]} {len(pixels)}\n{white}\n".encode()
    if is_text:
        return header + " ".join(map(str, pixels.flat)).encode()
    return header + pixels.astype(">u2" if white > 255 else "u1").tobytes()


@pytest.mark.parametrize("pixels", [TWELVE, TWELVE[..., 0].copy()], ids=["colour", "grey"])
@pytest.mark.parametrize(
    "encode",
    [
        lambda x: imagecodecs.jpeg8_encode(x, lossless=True, bitspersample=12),
        lambda x: imagecodecs.jpeg8_encode(x, lossless=True, bitspersample=16),
        lambda x: imagecodecs.avif_encode(x, level=100, bitspersample=12),
        lambda x: imagecodecs.jpeg2k_encode(x, bitspersample=12),
        lambda x: imagecodecs.jpeg2k_encode(x, bitspersample=12, codecformat="j2k"),
        lambda x: netpbm(x, 4095, is_text=False),
        lambda x: netpbm(x, 4095, is_text=True),
        lambda x: netpbm(x, 65535, is_text=False),
    ],
)
def test_deep_files_give_their_stored_values(tmp_path, pixels, encode):
    path = tmp_path / "a"
    path.write_bytes(encode(pixels))
    assert_reads(path, pixels)
    path.write_bytes(encode(pixels)[:-400])
    with pytest.raises(fastex.ImageError, match="a: is cut off"):
        fastex.read_image(path)


@pytest.mark.parametrize(
    "encode",
    [lambda x: imagecodecs.jpeg2k_encode(x, bitspersample=4), lambda x: netpbm(x, 15, False)],
)
def test_shallow_pictures_are_stretched(tmp_path, encode):
    (tmp_path / "a").write_bytes(encode(GREY // 16))
    assert_reads(tmp_path / "a", GREY // 16 * 17)


@pytest.mark.parametrize(
    ("mode", "suffix"), [("CMYK", "jp2"), ("CMYK", "jpg"), ("LAB", "tif"), ("YCbCr", "tif")]
)
def test_other_colour_models_read_as_pillow_shows_them(tmp_path, mode, suffix):
    picture, path = Image.fromarray(RGB).convert(mode), tmp_path / f"a.{suffix}"
    picture.save(path)
    if suffix == "jpg":
        picture = Image.open(path)
    np.testing.assert_allclose(fastex.read_image(path), np.int16(picture.convert("RGB")), atol=2)
    picture.close()


@pytest.mark.parametrize("description", ["Aperio Image Library v12\n50x40 |AppMag = 20", "A slide"])
def test_a_thumbnail_is_not_a_page(tmp_path, description):
    with tifffile.TiffWriter(tmp_path / "a.svs") as file:
        file.write(RGB, tile=(16, 16), description=description, metadata=None)
        file.write(RGB[::3, ::3], description=description, metadata=None)
        if "Aperio" in description:
            file.write(RGB[:9], description="Aperio\nlabel 50x9", metadata=None)
    assert_reads(tmp_path / "a.svs", RGB)
    assert_reads(tmp_path / "a.svs", RGB, channel="all")


def write_split_ome(folder, planes_by_file):
    """Each file's planes are given as (channel, depth, pixels)."""
    entries = "".join(
        f'<TiffData FirstC="{c}" FirstZ="{z}" FirstT="0" IFD="{page}" PlaneCount="1">'
        f'<UUID FileName="c{number}.ome.tif">urn:uuid:{number}</UUID></TiffData>'
        for number, planes in enumerate(planes_by_file)
        for page, (c, z, _) in enumerate(planes)
    )
    n_depths = 1 + max(z for planes in planes_by_file for _, z, _ in planes)
    for number, planes in enumerate(planes_by_file):
        xml = (
            '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" '
            f'UUID="urn:uuid:{number}"><Image ID="Image:0"><Pixels ID="Pixels:0" Type="uint8" '
            f'DimensionOrder="XYCZT" SizeX="50" SizeY="40" SizeC="2" SizeZ="{n_depths}" SizeT="1">'
            f"{entries}</Pixels></Image></OME>"
        )
        pages = np.squeeze([pixels for *_, pixels in planes])
        tifffile.imwrite(folder / f"c{number}.ome.tif", pages, description=xml, metadata=None)


def test_each_file_of_an_ome_set_gives_its_own_pixels(tmp_path):
    red, green, blue = np.moveaxis(RGB, 2, 0)
    write_split_ome(tmp_path, [[(0, 0, red)], [(1, 0, green)]])
    assert_reads(tmp_path / "c0.ome.tif", red)
    assert_reads(tmp_path / "c1.ome.tif", green)
    write_split_ome(tmp_path, [[(0, 0, red), (1, 0, red)], [(0, 1, green), (1, 1, blue)]])
    assert_reads(tmp_path / "c1.ome.tif", RGB[..., 1:])
    write_split_ome(tmp_path, [[(0, 0, red), (0, 1, red)], [(1, 0, green), (1, 1, blue)]])
    with pytest.raises(fastex.ImageError, match="does not call channels"):
        fastex.read_image(tmp_path / "c1.ome.tif")


def test_a_frame_of_an_animation(tmp_path):
    first, second = Image.fromarray(GREY), Image.fromarray(255 - GREY)
    for name in ("a.gif", "a.png"):
        first.save(tmp_path / name, save_all=True, append_images=[second], optimize=False)
        assert_reads(tmp_path / name, 255 - GREY, channel=1)
        assert_reads(tmp_path / name, np.dstack([GREY, 255 - GREY]), channel="all")


def test_an_intact_file_of_an_unknown_variant_is_not_called_damaged(tmp_path):
    tifffile.imwrite(tmp_path / "codec.tif", GREY)
    change_tag(tmp_path / "codec.tif", 259, value=34661)
    tifffile.imwrite(tmp_path / "mosaic.tif", GREY, photometric="cfa")
    tifffile.imwrite(tmp_path / "complex.tif", GREY.astype("c8"))
    (tmp_path / "phone.heic").write_bytes(b"\0\0\0\x18ftypheic\0\0\0\0heic" + bytes(99))
    hierarchical = imagecodecs.jpeg8_encode(GREY).replace(b"\xff\xc0", b"\xff\xc5", 1)
    (tmp_path / "hierarchical.jpg").write_bytes(hierarchical)
    Image.fromarray(GREY).save(tmp_path / "codec.bmp")
    data = (tmp_path / "codec.bmp").read_bytes()
    (tmp_path / "codec.bmp").write_bytes(data[:30] + b"\4" + data[31:])
    Image.fromarray(GREY).save(tmp_path / "program.eps")
    for path in tmp_path.iterdir():
        with pytest.raises(fastex.ImageError, match=f"{path.name}: .*not supported") as error:
            fastex.read_image(path)
        assert "damaged" not in str(error.value)


def test_a_huge_picture_is_refused_by_its_header(tmp_path):
    data = bytearray(imagecodecs.png_encode(GREY))
    struct.pack_into(">II", data, 16, 50_000, 50_000)
    (tmp_path / "a.png").write_bytes(data)
    with pytest.raises(fastex.ImageError, match="too large"):
        fastex.read_image(tmp_path / "a.png")


@pytest.mark.usefixtures("in_scratch")
def test_a_path_opens_only_that_file_and_its_side_files():
    write_raster("other.tif", GREY, nodata=0)
    virtual = (
        '<VRTDataset rasterXSize="50" rasterYSize="40"><VRTRasterBand dataType="Byte" band="1">'
        "<SimpleSource><SourceFilename>other.tif</SourceFilename></SimpleSource>"
        "</VRTRasterBand></VRTDataset>"
    )
    Path("virtual.tif").write_text(virtual)
    write_raster("masked.tif", GREY)
    Path("masked.tif.msk").write_text(virtual)
    write_raster("noted.tif", GREY)
    Path("noted.tif.aux.xml").write_text(
        '<PAMDataset><Metadata domain="OVERVIEWS"><MDI key="OVERVIEW_FILE">other.tif</MDI>'
        "</Metadata></PAMDataset>"
    )
    for name, cause in [
        ("virtual", "not supported"),
        ("masked", "side file"),
        ("noted", "another"),
    ]:
        with pytest.raises(fastex.ImageError, match=f"{name}.tif: .*{cause}"):
            fastex.read_image(f"{name}.tif")
    for name in (Path("other.tif").absolute().as_uri(), "GTIFF_DIR:1:other.tif"):
        with pytest.raises(OSError, match=r"other\.tif"):
            fastex.read_image(name)


@posix_only
@pytest.mark.usefixtures("in_scratch")
@pytest.mark.parametrize(
    "name", ["zip:a!b?c#d.tif", "GTIFF_DIR:1:a.tif", os.fsdecode(b"caf\xe9.tif")]
)
def test_any_name_is_only_a_name(name):
    write_raster(Path("a.tif"), GREY, nodata=GREY[0, 0]).rename(name)
    assert_reads(name, GREY, GREY[0, 0] == GREY)


@pytest.mark.parametrize("n_colours", [16, 256])
def test_imagejs_indexed_colour_is_a_picture_and_a_jumbled_tint_is_not(tmp_path, rng, n_colours):
    picture = Image.fromarray(photo("astronaut")[:200, :200]).quantize(n_colours)
    colours = np.zeros((256, 3), np.uint16)
    colours[:n_colours] = np.reshape(picture.getpalette(), (-1, 3))
    options = {"photometric": "palette", "description": "ImageJ=1.54f\n", "metadata": None}
    tifffile.imwrite(tmp_path / "a.tif", np.array(picture), colormap=colours.T << 8, **options)
    assert_reads(tmp_path / "a.tif", np.array(picture.convert("RGB")))
    jumbled = rng.integers(0, 256, (3, 256), np.uint16) << 8
    tifffile.imwrite(tmp_path / "a.tif", GREY, colormap=jumbled, **options)
    assert_reads(tmp_path / "a.tif", GREY)


def test_an_ome_files_images_are_told_by_name_and_not_by_size(tmp_path):
    for name, expected in [("label", GREY), ("GFP, binned", GREY[::2, ::2])]:
        with tifffile.TiffWriter(tmp_path / "a.tif", ome=True) as file:
            file.write(GREY, metadata={"Name": "DAPI"})
            file.write(GREY[::2, ::2], metadata={"Name": name})
        assert_reads(tmp_path / "a.tif", expected, channel=None if name == "label" else 1)
