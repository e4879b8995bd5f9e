"""How the kernels are compiled, and their cache on disk, no fault of which may stop a fit."""

import gc
import hashlib
import inspect
import pickle
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import binding as llvm
from numba import njit, types
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.serialize import dumps
from numpy.typing import NDArray

from crosstopic.corpus import CrosstopicWarning

Function = TypeVar("Function", bound=Callable[..., Any])
Array = NDArray[Any]


class _KernelLibrary(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        """Only put variables into registers. The rest is done once, with all steps inlined."""
        module.data_layout = self._codegen._data_layout
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, self._codegen._pass_builder())


class _StepLibrary(_KernelLibrary):
    """A step is only ever inlined, so it needs neither optimising nor machine code of its own."""

    _final_module: Any

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        whole = self._shared_module = self._final_module
        for function in whole.functions:
            if not function.is_declaration and function.linkage == llvm.Linkage.external:
                function.linkage = "linkonce_odr"
        # Numba writes to a function's environment, so that much must be loaded.
        environments = (str(each) for each in whole.global_variables if "NumbaEnv" in each.name)
        self._final_module = llvm.parse_assembly("\n".join(environments))
        self._final_module.name = whole.name
        super()._finalize_final_module()


class _Compiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        """Compile without the cycle collector, which would walk all of JAX again and again."""
        library = _StepLibrary if self.state.flags.forceinline else _KernelLibrary
        self.state.library = library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        collects = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if collects:
                gc.enable()


# Counting references would cost more than a token does, so compiled code may not allocate.
_OPTIONS = {
    "_nrt": False,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "pipeline_class": _Compiler,
}
_INLINED = {"forceinline": True, "no_cpython_wrapper": True}


def inlined(function: Function) -> Function:
    """Compile a step of a hot loop, to become part of each function that calls it.

    Numba would compile it anew for each constant and each width of whole numbers. So it takes them
    all in 64 bits, and signed unless they have that many already.
    """
    step = njit(**_OPTIONS, **_INLINED)(function)
    template_for = step.get_call_template
    step.get_call_template = lambda given, named: template_for(tuple(map(_widened, given)), named)
    return cast(Function, step)


def _widened(kind: Any) -> Any:
    kind = types.unliteral(kind)
    return types.int64 if isinstance(kind, types.Integer) and kind.bitwidth < 64 else kind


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


class _FirstCompilation(event.Listener):  # type: ignore[misc]
    def __init__(self, tell: Callable[[], None]) -> None:
        self._untold = [tell]

    def on_start(self, _: event.Event) -> None:
        while self._untold:  # Numba compiles under a lock, so no other thread is here
            self._untold.pop()()

    def on_end(self, _: event.Event) -> None:
        pass


@contextmanager
def on_compiling(tell: Callable[[], None]) -> Iterator[None]:
    """Call ``tell`` once, before the first kernel that is not in the cache is compiled."""
    with event.install_listener("numba:compile", _FirstCompilation(tell)):
        yield
