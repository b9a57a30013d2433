"""Narrow types stand in for float64 only where they give the same bits."""

import numpy as np
import pytest
from helpers import photo

import fastex
from fastex import reference

CIRCLES = [(8, 1), (8, 2), (12, 1.5), (24, 3)]


def assert_parity(image, **circle):
    np.testing.assert_array_equal(fastex.lbp(image, **circle), reference.lbp(image, **circle))


@pytest.mark.parametrize("dtype", ["u1", "u2"])
def test_parity_of_the_diagonals_closest_to_a_tie(dtype):
    """For every sum of the two sides, the corners that just reach the centre and just miss it."""
    brightest = np.iinfo(dtype).max
    squares = []
    for centre in (0, brightest // 4, brightest // 2, 3 * brightest // 4, brightest):
        sides = np.arange(0, 2 * brightest + 1, 1 + brightest // 4096)
        balance = centre - (sides - 2 * centre) * (2**0.5 - 1)
        for corner in (np.floor(balance), np.ceil(balance)):
            square = np.full((len(sides), 3, 3), centre, dtype)
            square[:, 0, 1] = sides // 2
            square[:, 1, 2] = sides - sides // 2
            square[:, 0, 2] = corner.clip(0, brightest)
            squares.append(square.reshape(-1, 3))
    image = np.vstack(squares)
    assert_parity(image)
    assert_parity(np.ma.array(image, mask=np.arange(image.size) == 0))


@pytest.mark.parametrize("dtype", ["u1", "u2"])
@pytest.mark.parametrize(("n_points", "radius"), CIRCLES)
def test_parity_of_bright_integers_that_often_tie(rng, dtype, n_points, radius):
    image = np.iinfo(dtype).max - rng.integers(0, 6, (70, 300), dtype)
    assert_parity(image, n_points=n_points, radius=radius)


@pytest.mark.parametrize("gain", [1, 1e-40, 1e40])
@pytest.mark.parametrize("n_patches", [3, 300], ids=["few doubts", "too many"])
def test_parity_of_patches_that_are_flat_in_float32(rng, gain, n_patches):
    image = rng.random((70, 300))
    for y, x in rng.integers(0, image.shape, (n_patches, 2)):
        patch = image[y : y + 6, x : x + 6]
        patch[:] = 0.7 + 1e-9 * patch
    image[-1, -1] = image[-2, -1] * (1 + 1e-10)  # In the last tile, which is cut short.
    image *= gain
    mask = rng.random(image.shape) > 0.01
    for n_points, radius in CIRCLES:
        circle = {"n_points": n_points, "radius": radius, "mapping": "uniform"}
        assert_parity(image, **circle)
        np.testing.assert_array_equal(
            fastex.lbp_histogram(image, mask=mask, **circle),
            reference.lbp_histogram(image, mask=mask, **circle),
        )


def test_mrrd_parity_where_part_of_a_photo_is_saturated():
    image = photo("grass")[:90, :300].copy()
    image[30:60, 100:135] = 255
    np.testing.assert_array_equal(fastex.mrrd(image), reference.mrrd(image))
