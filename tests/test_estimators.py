"""scikit-learn's conventions."""

import numpy as np
import pytest
from helpers import labelled_tiles
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.utils import estimator_checks as checks

import fastex
from fastex.features.registry import FEATURES

IMAGES, LABELS = labelled_tiles(4)


@checks.parametrize_with_checks([fastex.DiagonalGMM(2), fastex.LinearSVM(), fastex.RandomForest(5)])
def test_estimators_of_vectors(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "kind",
    [
        *dict.fromkeys(FEATURES.values()),
        fastex.FisherVector,
        fastex.TextureClassifier,
        fastex.TextureIndex,
        fastex.TextureSegmenter,
    ],
)
def test_estimators_of_images(kind):
    """These are the checks that need no table of samples."""
    for check in (
        checks.check_estimator_cloneable,
        checks.check_estimator_repr,
        checks.check_no_attributes_set_in_init,
        checks.check_parameters_default_constructible,
        checks.check_get_params_invariance,
        checks.check_do_not_raise_errors_in_init_or_set_params,
        checks.check_valid_tag_types,
        checks.check_mixin_order,
    ):
        check(kind.__name__, kind())
    if getattr(kind, "learns", True):
        method = next(name for name in ("transform", "predict", "search") if hasattr(kind, name))
        with pytest.raises(NotFittedError):
            getattr(kind(), method)(IMAGES)


def test_unions_pipelines_tables_and_parallel_search():
    union = make_union(fastex.LBP(mapping="riu2"), fastex.GLCM()).set_output(transform="pandas")
    table = union.fit_transform(IMAGES)
    assert (table.shape, table.columns[-1]) == ((12, 23), "glcm__glcm_information_2")
    pipeline = make_pipeline(union, fastex.LinearSVM(scaling="standard"))
    search = GridSearchCV(pipeline, {"featureunion__lbp__radius": [1, 2]}, cv=2, n_jobs=2)
    assert search.fit(np.array(IMAGES), LABELS).best_score_ > 0.9
    assert fastex.TextureClassifier(union).fit(IMAGES, LABELS).score(IMAGES, LABELS) == 1
