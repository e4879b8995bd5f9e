"""One module for each factor. Importing a module makes its factor known."""

from crosstopic.inference.structure.factors import (
    documents,
    flat_words,
    forest_words,
    labels,
    languages,
    response,
    soft_links,
)
from crosstopic.inference.structure.factors.features import prior as feature_prior

__all__ = [
    "documents",
    "feature_prior",
    "flat_words",
    "forest_words",
    "labels",
    "languages",
    "response",
    "soft_links",
]
