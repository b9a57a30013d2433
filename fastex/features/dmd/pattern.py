"""Which blocks of a patch DMD compares, and how it projects their differences."""

from typing import Any, Self

import numpy as np

from ...checks import valid_finite, valid_generator, valid_int, valid_matrix
from ...typing import Array, Seed

MAX_PATCH_SIZE = 1024
MAX_PAIRS = 4096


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
    """

    pairs: Array
    projection: Array | None
    patch_size: int
    block_size: int

    def __init__(self, pairs: Any, projection: Any, *, patch_size: int, block_size: int) -> None:
        patch_size, block_size = _valid_sizes(patch_size, block_size)
        pairs = np.asarray(pairs)
        if pairs.dtype.kind not in "iu" or pairs.shape[1:] != (2, 2):
            raise ValueError(
                f"pairs must be integers of shape (n_pairs, 2, 2), not {pairs.dtype} {pairs.shape}"
            )
        valid_int("the number of pairs", len(pairs), 1, MAX_PAIRS)
        if pairs.min() < 0 or pairs.max() > patch_size - block_size:
            raise ValueError(
                f"pairs must lie from 0 to {patch_size - block_size}, to keep blocks in the patch"
            )
        if projection is not None:
            projection = valid_matrix("projection", projection, len(pairs))
            valid_int("the number of rows in projection", len(projection), 1, MAX_PAIRS)
            projection = _frozen(valid_finite("projection", projection), np.float64)
        vars(self).update(
            pairs=_frozen(pairs, np.int64),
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
        """Draw the paper's pattern: Gaussian block centres and a Gaussian projection."""
        patch_size, block_size = _valid_sizes(patch_size, block_size)
        n_pairs = valid_int("n_pairs", n_pairs, 1, MAX_PAIRS)
        generator = valid_generator(random_state)
        room = patch_size - block_size
        pairs = np.zeros((n_pairs, 2, 2), np.int64)
        while (coincide := (pairs[:, 0] == pairs[:, 1]).all(axis=1)).any():
            corners = generator.normal(room / 2, patch_size / 5, (coincide.sum(), 2, 2))
            pairs[coincide] = np.clip(np.rint(corners), 0, room)
        projection = None
        if n_components is not None:
            shape = valid_int("n_components", n_components, 1, MAX_PAIRS), n_pairs
            # On this grid, 8-bit images are projected exactly, in 16-bit integers.
            projection = np.rint(generator.standard_normal(shape) * 2048) / 2048
        return cls(pairs, projection, patch_size=patch_size, block_size=block_size)

    @property
    def n_components(self) -> int:
        """The length of a descriptor."""
        return len(self.pairs if self.projection is None else self.projection)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"cannot set {name}: make a new DMDPattern")

    def __setstate__(self, state: dict[str, Any]) -> None:
        DMDPattern.__init__(self, **state)  # A copy or a pickle is checked and frozen anew.

    def __repr__(self) -> str:
        return (
            f"<DMDPattern of {len(self.pairs)} pairs, {self.n_components} components, "
            f"patch_size={self.patch_size}, block_size={self.block_size}>"
        )


def valid_pattern(pattern: Any) -> DMDPattern:
    """Check `pattern`, for which None means the paper's."""
    if pattern is None:
        return _DEFAULT
    if not isinstance(pattern, DMDPattern):
        raise ValueError(f"pattern must be a DMDPattern, not {type(pattern).__name__}")
    return pattern


def _valid_sizes(patch_size: int, block_size: int) -> tuple[int, int]:
    patch_size = valid_int("patch_size", patch_size, 2, MAX_PATCH_SIZE)
    return patch_size, valid_int("block_size", block_size, 1, patch_size - 1)


def _frozen(array: Array, dtype: Any) -> Array:
    copy = np.array(array, dtype, order="C")
    copy.flags.writeable = False
    return copy


_DEFAULT = DMDPattern.random()
