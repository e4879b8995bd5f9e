"""A DataFrame's columns as JSON descriptions and flat numeric arrays, and back."""

import datetime
import itertools
import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from crosstopic.corpus.arrays import offsets_of
from crosstopic.corpus.text.vocabulary import number_words

Arrays: TypeAlias = dict[str, NDArray[Any]]

_TIMES: dict[str, Any] = {
    "timestamp": pd.Timestamp,
    "datetime": datetime.datetime,
    "date": datetime.date,
    "time": datetime.time,
}
_CONTAINERS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset}
_MISSING = {"NA": pd.NA, "NaT": pd.NaT}


def pack_column(column: pd.Series, key: str, arrays: Arrays) -> dict[str, Any]:
    """Add a column's data to ``arrays`` under names that start with ``key``, and describe it."""
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        arrays[key] = column.cat.codes.to_numpy(np.int32)
        categories = pack_column(pd.Series(dtype.categories), f"{key}_categories", arrays)
        return {"kind": "category", "categories": categories, "ordered": bool(dtype.ordered)}
    if isinstance(dtype, pd.DatetimeTZDtype) and _is_named(dtype):
        utc = pack_column(column.dt.tz_convert(None), key, arrays)
        return {"kind": "zoned", "utc": utc, "zone": str(dtype.tz)}
    if isinstance(dtype, np.dtype) and dtype.kind in "biufcmM":
        # As bytes, since not every file format has booleans, dates or half floats.
        little = dtype.newbyteorder("<")
        arrays[key] = np.ascontiguousarray(column.to_numpy(), little).view(np.uint8)
        return {"kind": "array", "dtype": little.str}
    name = str(dtype) if _is_named(dtype) else "object"
    cells = [value for value in column if value is not None] if dtype == "object" else None
    if cells is not None and all(map(_is_word_list, cells)):
        distinct, arrays[key], lengths = number_words(value or [] for value in column)
        arrays[f"{key}_lengths"] = np.where(column.isna(), -1, lengths)
        _pack_texts(distinct, f"{key}_words", arrays)
        return {"kind": "lists"}
    if isinstance(dtype, pd.StringDtype) or (cells and set(map(type, cells)) == {str}):
        _pack_texts(column, key, arrays)
        return {"kind": "text", "dtype": name}
    _pack_texts((json.dumps(to_json(value)) for value in column), key, arrays)
    return {"kind": "json", "dtype": name}


def unpack_column(description: Mapping[str, Any], key: str, arrays: Arrays) -> pd.Series:
    """Undo `pack_column`. Damage raises one of Python's own errors."""
    kind = description["kind"]
    if kind == "category":
        categories = unpack_column(description["categories"], f"{key}_categories", arrays)
        codes = stored(arrays, key, np.int32)
        return pd.Series(pd.Categorical.from_codes(codes, categories, description["ordered"]))
    if kind == "zoned":
        utc = unpack_column(description["utc"], key, arrays).dt.tz_localize("UTC")
        return utc.dt.tz_convert(description["zone"])
    if kind == "array":
        dtype = np.dtype(description["dtype"])
        if dtype.kind not in "biufcmM":
            raise ValueError(f"{key} has the type {dtype}")
        return pd.Series(stored(arrays, key, np.uint8).copy().view(dtype))
    if kind == "lists":
        words = np.array(_unpack_texts(f"{key}_words", arrays), object)
        codes = stored(arrays, key, np.int32)
        if len(codes) and codes.min() < 0:
            raise ValueError(f"{key} has a negative index")
        return pd.Series(_cut(words[codes], key, arrays, np.ndarray.tolist), dtype=object)
    if kind not in ("text", "json"):
        raise ValueError(f"{key} is of an unknown kind")
    values: list[Any] = _unpack_texts(key, arrays)
    if kind == "json":
        values = [from_json(json.loads(value)) for value in values]
    if description["dtype"] == "str":  # Only pandas 3 has this type; before, it spells out gaps.
        return pd.Series([*values, ""]).iloc[:-1]
    dtype = pd.api.types.pandas_dtype(description["dtype"])
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        raise ValueError(f"{key} has the type {dtype}")
    return pd.Series(values, dtype=object).astype(dtype)


