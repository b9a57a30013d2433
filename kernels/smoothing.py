"""One level of a separable low-pass filter with holes (à trous), over the positions where it fits.

NaN marks a gap. The filter reads the pixel at its own centre in place of a gap, so that nothing
leaks in from outside a region and the region keeps its size.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from . import simd
from .runtime import Array, Output, helper, kernel

_COLS = 2
_RUN = _COLS * simd.LANES


def smooth(source: Array, taps: Array, spacing: int, centre: int, has_gaps: bool) -> Array:
    """Return float64 ``out[y, x] = Σ taps[i] taps[j] source[y + i·spacing, x + j·spacing]``.

    The pixel that an output stands for lies `centre` further down and right.
    """
    span = (len(taps) - 1) * spacing
    out = np.empty((source.shape[0] - span, source.shape[1] - span))
    _smoother(has_gaps)(source, taps, spacing, centre, out)
    return out


@helper
def _read(source: Array, y: int, x: int) -> Any:
    return simd.cast(simd.load_clipped(source, (y, x), 1, _COLS), np.float64)


@functools.cache
def _smoother(has_gaps: bool) -> Callable[..., None]:
    @kernel
    def smooth(source: Array, taps: Array, spacing: int, centre: int, out: Output) -> None:
        line = simd.aligned_zeros(1, source.shape[1] + 2 * _RUN, np.float64)
        for y in range(out.shape[0]):
            for x in range(0, source.shape[1], _RUN):
                own = _read(source, y + centre, x) if has_gaps else simd.full(0.0, 1, _COLS)
                total = own * 0.0
                is_inside = x + _RUN <= source.shape[1]
                for i in range(len(taps)):
                    if is_inside:
                        value = simd.cast(
                            simd.load_tile(source, (y + i * spacing, x), 1, _COLS), np.float64
                        )
                    else:
                        value = _read(source, y + i * spacing, x)
                    value = simd.select(value <= value, value, own) if has_gaps else value
                    total = simd.fma(value, taps[i], total)
                simd.store(line, (0, x), total)
            for x in range(0, out.shape[1], _RUN):
                own = _read(line, 0, x + centre) if has_gaps else simd.full(0.0, 1, _COLS)
                total = own * 0.0
                for i in range(len(taps)):
                    value = simd.load_tile(line, (0, x + i * spacing), 1, _COLS)
                    value = simd.select(value <= value, value, own) if has_gaps else value
                    total = simd.fma(value, taps[i], total)
                simd.store_clipped(out, (y, x), total)

    return smooth
