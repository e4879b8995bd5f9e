"""Are topics distinct, do the languages share them, and do they find a document's translation?"""

from typing import Any

import numpy as np
import pandas as pd

from crosstopic.analysis.measures.inputs import encoded, language_pair, linked_rows, topic_shares
from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.corpus.internal import Documents, warn
from crosstopic.inference import Fit
from crosstopic.inference.internal import (
    chain_segregation,
    chain_view,
    chunks,
    language_position,
    whole_number,
)
from crosstopic.models.internal import document_lengths

_TIE = 1e-12


def diversity(
    result: Fit, *, cardinality: int = 25, lang: str | None = None, chain: int | None = None
) -> float:
    """Return the share of distinct words among all topics' top words, from 1 / K to 1.

    ``cardinality`` is the number of top words in each topic. Without ``lang``, this is the mean
    over the languages.
    """
    view, cardinality = chain_view(result, chain), whole_number("cardinality", cardinality, 1)
    chosen = result.corpus.languages if lang is None else [lang]
    tops = [view.top_words(language_position(result, each), cardinality) for each in chosen]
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
    view, languages = chain_view(result, chain), language_pair(result.corpus, source, target)
    if source is None and target is None:
        return chain_segregation(view)
    return chain_segregation(view, [language_position(result, lang) for lang in languages])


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
    Pairs with a blank document are left out, and counted in a warning.
    """
    between: dict[str, Any] = {"source": source, "target": target, "chain": chain}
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
    """Return each query's credit in `retrieval`, from 0 to 1, indexed by its link."""
    view, languages = chain_view(result, chain), language_pair(result.corpus, source, target)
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
    roots = np.sqrt(topic_shares(view, documents, rows, num_sweeps=num_sweeps, seed=seed))
    # All empty documents get the prior mean, which must not pass for a match.
    roots[document_lengths(documents)[rows] == 0] = 0
    candidate_roots, query_roots = np.split(roots, [len(candidates)])
    hits = np.empty(len(queries))
    for piece in chunks(len(queries), len(candidates)):
        similarity = query_roots[piece] @ candidate_roots.T
        nearest = similarity >= similarity.max(axis=1, keepdims=True) - _TIE
        partners = groups[queries[piece], None] == groups[candidates]
        hits[piece] = (nearest & partners).sum(axis=1) / nearest.sum(axis=1)
    return pd.Series(hits, pd.Index(documents.documents["link"].iloc[queries]), name="hit")
