"""FreeDict's dictionaries: as TEI, or as a dictd database, whose articles have several layouts."""

import base64
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeAlias
from urllib.parse import unquote
from xml.etree.ElementTree import Element

from crosstopic.corpus import limits
from crosstopic.corpus.errors import CrosstopicError
from crosstopic.corpus.files import open_binary, read_lines
from crosstopic.corpus.formats.xml import xml_records
from crosstopic.corpus.lexicons.concepts import MALFORMED, ConceptBuilder
from crosstopic.corpus.lexicons.entries import LexiconFile, two_languages, without_notes

#: Takes an article's lines after the first, and gives those parts that list translations.
Layout: TypeAlias = Callable[[list[str]], Iterator[str]]

_INDEX_ROW = re.compile(r"([^\t]*)\t([A-Za-z0-9+/]{1,8})\t([A-Za-z0-9+/]{1,8})(\t.*)?")
_MAX_ARTICLE_SIZE = 2**20
_HEAD_SIZE = 2**16
_SUFFIX = re.compile(r"\.(dict|index)(\.([gdx]z|bz2))?$")
_TITLE = re.compile(r"\b(\w{1,30}) ?- ?(\w{1,30}) FreeDict")
_SENSE = re.compile(r"(\d{1,3})\.(?:\s+|$)(.*)")
_DEFINITION_NUMBER = re.compile(r"(?:^|\s)\d{1,3}\.$")
_WITH_DEFINITIONS = re.compile(r"WikDict|^ \d+\.\r?$", re.MULTILINE)
_IN_PARTS = re.compile(r"^(?:[IVX]+\.  <| \d+\.  \S)", re.MULTILINE)
_PART = re.compile(r"(?P<part>[IVX]+\.)?(?: *+<[^<>]*>)?(?: \d+\.)?(?P<letter> ++[a-z]\.(?= ))?")
_WIKI_ANCHOR = re.compile(r"#\w[^,]*")
# In the Japanese dictionaries, this note runs into the translations without a space.
_KANA_NOTE = re.compile(r"^\s+Note: word usually written using kana alone")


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


def read_dictd(builder: ConceptBuilder, file: LexiconFile) -> None:
    """Make a concept of each sense of an article."""
    articles, index = dictd_files(file.path)
    spans = _spans(index, file, builder)
    with open_binary(articles) as stream:
        head = stream.read(_HEAD_SIZE).decode(errors="ignore")
    languages, layout = _languages(file, head[:4096]), _layout_of(head)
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


def read_tei(builder: ConceptBuilder, file: LexiconFile) -> None:
    """Make a concept of each sense of an entry."""
    title, languages = "", None
    for element in _tei_records(file.path, file, set()):
        if element.tag != "entry":
            title = title or element.findtext(".//title", "")
            continue
        source, target = languages = languages or _languages(file, title)
        headwords = [_tidy(orth.text or "") for orth in element.findall("form/orth")]
        senses = list(element.iter("sense"))
        if not any(headwords) or not senses:
            builder.skip(MALFORMED)
            continue
        of_phrases = {sense for related in element.iter("re") for sense in related.iter("sense")}
        for sense in senses:
            quotes = [] if sense in of_phrases else sense.findall("cit[@type='trans']/quote")
            words = [word for quote in quotes if (word := _tidy("".join(quote.itertext())))]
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
        if row := _INDEX_ROW.fullmatch(line):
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


def parse_article(
    article: str, layout: Layout | None, target: str
) -> tuple[list[str], list[list[str]]]:
    """Return the headwords, and each sense's translations into the language ``target``."""
    head, *lines = article.strip().splitlines() or [""]
    headwords = _headwords(head)
    senses = list(
        (layout or _layout_of(article) or _plain)([line for line in lines if line.strip()])
    )
    if target == "tr" and headwords:
        senses = list(_before_subentries(senses, headwords[0]))
    return headwords, [_translations(sense, target) for sense in senses]


def _layout_of(text: str) -> Layout | None:
    """Return the layout that some text of a dictionary shows, unless it is the plain one."""
    if _WITH_DEFINITIONS.search(text):
        return _with_definitions
    return _in_parts if _IN_PARTS.search(text) else None


def _tidy(term: str) -> str:
    """Return a term without its notes in brackets and its surplus spaces."""
    return " ".join(without_notes(term).split())


def _plain(lines: list[str]) -> Iterator[str]:
    """A sense on each line. Indented lines are examples, notes and references."""
    for line in (_KANA_NOTE.sub("", line) for line in lines):
        if not line.startswith("  ") and not line.lstrip().startswith("see: "):
            numbered = _SENSE.fullmatch(line.strip())
            yield numbered[2] if numbered else line


def _with_definitions(lines: list[str]) -> Iterator[str]:
    """WikDict: each line of translations is followed by definitions in the headword's language.

    Several such lines are numbered. So are several definitions, from 2 on, at the end of the line
    before.
    """
    if lines and not lines[0].startswith("1. "):
        yield _DEFINITION_NUMBER.sub("", lines[0].rstrip())
        return
    senses: dict[int, str] = {}
    is_definition = False
    for line in map(str.rstrip, lines):
        numbered = None if is_definition else _SENSE.fullmatch(line)
        # A definition such as "2. Person" passes for the next sense, until that comes.
        if numbered and int(numbered[1]) in (max(len(senses), 2), len(senses) + 1):
            senses[int(numbered[1])] = _DEFINITION_NUMBER.sub("", numbered[2])
        is_definition = bool(_DEFINITION_NUMBER.search(line))
    yield from senses.values()


def _in_parts(lines: list[str]) -> Iterator[str]:
    """Roman numerals count parts of speech, and two spaces lead to a sense's translations.

    Anything before those spaces is a phrase or an inflected form, with translations of its own.
    """
    is_phrasal_verb = False
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        numbers = _PART.match(line)
        assert numbers is not None  # Every piece of the pattern is optional.
        if numbers["part"] or "<V Phras>" in line:
            is_phrasal_verb = "<V Phras>" in line
        rest = line[numbers.end() :]
        is_note = line.startswith("   ") or following.startswith(" - ")
        if (numbers["letter"] or rest.startswith("  ")) and not (is_note or is_phrasal_verb):
            yield rest


def _before_subentries(senses: list[str], headword: str) -> Iterator[str]:
    """The Turkish dictionary runs on into the headword's compounds, whose senses are not its."""
    subentry = re.compile(rf"(?<=[^,\s])\s++{re.escape(headword)}")
    for sense in senses:
        own, *rest = subentry.split(sense, maxsplit=1)
        yield own.partition(". ")[0].rstrip(".")
        if rest:
            return


def _headwords(head: str) -> list[str]:
    """Each spelling has its own pronunciation between slashes, or begins as the first does."""
    spellings = [_tidy(each.partition(" /")[0]) for each in head.split("/, ")]
    variants = spellings[0].split(", ")
    if all(" " not in each and each[:3] == variants[0][:3] for each in variants):
        spellings[:1] = variants
    return list(filter(None, spellings))


def _translations(sense: str, lang: str) -> list[str]:
    if lang == "hu":  # Letters that Hungarian lacks, left over from Latin-1
        sense = sense.replace("ô", "ő").replace("û", "ű")
    listed = _WIKI_ANCHOR.sub("", without_notes(sense)).replace("~", " ")
    terms = map(_tidy, re.split("[,;،؛、]", listed))
    infinitive = "to " if lang == "en" else ""
    return [
        term.removeprefix(infinitive) if term.count(" ") == 1 else term for term in terms if term
    ]
