"""Dictionaries and ontologies: the `Lexicon` and its readers."""

from crosstopic.corpus.lexicons.lexicon import Lexicon

__all__ = ["Lexicon"]
