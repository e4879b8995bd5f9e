"""Pairs of topics that have the same words, or that occur together."""

import numpy as np
import pandas as pd
from scipy import sparse

from crosstopic.analysis.measures.inputs import shown_estimate
from crosstopic.corpus import CrosstopicError
from crosstopic.inference import Fit
from crosstopic.inference.internal import (
    RECURRING,
    Floats,
    all_names,
    given_names,
    whole_number,
    word_similarity,
)


def related_topics(
    result: Fit, n: int = 10, *, by: str = "similarity", chain: int | None = None
) -> pd.DataFrame:
    """Return the ``n`` pairs of topics that are most alike, as candidates for `Fit.merge`.

    Parameters
    ----------
    by
        ``"similarity"``, or ``"correlation"`` for the pairs that occur together most.
    chain
        One chain's last sweep, in place of the posterior.

    Returns
    -------
    DataFrame
        ``topic`` and ``other``, with ``name`` and ``other_name`` if any topic has one. The
        ``similarity`` of their words runs from 0 to 1, on the scale of `Posterior.stability`. The
        ``correlation`` is Pearson's, of their shares of the documents, where linked ones count as
        one. A ``candidate`` has a similarity of 0.5 or more, at which two chains' topics count as
        the same.
    """
    if by not in ("similarity", "correlation"):
        raise CrosstopicError(f"by must be 'similarity' or 'correlation', not {by!r}")
    n, estimate = whole_number("n", n, 1), shown_estimate(result, chain)
    words, groups = estimate.topical_counts, result.corpus.document_groups
    members = sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))
    pairs = np.triu_indices(result.num_topics, 1)
    similarity = word_similarity(words, words)[pairs]
    similarity[words.sum(axis=0)[pairs[0]] == 0] = 0  # two empty topics have no word in common
    columns = {
        "topic": pairs[0],
        "other": pairs[1],
        "similarity": similarity,
        "correlation": _correlations(members @ estimate.document_counts)[pairs],
        "candidate": similarity >= RECURRING,
    }
    table = pd.DataFrame(columns).sort_values(by, ascending=False, kind="stable").head(n)
    if names := given_names(result, chain):
        every = np.array(all_names(names, result.num_topics), object)
        table.insert(2, "name", every[table["topic"]])
        table.insert(3, "other_name", every[table["other"]])
    return table.reset_index(drop=True)


def _correlations(counts: sparse.csr_array) -> Floats:
    """Return the (topic, topic) correlations of the rows' shares, NaN if one never varies."""
    lengths = counts.sum(axis=1)
    shares = sparse.diags_array(1 / lengths[lengths > 0]) @ counts[lengths > 0]
    means = shares.mean(axis=0)
    covariances = (shares.T @ shares).toarray() / shares.shape[0] - np.outer(means, means)
    variances = np.diag(covariances)
    deviations = np.sqrt(np.where(variances > 1e-14, variances, np.nan))
    return np.asarray(covariances / np.outer(deviations, deviations))
