"""Picks headwords and translations out of dictd articles, in the layouts that FreeDict has."""

import re
from collections.abc import Callable, Iterator
from typing import TypeAlias

from crosstopic.corpus.lexicons.formats.glosses import without_notes

#: Takes an article's lines after the first, and gives those parts that list translations.
Layout: TypeAlias = Callable[[list[str]], Iterator[str]]

_SENSE = re.compile(r"(\d{1,3})\.(?:\s+|$)(.*)")
_DEFINITION_NUMBER = re.compile(r"(?:^|\s)\d{1,3}\.$")
_WITH_DEFINITIONS = re.compile(r"WikDict|^ \d+\.\r?$", re.MULTILINE)
_IN_PARTS = re.compile(r"^(?:[IVX]+\.  <| \d+\.  \S)", re.MULTILINE)
_PART = re.compile(r"(?P<part>[IVX]+\.)?(?: *+<[^<>]*>)?(?: \d+\.)?(?P<letter> ++[a-z]\.(?= ))?")
_WIKI_ANCHOR = re.compile(r"#\w[^,]*")
# In the Japanese dictionaries, this note runs into the translations without a space.
_KANA_NOTE = re.compile(r"^\s+Note: word usually written using kana alone")


def layout_of(text: str) -> Layout | None:
    """Return the layout that some text of a dictionary shows, unless it is the plain one."""
    if _WITH_DEFINITIONS.search(text):
        return _with_definitions
    return _in_parts if _IN_PARTS.search(text) else None


def parse_article(
    article: str, layout: Layout | None, target: str
) -> tuple[list[str], list[list[str]]]:
    """Return the headwords, and each sense's translations into the language ``target``."""
    head, *lines = article.strip().splitlines() or [""]
    headwords = _headwords(head)
    senses = list(
        (layout or layout_of(article) or _plain)([line for line in lines if line.strip()])
    )
    if target == "tr" and headwords:
        senses = list(_before_subentries(senses, headwords[0]))
    return headwords, [_translations(sense, target) for sense in senses]


def tidy(term: str) -> str:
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
    spellings = [tidy(each.partition(" /")[0]) for each in head.split("/, ")]
    variants = spellings[0].split(", ")
    if all(" " not in each and each[:3] == variants[0][:3] for each in variants):
        spellings[:1] = variants
    return list(filter(None, spellings))


def _translations(sense: str, lang: str) -> list[str]:
    if lang == "hu":  # Letters that Hungarian lacks, left over from Latin-1
        sense = sense.replace("ô", "ő").replace("û", "ű")
    listed = _WIKI_ANCHOR.sub("", without_notes(sense)).replace("~", " ")
    terms = map(tidy, re.split("[,;،؛、]", listed))
    infinitive = "to " if lang == "en" else ""
    return [
        term.removeprefix(infinitive) if term.count(" ") == 1 else term for term in terms if term
    ]
