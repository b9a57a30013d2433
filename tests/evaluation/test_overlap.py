import numpy as np
import pytest
from sklearn.metrics import accuracy_score, jaccard_score

from fastex.evaluation.overlap import Overlap


@pytest.mark.parametrize(
    "values", [np.uint8([0, 1, 7, 255]), np.array([0, -3, 0xFF0000, 2**40])], ids=["bytes", "wide"]
)
def test_pooled_figures_are_scikit_learns_on_the_pixels_that_count(rng, values):
    truth = rng.choice(values[:3], (3, 20, 20))  # The last class is found, but never true.
    found = np.where(rng.random(truth.shape) < 0.6, truth, rng.choice(values, truth.shape))
    pooled = Overlap()
    for one_truth, one_found in zip(truth, found, strict=True):
        overlap = Overlap()
        overlap.add(one_truth, one_found)
        pooled.update(overlap)

    counts = (truth != 0) & (found != 0)
    expected = jaccard_score(truth[counts], found[counts], average=None)
    assert pooled.by_class() == pytest.approx(dict(zip(sorted(values[1:]), expected, strict=True)))
    assert pooled.mean_iou() == pytest.approx(expected.mean())
    assert pooled.pixel_accuracy() == pytest.approx(accuracy_score(truth[counts], found[counts]))
