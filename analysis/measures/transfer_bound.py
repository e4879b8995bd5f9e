"""Circular validation loss, its PAC-Bayes bound, and the levels behind it (Hao and Paul, 2019)."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from crosstopic.analysis.measures.inputs import check_delta, with_names
from crosstopic.analysis.measures.word_pairs import (
    WORD_COLUMNS,
    Pairs,
    choose_pairs,
    closed_form_cvl,
    word_shares,
)
from crosstopic.corpus import CrosstopicError
from crosstopic.inference import Fit, Levels
from crosstopic.inference.internal import (
    Floats,
    SweepEstimate,
    chunks,
    row_products,
    sweep_estimate,
    topic_estimate,
)
from crosstopic.models.internal import Indices

_LEVELS = ("document", "word")
_TIE = 1e-12
_SMALLEST = np.finfo(np.float64).tiny


def transfer(
    result: Fit,
    pairs: Pairs | None = None,
    *,
    source: str | None = None,
    target: str | None = None,
    cardinality: int = 5,
    delta: float = 0.05,
    chain: int | None = None,
    kl: str = "largest",
) -> pd.DataFrame:
    """Return the circular validation loss (CVL) of word pairs, and its PAC-Bayes bound.

    The default pairs share a topic by construction, so their CVL is low even without
    transfer. `transfer_verdict` tells whether anything transferred.

    Parameters
    ----------
    pairs
        A list of (source word, target word), a DataFrame with ``source_word`` and ``target_word``,
        or a `Lexicon`. By default each topic's pairs of top words.
    source, target
        By default the fit's first two languages.
    cardinality
        C, the number of top words of each topic and language in the default pairs.
    delta
        The probability with which the bound may fail.
    kl
        Which token gives a word its KL term: the one with the ``"largest"`` KL, as the proof needs,
        or the one of ``"highest_loss"``, as the theorem is printed.

    Returns
    -------
    DataFrame
        A row for each pair: ``topic`` (for top words), ``source_word``, ``target_word``,
        ``n_source``, ``n_target``, ``cvl``, ``kl_source``, ``kl_target``, ``balance``,
        ``error_term``, ``bound``, ``bound_strict``, ``crosslingual_entropy``,
        ``monolingual_entropy``, ``document_kl``, ``word_kl``, ``document_entropy``,
        ``word_entropy``, ``foreign_share``, ``inner_product`` and ``lemma_gap``; with an encoder
        also ``encoder_kl``, of the document level from its α alone. Its ``attrs`` hold
        ``source``, ``target``, ``transfer_levels``, and ``notes`` that explain any NaN.

    Examples
    --------
    >>> from crosstopic.corpus import Corpus, sample_documents
    >>> from crosstopic.inference import fit
    >>> from crosstopic.models import PLTM
    >>> result = fit(PLTM(8), Corpus(sample_documents(languages=["en", "de"])), num_sweeps=50)
    >>> len(transfer(result, cardinality=3))
    72
    """
    estimate, delta = sweep_estimate(result, chain), check_delta(delta)
    if kl not in ("largest", "highest_loss"):
        raise CrosstopicError(f"kl must be 'largest' or 'highest_loss', not {kl!r}")
    chosen = choose_pairs(result, pairs, source, target, cardinality, chain)
    words, rows = chosen.distinct()
    shares = word_shares(estimate, words)
    sizes = np.asarray(estimate.word_topic_counts[words].sum(axis=1), np.int64)[rows]
    means, figures, largest = _word_figures(estimate, words)
    kls = largest[rows] if kl == "largest" else _kl_at_highest_loss(estimate, words, shares, rows)
    cvl = closed_form_cvl(means, shares, rows)
    by_pair = {name: values[rows].mean(axis=1) for name, values in figures.items()}
    entropies, notes = _entropies(by_pair, estimate.transfer_levels)
    error, inner_product = _error_term(kls, sizes, delta), row_products(shares, shares, rows)
    table = chosen.table().assign(
        n_source=sizes[:, 0],
        n_target=sizes[:, 1],
        cvl=cvl,
        kl_source=kls[:, 0],
        kl_target=kls[:, 1],
        balance=np.log(sizes.max(axis=1)) / sizes.min(axis=1),
        error_term=error,
        bound=cvl + error,
        bound_strict=cvl + _error_term(kls, sizes, delta / 2),
        **entropies,
        **by_pair,
        inner_product=inner_product,
        lemma_gap=cvl - (1 - inner_product),
    )
    table.attrs.update(transfer_levels=estimate.transfer_levels, notes=notes)
    return with_names(table, result, chain) if pairs is None else table


def transfer_by_topic(
    result: Fit,
    *,
    source: str | None = None,
    target: str | None = None,
    cardinality: int = 5,
    delta: float = 0.05,
    chain: int | None = None,
    kl: str = "largest",
) -> pd.DataFrame:
    """Return the means of `transfer` over each topic's pairs of top words, a row for each topic.

    ``source_words`` and ``target_words`` list those words. ``source_share`` and ``target_share``
    are the topic's share of each language's tokens.
    """
    options: dict[str, Any] = {"cardinality": cardinality, "delta": delta, "chain": chain, "kl": kl}
    table = transfer(result, source=source, target=target, **options)
    counts = topic_estimate(result, chain).language_topic_counts()
    summary = table.drop(columns=WORD_COLUMNS).groupby("topic").mean(numeric_only=True)
    for position, side in enumerate(("source", "target")):
        own = counts[result.corpus.languages.index(table.attrs[side])]
        words = table.groupby("topic")[f"{side}_word"].agg(lambda each: list(dict.fromkeys(each)))
        summary.insert(position, f"{side}_words", words)
        summary.insert(2 * position + 1, f"{side}_share", (own / own.sum())[summary.index])
    summary.attrs = table.attrs
    return with_names(summary, result, chain)


def _error_term(kls: Floats, sizes: Indices, delta: float) -> Floats:
    terms = kls.sum(axis=1) + 2 * np.log(2 / delta) + np.log(sizes.max(axis=1))
    return np.asarray(np.sqrt(terms / sizes.min(axis=1)) / 2)


def _entropies(
    by_pair: dict[str, Floats], crossing: tuple[str, ...]
) -> tuple[dict[str, Floats | float], list[str]]:
    """Sum KL over the levels that transfer, and entropy over the others."""
    if "encoder" in crossing:  # its α is part of the document level's Q, and must count once
        crossing = tuple(dict.fromkeys(("document", *crossing[:-1])))
    kls = [by_pair[f"{level}_kl"] for level in crossing]
    entropies = [by_pair[f"{level}_entropy"] for level in _LEVELS if level not in crossing]
    notes = []
    if not kls:
        notes.append("crosslingual_entropy is NaN, because the model transfers at no level.")
    if not entropies:
        notes.append("monolingual_entropy is NaN, because the model transfers at both levels.")
    columns = {"crosslingual_entropy": kls, "monolingual_entropy": entropies}
    return {name: sum(terms) if terms else np.nan for name, terms in columns.items()}, notes


def _token_levels(
    estimate: SweepEstimate, words: Indices
) -> Iterator[tuple[Indices, Indices, Levels]]:
    """Yield the words' tokens in pieces: which words, where each one starts, and the factors."""
    slots = np.full(estimate.structure.forest.word_offsets[-1], -1, np.int32)
    slots[words] = np.arange(len(words))
    token_slots = slots[estimate.layout.tokens.words]
    tokens = np.flatnonzero(token_slots >= 0)
    tokens = tokens[np.argsort(token_slots[tokens], kind="stable")]
    # A piece has about ten (token, topic) arrays alive at once.
    for piece in chunks(len(tokens), 8 * estimate.num_topics):
        present, starts = np.unique(token_slots[tokens[piece]], return_index=True)
        yield present, starts, estimate.levels(tokens[piece])


