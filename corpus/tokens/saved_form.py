"""A corpus as JSON data and flat numeric arrays, for a saved fit, and back."""

import datetime
import itertools
import json
import typing
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from crosstopic.corpus.arrays import offsets_of
from crosstopic.corpus.documents.embeddings import are_embeddings
from crosstopic.corpus.errors import CrosstopicError, warn
from crosstopic.corpus.languages import normalize_language
from crosstopic.corpus.options import Markup
from crosstopic.corpus.text.pipeline import VERSION, Pipeline, has_snowball
from crosstopic.corpus.text.segmentation import EXTRAS
from crosstopic.corpus.text.vocabulary import Vocabulary, number_words
from crosstopic.corpus.tokens.summary import checked_record
from crosstopic.corpus.tokens.word_ids import TokenIds, checked_responses, checked_tokens

Arrays: TypeAlias = dict[str, NDArray[Any]]

_VERSION = 2
_DAMAGE = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)
_TIMES: dict[str, Any] = {
    "timestamp": pd.Timestamp,
    "datetime": datetime.datetime,
    "date": datetime.date,
    "time": datetime.time,
}
_CONTAINERS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset}
_MISSING = {"NA": pd.NA, "NaT": pd.NaT}


def to_state(
    frame: pd.DataFrame, vocabularies: dict[str, Vocabulary], tokens: TokenIds
) -> tuple[dict[str, Any], Arrays]:
    """Return the pieces of a corpus as JSON data and flat numeric arrays."""
    arrays: Arrays = tokens._asdict()
    columns = [
        {"name": _to_json(name), **_pack_column(column, f"column{position}", arrays)}
        for position, (name, column) in enumerate(frame.items())
    ]
    languages = [
        describe_vocabulary(each)
        | {"version": each.pipeline.version, "markup": each.pipeline.markup, "record": each.record}
        for each in vocabularies.values()
    ]
    return {"version": _VERSION, "languages": languages, "columns": columns}, arrays


def describe_vocabulary(vocabulary: Vocabulary) -> dict[str, Any]:
    """Return what a fingerprint covers of a vocabulary and its pipeline, as JSON data."""
    pipeline = vocabulary.pipeline
    phrases = {"phrases": sorted(map(list, pipeline.phrases))} if pipeline.phrases else {}
    return {
        "lang": pipeline.lang,
        "splitting": pipeline.splitting,
        "stemming": pipeline.stemming,
        "stop_words": sorted(pipeline.stop_words),
        "words": list(vocabulary.words),
        "terms": None if vocabulary.terms == vocabulary.words else list(vocabulary.terms),
        **phrases,
    }


def from_state(
    meta: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]], tokenizer: object, stem: object
) -> tuple[pd.DataFrame, dict[str, Vocabulary], TokenIds]:
    """Undo `to_state`, trusting nothing."""
    version = meta.get("version") if isinstance(meta, Mapping) else None
    if isinstance(version, int) and version > _VERSION:
        raise CrosstopicError("the corpus was stored by a newer version of crosstopic; upgrade it")
    tokenizers, stemmers = _functions("tokenizer", tokenizer), _functions("stem", stem)
    try:
        if version not in (1, _VERSION):
            raise ValueError("it has no known version")
        restored = [_read_vocabulary(each, tokenizers, stemmers) for each in meta["languages"]]
        vocabularies = {vocabulary.pipeline.lang: vocabulary for vocabulary in restored}
        if len(vocabularies) < max(len(restored), 1):
            raise ValueError("its languages are missing or repeated")
        frame = _read_frame(meta["columns"], dict(arrays))
        tokens = checked_tokens(
            frame,
            vocabularies,
            _stored(arrays, "word_ids", np.int32),
            _stored(arrays, "document_offsets", np.int64),
            _stored(arrays, "unknown_counts", np.int64),
        )
    except _DAMAGE as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise CrosstopicError(f"the stored corpus is damaged: {' '.join(cause.split())}") from error
    pipelines = [vocabulary.pipeline for vocabulary in restored]
    for name, given, used in (
        ("tokenizer", tokenizers, any(pipeline.tokenizer for pipeline in pipelines)),
        ("stem", stemmers, any(pipeline.stemmer for pipeline in pipelines)),
    ):
        if given and not used:
            message = f"{name} is not used, because the corpus was made without such a function"
            warn(message)
    return frame, vocabularies, tokens


