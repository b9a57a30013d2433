"""Descriptors as dense maps, pooled and interpolated."""

import numpy as np
import pytest
from helpers import gapped_maps
from hypothesis import given
from hypothesis import strategies as st

import fastex
from fastex.local.cell_maps import CellMap, lay_on_cells, read_cells, read_tiles
from fastex.reference import cells as twin


@given(gapped_maps())
def test_parity_of_halving(values):
    halved = CellMap(values, octave=2).halved()
    assert halved.octave == 3
    np.testing.assert_allclose(halved.values, twin.halve(values), atol=1e-5)


@given(gapped_maps(multiple=1, most_cells=6), st.integers(0, 3))
def test_parity_of_enlarging(values, octaves):
    enlarged = CellMap(values, octaves).enlarged(0).values
    np.testing.assert_allclose(enlarged, twin.enlarge(values, octaves), atol=1e-5)


@given(gapped_maps(multiple=8, most_cells=2), st.integers(0, 4), st.data())
def test_parity_of_tiles(values, octaves, data):
    maps = [CellMap(values, octaves), CellMap(values, octaves).halved()]
    expected = np.dstack([twin.enlarge(one.values, one.octave) for one in maps])
    top, left = (8 * data.draw(st.integers(0, side // 8 - 1)) for side in expected.shape[:2])
    tiles = read_tiles(maps, 0, top, range(left, expected.shape[1]))
    by_row = tiles.reshape(len(tiles), -1, 8, 8).transpose(2, 0, 3, 1)
    strip = expected[top : top + 8, left:]
    np.testing.assert_allclose(by_row.reshape(strip.shape), strip, atol=1e-4)


@given(gapped_maps(multiple=8, most_cells=3))
def test_a_constant_survives_gaps_at_every_cell_that_had_it(values):
    constant = CellMap(values * 0 + 5, octave=0)
    restored = constant.pooled(3).enlarged(0).values
    np.testing.assert_allclose(restored[~np.isnan(values)], 5, rtol=1e-5)


@given(gapped_maps(), st.integers(1, 20))
def test_maps_are_read_side_by_side(values, depth):
    maps = [CellMap(values, 1), CellMap(np.repeat(values[..., :1], depth, axis=2), 1).halved()]
    rows, cols = np.indices(values.shape[:2]).reshape(2, -1)
    expected = np.dstack([one.enlarged(1).values for one in maps])[rows, cols]
    np.testing.assert_array_equal(read_cells(maps, 1, rows, cols), expected)


@pytest.mark.parametrize(("step", "octave"), [(1, 0), (3, 1), (4, 2), (11, 2)])
def test_each_cell_gets_the_nearest_descriptor(step, octave):
    columns = np.tile(np.arange(64.0), (32, 1))
    columns[:16, 30] = np.nan
    strip = fastex.Strip.of_whole(columns)
    grid = strip.grid(side=5, step=step)
    middles = strip.patches(grid)[:, :, 2, 2] + 0.5
    found = fastex.Descriptors.of_patches(strip, grid, middles)
    (laid,) = lay_on_cells(found, strip.place, coarsest=2)

    assert (laid.octave, laid.values.shape) == (octave, (32 >> octave, 64 >> octave, 1))
    centres = (np.arange(64 >> octave) + 0.5) * 2**octave
    least = abs(centres[:, None] - middles[-1]).min(axis=1)
    np.testing.assert_array_equal(abs(laid.values[-1, :, 0] - centres), least)
    assert np.isnan(laid.values[0, 30 >> octave, 0]) == (step < 11)
