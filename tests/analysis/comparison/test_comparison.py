import html
import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
from browser import browser
from matplotlib.figure import Figure

from crosstopic.analysis import (
    LeakageWarning,
    Measure,
    adaptation,
    coherence,
    compare,
    comparison_report,
    cvl_monitor,
    plot_comparison,
    retrieval,
    transfer,
)
from crosstopic.analysis.comparison import grid
from crosstopic.analysis.measures.ties import in_forest
from crosstopic.analysis.measures.word_pairs import given_pairs
from crosstopic.analysis.reports import comparison_page
from crosstopic.analysis.reports.contents import take_measures
from crosstopic.analysis.reports.findings import findings
from crosstopic.analysis.verdicts.grades import GRADES
from crosstopic.corpus import Corpus, CrosstopicError, Lexicon, sample_documents, sample_lexicon
from crosstopic.inference import fit, load
from crosstopic.inference.internal import fit_with
from crosstopic.models import LDA, MLSLDA, PLTM, TreePLTM, WordTransfer

DOCUMENTS = sample_documents(["en", "de"])
TRAIN, REFERENCE, TEST = (
    DOCUMENTS[DOCUMENTS.split == name] for name in ("train", "reference", "test")
)
LEXICON = sample_lexicon()
PRIORS = {"alpha": 0.5, "beta": 0.05}
OPTIONS = {"num_sweeps": 100, "num_chains": 3}
QUICK = {"num_sweeps": 10, "num_chains": 1}
MODELS = {
    "none": LDA(8, **PRIORS),
    "one topic": PLTM(1),
    "<b>$x$": PLTM(8, **PRIORS),
    "words": WordTransfer(8, LEXICON, **PRIORS),
    "rated": MLSLDA(10, LEXICON, **PRIORS),
    "broken": lambda _: LDA(0),
}

pytestmark = pytest.mark.filterwarnings("ignore::crosstopic.analysis.ConvergenceWarning")


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("store")


@pytest.fixture(scope="module")
def table(store):
    return compare(MODELS, DOCUMENTS, store=store, **OPTIONS)


@pytest.fixture(scope="module")
def curve():
    models = {"links": PLTM(8, **PRIORS)}
    return compare(models, DOCUMENTS, links=[91, 8], num_sweeps=60, num_chains=1)


@pytest.fixture
def seen(monkeypatch):
    """The model and the corpus of each fit that is started."""
    calls = []

    def noted(model, corpus, options):
        calls.append((model, corpus))
        return fit_with(model, corpus, options)

    monkeypatch.setattr(grid, "fit_with", noted)
    return calls


def test_the_figures_are_those_of_the_plain_functions(table, store):
    assert list(table.index) == list(MODELS)
    result, row = fit(MODELS["<b>$x$"], Corpus(TRAIN), **OPTIONS), table.loc["<b>$x$"]
    each, second = (
        compare({"one": MODELS["<b>$x$"]}, DOCUMENTS, store=store, chain=chain, **OPTIONS).iloc[0]
        for chain in ("each", 1)
    )

    def score(chain, **options):
        if chain == "posterior":
            return result.posterior.score(TEST, **options)
        return result.score(TEST, chain=chain, **options)

    measures = {
        "cvl": lambda **at: transfer(result, table.attrs["pairs"], **at).cvl.mean(),
        "cnpmi": lambda **at: coherence(result, REFERENCE, **at).cnpmi.mean(),
        "heldout": score,
        "heldout_crosslingual": partial(score, crosslingual=True),
        "retrieval": lambda **at: retrieval(result, TEST, **at),
        "target_risk": lambda **at: adaptation(result, TEST, **at).target_risk,
    }
    for name, measure in measures.items():
        values = [measure(chain=chain) for chain in range(3)]
        whole = np.mean(values) if name in ("cvl", "cnpmi") else measure(chain="posterior")
        assert row[name] == pytest.approx(whole)
        if name != "cvl":  # its pairs come from the other models' lexicons
            assert (each[name], second[name]) == pytest.approx((np.mean(values), values[1]))
        assert row[f"{name}_sd"] == pytest.approx(np.std(values, ddof=1), abs=1e-12)
        assert row[f"{name}_low"] <= row[name] <= row[f"{name}_high"]
    assert 0 <= table.retrieval_low.min() < table.retrieval_high.max() <= 1
    assert list(table.mse.dropna().index) == ["rated"]
    german = TEST[TEST.lang == "de"]
    errors = load(*table.attrs["files"]["rated"]).predict(german) - german.response
    assert table.mse["rated"] == pytest.approx((errors**2).mean())
    assert row.stability == result.posterior.stability.mean() and np.isnan(row.stability_low)
    assert "use choose_topics" in table.attrs["advice"][-1]
    assert list(table.level[:5]) == ["none", "document", "document", "word", "both"]
    assert list(table.transfer[["none", "<b>$x$"]]) == ["no transfer", "transfer"]
    assert set(table.verdict[:5]) <= {"climbing", "settled", "mixed"}


