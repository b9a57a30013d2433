"""The integral image: out[y, x] is the sum of pixels[:y, :x] (Crow; Viola and Jones)."""

import numpy as np

from .runtime import Array, Output, kernel

_ONE = np.uint64(1)


@kernel
def integrate(pixels: Array, above: Array, out: Output) -> None:
    """Fill the rows of `out`, (H, W + 1), that follow the integral image's row `above`."""
    for y in range(pixels.shape[0]):
        source, target = pixels[y], out[y]
        previous = out[y - 1] if y else above
        total = target[0] = out.dtype.type(0)
        # Four pixels to a step, so that the running total waits for one addition and not four.
        for x in range(np.uint64(0), np.uint64(len(source) - len(source) % 4), np.uint64(4)):
            run = out.dtype.type(0)
            for i in range(np.uint64(4)):
                run += out.dtype.type(source[x + i])
                target[x + i + _ONE] = previous[x + i + _ONE] + (total + run)
            total += run
        for rest in range(len(source) - len(source) % 4, len(source)):
            total += out.dtype.type(source[rest])
            target[rest + 1] = previous[rest + 1] + total


@kernel
def add_rows(pixels: Array, out: Output) -> None:
    """Add every row of `pixels` to `out`, (W,)."""
    for y in range(pixels.shape[0]):
        source = pixels[y]
        for x in range(len(source)):
            out[x] += out.dtype.type(source[x])