def _functions(name: str, option: object) -> dict[str | None, Any]:
    """Return the user's functions by language, where the key None stands for every language."""
    if isinstance(option, Mapping):
        return {normalize_language(lang): each for lang, each in option.items() if callable(each)}
    if not (option is None or callable(option)):
        raise CrosstopicError(f"{name} must be a function, or a mapping of them by language")
    return {} if option is None else {None: option}


def _read_vocabulary(
    data: Mapping[str, Any], tokenizers: dict[str | None, Any], stemmers: dict[str | None, Any]
) -> Vocabulary:
    lang, splitting, stemming = data["lang"], data["splitting"], data["stemming"]
    version, markup = data.get("version", 1), data.get("markup", "keep")
    phrases = frozenset(map(tuple, data.get("phrases", [])))
    if (
        not isinstance(lang, str)
        or splitting not in ("given", "builtin", "custom", *(["segmenter"] * (lang in EXTRAS)))
        or version not in range(1, VERSION + 1)
        or markup not in typing.get_args(Markup)
        or not all(len(phrase) > 1 and set(map(type, phrase)) == {str} for phrase in phrases)
    ):
        raise ValueError("a language has an unknown pipeline")
    if stemming not in ("none", "dictionary", "custom") and not (
        stemming == "snowball" and has_snowball(lang)
    ):
        raise ValueError(f"{lang!r} needs a stemmer that this installation lacks")
    words = _distinct_strings(data["words"])
    terms = words if data["terms"] is None else _distinct_strings(data["terms"])
    if len(terms) != len(words):
        raise ValueError(f"{lang!r} has {len(words)} words but {len(terms)} stems")
    code = normalize_language(lang)
    pipeline = Pipeline(
        lang,
        splitting,
        stemming,
        frozenset(_distinct_strings(data["stop_words"])),
        tokenizers.get(code, tokenizers.get(None)) if splitting == "custom" else None,
        stemmers.get(code, stemmers.get(None)) if stemming == "custom" else None,
        markup,
        phrases,
        version,
    )
    return Vocabulary(pipeline, words, terms, checked_record(data.get("record", {})))


def _distinct_strings(values: object) -> tuple[str, ...]:
    if not isinstance(values, list) or not set(map(type, values)) <= {str}:
        raise ValueError("a word list holds something other than words")
    if len(set(values)) < len(values):
        raise ValueError("a word list holds a word twice")
    return tuple(values)


def _read_frame(descriptions: list[dict[str, Any]], arrays: Arrays) -> pd.DataFrame:
    columns = {
        _from_json(description["name"]): _unpack_column(description, f"column{position}", arrays)
        for position, description in enumerate(descriptions)
    }
    if len({len(column) for column in columns.values()}) != 1:
        raise ValueError("its columns differ in length")
    frame = pd.DataFrame(columns)
    for name in ("id", "lang", "link", "text"):
        cells = frame[name] if name in ("id", "lang") else frame.get(name, pd.Series()).dropna()
        if len(cells) and (cells.hasnans or pd.api.types.infer_dtype(cells) != "string"):
            raise ValueError(f"the column {name} is not text")
    kinds = {str(description["name"]): description["kind"] for description in descriptions}
    if kinds.get("tokens", "lists") != "lists":
        raise ValueError("the column tokens does not hold lists of words")
    if "response" in frame:
        checked_responses(frame["response"], len(frame))
    return frame


def _pack_column(column: pd.Series, key: str, arrays: Arrays) -> dict[str, Any]:
    """Add a column's data to ``arrays`` under names that start with ``key``, and describe it."""
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        arrays[key] = column.cat.codes.to_numpy(np.int32)
        categories = _pack_column(pd.Series(dtype.categories), f"{key}_categories", arrays)
        return {"kind": "category", "categories": categories, "ordered": bool(dtype.ordered)}
    if isinstance(dtype, pd.DatetimeTZDtype) and _is_named(dtype):
        utc = _pack_column(column.dt.tz_convert(None), key, arrays)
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
    if cells and are_embeddings(column):
        arrays[key] = np.concatenate(column.dropna().tolist())
        arrays[f"{key}_lengths"] = np.where(column.isna(), -1, len(column.dropna().iloc[0]))
        return {"kind": "vectors"}
    if isinstance(dtype, pd.StringDtype) or (cells and set(map(type, cells)) == {str}):
        _pack_texts(column, key, arrays)
        return {"kind": "text", "dtype": name}
    _pack_texts((json.dumps(_to_json(value)) for value in column), key, arrays)
    return {"kind": "json", "dtype": name}