def test_the_grade_is_that_of_a_report_on_the_same_evidence(table):
    evidence = {"test": TEST, "reference": REFERENCE}
    for name in ("none", "one topic", "words"):
        found = take_measures(load(*table.attrs["files"][name]), **evidence)
        assert table.grade[name] == findings(found)[0].grade
    assert list(table.grade[:2]) == ["none", "none"] and table.grade["words"] in GRADES[2:]


def test_a_failure_stays_in_its_row(table):
    assert table.error["broken"].startswith("num_topics must be")
    assert (table.error.drop("broken") == "").all()
    assert table.retrieval.drop("broken").notna().all()


def test_a_second_call_samples_nothing(table, store, seen):
    again = compare({"words": MODELS["words"]}, DOCUMENTS, store=store, **OPTIONS)
    assert seen == []
    again = again.drop(columns=["conclusion", "advice"])
    pd.testing.assert_frame_equal(again, table.loc[["words"], again.columns])


def test_the_lowest_cvl_does_not_win(table, store):
    assert table.cvl.idxmin() == "one topic"
    three = {name: MODELS[name] for name in ("none", "one topic", "<b>$x$")}
    about = compare(three, DOCUMENTS, store=store, **OPTIONS).attrs
    assert (about["best"], about["best_level"]) == ("<b>$x$", "document")
    assert "occur together in held-out links" in about["notes"][1]
    del three["<b>$x$"]
    about = compare(three, DOCUMENTS, store=store, **OPTIONS).attrs
    assert about["best"] is None
    assert "No variant shows transfer" in about["conclusion"]


def test_no_forest_holds_an_evaluation_pair(table, store):
    fits = [load(path) for path in store.glob("*.fit")]
    forests = [each for each in fits if not each.forest.is_flat]
    assert len(forests) == 2
    assert len(table.attrs["pairs"]) >= 20
    for each in forests:
        words = given_pairs(each.corpus, table.attrs["pairs"], ("en", "de")).words
        assert not in_forest(each.forest, words).any()


@pytest.mark.usefixtures("untuned")
def test_given_pairs_are_withheld_and_identical_strings_left_out(seen):
    pairs = [("river", "Fluss"), ("computer", "Computer")]
    table = compare([TreePLTM(4, LEXICON)], DOCUMENTS, pairs=pairs, **QUICK)
    assert (list(table.index), table.attrs["pairs"]) == (["TreePLTM"], [["river", "fluss"]])
    assert "less 1 that" in table.attrs["notes"][1]
    assert not seen[0][0].lexicon.translations("river", "en", "de")


def test_more_links_retrieve_more(curve):
    assert list(curve.index) == [("links", 8), ("links", 91)]
    few, many = curve.to_dict("records")
    assert few["retrieval"] < many["retrieval_low"]
    assert few["heldout"] < many["heldout"]
    assert curve.retrieval_linked_only.notna().tolist() == [True, False]
    assert any("From links=8 to 91" in sentence for sentence in curve.attrs["advice"])


