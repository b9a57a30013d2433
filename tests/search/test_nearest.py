import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import fastex
from fastex import reference
from fastex.kernels.neighbours import Scan
from fastex.kernels.ratio_bounds import RatioBounds
from fastex.search.metrics import HISTOGRAM_METRICS, METRICS


@st.composite
def problems(draw):
    generator = np.random.default_rng(draw(st.integers(0, 99)))
    n_dims = draw(st.integers(2, 70) | st.just(1100))
    rows = generator.random((draw(st.integers(0, 9)) + 300, n_dims))
    rows *= generator.random(rows.shape) < draw(st.sampled_from([0.3, 1]))
    rows = (rows + draw(st.sampled_from([0, 0, 1e3]))) * draw(st.sampled_from([1, 1, 1e-25, 1e25]))
    rows = rows.astype(draw(st.sampled_from(["f4", "f8"])))
    return rows[300:], rows[: draw(st.integers(0, 300))], draw(st.sampled_from([1, 7, 400]))


@pytest.mark.parametrize("metric", METRICS)
@settings(max_examples=25)
@given(problems())
def test_parity(metric, problem):
    queries, database, _ = problem
    distances, indices = fastex.nearest(*problem, metric=metric)
    tolerance = {"rtol": 1e-9, "atol": 1e-14 if metric == "cosine" else 0}
    np.testing.assert_allclose(
        distances, reference.nearest(*problem, metric=metric)[0], **tolerance
    )
    for query, row, found in zip(queries, distances, indices, strict=True):
        assert len(set(found)) == len(found)
        np.testing.assert_allclose(
            row, reference.nearest(query, database[found], 400, metric=metric)[0][0], **tolerance
        )


@pytest.mark.parametrize("metric", ["euclidean", "chebyshev", "cosine", "canberra", "bray_curtis"])
def test_matches_scipy_across_blocks_and_threads(rng, metric):
    queries, database = rng.random((300, 40)), rng.random((9000, 40))
    expected = cdist(queries, database, metric.replace("_", "")).argsort(axis=1)[:, :5]
    np.testing.assert_array_equal(fastex.nearest(queries, database, 5, metric=metric)[1], expected)


@pytest.mark.parametrize("metric", METRICS)
def test_near_duplicates_keep_their_order_and_ties_go_by_index(rng, metric):
    query = 1 + rng.random(512)
    steps = np.tile([3, 0, 2, 1], 600)
    database = query + 1e-9 * steps[:, None] * rng.normal(size=512)
    distances, indices = fastex.nearest(query, database, 1300, metric=metric)
    np.testing.assert_array_equal(indices[0], np.argsort(steps, kind="stable")[:1300])
    assert distances[0, 0] == 0 < distances[0, 600]


@pytest.mark.parametrize("metric", METRICS)
def test_bad_values(metric):
    for value in (np.nan, np.inf, *([-1] if metric in HISTOGRAM_METRICS else [])):
        bad = np.ones((70, 35), np.float32)
        bad[-1, -1] = value
        for queries, database, name in [(bad, bad[:1], "queries"), (bad[:1], bad, "database")]:
            with pytest.raises(ValueError, match=f"{name} holds"):
                fastex.nearest(queries, database, 1, metric=metric)
    with pytest.raises(ValueError, match="3 columns, but 2"):
        fastex.nearest(np.ones((1, 3)), np.ones((4, 2)), 1, metric=metric)


@pytest.mark.parametrize("metric", METRICS)
def test_whole_ranking_parity(rng, metric):
    rows = rng.random((600, 21), np.float32)
    for database in (rows, np.tile(rows[:300], (2, 1))):
        distances, indices = fastex.nearest(rows[:40], database, 600, metric=metric)
        expected = reference.nearest(rows[:40], database, 600, metric=metric)
        np.testing.assert_allclose(distances, expected[0], atol=1e-9)
        np.testing.assert_array_equal(indices, expected[1])
    with pytest.raises(ValueError, match="database"):
        fastex.nearest(rows[:1], rows * np.nan, 600, metric=metric)


@pytest.mark.parametrize("metric", ["canberra", "d1"])
@pytest.mark.parametrize(
    ("dtype", "scale"), [("f4", 1), ("f4", 1e-2), ("f8", 1e3), ("f8", 1e-44), ("f8", 1e39)]
)
def test_parity_where_lower_bounds_go_first(rng, metric, dtype, scale):
    centres = rng.exponential(scale, (40, 515)) * (rng.random((40, 515)) < 0.8)
    rows = (rng.choice(centres, 1500) * rng.uniform(0.8, 1.2, (1500, 515))).astype(dtype)
    rows[-9:] = rows[:9]
    distances, indices = fastex.nearest(rows[:25], rows, 5, metric=metric)
    expected = reference.nearest(rows[:25], rows, 5, metric=metric)
    np.testing.assert_allclose(distances, expected[0], rtol=1e-9)
    np.testing.assert_array_equal(indices, expected[1])


@pytest.mark.parametrize("is_clustered", [True, False])
def test_lower_bounds_are_kept_only_while_they_help(rng, monkeypatch, is_clustered):
    rows = rng.random((6400, 128), np.float32)
    if is_clustered:
        rows += 10 * rng.choice(rows[:20] ** 4, len(rows))
    calls = []
    below = RatioBounds.below
    monkeypatch.setattr(RatioBounds, "below", lambda *given: calls.append(1) or below(*given))
    scan = Scan(rows[:30], 2, "canberra")
    for top in range(0, len(rows), 100):
        scan.add(rows[top : top + 100], top, is_checked=True)
    assert len(calls) > 60 if is_clustered else 0 < len(calls) < 10


@pytest.mark.parametrize("metric", ["canberra", "d1", "chi2"])
def test_parity_where_distances_differ_by_less_than_a_rough_reciprocal(rng, metric):
    queries = 1 + rng.random((30, 1))
    rows = 5 + 1e-4 * rng.random((400, 1))
    expected = reference.nearest(queries, rows, 3, metric=metric)[1]
    np.testing.assert_array_equal(fastex.nearest(queries, rows, 3, metric=metric)[1], expected)
