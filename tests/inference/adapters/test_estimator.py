import inspect
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import tiny
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from crosstopic.corpus import Corpus, CrosstopicError, CrosstopicWarning
from crosstopic.inference import TopicModel, fit
from crosstopic.models import LDA, MLSLDA, PLTM, WordTransfer

QUICK = {"num_sweeps": 40, "num_chains": 1}
PRIORS = {"alpha": 0.2, "beta": 0.05}
DOCUMENTS = pd.DataFrame(tiny.planted_documents(num_pairs=40))
TEXTS = ["cats purr and cats nap", "stocks fall as banks fail", "cats nap", "banks buy stocks"] * 5
LABELS = ["pets", "money"] * 10


@pytest.fixture(scope="module")
def fitted():
    return TopicModel(PLTM(3, **PRIORS), seed=3, **QUICK).fit(DOCUMENTS)


def test_it_is_fit_and_takes_all_of_its_options(fitted):
    result = fit(PLTM(3, **PRIORS), Corpus(DOCUMENTS), seed=3, **QUICK)
    np.testing.assert_array_equal(fitted.transform(DOCUMENTS), result.transform(DOCUMENTS, seed=3))
    unseen = pd.DataFrame(tiny.planted_documents(4, seed=1)).drop(columns="id")
    assert fitted.score(unseen) == result.score(unseen, seed=3)
    with pytest.warns(CrosstopicWarning, match="leaves them out"):
        mixed = pd.concat([unseen, DOCUMENTS.drop(columns="id")])
        assert fitted.score(mixed) == fitted.score(unseen)
    with pytest.warns(CrosstopicWarning, match="a training score"):
        assert np.isfinite(fitted.score(DOCUMENTS))
    np.testing.assert_allclose(fitted.components_.sum(axis=1), 2)
    options = {*inspect.signature(fit).parameters, *inspect.signature(Corpus).parameters}
    assert options - {"corpus", "documents"} <= set(fitted.get_params())


@pytest.mark.parametrize("y", [None, np.arange(80), ["a", "b"] * 40, np.ones((80, 2))])
@pytest.mark.parametrize("form", [Corpus, lambda frame: frame.to_dict("records")])
def test_the_form_of_x_and_an_unused_y_change_nothing(fitted, form, y):
    other = clone(fitted).fit(form(DOCUMENTS), y)
    np.testing.assert_array_equal(other.transform(form(DOCUMENTS)), fitted.transform(DOCUMENTS))


def test_pickling_and_named_columns(fitted):
    copy, rows = pickle.loads(pickle.dumps(fitted)), DOCUMENTS.iloc[[7, 2]]
    table = copy.set_output(transform="pandas").transform(rows)
    assert (list(table.index), list(table.columns)) == ([7, 2], ["topic0", "topic1", "topic2"])
    np.testing.assert_array_equal(table, fitted.transform(rows))


def test_clones_are_unfitted_and_independent(fitted):
    with pytest.raises(NotFittedError):
        clone(fitted).transform(DOCUMENTS)
    model = WordTransfer(3, tiny.planted_lexicon())
    with ThreadPoolExecutor(1) as executor:
        first = TopicModel(model, executor=executor, init=fitted.result_)
        second = clone(first).set_params(model__num_topics=5, min_df=2)
    assert (first.model.num_topics, first.min_df) == (3, 1)
    assert second.get_params()["model__num_topics"] == 5
    assert second.model.lexicon is model.lexicon and second.executor is executor
    assert second.set_params(model__alpha=2.0, model=LDA(4)).model == LDA(4, alpha=2.0)
    with pytest.raises(CrosstopicError, match=r"no model__topics; .* num_topics"):
        second.set_params(model__topics=3)