def _log(values: Floats) -> Floats:
    logs: Floats = np.maximum(values, _SMALLEST)
    return np.log(logs, out=logs)


def _expected(weights: Floats, values: Floats) -> Floats:
    return np.asarray(np.einsum("tk,tk->t", weights, values))


def _token_figures(levels: Levels) -> tuple[Floats, Floats, dict[str, Floats]]:
    """Return each token's P, its KL(P ‖ Q), and its figures of each level.

    Logarithms take most of the time, so those of P and Q are put together from the levels'.
    """
    kls, entropies, logs, gaps = {}, {}, {}, {}
    for level in _LEVELS:
        own = getattr(levels, level)
        logs[level] = _log(own)
        gaps[level] = logs[level] - _log(getattr(levels, f"foreign_{level}"))
        kls[f"{level}_kl"] = np.maximum(_expected(own, gaps[level]), 0)
        entropies[f"{level}_entropy"] = np.abs(_expected(own, logs[level]))
    sees = levels.document_sees_foreign | levels.word_sees_foreign
    if levels.encoder is not None:  # whose weights hold the counts of all languages
        gap = logs["document"] - _log(levels.encoder)
        kls["encoder_kl"], sees = np.maximum(_expected(levels.document, gap), 0), sees | True
    posterior = levels.document * levels.word
    if np.any(levels.response != levels.response[:, :1]):  # a uniform factor would cancel
        posterior *= levels.response
        gaps["response"] = _log(levels.response)
    totals = posterior.sum(axis=1)
    posterior /= totals[:, None]
    kl = np.log(_expected(levels.foreign_document, levels.foreign_word) / totals)
    for gap in gaps.values():
        kl += _expected(posterior, gap)
    figures = {**kls, **entropies, "foreign_share": sees.astype(np.float64)}
    return posterior, np.maximum(kl, 0), figures


