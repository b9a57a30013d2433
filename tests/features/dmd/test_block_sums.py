import numpy as np
import pytest
from helpers import assert_within, images, masked_images, photo
from hypothesis import given
from hypothesis import strategies as st

import fastex
from fastex import reference
from fastex.image.pixels import whole_windows
from fastex.kernels import masks
from fastex.kernels.runtime import limit_threads
from fastex.reference.pixels import windows


def sums_from(table, s):
    return table[s:, s:] - table[s:, :-s] - table[:-s, s:] + table[:-s, :-s]


@given(masked_images())
def test_integral_image_parity(case):
    image, mask = case
    expected = reference.integral_image(image, mask=mask)
    assert_within(fastex.integral_image(image, mask=mask), expected, 1e-12)


def test_integral_image_is_exact_across_strips():
    image = np.full((1500, 1501), 2**32 - 1, np.uint32)
    expected = np.outer(np.arange(1501), np.arange(1502)) * (2**32 - 1)
    np.testing.assert_array_equal(fastex.integral_image(image), expected)


@given(masked_images(), st.integers(1, 12) | st.integers(12, 40))
def test_block_means_parity(case, size):
    image, mask = case
    expected = reference.block_means(image, size, mask=mask)
    assert_within(fastex.block_means(image, size, mask=mask), expected, 1e-12)


@given(images(min_side=6, dtypes=["u1", "i4"], colour=False), st.integers(1, 6))
def test_block_means_are_differences_of_the_integral_image(image, s):
    sums = sums_from(fastex.integral_image(image), s)
    np.testing.assert_array_equal(fastex.block_means(image, s), sums / s**2)


def test_a_large_column_major_image():
    expected = fastex.integral_image(photo("astronaut"))
    np.testing.assert_array_equal(
        fastex.integral_image(np.asfortranarray(photo("astronaut"))), expected
    )


@pytest.mark.parametrize("size", [5, 8, 12, 51])
def test_a_huge_value_spoils_only_its_own_blocks(size):
    image = photo("grass").astype(np.float32)
    clean = fastex.block_means(image, size)
    image[300, 7] = -3.4e38
    assert (fastex.block_means(image, size) != clean).sum() == size * min(size, 8)


@pytest.mark.parametrize("size", [11, 12, 50, 181, 182, 300])
@pytest.mark.parametrize("dtype", ["u1", "u2", "i2", "i4"])
def test_block_means_parity_is_exact_where_running_sums_wrap(dtype, size, rng):
    image = rng.integers(0, 2, (1000, 411), dtype) + (np.iinfo(dtype).max - 1)
    mask = np.ones(image.shape, bool)
    mask[[3, 500], [400, 17]] = False
    expected = sums_from(reference.integral_image(image), size) / size**2
    np.testing.assert_array_equal(fastex.block_means(image, size), expected)
    expected[sums_from(reference.integral_image(~mask), size) > 0] = np.nan
    np.testing.assert_array_equal(fastex.block_means(image, size, mask=mask), expected)


@pytest.mark.parametrize("size", [2, 3, 9])
def test_a_sum_that_overflows_is_infinite(size):
    image = np.full((size, size), np.finfo(np.float64).min)
    assert fastex.block_means(image, size).tolist() == [[-np.inf]]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_all_within_parity(dtype):
    assert masks.all_within(np.empty(0, dtype), 5.0)
    for length in range(1, 70):
        values = np.full(length, -4.0, dtype)
        assert masks.all_within(values, 5.0)
        for place, value in [(0, 5), (length // 2, -np.inf), (length - 1, np.nan)]:
            spoilt = values.copy()
            spoilt[place] = value
            assert not masks.all_within(spoilt, 5.0)


def test_a_mask_that_hides_a_multiple_of_65536_pixels_in_a_block():
    image = np.ones((256, 256), np.uint8)
    assert np.isnan(fastex.block_means(image, 256, mask=image == 0)).all()


def test_any_byte_but_zero_in_a_mask_is_true():
    image = photo("grass")[:40, :50]
    mask = image > 30
    loose = (mask * np.uint8(128)).view(bool)
    np.testing.assert_array_equal(
        fastex.block_means(image, 2, mask=loose), fastex.block_means(image, 2, mask=mask)
    )
    np.testing.assert_array_equal(
        fastex.integral_image(image, mask=loose), fastex.integral_image(image * mask)
    )


@pytest.mark.parametrize("dtype", ["u1", "i2", "f8"])
def test_integral_image_parity_on_one_thread_and_on_all(dtype, rng):
    image = rng.uniform(0, 255, (3300, 333)).astype(dtype)
    mask = image > 9
    table = fastex.integral_image(image, mask=mask)
    assert_within(table, reference.integral_image(image, mask=mask), 1e-12)
    with limit_threads(1):
        np.testing.assert_array_equal(fastex.integral_image(image, mask=mask), table)


@given(st.integers(0, 90), st.integers(0, 90), st.integers(1, 30), st.integers(1, 35))
def test_whole_windows_parity(height, width, size, step):
    valid = np.random.default_rng(size).random((height, width)) > 0.7 / size**2
    expected = windows(valid, size)[::step, ::step].all(axis=(2, 3))
    np.testing.assert_array_equal(whole_windows(valid, size, step), expected)
