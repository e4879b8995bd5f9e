"""Predict classes from single words as well as topics, in a language with labels or without.

A few dozen topics blur what single words say of a class. So the topics label the fit's unlabelled
documents, naive Bayes learns each language's words from those, and labels them anew in turn
(Nigam et al., 2000). That helps if a class causes its documents' words, as a subject does, but it
leads away from a class such as a sentiment. The labelled documents show which is the case.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
import scipy

from crosstopic.corpus.internal import are_main
from crosstopic.inference.arrays.priors import Floats
from crosstopic.inference.arrays.schedule import Tokens
from crosstopic.models.internal import Indices, occurrences, word_languages

_SMOOTHING = 0.5  # documents of each class that have each word
_ROUNDS, _TRIAL_ROUNDS = 5, 12
_MOST_TOKENS, _MOST_CELLS = 500_000, 5_000_000  # of one kind of document; a cell is token × class
_LEAST_TRUST = 0.5  # the part of its skill that the trial must keep
_LEAST_PROBABILITY = 1e-12


@dataclass(frozen=True, eq=False)
class Classifier:
    """Adds up three scores of each class: the topics', the words' and that of how common it is.

    Attributes
    ----------
    table : (word, class) array
        log p(word | class), within the word's language.
    shares : (language, class) array
        How common the classes are, by self-training or else by the labels alone.
    weights : (language, score) array
    left_out
        The (class,) scores of the words of each document that it learned from, learned without that
        document, which would otherwise confirm its own guess.
    """

    table: Floats
    shares: Floats
    weights: Floats
    left_out: Mapping[bytes, Floats]

    @classmethod
    def of(cls, tokens: Tokens, offsets: Indices, classes: Indices, by_topics: Floats) -> Self:
        """Learn from some documents with words.

        Parameters
        ----------
        offsets : (language + 1,) array
            Where each language's words begin.
        classes : (document,) array
            With -1 for a document that has no label.
        by_topics : (document, class) array
            The probabilities that the topics give, without the label.
        """
        bayes, labelled = _NaiveBayes(tokens, offsets), classes >= 0
        truth, languages = classes[labelled], tokens.document_languages

        def trial(rounds: int, trust: float) -> Floats:
            """Score the labelled documents as if their language had no labels."""
            members = bayes.self_trained(by_topics, np.full(len(classes), -1), rounds, trust)
            return bayes.scores(members)[labelled]

        before, after = (_kappa(trial(rounds, 1), truth) for rounds in (0, _TRIAL_ROUNDS))
        trust = min(after / before, 1) if after > _LEAST_TRUST * before > 0 else 0
        members = bayes.self_trained(by_topics, classes, _ROUNDS, trust)
        in_language = np.equal.outer(np.arange(len(offsets) - 1), languages)
        counted = in_language if trust else np.broadcast_to(labelled, in_language.shape)
        sizes = counted @ members + _SMOOTHING
        shares = sizes / sizes.sum(axis=1, keepdims=True)
        left_out = bayes.scores(members)
        known, guessed = left_out[labelled], trial(_ROUNDS, trust)
        own, foreign = (
            _weights(_stacked(by_topics[labelled], words, shares[languages[labelled]]), truth)
            for words in (known, guessed)
        )
        if trust:  # then words cross languages better than topics, which the trial cannot show
            foreign = own * np.clip(_slope(guessed, truth) / _slope(known, truth), _LEAST_TRUST, 1)
        has_labels = are_main(np.bincount(languages[labelled], minlength=len(shares)))
        weights = np.where(has_labels[:, None], own, foreign)
        by_words = dict(zip(_keys(bayes.occurs), left_out, strict=True))
        return cls(bayes.table(members), shares, weights, by_words)

    def probabilities(self, tokens: Tokens, by_topics: Floats) -> Floats:
        """Return the (document, class) probabilities, given those by the topics alone."""
        occurs = _occurrences(tokens, len(self.table))
        shares, weights = (each[tokens.document_languages] for each in (self.shares, self.weights))
        of_words = occurs @ self.table / _roots(occurs)
        for row, key in enumerate(_keys(occurs)):
            of_words[row] = self.left_out.get(key, of_words[row])
        scores = _stacked(by_topics, of_words, shares)
        return np.asarray(scipy.special.softmax((scores * weights[:, None]).sum(axis=2), axis=1))


def training_rows(lengths: Indices, classes: Indices) -> Indices:
    """Return the documents that have words, or in a large corpus a fixed sample of them."""
    most = min(_MOST_TOKENS, _MOST_CELLS // (classes.max() + 1))
    rows = np.random.default_rng(0).permutation(np.flatnonzero(lengths))
    kinds = rows[classes[rows] >= 0], rows[classes[rows] < 0]
    taken = [own[lengths[own].cumsum() - lengths[own] < most] for own in kinds]
    return np.sort(np.concatenate(taken))


class _NaiveBayes:
    """Some documents' distinct words. ``members`` are their (document, class) probabilities."""

    def __init__(self, tokens: Tokens, offsets: Indices) -> None:
        self.occurs, self.languages = _occurrences(tokens, offsets[-1]), tokens.document_languages
        self.word_languages = word_languages(offsets)
        self.in_language = np.equal.outer(np.arange(len(offsets) - 1), self.word_languages)

    def table(self, members: Floats) -> Floats:
        """Return the (word, class) log p(word | class)."""
        counts = self.occurs.T @ members + _SMOOTHING
        return np.asarray(np.log(counts / (self.in_language @ counts)[self.word_languages]))

    def scores(self, members: Floats) -> Floats:
        """Return each document's log likelihoods, learned without it, over the root of its size.

        A text's words repeat each other, so twice as many are less than twice the evidence.
        """
        counts, sizes = self.occurs.T @ members + _SMOOTHING, np.diff(self.occurs.indptr)
        of_words = np.log(counts[self.occurs.indices] - members.repeat(sizes, axis=0))
        totals = (self.in_language @ counts)[self.languages] - sizes[:, None] * members
        logs = np.add.reduceat(of_words, self.occurs.indptr[:-1]) - sizes[:, None] * np.log(totals)
        return np.asarray(logs / _roots(self.occurs))

    def self_trained(self, start: Floats, classes: Indices, rounds: int, trust: float) -> Floats:
        """Return the members after some rounds of EM, in which ``1 - trust`` keeps to the start."""
        labelled, members = classes >= 0, start.copy()
        members[labelled] = classes[labelled, None] == np.arange(start.shape[1])
        for _ in range(rounds):
            found = scipy.special.softmax(self.scores(members) * _roots(self.occurs), axis=1)
            members[~labelled] = (trust * found + (1 - trust) * start)[~labelled]
        return members


