"""The word level: W[k, r] = Π over the path r's edges e of (n(k, e) + b_e) / Σ over e's node.

A fixed emission and a background give a path one more factor, the same in all topics.
Flat words are a forest too, with one node for each language and one edge for each word.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from crosstopic.corpus import Corpus
from crosstopic.corpus.internal import StandIns
from crosstopic.inference import kernels
from crosstopic.inference.arrays.checks import MAX_TOKENS, check_indices, require
from crosstopic.inference.arrays.counts import Counts, LanguageCounts
from crosstopic.inference.arrays.priors import Floats, Role, Values
from crosstopic.inference.factors.factor import Factor, namespace
from crosstopic.inference.options import whole_number
from crosstopic.models import Forest
from crosstopic.models.internal import Seeds, positive_array, word_offsets

if TYPE_CHECKING:  # these import JAX
    from crosstopic.inference.arrays.jax_counts import JaxCounts
    from crosstopic.inference.arrays.sites import Sites


_BETA_START = (0.01, 0.1)
"""Under a large β, random assignments look right, and topics are slow to form."""

_SEED_ARRAYS = ("words", "topics", "counts")
_OPTIONAL_ARRAYS = ("fixed_emission", "background")
_FILLER_SHOWN = 8


_FOREST_ROLES = {"beta": Role(start=_BETA_START), "emission": Role(), "growth": Role()}


@dataclass(frozen=True, eq=False)
class WordLevel(Factor):
    """A Dirichlet forest, whose subclasses give the edges' priors. Seed words add to those."""

    forest: Forest
    seed_words: Seeds | None = None

    level, inputs = "word", "the lexicon or its options"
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

    def excess(self, fixed: Values, num_topics: int) -> Any:
        """Return the sparse (edge, topic) priors beyond `edge_priors`."""
        if self.seed_words is None:
            return sparse.csr_array((len(self.forest.edge_nodes), num_topics))
        return self.seed_words.on_edges(self.forest, num_topics).astype(np.float64)

    def is_even(self, fixed: Values) -> bool:
        """Tell whether the keys of a branch all have one prior, but for the seed words'."""
        return True

    def log_term(self, counts: Counts, parameters: Values) -> float:
        """Return log p(words, paths | topics), with the forest's Dirichlets integrated out."""
        layout, words = counts.layout, counts.words
        priors = layout.row_priors(self.edge_priors(parameters))[words.rows]
        if len(layout.seeds) > 1:
            priors += layout.seeds[layout.row_seeds[words.rows], words.topics]
        split = words.offsets[layout.num_nodes]
        nodes = kernels.log_rising(priors[:split], words.counts[:split])
        return kernels.log_rising(priors[split:], words.counts[split:]) - nodes

    def pairing_scores(self, own: LanguageCounts, parameters: Values) -> Any:
        """Return the exact scores of the shared rows, and of those with seeds."""
        layout = own.whole.layout
        if self.forest.is_flat and len(layout.seeds) == 1:
            return 0.0
        priors, rows = (
            layout.row_priors(self.edge_priors(parameters)),
            np.flatnonzero(np.diff(own.words.offsets)),
        )
        nodes, edges = rows[rows < layout.num_nodes], rows[rows >= layout.num_nodes]
        return own.in_forest(edges, priors) - own.in_forest(nodes, priors)

    def jax_edge_term(self, counts: JaxCounts, priors: Any, in_edges: Any) -> Any:
        """Return `log_term` in JAX, from the (edge, topic) unseeded priors and counts."""
        if self.seed_words is not None:
            priors = priors + self.seed_words.on_edges(self.forest, in_edges.shape[1]).toarray()
        nodes, edge_nodes = np.unique(self.forest.edge_nodes, return_inverse=True)
        totals = (counts.sums(each, edge_nodes, len(nodes)) for each in (priors, in_edges))
        return counts.log_rising(priors, in_edges) - counts.log_rising(*totals)

    def summary(self, corpus: Corpus) -> dict[str, str]:
        """Describe the forest and the background, and count the seed words."""
        rows = {}
        if self.forest.record or self.forest.num_concepts:
            shares = self.forest.summary(corpus).token_share
            covered = ", ".join(f"{share:.0%} in {lang}" for lang, share in shares.items())
            rows["forest"] = f"{self.forest.num_concepts:,} concepts; tokens covered: {covered}"
            rows |= self.forest.record
        if self.forest.background is not None:
            rows["background"] = _filler_line(self.forest, self.forest.background, corpus)
        if self.seed_words is not None:
            rows["seeds"] = f"{len(self.seed_words.words):,} words"
        return rows

    def saved(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Return the forest's arrays, and any seed words."""
        arrays = {name: getattr(self.forest, name) for name in self.saved_arrays}
        settings: dict[str, Any] = {
            "num_concepts": self.forest.num_concepts,
            "record": self.forest.record,
        }
        optional = {name: getattr(self.forest, name) for name in _OPTIONAL_ARRAYS}
        arrays |= {name: values for name, values in optional.items() if values is not None}
        if self.forest.substitutes is not None:
            settings["stand_ins"] = vars(self.forest.substitutes)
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
        fields: dict[str, Any] = {name: arrays[name] for name in cls.saved_arrays}
        fields |= {name: arrays.get(name) for name in _OPTIONAL_ARRAYS}
        seeds = None
        if "seed_names" in settings:
            names = tuple(map(str, settings["seed_names"]))
            seeds = Seeds(names, *(arrays[f"seed_{name}"] for name in _SEED_ARRAYS))
        record = {name: str(line) for name, line in settings.get("record", {}).items()}
        substitutes = StandIns(**settings["stand_ins"]) if "stand_ins" in settings else None
        forest = Forest(
            corpus.languages, num_concepts=size, record=record, substitutes=substitutes, **fields
        )
        return cls(forest, seeds)

    def check(self, corpus: Corpus, num_topics: int) -> None:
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
        is_rooted = forest.edge_nodes[trunks] == forest.path_languages
        require(is_rooted | forest.is_background, "roots of the forest")
        _check_background(forest)
        for table in forest.substitutes.translations.values() if forest.substitutes else ():
            words = np.array([0, *table.values()])
            check_indices(
                words, len(words), forest.word_offsets[-1], "substitutes for unknown words"
            )
        if (seeds := self.seed_words) is not None:
            size = seeds.words.size
            require(size > 0 and len(seeds.names) <= num_topics, "seed words")
            check_indices(seeds.words, size, forest.word_offsets[-1], "seed words")
            check_indices(seeds.topics, size, len(seeds.names), "seed words")
            check_indices(seeds.counts - 1, size, corpus.num_tokens, "seed words")
            on_paths = seeds.on_paths(forest, num_topics).sum(axis=0).max()
            require(on_paths + corpus.num_tokens <= MAX_TOKENS, "number of tokens with the seeds")


def _filler_line(forest: Forest, background: Floats, corpus: Corpus) -> str:
    """Give the background's share, and its commonest words in each language."""
    lists, by_language = [], np.split(background, forest.word_offsets[1:-1])
    for (lang, words), chances in zip(corpus.vocabulary.items(), by_language, strict=True):
        commonest = np.argsort(-chances, kind="stable")[:_FILLER_SHOWN]
        lists.append(f"{lang}: {' '.join(words[word] for word in commonest)}")
    return f"{forest.background_shares.max():.0%} of the tokens ({'; '.join(lists)})"


def _check_background(forest: Forest) -> None:
    """Require a background path as the first of each background word's, and nowhere else."""
    expected = np.zeros(len(forest.path_words), bool)
    if (background := forest.background) is not None:
        has_shape = background.shape == forest.word_languages.shape
        require(has_shape and background.dtype == np.float64, "background")
        require((background >= 0) & (np.diff(forest.word_paths) > (background > 0)), "background")
        require(forest.background_shares < 1, "background")
        expected[forest.word_paths[:-1]] = background > 0
    require(forest.is_background == expected, "roots of the forest")


def _check_offsets(offsets: Any, total: int) -> None:
    check_indices(offsets, len(offsets), total + 1, "paths of the forest")
    require(len(offsets) > 1 and offsets[0] == 0 and offsets[-1] == total, "paths of the forest")
    require(offsets[1:] > offsets[:-1], "paths of the forest")


class FlatWords(WordLevel):
    """Each language has one Dirichlet for each topic. The roles are ``beta_<language>``."""

    kind = "flat_words"

    @classmethod
    def read(cls, sites: Sites) -> Self | None:
        """Read each language's φ."""
        if not sites.words.forest.is_flat:
            return None
        factor, user = cls(sites.words.forest, sites.words.seeds), sites.words_site
        roles = [role for role, _ in factor._languages()]
        tables = [sites.latent(user, part, "Dirichlets") for part in sites.words.parts]
        sites.same(user, len({name for name, _ in tables}), len(roles))
        for role, (name, table) in zip(roles, tables, strict=True):
            sites.parameter(name, role, table.concentration)
        if all(table.concentration is tables[0][1].concentration for _, table in tables):
            sites.share_one_name(roles, "beta")
        return factor

    def roles(self, num_topics: int) -> dict[str, Role]:
        """Return each language's β."""
        return {
            role: Role((num_topics, len(words)), start=_BETA_START)
            for role, words in self._languages()
        }

    def check(self, corpus: Corpus, num_topics: int) -> None:
        """Require one edge for each word, in order."""
        super().check(corpus, num_topics)
        edges = np.arange(len(self.forest.edge_nodes))
        require(np.array_equal(self.forest.step_edges, edges), "edges of the forest")
        require(self.forest.is_flat and self.forest.fixed_emission is None, "edges of the forest")

    def reach(self, role: str, corpus: Corpus) -> NDArray[np.bool_]:
        """Return the documents of a β's language."""
        language = corpus.languages.index(role.removeprefix("beta_"))
        return np.asarray(corpus.document_languages == language)

    def edge_priors(self, parameters: Values) -> Floats:
        """Return each word's least β over the topics."""
        edges = np.empty(len(self.forest.edge_nodes))
        for role, words in self._languages():
            edges[words.start : words.stop] = np.atleast_2d(parameters[role]).min(axis=0)
        return edges

    def excess(self, fixed: Values, num_topics: int) -> Any:
        """Add by how much a β that differs by topic exceeds each word's least."""
        blocks = []
        for role, words in self._languages():
            beta, shape = np.atleast_2d(fixed.get(role, 0.0)), (len(words), num_topics)
            own = np.broadcast_to((beta - beta.min(axis=0)).T, shape) if len(beta) > 1 else shape
            blocks.append(sparse.csr_array(own))
        return sparse.csr_array(super().excess(fixed, num_topics) + sparse.vstack(blocks))

    def is_even(self, fixed: Values) -> bool:
        """Tell whether each language has a single β."""
        return all(np.ptp(fixed.get(role, 0.0)) == 0 for role, _ in self._languages())

    def jax_term(self, counts: JaxCounts, parameters: Any) -> Any:
        """Return `log_term` in JAX."""
        in_edges = counts.by_token(counts.layout.tokens.words, len(self.forest.edge_nodes))
        numpy, size = namespace(in_edges), counts.layout.num_topics
        betas = [
            numpy.broadcast_to(parameters[role], (size, len(words))).T
            for role, words in self._languages()
        ]
        return self.jax_edge_term(counts, numpy.concatenate(betas), in_edges)

    def _languages(self) -> Iterator[tuple[str, range]]:
        """Yield the role of each language that has words, and those words."""
        for position, lang in enumerate(self.forest.languages):
            if words := range(*self.forest.word_offsets[position : position + 2]):
                yield f"beta_{lang}", words


class ForestWords(WordLevel):
    """Translations share nodes. Up to three scales give the edges their `Forest.edge_priors`."""

    kind = "forest_words"

    @classmethod
    def read(cls, sites: Sites) -> Self | None:
        """Read the forest's site."""
        if sites.words.forest.is_flat:
            return None
        name, edges = sites.latent(sites.words_site, sites.words.parts[0], "DirichletForest")
        factor = cls(edges.forest, edges.seeds)
        for role in factor.roles(sites.words.num_topics):
            sites.parameter(name, role, getattr(edges, role))
        return factor

    def roles(self, num_topics: int) -> dict[str, Role]:
        """Return the scales. A fixed emission has none."""
        if self.forest.fixed_emission is None:
            return _FOREST_ROLES
        return {name: role for name, role in _FOREST_ROLES.items() if name != "emission"}

    def check(self, corpus: Corpus, num_topics: int) -> None:
        """Require that every path is a trunk, a key and a tail."""
        super().check(corpus, num_topics)
        forest, firsts = self.forest, self.forest.path_steps[:-1]
        require(np.diff(forest.path_steps) >= 2, "paths of the forest")
        trunks, keys = forest.step_edges[firsts], forest.step_edges[firsts + 1]
        require(~np.isin(keys, np.delete(forest.step_edges, firsts + 1)), "keys of the forest")
        hubs = np.zeros(len(forest.edge_nodes), np.int64)
        hubs[trunks] = forest.edge_nodes[keys]
        require(hubs[trunks] == forest.edge_nodes[keys], "branches of the forest")
        used = np.unique(trunks)
        ends = set(zip(forest.edge_nodes[used], hubs[used], strict=True))
        require(len(ends) == len(used), "branches of the forest")  # no two from one root meet
        if (shares := forest.fixed_emission) is not None:
            require(shares.shape == firsts.shape and shares.dtype == np.float64, "emission")
            require((shares > 0) & (shares <= 1) & ~forest.edge_emits.any(), "emission")

    def log_term(self, counts: Counts, parameters: Values) -> float:
        """Add the paths' fixed factors, which no Dirichlet holds."""
        return super().log_term(counts, parameters) + float(counts.log_emission)

    def edge_priors(self, parameters: Values) -> Floats:
        """Return the (edge,) priors."""
        priors: Floats = self.forest.edge_priors(*map(parameters.get, _FOREST_ROLES))
        return priors

    def jax_term(self, counts: JaxCounts, parameters: Any) -> Any:
        """Return `log_term` in JAX."""
        forest = self.forest
        in_paths = counts.by_token(counts.paths, len(forest.path_words))
        in_edges = counts.sums(
            in_paths[forest.step_paths], forest.step_edges, len(forest.edge_nodes)
        )
        priors = namespace(in_edges).asarray(self.edge_priors(parameters))
        emission = in_paths.sum(axis=1) @ np.log(forest.path_factors)
        return self.jax_edge_term(counts, priors[:, None], in_edges) + emission