def test_grid_search_finds_the_planted_topics():
    grid = {"model__num_topics": [1, 3], "model__alpha": [0.2, 20.0], "min_df": [1, 9]}
    search = GridSearchCV(
        TopicModel(PLTM(2, beta=0.05), **QUICK), grid, cv=GroupKFold(2), error_score="raise"
    )
    scores = pd.DataFrame(search.fit(DOCUMENTS, groups=DOCUMENTS.link).cv_results_)
    assert search.best_estimator_.model == PLTM(3, **PRIORS)
    assert scores[scores.param_model__num_topics == 3].mean_test_score.is_unique


def test_y_is_the_response_of_a_supervised_model():
    y = 100 - 10 * DOCUMENTS.response
    train, test = DOCUMENTS[:60], DOCUMENTS[60:]
    estimator = TopicModel(MLSLDA(3, **PRIORS), num_sweeps=100)  # one short chain can get stuck
    estimator.fit(train, y[:60].mask(y.index[:60] < 6))
    assert estimator.score(test, y[60:].mask(y.index[60:] == 70)) > 0.8
    assert estimator.score(test.assign(response=y[60:])) == estimator.score(test, y[60:])
    assert estimator.predict(test).mean() == pytest.approx(y[60:].mean(), abs=2)
    for labels in (["a"] * 60, None):
        with pytest.raises(CrosstopicError, match="one number for each"):
            estimator.score(train.drop(columns="response"), labels)
    with pytest.raises(CrosstopicError, match="one number for each"):
        estimator.fit(train, ["a"] * 60)
    with pytest.raises(CrosstopicError, match="y has 80 values"):
        estimator.fit(train, y)


@pytest.mark.parametrize("first", [[], [CountVectorizer()]], ids=["strings", "counts"])
def test_a_pipeline_classifies(first):
    topics = TopicModel(LDA(2, **PRIORS), lang="en", **QUICK)
    pipeline = make_pipeline(*first, topics, LogisticRegression()).fit(TEXTS, LABELS)
    assert list(pipeline.predict(["banks fail", "cats purr"])) == ["money", "pets"]
    assert list(pipeline[:-1].get_feature_names_out()) == ["topic0", "topic1"]


def test_strings_without_a_language_are_split_but_not_stemmed():
    with pytest.warns(CrosstopicWarning, match="und"):
        estimator = TopicModel(LDA(2), **QUICK).fit(pd.Series(TEXTS))
    assert {"cats", "and"} <= set(estimator.result_.corpus.vocabulary["und"])
    lists = [text.split() for text in TEXTS]
    np.testing.assert_array_equal(estimator.transform(lists), estimator.transform(TEXTS))


def test_matrices_of_every_kind():
    vectorizer = CountVectorizer()
    counts = vectorizer.fit_transform(TEXTS)
    table = pd.DataFrame(counts.toarray(), columns=vectorizer.get_feature_names_out())
    estimator = TopicModel(LDA(2, **PRIORS), **QUICK)
    shares = estimator.fit_transform(counts)
    assert estimator.components_.shape == (2, estimator.n_features_in_) == (2, counts.shape[1])
    for form in (counts.toarray(), counts.toarray().tolist(), table):
        np.testing.assert_array_equal(estimator.fit_transform(form), shares)
    assert {top[0] for top in estimator.result_.top_words(1)["und"]} >= {"cats"}
    np.testing.assert_array_equal(estimator.transform(table.iloc[:, ::-1]), shares)
    np.testing.assert_allclose(estimator.transform(0 * counts[:2]), 0.5)
    with pytest.raises(CrosstopicError, match="has 3 features"):
        estimator.transform(counts[:, :3])


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        ("one text", {}, "one row for each document"),
        (np.arange(4), {}, "X must be documents"),
        (np.array(TEXTS)[:, None], {}, "flat list"),
        (DOCUMENTS.drop(columns="lang"), {}, "lang"),
        (TfidfVectorizer().fit_transform(TEXTS), {}, "not weights"),
        (np.ones((3, 3)), {"min_df": 2}, "min_df would do nothing"),
        (Corpus(DOCUMENTS), {"max_df": 1}, "max_df would do nothing"),
    ],
)
def test_mistakes_are_refused(X, options, message):
    with pytest.raises(CrosstopicError, match=message):
        TopicModel(LDA(2), **options).fit(X)


