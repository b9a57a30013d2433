"""Which blocks of a patch DMD compares, and how it projects their differences."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ...checks import valid_finite, valid_generator, valid_int, valid_matrix
from ...typing import Array, Seed

# Far beyond any use, these bound the memory that a mistaken argument or a saved file can ask for.
_WEIGHT_GRID = 2048  # Weights that are multiples of its inverse project 8-bit images exactly.
MAX_PATCH_SIZE = 1024
MAX_PAIRS = 4096

_DEVIATIONS_IN_PATCH = 5  # In the paper, block centres have a deviation of a fifth of the side.


class DMDPattern:
    """Pairs of square blocks in a square patch, and a projection of their differences.

    A pattern cannot be changed once it is made.

    Parameters
    ----------
    pairs : (n_pairs, 2, 2) integers
        ``[pair, first or second block, row or column of its top-left corner in the patch]``.
    projection : (n_components, n_pairs) array, or None
        None keeps the differences themselves.
    patch_size, block_size : int
        Sides, in pixels.

    References
    ----------
    Mehta and Egiazarian, "Texture classification using dense micro-block difference (DMD)".

    Examples
    --------
    >>> left_less_right = [[0, 0], [0, 2]]
    >>> DMDPattern([left_less_right], None, patch_size=4, block_size=2)
    <DMDPattern of 1 pairs, 1 components, patch_size=4, block_size=2>
    """

    pairs: Array
    projection: Array | None
    patch_size: int
    block_size: int

    def __init__(
        self, pairs: ArrayLike, projection: ArrayLike | None, *, patch_size: int, block_size: int
    ) -> None:
        patch_size, block_size = _valid_sizes(patch_size, block_size)
        pairs = _valid_pairs(pairs, room=patch_size - block_size)
        if projection is not None:
            projection = _valid_projection(projection, len(pairs))
        vars(self).update(  # `__setattr__` refuses every change.
            pairs=pairs,
            projection=projection,
            patch_size=patch_size,
            block_size=block_size,
        )

    @classmethod
    def random(
        cls,
        *,
        patch_size: int = 15,
        block_size: int = 5,
        n_pairs: int = 64,
        n_components: int | None = 40,
        random_state: Seed = 0,
    ) -> Self:
        """Draw the paper's pattern: Gaussian block centres and a Gaussian projection.

        Parameters
        ----------
        patch_size, block_size : int
            Sides, in pixels. A block is smaller than the patch.
        n_pairs : int
            How many pairs of blocks to compare. The two of a pair never coincide.
        n_components : int or None
            The length of a descriptor. None keeps the differences themselves.
        random_state : int, Generator, RandomState or None
            The same integer gives the same pattern.

        Returns
        -------
        pattern : DMDPattern

        Examples
        --------
        >>> DMDPattern.random(n_pairs=20, n_components=8).projection.shape
        (8, 20)
        """
        patch_size, block_size = _valid_sizes(patch_size, block_size)
        n_pairs = valid_int("n_pairs", n_pairs, 1, MAX_PAIRS)
        generator = valid_generator(random_state)
        room = patch_size - block_size
        deviation = patch_size / _DEVIATIONS_IN_PATCH

        pairs = np.zeros((n_pairs, 2, 2), np.int64)
        is_undrawn = np.ones(n_pairs, bool)
        while is_undrawn.any():
            corners = generator.normal(room / 2, deviation, size=(is_undrawn.sum(), 2, 2))
            pairs[is_undrawn] = np.clip(np.rint(corners), 0, room)
            is_undrawn = (pairs[:, 0] == pairs[:, 1]).all(axis=1)  # These would always give 0.

        projection = None
        if n_components is not None:
            n_components = valid_int("n_components", n_components, 1, MAX_PAIRS)
            weights = generator.standard_normal((n_components, n_pairs))
            # On this grid, 8-bit images are projected exactly, in 16-bit integers.
            projection = np.rint(weights * _WEIGHT_GRID) / _WEIGHT_GRID
        return cls(pairs, projection, patch_size=patch_size, block_size=block_size)

    @property
    def n_components(self) -> int:
        """The length of a descriptor."""
        return len(self.pairs if self.projection is None else self.projection)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"cannot set {name}: make a new DMDPattern")

    def __setstate__(self, state: dict[str, Any]) -> None:
        DMDPattern.__init__(self, **state)  # A copy or a pickle is checked and frozen anew.

    def __repr__(self) -> str:
        return (
            f"<DMDPattern of {len(self.pairs)} pairs, {self.n_components} components, "
            f"patch_size={self.patch_size}, block_size={self.block_size}>"
        )


def valid_pattern(pattern: object) -> DMDPattern:
    """Check `pattern`, for which None means the paper's."""
    if pattern is None:
        return _DEFAULT
    if not isinstance(pattern, DMDPattern):
        raise ValueError(f"pattern must be a DMDPattern, not {type(pattern).__name__}")
    return pattern


def _valid_sizes(patch_size: int, block_size: int) -> tuple[int, int]:
    patch_size = valid_int("patch_size", patch_size, 2, MAX_PATCH_SIZE)
    block_size = valid_int("block_size", block_size, 1, patch_size - 1)
    return patch_size, block_size


def _valid_pairs(pairs: ArrayLike, room: int) -> Array:
    """Check block corners, each of which may lie up to `room` from the patch's."""
    pairs = np.asarray(pairs)
    if pairs.dtype.kind not in "iu" or pairs.shape[1:] != (2, 2):
        raise ValueError(
            f"pairs must be integers of shape (n_pairs, 2, 2), not {pairs.dtype} {pairs.shape}"
        )
    valid_int("the number of pairs", len(pairs), 1, MAX_PAIRS)
    if pairs.min() < 0 or pairs.max() > room:
        raise ValueError(f"pairs must lie from 0 to {room}, to keep blocks in the patch")
    return _frozen(pairs, np.int64)


def _valid_projection(projection: ArrayLike, n_pairs: int) -> Array:
    matrix = valid_matrix("projection", projection, n_columns=n_pairs)
    valid_int("the number of rows in projection", len(matrix), 1, MAX_PAIRS)
    return _frozen(valid_finite("projection", matrix), np.float64)


def _frozen(array: Array, dtype: DTypeLike) -> Array:
    copy = np.array(array, dtype, order="C")
    copy.flags.writeable = False
    return copy


_DEFAULT = DMDPattern.random()
