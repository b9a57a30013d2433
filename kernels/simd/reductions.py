"""Reducing tiles: to a value for each vector, to one vector, or to the bits of a word."""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Signature

from .arithmetic import instruction, picker
from .tile import (
    INT32,
    Tile,
    Typed,
    operation,
    vector_at,
)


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
    return _fold(tile, instruction("fadd", "add"))


@operation
def lane_min(_: object, tile: Tile) -> Typed:
    """The least value of each vector, as a tuple."""
    return _fold(tile, picker("<"))


@operation
def lane_max(_: object, tile: Tile) -> Typed:
    """The greatest value of each vector, as a tuple."""
    return _fold(tile, picker(">"))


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
            least = picker("<")(builder, vector_at(builder, tile, values[0], row, 0), least)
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
