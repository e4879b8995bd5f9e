"""How alike each source topic is to each target topic in meaning, however much each is used.

The similarity of two topics is the correlation of their root shares between a document and its
translation. Unseen linked documents show it directly. Without them it is estimated from the
*contexts* of translated words: the topics of the other words in the documents where a word stands.
A model can put two words in one topic because it was told that they are translations, but the word
itself is left out of its context, so only each language's own text can make the contexts agree.
"""

import zlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from crosstopic.analysis.measures.inputs import Languages
from crosstopic.analysis.measures.ties import (
    Ties,
    Vectors,
    at_most,
    counts_of,
    filled_rows,
    once_per_fit,
    row_shares,
)
from crosstopic.analysis.measures.word_pairs import Pairs, given_pairs
from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.inference.internal import (
    Floats,
    TopicEstimate,
    Unseen,
    chunks,
    dense_product,
    infer_shares,
    require_memory,
)
from crosstopic.models.internal import Indices, unit_rows, word_frequencies

FEWEST = 20
"""The pairs, or links, below which they are no evidence."""

ENOUGH_PAIRS, _ENOUGH_LINKS = 200, 50  # to do without further evidence
_CONTEXTS_TO_DOCUMENTS = 1.3  # the ratio of the two correlations, on hidden translations
_LEAST_RELIABILITY, _LEAST_CORRELATION = 0.25, 0.15
_BENDING, _MOST_BENDING = 4.5, 0.6  # from scrambled dictionaries on real text
_MOST_DOCUMENTS, _MOST_LINKS, _MOST_WORDS, _MOST_PAIRS = 10_000, 1_000, 4_000, 10_000
_MOST_CELLS = 4_000_000  # of pairs or links, times topics
_FOLDS, _SWEEPS = 4, 30
_GROUPS = 20  # of pairs, for the jackknife


@dataclass(frozen=True, eq=False)
class Similarity:
    """The (source topic, target topic) matrix ``source.T @ target + offset``.

    With thousands of topics the factors are the smaller. The ``weight`` is 1 if it rests on enough
    evidence, or less.
    """

    source: Floats
    target: Floats
    offset: float
    weight: float

    def diagonal(self) -> Floats:
        """Return each topic's similarity with itself in the other language."""
        return np.asarray(np.einsum("pk,pk->k", self.source, self.target) + self.offset)

    def rows(self, topics: slice) -> Floats:
        """Return some rows of the matrix."""
        return np.asarray(self.source[:, topics].T @ self.target + self.offset)


NO_EVIDENCE = Similarity(np.zeros(0), np.zeros(0), 0.0, 0.0)


def by_documents(
    estimate: TopicEstimate, ties: Ties, documents: Corpus, links: Indices, seed: int
) -> Similarity:
    """Correlate the shares of some link groups' two sides, each inferred from its words alone."""
    if len(links) < FEWEST:
        return NO_EVIDENCE
    links, roots = at_most(min(2 * _MOST_LINKS, _most_rows(estimate)), links, seed), []
    for rows in filled_rows(documents, ties.languages):
        rows = rows[np.isin(documents.document_groups[rows], links)]
        # A prior from features would make the two sides agree, whatever their topics' words.
        pieces = replace(Unseen.of(documents, rows), with_columns=False, with_encoder=False)
        own = infer_shares(estimate, pieces, num_sweeps=_SWEEPS, seed=seed, smooth=False)
        shares = np.zeros((len(links), estimate.num_topics))
        np.add.at(shares, np.searchsorted(links, documents.document_groups[rows]), own)
        roots.append(np.sqrt(shares / shares.sum(axis=1, keepdims=True)))
    source, target = (_standardised(each, np.ones(len(links))) for each in roots)
    return Similarity(source, target, 0.0, min(len(links) / _ENOUGH_LINKS, 1))


def by_pairs(estimate: TopicEstimate, ties: Ties, pairs: Indices, seed: int) -> Similarity:
    """Correlate the contexts of (pair, 2) translations."""
    if len(pairs) < FEWEST:
        return NO_EVIDENCE
    return _by_contexts(estimate, ties, [(np.unique(pairs, axis=0), ties.documents)], seed)


