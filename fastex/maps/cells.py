"""From a map's cells, one for each window, back to the pixels of its image."""

import numpy as np

from ..typing import Array


def cells_to_pixels(cells: Array, rows: Array, cols: Array, *, window: int, step: int) -> Array:
    """Give each pixel the values of the window whose centre is nearest, if that window holds it.

    Parameters
    ----------
    cells : (n_down, n_across, ...) float array
        A map.
    rows, cols : int arrays
        The rows and the columns of pixels that are wanted, which need not be all.
    window, step : int
        Those of the map.

    Returns
    -------
    (len(rows), len(cols), ...) array
        NaN at a pixel that no window holds.

    Examples
    --------
    >>> cells_to_pixels(np.array([[1.0, 2.0]]), np.arange(1), np.arange(7), window=4, step=2)
    array([[ 1.,  1.,  1.,  2.,  2.,  2., nan]])
    """
    down, is_row_held = _nearest_windows(rows, cells.shape[0], window, step)
    across, is_col_held = _nearest_windows(cols, cells.shape[1], window, step)
    pixels = cells[np.ix_(down, across)]
    pixels[~is_row_held] = np.nan
    pixels[:, ~is_col_held] = np.nan
    return pixels


def _nearest_windows(places: Array, n_windows: int, window: int, step: int) -> tuple[Array, Array]:
    """Along one axis, the window whose centre is nearest to each place, and whether it holds it."""
    margin = (window - step) / 2
    nearest = ((places - margin) // step).astype(int).clip(0, n_windows - 1)
    starts = nearest * step
    return nearest, (places >= starts) & (places < starts + window)
