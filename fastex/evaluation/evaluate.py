"""Measuring a model on images that it has not learnt from."""

import warnings

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Bunch

from ..checks import valid_generator, valid_int, valid_jobs
from ..features.protocol import ImageEstimator
from ..kernels.runtime import limit_threads
from ..streaming.sequences import valid_images
from ..typing import Images, Seed
from .accuracy import Accuracy
from .copies import find_copies, find_originals
from .measure import Dataset, HasMeasure, Run
from .splits import SplitOptions

_CONFLICTS_NAMED = 20  # A longer warning would not be read.
_MAX_REPEATS = 10_000  # Every run is planned before the first one starts.


def evaluate(
    model: BaseEstimator,
    X: Images,
    y: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    test: ArrayLike | None = None,
    train_group: object = None,
    train_per_class: int | None = None,
    repeats: int = 1,
    n_folds: int = 5,
    k: int = 20,
    random_state: Seed = 0,
) -> Bunch:
    """Train and test copies of `model`. All that is learnt comes from each training part alone.

    Copies, which have the same decoded pixels, stay in one fold, and a warning counts them. Where
    the training part is given, a copy of one of its images is left out of the test.

    Parameters
    ----------
    model : classifier or TextureIndex
        A `TextureClassifier`, or any classifier of images. An index stores every image without
        its label, and each is a query. If the index has a classifier, that learns from each
        training part in turn, and the queries are the test part.
    X : sequence of images or paths
    y : (n_images,) array
        Their labels.
    groups : (n_images,) array, optional
        Each image's group, such as its physical sample. One group is left out at a time.
        Without groups, there are `n_folds` stratified folds.
    test : (n_images,) bool array, optional
        Instead, test on these images and train on the rest, as with ``folder.parts == "test"``.
    train_group : one of `groups`, optional
        Instead, train on this group and test on the rest.
    train_per_class : int, optional
        Instead, train on this many random images of each class and test on the rest.
    repeats : int
        Run the protocol this often, with new random splits and the model's next seeds.
    n_folds : int
        How many folds there are, if nothing else says how to divide the images.
    k : int
        The length of a result list, for an index. The query is among its own results.
    random_state : int, Generator, RandomState or None
        Seeds the splits.

    Returns
    -------
    Bunch
        A dict whose keys are also attributes. `accuracy` is the mean over `folds`. `by_class`,
        its mean `balanced_accuracy`, and `confusion` (true by predicted, in the order of
        `classes`) pool every test. `mistakes` lists ``(position in X, predicted label)``.
        An index gives `precision_at_k`, `recall_at_k`, `mean_average_precision`, precision in
        `by_class`, each class's `hardest` query followed by its results, and any classifier's
        `accuracy`. Both give `n_copies`, the positions of each set of `copies`, and the
        `conflicts` among those sets: the ones with more than one label.

    Examples
    --------
    >>> from fastex import TextureClassifier
    >>> noise = np.random.default_rng(0).random((8, 30, 30))
    >>> images = [*noise[:4], *np.sort(noise[4:], axis=2)]
    >>> result = evaluate(TextureClassifier("lbp"), images, 4 * ["rough"] + 4 * ["ramp"], n_folds=2)
    >>> result.accuracy, result.protocol
    (1.0, '2 stratified folds')
    """
    measure = model.evaluation_measure() if isinstance(model, HasMeasure) else Accuracy()
    images = valid_images(X)
    labels = measure.image_labels(y, len(images))
    generator = valid_generator(random_state)
    k = valid_int("k", k, 1)
    repeats = valid_int("repeats", repeats, 1, _MAX_REPEATS)
    options = SplitOptions(groups, test, train_group, train_per_class, n_folds)

    as_model_reads = model.image_sequence(images) if isinstance(model, ImageEstimator) else images
    with limit_threads(valid_jobs(getattr(model, "n_jobs", None))):
        copies = find_copies(as_model_reads)
    conflicts = [positions for positions in copies if len(set(labels[positions])) > 1]
    n_copies = sum(len(positions) - 1 for positions in copies)
    dataset = Dataset(images, y, labels, find_originals(copies, len(images)))

    runs: list[Run] = []
    for repeat in range(repeats):
        try:
            protocol, splits = measure.splits(dataset, options, generator)
        except ValueError as error:
            if not copies:
                raise
            message = f"{error}, given that {n_copies:,} images are copies of others"
            raise ValueError(message) from None
        reseeded = _reseeded(model, repeat)
        suffix = f", repeat {repeat + 1}" if repeats > 1 else ""
        runs += (Run(reseeded, split._replace(name=split.name + suffix)) for split in splits)

    result = measure.score(runs, dataset, k)
    if copies:
        warnings.warn(_about_copies(n_copies, conflicts, dataset), stacklevel=2)
    return Bunch(**result, protocol=protocol, n_copies=n_copies, copies=copies, conflicts=conflicts)


def _reseeded(model: BaseEstimator, offset: int) -> BaseEstimator:
    """A copy of `model` with each integer seed in it moved on."""
    seeds = {}
    for name, value in model.get_params().items():
        is_seed = name.rpartition("__")[2] == "random_state"
        if is_seed and isinstance(value, int | np.integer):
            seeds[name] = value + offset
    return clone(model).set_params(**seeds)


def _about_copies(n_copies: int, conflicts: list[list[int]], dataset: Dataset) -> str:
    count = "1 copy" if n_copies == 1 else f"{n_copies:,} copies"
    sentences = [f"found {count} of other images, and tested no image against its copy"]
    for positions in conflicts[:_CONFLICTS_NAMED]:
        names = [f"{dataset.images.name(at)} ({dataset.labels[at]})" for at in positions]
        sentences.append(f"One picture has different labels: {' and '.join(names)}")
    if len(conflicts) > _CONFLICTS_NAMED:
        sentences.append(f"So have {len(conflicts) - _CONFLICTS_NAMED:,} more, listed in conflicts")
    return ". ".join(sentences)
