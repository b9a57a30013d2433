"""Arithmetic on tiles. Tiles that meet share a dtype, which a scalar takes from them."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Signature
from numba.extending import lower_builtin, type_callable

from ..runtime import helper
from .tile import (
    HAS_FUSED_PRODUCTS,
    INT32,
    IS_X86,
    LANES,
    Tile,
    Typed,
    call_llvm,
    operation,
    shuffle,
    splat,
    suffix,
    vector_at,
)

FRACTION_ERROR = 2.0**-11  # x86 promises three quarters of this for its reciprocals.


def _elementwise(operands: Sequence[Any], build: Callable[..., Any], dtype: Any = None) -> Any:
    """Type and emit ``build(builder, *vectors)`` over the broadcast operands."""
    tiles = [operand for operand in operands if isinstance(operand, Tile)]
    common = tiles[-1].dtype
    if any(tile.dtype not in (common, types.boolean) for tile in tiles):
        raise TypeError(f"cast these to one dtype: {tiles}")
    lanes = tiles[0].lanes
    if any(tile.lanes != lanes for tile in tiles):
        raise TypeError(f"these differ in their lanes: {tiles}")
    result = Tile(dtype or common, max(t.rows for t in tiles), max(t.cols for t in tiles), lanes)

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> ir.Value:
        def vector(kind: Any, value: Any, cell: tuple[int, int]) -> Any:
            if isinstance(kind, Tile):
                return vector_at(builder, kind, value, *cell)
            return splat(builder, context.cast(builder, value, kind, common), lanes)

        pairs = list(zip(operands, values, strict=False))
        vectors = [
            build(builder, *[vector(*pair, cell) for pair in pairs]) for cell in result.cells
        ]
        return cgutils.pack_array(builder, vectors)

    return result, emit


def _is_float(vector: ir.Value) -> bool:
    return not isinstance(vector.type.element, ir.IntType)


def _instruction(for_floats: str, for_integers: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, for_floats if _is_float(a) else for_integers)(
        a, b
    )


def _comparison(symbol: str) -> Callable[..., Any]:
    def build(builder: ir.IRBuilder, a: Any, b: Any) -> Any:
        for_floats = builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered
        return (for_floats if _is_float(a) else builder.icmp_signed)(symbol, a, b)

    return build


def _function(name: str) -> Callable[..., Any]:
    def build(builder: ir.IRBuilder, *vectors: Any) -> Any:
        kind = vectors[0].type
        return call_llvm(builder, f"llvm.{name}.{suffix(kind)}", kind, vectors)

    return build


def _overload(functions: Sequence[Any], build: Callable[..., Any], dtype: Any = None) -> None:
    def typer(a: Any, b: Any) -> Any:
        if isinstance(a, Tile) or isinstance(b, Tile):
            return _elementwise([a, b], build, dtype)[0]
        return None

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> ir.Value:
        return _elementwise(signature.args, build, dtype)[1](context, builder, signature, values)

    for function in functions:
        type_callable(function)(lambda context: typer)
        for operands in [(Tile, Tile), (Tile, types.Number), (types.Number, Tile)]:
            lower_builtin(function, *operands)(emit)


_overload([operator.add, operator.iadd], _instruction("fadd", "add"))
_overload([operator.sub, operator.isub], _instruction("fsub", "sub"))
_overload([operator.mul, operator.imul], _instruction("fmul", "mul"))
_overload([operator.truediv], ir.IRBuilder.fdiv)
_overload([operator.and_, operator.iand], ir.IRBuilder.and_)
_overload([operator.or_, operator.ior], ir.IRBuilder.or_)
_overload([operator.lshift], ir.IRBuilder.shl)
_overload([operator.rshift], ir.IRBuilder.lshr)  # Zeros come in, whatever the sign.
_overload([operator.xor], ir.IRBuilder.xor)
_overload([operator.ne], _comparison("!="), types.boolean)
_overload([operator.lt], _comparison("<"), types.boolean)
_overload([operator.le], _comparison("<="), types.boolean)
_overload([operator.ge], _comparison(">="), types.boolean)


@operation
def fma(_: object, a: types.Type, b: types.Type, c: types.Type) -> Typed:
    """``a * b + c``, in one instruction where the CPU has it."""
    return _elementwise([a, b, c], _function("fmuladd"))


@operation
def sqrt(_: object, tile: Tile) -> Typed:
    return _elementwise([tile], _function("sqrt"))


@operation
def power(_: object, tile: Tile, exponent: types.Type) -> Typed:
    """``tile ** exponent``, which costs a library call for each value.

    The calls are a loop, since LLVM would make unrolled ones even on a branch that is not taken.
    """

    def build(builder: ir.IRBuilder, bases: Any, exponents: Any) -> Any:
        kind = bases.type.element
        slot = cgutils.alloca_once_value(builder, bases)
        with cgutils.for_range(builder, INT32(tile.lanes)) as loop:
            pair = [builder.extract_element(one, loop.index) for one in (bases, exponents)]
            result = call_llvm(builder, f"llvm.pow.{kind.intrinsic_name}", kind, pair)
            builder.store(builder.insert_element(builder.load(slot), result, loop.index), slot)
        return builder.load(slot)

    return _elementwise([tile, exponent], build)


@operation
def absolute(_: object, tile: Tile) -> Typed:
    return _elementwise([tile], _function("fabs"))


@operation
def count_bits(_: object, tile: Tile) -> Typed:
    return _elementwise([tile], _function("ctpop"))


@operation
def select(_: object, condition: Tile, a: types.Type, b: types.Type) -> Typed:
    """`a` where `condition` holds, and `b` elsewhere."""
    return _elementwise([condition, a, b], ir.IRBuilder.select)


def _picker(symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(_comparison(symbol)(builder, a, b), a, b)


@operation
def minimum(_: object, a: types.Type, b: types.Type) -> Typed:
    """The smaller value, or `b` if either is NaN."""
    return _elementwise([a, b], _picker("<"))


@operation
def maximum(_: object, a: types.Type, b: types.Type) -> Typed:
    """The larger value, or `b` if either is NaN."""
    return _elementwise([a, b], _picker(">"))


@operation
def clamp_bytes(_: object, tile: Tile, low: Tile, high: Tile) -> Typed:
    """Bring each uint8 between `low` and `high`."""

    def build(builder: ir.IRBuilder, a: Any, low: Any, high: Any) -> Any:
        return _function("umin")(builder, _function("umax")(builder, a, low), high)

    return _elementwise([tile, low, high], build)


@operation
def cast(context: object, tile: Tile, dtype: types.DTypeSpec) -> Typed:
    """Convert each value, as ``astype`` does."""
    source, target = tile.dtype, dtype.dtype
    wider = target.bitwidth > source.bitwidth
    if isinstance(target, types.Float):
        element = ir.DoubleType() if target.bitwidth == 64 else ir.FloatType()
        if isinstance(source, types.Float):
            name = "fpext" if wider else "fptrunc"
        else:
            name = "sitofp" if source.signed else "uitofp"
    else:
        element = ir.IntType(target.bitwidth)
        if isinstance(source, types.Float):
            name = "fptosi"
        else:
            name = ("sext" if source.signed else "zext") if wider else "trunc"
    kind = ir.VectorType(element, tile.lanes)
    return _elementwise([tile], lambda builder, a: getattr(builder, name)(a, kind), target)


@operation
def multiply_add_pairs(_: object, a: Tile, b: Tile, total: Tile) -> Typed:
    """Add to `total` the two products of the int16 halves of each int32 in `a` and `b`.

    On x86, that is twice the multiplications of `fma` an instruction.
    Elsewhere it is slower than `fma`.
    """
    name = {4: "sse2.pmadd.wd", 8: "avx2.pmadd.wd", 16: "avx512.pmaddw.d.512"}[LANES]

    def build(builder: ir.IRBuilder, a: Any, b: Any, total: Any) -> Any:
        if not IS_X86:
            half = splat(builder, INT32(16))
            lows = [builder.ashr(builder.shl(x, half), half) for x in (a, b)]
            highs = [builder.ashr(x, half) for x in (a, b)]
            return builder.add(total, builder.add(builder.mul(*lows), builder.mul(*highs)))
        halves = [builder.bitcast(x, ir.VectorType(ir.IntType(16), 2 * LANES)) for x in (a, b)]
        return builder.add(total, call_llvm(builder, f"llvm.x86.{name}", total.type, halves))

    return _elementwise([a, b, total], build)


@operation
def sum_byte_gaps(_: object, a: Tile, b: Tile) -> Typed:
    """Σ |a − b| over each run of eight uint8 in full registers, as int64."""
    name = {4: "sse2.psad.bw", 8: "avx2.psad.bw", 16: "avx512.psad.bw.512"}[LANES]
    kind = ir.VectorType(ir.IntType(64), LANES // 2)

    def build(builder: ir.IRBuilder, a: Any, b: Any) -> Any:
        if IS_X86:
            return call_llvm(builder, f"llvm.x86.{name}", kind, [a, b])
        sums = builder.sub(_function("umax")(builder, a, b), _function("umin")(builder, a, b))
        for width in (16, 32, 64):
            lanes = sums.type.count
            wide = ir.VectorType(ir.IntType(width), lanes // 2)
            halves = [shuffle(builder, sums, sums, range(first, lanes, 2)) for first in (0, 1)]
            sums = builder.add(builder.zext(halves[0], wide), builder.zext(halves[1], wide))
        return sums

    gaps, emit = _elementwise([a, b], build)
    return Tile(types.int64, gaps.rows, gaps.cols, kind.count), emit


def _fold(tile: Tile, combine: Callable[..., Any]) -> Any:
    """Reduce each vector, to a tuple of scalars in row-major order.

    Each round combines neighbouring lanes and packs two vectors into one, so it wastes no lanes.
    """

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> ir.Value:
        vectors = [vector_at(builder, tile, values[0], *cell) for cell in tile.cells]
        kind = ir.VectorType(INT32, tile.lanes)
        picks = [ir.Constant(kind, list(range(start, 2 * tile.lanes, 2))) for start in (0, 1)]
        for _ in range(tile.lanes.bit_length() - 1):
            pairs = zip(vectors[::2], [*vectors[1::2], vectors[-1]], strict=False)
            vectors = [
                combine(builder, *[builder.shuffle_vector(a, b, p) for p in picks])
                for a, b in pairs
            ]
        places = [divmod(cell, tile.lanes) for cell in range(len(tile.cells))]
        scalars = [builder.extract_element(vectors[number], INT32(lane)) for number, lane in places]
        return cgutils.pack_array(builder, scalars)

    return types.UniTuple(tile.dtype, len(tile.cells)), emit


@operation
def lane_sum(_: object, tile: Tile) -> Typed:
    """The sum of each vector, as a tuple."""
    return _fold(tile, _instruction("fadd", "add"))


@operation
def lane_min(_: object, tile: Tile) -> Typed:
    """The least value of each vector, as a tuple."""
    return _fold(tile, _picker("<"))


@operation
def lane_max(_: object, tile: Tile) -> Typed:
    """The greatest value of each vector, as a tuple."""
    return _fold(tile, _picker(">"))


@operation
def min_rows(_: object, tile: Tile, start: Tile) -> Typed:
    """The least of one vector and a column of others, lane by lane. Their NaN are passed over."""

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> ir.Value:
        least = vector_at(builder, start, values[1], 0, 0)
        for row in range(tile.rows):
            least = _picker("<")(builder, vector_at(builder, tile, values[0], row, 0), least)
        return cgutils.pack_array(builder, [least])

    return start, emit


@operation
def bits(_: object, condition: Tile) -> Typed:
    """Up to 64 truth values as the bits of an integer, lowest first."""

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> ir.Value:
        word = ir.IntType(64)(0)
        for position, cell in enumerate(condition.cells):
            part = builder.bitcast(
                vector_at(builder, condition, values[0], *cell), ir.IntType(condition.lanes)
            )
            part = builder.shl(builder.zext(part, word.type), word.type(position * condition.lanes))
            word = builder.or_(word, part)
        return word

    return types.int64, emit


@operation
def lowest_bit(_: object, word: types.Type) -> Typed:
    """The position of the lowest set bit of a non-zero integer."""

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> ir.Value:
        return builder.cttz(values[0], cgutils.true_bit)

    return word, emit


@operation
def reinterpret(_: object, tile: Tile, dtype: types.DTypeSpec) -> Typed:
    """The same bits as another dtype, as ``ndarray.view`` gives them. Narrower means more lanes."""
    lanes = tile.lanes * tile.dtype.bitwidth // dtype.dtype.bitwidth

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> ir.Value:
        kind = ir.VectorType(context.get_value_type(dtype.dtype), lanes)
        vectors = [vector_at(builder, tile, values[0], *cell) for cell in tile.cells]
        return cgutils.pack_array(builder, [builder.bitcast(vector, kind) for vector in vectors])

    return Tile(dtype.dtype, tile.rows, tile.cols, lanes), emit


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

    return _elementwise([tile], build)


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
