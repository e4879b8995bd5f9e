"""`read_documents`: from files in any mix of formats to one frame of documents."""

import bisect
import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crosstopic.corpus.documents import tables, wide
from crosstopic.corpus.documents.columns import (
    Where,
    as_column,
    as_responses,
    standard_labels,
    typed_column,
    warn_of_markers,
)
from crosstopic.corpus.documents.frame import as_documents
from crosstopic.corpus.documents.links import digests_of, with_links_by_batch
from crosstopic.corpus.documents.paths import language_of_path, splits_of
from crosstopic.corpus.documents.tables import AUTO, COLUMNS, Source, Table
from crosstopic.corpus.documents.values import (
    MARKERS,
    as_category,
    as_key,
    as_tokens,
    is_missing,
    states_no_language,
)
from crosstopic.corpus.errors import CrosstopicError, listed, warn
from crosstopic.corpus.files import StrPath, checked_paths, files_read
from crosstopic.corpus.formats.detection import read_tables
from crosstopic.corpus.languages import (
    DOUBTFUL,
    identify_languages,
    normalize_language,
)
from crosstopic.corpus.limits import check_cells
from crosstopic.corpus.options import ReadOptions, by_kind, takes
from crosstopic.corpus.provenance.calls import call_of, files_of, made_by


class NoDocumentsError(CrosstopicError):
    """The files are sound, but empty."""


