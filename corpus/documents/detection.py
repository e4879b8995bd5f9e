"""Tell each path's format, and hand it to that format's reader."""

import itertools
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from crosstopic.corpus.documents import names
from crosstopic.corpus.documents.corpora import counts, folders, mallet, opus, tmx, wikipedia
from crosstopic.corpus.documents.tables import DocumentSource, Table
from crosstopic.corpus.documents.tabular import (
    delimited,
    grids,
    headers,
    json_records,
    parquet,
    workbooks,
)
from crosstopic.corpus.errors import CrosstopicError, warn
from crosstopic.corpus.files import (
    check_not_reserved,
    is_saved_fit,
    open_binary,
    read_head,
    suffix_of,
)

Reader = Callable[[Sequence[DocumentSource]], list[Table]]


def _each(read: Callable[[DocumentSource], list[Table]]) -> Reader:
    """Adapt a reader of one file. An empty file gives one empty table."""
    return lambda sources: [
        table for source in sources for table in read(source) or [Table(source, {}, str)]
    ]


_READERS: dict[str, Reader] = {
    "json": _each(json_records.read_json),
    "csv": _each(grids.read_csv),
    "excel": _each(workbooks.read_workbook),
    "parquet": _each(parquet.read_parquet),
    "mallet": mallet.read_mallet,
    "mallet-tokens": partial(mallet.read_mallet, as_tokens=True),
    "folder": _each(folders.read_folder),
    "opus": opus.read_opus,
    "wikipedia": wikipedia.read_wikipedia,
    "tmx": tmx.read_tmx,
    "counts": _each(counts.read_counts),
}
_BY_SUFFIX = {
    "json": "json", "jsonl": "json", "ndjson": "json", "csv": "csv", "tsv": "csv",
    "xlsx": "excel", "xlsm": "excel", "parquet": "parquet", "tmx": "tmx",
    "mtx": "counts", "mm": "counts", "ldac": "counts", "lda-c": "counts", "uci": "counts",
    "npz": "counts",
}  # fmt: skip
# The formats that an option has an effect on.
_USES = {
    "encoding": set(_READERS) - {"excel", "parquet"},
    "header_rows": {"csv", "excel"},
    "vocabulary": {"counts"},
}
_TMX_START = re.compile(r"<(!DOCTYPE\s+)?tmx[\s>]")
_JSON_START = re.compile(r'\s*\[?\s*\{\s*"')
_HEAD_SIZE = 2**18


def read_tables(sources: Sequence[DocumentSource], format: str | None) -> list[Table]:
    """Read every source, in the given format or in its own, and keep their order."""
    if format is not None and not sources[0].is_wide:
        key = str(format).lower()
        if _BY_SUFFIX.get(key, key) not in _READERS:
            raise CrosstopicError(
                f"unknown format {format!r}; choose from {', '.join(_READERS)}, wide"
            )
        format = _BY_SUFFIX.get(key, key)
    else:
        format = None
    sources = [part for source in sources for part in _expanded(source, format)]
    sources = counts.without_vocabularies(sources)
    groups: dict[str, list[DocumentSource]] = {}
    for source in sources:
        check_not_reserved(source.path)
        groups.setdefault(format or _detect(source), []).append(source)
    for option, formats in _USES.items():
        if getattr(sources[0], option) is not None and formats.isdisjoint(groups):
            raise CrosstopicError(
                f"{sources[0].path}: the {option} option does not apply to the format "
                f"{next(iter(groups))!r}; leave it out"
            )
    found = [table for name, group in groups.items() for table in _READERS[name](group)]
    if any(map(len, found)):
        for table in found:
            if not len(table):
                warn(f"{table.source.path}: holds no documents")
    order = {source.path: position for position, source in enumerate(sources)}
    return sorted(found, key=lambda table: order[table.source.path])


