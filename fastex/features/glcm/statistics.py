"""Named properties of co-occurrence matrices."""

import functools
from collections.abc import Sequence

import numpy as np

from ...kernels import haralick
from ...typing import Array


def matrix_properties(matrices: Array, is_folded: bool, names: Sequence[str]) -> Array:
    """The properties of `matrices`, (n, L, L, m), as (n, m, n_names). Entropies are in bits.

    A folded matrix stands for its sum with its transpose, and gives NaN if it is empty.
    """
    out = np.empty((len(matrices), matrices.shape[3], len(names)))
    haralick.properties(matrices, is_folded, *_request(tuple(names)), out)
    return out


@functools.lru_cache(maxsize=64)
def _request(names: tuple[str, ...]) -> tuple[Array, bool, bool]:
    """The properties' numbers, and whether they need the joint entropy and the others."""
    numbers = np.array([haralick.NAMES.index(name) for name in names], np.int64)
    wants_information = any(name.startswith("information") for name in names)
    wants_others = any(name.endswith("_entropy") for name in names)
    return numbers, wants_information or "entropy" in names, wants_information or wants_others
