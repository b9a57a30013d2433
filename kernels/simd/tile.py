"""The tile type, and what the target CPU offers it."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Signature
from numba.extending import intrinsic, models, register_model

from ..runtime.compiling import CPU_FEATURES

_FEATURES = {feature[1:] for feature in CPU_FEATURES.split(",") if feature.startswith("+")}

LANES = 16 if "avx512bw" in _FEATURES else 8 if "avx2" in _FEATURES else 4
FLOAT64_LANES = LANES // 2  # The float64 that fill one register.
WORD_COLS = 64 // LANES  # So many vectors of truth values make the bits of a word.
REGISTERS = 32 if _FEATURES & {"avx512bw", "neon"} else 16
# Every x86-64 has paired products, sums of byte gaps and rough reciprocals, listed or not.
IS_X86 = binding.get_process_triple().startswith("x86_64")
HAS_FUSED_PRODUCTS = bool(_FEATURES & {"fma", "neon"})  # Whether `fma` rounds only once.

type Values = Any  # A tile, as a kernel sees it. It has no Python form.
# An operation is given Numba's types, and returns its result's type and how to emit its code.
type Emitter = Callable[[BaseContext, ir.IRBuilder, Signature, Sequence[ir.Value]], ir.Value | None]
type Typed = tuple[types.Type, Emitter]

INT32 = ir.IntType(32)


class Tile(types.Type):
    """A grid of `rows` by `cols` vectors, each of `lanes` values of `dtype`."""

    def __init__(self, dtype: Any, rows: int = 1, cols: int = 1, lanes: int = LANES) -> None:
        self.dtype = dtype
        self.rows = rows
        self.cols = cols
        self.lanes = lanes
        super().__init__(f"Tile({dtype}, {rows}, {cols}, {lanes})")

    @property
    def cells(self) -> list[tuple[int, int]]:
        return [(row, col) for row in range(self.rows) for col in range(self.cols)]


@register_model(Tile)
class _TileModel(models.PrimitiveModel):
    def __init__(self, manager: Any, tile: Tile) -> None:
        vector = ir.VectorType(manager.lookup(tile.dtype).get_value_type(), tile.lanes)
        super().__init__(manager, tile, ir.ArrayType(vector, tile.rows * tile.cols))


def operation(typer: Callable[..., Any]) -> Any:
    """Define an intrinsic. `typer` takes Numba types and returns the result's and an emitter."""

    @functools.wraps(typer)
    def with_signature(context: Any, *arguments: Any, **named: Any) -> Any:
        arguments = (*arguments, *named.values())
        result, emit = typer(context, *arguments)
        return result(*arguments), emit

    return intrinsic(prefer_literal=True)(with_signature)


def splat(builder: ir.IRBuilder, scalar: Any, lanes: int = LANES) -> Any:
    blank = ir.Constant(ir.VectorType(scalar.type, lanes), ir.Undefined)
    first = builder.insert_element(blank, scalar, INT32(0))
    return builder.shuffle_vector(first, blank, ir.Constant(ir.VectorType(INT32, lanes), None))


def shuffle(builder: ir.IRBuilder, a: Any, b: Any, picks: Sequence[int]) -> Any:
    """A vector of the lanes at `picks`, in which those of `b` follow those of `a`."""
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(INT32, len(picks)), list(picks)))


def vector_at(builder: ir.IRBuilder, tile: Tile, value: Any, row: int, col: int) -> Any:
    """One vector of a tile, whose single row or column stands for any."""
    return builder.extract_value(value, row % tile.rows * tile.cols + col % tile.cols)


def call_llvm(builder: ir.IRBuilder, name: str, result: Any, arguments: Sequence[Any]) -> Any:
    prototype = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, prototype, name), arguments)


def suffix(vector: ir.Value) -> str:
    """The part of an LLVM intrinsic's name that tells its vector type."""
    return f"v{vector.count}{vector.element.intrinsic_name}"


@operation
def full(
    _: object, value: types.Type, rows: types.IntegerLiteral, cols: types.IntegerLiteral
) -> Typed:
    """A tile of one scalar, or of copies of one vector."""
    is_vector = isinstance(value, Tile)
    dtype = value.dtype if is_vector else types.unliteral(value)
    tile = Tile(dtype, rows.literal_value, cols.literal_value, value.lanes if is_vector else LANES)

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> ir.Value:
        vector = builder.extract_value(values[0], 0) if is_vector else splat(builder, values[0])
        return cgutils.pack_array(builder, [vector] * len(tile.cells))

    return tile, emit


@operation
def zeros(
    _: object, dtype: types.DTypeSpec, rows: types.IntegerLiteral, lanes: types.IntegerLiteral
) -> Typed:
    """A column of vectors of zeros, each of `lanes` values."""
    tile = Tile(dtype.dtype, rows.literal_value, 1, lanes.literal_value)

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> ir.Value:
        return context.get_constant_null(tile)

    return tile, emit


@operation
def transpose(_: object, tile: Tile) -> Typed:
    """Swap the rows and columns of the grid. The vectors stay as they are."""
    result = Tile(tile.dtype, tile.cols, tile.rows, tile.lanes)

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> ir.Value:
        vectors = [vector_at(builder, tile, values[0], col, row) for row, col in result.cells]
        return cgutils.pack_array(builder, vectors)

    return result, emit
