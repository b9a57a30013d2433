"""Measuring a model on images that it has not learnt from."""

import warnings
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Bunch

from ..checks import valid_flag, valid_generator, valid_int, valid_jobs
from ..features.protocol import ImageEstimator
from ..kernels.runtime import limit_threads
from ..streaming.sequences import valid_images
from ..typing import ImageLike, Images, Seed
from .accuracy import Accuracy
from .copies import find_copies, find_originals
from .measure import Dataset, HasMeasure, Measure, Run
from .splits import SplitOptions

_CONFLICTS_NAMED = 20  # A longer warning would not be read.
_MAX_REPEATS = 10_000  # Every run is planned before the first one starts.


def evaluate(
    model: BaseEstimator,
    X: Images,
    y: ArrayLike | Sequence[ImageLike | None],
    *,
    groups: ArrayLike | None = None,
    test: ArrayLike | None = None,
    train_group: object = None,
    train_per_class: int | None = None,
    repeats: int = 1,
    n_folds: int = 5,
    k: int = 20,
    shifts: bool = False,
    scribbles: Sequence[ImageLike | None] | None = None,
    random_state: Seed = 0,
) -> Bunch:
    """Train and test copies of `model`. All that is learnt comes from each training part alone.

    Copies, which have the same decoded pixels, stay in one fold, and a warning counts them. Where
    the training part is given, a copy of one of its images is left out of the test.

    Parameters
    ----------
    model : classifier, TextureIndex or TextureSegmenter
        A `TextureClassifier`, or any classifier of images. An index stores every image without
        its label, and each is a query. If the index has a classifier, that learns from each
        training part in turn, and the queries are the test part.
    X : sequence of images or paths
    y : (n_images,) array, or sequence of label images or paths
        Their labels. For a segmenter, each image's true labels, in which 0 is unlabelled.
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
    shifts : bool
        Also measure what a classifier loses under blur, exposure, gamma, uneven light, noise,
        JPEG and zoom, at one strength each. Up to 200 test images are classified again under each.
    scribbles : sequence of label images, paths or None, optional
        For a segmenter, each image's strokes, or None if it has none. If every image with true
        labels has strokes, each is trained on and tested on its own. Otherwise those with strokes
        are trained on, and the others tested. An image with strokes may have None in `y`. Without
        `scribbles`, the true labels of each training part are learnt from.
    random_state : int, Generator, RandomState or None
        Seeds the splits and the shifts.

    Returns
    -------
    Bunch
        A dict whose keys are also attributes. `accuracy` is the mean over `folds`. `by_class`,
        its mean `balanced_accuracy`, and `confusion` (true by predicted, in the order of
        `classes`) pool every test. `mistakes` lists ``(position in X, predicted label)``.
        `shifts` is empty unless asked for. It gives each shift's name a `description`, the
        `accuracy` and `clean_accuracy` of the same `n_images`, their difference `loss`, and
        `n_refused`: the images that the model refused, which count as wrong.

        An index gives `precision_at_k`, `recall_at_k`, `mean_average_precision`, precision in
        `by_class`, each class's `hardest` query followed by its results, and any classifier's
        `accuracy`.

        A segmenter gives `mean_iou`, each class's intersection over union in `by_class`,
        `pixel_accuracy`, `folds`, figures for each of the tested `images`, and reduced label
        images of the `hardest`. Images that are each on their own are averaged. Otherwise all
        tested pixels are pooled.

        All give the `protocol`, `n_copies`, the positions of each set of `copies`, and the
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
    generator = valid_generator(random_state)
    measure = _measure_of(model, valid_flag("shifts", shifts), generator)
    if scribbles is not None and not measure.takes_scribbles:
        raise ValueError(f"scribbles are for a segmenter, not a {type(model).__name__}")
    images = valid_images(X)
    labels = measure.image_labels(y, len(images))
    k = valid_int("k", k, 1)
    repeats = valid_int("repeats", repeats, 1, _MAX_REPEATS)
    options = SplitOptions(groups, test, train_group, train_per_class, n_folds)

    as_model_reads = model.image_sequence(images) if isinstance(model, ImageEstimator) else images
    with limit_threads(valid_jobs(getattr(model, "n_jobs", None))):
        copies = find_copies(as_model_reads)
    conflicts = [positions for positions in copies if len(set(labels[positions])) > 1]
    n_copies = sum(len(positions) - 1 for positions in copies)
    dataset = Dataset(images, y, labels, find_originals(copies, len(images)), scribbles)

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


def _measure_of(model: BaseEstimator, shifts: bool, generator: np.random.Generator) -> Measure:
    if not isinstance(model, HasMeasure):
        return Accuracy(shift_generator=generator if shifts else None)
    if shifts:
        raise ValueError(f"shifts are measured for a classifier, not a {type(model).__name__}")
    return model.evaluation_measure()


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
