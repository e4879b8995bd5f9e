"""Pool a measure over chains, subsets and folds, and tell a difference from noise."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from crosstopic.analysis.measures.definition import Measure, Score
from crosstopic.inference.internal import Floats

FEWEST_GROUPS = 5
"""Fewer test groups than this often agree by chance, and so show nothing of the noise."""


@dataclass(frozen=True, eq=False)
class Estimate:
    """A measure's value, with two independent sources of error.

    Attributes
    ----------
    spread
        The standard deviation over the chains of a fit.
    run_variance, run_freedom
        The mean's variance from the subsets or, if there is only one, from the chains; and the
        degrees of freedom behind that.
    influence, num_groups
        Each test group's influence on the mean, and how many groups it rests on: none, for a
        measure without test documents.
    """

    measure: Measure
    mean: float
    baseline: float
    spread: float
    run_variance: float
    run_freedom: int
    influence: Floats
    num_groups: int

    def interval(self) -> tuple[float, float]:
        """Return a 95% interval."""
        reach = _half_width([self], self.influence, 0.05)
        low, high = np.clip([self.mean - reach, self.mean + reach], *self.measure.limits).tolist()
        return low, high

    def noise(self, other: "Estimate", chance: float) -> float:
        """Return the gap that noise exceeds with some chance. Both share their test documents."""
        return _half_width([self, other], self.influence - other.influence, chance)

    def lead(self, other: "Estimate", margin: float) -> float:
        """Return by how much this estimate is better, or 0 if that is within the margin."""
        lead = (self.mean - other.mean) * (1 if self.measure.higher_is_better else -1)
        if self.measure.relative:
            margin *= max(abs(self.mean), abs(other.mean))
        return lead if lead > margin else 0.0

    def beats(self, other: "Estimate", margin: float, chance: float = 0.05) -> bool:
        """Tell whether this estimate is better by more than both the margin and the noise."""
        return self.lead(other, margin) > self.noise(other, chance)


def estimate(measure: Measure, scores: Sequence[Sequence[Sequence[Score]]]) -> Estimate | None:
    """Pool (fold, subset, chain) scores, unless a fit has none, or one is NaN."""
    if not all(chains for fold in scores for chains in fold):
        return None
    values = np.array([[[score.value for score in row] for row in fold] for fold in scores])
    if np.isnan(values).any():
        return None
    num_folds, num_subsets, num_chains = values.shape
    runs = values.mean(axis=2) if num_subsets > 1 else values[:, 0]
    count, influence = runs.shape[1], [np.zeros(0)]
    for fold in scores:
        if own := [each.influence for row in fold for each in row if each.influence is not None]:
            influence.append(np.mean(own, axis=0) / num_folds)
    return Estimate(
        measure,
        mean=float(values.mean()),
        baseline=float(np.mean([each.baseline for fold in scores for row in fold for each in row])),
        spread=float(np.sqrt(values.var(axis=2, ddof=1).mean())) if num_chains > 1 else np.nan,
        run_variance=float(runs.var(axis=1, ddof=1).mean() / runs.size) if count > 1 else 0.0,
        run_freedom=num_folds * (count - 1),
        influence=np.concatenate(influence),
        num_groups=sum(fold[0][0].num_groups for fold in scores),
    )


def posterior_estimate(
    measure: Measure, scores: Sequence[Sequence[Sequence[Score]]], chains: Estimate | None
) -> Estimate | None:
    """Pool the (fold, subset, 1) scores of posteriors, given the estimate from their chains.

    Several subsets show the luck of a run themselves. Otherwise a posterior counts as varying as
    much as one chain, since its topics are those of one chain, which luck picks.
    """
    pooled = estimate(measure, scores)
    if pooled is None:
        return None
    if chains is not None:
        pooled = replace(pooled, spread=chains.spread)
        if len(scores[0]) == 1 and chains.run_freedom:
            variance = chains.spread**2 / len(scores)
            pooled = replace(pooled, run_variance=variance, run_freedom=chains.run_freedom)
    return pooled


def _half_width(estimates: Sequence[Estimate], influence: Floats, chance: float) -> float:
    """Return half of a two-sided t interval, with Welch and Satterthwaite's degrees of freedom."""
    if any(0 < each.num_groups < FEWEST_GROUPS for each in estimates):
        return np.nan
    parts = []
    # Variants have equally many runs, and then pooling holds up under unequal variances.
    if run_freedom := sum(each.run_freedom for each in estimates):
        parts.append((sum(each.run_variance for each in estimates), run_freedom))
    if (size := np.count_nonzero(influence)) > 1:
        parts.append((float(influence @ influence) * size / (size - 1), int(size) - 1))
    variance = sum(part for part, _ in parts)
    if variance == 0:
        return 0.0 if parts or len(influence) else np.nan
    freedom = variance**2 / sum(part**2 / own for part, own in parts)
    return float(special.stdtrit(freedom, 1 - chance / 2) * np.sqrt(variance))
