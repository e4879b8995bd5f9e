"""Enumeration through the public interface: `fit`, `transform`, and another processor."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tiny
import tiny_cases
from enumeration import assert_matches, mean_errors
from scipy import special
from tiny_cases import CASES, SOFT_CASES, state_of

from crosstopic.inference import fit
from crosstopic.inference.results.fit import sweep_estimate
from crosstopic.inference.samplers import unseen as kernel

pytestmark = pytest.mark.filterwarnings("ignore::crosstopic.corpus.errors.CrosstopicWarning")


@pytest.mark.parametrize(
    ("case", "keep"),
    [
        (tiny_cases.Case("PLTM", ["de#1: x", "en#1: b a"]), ["assignments"]),
        (
            tiny_cases.Case("WordTransfer", ["en: a", "de: y x"], tiny_cases.AMBIGUOUS),
            ["assignments", "paths"],
        ),
    ],
    ids=["flat", "forest"],
)
def test_the_trace_of_a_fit_samples_the_posterior(case, keep):
    seeds = iter(range(100))

    def draw(size):
        options = {"record_every": 1, "keep": keep, "seed": next(seeds)}
        trace = fit(case.model, case.corpus, num_sweeps=size // 4 + 10, **options).trace
        states = np.concatenate([trace[name] for name in keep], axis=-1)
        np.testing.assert_allclose(trace.log_joint[3], case.oracle.log_joint(states[3]))
        return np.concatenate(states[:, 10:])

    assert_matches(draw, *case.oracle.posterior(), [lambda rows: rows[:, 1:]])


@pytest.mark.parametrize("linked", [False, True], ids=["alone", "linked"])
@pytest.mark.parametrize(
    "name",
    [
        "pltm",
        "seeded beta",
        "forest labels",
        "several concepts",
        "synonyms",
        "hierarchy",
        "response",
        "cbilda",
        "soft links",
    ],
)
def test_transform_averages_the_posterior_with_topics_fixed(name, linked):
    case = (CASES | SOFT_CASES)[name]
    result = fit(case.model, case.corpus, num_sweeps=3, num_chains=1)
    table = case.oracle.topic_word(state_of(sweep_estimate(result).chain))
    documents = tiny.documents("en#1=7: b a a", "de#1=0: x x", "en: b", "en#1: b")
    unseen = case.corpus.encode(documents)

    oracle = replace(case.oracle, corpus=unseen, linked=linked, links=None, forest=None)
    topics = oracle.states()
    logs = oracle.document_level(topics) + np.log(table[topics, oracle.words]).sum(1)
    by_token = np.einsum("s,stk->tk", special.softmax(logs), np.eye(2)[topics])
    exact = [by_token[oracle.documents == row].mean(0) for row in range(len(unseen))]

    runs = [
        result.transform(unseen, chain=0, num_sweeps=2000, linked=linked, seed=seed)
        for seed in range(40)
    ]
    assert mean_errors(runs, exact).max() < 4.5
    assert np.abs(np.mean(runs, axis=0) - exact).max() < 0.01


@pytest.mark.parametrize("name", ["several concepts", "cbilda"])
def test_an_unseen_group_depends_on_neither_its_companions_nor_the_room_for_it(name, monkeypatch):
    case = CASES[name]
    result = fit(case.model, case.corpus, num_sweeps=3, num_chains=1)
    sizes = [1, 300, 2, 700, *range(1, 18)]
    lines = [f"en#{n}: {'a b ' * size}" for n, size in enumerate(sizes)]
    lines += [f"de#{n}: {'y x x ' * (9 - n)}" for n in range(9)]
    documents = pd.DataFrame(tiny.documents(*lines))
    together = result.transform(documents, linked=True, num_sweeps=10)
    for link in ("0", "3", "20"):
        own = (documents["link"] == link).to_numpy()
        alone = result.transform(documents[own], linked=True, num_sweeps=10)
        np.testing.assert_array_equal(alone, together[own])
    monkeypatch.setattr(kernel, "_MOST_ENTRIES", 7 * 2 * 16)
    np.testing.assert_array_equal(result.transform(documents, linked=True, num_sweeps=10), together)


def test_a_generic_processor_draws_the_same(pytestconfig, tmp_path):
    cache = getattr(pytestconfig, "cache", None)  # kept between runs, since compiling is slow
    environment = {
        **os.environ,
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CACHE_DIR": str(cache.mkdir("numba-generic") if cache else tmp_path),
    }
    script = (
        f"import json, sys; sys.path.append({str(Path(tiny_cases.__file__).parent)!r})\n"
        "import numba, tiny_cases\n"
        "print(json.dumps([numba.config.CPU_NAME, tiny_cases.draws_of_all_kernels()]))"
    )
    command = [sys.executable, "-c", script]
    output = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout
    assert json.loads(output) == ["generic", tiny_cases.draws_of_all_kernels()]
