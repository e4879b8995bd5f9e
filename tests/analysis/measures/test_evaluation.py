import numpy as np
import pandas as pd
import pytest
from scipy import stats

from crosstopic.analysis import Measure, evaluate, retrieval, topic_quality, transfer
from crosstopic.corpus import Corpus, CrosstopicError, sample_documents
from crosstopic.inference import fit
from crosstopic.models import LDA, MLSLDA

DOCUMENTS = sample_documents(["en", "de", "ru"])
TRAIN, TEST = (DOCUMENTS[DOCUMENTS.split == name] for name in ("train", "test"))
QUALITY = ["coherence", "exclusivity"]
GERMAN = TEST[TEST.lang == "de"]


@pytest.fixture(scope="module")
def result():
    return fit(MLSLDA(4), Corpus(TRAIN), num_sweeps=10, num_chains=2)


def test_the_standard_measures_are_those_that_the_data_allows(result):
    bare = evaluate(result)
    of_pairs = ["cvl", "error_term", "crosslingual_entropy", "monolingual_entropy"]
    assert list(bare.table.index) == [*of_pairs, *QUALITY, "stability", "diversity", "segregation"]
    assert bare["cvl"] == transfer(result).cvl.mean()
    assert bare["coherence"] == topic_quality(result).query("lang != 'ru'").npmi.mean()
    assert bare["stability"] == result.posterior.stability.mean()
    assert bare.notes == []
    few = evaluate(result, test=TEST[TEST.link.isin(GERMAN.link[:3])])
    assert {"retrieval", "mse"} <= set(few.table.index)
    assert "no language_accuracy or target_risk: too few test documents" in repr(few)


def test_a_third_language_changes_no_figure(result):
    names = ["retrieval", "heldout_crosslingual"]
    found = evaluate(result, names, test=result.corpus.encode(TEST), target="ru")
    two = TEST[TEST.lang != "de"]
    assert found["retrieval"] == retrieval(result, two, target="ru", chain="posterior")
    assert found["heldout_crosslingual"] == pytest.approx(
        result.posterior.score(two, crosslingual=True)
    )
    assert found.table.baseline["retrieval"] == 1 / (two.lang == "ru").sum()


def test_the_rating_error_is_that_of_predict(result):
    def errors(**chain):
        return (result.predict(GERMAN, **chain) - GERMAN.response) ** 2

    whole = evaluate(result, "mse", test=GERMAN).table.loc["mse"]
    assert whole.value == pytest.approx(errors().mean())
    assert (whole.low, whole.high) == pytest.approx(
        np.maximum(stats.ttest_1samp(errors(), 0).confidence_interval(), 0)
    )
    assert whole.baseline == pytest.approx(((GERMAN.response - TRAIN.response.mean()) ** 2).mean())
    each = evaluate(result, "mse", test=TEST, chain="each").by_chain.mse
    assert each.tolist() == pytest.approx([errors(chain=chain).mean() for chain in (0, 1)])


def test_a_fit_that_knows_fewer_words_gains_nothing_by_it():
    documents = [{"lang": lang, "tokens": ["a"] * 4} for lang in ("en", "de")]
    test = [{"lang": lang, "tokens": ["a", "b", "a", "c"]} for lang in ("en", "de")]
    small = fit(LDA(1), Corpus(documents), num_sweeps=1, num_chains=1)
    found = evaluate(small, "heldout", test=test, vocabulary=Corpus(test))
    # Half of the tokens are new, and two words share that half.
    assert found["heldout"] == pytest.approx(np.log([1 / 2, 1 / 4]).mean())


def test_a_fit_of_one_language_has_the_measures_that_need_no_other():
    english = fit(LDA(2), Corpus(TRAIN[TRAIN.lang == "en"]), num_sweeps=1, num_chains=1)
    found = evaluate(english, test=TEST)
    assert list(found.table.index) == [*QUALITY, "diversity", "heldout"]
    assert found["heldout"] == pytest.approx(english.posterior.score(TEST[TEST.lang == "en"]))
    assert "needs two languages" in found.notes[0]


def test_an_extra_measure_says_what_it_lacks(result):
    own = Measure("own", lambda trial: 1.0, needs=("reference",))
    assert evaluate(result, [], extra=own).notes == [
        "There is no own: own needs reference documents."
    ]


@pytest.mark.parametrize(
    ("measures", "message"),
    [
        ("recall", "one of cvl, "),
        (len, "a measure is a Measure"),
        ("cnpmi", "cnpmi needs reference documents"),
        (Measure("cvl", len), "two measures are called cvl"),
        ([Measure("own", len), Measure("own", abs)], "two measures are called own"),
        (Measure("own", lambda trial: pd.Series([1])), "must return a number"),
        (Measure("own", lambda trial: trial.mean([1.0])), "but has 1 for"),
    ],
)
def test_a_mistake_is_named(result, measures, message):
    with pytest.raises(CrosstopicError, match=message):
        evaluate(result, measures, test=TEST)


def test_a_measure_checks_its_definition():
    with pytest.raises(CrosstopicError, match="needs must be a list of test, links"):
        Measure("own", len, needs="links")
    with pytest.raises(CrosstopicError, match="a name, and then a function"):
        Measure(len, "own")
