"""Measuring the level and contrast of an image's planes, in small windows and along strokes."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...image.checked import Planes
from ...intensity.scale import gain
from ...sampling import GOLDEN_STEP
from ...typing import Array

_WINDOW = 8  # The side of a window, in pixels.
_N_WINDOWS = 1024  # Measure an image. Its mean is then good to a few hundredths of a deviation.
_WILD_SHARE = 0.002  # Of pixels at each end, which may be hot or dead.
_N_SORTED = 2**13  # Pixels, which are enough to find that share.
_TAME_ROOM = 4  # Times the range of the rest. Values further out are clipped.
_NEIGHBOURS = np.array([(0, 0), (0, 1), (1, 0), (1, 1), (1, -1)])  # A pixel itself comes first.


class Units(NamedTuple):
    """What is taken from each plane, and what it is then divided by."""

    centres: Array
    deviations: Array


class Survey(NamedTuple):
    """Some windows of an image. A picture's planes are grey, then blue and red less grey."""

    units: Units  # Its own. A deviation may be 0.
    means: Array  # (n_windows, n_planes)
    contrasts: Array  # Likewise: the deviation within each.
    is_picture: bool
    is_rgb: bool

    @classmethod
    def joined(cls, parts: Sequence[Survey]) -> Survey:
        """That of an image, from those of its pieces."""
        means = thinned(np.concatenate([part.means for part in parts]), _N_WINDOWS)
        contrasts = thinned(np.concatenate([part.contrasts for part in parts]), _N_WINDOWS)
        return parts[0]._replace(units=common_units(parts), means=means, contrasts=contrasts)


def survey(pieces: Sequence[Planes], is_picture: bool) -> Survey | None:
    """Measure windows that are spread over some pieces of an image. None if no pixel counts."""
    count = math.ceil(_N_WINDOWS / len(pieces))
    windows = np.concatenate([_windows(piece, count, is_picture) for piece in pieces], axis=1)
    is_counted = ~np.isnan(windows).any(axis=0)
    sizes = is_counted.sum(axis=1)
    if not sizes.any():
        return None

    means = []
    variances = []
    for values in windows:
        low, high = _tame_range(values[is_counted])
        values = np.where(is_counted, values.clip(low, high), 0)
        mean = values.sum(axis=1) / sizes.clip(min=1)
        squares = ((values - mean[:, None]) * is_counted) ** 2
        means.append(mean[sizes > 0])
        variances.append((squares.sum(axis=1) / sizes.clip(min=1))[sizes > 0])
    if is_picture and len(windows) == 1:
        means += [0 * means[0]] * 2
        variances += [0 * variances[0]] * 2
    parts = Units(np.column_stack(means), np.sqrt(np.column_stack(variances)))
    return Survey(_pooled(parts), *parts, is_picture, is_rgb=pieces[0][0].array.ndim == 3)


def measure_strokes(piece: Planes, rows: Array, cols: Array, is_picture: bool) -> Array:
    """The *traits* of a `Survey`'s planes at some pixels that count, as (n_traits, n_planes).

    The first is their mean. The others are the mean sizes of the steps to their neighbours.
    """
    height, width = piece.shape
    near_rows = np.minimum(rows + _NEIGHBOURS[:, :1], height - 1)
    near_cols = np.clip(cols + _NEIGHBOURS[:, 1:], 0, width - 1)
    values = np.array([*float_planes(piece.crop(near_rows, near_cols), in_colour=is_picture)])
    steps = abs(values[:, 1:] - values[:, :1])
    counts = np.count_nonzero(~np.isnan(steps), axis=2).clip(min=1)
    return np.column_stack([values[:, 0].mean(axis=1), np.nansum(steps, axis=2) / counts]).T


def float_planes(piece: Planes, in_colour: bool) -> Iterator[Array]:
    """Yield new float64 planes, in which 8 and 16 bits span 0 to 1 and NaN marks a gap."""
    for plane in piece:
        factor = gain(plane)
        grey = plane.grey()
        yield grey * factor
        for band in (2, 0) if in_colour else ():
            colour = plane.array[..., band] if plane.array.ndim == 3 else grey
            yield (colour - grey) * factor


def _windows(piece: Planes, count: int, is_picture: bool) -> Array:
    """About `count` windows, as (n_planes, n_windows, n_pixels). Grey has only one plane."""
    height, width = piece.shape
    n_rows = min(max(round(math.sqrt(count * height / max(width, 1))), 1), count)
    rows = _window_lines(height, n_rows)
    cols = _window_lines(width, count // max(len(rows), 1))
    mosaic = piece.crop(rows.reshape(-1)).crop(slice(None), cols.reshape(-1))
    planes = np.array([*float_planes(mosaic, in_colour=is_picture and piece[0].array.ndim == 3)])
    by_window = planes.reshape(len(planes), *rows.shape, *cols.shape).swapaxes(2, 3)
    return by_window.reshape(len(planes), len(rows) * len(cols), _WINDOW**2)


def _window_lines(length: int, count: int) -> Array:
    """The rows, or the columns, of up to `count` windows along an axis, as (n, `_WINDOW`)."""
    count = min(count, math.ceil(length / _WINDOW))
    spacing = length / max(count, 1)
    steps = np.arange(count)
    # Each window is moved a little, so that no regular pattern hides.
    starts = steps * spacing + steps * GOLDEN_STEP % 1 * max(spacing - _WINDOW, 0)
    return np.minimum(starts.astype(np.intp)[:, None] + np.arange(_WINDOW), length - 1)


def _tame_range(values: Array) -> tuple[float, float]:
    """A range that leaves out only a few values that are far from all the others."""
    ordered = np.sort(values[:: len(values) // _N_SORTED | 1])  # Odd, unlike a window's side.
    n_wild = int(_WILD_SHARE * len(ordered))
    low = ordered[n_wild]
    high = ordered[-1 - n_wild]
    room = _TAME_ROOM * (high - low) or np.inf
    return low - room, high + room


def _pooled(parts: Units) -> Units:
    """The units of a whole, from those of its parts along the first axis."""
    variances = (parts.deviations**2).mean(axis=0) + parts.centres.var(axis=0)
    return Units(parts.centres.mean(axis=0), np.sqrt(variances))


def common_units(surveys: Sequence[Survey]) -> Units:
    return _pooled(Units(*np.array([one.units for one in surveys]).swapaxes(0, 1)))


def thinned(rows: Array, count: int) -> Array:
    """Up to `count` rows, from all over."""
    if len(rows) <= count:
        return rows
    return rows[(np.arange(count) * GOLDEN_STEP % 1 * len(rows)).astype(np.intp)]
