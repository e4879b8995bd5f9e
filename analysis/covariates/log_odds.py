"""The words that set one group of documents apart within a topic, with simultaneous intervals.

A word's count in the group is compared with what the topic's own words would give, and the log odds
are shrunk towards that (Monroe, Colaresi and Quinn, 2008). Documents are compared only with those
that have about as much of the topic, since a passing mention uses other words than a whole speech.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from crosstopic.analysis.covariates.clusters import group_sums
from crosstopic.inference.internal import Floats
from crosstopic.models.internal import Indices

_SHARE_BANDS = (0.1, 0.25, 0.5)
_FEWEST_CLUSTERS = 5  # that use a word in the topic
_PRIOR_TOKENS = 1.0


@dataclass(frozen=True, eq=False)
class Groups:
    """Some documents' groups and clusters, each numbered from 0, and their lengths."""

    values: Indices
    clusters: Indices
    lengths: Indices


def log_odds(counts: Any, groups: Groups) -> pd.DataFrame:
    """Compare each group with the others, given one topic's sparse (document, word) counts.

    Returns ``value``, ``word``, ``log_odds`` and ``error`` for every word that can be tested.
    """
    sizes, size = counts.sum(axis=1), groups.values.max() + 1
    clusters = group_sums(groups.clusters)
    words = np.flatnonzero((clusters @ counts >= 0.5).sum(axis=0) >= _FEWEST_CLUSTERS)
    counts = counts[:, words]
    bands = group_sums(np.digitize(sizes / groups.lengths, _SHARE_BANDS))
    totals = np.maximum(bands @ sizes, 1e-300)
    rates, tokens = (bands @ counts).toarray() / totals[:, None], (bands * sizes).T.tocsr()
    parts = group_sums(np.unique(groups.clusters * size + groups.values, return_inverse=True)[1])

    def squares(sums: Any, weights: Floats) -> Floats:
        """Sum the squares of weighted sums of residuals, without making the dense residuals."""
        seen, sized = (sums * weights) @ counts, (sums * weights) @ tokens
        cross = (sized.T @ sized) @ rates - 2 * (sized.T @ seen).toarray()
        return np.asarray((seen**2).sum(axis=0) + (cross * rates).sum(axis=0))

    tables, overall = [], counts.sum(axis=0)
    for value in np.unique(groups.values):
        is_in = groups.values == value
        part = (bands @ (sizes * is_in) / totals) @ bands  # the group's, of each document's band
        expected = (is_in @ tokens) @ rates
        excess = is_in @ counts - expected
        # The first variance allows for unequal groups. The second, that of shuffled groups, holds
        # for words that are too rare to show their own.
        variance = np.maximum(
            squares(clusters, is_in - part),
            squares(parts, np.sqrt((part * (1 - part)).clip(0))),
        )
        ratio = np.log((expected + excess + _PRIOR_TOKENS) / (expected + _PRIOR_TOKENS))
        rest = overall - expected + _PRIOR_TOKENS
        ratio -= np.log((rest - excess) / rest)
        estimate = ratio / (1 - overall / (sizes.sum() + _PRIOR_TOKENS))  # from rates to odds
        # With this error, the interval excludes zero exactly when the test of the excess rejects.
        error = np.sqrt(variance.clip(0)) * estimate / np.where(excess > 1e-6, excess, np.nan)
        columns = {"value": value, "word": words, "log_odds": estimate, "error": error}
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)


def with_intervals(tests: pd.DataFrame, level: float) -> pd.DataFrame:
    """Keep the words that a group uses more, with intervals that hold for all tests at once."""
    reach = -special.ndtri((1 - level) / max(len(tests), 2)) * tests["error"]  # Bonferroni's
    estimate = tests["log_odds"]
    return tests.assign(lower=estimate - reach, upper=estimate + reach).dropna(subset="error")
