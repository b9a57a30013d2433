"""The interface of local descriptors, and the pooler, with a descriptor that is plain to check."""

import copy

import numpy as np
import pytest
from helpers import labelled_tiles, photo
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

import fastex
from fastex import reference
from fastex.image.checked import valid_image
from fastex.image.window_grid import Windows
from fastex.local import training_sample
from fastex.local.pooling import Pooler

IMAGE = photo("gravel")[:61, :75]


class Corners(fastex.LocalDescriptor):
    """The values at a patch's corners. Missing pixels become 0, so only the mask can drop them."""

    side = 5

    def __init__(self, step=2, rows=1000):
        self.step = step
        self.rows = rows

    def strip_rows(self, width):
        return self.rows

    def describe(self, strip):
        grid = strip.grid(self.side, self.step)
        corners = np.nan_to_num(strip.patches(grid)[:, :, ::4, ::4])
        return fastex.Descriptors.of_patches(strip, grid, corners.reshape(*grid.shape[:2], 4))


def plain_corners(image, step):
    """The descriptors of a float image that read no NaN, and their boxes."""
    patches = sliding_window_view(image, (5, 5))[::step, ::step]
    is_whole = ~np.isnan(patches).any(axis=(2, 3))
    corners = np.argwhere(is_whole) * step
    return patches[is_whole][:, ::4, ::4].reshape(-1, 4), np.hstack([corners, corners + 5])


@st.composite
def gapped_images(draw):
    image = IMAGE / 255
    generator = np.random.default_rng(draw(st.integers(0, 99)))
    image[generator.random(image.shape) < draw(st.sampled_from([0, 0.002, 0.03]))] = np.nan
    return image


