"""Measuring how well a segmenter's labels overlap the true ones."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.utils import Bunch

from ..checks import valid_jobs
from ..evaluation.measure import Dataset, Measure, Run
from ..evaluation.overlap import Overlap
from ..evaluation.splits import NamedSplits, Split, SplitOptions, make_splits, without_copies
from ..io.labels import valid_regions
from ..io.source import EVERYTHING, ImageError
from ..kernels.runtime import limit_threads
from ..maps.preparing import open_raster
from ..progress import stage
from ..typing import Array, ImageLike
from .strokes import open_labels, valid_label_images
from .summary import Worst, summarise

if TYPE_CHECKING:
    from .segmenter import TextureSegmenter

type _LabelImages = Sequence[ImageLike | None]  # One for each image, or None where it has none.


class _Tested(NamedTuple):
    position: int
    overlap: Overlap


class Segmentation(Measure):
    """The images that have strokes decide the protocol. One instance serves one evaluation."""

    takes_scribbles = True

    def __init__(self, n_jobs: int | None) -> None:
        self._n_jobs = valid_jobs(n_jobs)
        self._truths: _LabelImages = []
        self._lessons: _LabelImages = []  # What is learnt from: strokes, or else the truths.
        self._is_each_alone = False
        self._hardest: Worst[Bunch] = Worst()

    def image_labels(self, y: object, n_images: int) -> Array:
        self._truths = valid_label_images("y", y, n_images)
        return np.zeros(n_images, int)  # An image has no one class, so all are dealt out alike.

    def splits(
        self, dataset: Dataset, options: SplitOptions, generator: np.random.Generator
    ) -> NamedSplits:
        if options.train_per_class is not None:
            raise ValueError("train_per_class does not apply to a segmenter")
        if dataset.scribbles is None:
            return self._splits_of_masks(dataset, options, generator)
        if any(
            choice is not None for choice in (options.groups, options.test, options.train_group)
        ):
            raise ValueError("scribbles divide the images: drop groups, test and train_group")
        if not self._lessons:
            with limit_threads(self._n_jobs):
                self._lessons = _drawn_scribbles(dataset, self._truths)
        return self._splits_of_scribbles(dataset)

    def _splits_of_masks(
        self, dataset: Dataset, options: SplitOptions, generator: np.random.Generator
    ) -> NamedSplits:
        has_truth = _are_given(self._truths)
        if not has_truth.all():
            raise ValueError(f"y[{has_truth.argmin()}] is missing: every image needs its labels")
        if len(set(dataset.originals)) < 2:
            raise ValueError("one image cannot be both trained on and tested: give it scribbles")
        self._lessons = self._truths
        name, splits = make_splits(dataset.labels, dataset.originals, options, generator)
        return f"{name}, learning from the true labels", splits

    def _splits_of_scribbles(self, dataset: Dataset) -> NamedSplits:
        has_truth = _are_given(self._truths)
        has_strokes = _are_given(self._lessons)
        if not has_truth.any():
            raise ValueError("no image has true labels to be tested against")
        train = np.flatnonzero(has_strokes)
        test = np.flatnonzero(has_truth & ~has_strokes)
        self._is_each_alone = not len(test)
        if self._is_each_alone:
            alone = np.argwhere(has_truth)  # Each row is one image's position.
            splits = [Split(dataset.images.name(one[0]), train=one, test=one) for one in alone]
            return "each image on its own, from its scribbles", splits
        name = "train on the images with scribbles, and test on the others"
        return name, [without_copies(name, Split("the others", train, test), dataset.originals)]

    def score(self, runs: list[Run], dataset: Dataset, k: int) -> Bunch:
        with limit_threads(self._n_jobs):
            by_run = self._carry_out(runs, dataset)

        folds = []
        for (_, split), tests in zip(runs, by_run, strict=True):
            figures = _figures(_pooled(tests))
            folds.append(
                Bunch(name=split.name, **figures, n_train=len(split.train), n_test=len(tests))
            )
        every_test = [test for tests in by_run for test in tests]
        images = [Bunch(position=test.position, **_figures(test.overlap)) for test in every_test]
        overall = _mean(images) if self._is_each_alone else _figures(_pooled(every_test))
        return Bunch(
            **overall,
            classes=list(overall.by_class),
            is_pooled=not self._is_each_alone,
            folds=folds,
            images=images,
            hardest=list(self._hardest),
        )

    def _carry_out(self, runs: list[Run], dataset: Dataset) -> list[list[_Tested]]:
        if self._is_each_alone:  # One pass over the images then names all that cannot be used.
            images = dataset.images[[run.split.test[0] for run in runs]]
            return images.each("Evaluating", lambda index: self._run(runs[index], dataset))
        by_run = []
        with stage("Evaluating", len(runs)) as advance:
            for run in runs:
                by_run.append(self._run(run, dataset))
                advance(1)
        return by_run

    def _run(self, run: Run, dataset: Dataset) -> list[_Tested]:
        _, train, test = run.split
        lessons = [self._lessons[position] for position in train]
        model = clone(run.model).fit(dataset.images[train], lessons)
        return dataset.images[test].each(
            "Segmenting", lambda index: self._test(model, dataset, int(test[index]))
        )

    def _test(self, model: TextureSegmenter, dataset: Dataset, position: int) -> _Tested:
        given = self._truths[position]
        assert given is not None  # Only images that have true labels are tested.
        truth = _as_labels(given)
        overlap = Overlap()
        with open_raster(dataset.images.item(position), model) as raster:
            if truth.shape != raster.shape:
                raise ImageError(
                    f"has shape {raster.shape}, but its true labels have {truth.shape}"
                )
            summary = summarise(model, raster, lambda box, found: overlap.add(truth[box], found))
        if not overlap.n_pixels:
            raise ImageError("has no pixel that counts and has a true label")

        skip = summary.preview.skip
        example = Bunch(
            position=position,
            mean_iou=overlap.mean_iou(),
            unsure_share=summary.unsure_share,
            preview=summary.preview,
            truth=truth[::skip, ::skip].copy(),
        )
        self._hardest.add(example, score=example.mean_iou, position=position)
        return _Tested(position, overlap)


def _drawn_scribbles(dataset: Dataset, truths: _LabelImages) -> _LabelImages:
    """Each image's scribbles, or None if they are blank, as a tool saves an untouched layer."""
    scribbles = valid_label_images("scribbles", dataset.scribbles, len(dataset.images))

    def classes_in(index: int) -> tuple[set[int], set[int]]:
        return _classes(scribbles[index]), _classes(truths[index])

    drawn, true = zip(*dataset.images.each("Reading labels", classes_in), strict=True)
    all_drawn = set().union(*drawn)
    all_true = set().union(*true)
    if not all_drawn:
        raise ValueError("the scribbles have no strokes")
    if all_true and all_true.isdisjoint(all_drawn):
        raise ValueError(
            f"the scribbles have classes from {min(all_drawn)} to {max(all_drawn)}, and the true "
            f"labels others, from {min(all_true)} to {max(all_true)}: number them alike"
        )
    return [strokes if classes else None for strokes, classes in zip(scribbles, drawn, strict=True)]


