"""Local binary patterns, wavelet levels, and MRRD-LBP (Pavithra, Sree Sharmila, Subbulakshmi)."""

import itertools
import math
from typing import Any

import numpy as np

from ..checks import valid_choice
from ..features.patterns import parameters
from ..image.checked import BORDERS
from ..typing import Array
from .pixels import bands, grey

_TIE = 2.0**-47  # A difference within this share of the values that it reads is zero.


def lbp(
    image: Any,
    *,
    n_points: int = 8,
    radius: float = 1,
    mapping: str | None = None,
    border: str = "reflect",
) -> Array:
    """The twin of `fastex.lbp`."""
    n_points, radius = parameters.valid_points(n_points, mapping), parameters.valid_radius(radius)
    reach = math.ceil(radius)
    plane = _pad(grey(image), reach, valid_choice("border", border, BORDERS))
    return labels(*differences(plane, n_points, radius, reach), mapping)


def lbp_histogram(
    image: Any,
    *,
    n_points: int = 8,
    radius: float = 1,
    mapping: str | None = None,
    mask: Any = None,
) -> Array:
    """The twin of `fastex.lbp_histogram`."""
    n_points, radius = parameters.valid_points(n_points, mapping), parameters.valid_radius(radius)
    return histogram(*differences(grey(image, mask), n_points, radius, math.ceil(radius)), mapping)


def swt_approximations(
    image: Any,
    *,
    wavelet: Any = "sym4",
    levels: Any = (1, 2),
    border: str = "reflect",
    mask: Any = None,
) -> Array:
    """The twin of `fastex.swt_approximations`."""
    low_pass, plane = parameters.valid_filter(wavelet), grey(image, mask)
    levels, border = (
        parameters.valid_levels(levels, low_pass),
        valid_choice("border", border, BORDERS),
    )
    return np.array([approximation(plane, low_pass, level, border) for level in levels])


def mrrd(
    image: Any,
    *,
    wavelet: Any = "sym4",
    levels: Any = (1, 2),
    radii: Any = (1, 2),
    n_points: int = 8,
    mapping: str | None = None,
    compare: str = "both",
) -> Array:
    """The twin of `fastex.mrrd`."""
    n_points = parameters.valid_points(n_points, mapping)
    maps = _mrrd_differences(bands(image), wavelet, levels, radii, n_points, compare, whole=True)
    return np.array([labels(*one, mapping) for one in maps])


def mrrd_histogram(
    image: Any,
    *,
    wavelet: Any = "sym4",
    levels: Any = (1, 2),
    radii: Any = (1, 2),
    n_points: int = 8,
    mapping: str | None = None,
    compare: str = "both",
    mask: Any = None,
) -> Array:
    """The twin of `fastex.mrrd_histogram`."""
    n_points = parameters.valid_points(n_points, mapping)
    maps = _mrrd_differences(
        bands(image, mask), wavelet, levels, radii, n_points, compare, whole=False
    )
    return np.concatenate([histogram(*one, mapping) for one in maps])


def differences(plane: Array, n_points: int, radius: float, reach: int) -> tuple[Array, Array]:
    """Each sample less its centre, as (P, H − 2·reach, W − 2·reach), and the size of a tie."""
    height, width = (max(side - 2 * reach, 0) for side in plane.shape)

    def shifted(dy: int, dx: int) -> Array:
        return plane[reach + dy :, reach + dx :][:height, :width]

    total, size = np.zeros((2, n_points, height, width))
    for p, angle in enumerate(2 * np.pi * np.arange(n_points) / n_points):
        y, x = -radius * np.sin(angle), radius * np.cos(angle)
        for dy, dx in itertools.product(
            {math.floor(y), math.ceil(y)}, {math.floor(x), math.ceil(x)}
        ):
            if min(1 - abs(y - dy), 1 - abs(x - dx)) > 1e-13 * radius:  # The pixel is read.
                total[p] += (
                    (1 - abs(y - dy)) * (1 - abs(x - dx)) * (shifted(dy, dx) - shifted(0, 0))
                )
                size[p] += abs(shifted(dy, dx)) + abs(shifted(0, 0))
    return total, _TIE * size


def labels(differences: Array, ties: Array, mapping: str | None) -> Array:
    """The label of each pixel's bits."""
    bits, n_points = differences >= -ties, len(differences)
    ones, run_starts = bits.sum(axis=0), bits & ~np.roll(bits, 1, axis=0)
    is_uniform, n_bins = run_starts.sum(axis=0) <= 1, parameters.count_bins(n_points, mapping)
    result = codes = np.tensordot(2 ** np.arange(n_points, dtype=np.int64), bits, 1)
    if mapping == "riu2":
        result = np.where(is_uniform, ones, n_bins - 1)
    elif mapping == "uniform":
        rotated = 1 + (ones - 1) * n_points + -run_starts.argmax(axis=0) % n_points
        result = np.select(
            [~is_uniform, ones == 0, ones == n_points], [n_bins - 1, 0, n_bins - 2], rotated
        )
    elif mapping == "ri":
        every = np.arange(2**n_points)
        turns = [(every >> k | every << n_points - k) % 2**n_points for k in range(n_points)]
        result = np.unique(np.min(turns, axis=0), return_inverse=True)[1][codes]
    return result.astype(np.min_scalar_type(n_bins - 1))


def histogram(differences: Array, ties: Array, mapping: str | None) -> Array:
    """Counts of `labels`, leaving out each pixel that read a gap."""
    n_bins = parameters.valid_bins(parameters.count_bins(len(differences), mapping))
    counted = labels(differences, ties, mapping)[~np.isnan(differences).any(axis=0)]
    return np.bincount(counted, minlength=n_bins).astype(np.int64)


def approximation(
    plane: Array, low_pass: tuple[float, ...], level: int, border: str, margin: int = 0
) -> Array:
    """One centred level, reaching `margin` past each edge. A gap reads as the filter's centre."""
    support, delay = len(low_pass) * 2**level, np.average(range(len(low_pass)), weights=low_pass)
    shifts = np.diff([math.ceil(delay * (2**k - 1) - 0.500001) for k in range(level + 1)])
    result = _pad(plane, margin + support, border)
    for (k, shift), axis in itertools.product(enumerate(shifts), (0, 1)):
        taps = [np.roll(result, n * 2**k - shift, axis) for n in range(len(low_pass))]
        filled = np.where(np.isnan(taps), result, taps)
        result = (
            sum(weight * tap for weight, tap in zip(low_pass, filled, strict=True)) + 0 * result
        )
    return result[support:-support, support:-support]


def _mrrd_differences(
    pixels: Array, wavelet: Any, levels: Any, radii: Any, n_points: int, compare: str, whole: bool
) -> list[tuple[Array, Array]]:
    low_pass, value, maps = parameters.valid_filter(wavelet), pixels.max(axis=2), []
    for pair in parameters.mrrd_rings(parameters.valid_levels(levels, low_pass), radii, compare):
        reach = max(math.ceil(radius) for _, radius in pair)
        (first, first_ties), (second, second_ties) = (
            differences(
                approximation(value, low_pass, level, "reflect", reach * whole),
                n_points,
                radius,
                reach,
            )
            for level, radius in pair
        )
        maps.append((first - second, first_ties + second_ties))
    return maps


def _pad(plane: Array, margin: int, border: Any) -> Array:
    return np.pad(plane, margin, border if plane.size else "constant")
