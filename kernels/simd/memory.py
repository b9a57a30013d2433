"""Moving tiles between C-contiguous arrays and registers.

An index names a tile's first value, and is never negative. Vectors, and a tile's columns, run
along the last axis; its rows run along the one before. ``NUMBA_BOUNDSCHECK=1`` checks every access.
"""

import copy
from collections.abc import Sequence
from typing import Any, Self

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Signature

from .tile import INT32, LANES, Tile, Typed, call_llvm, operation, shuffle, splat, suffix, vector_at

MAX_STRIDE = 6  # Past this, shuffling whole vectors is little faster than moving single values.


class _Place:
    """Emits the accesses around one index of one array."""

    def __init__(
        self,
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Any,
        lanes: int = LANES,
    ) -> None:
        self.context, self.builder = context, builder
        self.lanes = lanes
        array_type, index_type = signature.args[:2]
        array = context.make_array(array_type)(context, builder, values[0])
        self.data, self.shape = array.data, cgutils.unpack_tuple(builder, array.shape)
        self.vector = ir.VectorType(context.get_data_type(array_type.dtype), lanes)
        self.alignment = context.get_abi_sizeof(self.vector.element)
        if isinstance(index_type, types.BaseTuple):
            parts = list(zip(cgutils.unpack_tuple(builder, values[1]), index_type, strict=True))
        else:
            parts = [(values[1], index_type)]
        self.index = [context.cast(builder, part, kind, types.intp) for part, kind in parts]

    def flattened(self) -> Self:
        """The same place in a matrix, taken as one long row."""
        row, col = self.index
        height, width = self.shape
        flat = copy.copy(self)
        flat.index = [self.builder.add(self.builder.mul(row, width), col)]
        flat.shape = [self.builder.mul(height, width)]
        return flat

    def moved(self, rows: int, values: int) -> list[ir.Value]:
        index = list(self.index)
        index[-1] = self.builder.add(index[-1], cgutils.intp_t(values))
        if rows:
            index[-2] = self.builder.add(index[-2], cgutils.intp_t(rows))
        return index

    def clamped(self, rows: int, values: int) -> list[ir.Value]:
        """As `moved`, but the last row stands in for those past it."""
        index = self.moved(rows, values)
        if rows:
            last = self.builder.sub(self.shape[-2], cgutils.intp_t(1))
            index[-2] = call_llvm(self.builder, "llvm.smin.i64", last.type, [index[-2], last])
        return index

    def pointer(self, index: list[ir.Value], length: int) -> Any:
        """The address of `length` values from `index`."""
        builder = self.builder
        if self.context.enable_boundscheck and length:
            end = builder.add(index[-1], cgutils.intp_t(length - 1))
            for position, size in zip([*index, end], [*self.shape, self.shape[-1]], strict=True):
                cgutils.do_boundscheck(self.context, builder, position, size)
        offset = index[0]
        for position, size in zip(index[1:], self.shape[1:], strict=True):
            offset = builder.add(builder.mul(offset, size), position)
        address = builder.gep(self.data, [offset])
        return address if length == 1 else builder.bitcast(address, self.vector.as_pointer())

    def load(self, index: list[ir.Value]) -> Any:
        return self.builder.load(self.pointer(index, self.lanes), align=self.alignment)

    def load_clipped(self, index: list[ir.Value]) -> Any:
        builder = self.builder
        slot = cgutils.alloca_once(builder, self.vector)
        with builder.if_else(self.fits(index), likely=True) as (whole, part):
            with whole:
                builder.store(self.load(index), slot)
            with part:
                name = f"llvm.masked.load.{suffix(self.vector)}.p0"
                arguments = [*self.masked(index), self.vector(None)]
                builder.store(call_llvm(builder, name, self.vector, arguments), slot)
        return builder.load(slot)

    def store(self, index: list[ir.Value], vector: ir.Value) -> None:
        self.builder.store(vector, self.pointer(index, self.lanes), align=self.alignment)

    def store_clipped(self, index: list[ir.Value], vector: ir.Value) -> None:
        with self.builder.if_else(self.fits(index)) as (whole, part):
            with whole:
                self.store(index, vector)
            with part:
                name = f"llvm.masked.store.{suffix(self.vector)}.p0"
                call_llvm(self.builder, name, ir.VoidType(), [vector, *self.masked(index)])

    def fits(self, index: list[ir.Value]) -> Any:
        end = self.builder.add(index[-1], cgutils.intp_t(self.lanes))
        return self.builder.icmp_signed("<=", end, self.shape[-1])

    def masked(self, index: list[ir.Value]) -> list[ir.Value]:
        """The address, alignment and mask that LLVM needs to touch only lanes inside the row."""
        builder = self.builder
        room = builder.trunc(builder.sub(self.shape[-1], index[-1]), INT32)
        lanes = ir.Constant(ir.VectorType(INT32, self.lanes), list(range(self.lanes)))
        inside = builder.icmp_signed("<", lanes, splat(builder, room, self.lanes))
        return [self.pointer(index, 0), INT32(self.alignment), inside]


