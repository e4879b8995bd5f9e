"""Join a table of further columns to the documents of a corpus."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crosstopic.corpus.corpus import Corpus, metadata_of
from crosstopic.corpus.documents.columns import Where, typed_column
from crosstopic.corpus.documents.frame import as_pandas
from crosstopic.corpus.documents.tables import Source, name_key
from crosstopic.corpus.documents.values import as_key
from crosstopic.corpus.errors import CrosstopicError, listed, warn
from crosstopic.corpus.files import checked_paths
from crosstopic.corpus.formats.detection import read_tables
from crosstopic.corpus.languages import language_among
from crosstopic.corpus.options import ReadOptions

_NEVER_JOINED = ("id", "lang", "text", "tokens")


def joined_columns(corpus: Corpus, table: Any, on: str) -> pd.DataFrame:
    """Return a table's columns with a row for each document, blank where the table has none.

    The table is a frame or the path of a file. It is joined on ``on``, and on any ``lang``.
    """
    documents = metadata_of(corpus)
    if not isinstance(on, str):
        raise CrosstopicError(f"on must name one column, not {on!r:.40}; any lang is joined on too")
    if on not in documents:
        raise CrosstopicError(f"the documents have no column {on!r}, only {listed(documents)}")
    table, where = _read(table, on) if isinstance(table, str | os.PathLike) else _given(table)
    if on not in table:
        raise CrosstopicError(f"the table has no column {on!r} to join on, only {listed(table)}")
    keys = list(dict.fromkeys([on, *(["lang"] if "lang" in table else [])]))
    if not (names := [name for name in table if name not in (*keys, *_NEVER_JOINED)]):
        raise CrosstopicError(f"the table has no column to add, only {listed(table)}")
    ours, theirs = (_keys(each[keys], corpus) for each in (documents, table))
    for row, column in np.argwhere(theirs.isna())[:1]:
        raise CrosstopicError(f"{where(row)}: the {keys[column]} is blank")
    for row in np.flatnonzero(theirs.duplicated())[:1]:
        raise CrosstopicError(f"{where(row)}: {_shown(theirs, row)} stands in an earlier row too")
    rows = pd.MultiIndex.from_frame(theirs).get_indexer(pd.MultiIndex.from_frame(ours))
    if keys == ["id"]:  # Ids are unique only within a language, and are often just row numbers.
        texts = pd.Series(corpus.document_groups).groupby(rows).nunique().drop(-1, errors="ignore")
        for row in texts.index[texts > 1][:1]:
            raise CrosstopicError(
                f"{where(row)}: {_shown(theirs, row)} belongs to documents of several languages "
                "that are not linked; give the table a column lang"
            )
    unmatched = np.setdiff1d(np.arange(len(table)), rows)
    if len(unmatched) == len(table):
        raise CrosstopicError(
            f"no row of the table matches a document: {where(0)} has {_shown(theirs, 0)}, and the "
            f"first document has {_shown(ours, 0)}"
        )
    for row in unmatched[:1]:
        warn(
            f"{len(unmatched):,} of the table's {len(table):,} rows match no document, such as "
            f"{where(row)} with {_shown(theirs, row)}"
        )
    return table[names].reindex(rows).set_axis(documents.index)


def _given(table: Any) -> tuple[pd.DataFrame, Where]:
    frame = as_pandas(table)
    if not isinstance(frame, pd.DataFrame):
        raise CrosstopicError(f"a file or a table is needed, not a {type(table).__name__}")
    is_named = any(name is not None and name not in frame for name in frame.index.names)
    frame = frame.reset_index(drop=not is_named).rename(columns=str).dropna(how="all")
    if not frame.columns.is_unique or len(frame) == 0:
        raise CrosstopicError("the table needs rows, and columns with different names")
    return frame.reset_index(drop=True), lambda row: f"row {frame.index[row]}"


def _read(path: Any, on: str) -> tuple[pd.DataFrame, Where]:
    (file,) = checked_paths([path], "columns")
    # The readers look for a column of text, to find the header by.
    tables = read_tables([Source(Path(file), ReadOptions(), {"text": (on,)})])
    if len(tables := [table for table in tables if len(table)]) != 1:
        raise CrosstopicError(f"{file}: has {len(tables)} tables with the column {on!r}, not one")
    table, keys = tables[0], {name_key(name): name for name in (on, *_NEVER_JOINED)}
    columns = {
        keys.get(name_key(name), name): (
            cells if name_key(name) in keys else typed_column(name, [(table.notation, cells)], True)
        )
        for name, cells in table.columns.items()
    }
    return pd.DataFrame(columns), table.where


def _keys(columns: pd.DataFrame, corpus: Corpus) -> pd.DataFrame:
    """Spell keys alike, however a spreadsheet has saved them."""
    keys = columns.astype(object).map(as_key)
    if "lang" in keys:
        codes = keys["lang"].dropna().unique()
        keys["lang"] = keys["lang"].map({x: language_among(x, corpus.languages) for x in codes})
    return keys


def _shown(keys: pd.DataFrame, row: int) -> str:
    return " in ".join(f"{name} {value!r:.40}" for name, value in keys.iloc[row].items())
