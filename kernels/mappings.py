"""From a binary pattern of P bits to its label (Ojala, Pietikäinen and Mäenpää, 2002).

A pattern is *uniform* if its ones form a single run round the circle.
"""

import numpy as np

from . import simd
from .runtime import Array, Output, helper, kernel

NONE = 0
RIU2 = 1  # The number of ones, or P + 1 if not uniform.
UNIFORM = 2  # By the number of ones and then by rotation, in scikit-image's order.
LEAST_ROTATION = 3
TABLE = 4


@helper
def relabel(codes: Array, n_points: int, kind: int, table: Array) -> None:
    """Map flat int32 `codes` in place. Their length is a whole number of vectors."""
    every, n_uniform = (1 << n_points) - 1, n_points * (n_points - 1) + 2
    if kind == TABLE:
        for i in range(len(codes)):
            codes[i] = table[np.uint64(codes[i] & every)]
    elif kind == LEAST_ROTATION:
        for i in range(0, len(codes), simd.LANES):
            least = turned = simd.cast(simd.load(codes, i), np.int64) & every
            for _ in range(n_points - 1):
                turned = (turned >> 1) | ((turned & 1) << (n_points - 1))
                least = simd.minimum(least, turned)
            simd.store(codes, i, simd.cast(least, np.int32))
    elif kind != NONE:
        for i in range(0, len(codes), simd.LANES):
            code = simd.load(codes, i)
            ones = simd.count_bits(code)
            run_starts = code & (((code << 1) | (code >> (n_points - 1))) ^ -1)
            is_uniform = simd.count_bits(run_starts) <= 1
            if kind == RIU2:
                label = simd.select(is_uniform, ones, n_points + 1)
            else:
                start = simd.count_bits(run_starts - 1)
                label = (ones - 1) * n_points + 1 + simd.select(start < 1, start, n_points - start)
                label = simd.select(ones < n_points, label, n_uniform - 1)
                label = simd.select(is_uniform, simd.select(ones < 1, ones, label), n_uniform)
            simd.store(codes, i, label)


@kernel
def relabel_any(n_points: int, kind: int, table: Array, codes: Output) -> None:
    """As `relabel`, for any length."""
    labels = np.zeros(simd.padded(len(codes), simd.LANES), np.int32)
    for i in range(len(codes)):
        labels[i] = codes[i]
    relabel(labels, n_points, kind, table)
    for i in range(len(codes)):
        codes[i] = labels[i]
