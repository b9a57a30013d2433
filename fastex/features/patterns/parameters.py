"""Checking the parameters of binary patterns and wavelet levels."""

import functools
import itertools
from typing import Any

import numpy as np
lazy import pywt

from ...checks import as_tuple, valid_choice, valid_int, valid_number

MAPPINGS = (None, "uniform", "ri", "riu2")
MAX_RADIUS = 1024
MAX_BINS = 2**24
MAX_SUPPORT = 8192  # Pixels that a wavelet level's filter may span.

type Ring = tuple[int, float]  # A wavelet level, and a radius.


def valid_points(n_points: Any, mapping: Any) -> int:
    n_points = valid_int("n_points", n_points, 1, 32)
    if valid_choice("mapping", mapping, MAPPINGS) == "ri" and n_points > 16:
        raise ValueError(f"mapping='ri' allows up to 16 points, not {n_points}: use 'riu2'")
    return n_points


def valid_radius(radius: Any) -> float:
    return valid_number("radius", radius, 0, MAX_RADIUS, above=True)


def count_bins(n_points: int, mapping: str | None) -> int:
    if mapping == "ri":  # Burnside's count of necklaces.
        return int(sum(2 ** np.gcd(np.arange(n_points), n_points))) // n_points
    sizes = {None: 2**n_points, "uniform": n_points * (n_points - 1) + 3, "riu2": n_points + 2}
    return sizes[mapping]


def valid_bins(n_bins: int) -> int:
    if n_bins > MAX_BINS:
        raise ValueError(
            f"the histograms would have {n_bins:,} bins, of {MAX_BINS:,} allowed: "
            "use mapping='riu2', or fewer points"
        )
    return n_bins


def valid_filter(wavelet: Any) -> tuple[float, ...]:
    """The low-pass decomposition filter of a PyWavelets wavelet, or of its name."""
    return tuple(wavelet.dec_lo) if hasattr(wavelet, "dec_lo") else _named_filter(str(wavelet))


@functools.cache
def _named_filter(name: str) -> tuple[float, ...]:
    if name.lower() not in pywt.wavelist(kind="discrete"):
        raise ValueError(f"wavelet must be one of pywt.wavelist(kind='discrete'), not {name!r}")
    return tuple(pywt.Wavelet(name).dec_lo)


def valid_levels(levels: Any, low_pass: tuple[float, ...]) -> tuple[int, ...]:
    """Level 0 is the image itself."""
    deepest = (MAX_SUPPORT // (len(low_pass) - 1) + 1).bit_length() - 1
    return tuple(valid_int("each of levels", one, 0, deepest) for one in as_tuple("levels", levels))


def mrrd_rings(levels: tuple[int, ...], radii: Any, compare: Any) -> list[tuple[Ring, Ring]]:
    """The two rings that each MRRD map compares."""
    radii = tuple(map(valid_radius, as_tuple("radii", radii, 2)))
    if len(levels) != 2 or levels[0] == levels[1]:
        raise ValueError(f"levels must be two different levels, not {levels}")
    if len(set(radii)) < len(radii):
        raise ValueError(f"radii must all differ, not {radii}")
    a, b = levels
    if valid_choice("compare", compare, ("both", "radii", "levels")) == "both":
        return [((a, n), (b, m)) for n, m in itertools.permutations(radii, 2)]
    if compare == "levels":
        return [((a, radius), (b, radius)) for radius in radii]
    return [((k, n), (k, m)) for k in levels for n, m in itertools.combinations(radii, 2)]
