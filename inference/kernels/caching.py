"""The kernels' cache on disk. It only saves time, so no fault of it may stop a fit."""

import pickle
import warnings
import zlib
from contextlib import suppress
from functools import cache
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

from crosstopic.corpus import CrosstopicWarning


class KernelCache(FunctionCache):  # type: ignore[misc]
    """Numba's cache, where a damaged file counts as missing and a failed save as a warning."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file: Any = _CheckedFiles(self._cache_file)

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        # The name tells closures apart. Numba's digest of their kernels differs in each process.
        return signature, codegen.magic_tuple()

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Return the compiled function, or None if it must be compiled."""
        try:
            return super().load_overload(signature, context)
        except Exception:  # a damaged pickle can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Keep a compiled function, if the disk allows."""
        try:
            super().save_overload(signature, compiled)
        except Exception as error:  # saving reads the index, which may still be damaged
            _warn_once(self.cache_path, getattr(error, "strerror", None) or "the cache is damaged")


class _CheckedFiles:
    """Labels each entry, since LLVM runs whatever it is given.

    Numba writes its index first, so after a failed save that can name another entry's file.
    """

    def __init__(self, files: Any) -> None:
        self._files, self.flush = files, files.flush

    def save(self, key: Any, entry: Any) -> None:
        content = dumps(entry)
        self._files.save(key, (_label(key, content), content))

    def load(self, key: Any) -> Any:
        label, content = self._files.load(key) or (None, b"")
        return pickle.loads(content) if label == _label(key, content) else None


def _label(key: Any, content: bytes) -> tuple[Any, ...]:
    return numba.__version__, key, zlib.crc32(content)


@cache
def _warn_once(folder: str, cause: str) -> None:
    warnings.warn(
        f"{folder}: compiled code cannot be kept here ({cause}), so each run compiles it anew; "
        "make room, or set NUMBA_CACHE_DIR to another folder",
        CrosstopicWarning,
        stacklevel=1,
    )
