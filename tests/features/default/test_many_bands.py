import numpy as np
import pytest
from helpers import assert_within, grain
from hypothesis import given
from hypothesis import strategies as st

import fastex
from fastex.kernels import bands

LABELS = np.arange(32) % 2


def cubes(rng, n_bands, telling, side=40):
    """Smooth, correlated bands of which only one, in the middle, differs between two classes."""
    blend = rng.random((3, n_bands))
    images = []
    for label in LABELS:
        shared = np.dstack([grain(rng, (2, 2), side) for _ in blend]) @ blend
        image = 10 * shared + rng.normal(0, 100, shared.shape)
        image[..., n_bands // 2] = 10 * telling(rng, label, side)
        images.append(image.clip(0).astype(np.uint16))
    return images


TELLING = {
    "level": lambda rng, label, side: grain(rng, (1, 1), side) + 30 * label,
    "direction": lambda rng, label, side: grain(rng, np.roll([2, 0.5], label), side),
    "coarseness": lambda rng, label, side: grain(rng, [(0.6, 0.6), (1.5, 1.5)][label], side),
}


@pytest.mark.parametrize("telling", TELLING.values(), ids=TELLING)
@pytest.mark.parametrize("n_bands", [2, 80])
def test_one_telling_band_is_found_among_any_number(rng, n_bands, telling):
    images = cubes(rng, n_bands, telling)
    model = fastex.TextureClassifier(channel_axis=2)
    assert model.fit(images[:16], LABELS[:16]).score(images[16:], LABELS[16:]) >= 0.93


def test_the_vector_stops_growing(rng):
    def length(n_bands):
        features = fastex.TextureEmbedding(n_gaussians=16, channel_axis=2)
        return features.fit([rng.random((48, 48, n_bands))]).n_features_out()

    assert length(16) == length(300) < 2.2 * length(1)
    with pytest.raises(ValueError, match="choose up to 2048"):
        length(2049)


def test_each_bands_unit_and_any_constant_band_change_nothing(rng):
    images = np.array(cubes(rng, 5, TELLING["level"])[:6], float)
    altered = np.concatenate([images * [1, 1e-3, 7, 1, 1] + 5, np.full((6, 40, 40, 1), 9.0)], 3)
    vectors = [fastex.TextureEmbedding(n_gaussians=2).fit_transform(X) for X in (images, altered)]
    np.testing.assert_allclose(*(rows @ rows.T for rows in vectors), atol=0.02)


def test_a_band_that_is_wholly_missing_is_named(rng):
    images = rng.random((3, 32, 32, 6))
    images[..., 4] = np.nan
    with pytest.raises(ValueError, match=r"in bands \[4\]: leave them out"):
        fastex.TextureEmbedding().fit(images)
    assert fastex.TextureEmbedding(channel=(0, 1, 5)).fit_transform(images).shape[0] == 3


def test_maps_regions_and_a_saved_model_use_the_same_vector(rng, tmp_path):
    image = cubes(rng, 6, TELLING["level"], side=48)[0]
    fastex.save(fastex.TextureEmbedding(n_gaussians=4).fit([image]), tmp_path / "features")
    features = fastex.load(tmp_path / "features")
    (vector,) = features.transform([image])
    table = fastex.region_features(image, np.ones((48, 48), int), features)
    assert list(table)[2:] == features.get_feature_names_out().tolist()
    np.testing.assert_allclose(np.hstack([*table.values()][2:]), vector, atol=1e-6)
    assert fastex.texture_map(image, features, window=48)[0, 0] @ vector > 0.7


@pytest.mark.parametrize("is_invariant", [False, True])
def test_parity_from_bands_to_vector(rng, is_invariant):
    first, second = cubes(rng, 19, TELLING["level"], side=44)[:2]
    features = fastex.TextureEmbedding(n_gaussians=6, rotation_invariant=is_invariant).fit([first])
    image = np.ma.array(second)
    image[:9, :20, 3] = np.ma.masked
    expected = fastex.reference.texture_embedding(image, features)
    np.testing.assert_allclose(features.transform([image])[0], expected, atol=1e-3)


@given(st.integers(0, 30), st.integers(1, 40), st.integers(1, 16), st.sampled_from(["u2", "f4"]))
def test_mixing_parity(n_pixels, n_bands, n_components, dtype):
    generator = np.random.default_rng(n_pixels)
    pixels = (generator.random((n_pixels, n_bands)) ** 8 * 60_000).astype(dtype)
    centres = generator.random(n_bands) * 100
    scales = generator.random(n_bands) / 100
    weights = generator.normal(size=(n_bands, bands.MOST_COMPONENTS)).astype("f4")
    out = np.empty((n_components, n_pixels), "f4")
    bands.mix(pixels, centres, scales, weights, out)
    expected = fastex.reference.embedding.mixed(pixels, centres, scales, weights[:, :n_components])
    assert_within(out, expected.T.astype("f4"), 1e-5)
