import warnings
from dataclasses import replace

import numpy as np
import pytest
import xarray
from numpyro import distributions
from scipy import signal

from crosstopic.analysis import ConvergenceWarning, convergence
from crosstopic.corpus import Corpus, read_documents, sample_documents, sample_lexicon
from crosstopic.corpus.errors import CrosstopicError
from crosstopic.inference import Fit, fit
from crosstopic.inference.arrays.chain import Sums
from crosstopic.inference.arrays.history import History
from crosstopic.inference.internal import drift, import_arviz, pooled_estimate
from crosstopic.inference.results.fit import fit_state
from crosstopic.models import MLSLDA, PLTM, SoftLink

pytestmark = pytest.mark.arviz

TINY = [
    {"lang": "en", "link": "a", "tokens": ["cat", "dog", "cat"]},
    {"lang": "de", "link": "a", "tokens": ["katze", "hund"]},
    {"lang": "en", "link": "b", "tokens": ["dog", "sun"]},
    {"lang": "de", "link": "b", "tokens": ["sonne", "sonne", "hund"]},
]


@pytest.fixture(scope="module")
def corpus():
    documents = sample_documents(languages=["en", "de"])
    return Corpus(documents[documents.split == "train"])


@pytest.fixture(scope="module")
def supervised(corpus):
    model = MLSLDA(6, alpha=distributions.Gamma(np.full(6, 2.0), 2.0))
    return fit(model, corpus, num_sweeps=40, num_chains=2, record_every=1)


@pytest.fixture(scope="module")
def plain(corpus):
    return fit(PLTM(4), corpus, num_sweeps=1, num_chains=4)


def with_trace(result, per_token, **monitored):
    """The same fit, as if it had recorded these (chain, draw) values every ten sweeps."""
    draws = 10 * np.arange(1, per_token.shape[1] + 1)
    history = History(draws, {"log_joint": per_token * result.corpus.num_tokens, **monitored})
    run = fit_state(result)
    chains = run.chains[: len(per_token)]
    return Fit(replace(run, chains=chains, history=history, num_sweeps=int(draws[-1])))


def noise(shape, correlation=0.0, seed=0):
    """Stationary autoregressions of unit variance."""
    shocks = np.random.default_rng(seed).normal(size=(shape[0], shape[1] + 200))
    return signal.lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], shocks)[:, 200:]


@pytest.mark.parametrize(("init", "alpha"), [("auto", None), ("random", 2.5)])
def test_twenty_sweeps_on_real_text_are_climbing(data_dir, init, alpha):
    folder = data_dir / "corpora" / "debian-descriptions"
    documents = read_documents(folder / "en.jsonl.gz", folder / "de.jsonl.gz")
    corpus = Corpus(documents[documents.split == "test"])
    found = convergence(
        fit(PLTM(20, alpha=alpha), corpus, num_sweeps=20, record_every=1, init=init)
    )
    assert found.verdict == "climbing"
    assert "Sample longer" in found.advice
    assert init == "auto" or found.trends.trending.all()


def test_a_tiny_corpus_run_long_is_mixed():
    found = convergence(fit(PLTM(2, alpha=1, beta=1), Corpus(TINY), num_sweeps=2000))
    assert type(found.verdict) is str
    assert found.verdict == "mixed"
    assert found.notes == ()


def test_one_topic_leaves_nothing_to_mix():
    found = convergence(fit(PLTM(1, alpha=1.0), Corpus(TINY), num_sweeps=200))
    assert found.verdict == "mixed"
    assert found.notes == ("log_joint is left out: it does not vary",)


def test_chains_that_differ_only_in_numbering_agree_fully(supervised):
    run, new_numbers = fit_state(supervised), np.array([2, 0, 1, 5, 3, 4])
    first, old_numbers = replace(run.chains[0], sums=Sums()), np.argsort(new_numbers)
    values = {k: v[old_numbers] if np.ndim(v) else v for k, v in first.values.items()}
    second = replace(first, topics=new_numbers[first.topics].astype(np.uint16), values=values)
    variables = {
        name: np.stack([own[0], own[0][:, old_numbers] if own.ndim == 3 else own[0]])
        for name, own in run.history.variables.items()
    }
    twins = Fit(replace(run, chains=(first, second), history=History(run.history.draws, variables)))
    found = convergence(twins)
    assert (found.agreement[["agreement", "lowest"]] == 1).all(axis=None)
    assert (found.agreement.eta_spread == 0).all()
    assert np.array_equal(new_numbers[found.matching[0]], found.matching[1])


