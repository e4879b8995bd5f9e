"""The typed distributions that blocks are made of.

Each holds its latent arguments untouched, and does its arithmetic only when it is sampled or
scored. That lets the sampler read from a trace which site feeds which.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from numpy.typing import NDArray
from numpyro.distributions import Distribution, constraints

from crosstopic.corpus import CrosstopicError
from crosstopic.models.forest.paths import Forest
from crosstopic.models.priors import FAMILIES, Hyperprior
from crosstopic.models.seeds import Seeds
from crosstopic.models.simplices import Simplices, probabilities, segment_logsumexp, segment_sum
from crosstopic.models.tokens import Indices


@dataclass(frozen=True, eq=False)
class TokenTopics:
    """What a document level returns: the topic, the language and the document of each token."""

    num_topics: int
    parts: tuple[tuple[Indices | None, Any], ...]  # tokens (None for all), and their site's value
    documents: Indices
    languages: Any
    # (document, language): where a token goes if C-BiLDA draws that language for it.
    destinations: Indices | None = None

    def topics(self) -> Any:
        """Return the (token,) topics."""
        if len(self.parts) == 1:
            return self.parts[0][1]
        topics = jnp.zeros(len(self.documents), int)
        for tokens, values in self.parts:
            topics = topics.at[tokens].set(values)
        return topics

    def homes(self) -> Any:
        """Return the (token,) documents, given the tokens' languages."""
        if self.destinations is None:
            return self.documents
        return jnp.asarray(self.destinations)[self.documents, self.languages]


@dataclass(frozen=True, eq=False)
class TopicWords:
    """What a word level returns: every topic's probabilities on the edges of a forest."""

    num_topics: int
    forest: Forest
    parts: tuple[Any, ...]  # (topic, edge) site values that cover the edges in order
    seeds: Seeds | None = None

    def log_probabilities(self) -> Any:
        """Return the (topic, word) log probabilities, words numbered through all languages."""
        edges = jnp.log(jnp.concatenate(self.parts, axis=-1))
        if self.forest.is_flat:
            return edges
        paths = segment_sum(edges[..., self.forest.step_edges], self.forest.step_paths)
        return segment_logsumexp(paths + np.log(self.forest.path_factors), self.forest.path_words)


class Dirichlets(Distribution):  # type: ignore[misc]
    """``rows`` Dirichlets over ``columns`` outcomes. The concentration broadcasts to that shape."""

    support = constraints.simplex

    def __init__(self, concentration: Any, rows: int, columns: int) -> None:
        self.concentration = concentration
        super().__init__(batch_shape=(rows,), event_shape=(columns,))

    def concentrations(self) -> Any:
        """Return the (row, column) Dirichlet parameters."""
        return jnp.broadcast_to(jnp.asarray(self.concentration, float), self.shape())

    def sample(self, key: Any, sample_shape: tuple[int, ...] = ()) -> Any:
        """Draw in log space, since small concentrations underflow."""
        logs = jax.random.loggamma(key, self.concentrations(), self.shape(sample_shape))
        return probabilities(jax.nn.log_softmax(logs))

    def log_prob(self, value: Any) -> Any:
        """Return each row's log density."""
        return dist.Dirichlet(self.concentrations(), validate_args=False).log_prob(value)


class SeededDirichlets(Dirichlets):
    """Topics in one language, whose prior is β plus the sparse (topic, word) ``excess``."""

    def __init__(self, concentration: Any, excess: Any) -> None:
        super().__init__(concentration, *excess.shape)
        self.excess = excess

    def concentrations(self) -> Any:
        """Return the (topic, word) Dirichlet parameters."""
        return super().concentrations() + self.excess.toarray()


class SoftLinkedDirichlets(Dirichlets):
    """Target documents' topic shares, whose prior is α plus weighted counts of source documents.

    ``links`` is a sparse (document, document) array and ``targets`` are its rows that count.
    ``source_topics`` and ``source_documents`` describe the source tokens, and ``record`` is for a
    fit's summary.
    """

    def __init__(
        self,
        concentration: Any,
        num_topics: int,
        links: Any,
        targets: Indices,
        source_topics: Any,
        source_documents: Indices,
        source_sweeps: int,
        pairs: Indices,
        record: Mapping[str, str],
    ) -> None:
        super().__init__(concentration, len(targets), num_topics)
        self.links, self.targets, self.source_sweeps = links, targets, source_sweeps
        self.source_topics, self.source_documents = source_topics, source_documents
        self.pairs, self.record = pairs, record

    def concentrations(self) -> Any:
        """Return the (target document, topic) Dirichlet parameters."""
        counts = jnp.zeros((self.links.shape[1], *self.event_shape))
        counts = counts.at[self.source_documents, self.source_topics].add(1)
        links = self.links[self.targets].tocoo()
        return super().concentrations().at[links.row].add(links.data[:, None] * counts[links.col])


