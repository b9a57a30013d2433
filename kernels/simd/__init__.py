"""Explicit vectors for kernels, as portable LLVM code.

Left alone, LLVM uses half-width vectors, will not reorder a float sum, and spends most of a short
row in its scalar tail. A *tile* is a small grid of vectors, of `LANES` values each, that stays in
registers. Operators act on every value and broadcast as NumPy does, over scalars and over tiles
of one row or one column.
"""

from .arithmetic import (
    absolute,
    bits,
    cast,
    count_bits,
    dot_rows,
    exp,
    fma,
    lane_max,
    lane_min,
    lane_sum,
    lowest_bit,
    maximum,
    minimum,
    multiply_add_pairs,
    select,
    sqrt,
)
from .memory import (
    aligned_empty,
    aligned_zeros,
    load,
    load_clipped,
    load_like,
    load_tile,
    padded,
    splat_rows,
    store,
    store_clipped,
)
from .tile import HAS_PAIRED_PRODUCTS, LANES, REGISTERS, full, transpose

__all__ = [
    "HAS_PAIRED_PRODUCTS",
    "LANES",
    "REGISTERS",
    "absolute",
    "aligned_empty",
    "aligned_zeros",
    "bits",
    "cast",
    "count_bits",
    "dot_rows",
    "exp",
    "fma",
    "full",
    "lane_max",
    "lane_min",
    "lane_sum",
    "load",
    "load_clipped",
    "load_like",
    "load_tile",
    "lowest_bit",
    "maximum",
    "minimum",
    "multiply_add_pairs",
    "padded",
    "select",
    "splat_rows",
    "sqrt",
    "store",
    "store_clipped",
    "transpose",
]
