"""What is measured in each cell."""

import numpy as np
import pytest
from helpers import gapped_maps
from hypothesis import given
from hypothesis import strategies as st

import fastex
from fastex.features.dense import descriptors
from fastex.features.dense.descriptors import Curvatures, EdgeCells, ToneCells
from fastex.features.dense.pieces import EVERY_MAP, Wanted, describe_piece
from fastex.local.cell_maps import CellMap
from fastex.reference import cells as twin

PLANES = gapped_maps(multiple=32, most_cells=2, most_depth=1)


def measured(descriptor, plane):
    found = descriptor.describe(fastex.Strip.of_whole(plane[..., 0]))
    return found.values.reshape(*found.grids[0].shape[:2], -1)


@pytest.mark.parametrize(
    ("kind", "expect"),
    [(EdgeCells, twin.edge_cells), (ToneCells, twin.tone_cells), (Curvatures, twin.curvatures)],
)
@given(plane=PLANES, octave=st.integers(0, 4))
def test_parity_of_measures(kind, expect, plane, octave):
    halved = plane
    for _ in range(octave):
        halved = twin.halve(halved)
    found = measured(kind(octave), plane)
    expected = expect(halved[..., 0])
    for cells in (found, expected):
        cells[np.isnan(cells[..., -1])] = np.nan  # These do not count.
    power = 1 if kind is Curvatures else 2  # A root magnifies rounding near 0.
    np.testing.assert_allclose(found**power, expected**power, atol=2e-3)


@given(PLANES)
def test_parity_of_invariants(plane):
    cells = measured(EdgeCells(0), plane)
    found = descriptors.without_orientation(CellMap(cells, 1)).values
    np.testing.assert_allclose(found, twin.invariants(cells.astype(float)), atol=1e-4)


@given(PLANES)
def test_every_pixel_that_counts_has_measures_and_histograms_are_whole(plane):
    rows, cols = np.nonzero(~np.isnan(plane[..., 0]))
    strengths = measured(EdgeCells(0), plane)[rows // 2, cols // 2, 16:]
    tones = measured(ToneCells(0), plane)[rows // 2, cols // 2]
    np.testing.assert_allclose(strengths.sum(axis=1), 1, rtol=1e-5)
    np.testing.assert_allclose((tones**2).sum(axis=1), 1, rtol=1e-5)
    assert np.isfinite(measured(Curvatures(0), plane)[rows, cols]).all()


def test_a_quarter_turn_changes_only_the_oriented_features(rng):
    plane = np.float32(rng.normal(size=(64, 96, 1)) + np.sin(np.arange(96))[:, None])
    upright, turned = (
        describe_piece(np.rot90(plane, turns), 0, 0, None, EVERY_MAP) for turns in (0, 1)
    )
    for before, after in zip(upright.pooled, turned.pooled, strict=True):
        np.testing.assert_allclose(np.rot90(before.values), after.values, atol=5e-3)
    assert abs(np.rot90(upright.oriented[0].values) - turned.oriented[0].values).max() > 0.5


@pytest.mark.parametrize("descriptor", [EdgeCells(2), ToneCells(0), Curvatures(3)], ids=repr)
def test_strips_give_the_descriptors_of_the_whole(descriptor, rng, monkeypatch):
    plane = np.float32(rng.normal(size=(301, 45)))
    plane[rng.random(plane.shape) < 0.05] = np.nan
    (whole,) = descriptor.describe_image(plane)
    monkeypatch.setattr(descriptor, "strip_rows", lambda width: 50)
    strips = [found.counted() for found in descriptor.describe_image(plane)]
    np.testing.assert_array_equal(np.concatenate(strips), whole.counted())


@pytest.mark.parametrize("texture", [None, fastex.MicroBlockDifferences(step=4)], ids=type)
@pytest.mark.parametrize("wanted", [(True, 0), (False, 1), (False, 2), (True, 3)], ids=str)
def test_asking_for_fewer_maps_changes_none(texture, wanted, rng):
    planes = rng.normal(size=(40, 70, 2)).astype(np.float32)
    is_oriented, n_octaves = wanted
    every = describe_piece(planes, 0, 0, texture, EVERY_MAP)
    some = describe_piece(planes, 0, 0, texture, Wanted(*wanted))
    expected = every.oriented * is_oriented + every.pooled[:n_octaves]
    np.testing.assert_equal(some.oriented + some.pooled, expected)