def _loader(tile: Tile, read: Any) -> Any:
    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> ir.Value:
        place = _Place(context, builder, signature, values, tile.lanes)
        return cgutils.pack_array(builder, [read(place, row, col) for row, col in tile.cells])

    return tile, emit


@operation
def load(_: object, array: types.Array, index: types.Type) -> Typed:
    """One vector."""
    return _loader(Tile(array.dtype), lambda place, row, col: place.load(place.index))


@operation
def load_tile(
    _: object,
    array: types.Array,
    index: types.Type,
    rows: types.IntegerLiteral,
    cols: types.IntegerLiteral,
) -> Typed:
    """A tile. Rows past the array's last repeat it."""
    tile = Tile(array.dtype, rows.literal_value, cols.literal_value)
    return _loader(tile, lambda place, row, col: place.load(place.clamped(row, col * LANES)))


@operation
def load_like(_: object, array: types.Array, index: types.Type, like: Tile) -> Typed:
    """A tile of one row, as wide as another."""
    return _loader(
        Tile(array.dtype, 1, like.cols, like.lanes),
        lambda place, row, col: place.load(place.moved(0, col * like.lanes)),
    )


@operation
def load_rows(
    _: object,
    array: types.Array,
    index: types.Type,
    stride: types.Type,
    like: Tile,
    first: types.Type,
) -> Typed:
    """A column of vectors, shaped as another tile, from rows `stride` apart in a flat array.

    It starts `first` rows after `index`. The compiler reads only once a row that two calls share.
    """
    tile = Tile(array.dtype, like.rows, 1, like.lanes)

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> ir.Value:
        place = _Place(context, builder, signature, values, tile.lanes)
        rows = range(first.literal_value, first.literal_value + tile.rows)
        steps = [builder.mul(values[2], cgutils.intp_t(row)) for row in rows]
        vectors = [place.load([builder.add(place.index[0], step)]) for step in steps]
        return cgutils.pack_array(builder, vectors)

    return tile, emit


