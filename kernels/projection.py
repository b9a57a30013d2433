"""Many short rows times one small matrix. `pairwise` suits long rows, and is slower on these."""

import numpy as np

from . import simd
from .runtime import Array, Output, helper, kernel, lean_helper
from .simd import LANES

# A tile of sums fills three quarters of the registers, which leaves room for what goes into it.
# ARM holds a factor for every row at once, and so has room for fewer rows.
_ROWS = simd.REGISTERS // (4 if simd.IS_X86 else 5)
_COLS = 3
_NARROW_COLS = 2


def pack(axes: Array) -> Array:
    """Lay out (n_axes, D) directions for `project`."""
    packed = simd.aligned_zeros(axes.shape[1], simd.padded(len(axes), _COLS * LANES), np.float32)
    packed[:, : len(axes)] = axes.T
    return packed


@kernel
def project(points: Array, packed: Array, out: Output) -> None:
    """Fill float32 `out`, (n, n_axes), from float32 `points`, (n, D)."""
    project_rows(points, packed, out)


@helper
def project_rows(points: Array, packed: Array, out: Array) -> None:
    """As `project`, for other kernels."""
    whole = len(points) - len(points) % _ROWS
    for first in range(0, whole, _ROWS):
        _project_tile(points, first, packed, out, first)
    if whole < len(points):
        spare = np.zeros((_ROWS, points.shape[1]), np.float32)
        for i in range(len(points) - whole):
            for d in range(points.shape[1]):
                spare[i, d] = points[whole + i, d]
        _project_tile(spare, 0, packed, out, whole)


@lean_helper
def _project_tile(points: Array, first: int, packed: Array, out: Array, target: int) -> None:
    """Project `_ROWS` points. The last few axes get a narrower tile, which wastes less."""
    n_axes = out.shape[1]
    for axis in range(0, n_axes, _COLS * LANES):
        if n_axes - axis > _NARROW_COLS * LANES:
            wide = simd.full(np.float32(0), _ROWS, _COLS)
            simd.store_clipped(out, (target, axis), _products(points, first, packed, axis, wide))
        else:
            narrow = simd.full(np.float32(0), _ROWS, _NARROW_COLS)
            simd.store_clipped(out, (target, axis), _products(points, first, packed, axis, narrow))


@lean_helper
def _products(
    points: Array, first: int, packed: Array, axis: int, total: simd.Values
) -> simd.Values:
    for d in range(points.shape[1]):
        factors = simd.load_like(packed, (d, axis), total)
        total = simd.fma(simd.splat_rows(points, (first, d), _ROWS, 0), factors, total)
    return total
