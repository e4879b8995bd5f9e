"""Unseen documents under the words that the linked documents alone give the topics."""

import numpy as np
import pytest
import tiny

from crosstopic.analysis import retrieval
from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.inference import fit
from crosstopic.inference.fits import from_assignments
from crosstopic.inference.internal import pooled_estimate
from crosstopic.inference.results import anchors
from crosstopic.models import LDA, MLSLDA, PLTM, TreePLTM

pytestmark = pytest.mark.filterwarnings("ignore::crosstopic.corpus.errors.CrosstopicWarning")


def with_links(count):
    rows = tiny.planted_documents(num_pairs=20)
    return Corpus([row | {"link": None} if int(row["link"]) >= count else row for row in rows])


def test_the_words_are_those_of_em_on_the_linked_tokens(monkeypatch):
    monkeypatch.setattr(anchors, "_COVERED", 1e-9)  # so that the links cover every topic
    lines = ["en#1: a b a", "de#1: x y", "es#1: u", "en: c a", "de#2: y y x", "en#2: b", "es#2:"]
    corpus, beta = tiny.corpus(*lines, "de#3: z x", "de#3: z"), {"en": 0.1, "de": 0.3, "es": 0.2}
    result = fit(PLTM(3, alpha=0.5, beta=beta), corpus, num_sweeps=40, num_chains=1)
    sweep, tokens = pooled_estimate(result), corpus.tokens()
    links, counts = corpus.documents.link.fillna("").to_numpy(), sweep.document_counts.toarray()
    for lang, own in tokens[np.isin(links[tokens.document], ["1", "2"])].groupby("lang"):
        theta = np.array([counts[links == link].sum(axis=0) for link in links[own.document]])
        theta **= anchors._TEMPER
        weights = theta = theta / theta.sum(axis=1, keepdims=True)
        is_word = own.word.to_numpy(str) == np.array(corpus.vocabulary[lang])[:, None]
        for _ in range(anchors._STEPS + 1):
            phi = is_word @ weights + beta[lang]
            phi /= phi.sum(axis=0)
            weights = theta * (is_word.T @ phi)
            weights /= weights.sum(axis=1, keepdims=True)
        found = sweep.anchored.word_probabilities(sweep.words_in(lang))
        np.testing.assert_allclose(found, phi, atol=1e-3)
        assert lang == "es" or np.abs(result.posterior.topic_word(lang).T - phi).max() > 0.01


def test_a_word_that_unlinked_text_has_moved_finds_its_translation_again():
    pairs = [f"en#{n}: a a; de#{n}: x x; en#1{n}: b b; de#1{n}: y y" for n in range(3)]
    # The unlinked text has each English word in the other one's topic.
    corpus = tiny.corpus(*"; ".join(pairs).split("; "), "en: " + "a " * 60, "en: " + "b " * 60)
    topics = np.r_[np.tile(np.repeat([0, 1], 4), 3), np.repeat([1, 0], 60)]
    result = from_assignments(PLTM(2, alpha=0.5), corpus, [topics, 1 - topics])
    test = tiny.documents("en#1: a", "en#2: b", "de#1: x", "de#2: y")
    transform = result.posterior.transform
    assert transform(test).argmax(axis=1).tolist() == [0, 1, 0, 1]
    assert transform(test, anchored=False).argmax(axis=1).tolist() == [1, 0, 0, 1]
    np.testing.assert_allclose(transform(test, side_by_side=True) * 2, np.tile(transform(test), 2))
    assert [retrieval(result, test, chain=each) for each in (None, "posterior", 0)] == [1, 1, 0]


def test_a_topic_that_the_links_lack_keeps_its_own_words():
    pairs = [f"en#{n}: a a; de#{n}: x x; en#1{n}: b b; de#1{n}: y y" for n in range(4)]
    corpus = tiny.corpus(*"; ".join(pairs).split("; "), "en: " + "c " * 30, "en: " + "d " * 30)
    topics = np.r_[np.tile(np.repeat([0, 1], 4), 4), np.repeat([2, 3], 30)]
    result = from_assignments(PLTM(4), corpus, topics)
    test = tiny.documents("en: a a", "en: b b", "en: c c", "en: d d")
    shares = result.transform(test)
    np.testing.assert_array_equal(shares, result.transform(test, anchored=True))
    assert np.diag(shares).min() > 0.9


@pytest.mark.parametrize(
    ("model", "links", "anchored"),
    [(PLTM(3), 6, True), (PLTM(3), 5, False), (PLTM(3), 15, False), (MLSLDA(3), 6, False)],
    ids=["few links", "too few for the topics", "mostly linked", "responses tie them too"],
)
def test_it_is_the_default_where_few_links_are_the_only_tie(model, links, anchored):
    corpus = with_links(links)
    posterior = fit(model, corpus, num_sweeps=2, num_chains=1, init="random").posterior
    shares = {each: posterior.transform(corpus, anchored=each) for each in (None, True, False)}
    np.testing.assert_array_equal(shares[None], shares[anchored])
    assert not np.allclose(shares[True], shares[False])


@pytest.mark.parametrize(
    ("model", "lines", "reason"),
    [
        (LDA(2), [], "needs a model that links"),
        (PLTM(2), ["es: u"], "of every language"),
        (TreePLTM(2, tiny.lexicon("en:a de:x")), [], "lexicon ties"),
    ],
)
def test_it_is_refused_without_links_or_with_a_lexicon(model, lines, reason):
    corpus = tiny.corpus("en#1: a b", "de#1: x y", *lines)
    posterior = fit(model, corpus, num_sweeps=0, num_chains=1, init="random").posterior
    with pytest.raises(CrosstopicError, match=reason):
        posterior.transform(corpus, anchored=True)
