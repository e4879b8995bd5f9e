"""The formats of documents, and how each path's is told."""

import itertools
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from crosstopic.corpus.documents import headers
from crosstopic.corpus.documents.tables import Source, Table
from crosstopic.corpus.errors import CrosstopicError, warn
from crosstopic.corpus.files import (
    advice_for,
    check_not_reserved,
    is_saved_fit,
    open_binary,
    read_head,
    suffix_of,
)
from crosstopic.corpus.formats import (
    conllu,
    counts,
    folders,
    mallet,
    opus,
    statistics,
    texts,
    wikipedia,
)
from crosstopic.corpus.formats.csv import find_layout, read_csv, split_line
from crosstopic.corpus.formats.excel import is_workbook, read_workbook
from crosstopic.corpus.formats.json import read_json
from crosstopic.corpus.formats.parquet import read_parquet
from crosstopic.corpus.formats.tmx import read_tmx
from crosstopic.corpus.languages import as_language
from crosstopic.corpus.options import ReadOptions

Reader = Callable[[Sequence[Source]], list[Table]]


class Format(NamedTuple):
    """A format's reader, the suffixes that suggest it, and which of `_SPECIAL_OPTIONS` it uses."""

    read: Reader
    suffixes: tuple[str, ...] = ()
    options: tuple[str, ...] = ("encoding",)


def _each(read: Callable[[Source], list[Table]]) -> Reader:
    """Adapt a reader of one file. An empty file gives one empty table."""
    return lambda sources: [
        table for source in sources for table in read(source) or [Table(source, {}, str)]
    ]


FORMATS = {
    "json": Format(_each(read_json), ("json", "jsonl", "ndjson")),
    "csv": Format(_each(read_csv), ("csv", "tsv"), ("encoding", "header_rows")),
    "excel": Format(_each(read_workbook), ("xlsx", "xlsm"), ("header_rows",)),
    "parquet": Format(_each(read_parquet), ("parquet",), ()),
    "mallet": Format(mallet.read_mallet),
    "mallet-tokens": Format(partial(mallet.read_mallet, as_tokens=True)),
    "folder": Format(_each(folders.read_folder)),
    "opus": Format(opus.read_opus),
    "wikipedia": Format(wikipedia.read_wikipedia),
    "tmx": Format(read_tmx, ("tmx",)),
    "conllu": Format(_each(conllu.read_conllu), ("conllu",)),
    "statistics": Format(_each(statistics.read_statistics), statistics.SUFFIXES, ()),
    "counts": Format(_each(counts.read_counts), counts.SUFFIXES, ("encoding", "vocabulary")),
}
_BY_SUFFIX = {suffix: name for name, each in FORMATS.items() for suffix in each.suffixes}
_SPECIAL_OPTIONS = ("encoding", "header_rows", "vocabulary")
_TMX_START = re.compile(r"<(!DOCTYPE\s+)?tmx[\s>]")
_JSON_START = re.compile(r'\s*\[?\s*\{\s*"')
_HEAD_SIZE = 2**18


def read_tables(sources: Sequence[Source]) -> list[Table]:
    """Read every source, in the given format or in its own, and keep their order."""
    options = sources[0].options
    format = _given_format(options)
    sources = [part for source in sources for part in _expanded(source, format)]
    sources = counts.without_vocabularies(sources)
    groups: dict[str, list[Source]] = {}
    for source in sources:
        check_not_reserved(source.path)
        groups.setdefault(format or _detect(source), []).append(source)
    used = {option for name in groups for option in FORMATS[name].options}
    for option in _SPECIAL_OPTIONS:
        if getattr(options, option) is not None and option not in used:
            raise CrosstopicError(
                f"{sources[0].path}: the {option} option does not apply to the format "
                f"{next(iter(groups))!r}; leave it out"
            )
    found = [table for name, group in groups.items() for table in FORMATS[name].read(group)]
    if any(map(len, found)):
        for table in found:
            if not len(table):
                warn(f"{table.source.path}: holds no documents")
    order = {source.path: position for position, source in enumerate(sources)}
    return sorted(found, key=lambda table: order[table.source.path])


def _given_format(options: ReadOptions) -> str | None:
    if options.format is None or options.is_wide:
        return None
    key = str(options.format).lower()
    if (name := _BY_SUFFIX.get(key, key)) not in FORMATS:
        raise CrosstopicError(
            f"unknown format {options.format!r}; choose from {', '.join(FORMATS)}, wide"
        )
    return name


