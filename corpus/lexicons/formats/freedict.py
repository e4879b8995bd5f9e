"""Reads FreeDict, as a dictd database with its index or as TEI."""

import base64
import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote
from xml.etree.ElementTree import Element

from crosstopic.corpus import limits
from crosstopic.corpus.errors import CrosstopicError
from crosstopic.corpus.files import open_binary, read_lines
from crosstopic.corpus.formats.xml import xml_records
from crosstopic.corpus.lexicons.concepts import MALFORMED, ConceptBuilder
from crosstopic.corpus.lexicons.formats.dictd_articles import Layout, layout_of, parse_article, tidy
from crosstopic.corpus.lexicons.formats.lexicon_file import LexiconFile, two_languages

INDEX_ROW = re.compile(r"([^\t]*)\t([A-Za-z0-9+/]{1,8})\t([A-Za-z0-9+/]{1,8})(\t.*)?")
_MAX_ARTICLE_SIZE = 2**20
_HEAD_SIZE = 2**16
_SUFFIX = re.compile(r"\.(dict|index)(\.([gdx]z|bz2))?$")
_TITLE = re.compile(r"\b(\w{1,30}) ?- ?(\w{1,30}) FreeDict")


def dictd_files(path: Path) -> tuple[Path, Path]:
    """Return the articles and the index, given either."""
    stem = _SUFFIX.sub("", path.name)
    found = []
    for kind in (".dict", ".index"):
        paths = [
            path.with_name(stem + kind + packed) for packed in ("", ".dz", ".gz", ".xz", ".bz2")
        ]
        existing = [candidate for candidate in paths if candidate.is_file()]
        if not existing:
            raise CrosstopicError(f"{path}: a dictd dictionary needs {stem}{kind} beside it")
        found.append(existing[0])
    return found[0], found[1]


def read_dictd(file: LexiconFile, builder: ConceptBuilder) -> None:
    """Make a concept of each sense of an article."""
    articles, index = dictd_files(file.path)
    spans = _spans(index, file, builder)
    with open_binary(articles) as stream:
        head = stream.read(_HEAD_SIZE).decode(errors="ignore")
    languages, layout = _languages(file, head[:4096]), layout_of(head)
    position = 0
    with open_binary(articles) as stream:
        for start, length in spans:
            while position < start and (
                passed := stream.read(min(start - position, _MAX_ARTICLE_SIZE))
            ):
                position += len(passed)
            if position != start or length > _MAX_ARTICLE_SIZE:
                builder.skip(MALFORMED)
                continue
            article = stream.read(length)
            position += len(article)
            try:
                _add_article(builder, article.decode(file.encoding or "utf-8"), languages, layout)
            except UnicodeError:
                builder.skip(MALFORMED)


def read_tei(file: LexiconFile, builder: ConceptBuilder) -> None:
    """Make a concept of each sense of an entry."""
    title, languages = "", None
    for element in _tei_records(file.path, file, set()):
        if element.tag != "entry":
            title = title or element.findtext(".//title", "")
            continue
        source, target = languages = languages or _languages(file, title)
        headwords = [tidy(orth.text or "") for orth in element.findall("form/orth")]
        senses = list(element.iter("sense"))
        if not any(headwords) or not senses:
            builder.skip(MALFORMED)
            continue
        of_phrases = {sense for related in element.iter("re") for sense in related.iter("sense")}
        for sense in senses:
            quotes = [] if sense in of_phrases else sense.findall("cit[@type='trans']/quote")
            words = [word for quote in quotes if (word := tidy("".join(quote.itertext())))]
            builder.add_sense({source: headwords, target: words})


def _tei_records(
    path: Path, file: LexiconFile, seen: set[Path], depth: int = 0
) -> Iterator[Element]:
    """Yield the header and the entries, also those in the files that XInclude names."""
    seen.add(path.resolve())
    for element in xml_records(path, file.encoding, ("teiHeader", "titleStmt", "entry", "include")):
        if element.tag != "include":
            yield element
            continue
        name = element.get("href", "")
        part = (path.parent / unquote(name).replace("\0", "")).resolve()
        if not part.is_relative_to(file.path.parent.resolve()) or not os.path.isfile(part):  # noqa: PTH113
            raise CrosstopicError(
                f"{path}: includes {name!r:.200}, which is no file in the dictionary's folder"
            )
        if depth == limits.MAX_NESTING:
            raise CrosstopicError(f"{path}: includes are nested more than {depth} levels deep")
        if part not in seen and element.get("parse") != "text":
            yield from _tei_records(part, file, seen, depth + 1)


def _spans(index: Path, file: LexiconFile, builder: ConceptBuilder) -> list[tuple[int, int]]:
    """Return the articles' byte offsets and lengths, in the order of the file."""
    spans = set()
    for _, line in read_lines(index, file.encoding):
        if row := INDEX_ROW.fullmatch(line):
            if not row[1].replace("-", "").startswith("00database"):
                spans.add((_number(row[2]), _number(row[3])))
        elif line.strip():
            builder.skip(MALFORMED)
    return sorted(spans)


def _number(digits: str) -> int:
    return int.from_bytes(base64.b64decode(digits.rjust(8, "A")))


def _add_article(
    builder: ConceptBuilder, article: str, languages: tuple[str, ...], layout: Layout | None
) -> None:
    headwords, senses = parse_article(article, layout, languages[1])
    if not headwords or "\n" not in article.strip():
        builder.skip(MALFORMED)
        return
    for words in senses or [[]]:
        builder.add_sense({languages[0]: headwords, languages[1]: words})


def _languages(file: LexiconFile, title: str) -> tuple[str, ...]:
    match = _TITLE.search(title)
    languages = (match and two_languages(match.groups())) or file.languages_in_name()
    languages = languages or file.languages
    if not languages or len(languages) != 2:
        raise CrosstopicError(
            f"{file.path}: the languages of this dictionary are unknown; name the headwords' and "
            "the translations', as in languages=('en', 'de')"
        )
    return languages