def by_links(estimate: TopicEstimate, ties: Ties, seed: int) -> Similarity:
    """Find translations in most of the fit's links, and compare their contexts everywhere else.

    The fit has made the two sides of its own links agree, even if they are unrelated.
    """
    if len(ties.links) < FEWEST:
        return NO_EVIDENCE
    links, groups = at_most(_MOST_LINKS, ties.links, seed), ties.result.corpus.document_groups
    occurrences, parts = [table.sign() for table in ties.link_counts(links)], []
    for fold in range(_FOLDS):
        used = np.flatnonzero(np.arange(len(links)) % _FOLDS != fold)
        others = [rows[~np.isin(groups[rows], links[used])] for rows in ties.documents]
        parts.append((_associates(*(table[used] for table in occurrences)), others))
    return _by_contexts(estimate, ties, parts, seed)


def mean_by_pairs(estimate: TopicEstimate, ties: Ties, pairs: Indices, seed: int) -> Floats:
    """Return the topics' mean similarity by all pairs, then without each group of them in turn.

    The source word's spelling decides a pair's group, so that all fits have the same groups.
    """
    corpus, source = ties.result.corpus, ties.languages[0]
    kept, sums, sizes, weights = _contexts_of_pairs(
        estimate, corpus, pairs, ties.documents, seed, min(_MOST_PAIRS, _most_rows(estimate))
    )
    if len(kept) < FEWEST:
        return np.full(1 + _GROUPS, np.nan)
    words = (corpus.vocabulary[source][word] for word in kept[:, 0] - ties.words[0][0])
    groups = np.array([zlib.crc32(word.encode(errors="replace")) % _GROUPS for word in words])
    shares = topic_shares_by_language(estimate, ties).mean(axis=0)
    parts = (weights * (groups != left_out) for left_out in range(-1, _GROUPS))
    bending = _bending(ties)
    diagonals = [_correlations(sums, sizes, own, bending).diagonal() for own in parts]
    return np.asarray(np.clip(diagonals, -1, 1) @ shares)


def topic_shares_by_language(estimate: TopicEstimate, ties: Ties) -> Floats:
    """Return each topic's share of the source's tokens and of the target's, as (2, topic)."""
    counts = estimate.language_topic_counts()[
        list(map(ties.result.corpus.languages.index, ties.languages))
    ]
    return np.asarray(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300))


def translations_of(corpus: Corpus, pairs: Pairs, languages: Languages) -> Indices:
    """Return the (pair, 2) words of the pairs that a caller gave."""
    given = given_pairs(corpus, pairs, languages)
    if given.topics is not None:
        raise CrosstopicError("the pairs are the topics' own top words, and no translations")
    return np.unique(given.words, axis=0)


def known_translations(ties: Ties) -> Indices:
    """Return the (pair, 2) translations that a fit's lexicon, or else encoder or links, give."""
    pairs = np.concatenate([ties.used_pairs, ties.held_pairs])
    if len(pairs) < ENOUGH_PAIRS and ties.vectors is not None:
        pairs = np.concatenate([pairs, encoder_pairs(ties)])
    if len(pairs) < ENOUGH_PAIRS and len(ties.links) >= FEWEST:
        tables = ties.link_counts(at_most(_MOST_LINKS, ties.links))
        pairs = np.concatenate([pairs, _associates(*(table.sign() for table in tables))])
    return pairs


@once_per_fit
def encoder_pairs(ties: Ties) -> Indices:
    """Return the `nearest_words` by the fit's own encoder."""
    assert ties.vectors is not None
    return nearest_words(ties.result.corpus, ties.words, ties.vectors)


def nearest_words(corpus: Corpus, words: list[Indices], vectors: Vectors) -> Indices:
    """Pair the common words of two languages that are among each other's two nearest."""
    frequencies, candidates, centred = word_frequencies(corpus), [], []
    for own in words:
        own = own[vectors[own].any(axis=1) & (frequencies[own] > 0)]
        if len(own) < 2:
            return np.zeros((0, 2), np.int64)
        candidates.append(own := own[np.argsort(-frequencies[own], kind="stable")[:_MOST_WORDS]])
        centred.append(unit_rows(vectors[own] - np.average(vectors[own], 0, frequencies[own])))
    cosines = centred[0].astype(np.float32) @ centred[1].astype(np.float32).T
    is_near = cosines >= np.partition(cosines, -2, axis=1)[:, -2, None]
    rows, columns = (is_near & (cosines >= np.partition(cosines, -2, axis=0)[-2])).nonzero()
    return np.column_stack([candidates[0][rows], candidates[1][columns]])