@given(gapped_images(), st.integers(1, 7), st.integers(1, 70))
def test_values_and_places_do_not_depend_on_the_strips(image, step, rows):
    strips = list(Corners(step, rows).describe_image(image))
    values, boxes = plain_corners(image, step)
    assert len(strips) == -(-len(image) // rows)
    np.testing.assert_allclose(np.vstack([one.counted() for one in strips]), values, rtol=1e-6)
    np.testing.assert_array_equal(np.vstack([one.boxes() for one in strips]), boxes)


@pytest.fixture(scope="module", params=[0.5, 0.8])
def features(request):
    pooled = fastex.DescriptorFisher(Corners(rows=16), n_gaussians=5, power=request.param)
    return pooled.fit(labelled_tiles(1)[0])


@given(gapped_images())
def test_image_parity(features, image):
    values, _ = plain_corners(image, step=2)
    expected = reference.fisher_vector(values, features.gmm_, power=features.power)
    np.testing.assert_allclose(features.transform([image])[0], expected, atol=2e-4)


@given(gapped_images(), st.integers(4, 40), st.integers(5, 45), st.booleans())
def test_window_parity(features, image, window, step, has_no_data):
    if has_no_data:
        image[20:22, 30:32] = -1e7  # Undeclared, and too large a patch to be clipped as a spike.
    values, boxes = plain_corners(image, step=2)
    cells = fastex.texture_map(image, features, window=window, step=step)
    for row, col in np.ndindex(cells.shape[:2]):
        corner = np.array([row, col]) * step
        inside = values[((boxes[:, :2] >= corner) & (boxes[:, 2:] <= corner + window)).all(axis=1)]
        expected = reference.fisher_vector(inside, features.gmm_, power=features.power)
        np.testing.assert_allclose(cells[row, col], expected if len(inside) else np.nan, atol=2e-3)


@pytest.mark.parametrize("n_directions", [1, 4, 7])
@pytest.mark.parametrize("kind", ["default", "dmd"])
def test_window_products_parity(kind, n_directions, rng):
    features = {"default": fastex.TextureEmbedding, "dmd": fastex.DMDFisher}[kind](n_gaussians=7)
    pooler = Pooler(features.fit(labelled_tiles(1)[0]).pooled_parts(), peak=1)
    image = IMAGE / 255
    image[:30, :30] = np.nan
    image[50:54, 50:56] = -9999
    edges = np.arange(0, 35, 5)[:, None] + [0, 27]
    arguments = valid_image(image), Windows(edges, edges + 13, top=0, left=0)
    directions = rng.normal(size=(n_directions, pooler.length)).astype("f4")
    expected = pooler.window_vectors(*arguments) @ directions.T
    assert 0 < np.isnan(expected).mean() < 0.5
    np.testing.assert_allclose(pooler.window_vectors(*arguments, directions), expected, atol=2e-3)


def test_a_large_image_is_sampled_evenly_from_thinned_strips(monkeypatch, rng):
    monkeypatch.setattr(training_sample, "_LEAST_KEPT", 1)
    ramp = np.linspace(0, 1, 400)[:, None] * np.ones(100)
    sampler = training_sample.DescriptorSampler({"": Corners(rows=20)}, 1, None, 1000, rng)
    drawn = sampler.draw(0, valid_image(ramp))[""]
    assert len(drawn) == 1000
    assert np.histogram(drawn[:, 0], bins=4)[0].min() > 200


def test_a_descriptor_of_single_pixels_is_sampled_evenly(monkeypatch, rng):
    class Pixel(fastex.LocalDescriptor):
        side = 1

        def describe(self, strip):
            grid = strip.grid(side=1, step=1)
            return fastex.Descriptors.of_patches(strip, grid, strip.patches(grid)[:, :, 0])

    ramp = np.linspace(0, 1, 1024)[:, None] * np.ones(1024)
    sampler = training_sample.DescriptorSampler({"": Pixel()}, 1, None, 4000, rng)
    assert sampler.draw(0, valid_image(ramp))[""].mean() == pytest.approx(0.5, abs=0.03)


def test_a_map_does_not_depend_on_its_blocks(features, monkeypatch):
    whole = fastex.texture_map(IMAGE, features, window=17, step=7)
    monkeypatch.setattr("fastex.maps.block_job.BLOCK_VALUES", 4 * whole.shape[2])
    np.testing.assert_allclose(
        fastex.texture_map(IMAGE, features, window=17, step=7), whole, atol=1e-5
    )


def test_a_saved_model_of_a_descriptor_works_on_the_command_line(cli, folder, tmp_path):
    pooled = fastex.DescriptorFisher(fastex.MicroBlockDifferences(step=5), n_gaussians=2)
    fastex.save(pooled.fit([IMAGE]), tmp_path / "model")
    result = cli(
        "extract", folder, "--model", tmp_path / "model", "-o", tmp_path / "t.npz", "--json"
    )
    assert result.json["n_rows"] == 24


def test_each_band_has_its_own_descriptors():
    features = fastex.DMDFisher(n_gaussians=2).fit([np.dstack([IMAGE, IMAGE // 2])])
    with pytest.raises(ValueError, match="by_band"):
        features.local_descriptors()
    assert [len(band.local_descriptors()) for band in features.by_band()] == [1, 1]


def test_mistakes_in_a_descriptor_are_named():
    class Flattened(Corners):
        def describe(self, strip):
            grid = strip.grid(self.side, self.step)
            return fastex.Descriptors.of_patches(strip, grid, np.ones((grid.size, 3)))

    class Overreaching(Corners):
        def describe(self, strip):
            return strip.grid(self.side + 1, self.step)

    class Sideless(fastex.LocalDescriptor):
        describe = Corners.describe

    for descriptor, message in [
        (Flattened(), r"needs values of shape \(29, 36, length\), not \(1044, 3\)"),
        (Overreaching(), "the descriptor's own must cover, must be an integer from 1 to 5"),
        (Sideless(), "the descriptor's side must be"),
        (Corners, "descriptor must be a LocalDescriptor"),
    ]:
        with pytest.raises(ValueError, match=message):
            fastex.DescriptorFisher(descriptor).fit([IMAGE])


@pytest.mark.parametrize(
    ("features", "names"),
    [
        (fastex.DMDFisher(n_gaussians=2), ["dmd"]),
        (fastex.TextureEmbedding(n_gaussians=2), ["edges", "turned_edges", "colour"]),
    ],
)
def test_our_own_features_give_their_descriptors_with_places(features, names):
    image = photo("astronaut")[:300, :90]
    mask = np.ones((300, 90), bool)
    mask[100:140] = False
    descriptors = features.fit([image]).local_descriptors()
    assert list(descriptors) == names
    for descriptor in descriptors.values():
        strips = list(descriptor.describe_image(image, mask=mask))
        top, left, bottom, right = np.vstack([one.boxes() for one in strips]).T
        values = np.vstack([one.counted() for one in strips])
        assert len(values) == len(top) > 100
        assert np.isfinite(values).all()
        assert ((left >= 0) & (right <= 90) & (bottom <= 300)).all()
        assert ((bottom <= 106) | (top >= 134)).all()  # Coarse patches have soft edges.


def test_a_mixture_that_is_changed_in_place_takes_effect(rng):
    images = rng.integers(0, 256, (4, 40, 40), np.uint8)
    features = fastex.DMDFisher(n_gaussians=4).fit(images)
    before = features.transform(images)
    features.gmm_.means_ += 0.05
    after = features.transform(images)
    assert np.abs(after - before).max() > 0.01
    np.testing.assert_array_equal(after, copy.deepcopy(features).transform(images))
