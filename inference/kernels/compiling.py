"""How the kernels are compiled and cached."""

import hashlib
import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit
from numpy.typing import NDArray

from crosstopic.inference.kernels.caching import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])
Array = NDArray[Any]

# Counting references would cost more than a token does, so compiled code may not allocate.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_INLINED = {"forceinline": True, "no_cpython_wrapper": True}


def inlined(function: Function) -> Function:
    """Compile a step of a hot loop, to become part of each function that calls it."""
    return cast(Function, njit(**_OPTIONS, **_INLINED)(function))


def inlined_and_cached(function: Function, name: str = "") -> Function:
    """Also cache a step that every sweep calls, so that a new sweep compiles in a second."""
    return _cached(function, name, _INLINED)


def kernel(function: Function, name: str = "") -> Function:
    """Compile and cache a function that Python calls, and that runs without the GIL.

    Closures of one function need a ``name`` each, so that each has a cache file of its own.
    """
    return _cached(function, name, {"nogil": True})


@cache
def source_digest(*folders: Path) -> str:
    """Return a digest of all modules in and below some folders."""
    paths = sorted({path for folder in folders for path in folder.rglob("*.py")})
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:12]


def _cached(function: Function, name: str, options: dict[str, bool]) -> Function:
    # Numba notices a change only in the file of the function that it caches, not in the files of
    # those that it inlines. They lie in its own folder or in this one.
    digest = source_digest(Path(__file__).parent, Path(inspect.getfile(function)).parent)
    function.__qualname__ = f"{function.__name__}{name}_{digest}"
    compiled = njit(**_OPTIONS, **options)(function)
    with suppress(RuntimeError, OSError):  # no writable folder for the cache
        compiled._cache = KernelCache(function)
    return cast(Function, compiled)
