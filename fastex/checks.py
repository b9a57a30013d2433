"""Checks of parameters and stored arrays. Each failure is a one-line error that names its cause."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from .typing import Array, Seed


def valid_int(name: str, value: Any, low: int, high: int = 2**31 - 1) -> int:
    if (
        isinstance(value, bool)
        or not isinstance(value, (int, np.integer))
        or not low <= value <= high
    ):
        raise ValueError(f"{name} must be an integer from {low} to {high:,}, not {value!r}")
    return int(value)


def valid_number(
    name: str, value: Any, low: float, high: float = math.inf, *, above: bool = False
) -> float:
    """Check for a finite number from `low` (or, with `above`, over it) up to `high`."""
    is_number = isinstance(value, (int, float, np.integer, np.floating)) and not isinstance(
        value, bool
    )
    if not (is_number and low <= value <= high and math.isfinite(value)) or (
        above and value == low
    ):
        wanted = f"above {low:g}" if above else f"of at least {low:g}"
        wanted += f" and at most {high:g}" if high < math.inf else ""
        raise ValueError(f"{name} must be a number {wanted}, not {value!r}")
    return float(value)


def valid_choice(name: str, value: Any, choices: Collection[str | None]) -> Any:
    if not (value is None or isinstance(value, str)) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def valid_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def as_tuple(name: str, values: Any, at_least: int = 1) -> tuple[Any, ...]:
    """A sequence as a tuple, and anything else as a tuple of one."""
    several = (
        tuple(values) if isinstance(values, list | tuple | range) or np.ndim(values) else (values,)
    )
    if not at_least <= len(several) <= 64:
        raise ValueError(f"{name} must hold from {at_least} to 64 values, not {values!r}")
    return several


def valid_jobs(n_jobs: Any) -> int | None:
    if n_jobs is None:
        return None
    if not isinstance(n_jobs, int | np.integer) or n_jobs == 0:
        raise ValueError(f"n_jobs must be a number of threads, or -1 for all, not {n_jobs!r}")
    return int(n_jobs)


def valid_generator(random_state: Seed) -> np.random.Generator:
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return np.random.default_rng(random_state)
    return np.random.default_rng(valid_int("random_state", random_state, 0, 2**63 - 1))


def valid_matrix(name: str, value: Any, n_columns: int | None = None) -> Array:
    """Return rows of real numbers as contiguous float32 or float64. Values are not looked at."""
    matrix = np.asarray(value)
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf" or not matrix.shape[1]:
        raise ValueError(
            f"{name} must be a matrix of real numbers, one item a row, "
            f"not {matrix.dtype} of shape {matrix.shape}"
        )
    if n_columns not in (None, matrix.shape[1]):
        raise ValueError(f"{name} has {matrix.shape[1]} columns, but {n_columns} are expected")
    return np.require(
        matrix, np.float32 if np.can_cast(matrix.dtype, "f4") else np.float64, ["C", "A", "E"]
    )


def valid_finite(name: str, values: Array) -> Array:
    if values.size and not (np.isfinite(values.min()) and np.isfinite(values.max())):
        raise ValueError(f"{name} holds NaN or infinite values")
    return values


def valid_vectors(name: str, value: Any, n_columns: int | None = None) -> Array:
    """Return feature vectors as a contiguous, finite float32 matrix."""
    with np.errstate(over="ignore"):
        return valid_finite(name, valid_matrix(name, value, n_columns).astype("f4", copy=False))


def valid_array(
    name: str, value: Any, dtype: Any, *shape: int | None, finite: bool = True
) -> Array:
    """Check that learnt state is exactly what a kernel expects. None is any length above zero."""
    if not (
        isinstance(value, np.ndarray)
        and value.dtype == dtype
        and value.flags.c_contiguous
        and value.ndim == len(shape)
        and all(
            n > 0 if want is None else n == want for n, want in zip(value.shape, shape, strict=True)
        )
    ):
        lengths = ", ".join("n" if length is None else str(length) for length in shape)
        raise ValueError(f"{name} must be a {np.dtype(dtype)} array of shape ({lengths})")
    return valid_finite(name, value) if finite else value


def valid_labels(name: str, labels: Any, n_items: int) -> Array:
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


def valid_classes(labels: Any, n_items: int) -> tuple[Array, Array]:
    """Return the sorted classes, of which there are two or more, and each item's class number."""
    classes, numbers = np.unique(valid_labels("y", labels, n_items), return_inverse=True)
    if classes.dtype.kind == "f" and (classes != np.round(classes)).any():
        raise ValueError("Unknown label type: y is continuous, but a classifier needs classes")
    if len(classes) < 2:
        found = f"only one class, {str(classes[0])!r}" if len(classes) else "no class"
        raise ValueError(f"y has {found}: a classifier needs at least two")
    return classes, numbers


def valid_stored_classes(classes: Any) -> Array:
    if not (isinstance(classes, np.ndarray) and classes.ndim == 1 and len(classes) >= 2):
        raise ValueError("classes_ must be an array of two or more labels")
    return classes
