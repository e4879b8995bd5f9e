"""Reads wordnets: WN-LMF, the Open Multilingual Wordnet's tab files, and the map between them."""

import re
from xml.etree.ElementTree import Element

from crosstopic.corpus.errors import CrosstopicError
from crosstopic.corpus.formats.xml import xml_records
from crosstopic.corpus.languages import normalize_language
from crosstopic.corpus.lexicons.concepts import DANGLING, MALFORMED, ConceptBuilder
from crosstopic.corpus.lexicons.formats.glosses import without_notes
from crosstopic.corpus.lexicons.formats.lexicon_file import LexiconFile

INDEX = re.compile(r"i\d+")
OFFSET = re.compile(r"\d{8}-[nvasr]")
_CONTAINERS = ("Lexicon", "LexiconExtension")
_RECORDS = ("Extends", "LexicalEntry", "ExternalLexicalEntry", "Synset", "ExternalSynset")
_UPWARDS = ("hypernym", "instance_hypernym")
_DOWNWARDS = ("hyponym", "instance_hyponym")


def offset_key(offset: str) -> str:
    """Return a WordNet 3.0 offset as a key. Some files mark satellite adjectives, others do not."""
    return offset.replace("-s", "-a")


def read_lmf(file: LexiconFile, builder: ConceptBuilder, *extensions: LexiconFile) -> None:
    """Make a concept of each synset. Wordnets that are read at once join on the index, too."""
    wordnet = _LmfWordnets(builder)
    for each in (file, *extensions):
        for element in xml_records(each.path, each.encoding, _RECORDS, _CONTAINERS):
            if element.tag in _CONTAINERS:
                wordnet.start_lexicon(element, each)
            elif element.tag == "Extends":
                wordnet.bases[element.get("id") or element.get("ref", "")] = each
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


def read_omw(file: LexiconFile, builder: ConceptBuilder) -> None:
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
            key = offset_key(cells[0])
            if key not in positions:
                positions[key] = builder.add_concept()
                builder.set_key(positions[key], key)
            lang = normalize_language(lang)
            # The Chinese wordnet writes an adjective's particle after a plus sign.
            word = cells[2].partition("+")[0] if lang == "zh" else cells[2]
            builder.read += 1
            builder.add_words(positions[key], {lang: (_clean(word),)})


def read_index_map(file: LexiconFile, builder: ConceptBuilder) -> None:
    """Read rows `index TAB offset`. They make no concepts, but let other files join."""
    for line in file.entries():
        cells = line.split()
        if len(cells) >= 2 and INDEX.fullmatch(cells[0]) and OFFSET.fullmatch(cells[1]):
            builder.read += 1
            builder.index_map[offset_key(cells[1])] = cells[0]
        else:
            builder.skip(MALFORMED)


def _language_in_name(file: LexiconFile) -> str:
    named = re.match(r"wn-[a-z]+-([a-z]{3})\.", file.path.name)
    if named is None:
        raise CrosstopicError(
            f"{file.path}: names no language; begin it with a line like '# name TAB spa'"
        )
    return named[1]


def _clean(lemma: str) -> str:
    return " ".join((without_notes(lemma) if "(" in lemma else lemma).replace("_", " ").split())