def _word_figures(
    estimate: SweepEstimate, words: Indices
) -> tuple[Floats, dict[str, Floats], Floats]:
    """Return each word's mean conditional, mean level figures, and largest KL."""
    means = np.zeros((len(words), estimate.num_topics))
    sizes, largest = np.zeros(len(words)), np.zeros(len(words))
    sums: dict[str, Floats] = {}
    for present, starts, levels in _token_levels(estimate, words):
        posterior, kls, figures = _token_figures(levels)
        means[present] += np.add.reduceat(posterior, starts)
        sizes[present] += np.diff(starts, append=len(kls))
        largest[present] = np.maximum(largest[present], np.maximum.reduceat(kls, starts))
        for name, values in figures.items():
            sums.setdefault(name, np.zeros(len(words)))[present] += np.add.reduceat(values, starts)
    return means / sizes[:, None], {name: total / sizes for name, total in sums.items()}, largest


def _kl_at_highest_loss(
    estimate: SweepEstimate, words: Indices, shares: Floats, rows: Indices
) -> Floats:
    """Return the (pair, 2) KL of each word's token of highest loss; in a tie, the largest."""
    owners, partners = rows.ravel(), rows[:, ::-1].ravel()
    by_owner = np.argsort(owners, kind="stable")
    bounds = np.searchsorted(owners[by_owner], np.arange(len(words) + 1))
    lowest, found = np.full(len(owners), np.inf), np.zeros(len(owners))
    for present, starts, levels in _token_levels(estimate, words):
        posterior, kls, _ = _token_figures(levels)
        for word, start, stop in zip(present, starts, [*starts[1:], len(kls)], strict=True):
            own = by_owner[bounds[word] : bounds[word + 1]]
            for piece in chunks(len(own), max(stop - start, estimate.num_topics)):
                entries = own[piece]
                agreement = posterior[start:stop] @ shares[partners[entries]].T
                least = np.minimum(agreement.min(axis=0), lowest[entries])
                worst = np.where(agreement <= least + _TIE, kls[start:stop, None], 0).max(axis=0)
                earlier = np.where(lowest[entries] <= least + _TIE, found[entries], 0)
                lowest[entries], found[entries] = least, np.maximum(worst, earlier)
    return found.reshape(-1, 2)
