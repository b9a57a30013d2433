import numpy as np
from helpers import assert_within, images, masked_images, photo
from hypothesis import given
from hypothesis import strategies as st

import fastex
from fastex import reference


@given(masked_images())
def test_integral_image_parity(case):
    image, mask = case
    expected = reference.integral_image(image, mask=mask)
    assert_within(fastex.integral_image(image, mask=mask), expected, 1e-12)


def test_integral_image_is_exact_across_strips():
    image = np.full((1500, 1501), 2**32 - 1, np.uint32)
    expected = np.outer(np.arange(1501), np.arange(1502)) * (2**32 - 1)
    np.testing.assert_array_equal(fastex.integral_image(image), expected)


@given(masked_images(), st.integers(1, 12))
def test_block_means_parity(case, size):
    image, mask = case
    expected = reference.block_means(image, size, mask=mask)
    assert_within(fastex.block_means(image, size, mask=mask), expected, 1e-12)


@given(images(min_side=6, dtypes=["u1", "i4"], colour=False), st.integers(1, 6))
def test_block_means_are_differences_of_the_integral_image(image, s):
    table = fastex.integral_image(image)
    sums = table[s:, s:] - table[s:, :-s] - table[:-s, s:] + table[:-s, :-s]
    np.testing.assert_array_equal(fastex.block_means(image, s), sums / s**2)


def test_a_large_column_major_image():
    expected = fastex.integral_image(photo("astronaut"))
    np.testing.assert_array_equal(
        fastex.integral_image(np.asfortranarray(photo("astronaut"))), expected
    )


def test_a_huge_value_spoils_only_its_own_blocks():
    image = photo("grass").astype(np.float32)
    clean = fastex.block_means(image, 5)
    image[300, 7] = -3.4e38
    assert (fastex.block_means(image, 5) != clean).sum() == 25