def _occurrences(tokens: Tokens, num_words: int) -> Any:
    return occurrences(tokens.words, tokens.document_offsets, num_words).astype(np.float64)


def _keys(occurs: Any) -> Iterator[bytes]:
    """Yield each document's distinct words, in a form that can be looked up."""
    words = occurs.indices.astype(np.int64)
    return (words[first:stop].tobytes() for first, stop in pairwise(occurs.indptr))


def _roots(occurs: Any) -> Floats:
    return np.asarray(np.sqrt(np.maximum(np.diff(occurs.indptr), 1))[:, None])


def _stacked(by_topics: Floats, of_words: Floats, shares: Floats) -> Floats:
    """Return the (document, class, score) table."""
    of_topics = np.log(np.maximum(by_topics, _LEAST_PROBABILITY))
    return np.stack([of_topics, of_words, np.log(shares)], axis=2)


def _kappa(scores: Floats, truth: Indices) -> float:
    """Return Cohen's kappa of the best classes with the true ones."""
    best, size = scores.argmax(axis=1), scores.shape[1]
    by_chance = np.bincount(best, minlength=size) @ np.bincount(truth, minlength=size) / len(best)
    return float(((best == truth).sum() - by_chance) / max(len(best) - by_chance, 1))


def _weights(scores: Floats, truth: Indices) -> Floats:
    """Return the weights of the three scores, which few labels leave with the topics alone.

    The topics have seen these labels, so they may not get more weight than the model gives them.
    """
    return _softmax_regression(scores, truth, np.array([1.0, 0, 0]), [(0, 1), (0, None), (0, 1)])


def _slope(scores: Floats, truth: Indices) -> float:
    """Return the factor that turns (document, class) scores into true log probabilities."""
    return float(_softmax_regression(scores[:, :, None], truth, np.zeros(1), [(1e-6, None)])[0])


def _softmax_regression(scores: Floats, truth: Indices, prior: Floats, bounds: Any) -> Floats:
    """Return the likeliest weights of (document, class, score) scores, under Normal(prior, 1)."""
    of_truth = scores[np.arange(len(truth)), truth].sum(axis=0)

    def loss(weights: Floats) -> tuple[float, Floats]:
        logits, away = scores @ weights, weights - prior
        value = scipy.special.logsumexp(logits, axis=1).sum() - of_truth @ weights + away @ away / 2
        expected = np.einsum("dc,dcs->s", scipy.special.softmax(logits, axis=1), scores)
        return value, expected - of_truth + away

    return np.asarray(scipy.optimize.minimize(loss, prior, jac=True, bounds=bounds).x)
