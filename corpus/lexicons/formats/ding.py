"""Reads Ding: lines `German :: English`, whose sides hold aligned parts between bars."""

import re

from crosstopic.corpus.lexicons.concepts import MALFORMED, ConceptBuilder
from crosstopic.corpus.lexicons.formats.glosses import single_words, without_notes
from crosstopic.corpus.lexicons.formats.lexicon_file import LexiconFile

# Slashes with a space just inside them, or with none before them, separate alternatives instead.
_ABBREVIATION = re.compile(r"\s/[^\s/|](?:[^/|]*[^\s/|])?/")


def read_ding(file: LexiconFile, builder: ConceptBuilder) -> None:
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
