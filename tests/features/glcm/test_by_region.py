import numpy as np
import pytest
from helpers import masked_images, photo
from hypothesis import given, settings
from hypothesis import strategies as st

import fastex
from fastex import reference
from fastex.features.glcm import by_region
from fastex.features.glcm.parameters import PROPERTIES

OFFSETS = st.lists(st.tuples(*[st.integers(-3, 3)] * 2), min_size=1, max_size=3, unique=True)


def patches(shape, side, seed=0):
    """Ragged squares, some of which share a label, with one-pixel holes."""
    generator = np.random.default_rng(seed)
    rows, cols = np.indices(shape) // side
    labels = generator.integers(0, 40, (shape[0] + 1, shape[1] + 1))[rows, cols]
    return labels * (generator.random(shape) > 0.05)


def rows_of(image, labels, features, **constants):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("fastex.io.labels.images.count_soft_values", lambda _: 0)
        for name, value in constants.items():
            patch.setattr(by_region, name, value)
        return np.column_stack([*fastex.region_features(image, labels, features).values()])


def assert_as_one_by_one(image, labels, features):
    rows = rows_of(image, labels, features)
    np.testing.assert_allclose(rows, rows_of(image, labels, features, _TILE=0), rtol=1e-6)
    return rows


@settings(max_examples=15)
@given(OFFSETS, st.sampled_from([1, 5, 32, 70]), st.integers(1, 30))
def test_parity_of_each_region(offsets, levels, side):
    image = photo("grass")[:40, :50]
    labels = patches(image.shape, side)
    options = {"offsets": offsets, "levels": levels}
    for row in rows_of(image, labels, fastex.GLCM(average=False, **options)):
        mask = labels == row[0]
        table = reference.haralick(image, mask=mask, value_range=(0, 255), **options)
        contrasts = reference.cooccurrence.mean_squared_steps(image, offsets, mask)
        expected = np.nan if np.isnan(table).any() else [*table.T.ravel(), *contrasts, 0, 255]
        np.testing.assert_allclose(row[2:], expected, rtol=1e-6, atol=1e-7)


@settings(max_examples=25)
@given(masked_images(min_side=1, max_side=50), st.integers(2, 30))
def test_parity_with_one_by_one_for_any_image(case, side):
    image, mask = case
    if mask is not None and image.ndim == 2:
        image = np.ma.array(image, mask=~mask)
    assert_as_one_by_one(image, patches(image.shape[:2], side), fastex.GLCM(properties=PROPERTIES))


@pytest.mark.parametrize("features", ["glcm", "table"])
def test_parity_with_wild_pixels_objects_and_nearly_flat_regions(features, rng):
    image = rng.standard_t(1.5, (200, 330))
    labels = patches(image.shape, 11)
    labels[:, 200:] = 50
    image[:, 200:] = rng.normal(size=(200, 130))
    image[20:25, 220:225] += 99  # An object, which is kept.
    image[labels == 1] = 3
    image[labels == 2] = rng.random(np.count_nonzero(labels == 2)) < 0.002
    image[labels == 3] = np.nan
    rows = assert_as_one_by_one(image, labels, features)
    assert np.isnan(rows[:, -1]).nonzero()[0].tolist() == [2]
    assert rows[-1, -3] > 5  # Its stored contrast, which is 2 without the object.


@pytest.mark.parametrize("kind", [fastex.GLCM, fastex.TextureTable])
def test_parity_on_a_range_that_refuses_some(kind):
    labels = patches((90, 90), 9)
    image = photo("grass")[:90, :90] + labels * 6.0
    rows = assert_as_one_by_one(image, labels, kind(value_range=(0, 200)))
    assert 0 < np.isnan(rows[:, 2:]).mean() < 0.6


@pytest.mark.parametrize("constants", [{"_TILE": 64}, {"_BATCH_AREA": 1}])
def test_parity_whatever_the_batches(constants):
    image = photo("gravel")[:150, :150] * np.uint16(99)
    rows, cols = np.indices(image.shape) // 13
    labels = rows * 99 + cols
    expected = rows_of(image, labels, "glcm")
    np.testing.assert_array_equal(rows_of(image, labels, "glcm", **constants), expected)
