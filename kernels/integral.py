"""The integral image: out[y, x] is the sum of pixels[:y, :x] (Crow; Viola and Jones)."""

from .runtime import Array, Output, kernel


@kernel
def integrate(pixels: Array, above: Array, out: Output) -> None:
    """Fill the rows of `out`, (H, W + 1), that follow the integral image's row `above`."""
    for y in range(pixels.shape[0]):
        source, target = pixels[y], out[y]
        previous = out[y - 1] if y else above
        total = target[0] = out.dtype.type(0)
        for x in range(len(source)):
            total += out.dtype.type(source[x])
            target[x + 1] = previous[x + 1] + total


@kernel
def add_rows(pixels: Array, out: Output) -> None:
    """Add every row of `pixels` to `out`, (W,)."""
    for y in range(pixels.shape[0]):
        source = pixels[y]
        for x in range(len(source)):
            out[x] += out.dtype.type(source[x])
