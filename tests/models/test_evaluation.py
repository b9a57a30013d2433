from typing import ClassVar

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin

import fastex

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
