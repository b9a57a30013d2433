"""What becomes of a block of binary patterns: they are counted, or written to a map.

A block's results lie in a flat array, in rows `stride` apart, which is an even number of vectors.
"""

from typing import NamedTuple

import numpy as np

from . import simd
from .mappings import NONE, relabel
from .runtime import Array, helper, lean_helper
from .simd import LANES

COUNT = 0  # Add each label to int64 out[0, label].
CODE = 1  # Write each pixel's label. A gap clears the bits that read it.
LABEL = 2  # Write each pixel's label, or −1 if it is not counted.
MAGNITUDE = 3  # Write each pixel's mean absolute difference.
VARIANCE = 4  # Write the variance of each pixel's differences.

_COPIES = 4  # Of a small histogram, so that equal neighbours do not wait for each other.
_MOST_COPIED_BINS = 4096  # Copies of more would not stay in cache.
_RUN = 2 * LANES  # Codes are narrowed quickest from two vectors at a time.
_FEW_POINTS = 8  # Up to this, it is quicker to count codes and map the bins than to map each code.


class Rectangle(NamedTuple):
    """Some whole rows and columns of pixels."""

    top: int
    left: int
    height: int
    width: int


@helper
def new_counts(n_points: int, n_labels: int) -> Array:
    """Copies of an empty histogram, with a last bin for the pixels that are not counted."""
    n_bins = 1 << n_points if n_points <= _FEW_POINTS else n_labels
    n_copies = _COPIES if n_bins <= _MOST_COPIED_BINS else 1
    return np.zeros((n_copies, n_bins + 1), np.uint32)


@lean_helper
def mapping_before_counting(n_points: int, mapping: int) -> int:
    return NONE if n_points <= _FEW_POINTS else mapping


@lean_helper
def label_gaps(labels: Array, gaps: Array, length: int, label: int) -> None:
    """Give one label to every pixel at which `gaps` is not zero."""
    for i in range(0, length, LANES):
        simd.store(labels, i, simd.select(simd.load(gaps, i) != 0, label, simd.load(labels, i)))


@lean_helper
def count_block(labels: Array, stride: int, block: Rectangle, counts: Array) -> None:
    """Add uint32 labels to `new_counts`."""
    last = np.uint64(len(counts) - 1)
    whole = block.width - block.width % _COPIES
    for y in range(block.height):
        for i in range(y * stride, y * stride + whole, _COPIES):
            for copy in range(_COPIES):
                counts[min(np.uint64(copy), last), labels[np.uint64(i + copy)]] += 1
        for i in range(y * stride + whole, y * stride + block.width):
            counts[0, labels[i]] += 1


@helper
def add_counts(counts: Array, n_points: int, mapping: int, table: Array, out: Array) -> None:
    """Add the copies to ``out[0]``, with any mapping that has been put off."""
    n_bins = counts.shape[1] - 1
    for copy in range(1, len(counts)):
        for label in range(n_bins):
            counts[0, label] += counts[np.uint64(copy), label]
    if mapping_before_counting(n_points, mapping) == mapping:
        for label in range(n_bins):
            out[0, label] += counts[0, label]
        return
    labels = np.empty(simd.padded(n_bins, LANES), np.uint32)
    for code in range(len(labels)):
        labels[code] = code
    relabel(labels, len(labels), n_points, mapping, table)
    for code in range(n_bins):
        out[0, labels[code]] += counts[0, code]


@lean_helper
def write_block(values: Array, stride: int, block: Rectangle, out: Array) -> None:
    """Copy a block to its place in a map."""
    whole = block.width - block.width % _RUN
    for y in range(block.height):
        for x in range(0, whole, _RUN):
            run = simd.cast(simd.load_dense(values, y * stride + x, _RUN), out.dtype)
            simd.store(out, (block.top + y, block.left + x), run)
        if whole < block.width:  # Only at the map's right edge.
            run = simd.cast(simd.load_dense(values, y * stride + whole, _RUN), out.dtype)
            simd.store_clipped(out, (block.top + y, block.left + whole), run)
