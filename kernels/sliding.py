"""Fisher moments along a row of windows: a point adds its terms where it enters, and takes them
away where it leaves. A running sum then gives every window, however much they overlap.
"""

import numpy as np

from . import simd
from .runtime import Array, Output, kernel
from .simd import LANES


@kernel
def mark_changes(
    points: Array,
    spans: Array,
    pairs: Array,
    shares: Array,
    centre: Array,
    parameters: Array,
    row: int,
    sums: Output,
    counts: Output,
) -> None:
    """Add to `sums`, (n_cols + 1, 2, K, D), the changes in Σγz and Σγ(z² − 1) along one row.

    `spans` has each point's first and end window row, then column. `pairs` and `shares` are from
    `mixture.posteriors`, and `centre` and `parameters` from its `Mixture`.
    """
    for j in range(len(shares)):
        point, k = pairs[0, j], pairs[1, j]
        if spans[point, 0] <= row < spans[point, 1]:
            enters, leaves = spans[point, 2], spans[point, 3]
            counts[enters] += 1
            counts[leaves] -= 1
            for d in range(0, points.shape[1], LANES):
                z = simd.load_clipped(points, (point, d), 1, 1) - simd.cast(
                    simd.load(centre, d), np.float32
                )
                z = (z - simd.load(parameters, (2 * k, d))) * simd.load(parameters, (2 * k + 1, d))
                for order in range(2):
                    term = simd.cast((simd.fma(z, z, -1.0) if order else z) * shares[j], np.float64)
                    at = enters, order, k, d
                    simd.store_clipped(sums, at, simd.load_clipped(sums, at, 1, 1) + term)
                    at = leaves, order, k, d
                    simd.store_clipped(sums, at, simd.load_clipped(sums, at, 1, 1) - term)
