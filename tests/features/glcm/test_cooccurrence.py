import numpy as np
import pytest
from helpers import images, masked_images, photo
from hypothesis import given
from hypothesis import strategies as st

import fastex
from fastex import reference
from fastex.features.glcm.matrices import folded_properties, mean_squared_steps
from fastex.image.checked import valid_image

OPTIONS = st.fixed_dictionaries(
    {
        "offsets": st.lists(
            st.tuples(*[st.integers(-4, 4) | st.just(70)] * 2), min_size=1, max_size=3
        ),
        "levels": st.sampled_from([1, 2, 7, 64, 256, 300]),
        "value_range": st.sampled_from([None, None, (-1, 1), (0, 200)]),
    }
)


@given(masked_images(), OPTIONS, st.booleans())
def test_glcm_parity(case, options, symmetric):
    options |= {"mask": case[1], "symmetric": symmetric}
    np.testing.assert_array_equal(
        fastex.glcm(case[0], **options), reference.glcm(case[0], **options), strict=True
    )


@given(masked_images(), OPTIONS)
def test_haralick_parity(case, options):
    expected = reference.haralick(case[0], mask=case[1], **options)
    np.testing.assert_allclose(
        fastex.haralick(case[0], mask=case[1], **options), expected, 1e-9, 1e-6
    )


@given(images(min_side=3, colour=False))
def test_every_pair_is_counted_once_and_reversing_transposes(image):
    forward, backward = fastex.glcm(image, offsets=[(1, -2), (-1, 2)], levels=9, value_range=(0, 9))
    assert forward.sum() == (image.shape[0] - 1) * (image.shape[1] - 2)
    np.testing.assert_array_equal(forward, backward.T)


@pytest.mark.parametrize("side", [40, 400])
@pytest.mark.parametrize("levels", [1, 16, 256])
def test_parity_of_few_and_of_many_pixels_to_a_cell(side, levels):
    image = photo("grass")[:side, : side + 3]
    options = {"levels": levels, "offsets": [(0, 1), (-1, 2), (side, 0)], "symmetric": True}
    np.testing.assert_array_equal(
        fastex.glcm(image, **options), reference.glcm(image, **options), strict=True
    )
    expected = reference.haralick(image, levels=levels)
    np.testing.assert_allclose(fastex.haralick(image, levels=levels), expected, 1e-9, 1e-12)


def test_one_odd_pixel_at_a_high_level_is_not_lost_in_rounding():
    image = np.full((999, 999), 2000, np.uint16)
    image[5, 5] += 1
    options = {"levels": 2048, "value_range": (0, 2048), "offsets": [(0, 1)]}
    share = 1 / (999 * 998)
    assert fastex.haralick(image, **options)[0, 3] == pytest.approx(share * (1 - share), 1e-12)


def test_the_variance_is_exact_where_squared_levels_times_pairs_are_not():
    n_pairs = 4 * 10**9 + 1
    matrix = np.zeros((1, 4096, 4096), np.uint32)
    matrix[0, -1, -1] = n_pairs - 2
    matrix[0, -2, -1] = 2
    share = 1 / n_pairs
    variance = folded_properties(matrix, ("variance",)).item()
    assert variance == pytest.approx(share * (1 - share), rel=1e-5, abs=0)


def test_parity_across_strips():
    image = np.tile(photo("grass") >> 5, (9, 2))
    expected = np.bincount((image[3:, 1:] * 8 + image[:-3, :-1]).ravel(), minlength=64)
    np.testing.assert_array_equal(
        fastex.glcm(image, offsets=[(-3, -1)], levels=8).ravel(), expected
    )


@pytest.mark.parametrize(
    "image", [photo("brick"), photo("moon")[:50], np.full((9, 9), 3, np.uint8)]
)
def test_haralick_matches_mahotas(image):
    mahotas = pytest.importorskip("mahotas")  # It needs a compiler on the newest Pythons.
    expected = mahotas.features.haralick(image.copy(), use_x_minus_y_variance=True)
    np.testing.assert_allclose(fastex.haralick(image), expected, 1e-8, 1e-12)


def test_quantising_does_not_overflow():
    def cells(image, levels):
        return np.argwhere(fastex.glcm(image, offsets=[(0, 1)], levels=levels)[0]).tolist()

    assert cells(np.uint16([[0, 65535]]), 8) == [[0, 7]]
    assert cells([[0, 0.3, 0.6, 1]], 4) == [[0, 1], [1, 2], [2, 3]]


def test_a_mask_with_no_neighbours():
    mask = (np.indices((20, 20)) % 2 == 0).all(axis=0)
    assert not fastex.glcm(photo("brick")[:20, :20], mask=mask).any()
    assert np.isnan(fastex.haralick(photo("brick")[:20, :20], mask=mask)).all()


