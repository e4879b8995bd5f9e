"""A corpus from many files, each of which is read and split alone, so that no text is kept."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from crosstopic.corpus.corpus import Corpus
from crosstopic.corpus.documents.frame import as_documents
from crosstopic.corpus.documents.links import Numbers, digests_of, with_links_by_batch
from crosstopic.corpus.errors import CrosstopicError, collected_warnings, warn
from crosstopic.corpus.files import StrPath, checked_paths, suffix_of
from crosstopic.corpus.formats import folders
from crosstopic.corpus.options import ReadOptions, TextOptions, by_kind, by_language, takes
from crosstopic.corpus.reader import NoDocumentsError, read_documents
from crosstopic.corpus.text.vocabulary import NumberedWords
from crosstopic.corpus.tokens.word_ids import learn
from crosstopic.corpus.tokens.words import LanguageWords, split_documents

Select = Callable[[pd.DataFrame], pd.DataFrame]
Preprocessing = Callable[[Sequence[str]], Mapping[str, Any]]
"""Gives the options of `Corpus` for some languages."""

_SUFFIXES = (".parquet", ".jsonl", ".ndjson", ".json", ".csv", ".tsv")
_MARKS = ("_SUCCESS", "_metadata", "_common_metadata")  # that Spark and Dask leave in a folder


class _Shard(NamedTuple):
    path: Path
    frame: pd.DataFrame  # without the text
    splits: dict[str, LanguageWords]
    has_own_ids: bool
    digests: Numbers  # of the text
    warnings: list[str]  # which a worker could not show


@takes(ReadOptions, TextOptions)
def read_corpus(
    *paths: StrPath, select: Select | None = None, executor: Any = None, **options: Any
) -> Corpus:
    """Make a corpus from files that are too large to read together, and keep none of their text.

    No process holds more than one file's text at a time. Links may run between files. The corpus
    has a column ``shard`` with each document's file, and shows ``tokens`` in place of text.

    Parameters
    ----------
    *paths
        Parquet, JSON Lines or CSV files, or folders of them.
    select
        A function from one file's documents to those that are wanted.
    executor
        A `concurrent.futures` executor or a Dask client, which reads and splits files side by
        side. Its workers must see the files under the same paths.
    **options
        Those of `read_documents` and of `Corpus`. ``min_df``, ``max_df`` and ``phrases`` count
        over all files.
    """
    reading, preprocessing = by_kind(options, ReadOptions, TextOptions)
    return corpus_of_shards(paths, reading, partial(_for_all, preprocessing), select, executor)


def corpus_of_shards(
    paths: Sequence[StrPath],
    reading: Mapping[str, Any],
    preprocessing: Preprocessing,
    select: Select | None = None,
    executor: Any = None,
) -> Corpus:
    """Do what `read_corpus` does, with options that can depend on a file's languages."""
    given = checked_paths(paths, "documents")
    if hasattr(executor, "get_executor"):
        executor = executor.get_executor(pure=False)
    elif not (executor is None or hasattr(executor, "map")):
        raise CrosstopicError(f"executor must be a concurrent.futures one, not {executor!r}")
    read, files = partial(_read, preprocessing, select), list(_files(given, reading))
    found = (map if executor is None else executor.map)(read, files)
    frame, splits = _joined(filter(None, found), ", ".join(map(str, given)))
    options = by_language(preprocessing(list(splits)), list(splits))
    return Corpus._assemble(frame, *learn(splits, options))


def _for_all(options: Mapping[str, Any], _languages: Sequence[str]) -> Mapping[str, Any]:
    return options


