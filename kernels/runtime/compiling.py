"""The one place that decides how kernels are compiled and cached.

Numba's own ``cache=True`` goes stale when a helper in another file changes, ignores
``NUMBA_BOUNDSCHECK``, and can mix up two signatures that two processes write at once. So each
signature is compiled as a function of its own, named by a digest of all that shapes its code.
"""

import functools
import hashlib
import inspect
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba.core import codegen
from numba.extending import register_jitable
from numpy.typing import NDArray

from .caching import ForgivingCache

type Array = NDArray[Any]
type Output = NDArray[Any]  # An argument that the kernel writes to.

CPU_FEATURES: str = (
    codegen.get_host_cpu_features()
    if numba.config.CPU_FEATURES is None
    else numba.config.CPU_FEATURES
)

# No fastmath: it removes NaN tests and reorders ties. Kernels ask for vectors through `simd`.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}

_SCALARS = {int: numba.int64, float: numba.float64, bool: numba.boolean}

_compiling = threading.RLock()
if hasattr(os, "register_at_fork"):
    # A child forked in mid-compile would inherit Numba's locks, held by a thread that it lacks.
    os.register_at_fork(
        before=_compiling.acquire,
        after_in_parent=_compiling.release,
        after_in_child=_compiling.release,
    )


class JitDisabled(RuntimeError):
    """Numba has been told not to compile."""


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Make `function` an entry point that is compiled on first use and releases the GIL.

    Array arguments must be C-contiguous. They are read-only unless annotated `Output`, so a
    read-only input compiles nothing new. `function` may close over plain values and helpers,
    which become compile-time constants.
    """
    compiled: dict[tuple[Any, ...], Callable[..., Any]] = {}
    kinds = [parameter.annotation for parameter in inspect.signature(function).parameters.values()]
    arrays = [position for position, kind in enumerate(kinds) if kind not in _SCALARS]

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        key = tuple([arguments[position].dtype for position in arrays])
        if (dispatcher := compiled.get(key)) is None:
            with _compiling:
                dispatcher = compiled[key] = compiled.get(key) or _compile(function, arguments)
        return dispatcher(*arguments)

    return call


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """Let kernels call `function`, which is inlined into them."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)


def lean_helper[Function: Callable[..., Any]](function: Function) -> Function:
    """A `helper` that counts no references to its arrays, which takes atomic operations each call.

    It may index them, but must not allocate, slice, reshape or return an array.
    """
    return register_jitable(forceinline=True, _nrt=False, **_OPTIONS)(function)


def _compile(function: Any, arguments: tuple[Any, ...]) -> Callable[..., Any]:
    if numba.config.DISABLE_JIT:
        raise JitDisabled(
            "fastex cannot run with NUMBA_DISABLE_JIT=1, because its kernels have no Python form: "
            "unset that variable, or set it to 0"
        )
    parameters = inspect.signature(function).parameters.values()
    signature = tuple(map(_numba_type, parameters, arguments, strict=True))
    constants = [cell.cell_contents for cell in function.__closure__ or ()]
    constants = [getattr(constant, "__name__", constant) for constant in constants]
    digest = hashlib.sha256(repr((_build_digest(), signature, constants)).encode()).hexdigest()

    twin = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    twin.__qualname__ = f"{function.__name__}_{digest[:16]}"
    dispatcher = numba.njit(twin, nogil=True, **_OPTIONS)
    with suppress(RuntimeError, OSError):  # No cache folder is writable.
        dispatcher._cache = ForgivingCache(twin)
    dispatcher.compile(signature)
    dispatcher.disable_compile()
    return dispatcher


def _numba_type(parameter: inspect.Parameter, value: Any) -> Any:
    if isinstance(value, np.ndarray):
        readonly = parameter.annotation is not Output
        return numba.types.Array(numba.from_dtype(value.dtype), value.ndim, "C", readonly=readonly)
    return _SCALARS[parameter.annotation]


@functools.cache
def _build_digest() -> str:
    settings = (numba.config.CPU_NAME, CPU_FEATURES, numba.config.BOUNDSCHECK, numba.__version__)
    digest = hashlib.sha256(repr(settings).encode())
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()
