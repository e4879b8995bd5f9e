"""Dictionaries and ontologies: the `Lexicon` and its readers."""

from crosstopic.corpus.lexicons.lexicon import Lexicon
from crosstopic.corpus.lexicons.read import read_lexicon

__all__ = ["Lexicon", "read_lexicon"]
