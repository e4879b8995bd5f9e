"""Choose a reader for each path, and join what they read into one frame of documents."""

import bisect
import itertools
import numbers
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crosstopic.corpus.documents import batches, cells, detection, names, own_columns, tables, wide
from crosstopic.corpus.documents.frame import (
    Where,
    as_column,
    as_documents,
    as_key,
    is_missing,
    states_no_language,
)
from crosstopic.corpus.documents.identification import DOUBTFUL, identify_languages
from crosstopic.corpus.documents.spellings import MARKERS
from crosstopic.corpus.documents.tables import AUTO, COLUMNS, DocumentSource, Table
from crosstopic.corpus.errors import CrosstopicError, listed, warn
from crosstopic.corpus.files import StrPath, checked_paths
from crosstopic.corpus.languages import normalize_language
from crosstopic.corpus.limits import check_cells


class NoDocumentsError(CrosstopicError):
    """The files are sound, but empty."""


def read_documents(
    *paths: StrPath,
    lang: str | Sequence[str | None] | None = None,
    format: str | None = None,
    columns: Mapping[str, str | int | Sequence[str | int]] | None = None,
    encoding: str | None = None,
    header_rows: int | None = None,
    missing: str | Iterable[str] | None = None,
    vocabulary: StrPath | Sequence[StrPath] | None = None,
) -> pd.DataFrame:
    """Read documents from files or folders, plain or compressed.

    Parameters
    ----------
    *paths
        Files or folders, in any mix of formats.
    lang
        The language of documents that do not state theirs: one code, one for each path, or one for
        each column of text in a wide table. ``"auto"`` identifies each document's. By default it
        comes from a name such as ``en.csv`` or ``news.de.txt``.
    format
        ``"json"`` (lines or an array), ``"csv"`` (any separator), ``"excel"``, ``"parquet"``,
        ``"wide"`` (any of those, with a column for each language), ``"tmx"``, ``"mallet"``,
        ``"mallet-tokens"`` (its text is ready tokens), ``"folder"``, ``"opus"`` (line-aligned
        files), ``"wikipedia"`` or ``"counts"`` (a document-term matrix). By default it is detected
        for each path.
    columns
        Maps our column names to the files' own, or to their numbers from 1, such as
        ``{"text": ["title", "body"], "link": "id"}``. Several columns of text are joined.
    encoding
        The encoding of text files. By default it is detected.
    header_rows
        How many rows the header of a CSV file or a sheet has, or 0. By default it is detected.
    missing
        The values that stand for an empty cell, such as ``"NA"``.
    vocabulary
        The file of a matrix's words: one, or one for each path. By default it lies beside it.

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
    is_wide = str(format).lower() == "wide"
    codes, languages = _checked_languages(lang, len(files), is_wide)
    shared = DocumentSource(
        files[0],
        None,
        _checked_columns(columns),
        encoding,
        languages=languages,
        is_wide=is_wide,
        header_rows=_checked_header_rows(header_rows),
        missing=None if missing is None else frozenset(filter(None, map(as_key, _many(missing)))),
    )
    sources = [
        replace(shared, path=path, lang=code, vocabulary=words)
        for path, code, words in zip(files, codes, _vocabularies(vocabulary, files), strict=True)
    ]
    found = [table for table in detection.read_tables(sources, format) if len(table)]
    found = [wide.as_long(own_columns.without_missing(table)) for table in found]
    if not (found := [table for table in found if len(table)]):
        raise NoDocumentsError(f"{', '.join(map(str, files))}: no documents found")
    for table in found:
        if table.source.languages:
            raise CrosstopicError(
                f"lang has {len(languages)} codes for {len(files)} paths, and {table.source.path} "
                "has no column for each; give one code, or one for each path"
            )
    tables.check_mapping(found)
    return _join(found, f"{files[0]}{' and others' if len(files) > 1 else ''}")


def _many(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _checked_languages(
    lang: Any, num_paths: int, is_wide: bool
) -> tuple[list[str | None], tuple[str, ...]]:
    """Return each path's language, and the languages of the columns if those are meant."""
    codes = [None if code is None else normalize_language(code) for code in _many(lang)]
    if len(codes) in (1, num_paths) and not (is_wide and any(codes)):
        return codes * (num_paths // len(codes)), ()
    if not codes or None in codes or AUTO in codes:
        raise CrosstopicError(
            f"lang has {len(codes)} codes for {num_paths} paths; give one, one for each path, or "
            "one for each column of text"
        )
    return [None] * num_paths, tuple(filter(None, codes))


def _checked_columns(columns: Any) -> dict[str, tuple[str, ...]]:
    if not isinstance(columns, Mapping | None):
        raise CrosstopicError("columns maps our names to the file's own, such as {'text': 'body'}")
    mapping = {}
    for ours, theirs in (columns or {}).items():
        if ours not in COLUMNS:
            raise CrosstopicError(
                f"columns maps our names ({', '.join(COLUMNS)}) to the file's own, and {ours!r} "
                "is not one of ours"
            )
        mapping[ours] = own = tuple(dict.fromkeys(map(str, _many(theirs))))
        if not own or (len(own) > 1 and ours not in ("text", "tokens")):
            raise CrosstopicError(
                f"columns maps {ours!r} to {listed(own)}; it takes one column, as only text "
                "and tokens can be joined"
            )
    return mapping


def _checked_header_rows(size: Any) -> int | None:
    if size is not None and not (isinstance(size, numbers.Integral) and int(size) >= 0):
        raise CrosstopicError(f"header_rows must be a whole number from 0 up, not {size!r:.40}")
    return None if size is None else int(size)


def _vocabularies(vocabulary: Any, files: list[Path]) -> Sequence[Path | None]:
    if vocabulary is None:
        return [None] * len(files)
    paths = checked_paths([vocabulary], "words")
    if len(paths) not in (1, len(files)):
        raise CrosstopicError(
            f"vocabulary has {len(paths)} files for {len(files)} paths; give one, or one for each"
        )
    return paths * (len(files) // len(paths))


def _join(found: list[Table], place: str) -> pd.DataFrame:
    parts = [_cleaned(table) for table in found]
    present = dict.fromkeys(name for part in parts for name in part)
    starts = list(itertools.accumulate(map(len, found), initial=0))
    num_given = sum(len(values) for part in parts for values in part.values())
    check_cells(place, len(present) * starts[-1], num_given)

    def where(row: int) -> str:
        index = bisect.bisect_right(starts, row) - 1
        return found[index].where(row - starts[index])

    joined = {}
    for name in dict.fromkeys([name for name in COLUMNS if name in present]) | present:
        pieces = [
            (table, part.get(name) or [None] * len(table))
            for table, part in zip(found, parts, strict=True)
        ]
        values = [value for _, own in pieces for value in own]
        if name not in COLUMNS:
            joined[name] = own_columns.typed_column(pieces)
        elif name == "label":
            joined[name] = as_column(own_columns.labels(values, place))
        else:  # Our own columns stay as read until they are checked.
            joined[name] = as_column(values, exact=name != "split")
    frame = pd.DataFrame(joined)
    if any(table.source.lang == AUTO for table in found):
        _identify(frame, where)
    frame = as_documents(frame, where=where)
    paths, order = [table.source.path for table in found], np.arange(len(found))
    frame = batches.with_links_by_batch(
        frame, paths, order.repeat(np.diff(starts)), partial(batches.digests_of, frame)
    )
    if found[0].source.missing is None:
        own_columns.warn_of_markers(frame, place)
    return frame


def _cleaned(table: Table) -> dict[str, list[Any]]:
    columns = tables.standard_columns(table)
    columns["lang"] = _languages(table, columns.get("lang"))
    for name in columns.keys() & {"label", "split"}:
        columns[name] = list(map(cells.as_category, columns[name]))
    if "split" in columns:
        columns["split"] = [
            None if str(own).lower() in MARKERS else own for own in columns["split"]
        ]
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
                "news.de.csv; give its language with the lang option, or 'auto' to identify it"
            )
        return [lang] * len(table)
    if source.lang is None:
        return stated
    stated = [source.lang if states_no_language(code) else code for code in stated]
    others = {normalize_language(code) for code in stated if isinstance(code, str)} - {source.lang}
    if others:
        warn(
            f"{source.path}: lang={source.lang!r} applies only to documents that state no "
            f"language; those in {listed(sorted(others))} keep theirs"
        )
    return stated


def _identify(frame: pd.DataFrame, where: Where) -> None:
    """Fill in the languages that were left to be identified, and add their probabilities."""
    rows = [row for row, code in enumerate(frame["lang"]) if isinstance(code, str) and code == AUTO]
    if not rows:
        return
    contents = frame.reindex(columns=["text", "tokens"]).iloc[rows].itertuples(index=False)
    texts = [
        " ".join(map(str, tokens))
        if isinstance(tokens, list)
        else ""
        if is_missing(text)
        else str(text)
        for text, tokens in contents
    ]
    languages, probabilities = identify_languages(texts)
    frame.loc[rows, "lang"] = languages
    frame["lang_probability"] = pd.Series(probabilities, rows, dtype=float).round(3)
    if doubtful := [row for row, own in zip(rows, probabilities, strict=True) if own < DOUBTFUL]:
        warn(
            f"{where(doubtful[0])}: its language is doubtful, as is that of {len(doubtful):,} of "
            f"{len(rows):,} documents in all; they have a lang_probability below {DOUBTFUL}"
        )
