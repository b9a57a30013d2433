"""The speed table: each job beside its peers, one thread against one thread."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Contest(NamedTuple):
    job: str
    case: str
    ours: Callable[[], Any]
    peer: str
    prepare_peer: Callable[[], Callable[[], Any]]  # Raises ImportError if it is not installed.
    agree: Callable[[Any, Any], bool]  # Of our output and the peer's.
    target: float


def image_cases(target):
    """Yield (side, dtype, target): a ratio holds on large images, and half of it on other types."""
    yield 200, "uint8", target
    yield 2048, "uint8", target
    yield 200, "uint16", target / 2
    yield 200, "float32", target / 2


def cosine(a, b):
    return float(np.vdot(a, b) / np.linalg.norm(a) / np.linalg.norm(b))
