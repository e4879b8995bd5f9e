"""Soft links: how much each target document borrows from each source document."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from crosstopic.corpus import Corpus, CrosstopicError, Lexicon
from crosstopic.models.tokens import (
    Indices,
    document_lengths,
    token_documents,
    word_frequencies,
    word_offsets,
)

_FOCUS = 0.8  # a weight below this share of its row's largest is dropped
_SCORES_AT_ONCE = 1_000_000
_COMMON = 0.0005  # a common word matches in this share of all pairs
_MOST_COMMON_WORDS = 255  # so that their matches fit a byte
_MOST_PAIRS = 4 * 10**10
_LINKS_ALLOWED, _LINKS_PER_DOCUMENT = 5_000_000, 200


def soft_links(
    corpus: Corpus, lexicon: Lexicon, source: str, match_stems: bool = True
) -> tuple[Any, Indices, dict[str, str]]:
    """Return the sparse (document, document) weights δ from target rows to source columns.

    Before focusing and normalising, a weight is the number of the target document's word types with
    a translation in the source document, over the types in both. A row without a match is zero.
    Beside the weights come the (pair, 2) words that were used, and a line for the fit's summary.
    """
    sources, source_types = _word_types(corpus, source)
    num_targets = len(corpus) - len(sources)
    if len(sources) * num_targets > _MOST_PAIRS:
        raise CrosstopicError(
            f"SoftLink compares each of {num_targets:,} documents with {len(sources):,} in "
            f"{source}, which is past its limit of {_MOST_PAIRS:,} pairs; use WordTransfer"
        )
    num_links, most_links = 0, max(_LINKS_ALLOWED, _LINKS_PER_DOCUMENT * num_targets)
    source_sizes = source_types.sum(axis=1)
    rows, columns, weights, used = [], [], [], []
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
        used.append(paired)
        shape = (target_types.shape[1], source_types.shape[1])
        translations = sparse.csr_array((np.ones(len(pairs)), tuple(pairs.T)), shape=shape)
        translated_in = ((translations @ source_types.T) > 0).astype(np.float32).tocsr()
        for row, column, weight in _best_matches(target_types, translated_in, source_sizes):
            rows.append(targets[row].astype(np.int32))
            columns.append(sources[column].astype(np.int32))
            weights.append(weight)
            if (num_links := num_links + len(row)) > most_links:
                raise CrosstopicError(
                    f"SoftLink would pass its limit of {most_links:,} links, since many {source} "
                    f"documents match a {target} one equally well; drop repeated and very short "
                    "documents, or use WordTransfer"
                )
    entries = (np.concatenate(weights), (np.concatenate(rows), np.concatenate(columns)))
    ends = list(offsets.values())[1:]
    shares = ", ".join(
        f"{some.sum() / max(every.sum(), 1):.0%} in {lang}"
        for lang, some, every in zip(
            offsets, np.split(covered, ends), np.split(counts, ends), strict=True
        )
    )
    record = {"soft links": f"tokens covered: {shares}; match_stems={match_stems}"}
    return sparse.csr_array(entries, shape=(len(corpus), len(corpus))), np.concatenate(used), record


def _best_matches(
    types: Any, translated_in: Any, source_sizes: Any
) -> Iterator[tuple[Any, Any, Any]]:
    """Yield the rows, columns and weights of the links, for a block of target documents at a time.

    ``types`` is (target, word) and ``translated_in`` is (word, source), both sparse.
    """
    sizes, num_sources = types.sum(axis=1), len(source_sizes)
    # A few common words make most matches, and count far faster in a dense product.
    matched = types.sum(axis=0) * np.diff(translated_in.indptr) / (len(sizes) * num_sources)
    by_matches = np.argsort(-matched, kind="stable")
    common, rare = np.split(by_matches, [min(np.sum(matched > _COMMON), _MOST_COMMON_WORDS)])
    common_types, common_in = (
        types[:, common].astype(np.uint8),
        translated_in[common].astype(np.uint8).toarray(),
    )
    rare_types, rare_in = types[:, rare], translated_in[rare]
    step = max(1, _SCORES_AT_ONCE // num_sources)
    for start in range(0, len(sizes), step):
        block = slice(start, start + step)
        matches = (rare_types[block] @ rare_in).toarray()
        matches += common_types[block] @ common_in
        # Single precision finds the candidates, and double precision decides.
        rough = matches / np.add.outer(np.maximum(sizes[block], 1), source_sizes)
        least = np.maximum(0.999 * _FOCUS * rough.max(axis=1, keepdims=True), 1e-30)
        row, column = np.divmod(np.flatnonzero(rough >= least), num_sources)
        scores = matches[row, column] / (sizes[start + row].astype(float) + source_sizes[column])
        best = np.zeros(len(matches))
        np.maximum.at(best, row, scores)
        kept = scores >= _FOCUS * best[row] * (1 - 1e-12)  # a tie stays, however it was rounded
        row, scores = row[kept], scores[kept]
        yield start + row, column[kept], scores / np.bincount(row, scores)[row]


def _word_types(corpus: Corpus, lang: str) -> tuple[Any, Any]:
    """Return a language's documents, and the sparse (document, word) table of which occur."""
    in_language = corpus.document_languages == corpus.languages.index(lang)
    tokens = np.repeat(in_language, document_lengths(corpus))
    rows = (np.cumsum(in_language) - 1)[token_documents(corpus)[tokens]]
    shape = (in_language.sum(), len(corpus.vocabulary[lang]))
    counts = sparse.csr_array((np.ones(len(rows)), (rows, corpus.word_ids[tokens])), shape=shape)
    return np.flatnonzero(in_language), (counts > 0).astype(np.float32)