def stored(arrays: Mapping[str, NDArray[Any]], key: str, dtype: type[np.generic]) -> NDArray[Any]:
    """Return a stored array, which must be flat and of the given type."""
    if key not in arrays:
        raise ValueError(f"the array {key} is missing")
    values = np.asarray(arrays[key])
    if values.dtype != dtype or values.ndim != 1:
        raise ValueError(f"{key} is not a flat array of {np.dtype(dtype)}")
    return values


def to_json(value: Any) -> Any:
    """Return a cell as JSON data, in which a one-entry object names a type that JSON lacks."""
    if isinstance(value, np.datetime64):
        value = pd.Timestamp(value)
    elif isinstance(value, np.ndarray | np.number | np.bool_):
        value = value.tolist()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list):
        return [to_json(item) for item in value]
    if isinstance(value, Mapping):
        return {"dict": [[to_json(name), to_json(item)] for name, item in value.items()]}
    for tag, missing in _MISSING.items():
        if value is missing:
            return {"missing": tag}
    for tag, kind in _CONTAINERS.items():
        if isinstance(value, kind):
            return {tag: [to_json(item) for item in value]}
    for tag, kind in _TIMES.items():
        if isinstance(value, kind):
            return {tag: value.isoformat()}
    return str(value)


def from_json(data: Any) -> Any:
    """Undo `to_json`."""
    if isinstance(data, list):
        return [from_json(item) for item in data]
    if not isinstance(data, dict):
        return data
    [(tag, content)] = data.items()
    if tag == "missing":
        return _MISSING[content]
    if tag == "timestamp":
        return pd.Timestamp(content)
    if tag in _TIMES:
        return _TIMES[tag].fromisoformat(content)
    return (dict if tag == "dict" else _CONTAINERS[tag])(from_json(content))


def _is_named(dtype: Any) -> bool:
    """Tell whether a type can be rebuilt from its name, and its cells from JSON or text."""
    if isinstance(dtype, pd.IntervalDtype | pd.ArrowDtype | pd.SparseDtype):
        return False
    try:
        pd.api.types.pandas_dtype(str(dtype))
    except TypeError:
        return False
    return True


def _is_word_list(value: object) -> bool:
    return isinstance(value, list) and set(map(type, value)) <= {str}


def _pack_texts(texts: Iterable[object], key: str, arrays: Arrays) -> None:
    data, lengths = bytearray(), []
    for text in texts:
        start = len(data)
        if isinstance(text, str):
            data += text.encode("utf-8", "surrogatepass")
        lengths.append(len(data) - start if isinstance(text, str) else -1)
    arrays[key] = np.frombuffer(data, np.uint8)
    arrays[f"{key}_lengths"] = np.array(lengths, np.int64)


def _unpack_texts(key: str, arrays: Arrays) -> list[str | None]:
    data = np.ascontiguousarray(stored(arrays, key, np.uint8)).data
    return _cut(data, key, arrays, lambda piece: str(piece, "utf-8", "surrogatepass"))


def _cut(data: Any, key: str, arrays: Arrays, convert: Callable[[Any], Any]) -> list[Any]:
    """Cut data into cells of the stored lengths, where -1 stands for a missing cell."""
    lengths = stored(arrays, f"{key}_lengths", np.int64)
    offsets = offsets_of(np.maximum(lengths, 0))
    if offsets[-1] != len(data) or ((lengths < -1) | (lengths > len(data))).any():
        raise ValueError(f"the lengths of {key} do not match its data")
    bounds = itertools.pairwise(offsets.tolist())
    return [
        convert(data[start:stop]) if length >= 0 else None
        for length, (start, stop) in zip(lengths.tolist(), bounds, strict=True)
    ]