def _files(paths: list[Path], reading: Mapping[str, Any]) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Yield each file, and the options to read it with."""
    lang = reading.get("lang")
    by_path = isinstance(lang, list | tuple) and len(lang) == len(paths)
    for position, path in enumerate(paths):
        own = dict(reading)
        if by_path and str(reading.get("format")).lower() != "wide":
            own["lang"] = reading["lang"][position]
        files = folders.files_in(path) if path.is_dir() else [path]
        tables = [each for each in files if suffix_of(each) in _SUFFIXES]
        if path.exists() and not tables:
            raise CrosstopicError(
                f"{path}: only files named {', '.join(_SUFFIXES)}, or folders of them, can be "
                "read one at a time"
            )
        others = set(files if path.is_dir() else ()).difference(tables)
        folders.warn_of_skipped(path, sorted(each for each in others if each.name not in _MARKS))
        yield from ((each, own) for each in tables or files)


def _read(
    preprocessing: Preprocessing, select: Select | None, file: tuple[Path, dict[str, Any]]
) -> _Shard | None:
    path, reading = file
    try:
        with collected_warnings() as messages:
            frame = read_documents(path, **reading)
    except NoDocumentsError:
        return None
    numbers = frame.groupby("lang", sort=False).cumcount().astype(str)
    has_own_ids = bool((frame["id"] != frame["lang"] + "-" + numbers).any())
    try:
        frame = frame if select is None else as_documents(select(frame))
        if len(frame) == 0:
            return None
        languages = list(frame["lang"].unique())
        with collected_warnings():  # Another file may have a language that this one lacks.
            options = by_language(preprocessing(languages), languages)
        splits = split_documents(frame, options)
    except CrosstopicError as error:
        raise CrosstopicError(f"{path}: {error}") from None
    columns = frame.drop(columns=["text", "tokens"], errors="ignore")
    return _Shard(path, columns.copy(), splits, has_own_ids, digests_of(frame), messages)


def _joined(shards: Iterable[_Shard], place: str) -> tuple[pd.DataFrame, dict[str, LanguageWords]]:
    frames, paths, digests, size = [], [], [], 0
    languages: dict[str, _Language] = {}
    for shard in shards:
        for message in shard.warnings:
            warn(message)
        for lang, own in shard.splits.items():
            languages.setdefault(lang, _Language()).add(own, size, f"{shard.path}: {lang!r}")
        # Ids that were made up for one file would repeat in the next.
        frames.append(shard.frame if shard.has_own_ids else shard.frame.assign(id=None))
        paths.append(shard.path)
        digests.append(shard.digests)
        size += len(shard.frame)
    if not frames:
        raise CrosstopicError(f"{place}: no documents found")
    frame = pd.concat(frames, ignore_index=True)
    numbers = np.repeat(np.arange(len(frames)), list(map(len, frames)))

    def where(row: int) -> str:
        return f"{paths[numbers[row]]}, document {row - np.searchsorted(numbers, numbers[row]) + 1}"

    frame = as_documents(frame.assign(text=None), where=where).drop(columns="text")
    frame = with_links_by_batch(frame, paths, numbers, partial(np.concatenate, digests))
    if "shard" not in frame:
        frame["shard"] = pd.Categorical(list(map(str, paths))).take(numbers)
    return frame, {lang: languages.pop(lang).whole() for lang in list(languages)}


class _Language:
    """One language's words, numbered through the shards so far."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}
        self._parts: list[LanguageWords] = []
        self._given: bool | None = None

    def add(self, part: LanguageWords, first_row: int, name: str) -> None:
        distinct, codes, lengths = part.numbered
        if distinct and self._given not in (None, part.given):
            raise CrosstopicError(
                f"{name} comes as text in some files and as tokens in others; give a language's "
                "documents all in one way"
            )
        self._given = part.given if distinct else self._given
        numbers = [self._numbers.setdefault(word, len(self._numbers)) for word in distinct]
        numbered = NumberedWords([], np.array(numbers, np.int32)[codes], lengths)
        self._parts.append(part._replace(rows=part.rows + first_row, numbered=numbered))

    def whole(self) -> LanguageWords:
        rows, _, numbered, removed, with_markup = zip(*self._parts, strict=True)
        _, codes, lengths = zip(*numbered, strict=True)
        words = NumberedWords(list(self._numbers), np.concatenate(codes), np.concatenate(lengths))
        return LanguageWords(
            np.concatenate(rows),
            bool(self._given),
            words,
            sum(removed[1:], removed[0]),
            sum(with_markup),
        )
