"""Every kernel's long-run frequencies against the enumerated posterior."""

from dataclasses import replace

import numpy as np
import numpyro.distributions as dist
import pytest
import tiny
from enumeration import assert_matches, mean_errors
from scipy import special, stats
from tiny_cases import (
    AMBIGUOUS,
    CASES,
    FIXED,
    PAIR,
    SOFT_CASES,
    SYNONYMS,
    Case,
    batch_of,
    drawer,
    state_of,
)

from crosstopic.inference.mcmc.starts import random_chain
from crosstopic.inference.samplers.moves import moves_for

pytestmark = pytest.mark.filterwarnings("ignore::crosstopic.corpus.errors.CrosstopicWarning")
kernels = pytest.mark.parametrize("sparse", [True, False], ids=["sparse", "dense"])


@pytest.mark.parametrize(
    ("name", "sparse"),
    [
        pytest.param(name, sparse, id=f"{name}-{'sparse' if sparse else 'dense'}")
        for name in CASES
        for sparse in (True, False)
        if not (sparse and name.startswith(("seeded", "beta by word")))  # those are always dense
    ],
)
def test_one_chain_samples_the_posterior(name, sparse):
    case = CASES[name]
    posterior = case.oracle.posterior()
    draw = drawer(batch_of(case.sampler(sparse)))
    assert_matches(draw, *posterior, case.statistics(posterior[1]))


@pytest.mark.parametrize(
    ("name", "num_chains"),
    [("pltm", 2), ("missing translation", 3), ("seed words", 3), ("small alpha", 4), ("pltm", 5)],
)
def test_chains_in_lockstep_sample_the_posterior(name, num_chains):
    case = CASES[name]
    assert case.sampler().largest_batch >= num_chains
    assert_matches(drawer(batch_of(case.sampler(), num_chains)), *case.oracle.posterior())


@pytest.mark.parametrize(
    ("name", "sparse", "num_chains"),
    [
        ("fixed emission", False, 1),
        ("fixed emission, private paths and seeds", False, 2),
        ("background with links and seeds", False, 2),
        ("fixed emission", True, 1),
        ("hierarchy", False, 1),
    ],
)
def test_paths_that_move_in_some_sweeps_sample_the_posterior(name, sparse, num_chains):
    case = CASES[name]
    posterior = case.oracle.posterior()
    draw = drawer(batch_of(case.sampler(sparse, path_chance=0.4), num_chains))
    assert_matches(draw, *posterior, case.statistics(posterior[1]))


@pytest.mark.parametrize("kernel", ["screened", "flat lists", "concepts", "forest lists", "dense"])
@pytest.mark.parametrize("num_topics", [7, 8, 9, 15, 16, 17, 33])
def test_topics_around_the_vector_widths(num_topics, kernel):
    forest = kernel not in ("screened", "flat lists")
    alpha = np.linspace(0.05, 0.2, num_topics)
    alpha[-1] = 0.6  # so that a slip at the end of a row shows
    kind, lexicon = ("TreePLTM", tiny.lexicon("en:a,b de:x")) if forest else ("PLTM", None)
    extras = FIXED if kernel == "concepts" else {}
    case = Case(kind, ["en#1: a b", "de#1: x"], lexicon, num_topics, alpha, extras=extras)
    statistics = [
        *(lambda rows, token=token: rows[:, token] for token in range(3)),
        lambda rows: rows[:, :3] == rows[:, [1, 2, 0]],
    ]
    sampler = case.sampler("lists" in kernel)
    assert sampler.screened == (kernel in ("screened", "concepts"))
    assert_matches(drawer(batch_of(sampler)), *case.oracle.posterior(), statistics)


def test_a_background_with_topics_in_several_vectors():
    alpha, extras = np.append(np.linspace(0.05, 0.2, 8), 0.6), FIXED | {"background": 0.3}
    case = Case("TreePLTM", ["en#1: a", "de#1: x y"], AMBIGUOUS, 9, alpha, extras=extras)
    statistics = [lambda rows, token=token: rows[:, [token, token + 3]] for token in range(3)]
    statistics.append(lambda rows: rows[:, :3] == rows[:, [1, 2, 0]])
    draw = drawer(batch_of(case.sampler(path_chance=0.5)))
    assert_matches(draw, *case.oracle.posterior(), statistics)


