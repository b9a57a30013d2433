import numpy as np
import pytest
import scipy.ndimage
from helpers import assert_within, labelled_tiles, photo
from hypothesis import given
from hypothesis import strategies as st

import fastex
from fastex.features.default import kinds, pyramid
from fastex.kernels import projection, resampling
from fastex.reference import multiscale as reference

TRAIN, LABELS = labelled_tiles(3)


@st.composite
def planes(draw, min_side):
    generator = np.random.default_rng(draw(st.integers(0, 99)))
    plane = generator.normal(size=[draw(st.integers(min_side, 45)) for _ in range(2)]).astype("f4")
    plane[generator.random(plane.shape) < draw(st.sampled_from([0, 0.002, 0.3]))] = np.nan
    return plane


def level(*planes):
    return pyramid.Level(1, 0, 0, len(planes[0]), list(planes), True)


@given(planes(13), st.sampled_from([2, 8, 16]), st.sampled_from([0.4, 1, 3, 9]))
def test_edges_parity(plane, n_turns, spacing):
    for bank, (values, top, _, step) in enumerate(
        kinds.Edges(n_turns).grids(level(plane), spacing)
    ):
        per_bank, (n_rows, n_cols, repeats) = min(n_turns, 8), values.shape[:3]
        expected = np.empty_like(values)
        turned = [
            reference.edges(plane, 2 * np.pi * (turn / per_bank + bank / n_turns))
            for turn in range(per_bank)
        ]
        for row, col, repeat in np.ndindex(n_rows, n_cols, repeats):
            turn = (3 * row + col + repeat * per_bank // repeats) % per_bank
            expected[row, col, repeat] = turned[turn][top + row * step, col * step]
        assert_within(values**2, expected**2, 1e-5)


@given(planes(9), st.booleans(), st.integers(1, 4))
def test_tints_parity(plane, is_invariant, step):
    (grid,) = kinds.Tints(is_invariant).grids(level(plane, plane, plane), step)
    assert_within(
        grid.values[:, :, 0, 4:8], reference.tints(plane, is_invariant)[::step, ::step], 1e-5
    )


@given(planes(4), st.sampled_from([70, 50, 35, 25]))
def test_shrinking_parity(plane, percent):
    expected = reference.shrink(plane, percent)
    out = np.empty_like(expected)
    resampling.shrink(plane, 0, 0, percent / 100, 0, 0, out)
    np.testing.assert_allclose(out, expected, atol=1e-5)


@given(planes(1), st.integers(1, 60))
def test_projection_parity(points, n_axes):
    axes = np.random.default_rng(0).normal(size=(n_axes, points.shape[1])).astype("f4")
    out = np.empty((len(points), n_axes), "f4")
    projection.project(points, projection.pack(axes), out)
    assert_within(out, points @ axes.T, 1e-5)


def test_bands_do_not_change_the_vector(monkeypatch):
    features = fastex.TextureEmbedding(n_gaussians=8).fit([photo("astronaut")[:99, :99]])
    whole = features.transform([photo("astronaut")[:300, :200]])
    monkeypatch.setattr(fastex.local.pooling, "band_rows", lambda width: 37)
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
