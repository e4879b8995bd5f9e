"""The container of a saved fit: one ZIP file of JSON and NumPy arrays, and never a pickle."""

import json
import math
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from crosstopic.corpus import CrosstopicError
from crosstopic.corpus.internal import StrPath, paged, replacing, set_aside
from crosstopic.inference.arrays.checks import usable_bytes

_MANIFEST = "manifest.json"
_PIECE = 2**22
Arrays = Mapping[str, NDArray[Any]]


def write_archive(
    path: StrPath, manifest: Mapping[str, Any], arrays: Arrays, like: Path | None = None
) -> None:
    """Write an archive. If that fails, a file that was at ``path`` stays whole."""
    with (
        replacing(path, like=like) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.writestr(_MANIFEST, json.dumps(manifest))
        for name, values in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                if isinstance(values, list):
                    _write_rows(member, values, (len(values), len(values[0])))
                elif values.ndim == 1 and not values.dtype.hasobject:
                    _write_rows(member, [values], values.shape)
                else:
                    np.lib.format.write_array(member, values, version=(1, 0), allow_pickle=False)


def _write_rows(member: IO[bytes], rows: list[NDArray[Any]], shape: tuple[int, ...]) -> None:
    """Write flat arrays as one, a piece at a time."""
    dtype = np.result_type(*rows)
    header = {"descr": dtype.str, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(member, header)
    for row in rows:
        for some in paged(row):
            member.write(np.ascontiguousarray(row[some], dtype).data)


def read_manifest(archive: zipfile.ZipFile) -> Any:
    """Return an archive's JSON, after checking that all of the archive fits into memory."""
    size = sum(member.file_size for member in archive.infolist())
    if size > usable_bytes():
        raise CrosstopicError(f"it unpacks to {size / 1e9:,.1f} GB, more than the free memory")
    return json.loads(archive.read(_MANIFEST))


def read_arrays(archive: zipfile.ZipFile, but: tuple[str, ...] = ()) -> dict[str, NDArray[Any]]:
    """Return the arrays outside some folders. Each must be numeric, and of its header's size."""
    arrays = {}
    for member in archive.infolist():
        if member.filename == _MANIFEST or member.filename.startswith(but):
            continue
        with archive.open(member) as file:
            np.lib.format.read_magic(file)
            shape, by_column, dtype = np.lib.format.read_array_header_1_0(file)
            data = bytearray()  # which an array can keep, unlike bytes
            while piece := file.read(_PIECE):  # to the end, so that the checksum is compared
                data += piece
        if dtype.kind not in "biuf" or math.prod(shape) * dtype.itemsize != len(data):
            raise CrosstopicError(f"{member.filename} is not a whole numeric array")
        values = np.frombuffer(data, dtype).reshape(shape, order="F" if by_column else "C")
        native = values.astype(dtype.newbyteorder("="), "C", copy=False)
        arrays[member.filename.removesuffix(".npy")] = set_aside(native)
    return arrays
