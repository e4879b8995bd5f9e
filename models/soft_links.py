"""Soft links: how much each target document borrows from each source document."""

from typing import Any

import numpy as np
from scipy import sparse

from crosstopic.corpus import Corpus, Lexicon
from crosstopic.models.tokens import (
    document_lengths,
    token_documents,
    word_frequencies,
    word_offsets,
)

_FOCUS = 0.8  # a weight below this share of its row's largest is dropped
_SCORES_AT_ONCE = 2_000_000


def soft_links(
    corpus: Corpus, lexicon: Lexicon, source: str, match_stems: bool = True
) -> tuple[Any, dict[str, str]]:
    """Return the sparse (document, document) weights δ from target rows to source columns.

    Before focusing and normalising, a weight is the number of the target document's word types with
    a translation in the source document, over the types in both. A row without a match is zero.
    Beside the weights comes a line for the fit's summary.
    """
    sources, source_types = _word_types(corpus, source)
    source_sizes = source_types.sum(axis=1)
    rows, columns, weights = [], [], []
    offsets = dict(zip(corpus.languages, word_offsets(corpus), strict=False))
    counts = word_frequencies(corpus)
    covered = np.zeros_like(counts)
    for target in corpus.languages:
        if target == source or not corpus.vocabulary[target]:
            continue
        targets, target_types = _word_types(corpus, target)
        pairs = lexicon.word_pairs(corpus, target, source, match_stems=match_stems)
        paired = pairs + np.array([offsets[target], offsets[source]])
        covered[paired] = counts[paired]
        shape = (target_types.shape[1], source_types.shape[1])
        translations = sparse.csr_array((np.ones(len(pairs)), tuple(pairs.T)), shape=shape)
        translated_in = ((translations @ source_types.T) > 0).astype(np.float64).tocsr()
        step = max(1, _SCORES_AT_ONCE // max(1, len(sources)))
        for start in range(0, len(targets), step):
            block = target_types[start : start + step]
            matches = (block @ translated_in).tocoo()
            scores = matches.data / (block.sum(axis=1)[matches.row] + source_sizes[matches.col])
            best = np.zeros(block.shape[0])
            np.maximum.at(best, matches.row, scores)
            # A tie stays, however it was rounded.
            kept = scores >= _FOCUS * best[matches.row] * (1 - 1e-12)
            row, scores = matches.row[kept], scores[kept]
            rows.append(targets[start + row])
            columns.append(sources[matches.col[kept]])
            weights.append(scores / np.bincount(row, scores)[row])
    entries = (np.concatenate(weights), (np.concatenate(rows), np.concatenate(columns)))
    ends = list(offsets.values())[1:]
    shares = ", ".join(
        f"{some.sum() / max(every.sum(), 1):.0%} in {lang}"
        for lang, some, every in zip(
            offsets, np.split(covered, ends), np.split(counts, ends), strict=True
        )
    )
    record = {"soft links": f"tokens covered: {shares}; match_stems={match_stems}"}
    return sparse.csr_array(entries, shape=(len(corpus), len(corpus))), record


def _word_types(corpus: Corpus, lang: str) -> tuple[Any, Any]:
    """Return a language's documents, and the sparse (document, word) table of which occur."""
    in_language = corpus.document_languages == corpus.languages.index(lang)
    tokens = np.repeat(in_language, document_lengths(corpus))
    rows = (np.cumsum(in_language) - 1)[token_documents(corpus)[tokens]]
    shape = (in_language.sum(), len(corpus.vocabulary[lang]))
    counts = sparse.csr_array((np.ones(len(rows)), (rows, corpus.word_ids[tokens])), shape=shape)
    return np.flatnonzero(in_language), (counts > 0).astype(np.float64)
