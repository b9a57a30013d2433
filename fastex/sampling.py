"""Drawing descriptors and images at random, with every class treated alike."""

from typing import Any

import numpy as np

from .checks import valid_labels
from .typing import Array

_ENOUGH_PER_GAUSSIAN = 256


class SamplePlan:
    """Shares `size` descriptors equally among classes, and a class's share among its items."""

    def __init__(self, n_items: int, y: Any, size: int, generator: np.random.Generator) -> None:
        classes = _classes(n_items, y)
        order = shuffled_by_class(classes, generator)
        self._members = np.split(order, np.bincount(classes).cumsum()[:-1])
        self._quotas = np.empty(n_items, np.int64)
        for members in self._members:
            share = max(1, size // len(self._members))
            self._quotas[members] = np.diff(np.arange(len(members) + 1) * share // len(members))
        self._generator, self._seed = generator, int(generator.integers(2**63))

    def choose(self, item: int, n_descriptors: int) -> Array:
        """The sorted positions to take from one item, whichever thread asks."""
        generator = np.random.default_rng([self._seed, item])
        size = min(self._quotas[item], n_descriptors)
        return np.sort(generator.choice(n_descriptors, size, replace=False, shuffle=False))

    def gather(self, samples: list[Array], n_gaussians: int) -> Array:
        """Join the items' samples.

        If a class could not fill its share, the others shrink to match, while enough are left.
        """
        sizes = [sum(len(samples[item]) for item in members) for members in self._members]
        most = max(min(sizes), _ENOUGH_PER_GAUSSIAN * n_gaussians // len(sizes), 1)
        pools = (np.concatenate([samples[item] for item in members]) for members in self._members)
        return np.concatenate([subsample(pool, most, self._generator) for pool in pools])


def subsample(points: Array, size: int, generator: np.random.Generator) -> Array:
    """Up to `size` rows, drawn without replacement and kept in order."""
    if len(points) <= size:
        return points
    return points.take(np.sort(generator.choice(len(points), size, replace=False)), axis=0)


def balanced_subset(n_items: int, y: Any, size: int, generator: np.random.Generator) -> Array:
    """The sorted positions of up to `size` items, taken from each class in turn."""
    ranks = class_ranks(_classes(n_items, y), generator)
    return np.sort(np.lexsort([generator.random(n_items), ranks])[:size])


def class_ranks(labels: Array, generator: np.random.Generator) -> Array:
    """Each item's place in a shuffle of its own class."""
    order = shuffled_by_class(labels, generator)
    return (np.arange(len(labels)) - labels[order].searchsorted(labels[order]))[order.argsort()]


def stratified_folds(labels: Array, n_folds: int, generator: np.random.Generator) -> Array:
    """Each item's fold. Classes are dealt out in turn, so even the smallest is spread."""
    return shuffled_by_class(labels, generator).argsort() % n_folds


def shuffled_by_class(labels: Array, generator: np.random.Generator) -> Array:
    order = generator.permutation(len(labels))
    return order[np.argsort(labels[order], kind="stable")]


def _classes(n_items: int, y: Any) -> Array:
    labels = valid_labels("y", y, n_items) if np.ndim(y) == 1 else np.zeros(n_items)
    return np.unique(labels, return_inverse=True)[1]
