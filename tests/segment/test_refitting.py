"""Features are reused from one fit to the next, and never saved. All else is."""

import copy
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from helpers import photo
from PIL import Image
from scenes import mosaic, mosaic_with_particles, strokes_on

import fastex
from fastex.segment import feature_cache

IMAGE, TRUTH = mosaic(0)
STROKES = strokes_on(TRUTH)


@pytest.fixture
def described(monkeypatch):
    """Gains an item whenever a piece's features are worked out."""
    calls = []
    describe = feature_cache.describe_piece
    monkeypatch.setattr(
        feature_cache, "describe_piece", lambda *given: calls.append(1) or describe(*given)
    )
    return calls


def fresh_probabilities(image, strokes, **options):
    return fastex.TextureSegmenter(**options).fit([image], [strokes]).predict_proba([image])


@pytest.mark.parametrize("features", ["default", fastex.MicroBlockDifferences()], ids=type)
def test_another_stroke_reuses_the_features_and_gives_what_a_new_model_would(features, described):
    model = fastex.TextureSegmenter(features=features).fit([IMAGE], [STROKES])
    described.clear()
    more = STROKES.copy()
    more[100:150, 20] = 1
    found = model.fit([IMAGE.copy()], [more]).predict_proba([IMAGE])
    assert not described
    np.testing.assert_array_equal(found, fresh_probabilities(IMAGE, more, features=features))


def test_a_changed_array_file_or_descriptor_is_described_again(tmp_path):
    model = fastex.TextureSegmenter()
    array = IMAGE.copy()
    path = tmp_path / "image.png"
    for image in (array, path):
        for _ in range(2):
            array[90:100] = array[90:100, ::-1]
            Image.fromarray(array).save(path)
            found = model.fit([image], [STROKES]).predict_proba([image])
            np.testing.assert_array_equal(found, fresh_probabilities(array, STROKES))

    descriptor = fastex.MicroBlockDifferences()
    before = model.set_params(features=descriptor).fit([array], [STROKES]).predict_proba([array])
    descriptor.step = 5
    np.testing.assert_array_equal(model.predict_proba([array]), before)
    found = model.fit([array], [STROKES]).predict_proba([array])
    np.testing.assert_array_equal(found, fresh_probabilities(array, STROKES, features=descriptor))


def test_the_oldest_features_make_room(described, monkeypatch):
    monkeypatch.setattr(feature_cache, "_MOST_BYTES", 50 * IMAGE.size)  # Room for one image's.
    model = fastex.TextureSegmenter()
    for image in (IMAGE, IMAGE, mosaic(1)[0], IMAGE):
        model.fit([image], [STROKES])
    assert len(described) == 3 * 2  # Each has a degraded copy.


@pytest.mark.parametrize(
    ("scene", "features"),
    [
        (mosaic, "default"),
        (mosaic_with_particles, "default"),
        (mosaic, fastex.MicroBlockDifferences()),
    ],
)
def test_saved_and_pickled_models_answer_alike_and_hold_no_features(scene, features, tmp_path):
    image, truth = scene(0)
    model = fastex.TextureSegmenter(features=features).fit([image], [strokes_on(truth)])
    fastex.save(model, tmp_path / "model")
    pickled = pickle.dumps(model)
    assert max(len(pickled), (tmp_path / "model").stat().st_size) < 8 * image.size
    for other in (fastex.load(tmp_path / "model"), pickle.loads(pickled)):
        np.testing.assert_array_equal(other.predict_proba([image]), model.predict_proba([image]))
        assert other.fit([image], [truth]).score([image], [truth]) > 0.8


def spoilt(record, **changes):
    """A named tuple in which some fields have passed through functions."""
    return record._replace(**{name: do(getattr(record, name)) for name, do in changes.items()})


@pytest.mark.parametrize(
    ("scene", "name", "spoil"),
    [
        (mosaic, "classes_", lambda classes: classes[::-1].copy()),
        (mosaic, "classes_", lambda classes: classes[:2]),
        (mosaic, "scales_", lambda scales: scales * 2),
        (mosaic, "labeller_", lambda _: None),
        (mosaic, "labeller_", lambda old: spoilt(old, weights=lambda w: w[:, 1:].copy())),
        (mosaic, "novelty_", lambda old: spoilt(old, prototypes=lambda p: p[:, 1:].copy())),
        (mosaic, "novelty_", lambda old: spoilt(old, prototypes=lambda p: p[:0])),
        (mosaic, "standard_", lambda old: spoilt(old, deviations=np.zeros_like)),
        (mosaic, "standard_", lambda old: old._replace(colour="needed")),
        (mosaic_with_particles, "labeller_", lambda old: old._replace(n_octaves=1)),
        (mosaic_with_particles, "labeller_", lambda old: old._replace(n_classes=2)),
    ],
)
def test_a_damaged_model_is_refused(scene, name, spoil, tmp_path):
    image, truth = scene(0)
    model = copy.copy(fastex.TextureSegmenter().fit([image], [strokes_on(truth)]))
    setattr(model, name, spoil(getattr(model, name)))
    fastex.save(model, tmp_path / "model")
    with pytest.raises(ValueError, match="damaged"):
        fastex.load(tmp_path / "model")


@pytest.mark.parametrize("name", ["regions", "details"])
def test_a_frozen_model_gives_its_answers(name):
    """The features are not saved, so a change to them would alter every saved model's answers."""
    path = Path(__file__).with_name("frozen") / f"{name}.fastex"
    image = np.tile(np.hstack([photo("brick")[:64, :64], photo("grass")[:64, :64]]), (2, 1))
    (found,) = fastex.load(path).predict_proba([image])
    expected = json.loads(path.with_suffix(".json").read_text())
    # Another CPU's rounding may change a vote or two.
    assert abs(found[4::16, 4::16] - expected).mean() < 2e-3
