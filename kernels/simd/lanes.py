"""Moving values between the lanes of tiles."""

import itertools
from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Signature

from .tile import INT32, Tile, Typed, operation, shuffle, vector_at

_SEGMENT_BITS = 128  # AVX2 shifts values cheaply only inside a segment of this size.


def _repeat_lane(builder: ir.IRBuilder, vector: ir.Value, lane: int) -> Any:
    return shuffle(builder, vector, vector, [lane] * vector.type.count)


def _repeater(tile: Tile, col: int, lane: int) -> Any:
    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> ir.Value:
        vector = vector_at(builder, tile, values[0], 0, col)
        return cgutils.pack_array(builder, [_repeat_lane(builder, vector, lane)])

    return Tile(tile.dtype, lanes=tile.lanes), emit


@operation
def repeat_first(_: object, tile: Tile) -> Typed:
    """One vector that repeats the first value of a row."""
    return _repeater(tile, col=0, lane=0)


@operation
def repeat_last(_: object, tile: Tile) -> Typed:
    """One vector that repeats the last value of a row."""
    return _repeater(tile, col=tile.cols - 1, lane=tile.lanes - 1)


def _accumulator(tile: Tile, direction: int) -> Any:
    """Cumulative sums along a row: from its start if `direction` is 1, and from its end if −1."""
    lanes = tile.lanes
    segment = min(lanes, _SEGMENT_BITS // tile.dtype.bitwidth)
    order = range(lanes)[::direction]

    def source(lane: int, reach: int) -> int:
        """The lane to add to one that holds the sum of `reach` values. `lanes` is a zero."""
        place = order.index(lane)
        if reach < segment:
            return order[place - reach] if place % segment >= reach else lanes
        return order[place // reach * reach - 1] if place & reach else lanes

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> ir.Value:
        add = builder.fadd if isinstance(tile.dtype, types.Float) else builder.add
        vectors: list[ir.Value] = []
        for col in range(tile.cols)[::direction]:
            vector = vector_at(builder, tile, values[0], 0, col)
            for doubling in range(lanes.bit_length() - 1):
                picks = [source(lane, 2**doubling) for lane in range(lanes)]
                vector = add(vector, shuffle(builder, vector, vector.type(None), picks))
            if vectors:
                vector = add(vector, _repeat_lane(builder, vectors[-1], order[-1]))
            vectors.append(vector)
        return cgutils.pack_array(builder, vectors[::direction])

    return Tile(tile.dtype, 1, tile.cols, lanes), emit


@operation
def running_sums(_: object, tile: Tile) -> Typed:
    """The cumulative sums along a tile of one row. Integers wrap."""
    return _accumulator(tile, direction=1)


@operation
def running_sums_back(_: object, tile: Tile) -> Typed:
    """The sum from each value of a tile of one row to its end."""
    return _accumulator(tile, direction=-1)


@operation
def pack_pairs(_: object, low: Tile, high: Tile) -> Typed:
    """Join two dense rows of int16 into one of int32, as `multiply_add_pairs` takes them."""
    if low != high or low.dtype != types.int16:
        raise TypeError(f"cannot pack {low} with {high}")
    half = low.lanes // 2

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> ir.Value:
        vectors = []
        for col in range(low.cols):
            sides = [vector_at(builder, low, value, 0, col) for value in values]
            for first in (0, half):
                picks = [first + lane // 2 + lane % 2 * low.lanes for lane in range(low.lanes)]
                pairs = shuffle(builder, sides[0], sides[1], picks)
                vectors.append(builder.bitcast(pairs, ir.VectorType(INT32, half)))
        return cgutils.pack_array(builder, vectors)

    return Tile(types.int32, 1, 2 * low.cols, half), emit


@operation
def deal_rows(_: object, tile: Tile, hands: types.IntegerLiteral) -> Typed:
    """Deal out each row, a value at a time, to `hands` rows of shorter vectors."""
    count = hands.literal_value
    result = Tile(tile.dtype, tile.rows * count, tile.cols, tile.lanes // count)

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> ir.Value:
        vectors = []
        for row, col in result.cells:
            vector = vector_at(builder, tile, values[0], row // count, col)
            vectors.append(shuffle(builder, vector, vector, range(row % count, tile.lanes, count)))
        return cgutils.pack_array(builder, vectors)

    return result, emit


@operation
def interleave(_: object, a: Tile, b: Tile) -> Typed:
    """Two vectors that hold the values of vectors `a` and `b` in turn."""

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> ir.Value:
        sides = [vector_at(builder, a, value, 0, 0) for value in values]
        picks = [lane // 2 + lane % 2 * a.lanes for lane in range(2 * a.lanes)]
        halves = picks[: a.lanes], picks[a.lanes :]
        return cgutils.pack_array(
            builder, [shuffle(builder, sides[0], sides[1], h) for h in halves]
        )

    return Tile(a.dtype, 1, 2, a.lanes), emit


def rearranger(orders: list[list[int]]) -> Any:
    """Make an operation ``(row, n)`` that gives the row's values at the positions ``orders[n]``.

    Shuffles are fixed when compiled, so it branches to one of several.
    """

    @operation
    def rearrange(_: object, tile: Tile, choice: types.Type) -> Typed:
        def emit(
            context: BaseContext,
            builder: ir.IRBuilder,
            signature: Signature,
            values: Sequence[ir.Value],
        ) -> ir.Value:
            vectors = [vector_at(builder, tile, values[0], 0, col) for col in range(tile.cols)]
            while len(vectors) > 1:
                picks = range(2 * vectors[0].type.count)
                pairs = zip(vectors[::2], vectors[1::2], strict=True)
                vectors = [shuffle(builder, a, b, picks) for a, b in pairs]
            (row,) = vectors

            slot = cgutils.alloca_once(builder, context.get_value_type(tile), zfill=True)
            done = builder.append_basic_block()
            switch = builder.switch(values[1], done)
            for number, order in enumerate(orders):
                case = builder.append_basic_block()
                switch.add_case(values[1].type(number), case)
                builder.position_at_end(case)
                runs = itertools.batched(order, tile.lanes, strict=True)
                results = [shuffle(builder, row, row, run) for run in runs]
                builder.store(cgutils.pack_array(builder, results), slot)
                builder.branch(done)
            builder.position_at_end(done)
            return builder.load(slot)

        return tile, emit

    return rearrange


@operation
def transpose_lanes(_: object, tile: Tile) -> Typed:
    """Transpose the values of a square: a tile of one column, with as many rows as lanes.

    Each round swaps the off-diagonal blocks of one size, which takes one shuffle a vector.
    """
    lanes = tile.lanes
    if (tile.rows, tile.cols) != (lanes, 1):
        raise TypeError(f"{tile} is not a square of values")

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> ir.Value:
        vectors = [vector_at(builder, tile, values[0], *cell) for cell in tile.cells]
        for doubling in range(lanes.bit_length() - 1):
            size = 2**doubling
            upper_picks = [lane + lanes - size if lane & size else lane for lane in range(lanes)]
            lower_picks = [pick + size for pick in upper_picks]
            for row in range(lanes):
                if not row & size:
                    upper, lower = vectors[row], vectors[row + size]
                    vectors[row] = shuffle(builder, upper, lower, upper_picks)
                    vectors[row + size] = shuffle(builder, upper, lower, lower_picks)
        return cgutils.pack_array(builder, vectors)

    return tile, emit
