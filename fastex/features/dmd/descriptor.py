"""Dense micro-block differences as a local descriptor."""

import numpy as np

from ...checks import valid_int
from ...image.pixels import grey_pixels
from ...intensity.scale import gain
from ...local.descriptor import Descriptors, LocalDescriptor
from ...local.strips import Strip
from .differences import describe_grid, strip_grid_rows
from .pattern import DMDPattern, valid_pattern


class MicroBlockDifferences(LocalDescriptor):
    """The descriptors of `dmd`, in units where 8- and 16-bit images span 0 to 1.

    Parameters
    ----------
    pattern : DMDPattern, optional
        By default the paper's, ``DMDPattern.random()``.
    step : int
        Patches have their top-left corner at multiples of this.

    References
    ----------
    Mehta and Egiazarian, "Texture classification using dense micro-block difference (DMD)".

    Examples
    --------
    >>> (found,) = MicroBlockDifferences().describe_image(np.zeros((200, 200), np.uint8))
    >>> found.values.shape
    (3844, 40)
    """

    def __init__(self, pattern: DMDPattern | None = None, *, step: int = 3) -> None:
        self.pattern = valid_pattern(pattern)
        self.step = valid_int("step", step, 1)
        self.side = self.pattern.patch_size

    def describe(self, strip: Strip) -> Descriptors:
        grid = strip.grid(self.side, self.step)
        if not grid.size:
            return Descriptors(np.empty((0, self.pattern.n_components), np.float32), grids=())
        piece = strip.under(grid)
        pixels = grey_pixels(piece, 0, piece.shape[0])
        values = describe_grid(pixels, self.pattern, self.step, gain(piece))
        return Descriptors.of_patches(strip, grid, values)

    def strip_rows(self, width: int) -> int:
        n_cols = (width - self.side) // self.step + 1
        # The last patches start above the bottom of the image, so one strip may as well own it all.
        return strip_grid_rows(n_cols) * self.step + self.side // self.step * self.step