class DirichletForest(Simplices):
    """Each topic's probabilities on the edges of a `Forest`: one Dirichlet for each node.

    A value has the axes (topic, edge). ``beta``, ``emission`` and ``growth`` scale the edges'
    priors as `Forest.edge_priors` says, and ``seeds`` raise those on some words' paths.
    ``emission`` is None if the forest's is fixed.
    """

    def __init__(
        self,
        forest: Forest,
        num_topics: int,
        beta: Any,
        emission: Any,
        growth: Any,
        seeds: Seeds | None = None,
    ) -> None:
        self.seeds = seeds
        self.forest, self.beta, self.emission, self.growth = forest, beta, emission, growth
        super().__init__(forest.edge_nodes, num_topics)

    def concentrations(self) -> Any:
        """Return the (edge,) Dirichlet parameters, or (topic, edge) ones if there are seeds."""
        return self.forest.edge_priors(self.beta, self.emission, self.growth) + self.excess()

    def excess(self) -> Any:
        """Return what seeds add to the (topic, edge) priors."""
        if self.seeds is None:
            return 0.0
        return self.seeds.on_edges(self.forest, self.batch_shape[0]).T.toarray()

    def word_probabilities(self, value: Any) -> dict[str, Any]:
        """Turn (..., topic, edge) probabilities into (..., topic, word) ones for each language."""
        words = jnp.exp(TopicWords(self.batch_shape[0], self.forest, (value,)).log_probabilities())
        by_language = jnp.split(words, self.forest.word_offsets[1:-1], axis=-1)
        return dict(zip(self.forest.languages, by_language, strict=True))


class LanguageShares(Simplices):
    """C-BiLDA's Dir(χ) over each group's languages, for each topic.

    ``present`` is a (group, language) mask. Its true cells, row by row, are the last axis.
    """

    def __init__(self, chi: Any, present: NDArray[np.bool_], num_topics: int) -> None:
        self.chi, self.present = chi, present
        super().__init__(np.nonzero(present)[0], num_topics)

    def concentrations(self) -> Any:
        """Return the (cell,) Dirichlet parameters."""
        return self.chi * jnp.ones(self.event_shape)


class _Choices(Distribution):  # type: ignore[misc]
    """One categorical draw for each token, from a table that is never expanded to all tokens."""

    def __init__(self, num_tokens: int, num_outcomes: int, topics: Any = 0) -> None:
        self.num_outcomes = num_outcomes
        # Enumerated ``topics`` have an axis of their own, which the batch must show.
        super().__init__(batch_shape=(*np.shape(topics)[:-1], num_tokens))

    @property
    def support(self) -> Any:
        return constraints.integer_interval(0, self.num_outcomes - 1)

    def _draw(self, key: Any, sample_shape: Any, sums: Any, rows: Any, low: Any, high: Any) -> Any:
        """Bisect the running sums ``sums[rows, low : high + 1]`` at a uniform point."""
        point = jax.random.uniform(key, self.shape(sample_shape), sums.dtype) * sums[rows, high]
        for _ in range(max(1, self.num_outcomes.bit_length())):
            middle = (low + high) // 2
            beyond = (sums[rows, middle] <= point) & (low < high)
            low, high = jnp.where(beyond, middle + 1, low), jnp.where(beyond, high, middle)
        return low


class Topics(_Choices):
    """Each token's topic, drawn from the row ``rows[token]`` of the (row, topic) ``shares``."""

    has_enumerate_support = True

    def __init__(self, shares: Any, rows: Indices) -> None:
        self.shares, self.rows = shares, rows
        super().__init__(len(rows), shares.shape[-1])

    def sample(self, key: Any, sample_shape: tuple[int, ...] = ()) -> Any:
        """Draw the topics."""
        sums = jnp.cumsum(self.shares, axis=-1)
        return self._draw(key, sample_shape, sums, self.rows, 0, self.num_outcomes - 1)

    def log_prob(self, value: Any) -> Any:
        """Return each token's log probability."""
        return jnp.log(jnp.asarray(self.shares)[self.rows, value])

    def enumerate_support(self, expand: bool = True) -> Any:
        """Return every topic along a new first axis."""
        topics = jnp.arange(self.num_outcomes)[:, None]
        return (
            jnp.broadcast_to(topics, (self.num_outcomes, *self.batch_shape)) if expand else topics
        )


class Languages(_Choices):
    """Each token's language, drawn from the `LanguageShares` of its group and topic."""

    def __init__(self, shares: Any, present: NDArray[np.bool_], groups: Indices, topics: Any):
        self.shares, self.present, self.groups, self.topics = shares, present, groups, topics
        super().__init__(len(groups), present.shape[1], topics)

    def _table(self) -> Any:
        """Return the shares with the axes (topic, group, language)."""
        table = jnp.zeros((self.shares.shape[0], *self.present.shape))
        return table.at[:, *np.nonzero(self.present)].set(self.shares)

    def sample(self, key: Any, sample_shape: tuple[int, ...] = ()) -> Any:
        """Draw the languages."""
        sums = jnp.cumsum(self._table(), axis=-1).reshape(-1, self.num_outcomes)
        rows = self.topics * len(self.present) + self.groups
        return self._draw(key, sample_shape, sums, rows, 0, self.num_outcomes - 1)

    def log_prob(self, value: Any) -> Any:
        """Return each token's log probability."""
        return jnp.log(self._table()[self.topics, self.groups, value])


