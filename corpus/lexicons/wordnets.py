"""Wordnets: WN-LMF, GermaNet, the Open Multilingual Wordnet's tab files, and the map of indices."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element

from crosstopic.corpus.errors import CrosstopicError, warn
from crosstopic.corpus.formats.xml import xml_records
from crosstopic.corpus.languages import normalize_language
from crosstopic.corpus.lexicons.concepts import DANGLING, MALFORMED, ConceptBuilder
from crosstopic.corpus.lexicons.entries import LexiconFile, without_notes

INDEX = re.compile(r"i\d+")
OFFSET = re.compile(r"\d{8}-[nvasr]")
_CONTAINERS = ("Lexicon", "LexiconExtension")
_RECORDS = ("Extends", "LexicalEntry", "ExternalLexicalEntry", "Synset", "ExternalSynset")
_UPWARDS = ("hypernym", "instance_hypernym")
_DOWNWARDS = ("hyponym", "instance_hyponym")
_GERMANET_FILE = re.compile(
    r"((nomen|verben|adj)\..+|gn_relations|interLingualIndex.*)\.xml(\.(gz|bz2|xz|zip))?", re.I
)
_GERMANET_RECORDS = ("synset", "con_rel", "iliRecord")
_SPELLINGS = ("orthForm", "orthVar", "oldOrthForm", "oldOrthVar")
_ROOT_LABEL = "GNROOT"


def read_lmf(builder: ConceptBuilder, *files: LexiconFile) -> None:
    """Make a concept of each synset. Wordnets that are read at once join on the index, too."""
    wordnet = _LmfWordnets(builder)
    for file in files:
        for element in xml_records(file.path, file.encoding, _RECORDS, _CONTAINERS):
            if element.tag in _CONTAINERS:
                wordnet.start_lexicon(element, file)
            elif element.tag == "Extends":
                wordnet.bases[element.get("id") or element.get("ref", "")] = file
            elif element.tag == "Synset":
                wordnet.add_synset(element)
            elif element.tag == "ExternalSynset":
                wordnet.add_relations(element)
            else:
                wordnet.add_entry(element)
    wordnet.finish()


def lexicon_and_base(file: LexiconFile) -> tuple[str, str | None]:
    """Return the id of a WN-LMF file's first lexicon, and that of the one it extends, if any."""
    elements = xml_records(file.path, file.encoding, _RECORDS, _CONTAINERS)
    lexicon, first = (next(elements, Element("")) for _ in range(2))
    base = first.get("id") or first.get("ref") if first.tag == "Extends" else None
    return lexicon.get("id", ""), base


def read_omw(builder: ConceptBuilder, file: LexiconFile) -> None:
    """Make a concept of each offset in rows `offset TAB type TAB value` whose type is a lemma."""
    positions: dict[str, int] = {}
    file_lang = ""
    for line in file.lines():
        cells = [cell.strip() for cell in line.split("\t")]
        if line.startswith("#"):
            file_lang = file_lang or "".join(cells[1:2])
        elif len(cells) < 3 or not OFFSET.fullmatch(cells[0]) or not cells[2]:
            if any(cells):
                builder.skip(MALFORMED)
        elif cells[1].rpartition(":")[2] != "lemma":
            builder.skip("not a lemma")
        else:
            # The row's own language goes first: one published header is wrong.
            lang = cells[1].rpartition(":")[0].strip() or file_lang or _language_in_name(file)
            key = _offset_key(cells[0])
            if key not in positions:
                positions[key] = builder.add_concept()
                builder.set_key(positions[key], key)
            lang = normalize_language(lang)
            # The Chinese wordnet writes an adjective's particle after a plus sign.
            word = cells[2].partition("+")[0] if lang == "zh" else cells[2]
            builder.read += 1
            builder.add_words(positions[key], {lang: (_clean(word),)})


def read_index_map(builder: ConceptBuilder, file: LexiconFile) -> None:
    """Read rows `index TAB offset`. They make no concepts, but let other files join."""
    for line in file.entries():
        cells = line.split()
        if len(cells) >= 2 and INDEX.fullmatch(cells[0]) and OFFSET.fullmatch(cells[1]):
            builder.read += 1
            builder.index_map[_offset_key(cells[1])] = cells[0]
        else:
            builder.skip(MALFORMED)


def read_germanet(builder: ConceptBuilder, *files: LexiconFile) -> None:
    """Make a concept of each synset. The files may come in any order."""
    net = _GermaNet(builder)
    for file in sorted(files, key=lambda file: file.path.name):
        try:
            for element in xml_records(file.path, file.encoding, _GERMANET_RECORDS):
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


