import pickle

import numpy as np
import pytest
from helpers import CLASSES, labelled_tiles
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import FunctionTransformer

import fastex

TRAIN, LABELS = labelled_tiles(6)
TEST, TRUTH = labelled_tiles(10, half=1)


def small(**options):
    return fastex.TextureClassifier(fastex.DMDFisher(n_gaussians=8), **options)


@pytest.mark.parametrize("kind", [None, "forest", KNeighborsClassifier(1)])
def test_it_labels_unseen_parts_of_photos(kind):
    model = small(classifier=kind).fit(TRAIN, LABELS)
    assert model.classes_.tolist() == CLASSES
    assert pickle.loads(pickle.dumps(model)).score(TEST, TRUTH) >= 0.9


def test_a_foreign_transformer():
    spread = FunctionTransformer(
        lambda X: np.abs(np.diff(X.astype(float))).mean(axis=(1, 2))[:, None]
    )
    model = fastex.TextureClassifier(spread, classifier="forest").fit(np.array(TRAIN), LABELS)
    assert model.score(np.array(TEST), TRUTH) >= 0.9


def test_paths_and_arrays_agree_and_grid_search_works(folder):
    found = fastex.load_folder(folder)
    search = GridSearchCV(small(), {"features__step": [3, 6]}, cv=2).fit(found.paths, found.labels)
    arrays = [fastex.read_image(path) for path in found.paths]
    np.testing.assert_array_equal(
        search.decision_function(found.paths), search.decision_function(arrays)
    )


@pytest.mark.parametrize(
    "convert",
    [lambda x: x * np.uint16(257), lambda x: x / np.float32(255), lambda x: np.dstack([x, x, x])],
)
def test_forms_of_one_picture_give_one_answer(classifier, convert):
    scores = classifier.decision_function([convert(image) for image in TEST])
    np.testing.assert_allclose(scores, classifier.decision_function(TEST), atol=1e-3)


@pytest.mark.parametrize("factor", [1e-9, 3.7, 1e9])
def test_one_factor_on_all_images_changes_no_prediction(classifier, factor):
    model = small().fit([image * factor for image in TRAIN], LABELS)
    scores = model.decision_function([image * factor for image in TEST])
    np.testing.assert_allclose(scores, classifier.decision_function(TEST), atol=1e-2)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (TEST[0], r"pass \[image\]"),
        (np.dstack([TEST[0]] * 3), r"pass \[image\]"),
        ([TEST[0], TEST[0][:10]], r"X\[1\]: is 10×64 pixels, smaller than the 15×15 patch"),
        ([np.full((40, 40), np.nan)], r"X\[0\]: has no 15×15 patch"),
        (
            [TEST[0].astype(float)],
            r"X\[0\]: is float64 of range 0–\d\d\d, but the uint8 .* 0–0\.\d",
        ),
        ([], "no images"),
    ],
)
def test_bad_images(classifier, X, message):
    with pytest.raises(ValueError, match=message):
        classifier.predict(X)


@pytest.mark.parametrize(
    ("model", "labels", "message"),
    [
        (small(), ["a"] * 18, "only one class, 'a'"),
        (small(), LABELS[1:], "one label for each"),
        (small(classifier="tree"), LABELS, "classifier must be"),
        (fastex.TextureClassifier("sift"), LABELS, "features must be"),
        (fastex.TextureClassifier(fastex.DMDFisher(power=0)), LABELS, "power must be"),
    ],
)
def test_bad_training(model, labels, message):
    with pytest.raises(ValueError, match=message):
        model.fit(TRAIN, labels)


def test_groups_reach_only_a_classifier_that_calibrates_by_them(rng):
    images, y, groups = rng.random((16, 12, 12)), np.arange(16) % 2, np.arange(16) // 4
    with pytest.raises(ValueError, match="groups must have one label for each"):
        fastex.TextureClassifier("lbp").fit(images, y, groups[1:])
    forest = fastex.TextureClassifier("lbp", classifier=fastex.RandomForest(2))
    assert forest.fit(images, y, groups).score(images, y) == 1
