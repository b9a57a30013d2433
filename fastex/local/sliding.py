"""One part's Fisher terms in each of many overlapping windows, from one pass of posteriors."""

import numpy as np

from ..image.window_grid import Windows
from ..kernels import sliding
from ..kernels.pairwise import inner_products
from ..typing import Array
from .descriptor import Descriptors
from .strips import Grid
from .vocabulary import Vocabulary

_WILD = 100  # Deviations of the widest Gaussian. No descriptor of a real texture lies so far out.


def pool_windows(
    vocabulary: Vocabulary, descriptors: Descriptors, windows: Windows, directions: Array | None
) -> tuple[Array, Array]:
    """Pool the descriptors that lie wholly inside each window.

    Return the terms of each Fisher vector, or else their inner products with `directions`, and the
    length to divide them by. That is NaN for a window with no descriptor.
    """
    spans = _spans(descriptors, windows)
    held = _held_in_order(spans, descriptors.is_counted, windows)
    spans = spans.take(held, axis=0)
    grid_weights = np.array([grid.weight for grid in descriptors.grids], np.float32)
    weights = np.repeat(grid_weights, [grid.size for grid in descriptors.grids])[held]
    cutoff = vocabulary.cutoff(_descriptors_in_a_window(descriptors, windows))
    posteriors = vocabulary.posteriors(descriptors, held, cutoff)

    # A term that is added and later taken away leaves the rounding of its size behind. So a window
    # that holds a wild descriptor, as from an undeclared no-data value, is pooled on its own.
    is_wild = _find_wild(vocabulary, posteriors.points)
    weights[is_wild] = 0
    has_wild = np.zeros(windows.shape, bool)
    if is_wild.any():
        for top, bottom, left, right in np.unique(spans[is_wild], axis=0):
            has_wild[top:bottom, left:right] = True

    values, norms = sliding.pool(
        posteriors,
        spans,
        weights,
        vocabulary.mixture.packed,
        vocabulary.mixture.gaussians.weights,
        vocabulary.settings.power,
        windows.shape,
        directions,
    )
    for row, col in np.argwhere(has_wild):
        vector = _window_vector(vocabulary, _inside(descriptors, windows, row, col), cutoff)
        if vector is None:
            norms[row, col] = np.nan
            continue
        norms[row, col] = 1
        values[row, col] = vector if directions is None else _products(vector, directions)
    return values, norms


def _spans(descriptors: Descriptors, windows: Windows) -> Array:
    """The windows that hold each descriptor: their first and end row, then column, as (n, 4)."""

    def holders(grid: Grid) -> tuple[Array, Array]:
        rows, cols = grid.extents()
        down = _holders(windows.rows + windows.top, rows)
        return down, _holders(windows.cols + windows.left, cols)

    return descriptors.tabulate(holders, np.int32)


def _holders(windows: Array, extents: Array) -> Array:
    """Along one axis, the first window that holds each extent, and the first later one not to."""
    first = windows[:, 1].searchsorted(extents[:, 1])
    end = windows[:, 0].searchsorted(extents[:, 0], side="right")
    return np.column_stack([first, end])


def _held_in_order(spans: Array, is_counted: Array | None, windows: Windows) -> Array:
    """The positions of the descriptors that count in some window, by the first that holds them."""
    top, bottom, left, right = spans.T
    is_held = (top < bottom) & (left < right)
    held = np.flatnonzero(is_held if is_counted is None else is_held & is_counted)
    n_rows, n_cols = windows.shape
    firsts = (top * n_cols + left)[held].astype(np.min_scalar_type(n_rows * n_cols))
    return held[np.argsort(firsts, kind="stable")]  # A radix sort, for such narrow integers.


def _find_wild(vocabulary: Vocabulary, points: Array) -> Array:
    _, means, variances = vocabulary.mixture.gaussians
    is_wild = np.empty(len(points), bool)
    sliding.mark_wild(points, np.abs(means).max() + _WILD * np.sqrt(variances.max()), is_wild)
    return is_wild


def _descriptors_in_a_window(descriptors: Descriptors, windows: Windows) -> int:
    window = windows.rows[0, 1] - windows.rows[0, 0]
    count = 0
    for grid in descriptors.grids:
        across = max(window * grid.zoom - grid.side, 0) // grid.rows.step
        count += int(across) ** 2 * grid.repeats
    return max(count, 1)


def _inside(descriptors: Descriptors, windows: Windows, row: int, col: int) -> list[Descriptors]:
    """The descriptors of each grid that one window holds."""
    inside = []
    for values, (grid,), is_counted in descriptors.by_grid():
        rows, cols = grid.extents()
        down = _held(windows.rows[row] + windows.top, rows)
        across = _held(windows.cols[col] + windows.left, cols)
        values = values.reshape(*grid.shape, values.shape[1])[down, across]
        if is_counted is not None:
            is_counted = is_counted.reshape(grid.shape)[down, across].reshape(-1)
        part = grid._replace(rows=grid.rows[down], cols=grid.cols[across])
        points = np.ascontiguousarray(values).reshape(part.size, values.shape[3])
        inside.append(Descriptors(points, (part,), is_counted))
    return inside


def _held(window: Array, extents: Array) -> slice:
    first = extents[:, 0].searchsorted(window[0])
    return slice(first, extents[:, 1].searchsorted(window[1], side="right"))


def _window_vector(
    vocabulary: Vocabulary, inside: list[Descriptors], cutoff: float
) -> Array | None:
    """The Fisher vector of some descriptors, or None if they are past float32's range."""
    sums = np.zeros(vocabulary.length)
    try:
        for descriptors in inside:
            vocabulary.add_sums(descriptors, cutoff, sums)
    except ValueError:
        return None
    vector = np.empty(vocabulary.length, np.float32)
    vocabulary.normalise(sums, length=1.0, out=vector)
    return vector


def _products(vector: Array, directions: Array) -> Array:
    return inner_products(vector[None], np.ascontiguousarray(directions))[0]
