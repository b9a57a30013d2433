"""Quotients, exponentials and logarithms of tiles, quicker than LLVM gives them."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from ..runtime import helper
from .arithmetic import cast, elementwise, fma, reinterpret
from .tile import (
    HAS_FUSED_PRODUCTS,
    IS_X86,
    LANES,
    Tile,
    Typed,
    call_llvm,
    operation,
)

FRACTION_ERROR = 2.0**-11  # x86 promises three quarters of this for its reciprocals.


@operation
def _scalar_fma(_: object, a: types.Type, b: types.Type, c: types.Type) -> Typed:
    return a, lambda context, builder, signature, values: builder.fma(*values)


@helper
def divide_whole(whole: Any, divisor: float) -> Any:
    """``whole / divisor`` to the last bit, for float64 that hold integers, without dividing.

    Other finite values may be off in that bit, and infinite ones may give NaN.
    """
    if not HAS_FUSED_PRODUCTS:
        return whole / divisor
    # The inverse in two parts has 106 bits, and no such quotient lies that near a tie.
    inverse = 1 / divisor
    rest = _scalar_fma(inverse, -divisor, 1.0) * inverse
    return fma(whole, inverse, whole * rest)


@operation
def _rough_reciprocal(_: object, tile: Tile) -> Typed:
    """x86's estimate of ``1 / tile``, for float32. It is zero where that would be subnormal."""
    name = {4: "sse.rcp.ps", 8: "avx.rcp.ps.256", 16: "avx512.rcp14.ps.512"}[LANES]

    def build(builder: ir.IRBuilder, a: Any) -> Any:
        every_lane = [a, ir.IntType(16)(-1)] if LANES == 16 else []  # AVX-512 asks for a mask.
        return call_llvm(builder, f"llvm.x86.{name}", a.type, [a, *every_lane])

    return elementwise([tile], build)


@helper
def add_fractions(p: Any, q: Any, r: Any, s: Any, total: Any) -> Any:
    """``total + p / q + r / s`` for float32, each fraction to within `FRACTION_ERROR` of itself.

    `q` and `s` are at least 1e-18. If they pass 1e18, a fraction may come out as zero or NaN.
    """
    if not IS_X86:  # Only x86 has an estimate this good. Elsewhere, share a division.
        return total + fma(p, s, r * q) / (q * s)
    return fma(r, _rough_reciprocal(s), fma(p, _rough_reciprocal(q), total))


@helper
def exp(x: Any) -> Any:
    """``e ** x`` for float32 `x` in [−87, 0], to a few rounding errors. LLVM has no vector exp."""
    twos = cast(fma(x, 1 / math.log(2), -0.5), np.int32)
    rest = fma(cast(twos, np.float32), -math.log(2), x)
    series = fma(fma(fma(rest, 1 / 720, 1 / 120), rest, 1 / 24), rest, 1 / 6)
    series = fma(fma(fma(series, rest, 1 / 2), rest, 1.0), rest, 1.0)
    return series * reinterpret((twos + 127) << 23, np.float32)


@helper
def log(x: Any) -> Any:
    """The natural logarithm of positive, normal float32 `x`, to a few rounding errors."""
    # Split off a power of two that leaves between √½ and √2, where the series is short.
    root_half = 0x3F3504F3  # The bits of √½.
    moved = reinterpret(x, np.int32) + ((127 << 23) - root_half)
    twos = cast((moved >> 23) - 127, np.float32)
    rest = reinterpret((moved & (2**23 - 1)) + root_half, np.float32)
    ratio = (rest - 1.0) / (rest + 1.0)
    square = ratio * ratio
    series = fma(fma(fma(square, 2 / 7, 2 / 5), square, 2 / 3), square, 2.0)
    return fma(twos, math.log(2), ratio * series)
