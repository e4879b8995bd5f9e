"""Output files, each written whole or not at all, and by one run at a time."""

import glob
import gzip
import io
import os
import secrets
import shutil
import stat
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO, Any, TextIO

from crosstopic.corpus.errors import CrosstopicError
from crosstopic.corpus.files import RESERVED, StrPath

_LONGEST_NAME = 200  # bytes; with an ending, a name must stay below the file system's 255


class WriteError(CrosstopicError, OSError):
    """A file could not be written."""


class BusyError(CrosstopicError):
    """Another thread or process is writing a file."""


def check_writable(path: StrPath, inputs: Iterable[Path] = ()) -> Path:
    """Refuse a place where no file can be written, before time is spent on its content."""
    target = Path(path)
    if target.exists() and not target.is_file():
        raise WriteError(f"{target}: this is not a plain file; give a file's name")
    if target.exists() and any(each.exists() and each.samefile(target) for each in inputs):
        raise WriteError(f"{target}: this is also an input, so it is never replaced")
    if target.exists() and _is_read_only(target):
        raise WriteError(f"{target}: this file is read-only, so it is never replaced")
    if not target.parent.is_dir():
        raise WriteError(f"{target}: the folder {target.parent} does not exist")
    if not os.access(target.parent, os.W_OK):
        raise WriteError(f"{target}: the folder {target.parent} cannot be written to")
    return target


def make_folder(path: StrPath) -> Path:
    """Make a folder if it is not there, and refuse one that cannot be written to."""
    folder = Path(path)
    if folder.exists() and not folder.is_dir():
        raise WriteError(f"{folder}: this is not a folder; give a folder's name")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise WriteError(f"{folder}: the folder could not be made ({error.strerror})") from error
    if not os.access(folder, os.W_OK):
        raise WriteError(f"{folder}: the folder cannot be written to")
    return folder


@contextmanager
def reserved(path: StrPath) -> Iterator[None]:
    """Hold a file for a result: no other run may write it meanwhile, and this one never reads it.

    The same thread may reserve it again. A killed process holds nothing.
    """
    target, held = Path(path).resolve(), RESERVED.get()
    if target in held:
        yield
        return
    with _locked(_hidden_beside(target, "lock"), path):
        token = RESERVED.set((*held, target))
        try:
            yield
        finally:
            RESERVED.reset(token)


@contextmanager
def replacing(path: StrPath, *, like: Path | None = None) -> Iterator[IO[bytes]]:
    """Yield a new file that takes the place of ``path`` only once it is whole and on disk.

    From its first byte it has the permissions of the file that it replaces, or of ``like``.
    """
    target = check_writable(path).resolve()
    with _partial_of(path) as partial:
        with _created(partial, like or target) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)


@contextmanager
def replacing_together(folder: Path, names: Sequence[str]) -> Iterator[Path]:
    """Yield an empty folder, whose files then replace those ``names`` in ``folder``: all or none.

    The file of a name that was not written is deleted. The first name stands for all in the lock.
    """
    targets = [check_writable(folder / name) for name in names]
    with _partial_of(targets[0]) as partial:
        new, old = partial / "new", partial / "old"
        for each in (partial, new, old):
            each.mkdir(0o700)
        yield new
        earlier = [target for target in targets if target.exists()]
        written = [new / name for name in names if (new / name).exists()]
        for file in written:
            with file.open("r+b") as opened:
                os.fsync(opened.fileno())
            if earlier:
                target = folder / file.name
                _copy_permissions(target if target.exists() else earlier[0], file)
        # All the old go before any new one comes, so that even a kill leaves no mixture.
        moves = [(target, old / target.name) for target in earlier]
        _move_all(moves + [(file, folder / file.name) for file in written])


@contextmanager
def writing(path: StrPath, *, packed: bool = False) -> Iterator[TextIO]:
    """Do as `replacing` with UTF-8 text. It is gzipped if ``packed``, or if named ``.gz``."""
    packed = packed or Path(path).suffix == ".gz"
    with replacing(path) as file:
        opened: Any = gzip.GzipFile("", "wb", 4, file, mtime=0) if packed else nullcontext(file)
        with opened as stream:
            text = io.TextIOWrapper(stream, "utf-8", "backslashreplace", newline="")
            yield text
            text.detach()


def _hidden_beside(target: Path, ending: str) -> Path:
    """Name a hidden file that belongs to ``target``."""
    name, raw = target.name, os.fsencode(target.name)
    if len(raw) > _LONGEST_NAME:
        name = f"{name[:40]}-{zlib.crc32(raw):08x}"
    return target.with_name(f".{name}.{ending}")


@contextmanager
def _locked(file: Path, owner: object) -> Iterator[None]:
    import filelock  # which loads asyncio, and commands that only read need neither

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


def _is_read_only(path: Path) -> bool:
    """Look at the mode too, since the superuser has access to anything."""
    is_writable = path.stat().st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH)
    return not (is_writable and os.access(path, os.W_OK))


@contextmanager
def _partial_of(path: StrPath) -> Iterator[Path]:
    """Reserve ``path``, clear away what a killed writer left, and yield a free name beside it."""
    stem = _hidden_beside(Path(path).resolve(), "")
    with reserved(path):
        for stale in stem.parent.glob(f"{glob.escape(stem.name)}{'[0-9a-f]' * 8}.partial"):
            _remove(stale)
        partial = stem.with_name(f"{stem.name}{secrets.token_hex(4)}.partial")
        try:
            yield partial
        except OSError as error:
            cause = error.strerror or error
            raise WriteError(
                f"{path}: could not be written ({cause}); any earlier file is whole"
            ) from error
        finally:
            _remove(partial)


def _remove(path: Path) -> None:
    with suppress(OSError):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


@contextmanager
def _created(path: Path, like: Path) -> Iterator[IO[bytes]]:
    mode = 0o600 if like.exists() else 0o666
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        if like.exists():
            _copy_permissions(like, path)
        yield file


def _copy_permissions(source: Path, destination: Path) -> None:
    """Copy the owner, group, mode and access list, as far as we and the file system may."""
    found = source.stat()
    if hasattr(os, "chown"):
        for user, group in ((-1, found.st_gid), (found.st_uid, -1)):
            with suppress(OSError):
                os.chown(destination, user, group)
    with suppress(OSError):
        shutil.copystat(source, destination)
        os.utime(destination)
        if destination.stat().st_gid != found.st_gid:  # Our group must not gain the other's rights.
            destination.chmod(found.st_mode & ~stat.S_IRWXG)


def _move_all(moves: Sequence[tuple[Path, Path]]) -> None:
    """Rename files, and put them all back on a failure or Ctrl-C."""

    def move_back(source: Path, destination: Path) -> None:
        if os.path.lexists(destination):
            destination.replace(source)

    with ExitStack() as undo:
        for source, destination in moves:
            undo.callback(move_back, source, destination)
            source.replace(destination)
        undo.pop_all()
