"""Finding the strokes on a training image, and reading only the pieces round them."""

import itertools
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from ..evaluation.overlap import count_labels
from ..features.dense.descriptors import ALIGNMENT
from ..features.dense.pieces import POOLED_REACH
from ..image.checked import Planes
from ..image.pixels import valid_pixels
from ..io.labels.images import LabelImage, valid_regions
from ..io.reading import is_path, open_source
from ..io.source import Box, ImageError, naming
from ..maps.block_map import box_within, split_box
from ..maps.pixel_map import Reach
from ..progress import stage
from ..streaming.raster import Raster
from ..typing import Array, ImageLike

MOST_CLASSES = 255  # Far over any use. More values are those of objects, or of a picture.

_MOST_UNDOUBTED_CLASSES = 32
_MOST_CHANGES = 0.3  # Of neighbouring labels, if there are more. A photo has over 0.6.
_WHOLE_VALUES = 2**21  # An image with no more, over all its bands, is one piece. RGB is one band.
_TILE_SIDE = 512  # A larger image gives a piece for each such tile that has strokes.
_SCANNED_SIDE = 4 * _TILE_SIDE  # Labels are read in these, since a chunk is decoded for each read.
_MOST_TILES = 128  # Of one image. Only a full mask has more, and then they are a fair sample.
_SNAP = 2 * ALIGNMENT  # Pieces start and end at multiples of this, so a longer stroke often fits.


class Piece(NamedTuple):
    """Part of a training image."""

    planes: Planes
    place: Box  # In the image.
    labels: Array  # 0 where a pixel is unlabelled, or does not count.
    own: Box  # Within the piece: the labels that belong to no other.

    def own_pixels(self) -> tuple[Array, Array, Array]:
        """The rows and columns in the piece, and the labels, of its own labelled pixels."""
        rows, cols = labelled_pixels(self.labels[self.own])
        rows += self.own[0].start
        cols += self.own[1].start
        return rows, cols, self.labels[rows, cols]


class DrawnImage:
    """An open training image, and its open label image."""

    def __init__(self, raster: Raster, labels: LabelImage, extra_reach: int) -> None:
        if labels.shape != raster.shape:
            raise ImageError(f"labels have shape {labels.shape}, but the image has {raster.shape}")
        self._raster = raster
        self._labels = labels
        self._reach = Reach(POOLED_REACH + extra_reach, ALIGNMENT)

    def find_strokes(self) -> list[Box]:
        """Boxes that hold the strokes, or enough of a full mask. Only the labels are read."""
        height, width = self._raster.shape
        whole = slice(0, height), slice(0, width)
        n_bands = len(self._raster.layout.bands or [0])
        if height * width * n_bands <= _WHOLE_VALUES:
            return [whole] if height and width else []

        boxes = []
        classes_of_boxes = []
        classes: set[int] = set()
        for box, own_classes in self._drawn_tiles(whole):
            boxes.append(box)
            classes_of_boxes.append(own_classes)
            classes.update(own_classes)
            check_class_count(len(classes))
        chosen = in_turns(classes_of_boxes)[: max(_MOST_TILES, len(classes))]
        return [boxes[index] for index in sorted(chosen)]

    def read(self, box: Box) -> Piece:
        """The piece round one of those boxes."""
        place = self._reach.around(box)
        with naming(self._raster.source.path):
            planes = self._raster.read(*place)
        labels = valid_regions(self._labels[place], planes.shape)
        if labels.min() < 0:
            raise ImageError(f"labels must be 0 for unlabelled or above, not {labels.min()}")
        labels = labels.view(labels.dtype.str.replace("i", "u"))  # As the classes are.
        for plane in planes:
            valid = valid_pixels(plane, 0, planes.shape[0])
            if valid is not None:
                labels = labels * valid
        return Piece(planes, place, labels, own=box_within(box, place))

    def _drawn_tiles(self, whole: Box) -> Iterator[tuple[Box, Collection[int]]]:
        """Yield a box round the labels of each tile that has any, and their classes."""
        blocks = split_box(whole, (_SCANNED_SIDE, _SCANNED_SIDE))
        with stage("Scanning labels", len(blocks)) as advance:
            for block in blocks:
                of_block = self._labels[block]
                for tile in split_box(block, (_TILE_SIDE, _TILE_SIDE)):
                    labels = of_block[box_within(tile, block)]
                    is_drawn = labels != 0
                    if is_drawn.any():
                        yield _tightened(tile, is_drawn), count_labels(labels[is_drawn]).keys()
                advance(1)


@contextmanager
def open_labels(labels: ImageLike) -> Iterator[LabelImage]:
    with open_source(labels, in_pieces=True, as_labels=True) as source:
        yield LabelImage(source)


def valid_label_images(name: str, given: object, n_images: int) -> list[ImageLike]:
    """Check for one label image or path to each image. They are checked as they are read."""
    if not n_images:
        raise ValueError("X has no images")
    is_one_image = getattr(given, "ndim", 1) == 2 and given.dtype.kind not in "OUT"  # type: ignore
    if is_path(given) or is_one_image:
        raise ValueError(f"{name} is one label image, not one for each image: pass [labels]")
    if not isinstance(given, Iterable):
        raise ValueError(
            f"{name} must be a sequence of label images or paths, not {type(given).__name__}"
        )
    labels = list(given)
    if len(labels) != n_images:
        raise ValueError(f"X has {n_images} images, but {name} has {len(labels)} label images")
    return labels


def labelled_pixels(labels: Array) -> tuple[Array, Array]:
    """As `numpy.nonzero`, which is ten times slower."""
    return np.divmod(np.flatnonzero(labels != 0), labels.shape[1])


def check_class_count(count: int) -> None:
    if count > MOST_CLASSES:
        raise ImageError(
            f"labels have over {MOST_CLASSES} values: give each class one, and not each object"
        )


def check_not_a_picture(labels: Array, n_classes: int) -> None:
    """Refuse a picture with few enough values to pass for labels, as any of 8 bits has."""
    if n_classes <= _MOST_UNDOUBTED_CLASSES:
        return
    are_drawn = (labels[:, 1:] != 0) & (labels[:, :-1] != 0)
    n_changes = np.count_nonzero(are_drawn & (labels[:, 1:] != labels[:, :-1]))
    if n_changes > _MOST_CHANGES * np.count_nonzero(are_drawn):
        raise ImageError(
            f"labels look like a picture, with {n_classes} values that change from pixel to "
            "pixel: draw the strokes on an empty layer, and save that alone"
        )


def _tightened(tile: Box, is_drawn: Array) -> Box:
    def along(span: slice, is_used: Array) -> slice:
        used = span.start + np.flatnonzero(is_used)
        first = int(used[0])
        end = int(used[-1]) + 1
        return slice(first - first % _SNAP, min(end + -end % _SNAP, span.stop))

    return along(tile[0], is_drawn.any(axis=1)), along(tile[1], is_drawn.any(axis=0))


def in_turns(classes_of_pieces: Sequence[Collection[int]]) -> list[int]:
    """Shuffle the numbers of some pieces. Each class takes its turn, so the first few have all."""
    queues: dict[int, list[int]] = {}
    for index in np.random.default_rng(0).permutation(len(classes_of_pieces)).tolist():
        for label in classes_of_pieces[index]:
            queues.setdefault(label, []).append(index)
    rarest_first = sorted(queues.values(), key=len)
    turns = itertools.chain.from_iterable(itertools.zip_longest(*rarest_first))
    return [index for index in dict.fromkeys(turns) if index is not None]
