"""Reserve a file for a result: no other run may write it meanwhile, and this one never reads it."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from crosstopic.corpus.errors import CrosstopicError

_RESERVED: ContextVar[tuple[Path, ...]] = ContextVar("reserved", default=())


@contextmanager
def reserved(path: str | os.PathLike[str]) -> Iterator[None]:
    """Hold a file for this thread, which may reserve it again. A killed process holds nothing."""
    target, held = Path(path).resolve(), _RESERVED.get()
    if target in held:
        yield
        return
    with _locked(target.with_name(f".{target.name[:100]}.lock"), path):
        token = _RESERVED.set((*held, target))
        try:
            yield
        finally:
            _RESERVED.reset(token)


def check_not_reserved(path: str | os.PathLike[str]) -> None:
    """Refuse to read what the result will replace.

    Only the readers know all inputs: a folder's files, or the vocabulary beside a matrix.
    """
    for target in _RESERVED.get():
        with suppress(OSError):
            if target.samefile(path):
                raise CrosstopicError(f"{path}: this is also an input, so it is never replaced")


@contextmanager
def _locked(lock: Path, owner: object) -> Iterator[None]:
    try:
        descriptor = _acquire(lock)
    except BlockingIOError:
        raise CrosstopicError(
            f"{owner}: another run is writing this file; wait for it, or choose another name"
        ) from None
    except OSError:  # such as a full disk, which the write itself will report
        descriptor = None
    try:
        yield
    finally:
        if descriptor is not None:
            with suppress(OSError):
                lock.unlink()
            os.close(descriptor)


def _acquire(lock: Path) -> int | None:
    """Return the descriptor of a locked file, or None where the system has no such locks."""
    if sys.platform == "win32":
        return None
    import fcntl

    while True:
        descriptor = os.open(lock, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(descriptor)
            raise
        except OSError:  # some network file systems
            return descriptor
        with suppress(FileNotFoundError):  # The last holder may have deleted it since we opened it.
            if os.path.samestat(os.fstat(descriptor), lock.stat()):
                return descriptor
        os.close(descriptor)
