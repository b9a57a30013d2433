"""The rules that hold for every named feature."""

import contextlib

import numpy as np
import pytest
from helpers import images, labelled_tiles
from hypothesis import given, settings
from hypothesis import strategies as st

import fastex
from fastex.features.registry import FEATURES

TRAIN, LABELS = labelled_tiles(8)
TEST, TRUTH = labelled_tiles(6, half=1)


@pytest.fixture(scope="module", params=FEATURES)
def model(request):
    return fastex.TextureClassifier(request.param).fit(TRAIN, LABELS)


def test_it_classifies_and_survives_saving(model, tmp_path):
    fastex.save(model, tmp_path / "model")
    assert model.score(TEST, TRUTH) > 0.85
    scores = fastex.load(tmp_path / "model").decision_function(TEST)
    np.testing.assert_array_equal(scores, model.decision_function(TEST))


@pytest.mark.parametrize(
    "convert",
    [
        lambda x: x * np.uint16(257),
        lambda x: x / np.float32(255),
        lambda x: np.dstack([x / 255] * 3),
    ],
)
def test_forms_of_one_picture_give_one_answer(model, convert):
    scores = model.decision_function([convert(image) for image in TEST])
    np.testing.assert_allclose(scores, model.decision_function(TEST), atol=1e-2)


def test_pixels_outside_the_mask_do_not_matter(model, rng):
    hidden = np.hypot(*np.indices((64, 64)) - 30) > 26
    noisy = np.where(hidden, rng.integers(0, 256, hidden.shape, np.uint8), TEST[0])
    first, second = model.features_.transform(
        [np.ma.array(x, mask=hidden) for x in (TEST[0], noisy)]
    )
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize("image", [np.full((64, 64), np.nan), TEST[0][:1, :1], TEST[0][:0]])
def test_an_image_in_which_nothing_counts_is_named(model, image):
    with pytest.raises(ValueError, match=r"X\[1\]: (has no|is .* smaller than)"):
        model.predict([TEST[0], image])


def test_a_flat_image_has_finite_features(model):
    assert np.isfinite(model.features_.transform([np.full((64, 64), 7, np.uint8)])).all()


ODD_VALUES = [None, -1, 0, 1, 2, 2.5, 33, 10**10, np.nan, "x", (), (1, 2), [[0, 1]], True]


@settings(max_examples=150)
@given(st.sampled_from(sorted(FEATURES)), st.data(), images(max_side=30, dtypes=["u1", "f8"]))
def test_odd_parameters_and_shapes_give_an_error_or_finite_features(name, data, image):
    features = FEATURES[name]()
    parameter = data.draw(st.sampled_from(sorted(features.get_params())))
    features.set_params(**{parameter: data.draw(st.sampled_from(ODD_VALUES))})
    with contextlib.suppress(ValueError):
        assert np.isfinite(features.fit_transform([image])).all()