def test_agreement_is_the_bhattacharyya_coefficient_over_all_languages(supervised):
    found, best = convergence(supervised), supervised.best_chain
    counts = [mean.word_topic_counts.toarray() for mean in pooled_estimate(supervised).means]
    shares = [each / each.sum(axis=0) for each in counts]
    for topic, match in enumerate(found.matching[1 - best]):
        ours, theirs = shares[best][:, topic], shares[1 - best][:, match]
        assert found.agreement.agreement[topic] == pytest.approx(np.sqrt(ours * theirs).sum())


def test_empty_topics_agree_with_each_other():
    run = fit_state(fit(PLTM(30), Corpus(TINY), num_sweeps=200, num_chains=2))
    last_sweeps = tuple(replace(chain, sums=Sums()) for chain in run.chains)
    found = convergence(Fit(replace(run, chains=last_sweeps)))
    assert np.isfinite(found.agreement).all(axis=None)
    assert (found.agreement.agreement == 1).sum() >= 20


def test_the_summary_is_arviz_on_the_second_half(supervised):
    found, late = convergence(supervised), supervised.trace.isel(draw=slice(20, None))
    assert set(found.summary.index) == {"log_joint", "alpha_sum", "sigma2"}
    expected = import_arviz().summary(late, var_names=["log_joint", "sigma2"], round_to="none")
    # ArviZ's lines differ in the quantiles of ess_tail, so ours has a test of its own.
    for column in found.summary.columns.drop("ess_tail"):
        ours = found.summary.loc[expected.index, column]
        np.testing.assert_allclose(ours, expected[column].astype(float), rtol=1e-9, err_msg=column)


def test_a_stationary_series_rarely_shows_a_trend():
    # Without the correction for autocorrelation, about a third of these would.
    alarms = [drift(values)[1] < 0.002 for values in noise((1000, 200), correlation=0.85)]
    assert np.mean(alarms) < 0.025


@pytest.mark.parametrize(
    ("rise", "levels", "verdict"),
    [
        (0.1, [0, 0, 0, 0], "climbing"),
        (-0.1, [0, 0, 0, 0], "climbing"),
        (0.01, [0, 0.01, 0.02, 0.03], "settled"),  # certain, but negligible
        (0, [0, 0, 0, 0.01], "settled"),
        (0, [0, 0, 0, 0], "mixed"),
    ],
)
def test_the_three_verdicts(plain, rise, levels, verdict):
    trace = 0.001 * noise((4, 400), 0.3) + rise * np.linspace(0, 2, 400) + np.c_[levels] - 7
    found = convergence(with_trace(plain, trace))
    assert found.verdict == verdict
    np.testing.assert_allclose(found.trends.drift, rise, atol=0.002)


def test_one_climbing_chain_is_enough(plain):
    trace = 0.001 * noise((4, 100))
    trace[2] += np.linspace(0, 0.1, 100)
    found = convergence(with_trace(plain, trace))
    assert found.verdict == "climbing"
    assert found.trends.trending.tolist() == [False, False, True, False]


def test_a_low_r_hat_from_few_draws_is_not_mixed(plain):
    found = convergence(with_trace(plain, np.tile(0.001 * np.sin(2 * np.arange(20)), (2, 1))))
    assert found.verdict == "settled"
    assert "effective draws" in found.advice


def test_other_monitors_do_not_decide_and_nothing_is_nan(plain):
    steady, apart = noise((4, 200)), noise((4, 200), seed=1) + np.c_[[0, 5, 10, 15]]
    sometimes, rarely = steady.copy(), np.full((4, 200), np.nan)
    sometimes[:, ::2], rarely[:, -1] = np.nan, 1
    monitored = {"own": apart, "sometimes": sometimes, "rarely": rarely}
    found = convergence(with_trace(plain, 0.001 * steady, **monitored))
    assert found.verdict == "mixed"
    assert found.summary.index.tolist() == ["log_joint", "own", "sometimes"]
    assert np.isfinite(found.summary).all(axis=None)
    assert [note.split()[0] for note in found.notes] == ["rarely"]


