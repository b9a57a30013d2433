"""Statistics of co-occurrence matrices (Haralick, Shanmugam and Dinstein, 1973)."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ...checks import Array
from ...kernels import cooccurrence


class Statistics:
    """Each property of `matrices`, (n, L, L, m), as an (n, m) array. Entropies are in bits.

    A folded matrix stands for its sum with its transpose. An empty one counts as all zeros.
    """

    def __init__(self, matrices: Array, is_folded: bool, names: Sequence[str]) -> None:
        n, size, _, m = matrices.shape
        sums, totals = np.zeros((n, m, 5 * size)), np.zeros((n, m, 2))
        wants_entropy = any(name == "entropy" or name.startswith("information") for name in names)
        cooccurrence.add_up(matrices, is_folded, wants_entropy, sums, totals)
        count = sums[..., :size].sum(axis=2)
        self.is_empty, self._names, self._steps = count == 0, names, np.arange(2.0 * size)
        count[self.is_empty] = 1
        sums /= count[..., None]
        self._rows, self._cols = sums[..., :size], sums[..., size : 2 * size]
        self._gaps, self._sums = sums[..., 2 * size : 3 * size], sums[..., 3 * size :]
        if is_folded:
            self._rows = self._cols = (self._rows + self._cols) / 2
            count *= 2
        self.asm = totals[..., 0] / count**2
        self.entropy = np.maximum(np.log(count) - totals[..., 1] / count, 0) / math.log(2)

    def table(self) -> Array:
        """The properties that were named, along a last axis."""
        return np.stack([getattr(self, name) for name in self._names], axis=2)

    @cached_property
    def contrast(self) -> Array:
        return _expect(self._gaps, self._steps**2)

    @cached_property
    def dissimilarity(self) -> Array:
        return _expect(self._gaps, self._steps)

    @property
    def homogeneity(self) -> Array:
        return _expect(self._gaps, 1 / (1 + self._steps**2))

    @property
    def energy(self) -> Array:
        return np.sqrt(self.asm)

    @property
    def mean(self) -> Array:
        return _expect(self._rows, self._steps)

    @cached_property
    def variance(self) -> Array:
        return self._spread(self._rows)

    @property
    def std(self) -> Array:
        return np.sqrt(self.variance)

    @property
    def correlation(self) -> Array:
        """1 where either level does not vary."""
        other = self.variance if self._cols is self._rows else self._spread(self._cols)
        covariance, scale = (
            (self.sum_variance - self.variance - other) / 2,
            np.sqrt(self.variance * other),
        )
        varies = np.minimum(self.variance, other) > 1e-20
        return np.divide(covariance, scale, out=np.ones_like(scale), where=varies)

    @property
    def sum_average(self) -> Array:
        return _expect(self._sums, self._steps)

    @cached_property
    def sum_variance(self) -> Array:
        return self._spread(self._sums)

    @property
    def sum_entropy(self) -> Array:
        return _entropy(self._sums)

    @property
    def difference_variance(self) -> Array:
        return self._spread(self._gaps)

    @property
    def difference_entropy(self) -> Array:
        return _entropy(self._gaps)

    @property
    def information_1(self) -> Array:
        return -self._mutual_information / np.where(self._level_entropy > 0, self._level_entropy, 1)

    @property
    def information_2(self) -> Array:
        return np.sqrt(-np.expm1(-2 * self._mutual_information))

    @cached_property
    def _level_entropy(self) -> Array:
        """Of either level: the measures of information are for symmetric matrices."""
        return _entropy(self._rows)

    @cached_property
    def _mutual_information(self) -> Array:
        return np.maximum(2 * self._level_entropy - self.entropy, 0)

    def _spread(self, shares: Array) -> Array:
        steps = self._steps[: shares.shape[2]] - _expect(shares, self._steps)[..., None]
        return np.einsum("nmk,nmk,nmk->nm", shares, steps, steps)


def _expect(shares: Array, values: Array) -> Array:
    return np.einsum("nmk,k->nm", shares, values[: shares.shape[2]])


def _entropy(shares: Array) -> Array:
    return 0.0 - np.einsum("nmk,nmk->nm", shares, np.log2(np.maximum(shares, 1e-300)))
