"""The local descriptors that only `TextureEmbedding` uses, at every position of one plane."""

import numpy as np

from ..typing import Array
from .pixels import windows


def shrink(plane: Array, percent: int) -> Array:
    """Each new pixel is the mean of the known area that it covers, if that is half or more."""
    down, across = (
        (np.arange(side * percent) // 100 == np.arange(side * percent // 100)[:, None])
        .reshape(-1, side, percent)
        .sum(axis=2)
        / 100
        for side in plane.shape
    )
    total, area = (down @ values @ across.T for values in (np.nan_to_num(plane), ~np.isnan(plane)))
    return (total / np.where(area > 0.499, area, np.nan)).astype(np.float32)


def edges(plane: Array, angle: float, floor: float = 0.15) -> Array:
    """Four cells of 16 channels in each 13×13 patch, turned by `angle`."""

    def stencil(*rows: list[float]) -> Array:
        return (windows(plane, 3) * np.array(rows)).sum(axis=(2, 3))[..., None]

    across = stencil([-1, 0, 1], [-4, 0, 4], [-1, 0, 1]) / 6
    down = stencil([-1, -4, -1], [0, 0, 0], [1, 4, 1]) / 6
    a = stencil([1, 4, 1], [4, -20, 4], [1, 4, 1]) / 12
    b = stencil([0, -1, 0], [1, 0, 1], [0, -1, 0]) / 2
    c = stencil([1, 0, -1], [0, 0, 0], [-1, 0, 1]) * 0.28

    angles, half_turn = angle + np.arange(8) * np.pi / 4, np.cos(np.pi / 4)
    slopes = across * np.cos(angles) + down * np.sin(angles) - half_turn * np.hypot(across, down)
    # Lines repeat after 180°, so four directions are enough.
    bends = 2 * (a + b * np.cos(2 * angles[:4]) + c * np.sin(2 * angles[:4]))
    lines = np.dstack([bends, -bends]) - (abs(a) + np.hypot(b, c))
    votes = np.maximum(np.dstack([slopes / (1 - half_turn), lines]), 0)

    weights = np.outer([1, 2, 3, 2, 1], [1, 2, 3, 2, 1]) / 81
    pooled = np.dstack(
        [(windows(one, 5) * weights).sum(axis=(2, 3)) for one in np.moveaxis(votes, 2, 0)]
    )
    height, width = np.subtract(plane.shape, 12)
    corners = np.rint(3 + 3j + 8**0.5 * np.exp(1j * angles[1::2]))
    cells = np.dstack([pooled[int(z.imag) :, int(z.real) :][:height, :width] for z in corners])
    return np.sqrt(cells / (cells.mean(axis=2, keepdims=True) + floor))


def tints(plane: Array, is_invariant: bool) -> Array:
    """The four values of a chroma plane in each 9×9 patch."""
    patches = windows(plane.astype(np.float64), 9)
    blocks = patches.reshape(*patches.shape[:2], 3, 3, 3, 3)
    means = blocks.mean(axis=(3, 5))
    north, west, middle, east, south = (
        means[:, :, y, x] for y, x in [(0, 1), (1, 0), (1, 1), (1, 2), (2, 1)]
    )
    a, b = south - north, east - west
    if is_invariant:
        a, b = np.hypot(a, b), 2 * middle - (north + south + west + east) / 2
    spread = 2 * (patches[:, :, 3:6, 3:6].var(axis=(2, 3)) + 0.01) ** (1 / 8)
    middle, a, b = (value / np.sqrt(1 + abs(value)) for value in (middle, a, b))
    return np.dstack([2 * middle, spread, a / 2, b / 2]).astype(np.float32)
