"""The plain sweep of the manual against the joint density, and every kernel against that sweep."""

import inspect
import random
from collections import Counter
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np
import pytest
import tiny
from enumeration import assert_matches
from scipy import stats
from tiny_cases import CASES, SOFT_CASES, batch_of, drawer, state_of

from crosstopic.corpus import Corpus
from crosstopic.inference import fit, reference
from crosstopic.inference.internal import sweep_estimate
from crosstopic.inference.mcmc.starts import random_chain

pytestmark = pytest.mark.filterwarnings("ignore::crosstopic.corpus.errors.CrosstopicWarning")
ALL = CASES | SOFT_CASES
FALSE_ALARM = 1e-5  # for each of about 80 comparisons
FEWEST_EXPECTED = 10  # rarer choices are pooled, or Pearson's statistic is no chi-square


def test_the_manual_shows_this_code():
    page = (Path(__file__).parents[2] / "docs" / "kernels.md").read_text(encoding="utf-8")
    for function in (reference.sweep, reference.count, reference.conditional):
        assert inspect.getsource(function) in page


def topic_conditionals(tokens, model):
    """Return the reference's (token, topic) conditionals, with paths summed out."""
    n, table = reference.counts_of(tokens), np.zeros((len(tokens), model.num_topics))
    for row, token in zip(table, tokens, strict=True):
        reference.count(token, n, -1)
        for (topic, _), chance in reference.conditional(token, n, model).items():
            row[topic] += chance
        reference.count(token, n, +1)
    return table


@pytest.mark.parametrize("name", ALL)
def test_its_conditionals_are_ratios_of_the_joint(name):
    case = ALL[name]
    model = reference.model_of(case.structure, {})
    # The source of soft links is sampled first, and so not from the joint.
    is_source = case.oracle.languages == case.corpus.languages.index("en")
    swept = np.flatnonzero(~(is_source & (name in SOFT_CASES)))
    for seed in range(3):
        chain = random_chain(case.structure, seed, 0)
        found = topic_conditionals(reference.tokens_of(case.structure, chain), model)
        exact = [case.oracle.conditional(state_of(chain), token) for token in swept]
        np.testing.assert_allclose(found[swept], exact, rtol=1e-6, atol=1e-12)


@pytest.mark.parametrize("name", tiny.ZOO)
def test_every_model_reports_its_conditionals(name):
    model = tiny.zoo_model(name, 3, tiny.planted_lexicon())
    result = fit(model, Corpus(tiny.planted_documents(6)), num_sweeps=5, num_chains=1)
    tokens, _, priors = reference.from_fit(result)
    assert [token.topic for token in tokens] == sweep_estimate(result).chain.topics.tolist()
    np.testing.assert_allclose(result.conditionals(), topic_conditionals(tokens, priors), rtol=1e-5)


def test_its_sweeps_sample_the_posterior():
    case, generator = CASES["several concepts"], random.Random(0)
    tokens = reference.tokens_of(case.structure, random_chain(case.structure, 0, 0))
    n, model = reference.counts_of(tokens), reference.model_of(case.structure, {})

    def draw(size):
        states = []
        for _ in range(size):
            reference.sweep(tokens, n, model, generator)
            states.append([token.topic for token in tokens])
        return np.array(states)

    assert_matches(draw, *case.oracle.posterior(), [lambda rows: rows[:, : len(tokens)]])


def next_choices(token, n, model, is_tested, keeps_path):
    """Return where a token goes. A label enters by a Metropolis test, which may leave it."""
    if keeps_path:
        token = replace(token, paths={token.path: 1})
    exact = reference.conditional(token, n, model)
    if not is_tested:
        return exact
    proposed = reference.conditional(token, n, replace(model, log_likelihood=None))
    old = (token.topic, token.path)
    gains = {each: exact[each] / proposed[each] * proposed[old] / exact[old] for each in exact}
    chances = {each: proposed[each] * min(1, gains[each]) for each in exact}
    chances[old] += 1 - sum(chances.values())
    return chances


def agreement(case, batch, model, num_draws=6_000):
    """Return the p-value of a kernel's draws under the reference's conditionals.

    Two successive sweeps tell the state that each token met: new before it, and old from it on.
    """
    structure, size, order = case.structure, case.corpus.num_tokens, batch.schedule.tokens
    groups = batch.schedule.document_groups[batch.schedule.token_documents]
    swept = order[np.isin(groups, batch.groups)]
    draws, counted = drawer(batch)(num_draws), np.ones(size, bool)
    if batch.flags.background:  # whose tokens keep their paths here, and get topics only afterwards
        counted[swept] = ~structure.forest.is_background[draws[0, size + swept]]
        draws[:, :size] *= counted
    by_chain = np.split(draws, len(batch))
    before, after = (
        np.concatenate([states[part] for states in by_chain]) for part in (np.s_[:-1], np.s_[1:])
    )
    chain, statistic, freedom = batch.chain(0), 0.0, 0
    for position in swept[counted[swept]]:
        own = np.arange(before.shape[1]) % size == position
        states, met = np.unique(before, axis=0, return_inverse=True)
        for number, state in enumerate(states):
            drawn = after[met == number][:, own]
            tokens = reference.tokens_of(
                structure, replace(chain, topics=state[:size], paths=state[size:])
            )
            token, n = tokens[position], reference.counts_of(list(compress(tokens, counted)))
            reference.count(token, n, -1)
            is_tested, paths = structure.labels is not None, list(token.paths)
            chances = next_choices(token, n, model, is_tested, batch.sampler.path_chance == 0)
            first = structure.forest.word_paths[structure.tokens.words[position]]
            senses = drawn[:, 1] - first if drawn.shape[1] > 1 else np.zeros(len(drawn), int)
            seen = Counter(zip(drawn[:, 0], (paths[each] for each in senses), strict=True))
            table = np.array([(chance * len(drawn), seen[at]) for at, chance in chances.items()])
            is_rare = table[:, 0] < FEWEST_EXPECTED
            if not is_rare.all():
                table[table[:, 0].argmax()] += table[is_rare].sum(axis=0)
                expected, observed = table[~is_rare].T
                statistic += ((observed - expected) ** 2 / expected).sum()
                freedom += len(expected) - 1
        before = np.where(own, after, before)
    assert freedom > 0
    return stats.chi2.sf(statistic, freedom)


@pytest.mark.parametrize("sparse", [True, False], ids=["sparse", "dense"])
@pytest.mark.parametrize("name", ALL)
def test_each_kernel_draws_from_its_conditionals(name, sparse):
    case = ALL[name]
    model = reference.model_of(case.structure, {})
    # Between a screened token's draws, no pass over the paths may come.
    sampler = case.sampler(sparse, path_chance=0 if case.sampler(sparse).screened else 1)
    assert agreement(case, batch_of(sampler), model) > FALSE_ALARM


def test_chains_in_lockstep_do_too():
    case = CASES["pltm"]
    model = reference.model_of(case.structure, {})
    assert agreement(case, batch_of(case.sampler(), 5), model) > FALSE_ALARM


def test_a_planted_bug_is_found():
    case = CASES["pltm"]
    model = reference.model_of(case.structure, {})
    alpha = {group: [1.3 * each for each in row] for group, row in model.alpha.items()}
    assert agreement(case, batch_of(case.sampler()), replace(model, alpha=alpha)) < FALSE_ALARM
