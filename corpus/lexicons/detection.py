"""The lexicon formats, and how each is told from the start of a file."""

import re
from collections.abc import Callable

from crosstopic.corpus.errors import CrosstopicError
from crosstopic.corpus.files import read_head
from crosstopic.corpus.formats.excel import is_workbook
from crosstopic.corpus.formats.xml import declared_encoding
from crosstopic.corpus.lexicons.concepts import ConceptBuilder
from crosstopic.corpus.lexicons.formats import (
    cedict,
    ding,
    freedict,
    pair_lists,
    wiktionary,
    wordnet,
)
from crosstopic.corpus.lexicons.formats.lexicon_file import LexiconFile

READERS: dict[str, Callable[[LexiconFile, ConceptBuilder], None]] = {
    "pairs": pair_lists.read_pair_list,
    "ding": ding.read_ding,
    "cedict": cedict.read_cedict,
    "handedict": cedict.read_handedict,
    "wiktextract": wiktionary.read_wiktextract,
    "mediawiki": wiktionary.read_mediawiki,
    "dictd": freedict.read_dictd,
    "tei": freedict.read_tei,
    "wn-lmf": wordnet.read_lmf,
    "omw": wordnet.read_omw,
    "ili-map": wordnet.read_index_map,
}
# GermaNet is read from several files at once.
FORMATS = (*READERS, "germanet")

_HEAD_SIZE = 2**16
_SAMPLE_SIZE = 200
_XML_ROOTS = {
    "LexicalResource": "wn-lmf",
    "mediawiki": "mediawiki",
    "TEI": "tei",
    "synsets": "germanet",
    "relations": "germanet",
    "interLingualIndex": "germanet",
    "wiktionaryParaphrases": "germanet",
}
_XML_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_XML_ELEMENT = re.compile(r"<(?:\w+:)?(\w+)")
_LINE_SHAPES = {
    "wiktextract": re.compile(r'\{\s*".*'),
    "cedict": cedict.ENTRY,
    "ding": re.compile(r".*\s::\s.*"),
    "ili-map": re.compile(rf"{wordnet.INDEX.pattern}\s+{wordnet.OFFSET.pattern}(\s.*)?"),
    "omw": re.compile(rf"{wordnet.OFFSET.pattern} *\t.*\t.*"),
}
_HANDEDICT_MARK = re.compile(r"HanDeDict|\(u\.E\.\)|\((S|V|Adj|Adv|Eig)[,)]")


def detect_format(file: LexiconFile) -> str:
    """Return the name of a file's format."""
    if is_workbook(file.path):
        return "pairs"
    head = read_head(file.path, declared_encoding(file.path, file.encoding), _HEAD_SIZE).lstrip()
    root = _XML_ELEMENT.search(_XML_COMMENT.sub("", head)) if head.startswith("<") else None
    if root and root[1] in _XML_ROOTS:
        return _XML_ROOTS[root[1]]
    if re.search(r"^00-?database-?\w+[\t\n-]", head, re.MULTILINE):
        return "dictd"
    lines = head.split("\n")
    entries = [line.strip() for line in lines if line.strip()[:1] not in ("", "#")][:_SAMPLE_SIZE]
    for name, shape in _LINE_SHAPES.items():
        if entries and 2 * sum(1 for line in entries if shape.fullmatch(line)) >= len(entries):
            is_german = (
                name == "cedict" and "CC-CEDICT" not in head and _HANDEDICT_MARK.search(head)
            )
            return "handedict" if is_german else name
    if not head.startswith(("<?xml", "<!", "[", "{")) and pair_lists.find_separator(lines):
        return "pairs"
    if not entries:
        raise CrosstopicError(f"{file.path}: holds no entries")
    raise CrosstopicError(
        f"{file.path}: is neither a list of words in two columns nor in another known lexicon "
        f"format ({', '.join(FORMATS[1:])})"
    )