class Words(_Choices):
    """Each token's word id within its language, given its topic. Paths are summed out."""

    def __init__(self, words: TopicWords, tokens: TokenTopics) -> None:
        self.words, self.tokens = words, tokens
        largest = int(np.diff(words.forest.word_offsets).max())
        super().__init__(len(tokens.documents), largest, tokens.parts[0][1])

    def sample(self, key: Any, sample_shape: tuple[int, ...] = ()) -> Any:
        """Draw the words."""
        offsets = self.words.forest.word_offsets
        tables = jnp.split(jnp.exp(self.words.log_probabilities()), offsets[1:-1], axis=-1)
        sums = jnp.concatenate([jnp.cumsum(table, axis=-1) for table in tables], axis=-1)
        low, stop = (jnp.asarray(offsets)[self.tokens.languages + shift] for shift in (0, 1))
        return self._draw(key, sample_shape, sums, self.tokens.topics(), low, stop - 1) - low

    def log_prob(self, value: Any) -> Any:
        """Return each token's log probability."""
        words = jnp.asarray(self.words.forest.word_offsets)[self.tokens.languages] + value
        return self.words.log_probabilities()[self.tokens.topics(), words]


class Responses(Distribution):  # type: ignore[misc]
    """Normal(η · z̄, σ²) for the ``rated`` ones among ``num_documents``, in standard units."""

    support = constraints.real

    def __init__(
        self, eta: Any, sigma2: Any, tokens: TokenTopics, rated: Indices, num_documents: int
    ) -> None:
        self.eta, self.sigma2, self.tokens = eta, sigma2, tokens
        self.rated, self.num_documents = rated, num_documents
        super().__init__(batch_shape=(len(rated),))

    def _normal(self) -> Any:
        empty, homes = jnp.zeros(self.num_documents), self.tokens.homes()
        totals = empty.at[homes].add(jnp.asarray(self.eta)[self.tokens.topics()])
        means = totals / jnp.maximum(empty.at[homes].add(1), 1)
        return dist.Normal(means[self.rated], jnp.sqrt(self.sigma2), validate_args=False)

    def sample(self, key: Any, sample_shape: tuple[int, ...] = ()) -> Any:
        """Draw the responses."""
        return self._normal().sample(key, sample_shape)

    def log_prob(self, value: Any) -> Any:
        """Return each rated document's log density."""
        return self._normal().log_prob(value)


class Labels(Distribution):  # type: ignore[misc]
    """Categorical(softmax(η z̄)) for the ``labelled`` ones among ``num_documents``.

    ``eta`` has the axes (topic, class).
    """

    def __init__(
        self, eta: Any, tokens: TokenTopics, labelled: Indices, num_documents: int
    ) -> None:
        self.eta, self.tokens = eta, tokens
        self.labelled, self.num_documents = labelled, num_documents
        self.num_outcomes = np.shape(eta)[1]
        super().__init__(batch_shape=(len(labelled),))

    @property
    def support(self) -> Any:
        """The classes' numbers."""
        return constraints.integer_interval(0, self.num_outcomes - 1)

    def _categorical(self) -> Any:
        counts = jnp.zeros((self.num_documents, self.tokens.num_topics))
        counts = counts.at[self.tokens.homes(), self.tokens.topics()].add(1)[self.labelled]
        shares = counts / jnp.maximum(counts.sum(axis=1, keepdims=True), 1)
        return dist.Categorical(logits=shares @ jnp.asarray(self.eta), validate_args=False)

    def sample(self, key: Any, sample_shape: tuple[int, ...] = ()) -> Any:
        """Draw the classes."""
        return self._categorical().sample(key, sample_shape)

    def log_prob(self, value: Any) -> Any:
        """Return each labelled document's log probability."""
        return self._categorical().log_prob(value)


def unwrapped(distribution: Any) -> Any:
    """Return the distribution under any ``expand`` and ``to_event``."""
    while isinstance(distribution, dist.ExpandedDistribution | dist.Independent):
        distribution = distribution.base_dist
    return distribution


def hyperprior_of(name: str, distribution: Any, families: tuple[str, ...]) -> Hyperprior:
    """Read a NumPyro distribution, which must be of one of ``families``."""
    shape = distribution.shape()
    distribution = unwrapped(distribution)
    family = type(distribution).__name__
    if family not in families or type(distribution) is not getattr(dist, family):
        raise CrosstopicError(
            f"{name} has a {family} prior, but the sampler knows only {', '.join(families)}"
        )
    values = {each: np.asarray(getattr(distribution, each), float) for each in FAMILIES[family]}
    return Hyperprior(family, {each: np.broadcast_to(values[each], shape) for each in values})