def test_a_hot_pixel_does_not_stretch_the_learnt_range():
    dim = photo("grass")[:64, :64].astype(np.uint16)
    hot = dim.copy()
    hot[5, 5] = 65535
    features = fastex.GLCM().fit([hot])
    assert features.value_range_[1] * 65535 <= dim.max()
    expected = fastex.haralick(dim, levels=32, value_range=features.value_range_ * 65535)
    np.testing.assert_allclose(features.transform([dim])[0], expected.mean(axis=0), rtol=1e-2)


def test_a_given_range_and_chosen_properties():
    image = photo("grass")[:64, :64]
    features = fastex.GLCM(value_range=(0, 255), properties=["entropy", "ASM"], average=False).fit(
        [image]
    )
    expected = fastex.haralick(image, levels=32)[:, [8, 0]].T.ravel()
    np.testing.assert_allclose(features.transform([image])[0], expected, rtol=1e-6)
    assert features.get_feature_names_out()[4] == "glcm_asm_y0x1"


@pytest.mark.parametrize(
    "options", [{"levels": 0}, {"levels": 2**16}, {"offsets": (0, 1)}, {"value_range": (1, 1)}]
)
def test_bad_parameters(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        fastex.glcm(np.zeros((4, 4)), **options)


@pytest.mark.parametrize(("count", "side"), [(20, 20), (3000, 64)])
def test_a_hot_corner_in_every_image_does_not_stretch_it_either(rng, count, side):
    image = rng.integers(100, 150, (side, side), np.uint16)
    image[0, 0] = 65535
    assert fastex.GLCM().fit([image] * count).value_range_[1] * 65535 < 150


@given(masked_images(), OPTIONS)
def test_mean_squared_steps_parity(case, options):
    image, mask = case
    actual = mean_squared_steps(valid_image(image, mask), tuple(options["offsets"]))
    expected = reference.cooccurrence.mean_squared_steps(image, options["offsets"], mask)
    np.testing.assert_allclose(actual, expected, 1e-9)


@given(images(min_side=2, dtypes=["u1", "u2"], colour=False), st.integers(1, 9))
def test_squared_steps_grow_with_the_square_of_the_scale(image, factor):
    once, scaled = (
        mean_squared_steps(valid_image(x), [(1, -1)]) for x in (image, image * float(factor) + 7)
    )
    np.testing.assert_allclose(scaled, factor**2 * once, 1e-12)


@pytest.mark.parametrize("name", ["grass", "moon", "brick"])
@pytest.mark.parametrize("side", [48, 512])
@pytest.mark.parametrize(
    ("dtype", "values"),
    [
        ("u2", [65535]),
        ("u2", [7000]),
        ("u2", [65535, 60000, 30000]),
        ("i2", [-9999, 32767]),
        ("f4", [-3.4e38]),
        ("f4", [-3.4e38] * 40),
        ("f8", [1e9, -9999]),
    ],
)
def test_wild_pixels_do_not_set_the_levels_in_parity(name, side, dtype, values):
    clean = photo(name)[:side, :side].astype(dtype) * 16
    image = clean.copy()
    image[20, 4 : 4 + len(values)] = values
    np.testing.assert_allclose(fastex.haralick(image), fastex.haralick(clean), rtol=0.05)
    np.testing.assert_array_equal(fastex.glcm(image), reference.glcm(image))


def test_a_hot_pixel_is_wild_beyond_a_long_tail():
    clean = photo("grass")[:64, :64].astype(np.uint16) * 8
    clean[5, 5:21] = np.geomspace(2100, 20000, 16)
    image = clean.copy()
    image[40, 40] = 65535
    np.testing.assert_allclose(fastex.haralick(image)[:, 1], fastex.haralick(clean)[:, 1], 0.02)


def test_images_with_no_wild_pixel_span_their_extremes(rng):
    tails = [
        rng.normal(size=(99, 99)),
        rng.exponential(size=(99, 99)),
        rng.poisson(1, (99, 99)) / 1,
    ]
    spots = rng.normal(size=(99, 99)) + 99 * (rng.random((99, 99)) < 0.01)
    bead = rng.normal(size=(500, 500))
    bead[9:21, 9:21] += rng.uniform(50, 90, (12, 12))
    np.testing.assert_array_equal(fastex.glcm(bead), reference.glcm(bead))
    for image in (
        *tails,
        spots,
        bead,
        np.eye(99),
        photo("moon") * np.uint16(9),
        photo("text") / 255,
    ):
        expected = fastex.haralick(image, value_range=(image.min(), image.max()))
        np.testing.assert_array_equal(fastex.haralick(image), expected)


@given(st.integers(0, 99), st.integers(3, 600), st.sampled_from([0.5, 2, 5]), st.integers(0, 5))
def test_parity_on_long_tails(seed, side, freedom, n_hot):
    generator = np.random.default_rng(seed)
    image = generator.standard_t(freedom, (side, side))
    image.flat[generator.integers(image.size, size=n_hot)] *= 99
    np.testing.assert_array_equal(fastex.glcm(image, levels=9), reference.glcm(image, levels=9))
