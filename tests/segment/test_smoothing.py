"""The Potts model on cells, and the step from cells to pixels."""

import numpy as np
from helpers import gapped_maps
from hypothesis import given
from hypothesis import strategies as st

from fastex.local.cell_maps import CellMap
from fastex.reference import cells as twin
from fastex.reference import potts as potts_twin
from fastex.segment import smoothing
from fastex.segment.labelling import spread_to_pixels
from fastex.segment.smoothing import Smoother, Smoothing, softmax

STRONG = Smoothing(strength=5, n_steps=12)
SEEDS = st.integers(0, 2**32)


@given(st.integers(2, 5), st.integers(1, 12), st.integers(1, 40), SEEDS)
def test_parity_of_relaxing(n_classes, height, width, seed):
    generator = np.random.default_rng(seed)
    costs = generator.random((n_classes, height, width), np.float32)
    weights = generator.random((height, width), np.float32) + 0.1
    state = np.zeros((3, *costs.shape), np.float32)
    state[0] = softmax(generator.normal(size=costs.shape))
    found = smoothing.relax(costs, weights, state, 12)
    np.testing.assert_allclose(found, potts_twin.relax(costs, weights, state, 12), atol=1e-4)
    assert found[0].min() >= 0
    assert (np.hypot(found[1], found[2]) <= weights * 1.001).all()


@given(gapped_maps(4, most_depth=3), st.integers(1, 2), st.integers(2, 18), SEEDS)
def test_parity_of_spreading_to_pixels(planes, octave, n_classes, seed):
    generator = np.random.default_rng(seed)
    guide = CellMap(planes, 0).pooled(octave)
    shares = softmax(generator.normal(size=(n_classes, *guide.values.shape[:2])).astype("f4"))
    box = tuple(slice(generator.integers(3), side - 1) for side in planes.shape[:2])
    numbers, highest, found = spread_to_pixels(shares, guide, planes, box, n_classes)

    expected = twin.spread_to_pixels(np.moveaxis(shares, 0, 2), guide.values, planes, octave)
    np.testing.assert_allclose(found, expected[box], atol=1e-5)
    counts = ~np.isnan(planes[box][..., 0])
    np.testing.assert_array_equal(numbers, np.where(counts, found.argmax(axis=2), np.nan))
    np.testing.assert_array_equal(highest, found.max(axis=2))
    np.testing.assert_allclose(found[counts].sum(axis=1), 1, rtol=1e-5)


def test_specks_go_and_a_doubtful_boundary_moves_to_the_edge(rng):
    columns = np.tile(np.arange(48), (32, 1))
    guide = CellMap(np.float32(columns >= 21)[..., None], octave=2)
    evidence = np.select([columns < 18, columns >= 28], [-2, 2]) + rng.normal(size=columns.shape)
    probabilities = softmax(np.float32([0 * evidence, evidence]))
    result = Smoother(guide).overrule(probabilities, STRONG)
    assert np.mean(result.argmax(axis=0) == (columns >= 21)) > 0.995
    np.testing.assert_allclose(result.sum(axis=0), 1, rtol=1e-5)
    was_overruled = result.argmax(axis=0) != probabilities.argmax(axis=0)
    assert result.max(axis=0)[was_overruled].max() < 0.8


def test_a_stroke_keeps_its_class_against_the_evidence():
    probabilities = np.float32([0.99, 0.01])[:, None, None] * np.ones((16, 16), np.float32)
    strokes = np.zeros((16, 16), np.uint8)
    strokes[7, 3:12] = 2
    smoother = Smoother(CellMap(np.zeros((16, 16, 1), np.float32), octave=2))
    numbers = smoother.smooth(probabilities, STRONG, strokes).argmax(axis=0)
    np.testing.assert_array_equal(numbers, strokes == 2)
