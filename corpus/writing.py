"""Write a file whole or not at all. Every layer writes through `replacing`."""

import glob
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from crosstopic.corpus.errors import CrosstopicError
from crosstopic.corpus.files import StrPath


class WriteError(CrosstopicError, OSError):
    """A file could not be written."""


def check_writable(path: StrPath) -> None:
    """Refuse a place where no file can be written, before time is spent on its content."""
    target = Path(path)
    if target.exists() and not target.is_file():
        raise WriteError(f"{target}: this is not a plain file; give a file's name")
    if not target.parent.is_dir():
        raise WriteError(f"{target}: the folder {target.parent} does not exist")
    if not os.access(target.parent, os.W_OK):
        raise WriteError(f"{target}: the folder {target.parent} cannot be written to")


@contextmanager
def replacing(path: StrPath) -> Iterator[IO[bytes]]:
    """Yield a new file that takes the place of ``path`` only once it is whole and on disk."""
    check_writable(path)
    target = Path(path).resolve()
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


def remove_partials(path: StrPath) -> None:
    """Delete what `replacing` left beside ``path`` when a process was killed."""
    target = Path(path).resolve()
    pattern = f".{glob.escape(target.name[:100])}.{'[0-9a-f]' * 8}.partial"
    for partial in target.parent.glob(pattern):
        partial.unlink(missing_ok=True)
