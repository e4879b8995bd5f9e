"""Reads GermaNet: synsets, their hierarchy, and the links from German units to English."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element

from crosstopic.corpus.errors import CrosstopicError, warn
from crosstopic.corpus.formats.xml import xml_records
from crosstopic.corpus.lexicons.concepts import DANGLING, MALFORMED, ConceptBuilder
from crosstopic.corpus.lexicons.formats.lexicon_file import LexiconFile
from crosstopic.corpus.lexicons.formats.wordnet import OFFSET, offset_key

_FILE_NAME = re.compile(
    r"((nomen|verben|adj)\..+|gn_relations|interLingualIndex.*)\.xml(\.(gz|bz2|xz|zip))?", re.I
)
_SPELLINGS = ("orthForm", "orthVar", "oldOrthForm", "oldOrthVar")
_ROOT_LABEL = "GNROOT"


@dataclass(frozen=True)
class _EnglishLink:
    unit: str
    key: str
    words: list[str]


def germanet_files(folder: Path) -> list[Path]:
    """Return the files of a GermaNet folder, which may lie one level down, as in a release."""
    for pattern in ("*", "*/*"):
        paths = sorted(path for path in folder.glob(pattern) if _FILE_NAME.fullmatch(path.name))
        if len({path.parent for path in paths}) == 1:
            return paths
    raise CrosstopicError(
        f"{folder}: is a folder, but not one GermaNet (nomen.*.xml, gn_relations.xml); "
        "give other lexicons as files"
    )


def read_germanet(files: Sequence[LexiconFile], builder: ConceptBuilder) -> None:
    """Make a concept of each synset. The files may come in any order."""
    net = _GermaNet(builder)
    for file in sorted(files, key=lambda file: file.path.name):
        try:
            for element in xml_records(
                file.path, file.encoding, ("synset", "con_rel", "iliRecord")
            ):
                net.add(element)
        except CrosstopicError as error:
            # A release may hold a mere placeholder for the English links.
            if not file.path.name.lower().startswith("interlingualindex"):
                raise
            warn(f"{error}; English links are missing")
    if not net.positions:
        raise CrosstopicError(f"{files[0].path}: no GermaNet synsets; give the whole folder")
    if not net.links:
        warn(f"{files[0].path.parent}: GermaNet has no hierarchy without gn_relations.xml")
    net.finish()


class _GermaNet:
    """Holds relations and English links back until every synset has been seen."""

    def __init__(self, builder: ConceptBuilder) -> None:
        self.positions: dict[str, int] = {}
        self.links: list[tuple[str, str]] = []
        self._builder = builder
        self._units: dict[str, tuple[int, list[str]]] = {}
        self._english: list[_EnglishLink] = []

    def add(self, element: Element) -> None:
        """Take a synset, a relation or an English link."""
        if element.tag == "synset":
            self._add_synset(element)
        elif element.tag == "iliRecord":
            self._add_english(element)
        elif element.get("name") == "has_hypernym":
            self.links.append((element.get("from", ""), element.get("to", "")))
        elif element.get("name") == "has_hyponym":
            self.links.append((element.get("to", ""), element.get("from", "")))

    def finish(self) -> None:
        """Resolve the relations and the English links."""
        for child, parent in self.links:
            self._builder.add_link(self.positions.get(child), self.positions.get(parent))
        by_synset: dict[int, list[_EnglishLink]] = {}
        for link in self._english:
            if link.unit in self._units:
                self._builder.read += 1
                by_synset.setdefault(self._units[link.unit][0], []).append(link)
            else:
                self._builder.skip(DANGLING)
        for position, links in by_synset.items():
            self._attach_english(position, links)

    def _add_synset(self, synset: Element) -> None:
        name = synset.get("id", "")
        if not name or name in self.positions:
            self._builder.skip(MALFORMED)
            return
        position = self.positions[name] = self._builder.add_concept()
        for unit in synset.findall("lexUnit"):
            words = [word for tag in _SPELLINGS if (word := unit.findtext(tag, "").strip())]
            if unit.get("artificial") == "yes" or words == [_ROOT_LABEL]:
                self._builder.skip("label of an artificial node")
                words = []
            elif words:
                self._builder.read += 1
            else:
                self._builder.skip(MALFORMED)
            self._builder.add_words(position, {"de": words})
            self._units[unit.get("id", "")] = position, words

    def _add_english(self, record: Element) -> None:
        if record.get("ewnRelation") != "synonym":
            self._builder.skip("English link that is no synonym")
            return
        words = [record.get("pwnWord"), *(word.text for word in record.iter("pwn20Synonym"))]
        offset = record.get("pwn30Id", "").removeprefix("ENG30-").replace("-b", "-r")
        self._english.append(
            _EnglishLink(
                record.get("lexUnitId", ""),
                offset_key(offset) if OFFSET.fullmatch(offset) else "",
                [word.replace("_", " ").strip() for word in words if word],
            )
        )

    def _attach_english(self, position: int, links: list[_EnglishLink]) -> None:
        """Join a synset to its commonest English one; any other becomes a concept under it.

        Joining it to all of them would melt distinct English synsets into one.
        """
        keys = [key for key, _ in Counter(link.key for link in links if link.key).most_common()]
        concepts = dict.fromkeys(["", *keys[:1]], position)
        for key in keys[1:]:
            concepts[key] = self._builder.add_concept()
            self._builder.add_link(concepts[key], position)
        for key in keys:
            self._builder.set_key(concepts[key], key)
        for link in links:
            german = self._units[link.unit][1]
            self._builder.add_words(concepts[link.key], {"de": german, "en": link.words})