def _expanded(source: Source, format: str | None) -> list[Source]:
    """Replace a folder of data files by the files. A folder of texts stays as it is."""
    if format == "folder" or not os.path.isdir(source.path):  # noqa: PTH112 (Path's can raise)
        return [source]
    files = [path for path in folders.files_in(source.path) if not texts.is_meta(path)]
    if format in (None, "wikipedia") and any(map(wikipedia.is_articles_name, files)):
        data = list(filter(wikipedia.is_wikipedia_name, files))
    else:
        data = [path for path in files if format is not None or _is_data_name(path, source.path)]
        words = {counts.vocabulary_beside(path) for path in data if counts.is_counts_name(path)}
        files = [path for path in files if path not in words]
        if len(data) <= len(set(filter(folders.is_text_name, files)).difference(data)):
            return [source]
    folders.warn_of_skipped(source.path, sorted(set(files).difference(data)))
    return [replace(source, path=path) for path in data]


def _is_data_name(path: Path, folder: Path) -> bool:
    # en.txt holds a language's documents, except inside a language's own folder.
    is_language = (
        path.parent == folder
        and not as_language(folder.name)
        and as_language(path.name.partition(".")[0]) is not None
    )
    is_pair = opus.is_ids_name(path) or bool(opus.pair_in_name(path))
    is_table = _suffix(path) in _BY_SUFFIX or counts.is_counts_name(path)
    return is_table or is_pair or (is_language and _suffix(path) == "txt")


def _suffix(path: Path) -> str:
    return suffix_of(path).lstrip(".")


def _detect(source: Source) -> str:
    path = source.path
    if os.path.isdir(path):  # noqa: PTH112
        return "folder"
    if os.path.exists(path) and not path.is_file():  # noqa: PTH110
        raise CrosstopicError(f"{path}: a pipe can be read only once, so name its format")
    if is_saved_fit(path):
        raise CrosstopicError(f"{path}: is a saved fit, not a file of documents")
    if _suffix(path) == "npz":
        return "counts"
    if _suffix(path) in statistics.SUFFIXES:
        return "statistics"
    if _suffix(path) == "docx" or texts.meta_beside(path):
        return "folder"
    # A translation memory may be named .xml too.
    if (advice := advice_for(path)) and _suffix(path) != "xml" and path.exists():
        raise CrosstopicError(f"{path}: is {advice}")
    if is_workbook(path):
        return "excel"
    with open_binary(path) as file:
        head = file.read(_HEAD_SIZE)
    if head.startswith(b"PAR1") and b"\0" in head:
        return "parquet"
    if wikipedia.is_wikipedia_name(path):
        return "wikipedia"
    if opus.is_ids_name(path) or opus.pair_in_name(path):
        return "opus"
    text = read_head(path, source.options.encoding, _HEAD_SIZE)
    lines = list(itertools.islice(filter(str.strip, text.split("\n")), 100))
    if len(text) == _HEAD_SIZE and len(lines) > 1:
        lines.pop()
    return _detect_text(source, lines)


def _detect_text(source: Source, lines: list[str]) -> str:
    named = _BY_SUFFIX.get(_suffix(source.path))
    if not lines:
        return named or ("counts" if source.vocabulary else "csv")
    if wikipedia.is_article_line(lines[0]):
        return "wikipedia"
    if lines[0].lstrip().startswith("<") and _TMX_START.search("\n".join(lines[:20])):
        return "tmx"
    if lines[0].lstrip().startswith("<") and (advice := advice_for(source.path)):
        raise CrosstopicError(f"{source.path}: is {advice}")
    if named is None and conllu.is_conllu(lines):
        return "conllu"
    if named is None and texts.is_export("\n".join(lines)):
        return "folder"
    if counts.are_counts(lines) or (source.vocabulary and named in (None, "counts")):
        return "counts"
    if named not in (None, "excel", "parquet") or _JSON_START.match("".join(lines[:3])):
        return named or "json"
    if source.options.is_wide or source.languages or headers.is_said_to_have_none(source):
        return "csv"
    separator, start = find_layout(lines, partial(headers.find_header, source))
    rows = [split_line(line, separator) for line in lines[start:]] or [[]]
    # A label that happens to read "text" repeats on the next line; a heading does not.
    header = [cell for cell in rows[0] if len(rows) == 1 or cell not in rows[1]]
    score, _ = headers.find_header(source, [header])
    # Further down, a lone cell that reads "text" may well be prose.
    if score > (2 if start else 0) or source.options.header_rows:
        return "csv"
    if named:
        return named
    fields = [line.split("\t") for line in lines]
    if mallet.has_fields(lines):
        return "csv" if mallet.is_other_table(source, fields) else "mallet"
    if as_language(_suffix(source.path)):
        return "opus"
    if 2 * sum(len(cells) > 1 for cells in fields) > len(lines) or separator == " ":
        return "csv"
    if mallet.has_labels(lines):
        return "mallet"
    if score:
        return "csv"
    raise CrosstopicError(
        f"{source.path}: its format is unclear, as no header names a 'text' column; give the "
        "format: 'csv', 'mallet' (name, label and text on each line) or 'opus' (text alone)"
    )