def germanet_files(folder: Path) -> list[Path]:
    """Return the files of a GermaNet folder, which may lie one level down, as in a release."""
    for pattern in ("*", "*/*"):
        paths = sorted(path for path in folder.glob(pattern) if _GERMANET_FILE.fullmatch(path.name))
        if len({path.parent for path in paths}) == 1:
            return paths
    raise CrosstopicError(
        f"{folder}: is a folder, but not one GermaNet (nomen.*.xml, gn_relations.xml); "
        "give other lexicons as files"
    )


class _LmfWordnets:
    """Holds senses and relations back until every synset that they may name has been seen."""

    def __init__(self, builder: ConceptBuilder) -> None:
        self.bases: dict[str, LexiconFile] = {}  # with the extension that names each
        self._names: set[str] = set()
        self._lemmas: dict[str, str] = {}
        self._builder = builder
        self._lang = ""
        self._positions: dict[str, int] = {}
        self._hierarchy_of: dict[int, str] = {}
        self._earlier_indices: dict[str, int] = {}
        self._indices: dict[str, int] = {}
        self._senses: list[tuple[str, str, str]] = []
        self._links: list[tuple[str, str, str]] = []

    def start_lexicon(self, lexicon: Element, file: LexiconFile) -> None:
        """Take the language of the entries that follow."""
        if not lexicon.get("language", "").strip():
            raise CrosstopicError(f"{file.path}: a Lexicon element names no language")
        self._lang = normalize_language(lexicon.get("language"))
        self._names.add(lexicon.get("id", ""))
        self._earlier_indices |= self._indices

    def add_entry(self, entry: Element) -> None:
        """Note an entry's lemma for each of its synsets."""
        lemma = entry.find("Lemma")
        word = "" if lemma is None else _clean(lemma.get("writtenForm", ""))
        if entry.tag == "ExternalLexicalEntry":
            word = self._lemmas.get(entry.get("id", ""), "")
        if not word or not self._lang:
            self._builder.skip(MALFORMED if entry.tag == "LexicalEntry" else DANGLING)
            return
        self._lemmas[entry.get("id", "")] = word
        for sense in entry.findall("Sense"):
            self._senses.append((sense.get("synset", ""), self._lang, word))

    def add_synset(self, synset: Element) -> None:
        """Open a concept, and note its relations."""
        name, index = synset.get("id", ""), synset.get("ili", "")
        if not name or name in self._positions:
            self._builder.skip(MALFORMED)
            return
        position = self._earlier_indices.get(index)
        if position is None:
            position = self._builder.add_concept()
        self._positions[name] = position
        if self._lang == "en" or position not in self._hierarchy_of:
            self._hierarchy_of[position] = self._lang
        if INDEX.fullmatch(index):
            self._builder.set_key(position, index)
            self._indices.setdefault(index, position)
        self.add_relations(synset)

    def add_relations(self, synset: Element) -> None:
        """Note a synset's relations in both directions."""
        name = synset.get("id", "")
        for relation in synset.findall("SynsetRelation"):
            if relation.get("relType") in _UPWARDS:
                self._links.append((name, relation.get("target", ""), self._lang))
            elif relation.get("relType") in _DOWNWARDS:
                self._links.append((relation.get("target", ""), name, self._lang))

    def finish(self) -> None:
        """Resolve the senses and the relations."""
        for name, lang, word in self._senses:
            if name in self._positions:
                self._builder.read += 1
                self._builder.add_words(self._positions[name], {lang: (word,)})
            else:
                self._builder.skip(DANGLING)
        for base in sorted(self.bases.keys() - self._names):
            doubt = f"extends the wordnet {base!r}; read both files in one call"
            if not self._builder.read:
                raise CrosstopicError(f"{self.bases[base].path}: {doubt}")
            self._builder.problems.append(f"it {doubt}")
        for child_name, parent_name, lang in dict.fromkeys(self._links):
            child = self._positions.get(child_name)
            # As between files, a synset takes its parents from one wordnet, English if it can.
            if child is None or self._hierarchy_of[child] == lang:
                self._builder.add_link(child, self._positions.get(parent_name))


@dataclass(frozen=True)
class _EnglishLink:
    unit: str
    key: str
    words: list[str]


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
                _offset_key(offset) if OFFSET.fullmatch(offset) else "",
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


def _offset_key(offset: str) -> str:
    """Return a WordNet 3.0 offset as a key. Some files mark satellite adjectives, others do not."""
    return offset.replace("-s", "-a")


def _language_in_name(file: LexiconFile) -> str:
    named = re.match(r"wn-[a-z]+-([a-z]{3})\.", file.path.name)
    if named is None:
        raise CrosstopicError(
            f"{file.path}: names no language; begin it with a line like '# name TAB spa'"
        )
    return named[1]


def _clean(lemma: str) -> str:
    return " ".join((without_notes(lemma) if "(" in lemma else lemma).replace("_", " ").split())