def _unpack_column(description: Mapping[str, Any], key: str, arrays: Arrays) -> pd.Series:
    """Undo `_pack_column`. Damage raises one of Python's own errors."""
    kind = description["kind"]
    if kind == "category":
        categories = _unpack_column(description["categories"], f"{key}_categories", arrays)
        codes = _stored(arrays, key, np.int32)
        return pd.Series(pd.Categorical.from_codes(codes, categories, description["ordered"]))
    if kind == "zoned":
        utc = _unpack_column(description["utc"], key, arrays).dt.tz_localize("UTC")
        return utc.dt.tz_convert(description["zone"])
    if kind == "array":
        dtype = np.dtype(description["dtype"])
        if dtype.kind not in "biufcmM":
            raise ValueError(f"{key} has the type {dtype}")
        return pd.Series(_stored(arrays, key, np.uint8).copy().view(dtype))
    if kind == "lists":
        words = np.array(_unpack_texts(f"{key}_words", arrays), object)
        codes = _stored(arrays, key, np.int32)
        if len(codes) and codes.min() < 0:
            raise ValueError(f"{key} has a negative index")
        return pd.Series(_cut(words[codes], key, arrays, np.ndarray.tolist), dtype=object)
    if kind == "vectors":
        return pd.Series(
            _cut(_stored(arrays, key, np.float32), key, arrays, np.array), dtype=object
        )
    if kind not in ("text", "json"):
        raise ValueError(f"{key} is of an unknown kind")
    values: list[Any] = _unpack_texts(key, arrays)
    if kind == "json":
        values = [_from_json(json.loads(value)) for value in values]
    if description["dtype"] == "str":  # Only pandas 3 has this type; before, it spells out gaps.
        return pd.Series([*values, ""]).iloc[:-1]
    dtype = pd.api.types.pandas_dtype(description["dtype"])
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        raise ValueError(f"{key} has the type {dtype}")
    return pd.Series(values, dtype=object).astype(dtype)


def _stored(arrays: Mapping[str, NDArray[Any]], key: str, dtype: type[np.generic]) -> NDArray[Any]:
    """Return a stored array, which must be flat and of the given type."""
    if key not in arrays:
        raise ValueError(f"the array {key} is missing")
    values = np.asarray(arrays[key])
    if values.dtype != dtype or values.ndim != 1:
        raise ValueError(f"{key} is not a flat array of {np.dtype(dtype)}")
    return values


def _to_json(value: Any) -> Any:
    """Return a cell as JSON data, in which a one-entry object names a type that JSON lacks."""
    if isinstance(value, np.datetime64):
        value = pd.Timestamp(value)
    elif isinstance(value, np.ndarray | np.number | np.bool_):
        value = value.tolist()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list):
        return [_to_json(item) for item in value]
    if isinstance(value, Mapping):
        return {"dict": [[_to_json(name), _to_json(item)] for name, item in value.items()]}
    for tag, missing in _MISSING.items():
        if value is missing:
            return {"missing": tag}
    for tag, kind in _CONTAINERS.items():
        if isinstance(value, kind):
            return {tag: [_to_json(item) for item in value]}
    for tag, kind in _TIMES.items():
        if isinstance(value, kind):
            return {tag: value.isoformat()}
    return str(value)


def _from_json(data: Any) -> Any:
    """Undo `_to_json`."""
    if isinstance(data, list):
        return [_from_json(item) for item in data]
    if not isinstance(data, dict):
        return data
    [(tag, content)] = data.items()
    if tag == "missing":
        return _MISSING[content]
    if tag == "timestamp":
        return pd.Timestamp(content)
    if tag in _TIMES:
        return _TIMES[tag].fromisoformat(content)
    return (dict if tag == "dict" else _CONTAINERS[tag])(_from_json(content))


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
    data = np.ascontiguousarray(_stored(arrays, key, np.uint8)).data
    return _cut(data, key, arrays, lambda piece: str(piece, "utf-8", "surrogatepass"))


def _cut(data: Any, key: str, arrays: Arrays, convert: Callable[[Any], Any]) -> list[Any]:
    """Cut data into cells of the stored lengths, where -1 stands for a missing cell."""
    lengths = _stored(arrays, f"{key}_lengths", np.int64)
    offsets = offsets_of(np.maximum(lengths, 0))
    if offsets[-1] != len(data) or ((lengths < -1) | (lengths > len(data))).any():
        raise ValueError(f"the lengths of {key} do not match its data")
    bounds = itertools.pairwise(offsets.tolist())
    return [
        convert(data[start:stop]) if length >= 0 else None
        for length, (start, stop) in zip(lengths.tolist(), bounds, strict=True)
    ]
