"""One contract for every model of the zoo."""

import dataclasses
import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
import tiny

from crosstopic.corpus import Corpus
from crosstopic.corpus.errors import CrosstopicError, CrosstopicWarning
from crosstopic.inference import fit, load
from crosstopic.inference.internal import topic_estimate
from crosstopic.inference.samplers import unseen

LEXICON = tiny.planted_lexicon()
DOCUMENTS = [
    *tiny.planted_documents(),
    {"id": "empty", "lang": "en", "tokens": []},
    {"id": "alone", "lang": "de", "tokens": ["de0_0", "de0_1"]},
]
CORPUS, UNSEEN = Corpus(DOCUMENTS), tiny.planted_documents(num_pairs=4, seed=1)
ALPHA = np.array([0.1, 0.2, 0.3])
OPTIONS = {"num_chains": 3, "record_every": 5, "keep": ["assignments"], "seed": 7}


@pytest.fixture(scope="module", params=tiny.ZOO)
def model(request):
    return tiny.zoo_model(request.param, 3, LEXICON, alpha=ALPHA, beta=0.1)


@pytest.fixture(scope="module")
def result(model):
    return fit(model, CORPUS, num_sweeps=40, workers=1, **OPTIONS)


def assert_same(first, second):
    np.testing.assert_array_equal(first.assignments, second.assignments)
    assert first.trace.identical(second.trace)
    assert first.summary() == second.summary()


def alpha_of(result, chain):
    """Return the (document, topic) α. An encoder moves its mean, and keeps its sum."""
    if result.model_name != "EncoderTransfer":
        return np.tile(ALPHA, (len(result.corpus), 1))
    alpha = topic_estimate(result, chain).document_alpha()
    np.testing.assert_allclose(alpha.sum(axis=1), ALPHA.sum())
    return alpha


def test_the_model_is_frozen(model):
    with pytest.raises(dataclasses.FrozenInstanceError):
        model.num_topics = 4


def test_the_trace_is_over_chains_and_sweeps(result):
    trace = result.trace
    assert trace.draw.values.tolist() == list(range(5, 41, 5))
    assert trace.assignments.dims == ("chain", "draw", "token")
    np.testing.assert_array_equal(trace.assignments[:, -1], result.assignments)
    np.testing.assert_allclose(trace.log_joint[:, -1], result.log_joint)
    assert len({chain.tobytes() for chain in trace.assignments.values}) == 3


def test_tables_agree_with_the_assignments(result):
    tokens = CORPUS.tokens().assign(topic=result.assignments[1])
    counts = np.zeros((len(CORPUS), 3))
    np.add.at(counts, (tokens.document, tokens.topic), 1)
    smooth = counts + alpha_of(result, 1)
    counts[-2] = alpha_of(result, 1)[-2]
    for expected in (counts, smooth):
        shares = result.doc_topic(1, smooth=expected is smooth)
        np.testing.assert_allclose(shares, expected / expected.sum(1, keepdims=True))
    for chain, (lang, words) in itertools.product((None, 1), CORPUS.vocabulary.items()):
        table = result.topic_word(lang, chain)
        assert table.shape == (3, len(words))
        np.testing.assert_allclose(table.sum(1), 1)
        estimate = topic_estimate(result, chain)
        used = estimate.word_topic_counts[estimate.words_in(lang)].toarray().T
        orders = np.argsort(-(table if result.forest.is_flat else used), axis=1, kind="stable")
        best = [
            [words[at] for at in own if n[at] >= 0.5] for own, n in zip(orders, used, strict=True)
        ]
        for size in (1, 4, 99):
            assert result.top_words(size, chain)[lang].tolist() == [own[:size] for own in best]


def test_the_draws_do_not_depend_on_the_workers(model, result):
    assert_same(fit(model, CORPUS, num_sweeps=40, workers=2, **OPTIONS), result)


def test_a_saved_fit_resumes_token_for_token(model, result, tmp_path):
    first = fit(model, CORPUS, num_sweeps=13, **OPTIONS)
    first.save(tmp_path / "fit")
    loaded = load(tmp_path / "fit")
    assert_same(loaded, first)
    pd.testing.assert_frame_equal(loaded.corpus.documents, CORPUS.documents)
    assert_same(loaded.resume(27).resume(0), result.resume(0))
    assert_same(loaded, first)
    assert_same(pickle.loads(pickle.dumps(result)), result)


