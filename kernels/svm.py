"""A linear SVM by dual coordinate descent (Hsieh, Chang, Lin, Keerthi and Sundararajan, 2008).

It minimises (|w|² + b²) / 2 + Σ_i C_i · max(0, 1 − y_i (w·x_i + b))², where w = Σ_i α_i y_i x_i.
A step on α_i adds a multiple of row i to a state. If the rows are the features, the state is w. If
they are the Gram matrix's, it is w·x for every x, and looking at a sample costs nothing.
"""

import numpy as np

from . import simd
from .runtime import Array, Output, helper, kernel
from .simd import LANES

_COLS = 4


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
    tol: float,
    max_passes: int,
    out: Output,
) -> int:
    """Fill zeroed `out` with α_i y_i, whose sum is b. Return the number of passes made."""
    n_samples = len(rows)
    state, bias = _blank_state(rows), 0.0
    order, n_active = np.arange(n_samples), n_samples
    seed, slack = np.uint64(1), np.inf
    for done in range(1, max_passes + 1):
        is_full_pass, worst, position = n_active == n_samples, 0.0, 0
        while position < n_active:
            # A new order on each pass converges far sooner. The generator is Knuth's MMIX.
            seed = seed * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            other = position + np.int64(seed >> np.uint64(33)) % (n_active - position)
            order[position], order[other] = order[other], order[position]
            i = order[position]

            alpha, ridge = out[i] * signs[i], 0.5 / penalties[i]
            score = bias + (state[0, i] if is_gram else _dot(rows, i, state))
            gradient = signs[i] * score - 1 + ridge * alpha
            if alpha == 0 and gradient > slack:  # Far from the margin: set aside for now.
                n_active -= 1
                order[position], order[n_active] = order[n_active], i
                continue
            position += 1
            if alpha > 0 or gradient < 0:
                worst = max(worst, abs(gradient))
                moved = signs[i] * max(alpha - gradient / (squared_norms[i] + 1 + ridge), 0.0)
                _add_row(rows, i, moved - out[i], state)
                bias += moved - out[i]
                out[i] = moved
        slack = worst
        if worst <= tol:
            if is_full_pass:
                return done
            n_active, slack = n_samples, np.inf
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
