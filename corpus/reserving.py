"""Reserve a file for a result: no other run may write it meanwhile, and this one never reads it."""

import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

import filelock

from crosstopic.corpus.errors import CrosstopicError

_RESERVED: ContextVar[tuple[Path, ...]] = ContextVar("reserved", default=())
_LONGEST_NAME = 200  # bytes; with an ending, a name must stay below the file system's 255


class BusyError(CrosstopicError):
    """Another thread or process is writing a file."""


def hidden_beside(target: Path, ending: str) -> Path:
    """Name a hidden file that belongs to ``target``."""
    name, raw = target.name, os.fsencode(target.name)
    if len(raw) > _LONGEST_NAME:
        name = f"{name[:40]}-{zlib.crc32(raw):08x}"
    return target.with_name(f".{name}.{ending}")


@contextmanager
def reserved(path: str | os.PathLike[str]) -> Iterator[None]:
    """Hold a file for this thread, which may reserve it again. A killed process holds nothing."""
    target, held = Path(path).resolve(), _RESERVED.get()
    if target in held:
        yield
        return
    with _locked(hidden_beside(target, "lock"), path):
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
def _locked(file: Path, owner: object) -> Iterator[None]:
    lock = filelock.FileLock(file)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise BusyError(
            f"{owner}: another run is writing this file; wait for it, or choose another name"
        ) from None
    except OSError:  # a file system without locks, or a full one, which the write will report
        pass
    try:
        yield
    finally:
        if lock.is_locked:
            with suppress(OSError):
                file.unlink()  # before the release: filelock never takes a deleted file
            lock.release()
