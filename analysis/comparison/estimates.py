"""Pool a measure over chains, subsets and folds, and tell a difference from noise."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from crosstopic.analysis.comparison.measuring import Measured
from crosstopic.inference.internal import Floats

FEWEST_GROUPS = 5
"""Fewer test groups than this often agree by chance, and so show nothing of the noise."""


@dataclass(frozen=True, eq=False)
class Estimate:
    """A mean, with two independent sources of error.

    Attributes
    ----------
    spread
        The standard deviation over the chains of a fit.
    run_variance, run_freedom
        The mean's variance from the subsets or, if there is only one, from the chains; and the
        degrees of freedom behind that.
    pulls
        Each test group's pull on the mean, or nothing for a measure without test documents.
    """

    mean: float
    spread: float
    run_variance: float
    run_freedom: int
    pulls: Floats

    def interval(self) -> tuple[float, float]:
        """Return a 95% interval."""
        reach = _reach([self], self.pulls, 0.05)
        return self.mean - reach, self.mean + reach

    def noise(self, other: "Estimate", chance: float) -> float:
        """Return the gap that noise exceeds with some chance. Both share their test documents."""
        return _reach([self, other], self.pulls - other.pulls, chance)


def estimate(folds: Sequence[Sequence[Measured]], name: str) -> Estimate | None:
    """Pool a measure over (fold, subset) fits, unless a chain lacks it."""
    if not all(name in chain for fold in folds for each in fold for chain in each.chains):
        return None
    scores = [[[chain[name] for chain in each.chains] for each in fold] for fold in folds]
    values = np.array([[[score.value for score in row] for row in fold] for fold in scores])
    if np.isnan(values).any():
        return None
    num_folds, num_subsets, num_chains = values.shape
    runs = values.mean(axis=2) if num_subsets > 1 else values[:, 0]
    count, pulls = runs.shape[1], [np.zeros(0)]
    for fold in scores:
        if own := [score.pulls for row in fold for score in row if score.pulls is not None]:
            pulls.append(np.mean(own, axis=0) / num_folds)
    return Estimate(
        mean=float(values.mean()),
        spread=float(np.sqrt(values.var(axis=2, ddof=1).mean())) if num_chains > 1 else np.nan,
        run_variance=float(runs.var(axis=1, ddof=1).mean() / runs.size) if count > 1 else 0.0,
        run_freedom=num_folds * (count - 1),
        pulls=np.concatenate(pulls),
    )


def _reach(estimates: Sequence[Estimate], pulls: Floats, chance: float) -> float:
    """Return half of a two-sided t interval, with Welch and Satterthwaite's degrees of freedom."""
    if 0 < len(pulls) < FEWEST_GROUPS:
        return np.nan
    parts = []
    # Variants have equally many runs, and then pooling holds up under unequal variances.
    if run_freedom := sum(each.run_freedom for each in estimates):
        parts.append((sum(each.run_variance for each in estimates), run_freedom))
    if (size := np.count_nonzero(pulls)) > 1:
        parts.append((float(pulls @ pulls) * size / (size - 1), int(size) - 1))
    variance = sum(part for part, _ in parts)
    if variance == 0:
        return 0.0 if parts or len(pulls) else np.nan
    freedom = variance**2 / sum(part**2 / own for part, own in parts)
    return float(special.stdtrit(freedom, 1 - chance / 2) * np.sqrt(variance))
