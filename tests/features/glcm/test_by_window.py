import numpy as np
import pytest
from helpers import photo
from hypothesis import given
from hypothesis import strategies as st

import fastex
from fastex import reference
from fastex.features.glcm import by_window
from fastex.features.glcm.parameters import HARALICK, PROPERTIES

IMAGE = photo("brick")[:41, :53]
MASK = np.random.default_rng(0).random(IMAGE.shape) > 0.2
MASK[9:30, :20] = False
OFFSETS = st.lists(st.tuples(*[st.integers(-3, 3)] * 2), min_size=1, max_size=3, unique=True)


def mapped(is_sliding, window, step, mask=MASK, image=IMAGE, **options):
    features = fastex.GLCM(value_range=(50, 220), **options)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(by_window, "_is_sliding_quicker", lambda *_: is_sliding)
        patch.setattr(by_window, "_MOST_CELLS", 2**14)
        return fastex.texture_map(image, features, window=window, step=step, mask=mask)


@given(
    st.booleans(),
    st.integers(1, 35),
    st.integers(5, 20),
    OFFSETS,
    st.sampled_from([1, 2, 7, 32, 70]),
    st.sampled_from([MASK, MASK | True]),
)
def test_parity_of_each_window(is_sliding, window, step, offsets, levels, mask):
    options = {"offsets": offsets, "levels": levels}
    actual = mapped(is_sliding, window, step, mask, average=False, **options)
    for row, col in np.ndindex(actual.shape[:2]):
        box = np.s_[row * step : row * step + window, col * step : col * step + window]
        table = reference.haralick(IMAGE[box], mask=mask[box], value_range=(50, 220), **options)
        expected = np.nan if np.isnan(table).any() else table.T.ravel()
        np.testing.assert_allclose(actual[row, col], expected, rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize("properties", [PROPERTIES, *zip(PROPERTIES)], ids=["all", *PROPERTIES])
def test_parity_of_the_two_ways_at_every_pixel(properties):
    sliding, tallied = (mapped(way, 5, 1, properties=properties, levels=9) for way in (True, False))
    assert 0 < np.isnan(sliding).mean() < 0.5
    np.testing.assert_allclose(sliding, tallied, rtol=1e-6)


@given(st.integers(0, 20), st.integers(0, 20), st.integers(2, 20))
def test_parity_wherever_the_sliding_began(top, left, window):
    cut = mapped(True, window, 1, MASK[top:, left:], IMAGE[top:, left:])
    np.testing.assert_array_equal(cut, mapped(True, window, 1)[top:, left:])


@pytest.mark.parametrize("window", [3, 256])
def test_a_flat_window_is_exact(window):
    image = np.full((window, window + 2), 199, np.uint8)
    cell = dict(zip(HARALICK, mapped(True, window, 1, None, image)[0, 2], strict=True))
    assert cell.pop("sum_average") == 56
    assert [cell.pop(name) for name in ("asm", "correlation", "homogeneity")] == [1, 1, 1]
    assert not any(cell.values())
