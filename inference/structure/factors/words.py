"""The word level: W[k, r] = Π over the path r's edges e of (n(k, e) + b_e) / Σ over e's node."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from crosstopic.corpus import Corpus
from crosstopic.corpus.internal import StandIns
from crosstopic.inference.kernels.tallies import log_rising
from crosstopic.inference.structure import jax_terms
from crosstopic.inference.structure.checks import MAX_TOKENS, check_indices, require, whole_number
from crosstopic.inference.structure.factor import Factor
from crosstopic.inference.structure.model import Floats, Structure, Values
from crosstopic.models import Forest
from crosstopic.models.internal import Indices, Seeds, positive_array, word_offsets

if TYPE_CHECKING:
    from crosstopic.inference.structure.counts import Tallies
    from crosstopic.inference.structure.pairing.side import Side

BETA_START = (0.01, 0.1)
"""Under a large β, random assignments look right, and topics are slow to form."""

_SEED_ARRAYS = ("words", "topics", "counts")


@dataclass(frozen=True, eq=False)
class WordLevel(Factor):
    """A Dirichlet forest, whose subclasses give the edges' priors. Seed words add to those."""

    forest: Forest
    seed_words: Seeds | None = None

    level = "word"
    saved_arrays = (
        "word_offsets",
        "edge_nodes",
        "edge_weights",
        "edge_depths",
        "edge_emits",
        "word_paths",
        "path_steps",
        "step_edges",
    )

    def edge_priors(self, parameters: Values) -> Floats:
        """Return the (edge,) priors that all topics have."""
        raise TypeError(f"{type(self).__name__} must give the edges' priors")

    def seeds(self, fixed: Values, num_topics: int) -> tuple[Indices, Floats]:
        """Return the edges whose prior differs by topic, and their (edge, topic) excess."""
        excess = self.excess(fixed, num_topics)
        edges = np.flatnonzero(np.diff(excess.indptr))
        return edges, excess[edges].toarray()

    def excess(self, fixed: Values, num_topics: int) -> Any:
        """Return the sparse (edge, topic) priors beyond `edge_priors`."""
        if self.seed_words is None:
            return sparse.csr_array((len(self.forest.edge_nodes), num_topics))
        return self.seed_words.on_edges(self.forest, num_topics).astype(np.float64)

    def is_even(self, fixed: Values) -> bool:
        """Tell whether the keys of a branch all have one prior, but for the seed words'."""
        return True

    def log_term(self, tallies: Tallies, parameters: Values) -> float:
        """Return log p(words, paths | topics), with the forest's Dirichlets integrated out."""
        layout, words = tallies.layout, tallies.words
        priors = layout.row_priors(parameters)[words.rows]
        if len(layout.seeds) > 1:
            priors += layout.seeds[layout.row_seeds[words.rows], words.topics]
        split = words.offsets[layout.num_nodes]
        nodes = log_rising(priors[:split], words.counts[:split])
        return log_rising(priors[split:], words.counts[split:]) - nodes

    def pairing_scores(self, side: Side, parameters: Values) -> Any:
        """Return the exact scores of the shared rows, and of those with seeds."""
        layout = side.tallies.layout
        if self.forest.is_flat and len(layout.seeds) == 1:
            return 0.0
        priors, rows = layout.row_priors(parameters), np.flatnonzero(np.diff(side.words.offsets))
        nodes, edges = rows[rows < layout.num_nodes], rows[rows >= layout.num_nodes]
        return side.in_forest(edges, priors) - side.in_forest(nodes, priors)

    def jax_edge_term(self, priors: Any, counts: Any) -> Any:
        """Return `log_term` in JAX, from the (edge, topic) unseeded priors and counts."""
        if self.seed_words is not None:
            priors = priors + self.seed_words.on_edges(self.forest, counts.shape[1]).toarray()
        nodes, edge_nodes = np.unique(self.forest.edge_nodes, return_inverse=True)
        totals = (jax_terms.sums(each, edge_nodes, len(nodes)) for each in (priors, counts))
        return jax_terms.log_rising(priors, counts) - jax_terms.log_rising(*totals)

    def saved(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Return the forest's arrays, and any seed words."""
        arrays = {name: getattr(self.forest, name) for name in self.saved_arrays}
        settings: dict[str, Any] = {
            "num_concepts": self.forest.num_concepts,
            "record": self.forest.record,
        }
        if self.forest.stand_ins is not None:
            settings["stand_ins"] = vars(self.forest.stand_ins)
        if self.seed_words is not None:
            settings["seed_names"] = self.seed_words.names
            arrays |= {f"seed_{name}": getattr(self.seed_words, name) for name in _SEED_ARRAYS}
        return settings, arrays

    @classmethod
    def restored(
        cls, settings: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]], corpus: Corpus
    ) -> Self:
        """Undo `saved`."""
        size = whole_number("num_concepts", settings["num_concepts"], 0)
        fields = {name: arrays[name] for name in cls.saved_arrays}
        seeds = None
        if "seed_names" in settings:
            names = tuple(map(str, settings["seed_names"]))
            seeds = Seeds(names, *(arrays[f"seed_{name}"] for name in _SEED_ARRAYS))
        record = {name: str(line) for name, line in settings.get("record", {}).items()}
        stand_ins = StandIns(**settings["stand_ins"]) if "stand_ins" in settings else None
        forest = Forest(
            corpus.languages, num_concepts=size, record=record, stand_ins=stand_ins, **fields
        )
        return cls(forest, seeds)

    def check(self, structure: Structure, corpus: Corpus) -> None:
        """Require paths from each language's root to each of its words."""
        forest = self.forest
        require(forest.languages == corpus.languages, "languages of the forest and the corpus")
        require(
            np.array_equal(forest.word_offsets, word_offsets(corpus)), "vocabulary of the forest"
        )
        edges, languages = len(forest.edge_nodes), len(forest.languages)
        check_indices(forest.word_offsets, languages + 1, MAX_TOKENS, "vocabulary of the forest")
        check_indices(forest.edge_nodes, edges, edges + languages, "nodes of the forest")
        check_indices(forest.edge_depths, edges, edges, "depths of the forest")
        check_indices(forest.step_edges, len(forest.step_edges), edges, "edges of the forest")
        require(forest.edge_nodes[1:] >= forest.edge_nodes[:-1], "nodes of the forest")
        require(forest.edge_emits.dtype == bool and forest.edge_emits.shape == (edges,), "forest")
        require(forest.edge_weights.shape == (edges,), "weights of the forest")
        positive_array("a weight of the forest", forest.edge_weights)
        _check_offsets(forest.path_steps, len(forest.step_edges))
        _check_offsets(forest.word_paths, len(forest.path_steps) - 1)
        require(len(forest.word_paths) == forest.word_offsets[-1] + 1, "words of the forest")
        trunks = forest.step_edges[forest.path_steps[:-1]]
        require(forest.edge_nodes[trunks] == forest.path_languages, "roots of the forest")
        for table in forest.stand_ins.translations.values() if forest.stand_ins else ():
            words = np.array([0, *table.values()])
            check_indices(words, len(words), forest.word_offsets[-1], "stand-ins")
        if (seeds := self.seed_words) is not None:
            size = seeds.words.size
            require(size > 0 and len(seeds.names) <= structure.num_topics, "seed words")
            check_indices(seeds.words, size, forest.word_offsets[-1], "seed words")
            check_indices(seeds.topics, size, len(seeds.names), "seed words")
            check_indices(seeds.counts - 1, size, corpus.num_tokens, "seed words")
            on_paths = seeds.on_paths(forest, structure.num_topics).sum(axis=0).max()
            require(on_paths + corpus.num_tokens <= MAX_TOKENS, "number of tokens with the seeds")


def _check_offsets(offsets: Any, total: int) -> None:
    check_indices(offsets, len(offsets), total + 1, "paths of the forest")
    require(len(offsets) > 1 and offsets[0] == 0 and offsets[-1] == total, "paths of the forest")
    require(offsets[1:] > offsets[:-1], "paths of the forest")
