"""Drawing descriptors and images at random, with every class treated alike."""

import numpy as np
from numpy.typing import ArrayLike

from .checks import valid_labels
from .typing import Array

GOLDEN_STEP = (5**0.5 - 1) / 2  # Any run of its multiples, less their whole parts, is well spread.

_ENOUGH_PER_GAUSSIAN = 256  # Descriptors. With fewer, balance would cost the mixture its accuracy.


class SamplePlan:
    """Shares `size` descriptors equally among classes, and a class's share among its items."""

    def __init__(
        self, n_items: int, y: ArrayLike | None, size: int, generator: np.random.Generator
    ) -> None:
        classes = _classes(n_items, y)
        order = shuffled_by_class(classes, generator)
        class_ends = np.bincount(classes).cumsum()
        self._members = np.split(order, class_ends[:-1])
        self._quotas = np.empty(n_items, np.int64)
        for members in self._members:
            share = max(1, size // len(self._members))
            running_totals = np.arange(len(members) + 1) * share // len(members)
            self._quotas[members] = np.diff(running_totals)
        self._generator = generator
        self._seed = int(generator.integers(2**63))

    def quota(self, item: int) -> int:
        return int(self._quotas[item])

    def generator(self, *key: int) -> np.random.Generator:
        """Random numbers that depend on the plan and the key, and not on which thread asks."""
        return np.random.default_rng([self._seed, *key])

    def choose(self, item: int, n_descriptors: int) -> Array:
        """The sorted positions to take from one item."""
        size = min(self._quotas[item], n_descriptors)
        return np.sort(
            self.generator(item).choice(n_descriptors, size, replace=False, shuffle=False)
        )

    def gather(self, samples: list[Array], n_gaussians: int) -> Array:
        """Join the items' samples.

        If a class could not fill its share, the others shrink to match, while enough are left.
        """
        sizes = np.array([len(sample) for sample in samples])
        smallest_class = min(int(sizes[members].sum()) for members in self._members)
        enough = _ENOUGH_PER_GAUSSIAN * n_gaussians // len(self._members)
        most = max(smallest_class, enough, 1)
        kept = []
        for members in self._members:
            pool = np.concatenate([samples[item] for item in members])
            kept.append(subsample(pool, most, self._generator))
        return np.concatenate(kept)


def subsample(points: Array, size: int, generator: np.random.Generator) -> Array:
    """Up to `size` rows, drawn without replacement and kept in order."""
    if len(points) <= size:
        return points
    chosen = generator.choice(len(points), size, replace=False)
    return points.take(np.sort(chosen), axis=0)


def balanced_subset(
    n_items: int, y: ArrayLike | None, size: int, generator: np.random.Generator
) -> Array:
    """The sorted positions of up to `size` items, taken from each class in turn."""
    ranks = class_ranks(_classes(n_items, y), generator)
    tie_breaks = generator.random(n_items)
    by_rank = np.lexsort([tie_breaks, ranks])
    return np.sort(by_rank[:size])


def class_ranks(labels: Array, generator: np.random.Generator) -> Array:
    """Each item's place in a shuffle of its own class."""
    order = shuffled_by_class(labels, generator)
    sorted_labels = labels[order]
    class_starts = sorted_labels.searchsorted(sorted_labels)
    ranks = np.arange(len(labels)) - class_starts
    return ranks[order.argsort()]


def stratified_folds(labels: Array, n_folds: int, generator: np.random.Generator) -> Array:
    """Each item's fold. Classes are dealt out in turn, so even the smallest is spread."""
    return shuffled_by_class(labels, generator).argsort() % n_folds


def shuffled_by_class(labels: Array, generator: np.random.Generator) -> Array:
    """The items' positions, class after class, and in random order within each."""
    order = generator.permutation(len(labels))
    return order[np.argsort(labels[order], kind="stable")]


def _classes(n_items: int, y: ArrayLike | None) -> Array:
    """Each item's class number. Without one label to an item, all are of one class."""
    has_labels = y is not None and np.ndim(y) == 1
    labels = valid_labels("y", y, n_items) if has_labels else np.zeros(n_items)
    return np.unique(labels, return_inverse=True)[1]
