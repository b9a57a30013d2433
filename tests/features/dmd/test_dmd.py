import pickle

import numpy as np
import pytest
from helpers import assert_within, images, masked_images, photo
from hypothesis import given
from hypothesis import strategies as st

import fastex
from fastex import DMDPattern, reference
from fastex.features.dmd.differences import describe_grid


@st.composite
def patterns(draw):
    patch_size = draw(st.integers(2, 24))
    return DMDPattern.random(
        patch_size=patch_size,
        block_size=draw(st.integers(1, patch_size - 1)),
        n_pairs=draw(st.integers(1, 70)),
        n_components=draw(st.none() | st.integers(1, 60)),
        random_state=draw(st.integers(0, 9)),
    )


@given(masked_images(max_side=100), patterns(), st.integers(1, 9) | st.just(40))
def test_parity(case, pattern, step):
    options = {"step": step, "mask": case[1], "return_positions": True}
    actual, positions = fastex.dmd(case[0], pattern, **options)
    expected, expected_positions = reference.dmd(case[0], pattern, **options)
    assert_within(actual, expected, 1e-4)
    np.testing.assert_array_equal(positions, expected_positions)


@pytest.mark.parametrize("offset", [None, 1e9])
def test_parity_on_a_photo_of_many_strips(offset):
    image = photo("grass") if offset is None else photo("grass") + offset
    mask = np.ones(image.shape, bool)
    mask[100:320, 40:] = False
    assert_within(fastex.dmd(image, mask=mask), reference.dmd(image, mask=mask), 1e-4)


def test_a_pattern_of_ones_own():
    pattern = DMDPattern([[[0, 0], [0, 2]]], [[0.3]], patch_size=4, block_size=2)
    ramp = np.tile(np.arange(4, dtype=np.uint8), (4, 1))
    assert fastex.dmd(ramp, pattern).tolist() == [[pytest.approx(-0.6)]]


@given(images(min_side=15, dtypes=["u1"], colour=False), st.integers(1, 60_000))
def test_adding_a_constant_changes_nothing(image, constant):
    wide = image.astype(np.uint16)
    np.testing.assert_array_equal(fastex.dmd(wide + np.uint16(constant)), fastex.dmd(wide))


@given(images(min_side=21, colour=False))
def test_descriptors_move_with_the_image(image):
    columns = (image.shape[1] - 15) // 3 + 1
    np.testing.assert_array_equal(fastex.dmd(image[3:]), fastex.dmd(image)[columns:])


def test_pixels_outside_the_mask_do_not_matter(rng):
    image = photo("brick")[:90, :90]
    mask = np.hypot(*np.indices(image.shape) - 45) < 35
    noisy = np.where(mask, image, rng.integers(0, 256, image.shape, np.uint8))
    expected = fastex.dmd(image, mask=mask)
    assert 0 < len(expected) < 26**2
    np.testing.assert_array_equal(fastex.dmd(noisy, mask=mask), expected)
    np.testing.assert_array_equal(fastex.dmd(np.ma.array(noisy, mask=~mask)), expected)


@pytest.mark.parametrize("value", [np.inf, -3.4e38])
def test_one_wild_pixel_affects_only_its_patches(value):
    image = photo("brick")[:60, :60].astype(np.float32)
    clean, corners = fastex.dmd(image, return_positions=True)
    image[20, 20] = value
    spoilt, spoilt_corners = fastex.dmd(image, return_positions=True)

    def clear(positions):
        return ((positions > 20) | (positions <= 5)).any(axis=1)

    np.testing.assert_array_equal(spoilt[clear(spoilt_corners)], clean[clear(corners)])


def test_random_pattern_follows_the_paper():
    pairs = DMDPattern.random(patch_size=45, block_size=1, n_pairs=4000).pairs
    assert pairs.mean() == pytest.approx(22, abs=0.3)
    assert pairs.std() == pytest.approx(45 / 5, rel=0.03)
    tight = DMDPattern.random(patch_size=3, block_size=2).pairs
    assert (tight[:, 0] != tight[:, 1]).any(axis=1).all()


def test_a_pattern_stays_frozen_through_pickling():
    pattern = pickle.loads(pickle.dumps(DMDPattern.random()))
    with pytest.raises(ValueError, match="read-only"):
        pattern.pairs[0] = 99
    with pytest.raises(AttributeError):
        pattern.block_size = 99


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fastex.dmd(np.zeros((20, 20)), step=0), "step"),
        (lambda: fastex.dmd(np.zeros((20, 20, 5))), r"image\[\.\.\., 0\]"),
        (lambda: fastex.dmd(np.zeros((20, 20), complex)), "real numbers"),
        (lambda: fastex.dmd(np.zeros((20, 20)), mask=np.ones((20, 20))), "boolean"),
        (lambda: DMDPattern.random(block_size=15), "block_size"),
        (lambda: DMDPattern([[[0, 0], [0, 3]]], None, patch_size=4, block_size=2), "pairs"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("value", [np.nan, np.inf, -3.4e38])
@pytest.mark.parametrize("block_size", [5, 13])
def test_a_wild_pixel_spoils_only_its_part_of_a_grid(value, block_size):
    pattern = DMDPattern.random(patch_size=20, block_size=block_size)
    pixels = photo("brick")[:70, :80].astype(np.float32)
    clean = describe_grid(pixels, pattern, step=2, gain=0.5)
    np.testing.assert_array_equal(2 * clean.reshape(-1, 40), fastex.dmd(pixels, pattern, step=2))
    pixels[30, 1] = value
    spoilt = describe_grid(pixels, pattern, step=2, gain=0.5)
    spoilt[6:16, 0] = clean[6:16, 0]
    np.testing.assert_array_equal(spoilt, clean)


@pytest.mark.parametrize("step", range(1, 9))
@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
def test_parity_on_rows_of_several_runs_with_gaps(dtype, step, rng):
    image = np.tile(photo("grass")[:40], 2).astype(dtype)
    mask = rng.random(image.shape) > 0.0005
    expected = reference.dmd(image, step=step, mask=mask)
    assert_within(fastex.dmd(image, step=step, mask=mask), expected, 1e-5)


def test_the_widest_differences_do_not_overflow():
    pattern = DMDPattern([[[0, 0], [0, 11]]] * 3, [[15.0] * 3], patch_size=22, block_size=11)
    image = np.zeros((22, 22), np.uint8)
    image[:, 11:] = 255
    assert fastex.dmd(image, pattern).tolist() == [[pytest.approx(-255 * 45)]]
