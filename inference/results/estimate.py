"""An estimate of the topics, be it one sweep of a chain or a mean over many.

Words are numbered through all languages here, as `models.tokens.word_offsets` says.
"""

from abc import ABC, abstractmethod
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from crosstopic.corpus import CrosstopicError
from crosstopic.corpus.internal import are_main, language_among
from crosstopic.inference.arrays.priors import Floats, Values
from crosstopic.inference.arrays.schedule import Unseen, make_schedule
from crosstopic.inference.arrays.tables import chunks, normalised
from crosstopic.inference.structure import Structure
from crosstopic.models.internal import Indices

_UNUSED = 0.01  # of a token, so that every word has a logarithm


def shares_from(counts: Floats, alpha: Floats, *, smooth: bool) -> Floats:
    """Turn (document, topic) counts into shares, in place. An empty row gets the prior mean."""
    if smooth:
        counts += alpha
    else:
        empty = ~counts.any(axis=1)
        counts[empty] = alpha[empty]
    counts /= counts.sum(axis=1, keepdims=True)
    return counts


class TopicEstimate(ABC):
    """Reads topics from counts, which need not be whole."""

    values: Values  # of the sampled parameters, by name
    parameters: Values  # of all parameters, by role

    def __init__(self, structure: Structure) -> None:
        self.structure, self.layout = structure, structure.layout
        self.num_topics = self.layout.num_topics
        self._ranked: dict[int, tuple[int, Indices]] = {}  # the most top words so far, by language

    @cached_property
    def least_alpha(self) -> float:
        """The α that unsmoothed shares of unseen documents are inferred under, at the least.

        A learned α is tiny on short texts. Under it a document would fall wholly into one of two
        like topics, and its translation into the other. A target needs the model's own α.
        """
        is_learned = self.structure.priors.hyperprior("alpha") is not None
        return float(is_learned and not self.structure.target)

    @property
    @abstractmethod
    def word_topic_counts(self) -> Any:
        """The sparse (word, topic) counts."""

    @property
    @abstractmethod
    def document_counts(self) -> Any:
        """The sparse (document, topic) counts."""

    @abstractmethod
    def document_alpha(self) -> Floats:
        """Return the (document, topic) α."""

    def alpha_of(self, documents: Indices | slice) -> Floats:
        """Return some rows of `document_alpha`."""
        return self.document_alpha()[documents]

    @abstractmethod
    def word_probabilities(self, words: Indices) -> Floats:
        """Return the (word, topic) p(word | topic), with the priors."""

    def topical_probabilities(self, words: Indices) -> Floats:
        """Return the (word, topic) φ: `word_probabilities` without a background's part."""
        forest, chances = self.structure.forest, self.word_probabilities(words)
        if forest.background is None:
            return chances
        rest = 1 - forest.background_shares[forest.word_languages[words], None]
        return np.asarray(np.maximum(chances - forest.background[words, None], 0) / rest)

    @cached_property
    def topical_counts(self) -> Any:
        """The sparse (word, topic) counts, less those that a background is expected to have."""
        counts, background = self.word_topic_counts, self.structure.forest.background
        if background is None:
            return counts
        words, parts = np.arange(len(background)), []
        for piece in chunks(len(words), self.num_topics):
            filler = background[piece, None] / self.word_probabilities(words[piece])
            parts.append(counts[piece].multiply(np.maximum(1 - filler, 0)))
        return sparse.vstack(parts, "csr")

    def own_probabilities(self, words: Indices) -> Floats:
        """Return the (word, topic) p(word | topic) as each word's own language has it.

        A forest also lends a word the counts of its translations, however seldom it is used itself.
        """
        forest = self.structure.forest
        if forest.is_flat:
            return self.word_probabilities(words)
        languages = forest.word_languages[words]
        totals = self._topical_totals + _UNUSED * np.diff(forest.word_offsets)[:, None]
        return np.asarray((self.topical_counts[words].toarray() + _UNUSED) / totals[languages])

    @cached_property
    def _topical_totals(self) -> Floats:
        return self._language_sums(self.topical_counts)

    def infer(self, unseen: Unseen, num_sweeps: int, seed: int, smooth: bool) -> Floats:
        """Return the (piece, topic) shares of unseen documents, with the topics fixed."""
        from crosstopic.inference.samplers.unseen import fold_in  # which imports Numba

        prior, parameters = self.structure.document_prior.for_unseen(unseen), self.parameters
        if not smooth:
            scale = max(1, self.least_alpha / parameters["alpha"].mean())
            parameters = {**parameters, "alpha": scale * parameters["alpha"]}
        counts = np.zeros((len(unseen.groups), self.num_topics))
        schedule = make_schedule(unseen.tokens, unseen.groups, prior.rows_of(len(counts)))
        alpha, chi = prior.table(parameters), float(parameters.get("chi", 0.0))
        counts[schedule.documents], _ = fold_in(
            schedule, self.word_probabilities, alpha, num_sweeps, seed, chi=chi
        )
        return shares_from(counts, prior.by_document(parameters, len(counts)), smooth=smooth)

    def for_shares(self, anchored: bool | None = None) -> "TopicEstimate":
        """Return the estimate that ``transform`` infers against."""
        if anchored:
            raise CrosstopicError("anchored reads the posterior, so it does not go with chain")
        return self

    def doc_topic(self, smooth: bool) -> Floats:
        """Return the (document, topic) shares."""
        counts = self.document_counts.astype(np.float64).toarray()
        return shares_from(counts, self.document_alpha(), smooth=smooth)

    def words_of(self, language: int) -> Indices:
        """Return all words of the language at a position."""
        return np.arange(*self.structure.forest.word_offsets[language : language + 2])

    def words_in(self, lang: str) -> Indices:
        """Return all words of the language of a name."""
        return self.words_of(position_of(lang, self.structure.forest.languages))

    def language_topic_counts(self) -> Floats:
        """Return the (language, topic) numbers of tokens."""
        return self._language_sums(self.word_topic_counts)

    def _language_sums(self, counts: Any) -> Floats:
        ends = pairwise(self.structure.forest.word_offsets)
        return np.array([counts[first:stop].sum(axis=0) for first, stop in ends], float)

    def segregation(self, languages: list[int] | None = None) -> float:
        """Return the largest total variation between two languages' shares of tokens by topic."""
        tokens = self.layout.tokens
        main = np.flatnonzero(are_main(np.bincount(tokens.document_languages, tokens.lengths > 0)))
        counts = self.language_topic_counts()[languages or main]
        shares = normalised(counts[counts.any(axis=1)])
        return float(np.abs(shares[:, None] - shares).sum(axis=2).max() / 2)

    def top_words(self, language: int, count: int) -> Indices:
        """Return the (topic, count) words of highest `own_probabilities`, as the language's ids."""
        if self._ranked.get(language, (0,))[0] < count:
            self._ranked[language] = count, self._likeliest(language, count)
        return self._ranked[language][1][:, :count].copy()

    def _likeliest(self, language: int, count: int) -> Indices:
        candidates = self._candidates(self.words_of(language), count)
        count = min(count, len(candidates))
        best = np.zeros((self.num_topics, count), np.int64)
        scores = np.full(best.shape, -np.inf)
        # Common words come first, so most later pieces change few topics.
        for piece in chunks(len(candidates), self.num_topics):
            new = self.own_probabilities(candidates[piece])
            topics = np.flatnonzero(new.max(axis=0) > scores[:, -1])
            last = -min(count, len(new))
            new = new.T[topics]
            leading = (new >= np.partition(new, last)[:, last, None]).any(axis=0)
            both = np.hstack([scores[topics], new[:, leading]])
            words = np.hstack([best[topics], np.tile(candidates[piece][leading], (len(topics), 1))])
            order = np.argsort(-both, axis=1, kind="stable")[:, :count]
            best[topics] = np.take_along_axis(words, order, 1)
            scores[topics] = np.take_along_axis(both, order, 1)
        return np.asarray(best - self.structure.forest.word_offsets[language])

    def _candidates(self, words: Indices, count: int) -> Indices:
        """Return some words, among which each topic's likeliest are."""
        return words


def position_of(lang: str, languages: tuple[str, ...]) -> int:
    """Return a language's position in a fit, or an error that lists the known ones."""
    if (code := language_among(lang, languages)) not in languages:
        raise CrosstopicError(f"the fit has no language {lang!r}; it has {', '.join(languages)}")
    return languages.index(code)
