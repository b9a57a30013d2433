"""What labelling an image of any size comes to: each class's area, and a reduced copy to show."""

import bisect
import math
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..evaluation.overlap import count_labels
from ..io.source import Box
from ..streaming.raster import Raster
from ..typing import Array

if TYPE_CHECKING:
    from .segmenter import TextureSegmenter

UNSURE_BELOW = 2 / 3  # A pixel's class is then less than twice as likely as all the others.
MOST_PREVIEWS = 20  # With four or five pictures of each, a page takes a few megabytes.
_PREVIEW_SIDE = 700  # Pixels, at most: about twice what a page has room for.

type BlockTaker = Callable[[Box, Array], None]  # Is given a block's place and its labels.


class Preview(NamedTuple):
    """Every `skip`-th pixel of a result, along both axes."""

    skip: int
    labels: Array
    confidence: Array  # NaN where a pixel does not count.


class Summary(NamedTuple):
    areas: Counter[int]  # Each class's pixels. Those that do not count are in none.
    unsure_share: float  # Of the pixels that count.
    preview: Preview


def summarise(model: TextureSegmenter, raster: Raster, take: BlockTaker | None = None) -> Summary:
    """Label an image without keeping its labels. `take` gets the blocks, one at a time."""
    plan = model.label_map(raster)
    tally = _Tally(model, raster.shape, take)
    plan.compute(tally)
    return Summary(tally.areas, tally.n_unsure / (tally.areas.total() or 1), tally.preview)


def preview_skip(shape: tuple[int, int]) -> int:
    return max(1, math.ceil(max(shape) / _PREVIEW_SIDE))


class Worst[Item]:
    """Keeps the `MOST_PREVIEWS` items of lowest score, in order. It is safe in threads."""

    def __init__(self) -> None:
        self._entries: list[tuple[float, int, Item]] = []
        self._lock = threading.Lock()

    def add(self, item: Item, *, score: float, position: int) -> None:
        """`position` settles ties, so that the order of adding does not."""
        with self._lock:
            bisect.insort(self._entries, (score, position, item), key=lambda entry: entry[:2])
            del self._entries[MOST_PREVIEWS:]

    def __iter__(self) -> Iterator[Item]:
        return (item for *_, item in self._entries)


class _Tally:
    """Stands for the array that a `label_map` is written into."""

    dtype = np.dtype(np.float32)

    def __init__(
        self, model: TextureSegmenter, shape: tuple[int, int], take: BlockTaker | None
    ) -> None:
        self.shape = (*shape, 2)
        self.areas: Counter[int] = Counter()
        self.n_unsure = 0
        skip = preview_skip(shape)
        reduced = [math.ceil(side / skip) for side in shape]
        labels = np.zeros(reduced, model.classes_.dtype)
        self.preview = Preview(skip, labels, confidence=np.zeros(reduced, np.float32))
        self._model = model
        self._take = take
        self._lock = threading.Lock()

    def __setitem__(self, box: Box, values: Array) -> None:
        labels = self._model.labels_of(values[..., 0])
        confidence = values[..., 1]
        areas = count_labels(labels)
        del areas[0]
        n_unsure = int(np.count_nonzero(confidence < UNSURE_BELOW))

        skip = self.preview.skip
        kept = tuple(slice(-span.start % skip, None, skip) for span in box)
        place = tuple(
            slice(math.ceil(span.start / skip), math.ceil(span.stop / skip)) for span in box
        )
        self.preview.labels[place] = labels[kept]
        self.preview.confidence[place] = confidence[kept]
        with self._lock:
            self.areas += areas
            self.n_unsure += n_unsure
            if self._take is not None:
                self._take(box, labels)