def test_a_transformed_row_depends_on_no_other(result):
    shares = result.transform(UNSEEN, num_sweeps=10)
    np.testing.assert_allclose(shares.sum(1), 1)
    np.testing.assert_array_equal(result.transform(UNSEEN[::-1], num_sweeps=10), shares[::-1])
    np.testing.assert_array_equal(result.transform(UNSEEN[3:4], num_sweeps=10), shares[3:4])


def test_threads_change_no_transformed_row(result, monkeypatch):
    monkeypatch.setattr(unseen, "_FEWEST_DRAWS", 1)
    monkeypatch.setattr(unseen, "usable_cores", lambda: 3)
    found = []
    for limit in ("1", ""):
        monkeypatch.setenv("OMP_NUM_THREADS", limit)
        found.append([each.transform(UNSEEN, linked=True) for each in (result, result.posterior)])
    np.testing.assert_array_equal(*found)


def test_empty_and_foreign_documents_get_the_prior_mean(result):
    documents = tiny.documents("en: en0_0 new", "en:", "de: neu")
    with pytest.warns(CrosstopicWarning, match="1 of 3 documents have only unknown words"):
        shares = result.transform(documents)
    np.testing.assert_allclose(shares[1:], result.doc_topic()[[-2, -2]])  # of the matched chains
    rounding = 1e-14 * (result.model_name == "EncoderTransfer")  # of a product of matrices
    np.testing.assert_allclose(shares[:1], result.transform(tiny.documents("en: en0_0")), rounding)
    mean = alpha_of(result, 1)[-2] / ALPHA.sum()
    np.testing.assert_allclose(result.transform(documents[1:2], chain=1), [mean])
    assert result.transform([]).shape == (0, 3)
    with pytest.raises(CrosstopicError, match="en, de"):
        result.transform(tiny.documents("fr: chat"))


def test_held_out_documents_beat_uniform_words(result):
    assert -np.log(15) < result.score(UNSEEN) < -np.log(5)
    assert np.isfinite(result.score(UNSEEN, crosslingual=True))


def test_only_a_supervised_model_predicts(result):
    if result.model_name == "MLSLDA":
        truth = [document["response"] for document in UNSEEN]
        assert np.corrcoef(result.predict(UNSEEN), truth)[0, 1] > 0.9
    else:
        with pytest.raises(CrosstopicError, match="no response"):
            result.predict(UNSEEN)


@pytest.mark.filterwarnings("ignore::crosstopic.corpus.errors.CrosstopicWarning")
@pytest.mark.parametrize("num_topics", [1, 2000])
def test_the_fewest_and_very_many_topics(model, num_topics):
    extreme = dataclasses.replace(model, num_topics=num_topics, alpha=None)
    result = fit(extreme, CORPUS, num_sweeps=2, num_chains=1)
    assert np.isfinite(result.log_joint).all()
    assert 0.9 * (num_topics - 1) <= result.assignments.max() < num_topics
    np.testing.assert_allclose(result.transform(UNSEEN[:2], num_sweeps=2).sum(1), 1)


@pytest.mark.filterwarnings("ignore::crosstopic.corpus.errors.CrosstopicWarning")
@pytest.mark.parametrize("position", [0, 1, len(DOCUMENTS)])
def test_a_language_may_have_no_words(model, position, tmp_path):
    documents = list(DOCUMENTS)
    documents.insert(position, {"id": "es", "lang": "es", "link": "0", "tokens": []})
    if hasattr(model, "source"):
        model = dataclasses.replace(model, source="en")
    fit(model, Corpus(documents), num_sweeps=10, num_chains=1).save(tmp_path / "fit")
    result = load(tmp_path / "fit")
    assert result.topic_word("es").shape == (3, 0)
    assert result.top_words(2).es.tolist() == [[]] * 3
    np.testing.assert_allclose(result.topic_word("de").sum(1), 1)
    mean = alpha_of(result, None)[result.corpus.documents["id"] == "empty"] / ALPHA.sum()
    np.testing.assert_allclose(result.transform(tiny.documents("es: nada")), mean)
    assert np.isfinite(result.levels().foreign_word).all() and "es (1 doc" in result.summary()


def test_no_chain_means_the_posterior(result):
    readers = [
        lambda each, **chain: each.topic_word("de", **chain),
        lambda each, **chain: each.doc_topic(**chain),
        lambda each, **chain: each.transform(UNSEEN, **chain),
        lambda each, **chain: each.score(UNSEEN, **chain),
    ]
    for read in readers:
        np.testing.assert_array_equal(read(result), read(result.posterior))
        assert not np.array_equal(read(result), read(result, chain=result.best_chain))
    assert result.top_words().equals(result.posterior.top_words())
