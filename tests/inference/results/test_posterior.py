"""Means, intervals and matches over the later sweeps of all chains."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tiny
from enumeration import mean_errors
from scipy import special
from tiny_cases import CASES

from crosstopic.corpus import Corpus, CrosstopicError, CrosstopicWarning
from crosstopic.inference import Fit, fit, load
from crosstopic.inference.arrays.chain import Block, Draw, Sums, is_drawn, is_summed
from crosstopic.inference.fits import from_assignments
from crosstopic.inference.internal import LastSweepWarning, fit_state, import_arviz, pooled_estimate
from crosstopic.inference.results.posterior import across_chains
from crosstopic.models import LDA, MLSLDA, PLTM, simulate

pytestmark = pytest.mark.filterwarnings("ignore::crosstopic.corpus.errors.CrosstopicWarning")
CORPUS = Corpus(tiny.planted_documents())


@pytest.fixture(scope="module")
def result():
    return fit(MLSLDA(3, alpha=0.2), CORPUS, num_sweeps=100)


def test_the_sums_cover_about_the_second_half_and_do_not_grow():
    sums, before = Sums(), np.inf
    for sweep in range(1, 3000):
        if is_summed(sweep):
            sums = sums.with_block(Block(sweep, 1, {}, {"sweep": sweep}))
        if is_drawn(sweep, 25):
            sums = sums.with_draw(Draw(sweep, np.zeros(1), np.zeros(1), {}), 25)
        if sweep >= 100:
            mean = sum(weight * each.values["sweep"] for weight, each in sums.weighted()) / sum(
                weight * each.size for weight, each in sums.weighted()
            )
            assert len(sums.blocks) <= 2 and 0.65 * sweep < mean < 0.8 * sweep
            # A block that is dropped at once would make it jump by more than the sums' spacing.
            assert mean - before < (15 if sweep <= 320 else 30)
            assert 24 <= len(sums.draws) <= 25 and sums.draws[0].sweep > 0.47 * sweep
            before = mean


@pytest.mark.parametrize("name", ["pltm", "several concepts"])
def test_the_sums_tend_to_the_exact_posterior_means(name):
    case = CASES[name]
    states, probabilities = case.oracle.posterior()
    one_hot = np.eye(2)[states[:, : case.corpus.num_tokens]]
    exact = np.einsum("s,stk->tk", probabilities, one_hot)
    means = pooled_estimate(
        fit(case.model, case.corpus, num_sweeps=320, num_chains=40, record_every=999)
    ).means
    for table, owners in (("document_counts", "documents"), ("word_topic_counts", "words")):
        members = np.eye(10)[getattr(case.oracle, owners)].T @ exact
        found = [getattr(mean, table).toarray() for mean in means]
        assert mean_errors(found, members[: len(found[0])]).max() < 4.5


@pytest.mark.parametrize("name", tiny.ZOO)
def test_every_model_has_a_posterior_that_is_saved_and_resumes_exactly(name, tmp_path):
    model, options = tiny.zoo_model(name, 3, tiny.planted_lexicon()), {"num_chains": 2}
    unbroken = fit_state(fit(model, CORPUS, num_sweeps=47, **options))
    fit(model, CORPUS, num_sweeps=33, record_every=7, **options).save(tmp_path / "fit")
    with ThreadPoolExecutor(1) as executor:
        resumed = load(tmp_path / "fit").resume(14, executor=executor)
    whole = Fit(replace(unbroken, reference_chain=resumed.reference_chain)).posterior
    resumed = resumed.posterior
    readers = [
        lambda each: each.doc_topic(),
        lambda each: each.topic_word("de"),
        lambda each: each.transform(CORPUS, num_sweeps=5),
        lambda each: each.transform(CORPUS, num_sweeps=5, side_by_side=True, linked=True),
        lambda each: each.topic_shares()[None],
    ]
    for read in readers:
        np.testing.assert_array_equal(read(resumed), read(whole))
        np.testing.assert_allclose(read(whole).sum(axis=1), 1, rtol=1e-6)
    np.testing.assert_array_equal(resumed.interval("doc_topic"), whole.interval("doc_topic"))
    assert whole.num_summed == 6  # 25 to 45, and the last


def test_chains_are_matched_and_a_topic_is_pooled_only_where_it_is_found():
    truth = np.array([int(word[2]) for word in CORPUS.tokens().word])
    scattered = np.where(np.arange(len(truth)) % 200 == 0, 2, np.minimum(truth, 1))
    chains = from_assignments(PLTM(3), CORPUS, [truth, (truth + 1) % 3, scattered])
    alone = from_assignments(PLTM(3), CORPUS, truth if chains.best_chain == 0 else (truth + 1) % 3)
    with pytest.warns(LastSweepWarning, match="only the last sweep"):
        posterior = chains.posterior
    lost = int(np.argmin(posterior.stability))
    assert (posterior.matching[1] == (posterior.matching[0] + 1) % 3).all()
    assert posterior.matching[0, lost] == 2 and posterior.similarity[2, lost] < 0.5
    np.testing.assert_allclose(posterior.topic_word("en")[lost], alone.topic_word("en")[lost])
    lower, upper = posterior.interval("topic_shares")
    assert np.ptp([lower, upper], axis=0).argmin() == np.flatnonzero(posterior.matching[0] == 0)[0]


def test_one_lucky_sweep_does_not_renumber_the_topics():
    run = fit_state(fit(PLTM(3), CORPUS, num_sweeps=200, num_chains=2))
    trailing = int(np.argmin(Fit(run).log_joint))
    run.history.variables["log_joint"][trailing, :-1] += 1e4
    assert Fit(run).best_chain == trailing and f"chain {trailing} is best" in Fit(run).summary()
    assert Fit(run).posterior.matching[trailing].tolist() == [0, 1, 2]
    without_sums = tuple(replace(chain, sums=Sums()) for chain in run.chains)
    assert Fit(replace(run, chains=without_sums)).best_chain == 1 - trailing


def test_a_fit_of_version_1_says_what_it_lacks():
    old = load(Path(__file__).parents[1] / "storage" / "saved" / "release" / "pltm.fit")
    with pytest.warns(LastSweepWarning, match="format version 1"):
        assert old.posterior.num_summed == 1
    assert "later sweeps" in old.resume(20).posterior.note


def test_unseen_documents_get_their_exact_posterior_mean(result):
    mean, words = pooled_estimate(result).means[0], ["en0_0", "en1_1", "en1_2", "en2_0"]
    phi = mean.word_probabilities(CORPUS.lookup("en", words))
    phi = phi / phi.max(axis=1, keepdims=True) + 0.3  # so that the topics compete
    states = np.array(list(np.ndindex((3,) * 4)))
    counts = np.eye(3)[states].sum(axis=1)
    joint = np.log(phi[range(4), states]).sum(1) + special.gammaln(counts + 0.2).sum(1)
    order = np.argsort(CORPUS.lookup("en", words))
    one = Fit(replace(fit_state(result), chains=fit_state(result).chains[:1]))
    pooled_estimate(one).means[0].word_probabilities = lambda _: phi[order]
    document = CORPUS.encode([{"lang": "en", "tokens": words}])
    found = [one.posterior.transform(document, num_sweeps=200, seed=seed)[0] for seed in range(40)]
    assert mean_errors(found, special.softmax(joint) @ counts / 4).max() < 4.5


def test_a_transformed_row_depends_on_no_other(result):
    rows = CORPUS.documents.iloc[:5]
    together = result.posterior.transform(rows)
    np.testing.assert_array_equal(result.posterior.transform(rows.iloc[3:4])[0], together[3])
    np.testing.assert_allclose(result.posterior.transform([{"lang": "de", "tokens": []}]), 1 / 3)


def test_intervals_cover_the_planted_shares():
    shape = Corpus(tiny.planted_documents(num_pairs=300, num_topics=12, length=25))
    model = PLTM(3, alpha=0.5, beta=0.05)
    documents, planted = simulate(model, shape)
    posterior = fit(model, Corpus(documents), num_sweeps=200).posterior
    theta = planted["theta"][shape.document_groups]
    theta = theta[:, (posterior.doc_topic().T @ theta).argmax(axis=1)]
    for level in (0.5, 0.9):
        lower, upper = posterior.interval("doc_topic", level)
        error = np.sqrt(level * (1 - level) / 600)  # 300 groups, with two free shares each
        assert abs(np.mean((lower <= theta) & (theta <= upper)) - level) < 4 * error


def test_an_interval_across_chains_holds_another_chain():
    estimates = np.random.default_rng(0).normal(size=(5, 4000))
    _, lower, upper = across_chains(estimates[:4], np.full((4, 4000), 1e-6), 0.05)
    covered = np.mean((lower < estimates[4]) & (estimates[4] < upper))
    assert abs(covered - 0.9) < 4 * np.sqrt(0.09 / 4000)


def test_coefficients_pool_the_chains(result):
    pooled, own = result.coefficients().sort_index(), result.posterior.matching
    by_chain = np.array([result.coefficients(chain=each).eta[own[each]] for each in range(4)])
    assert ((pooled.lower.values < by_chain) & (by_chain < pooled.upper.values)).mean() > 0.7


@pytest.mark.arviz
@pytest.mark.filterwarnings("ignore")
def test_arviz_takes_the_matched_draws(result):
    arviz, data = import_arviz(), result.rename({1: "sport"}).posterior.to_arviz()
    shares = data["posterior"]["topic_shares"]
    assert list(shares["topic"].values) == ["topic 0", "sport", "topic 2"]
    np.testing.assert_allclose(
        shares.mean(("chain", "draw")), result.posterior.topic_shares(), atol=0.02
    )
    eta = data["posterior"]["eta"].mean("draw").values
    assert (np.ptp(np.argsort(eta, axis=1), axis=0) == 0).all()
    assert "topic_shares[sport]" in arviz.summary(data).index
    assert data["log_likelihood"]["words"].shape[2] == len(CORPUS)
    loo = arviz.loo(data)
    per_token = (loo.elpd if hasattr(loo, "elpd") else loo.elpd_loo) / CORPUS.num_tokens
    assert -np.log(15) < per_token < -np.log(5)  # between no topics, and known topics
    arviz.plot_forest(data, var_names=["eta"], combined=True)


def test_topics_keep_their_numbers_when_another_chain_becomes_the_best(tmp_path):
    def subjects(result, chain=None):
        return [words[0][:3] for words in result.top_words(1, chain).en]

    first = fit(PLTM(3), CORPUS, num_sweeps=40).rename({1: "sport"})
    later = first
    while subjects(later, later.best_chain) == subjects(first):
        later = later.resume(1)
        assert later.num_sweeps < 200
    later.save(tmp_path / "fit")
    loaded = load(tmp_path / "fit")
    for each in (later, loaded, loaded.resume(200), loaded.rename({0: "x"}).resume(1)):
        assert each.reference_chain == first.best_chain and subjects(each) == subjects(first)
        assert each.topic_names[1] == "sport"
        np.testing.assert_allclose(each.doc_topic(), first.doc_topic(), atol=0.2)


def test_names_are_saved_and_follow_their_topics(result, tmp_path):
    result.rename({2: "sport", 0: "x"}).rename({"x": None}).save(tmp_path / "fit")
    named = load(tmp_path / "fit")
    assert named.topic_names == ["topic 0", "topic 1", "sport"] and "sport" in named.summary()
    assert result.topic_names[2] == "topic 2"
    planted = named.posterior.top_words(1).en[2][0][:3]
    tables = [named.top_words(1, chain) for chain in range(4)]
    resumed = named.resume(30, monitors=[lambda each: tables.append(each.top_words(1)) or {}])
    assert len(tables) == 4 + 3 * 4
    for table in [*tables, resumed.top_words(1)]:
        assert table.set_index("name").en["sport"][0][:3] == planted
    for wrong in ({3: "a"}, {"b": "a"}, {0: ""}, {0: "sport"}, {0: "topic 1"}, ["a"]):
        with pytest.raises(CrosstopicError):
            named.rename(wrong)


def test_other_rankings_pass_over_words_that_all_topics_have():
    lines = [
        "en: " + "the " * 40 + f"{own} " * 30 + f"{own}{own} " * 20 + f"rare{own}" for own in "abc"
    ]
    corpus = tiny.corpus(*lines)
    topics = from_assignments(LDA(3), corpus, np.repeat(range(3), 91))
    assert topics.top_words(1).en[0] == ["the"]
    for by in ("frex", "relevance", "lift"):
        assert topics.posterior.top_words(1, by=by).en[1] == ["b"]
        assert sorted(topics.top_words(6, by=by).en[1]) == ["b", "bb", "rareb", "the"]
    assert topics.top_words(1, by="relevance", weight=1).en[0] == ["the"]
    for wrong in ({"by": "luck"}, {"weight": 0.5}, {"by": "frex", "weight": 2}):
        with pytest.raises(CrosstopicError):
            topics.top_words(**wrong)


def test_a_run_stops_once_it_has_settled(tmp_path):
    settled = fit(PLTM(3), CORPUS, num_sweeps=5000, until="settled", checkpoint=tmp_path / "fit")
    assert 200 <= settled.num_sweeps == load(tmp_path / "fit").planned_sweeps < 5000
    fixed = fit(PLTM(3), CORPUS, num_sweeps=settled.num_sweeps)
    np.testing.assert_array_equal(settled.assignments, fixed.assignments)
    with pytest.warns(CrosstopicWarning, match="not been shown to settle within 60"):
        assert fit(PLTM(3), CORPUS, num_sweeps=60, until="settled").num_sweeps == 60


def test_monitors_may_return_arrays(tmp_path):
    def shares(one):
        return {"shares": one.doc_topic()[:2]}

    fit(PLTM(3), CORPUS, num_sweeps=20, num_chains=1, monitors=shares).save(tmp_path / "fit")
    saved = load(tmp_path / "fit")
    np.testing.assert_array_equal(saved.trace["shares"][0, -1], saved.doc_topic()[:2].astype("f4"))
    with pytest.raises(CrosstopicError, match="had"):
        saved.resume(10, monitors=lambda one: {"shares": 1.0})
