"""How the kernels are compiled and cached."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit

from crosstopic.inference.kernels.arrays import LARGEST_BATCH, Variant

Function = TypeVar("Function", bound=Callable[..., Any])

# Numba notices a change only in the file of the function that it caches, not in the files of the
# functions that it inlines. A digest of all kernels in the cache's name rules out stale code.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_DIGEST = hashlib.sha256(_SOURCES).hexdigest()[:12]

# Counting references would cost more than a token does, so compiled code may not allocate.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_INLINED = {"forceinline": True, "no_cpython_wrapper": True}


def inlined(function: Function) -> Function:
    """Compile a step of a hot loop, to become part of each function that calls it."""
    return cast(Function, njit(**_OPTIONS, **_INLINED)(function))


def in_each_chain(function: Callable[..., None]) -> Callable[..., None]:
    """Compile a step to be taken by each chain of a batch, which is its last argument.

    The calls are written out to make each chain's offsets constants.
    """
    assert LARGEST_BATCH == 5
    step = inlined(function)

    def steps(variant: Variant, *arguments: Any) -> None:
        step(variant, *arguments, 0)
        # Only screening has batches. Saying so spares compiling four copies of other kernels.
        if not (variant.screened and variant.flat and variant.plain) or variant.sparse:
            return
        if variant.chains > 1:
            step(variant, *arguments, 1)
        if variant.chains > 2:
            step(variant, *arguments, 2)
        if variant.chains > 3:
            step(variant, *arguments, 3)
        if variant.chains > 4:
            step(variant, *arguments, 4)

    steps.__qualname__, steps.__doc__ = f"{function.__name__}_in_each_chain", function.__doc__
    return inlined(steps)


def inlined_and_cached(function: Function) -> Function:
    """Also cache a step that every variant calls, so that a new variant compiles in a second.

    It must have one signature: processes that cache several at once can mix up their files.
    """
    return _cached(function, "", _INLINED)


def kernel(function: Function, name: str = "") -> Function:
    """Compile and cache a function that Python calls, and that runs without the GIL.

    Closures of one function need a ``name`` each, so that each has a cache file of its own.
    """
    return _cached(function, name, {"nogil": True})


def _cached(function: Function, name: str, options: dict[str, bool]) -> Function:
    function.__qualname__ = f"{function.__name__}{name}_{_DIGEST}"
    try:
        return cast(Function, njit(cache=True, **_OPTIONS, **options)(function))
    except RuntimeError:  # no writable folder for the cache
        return cast(Function, njit(**_OPTIONS, **options)(function))
