import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

from crosstopic.analysis import effects, plot_effects, plot_prevalence, prevalence
from crosstopic.analysis.covariates import unmixing
from crosstopic.analysis.covariates.estimates import formula_design, terms_in_words
from crosstopic.analysis.covariates.unmixing import unbiased_shares
from crosstopic.corpus import Corpus, CrosstopicError, CrosstopicWarning
from crosstopic.inference import fit
from crosstopic.inference.internal import sweep_estimate
from crosstopic.models import LDA, PLTM

MEANS = np.array([[0.5, 0.3, 0.2], [0.3, 0.3, 0.4]])
# Half of each topic's tokens are words that all topics share.
PHI = np.hstack([np.kron(np.eye(3), np.full(8, 1 / 16)), np.full((3, 8), 1 / 16)])
OPTIONS = {"num_sweeps": 100, "num_chains": 2, "workers": 1}


def documents(seed, size=200):
    generator = np.random.default_rng(seed)
    parties = generator.integers(2, size=size)
    words = (generator.choice(32, 30, p=generator.dirichlet(MEANS[n]) @ PHI) for n in parties)
    columns = {"party": np.array(["a", "$b^$"])[parties], "noise": generator.normal(size=size)}
    tokens = [[str(word) for word in own] for own in words]
    return pd.DataFrame({"lang": "en", "link": range(size), "tokens": tokens, **columns})


def planted_order(result):
    words = np.array(result.corpus.vocabulary["en"], int)
    return (PHI[:, words] @ result.posterior.topic_word("en").T).argmax(axis=1)


@pytest.fixture(scope="module")
def result():
    return fit(LDA(3, alpha=1 / 3, beta=0.1), Corpus(documents(0)), **OPTIONS)


@pytest.mark.parametrize("formula", [None, "party + noise"])
def test_intervals_hold_planted_effects_and_flag_noise_as_often_as_they_claim(formula):
    truths = {"party[T.a]": MEANS[0] - MEANS[1], "noise": np.zeros(3)}
    errors = []
    for seed in range(12):
        model = LDA(3, alpha=1 / 3, beta=0.1, prevalence=formula)
        result = fit(model, Corpus(documents(seed)), seed=seed, **OPTIONS)
        table = effects(result, "party + noise").set_index(["term", "topic"])
        for term, truth in truths.items():
            own = table.loc[term].loc[planted_order(result)]
            errors.append((own.estimate - truth) / (own.upper - own.lower) * 2 * 1.645)
    # Three shares sum to one, so each term has two free errors.
    limits = stats.chi2.ppf([1e-3, 1 - 1e-3], 48) / 48
    assert limits[0] < np.mean(np.square(errors)) < limits[1]


def test_the_series_for_many_topics_agrees_with_the_decomposition(result, monkeypatch):
    view = sweep_estimate(result)
    frequencies = np.random.default_rng(0).dirichlet(np.ones(view.word_topic_counts.shape[0]), 5)
    exact = unbiased_shares(frequencies, view)
    monkeypatch.setattr(unmixing, "_FEW_TOPICS", 0)
    monkeypatch.setattr(unmixing, "_MOST_DECOMPOSED", 0)
    found = unbiased_shares(frequencies, view)
    assert 0 < np.abs(found - exact).max() < 0.002
    np.testing.assert_allclose(found.sum(axis=1), 1, atol=1e-5)


def test_shares_are_unbiased_given_the_topics(result):
    view = sweep_estimate(result)
    counts, theta = view.word_topic_counts.toarray(), np.array([[1, 0, 0], [0.2, 0.3, 0.5]])
    np.testing.assert_allclose(
        unbiased_shares(theta @ (counts / counts.sum(axis=0)).T, view), theta, atol=1e-9
    )


