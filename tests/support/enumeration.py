"""A brute-force oracle for the zoo, and the comparison of a chain's draws with it.

The oracle tells the generative story token by token, as Pólya urns. It shares no arithmetic with
the sampler. A *state* is a row of each token's topic, followed in a forest by each token's path.
"""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special, stats

MAX_TOTAL_VARIATION = 0.02
_BATCHES = 40


@dataclass(frozen=True, eq=False)
class Oracle:
    """A model with fixed priors on a tiny corpus.

    ``beta`` broadcasts to (topic, word) in a flat model, ``links`` are dense (document, document)
    soft links, and ``responses`` are standardised; by default they are the corpus's.
    ``target`` and ``seeds`` are as the models take them.
    """

    corpus: Any
    num_topics: int
    alpha: Any
    beta: Any
    linked: bool = False
    chi: float | None = None
    links: Any = None
    forest: Any = None
    emission: float | None = None  # if the forest's is not fixed
    growth: float = 1.0
    eta: Any = None
    sigma2: float | None = None
    responses: Any = None
    document_alpha: Any = None  # (document, topic), in place of alpha
    target: str = "response"
    seeds: Any = None
    background: float = 0.0  # the share of it, whose words the forest has

    @cached_property
    def documents(self):
        return np.repeat(np.arange(len(self.corpus)), np.diff(self.corpus.document_offsets))

    @cached_property
    def groups(self):
        return self.corpus.document_groups[self.documents] if self.linked else self.documents

    @cached_property
    def languages(self):
        return self.corpus.document_languages[self.documents]

    @cached_property
    def word_languages(self):
        sizes = [len(self.corpus.vocabulary[lang]) for lang in self.corpus.languages]
        return np.repeat(np.arange(len(sizes)), sizes)

    @cached_property
    def words(self):
        return np.searchsorted(self.word_languages, self.languages) + self.corpus.word_ids

    @cached_property
    def edge_priors(self):
        """(topic, edge) Dirichlet parameters. In a flat model each word is an edge."""
        priors = self.beta
        if (forest := self.forest) is not None:
            scales = np.where(forest.edge_emits, self.emission or np.nan, self.beta)
            priors = scales * forest.edge_weights * float(self.growth) ** forest.edge_depths
        priors = priors + np.zeros((self.num_topics, len(self.edge_nodes)))
        spelled = [(lang, word) for lang, own in self.corpus.vocabulary.items() for word in own]
        for topic, by_language in enumerate((self.seeds or {}).values()):
            for word, (lang, spelling) in enumerate(spelled):
                if spelling in by_language.get(lang, ()):
                    paths = self.paths_of(word)[bool(self.background) :]
                    count = np.ceil((self.words == word).sum() / 20)
                    priors[topic] += np.ceil(count / len(paths)) * self.path_edges[paths].sum(0)
        return priors

    @cached_property
    def edge_nodes(self):
        return self.word_languages if self.forest is None else self.forest.edge_nodes

    @cached_property
    def path_edges(self):
        """The (path, edge) table of which edges each path takes."""
        if (forest := self.forest) is None:
            return np.eye(len(self.word_languages))
        table = np.zeros((len(forest.path_steps) - 1, len(forest.edge_nodes)))
        for path, (start, stop) in enumerate(itertools.pairwise(forest.path_steps)):
            table[path, forest.step_edges[start:stop]] = 1
        return table

    @cached_property
    def path_emission(self):
        fixed = None if self.forest is None else self.forest.fixed_emission
        emission = (1 - self.background) * (
            np.ones(len(self.path_edges)) if fixed is None else fixed
        )
        if self.background:
            emission[self.forest.word_paths[:-1]] = self.forest.background
        return emission

    def paths_of(self, word):
        return [word] if self.forest is None else range(*self.forest.word_paths[word : word + 2])

    def states(self):
        """Return every state."""
        choices = [range(self.num_topics)] * len(self.words)
        if self.forest is not None:
            choices += [self.paths_of(word) for word in self.words]
        return np.array(list(itertools.product(*choices)))

    def posterior(self):
        """Return every state, and its posterior probability."""
        states = self.states()
        return states, special.softmax(self.log_joint(states))

    def log_joint(self, states):
        """Return the (state,) log p(words, topics, paths, responses)."""
        states = np.atleast_2d(states).astype(int)
        topics, paths = states[:, : len(self.words)], states[:, len(self.words) :]
        if self.forest is None:
            paths = np.broadcast_to(self.words, topics.shape)
        return self.document_level(topics) + self.word_level(topics, paths) + self.response(topics)

    def document_level(self, topics):
        total, rows = np.zeros(len(topics)), np.arange(len(topics))
        for token, own in enumerate(topics.T):
            by_document = self.document_alpha
            alpha = self.alpha if by_document is None else by_document[self.documents[token]]
            priors = np.ones((len(topics), self.num_topics)) * alpha
            if self.links is not None:
                weights = self.links[self.documents[token], self.documents]
                priors += np.einsum("t,stk->sk", weights, np.eye(self.num_topics)[topics])
            in_group = self.groups == self.groups[token]
            earlier = in_group & (np.arange(len(in_group)) < token)
            alike = (topics == own[:, None]) & earlier
            total += np.log((alike.sum(1) + priors[rows, own]) / (earlier.sum() + priors.sum(1)))
            if self.chi is not None:
                in_language = (alike & (self.languages == self.languages[token])).sum(1)
                present = len(set(self.languages[in_group]))
                total += np.log((in_language + self.chi) / (alike.sum(1) + present * self.chi))
        return total

    def word_level(self, topics, paths):
        total, rows = np.zeros(len(topics)), np.arange(len(topics))
        siblings = self.edge_nodes[:, None] == self.edge_nodes
        urns = np.tile(self.edge_priors.astype(float), (len(topics), 1, 1))
        for own, path in zip(topics.T, paths.T, strict=True):
            urn, taken = urns[rows, own], self.path_edges[path]
            total += (taken * np.log(urn / (urn @ siblings))).sum(1)
            total += np.log(self.path_emission[path])
            urns[rows, own] += taken
        return total

    def response(self, topics):
        total = np.zeros(len(topics))
        if self.eta is None:
            return total
        if self.target == "label":
            return self.labels(topics)
        values = self.responses
        if values is None:
            given = self.corpus.responses
            values = (given - np.nanmean(given)) / np.nanstd(given)
        for document in set(self.documents):
            if not np.isnan(values[document]):
                means = np.asarray(self.eta)[topics[:, self.documents == document]].mean(1)
                total += stats.norm.logpdf(values[document], means, np.sqrt(self.sigma2))
        return total

    def labels(self, topics):
        total, column = np.zeros(len(topics)), self.corpus.documents["label"]
        given = column[np.unique(self.documents)].dropna()
        for document, label in given.items():
            odds = np.exp(np.asarray(self.eta)[topics[:, self.documents == document]].mean(1))
            total += np.log(odds[:, sorted(set(given)).index(label)] / odds.sum(1))
        return total

    def conditional(self, state, token):
        """Return a token's (topic,) conditional from ratios of the joint, with paths summed out."""
        paths = self.paths_of(self.words[token])
        states = np.tile(state, (self.num_topics, len(paths), 1))
        states[:, :, token] = np.arange(self.num_topics)[:, None]
        if self.forest is not None:
            states[:, :, len(self.words) + token] = paths
        weights = special.softmax(self.log_joint(states.reshape(-1, len(state))))
        return weights.reshape(self.num_topics, -1).sum(1)

    def topic_word(self, state):
        """Return the (topic, word) probability that one more token of a topic is each word."""
        topics, paths = state[: len(self.words)], state[len(self.words) :]
        urns = self.edge_priors.astype(float)
        np.add.at(urns, topics, self.path_edges[self.words if self.forest is None else paths])
        shares = urns / (urns @ (self.edge_nodes[:, None] == self.edge_nodes))
        by_path = np.exp(np.log(shares) @ self.path_edges.T) * self.path_emission
        words = range(len(self.word_languages))
        return np.array([by_path[:, self.paths_of(word)].sum(1) for word in words]).T


