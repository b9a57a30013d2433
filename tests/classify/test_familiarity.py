import pickle
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from helpers import grains, photo
from sklearn.linear_model import RidgeClassifier
from sklearn.preprocessing import FunctionTransformer

import fastex
from fastex.classify.familiarity import Familiarity

ROWS, COLS = np.indices((64, 64))
STRANGERS = [
    *(photo(name)[100:164, 120:184] for name in ("text", "coins", "camera", "brick", "cell")),
    np.uint8(128 + 60 * np.sin((ROWS + COLS) * 0.7)),
    np.uint8((ROWS // 8 + COLS // 8) % 2 * 150 + 50),
    np.uint8(np.eye(64) * 200),
]
KNOWN, TRUTH = grains(30, seed=1)


@pytest.fixture(scope="module", params=["default", "clbp", "glcm"])
def model(request):
    return fastex.TextureClassifier(request.param).fit(*grains(10))


def test_known_images_are_familiar_and_strangers_are_not(model):
    known = model.assess(KNOWN)
    assert known.is_unfamiliar.mean() < 0.05
    assert np.median(known.confidence) > 0.9
    strange = model.assess(STRANGERS)
    assert strange.is_unfamiliar.all()
    assert strange.confidence.max() < 0.5


def test_probabilities_sum_to_one_and_flatten_as_familiarity_falls(model):
    images = [*KNOWN, *STRANGERS]
    probabilities = model.predict_proba(images)
    familiarity = model.familiarity(images)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    np.testing.assert_array_equal(model.classes_[probabilities.argmax(1)], model.predict(images))
    np.testing.assert_array_equal(model.assess(images).confidence, probabilities.max(axis=1))
    assert familiarity.min() >= 0
    assert familiarity.max() <= 1
    assert np.ptp(probabilities[familiarity < 0.01], axis=1).max() < 0.1


def test_a_class_that_was_left_out_is_stranger_than_the_rest():
    images, labels = grains(10)
    model = fastex.TextureClassifier().fit(images[:20], labels[:20])
    familiarity = model.familiarity(KNOWN)
    is_known = np.isin(TRUTH, labels[:20])
    assert np.quantile(familiarity[is_known], 0.05) > np.quantile(familiarity[~is_known], 0.95)


@pytest.mark.parametrize("features", ["default", "lbp"])
@pytest.mark.parametrize("window", [64, 48])
def test_segment_returns_its_confidence(features, window):
    model = fastex.TextureClassifier(features).fit(*grains(10))
    mosaic = np.ma.array(np.hstack([KNOWN[0], STRANGERS[5], KNOWN[-1]]))
    mosaic[:, 128:] = np.ma.masked
    labels, confidence = model.segment(mosaic, window=window, step=64, return_confidence=True)
    np.testing.assert_array_equal(labels, model.segment(mosaic, window=window, step=64))
    assert confidence[0, 0] > 0.8
    assert confidence[0, 1] < 0.5
    assert np.isnan(confidence[0, 2])


def clusters(rng, per_class):
    numbers = np.repeat(np.arange(4), per_class)
    spreads = np.array([1, 1, 3, 0.3])[numbers, None]
    return np.float32(
        8 * np.eye(4, 30)[numbers] + spreads * rng.normal(size=(len(numbers), 30))
    ), numbers


@pytest.mark.parametrize("per_class", [20, 400])
def test_familiarity_is_the_share_of_new_images_that_are_stranger(rng, per_class):
    ranks = []
    for _ in range(5):
        familiarity = Familiarity().fit(*clusters(rng, per_class), None, None)
        ranks.append(familiarity.rank(*clusters(rng, 500)))
    assert 0.003 < np.mean(np.array(ranks) < 0.01) < 0.025
    np.testing.assert_allclose(np.quantile(ranks, [0.1, 0.5, 0.9]), [0.1, 0.5, 0.9], atol=0.07)


@pytest.mark.parametrize("repeat", ["duplicates", "groups"])
def test_what_is_alike_is_held_out_together(rng, repeat):
    vectors, numbers = clusters(rng, 15)
    jitter = rng.normal(0, 0.01, (3 * len(vectors), 30)) if repeat == "groups" else 0
    groups = np.tile(np.arange(len(vectors)), 3) if repeat == "groups" else None
    thrice = np.float32(np.tile(vectors, (3, 1)) + jitter)
    familiarity = Familiarity().fit(thrice, np.tile(numbers, 3), groups, None)
    assert np.mean(familiarity.rank(*clusters(rng, 200)) < 0.01) < 0.05


@pytest.mark.parametrize("per_class", [1, 2, 3])
def test_very_few_images_do_not_make_everything_unfamiliar(per_class, tmp_path):
    fastex.save(fastex.TextureClassifier().fit(*grains(per_class)), tmp_path / "model")
    found = fastex.load(tmp_path / "model").assess(KNOWN)
    assert found.is_unfamiliar.mean() < 0.1
    assert np.mean(found.labels == TRUTH) > 0.8


def test_it_serves_any_classifier_and_any_dense_features():
    as_lists = FunctionTransformer(lambda images: fastex.CLBP().transform(images).tolist())
    model = fastex.TextureClassifier(as_lists, classifier=RidgeClassifier())
    found = model.fit(*grains(10)).assess([KNOWN[0], *STRANGERS])
    assert found.confidence is None
    assert found.is_unfamiliar.tolist() == [False] + [True] * len(STRANGERS)
    with pytest.raises(ValueError, match="predict_proba"):
        model.segment(KNOWN[0], window=64, return_confidence=True)


def test_sparse_features_classify_without_it():
    sparse = FunctionTransformer(lambda X: scipy.sparse.coo_array(fastex.CLBP().transform(X)))
    model = fastex.TextureClassifier(sparse, classifier=RidgeClassifier()).fit(*grains(4))
    assert model.score(KNOWN, TRUTH) > 0.9
    with pytest.raises(ValueError, match="dense numbers"):
        model.familiarity(KNOWN)


def test_smaller_and_masked_images_are_judged_for_their_size():
    model = fastex.TextureClassifier().fit(*grains(10))
    half = np.arange(64)[:, None] < np.full(64, 32)
    for alter in (lambda image: image[:40, :40], lambda image: np.ma.array(image, mask=half)):
        known = model.assess([alter(image) for image in KNOWN])
        assert known.is_unfamiliar.mean() < 0.05
        assert np.median(known.confidence) > 0.8
        assert model.assess([alter(image) for image in STRANGERS[5:7]]).is_unfamiliar.all()


def test_a_model_of_format_1_keeps_its_probabilities_and_asks_for_a_new_fit():
    model = fastex.load(Path(__file__).parents[1] / "saving/frozen/1-default-classifier.fastex")
    plain = model.classifier_.predict_proba(model.features_.transform(STRANGERS))
    np.testing.assert_array_equal(model.predict_proba(STRANGERS), plain)
    assert model.assess(STRANGERS).is_unfamiliar is None
    with pytest.raises(ValueError, match="fit it again"):
        model.familiarity(STRANGERS)


@pytest.mark.parametrize("field", ["examples_", "starts_", "usual_", "factors_", "whiteners_"])
def test_a_damaged_model_is_refused(model, field, tmp_path):
    damaged = pickle.loads(pickle.dumps(model))
    setattr(damaged.familiarity_, field, getattr(model.familiarity_, field)[:-1])
    fastex.save(damaged, tmp_path / "model")
    with pytest.raises(ValueError, match="damaged"):
        fastex.load(tmp_path / "model")
