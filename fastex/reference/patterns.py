"""Local binary patterns, wavelet levels, and MRRD-LBP (Pavithra, Sree Sharmila, Subbulakshmi)."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..checks import valid_choice
from ..features.patterns import parameters
from ..features.patterns.parameters import Border, Compare, LabelMapping, Wavelet
from ..image.checked import BORDERS
from ..typing import Array
from .pixels import bands, grey

_TIE = 2.0**-47  # A difference within this share of the values that it reads is zero.
_NO_WEIGHT = 1e-13  # Times the radius: a smaller weight is only the rounding of a sine.
_OVER_HALF = 0.500001  # So that a delay of a half rounds down, whatever its own rounding.


def lbp(
    image: ArrayLike,
    *,
    n_points: int = 8,
    radius: float = 1,
    mapping: LabelMapping = None,
    border: Border = "reflect",
) -> Array:
    """The twin of `fastex.lbp`."""
    n_points = parameters.valid_points(n_points, mapping)
    radius = parameters.valid_radius(radius)
    reach = math.ceil(radius)
    valid_choice("border", border, BORDERS)
    steps, ties = differences(_pad(grey(image), reach, border), n_points, radius, reach)
    return labels(steps, ties, mapping)


def lbp_histogram(
    image: ArrayLike,
    *,
    n_points: int = 8,
    radius: float = 1,
    mapping: LabelMapping = None,
    mask: ArrayLike | None = None,
) -> Array:
    """The twin of `fastex.lbp_histogram`."""
    n_points = parameters.valid_points(n_points, mapping)
    radius = parameters.valid_radius(radius)
    steps, ties = differences(grey(image, mask), n_points, radius, reach=math.ceil(radius))
    return histogram(steps, ties, mapping)


def swt_approximations(
    image: ArrayLike,
    *,
    wavelet: Wavelet = "sym4",
    levels: Sequence[int] = (1, 2),
    border: Border = "reflect",
    mask: ArrayLike | None = None,
) -> Array:
    """The twin of `fastex.swt_approximations`."""
    low_pass = parameters.valid_filter(wavelet)
    plane = grey(image, mask)
    levels = parameters.valid_wavelet_levels(levels, low_pass)
    valid_choice("border", border, BORDERS)
    return np.array([approximation(plane, low_pass, level, border) for level in levels])


def mrrd(
    image: ArrayLike,
    *,
    wavelet: Wavelet = "sym4",
    levels: Sequence[int] = (1, 2),
    radii: Sequence[float] = (1, 2),
    n_points: int = 8,
    mapping: LabelMapping = None,
    compare: Compare = "both",
) -> Array:
    """The twin of `fastex.mrrd`."""
    n_points = parameters.valid_points(n_points, mapping)
    maps = _mrrd_differences(bands(image), wavelet, levels, radii, n_points, compare, whole=True)
    return np.array([labels(steps, ties, mapping) for steps, ties in maps])


def mrrd_histogram(
    image: ArrayLike,
    *,
    wavelet: Wavelet = "sym4",
    levels: Sequence[int] = (1, 2),
    radii: Sequence[float] = (1, 2),
    n_points: int = 8,
    mapping: LabelMapping = None,
    compare: Compare = "both",
    mask: ArrayLike | None = None,
) -> Array:
    """The twin of `fastex.mrrd_histogram`."""
    n_points = parameters.valid_points(n_points, mapping)
    maps = _mrrd_differences(
        bands(image, mask), wavelet, levels, radii, n_points, compare, whole=False
    )
    return np.concatenate([histogram(steps, ties, mapping) for steps, ties in maps])


def differences(plane: Array, n_points: int, radius: float, reach: int) -> tuple[Array, Array]:
    """Each sample less its centre, as (P, H − 2·reach, W − 2·reach), and the size of a tie."""
    height = max(plane.shape[0] - 2 * reach, 0)
    width = max(plane.shape[1] - 2 * reach, 0)

    def shifted(dy: int, dx: int) -> Array:
        return plane[reach + dy :, reach + dx :][:height, :width]

    centre = shifted(0, 0)
    total = np.zeros((n_points, height, width))
    size = np.zeros((n_points, height, width))
    for point, angle in enumerate(2 * np.pi * np.arange(n_points) / n_points):
        y = -radius * np.sin(angle)
        x = radius * np.cos(angle)
        rows = {math.floor(y), math.ceil(y)}
        cols = {math.floor(x), math.ceil(x)}
        for dy, dx in itertools.product(rows, cols):
            row_weight = 1 - abs(y - dy)
            col_weight = 1 - abs(x - dx)
            if min(row_weight, col_weight) > _NO_WEIGHT * radius:
                total[point] += row_weight * col_weight * (shifted(dy, dx) - centre)
                size[point] += abs(shifted(dy, dx)) + abs(centre)
    return total, _TIE * size


def labels(differences: Array, ties: Array, mapping: LabelMapping) -> Array:
    """The label of each pixel's bits."""
    n_points = len(differences)
    n_bins = parameters.count_bins(n_points, mapping)
    bits = differences >= -ties
    n_ones = bits.sum(axis=0)
    run_starts = bits & ~np.roll(bits, 1, axis=0)
    is_uniform = run_starts.sum(axis=0) <= 1
    result = codes = np.tensordot(2 ** np.arange(n_points, dtype=np.int64), bits, axes=1)
    if mapping == "riu2":
        result = np.where(is_uniform, n_ones, n_bins - 1)
    elif mapping == "uniform":
        rotation = -run_starts.argmax(axis=0) % n_points
        result = np.select(
            [~is_uniform, n_ones == 0, n_ones == n_points],
            [n_bins - 1, 0, n_bins - 2],
            default=1 + (n_ones - 1) * n_points + rotation,
        )
    elif mapping == "ri":
        every = np.arange(2**n_points)
        turns = [(every >> k | every << n_points - k) % 2**n_points for k in range(n_points)]
        _, ranks = np.unique(np.min(turns, axis=0), return_inverse=True)
        result = ranks[codes]
    return result.astype(np.min_scalar_type(n_bins - 1))