def literal_soft_links(corpus, lexicon, source):
    """Return the dense (document, document) soft links, straight from their definition."""
    rows = corpus.documents.to_dict("records")
    weights = np.zeros((len(rows), len(rows)))
    for (d, target), (s, other) in itertools.product(enumerate(rows), repeat=2):
        own, theirs = set(target["tokens"]), set(other["tokens"])
        if target["lang"] != source == other["lang"] and own and theirs:
            found = [lexicon.translations(word, target["lang"], source) & theirs for word in own]
            weights[d, s] = sum(map(bool, found)) / (len(own) + len(theirs))
    weights[weights < 0.8 * weights.max(axis=1, keepdims=True) - 1e-12] = 0
    return weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)


def total_variation(draws, values, probabilities):
    """Return the distance of a series of draws from a distribution, and what chance explains.

    ``draws`` and ``values`` are rows of whole numbers, and equal values are pooled. The tolerance
    is five deviations above the mean distance that the series's own batch means lead one to expect.
    """
    draws = draws[: len(draws) // _BATCHES * _BATCHES]
    rows = np.concatenate([values, draws]).reshape(len(values) + len(draws), -1).astype(np.int64)
    cells = np.unique(np.ravel_multi_index(rows.T, rows.max(0) + 1), return_inverse=True)[1]
    size = cells.max() + 1
    exact = np.bincount(cells[: len(values)], probabilities, size)
    batches = cells[len(values) :].reshape(_BATCHES, -1)
    frequencies = np.array([np.bincount(batch, minlength=size) / len(batch) for batch in batches])
    mean = frequencies.mean(0)
    noise = np.random.default_rng(0).normal(size=(400, _BATCHES)) @ (frequencies - mean) / _BATCHES
    chance = np.abs(noise).sum(1) / 2
    return np.abs(mean - exact).sum() / 2, chance.mean() + 5 * chance.std() + 5 / len(draws)


def assert_matches(draw, states, probabilities, statistics=(lambda rows: rows,), *, first=10_000):
    """Require that a chain's long-run frequencies of each statistic are the exact ones.

    ``draw(n)`` returns the next n states. It is called until Monte Carlo error allows a tolerance
    under `MAX_TOTAL_VARIATION`, and the distance must then be within that tolerance.
    """
    draws = draw(first)
    for statistic in statistics:
        while True:
            distance, tolerance = total_variation(
                statistic(draws), statistic(states), probabilities
            )
            if tolerance < MAX_TOTAL_VARIATION or len(draws) > 600_000:
                break
            shortfall = min((tolerance / MAX_TOTAL_VARIATION) ** 2 - 0.9, 3)
            draws = np.concatenate([draws, draw(int(len(draws) * shortfall))])
        assert distance < min(tolerance, MAX_TOTAL_VARIATION), (
            f"total variation {distance:.4f}; chance explains {tolerance:.4f} in {len(draws)} draws"
        )


def mean_errors(series, expected):
    """Return by how many batch-means standard errors the means of (draw, ...) series are off."""
    series = np.asarray(series, float)[: len(series) // _BATCHES * _BATCHES]
    means = series.reshape(_BATCHES, -1, *series.shape[1:]).mean(1)
    return np.abs(means.mean(0) - expected) / (means.std(0, ddof=1) / np.sqrt(_BATCHES) + 1e-12)
