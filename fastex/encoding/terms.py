"""Looking into rows that hold several Fisher vectors side by side.

`shapes` is (n_parts, 2): each vector's number of Gaussians, and of dimensions.
"""

from collections.abc import Iterator

import numpy as np

from ..checks import valid_array
from ..typing import Array

_FAINT_GAUSSIAN = 0.01  # As a share of its part's length. A fainter one is not raised to the rest.
_LEAST_LENGTH = np.float32(1e-30)  # A part of zeros stays as it is.


def check_shapes(shapes: object, n_columns: int) -> None:
    """Check shapes that have been stored. None stands for rows of any other kind."""
    if shapes is not None:
        shapes = valid_array("term_shapes_", shapes, np.int64, None, 2)
        if shapes.min() < 1 or 2 * shapes.prod(axis=1).sum() != n_columns:
            raise ValueError("term_shapes_ does not match the features")


def evened(rows: Array, shapes: Array) -> Array:
    """Give the Gaussians of each part about the same length. The part keeps its own."""
    result = np.empty_like(rows)
    for terms, out in zip(_parts(rows, shapes), _parts(result, shapes), strict=True):
        lengths = np.sqrt(np.einsum("itkd,itkd->ik", terms, terms))
        total = np.linalg.norm(lengths, axis=1, keepdims=True)
        factors = 1 / (lengths + _FAINT_GAUSSIAN * total + _LEAST_LENGTH)
        new_total = np.linalg.norm(lengths * factors, axis=1, keepdims=True)
        factors *= total / np.maximum(new_total, _LEAST_LENGTH)
        np.multiply(terms, factors[:, None, :, None], out=out)
    return result


def misfits(rows: Array, shapes: Array) -> Array:
    """Two signs for each part of how ill its vocabulary suits an image, as (n, 2 · n_parts).

    Descriptors that lie beyond the Gaussians make the variance terms positive. Those that crowd
    into a few make the vector sparse.
    """
    signs = []
    for terms in _parts(rows, shapes):
        sizes = np.abs(terms)
        signs.append(np.einsum("ikd,ikd->i", terms[:, 1], sizes[:, 1]))
        signs.append(np.log(np.einsum("itkd->i", sizes) + _LEAST_LENGTH))
    return np.column_stack(signs).astype(np.float64)


def _parts(rows: Array, shapes: Array) -> Iterator[Array]:
    """Yield a view of each part, as (n, 2, Gaussians, dimensions)."""
    start = 0
    for n_gaussians, n_dims in shapes.tolist():
        stop = start + 2 * n_gaussians * n_dims
        yield rows[:, start:stop].reshape(len(rows), 2, n_gaussians, n_dims)
        start = stop
