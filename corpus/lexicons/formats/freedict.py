"""Reads FreeDict, as a dictd database with its index or as TEI."""

import base64
import re
from pathlib import Path

from crosstopic.corpus.errors import CrosstopicError
from crosstopic.corpus.files import open_binary, read_lines
from crosstopic.corpus.lexicons.concepts import MALFORMED, ConceptBuilder
from crosstopic.corpus.lexicons.formats.glosses import without_notes
from crosstopic.corpus.lexicons.formats.lexicon_file import LexiconFile, two_languages
from crosstopic.corpus.xml_records import xml_records

INDEX_ROW = re.compile(r"([^\t]*)\t([A-Za-z0-9+/]{1,8})\t([A-Za-z0-9+/]{1,8})(\t.*)?")
_MAX_ARTICLE_SIZE = 2**20
_SUFFIX = re.compile(r"\.(dict|index)(\.([gdx]z|bz2))?$")
_TITLE = re.compile(r"\b(\w{1,30}) ?- ?(\w{1,30}) FreeDict")
_SENSE_NUMBER = re.compile(r"^\d+\.\s")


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
    """Make a concept of each line of an article, after the headword."""
    articles, index = dictd_files(file.path)
    spans = _spans(index, file, builder)
    with open_binary(articles) as stream:
        languages = _languages(file, stream.read(4096).decode(errors="ignore"))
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
                _add_article(builder, article.decode(file.encoding or "utf-8"), languages)
            except UnicodeError:
                builder.skip(MALFORMED)


def read_tei(file: LexiconFile, builder: ConceptBuilder) -> None:
    """Make a concept of each sense of an entry."""
    title, languages = "", None
    for element in xml_records(file.path, file.encoding, ("titleStmt", "entry")):
        if element.tag == "titleStmt":
            title = title or element.findtext("title", "")
            continue
        source, target = languages = languages or _languages(file, title)
        headwords = [_tidy(orth.text or "") for orth in element.findall("form/orth")]
        senses = list(element.iter("sense"))
        if not any(headwords) or not senses:
            builder.skip(MALFORMED)
            continue
        for sense in senses:
            quotes = sense.findall("cit[@type='trans']/quote")
            words = [word for quote in quotes if (word := _tidy("".join(quote.itertext())))]
            builder.add_sense({source: headwords, target: words})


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


def _add_article(builder: ConceptBuilder, article: str, languages: tuple[str, ...]) -> None:
    head, *lines = article.strip().split("\n")
    headword = _tidy(head.partition(" /")[0])
    # Indented lines are examples, notes and references.
    senses = [line for line in lines if line.strip() and not line.startswith("  ")]
    if not headword or not senses:
        builder.skip(MALFORMED)
        return
    for sense in senses:
        if not sense.lstrip().startswith("see: "):
            terms = re.split("[,،]", without_notes(_SENSE_NUMBER.sub("", sense.strip())))
            words = list(filter(None, map(_tidy, terms)))
            builder.add_sense({languages[0]: [headword], languages[1]: words})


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


def _tidy(term: str) -> str:
    return " ".join(without_notes(term).split())
