"""Explore a fit: a topic's documents, words as vectors, translations, and similar documents."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from crosstopic.analysis.measures.inputs import (
    document_key,
    shown_estimate,
    topic_shares,
    with_names,
)
from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.corpus.internal import FEWEST_WORDS, originals
from crosstopic.inference import Fit
from crosstopic.inference.internal import (
    Floats,
    TopicEstimate,
    all_names,
    chunks,
    given_names,
    language_position,
    topic_number,
    whole_number,
)
from crosstopic.models.internal import Indices, main_languages


def top_documents(
    result: Fit,
    topic: int | None = None,
    n: int = 5,
    *,
    lang: str | None = None,
    chain: int | None = None,
) -> pd.DataFrame:
    """List the ``n`` training documents that are most about a topic, or about each topic.

    They are ranked by the topic's share with α added, so that a document of two words does not
    come first. A document without a token of the topic is never listed, and exact and near copies
    of a text are listed once.

    Returns
    -------
    DataFrame
        ``topic``, any ``name``, ``document`` (the row in the corpus), ``share`` (the document's
        own, without α), ``length`` in tokens, the number of such ``copies``, and the documents' own
        columns.
    """
    estimate, n = shown_estimate(result, chain), whole_number("n", n, 1)
    table = ranked_documents(
        estimate,
        result.corpus,
        n,
        topic=None if topic is None else topic_number(topic, result.topic_names),
        language=None if lang is None else language_position(result, lang),
    )
    return _with_documents(result, with_names(table, result, chain))


def ranked_documents(
    estimate: TopicEstimate,
    corpus: Corpus,
    n: int,
    *,
    topic: int | None = None,
    language: int | None = None,
    by_language: bool = False,
) -> pd.DataFrame:
    """Return the figures of `top_documents`: ``n`` for a topic, or for it in each language."""
    counts = estimate.document_counts.astype(np.float64).tocoo()
    kept = np.ones(counts.nnz, bool)
    if topic is not None:
        kept &= counts.col == topic
    if language is not None:
        kept &= corpus.document_languages[counts.row] == language
    rows, topics, own = counts.row[kept], counts.col[kept], counts.data[kept]
    lengths, smoothed = estimate.layout.tokens.lengths[rows], np.empty(len(rows))
    for piece in chunks(len(corpus), estimate.num_topics):
        entries = slice(*np.searchsorted(rows, [piece.start, piece.stop]))
        alpha = estimate.alpha_of(np.arange(piece.start, piece.stop))
        places = rows[entries] - piece.start
        total = lengths[entries] + alpha.sum(axis=1)[places]
        smoothed[entries] = (own[entries] + alpha[places, topics[entries]]) / total
    lists = topics.astype(np.int64)
    if by_language:
        lists = lists * len(corpus.languages) + corpus.document_languages[rows]
    order = np.lexsort((rows, -smoothed, lists))
    texts, copies = _distinct_texts(corpus)
    _, firsts = np.unique((lists * len(copies) + texts[rows])[order], return_index=True)
    order = order[np.sort(firsts)]
    best = order[np.arange(len(order)) - np.searchsorted(lists[order], lists[order]) < n]
    found = {"topic": topics, "document": rows, "share": own / lengths, "length": lengths}
    found["copies"] = copies[texts[rows]]
    return pd.DataFrame({name: values[best] for name, values in found.items()})


def word_vectors(result: Fit, lang: str | None = None, *, chain: int | None = None) -> pd.DataFrame:
    """Return φ̂, the share of each word's tokens in each topic: one space for all languages.

    Returns
    -------
    DataFrame
        A column per topic, and a row per word of ``lang`` or, by default, per (lang, word). A word
        without a token has no row. If some topics have names, the columns go by name.
    """
    estimate = shown_estimate(result, chain)
    if lang is None:
        tables = {each: word_vectors(result, each, chain=chain) for each in result.corpus.languages}
        return pd.concat(tables, names=["lang"])
    position = language_position(result, lang)
    counts = estimate.word_topic_counts[estimate.words_of(position)]
    sizes = counts.sum(axis=1)
    seen = np.flatnonzero(sizes)
    words = pd.Index(result.corpus.vocabulary[result.corpus.languages[position]], name="word")
    names = given_names(result, chain)
    labels = all_names(names, result.num_topics) if names else range(result.num_topics)
    topics = pd.Index(labels, name="topic")
    return pd.DataFrame(counts[seen].toarray() / sizes[seen, None], words[seen], topics)


def translations(
    result: Fit,
    word: str,
    source: str | None = None,
    target: str | None = None,
    n: int = 10,
    *,
    chain: int | None = None,
) -> pd.DataFrame:
    """List the ``n`` words of another language that are used most like a word.

    Take each word's count in each topic as a share of its language's tokens. ``similarity`` is the
    sum over topics of the smaller of two words' shares, over the sum of the larger. It is 1 for
    words that have the same topics and are equally frequent. Topics alone cannot tell a
    translation from a close associate, so read the list as candidates.

    Parameters
    ----------
    source, target
        By default the first language, and each of the others.

    Returns
    -------
    DataFrame
        ``lang``, ``word``, ``similarity`` and ``count``, best first within each language.
    """
    estimate, n, corpus = shown_estimate(result, chain), whole_number("n", n, 1), result.corpus
    origin = 0 if source is None else language_position(result, source)
    number = corpus.lookup(corpus.languages[origin], [word])[0]
    own = estimate.word_topic_counts[estimate.words_of(origin)]
    if number < 0 or own[[number]].sum() == 0:
        hint = "; for a word of another language, give source" if source is None else ""
        raise CrosstopicError(
            f"{word!r} is not in the {corpus.languages[origin]} vocabulary: no training document "
            f"has it, or stop_words, min_df or max_df removed it{hint}"
        )
    wanted, tables = own[[number]].toarray()[0] / own.sum(), []
    for position in _targets(result, origin, target):
        lang, counts = (
            corpus.languages[position],
            estimate.word_topic_counts[estimate.words_of(position)],
        )
        sizes, total, cells = counts.sum(axis=1), max(counts.sum(), 1), counts.tocoo()
        smaller = np.minimum(cells.data / total, wanted[cells.col])
        shared = np.bincount(cells.row, smaller, len(sizes))
        similarity = shared / (sizes / total + wanted.sum() - shared)
        if position == origin:
            similarity[number] = 0
        best = _best(similarity, similarity > 0, n)
        words = [corpus.vocabulary[lang][each] for each in best]
        tokens = np.bincount(
            estimate.layout.tokens.words, minlength=estimate.word_topic_counts.shape[0]
        )
        found = {"lang": lang, "word": words, "similarity": similarity[best]}
        found["count"] = tokens[estimate.words_of(position)[best]]
        tables.append(pd.DataFrame(found))
    return pd.concat(tables, ignore_index=True)


def similar_documents(
    result: Fit,
    document: str | int | Mapping[str, Any],
    source: str | None = None,
    target: str | None = None,
    n: int = 5,
    *,
    chain: int | None = None,
) -> pd.DataFrame:
    """List the ``n`` training documents of another language that are nearest to a document.

    Parameters
    ----------
    document
        The id of a training document, or a new one such as ``{"lang": "en", "text": "..."}``.
    source
        The document's language. By default its own ``lang``, or the first that has the id.
    target
        The language to search. By default each of the others.

    Returns
    -------
    DataFrame
        ``document`` (the row in the corpus), ``distance`` (Hellinger's, between topic shares
        without α: 0 to 1) and the documents' own columns, nearest first within each language.
    """
    estimate, n, corpus = shown_estimate(result, chain), whole_number("n", n, 1), result.corpus
    counts, lengths = estimate.document_counts.astype(np.float64), estimate.layout.tokens.lengths
    candidates = lengths > 0
    if isinstance(document, Mapping | pd.Series):
        lang = source or document.get("lang", main_languages(corpus)[0])
        new = corpus.encode([{**document, "lang": lang}])
        if new.num_tokens == 0:
            raise CrosstopicError("the document has no word that the fit knows")
        origin = new.document_languages[0]
        (shares,) = topic_shares(estimate, new, np.arange(1), num_sweeps=100, seed=0)
    else:
        row = _row_of(result, document, source)
        origin, shares = corpus.document_languages[row], counts[[row]].toarray()[0] / lengths[row]
        candidates[row] = False
    closeness = counts.sqrt() @ np.sqrt(shares) / np.sqrt(np.maximum(lengths, 1))
    rows = np.concatenate(
        [
            _best(closeness, candidates & (corpus.document_languages == position), n)
            for position in _targets(result, origin, target)
        ]
    )
    distances = np.sqrt(np.maximum(1 - closeness[rows], 0))
    return _with_documents(result, pd.DataFrame({"document": rows, "distance": distances}))


def tsne(shares: Floats, seed: int) -> Floats:
    """Place (document, topic) shares in the plane, by t-SNE on their Hellinger distances."""
    from sklearn.manifold import TSNE

    # Principal components fail where all shares are equal.
    start = "pca" if np.ptp(shares, axis=0).any() else "random"
    perplexity = min(30, (len(shares) - 1) / 3)
    embedding = TSNE(perplexity=perplexity, init=start, max_iter=500, random_state=seed % 2**32)
    return np.asarray(embedding.fit_transform(np.sqrt(shares)))


def _distinct_texts(corpus: Corpus) -> tuple[Indices, Indices]:
    """Return the first row that each document is a copy of, and how often each row occurs so."""
    texts = originals(corpus)
    firsts: dict[tuple[int, bytes], int] = {}
    for row in np.flatnonzero(np.diff(corpus.document_offsets) < FEWEST_WORDS).tolist():
        texts[row] = firsts.setdefault(document_key(corpus, row), row)
    return texts, np.bincount(texts, minlength=len(texts))


def _targets(result: Fit, origin: int, target: str | None) -> list[int]:
    if target is not None:
        return [language_position(result, target)]
    languages = result.corpus.languages
    if len(languages) == 1:
        raise CrosstopicError(
            f"the fit has only one language; pass target={languages[0]!r} to search within it"
        )
    return [position for position in range(len(languages)) if position != origin]


def _row_of(result: Fit, identifier: str | int, source: str | None) -> int:
    corpus = result.corpus
    matches = (corpus.documents["id"] == str(identifier)).to_numpy(bool)
    if source is not None:
        matches = matches & (corpus.document_languages == language_position(result, source))
    rows = np.flatnonzero(matches)
    if len(rows) == 0:
        raise CrosstopicError(
            f"no training document{f' in {source}' if source else ''} has the id "
            f"{identifier!r:.60}; give a new one as {{'lang': ..., 'text': ...}}"
        )
    row = int(rows[np.argmin(corpus.document_languages[rows])])
    if corpus.document_offsets[row] == corpus.document_offsets[row + 1]:
        raise CrosstopicError(f"the document {identifier!r} has no tokens, so it has no topics")
    return row


def _best(scores: Floats, allowed: Any, n: int) -> Indices:
    candidates = np.flatnonzero(allowed)
    return candidates[np.argsort(-scores[candidates], kind="stable")[:n]]


def _with_documents(result: Fit, found: pd.DataFrame) -> pd.DataFrame:
    """Put the documents' own columns after those found. One of the same name gets a suffix."""
    own = result.corpus.documents.iloc[found["document"]].reset_index(drop=True)
    own = own.rename(columns={name: f"{name}_own" for name in found})
    return pd.concat([found, own], axis=1)
