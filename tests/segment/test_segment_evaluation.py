from typing import ClassVar

import numpy as np
import pytest
from helpers import striped_mosaic
from sklearn.metrics import accuracy_score, jaccard_score

import fastex
from fastex.maps.preparing import open_raster
from fastex.segment.summary import MOST_PREVIEWS, Worst, summarise

IMAGES, TRUTHS, STROKES = map(list, zip(*map(striped_mosaic, range(4)), strict=True))


def scores(truths, results):
    """scikit-learn's figures, on the pixels that count."""
    truth = np.concatenate(truths, axis=None)
    found = np.concatenate(results, axis=None)
    counts = (truth != 0) & (found != 0)
    pair = truth[counts], found[counts]
    return [*jaccard_score(*pair, average=None), accuracy_score(*pair)]


def figures(result):
    return pytest.approx([*result.by_class.values(), result.pixel_accuracy])


def spoilt(truth, n_rows):
    """With some rows of the wrong class, so that no figure is 1, and some unlabelled."""
    return np.vstack([10 - truth[:n_rows], truth[n_rows:-9], 0 * truth[-9:]])


def test_images_that_all_have_scribbles_are_each_on_their_own():
    truths = [spoilt(TRUTHS[0], 20), spoilt(TRUTHS[1], 4)]
    result = fastex.evaluate(fastex.TextureSegmenter(), IMAGES[:2], truths, scribbles=STROKES[:2])
    each = []
    for image, truth, strokes in zip(IMAGES[:2], truths, STROKES[:2], strict=True):
        found = fastex.TextureSegmenter().fit([image], [strokes]).segment(image)
        each.append(scores([truth], [found]))
    assert np.mean(each, axis=0).tolist() == figures(result)
    assert result.mean_iou == pytest.approx(np.mean(np.array(each)[:, :2]))
    assert (result.classes, result.is_pooled) == ([3, 7], False)
    assert "on its own" in result.protocol
    assert [one.position for one in result.hardest] == [0, 1]


def test_otherwise_the_images_without_strokes_are_tested_and_pooled():
    images = [*IMAGES[:3], np.ma.array(IMAGES[3], mask=np.tri(64, k=-30))]
    truths = [None, spoilt(TRUTHS[1], 4), TRUTHS[2], spoilt(TRUTHS[3], 30)]
    scribbles = [STROKES[0], None, STROKES[2], 0 * STROKES[3]]
    result = fastex.evaluate(fastex.TextureSegmenter(), images, truths, scribbles=scribbles)
    model = fastex.TextureSegmenter().fit(images[::2], scribbles[::2])
    assert scores(truths[1::2], model.predict(images[1::2])) == figures(result)
    assert [(fold.n_train, fold.n_test) for fold in result.folds] == [(2, 2)]
    assert [image.position for image in result.images] == [1, 3]


class Spy(fastex.TextureSegmenter):
    trained: ClassVar[list] = []

    def fit(self, X, y):
        self.trained.append(X.positions.tolist())
        return super().fit(X, y)


def test_without_scribbles_there_are_folds_that_keep_copies_together():
    with pytest.warns(UserWarning, match="1 copy"):
        result = fastex.evaluate(Spy(), [*IMAGES, IMAGES[0]], [*TRUTHS, TRUTHS[0]], n_folds=2)
    assert result.protocol == "2 folds, learning from the true labels"
    assert sorted(position for part in Spy.trained for position in part) == [0, 1, 2, 3, 4]
    assert [0 in part for part in Spy.trained] == [4 in part for part in Spy.trained]
    assert result.mean_iou > 0.8


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (TRUTHS[:1], {}, "X has 2 images, but y has 1"),
        ("labels.png", {}, "y is one label image"),
        ([TRUTHS[0], None], {}, r"y\[1\] is missing"),
        ([None, None], {"scribbles": STROKES[:2]}, "no image has true labels"),
        (TRUTHS[:2], {"scribbles": [None, 0 * STROKES[0]]}, "no strokes"),
        (TRUTHS[:2], {"scribbles": [2 * STROKES[0], None]}, "number them alike"),
        ([None, TRUTHS[1][1:]], {"scribbles": [STROKES[0], None]}, r"X\[1\]: has shape"),
        ([None, 0 * TRUTHS[1]], {"scribbles": [STROKES[0], None]}, r"X\[1\]: has no pixel"),
        (TRUTHS[:2], {"scribbles": STROKES[:2], "groups": [1, 2]}, "drop groups"),
        (TRUTHS[:2], {"train_per_class": 1}, "does not apply"),
        (TRUTHS[:2], {"shifts": True}, "for a classifier"),
    ],
)
def test_impossible_evaluations(y, options, message):
    with pytest.raises(ValueError, match=message):
        fastex.evaluate(fastex.TextureSegmenter(), IMAGES[:2], y, **options)


def test_a_summary_is_that_of_the_whole_result_whatever_the_blocks(monkeypatch):
    model = fastex.TextureSegmenter().fit(IMAGES[:1], STROKES[:1])
    image = np.ma.array(np.hstack(IMAGES[1:3]), mask=np.tri(64, 128, k=-30))
    monkeypatch.setattr("fastex.maps.pixel_map._BLOCK_SIDE", 64)
    monkeypatch.setattr("fastex.segment.summary._PREVIEW_SIDE", 26)
    with open_raster(image, model) as raster:
        areas, unsure_share, preview = summarise(model, raster)

    labels = model.segment(image)
    confidence = np.where(labels, model.predict_proba([image])[0].max(axis=2), np.nan)
    assert areas == {3: np.sum(labels == 3), 7: np.sum(labels == 7)}
    assert unsure_share == pytest.approx(np.mean(confidence[labels != 0] < 2 / 3))
    np.testing.assert_array_equal(preview.labels, labels[::5, ::5])
    np.testing.assert_allclose(preview.confidence, confidence[::5, ::5], atol=1e-5)


def test_only_the_worst_few_are_kept(rng):
    worst = Worst()
    for position in rng.permutation(100).tolist():
        worst.add(position, score=position // 2, position=position)
    assert list(worst) == list(range(MOST_PREVIEWS))
