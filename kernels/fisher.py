"""The improved Fisher vector (Sánchez, Perronnin, Mensink and Verbeek, 2013).

From the moments of `mixture`, the terms of component k are Σγz / √w_k for its means and
Σγ(z² − 1) / √(2 w_k) for its variances. Each becomes sign(t)·|t|^power, and the sum of
squares 1.
"""

import math

import numpy as np

from . import simd
from .runtime import Array, Output, helper, kernel
from .simd import LANES


@helper
def term_factor(order: int, weight: float) -> float:
    """What a component's moment of order 0 (the mean) or 1 (the variance) is multiplied by."""
    return 1 / math.sqrt((1 + order) * weight)


@helper
def flattened(terms: simd.Values, power: float) -> simd.Values:
    """sign(t)·|t|^power."""
    sizes = simd.absolute(terms)
    sizes = simd.sqrt(sizes) if power == 0.5 else simd.power(sizes, power)
    return simd.select(terms < 0.0, 0.0 - sizes, sizes)


@kernel
def normalise(moments: Array, weights: Array, power: float, length: float, out: Output) -> None:
    """Fill float32 `out`, (2·K·D,), from float64 `moments`, (2, K, D), at this `length`.

    Zeros stay zeros.
    """
    _, n_components, n_dims = moments.shape
    terms = np.zeros(len(out) + LANES)
    for order in range(2):
        for k in range(n_components):
            factor = term_factor(order, weights[k])
            for d in range(0, n_dims, LANES):
                term = simd.load_clipped(moments, (order, k, d), 1, 1) * factor
                simd.store(terms, (order * n_components + k) * n_dims + d, term)

    squares = simd.full(0.0, 1, 1)
    for i in range(0, len(out), LANES):
        term = flattened(simd.load(terms, i), power)
        simd.store(terms, i, term)
        squares = simd.fma(term, term, squares)

    total = math.sqrt(simd.lane_sum(squares)[0])
    factor = length / total if total > 0 else 0.0
    for i in range(len(out)):
        out[i] = terms[i] * factor
