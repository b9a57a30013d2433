"""The weighted Fisher moments of local descriptors, projected on the way, in one pass."""

import math

import numpy as np

from . import mixture, simd
from .projection import project_rows
from .runtime import Array, Output, kernel

_FLOAT32_POINTS = 4096  # So many can be summed in float32 before its rounding shows.


@kernel
def add_moments(
    values: Array,
    is_counted: Array,
    runs: Array,
    axes: Array,
    centre: Array,
    slopes: Array,
    biases: Array,
    rows: Array,
    n_dims: int,
    cutoff: float,
    out: Output,
) -> int:
    """Add Σγz and Σγ(z² − 1) to flat float64 `out`, (2·K·D,). Return how many descriptors count.

    Each row of `runs` has the number and the weight of the next float32 `values`. Those that are
    False in `is_counted` are passed over, unless that is empty. `axes` are from `projection.pack`,
    or empty, and the next four from `mixture.pack`. The result is −1 if a descriptor is not finite,
    or is out of float32's range.
    """
    totals = out.reshape(2, -1, n_dims)
    block = mixture.new_block(n_dims, len(biases))
    sums = simd.aligned_zeros(len(rows), rows.shape[1], np.float32)
    shares = np.zeros(totals.shape[1])
    gathered = np.empty((mixture.BLOCK, values.shape[1]), np.float32)
    projected = np.empty((mixture.BLOCK, n_dims), np.float32)
    weights = np.empty(mixture.BLOCK, np.float32)

    n_counted = run = position = 0
    run_end = int(runs[0, 0]) if len(runs) else 0
    while position < len(values):
        size = 0
        while size < mixture.BLOCK and position < len(values):
            while position >= run_end:
                run += 1
                run_end += int(runs[run, 0])
            if not len(is_counted) or is_counted[position]:
                for d in range(0, values.shape[1], simd.LANES):
                    some = simd.load_clipped(values, (position, d), 1, 1)
                    simd.store_clipped(gathered, (size, d), some)
                weights[size] = runs[run, 1]
                size += 1
            position += 1

        points = gathered[:size]
        if len(axes):
            project_rows(points, axes, projected[:size])
            points = projected[:size]
        likelihood = mixture.add_block(
            points, weights, centre, slopes, biases, rows, cutoff, block, shares, sums
        )
        if math.isnan(likelihood):
            return -1
        n_counted += size
        if n_counted % _FLOAT32_POINTS == 0 or position == len(values):
            mixture.move_sums(sums, totals)
    return n_counted
