"""Calls as Python source that repeats them, with the files that they read.

An argument that cannot be written, such as a function, becomes a variable of its own name.
"""

import dataclasses
import hashlib
import json
import math
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from crosstopic.corpus.provenance.inputs import Input, checksum, companions, portable_names

_Made = TypeVar("_Made")
_MAY_NAME_FILES = ("stop_words", "extra_stop_words", "phrases", "vocabulary", "table")
_ORIGIN = "crosstopic origin"
_MOST_NUMBERS = 10_000
_ROWS_AT_ONCE = 2_000


class Source(NamedTuple):
    """An expression, and the files that it reads."""

    text: str
    inputs: tuple[Input, ...] = ()


class _UnwritableError(Exception):
    pass


def call_of(function: str, *arguments: Source, **options: Any) -> Source:
    """Write a call."""
    named = {name: source_of(name, value) for name, value in options.items()}
    keywords = (each._replace(text=f"{name}={each.text}") for name, each in named.items())
    return _joined(f"{function}(", [*arguments, *keywords], ")")


def source_of(name: str, value: Any) -> Source:
    """Write the argument ``name``."""
    if isinstance(value, pd.DataFrame):
        return _of_frame(name, value)
    try:
        return _written(name, value)
    except _UnwritableError:
        return Source(name)


def files_of(role: str, paths: Iterable[Any], opened: Iterable[Path] = ()) -> list[Source]:
    """Write each of some paths. The last also gets their `companions` among the ``opened``."""
    files = [Path(os.path.expanduser(path)) for path in paths]  # noqa: PTH111 (Path's can raise)
    names = portable_names(files)
    *most, last = (
        Source(repr(names[own]), (Input(role, names[own], checksum(own)),)) for own in files
    )
    return [*most, last._replace(inputs=last.inputs + companions(names, opened))]


def changed_fields(settings: Any) -> dict[str, Any]:
    """Return the fields of a dataclass that do not have their defaults."""
    changed = {}
    for field in dataclasses.fields(settings):
        value, default = getattr(settings, field.name), field.default
        if field.init and not (type(value) is type(default) and value == default):
            changed[field.name] = value
    return changed


def made_by(made: _Made, call: Source) -> _Made:
    """Let an object remember the call that made it, for `source_of`."""
    if isinstance(made, pd.DataFrame):
        # A string, since pandas copies the attrs into every part of a table.
        made.attrs[_ORIGIN] = json.dumps([*call, _digest(made)])
    else:
        vars(made)["_origin"] = call
    return made


def _of_frame(name: str, frame: pd.DataFrame) -> Source:
    """Write the call that read a table, unless the table has been changed since."""
    if _ORIGIN not in frame.attrs:
        return Source(name)
    text, inputs, digest = json.loads(frame.attrs[_ORIGIN])
    return Source(text if digest == _digest(frame) else name, tuple(map(Input._make, inputs)))


def _digest(frame: pd.DataFrame) -> str:
    digest = hashlib.sha256()
    for name, column in frame.items():
        for start in range(0, len(column), _ROWS_AT_ONCE):
            values = column.array[start : start + _ROWS_AT_ONCE].tolist()
            quick = [each.tobytes() if isinstance(each, np.ndarray) else each for each in values]
            digest.update(repr((name, quick)).encode())
    return digest.hexdigest()


def _written(name: str, value: Any) -> Source:
    if isinstance(origin := getattr(value, "_origin", value), Source):
        return origin
    if isinstance(value, os.PathLike):
        return call_of("Path", *files_of(name, [value]))
    if isinstance(value, str) and name in _MAY_NAME_FILES and os.path.isfile(value):  # noqa: PTH113
        return files_of(name, [value])[0]
    library = type(value).__module__.split(".")
    if library[:2] == ["crosstopic", "models"] and dataclasses.is_dataclass(value):
        return call_of(type(value).__name__, **changed_fields(value))
    if library[:2] == ["numpyro", "distributions"] and value.arg_constraints:
        parameters = {key: np.asarray(getattr(value, key)) for key in value.arg_constraints}
        return call_of(f"distributions.{type(value).__name__}", **parameters)
    return _literal(name, value)


def _literal(name: str, value: Any) -> Source:
    if isinstance(value, np.generic | np.ndarray) and value.dtype.kind in "iufU":
        if value.size > _MOST_NUMBERS:
            raise _UnwritableError
        value = value.tolist()
    if isinstance(value, Mapping):
        keys, items = (_written("", key).text for key in value), value.values()
        pairs = zip(keys, (_written(name, each) for each in items), strict=True)
        return _joined("{", [own._replace(text=f"{key}: {own.text}") for key, own in pairs], "}")
    if isinstance(value, list | tuple | range | set | frozenset):
        ordered = sorted(value, key=str) if isinstance(value, set | frozenset) else value
        # In a list, a string is a word even if a file has that name.
        parts = [_written("" if isinstance(each, str) else name, each) for each in ordered]
        return _joined("[", parts, "]")
    if isinstance(value, float) and not math.isfinite(value):
        return Source(f"float('{value}')")
    if type(value) in (type(None), bool, float, str) or (type(value) is int and abs(value) < 1e99):
        return Source(repr(value))
    raise _UnwritableError


def _joined(opening: str, parts: list[Source], closing: str) -> Source:
    inputs = dict.fromkeys(own for part in parts for own in part.inputs)
    return Source(opening + ", ".join(part.text for part in parts) + closing, tuple(inputs))
