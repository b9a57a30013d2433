"""The completed local binary pattern (Guo, Zhang and Zhang, 2010), and an image's contrast."""

import functools

import numpy as np

from ...image.checked import CheckedImage
from ...image.pixels import grey_pixels
from ...kernels import circles
from ...kernels.runtime import sum_ranges
from ...typing import Array
from .coder import Coder
from .comparison import Box, Comparison, Levels, Term


def circle_means(pieces: list[CheckedImage], n_points: int, radius: float) -> tuple[float, float]:
    """The mean absolute difference of a sample from its centre, and the mean centre.

    Both are zero if no circle counts.
    """
    coder = Coder([_comparisons(n_points, radius, None)[1]], tone=grey_pixels)

    def totals(image: CheckedImage, top: int, bottom: int) -> Array:
        ((_, levels, box),) = coder.inner_boxes(image, top, bottom)
        magnitudes = np.empty((box.height, box.width))
        coder.maps[0].run(circles.MAGNITUDE, levels, box, magnitudes)
        counts = ~np.isnan(magnitudes) if levels.has_gaps else True
        sums = [part.sum(where=counts, dtype="f8") for part in (magnitudes, _centres(levels, box))]
        return np.array([*sums, np.count_nonzero(counts) if levels.has_gaps else magnitudes.size])

    magnitude, centre, count = np.zeros(3) + sum(
        sum_ranges(functools.partial(totals, one), one.shape[0], coder.strip_rows(one.shape[1]))
        for one in pieces
        if one.array.size
    )
    return magnitude / max(count, 1), centre / max(count, 1)


class CompletedMap:
    """Joint labels of the differences' signs, their magnitudes, and the centre.

    A magnitude or a centre is compared with its mean over the image, given in `means`.
    """

    def __init__(
        self, n_points: int, radius: float, mapping: str | None, means: tuple[float, float]
    ) -> None:
        self._signs, self._above, self._below = _comparisons(n_points, radius, mapping)
        self._magnitude, self._centre = means
        self.reach, self.n_bins = self._signs.reach, 2 * self._signs.n_bins**2

    def labels(self, levels: Levels, box: Box) -> Array:
        signs = self._signs.labels(levels, box)
        magnitudes = np.empty((2, box.height, box.width), np.uint32)
        for side, out in zip((self._above, self._below), magnitudes, strict=True):
            side.run(circles.CODE, levels, box, out, self._magnitude)
        labels = (magnitudes[0] | magnitudes[1]).view(np.int32)
        self._signs.relabel(labels)
        labels += signs * self._signs.n_bins
        labels *= 2
        labels += _centres(levels, box) >= np.float64(self._centre - 1e-12 * abs(self._centre))
        return np.where(signs < 0, signs, labels) if levels.has_gaps else labels

    def count(self, levels: Levels, box: Box, out: Array) -> None:
        out += np.bincount(self.labels(levels, box).reshape(-1) + 1, minlength=self.n_bins + 1)[1:]


@functools.lru_cache(maxsize=64)
def _comparisons(n_points: int, radius: float, mapping: str | None) -> list[Comparison]:
    """The mapped signs, then the unmapped differences and their negatives."""
    forms = (1, mapping, 0.0), (1, None, None), (-1, None, None)
    return [
        Comparison((Term(0, (radius,), sign),), n_points, name, 1, threshold)
        for sign, name, threshold in forms
    ]


def _centres(levels: Levels, box: Box) -> Array:
    plane, _ = levels.planes[0]
    return plane[box.top : box.top + box.height, box.left : box.left + box.width]
