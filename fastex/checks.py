"""Checks of parameters and stored arrays. Each failure is a one-line error that names its cause."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .typing import Array, Seed

_MOST_VALUES = 64  # Of a parameter such as radii. More are a mistake, such as an image.
_INTEGERS = (int, np.integer)
_NUMBERS = (int, float, np.integer, np.floating)


def valid_int(name: str, value: object, low: int, high: int = 2**31 - 1) -> int:
    """Check for an integer from `low` to `high`, which by default is the most that 32 bits hold."""
    if isinstance(value, _INTEGERS) and type(value) is not bool and low <= value <= high:
        return int(value)
    raise ValueError(f"{name} must be an integer from {low} to {high:,}, not {value!r}")


def valid_number(
    name: str, value: object, low: float, high: float = math.inf, *, above: bool = False
) -> float:
    """Check for a finite number from `low` (or, with `above`, over it) up to `high`."""
    if isinstance(value, _NUMBERS) and type(value) is not bool:
        is_high_enough = value > low if above else value >= low
        if is_high_enough and value <= high and math.isfinite(value):
            return float(value)
    wanted = f"above {low:g}" if above else f"of at least {low:g}"
    if high < math.inf:
        wanted += f" and at most {high:g}"
    raise ValueError(f"{name} must be a number {wanted}, not {value!r}")


def valid_choice[Choice: str | None](
    name: str, value: object, choices: Collection[Choice]
) -> Choice:
    """Check for one of some names."""
    if (value is None or isinstance(value, str)) and value in choices:
        return value  # type: ignore[return-value]
    raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def valid_flag(name: str, value: object) -> bool:
    if not isinstance(value, (bool, np.bool_)):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def as_tuple(name: str, values: object, at_least: int = 1) -> tuple[Any, ...]:
    """A sequence as a tuple, and anything else as a tuple of one. The values are not checked."""
    if isinstance(values, (list, tuple, range)):
        several = tuple(values)
    elif isinstance(values, _NUMBERS) or not np.asanyarray(values).ndim:
        several = (values,)
    else:
        several = tuple(values)  # type: ignore[arg-type]
    if not at_least <= len(several) <= _MOST_VALUES:
        raise ValueError(
            f"{name} must hold from {at_least} to {_MOST_VALUES} values, not {values!r}"
        )
    return several


def valid_jobs(n_jobs: object) -> int | None:
    if n_jobs is None:
        return None
    if not isinstance(n_jobs, _INTEGERS) or n_jobs == 0:
        raise ValueError(f"n_jobs must be a number of threads, or -1 for all, not {n_jobs!r}")
    return int(n_jobs)


def valid_generator(random_state: Seed) -> np.random.Generator:
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return np.random.default_rng(random_state)
    return np.random.default_rng(valid_int("random_state", random_state, low=0, high=2**63 - 1))


def valid_matrix(name: str, value: object, n_columns: int | None = None) -> Array:
    """Return rows of real numbers as contiguous float32 or float64. Values are not looked at."""
    matrix = np.asarray(value)
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf" or not matrix.shape[1]:
        raise ValueError(
            f"{name} must be a matrix of real numbers, one item a row, "
            f"not {matrix.dtype} of shape {matrix.shape}"
        )
    if n_columns not in (None, matrix.shape[1]):
        raise ValueError(f"{name} has {matrix.shape[1]} columns, but {n_columns} are expected")
    dtype = np.float32 if np.can_cast(matrix.dtype, np.float32) else np.float64
    return np.require(matrix, dtype, requirements=["C_CONTIGUOUS", "ALIGNED", "ENSUREARRAY"])


def valid_finite(name: str, values: Array) -> Array:
    if values.size and not (np.isfinite(values.min()) and np.isfinite(values.max())):
        raise ValueError(f"{name} holds NaN or infinite values")
    return values


def valid_vectors(name: str, value: object, n_columns: int | None = None) -> Array:
    """Return feature vectors as a contiguous, finite float32 matrix."""
    matrix = valid_matrix(name, value, n_columns)
    with np.errstate(over="ignore"):  # What overflows is infinite, and is refused as such.
        vectors = matrix.astype(np.float32, copy=False)
    return valid_finite(name, vectors)


def valid_array(
    name: str, value: object, dtype: DTypeLike, *shape: int | None, finite: bool = True
) -> Array:
    """Check that learnt state is exactly what a kernel expects. None is any length above zero."""
    if not (
        isinstance(value, np.ndarray)
        and value.dtype == dtype
        and value.flags.c_contiguous
        and _has_shape(value, shape)
    ):
        lengths = ", ".join("n" if length is None else str(length) for length in shape)
        raise ValueError(f"{name} must be a {np.dtype(dtype)} array of shape ({lengths})")
    return valid_finite(name, value) if finite else value


def valid_labels(name: str, labels: object, n_items: int) -> Array:
    """Check for one label to an item, of which none is None or NaN."""
    array = np.asarray(labels)
    if array.shape != (n_items,):
        raise ValueError(
            f"{name} must have one label for each of {n_items} items, not shape {array.shape}"
        )
    if array.dtype.kind in "fO":
        for position, label in enumerate(array):
            if label is None or label != label:
                raise ValueError(f"{name}[{position}] is missing: every item needs a label")
    return array


def valid_classes(labels: object, n_items: int) -> tuple[Array, Array]:
    """Return the sorted classes, of which there are two or more, and each item's class number."""
    classes, numbers = np.unique(valid_labels("y", labels, n_items), return_inverse=True)
    if classes.dtype.kind == "f" and (classes != np.round(classes)).any():
        raise ValueError("Unknown label type: y is continuous, but a classifier needs classes")
    if len(classes) < 2:
        found = f"only one class, {str(classes[0])!r}" if len(classes) else "no class"
        raise ValueError(f"y has {found}: a classifier needs at least two")
    return classes, numbers


def valid_stored_classes(classes: object) -> Array:
    if not (isinstance(classes, np.ndarray) and classes.ndim == 1 and len(classes) >= 2):
        raise ValueError("classes_ must be an array of two or more labels")
    return classes


def _has_shape(array: Array, shape: tuple[int | None, ...]) -> bool:
    if array.ndim != len(shape):
        return False
    for length, wanted in zip(array.shape, shape, strict=True):
        is_right = length > 0 if wanted is None else length == wanted
        if not is_right:
            return False
    return True
