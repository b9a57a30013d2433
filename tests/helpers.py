"""Images and strategies that the tests share."""

import csv
import functools
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import rasterio
import scipy.ndimage
import skimage.data
from hypothesis import strategies as st

import fastex
from fastex.image.checked import CheckedImage, Planes
from fastex.image.shifts import SHIFTS, shifted

CLASSES = ["brick", "grass", "moon"]
DTYPES = ["?", "u1", "i1", "u2", ">u2", "i2", "u4", "i4", "i8", "u8", "f2", "f4", ">f4", "f8"]


@functools.cache
def photo(name):
    pixels = getattr(skimage.data, name)()
    pixels.flags.writeable = False
    return pixels


def labelled_tiles(per_class, side=64, half=0):
    """Tiles from the top (0) or bottom (1) half of each photo, and their labels."""
    generator = np.random.default_rng(half)
    labels = [name for name in CLASSES for _ in range(per_class)]
    tops = generator.integers(0, 257 - side, len(labels)) + 256 * half
    lefts = generator.integers(0, 513 - side, len(labels))
    corners = zip(labels, tops, lefts, strict=True)
    return [photo(name)[y : y + side, x : x + side] for name, y, x in corners], labels


def grain(generator, widths, side=64):
    """Smoothed noise, with these widths down and across, in the range of 8 bits."""
    noise = scipy.ndimage.gaussian_filter(generator.normal(size=(side, side)), widths, mode="wrap")
    return 128 + 30 * noise / noise.std()


def grains(per_class, seed=0):
    """Three 8-bit textures, in a row for each class, and their labels."""
    generator = np.random.default_rng(seed)
    makers = {
        "cells": lambda: 60 + 2.5 * np.abs(grain(generator, (2, 2)) - 128),
        "fibres": lambda: grain(generator, (2.5, 0.8)),
        "sand": lambda: grain(generator, (0.8, 0.8)),
    }
    labels = np.repeat(list(makers), per_class)
    return [np.uint8(makers[label]().clip(0, 255)) for label in labels], labels


def under_shift(images, name):
    generator = np.random.default_rng(0)
    planes = [Planes([CheckedImage(image, None)]) for image in images]
    return [shifted(one, name, SHIFTS[name].usual, generator)[0].array for one in planes]


def striped_mosaic(seed, side=64, values=(3, 7)):
    """Level stripes left of an uneven border and upright ones right of it, in noise.

    Returns the uint8 image, its true labels, and a stroke well inside each part.
    """
    generator = np.random.default_rng(seed)
    rows, cols = np.indices((side, side))
    is_right = cols > side * generator.uniform(0.4, 0.6) + 3 * np.sin(rows / 9)
    pixels = np.where(is_right, 150 + 60 * np.sin(cols * 1.3), 90 + 25 * np.sin(rows * 0.9))
    image = np.uint8((pixels + generator.normal(0, 6, pixels.shape)).clip(0, 255))
    truth = np.array(values, np.min_scalar_type(max(values)))[is_right.astype(int)]
    is_drawn = np.isin(cols * 16 // side, [1, 4, 11, 14]) & (rows > 3) & (rows < side - 4)
    return image, truth, np.where(is_drawn, truth, 0)


@st.composite
def images(draw, min_side=0, max_side=80, dtypes=DTYPES, colour=True):
    """Any dtype and memory layout. Few distinct values are likely, since they make ties."""
    generator = np.random.default_rng(draw(st.integers(0, 2**16)))
    shape = [draw(st.integers(min_side, max_side)) for _ in range(2)]
    shape += draw(st.sampled_from([[], [], [], [], [1], [3], [4]])) if colour else []
    dtype = np.dtype(draw(st.sampled_from(dtypes)))
    if dtype.kind in "iu":
        low, high = max(np.iinfo(dtype).min, -(2**31)), min(np.iinfo(dtype).max, 2**32 - 1)
        values = generator.integers(low, high, 300, endpoint=True)
    else:
        values = generator.random(300) < 0.5 if dtype.kind == "b" else generator.normal(size=300)
    image = generator.choice(values[: draw(st.sampled_from([2, 5, 300]))], shape).astype(dtype)
    if shape[2:] == [4]:
        image[..., 3] = 1  # Padding.
    image = draw(st.sampled_from([image, np.asfortranarray(image), image[::-1, ::-1]]))
    image.flags.writeable = draw(st.booleans())
    return image


@st.composite
def masked_images(draw, **options):
    """An image and a mask or None. A float image may hold NaN and infinities."""
    image = draw(images(**options))
    generator = np.random.default_rng(draw(st.integers(0, 2**16)))
    if image.dtype.kind == "f" and draw(st.booleans()):
        image = image.copy()
        colours = image[..., :3] if image.ndim == 3 else image
        colours[generator.random(colours.shape) < 0.002] = draw(st.sampled_from([np.nan, -np.inf]))
    share = draw(st.sampled_from([None, None, 0.003, 0.1]))
    return image, None if share is None else generator.random(image.shape[:2]) > share


def assert_within(actual, expected, share):
    """Same shape and dtype, and no error above a share of the largest expected magnitude."""
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    largest = np.nanmax(np.abs(expected), initial=0)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=share * largest)


