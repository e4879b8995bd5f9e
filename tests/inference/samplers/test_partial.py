"""The partially collapsed sampler: its Gamma draws, its posterior, and its threads."""

import itertools
import pickle
from dataclasses import replace

import numpy as np
import numpyro.distributions as dist
import pytest
import tiny
from early_sweeps import CHANGES, assert_beginning_early_changes_nothing
from enumeration import assert_matches
from scipy import special, stats
from tiny_cases import CASES, SOFT_CASES, Case, batch_of, drawer, state_of

from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.inference import fit, load
from crosstopic.inference.arrays.chain import Chain
from crosstopic.inference.factors.factor import Factor
from crosstopic.inference.internal import fit_state
from crosstopic.inference.mcmc.starts import random_chain
from crosstopic.inference.mcmc.workers import Threads
from crosstopic.inference.partial import parts
from crosstopic.inference.partial import shard as shards
from crosstopic.inference.partial.sampler import PartialSampler
from crosstopic.inference.partial.sweep import DRAW
from crosstopic.inference.partial.worker import Lot, StaleShardError, WorkerShard
from crosstopic.models import PLTM, TreePLTM

pytestmark = pytest.mark.filterwarnings("ignore::crosstopic.corpus.errors.CrosstopicWarning")

PLANTED = Corpus([*tiny.planted_documents(), *tiny.documents("de: de0_0 de0_1", "en:")])
LEXICON = tiny.planted_lexicon()


def partial_batch(case):
    return batch_of(PartialSampler(case.structure))


def assert_same(first, second):
    np.testing.assert_array_equal(first.assignments, second.assignments)
    assert first.trace.identical(second.trace)
    assert first.summary() == second.summary()
    np.testing.assert_array_equal(first.posterior.doc_topic(), second.posterior.doc_topic())


@pytest.mark.parametrize("beta", [0.001, 0.01, 0.4, 0.99, 1.0, 100.0])
def test_the_weights_of_words_are_gamma_draws(beta):
    batch = partial_batch(Case("LDA", ["en: a " + "b " * 8 + "c " * 30], None, 500, beta=beta))
    batch.set_chain(0, replace(batch.chain(0), topics=np.zeros(39, np.uint16)))
    draws = []
    for generator in range(1_000):
        batch.tables.do([DRAW], generator)
        draws.append(batch.tables.state.edge_weights[:, :500].copy())
    draws = np.array(draws)
    for values, count in [(draws[..., 1:], 0), *zip(draws[..., 0].T, (30, 8, 1), strict=True)]:
        exact = stats.gamma(beta + count)
        # Most draws of a small shape are stored as zero, and the rare large ones matter most.
        bounds = exact.isf([0.9, 0.7, 0.5, 0.3, 0.1, 0.03, 0.01] + [1e-3, 1e-4] * (count == 0))
        bounds = np.unique([0, *np.maximum(bounds, 1e-29), np.inf])
        expected = np.diff(exact.cdf(bounds)) * values.size
        assert stats.chisquare(np.histogram(values, bounds)[0], expected).pvalue > 1e-5


@pytest.mark.parametrize(
    "name",
    [
        "labels",
        "forest labels",
        "fixed emission",
        "background",
        "background of flat words with seeds",
        "seed words",
        "repeated language",
        "extreme priors",  # whose Gammas underflow
        "seeded beta",
        "synonyms",
        "tiny variance",
        "cbilda",
        "comparable ontology response",
    ],
)
def test_a_chain_samples_the_posterior(name):
    case = CASES[name]
    posterior = case.oracle.posterior()
    assert_matches(drawer(partial_batch(case)), *posterior, case.statistics(posterior[1]))


def test_enumeration_finds_a_planted_bug():
    batch = partial_batch(CASES["lda"])
    batch.tables.inputs.edge_priors[:] *= 1.5
    with pytest.raises(AssertionError, match="total variation"):
        assert_matches(drawer(batch), *CASES["lda"].oracle.posterior())


@pytest.mark.parametrize(("num_topics", "forest"), [(16, False), (17, True)])
def test_topics_around_the_vector_width(num_topics, forest):
    alpha = np.linspace(0.05, 0.2, num_topics)
    alpha[-1] = 0.6  # so that a slip at the end of a row shows
    kind, lexicon = ("TreePLTM", tiny.lexicon("en:a,b de:x")) if forest else ("PLTM", None)
    case = Case(kind, ["en#1: a b", "de#1: x"], lexicon, num_topics, alpha)
    statistics = [lambda rows: rows[:, 0], lambda rows: rows[:, :3] == rows[:, [1, 2, 0]]]
    assert_matches(drawer(partial_batch(case)), *case.oracle.posterior(), statistics)


@pytest.mark.parametrize("num_topics", [33, 64, 70, 500])
def test_a_wide_row_is_searched_in_proportion_to_its_weights(num_topics):
    """Each document is one token of one word, so its topic follows α alone."""
    alpha = np.random.default_rng(0).uniform(0.1, 1, num_topics)
    batch = partial_batch(Case("LDA", ["en: a"] * 500, None, num_topics, alpha))
    counts = np.bincount(drawer(batch)(200).ravel(), minlength=num_topics)
    assert stats.chisquare(counts, counts.sum() * alpha / alpha.sum()).pvalue > 1e-5