def test_a_count_with_many_zeros_gets_a_curve():
    counts = np.maximum(np.arange(200) - 80, 0)
    result = fit(LDA(2), Corpus(documents(0).assign(likes=counts)), num_sweeps=20, num_chains=1)
    curve = prevalence(result, "likes").query("topic == 0")
    assert curve["likes"].iloc[[0, -1]].tolist() == [0, 119] and curve["share"].nunique() == 100


def test_translations_count_once(result):
    english = documents(0)
    both = Corpus(pd.concat([english, english.assign(lang="de")], ignore_index=True))
    widths = []
    for each in (result, fit(PLTM(3, alpha=1 / 3, beta=0.1), both, **OPTIONS)):
        table = effects(each, "party").query("term != 'Intercept'").iloc[planted_order(each)]
        widths.append((table.upper - table.lower).to_numpy())
    assert (widths[1] > 0.8 * widths[0]).all()


def test_shares_by_group_differ_by_the_effect_and_sum_to_one(result):
    shares = prevalence(result, "party").pivot(index="topic", columns="party", values="share")
    effect = effects(result, "party").query("term != 'Intercept'").estimate
    np.testing.assert_allclose(shares["a"] - shares["$b^$"], effect)
    np.testing.assert_allclose(shares.sum(), 1)
    trend = prevalence(result, ["noise", "party"])
    assert ((trend.lower <= trend.share) & (trend.share <= trend.upper)).all()


def test_terms_are_spelled_out_with_what_they_are_compared_with(result):
    terms = terms_in_words(formula_design(result, "party * noise"))
    assert terms["party[T.a]:noise"] == "party a vs $b^$:noise" and terms["noise"] == "noise"


def test_plots_keep_text_as_text_and_mark_disagreement(result):
    table = effects(result.rename({0: "$x^$"}), "party + noise")
    table.loc[1, "chains_agreeing"] = 0.5
    for plot, arguments in (
        (plot_prevalence, (result, "party")),
        (plot_prevalence, (result, ["noise", "party"])),
        (plot_effects, (table,)),
    ):
        ax = plot(*arguments, ax=Figure().add_subplot())
        ax.figure.draw_without_rendering()
    assert "the chains disagree" in [each.get_text() for each in ax.get_legend().get_texts()]


def test_each_term_is_drawn_in_its_own_unit_however_small(dated):
    table = effects(dated, "party * date + noise")
    assert set(table.attrs["units"].values()) == {
        "points", "points per year", "points per unit of noise"
    }  # fmt: skip
    many = pd.concat(table.assign(topic=table.topic + 3 * n) for n in range(10))
    many["estimate"] *= np.where(many.term == "noise", 1e-6, 1)
    ax = plot_effects(many, ax=Figure().add_subplot())
    names = [each.get_text() for each in ax.get_yticklabels()]
    assert names.index("noise\n(percentage points per unit of noise)") % 4 == 3


def test_no_curve_crosses_values_without_documents(dated):
    table = prevalence(dated, "digits").assign(digits=np.resize([*range(9), *range(10, 21)], 60))
    ax = plot_prevalence(table, topics=[0], ax=Figure().add_subplot())
    assert [tuple(line.get_xdata()[[0, -1]]) for line in ax.lines] == [(0, 8), (10, 20)]
    ax = plot_prevalence(table.assign(chains_agreeing=0.5), ax=Figure().add_subplot())
    assert all(each.get_text().endswith("†") for each in ax.get_legend().get_texts())


def test_columns_may_be_named_like_the_tables_and_written_in_any_way():
    days = pd.date_range("2020-01-01", periods=200, freq="5D", tz="Europe/Berlin")
    axes = {
        "time": days.map(pd.Timestamp.isoformat),  # summer time changes the offset
        "quarter": days.tz_localize(None).to_period("Q"),
        "price": [f"{n},5" for n in range(200)],
    }
    frame = documents(0).rename(columns={"party": "name", "noise": "topic"}).assign(**axes)
    result = fit(LDA(3), Corpus(frame), **OPTIONS).rename({0: "sport"})
    table = prevalence(result, ["name", "topic"])
    assert list(table)[:4] == ["topic", "name", "name_own", "topic_own"]
    assert set(table.name_own) == set(frame.name) and table.name[0] == "sport"
    for name in axes:
        assert plot_prevalence(result, name, ax=Figure().add_subplot()).get_xlabel() == name
    assert "Intercept" in plot_effects(result, "1", ax=Figure().add_subplot()).get_xlabel()


