"""A bounded memory of costly results, keyed on the content of arrays."""

import hashlib
import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from numpy.typing import NDArray

Result = TypeVar("Result")


class Memo(Generic[Result]):
    """Keeps the ``size`` results most recently used. Safe to share between threads."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._results: dict[bytes, Result] = {}
        self._lock = threading.Lock()

    def get(self, compute: Callable[[], Result], *inputs: NDArray[Any]) -> Result:
        """``compute()``, which must depend on nothing but the ``inputs``."""
        digest = hashlib.sha256()
        for array in inputs:
            digest.update(repr((array.shape, array.dtype.str)).encode())
            digest.update(array.tobytes())
        key = digest.digest()
        with self._lock:
            result = self._results.pop(key, None)
        if result is None:
            result = compute()
        with self._lock:
            self._results[key] = result
            if len(self._results) > self._size:
                del self._results[next(iter(self._results))]
        return result
