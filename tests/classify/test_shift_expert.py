"""The default survives another camera, and still learns what its labels depend on."""

import numpy as np
import pytest
from helpers import grain, grains, under_shift
from scipy.ndimage import gaussian_filter

import fastex
from fastex.image.shifts import SHIFTS

TEST, TRUTH = grains(8, seed=1)


@pytest.fixture(scope="module")
def model():
    return fastex.TextureClassifier().fit(*grains(10))


@pytest.mark.parametrize("name", SHIFTS)
def test_a_shift_costs_little_and_is_never_confidently_wrong(model, name):
    found = model.assess(under_shift(TEST, name))
    is_wrong = found.labels != TRUTH
    assert is_wrong.mean() <= 0.1
    assert not (found.confidence[is_wrong] > 0.9).any()


def test_the_copies_are_what_does_it(model):
    def worst(predict):
        return min(np.mean(predict(under_shift(TEST, name)) == TRUTH) for name in SHIFTS)

    def plain(images):
        return model.classifier_.predict(model.features_.transform(images))

    assert worst(plain) < 0.8 < worst(model.predict)
    assert (plain(TEST) == TRUTH).all()


def test_every_way_to_ask_agrees(model, tmp_path):
    images = under_shift(TEST, "noise")
    fastex.save(model, tmp_path / "model")
    loaded = fastex.load(tmp_path / "model")
    probabilities = loaded.predict_proba(images)
    np.testing.assert_array_equal(probabilities, model.predict_proba(images))
    labels = model.predict(images)
    np.testing.assert_array_equal(model.classes_[probabilities.argmax(axis=1)], labels)
    np.testing.assert_array_equal(model.classes_[model.decision_function(images).argmax(1)], labels)
    for image, label in zip(images[::8], labels[::8], strict=True):
        assert model.segment(image, window=len(image)).tolist() == [[label]]


DIFFERENCES = {
    "gain": lambda pixels, is_second: pixels * (0.7 if is_second else 1),
    "offset": lambda pixels, is_second: pixels + 30 * is_second,
    "colour": lambda pixels, is_second: pixels[..., None] * np.roll([1, 1, 0.85], is_second),
    "sharpness": lambda pixels, is_second: gaussian_filter(pixels, 1.2 * is_second),
    "scale": lambda pixels, is_second: (
        np.kron(pixels, np.ones((2, 2)))[:64, :64] if is_second else pixels
    ),
}


@pytest.mark.parametrize("alter", DIFFERENCES.values(), ids=DIFFERENCES)
def test_classes_that_differ_only_as_a_shift_does_are_still_learnt(alter, rng):
    labels = np.arange(50) % 2
    images = [np.uint8(alter(grain(rng, (1, 1)), label).clip(0, 255)) for label in labels]
    model = fastex.TextureClassifier().fit(images[:20], labels[:20])
    assert model.score(images[20:], labels[20:]) >= 0.96


def test_a_class_of_one_image_keeps_what_tells_it_apart(rng):
    labels = np.array([0] + [1] * 8 + [0, 1] * 10)
    images = [np.uint8(gaussian_filter(grain(rng, (0.6, 0.6)), one).clip(0, 255)) for one in labels]
    model = fastex.TextureClassifier().fit(images[:9], labels[:9])
    assert model.score(images[9:], labels[9:]) >= 0.95


def test_a_large_masked_image_is_shifted_where_its_pixels_count(rng):
    def framed(image):
        frame = np.ma.masked_all((400, 400), np.uint8)
        frame[-64:, -64:] = image
        return frame

    images, labels = grains(4)
    model = fastex.TextureClassifier().fit([framed(image) for image in images], labels)
    assert model.shift_expert_ is not None
    assert model.score(under_shift(TEST, "exposure"), TRUTH) >= 0.9


def test_threads_change_nothing():
    one, two = (fastex.TextureClassifier(n_jobs=jobs).fit(*grains(3)) for jobs in (1, 2))
    np.testing.assert_array_equal(one.shift_expert_.coef_, two.shift_expert_.coef_)
    np.testing.assert_array_equal(one.familiarity(TEST), two.familiarity(TEST))