@pytest.mark.usefixtures("untuned")
def test_own_measures_see_what_monitors_and_keep_record(tmp_path, seen):
    last = Measure(
        "last <cvl>", lambda trial: trial.result.trace.cvl.item(-1), higher_is_better=False
    )
    options = {"monitors": [cvl_monitor()], "keep": "assignments", "store": tmp_path, **QUICK}
    table, again = (compare([PLTM(4)], TRAIN, measures=last, **options) for _ in range(2))
    assert len(seen) == 1
    pd.testing.assert_frame_equal(table, again)
    trace = load(*table.attrs["files"]["PLTM"]).trace
    assert table["last <cvl>"].item() == trace.cvl.item(-1)
    assert trace.assignments.shape[:2] == (1, 10)
    table.to_csv(tmp_path / "table.csv")
    table = pd.read_csv(tmp_path / "table.csv")
    ax = plot_comparison(table, "last <cvl>", ax=Figure().add_subplot())
    assert ax.get_xlabel() == "last <cvl> (lower is better)"
    assert "last &lt;cvl&gt;\xa0↓" in comparison_report(table, tmp_path / "page.html").read_text(
        "utf-8"
    )


@pytest.mark.filterwarnings("ignore:low coverage")
@pytest.mark.usefixtures("untuned")
def test_shares_of_a_lexicon_are_nested_and_other_models_are_fitted_once(seen):
    models = {"none": LDA(4), "words": WordTransfer(4, LEXICON)}
    table = compare(models, DOCUMENTS, lexicon_share=[0.25, 0.5], subsets=2, **QUICK)
    assert table.index.names == ["model", "lexicon_share"]
    assert [type(model) for model, _ in seen] == [LDA] + [WordTransfer] * 4
    small, other, large, _ = ({str(each) for each in m.lexicon.concepts} for m, _ in seen[1:])
    assert small < large
    assert small != other
    assert len(large) == pytest.approx(len(LEXICON) / 2, abs=1)


@pytest.mark.usefixtures("untuned")
def test_folds_and_options_reach_the_fits(seen):
    table = compare([PLTM(4)], DOCUMENTS, folds=2, stop_words=None, source="de", **QUICK)
    first, second = (set(corpus.documents.id) for _, corpus in seen)
    assert first | second == set(TRAIN.id) | set(TEST.id)
    assert not first & second
    assert "and" in seen[0][1].vocabulary["en"]
    assert (table.attrs["source"], table.attrs["target"]) == ("de", "en")
    assert "other folds" not in table.attrs["notes"][1]
    table = compare([PLTM(4, alpha=100)], TRAIN, folds=2, **QUICK)
    assert "Check the priors: α sums to 400" in " ".join(table.attrs["notes"])
    assert "other folds train on those links" in table.attrs["notes"][1]


@pytest.mark.usefixtures("untuned")
def test_columns_appear_only_where_the_data_allows():
    bare = DOCUMENTS[["lang", "text"]]
    table = compare({"a": LDA(4), "b": WordTransfer(4, LEXICON), "c": PLTM(4)}, bare, **QUICK)
    assert {"cvl", "heldout", "language_accuracy"} <= set(table)
    assert not {"retrieval", "cnpmi", "target_risk", "mse", "heldout_crosslingual"} & set(table)
    assert "needs linked documents" in table.error["c"]
    assert table.attrs["best"] == "b" and "its similarity is" in table.attrs["conclusion"]


@pytest.mark.usefixtures("untuned")
def test_a_useless_lexicon_fails_only_its_own_model():
    useless = Lexicon.from_concepts([{"en": ["xx"], "de": ["yy"]}])
    table = compare([WordTransfer(4, useless), PLTM(4)], DOCUMENTS, **QUICK)
    assert "shares no word" in table.error["WordTransfer"]
    assert table.cvl["PLTM"] > 0