def histogram(differences: Array, ties: Array, mapping: LabelMapping) -> Array:
    """Counts of `labels`, leaving out each pixel that read a gap."""
    n_bins = parameters.valid_bins(parameters.count_bins(len(differences), mapping))
    counted = labels(differences, ties, mapping)[~np.isnan(differences).any(axis=0)]
    return np.bincount(counted, minlength=n_bins).astype(np.int64)


def approximation(
    plane: Array, low_pass: tuple[float, ...], level: int, border: Border, margin: int = 0
) -> Array:
    """One centred level, reaching `margin` past each edge. A gap reads as the filter's centre."""
    support = len(low_pass) * 2**level
    delay = np.average(range(len(low_pass)), weights=low_pass)
    shifts = np.diff([math.ceil(delay * (2**k - 1) - _OVER_HALF) for k in range(level + 1)])
    result = _pad(plane, margin + support, border)
    for (k, shift), axis in itertools.product(enumerate(shifts), (0, 1)):
        taps = [np.roll(result, n * 2**k - shift, axis) for n in range(len(low_pass))]
        filled = np.where(np.isnan(taps), result, taps)
        smooth = sum(weight * tap for weight, tap in zip(low_pass, filled, strict=True))
        result = np.where(np.isnan(result), np.nan, smooth)
    return result[support:-support, support:-support]


def _mrrd_differences(
    pixels: Array,
    wavelet: Wavelet,
    levels: Sequence[int],
    radii: Sequence[float],
    n_points: int,
    compare: Compare,
    whole: bool,
) -> list[tuple[Array, Array]]:
    low_pass = parameters.valid_filter(wavelet)
    value = pixels.max(axis=2)

    def ring_differences(ring: parameters.Ring, reach: int) -> tuple[Array, Array]:
        level, radius = ring
        plane = approximation(value, low_pass, level, "reflect", margin=reach if whole else 0)
        return differences(plane, n_points, radius, reach)

    maps = []
    for pair in parameters.mrrd_rings(
        parameters.valid_wavelet_levels(levels, low_pass), radii, compare
    ):
        reach = max(math.ceil(radius) for _, radius in pair)
        first, first_ties = ring_differences(pair[0], reach)
        second, second_ties = ring_differences(pair[1], reach)
        maps.append((first - second, first_ties + second_ties))
    return maps


def _pad(plane: Array, margin: int, border: Border) -> Array:
    return np.pad(plane, margin, border if plane.size else "constant")
