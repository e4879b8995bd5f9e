"""What `choose_topics` measures at each K, and the rule by which it recommends one."""

from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from crosstopic.analysis.measures.definition import grouped_mean
from crosstopic.analysis.measures.estimates import Estimate, estimate
from crosstopic.analysis.measures.inputs import quiet_posterior
from crosstopic.analysis.measures.quality import topic_quality
from crosstopic.analysis.measures.standard import STANDARD
from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.corpus.internal import Documents
from crosstopic.inference import Fit
from crosstopic.inference.internal import (
    completion_scores,
    has_no_trend,
    pooled_estimate,
    sweep_estimate,
)

_MARGIN = 0.01  # nats per token
_COHERENCE_SLACK = 0.05
_REPRODUCED = 0.75


class SizeScores(NamedTuple):
    """The measures of a fit with one K."""

    heldout: Estimate
    coherence: float
    exclusivity: float
    stability: float
    recurring: int
    settled: bool
    heavy_alpha: str | None


def scores_at(result: Fit, *, test: Corpus, reference: Documents | None, seed: int) -> SizeScores:
    """Measure a fit in all its languages."""
    # Each chain's own mean topics are scored, since a pool of chains that disagree fits worse.
    scores = []
    for topics in pooled_estimate(result).means:
        sums, sizes = completion_scores(topics, test, num_sweeps=100, seed=seed)
        scores.append(grouped_mean(sums, sizes, test.document_groups))
    if (heldout := estimate(STANDARD["heldout"], [[scores]])) is None:
        raise CrosstopicError("the held-out score is not a number")
    quality, posterior = topic_quality(result, reference), quiet_posterior(result)
    structure = sweep_estimate(result).structure
    return SizeScores(
        heldout,
        quality["npmi"].mean(),
        quality["exclusivity"].mean(),
        float(posterior.stability.mean()),
        int(posterior.recurring.sum()),
        has_no_trend(result),
        structure.document_prior.advice(structure.layout),
    )


def recommend(found: Mapping[int, SizeScores]) -> tuple[pd.DataFrame, int, str, list[str]]:
    """Return the table, the recommended K, the reason, and any caveats. The K ascend."""
    table = pd.DataFrame(list(found.values()), list(found)).drop(columns=["settled", "heavy_alpha"])
    table["heldout"] = [each.heldout.mean for each in found.values()]
    # Short documents leave many pairs of words apart at any K, so the most coherent K stays in.
    floor = min(0.0, table["coherence"].max() - _COHERENCE_SLACK)
    table["readable"] = ~(table["coherence"] < floor) | (table["stability"] >= _REPRODUCED)
    readable = table.index[table["readable"]].tolist()
    leader = max(readable, key=lambda size: found[size].heldout.mean)
    best = next(
        size for size in readable if not found[leader].heldout.beats(found[size].heldout, _MARGIN)
    )
    errors = [each.heldout.noise(found[best].heldout, 0.05) for each in found.values()]
    table.insert(1, "heldout_error", pd.Series(errors, table.index).where(table.index != best, 0))
    return table, best, _reason(table, best, leader), _caveats(found, best)


def _reason(table: pd.DataFrame, best: int, leader: int) -> str:
    heldout, coherence = table["heldout"], table["coherence"]
    among = "" if table["readable"].all() else " among those with readable topics"
    reason = (
        f"Use K = {best}. It has the best held-out score{among} ({heldout[best]:.3f} per token)."
    )
    if best != leader:
        reason = (
            f"Use K = {best}. It is the smallest whose held-out score ({heldout[best]:.3f} per "
            f"token) is not clearly below the best{among} ({heldout[leader]:.3f}, at K = {leader})."
        )
    if heldout[highest := heldout.idxmax()] > heldout[leader]:
        reason += (
            f" K = {highest} scores {heldout[highest]:.3f}, but its top words seldom occur "
            f"together (coherence {coherence[highest]:.2f}, against {coherence[best]:.2f})."
        )
    return f"{reason} Topics that recur across the chains: {table['recurring'][best]} of {best}."


def _caveats(found: Mapping[int, SizeScores], best: int) -> list[str]:
    caveats = []
    if best == max(found):
        caveats.append("That is the largest K that was tried, so try larger ones.")
    elif best == min(found) and best > 2:
        caveats.append("That is the smallest K that was tried, so try smaller ones.")
    if found[best].coherence < 0:
        caveats.append(
            "Its own coherence is negative, so read its topics with care. With few or short "
            "documents, try a larger min_df, or a larger reference."
        )
    if heavy := found[best].heavy_alpha:
        caveats.append(f"Its {heavy}.")
    if moving := [str(size) for size, each in found.items() if not each.settled]:
        caveats.append(f"The chains are not shown to have settled at K = {', '.join(moving)}.")
    return caveats
