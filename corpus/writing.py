"""Write a file whole or not at all. Every layer writes through `replacing`."""

import glob
import gzip
import io
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any, TextIO

from crosstopic.corpus.errors import CrosstopicError
from crosstopic.corpus.files import StrPath


class WriteError(CrosstopicError, OSError):
    """A file could not be written."""


def check_writable(path: StrPath, inputs: Iterable[Path] = ()) -> Path:
    """Refuse a place where no file can be written, before time is spent on its content."""
    target = Path(path)
    if target.exists() and not target.is_file():
        raise WriteError(f"{target}: this is not a plain file; give a file's name")
    if target.exists() and any(each.exists() and each.samefile(target) for each in inputs):
        raise WriteError(f"{target}: this is also an input, so it is never replaced")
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
def replacing(path: StrPath) -> Iterator[IO[bytes]]:
    """Yield a new file that takes the place of ``path`` only once it is whole and on disk."""
    target = check_writable(path).resolve()
    partial = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise WriteError(
            f"{path}: could not be written ({error.strerror or error}); any earlier file is whole"
        ) from error
    finally:
        partial.unlink(missing_ok=True)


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


def remove_partials(path: StrPath) -> None:
    """Delete what `replacing` left beside ``path`` when a process was killed."""
    target = Path(path).resolve()
    pattern = f".{glob.escape(target.name[:100])}.{'[0-9a-f]' * 8}.partial"
    for partial in target.parent.glob(pattern):
        partial.unlink(missing_ok=True)