@pytest.fixture(scope="module")
def dated():
    frame, months = documents(0), pd.period_range("2019-01", periods=20, freq="M").repeat(10)
    frame["digits"], frame["date"] = months.strftime("%Y%m").astype(int), months.start_time
    frame["named"], frame["side"] = months.strftime("%b %Y"), frame["party"].where(frame.index > 2)
    frame["children"] = np.resize(["1", "2", "3+"], len(frame))
    return fit(LDA(3, alpha=1 / 3, beta=0.1), Corpus(frame), **OPTIONS)


def test_numbers_with_a_word_among_them_can_be_categories(dated):
    with pytest.raises(CrosstopicError, match=r"'3\+' is not a finite number.*C\(\)"):
        effects(dated, "children")
    assert effects(dated, "C(children)").term[2] == "C(children)[T.3+]"


def test_a_main_effect_holds_where_the_data_lie(dated):
    alone = effects(dated, "party").query("term == 'party[T.a]'").estimate
    for formula in ("party * date", "party * bs(date, df=3)", "party * I(noise + 1000)"):
        table = effects(dated, formula)
        np.testing.assert_allclose(table.query("term == 'party[T.a]'").estimate, alone, atol=0.02)
        assert table.query("term == 'Intercept'").estimate.between(0, 1).all()
    np.testing.assert_allclose(effects(dated, "digits").estimate, effects(dated, "date").estimate)


def test_a_table_and_a_plot_follow_the_calendar(dated):
    assert prevalence(dated, "named")["named"].tolist()[11:13] == ["Dec 2019", "Jan 2020"]
    assert prevalence(dated, "digits")["digits"].equals(prevalence(dated, "date")["date"])
    ax = plot_prevalence(dated, "named", ax=Figure().add_subplot())
    assert [each.get_text() for each in ax.get_xticklabels()][:2] == ["Jan 2019", "Apr 2019"]
    np.testing.assert_allclose(np.diff(ax.lines[0].get_xdata()), 1 / 12)


def test_documents_with_a_blank_are_left_out_and_counted(dated):
    with pytest.warns(CrosstopicWarning, match="3 of 200 documents .*'side' in 3"):
        shares, effect = prevalence(dated, "side"), effects(dated, "side")
    columns = {"side": dated.corpus.documents["side"].fillna("c")}
    filled = fit(LDA(3, alpha=1 / 3, beta=0.1), dated.corpus._with_columns(columns), **OPTIONS)
    np.testing.assert_allclose(shares.share, prevalence(filled, "side").query("side != 'c'").share)
    np.testing.assert_allclose(effect.estimate[1::2], np.diff(shares.share)[::2])
    with pytest.warns(CrosstopicWarning, match="of an average document"):
        result = fit(LDA(3, prevalence="side"), dated.corpus, num_sweeps=2, num_chains=1)
        assert np.isfinite(result.transform(dated.corpus.documents[:2])).all(axis=None)


@pytest.mark.parametrize(
    ("call", "argument", "message"),
    [
        (effects, None, "no prevalence formula"),
        (effects, "age", "'age'.*no such column"),
        (effects, "__import__('os')", "__import__"),
        (effects, "vote share", "backticks"),
        (effects, "lang", "constant|one level"),
        (prevalence, "id", "looks like an id"),
        (prevalence, [], "one or more"),
    ],
)
def test_mistakes(result, call, argument, message):
    with pytest.raises(CrosstopicError, match=message):
        call(result, argument)
