"""Line-aligned parallel files, as OPUS gives them in its Moses format.

``News.de-en.de`` and ``News.de-en.en`` hold a sentence and its translation on the same line. That
line of ``News.de-en.ids`` holds, between tabs, the two documents' names and their sentence ids.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any

from crosstopic.corpus.documents import tables
from crosstopic.corpus.documents.links import Key, group_pairs
from crosstopic.corpus.documents.tables import Source, Table
from crosstopic.corpus.errors import CrosstopicError, warn
from crosstopic.corpus.files import PACKING_SUFFIXES, read_lines, suffix_of, unpacked_name
from crosstopic.corpus.languages import as_language, language_of_name, normalize_language

_PAIR_NAME = re.compile(r"(?:.*\.)?([a-z]{2,3}(?:_\w+)?)-([a-z]{2,3}(?:_\w+)?)\.(\1|\2|ids)")


@dataclass
class _Bitext:
    """Files whose lines correspond."""

    name: str
    texts: dict[str, Source] = field(default_factory=dict)
    ids: Path | None = None


@dataclass
class _Article:
    source: Source
    first_line: int
    sentences: list[str] = field(default_factory=list)
    sentence_ids: set[str] = field(default_factory=set)


def pair_in_name(path: Path) -> tuple[str, ...]:
    """Return the two codes in a name such as ``News.de-en.de``, or nothing."""
    match = _PAIR_NAME.fullmatch(unpacked_name(path).name)
    return match.groups()[:2] if match else ()


def is_ids_name(path: Path) -> bool:
    """Tell whether a file is named like a list of document and sentence ids."""
    return suffix_of(path) == ".ids"


def read_opus(sources: Sequence[Source]) -> list[Table]:
    """Read articles where there is an ids file, and else make each line a document."""
    bitexts = _bitexts(sources)
    result: list[Table] = []
    articles: dict[Key, _Article] = {}
    pairs: dict[tuple[Key, Key], None] = {}
    for bitext in bitexts:
        if bitext.ids is None:
            result += _line_tables(bitext, _aligned_lines(bitext), is_alone=len(bitexts) == 1)
        else:
            lines = read_lines(bitext.ids, has_option=False)
            ids = [line.split("\t") for _, line in lines if line.strip()]
            pairs.update(_gather(bitext, _aligned_lines(bitext, len(ids)), ids, articles))
    return result + _article_tables(sources, articles, list(pairs))


def _bitexts(sources: Sequence[Source]) -> list[_Bitext]:
    """Group files by their names without the language; a lone set may have any names."""
    texts = [source for source in sources if not is_ids_name(source.path)]
    languages = [_language(source) for source in texts]
    stems = {source.path: unpacked_name(source.path).with_suffix("") for source in sources}
    is_one_set = len(set(languages)) == len(languages)
    is_one_set &= len({pair_in_name(source.path) for source in texts}) == 1
    bitexts: dict[PurePath, _Bitext] = {}
    for source, lang in zip(texts, languages, strict=True):
        stem = stems[texts[0].path if is_one_set else source.path]
        bitext = bitexts.setdefault(stem, _Bitext(stem.name))
        if bitext.texts.setdefault(lang, source) is not source:
            raise CrosstopicError(f"{source.path}: is a second file in {lang!r} for {stem.name}")
    for source in sources:
        if is_ids_name(source.path):
            stem = stems[texts[0].path if is_one_set else source.path]
            if stem not in bitexts:
                raise CrosstopicError(
                    f"{source.path}: the text files that it describes are missing"
                )
            bitexts[stem].ids = source.path
    for stem, bitext in bitexts.items():
        beside = (Path(f"{stem}.ids{packing}") for packing in ("", *PACKING_SUFFIXES))
        bitext.ids = bitext.ids or next(filter(Path.is_file, beside), None)
    return list(bitexts.values())


def _language(source: Source) -> str:
    suffix = unpacked_name(source.path).suffix[1:]
    given = None if source.lang == tables.AUTO and pair_in_name(source.path) else source.lang
    lang = given or as_language(suffix) or language_of_name(source.path.name)
    if lang is None and pair_in_name(source.path):
        lang = normalize_language(suffix)
    if lang is None:
        raise CrosstopicError(
            f"{source.path}: its name does not end like .en; give its language with the lang option"
        )
    return lang


def _aligned_lines(bitext: _Bitext, num_ids: int | None = None) -> dict[str, list[str]]:
    """Read each language's lines, and check that they correspond."""
    # A lone carriage return is most often a stray inside a sentence, and only seldom a line end.
    for lone_return in ("\r", "\n"):
        lines = {
            lang: list(map(str.strip, source.lines(lone_return=lone_return)))
            for lang, source in bitext.texts.items()
        }
        if any(len(text) == 1 and "\r" in text[0] for text in lines.values()):
            continue
        length = max(map(_length_without_end_blanks, lines.values()))
        length = length if num_ids is None else num_ids
        if all(_length_without_end_blanks(text) <= length <= len(text) for text in lines.values()):
            return {lang: text[:length] for lang, text in lines.items()}
    counts = [f"{bitext.texts[lang].path} has {len(text)}" for lang, text in lines.items()]
    if num_ids is not None:
        counts.append(f"{bitext.ids} has {num_ids}")
    raise CrosstopicError(f"aligned files need equal numbers of lines, but {', '.join(counts)}")


