"""A model as plain arrays. Sweeps, storage and analysis see this, and never the program."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
from numpy.typing import NDArray

from crosstopic.corpus import Corpus
from crosstopic.inference.structure.factor import Factor, Role
from crosstopic.models import Forest
from crosstopic.models.internal import Hyperprior, Indices, offsets_of, runs, token_words

if TYPE_CHECKING:
    from crosstopic.inference.structure.factors.documents import DocumentPrior
    from crosstopic.inference.structure.factors.words import WordLevel

Floats = NDArray[np.float64]
Values = Mapping[str, Floats]
"""The value of each parameter, by its name or by its role."""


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
class Unseen:
    """Documents, or pieces of documents, whose topics are to be inferred.

    Attributes
    ----------
    corpus
        The documents with all their columns, in the fit's vocabulary.
    tokens
        The pieces.
    sources, groups : (piece,) arrays
        The document that each piece is from, and which pieces are inferred jointly.
    with_columns, with_encoder
        Whether a prior from features takes the documents' columns, and their words' vectors. If
        not, it takes those of an average document.
    """

    corpus: Corpus
    tokens: Tokens
    sources: Indices
    groups: Indices
    with_columns: bool = True
    with_encoder: bool = True

    @classmethod
    def of(cls, corpus: Corpus, rows: Indices | None = None, *, linked: bool = False) -> Self:
        """Take some documents, by default all, each alone or with those that it is linked to."""
        rows, whole = np.arange(len(corpus)) if rows is None else rows, Tokens.of(corpus)
        lengths = whole.lengths[rows]
        words = whole.words[runs(whole.document_offsets[rows], lengths)]
        tokens = Tokens(words, offsets_of(lengths), whole.document_languages[rows])
        groups = corpus.document_groups[rows] if linked else np.arange(len(rows))
        return cls(corpus, tokens, rows, groups)


@dataclass(frozen=True, eq=False)
class Structure:
    """Which documents share a Dirichlet, the factors in the order of their levels, and the priors.

    ``roles`` names the parameter that plays each role of the factors. A parameter is either
    ``fixed`` or ``sampled``.
    """

    num_topics: int
    groups: Indices  # (document,)
    factors: tuple[Factor, ...]
    roles: Mapping[str, str]
    fixed: Values
    sampled: Mapping[str, Hyperprior]

    @property
    def words(self) -> WordLevel:
        """The factor of the word level."""
        return cast("WordLevel", self.factors[0])

    @property
    def prior(self) -> DocumentPrior:
        """The factor that gives each group its α."""
        return cast("DocumentPrior", self.factors[1])

    @property
    def forest(self) -> Forest:
        """The forest of the word level."""
        return self.words.forest

    @property
    def soft_links(self) -> Any:
        """The factor of soft links, or None."""
        return self.factor("soft_links")

    @property
    def response(self) -> Any:
        """The factor of numeric responses, or None."""
        return self.factor("response")

    @property
    def labels(self) -> Any:
        """The factor of class labels, or None."""
        return self.factor("labels")

    def factor(self, kind: str) -> Any:
        """Return the factor of a kind, or None."""
        return next((each for each in self.factors if each.kind == kind), None)

    def at_level(self, level: str) -> list[Factor]:
        """Return the factors of a level."""
        return [each for each in self.factors if each.level == level]

    @cached_property
    def owners(self) -> dict[str, tuple[Factor, Role]]:
        """Each role's factor and description."""
        return {
            name: (factor, role)
            for factor in self.factors
            for name, role in factor.roles(self).items()
        }

    def parameters(self, sampled: Values) -> dict[str, Floats]:
        """Return the value of each role that is fixed, or among a chain's sampled values."""
        values = {**sampled, **self.fixed}
        return {role: values[name] for role, name in self.roles.items() if name in values}

    def value(self, role: str, sampled: Values) -> Floats:
        """Return the value that plays a role, given a chain's sampled values."""
        return self.parameters(sampled)[role]

    def alpha(self, sampled: Values) -> Floats:
        """Return the (topic,) α; where documents differ, the mean of its distinct values."""
        return np.asarray(self.prior.table(self.parameters(sampled)).mean(axis=0))

    def document_alpha(self, sampled: Values) -> Floats:
        """Return the (document, topic) α, read-only."""
        return self.prior.by_document(self.parameters(sampled), len(self.groups))

    def roles_of(self, name: str) -> list[str]:
        """Return the roles that a parameter plays."""
        return [role for role, player in self.roles.items() if player == name]

    def role_of(self, name: str) -> Role:
        """Return the description of a parameter's first role."""
        return self.owners[self.roles_of(name)[0]][1]

    def axes_of(self, name: str) -> tuple[str, ...]:
        """Return the names of a sampled parameter's axes."""
        return self.role_of(name).axes[: len(self.sampled[name].shape)]

    def axis_labels(self) -> dict[str, list[str]]:
        """Return the labels along the parameters' axes, other than the topics."""
        return {
            axis: each for factor in self.factors for axis, each in factor.axis_labels().items()
        }

    def factors_of(self, *names: str) -> list[Factor]:
        """Return the factors whose terms hold some parameters."""
        owners = (self.owners[role][0] for name in names for role in self.roles_of(name))
        return list(dict.fromkeys(owners))
