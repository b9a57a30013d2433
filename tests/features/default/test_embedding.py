import numpy as np
import pytest
import scipy.ndimage
from helpers import assert_within, labelled_tiles, photo
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone

import fastex
from fastex.features.default import recipe
from fastex.features.default.descriptors import PyramidDescriptor, make_descriptors
from fastex.features.default.pyramid import PyramidPlan, build_pyramid
from fastex.features.default.units import Units
from fastex.image.checked import valid_image
from fastex.kernels import projection, pyramid
from fastex.local.strips import StripPlace
from fastex.reference import embedding as reference

TRAIN, LABELS = labelled_tiles(3)
COLOUR = photo("astronaut")[100:220, 150:270]
AS_STORED = Units(brightness=0.0, contrast=1.0, has_colour=True)


@st.composite
def planes(draw, min_side):
    generator = np.random.default_rng(draw(st.integers(0, 99)))
    plane = generator.normal(size=[draw(st.integers(min_side, 45)) for _ in range(2)]).astype("f4")
    plane[generator.random(plane.shape) < draw(st.sampled_from([0, 0.002, 0.3]))] = np.nan
    return plane


def full_scale_grids(image, name, **changes):
    """Each grid of one part of the recipe, with its values as (rows, cols, repeats, length)."""
    data = recipe.picture_recipe(recipe.PART_NAMES, is_invariant=False, has_colour=True)
    data["parts"] = {name: data["parts"][name] | changes}
    data["spacing"]["growth"] = 0
    descriptor = make_descriptors(recipe.valid_recipe(data), AS_STORED, n_scales=1, density=1)[name]
    for values, (grid,), _ in descriptor.describe(fastex.Strip.of_whole(image)).by_grid():
        yield grid, values.reshape(*grid.shape, -1)


