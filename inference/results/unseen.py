"""Infer and score documents that a chain has not seen, with its topics fixed."""

import warnings

import numpy as np

from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.corpus.internal import UnknownWordsWarning
from crosstopic.inference.results.view import ChainView, chunks
from crosstopic.inference.samplers.collapsed.sampler import CollapsedSampler
from crosstopic.inference.structure.checks import whole_number
from crosstopic.inference.structure.model import Floats, Tokens, Unseen
from crosstopic.inference.structure.schedule import make_schedule
from crosstopic.models.internal import Indices, document_lengths, offsets_of, runs, token_documents


def warn_of_unknown_words(unseen: Corpus) -> None:
    """Warn if some documents have words, but none that the fit knows."""
    lost = np.flatnonzero((unseen.unknown_counts > 0) & (document_lengths(unseen) == 0))
    if len(lost):
        warnings.warn(
            f"{len(lost):,} of {len(unseen):,} documents have only unknown words and get the prior "
            f"mean (the first has the id {unseen.documents['id'].iloc[lost[0]]!r}); "
            f"{unseen.unknown_counts.sum():,} unknown tokens were skipped in all",
            UnknownWordsWarning,
            stacklevel=4,
        )


def shares_from(counts: Floats, alpha: Floats, *, smooth: bool) -> Floats:
    """Turn (document, topic) counts into shares, in place. An empty row gets the prior mean."""
    if smooth:
        counts += alpha
    else:
        empty = ~counts.any(axis=1)
        counts[empty] = alpha[empty]
    counts /= counts.sum(axis=1, keepdims=True)
    return counts


def infer_shares(
    view: ChainView, unseen: Unseen, *, num_sweeps: int, seed: int, smooth: bool
) -> Floats:
    """Return (document, topic) shares averaged over sweeps. A group is inferred jointly."""
    num_sweeps, seed = whole_number("num_sweeps", num_sweeps, 1), whole_number("seed", seed, 0)
    prior, counts = (
        view.structure.prior.for_unseen(unseen),
        np.zeros((len(unseen.groups), view.num_topics)),
    )
    schedule = make_schedule(unseen.tokens, unseen.groups, prior)
    CollapsedSampler(view.layout).load([view.chain]).fold_in(
        schedule, prior, num_sweeps, seed, counts
    )
    return shares_from(counts, prior.by_document(view.parameters, len(counts)), smooth=smooth)


def completion_scores(
    view: ChainView, unseen: Corpus, *, num_sweeps: int, seed: int
) -> tuple[Floats, Indices]:
    """Score each random half of each document from the other half.

    Returns each document's log-likelihood, and its number of tokens.
    """
    tokens, documents = Tokens.of(unseen), token_documents(unseen)
    generator = np.random.default_rng(whole_number("seed", seed, 0))
    shuffled = np.lexsort((generator.random(len(documents)), documents))
    halves = 2 * documents.astype(np.int64)
    halves[shuffled[1::2]] += 1
    order = np.argsort(halves, kind="stable")
    offsets = offsets_of(np.bincount(halves, minlength=2 * len(unseen)))
    split = Tokens(tokens.words[order], offsets, np.repeat(tokens.document_languages, 2))
    pieces = np.arange(2 * len(unseen))
    shares = infer_shares(
        view,
        Unseen(unseen, split, pieces // 2, pieces),
        num_sweeps=num_sweeps,
        seed=seed,
        smooth=True,
    )
    scores = _log_likelihoods(view, shares, halves ^ 1, tokens.words)
    return np.bincount(documents, scores, len(unseen)).astype(np.float64), tokens.lengths


def crosslingual_scores(
    view: ChainView, unseen: Corpus, *, num_sweeps: int, seed: int
) -> tuple[Floats, Indices]:
    """Score each document from each of its linked partners in other languages.

    Returns each document's log-likelihood and its number of tokens, both summed over its partners.
    """
    tokens, groups, languages = Tokens.of(unseen), unseen.document_groups, unseen.document_languages
    by_group, sizes = np.argsort(groups, kind="stable"), np.bincount(groups)
    scored = np.repeat(np.arange(len(unseen)), sizes[groups])
    partners = by_group[runs(offsets_of(sizes)[groups], sizes[groups])]
    lengths = tokens.lengths
    kept = (
        (languages[scored] != languages[partners]) & (lengths[scored] > 0) & (lengths[partners] > 0)
    )
    if not kept.any():
        raise CrosstopicError(
            "a crosslingual score needs documents with known words that are linked across languages"
        )
    scored, partners = scored[kept], partners[kept]
    shares = infer_shares(view, Unseen.of(unseen), num_sweeps=num_sweeps, seed=seed, smooth=True)
    words = tokens.words[runs(tokens.document_offsets[scored], lengths[scored])]
    scores = _log_likelihoods(view, shares, np.repeat(partners, lengths[scored]), words)
    owners, size = np.repeat(scored, lengths[scored]), len(unseen)
    return np.bincount(owners, scores, size).astype(np.float64), np.bincount(owners, minlength=size)


def _log_likelihoods(view: ChainView, shares: Floats, rows: Indices, words: Indices) -> Floats:
    scores, by_word = np.empty(len(words)), np.argsort(words, kind="stable")
    for piece in chunks(len(words), view.num_topics):
        tokens = by_word[piece]
        distinct, inverse = np.unique(words[tokens], return_inverse=True)
        table = view.word_probabilities(distinct)
        scores[tokens] = np.log(np.einsum("tk,tk->t", shares[rows[tokens]], table[inverse]))
    return scores