def are_plausible(ties: Ties) -> bool:
    """Tell whether the fit's pairs take common words to common ones, as only a true tie does."""
    corpus, pairs = ties.result.corpus, ties.used_pairs
    if ties.vectors is not None:
        pairs = np.concatenate([pairs, encoder_pairs(ties)])
    correlation = pd.DataFrame(word_frequencies(corpus)[pairs]).corr("spearman").iloc[0, 1]
    return bool(correlation >= _LEAST_CORRELATION and correlation**2 * len(pairs) > 4**2)


def _associates(sources: Any, targets: Any) -> Indices:
    """Pair the words of two (link, word) tables of ones that stand in the most alike links."""
    sizes = sources.sum(axis=0), targets.sum(axis=0)
    common = [np.argsort(-each, kind="stable")[:_MOST_WORDS] for each in sizes]
    both = (sources[:, common[0]].T @ targets[:, common[1]]).tocoo()
    rows, columns = common[0][both.row], common[1][both.col]
    cosines = both.data / np.sqrt(sizes[0][rows] * sizes[1][columns])
    kept = (both.data >= 2) & (cosines > 0.5)
    pairs, cosines = np.column_stack([rows[kept], columns[kept]]), cosines[kept]
    best = np.zeros(sources.shape[1])
    np.maximum.at(best, pairs, cosines[:, None])
    return np.asarray(pairs[(cosines[:, None] >= best[pairs]).all(axis=1)], np.int64)