@pytest.mark.parametrize("name", SOFT_CASES)
def test_soft_links_sample_the_targets_given_the_sources(name):
    case = SOFT_CASES[name]
    chain, states = random_chain(case.structure, 0, 0), case.oracle.states()
    is_source = case.oracle.languages == case.corpus.languages.index("en")
    columns = np.tile(is_source, 1 if case.structure.forest.is_flat else 2)
    states = states[(states == state_of(chain))[:, columns].all(1)]
    draw = drawer(PartialSampler(case.structure).load([chain]))
    assert_matches(draw, states, special.softmax(case.oracle.log_joint(states)))


@pytest.mark.parametrize("name", ["PLTM", "MLSLDA", "CBiLDA", "SoftLink"])
def test_draws_depend_on_neither_threads_nor_breaks(name, monkeypatch, tmp_path):
    monkeypatch.setattr(shards, "_SMALLEST_TASK", 10)
    monkeypatch.setattr(parts, "_PART_TOKENS", PLANTED.num_tokens // 5)
    alpha = 0.2 if name == "SoftLink" else dist.Gamma(1.0, 1.0)
    model = tiny.zoo_model(name, 3, LEXICON, alpha=alpha, beta=0.1)
    options = {"sampler": "partial", "num_chains": 2, "record_every": 5}
    with monkeypatch.context() as one_by_one:
        one_by_one.setattr(shards, "_MOST_OPEN", 1)
        whole = fit(model, PLANTED, num_sweeps=30, workers=1, **options)
    monkeypatch.setattr(Threads, "token_draws", 1)  # short segments, so that sweeps begin early
    fit(model, PLANTED, num_sweeps=13, workers=3, **options).save(tmp_path / "fit")
    assert_same(load(tmp_path / "fit").resume(17, workers=4), whole)
    np.testing.assert_allclose(whole.trace.log_joint[:, -1], whole.log_joint)
    np.testing.assert_allclose(whole.posterior.doc_topic().sum(1), 1)


@pytest.mark.parametrize("change", CHANGES)
def test_a_sweep_that_begins_early_changes_no_draw(change, monkeypatch):
    monkeypatch.setattr(shards, "_SMALLEST_TASK", 10)
    model = TreePLTM(3, LEXICON, alpha=1.0)
    structure = fit_state(fit(model, PLANTED, num_sweeps=0, init="random")).structure
    early = batch_of(PartialSampler(structure, threads=2))
    assert_beginning_early_changes_nothing(early, CHANGES[change])


def test_either_sampler_continues_the_others_chain():
    start = fit(PLTM(3), PLANTED, num_sweeps=0, num_chains=1, init="random", moves="none")
    options = {"num_sweeps": 10, "num_chains": 1, "init": "random", "moves": "none"}
    partial = start.resume(10, sampler="partial")
    assert_same(partial, fit(PLTM(3), PLANTED, sampler="partial", **options))
    assert "partial" in partial.resume(1).summary()
    back = partial.resume(10, sampler="collapsed")
    assert back.trace.draw.values.tolist() == [10, 20] and "partial" not in back.summary()
    assert (back.assignments != partial.resume(10).assignments).any()


def test_a_shard_survives_being_copied_and_refuses_a_repeated_task():
    batch = partial_batch(CASES["hierarchy"])
    structure, swept = batch.structure, np.ones(len(batch.groups), bool)
    model = structure.num_topics, structure.factors, structure.priors
    lot = Lot(*model, batch.schedule, 0, 0, [range(len(swept))], swept, None, 8, 1)
    shard = WorkerShard(lot, Chain(*map(np.copy, batch.assignments()), 0, {}))
    counts = shard.advance(0, None, None, [])
    for done in range(1, 6):
        batch.sweep(1)
        shard = pickle.loads(pickle.dumps(shard))
        counts = shard.advance(done, batch.generator(0), counts, [])
    with pytest.raises(StaleShardError):
        shard.advance(5, 0, counts, [])
    np.testing.assert_array_equal(shard.read(6, WorkerShard.assignments), batch.assignments())


def test_parts_add_up_to_the_same_bits_however_they_are_dealt():
    values = np.random.default_rng(0).normal(size=13) * 10.0 ** np.arange(13)
    leaves = [parts.Branch(number, 1, value) for number, value in enumerate(values)]
    whole = parts._paired(leaves)
    assert sum(each.value for each in whole) == pytest.approx(values.sum())
    for first, second in itertools.combinations(range(14), 2):
        lots = leaves[:first], leaves[first:second], leaves[second:]
        assert parts._paired(each for lot in lots for each in parts._paired(lot)) == whole


def test_an_unknown_sampler_and_an_unknown_factor_are_refused():
    with pytest.raises(CrosstopicError, match="sampler must be 'collapsed' or 'partial'"):
        fit(PLTM(3), PLANTED, sampler="parallel")
    other, structure = Factor(), CASES["lda"].structure
    other.kind, other.level = "authors", "document"
    structure = replace(structure, factors=(*structure.factors, other))
    with pytest.raises(CrosstopicError, match="cannot weigh the factor 'authors'"):
        PartialSampler(structure)
