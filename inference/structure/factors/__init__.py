"""One module for each factor. Importing a module makes its factor known."""

from crosstopic.inference.structure.factors import (
    documents,
    flat_words,
    forest_words,
    languages,
    response,
    soft_links,
)

__all__ = ["documents", "flat_words", "forest_words", "languages", "response", "soft_links"]