def test_one_test_link_names_no_winner():
    one_link = TEST.link == TEST.link[TEST.lang == "de"].dropna().iloc[0]
    test = TEST.assign(link=TEST.link.where(one_link)).drop(columns="label")
    table = compare([LDA(8), PLTM(8)], TRAIN, test=test, margin=0, **QUICK)
    assert table.attrs["best"] is None
    assert "at least 5 test documents or links" in table.attrs["conclusion"]
    assert table.heldout_crosslingual_low.isna().all()
    assert (table.heldout_low < table.heldout).all()


@pytest.mark.usefixtures("untuned")
def test_test_documents_that_a_model_has_seen_are_a_warning():
    tokens = TRAIN.assign(tokens=TRAIN.text.str.split()).drop(columns="text")
    with pytest.warns(LeakageWarning, match="40 of 40 test documents are in the training set"):
        compare([PLTM(4)], tokens, test=tokens.sort_values("link").head(40), **QUICK)
    copies = pd.concat([TRAIN, TRAIN.assign(id=TRAIN.id + "+", link=TRAIN.link + "+")])
    with pytest.warns(LeakageWarning, match="test documents are in the training set"):
        compare([PLTM(4)], copies, **QUICK)
    earlier = fit(PLTM(4), Corpus(DOCUMENTS), **QUICK)
    with pytest.warns(LeakageWarning, match="test documents are in the corpus of init"):
        compare([PLTM(4)], DOCUMENTS, init=earlier, **QUICK)


@pytest.mark.filterwarnings("ignore::crosstopic.corpus.errors.CrosstopicWarning")
@pytest.mark.parametrize("min_df", [{"fr": 2}, 8])
@pytest.mark.usefixtures("untuned")
def test_the_fit_on_linked_documents_alone_sinks_nothing(min_df):
    kept = TRAIN.link.isin(TRAIN.link[TRAIN.lang == "de"].dropna().head(3))
    french = TRAIN[TRAIN.lang == "en"].assign(lang="fr", link=None)
    train = pd.concat([TRAIN.assign(link=TRAIN.link.where(kept)), french])
    table = compare([PLTM(4)], train, test=TEST, min_df=min_df, **QUICK)
    assert table.error["PLTM"] == ""
    failed = any("linked documents alone failed" in note for note in table.attrs["notes"])
    assert failed == (min_df == 8) == ("retrieval_linked_only" not in table)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": {}}, "nothing to compare"),
        ({"models": PLTM(4)}, "must be a mapping"),
        ({"models": [PLTM(4), PLTM(5)]}, "two models are called PLTM"),
        ({"documents": DOCUMENTS[DOCUMENTS.lang == "en"]}, "two languages"),
        ({"test": TEST[TEST.lang == "en"]}, "no test document is in 'de'"),
        ({"target": "fr"}, "no language 'fr'"),
        ({"links": [10, 0]}, "links must be a whole number"),
        ({"links": []}, "links is empty"),
        ({"links": 500}, "have 91 en-de links"),
        ({"lexicon_share": 0.5}, "needs a model with a lexicon"),
        ({"lexicon_share": 2}, "from 0 to 1"),
        ({"pairs": [("river", "nowhere")]}, "'nowhere' is not among"),
        ({"folds": 0}, "folds must be"),
        ({"subsets": 2}, "only with links or lexicon_share"),
        ({"margin": -1}, "margin must be"),
        ({"chain": 4}, "no chain 4"),
        ({"until": "settled"}, "until does not apply"),
        ({"num_chains": 0}, "num_chains must be"),
        ({"init": "best"}, "init must be"),
        ({"sweeps": 5}, "no option 'sweeps'"),
        ({"checkpoint": __file__}, "folder"),
        ({"monitors": [1]}, "a monitor must be"),
        ({"keep": "all"}, "keep takes"),
        ({"measures": [len]}, "a measure is a Measure"),
        ({"measures": Measure("cvl_sd", len)}, "another use for the name"),
        ({"executor": "tcp://127.0.0.1:1"}, "executor must be"),
    ],
)
def test_a_mistake_is_refused_before_any_fit(options, message, seen):
    with pytest.raises(CrosstopicError, match=message):
        compare(**{"models": [PLTM(4)], "documents": DOCUMENTS} | options)
    assert seen == []


