import shutil
import tracemalloc
from typing import ClassVar

import numpy as np
import pytest
import tifffile
from PIL import Image
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Bunch

import fastex
from fastex.evaluation.measure import Measure

LABELS = np.array(["a"] * 12 + ["b"] * 6)
GROUPS = np.tile(["x", "y", "z"], 6)
IMAGES = np.arange(18)[:, None, None] * np.ones((5, 5), int)


class Spy(ClassifierMixin, BaseEstimator):
    """Always says "a", and notes the images that each copy sees."""

    runs: ClassVar[list] = []

    def __init__(self, random_state=0):
        self.random_state = random_state

    def fit(self, X, y):
        self.train_ = set(X[:, 0, 0])
        return self

    def predict(self, X):
        self.runs.append((self.train_, set(X[:, 0, 0]), self.random_state))
        return np.full(len(X), "a")


def run(**options):
    Spy.runs.clear()
    result = fastex.evaluate(Spy(), IMAGES, LABELS, **options)
    for train, test, _ in Spy.runs:
        assert sorted([*train, *test]) == list(range(18))
    return result


def test_stratified_folds_and_the_figures():
    result = run(n_folds=3)
    assert [sorted(LABELS[list(test)]) for _, test, _ in Spy.runs] == [list("aaaabb")] * 3
    assert result.accuracy == pytest.approx(2 / 3)
    assert (result.balanced_accuracy, result.by_class) == (0.5, {"a": 1, "b": 0})
    assert result.confusion.tolist() == [[12, 0], [6, 0]]
    assert result.mistakes == [(i, "a") for i in range(12, 18)]


def test_groups():
    assert [fold.name for fold in run(groups=GROUPS).folds] == ["x", "y", "z"]
    assert [set(GROUPS[list(test)]) for _, test, _ in Spy.runs] == [{"x"}, {"y"}, {"z"}]
    run(groups=GROUPS, train_group="y")
    assert [set(GROUPS[list(train)]) for train, _, _ in Spy.runs] == [{"y"}]


def test_repeats_draw_new_splits_and_seeds():
    run(train_per_class=2, repeats=3)
    assert [sorted(LABELS[list(train)]) for train, _, _ in Spy.runs] == [list("aabb")] * 3
    assert len({frozenset(train) for train, _, _ in Spy.runs}) == 3
    assert [seed for *_, seed in Spy.runs] == [0, 1, 2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"train_per_class": 6}, "class 'b' has only 6 images"),
        ({"groups": GROUPS, "train_group": "w"}, "the groups are x, y, z"),
        ({"groups": LABELS}, "leaves one class"),
        ({"train_group": "x", "train_per_class": 1}, "not both"),
        ({"repeats": 0}, "repeats"),
    ],
)
def test_impossible_protocols(options, message):
    with pytest.raises(ValueError, match=message):
        run(**options)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"train_per_class": 2},
        {"groups": np.append(GROUPS, np.roll(GROUPS, 1)[:9])},
        {"groups": np.append(GROUPS, np.roll(GROUPS, 1)[:9]), "train_group": "y"},
        {"test": np.arange(27) % 2 == 0},
        {"test": np.arange(27) > 15},
    ],
)
def test_no_image_is_tested_against_its_copy(options):
    Spy.runs.clear()
    with pytest.warns(UserWarning, match="found 9 copies"):
        result = fastex.evaluate(
            Spy(), IMAGES[np.arange(27) % 18], LABELS[np.arange(27) % 18], **options
        )
    assert (result.n_copies, result.copies[0], result.conflicts) == (9, [0, 18], [])
    assert [train & test for train, test, _ in Spy.runs] == [set()] * len(result.folds)


def test_noise_that_is_stored_twice_is_not_learnt(cli, tmp_path, rng):
    for number, noise in enumerate(rng.integers(0, 256, (60, 32, 32), np.uint8)):
        folder = tmp_path / "ab"[number % 2]
        folder.mkdir(exist_ok=True)
        Image.fromarray(noise).save(folder / f"{number}.png")
        Image.fromarray(noise).convert("RGB").save(folder / f"{number} copy.tif")
    shutil.copy(tmp_path / "a/0.png", tmp_path / "b/stray.png")
    done = cli("evaluate", tmp_path, "--features", "lbp", "--json", "--report", tmp_path / "a.html")
    assert done.json["accuracy"] < 0.7
    assert (done.json["n_copies"], len(done.json["conflicts"])) == (61, 1)
    assert all(text in done.errors[0] for text in ("61 copies", "0.png (a)", "stray.png (b)"))
    assert "more than one label" in (tmp_path / "a.html").read_text()
    done = cli("evaluate", tmp_path, "--features", "lbp", "--retrieval", "-k", 2, "--json")
    assert done.json["precision_at_k"] < 0.9


def test_copies_do_not_make_a_classifier_sure(rng):
    X, y = np.tile(rng.normal(size=(60, 300)) / 300**0.5, (3, 1)), np.arange(180) % 2
    assert fastex.LinearSVM().fit(X, y).predict_proba(X).max() < 0.9


def test_retrieval_takes_memory_in_proportion_to_the_images(rng, monkeypatch):
    monkeypatch.setattr("fastex.search.retrieval._RANKS_AT_ONCE", 2**14)

    def peak(count):
        images, index = rng.random((count, 6, 6)), fastex.TextureIndex(fastex.LBP(mapping="riu2"))
        tracemalloc.start()
        fastex.evaluate(index, images, np.arange(count) % 5)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    peak(10)
    assert peak(1200) < 4 * peak(300)


def test_copies_are_found_whatever_their_dtype_and_whichever_part_chooses_the_band(rng, tmp_path):
    stacks = rng.integers(0, 256, (4, 5, 20, 20), np.uint8)
    paths = [tmp_path / f"{number}.tif" for number in range(8)]
    for path, stack in zip(paths, [*stacks, *stacks.astype("f4")], strict=True):
        tifffile.imwrite(path, stack)
    widened = [stacks * np.uint16(257), stacks / 255, stacks * np.float32(1 / 255)]
    for X, axis in [(paths, -1), *(([*stacks, *copies], 0) for copies in widened)]:
        model = fastex.TextureClassifier(fastex.LBP(channel=1, channel_axis=axis))
        with pytest.warns(UserWarning, match="4 copies"):
            fastex.evaluate(model, X, [0, 1] * 4, n_folds=2)


class MeanError(Measure):
    def image_labels(self, y, n_images):
        return np.arange(n_images) % 2

    def score(self, runs, dataset, k):
        errors = [abs(model.guess - dataset.y[split.test]).mean() for model, split in runs]
        return Bunch(error=np.mean(errors))


class Guesser(BaseEstimator):
    def __init__(self, guess=0.0):
        self.guess = guess

    def evaluation_measure(self):
        return MeanError()


def test_a_model_says_how_it_is_measured(rng):
    result = fastex.evaluate(Guesser(1.0), rng.random((4, 6, 6)), np.full(4, 0.75), n_folds=2)
    assert (result.error, result.protocol, result.n_copies) == (0.25, "2 stratified folds", 0)
