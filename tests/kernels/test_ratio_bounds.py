import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastex import reference
from fastex.kernels.ratio_bounds import RatioBounds

SHIFTS = {"canberra": 0.0, "d1": 0.5}


def bounds_and_distances(queries, rows, metric):
    bounds, _ = RatioBounds(queries, SHIFTS[metric]).below(rows, np.zeros(len(queries)))
    ranked, order = reference.nearest(queries, rows, len(rows), metric=metric)
    return bounds[:, : len(rows)], np.take_along_axis(ranked, order.argsort(axis=1), axis=1)


@st.composite
def vectors(draw):
    """Rows that are close or distant, sparse or dense, anywhere in float32's range."""
    generator = np.random.default_rng(draw(st.integers(0, 99)))
    shape = draw(st.integers(4, 80)), draw(st.integers(1, 140))
    logs = generator.normal(size=shape) * draw(st.sampled_from([1e-6, 0.02, 1, 30]))
    logs += draw(st.sampled_from([-100, -85, -12, -5, 0, 5, 80, 88]))
    rows = np.exp(logs.clip(max=88)).astype(np.float32)
    return rows * (generator.random(shape) < draw(st.sampled_from([0, 0.2, 1, 1])))


@pytest.mark.parametrize("metric", SHIFTS)
@given(vectors())
def test_parity_no_bound_is_above_the_distance(metric, rows):
    bounds, distances = bounds_and_distances(rows[:3], rows, metric)
    assert (bounds <= distances).all()


@pytest.mark.parametrize("metric", SHIFTS)
@pytest.mark.parametrize("scale", [1e-3, 1, 1e4])
def test_parity_bounds_are_most_of_the_distance(rng, metric, scale):
    rows = rng.exponential(scale, (90, 300)).astype(np.float32)
    bounds, distances = bounds_and_distances(rows[:9], rows[9:], metric)
    assert ((0.7 * distances < bounds) & (bounds < distances)).all()


def test_survivors_are_counted_without_the_padding(rng):
    rows = rng.random((75, 64), np.float32)
    limits = np.array([64.0, 19.0, -64.0])
    bounds, count = RatioBounds(rows[:3], shift=0.0).below(rows, limits)
    assert 76 < count == np.count_nonzero(bounds[:, :75] <= limits[:, None]) < 150
