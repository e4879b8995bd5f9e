"""Match the topics of chains, and measure how far the matched topics agree."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import optimize, sparse

from crosstopic.inference import Fit
from crosstopic.inference.internal import chain_view

RECURRING = 0.5
"""The agreement from which a topic counts as found again."""


def match_chains(result: Fit, reference: int) -> tuple[NDArray[np.int64], pd.DataFrame]:
    """Match every chain's topics one to one with those of a reference chain.

    Two topics are as similar as the Bhattacharyya coefficient of their word counts, taken over the
    words of all languages at once, so one permutation serves every language and η.

    Returns
    -------
    matching : (chain, topic) array
        Each chain's number for each topic of the reference.
    agreement : DataFrame
        A row per topic of the reference: the mean (``agreement``) and the ``lowest`` similarity
        with its matches. It has no rows if there is no other chain.
    """
    topics = np.arange(result.num_topics)
    matching = np.tile(topics, (result.num_chains, 1))
    others = [chain for chain in range(result.num_chains) if chain != reference]
    if not others:
        nothing = pd.DataFrame({"agreement": [], "lowest": []}, dtype=float)
        return matching, nothing.rename_axis("topic")
    best, similarities = _root_shares(result, reference), []
    for chain in others:
        table = (best.T @ _root_shares(result, chain)).toarray()
        matching[chain] = optimize.linear_sum_assignment(table, maximize=True)[1]
        similarities.append(np.minimum(table[topics, matching[chain]].round(12), 1))
    columns = {"agreement": np.mean(similarities, axis=0), "lowest": np.min(similarities, axis=0)}
    return matching, pd.DataFrame(columns).rename_axis("topic")


def _root_shares(result: Fit, chain: int) -> Any:
    """Return the square roots of the sparse (word, topic) shares of each topic's tokens."""
    counts = chain_view(result, chain).word_topic_counts.astype(np.float64)
    # Empty topics get one word of their own, so that they agree with each other alone.
    counts = sparse.vstack([counts, sparse.csr_array((counts.sum(axis=0) == 0)[None])], "csr")
    return (counts @ sparse.diags_array(1 / counts.sum(axis=0))).sqrt()
