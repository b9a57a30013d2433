"""Many short rows times one small matrix. `pairwise` suits long rows, and is slower on these."""

import numpy as np

from . import simd
from .runtime import Array, Output, kernel

_ROWS = simd.REGISTERS // 4
_COLS = 3


def pack(axes: Array) -> Array:
    """Lay out (n_axes, D) directions for `project`."""
    packed = simd.aligned_zeros(
        axes.shape[1], simd.padded(len(axes), _COLS * simd.LANES), np.float32
    )
    packed[:, : len(axes)] = axes.T
    return packed


@kernel
def project(points: Array, packed: Array, out: Output) -> None:
    """Fill float32 `out`, (n, n_axes), from float32 `points`, (n, D)."""
    spare = np.zeros((_ROWS, points.shape[1]), np.float32)
    for first in range(0, len(points), _ROWS):
        rows = points[first : first + _ROWS]
        if len(rows) < _ROWS:
            for i in range(rows.size):
                spare.flat[i] = rows.flat[i]
        for axis in range(0, out.shape[1], _COLS * simd.LANES):
            total = simd.full(np.float32(0), _ROWS, _COLS)
            source = rows if len(rows) == _ROWS else spare
            for d in range(points.shape[1]):
                factors = simd.load_tile(packed, (d, axis), 1, _COLS)
                total = simd.fma(simd.splat_rows(source, (0, d), _ROWS, 0), factors, total)
            simd.store_clipped(out, (first, axis), total)
