"""Are topics coherent and distinct, do the languages share them, and do they find translations?"""

from typing import Any

import numpy as np
import pandas as pd

from crosstopic.analysis.measures.cooccurrence import npmi
from crosstopic.analysis.measures.inputs import (
    encoded,
    language_pair,
    linked_rows,
    rows_in,
    topic_shares,
    with_names,
    word_counts,
)
from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.corpus.internal import Documents, as_documents, only_unseen, warn
from crosstopic.inference import Fit
from crosstopic.inference.internal import (
    Floats,
    TopicEstimate,
    chunks,
    language_position,
    listed_words,
    topic_estimate,
    whole_number,
)
from crosstopic.models.internal import Indices, document_lengths

FIELD = 100
"""The candidates among which retrieval has one meaning, however many test documents there are."""

_TIE = 1e-12


def topic_quality(
    result: Fit,
    reference: Documents | Corpus | None = None,
    *,
    cardinality: int = 10,
    chain: int | None = None,
) -> pd.DataFrame:
    """Judge each topic in each language by its top words. One language is enough.

    Parameters
    ----------
    reference
        The documents in which words are seen together, by default the fit's own. They need no
        links, but should be many: two words that never meet score −1.
    cardinality
        The number of top words, from 2 up. They are those of `Fit.top_words`.
    chain
        One chain's last sweep, in place of the posterior.

    Returns
    -------
    DataFrame
        ``topic``, any ``name``, and ``lang``. ``npmi`` is the mean over the pairs of top words,
        from −1 to 1, where 0 is chance; a pair with a word that the reference lacks scores 0.
        ``exclusivity`` is the mean share of a top word's tokens that are in this topic. ``share``
        is the topic's share of the language's tokens. What cannot be measured is NaN.

    Examples
    --------
    >>> from crosstopic.corpus import sample_documents
    >>> from crosstopic.inference import fit
    >>> from crosstopic.models import LDA
    >>> result = fit(LDA(8), Corpus(sample_documents(["en"])), num_sweeps=50)
    >>> list(topic_quality(result))
    ['topic', 'lang', 'npmi', 'exclusivity', 'share']
    """
    estimate, cardinality = (
        topic_estimate(result, chain),
        whole_number("cardinality", cardinality, 2),
    )
    documents, topics = _reference(result.corpus, reference), np.arange(result.num_topics)
    sizes, tables = estimate.language_topic_counts(), []
    for position, lang in enumerate(result.corpus.languages):
        table = pd.DataFrame({"topic": topics, "lang": lang})
        table[["npmi", "exclusivity", "share"]] = np.nan
        tables.append(table)
        if not sizes[position].any():
            continue
        top = listed_words(estimate, result.corpus, position, cardinality)
        if len(rows := rows_in(documents, lang)):
            occurrences = word_counts(documents, rows, lang).sign().T.tocsr()
            table["npmi"] = [_mean_npmi(occurrences, words) for words in top]
        table["exclusivity"] = _exclusivity(estimate, position, top)
        table["share"] = sizes[position] / sizes[position].sum()
    table = pd.concat(tables).sort_values("topic", kind="stable", ignore_index=True)
    return with_names(table, result, chain)


def diversity(
    result: Fit, *, cardinality: int = 25, lang: str | None = None, chain: int | None = None
) -> float:
    """Return the share of distinct words among all topics' top words, from 1 / K to 1.

    ``cardinality`` is the number of top words in each topic. Without ``lang``, this is the mean
    over the languages.
    """
    estimate, cardinality = (
        topic_estimate(result, chain),
        whole_number("cardinality", cardinality, 1),
    )
    chosen = result.corpus.languages if lang is None else [lang]
    positions = [language_position(result, each) for each in chosen]
    tops = [
        np.concatenate(listed_words(estimate, result.corpus, at, cardinality)) for at in positions
    ]
    shares = [len(np.unique(top)) / top.size for top in tops if top.size]
    if not shares:
        raise CrosstopicError(f"the corpus has no word in {lang!r}, so nothing to measure")
    return float(np.mean(shares))


def segregation(
    result: Fit, *, source: str | None = None, target: str | None = None, chain: int | None = None
) -> float:
    """Return the total variation between two languages' shares of tokens by topic, from 0 to 1.

    Near 1, each topic belongs to one language. A low value does not show that topics line up.
    If no language is named, this is the largest value over all pairs of languages.
    """
    estimate, languages = (
        topic_estimate(result, chain),
        language_pair(result.corpus, source, target),
    )
    if source is None and target is None:
        return estimate.segregation()
    return estimate.segregation([language_position(result, lang) for lang in languages])


