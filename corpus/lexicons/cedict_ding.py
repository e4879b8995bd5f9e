"""Dictionaries with an entry on each line: CC-CEDICT, HanDeDict and Ding.

The first two have lines `Traditional Simplified [pinyin] /sense/sense/`. Ding has lines
`German :: English`, whose sides hold aligned parts between bars.
"""

import re

from crosstopic.corpus.lexicons.concepts import MALFORMED, ConceptBuilder
from crosstopic.corpus.lexicons.entries import (
    LexiconFile,
    phrase_words,
    single_words,
    without_notes,
)

CEDICT_ENTRY = re.compile(r"(\S+)\s+(\S+)\s+\[[^]]*\]+\s*/(.*)/")
_REFERENCE = re.compile(
    r"CL:|ZEW|siehe |Variante von |(\S+ )?variant of |see (also )?[^a-z ]|abbr\. |surname [A-Z]"
    r"|\S+ pr\. |used in |also written "
)
# Slashes with a space just inside them, or with none before them, separate alternatives instead.
_ABBREVIATION = re.compile(r"\s/[^\s/|](?:[^/|]*[^\s/|])?/")


def read_cedict(builder: ConceptBuilder, file: LexiconFile) -> None:
    """Read Chinese with English senses, in which a comma is part of a gloss."""
    _read_senses(file, builder, "en", ";")


def read_handedict(builder: ConceptBuilder, file: LexiconFile) -> None:
    """Read Chinese with German senses, in which a comma separates synonyms."""
    _read_senses(file, builder, "de", "[,;]")


def _read_senses(file: LexiconFile, builder: ConceptBuilder, lang: str, separator: str) -> None:
    for line in file.entries():
        entry = CEDICT_ENTRY.fullmatch(line)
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


def read_ding(builder: ConceptBuilder, file: LexiconFile) -> None:
    """Make a concept of each part of a line; later parts are not synonyms of the first."""
    named = file.languages_in_name()
    first, second = named if named and set(named) != {"de", "en"} else ("de", "en")
    for line in file.entries():
        sides = [_ABBREVIATION.sub("", without_notes(side)).split("|") for side in line.split("::")]
        if len(sides) != 2 or len(sides[0]) != len(sides[1]):
            builder.skip(MALFORMED)
            continue
        for left, right in zip(*sides, strict=True):
            words = single_words(left.split(";"), first)
            translations = single_words(right.split(";"), second) if words else []
            builder.add_sense({first: words, second: translations})