def run_python(code, *arguments, **environment):
    """Run `code` in a new interpreter, and return what it prints."""
    command = [sys.executable, "-c", code, *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@st.composite
def circles(draw, countable=False):
    """The arguments of `lbp`."""
    mapping = draw(st.sampled_from([None, "uniform", "ri", "riu2"]))
    most = 16 if mapping == "ri" or (countable and mapping is None) else 32
    n_points = draw(st.integers(1, most) | st.sampled_from([8, most]))
    radius = draw(st.sampled_from([0.5, 1, 1.5, 2, 2**0.5, 3, 7.3]))
    return {"n_points": n_points, "radius": radius, "mapping": mapping}


posix_only = pytest.mark.skipif(
    os.name != "posix", reason="needs symbolic links, or any character in a name"
)


PLACE = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 5000, 0, -20, 9000)}


def write_raster(path, pixels, mask=None, colours=None, driver="GTiff", **options):
    """Write (H, W) or (H, W, bands) through GDAL, with its defaults unless `options` has others."""
    bands = np.moveaxis(np.atleast_3d(pixels), 2, 0)
    count, height, width = bands.shape
    profile = {"count": count, "height": height, "width": width, "dtype": bands.dtype}
    with rasterio.open(path, "w", driver, **profile, **PLACE | options) as file:
        if colours is not None:
            file.write_colormap(1, dict(enumerate(map(tuple, colours.tolist()))))
        file.write(bands)
        if mask is not None:
            file.write_mask(mask)
    return path


def assert_reads(path, expected, missing=False, **options):
    """The file gives these values and this dtype, masked exactly where `missing` says."""
    pixels = fastex.read_image(path, **options)
    assert (pixels.shape, pixels.dtype) == (expected.shape, expected.dtype)
    missing = np.asarray(missing)
    missing = missing[..., None] if 0 < missing.ndim < expected.ndim else missing
    missing = np.broadcast_to(missing, expected.shape)
    assert np.ma.isMaskedArray(pixels) == missing.any()
    np.testing.assert_array_equal(np.ma.getmaskarray(pixels), missing)
    np.testing.assert_array_equal(np.asarray(pixels)[~missing], expected[~missing])


def read_csv(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@st.composite
def gapped_maps(draw, multiple=2, most_cells=12, most_depth=20):
    """A float32 (rows, cols, depth) map with sides of a `multiple`. Some cells may be all NaN."""
    generator = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = [multiple * draw(st.integers(1, most_cells)) for _ in range(2)]
    depth = draw(st.integers(1, most_depth))
    values = generator.normal(0, draw(st.sampled_from([0.05, 1, 3])), (*shape, depth))
    values[generator.random(shape) < draw(st.sampled_from([0, 0.1, 0.9]))] = np.nan
    return values.astype(np.float32)