def _expanded(source: DocumentSource, format: str | None) -> list[DocumentSource]:
    """Replace a folder of data files by the files. A folder of texts stays as it is."""
    if format == "folder" or not os.path.isdir(source.path):  # noqa: PTH112 (Path's can raise)
        return [source]
    files = folders.files_in(source.path)
    if format in (None, "wikipedia") and any(map(wikipedia.is_articles_name, files)):
        data = list(filter(wikipedia.is_wikipedia_name, files))
    else:
        data = [path for path in files if format is not None or _is_data_name(path, source.path)]
        words = {counts.vocabulary_beside(path) for path in data if counts.is_counts_name(path)}
        files = [path for path in files if path not in words]
        texts = set(filter(folders.is_text_name, files)).difference(data)
        if len(data) <= len(texts):
            return [source]
    folders.warn_of_skipped(source.path, sorted(set(files).difference(data)))
    return [replace(source, path=path) for path in data]


def _is_data_name(path: Path, folder: Path) -> bool:
    # en.txt holds a language's documents, except inside a language's own folder.
    is_language = (
        path.parent == folder
        and not names.as_language(folder.name)
        and names.as_language(path.name.partition(".")[0]) is not None
    )
    is_pair = opus.is_ids_name(path) or bool(opus.pair_in_name(path))
    is_table = _suffix(path) in _BY_SUFFIX or counts.is_counts_name(path)
    return is_table or is_pair or (is_language and _suffix(path) == "txt")


def _suffix(path: Path) -> str:
    return suffix_of(path).lstrip(".")


def _detect(source: DocumentSource) -> str:
    path = source.path
    if os.path.isdir(path):  # noqa: PTH112
        return "folder"
    if os.path.exists(path) and not path.is_file():  # noqa: PTH110
        raise CrosstopicError(f"{path}: a pipe can be read only once, so name its format")
    if is_saved_fit(path):
        raise CrosstopicError(f"{path}: is a saved fit, not a file of documents")
    if _suffix(path) == "npz":
        return "counts"
    if workbooks.is_workbook(path):
        return "excel"
    with open_binary(path) as file:
        head = file.read(_HEAD_SIZE)
    if head.startswith(b"PAR1") and b"\0" in head:
        return "parquet"
    if wikipedia.is_wikipedia_name(path):
        return "wikipedia"
    if opus.is_ids_name(path) or opus.pair_in_name(path):
        return "opus"
    text = read_head(path, source.encoding, _HEAD_SIZE)
    lines = list(itertools.islice(filter(str.strip, text.split("\n")), 100))
    if len(text) == _HEAD_SIZE and len(lines) > 1:
        lines.pop()
    return _detect_text(source, lines)


def _detect_text(source: DocumentSource, lines: list[str]) -> str:
    named = _BY_SUFFIX.get(_suffix(source.path))
    if not lines:
        return named or ("counts" if source.vocabulary else "csv")
    if wikipedia.is_article_line(lines[0]):
        return "wikipedia"
    if lines[0].lstrip().startswith("<") and _TMX_START.search("\n".join(lines[:20])):
        return "tmx"
    if counts.are_counts(lines) or (source.vocabulary and named in (None, "counts")):
        return "counts"
    if named not in (None, "excel", "parquet") or _JSON_START.match("".join(lines[:3])):
        return named or "json"
    if source.is_wide or source.languages or headers.is_said_to_have_none(source):
        return "csv"
    separator, start = delimited.find_layout(lines, partial(headers.find_header, source))
    rows = [delimited.split_line(line, separator) for line in lines[start:]] or [[]]
    # A label that happens to read "text" repeats on the next line; a heading does not.
    header = [cell for cell in rows[0] if len(rows) == 1 or cell not in rows[1]]
    score, _ = headers.find_header(source, [header])
    # Further down, a lone cell that reads "text" may well be prose.
    if score > (2 if start else 0) or source.header_rows:
        return "csv"
    if named:
        return named
    fields = [line.split("\t") for line in lines]
    if mallet.has_fields(lines):
        return "csv" if mallet.is_other_table(source, fields) else "mallet"
    if names.as_language(_suffix(source.path)):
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
