"""A cache of compiled kernels whose faults cost a compile, and nothing more."""

import hashlib
import pickle
from contextlib import suppress
from typing import Any

from numba.core import caching, serialize


class _SealedCode(caching.CompileResultCacheImpl):
    """Machine code with its digest, since loading damaged code would crash the process."""

    def reduce(self, result: Any) -> tuple[bytes, bytes]:
        data = serialize.dumps(super().reduce(result))
        return hashlib.sha256(data).digest(), data

    def rebuild(self, context: Any, sealed: tuple[bytes, bytes]) -> Any:
        digest, data = sealed
        if hashlib.sha256(data).digest() != digest:
            raise ValueError("the cached kernel is damaged")
        return super().rebuild(context, pickle.loads(data))


class ForgivingCache(caching.FunctionCache):
    _impl_class = _SealedCode

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # Unpickling a damaged file may raise anything.
            with suppress(OSError):
                self.flush()  # So that what is compiled next takes its place.
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(Exception):  # The disk is full or read-only, or a damaged index could not go.
            super().save_overload(signature, result)
