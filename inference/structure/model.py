"""A model as plain arrays. Sweeps, storage and analysis see this, and never the program."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from crosstopic.corpus import Corpus
from crosstopic.models import Forest
from crosstopic.models.internal import Hyperprior, Indices, token_words

Floats = NDArray[np.float64]
Values = Mapping[str, Floats]
"""The value of each parameter, by name."""


@dataclass(frozen=True, eq=False)
class Tokens:
    """What the sweeps need of a corpus."""

    words: Indices  # (token,) numbered through all languages
    document_offsets: Indices
    document_languages: Indices

    @classmethod
    def of(cls, corpus: Corpus) -> Self:
        """Take the arrays of a corpus."""
        return cls(token_words(corpus), corpus.document_offsets, corpus.document_languages)

    @property
    def lengths(self) -> Indices:
        """(document,) numbers of tokens."""
        return np.diff(self.document_offsets)


@dataclass(frozen=True, eq=False)
class SoftLinks:
    """The sparse (target, source) document weights, and how the source language is fitted."""

    weights: Any
    source: int
    source_sweeps: int


@dataclass(frozen=True, eq=False)
class Response:
    """The (document,) standardised responses, NaN where there is none, and their original scale."""

    values: Floats
    mean: float
    deviation: float

    def restored(self, standard: Floats) -> Floats:
        """Bring values from standard units back to the original scale."""
        return self.mean + self.deviation * standard


@dataclass(frozen=True, eq=False)
class Structure:
    """Which tokens share a Dirichlet, the forest, the response, and the priors.

    ``roles`` names the parameter that plays each part: ``alpha``; ``chi`` with a language factor;
    ``beta_<language>`` in a flat forest, otherwise ``beta``, ``emission`` and ``growth``; ``eta``
    and ``sigma2`` with a response. A parameter is either ``fixed`` or ``sampled``.
    """

    num_topics: int
    groups: Indices  # (document,)
    forest: Forest
    roles: Mapping[str, str]
    fixed: Values
    sampled: Mapping[str, Hyperprior]
    soft_links: SoftLinks | None = None
    response: Response | None = None

    def value(self, role: str, sampled: Values) -> Floats:
        """Return the value that plays a role, given a chain's sampled values."""
        name = self.roles[role]
        return self.fixed[name] if name in self.fixed else sampled[name]

    def alpha(self, sampled: Values) -> Floats:
        """Return the (topic,) α."""
        return self.value("alpha", sampled) * np.ones(self.num_topics)

    def roles_of(self, name: str) -> list[str]:
        """Return the roles that a parameter plays."""
        return [role for role, player in self.roles.items() if player == name]
