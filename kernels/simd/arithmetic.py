"""Arithmetic on tiles. Tiles that meet share a dtype, which a scalar takes from them."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Signature
from numba.extending import lower_builtin, type_callable

from .tile import (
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


def elementwise(operands: Sequence[Any], build: Callable[..., Any], dtype: Any = None) -> Any:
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


def instruction(for_floats: str, for_integers: str) -> Callable[..., Any]:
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
            return elementwise([a, b], build, dtype)[0]
        return None

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> ir.Value:
        return elementwise(signature.args, build, dtype)[1](context, builder, signature, values)

    for function in functions:
        type_callable(function)(lambda context: typer)
        for operands in [(Tile, Tile), (Tile, types.Number), (types.Number, Tile)]:
            lower_builtin(function, *operands)(emit)


_overload([operator.add, operator.iadd], instruction("fadd", "add"))
_overload([operator.sub, operator.isub], instruction("fsub", "sub"))
_overload([operator.mul, operator.imul], instruction("fmul", "mul"))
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
    return elementwise([a, b, c], _function("fmuladd"))


@operation
def sqrt(_: object, tile: Tile) -> Typed:
    return elementwise([tile], _function("sqrt"))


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

    return elementwise([tile, exponent], build)


@operation
def absolute(_: object, tile: Tile) -> Typed:
    return elementwise([tile], _function("fabs"))


@operation
def count_bits(_: object, tile: Tile) -> Typed:
    return elementwise([tile], _function("ctpop"))


@operation
def select(_: object, condition: Tile, a: types.Type, b: types.Type) -> Typed:
    """`a` where `condition` holds, and `b` elsewhere."""
    return elementwise([condition, a, b], ir.IRBuilder.select)


def picker(symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(_comparison(symbol)(builder, a, b), a, b)


@operation
def minimum(_: object, a: types.Type, b: types.Type) -> Typed:
    """The smaller value, or `b` if either is NaN."""
    return elementwise([a, b], picker("<"))


@operation
def maximum(_: object, a: types.Type, b: types.Type) -> Typed:
    """The larger value, or `b` if either is NaN."""
    return elementwise([a, b], picker(">"))


@operation
def clamp_bytes(_: object, tile: Tile, low: Tile, high: Tile) -> Typed:
    """Bring each uint8 between `low` and `high`."""

    def build(builder: ir.IRBuilder, a: Any, low: Any, high: Any) -> Any:
        return _function("umin")(builder, _function("umax")(builder, a, low), high)

    return elementwise([tile, low, high], build)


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
    return elementwise([tile], lambda builder, a: getattr(builder, name)(a, kind), target)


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

    return elementwise([a, b, total], build)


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

    gaps, emit = elementwise([a, b], build)
    return Tile(types.int64, gaps.rows, gaps.cols, kind.count), emit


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
