import numpy as np
import pytest
import pywt
from helpers import assert_within, circles, images, masked_images, photo
from hypothesis import given
from hypothesis import strategies as st

import fastex
from fastex import reference

WAVELETS = st.sampled_from(["haar", "db2", "sym4", "coif1", "bior2.2"])


@st.composite
def settings(draw):
    circle = draw(circles(countable=True))
    return {
        "wavelet": draw(WAVELETS),
        "levels": draw(st.sampled_from([(1, 2), (2, 1), (0, 1), (1, 3)])),
        "radii": draw(st.sampled_from([(1, 2), (0.5, 1.5), (3, 1, 2)])),
        "compare": draw(st.sampled_from(["both", "radii", "levels"])),
        "n_points": circle["n_points"],
        "mapping": circle["mapping"],
    }


@given(masked_images(max_side=40), WAVELETS, st.sampled_from(["reflect", "wrap", "constant"]))
def test_swt_parity(case, wavelet, border):
    options = {"wavelet": wavelet, "levels": (3, 0, 1), "border": border, "mask": case[1]}
    expected = reference.swt_approximations(case[0], **options)
    assert_within(fastex.swt_approximations(case[0], **options), expected, 1e-12)


@pytest.mark.parametrize("wavelet", ["haar", "db6", "sym4", "coif2", "bior3.5"])
def test_swt_is_pywavelets_but_for_a_shift(rng, wavelet):
    image = rng.random((64, 72))
    ours = fastex.swt_approximations(image, wavelet=wavelet, levels=(3, 2, 1), border="wrap")
    for level, (theirs, _) in zip(ours, pywt.swt2(image, wavelet, 3), strict=True):
        assert (
            min(abs(np.roll(theirs, (s, s), (0, 1)) - level).max() for s in range(-32, 33)) < 1e-12
        )


def test_levels_are_centred():
    image = np.zeros((201, 203))
    image[100, 100] = 1
    for level in fastex.swt_approximations(image, wavelet="db6", levels=(1, 2, 3)):
        centre = (np.indices(level.shape) * level).sum(axis=(1, 2)) / level.sum()
        assert abs(centre - 100).max() <= 0.5


@given(images(max_side=30), settings())
def test_code_parity(image, options):
    np.testing.assert_array_equal(
        fastex.mrrd(image, **options), reference.mrrd(image, **options), strict=True
    )


@given(masked_images(max_side=40), settings())
def test_histogram_parity(case, options):
    expected = reference.mrrd_histogram(case[0], mask=case[1], **options)
    np.testing.assert_array_equal(fastex.mrrd_histogram(case[0], mask=case[1], **options), expected)


def test_parity_on_a_colour_photo_of_many_strips():
    image = photo("astronaut")[:, :401]
    codes = reference.mrrd(image.max(axis=2))
    np.testing.assert_array_equal(fastex.mrrd(image), codes)
    counts = [np.bincount(one[2:-2, 2:-2].ravel(), minlength=256) for one in codes]
    np.testing.assert_array_equal(fastex.mrrd_histogram(image), np.concatenate(counts))


@given(st.floats(-1e6, 1e6), settings())
def test_a_flat_image_ties_everywhere(value, options):
    codes = fastex.mrrd(np.full((9, 9), value), **options | {"mapping": None})
    assert (codes == 2 ** options["n_points"] - 1).all()


def test_a_small_region_survives_and_nothing_leaks_in(rng):
    image, mask = photo("grass")[:50, :50], np.zeros((50, 50), bool)
    mask[20:27, 20:27] = True
    counts = fastex.mrrd_histogram(image, mask=mask)
    assert counts.sum() == 2 * 9
    noisy = np.where(mask, image, rng.normal(0, 1e9, image.shape))
    np.testing.assert_array_equal(fastex.mrrd_histogram(noisy, mask=mask), counts)


@pytest.mark.parametrize(
    "options",
    [
        {"wavelet": "morl"},
        {"levels": (1, 1)},
        {"levels": (1, 40)},
        {"radii": (1,)},
        {"compare": "x"},
    ],
)
def test_bad_parameters(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        fastex.mrrd(np.zeros((9, 9)), **options)
