"""Infer and score documents that a chain has not seen, with its topics fixed."""

from dataclasses import replace

import numpy as np

from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.corpus.internal import Documents, UnknownWordsWarning, only_unseen, warn
from crosstopic.inference.arrays.priors import Floats
from crosstopic.inference.arrays.schedule import Tokens, Unseen
from crosstopic.inference.arrays.tables import chunks
from crosstopic.inference.options import whole_number
from crosstopic.inference.results.estimate import TopicEstimate
from crosstopic.models.internal import Indices, document_lengths, offsets_of, runs, token_documents

_MOST_SWEEPS = 10**9
_SMALL_GROUP = 24  # documents


def warn_of_unknown_words(unseen: Corpus) -> None:
    """Warn if some documents have words, but none that the fit knows."""
    lost = np.flatnonzero((unseen.unknown_counts > 0) & (document_lengths(unseen) == 0))
    if len(lost):
        warn(
            f"{len(lost):,} of {len(unseen):,} documents have only unknown words and get the prior "
            f"mean (the first has the id {unseen.documents['id'].iloc[lost[0]]!r}); "
            f"{unseen.unknown_counts.sum():,} unknown tokens were skipped in all",
            UnknownWordsWarning,
        )


def encoded(corpus: Corpus, documents: Documents | Corpus) -> Corpus:
    """Return documents in a fit's vocabulary, and warn of those that it leaves empty."""
    unseen = corpus.encode(documents)
    warn_of_unknown_words(unseen)
    return unseen


def with_substitutes(estimate: TopicEstimate, unseen: Unseen) -> Unseen:
    """Add to whole documents the foreign words that substitute for their unknown ones.

    A document without any known word stays empty, since a stray name would pass for its subject.
    """
    substitutes, corpus, tokens = (
        estimate.structure.forest.substitutes,
        unseen.corpus,
        unseen.tokens,
    )
    lacking = np.flatnonzero((corpus.unknown_counts[unseen.sources] > 0) & (tokens.lengths > 0))
    if substitutes is None or not len(lacking):
        return unseen
    positions, words = substitutes.find(corpus, unseen.sources[lacking].astype(np.int64))
    pieces = np.append(np.arange(len(unseen.sources)).repeat(tokens.lengths), lacking[positions])
    words = np.append(tokens.words, words.astype(tokens.words.dtype))
    offsets = offsets_of(np.bincount(pieces, minlength=len(unseen.sources)))
    more = Tokens(words[np.argsort(pieces, kind="stable")], offsets, tokens.document_languages)
    return replace(unseen, tokens=more)


def infer_shares(
    estimate: TopicEstimate, unseen: Unseen, *, num_sweeps: int, seed: int, smooth: bool
) -> Floats:
    """Return (document, topic) shares averaged over sweeps. A group is inferred jointly."""
    num_sweeps = whole_number("num_sweeps", num_sweeps, 1, _MOST_SWEEPS)
    return estimate.infer(unseen, num_sweeps, whole_number("seed", seed, 0), smooth)


def held_out_score(
    estimate: TopicEstimate,
    corpus: Corpus,
    documents: Documents | Corpus,
    crosslingual: bool,
    num_sweeps: int,
    seed: int,
) -> float:
    """Return the held-out log-likelihood per known token."""
    scorer = crosslingual_scores if crosslingual else completion_scores
    unseen = corpus.encode(documents)
    if unseen.num_tokens == 0:
        raise CrosstopicError("the documents have no word that the fit knows, so nothing to score")
    unseen = only_unseen(corpus, unseen, "the score")
    scores, sizes = scorer(estimate, unseen, num_sweeps=num_sweeps, seed=seed)
    return float(scores.sum() / sizes.sum())


def completion_scores(
    estimate: TopicEstimate, unseen: Corpus, *, num_sweeps: int, seed: int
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
        estimate,
        Unseen(unseen, split, pieces // 2, pieces),
        num_sweeps=num_sweeps,
        seed=seed,
        smooth=True,
    )
    scores = log_likelihoods(estimate, shares, halves ^ 1, tokens.words)
    return np.bincount(documents, scores, len(unseen)).astype(np.float64), tokens.lengths


def crosslingual_scores(
    estimate: TopicEstimate, unseen: Corpus, *, num_sweeps: int, seed: int
) -> tuple[Floats, Indices]:
    """Score each document from each of its linked partners in other languages.

    Returns each document's log-likelihood and its number of tokens, both summed over its partners.
    """
    tokens, groups, languages = Tokens.of(unseen), unseen.document_groups, unseen.document_languages
    filled = tokens.lengths > 0
    versions = groups.astype(np.int64) * len(unseen.languages) + languages
    sizes, own_language = (
        np.bincount(each, filled).astype(np.int64) for each in (groups, versions)
    )
    num_scored = (sizes[groups] - own_language[versions]) * tokens.lengths
    if not num_scored.any():
        raise CrosstopicError(
            "a crosslingual score needs documents with known words that are linked across languages"
        )
    shares = infer_shares(
        estimate, Unseen.of(unseen), num_sweeps=num_sweeps, seed=seed, smooth=True
    )
    members = np.flatnonzero(filled)[np.argsort(groups[filled], kind="stable")]
    starts, documents = offsets_of(sizes), token_documents(unseen)
    scores, token_groups = np.zeros(len(documents)), groups[documents]
    # Small groups go all at once: each token meets its group's first member, then its second...
    waiting = np.flatnonzero(sizes[token_groups] <= _SMALL_GROUP)
    for rank in range(min(sizes.max(), _SMALL_GROUP)):
        waiting = waiting[sizes[token_groups[waiting]] > rank]
        partners = members[starts[token_groups[waiting]] + rank]
        foreign = languages[partners] != languages[documents[waiting]]
        scored = waiting[foreign]
        scores[scored] += log_likelihoods(estimate, shares, partners[foreign], tokens.words[scored])
    for group in np.flatnonzero(sizes > _SMALL_GROUP):
        linked = members[starts[group] : starts[group + 1]]
        for language in np.unique(languages[linked]):
            own = languages[linked] == language
            scored = runs(tokens.document_offsets[linked[own]], tokens.lengths[linked[own]])
            scores[scored] = _summed_over_partners(
                estimate, shares[linked[~own]], tokens.words[scored]
            )
    return np.bincount(documents, scores, len(unseen)).astype(np.float64), num_scored


def _summed_over_partners(estimate: TopicEstimate, partners: Floats, words: Indices) -> Floats:
    """Return each token's log probability, summed over (partner, topic) shares.

    A word is scored once however often it occurs, so the cost is partners times vocabulary.
    """
    distinct, inverse = np.unique(words, return_inverse=True)
    sums = np.empty(len(distinct))
    for piece in chunks(len(distinct), max(partners.shape)):
        sums[piece] = np.log(estimate.word_probabilities(distinct[piece]) @ partners.T).sum(axis=1)
    return sums[inverse]


def log_likelihoods(
    estimate: TopicEstimate, shares: Floats, rows: Indices, words: Indices
) -> Floats:
    """Return the log probability of each token's word under its row of the shares."""
    scores, by_word = np.empty(len(words)), np.argsort(words, kind="stable")
    for piece in chunks(len(words), estimate.num_topics):
        tokens = by_word[piece]
        distinct, inverse = np.unique(words[tokens], return_inverse=True)
        table = estimate.word_probabilities(distinct)
        scores[tokens] = np.log(np.einsum("tk,tk->t", shares[rows[tokens]], table[inverse]))
    return scores
