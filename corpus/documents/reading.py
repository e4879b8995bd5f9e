"""Choose a reader for each path, and join what they read into one frame of documents."""

import bisect
import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from crosstopic.corpus.documents import cells, detection, names, tables
from crosstopic.corpus.documents.frame import as_column, as_documents, is_missing
from crosstopic.corpus.documents.tables import COLUMNS, DocumentSource, Table
from crosstopic.corpus.errors import CrosstopicError
from crosstopic.corpus.files import StrPath, checked_paths
from crosstopic.corpus.languages import normalize_language


def read_documents(
    *paths: StrPath,
    lang: str | Sequence[str | None] | None = None,
    format: str | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read documents from files or folders, plain or compressed.

    Parameters
    ----------
    *paths
        Files or folders, in any mix of formats.
    lang
        The language of documents that do not state theirs: one code, or one for each path. By
        default it comes from a name such as ``en.csv`` or ``news.de.txt``.
    format
        ``"json"`` (lines or an array), ``"csv"`` (any separator), ``"excel"``, ``"parquet"``,
        ``"mallet"``, ``"mallet-tokens"`` (its text is ready tokens), ``"folder"``, ``"opus"``
        (line-aligned files) or ``"wikipedia"``. By default it is detected for each path.
    columns
        Maps our column names to the files' own, such as ``{"text": "body", "link": "id"}``.
    encoding
        The encoding of text files. By default it is detected.

    Returns
    -------
    DataFrame
        One row for each document, in the order read: ``id``, ``lang``, and ``text`` or ``tokens``,
        then whichever of ``link``, ``label``, ``response``, ``split`` and other columns there are.

    Raises
    ------
    CrosstopicError
        If a file is missing, broken or ambiguous. The message names the file, row and cause.
    """
    files = checked_paths(paths, "documents")
    mapping = _checked_columns(columns)
    sources = [
        DocumentSource(path, code, mapping, encoding)
        for path, code in zip(files, _checked_languages(lang, len(files)), strict=True)
    ]
    found = [table for table in detection.read_tables(sources, format) if len(table)]
    if not found:
        raise CrosstopicError(f"{', '.join(map(str, files))}: no documents found")
    tables.check_mapping(found)
    return _join(found)


def _checked_languages(lang: Any, num_paths: int) -> list[str | None]:
    is_many = isinstance(lang, Iterable) and not isinstance(lang, str)
    codes = list(lang) if is_many else [lang]
    if len(codes) == 1:
        codes *= num_paths
    if len(codes) != num_paths:
        raise CrosstopicError(
            f"lang has {len(codes)} codes for {num_paths} paths; give one, or one for each path"
        )
    return [None if code is None else normalize_language(code) for code in codes]


def _checked_columns(columns: Any) -> dict[str, str]:
    if not isinstance(columns, Mapping | None):
        raise CrosstopicError("columns maps our names to the file's own, such as {'text': 'body'}")
    for ours in columns or {}:
        if ours not in COLUMNS:
            raise CrosstopicError(
                f"columns maps our names ({', '.join(COLUMNS)}) to the file's own, and {ours!r} "
                "is not one of ours"
            )
    return {ours: str(theirs) for ours, theirs in (columns or {}).items()}


def _join(found: list[Table]) -> pd.DataFrame:
    parts = [_cleaned(table) for table in found]
    present = dict.fromkeys(name for part in parts for name in part)
    order = dict.fromkeys([name for name in COLUMNS if name in present]) | present
    joined = {}
    for name in order:
        values: list[Any] = []
        for table, part in zip(found, parts, strict=True):
            values += part.get(name) or [None] * len(table)
        # Our own columns stay as read until they are checked.
        is_checked = name in COLUMNS and name not in ("label", "split")
        joined[name] = as_column(values, exact=is_checked)
    starts = list(itertools.accumulate(map(len, found), initial=0))

    def where(row: int) -> str:
        index = bisect.bisect_right(starts, row) - 1
        return found[index].where(row - starts[index])

    return as_documents(pd.DataFrame(joined), where=where)


def _cleaned(table: Table) -> dict[str, list[Any]]:
    columns = tables.standard_columns(table)
    columns["lang"] = _languages(table, columns.get("lang"))
    for name in columns.keys() & {"label", "split"}:
        columns[name] = list(map(cells.as_category, columns[name]))
    if "tokens" in columns:
        columns["tokens"] = list(map(cells.as_tokens, columns["tokens"]))
    if "response" in columns:
        columns["response"] = cells.plain_numbers(
            columns["response"], table.where, table.points_may_group
        )
    return columns


def _languages(table: Table, stated: list[Any] | None) -> list[Any]:
    """Return each row's language: its own, or else the caller's, or else the name's."""
    source = table.source
    if stated is None:
        lang = source.lang or table.named_lang or names.language_of_name(source.path.name)
        if lang is None:
            raise CrosstopicError(
                f"{source.path}: has no 'lang' column, and its name is not like en.txt or "
                "news.de.csv; give its language with the lang option"
            )
        return [lang] * len(table)
    if source.lang is None:
        return stated
    stated = [source.lang if is_missing(cells.as_category(code)) else code for code in stated]
    others = {normalize_language(code) for code in stated if isinstance(code, str)} - {source.lang}
    if others:
        tables.warn(
            f"{source.path}: lang={source.lang!r} applies only to documents that state no "
            f"language; those in {tables.listed(sorted(others))} keep theirs"
        )
    return stated
