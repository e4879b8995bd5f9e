"""Dictionaries and ontologies: the `Lexicon` and its readers."""
