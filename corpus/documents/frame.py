"""The one place where documents are checked and brought into their standard form."""

import math
import numbers
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow
from numpy.typing import NDArray

from crosstopic.corpus.documents.columns import Where, as_column, in_one_case, text_column
from crosstopic.corpus.documents.embeddings import EMBEDDING, standard_embeddings
from crosstopic.corpus.documents.links import standard_links
from crosstopic.corpus.documents.values import as_key, is_missing, means_missing, states_no_language
from crosstopic.corpus.errors import CrosstopicError
from crosstopic.corpus.languages import normalize_language

Documents: TypeAlias = pd.DataFrame | Iterable[Mapping[str, Any]]


def as_documents(
    documents: Documents, *, where: Where | None = None, lenient: bool = False
) -> pd.DataFrame:
    """Check documents and return them as a new frame in standard form.

    Parameters
    ----------
    documents
        A frame of pandas or with Arrow's interface, or an iterable of mappings, with ``lang`` and
        either ``text`` or ``tokens``.
    where
        Names a row position in error messages, for example as ``"en.csv, row 7"``.
    lenient
        For unseen documents: ids may repeat, and a response that is no number counts as unrated.

    Returns
    -------
    DataFrame
        ``lang`` holds short codes, ``id`` and ``link`` hold text, ``response`` holds floats,
        ``tokens`` lists of strings and ``embedding`` arrays. Other columns are kept as they are.
    """
    where = where or "row {}".format
    frame = as_frame(documents)
    if len(frame) == 0 and "lang" not in frame:
        frame = frame.assign(lang=None, text=None)
    _check_columns(frame)

    def convert(column: str, function: Callable[[Any], Any]) -> list[Any]:
        converted = []
        try:
            for value in frame[column].tolist():
                converted.append(function(value))
        except CrosstopicError as error:
            raise CrosstopicError(f"{where(len(converted))}: {error}") from None
        return converted

    languages = convert("lang", _as_language)
    ids = convert("id", as_key) if "id" in frame else [None] * len(frame)
    if not lenient:
        _check_unique(ids, languages, where)
    texts = {"lang": languages, "id": _fill_ids(ids, languages)}
    if "link" in frame:
        texts["link"] = standard_links(convert("link", as_key), languages, where)
    if "text" in frame:
        texts["text"] = convert("text", _as_text)
    if "split" in frame and (splits := in_one_case(frame["split"].tolist())):
        texts["split"] = splits
    if "id" not in frame:
        frame.insert(0, "id", None)
    for column, values in texts.items():
        frame[column] = text_column(values)
    if "tokens" in frame:
        frame["tokens"] = pd.Series(convert("tokens", _as_tokens), dtype=object)
    if EMBEDDING in frame:
        frame[EMBEDDING] = standard_embeddings(frame[EMBEDDING], where)
    if "response" in frame:
        responses = convert("response", _as_response_or_nan if lenient else _as_response)
        frame["response"] = np.array(responses, dtype=np.float64)
    return frame


def is_held_out(frame: pd.DataFrame) -> NDArray[np.bool_]:
    """Tell which documents have a ``split`` that is neither blank nor for training."""
    if "split" not in frame:
        return np.zeros(len(frame), bool)
    names = frame["split"].astype("string").str.strip().str.lower().fillna("")
    return np.asarray((names != "") & ~names.str.startswith("train"), bool)


def as_pandas(data: Any) -> Any:
    """Return a table or a column of Polars, Arrow or their kin as pandas', and the rest as it is.

    Iterating over such a table gives its columns, which would pass for rows.
    """
    is_stream, is_array = (hasattr(data, f"__arrow_c_{kind}__") for kind in ("stream", "array"))
    if isinstance(data, pd.DataFrame | pd.Series) or not (is_stream or is_array):
        return data

    try:
        column = pyarrow.chunked_array(data if is_stream else [pyarrow.array(data)])
        if not pyarrow.types.is_struct(column.type):
            return as_column(column.to_pylist())
        table = pyarrow.Table.from_arrays(column.flatten(), [each.name for each in column.type])
        columns = map(_as_series, table.column_names, table.columns)
        return pd.DataFrame(dict(enumerate(columns))).set_axis(table.column_names, axis=1)
    except pyarrow.ArrowException as error:
        raise CrosstopicError(f"the {type(data).__name__} cannot be converted: {error}") from None


