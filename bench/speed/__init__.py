"""The speed table: each job beside its peers, one thread against one thread."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import fastex
from fastex.kernels.simd import LANES

from .. import release

HAS_AVX512 = LANES == 16


class Contest(NamedTuple):
    job: str
    case: str
    ours: Callable[[], Any]
    peer: str
    prepare_peer: Callable[[], Callable[[], Any]]  # Raises ImportError if it is not installed.
    agree: Callable[[Any, Any], bool]  # Of our output and the peer's.
    target: float | None


def by_cpu(avx2, avx512):
    """The target for the vectors that kernels are compiled for."""
    return avx512 if HAS_AVX512 else avx2


def image_cases(target):
    """Yield (side, dtype, target). Targets are for 8 bits, small and large."""
    yield 200, "uint8", target
    yield 2048, "uint8", target
    yield 200, "uint16", None
    yield 200, "float32", None


def against_release(job, case, prepare, agree, target):
    """A contest with release 0.1.0. ``prepare(package)`` gives the function to time."""
    return Contest(
        job, case, prepare(fastex), release.NAME, lambda: prepare(release.fastex()), agree, target
    )


def calling(name, *arguments, **options):
    """A `prepare` for `against_release` that calls one public function."""
    return lambda package: functools.partial(getattr(package, name), *arguments, **options)


def cosine(a, b):
    return float(np.vdot(a, b) / np.linalg.norm(a) / np.linalg.norm(b))


def are_close(a, b):
    return a.shape == b.shape and np.allclose(a, b, rtol=1e-4, atol=1e-5, equal_nan=True)
