"""A corpus as JSON data and numeric arrays, and the checks on tokens that come from outside."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from crosstopic.corpus.errors import CrosstopicError, warn
from crosstopic.corpus.languages import normalize_language
from crosstopic.corpus.limits import check_length
from crosstopic.corpus.text.pipeline import VERSION, Pipeline, has_snowball
from crosstopic.corpus.text.segmenters import EXTRAS
from crosstopic.corpus.text.vocabulary import Vocabulary
from crosstopic.corpus.tokens.columns import (
    Arrays,
    from_json,
    pack_column,
    stored,
    to_json,
    unpack_column,
)
from crosstopic.corpus.tokens.indexing import TokenIds, language_positions
from crosstopic.corpus.tokens.records import checked_record

_VERSION = 2
_DAMAGE = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)


def to_state(
    frame: pd.DataFrame, vocabularies: dict[str, Vocabulary], tokens: TokenIds
) -> tuple[dict[str, Any], Arrays]:
    """Return the pieces of a corpus as JSON data and flat numeric arrays."""
    arrays: Arrays = tokens._asdict()
    columns = [
        {"name": to_json(name), **pack_column(column, f"column{position}", arrays)}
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
            stored(arrays, "word_ids", np.int32),
            stored(arrays, "document_offsets", np.int64),
            stored(arrays, "unknown_counts", np.int64),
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


def checked_tokens(
    frame: pd.DataFrame,
    vocabularies: dict[str, Vocabulary],
    word_ids: ArrayLike,
    document_offsets: ArrayLike,
    unknown_counts: ArrayLike,
) -> TokenIds:
    """Return copies of token arrays in which every index is known to be in range."""
    ids = _integers("word_ids", word_ids)
    offsets = _integers("document_offsets", document_offsets).astype(np.int64)
    unknown = _integers("unknown_counts", unknown_counts).astype(np.int64)
    if len(offsets) != len(frame) + 1:
        raise CrosstopicError(
            f"document_offsets needs {len(frame) + 1} entries, not {len(offsets)}"
        )
    if offsets[0] != 0 or offsets[-1] != len(ids) or (offsets[1:] < offsets[:-1]).any():
        raise CrosstopicError(f"document_offsets must rise from 0 to the {len(ids)} tokens")
    if len(unknown) != len(frame) or (unknown < 0).any():
        raise CrosstopicError("unknown_counts must hold a count for each document")
    positions = language_positions(frame, vocabularies)
    if (positions < 0).any():
        raise CrosstopicError(f"row {positions.argmin()} is in a language without a vocabulary")

    if len(ids):
        lengths = np.diff(offsets)
        check_length(lengths.max(), f"row {lengths.argmax()}")
        rows = np.flatnonzero(lengths)
        sizes = np.array([len(vocabulary.words) for vocabulary in vocabularies.values()])
        wrong = np.maximum.reduceat(ids, offsets[rows]) >= sizes[positions[rows]]
        wrong |= np.minimum.reduceat(ids, offsets[rows]) < 0
        if wrong.any():
            raise CrosstopicError(f"row {rows[wrong][0]} has a word id outside its vocabulary")
    return TokenIds(ids.astype(np.int32), offsets, unknown)


def checked_responses(responses: ArrayLike, num_documents: int) -> NDArray[np.float64]:
    """Return a copy of responses, which must be one finite number or NaN for each document."""
    values = np.asarray(responses)
    if (
        values.dtype.kind not in "biuf"
        or values.shape != (num_documents,)
        or np.isinf(values).any()
    ):
        raise CrosstopicError(f"responses must be {num_documents} numbers, each finite or NaN")
    return values.astype(np.float64)


def _integers(name: str, values: ArrayLike) -> NDArray[Any]:
    array = np.asarray(values)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise CrosstopicError(f"{name} must be a flat array of integers")
    return array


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
        or markup not in ("auto", "strip", "keep")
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
        from_json(description["name"]): unpack_column(description, f"column{position}", arrays)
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