@takes(ReadOptions)
def read_documents(*paths: StrPath, **options: Any) -> pd.DataFrame:
    """Read documents from files or folders, plain or compressed.

    Parameters
    ----------
    *paths
        Files or folders, in any mix of formats.

    Other Parameters
    ----------------
    {options}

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
    (options,) = by_kind(options, ReadOptions)
    sources = _sources(files, ReadOptions(**options))
    with files_read() as opened:
        found = [wide.as_long(_without_missing(own)) for own in read_tables(sources) if len(own)]
    if not (found := [table for table in found if len(table)]):
        raise NoDocumentsError(f"{', '.join(map(str, files))}: no documents found")
    for table in found:
        if languages := table.source.languages:
            raise CrosstopicError(
                f"lang has {len(languages)} codes for {len(files)} paths, and {table.source.path} "
                "has no column for each; give one code, or one for each path"
            )
    tables.check_mapping(found)
    frame = _join(found, f"{files[0]}{' and others' if len(files) > 1 else ''}")
    named = files_of("documents", files, opened)
    return made_by(frame, call_of("read_documents", *named, **options))


def _sources(files: list[Path], options: ReadOptions) -> list[Source]:
    """Give each file its share of the options."""
    codes, languages = _checked_languages(options.lang, len(files), options.is_wide)
    columns = _checked_columns(options.columns)
    vocabularies = _vocabularies(options.vocabulary, files)
    return [
        Source(path, options, columns, code, vocabulary, languages)
        for path, code, vocabulary in zip(files, codes, vocabularies, strict=True)
    ]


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


def _vocabularies(vocabulary: Any, files: list[Path]) -> Sequence[Path | None]:
    if vocabulary is None:
        return [None] * len(files)
    paths = checked_paths([vocabulary], "words")
    if len(paths) not in (1, len(files)):
        raise CrosstopicError(
            f"vocabulary has {len(paths)} files for {len(files)} paths; give one, or one for each"
        )
    return paths * (len(files) // len(paths))


def _without_missing(table: Table) -> Table:
    """Empty the cells that the caller says are missing values."""
    if not (markers := set(filter(None, map(as_key, _many(table.source.options.missing))))):
        return table

    def cleared(value: Any) -> Any:
        return None if isinstance(value, str | int | float) and as_key(value) in markers else value

    columns = {name: list(map(cleared, values)) for name, values in table.columns.items()}
    return replace(table, columns=columns)


def _join(found: list[Table], place: str) -> pd.DataFrame:
    parts = [_cleaned(table) for table in found]
    _add_splits(found, parts)
    present = dict.fromkeys(name for part in parts for name in part)
    starts = list(itertools.accumulate(map(len, found), initial=0))
    num_given = sum(len(values) for part in parts for values in part.values())
    check_cells(place, len(present) * starts[-1], num_given)

    def where(row: int) -> str:
        index = bisect.bisect_right(starts, row) - 1
        return found[index].where(row - starts[index])

    has_markers = found[0].source.options.missing is None
    joined = {}
    for name in dict.fromkeys([name for name in COLUMNS if name in present]) | present:
        pieces = [
            (table.notation, part.get(name) or [None] * len(table))
            for table, part in zip(found, parts, strict=True)
        ]
        values = [value for _, own in pieces for value in own]
        if name not in COLUMNS:
            joined[name] = typed_column(name, pieces, has_markers)
        elif name == "label":
            joined[name] = as_column(standard_labels(values, place))
        else:  # Our own columns stay as read until they are checked.
            joined[name] = as_column(values, exact=name != "split")
    frame = pd.DataFrame(joined)
    if any(table.source.lang == AUTO for table in found):
        _identify(frame, where)
    frame = as_documents(frame, where=where)
    paths, order = [table.source.path for table in found], np.arange(len(found))
    frame = with_links_by_batch(
        frame, paths, order.repeat(np.diff(starts)), partial(digests_of, frame)
    )
    if has_markers:
        warn_of_markers(frame, place)
    return frame


def _cleaned(table: Table) -> dict[str, list[Any]]:
    table.notation = table.notation._replace(locale=table.source.options.locale)
    columns = tables.standard_columns(table)
    columns["lang"] = _languages(table, columns.get("lang"))
    for name in columns.keys() & {"label", "split"}:
        columns[name] = list(map(as_category, columns[name]))
    if "split" in columns:
        columns["split"] = [
            None if str(own).lower() in MARKERS else own for own in columns["split"]
        ]
    if "tokens" in columns:
        columns["tokens"] = list(map(as_tokens, columns["tokens"]))
    if "response" in columns:
        columns["response"] = as_responses(columns["response"], table.where, table.notation)
    return columns


def _add_splits(found: list[Table], parts: list[dict[str, list[Any]]]) -> None:
    """Give a file without splits that of its path, which also goes before reused ids."""
    splits = splits_of([table.source.path for table in found])
    seen: set[tuple[Any, str | None]] = set()
    for table, part, split in zip(found, parts, splits, strict=True):
        if split is None or "split" in part or table.source.path.is_dir():
            continue
        part["split"] = [split] * len(table)
        if "id" in part:
            ids = [as_key(own) if pd.api.types.is_scalar(own) else None for own in part["id"]]
            keys = {(str(lang), key) for lang, key in zip(part["lang"], ids, strict=True) if key}
            if not seen.isdisjoint(keys):
                part["id"] = [key and f"{split}:{key}" for key in ids]
            seen |= keys


def _languages(table: Table, stated: list[Any] | None) -> list[Any]:
    """Return each row's language: its own, or else the caller's, or else the name's."""
    source = table.source
    if stated is None:
        lang = source.lang or table.named_lang or language_of_path(source.path)
        if lang is None:
            raise CrosstopicError(
                f"{source.path}: has no 'lang' column, and its name is not like en.txt, "
                "news.de.csv or en/train.csv; give its language with the lang option, or 'auto' "
                "to identify it"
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
    languages, probabilities = identify_languages([_content(*each) for each in contents])
    frame.loc[rows, "lang"] = languages
    frame["lang_probability"] = pd.Series(probabilities, rows, dtype=float).round(3)
    if doubtful := [row for row, own in zip(rows, probabilities, strict=True) if own < DOUBTFUL]:
        warn(
            f"{where(doubtful[0])}: its language is doubtful, as is that of {len(doubtful):,} of "
            f"{len(rows):,} documents in all; they have a lang_probability below {DOUBTFUL}"
        )


def _content(text: Any, tokens: Any) -> str:
    if isinstance(tokens, list):
        return " ".join(map(str, tokens))
    return "" if is_missing(text) else str(text)