def _length_without_end_blanks(lines: list[str]) -> int:
    return next((length for length in range(len(lines), 0, -1) if lines[length - 1]), 0)


def _line_tables(bitext: _Bitext, lines: dict[str, list[str]], is_alone: bool) -> list[Table]:
    if any(pair_in_name(source.path) for source in bitext.texts.values()):
        warn(f"{bitext.name}: has no .ids file, so each line is a document of its own")
    result = []
    for lang, source in bitext.texts.items():
        numbers = range(1, len(lines[lang]) + 1)
        ids = [str(number) if is_alone else f"{bitext.name}:{number}" for number in numbers]
        columns = {"id": ids, "text": lines[lang], "link": ids}
        result.append(Table(source, columns, tables.numbered(source.path, "line", numbers), lang))
    return result


def _gather(
    bitext: _Bitext,
    lines: dict[str, list[str]],
    ids: list[list[str]],
    articles: dict[Key, _Article],
) -> dict[tuple[Key, Key], None]:
    """Add each sentence to its article, and return the pairs of articles in order."""
    sides = _sides(bitext, ids[0]) if ids else {}
    pairs: dict[tuple[Key, Key], None] = {}
    for row, fields in enumerate(ids):
        if len(fields) < 2 or not fields[0] or not fields[1]:
            raise CrosstopicError(
                f"{bitext.ids}, line {row + 1}: must begin with two document names, separated by "
                "a tab"
            )
        keys = []
        for lang, side in sides.items():
            key = (lang, fields[side])
            if key not in articles:
                articles[key] = _Article(bitext.texts[lang], row + 1)
            article = articles[key]
            # An article that is aligned to several others repeats its sentences.
            sentence_ids = fields[side + 2].split() if len(fields) >= 4 else []
            if not sentence_ids or not article.sentence_ids.issuperset(sentence_ids):
                article.sentence_ids.update(sentence_ids)
                article.sentences.append(lines[lang][row])
            keys.append(key)
        if len(keys) == 2:
            pairs[keys[0], keys[1]] = None
    return pairs


def _sides(bitext: _Bitext, fields: list[str]) -> dict[str, int]:
    """Return each language's column: by the names' folders, the file's name, or the given order."""
    folders = [name.partition("/")[0] for name in fields[:2]]
    for codes in (folders, *(pair_in_name(source.path) for source in bitext.texts.values())):
        languages = [normalize_language(code) for code in codes if code.strip()]
        if len(languages) == 2 and set(bitext.texts) <= set(languages):
            return {lang: languages.index(lang) for lang in bitext.texts}
    if len(bitext.texts) != 2:
        raise CrosstopicError(f"{bitext.ids}: describes two text files, not {len(bitext.texts)}")
    return {lang: side for side, lang in enumerate(bitext.texts)}


def _article_tables(
    sources: Sequence[Source], articles: dict[Key, _Article], pairs: list[tuple[Key, Key]]
) -> list[Table]:
    groups, num_refused = group_pairs(pairs)
    if num_refused:
        warn(
            f"{sources[0].path}: {num_refused} pair(s) of articles were not linked, because one of "
            "the two already has a partner in that language"
        )
    result = []
    for source in sources:
        keys = [key for key, article in articles.items() if article.source is source]
        if keys:
            columns: dict[str, list[Any]] = {
                "id": [name for _, name in keys],
                "text": ["\n".join(articles[key].sentences) for key in keys],
                "link": [":".join(min(groups[key])) if key in groups else None for key in keys],
            }
            where = tables.numbered(source.path, "line", [articles[key].first_line for key in keys])
            result.append(Table(source, columns, where, keys[0][0]))
    return result
