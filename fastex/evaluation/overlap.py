"""How well label images agree with the true ones: intersection over union, and pixel accuracy."""

from collections import Counter

import numpy as np

from ..typing import Array


class Overlap:
    """Counts of pixels by class, pooled over any number of images or pieces of them.

    A pixel counts only where neither label is 0: unlabelled in the truth, or missing in the image.

    Examples
    --------
    >>> overlap = Overlap()
    >>> overlap.add(truth=np.array([[1, 1, 2, 0]]), found=np.array([[1, 2, 2, 2]]))
    >>> overlap.by_class(), overlap.mean_iou(), overlap.n_pixels
    ({1: 0.5, 2: 0.5}, 0.5, 3)
    """

    def __init__(self) -> None:
        self.true: Counter[int] = Counter()
        self.found: Counter[int] = Counter()
        self.right: Counter[int] = Counter()

    def add(self, truth: Array, found: Array) -> None:
        """Count two label images of one shape."""
        counts = (truth != 0) & (found != 0)
        self.true += count_labels(truth[counts])
        self.found += count_labels(found[counts])
        self.right += count_labels(found[counts & (truth == found)])

    def update(self, other: Overlap) -> None:
        """Pool another's counts with these."""
        self.true += other.true
        self.found += other.found
        self.right += other.right

    @property
    def n_pixels(self) -> int:
        return self.true.total()

    def by_class(self) -> dict[int, float]:
        """The intersection over union of each class that is true or was found anywhere."""
        unions = self.true + self.found - self.right
        return {label: self.right[label] / unions[label] for label in sorted(unions)}

    def mean_iou(self) -> float:
        return float(np.mean(list(self.by_class().values())))

    def pixel_accuracy(self) -> float:
        return self.right.total() / self.n_pixels


def count_labels(labels: Array) -> Counter[int]:
    """How many pixels have each value."""
    if labels.dtype == np.uint8:  # The usual case, for which sorting is several times slower.
        sizes = np.bincount(labels.ravel())
        values = np.flatnonzero(sizes)
        sizes = sizes[values]
    else:
        values, sizes = np.unique(labels, return_counts=True)
    return Counter(dict(zip(values.tolist(), sizes.tolist(), strict=True)))
