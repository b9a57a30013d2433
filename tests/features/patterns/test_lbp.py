import numpy as np
import pytest
import skimage.feature
from helpers import circles, images, masked_images, photo
from hypothesis import given
from hypothesis import strategies as st

import fastex
from fastex import reference


@given(masked_images(max_side=50), circles(), st.sampled_from(["reflect", "wrap", "constant"]))
def test_code_parity(case, circle, border):
    image, mask = case
    if mask is not None and image.ndim == 2:
        image = np.ma.array(image, mask=~mask)
    expected = reference.lbp(image, border=border, **circle)
    np.testing.assert_array_equal(fastex.lbp(image, border=border, **circle), expected, strict=True)


@given(masked_images(), circles(countable=True))
def test_histogram_parity(case, circle):
    expected = reference.lbp_histogram(case[0], mask=case[1], **circle)
    actual = fastex.lbp_histogram(case[0], mask=case[1], **circle)
    np.testing.assert_array_equal(actual, expected, strict=True)


@pytest.mark.parametrize(("n_points", "radius"), [(8, 1), (12, 1.5), (24, 3), (6, 40)])
def test_parity_on_a_photo_of_many_strips(n_points, radius):
    image, circle = photo("brick"), {"n_points": n_points, "radius": radius, "mapping": "uniform"}
    codes = reference.lbp(image, border="wrap", **circle)
    np.testing.assert_array_equal(fastex.lbp(image, border="wrap", **circle), codes)
    edge = int(np.ceil(radius))
    counts = np.bincount(codes[edge:-edge, edge:-edge].ravel())
    np.testing.assert_array_equal(fastex.lbp_histogram(image, **circle), counts)


@pytest.mark.filterwarnings("ignore:Applying `local_binary_pattern`")
@pytest.mark.parametrize(
    ("mapping", "method"), [(None, "default"), ("uniform", "nri_uniform"), ("riu2", "uniform")]
)
def test_labels_are_scikit_images_where_nothing_ties(rng, mapping, method):
    image = rng.random((40, 40))
    theirs = skimage.feature.local_binary_pattern(image, 12, 2, method)
    ours = fastex.lbp(image, n_points=12, radius=2, mapping=mapping, border="constant")
    assert (ours != theirs).mean() < 0.002  # It rounds its sample positions.


@given(
    images(min_side=1, max_side=40, dtypes=["u1", "i2"]), circles(), st.integers(-(2**60), 2**60)
)
def test_adding_a_constant_changes_no_code(image, circle, constant):
    moved = image.astype(np.int64) + constant
    np.testing.assert_array_equal(fastex.lbp(moved, **circle), fastex.lbp(image, **circle))


@given(
    images(min_side=1, max_side=40),
    st.sampled_from([4, 8, 12, 16]),
    st.sampled_from([0.5, 1, 1.5, 2]),
)
def test_a_quarter_turn_changes_no_invariant_code(image, n_points, radius):
    for mapping in ("ri", "riu2"):
        circle = {"n_points": n_points, "radius": radius, "mapping": mapping}
        expected = np.rot90(fastex.lbp(image, **circle))
        np.testing.assert_array_equal(fastex.lbp(np.rot90(image), **circle), expected)


def test_ties():
    assert (fastex.lbp(np.full((5, 5), 23 / 255)) == 255).all()
    assert fastex.lbp([[150, 137, 137], [145, 144, 144], [149, 144, 144]])[1, 1] == 249
    brick, circle = photo("brick"), {"radius": 2, "mapping": "riu2"}
    codes = fastex.lbp(brick, **circle)
    np.testing.assert_array_equal(fastex.lbp(np.rot90(brick), **circle), np.rot90(codes))
    np.testing.assert_array_equal(fastex.lbp(brick / 255, **circle), codes)


def test_thirty_two_points():
    assert (fastex.lbp(np.zeros((7, 7)), n_points=32, radius=2) == 2**32 - 1).all()
    with pytest.raises(ValueError, match="riu2"):
        fastex.lbp_histogram(np.zeros((7, 7)), n_points=32)


@pytest.mark.parametrize(
    ("mapping", "length"), [(None, 256), ("uniform", 59), ("ri", 36), ("riu2", 10)]
)
def test_histograms_have_every_bin_and_leave_out_the_edge(mapping, length):
    counts = fastex.lbp_histogram(np.ones((5, 5)), mapping=mapping)
    assert (len(counts), counts.sum()) == (length, 9)


def test_one_wild_pixel_affects_only_its_circles():
    image = photo("brick")[:40, :40].astype(np.float32)
    clean = fastex.lbp(image)
    image[20, 20] = -3.4e38
    assert np.abs(np.argwhere(fastex.lbp(image) != clean) - 20).max() == 1


@pytest.mark.parametrize(
    "options",
    [
        {"n_points": 0},
        {"n_points": 33},
        {"radius": 0},
        {"radius": np.nan},
        {"mapping": "ror"},
        {"border": "edge"},
        {"mapping": "ri", "n_points": 24},
    ],
)
def test_bad_parameters(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        fastex.lbp(np.zeros((9, 9)), **options)
