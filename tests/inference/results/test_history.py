import os
import subprocess
import sys

import numpy as np
import pytest
from tiny_cases import CASES

from crosstopic.inference.arrays.history import has_settled


@pytest.mark.parametrize(("rise", "noise", "most"), [(0.015, 0.001, 0), (0.04, 0.03, 2)])
def test_chains_that_all_still_rise_have_not_settled(rise, noise, most):
    """Neither a rise that is small, nor one that noise keeps from being significant."""
    layout, size = CASES["pltm"].structure.layout, CASES["pltm"].corpus.num_tokens
    noises = size * np.random.default_rng(0).normal(0, noise, (20, 4, 40))
    rising = noises + size * np.linspace(0, 2 * rise, 40)
    assert sum(has_settled(each, layout, 400) for each in rising) <= most
    assert sum(has_settled(each, layout, 400) for each in noises) >= 8


def test_chains_with_paths_must_run_longer():
    layout, level = CASES["several concepts"].structure.layout, np.zeros((4, 50))
    assert has_settled(level, layout, 500) and not has_settled(level, layout, 450)


@pytest.mark.arviz
def test_arviz_is_imported_where_no_cache_folder_can_be_made(tmp_path):
    (tmp_path / "file").touch()
    code = "from crosstopic.inference.internal import import_arviz; import_arviz().rhat"
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "file" / "cache")}
    environment["MPLCONFIGDIR"] = str(tmp_path)
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)