@given(planes(13), st.sampled_from([2, 4, 8, 16]), st.sampled_from([0.4, 1, 3, 9, 14]))
def test_edges_parity(plane, n_turns, spacing):
    grids = list(full_scale_grids(plane, "edges", n_turns=n_turns, spacing=spacing, floor=0.15))
    assert grids
    per_bank = min(n_turns, 8)
    for bank, (grid, values) in enumerate(grids):
        angles = 2 * np.pi * (np.arange(per_bank) / per_bank + bank / n_turns)
        turned = [reference.edges(plane, angle, floor=0.15) for angle in angles]
        expected = np.empty_like(values)
        for row, col, repeat in np.ndindex(grid.shape):
            turn = (3 * row + col + repeat * per_bank // grid.repeats) % per_bank
            expected[row, col, repeat] = turned[turn][grid.rows[row], grid.cols[col]]
        assert_within(values**2, expected**2, 1e-5)


@given(planes(9), st.booleans(), st.integers(1, 4))
def test_colour_parity(plane, is_invariant, step):
    image = np.dstack([plane, 2 * plane, plane[::-1]])
    ((_, values),) = full_scale_grids(image, "colour", is_invariant=is_invariant, spacing=step)
    grey = reference.grey(image)
    measured = [(grey, 0.15), (image[..., 2] - grey, 1), (image[..., 0] - grey, 1)]
    expected = np.dstack([reference.colour(one, is_invariant, weight) for one, weight in measured])
    assert_within(values[:, :, 0], expected[::step, ::step], 1e-5)


@given(planes(4), st.sampled_from([0.7, 0.5, 0.35, 0.25, 2**-0.5]))
def test_shrinking_parity(plane, scale):
    plan = PyramidPlan(scales=(1.0, scale), n_planes=(1, 1))
    values, levels, _ = build_pyramid(plan, AS_STORED, fastex.Strip.of_whole(plane))
    shrunk = pyramid.plane_of(values, levels[1], 0)
    np.testing.assert_allclose(shrunk, reference.shrink(plane, scale), atol=1e-5)


def with_spike(image):
    spiked = image / 255
    spiked[20, 30] = 900
    return spiked


FORMS = {
    "colour": lambda image: image,
    "grey": lambda image: image[..., 1] * np.uint16(257),
    "small": lambda image: image[:14, :19],
    "masked": lambda image: np.ma.array(image, mask=np.dstack([np.tri(64, 75, -30)] * 3)),
    "spike": with_spike,
}


@pytest.fixture(
    scope="module", params=[{}, {"rotation_invariant": True}, {"n_scales": 3, "density": 0.2}]
)
def fitted(request):
    return fastex.TextureEmbedding(n_gaussians=6, **request.param).fit([COLOUR])


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_parity_from_pixels_to_vector(fitted, form):
    image = form(photo("astronaut")[200:264, 100:175])
    expected = fastex.reference.texture_embedding(image, fitted)
    np.testing.assert_allclose(fitted.transform([image])[0], expected, atol=3e-4)


def test_a_fitted_model_follows_its_own_recipe(fitted, monkeypatch):
    before = fitted.transform([COLOUR])
    monkeypatch.setattr(recipe, "_SCALES", [1.0, 0.6, 0.4, 0.3, 0.2])
    np.testing.assert_array_equal(fitted.transform([COLOUR]), before)

    refitted = clone(fitted).fit([COLOUR])
    assert refitted.recipe_["scales"][1] == 0.6
    expected = fastex.reference.texture_embedding(COLOUR[:60, :60], refitted)
    np.testing.assert_allclose(refitted.transform([COLOUR[:60, :60]])[0], expected, atol=3e-4)


def test_shrinking_parity_in_a_piece_that_starts_at_a_rounding_error(rng):
    plane = rng.normal(size=(60, 60)).astype("f4")
    plan = PyramidPlan(scales=(1.0, 0.6666667), n_planes=(1, 1))
    place = StripPlace(range(24, 60), range(24, 60), own_rows=None, area=plane.size)
    strip = fastex.Strip(valid_image(plane[24:, 24:]), place, span=13)
    values, levels, _ = build_pyramid(plan, AS_STORED, strip)
    expected = reference.shrink(plane, 0.6666667)[16:, 16:]
    np.testing.assert_allclose(pyramid.plane_of(values, levels[1], 0), expected, atol=1e-5)


@given(planes(1), st.integers(1, 60))
def test_projection_parity(points, n_axes):
    axes = np.random.default_rng(0).normal(size=(n_axes, points.shape[1])).astype("f4")
    out = np.empty((len(points), n_axes), "f4")
    projection.project(points, projection.pack(axes), out)
    assert_within(out, points @ axes.T, 1e-5)


def test_strips_do_not_change_the_vector(monkeypatch):
    features = fastex.TextureEmbedding(n_gaussians=8).fit([photo("astronaut")[:99, :99]])
    whole = features.transform([photo("astronaut")[:300, :200]])
    monkeypatch.setattr(PyramidDescriptor, "strip_rows", lambda self, width: 37)
    np.testing.assert_allclose(
        features.transform([photo("astronaut")[:300, :200]]), whole, atol=1e-4
    )
    assert np.linalg.norm(whole) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize(
    "convert",
    [lambda x: x[:32, :32], lambda x: x.astype(np.uint16) * 16, lambda x: x * 1e-12 + 1e-6],
)
def test_three_small_or_dim_images_a_class_are_enough(convert):
    test, truth = labelled_tiles(10, half=1)
    model = fastex.TextureClassifier().fit(map(convert, TRAIN), LABELS)
    assert model.score(map(convert, test), truth) >= 0.9


def test_colour_is_used_only_if_the_training_images_have_it():
    def tinted(tile, band):
        return np.dstack(
            [
                tile + 20.0 * (band == index) / weight
                for index, weight in enumerate([2.99, 5.87, 1.14])
            ]
        )

    images, labels = [tinted(tile, band) for tile in TRAIN for band in (0, 2)], [0, 2] * 9
    others = [tinted(tile, band) for tile in labelled_tiles(3, half=1)[0] for band in (0, 2)]
    assert fastex.TextureClassifier().fit(images, labels).score(others, labels) == 1
    assert not fastex.TextureEmbedding().fit([np.dstack([tile] * 3) for tile in TRAIN]).has_colour_


def test_rotation_invariance():
    def tile(name, angle):
        return scipy.ndimage.rotate(photo(name)[300:, 300:], angle, reshape=False)[40:160, 40:160]

    def margin(is_invariant):
        model = fastex.TextureClassifier(rotation_invariant=is_invariant)
        model.fit([tile("brick", 0), tile("grass", 0)], [1, 0])
        return model.decision_function([tile("brick", angle) for angle in (47, 70, 90)]).min()

    assert margin(True) > max(0.1, 2 * margin(False))
    assert (
        fastex.TextureClassifier("lbp", rotation_invariant=True)
        .fit(TRAIN, LABELS)
        .features_.mapping
        == "riu2"
    )
    with pytest.raises(ValueError, match="no rotation-invariant form"):
        fastex.TextureClassifier("dmd", rotation_invariant=True).fit(TRAIN, LABELS)
