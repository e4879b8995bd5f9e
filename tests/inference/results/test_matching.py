import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from crosstopic.inference.results.matching import best_matching


@pytest.mark.parametrize("size", [1, 2, 7, 60, 201])
@pytest.mark.parametrize("decimals", [1, 12])  # with many ties, and with none
def test_the_matching_is_the_best_one(size, decimals):
    for table in np.random.default_rng(size).random((5, size, size)).round(decimals):
        found, best = best_matching(table), linear_sum_assignment(table, maximize=True)
        assert sorted(found) == list(range(size))
        assert table[np.arange(size), found].sum() == pytest.approx(table[best].sum())
