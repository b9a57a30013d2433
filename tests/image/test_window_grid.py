import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fastex.image.window_grid import tally


@st.composite
def edges(draw):
    """First and end positions, which may overlap, leave gaps, be reversed, or lie outside."""
    firsts = draw(st.integers(-3, 9)) + draw(st.integers(1, 9)) * np.arange(draw(st.integers(1, 9)))
    return np.column_stack([firsts, firsts + draw(st.integers(-2, 20))])


@given(edges(), edges(), st.sampled_from([1, 7, 8, 10, 16, 59]), st.integers(0, 40), st.booleans())
def test_parity_with_windows_cut_out(rows, cols, n_bins, side, as_shares):
    labels = np.random.default_rng(side).integers(-1, n_bins, (side, 40 - side), np.int32)
    expected = np.zeros((len(rows), len(cols), n_bins), np.int64)
    for row, col in np.ndindex(expected.shape[:2]):
        window = labels[slice(*rows[row].clip(0)), slice(*cols[col].clip(0))]
        expected[row, col] = np.bincount(window[window >= 0], minlength=n_bins)
    if as_shares:
        with np.errstate(divide="ignore", invalid="ignore"):
            expected = np.float32(expected * (1 / expected.sum(axis=2, keepdims=True)))
    actual = tally(labels, rows, cols, n_bins, as_shares)
    np.testing.assert_array_equal(actual, expected, strict=True)
