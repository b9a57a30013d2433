"""From a binary pattern of P bits to its label (Ojala, Pietikäinen and Mäenpää, 2002).

A pattern is *uniform* if its ones form a single run round the circle.
"""

import numpy as np

from . import simd
from .runtime import Array, Output, kernel, lean_helper
from .simd import LANES, Values

NONE = 0
RIU2 = 1  # The number of ones, or P + 1 if not uniform.
UNIFORM = 2  # By the number of ones and then by rotation, in scikit-image's order.
LEAST_ROTATION = 3
TABLE = 4


@lean_helper
def relabel(codes: Array, length: int, n_points: int, kind: int, table: Array) -> None:
    """Map the first `length` of flat uint32 `codes` in place. That is a whole number of vectors."""
    if kind == TABLE:
        all_bits = (1 << n_points) - 1
        for i in range(length):
            codes[i] = table[np.uint64(codes[i] & all_bits)]
    elif kind == RIU2:
        for i in range(0, length, LANES):
            simd.store(codes, i, _riu2(simd.load(codes, i), n_points))
    elif kind == UNIFORM:
        for i in range(0, length, LANES):
            simd.store(codes, i, _uniform(simd.load(codes, i), n_points))
    elif kind == LEAST_ROTATION:
        for i in range(0, length, LANES):
            simd.store(codes, i, _least_rotation(simd.load(codes, i), n_points))


@kernel
def relabel_any(n_points: int, kind: int, table: Array, codes: Output) -> None:
    """Map flat 32-bit `codes` of any length in place."""
    labels = np.zeros(simd.padded(len(codes), LANES), np.uint32)
    for i in range(len(codes)):
        labels[i] = codes[i]
    relabel(labels, len(labels), n_points, kind, table)
    for i in range(len(codes)):
        codes[i] = labels[i]


@lean_helper
def _runs(code: Values, n_points: int) -> tuple[Values, Values]:
    """The bit at which each run of ones starts, and whether there are several."""
    previous_bits = (code << 1) | (code >> (n_points - 1))
    starts = code & (previous_bits ^ -1)
    return starts, (starts & (starts - 1)) != 0


@lean_helper
def _riu2(code: Values, n_points: int) -> Values:
    _, has_several = _runs(code, n_points)
    return simd.select(has_several, n_points + 1, simd.count_bits(code))


@lean_helper
def _uniform(code: Values, n_points: int) -> Values:
    n_uniform = n_points * (n_points - 1) + 2
    starts, has_several = _runs(code, n_points)
    n_ones = simd.count_bits(code)
    start = simd.count_bits(starts - 1)
    rotation = simd.select(start < 1, start, n_points - start)
    label = (n_ones - 1) * n_points + 1 + rotation
    label = simd.select(n_ones < n_points, label, n_uniform - 1)
    label = simd.select(n_ones < 1, n_ones, label)
    return simd.select(has_several, n_uniform, label)


@lean_helper
def _least_rotation(code: Values, n_points: int) -> Values:
    turned = simd.cast(code, np.int64)  # Tiles compare as signed, and 32 points set the top bit.
    least = turned
    for _ in range(n_points - 1):
        turned = (turned >> 1) | ((turned & 1) << (n_points - 1))
        least = simd.minimum(least, turned)
    return simd.cast(least, np.uint32)