def retrieval(
    result: Fit,
    documents: Documents | Corpus,
    *,
    source: str | None = None,
    target: str | None = None,
    chain: int | None = None,
    num_sweeps: int = 100,
    seed: int = 0,
) -> float:
    """Return how often a target document's nearest source document is its linked partner.

    The candidates are the partners of all queries. Distance is Hellinger's, between topic shares
    that are inferred for each document alone, without α. A tie among n candidates earns 1 / n.
    Pairs with a blank document, or with one that the fit was trained on, are left out, and counted
    in a warning.
    """
    between: dict[str, Any] = {"source": source, "target": target, "chain": chain}
    documents = encoded(result.corpus, documents, language_pair(result.corpus, source, target))
    documents = only_unseen(result.corpus, documents, "retrieval")
    hits = retrieval_hits(result, documents, **between, num_sweeps=num_sweeps, seed=seed)
    return float(hits.mean())


def retrieval_hits(
    result: Fit,
    documents: Documents | Corpus,
    *,
    source: str | None = None,
    target: str | None = None,
    chain: int | None = None,
    num_sweeps: int = 100,
    seed: int = 0,
) -> pd.Series:
    """Return each query's credit in `retrieval`, from 0 to 1, indexed by its link.

    ``attrs["in_field"]`` is the mean credit to expect among at most `FIELD` of the candidates.
    """
    estimate, languages = (
        topic_estimate(result, chain),
        language_pair(result.corpus, source, target),
    )
    documents = encoded(result.corpus, documents, languages)
    candidates, queries = linked_rows(documents, languages, "retrieval")
    groups = documents.document_groups
    _, all_queries = linked_rows(documents, languages, "retrieval", with_blanks=True)
    if num_blank := len(all_queries) - len(queries):
        message = f"retrieval leaves out {num_blank:,} pair(s) with a blank document"
        warn(message, stacklevel=3)
    if len(np.unique(groups[queries])) < 2:
        raise CrosstopicError("retrieval needs two links or more to choose between, but has one")
    rows = np.concatenate([candidates, queries])
    roots = np.sqrt(topic_shares(estimate, documents, rows, num_sweeps=num_sweeps, seed=seed))
    # All empty documents get the prior mean, which must not pass for a match.
    roots[document_lengths(documents)[rows] == 0] = 0
    candidate_roots, query_roots = np.split(roots, [len(candidates)])
    hits, ahead, rivals = np.empty((3, len(queries)))
    for piece in chunks(len(queries), len(candidates)):
        similarity = query_roots[piece] @ candidate_roots.T
        nearest = similarity >= similarity.max(axis=1, keepdims=True) - _TIE
        partners = groups[queries[piece], None] == groups[candidates]
        hits[piece] = (nearest & partners).sum(axis=1) / nearest.sum(axis=1)
        best = np.where(partners, similarity, -1).max(axis=1, keepdims=True)
        ahead[piece] = ((similarity >= best - _TIE) & ~partners).sum(axis=1)
        rivals[piece] = (~partners).sum(axis=1)
    credits = pd.Series(hits, pd.Index(documents.documents["link"].iloc[queries]), name="hit")
    if len(np.unique(groups[queries])) > FIELD:
        # The chance that no rival who is ahead is drawn into the field.
        hits = np.ones(len(queries))
        for drawn in range(FIELD - 1):
            hits *= np.maximum(1 - ahead / (rivals - drawn), 0)
    credits.attrs["in_field"] = float(hits.mean())
    return credits


def _reference(corpus: Corpus, reference: Documents | Corpus | None) -> Corpus:
    if reference is None:
        return corpus
    frame: Any = reference.documents if isinstance(reference, Corpus) else reference
    present = set(as_documents(frame, lenient=True)["lang"])
    if not (languages := [lang for lang in corpus.languages if lang in present]):
        raise CrosstopicError(f"no reference document is in {' or '.join(corpus.languages)}")
    return encoded(corpus, reference, languages)


def _exclusivity(estimate: TopicEstimate, language: int, top: list[Indices]) -> pd.Series:
    """Return the mean share of each topic's top words' tokens that are in it."""
    words = estimate.words_of(language)[np.concatenate(top)]
    topics = np.repeat(np.arange(len(top)), [len(each) for each in top])
    own = estimate.topical_counts[words].tocoo()
    in_topic = np.bincount(own.row, own.data * (own.col == topics[own.row]), len(words))
    return (
        pd.Series(in_topic / estimate.word_topic_counts[words].sum(axis=1)).groupby(topics).mean()
    )


def _mean_npmi(occurrences: Any, words: Indices) -> float:
    """Return the mean over the pairs of some rows of a sparse (word, document) table of ones."""
    if len(words) < 2:
        return np.nan
    own = occurrences[words]
    together: Floats = (own @ own.T).toarray()
    pairs = np.column_stack(np.triu_indices(len(words), 1))
    both = together[pairs[:, 0], pairs[:, 1]]
    return float(npmi(together.diagonal()[pairs], both, occurrences.shape[1]).mean())