def test_only_the_cvl_of_fixed_pairs_compares_chains(plain):
    steady, apart = 0.001 * noise((4, 200)), noise((4, 200), seed=1) + np.c_[[0, 5, 10, 15]]
    of_top_words = convergence(with_trace(plain, steady, cvl=apart))
    assert of_top_words.verdict == "mixed"
    assert of_top_words.summary.index.tolist() == ["log_joint"]
    assert "fixed pairs" in of_top_words.notes[0]
    for name in ("fixed_cvl", "fixed_cvl_zh"):
        found = convergence(with_trace(plain, steady, **{name: apart}))
        assert (found.verdict, found.notes) == ("settled", ())
        assert f"for {name.replace('_', ' ')})" in found.advice


@pytest.mark.parametrize(("rise", "verdict"), [(0, "settled"), (0.2, "climbing")])
def test_one_chain_has_a_verdict_but_no_r_hat(plain, rise, verdict):
    with pytest.warns(ConvergenceWarning, match="at least two chains"):
        found = convergence(with_trace(plain, 0.001 * noise((1, 100)) + np.linspace(0, rise, 100)))
    assert found.verdict == verdict
    assert "r_hat" not in found.summary
    assert np.isfinite(found.summary).all(axis=None)
    assert found.agreement.empty


def test_too_few_draws_get_an_answer_or_a_warning(plain):
    found = convergence(plain)
    assert found.verdict == "climbing" and "record_every" in repr(found) and found.summary.empty
    with pytest.warns(ConvergenceWarning, match="only 8 draws"):
        found = convergence(with_trace(plain, 0.001 * noise((4, 8))))
    assert found.verdict == "climbing"
    assert np.isfinite(found.summary).all(axis=None)
    with pytest.raises(CrosstopicError, match="a Fit"):
        convergence(plain.trace)


def test_r_hat_does_not_apply_to_soft_links(corpus):
    model = SoftLink(4, sample_lexicon(), source_sweeps=50)
    found = convergence(fit(model, corpus, num_sweeps=200, num_chains=2))
    assert found.verdict != "mixed"
    assert "r_hat" not in found.summary
    assert "R-hat does not apply" in found.notes[-1]
    assert len(found.agreement) == 4


def test_the_trace_works_in_arviz(supervised):
    import matplotlib

    matplotlib.use("agg")
    arviz, trace = import_arviz(), supervised.trace
    for diagnostic in (arviz.rhat, arviz.ess, arviz.mcse):
        found = diagnostic(trace)
        assert found["eta"].shape == (6,)
        assert np.isfinite(found["log_joint"])
    assert len(arviz.summary(trace)) == 2 + 2 * 6
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        arviz.plot_trace(trace, var_names=["log_joint"])
    assert any(axes.lines for axes in matplotlib.pyplot.gcf().axes)
    matplotlib.pyplot.close("all")


def test_the_trace_saves_as_netcdf(corpus, tmp_path):
    result = fit(MLSLDA(3), corpus, num_sweeps=20, num_chains=2, keep=["assignments"])
    result.trace.to_netcdf(tmp_path / "trace.nc")
    xarray.testing.assert_identical(xarray.load_dataset(tmp_path / "trace.nc"), result.trace)
    result.trace.to_netcdf(tmp_path / "grouped.nc", group="posterior")
    posterior = import_arviz().from_netcdf(tmp_path / "grouped.nc").posterior
    np.testing.assert_array_equal(posterior["eta"], result.trace["eta"])


def test_a_notebook_shows_the_verdict_as_text(plain):
    found = convergence(with_trace(plain, 0.001 * noise((4, 400)), **{"<b>": noise((4, 400))}))
    assert repr(found).startswith("mixed: ")
    assert "&lt;b&gt;" in found._repr_html_()


def test_ess_tail_is_that_of_the_5_and_95_percent_quantiles_in_every_arviz(plain):
    draws = signal.lfilter([1], [1, -0.8], np.random.default_rng(0).normal(size=(4, 200)))
    late = draws[:, 100:]
    below = xarray.Dataset(
        {str(q): (("chain", "draw"), 1.0 * (late <= np.quantile(late, q))) for q in (0.05, 0.95)}
    )
    sizes = import_arviz().ess(below, method="mean")
    with warnings.catch_warnings(action="ignore"):
        summary = convergence(with_trace(plain, draws)).summary
    assert summary["ess_tail"].iloc[0] == pytest.approx(min(float(sizes[q]) for q in below))