def _as_series(name: str, column: Any) -> pd.Series:

    # Arrow makes no lists of Polars' strings for pandas, and rounds long whole numbers beside gaps.
    is_key = name in ("id", "link") and pyarrow.types.is_integer(column.type) and column.null_count
    if is_key or pyarrow.types.is_nested(column.type):
        return as_column(column.to_pylist(), exact=True)
    return column.to_pandas()


def as_frame(documents: Documents) -> pd.DataFrame:
    """Return documents as a new frame, without looking at their columns."""
    if isinstance(documents := as_pandas(documents), pd.DataFrame):
        return documents.reset_index(drop=True)
    if isinstance(documents, str | os.PathLike):
        raise CrosstopicError("documents are rows, not a text or path; see read_documents")
    if isinstance(documents, Mapping | bytes) or not isinstance(documents, Iterable):
        raise CrosstopicError(
            f"documents must be a DataFrame or a list of mappings, not {type(documents).__name__}"
        )
    rows = list(documents)
    for position, row in enumerate(rows):
        if not isinstance(row, Mapping):
            raise CrosstopicError(
                f"row {position}: a document is a mapping such as {{'lang': 'en', 'text': '...'}}, "
                f"not {type(row).__name__}"
            )
    columns = {}
    for name in dict.fromkeys(name for row in rows for name in row):
        exact = name in ("id", "lang", "link", "text", "tokens")
        columns[name] = as_column([row.get(name) for row in rows], exact=exact)
    return pd.DataFrame(columns, index=pd.RangeIndex(len(rows)))


def _check_columns(frame: pd.DataFrame) -> None:
    found = ", ".join(repr(name) for name in frame.columns[:20]) or "none"
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise CrosstopicError(f"the documents have two columns named {repeated!r}")
    if "lang" not in frame:
        raise CrosstopicError(f"the documents have no 'lang' column (found: {found})")
    if "text" not in frame and "tokens" not in frame:
        raise CrosstopicError(f"the documents have no 'text' or 'tokens' column (found: {found})")


def _as_text(value: object) -> str | None:
    if isinstance(value, str):
        return str(value)
    if is_missing(value):
        return None
    if isinstance(value, bytes) or not pd.api.types.is_scalar(value):
        hint = "; a list of words belongs in 'tokens'" if isinstance(value, list) else ""
        raise CrosstopicError(f"the text is of type {type(value).__name__}, not a string{hint}")
    return as_key(value)


def _as_language(code: object) -> str:
    return normalize_language(None if states_no_language(code) else code)


def _check_unique(ids: list[str | None], languages: list[str], where: Where) -> None:
    first_rows: dict[tuple[str, str], int] = {}
    for row, (lang, key) in enumerate(zip(languages, ids, strict=True)):
        if key is not None and (first := first_rows.setdefault((lang, key), row)) != row:
            raise CrosstopicError(
                f"{where(row)}: duplicate id {key!r} in language {lang!r}, first at {where(first)}"
            )


def _fill_ids(ids: list[str | None], languages: list[str]) -> list[str | None]:
    """Name each document without an id after its language and its number within it."""
    if None not in ids:
        return ids
    taken = set(zip(languages, ids, strict=True))
    counts = dict.fromkeys(languages, 0)
    filled: list[str | None] = []
    for lang, key in zip(languages, ids, strict=True):
        if key is None:
            key = f"{lang}-{counts[lang]}"
            while (lang, key) in taken:
                key += "'"
        counts[lang] += 1
        filled.append(key)
    return filled


def _as_tokens(value: object) -> list[str] | None:
    if is_missing(value):
        return None
    if not isinstance(value, list | tuple | np.ndarray | pd.Series):
        hint = "; put running text in 'text'" if isinstance(value, str) else ""
        raise CrosstopicError(f"tokens must be a list of strings, not {type(value).__name__}{hint}")
    tokens = list(value)
    if set(map(type, tokens)) <= {str}:
        return tokens
    for token in tokens:
        if not isinstance(token, str | numbers.Integral):
            raise CrosstopicError(f"the token {token!r:.40} is not a string")
    return [str(token) for token in tokens]


def _as_response(value: Any) -> float:
    if is_missing(value) or (isinstance(value, str) and means_missing(value)):
        return math.nan
    try:
        # Python would read "4_5" as 45.
        response = float(value.replace("_", "?") if isinstance(value, str) else value)
    except (TypeError, ValueError, OverflowError):
        raise CrosstopicError(f"the response {value!r:.40} is not a number") from None
    if math.isinf(response):
        raise CrosstopicError(f"the response {value!r:.40} is not finite")
    return response


def _as_response_or_nan(value: object) -> float:
    try:
        return _as_response(value)
    except CrosstopicError:
        return math.nan