def _dense_row(dtype: Any, length: int) -> Tile:
    """One row of `length` values, in vectors that fill a register even if `dtype` is narrow."""
    lanes = min(length, max(LANES, LANES * INT32.width // dtype.bitwidth))
    if length % lanes:
        raise TypeError(f"{length} values of {dtype} are not a whole number of vectors")
    return Tile(dtype, 1, length // lanes, lanes)


@operation
def load_dense(
    _: object, array: types.Array, index: types.Type, length: types.IntegerLiteral
) -> Typed:
    """A row of `length` values. A vector takes 2 · `LANES` of 16 bits, or 4 · `LANES` of 8."""
    tile = _dense_row(array.dtype, length.literal_value)
    return _loader(tile, lambda place, row, col: place.load(place.moved(0, col * tile.lanes)))


@operation
def load_strided(
    _: object,
    array: types.Array,
    index: types.Type,
    stride: types.Type,
    length: types.IntegerLiteral,
) -> Typed:
    """As `load_dense`, but the values lie `stride` apart, which is from 1 to `MAX_STRIDE`.

    All ``stride * length`` values from `index` on must be there.
    """
    tile = _dense_row(array.dtype, length.literal_value)

    def gather(place: _Place, step: int, col: int) -> Any:
        first = col * step * tile.lanes
        vector = place.load(place.moved(0, first))
        picks = [lane * step % tile.lanes for lane in range(tile.lanes)]
        vector = shuffle(place.builder, vector, vector, picks)
        for part in range(1, step):
            more = place.load(place.moved(0, first + part * tile.lanes))
            merged = [
                tile.lanes + pick if lane * step // tile.lanes == part else lane
                for lane, pick in enumerate(picks)
            ]
            vector = shuffle(place.builder, vector, more, merged)
        return vector

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> ir.Value:
        place = _Place(context, builder, signature, values, tile.lanes)
        slot = cgutils.alloca_once(builder, context.get_value_type(tile))
        # Shuffles are fixed when compiled, so each stride has its own. Gathers are far slower.
        for step in range(1, MAX_STRIDE + 1):
            with builder.if_then(builder.icmp_signed("==", values[2], values[2].type(step))):
                vectors = [gather(place, step, col) for col in range(tile.cols)]
                builder.store(cgutils.pack_array(builder, vectors), slot)
        return builder.load(slot)

    return tile, emit


@operation
def load_clipped(
    _: object,
    array: types.Array,
    index: types.Type,
    rows: types.IntegerLiteral,
    cols: types.IntegerLiteral,
) -> Typed:
    """As `load_tile`, with zeros past the end of a row."""
    tile = Tile(array.dtype, rows.literal_value, cols.literal_value)
    return _loader(
        tile, lambda place, row, col: place.load_clipped(place.clamped(row, col * LANES))
    )


@operation
def load_onward(_: object, matrix: types.Type, index: types.Type, like: Tile) -> Typed:
    """As `load_like`, but running on into the next row, with zeros past the end of the last.

    That spares each row the clipping, which for narrow types goes a value at a time.
    """

    def read(place: _Place, row: int, col: int) -> Any:
        flat = place.flattened()
        return flat.load_clipped(flat.moved(0, col * like.lanes))

    return _loader(Tile(matrix.dtype, 1, like.cols, like.lanes), read)


@operation
def repeat_groups(
    _: object,
    array: types.Array,
    index: types.Type,
    rows: types.IntegerLiteral,
    size: types.IntegerLiteral,
) -> Typed:
    """A tile of one column, each row of which repeats the next `size` values over and over."""
    group = size.literal_value

    def read(place: _Place, row: int, col: int) -> Any:
        # Read as one integer, which the CPU spreads over a vector as it loads it.
        builder = place.builder
        word = ir.IntType(group * array.dtype.bitwidth)
        address = builder.bitcast(
            place.pointer(place.moved(0, row * group), group), word.as_pointer()
        )
        words = splat(builder, builder.load(address, align=place.alignment), LANES // group)
        return builder.bitcast(words, place.vector)

    return _loader(Tile(array.dtype, rows.literal_value), read)


@operation
def splat_rows(
    _: object,
    array: types.Array,
    index: types.Type,
    rows: types.IntegerLiteral,
    axis: types.IntegerLiteral,
) -> Typed:
    """A tile of one column, each row of which repeats the next scalar along `axis` of a matrix."""

    def read(place: _Place, row: int, col: int) -> Any:
        index = place.moved(0, row) if axis.literal_value else place.moved(row, 0)
        return splat(place.builder, place.builder.load(place.pointer(index, 1)))

    return _loader(Tile(array.dtype, rows.literal_value), read)


def _storer(array: Any, tile: Tile, write: Any) -> Any:
    """`write` takes the tile's place, and each of its vectors with its index."""
    if not array.mutable or array.dtype != tile.dtype:
        raise TypeError(f"cannot store {tile} in {array}")

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> None:
        place = _Place(context, builder, signature, values, tile.lanes)
        cells = [
            (place.moved(row, col * tile.lanes), vector_at(builder, tile, values[2], row, col))
            for row, col in tile.cells
        ]
        write(place, cells)

    return types.none, emit


def _write_whole(place: _Place, cells: list[ir.Value]) -> None:
    for index, vector in cells:
        place.store(index, vector)


@operation
def store(_: object, array: types.Array, index: types.Type, tile: Tile) -> Typed:
    """Write a tile."""
    return _storer(array, tile, _write_whole)


@operation
def store_rows(
    _: object, array: types.Array, index: types.Type, tile: Tile, stride: types.Type
) -> Typed:
    """Write a column of vectors to rows `stride` apart in a flat array."""
    result, _ = _storer(array, tile, _write_whole)  # This checks the types.

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> None:
        place = _Place(context, builder, signature, values, tile.lanes)
        for row in range(tile.rows):
            start = builder.add(place.index[0], builder.mul(values[3], cgutils.intp_t(row)))
            place.store([start], vector_at(builder, tile, values[2], row, 0))

    return result, emit


@operation
def store_clipped(_: object, array: types.Array, index: types.Type, tile: Tile) -> Typed:
    """Write the part of a tile that lies inside the array."""

    def row_fits(place: _Place, index: list[ir.Value]) -> Any:
        if tile.rows == 1:
            return cgutils.true_bit
        return place.builder.icmp_signed("<", index[-2], place.shape[-2])

    def write(place: _Place, cells: list[ir.Value]) -> None:
        builder = place.builder
        last = cells[-1][0]
        all_fit = builder.and_(row_fits(place, last), place.fits(last))
        with builder.if_else(all_fit, likely=True) as (whole, part):
            with whole:
                _write_whole(place, cells)
            with part:
                for index, vector in cells:
                    with builder.if_then(row_fits(place, index)):
                        place.store_clipped(index, vector)

    return _storer(array, tile, write)


@operation
def prefetch(_: object, array: types.Array, index: types.Type) -> Typed:
    """Start to bring one cache line near. Nothing is read, so `index` may lie past the array."""

    def emit(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> None:
        place = _Place(context, builder, signature, values)
        address = place.pointer(place.index, 0)
        hints = [INT32(0), INT32(2), INT32(1)]  # For reading, into the second level, as data.
        call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), [address, *hints])

    return types.none, emit
