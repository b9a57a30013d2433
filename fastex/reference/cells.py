"""Maps of cells, as (rows, cols, channels) with NaN for a gap, and what dense features measure."""

import numpy as np

from ..typing import Array
from .embedding import derivatives, edge_votes
from .pixels import windows


def known_mean(values: Array, weights: Array, axis: int | tuple[int, ...]) -> Array:
    """The weighted mean of the values that are not NaN, or NaN if all are."""
    total = np.nansum(values * weights, axis=axis)
    known = (~np.isnan(values) * weights).sum(axis=axis)
    return total / np.where(known > 0, known, np.nan)


def halve(cells: Array) -> Array:
    """Pool by (1, 3, 3, 1), down and then across, repeating the last cells past the edges."""
    for axis in (0, 1):
        length = cells.shape[axis]
        taps = (np.arange(0, length, 2)[:, None] + [-1, 0, 1, 2]).clip(0, length - 1)
        under = np.moveaxis(cells.take(taps, axis=axis), axis + 1, -1)
        cells = known_mean(under, np.array([1, 3, 3, 1]), axis=-1)
    return cells


def corners(cells: Array, octaves: int) -> tuple[Array, Array]:
    """The four cells round each one that is `octaves` finer, and their bilinear weights.

    They have shapes (rows, 2, cols, 2, channels) and (rows, 2, cols, 2, 1).
    """

    def along(length: int) -> tuple[Array, Array]:
        places = (np.arange(length << octaves) + 0.5) / 2**octaves - 0.5
        pairs = np.floor(places).astype(int)[:, None] + [0, 1]
        return pairs.clip(0, length - 1), 1 - abs(pairs - places[:, None])

    (rows, down), (cols, across) = map(along, cells.shape[:2])
    return cells[rows][:, :, cols], np.multiply.outer(down, across)[..., None]


def enlarge(cells: Array, octaves: int) -> Array:
    """Interpolate bilinearly. A gap gives 0."""
    return np.nan_to_num(known_mean(*corners(cells, octaves), axis=(1, 3)))


def spread_to_pixels(shares: Array, cell_guide: Array, pixel_guide: Array, octaves: int) -> Array:
    """Each pixel's mean of the shares round it, weighted also by how alike their guides are."""
    values, weights = corners(shares, octaves)
    guides, _ = corners(cell_guide, octaves)
    squares = ((guides - pixel_guide[:, None, :, None]) ** 2).sum(axis=4, keepdims=True)
    weights = weights / (1 + squares) ** 2
    return (values * weights).sum(axis=(1, 3)) / weights.sum(axis=(1, 3))


def frame(plane: Array) -> Array:
    """Add a ring of gaps, and then fill each gap with the mean of its known neighbours."""
    ringed = np.pad(plane.astype(np.float64), 1, constant_values=np.nan)
    around = windows(np.pad(ringed, 1, constant_values=np.nan), 3)
    return np.where(np.isnan(ringed), known_mean(around, np.ones(1), axis=(2, 3)), ringed)


def edge_cells(plane: Array) -> Array:
    """The roots of 16 channels' shares of the votes, and a histogram of the log of their mean."""
    votes = _mean_of_squares(edge_votes(frame(plane), angle=0))
    mean = votes.mean(axis=2, keepdims=True)
    in_turn = np.arange(16).reshape(2, 8).T.ravel()  # An edge, a line, an edge...
    energy = _soft_bins(np.log(mean + 0.003), lowest=-5.7, step=0.75)
    return np.dstack([np.sqrt(votes / (mean + 0.02))[..., in_turn], energy])


def tone_cells(plane: Array) -> Array:
    """The root of a histogram from −2.2 to 2.2."""
    return np.sqrt(_mean_of_squares(_soft_bins(plane[..., None], lowest=-2.2, step=4.4 / 7)))


def curvatures(plane: Array) -> Array:
    """The value, the slope, and the greatest and least second derivative."""
    framed = frame(plane)
    across, down, a, b, c = derivatives(framed)
    spread = np.hypot(b, c)
    return np.dstack([framed[1:-1, 1:-1], np.hypot(across, down), a + spread, a - spread])


def invariants(cells: Array) -> Array:
    """What a turn leaves of `edge_cells`: sums over directions, and sizes of their harmonics."""
    edges = cells[..., 0:16:2]
    dark = cells[..., 1:8:2]
    bright = cells[..., 9:16:2]
    lines = dark + bright

    def share(part: Array, votes: Array) -> Array:
        return part / (votes.sum(axis=2) + 0.05)

    harmonics = abs(np.fft.fft(edges))
    return np.dstack(
        [
            cells[..., 16:] @ np.arange(8),
            *[votes.sum(axis=2) for votes in (edges, dark, bright)],
            share(harmonics[..., 2], edges),
            share(harmonics[..., 1], edges),
            share(abs(np.fft.fft(lines))[..., 1], lines),
            share((bright - dark).sum(axis=2), lines),
        ]
    )


def _soft_bins(values: Array, lowest: float, step: float) -> Array:
    """Share each value between the nearest two of eight bins."""
    places = ((values - lowest) / step).clip(0, 7)
    return np.maximum(1 - abs(places - np.arange(8)), 0)


def _mean_of_squares(values: Array) -> Array:
    """Over each 2×2 square of pixels."""
    height, width, depth = values.shape
    squares = values.reshape(height // 2, 2, width // 2, 2, depth)
    return known_mean(squares, np.ones(1), axis=(1, 3))
