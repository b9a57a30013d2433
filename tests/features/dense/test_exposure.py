"""A change of exposure is undone, and a change of content is not."""

import numpy as np
import pytest
from scenes import overlaps, particles, strokes_on

import fastex


def phases(seed, bright_share, gain=1.0, offset=0.0):
    """Two phases that differ only in their level."""
    truth = np.tile(1 + (np.arange(160) < 160 * bright_share), (96, 1))
    image = np.random.default_rng(seed).normal(40 + 40 * truth, 8)
    return image * gain + offset, truth


def trained(*scenes):
    images, truths = zip(*scenes, strict=True)
    return fastex.TextureSegmenter().fit(images, map(strokes_on, truths))


@pytest.fixture(scope="module")
def model():
    return trained(phases(0, 0.5))


@pytest.mark.parametrize("share", [0, 0.05, 0.9, 1])
def test_another_share_of_each_phase_is_not_taken_for_exposure(model, share):
    image, truth = phases(1, share)
    assert np.mean(model.segment(image) == truth) > 0.99


@pytest.mark.parametrize(("gain", "offset"), [(0.5, 0), (2, 0), (1, 50), (0.7, -20)])
def test_another_exposure_is_undone(model, gain, offset):
    image, truth = phases(1, 0.45, gain, offset)
    assert np.mean(model.segment(image) == truth) > 0.99


def test_another_scale_is_refused(model):
    with pytest.raises(fastex.ImageError, match="bring them to one scale"):
        model.segment(phases(1, 0.5, gain=1 / 255)[0])


def test_training_images_get_their_own_units_only_if_their_classes_disagree():
    assert not trained(phases(0, 0.2), phases(1, 0.8)).standard_.prefers_own
    model = trained(phases(0, 0.5), phases(1, 0.5, offset=40))
    assert model.standard_.prefers_own
    for image, truth in (phases(2, 0.5, offset=20), phases(3, 0), phases(4, 1, offset=40)):
        assert np.mean(model.segment(image) == truth) > 0.99


def test_hot_pixels_spoil_nothing(rng):
    image, truth = particles(0)
    hot = np.where(rng.random(image.shape) < 2e-4, 1e20, image)
    assert overlaps(truth, trained((hot, truth)).segment(hot)).min() > 0.8