def test_plots_show_the_table(table, curve):
    ax = plot_comparison(table, "cvl", ax=Figure().add_subplot())
    assert [label.get_text() for label in ax.get_yticklabels()] == list(MODELS)
    np.testing.assert_array_equal([line.get_xdata()[0] for line in ax.lines[1::2]], table.cvl)
    (line,) = plot_comparison(curve, ax=Figure().add_subplot()).lines
    np.testing.assert_array_equal(line.get_xydata().T, [[8, 91], curve.retrieval])
    with pytest.raises(CrosstopicError, match="has no 'mse'"):
        plot_comparison(curve, "mse")


def test_the_page_holds_the_results_as_text(table, tmp_path):
    page = comparison_report(table, tmp_path / "page.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;$x$" in page
    assert "<b>$x$" not in page
    assert "num_topics must be" in page
    assert f"{table.retrieval['words']:.3f}" in page
    assert page.count("<img") == 8
    with browser() as tab:
        for width in (390, 1366):
            tab.open(tmp_path / "page.html", width)
            assert tab.evaluate("document.documentElement.scrollWidth") == width
            assert not any(tab.each(".scroll", "e.scrollWidth - e.clientWidth"))
        assert tab.each("td[data-label=Transfer]") == list(table.grade.dropna())
        assert "Monolingual entropy" in tab.each("th button")  # without an arrow
        assert not [text for text in tab.each("th, #conclusion b, figcaption b") if "_" in text]
        tab.each("th button", "e.textContent.startsWith('Retrieval') && e.focus()")
        tab.press("Enter")
        shown = tab.each("td[data-label=Retrieval]", "+e.dataset.value")
        assert shown == sorted(table.retrieval.dropna(), reverse=True)
        tab.each("th button", "e.textContent == 'Language detection' && e.click()")
        shown = tab.each("td[data-label='Language detection']", "+e.dataset.value")
        assert shown == sorted(table.language_accuracy.dropna(), key=lambda own: abs(own - 0.5))
        assert set(tab.each("td[data-label=Sweeps]")) == {str(table.num_sweeps.iloc[0])}
        assert "(95% interval" in tab.each("#conclusion b")[0]


def test_joined_tables_keep_their_own_conclusions(table, tmp_path, monkeypatch):
    monkeypatch.setattr(comparison_page, "embed_figure", lambda *_: "data:,")
    other = compare({"broken": MODELS["broken"]}, DOCUMENTS)
    page = comparison_report(pd.concat([table, other]), tmp_path / "page.html").read_text("utf-8")
    [own] = comparison_page._about(table, comparison_page.measures_of(table))["conclusions"]
    assert "cannot be told apart" in own and own in html.unescape(page)
    assert "Every variant failed" in page and "no conclusion spans them" in page
    with pytest.raises(CrosstopicError, match="disagree on whether a higher cvl is better"):
        plot_comparison(table.assign(cvl_better=["higher", "lower"] * 3))


def test_a_page_can_show_nothing_but_failures(tmp_path):
    table = compare({"broken": MODELS["broken"]}, DOCUMENTS)
    page = comparison_report(table, tmp_path / "page.html").read_text(encoding="utf-8")
    assert "Every variant failed" in page


def test_importing_loads_no_heavy_library():
    code = (
        "import sys, crosstopic.analysis.experiments\n"
        "print(*{'matplotlib', 'arviz', 'sklearn', 'dask', 'distributed'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