def _by_contexts(
    estimate: TopicEstimate, ties: Ties, parts: list[tuple[Indices, list[Indices]]], seed: int
) -> Similarity:
    """Take each part's pairs in that part's documents of the source and of the target."""
    corpus, most = ties.result.corpus, min(_MOST_PAIRS, _most_rows(estimate) // len(parts))
    found = [_contexts_of_pairs(estimate, corpus, *part, seed, most)[1:] for part in parts]
    sums, sizes, weights = (np.concatenate(each, axis=-1) for each in zip(*found, strict=True))
    if len(weights) < FEWEST:
        return NO_EVIDENCE
    return _correlations(sums, sizes, weights, _bending(ties))


def _most_rows(estimate: TopicEstimate) -> int:
    """Return how many pairs or links are compared, so that the time is linear in the topics."""
    return _MOST_CELLS // estimate.num_topics


def _bending(ties: Ties) -> float:
    """Return the similarity that even a false tie gets, since a model can bend thin text to it.

    It grows with the share of a word's tokens that are in one document, and as documents shorten.
    """
    rows = np.concatenate([at_most(_MOST_DOCUMENTS, rows) for rows in ties.documents])
    counts = counts_of(ties.result.corpus, rows)
    totals, size = np.maximum(word_frequencies(ties.result.corpus), 1), counts.sum()
    own_share = (counts.power(2) @ (1 / totals)).sum() / size
    return float(min(_BENDING * own_share / np.sqrt(size / len(rows)), _MOST_BENDING))


def _correlations(sums: Floats, sizes: Floats, weights: Floats, bending: float) -> Similarity:
    """Estimate the (source topic, target topic) similarities from `_contexts_of_pairs`."""
    whole, reliabilities = [], []
    for own_sums, own_sizes in zip(sums, sizes, strict=True):
        whole.append(_standardised(_root_means(own_sums.sum(0), own_sizes.sum(0)), weights))
        in_both = weights * own_sizes.all(axis=0)
        first, second = (
            _standardised(_root_means(*half), in_both)
            for half in zip(own_sums, own_sizes, strict=True)
        )
        agreement = np.maximum((first * second).sum(axis=0), 0)
        reliabilities.append(np.maximum(2 * agreement / (1 + agreement), _LEAST_RELIABILITY))
    # Spearman's correction: noise in the contexts of rare words must not pass for disagreement.
    source, target = (each / np.sqrt(own) for each, own in zip(whole, reliabilities, strict=True))
    source *= _CONTEXTS_TO_DOCUMENTS / (1 - bending)
    return Similarity(source, target, -bending / (1 - bending), min(len(weights) / ENOUGH_PAIRS, 1))


def _contexts_of_pairs(
    estimate: TopicEstimate,
    corpus: Corpus,
    pairs: Indices,
    documents: list[Indices],
    seed: int,
    most: int,
) -> tuple[Indices, Floats, Floats, Floats]:
    """Return the pairs that occur, their summed contexts, numbers of documents, and weights.

    The sums have the axes (language, half of the documents, topic, pair).
    """
    documents = [at_most(_MOST_DOCUMENTS, rows, seed) for rows in documents]
    # Filler says nothing about a topic, so a word counts as far as a background does not have it.
    topical = estimate.topical_counts.sum(axis=1) + 1e-9
    topical /= estimate.word_topic_counts.sum(axis=1) + 1e-9
    totals = topical * np.maximum(word_frequencies(corpus), 1)
    tables = [counts_of(corpus, rows) @ sparse.diags_array(topical) for rows in documents]
    spread = tables[0].sign().sum(axis=0) + tables[1].sign().sum(axis=0)
    pairs = pairs[spread[pairs].all(axis=1)]
    degrees = np.bincount(pairs.ravel(), minlength=len(spread))
    weights = 1 / (1 / spread[pairs]).sum(axis=1) / np.sqrt(degrees[pairs].prod(axis=1))
    weights *= np.sqrt(topical[pairs].prod(axis=1))
    kept = np.argsort(-weights, kind="stable")[:most]
    what = f"comparing {estimate.num_topics:,} topics across languages"
    require_memory(100 * len(kept) * estimate.num_topics, what)
    topics = row_shares(estimate.topical_counts).astype(np.float32)
    shares = row_shares(estimate.document_counts)
    halves = [
        (table[half::2], shares[rows[half::2]], words)
        for table, rows, words in zip(tables, documents, pairs[kept].T, strict=True)
        for half in (0, 1)
    ]
    sums = [_contexts(*half, topics, totals) for half in halves]
    sizes = [table.sign().sum(axis=0)[words] for table, _, words in halves]
    return (
        pairs[kept],
        np.reshape(sums, (2, 2, estimate.num_topics, len(kept))),
        np.reshape(sizes, (2, 2, len(kept))),
        weights[kept],
    )


def _contexts(counts: Any, shares: Any, words: Indices, topics: Any, totals: Floats) -> Floats:
    """Return the (topic, word) sums of a word's contexts, over its documents.

    A context is the mean of p(topic | word) over the document's other tokens, as the *other*
    documents give it. ``shares`` are the documents' own, and ``totals`` the words' frequencies.
    """
    sums = np.zeros((len(words), topics.shape[1]))
    for piece in chunks(counts.shape[0], topics.shape[1]):
        table, own_shares = counts[piece], shares[piece].toarray()
        own, self_votes = table[:, words].tocoo(), table.power(2) @ (1 / totals)
        of_word = own.data**2 / totals[words][own.col]
        rest = (table.sum(axis=1) - self_votes)[own.row] - (own.data - of_word)
        scales = 1 / np.maximum(rest, 1)
        from_others = dense_product(table, topics) - self_votes[:, None] * own_shares
        sums += sparse.csr_array((scales, own.coords), own.shape).T @ from_others
        # The word itself is taken out, less its votes for this document, which are gone already.
        sums += sparse.csr_array((scales * of_word, own.coords), own.shape).T @ own_shares
        sums -= (
            np.bincount(own.col, scales * own.data, len(words))[:, None] * topics[words].toarray()
        )
    return sums.T


def _root_means(sums: Floats, sizes: Floats) -> Floats:
    return np.asarray(np.sqrt(np.maximum(sums, 0) / np.maximum(sizes, 1)).T)


def _standardised(values: Floats, weights: Floats) -> Floats:
    """Scale (row, topic) values so that products of columns are weighted correlations."""
    weights = weights / max(weights.sum(), 1e-300)
    centred = (values - weights @ values) * np.sqrt(weights)[:, None]
    lengths = np.linalg.norm(centred, axis=0)
    return np.asarray(centred / np.where(lengths > 1e-6, lengths, np.inf))
