"""The improved Fisher vector (Sánchez, Perronnin, Mensink and Verbeek, 2013).

From the moments of `mixture`, the terms of component k are Σγz / √w_k for its means and
Σγ(z² − 1) / √(2 w_k) for its variances. Each becomes sign(t)·|t|^power, and the sum of
squares 1.
"""

import math

import numpy as np

from . import simd
from .runtime import Array, Output, kernel


@kernel
def normalise(moments: Array, weights: Array, power: float, out: Output) -> None:
    """Fill float32 `out`, (2·K·D,), from float64 `moments`, (2, K, D). Zeros stay zeros."""
    _, n_components, n_dims = moments.shape
    terms = np.zeros(len(out) + simd.LANES)
    for order in range(2):
        for k in range(n_components):
            factor = 1 / math.sqrt((1 + order) * weights[k])
            for d in range(0, n_dims, simd.LANES):
                term = simd.load_clipped(moments, (order, k, d), 1, 1) * factor
                simd.store(terms, (order * n_components + k) * n_dims + d, term)

    if power != 0.5:
        for i in range(len(out)):
            terms[i] = math.copysign(abs(terms[i]) ** power, terms[i])
    squares = simd.full(0.0, 1, 1)
    for i in range(0, len(out), simd.LANES):
        term = simd.load(terms, i)
        if power == 0.5:
            root = simd.sqrt(simd.maximum(term, 0.0 - term))
            term = simd.select(term < 0.0, 0.0 - root, root)
            simd.store(terms, i, term)
        squares = simd.fma(term, term, squares)

    length = math.sqrt(simd.lane_sum(squares)[0])
    factor = 1 / length if length > 0 else 0.0
    for i in range(len(out)):
        out[i] = terms[i] * factor
