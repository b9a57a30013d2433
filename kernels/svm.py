"""A linear SVM by dual coordinate descent (Hsieh, Chang, Lin, Keerthi and Sundararajan, 2008).

It minimises (|w|² + b²) / 2 + Σ_i C_i · max(0, 1 − y_i (w·x_i + b))², where w = Σ_i α_i y_i x_i.
Without the hinge, max(0, ·), that is a least-squares SVM, in which α_i may be negative.

A step on α_i adds a multiple of row i to a state. If the rows are the features, the state is w. If
they are the Gram matrix's, it is w·x for every x, and looking at a sample costs nothing.
"""

import numpy as np

from . import simd
from .runtime import Array, Output, helper, kernel
from .simd import LANES

_COLS = 4  # Sums that run side by side, so that none waits for the one before.

# A linear congruential generator, Knuth's MMIX. Only its high bits are random enough to use.
_MULTIPLIER = np.uint64(6364136223846793005)
_INCREMENT = np.uint64(1442695040888963407)
_LOW_BITS = np.uint64(33)


@helper
def _dot(rows: Array, i: int, state: Array) -> float:
    total = simd.full(0.0, 1, _COLS)
    for j in range(0, rows.shape[1], _COLS * LANES):
        values = simd.cast(simd.load_clipped(rows, (i, j), 1, _COLS), np.float64)
        total = simd.fma(values, simd.load_tile(state, (0, j), 1, _COLS), total)
    return sum(simd.lane_sum(total))


@helper
def _add_row(rows: Array, i: int, factor: float, state: Array) -> None:
    for j in range(0, rows.shape[1], LANES):
        values = simd.cast(simd.load_clipped(rows, (i, j), 1, 1), np.float64)
        simd.store(state, (0, j), simd.fma(values, factor, simd.load(state, (0, j))))


@helper
def _blank_state(rows: Array) -> Array:
    return simd.aligned_zeros(1, simd.padded(rows.shape[1], _COLS * LANES), np.float64)


@kernel
def solve(
    rows: Array,
    is_gram: bool,
    squared_norms: Array,
    signs: Array,
    penalties: Array,
    has_hinge: bool,
    tol: float,
    max_passes: int,
    out: Output,
) -> int:
    """Fill zeroed `out` with α_i y_i, whose sum is b. Return the number of passes made."""
    n_samples = len(rows)
    state = _blank_state(rows)
    bias = 0.0
    least_alpha = 0.0 if has_hinge else -np.inf
    seed = np.uint64(1)
    order = np.arange(n_samples)  # The active samples come first.
    n_active = n_samples
    slack = np.inf  # A sample whose gradient is above this is far from the margin.
    for n_passes in range(1, max_passes + 1):
        is_full_pass = n_active == n_samples
        worst_gradient = 0.0
        position = 0
        while position < n_active:
            # A new order on each pass converges far sooner.
            seed = seed * _MULTIPLIER + _INCREMENT
            other = position + np.int64(seed >> _LOW_BITS) % (n_active - position)
            order[position], order[other] = order[other], order[position]
            i = order[position]

            alpha = out[i] * signs[i]
            ridge = 0.5 / penalties[i]
            score = bias + (state[0, i] if is_gram else _dot(rows, i, state))
            gradient = signs[i] * score - 1 + ridge * alpha
            if alpha == least_alpha and gradient > slack:  # Set it aside until the next full pass.
                n_active -= 1
                order[position], order[n_active] = order[n_active], order[position]
                continue
            position += 1
            if alpha > least_alpha or gradient < 0:
                worst_gradient = max(worst_gradient, abs(gradient))
                curvature = squared_norms[i] + 1 + ridge
                moved = signs[i] * max(alpha - gradient / curvature, least_alpha)
                _add_row(rows, i, moved - out[i], state)
                bias += moved - out[i]
                out[i] = moved

        slack = worst_gradient
        if worst_gradient <= tol:
            if is_full_pass:
                return n_passes
            n_active = n_samples
            slack = np.inf
    return max_passes


@kernel
def combine_rows(rows: Array, factors: Array, out: Output) -> None:
    """Fill `out` with ``factors @ rows``."""
    state = _blank_state(rows)
    for i in range(len(rows)):
        if factors[i] != 0:
            _add_row(rows, i, factors[i], state)
    for j in range(len(out)):
        out[j] = state[0, j]
