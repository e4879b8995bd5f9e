"""A Dirichlet forest: the word level of every model in the zoo."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from crosstopic.corpus import Corpus
from crosstopic.corpus.internal import StandIns
from crosstopic.models.priors import LARGEST_PRIOR, SMALLEST_PRIOR
from crosstopic.models.tokens import (
    Indices,
    offsets_of,
    word_frequencies,
    word_languages,
    word_offsets,
)


@dataclass(frozen=True, eq=False, repr=False)
class Forest:
    """Nodes, edges, and the paths along them that end in words. Make one with `build_forest`.

    Each topic has one Dirichlet for each node, over the node's edges. A word's probability is the
    sum over its paths of the product along the path, and each language's words sum to 1. Words are
    numbered through all languages, and node ``i`` is the root of language ``i``.

    Attributes
    ----------
    languages : tuple of str
    word_offsets : (language + 1,) array
        Where each language's words start.
    edge_nodes : (edge,) array
        The node that each edge leaves, ascending.
    edge_weights, edge_depths, edge_emits : (edge,) arrays
        An edge's prior is its weight × growth ** depth × (emission if it emits, otherwise β).
        The power is kept between 1e-10 and 1e10.
    word_paths : (word + 1,) array
        Where each word's paths start.
    path_steps : (path + 1,) array
        Where each path's steps start.
    step_edges : (step,) array
    num_concepts : int
    record : mapping of str to str
        Where the concepts came from and how they were matched, as lines of a fit's summary.
    substitutes : object or None
        The words that replace unknown ones in `Fit.transform`.
    fixed_emission : (path,) array or None
        If no edge emits, the probability in every topic that a path's concept emits its word.
    background : (word,) array or None
        The probability in every topic of drawing a word from its language's background. Where that
        is not zero, it is the word's first path, which starts at a node of its own.
    """

    languages: tuple[str, ...]
    word_offsets: Indices
    edge_nodes: Indices
    edge_weights: NDArray[np.float64]
    edge_depths: Indices
    edge_emits: NDArray[np.bool_]
    word_paths: Indices
    path_steps: Indices
    step_edges: Indices
    num_concepts: int
    record: Mapping[str, str] = field(default_factory=dict, compare=False)
    substitutes: StandIns | None = field(default=None, compare=False)
    fixed_emission: NDArray[np.float64] | None = None
    background: NDArray[np.float64] | None = None

    @classmethod
    def flat(cls, corpus: Corpus) -> Self:
        """Return the forest with one private node for each language, and an edge for each word."""
        offsets = word_offsets(corpus)
        size = offsets[-1]
        return cls(
            corpus.languages,
            offsets,
            edge_nodes=word_languages(offsets),
            edge_weights=np.ones(size),
            edge_depths=np.zeros(size, np.int64),
            edge_emits=np.zeros(size, bool),
            word_paths=np.arange(size + 1),
            path_steps=np.arange(size + 1),
            step_edges=np.arange(size),
            num_concepts=0,
        )

    def with_fixed_emission(self) -> Self:
        """Replace the edges that emit by their prior means, so that paths end at their concepts."""
        means = self.edge_weights / np.bincount(self.edge_nodes, self.edge_weights)[self.edge_nodes]
        fixed = 1.0 if self.fixed_emission is None else self.fixed_emission
        lasts, kept = self.step_edges[self.path_steps[1:] - 1], ~self.edge_emits
        is_node = np.arange(self.num_nodes) < len(self.languages)
        is_node[self.edge_nodes[kept]] = True
        return replace(
            self,
            edge_nodes=(np.cumsum(is_node) - 1)[self.edge_nodes[kept]],
            edge_weights=self.edge_weights[kept],
            edge_depths=self.edge_depths[kept],
            edge_emits=self.edge_emits[kept],
            path_steps=offsets_of(np.diff(self.path_steps) - self.edge_emits[lasts]),
            step_edges=(np.cumsum(kept) - 1)[self.step_edges[kept[self.step_edges]]],
            fixed_emission=fixed * np.where(kept[lasts], 1, means[lasts]),
        )

    @cached_property
    def path_factors(self) -> NDArray[np.float64]:
        """(path,) what the product along each path is multiplied by, alike in all topics."""
        factors = np.ones(len(self.path_steps) - 1)
        if self.fixed_emission is not None:
            factors *= self.fixed_emission
        if self.background is not None:
            factors *= 1 - self.background_shares[self.path_languages]
            factors[self.is_background] = self.background[self.background > 0]
        return factors

    @cached_property
    def is_background(self) -> NDArray[np.bool_]:
        """(path,) whether a path is the background's."""
        trunks = self.step_edges[self.path_steps[:-1]]
        return np.asarray(self.edge_nodes[trunks] >= len(self.languages))

    @cached_property
    def background_shares(self) -> NDArray[np.float64]:
        """(language,) the share of its tokens that the background has."""
        if self.background is None:
            return np.zeros(len(self.languages))
        return np.asarray(np.bincount(self.word_languages, self.background, len(self.languages)))

    @cached_property
    def first_topical_paths(self) -> Indices:
        """(word,) each word's first path that is not the background's."""
        return np.asarray(self.word_paths[:-1] + self.is_background[self.word_paths[:-1]])

    @property
    def is_flat(self) -> bool:
        """Whether each word is a single edge out of its language's root."""
        return len(self.step_edges) == int(self.word_offsets[-1])

    @cached_property
    def num_nodes(self) -> int:
        """The number of Dirichlets in each topic."""
        return max(len(self.languages), int(self.edge_nodes[-1]) + 1)

    @cached_property
    def path_words(self) -> Indices:
        """(path,) the word that each path ends in."""
        return np.repeat(np.arange(len(self.word_paths) - 1), np.diff(self.word_paths))

    @cached_property
    def step_paths(self) -> Indices:
        """(step,) the path that each step belongs to."""
        return np.repeat(np.arange(len(self.path_steps) - 1), np.diff(self.path_steps))

    @cached_property
    def word_languages(self) -> Indices:
        """(word,) the language of each word."""
        return word_languages(self.word_offsets)

    @cached_property
    def path_languages(self) -> Indices:
        """(path,) the language of each path's word."""
        return self.word_languages[self.path_words]

    @cached_property
    def path_concepts(self) -> Indices:
        """(path,) the edge into each path's concept. A word in no concept has an edge to itself."""
        lasts = self.path_steps[1:] - 1
        return np.asarray(self.step_edges[lasts - self.edge_emits[self.step_edges[lasts]]])

    @cached_property
    def shared_words(self) -> NDArray[np.bool_]:
        """(word,) whether one of the word's paths passes a node that several languages share."""
        nodes, languages = self.edge_nodes[self.step_edges], self.path_languages[self.step_paths]
        last_language = np.zeros(self.num_nodes, np.int64)
        last_language[nodes] = languages
        shared = np.isin(nodes, nodes[languages != last_language[nodes]])
        words = self.path_words[self.step_paths[shared]]
        return np.bincount(words, minlength=len(self.word_paths) - 1) > 0

    def edge_priors(self, beta: Any, emission: Any, growth: Any) -> Any:
        """Return the (edge,) Dirichlet parameters, as a NumPy or a JAX array like the scales."""
        scales = beta
        if self.fixed_emission is None:
            scales = beta * (1.0 - self.edge_emits) + emission * (1.0 * self.edge_emits)
        with np.errstate(over="ignore"):  # a deep hierarchy would leave single precision
            levels = (growth**self.edge_depths).clip(SMALLEST_PRIOR, LARGEST_PRIOR)
        return scales * levels * self.edge_weights

    def summary(self, corpus: Corpus) -> pd.DataFrame:
        """Return what the concepts cover of the corpus that the forest was built for.

        One row for each language: the forest's ``concepts``; the language's ``words``; the
        ``word_share`` and ``token_share`` that lie in some concept; and for those words, the mean
        ``paths_per_word`` and the ``max_paths``.
        """
        frequencies = word_frequencies(corpus)
        paths = self.word_paths[1:] - self.first_topical_paths
        rows = []
        for start, stop in zip(self.word_offsets[:-1], self.word_offsets[1:], strict=True):
            covered = start + np.flatnonzero(self.shared_words[start:stop])
            rows.append(
                {
                    "concepts": self.num_concepts,
                    "words": stop - start,
                    "word_share": len(covered) / max(stop - start, 1),
                    "token_share": frequencies[covered].sum()
                    / max(frequencies[start:stop].sum(), 1),
                    "paths_per_word": paths[covered].sum() / max(len(covered), 1),
                    "max_paths": paths[covered].max(initial=0),
                }
            )
        return pd.DataFrame(rows, index=pd.Index(self.languages, name="lang"))

    def __repr__(self) -> str:
        return (
            f"<Forest over {', '.join(self.languages)}: {self.num_concepts:,} concepts, "
            f"{self.num_nodes:,} nodes, {len(self.path_steps) - 1:,} paths>"
        )
