"""Find translations that no lexicon gives: in linked documents, or with an encoder."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray
from scipy import sparse

from crosstopic.corpus import Corpus, Encoder
from crosstopic.models.tokens import Indices, per_token, word_frequencies, word_offsets

FEWEST_LINKS = 3
_CANDIDATES = 10_000  # each language's commonest words
_SIGNIFICANT = 10.83  # the G statistic at p = 0.001
_LEAST_COSINE = 0.5
_BORROWED = 3  # how many times rarer a word is than in the language that it is taken from
_ENTRIES_AT_ONCE = 2_000_000

Floats = NDArray[np.floating[Any]]
Words = tuple[int, ...]
"""Ascending words, numbered through all languages."""


def identical_words(corpus: Corpus) -> list[Words]:
    """Return the words that are spelled alike in several languages, such as names."""
    by_spelling: dict[str, list[int]] = defaultdict(list)
    spellings = itertools.chain.from_iterable(corpus.vocabulary[lang] for lang in corpus.languages)
    for word, spelling in enumerate(spellings):
        by_spelling[spelling].append(word)
    return [tuple(words) for words in by_spelling.values() if len(words) > 1]


def linked_words(corpus: Corpus) -> list[Words]:
    """Return the words that are each other's strongest associates in linked documents."""
    offsets, candidates = word_offsets(corpus), _commonest_words(corpus)
    words = corpus.word_ids + per_token(corpus, offsets[corpus.document_languages])
    entries = (np.ones(len(words)), (per_token(corpus, corpus.document_groups), words))
    shape = (corpus.document_groups.max() + 1, offsets[-1])
    occurs = (sparse.csc_array(entries, shape=shape) > 0).astype(np.float64)

    def pairs(first: int, second: int) -> Indices:
        left, right = (occurs[:, candidates[language]].tocsr() for language in (first, second))
        links = np.flatnonzero(left.sum(axis=1) * right.sum(axis=1))
        found = mutual_associates(left[links].T.tocsr(), right[links])
        return np.asarray(found[["source", "target"]], np.int64)

    return _gathered(candidates, pairs)


def nearest_words(corpus: Corpus, encoder: Encoder) -> list[Words]:
    """Return the words that are each other's nearest by an encoder's vectors."""
    candidates, vectors = _without_borrowings(corpus, _commonest_words(corpus)), {}
    for language, words in candidates.items():
        lang, start = corpus.languages[language], word_offsets(corpus)[language]
        own = _unit_rows(encoder.embed([corpus.vocabulary[lang][at] for at in words - start], lang))
        known = own.any(axis=1)
        own[known] -= own.sum(axis=0) / max(1, known.sum())
        vectors[language] = _unit_rows(own, shortest=1e-4)
    return _gathered(candidates, lambda one, other: _mutual_nearest(vectors[one], vectors[other]))


def mutual_associates(sources: Any, targets: Any) -> pd.DataFrame:
    """Pair the rows of a sparse (word, link) table with the columns of a (link, word) table.

    Returns ``source``, ``target``, ``links_both`` and ``association`` (G), strongest first.
    """
    num_links = targets.shape[0]
    source_sizes, target_sizes = sources.sum(axis=1), targets.sum(axis=0)
    parts = []
    for piece in _pieces(sources.shape[0], targets.shape[1]):
        block = (sources[piece] @ targets).tocoo()
        rows, columns, both = block.row + piece.start, block.col, block.data
        left, right = source_sizes[rows], target_sizes[columns]
        kept = (both >= FEWEST_LINKS) & (both * num_links > left * right)
        part = pd.DataFrame({"source": rows[kept], "target": columns[kept]}).assign(
            links_both=both[kept].astype(np.int64),
            association=_g_statistic(both[kept], left[kept], right[kept], num_links),
        )
        parts.append(part[part["association"] >= _SIGNIFICANT])
    ranked = pd.concat(parts).sort_values(
        ["association", "source", "target"], ascending=[False, True, True]
    )
    return ranked[
        ~ranked["source"].duplicated().to_numpy() & ~ranked["target"].duplicated().to_numpy()
    ]


def _g_statistic(both: Floats, left: Floats, right: Floats, total: int) -> Floats:
    """Return the log-likelihood ratio statistic of 2 × 2 tables against independence."""
    cells = (both, left - both, right - both, total - left - right + both, total)
    margins = (left, right, total - left, total - right)
    return np.asarray(
        2 * (sum(map(scipy.special.entr, margins)) - sum(map(scipy.special.entr, cells)))
    )


def _mutual_nearest(sources: Floats, targets: Floats) -> Indices:
    """Return the (pair, 2) rows of two tables of unit vectors that are each other's nearest."""
    forward, backward = np.zeros(len(sources), np.int64), np.zeros(len(targets), np.int64)
    best = np.full(len(targets), -np.inf)
    for piece in _pieces(len(sources), len(targets)):
        cosines = sources[piece] @ targets.T
        forward[piece], nearest = cosines.argmax(axis=1), cosines.max(axis=0)
        backward = np.where(nearest > best, cosines.argmax(axis=0) + piece.start, backward)
        best = np.maximum(best, nearest)
    mutual = (backward[forward] == np.arange(len(sources))) & (best[forward] >= _LEAST_COSINE)
    return np.column_stack([np.flatnonzero(mutual), forward[mutual]])


def _commonest_words(corpus: Corpus) -> dict[int, Indices]:
    """Return the candidates of each language that has words, numbered through all languages."""
    frequencies, bounds = word_frequencies(corpus), itertools.pairwise(word_offsets(corpus))
    return {
        language: start + np.argsort(-frequencies[start:stop], kind="stable")[:_CANDIDATES]
        for language, (start, stop) in enumerate(bounds)
        if stop > start
    }


def _without_borrowings(corpus: Corpus, candidates: dict[int, Indices]) -> dict[int, Indices]:
    """Drop words like "game" in German text, which would be nearer to "game" than "Spiel" is."""
    offsets, counts = word_offsets(corpus), word_frequencies(corpus)
    rates = [own / max(1, own.sum()) for own in np.split(counts, offsets[1:-1])]
    kept = dict(candidates)
    for language, other in itertools.permutations(candidates, 2):
        ids, spellings = (
            kept[language] - offsets[language],
            corpus.vocabulary[corpus.languages[language]],
        )
        twins = corpus.lookup(corpus.languages[other], [spellings[at] for at in ids])
        borrowed = (twins >= 0) & (rates[other][twins] > _BORROWED * rates[language][ids])
        kept[language] = kept[language][~borrowed]
    return {language: words for language, words in kept.items() if len(words)}


def _gathered(candidates: dict[int, Indices], pairs: Callable[[int, int], Indices]) -> list[Words]:
    """Make a concept of each word and its partners in later languages, unless one holds it."""
    partners: dict[int, list[int]] = defaultdict(list)
    for first, second in itertools.combinations(candidates, 2):
        for left, right in pairs(first, second).tolist():
            partners[int(candidates[first][left])].append(int(candidates[second][right]))
    tails = {tuple(later[start:]) for later in partners.values() for start in range(len(later))}
    concepts = [(word, *later) for word, later in sorted(partners.items())]
    return [concept for concept in concepts if concept not in tails]


def _pieces(rows: int, columns: int) -> Iterator[slice]:
    step = max(1, _ENTRIES_AT_ONCE // max(1, columns))
    return (slice(start, start + step) for start in range(0, max(1, rows), step))


def _unit_rows(vectors: Floats, shortest: float = 0.0) -> Floats:
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64))
    vectors /= np.where(lengths > shortest, lengths, np.inf)[:, None]
    return vectors