def test_a_background_beside_a_learned_alpha():
    """α is drawn from counts that hold the background's tokens, which the sweeps leave out."""
    fixed, prior = CASES["background"], stats.gamma(0.7, scale=1 / 2)
    case = replace(fixed, alpha=dist.Gamma(0.7, 2.0))
    states, quantiles = fixed.oracle.states(), (np.arange(100) + 0.5) / 100
    joints = [replace(fixed.oracle, alpha=each).log_joint(states) for each in prior.ppf(quantiles)]
    exact = special.softmax(special.logsumexp(joints, axis=0))
    draws = drawer(batch_of(case.sampler(path_chance=0.5)))(3_000)
    seen, possible = (rows[:, [0, 2]] == rows[:, [1, 3]] for rows in (draws, states))
    assert mean_errors(seen, exact @ possible).max() < 4.5  # one in 15,000 by chance


def test_every_token_of_a_document_longer_than_the_queue_is_swept_and_counted():
    lines = ["en#1: " + "a a b c " * 100, "de#1: " + "x y " * 64, "de: " + "x " * 129]
    case = Case("TreePLTM", lines, AMBIGUOUS, 3, 1e3, 1e3, extras=FIXED)
    sampler = case.sampler(path_chance=0)
    batch = batch_of(sampler)
    assert np.ptp(drawer(batch)(40)[:, : case.corpus.num_tokens], axis=0).all()
    np.testing.assert_array_equal(batch.state.table, sampler.load([batch.chain(0)]).state.table)


