"""Reads CC-CEDICT and HanDeDict: lines `Traditional Simplified [pinyin] /sense/sense/`."""

import re

from crosstopic.corpus.lexicons.concepts import MALFORMED, ConceptBuilder
from crosstopic.corpus.lexicons.formats.glosses import phrase_words, single_words, without_notes
from crosstopic.corpus.lexicons.formats.lexicon_file import LexiconFile

ENTRY = re.compile(r"(\S+)\s+(\S+)\s+\[[^]]*\]+\s*/(.*)/")
_REFERENCE = re.compile(
    r"CL:|ZEW|siehe |Variante von |(\S+ )?variant of |see (also )?[^a-z ]|abbr\. |surname [A-Z]"
    r"|\S+ pr\. |used in |also written "
)


def read_cedict(file: LexiconFile, builder: ConceptBuilder) -> None:
    """Read Chinese with English senses, in which a comma is part of a gloss."""
    _read_senses(file, builder, "en", ";")


def read_handedict(file: LexiconFile, builder: ConceptBuilder) -> None:
    """Read Chinese with German senses, in which a comma separates synonyms."""
    _read_senses(file, builder, "de", "[,;]")


def _read_senses(file: LexiconFile, builder: ConceptBuilder, lang: str, separator: str) -> None:
    for line in file.entries():
        entry = ENTRY.fullmatch(line)
        if entry is None:
            builder.skip(MALFORMED)
            continue
        traditional, simplified, senses = entry.groups()
        # Notes go first, because they may hold slashes and separators. Bars occur in references.
        for sense in without_notes(senses.replace("|", "¦")).split("/"):
            # What follows an unclosed bracket is a note, and what follows Bsp.: is an example.
            sense = sense.partition("(")[0].partition("Bsp.:")[0].strip()
            if _REFERENCE.match(sense):
                builder.skip("cross-reference")
            else:
                glosses, headwords = re.split(separator, sense), (simplified, traditional)
                builder.add_sense({"zh": headwords, lang: single_words(glosses, lang)})
                builder.add_phrases({"zh": headwords, lang: phrase_words(glosses, lang)})