def _as_labels(given: ImageLike) -> Array:
    with open_labels(given) as labels:
        return valid_regions(labels[EVERYTHING], labels.shape)


def _classes(given: ImageLike | None) -> set[int]:
    return set() if given is None else set(np.unique(_as_labels(given)).tolist()) - {0}


def _are_given(label_images: _LabelImages) -> Array:
    return np.array([given is not None for given in label_images], bool)


def _pooled(tests: list[_Tested]) -> Overlap:
    pooled = Overlap()
    for test in tests:
        pooled.update(test.overlap)
    return pooled


def _figures(overlap: Overlap) -> Bunch:
    return Bunch(
        mean_iou=overlap.mean_iou(),
        pixel_accuracy=overlap.pixel_accuracy(),
        by_class=overlap.by_class(),
    )


def _mean(images: list[Bunch]) -> Bunch:
    """The mean of the images' figures. A class's is over the images that have it."""
    scores = defaultdict(list)
    for image in images:
        for label, score in image.by_class.items():
            scores[label].append(score)
    return Bunch(
        mean_iou=float(np.mean([image.mean_iou for image in images])),
        pixel_accuracy=float(np.mean([image.pixel_accuracy for image in images])),
        by_class={label: float(np.mean(scores[label])) for label in sorted(scores)},
    )
