"""Coding all regions at once gives what cutting each one out does."""

import numpy as np
import pytest
from helpers import photo
from hypothesis import given
from hypothesis import strategies as st

import fastex
from fastex import reference
from fastex.features.patterns import regions
from fastex.image import pixels


def scattered_labels(rng, shape, n_regions):
    """Touching regions of many shapes, with holes, and some in two pieces."""
    seeds = rng.integers(0, shape, (n_regions + 2, 2))
    offsets = np.moveaxis(np.indices(shape), 0, -1)[:, :, None] - seeds
    labels = (offsets**2).sum(axis=3).argmin(axis=2) % n_regions + 1
    return labels * (rng.random(shape) > 0.004)


def vectors(image, labels, features):
    columns = list(fastex.region_features(image, labels, features).values())
    return np.column_stack(columns[2:])


@given(
    st.integers(0, 2**16),
    st.sampled_from([(8, 1), (8, 2.5), (3, 2), (1, 1), (5, 0.5)]),
    st.booleans(),
)
def test_lbp_parity(seed, circle, is_masked):
    rng = np.random.default_rng(seed)
    n_points, radius = circle
    shape = rng.integers(1, 50, 2)
    image = rng.integers(0, 5, shape, np.uint8)
    mask = rng.random(shape) >= (0.02 if is_masked else 0)
    labels = scattered_labels(rng, shape, n_regions=9)
    options = {"n_points": n_points, "radius": radius, "mapping": "uniform"}

    actual = vectors(np.ma.array(image, mask=~mask), labels, fastex.LBP(**options))
    for row, label in zip(actual, np.setdiff1d(labels, 0), strict=True):
        ys, xs = np.nonzero(labels == label)
        box = np.s_[ys.min() : ys.max() + 1, xs.min() : xs.max() + 1]
        own = mask & (labels == label)
        counts = reference.lbp_histogram(image[box], mask=own[box], **options)
        np.testing.assert_allclose(row, counts / (counts.sum() or np.nan), rtol=1e-6)


@pytest.mark.parametrize(
    "features", ["ltp", fastex.LTP(threshold=5), fastex.CLBP(radius=(1, 2))], ids=str
)
@pytest.mark.parametrize("kind", ["8 bits", "hot pixels", "missing pixels"])
def test_parity_with_one_region_at_a_time(monkeypatch, rng, features, kind):
    image = photo("gravel")[:90, :70]
    labels = scattered_labels(rng, image.shape, n_regions=30)
    if kind != "8 bits":
        image = np.where(rng.random(image.shape) < 0.002, 60_000, image.astype(np.uint16))
    if kind == "missing pixels":
        image = np.where((labels == 7) | (rng.random(image.shape) < 0.01), np.nan, image)
    monkeypatch.setattr(pixels, "_STRIP_PIXELS", 1500)
    monkeypatch.setattr(regions, "_BATCH_ROWS", 20)  # Some regions are longer.

    together = vectors(image, labels, features)
    monkeypatch.setattr(regions, "_REGION_COST", 0)
    np.testing.assert_array_equal(together, vectors(image, labels, features))
    assert np.isfinite(together).mean() > 0.8


@pytest.mark.parametrize("colour", [np.uint8([200, 120, 33]), np.float64(0.1)], ids=str)
def test_a_large_flat_region_ties_with_its_own_mean(colour):
    image = np.full((340, 340, *colour.shape), colour)
    labels = np.ones((340, 340), int)
    labels[-6:] = 2 + np.arange(340) // 6  # Enough regions for all to be coded at once.
    alone = fastex.CLBP().transform([image[:-6]])
    np.testing.assert_array_equal(vectors(image, labels, fastex.CLBP())[:1], alone)


@pytest.mark.parametrize("bright", [0.1, 0.3, 0.7])
def test_equal_differences_tie_with_their_mean(bright):
    board = np.indices((60, 120)).sum(axis=0) % 2 * bright
    labels = np.broadcast_to(1 + np.arange(120) // 60, board.shape)
    features = fastex.CLBP(n_points=4)
    alone = features.transform([board[:, :60]])
    np.testing.assert_array_equal(vectors(board, labels, features)[:1], alone)
