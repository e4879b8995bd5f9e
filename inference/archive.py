"""The container of a saved fit: one ZIP file of JSON and NumPy arrays, and never a pickle."""

import glob
import json
import math
import os
import secrets
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from crosstopic.corpus.errors import CrosstopicError
from crosstopic.inference.memory import usable_bytes

_MANIFEST = "manifest.json"
Arrays = Mapping[str, NDArray[Any]]


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Yield a new file that takes the place of ``path`` only once it is whole and on disk."""
    path = path.resolve()
    partial = path.with_name(f".{path.name[:100]}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def remove_partials(path: Path) -> None:
    """Delete what `replacing` left beside ``path`` when a process was killed."""
    path = path.resolve()
    for partial in path.parent.glob(f".{glob.escape(path.name[:100])}.{'[0-9a-f]' * 8}.partial"):
        partial.unlink(missing_ok=True)


def write_archive(path: Path, manifest: Mapping[str, Any], arrays: Arrays) -> None:
    """Write an archive. If that fails, a file that was at ``path`` stays whole."""
    try:
        with (
            replacing(path) as file,
            zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        ):
            archive.writestr(_MANIFEST, json.dumps(manifest))
            for name, values in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, values, version=(1, 0), allow_pickle=False)
    except OSError as error:
        raise SaveError(
            f"{path}: could not save the fit ({error.strerror or error}); any earlier file is whole"
        ) from error


class SaveError(CrosstopicError, OSError):
    """A fit could not be written."""


def read_manifest(archive: zipfile.ZipFile) -> Any:
    """Return an archive's JSON, after checking that all of the archive fits into memory."""
    size = sum(member.file_size for member in archive.infolist())
    if size > usable_bytes():
        raise CrosstopicError(f"it unpacks to {size / 1e9:,.1f} GB, more than the free memory")
    return json.loads(archive.read(_MANIFEST))


def read_arrays(archive: zipfile.ZipFile) -> dict[str, NDArray[Any]]:
    """Return an archive's arrays. Each must be numeric, and as large as its header says."""
    arrays = {}
    for member in archive.infolist():
        if member.filename == _MANIFEST:
            continue
        with archive.open(member) as file:
            np.lib.format.read_magic(file)
            shape, by_column, dtype = np.lib.format.read_array_header_1_0(file)
            data = file.read()  # to the end, so that the checksum is compared
        if dtype.kind not in "biuf" or math.prod(shape) * dtype.itemsize != len(data):
            raise CrosstopicError(f"{member.filename} is not a whole numeric array")
        values = np.frombuffer(data, dtype).reshape(shape, order="F" if by_column else "C")
        arrays[member.filename.removesuffix(".npy")] = values.astype(dtype.newbyteorder("="), "C")
    return arrays