@pytest.mark.parametrize(
    ("num_topics", "lexicon"),
    [(80, None), (81, None), (80, PAIR), (81, PAIR)],
    ids=["80", "81", "80 with concepts", "81 with concepts"],
)
def test_topics_around_the_change_of_kernel(num_topics, lexicon):
    kind, lines = ("LDA", ["en: a b"]) if lexicon is None else ("TreePLTM", ["en#1: a", "de#1: x"])
    case = Case(kind, lines, lexicon, num_topics, np.geomspace(0.005, 0.2, num_topics))
    statistics = [lambda rows: rows[:, 0] // 4, lambda rows: rows[:, :1] == rows[:, 1:2]]
    statistics.append(lambda rows: rows[:, 1] % 16)
    assert case.sampler().sparse == (num_topics % 2 == 1)
    assert_matches(drawer(batch_of(case.sampler())), *case.oracle.posterior(), statistics)


def test_the_number_of_topics_may_be_a_numpy_integer():
    sampler = Case("PLTM", ["en#1: a b", "de#1: x"], None, np.int64(3)).sampler()
    assert type(sampler.flags().screened) is int  # or Numba would not take it as a constant


def count_distributions(oracle, topics):
    """Return the exact distribution of the first word's count in each of some topics.

    With a single group the joint is a product over topics, so the others can be convolved away.
    """
    totals = np.bincount(oracle.words)
    owners = np.array([word for word in range(len(totals)) for _ in oracle.paths_of(word)])
    by_path = np.indices(totals[owners] + 1).reshape(len(owners), -1).T
    by_word = by_path @ np.eye(len(totals), dtype=int)[owners]
    possible = (by_word <= totals).all(1)
    by_path, by_word = by_path[possible], by_word[possible]
    nodes = np.unique(oracle.edge_nodes) == oracle.edge_nodes[:, None]
    edges, priors = by_path @ oracle.path_edges, oracle.edge_priors[0]

    def rising(prior, count):
        return special.gammaln(prior + count) - special.gammaln(prior)

    words = rising(priors, edges).sum(1) - rising(priors @ nodes, edges @ nodes).sum(1)
    words -= special.gammaln(by_path + 1).sum(1)
    factors = np.zeros((oracle.num_topics, *totals + 1))
    for factor, alpha in zip(factors, oracle.alpha, strict=True):
        np.add.at(factor, tuple(by_word.T), np.exp(words + rising(alpha, by_word.sum(1))))
    for topic in topics:
        rest, *others = np.delete(factors, topic, axis=0)
        for other in others:
            before, rest = rest, np.zeros_like(rest)
            for counts in np.ndindex(other.shape):  # an FFT would drown the small terms
                shifted = tuple(slice(count, None) for count in counts)
                rest[shifted] += other[counts] * before[tuple(map(slice, totals + 1 - counts))]
        weights = (factors[topic] * np.flip(rest)).reshape(totals[0] + 1, -1).sum(1)
        yield weights / weights.sum()


@kernels
@pytest.mark.parametrize("lexicon", [None, SYNONYMS], ids=["flat", "forest"])
def test_lists_of_several_blocks(lexicon, sparse):
    lines = ["en#1: " + "a " * 26 + "b b b", "de#1: x x y"]
    case = Case("TreePLTM" if lexicon else "PLTM", lines, lexicon, 20, np.linspace(2, 6, 20), 1.0)
    assert not case.oracle.words[:26].any()
    draw = drawer(batch_of(case.sampler(sparse)))
    assert max(len(set(row)) for row in draw(5_000)[:, :26].tolist()) > 16
    topics = [0, 19]
    for topic, exact in zip(topics, count_distributions(case.oracle, topics), strict=True):
        assert_matches(lambda n, k=topic: (draw(n)[:, :26] == k).sum(1), np.arange(27), exact)


@kernels
@pytest.mark.parametrize("name", SOFT_CASES)
def test_soft_links_sample_each_stage(name, sparse):
    case = SOFT_CASES[name]
    sampler, structure, oracle = case.sampler(sparse), case.structure, case.oracle
    is_source = oracle.languages == case.corpus.languages.index("en")
    source_columns = np.tile(is_source, 1 if structure.forest.is_flat else 2)

    # The first stage knows nothing of the target documents.
    in_source = case.corpus.document_languages == case.corpus.languages.index("en")
    responses = oracle.responses
    if oracle.eta is not None:
        responses = np.array([-1.0, np.nan, np.nan])
    lengths = np.diff(case.corpus.document_offsets) * in_source
    alone = case.corpus.with_tokens(case.corpus.word_ids[is_source], np.append(0, lengths.cumsum()))
    first = sampler.load([random_chain(structure, 0, 0)], structure.layout.part(in_source))
    exact = replace(oracle, corpus=alone, links=None, responses=responses).posterior()
    assert_matches(drawer(first), *exact)

    chain = first.chain(0)
    chain.topics[is_source] = [0, 0, 1, 0][: is_source.sum()]
    states = oracle.states()
    states = states[(states == state_of(chain))[:, source_columns].all(1)]
    second = drawer(sampler.load([chain]))
    assert_matches(second, states, special.softmax(oracle.log_joint(states)))


@pytest.mark.parametrize(
    ("chi", "limit"), [(1e8, {"linked": True}), (0.35, {"linked": False, "alpha": 0.35})]
)
def test_cbilda_meets_its_limits(chi, limit):
    case = Case("CBiLDA", ["en#1: a b a", "de#1: x y"], alpha=0.7, extras={"chi": chi})
    exact = replace(case.oracle, chi=None, **limit).posterior()
    np.testing.assert_allclose(case.oracle.posterior()[1], exact[1], rtol=1e-6)
    assert_matches(drawer(batch_of(case.sampler())), *exact)


@pytest.mark.parametrize(("num_topics", "most"), [(3, 8), (20, 2)])
@pytest.mark.parametrize("name", ["PLTM", "CBiLDA", "MLSLDA", "TreePLTM"])
def test_a_chain_depends_on_neither_its_batch_nor_when_it_was_loaded(name, num_topics, most):
    lines = [f"en#{n}={n}: " + "a a a b c " * 4 for n in range(4)] + ["de#1: " + "x y " * 20]
    lexicon = AMBIGUOUS if name in ("MLSLDA", "TreePLTM") else None
    sampler = Case(name, lines, lexicon, num_topics).sampler(path_chance=0.4)
    most = 2 if lexicon else most  # each size of a batch is compiled
    moves = moves_for(sampler.structure)
    for size in range(1, min(most, sampler.largest_batch) + 1):
        together = batch_of(sampler, size)
        together.sweep(30, moves)
        chain = random_chain(sampler.structure, 0, size - 1)
        for _ in range(3):
            alone = sampler.load([chain])
            alone.sweep(10, moves)
            chain = alone.chain(0)
        np.testing.assert_array_equal(state_of(together.chain(size - 1)), state_of(chain))


def test_reading_a_chain_with_a_background_changes_no_later_draw():
    sampler = CASES["background with links and seeds"].sampler(path_chance=0.4)
    unread, chain = batch_of(sampler, 2), random_chain(sampler.structure, 0, 1)
    for _ in range(20):
        unread.sweep(3)
        for _ in range(3):
            alone = sampler.load([chain])
            alone.sweep(1)
            chain = alone.chain(0)
        np.testing.assert_array_equal(state_of(unread.chain(1)), state_of(chain))
        assert unread.log_joint(1) == pytest.approx(sampler.load([chain]).log_joint(0))
