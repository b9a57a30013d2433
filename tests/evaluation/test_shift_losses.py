from collections import Counter
from typing import ClassVar

import numpy as np
import pytest
from helpers import labelled_tiles
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.pipeline import make_pipeline

import fastex
from fastex.image.shifts import SHIFTS

LEVELS = {"dark": 90, "light": 160}


def flat_images(rng, labels):
    """Each is of its class's grey level, with a little noise."""
    levels = np.array([LEVELS[label] for label in labels])
    return np.uint8(levels[:, None, None] + rng.integers(-3, 4, (len(labels), 16, 16)))


class ByBrightness(ClassifierMixin, BaseEstimator):
    """Refuses what is darker than `least`, and notes the labels that each call gives."""

    calls: ClassVar[list] = []

    def __init__(self, least=0):
        self.least = least

    def fit(self, X, y):
        return self

    def predict(self, X):
        means = X.mean(axis=(1, 2))
        if means.min() < self.least:
            raise ValueError("too dark")
        self.calls.append(np.where(means > 125, "light", "dark"))
        return self.calls[-1]


def test_each_loss_is_against_the_same_images_when_clean(rng):
    labels = ["dark", "light"] * 10
    images = flat_images(rng, labels)
    images[0] += 70  # It looks light, until the exposure is halved.
    shifts = fastex.evaluate(ByBrightness(), images, labels, shifts=True).shifts
    assert list(shifts) == list(SHIFTS)
    assert (shifts["blur"].clean_accuracy, shifts["blur"].loss) == (0.95, 0)
    assert (shifts["exposure"].accuracy, shifts["exposure"].loss) == (0.5, 0.45)
    assert (shifts["exposure"].description, shifts["exposure"].n_images) == ("exposure × 0.5", 20)


def test_a_refusal_is_wrong_and_stops_nothing(rng):
    labels = ["dark", "light"] * 10
    result = fastex.evaluate(ByBrightness(least=60), flat_images(rng, labels), labels, shifts=True)
    assert (result.shifts["exposure"].n_refused, result.shifts["exposure"].accuracy) == (10, 0)
    assert (result.shifts["noise"].n_refused, result.shifts["noise"].accuracy) == (0, 1)


def test_200_images_are_spread_over_folds_and_classes_and_the_splits_stay(rng):
    labels = ["dark"] * 400 + ["light"] * 100
    images = flat_images(rng, labels)
    ByBrightness.calls.clear()
    assert fastex.evaluate(ByBrightness(), images, labels).shifts == {}
    plain = list(ByBrightness.calls)
    ByBrightness.calls.clear()
    assert (
        fastex.evaluate(ByBrightness(), images, labels, shifts=True).shifts["zoom"].n_images == 200
    )
    np.testing.assert_array_equal(ByBrightness.calls[:: len(SHIFTS) + 1], plain)
    blurred = ByBrightness.calls[1 :: len(SHIFTS) + 1]
    assert [Counter(answers) for answers in blurred] == [{"dark": 20, "light": 20}] * 5


def with_a_hole(tile):
    return np.ma.array(tile, mask=np.pad(np.ones((8, 8), bool), 12))


@pytest.mark.parametrize(
    "convert",
    [
        lambda tile: tile * np.uint16(16),
        lambda tile: tile / np.float32(255),
        lambda tile: np.dstack([tile, tile.T, tile[::-1], tile, tile]),
        with_a_hole,
    ],
    ids=["12 bits", "floats", "bands", "masked"],
)
@pytest.mark.parametrize(
    "model",
    [fastex.TextureClassifier("lbp"), make_pipeline(fastex.LBP(), fastex.LinearSVM())],
    ids=["classifier", "pipeline"],
)
def test_any_image_and_any_model(model, convert):
    tiles, labels = labelled_tiles(4, side=32)
    images = [convert(tile) for tile in tiles]
    result = fastex.evaluate(model, images, labels, n_folds=2, shifts=True)
    assert [shift.n_refused for shift in result.shifts.values()] == [0] * len(SHIFTS)
    assert result.shifts["noise"].clean_accuracy == pytest.approx(result.accuracy)
    assert max(shift.loss for shift in result.shifts.values()) > 0
    assert fastex.evaluate(model, images, labels, n_folds=2, shifts=True).shifts == result.shifts


def test_only_a_classifier_has_shifts_and_it_has_no_scribbles():
    tiles, labels = labelled_tiles(2, side=32)
    with pytest.raises(ValueError, match="for a classifier, not a TextureIndex"):
        fastex.evaluate(fastex.TextureIndex("lbp"), tiles, labels, shifts=True)
    with pytest.raises(ValueError, match="for a segmenter, not a TextureClassifier"):
        fastex.evaluate(fastex.TextureClassifier("lbp"), tiles, labels, scribbles=tiles)
