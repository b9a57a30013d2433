"""Statistics of co-occurrence matrices (Haralick, Shanmugam and Dinstein, 1973)."""

import math

import numpy as np

from . import simd
from .runtime import Array, Output, helper, kernel
from .simd import LANES

# In the order that `_all_properties` gives them.
NAMES = (
    "asm energy entropy contrast dissimilarity homogeneity mean variance std correlation "
    "sum_average sum_variance difference_variance sum_entropy difference_entropy "
    "information_1 information_2"
).split()

_WORD_COLS = 64 // LANES
_SMALL = 256
_ENTROPIES = np.arange(_SMALL) * np.log(np.arange(_SMALL).clip(1))  # n log n, for common counts.
_LEAST_VARIANCE = 1e-20  # Below this, a level does not vary.


@kernel
def properties(
    matrices: Array,
    is_folded: bool,
    wanted: Array,
    wants_joint_entropy: bool,
    wants_other_entropies: bool,
    out: Output,
) -> None:
    """Fill `out`, (n, m, k), with the `wanted` of `NAMES` for each of `matrices`, (n, L, L, m).

    A folded matrix stands for its sum with its transpose, and gives NaN if it is empty. Any other
    empty one counts as all zeros. Entropies are slow, so those not asked for are left out.
    """
    n_matrices, n_levels, _, n_slots = matrices.shape
    rows = matrices.reshape(n_matrices, n_levels, -1)
    cols, slots = np.empty(rows.shape[2], np.int64), np.empty(rows.shape[2], np.uint64)
    for cell in range(len(cols)):
        cols[cell], slots[cell] = divmod(cell, n_slots)
    sums, totals = np.empty((n_slots, 5 * n_levels)), np.empty((n_slots, 2))
    for n in range(n_matrices):
        sums[:], totals[:] = 0.0, 0.0
        _add_up(rows[n], cols, slots, is_folded, wants_joint_entropy, sums, totals)
        for slot in range(n_slots):
            count = _to_shares(sums[slot], is_folded)
            every = _all_properties(sums[slot], totals[slot], count, wants_other_entropies)
            for k in range(len(wanted)):
                out[n, slot, k] = np.nan if is_folded and not count else every[wanted[k]]


@helper
def _add_up(
    rows: Array,
    cols: Array,
    slots: Array,
    is_folded: bool,
    wants_entropy: bool,
    sums: Array,
    totals: Array,
) -> None:
    """Sum m interleaved matrices, whose cells have these `cols` and `slots`.

    Each row of `sums` gets L values by i, L by j, L by |i − j| and 2L by i + j. Each row of
    `totals` gets Σv² and Σv log v, in which a folded cell stands for its mirror image too.
    """
    size = np.uint64(len(rows))
    for i in range(len(rows)):
        # Most cells are zero, and are passed over 64 at a time.
        for start in range(i * len(sums) if is_folded else 0, len(cols), 64):
            word = simd.bits(simd.load_clipped(rows, (i, start), 1, _WORD_COLS) != 0)
            while word:
                place = np.uint64(start + simd.lowest_bit(word))
                word &= word - 1
                value, j, slot = np.float64(rows[i, place]), cols[place], slots[place]
                sums[slot, i] += value
                sums[slot, size + np.uint64(j)] += value
                sums[slot, size + size + np.uint64(abs(i - j))] += value
                sums[slot, size + size + size + np.uint64(i + j)] += value
                copies = 2.0 if is_folded and i != j else 1.0
                value *= 2.0 if is_folded and i == j else 1.0
                totals[slot, 0] += copies * value * value
                if wants_entropy:
                    is_small = 0 < value < _SMALL and value == int(value)
                    term = _ENTROPIES[np.uint64(value)] if is_small else value * math.log(value)
                    totals[slot, 1] += copies * term


@helper
def _to_shares(sums: Array, is_folded: bool) -> float:
    """Scale each part of one matrix's sums to a total of 1. Return the matrix's own total."""
    size, count = len(sums) // 5, 0.0
    for i in range(size):
        count += sums[i]
    if count:
        for i in range(len(sums)):
            sums[i] /= count
    if is_folded:
        for i in range(size):
            sums[i] = sums[size + i] = (sums[i] + sums[size + i]) / 2
    return 2 * count if is_folded else count


@helper
def _all_properties(shares: Array, totals: Array, count: float, wants_entropies: bool) -> tuple:
    """Those of `NAMES`, with entropies in bits. Its information is that of a symmetric matrix."""
    size, count = len(shares) // 5, count if count else 1.0
    rows, cols = shares[:size], shares[size : 2 * size]
    differences, sums = shares[2 * size : 3 * size], shares[3 * size :]

    asm = totals[0] / count**2
    entropy = max(math.log(count) - totals[1] / count, 0.0) / math.log(2)
    contrast = homogeneity = 0.0
    for step in range(size):
        contrast += differences[step] * step**2
        homogeneity += differences[step] / (1 + step**2)

    mean, variance = _moments(rows)
    other_variance = _moments(cols)[1]
    sum_average, sum_variance = _moments(sums)
    dissimilarity, difference_variance = _moments(differences)
    covariance = (sum_variance - variance - other_variance) / 2
    varies = min(variance, other_variance) > _LEAST_VARIANCE
    correlation = covariance / math.sqrt(variance * other_variance) if varies else 1.0

    level_entropy = sum_entropy = difference_entropy = 0.0
    if wants_entropies:
        level_entropy, sum_entropy = _entropy(rows), _entropy(sums)
        difference_entropy = _entropy(differences)
    mutual_information = max(2 * level_entropy - entropy, 0.0)
    information_1 = -mutual_information / (level_entropy if level_entropy > 0 else 1.0)
    information_2 = math.sqrt(-math.expm1(-2 * mutual_information))

    return (
        asm, math.sqrt(asm), entropy, contrast, dissimilarity, homogeneity,
        mean, variance, math.sqrt(variance), correlation,
        sum_average, sum_variance, difference_variance, sum_entropy, difference_entropy,
        information_1, information_2,
    )  # fmt: skip


@helper
def _moments(shares: Array) -> tuple:
    """The mean and the variance of a position that has these shares."""
    mean = variance = 0.0
    for position in range(len(shares)):
        mean += shares[position] * position
    for position in range(len(shares)):
        variance += shares[position] * (position - mean) ** 2
    return mean, variance


@helper
def _entropy(shares: Array) -> float:
    total = 0.0
    for share in shares:
        if share > 0:
            total -= share * math.log2(share)
    return total
