"""How alike each source topic is to each target topic in meaning, however much each is used.

The similarity of two topics is the correlation of their root shares between a document and its
translation. Unseen linked documents show it directly. Without them it is estimated from the
*contexts* of translated words: the topics of the other words in the documents where a word stands.
A model can put two words in one topic because it was told that they are translations, but the word
itself is left out of its context, so only each language's own text can make the contexts agree.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from crosstopic.analysis.measures.ties import Ties, at_most, counts_of, filled_rows, row_shares
from crosstopic.corpus import Corpus
from crosstopic.inference.internal import Floats, TopicEstimate, Unseen, chunks, infer_shares
from crosstopic.models.internal import Indices, unit_rows, word_frequencies

FEWEST = 20
"""The pairs, or links, below which they are no evidence."""

_CONTEXTS_TO_DOCUMENTS = 1.3  # the ratio of the two correlations, on hidden translations
_LEAST_RELIABILITY = 0.18
_MOST_DOCUMENTS, _MOST_LINKS, _MOST_WORDS, _MOST_PAIRS = 10_000, 1_000, 4_000, 10_000
_FOLDS, _SWEEPS = 4, 30


@dataclass(frozen=True, eq=False)
class Similarity:
    """A (source topic, target topic) matrix, and the number of pairs or links behind it."""

    matrix: Floats
    size: int


def by_documents(
    view: TopicEstimate, ties: Ties, documents: Corpus, links: Indices, seed: int
) -> Similarity:
    """Correlate the shares of some link groups' two sides, each inferred from its words alone."""
    links, roots = at_most(2 * _MOST_LINKS, links, seed), []
    for rows in filled_rows(documents, ties.languages):
        rows = rows[np.isin(documents.document_groups[rows], links)]
        # A prior from features would make the two sides agree, whatever their topics' words.
        pieces = replace(Unseen.of(documents, rows), with_columns=False, with_encoder=False)
        own = infer_shares(view, pieces, num_sweeps=_SWEEPS, seed=seed, smooth=False)
        shares = np.zeros((len(links), view.num_topics))
        np.add.at(shares, np.searchsorted(links, documents.document_groups[rows]), own)
        roots.append(np.sqrt(shares / shares.sum(axis=1, keepdims=True)))
    source, target = (_standardised(each, np.ones(len(links))) for each in roots)
    return Similarity(source.T @ target, len(links))


def by_pairs(view: TopicEstimate, ties: Ties, pairs: Indices, seed: int) -> Similarity:
    """Correlate the contexts of (pair, 2) translations."""
    return _by_contexts(view, ties, [(np.unique(pairs, axis=0), ties.documents)], seed)


def by_links(view: TopicEstimate, ties: Ties, seed: int) -> Similarity:
    """Find translations in most of the fit's links, and compare their contexts everywhere else.

    The fit has made the two sides of its own links agree, even if they are unrelated.
    """
    links, groups = at_most(_MOST_LINKS, ties.links, seed), ties.result.corpus.document_groups
    occurrences, parts = [table.sign() for table in ties.link_counts(links)], []
    for fold in range(_FOLDS):
        used = np.flatnonzero(np.arange(len(links)) % _FOLDS != fold)
        others = [rows[~np.isin(groups[rows], links[used])] for rows in ties.documents]
        parts.append((_associates(*(table[used] for table in occurrences)), others))
    return _by_contexts(view, ties, parts, seed)


def nearest_words(corpus: Corpus, words: list[Indices], vectors: Floats) -> Indices:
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
    view: TopicEstimate, ties: Ties, parts: list[tuple[Indices, list[Indices]]], seed: int
) -> Similarity:
    """Take each part's pairs in that part's documents of the source and of the target."""
    found = [_contexts_of_pairs(view, ties.result.corpus, *part, seed) for part in parts]
    sums, sizes, weights = (np.concatenate(each, axis=-1) for each in zip(*found, strict=True))
    if len(weights) < FEWEST:
        return Similarity(np.full((view.num_topics,) * 2, np.nan), len(weights))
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
    matrix = whole[0].T @ whole[1] / np.sqrt(np.outer(*reliabilities))
    return Similarity(_CONTEXTS_TO_DOCUMENTS * matrix, len(weights))


def _contexts_of_pairs(
    view: TopicEstimate, corpus: Corpus, pairs: Indices, documents: list[Indices], seed: int
) -> tuple[Floats, Floats, Floats]:
    """Return the pairs' summed contexts, their numbers of documents, and the pairs' weights.

    The sums have the axes (language, half of the documents, topic, pair).
    """
    tables = [counts_of(corpus, at_most(_MOST_DOCUMENTS, rows, seed)) for rows in documents]
    spread = sum(table.sign().sum(axis=0) for table in tables)
    pairs = pairs[spread[pairs].all(axis=1)]
    degrees = np.bincount(pairs.ravel(), minlength=len(spread))
    weights = 1 / (1 / spread[pairs]).sum(axis=1) / np.sqrt(degrees[pairs].prod(axis=1))
    kept = np.argsort(-weights, kind="stable")[:_MOST_PAIRS]
    topics = row_shares(view.word_topic_counts).astype(np.float32)
    halves = [
        (table[half::2], words)
        for table, words in zip(tables, pairs[kept].T, strict=True)
        for half in (0, 1)
    ]
    sums = [sum(_contexts(table, words, topics)) for table, words in halves]
    sizes = [table.sign().sum(axis=0)[words] for table, words in halves]
    return (
        np.reshape(sums, (2, 2, view.num_topics, len(kept))),
        np.reshape(sizes, (2, 2, len(kept))),
        weights[kept],
    )


def _contexts(counts: Any, words: Indices, topics: Any) -> Iterator[Floats]:
    """Yield (topic, word) sums, over some documents at a time, of the other words' mean topics."""
    yield np.zeros((topics.shape[1], len(words)), np.float32)
    for piece in chunks(counts.shape[0], topics.shape[1]):
        table = counts[piece]
        own = table[:, words].tocoo()
        scales = 1 / np.maximum(table.sum(axis=1)[own.row] - own.data, 1)
        sums = sparse.csr_array((scales, own.coords), own.shape).T @ (table @ topics).toarray()
        sums -= (
            np.bincount(own.col, scales * own.data, len(words))[:, None] * topics[words].toarray()
        )
        yield sums.T


def _root_means(sums: Floats, sizes: Floats) -> Floats:
    return np.asarray(np.sqrt(np.maximum(sums, 0) / np.maximum(sizes, 1)).T)


def _standardised(values: Floats, weights: Floats) -> Floats:
    """Scale (row, topic) values so that products of columns are weighted correlations."""
    weights = weights / max(weights.sum(), 1e-300)
    centred = (values - weights @ values) * np.sqrt(weights)[:, None]
    lengths = np.linalg.norm(centred, axis=0)
    return np.asarray(centred / np.where(lengths > 1e-6, lengths, np.inf))
