"""The files that a run read: their checksums, and names that hold on another machine."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import NamedTuple

from crosstopic.corpus.documents.paths import meaningful_parts


class Input(NamedTuple):
    """A file or a folder. Its ``role`` is the option that named it, such as ``lexicon``."""

    role: str
    name: str
    sha256: str  # empty for a pipe, which can be read only once


def portable_names(paths: Iterable[Path]) -> dict[Path, str]:
    """Name files without their folders, but for those that give a language or a split.

    Files of the same name keep as many folders as tell them apart.
    """
    whole = {path: Path(os.path.abspath(path)) for path in paths}  # noqa: PTH100 (keeps links)
    names = {}
    for path, own in whole.items():
        size, others = meaningful_parts(own), set(whole.values()) - {own}
        while any(other.parts[-size:] == own.parts[-size:] for other in others):
            size += 1
        names[path] = str(PurePosixPath(*own.parts[-size:]))
    return names


def without_folders(name: str) -> str:
    """Cut an absolute path of any system to its last part, and leave any other name as it is."""
    path = PureWindowsPath(name)  # which takes both kinds of slash
    return path.name if path.anchor else name


def companions(names: Mapping[Path, str], opened: Iterable[Path]) -> tuple[Input, ...]:
    """Return the files that were read from beside named ones, such as a dictionary's index."""
    folders = {path.parent: PurePosixPath(name).parent for path, name in names.items()}
    return tuple(
        Input("companion of another file", str(folders[path.parent] / path.name), checksum(path))
        for path in opened
        if path not in names and path.parent in folders
    )


def checksum(path: Path) -> str:
    """Return the SHA-256 of a file, or for a folder that of ``sha256sum``'s lines on its files."""
    if path.is_dir():
        names = sorted(each.relative_to(path).as_posix() for each in path.rglob("*"))
        lines = (f"{checksum(path / name)}  {name}\n" for name in names if (path / name).is_file())
        return hashlib.sha256(os.fsencode("".join(lines))).hexdigest()
    if not (path.is_file() and os.access(path, os.R_OK)):
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
