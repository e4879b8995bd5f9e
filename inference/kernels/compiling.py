"""How the kernels are compiled and cached."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])

# Numba notices a change only in the file of the function that it caches, not in the files of the
# functions that it inlines. A digest of all kernels in the cache's name rules out stale code.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_DIGEST = hashlib.sha256(_SOURCES).hexdigest()[:12]


def inlined(function: Function) -> Function:
    """Compile a step of a hot loop. It may not allocate: references are not counted."""
    compiler = njit(
        error_model="numpy",
        forceinline=True,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        _nrt=False,
    )
    return cast(Function, compiler(function))


def kernel(function: Function, name: str = "") -> Function:
    """Compile a function that Python calls: cached on disk, and run without the GIL.

    Closures of one function need a ``name`` each, so that each has a cache file of its own.
    """
    function.__qualname__ = f"{function.__name__}{name}_{_DIGEST}"
    options = {"error_model": "numpy", "nogil": True, "no_cfunc_wrapper": True, "_nrt": False}
    try:
        return cast(Function, njit(cache=True, **options)(function))
    except RuntimeError:  # no writable folder for the cache
        return cast(Function, njit(**options)(function))