def test_a_multilingual_fit_needs_to_be_told_the_language(fitted):
    with pytest.raises(CrosstopicError, match="set lang to one of en, de"):
        fitted.transform(TEXTS)
    with pytest.raises(CrosstopicError, match="response"):
        fitted.predict(DOCUMENTS)


@pytest.mark.parametrize("target", [None, "response", "label"])
def test_it_is_a_regressor_or_a_classifier_as_its_model_is(target):
    model = MLSLDA(3, target=target) if target else LDA(3)
    own = TopicModel(lambda corpus: model(corpus), num_sweeps=1, num_chains=1)
    for estimator in (TopicModel(model), own.fit(DOCUMENTS, np.arange(80) % 2)):
        assert is_regressor(estimator) == (target == "response")
        assert (
            is_classifier(estimator) == hasattr(estimator, "predict_proba") == (target == "label")
        )
        assert hasattr(estimator, "predict") == (target is not None)
    assert hasattr(own, "classes_") == (target == "label")
    assert list(own.feature_names_in_) == list(DOCUMENTS.columns)
    assert not hasattr(own.fit(Corpus(DOCUMENTS), np.arange(80) % 2), "feature_names_in_")


def test_y_holds_the_labels_of_a_classifier():
    documents = tiny.labelled_documents((30, 4, 100))
    X, y = documents.drop(columns="label"), documents["label"]
    model = MLSLDA(3, tiny.planted_lexicon(), target="label", **PRIORS)
    estimator = TopicModel(model, num_sweeps=60, num_chains=2).fit(X, y.where(X.lang == "en"))
    assert estimator.classes_.tolist() == [4, 30, 100]
    best = estimator.classes_[estimator.predict_proba(X).argmax(axis=1)]
    np.testing.assert_array_equal(best, estimator.predict(X))
    assert estimator.score(X, y) == estimator.score(documents) == np.mean(best == y) > 0.85
    assert cross_val_score(estimator, X, y, cv=2, scoring="roc_auc_ovr").min() > 0.9
    with pytest.raises(CrosstopicError, match="one class for each"):
        estimator.fit(X, np.ones((80, 2)))


class OnCounts(TopicModel):
    """Asks scikit-learn's checks for whole numbers, which they only make for categories."""

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        return tags


CANNOT_APPLY = {
    None: {},
    "response": {"check_fit2d_1sample": "responses are all equal"},
    "label": dict.fromkeys(
        ["check_estimators_pickle", "check_pipeline_consistency"], "one class only"
    ),
}


@pytest.mark.filterwarnings("ignore::crosstopic.corpus.CrosstopicWarning")
@pytest.mark.parametrize("target", CANNOT_APPLY)
def test_scikit_learns_own_checks(target):
    """The manual says why those that are listed cannot apply."""
    model = MLSLDA(2, target=target, **PRIORS) if target else LDA(2, **PRIORS)
    estimator = OnCounts(model, lang="en", num_sweeps=1, num_chains=1)
    results = estimator_checks.check_estimator(estimator, on_fail=None, on_skip=None)
    assert len(results) > 40
    for each in results:
        if each["status"] == "failed":
            expected = CANNOT_APPLY[target].get(each["check_name"])
            assert expected and expected in str(each["exception"]), each


def test_frames_and_columns_of_polars_give_what_those_of_pandas_give():
    polars = pytest.importorskip("polars")
    counts = dict(zip("abc", np.random.default_rng(0).integers(1, 5, (3, 7)), strict=True))
    tokens = [["dog", "cat"], ["cat"], ["bread"]]
    for kind, data in (("DataFrame", counts), ("Series", tokens)):
        ours, theirs = (getattr(library, kind)(data) for library in (pd, polars))
        expected, found = (TopicModel(LDA(2), num_sweeps=2).fit(each) for each in (ours, theirs))
        np.testing.assert_array_equal(found.transform(theirs), expected.transform(ours))
        assert vars(found).keys() == vars(expected).keys()
