"""The one-to-one matching of topics that has the largest sum of similarities."""

import numpy as np
import scipy

from crosstopic.inference.arrays.priors import Floats
from crosstopic.models.internal import Indices

_FEW_TOPICS = 200  # whose matching takes NumPy less time than importing SciPy's solver would


def best_matching(table: Floats) -> Indices:
    """Return each row's column of a square table, by the Hungarian method."""
    size = len(table)
    if size > _FEW_TOPICS:
        return np.asarray(scipy.optimize.linear_sum_assignment(table, maximize=True)[1])
    # Every row holds a column that is best for it at these prices.
    prices, holders = np.zeros(size), np.full(size, -1)
    for row in range(size):
        # Dijkstra's search for the cheapest way to a free column, moving other rows on.
        costs, before, is_open = prices - table[row], np.full(size, -1), np.ones(size, bool)
        while True:
            column = int(np.argmin(np.where(is_open, costs, np.inf)))
            if holders[column] < 0:
                break
            is_open[column], own = False, prices - table[holders[column]]
            onward = costs[column] + own - own[column]
            is_cheaper = is_open & (onward < costs)
            costs[is_cheaper], before[is_cheaper] = onward[is_cheaper], column
        prices[~is_open] += costs[column] - costs[~is_open]
        while before[column] >= 0:
            holders[column], column = holders[before[column]], before[column]
        holders[column] = row
    return np.argsort(holders)
