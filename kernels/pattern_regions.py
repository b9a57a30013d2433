"""Sharing out the binary patterns of an image among its labelled regions."""

import numpy as np

from . import simd
from .runtime import Array, Output, kernel, lean_helper
from .simd import LANES


@kernel
def find_owners(
    numbers: Array, boxes: Array, footprint: Array, reach: int, first_row: int, out: Output
) -> None:
    """Write the number of the region that would count each circle if it were cut out, or 0.

    ``out[0, 0]`` is for the centre at (`first_row`, `reach`) in int32 `numbers`. Region n has the
    first and end row, then column, in ``boxes[n - 1]``. `footprint` has the offsets that are read.
    """
    height, width = out.shape
    spans_rows = footprint[0, 0] == -reach and footprint[-1, 0] == reach
    reaches_left = reaches_right = False
    for index in range(len(footprint)):
        reaches_left |= footprint[index, 1] == -reach
        reaches_right |= footprint[index, 1] == reach
    # Otherwise a circle may lie in a region, yet be too near the edge of the region's box.
    fills_square = spans_rows and reaches_left and reaches_right

    for y in range(height):
        row = first_row + y
        for x in range(0, width, LANES):
            own = simd.load_clipped(numbers, (row, reach + x), 1, 1)
            differs = own & 0
            for index in range(len(footprint)):
                place = row + footprint[index, 0], reach + x + footprint[index, 1]
                differs |= simd.load_clipped(numbers, place, 1, 1) ^ own
            simd.store_clipped(out, (y, x), simd.select(differs != 0, 0, own))
        if fills_square:
            continue
        for x in range(width):
            region = out[y, x] - 1
            if region >= 0:
                fits_down = boxes[region, 0] + reach <= row < boxes[region, 1] - reach
                fits_across = boxes[region, 2] <= x < boxes[region, 3] - 2 * reach
                if not (fits_down and fits_across):
                    out[y, x] = 0


@kernel
def count_by_owner(labels: Array, owners: Array, first_bin: int, counts: Output) -> None:
    """Add each label but −1 to its region's row of `counts`, whose bins start at `first_bin`."""
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            if owners[y, x] > 0 and labels[y, x] >= 0:
                counts[np.uint64(owners[y, x] - 1), np.uint64(first_bin + labels[y, x])] += 1


@kernel
def sum_by_owner(values: Array, owners: Array, sums: Output) -> None:
    """Add each value to its owner's row of `sums`: a total, its error, and a count.

    With its error, a total is exact to one rounding, whatever the order or number of its terms. A
    flat region must tie with its own mean.
    """
    height, width = owners.shape
    for y in range(height):
        x = 0
        while x < width:
            owner = owners[y, x]
            total, error, count = sums[owner, 0], sums[owner, 1], sums[owner, 2]
            while x < width and owners[y, x] == owner:
                total, lost = _two_sum(total, values[y, x])
                error += lost
                count += 1
                x += 1
            sums[owner, 0], sums[owner, 1], sums[owner, 2] = total, error, count


@lean_helper
def _two_sum(a: float, b: float) -> tuple[float, float]:
    """The rounded sum, and exactly what the rounding lost (Knuth)."""
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


@kernel
def gather_values(
    pixels: Array, numbers: Array, chosen: Array, boxes: Array, values: Output, ends: Output
) -> None:
    """Lay the pixels but NaN of each of the `chosen` regions in a run, and write where it ends."""
    end = 0
    for index in range(len(chosen)):
        for y in range(boxes[index, 0], boxes[index, 1]):
            for x in range(boxes[index, 2], boxes[index, 3]):
                if numbers[y, x] == chosen[index] + 1 and not np.isnan(pixels[y, x]):
                    values[end] = pixels[y, x]
                    end += 1
        ends[index] = end
