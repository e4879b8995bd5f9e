"""Match the topics of chains one to one, and measure how far the matches agree."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import optimize, sparse

from crosstopic.inference.structure.model import Floats
from crosstopic.models.internal import Indices

RECURRING = 0.5
"""The similarity from which a topic counts as found again."""


def match_chains(word_counts: Sequence[Any], reference: int) -> tuple[Indices, Floats]:
    """Match each chain's sparse (word, topic) counts with those of a reference chain.

    Two topics are as similar as the Bhattacharyya coefficient of their word counts, taken over the
    words of all languages at once, so one permutation serves every language and parameter.

    Returns each chain's number for each topic of the reference, and the similarity of the two,
    both with the axes (chain, topic).
    """
    topics = np.arange(word_counts[0].shape[1])
    matching = np.tile(topics, (len(word_counts), 1))
    similarity, own = np.ones(matching.shape), _root_shares(word_counts[reference]).T
    for chain, counts in enumerate(word_counts):
        if chain != reference:
            table = (own @ _root_shares(counts)).toarray()
            matching[chain] = optimize.linear_sum_assignment(table, maximize=True)[1]
            similarity[chain] = np.minimum(table[topics, matching[chain]].round(12), 1)
    return matching, similarity


def _root_shares(counts: Any) -> Any:
    """Return the square roots of the shares of each topic's tokens."""
    # Empty topics get one word of their own, so that they agree with each other alone.
    counts = sparse.vstack(
        [counts, sparse.csr_array((counts.sum(axis=0) == 0)[None])], "csr", float
    )
    return (counts @ sparse.diags_array(1 / counts.sum(axis=0))).sqrt()
