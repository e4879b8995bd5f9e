"""Tell whether the chains' log joints still drift, or only wander."""

import numpy as np
import pandas as pd
from scipy import special

from crosstopic.inference.structure.model import Floats

CHECK_EVERY = 50
FEW_DRAWS = 20
FEWEST_SETTLED_SWEEPS = 200  # In a shorter run, a slow climb hides in the noise.
# In nats per token. Chains on real text creep up by about half of this whenever their length
# doubles, for thousands of sweeps, and different modes lie as far apart.
_NEGLIGIBLE_DRIFT = 0.02
_LEVEL, _CAUTIOUS_LEVEL = 0.002, 0.05


def has_settled(log_joints: Floats, num_tokens: int, num_sweeps: int) -> bool:
    """Tell whether a run with these (chain, draw) log joints may stop.

    The question is asked again and again, so a weaker sign of a trend counts than in `trends`.
    """
    if num_sweeps < FEWEST_SETTLED_SWEEPS or log_joints.shape[1] < FEW_DRAWS:
        return False
    return not trends(log_joints, num_tokens, cautious=True)[1]


def trends(
    log_joints: Floats, num_tokens: int, cautious: bool = False
) -> tuple[pd.DataFrame, bool]:
    """Test the second half of each chain, and their mean, in which a shared drift stands out.

    Returns a row for each chain, and whether anything trends.
    """
    per_token = log_joints[:, log_joints.shape[1] // 2 :] / num_tokens
    series = [*per_token, per_token.mean(axis=0)]
    table = pd.DataFrame([drift(values) for values in series], columns=["drift", "p_value"])
    # A handful of draws proves little, and then a missed trend is the worse mistake.
    level = _CAUTIOUS_LEVEL if cautious or 2 * per_token.shape[1] < FEW_DRAWS else _LEVEL
    table["trending"] = (table["p_value"] < level) & (table["drift"].abs() > _NEGLIGIBLE_DRIFT)
    return table.iloc[:-1].rename_axis("chain"), bool(table["trending"].any())


def drift(values: Floats) -> tuple[float, float]:
    """Return a least-squares line's rise from the first value to the last, and its p-value.

    The residuals count as a first-order autoregression, which widens the slope's error by
    √((1 + ρ) / (1 − ρ)). The test is two-sided, and needs at least three evenly spaced values.
    """
    size = len(values)
    steps, centred = np.linspace(-0.5, 0.5, size), values - values.mean()
    rise = float(steps @ centred / (steps @ steps))
    residuals = centred - rise * steps
    squares = float(residuals @ residuals)
    if squares == 0:
        return rise, float(rise == 0)
    correlation = residuals[1:] @ residuals[:-1] / squares
    # Taking out a line biases ρ down by about this much. The cap leaves one effective value.
    correlation = np.clip(correlation + (2 + 5 * correlation) / size, 0, (size - 1) / (size + 1))
    variance = squares / (size - 2) / (steps @ steps) * (1 + correlation) / (1 - correlation)
    return rise, float(2 * special.stdtr(size - 2, -abs(rise) / np.sqrt(variance)))
