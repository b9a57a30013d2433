"""Training, in two passes over the pieces round the strokes: for their units, then for samples."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import NamedTuple

import numpy as np

from ..evaluation.overlap import count_labels
from ..features.dense.exposure import Standard, learn_standard
from ..features.dense.pieces import FINEST, DenseFeatures, describe_blank
from ..features.dense.surveys import Survey, measure_strokes, survey
from ..intensity.scale import Peak, Scale, peak, training_scale
from ..io.source import Box
from ..local.cell_maps import CellMap, read_cells
from ..local.descriptor import LocalDescriptor
from ..streaming.sequences import ImageSequence
from ..typing import Array
from . import regions
from .choosing import N_NARROW_OCTAVES, Labeller, choose_labeller
from .feature_cache import FeatureCache
from .novelty import Novelty, learn_novelty, sample_cells
from .regions import Canvas
from .samples import Samples, draw_samples, sampling_rates
from .smoothing import Smoother
from .strokes import (
    DrawnImage,
    Piece,
    check_class_count,
    check_not_a_picture,
    in_turns,
    labelled_pixels,
)

type Opener = Callable[[int], AbstractContextManager[DrawnImage]]  # Of each training image.

_CANVAS_VALUES = 2**22  # Pixels times planes, of the pieces on which regions are tried and grown.
_HELD_BYTES = 2**26  # Of pixels and labels that wait between the passes. Others are read again.
_MEAN_PIXELS = 1024  # Of a class in a piece: enough to give its traits.


class Trained(NamedTuple):
    classes: Array
    scales: list[Scale]  # Of each band.
    standard: Standard
    labeller: Labeller
    novelty: Novelty


class _Outline(NamedTuple):
    """What is remembered of one piece."""

    box: Box  # Of its own labels.
    n_pixels: int
    areas: Counter[int]  # Of each class.


class _FirstLook(NamedTuple):
    """What the first pass finds in an image that has strokes."""

    position: int  # Among the training images.
    outlines: list[_Outline]
    held: list[Piece]  # Empty if they did not fit.
    class_traits: dict[int, Array]
    survey: Survey
    peaks: list[Peak]  # Of each band.


def train(
    images: ImageSequence,
    open_image: Opener,
    texture: LocalDescriptor | None,
    cache: FeatureCache,
    generator: np.random.Generator,
) -> Trained:
    """Learn all that a segmenter needs. `images` has its layout."""
    assert images.layout is not None
    is_picture = images.layout.bands is None

    def look_at(index: int) -> _FirstLook | None:
        with open_image(index) as image:
            return _first_look(image, index, is_picture, _HELD_BYTES // len(images))

    looks = [look for look in images.each("Finding strokes", look_at) if look]
    outlines = [outline for look in looks for outline in look.outlines]
    areas = sum((outline.areas for outline in outlines), Counter[int]())
    classes = _valid_classes(areas)
    drawn_on = images[[look.position for look in looks]]
    peaks_by_band = zip(*[look.peaks for look in looks], strict=True)
    scales = [training_scale(drawn_on, peaks) for peaks in peaks_by_band]
    surveys = [look.survey for look in looks]
    standard, units = learn_standard(surveys, [look.class_traits for look in looks])

    rates = sampling_rates(areas, classes)
    firsts = [0, *itertools.accumulate(len(look.outlines) for look in looks)]
    generators = generator.spawn(len(outlines))
    on_canvas = _choose_canvases(outlines, standard.n_planes)
    canvases: dict[int, Canvas] = {}
    cells: dict[int, list[Array]] = {}

    def sample(position: int) -> Samples:
        parts = []
        pieces = _pieces(looks[position], open_image)
        for number, piece in enumerate(pieces, firsts[position]):
            planes = standard.standardise(piece.planes, units[position])
            features = cache.for_training(planes, piece.place, texture)
            parts.append(draw_samples(piece, number, features, classes, rates, generators[number]))
            cells[number] = sample_cells(features, len(outlines))
            if number in on_canvas:
                noise = standard.noise_factors(units[position])
                degrade = partial(cache.of_degraded, features.planes, piece.place, texture, noise)
                canvases[number] = _canvas(piece, features, classes, degrade)
        return Samples.joined(parts)

    samples = Samples.joined(drawn_on.each("Describing strokes", sample))
    depths = [one.depth * standard.n_planes for one in describe_blank(1, texture).pooled]
    labeller = choose_labeller(samples, dict(sorted(canvases.items())), depths, generator)
    novelty = learn_novelty([cells[number] for number in sorted(cells)], labeller.wanted)
    return Trained(classes, scales, standard, labeller, novelty)


def _first_look(image: DrawnImage, index: int, is_picture: bool, room: int) -> _FirstLook | None:
    outlines = []
    held: list[Piece] = []
    areas = Counter[int]()
    sums: dict[int, Array] = {}
    surveys = []
    peaks = []
    for box in image.find_strokes():
        piece = image.read(box)
        rows, cols, labels = piece.own_pixels()
        if not len(labels):
            continue
        own_areas = count_labels(labels)
        areas += own_areas
        check_not_a_picture(piece.labels, len(own_areas))
        check_class_count(len(areas))
        for label, area in own_areas.items():
            some = np.flatnonzero(labels == label)[:: area // _MEAN_PIXELS + 1]
            traits = measure_strokes(piece.planes, rows[some], cols[some], is_picture)
            sums[label] = sums.get(label, 0) + area * traits
        outlines.append(_Outline(box, piece.labels.size, own_areas))
        surveys.append(survey([piece.planes], is_picture) or _of_strokes(piece, is_picture))
        peaks.append([peak(plane) for plane in piece.planes])
        room -= piece.labels.nbytes + sum(plane.array.nbytes for plane in piece.planes)
        held = [*held, piece] if room >= 0 else []
    if not outlines:
        return None
    means = {label: sums[label] / areas[label] for label in areas}
    brightest = [max(of_band, key=lambda one: one.size) for of_band in zip(*peaks, strict=True)]
    return _FirstLook(index, outlines, held, means, Survey.joined(surveys), brightest)


def _of_strokes(piece: Piece, is_picture: bool) -> Survey:
    """Survey the strokes themselves, where so few pixels count that no window found any."""
    rows, cols, _ = piece.own_pixels()
    found = survey([piece.planes.crop(rows[None], cols[None])], is_picture)
    assert found is not None
    return found


def _pieces(look: _FirstLook, open_image: Opener) -> Iterator[Piece]:
    if look.held:
        yield from look.held
        return
    with open_image(look.position) as image:
        yield from (image.read(outline.box) for outline in look.outlines)


def _valid_classes(areas: Counter[int]) -> Array:
    if not areas:
        raise ValueError("y has no strokes: every label is 0, or lies on a missing pixel")
    if len(areas) == 1:
        raise ValueError(
            f"y has strokes of only one class, {min(areas)}: draw at least two, and give the "
            "background a value of its own, since 0 is unlabelled"
        )
    check_class_count(len(areas))
    return np.array(sorted(areas), np.min_scalar_type(max(areas)))


def _choose_canvases(outlines: Sequence[_Outline], n_planes: int) -> set[int]:
    """The numbers of as many pieces as fit, and at least one."""
    order = in_turns([outline.areas for outline in outlines])
    totals = np.cumsum([outlines[number].n_pixels * n_planes for number in order])
    n_fitting = int(np.count_nonzero(totals <= _CANVAS_VALUES))
    return set(order[: max(n_fitting, 1)])


def _canvas(
    piece: Piece, features: DenseFeatures, classes: Array, degrade: Callable[[], CellMap]
) -> Canvas:
    guide = CellMap(features.planes, octave=0).pooled(regions.OCTAVE)
    rows, cols = labelled_pixels(piece.labels)
    labels = piece.labels[rows, cols]
    is_known = np.isin(labels, classes)  # Its surroundings may have a class that was not sampled.
    strokes = np.zeros(guide.values.shape[:2], np.uint8)
    cells = rows[is_known] >> regions.OCTAVE, cols[is_known] >> regions.OCTAVE
    strokes[cells] = classes.searchsorted(labels[is_known]) + 1
    smoother = Smoother(guide)
    probes = regions.spread_cells(smoother.counts)
    finest = [places << (regions.OCTAVE - FINEST) for places in probes]
    narrow = read_cells(features.pooled[:N_NARROW_OCTAVES], FINEST, *finest)
    return Canvas(features.oriented[0], smoother, strokes, probes, narrow, degrade)
