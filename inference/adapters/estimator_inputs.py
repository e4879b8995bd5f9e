"""The forms that ``X`` and ``y`` take in scikit-learn, as documents and corpora."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.corpus.internal import as_frame, is_missing
from crosstopic.inference.structure.model import Floats

_UNDETERMINED = "und"  # ISO 639's code for a language that is not known


@dataclass(frozen=True, eq=False)
class CountMatrix:
    """A (document, word) matrix in one language, and its columns' words if it names them."""

    matrix: Any
    lang: str
    words: list[str] | None = None

    def corpus(self, words: Iterable[str]) -> Corpus:
        """Return the matrix as a corpus. ``words`` serve where it has none of its own."""
        return Corpus.from_counts({self.lang: self.matrix}, {self.lang: self.words or list(words)})


def read(X: Any, lang: str | None) -> Corpus | CountMatrix | pd.DataFrame:
    """Tell the forms apart. ``lang`` is for those that name no language."""
    own = _UNDETERMINED if lang is None else lang
    if isinstance(X, Corpus):
        return X
    if sparse.issparse(X):
        return CountMatrix(X, own)
    if isinstance(X, pd.DataFrame):
        if len(X.columns) and all(map(pd.api.types.is_numeric_dtype, X.dtypes)):
            return CountMatrix(X.to_numpy(), own, [str(column) for column in X.columns])
        frame = as_frame(X)
    elif isinstance(X, str | bytes | Mapping) or not isinstance(X, Iterable):
        raise CrosstopicError(f"X must hold one row for each document, not be a {type(X).__name__}")
    elif isinstance(X, np.ndarray) and X.dtype.kind in "biuf":
        return CountMatrix(_two_axes(X), own)
    else:
        rows = list(X)
        first = next((row for row in rows if not is_missing(row) and _is_filled(row)), "")
        if isinstance(first, Mapping):
            frame = as_frame(rows)
        elif isinstance(first, str):
            frame = pd.DataFrame({"text": pd.Series(rows, dtype=object)})
        elif isinstance(first, Iterable) and isinstance(next(iter(first)), str):
            if isinstance(X, np.ndarray) and X.shape[1:] == (1,):
                raise CrosstopicError("X is a column of strings; give them as a flat list")
            frame = pd.DataFrame({"tokens": pd.Series(rows, dtype=object)})
        else:
            return CountMatrix(_two_axes(rows), own)
    # A table without the column may well mix languages, so none is assumed for it.
    unnamed = "lang" not in frame and (lang is not None or len(frame.columns) == 1)
    return frame.assign(lang=own) if unnamed else frame


def as_responses(y: Any) -> Floats | None:
    """Return ``y`` as (document,) numbers, or None if it is something else, such as labels."""
    if y is None:
        return None
    try:
        cells = np.asarray(y, object)
        values = np.where(pd.isna(cells), np.nan, cells).astype(np.float64)
    except (TypeError, ValueError):
        return None
    values = values[:, 0] if values.shape[1:] == (1,) else values
    return values if values.ndim == 1 and not np.isinf(values).any() else None


def training_corpus(
    data: Corpus | CountMatrix | pd.DataFrame, responses: Floats | None, options: Mapping[str, Any]
) -> Corpus:
    """Return the corpus to fit. ``options`` are those of `Corpus` that are not at their default."""
    size = data.matrix.shape[0] if isinstance(data, CountMatrix) else len(data)
    if responses is not None and len(responses) != size:
        raise CrosstopicError(f"y has {len(responses)} values, but X has {size} documents")
    if isinstance(data, pd.DataFrame):
        return Corpus(data if responses is None else data.assign(response=responses), **options)
    if options:
        raise CrosstopicError(
            f"{next(iter(options))} would do nothing, since X is already split into words and "
            "counted; set it where that is done, or give documents"
        )
    if isinstance(data, CountMatrix):
        data = data.corpus(f"x{column}" for column in range(data.matrix.shape[1]))
    if responses is None or np.array_equal(responses, data.responses, equal_nan=True):
        return data
    return data.with_tokens(data.word_ids, data.document_offsets, responses)


def unseen_documents(X: Any, lang: str | None, fitted: Corpus) -> Corpus | pd.DataFrame:
    """Return what `Fit.transform` takes. A matrix's columns are the fitted vocabulary."""
    if lang is None and len(fitted.languages) == 1:
        lang = fitted.languages[0]
    data = read(X, lang)
    if isinstance(data, Corpus):
        return data
    if lang is None and (isinstance(data, CountMatrix) or _has_no_language(data, fitted)):
        raise CrosstopicError(
            f"X names no language; set lang to one of {', '.join(fitted.languages)}, or give "
            "documents with the column 'lang'"
        )
    if not isinstance(data, CountMatrix):
        return data
    empty = fitted.encode([{"lang": data.lang, "tokens": []}] * data.matrix.shape[0])
    words = fitted.vocabulary[fitted.languages[empty.document_languages.max(initial=0)]]
    if data.words is None and data.matrix.shape[1] != len(words):
        raise CrosstopicError(
            f"X has {data.matrix.shape[1]} columns, but the fit has {len(words)} words"
        )
    return data.corpus(words) if (data.matrix != 0).sum() else empty


def _has_no_language(frame: pd.DataFrame, fitted: Corpus) -> bool:
    if "lang" not in frame:
        return True
    return _UNDETERMINED not in fitted.languages and bool((frame["lang"] == _UNDETERMINED).any())


def _is_filled(row: Any) -> bool:
    return not hasattr(row, "__len__") or len(row) > 0


def _two_axes(rows: Any) -> Any:
    try:
        matrix = np.asarray(rows, np.float64)
    except (TypeError, ValueError):
        matrix = np.zeros(0)
    if matrix.ndim != 2:
        raise CrosstopicError(
            "X must be documents, a Corpus, strings, lists of tokens or a (document, word) matrix"
        )
    return matrix
