import math
from itertools import product

import numpy as np
import pandas as pd
import pytest
import tiny

from crosstopic.analysis import (
    coherence,
    diversity,
    retrieval,
    segregation,
    topic_quality,
    transfer,
)
from crosstopic.analysis.comparison.splits import count_links
from crosstopic.analysis.measures.quality import retrieval_hits
from crosstopic.corpus import Corpus, CrosstopicError, CrosstopicWarning, sample_documents
from crosstopic.inference import fit
from crosstopic.inference.fits import from_assignments
from crosstopic.models import LDA, PLTM

CORPUS = tiny.corpus("en#1: a b c d", "de#1: x y z w", "es#1: p q")
SMALL = from_assignments(PLTM(2), CORPUS, [0, 0, 0, 1, 0, 1, 1, 1, 1, 1])
REFERENCE = tiny.documents(
    "en#1: a a b",
    "de#1: x y",
    "en#2: a b",
    "de#2: x",
    "de#2: y new",
    "de#3: x z",
    "en#3: a c",
    "en#4: a b",
    "de#4: x z",
    "en#5: d",
    "es#5: p",
    "de: w",
)
DOCUMENTS = sample_documents(languages=["en", "de"])
TEST = DOCUMENTS[DOCUMENTS.split == "test"]


@pytest.fixture(scope="module")
def result():
    corpus = Corpus(DOCUMENTS[DOCUMENTS.split == "train"])
    return fit(PLTM(8, alpha=0.3), corpus, num_sweeps=50, num_chains=1)


def test_topic_quality_by_hand():
    corpus = tiny.corpus("en: a a b", "en: a b c", "en: c d", "en: a", "de: x")
    own = from_assignments(LDA(3), corpus, [0, 0, 0, 1, 0, 1, 1, 1, 0, 0])
    table = topic_quality(own).set_index(["lang", "topic"])

    def npmi(first, second, both):
        return math.log(both * 4 / (first * second)) / -math.log(both / 4)

    second = np.mean([npmi(3, 2, 1), -1, npmi(2, 1, 1)])
    expected = [[npmi(3, 2, 2), (3 / 4 + 1) / 2, 5 / 9], [second, (1 / 4 + 2) / 3, 4 / 9]]
    np.testing.assert_allclose(table.loc["en"], [*expected, [np.nan, np.nan, 0]])
    np.testing.assert_allclose(table.loc["de", 0], [np.nan, 1, 1])
    elsewhere = topic_quality(own, tiny.documents("en: a", "en: b", "fr: a"), cardinality=2)
    assert elsewhere.npmi[0] == -1
    with pytest.raises(CrosstopicError, match="no reference document is in en or de"):
        topic_quality(own, tiny.documents("fr: a"))


def test_cnpmi_at_its_edges():
    pairs = [("a", "x"), ("c", "y"), ("d", "x"), ("a", "w"), ("b", "y"), ("a", "z")]
    table = coherence(SMALL, REFERENCE, pairs)
    usual = -math.log((2 / 4) / (3 / 4 * 2 / 4)) / math.log(2 / 4)
    assert table.cnpmi.tolist() == pytest.approx([1, -1, 0, 0, usual, 0])
    assert table.links_both.tolist() == [4, 0, 0, 0, 2, 2]
    assert (table.attrs["num_links"], table.attrs["num_missing_words"]) == (4, 2)
    assert "lacks 2 of the words" in table.attrs["notes"][0]
    assert coherence(SMALL, REFERENCE, pairs, never_together=0).cnpmi[1] == 0
    assert coherence(SMALL, REFERENCE, [("p", "d")], source="es").cnpmi[0] == 1


def test_cnpmi_equals_equation_6_after_preprocessing(result):
    reference = DOCUMENTS[DOCUMENTS.split == "reference"]
    tokens = result.corpus.encode(reference).tokens()
    words = tokens.groupby([reference.link.to_numpy()[tokens.document], "lang"]).word.agg(set)
    links = words.unstack().dropna()
    table = coherence(result, reference, cardinality=3)
    pd.testing.assert_frame_equal(table.iloc[:, :3], transfer(result, cardinality=3).iloc[:, :3])
    for row in table.itertuples():
        left = np.array([row.source_word in own for own in links.en])
        right = np.array([row.target_word in own for own in links.de])
        both = np.mean(left & right)
        expected = -math.log(both / left.mean() / right.mean()) / math.log(both) if both else -1
        assert row.cnpmi == pytest.approx(expected)
    for form in (result.corpus.encode(reference), Corpus(reference, stem=False)):
        pd.testing.assert_frame_equal(coherence(result, form, cardinality=3), table)


def test_coherence_extends_a_table_of_transfer():
    table = transfer(SMALL, source="de")
    both = coherence(SMALL, REFERENCE, table)
    pd.testing.assert_frame_equal(both[table.columns], table)
    assert both.cnpmi.tolist() == coherence(SMALL, REFERENCE, source="de").cnpmi.tolist()
    assert table.attrs["notes"] == []


@pytest.mark.parametrize("measure", [coherence, retrieval])
@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["en: a", "de: x"], "needs linked documents, but no 'en' document has the same 'link'"),
        (["en#1: a", "de#2: x"], "needs linked documents"),
        (["en#1: a", "es#1: p"], "none of the 2 documents is in 'de'"),
    ],
)
def test_documents_without_links_are_refused(measure, lines, message):
    with pytest.raises(CrosstopicError, match=message):
        measure(SMALL, tiny.documents(*lines))


def test_diversity_counts_distinct_top_words(result):
    top = result.top_words(25)
    shares = [top[lang].explode().nunique() / top[lang].map(len).sum() for lang in ("en", "de")]
    assert diversity(result) == pytest.approx(np.mean(shares))
    assert diversity(result, lang="de") == pytest.approx(shares[1])
    assert diversity(SMALL, cardinality=1, lang="en") == 1
    assert diversity(SMALL) == 1, "a word that a topic lacks does not pad its list"


def test_segregation_is_a_total_variation():
    assert segregation(SMALL, source="en", target="de") == pytest.approx(1 / 2)
    assert segregation(SMALL, source="de", target="es") == pytest.approx(1 / 4)
    assert segregation(SMALL) == pytest.approx(3 / 4)
    with pytest.raises(CrosstopicError, match="two languages"):
        segregation(from_assignments(LDA(2), tiny.corpus("en: a b"), [0, 1]))


@pytest.mark.parametrize(("source", "target"), [("en", "de"), ("de", "en")])
def test_retrieval_equals_a_search_by_hellinger_distance(result, source, target):
    rows = TEST.assign(root=list(np.sqrt(result.transform(TEST, num_sweeps=30, seed=3))))
    roots = rows.pivot(index="link", columns="lang", values="root").dropna()
    expected = {}
    for link, query in roots[target].items():
        distances = roots[source].map(lambda root, query=query: np.linalg.norm(root - query))
        nearest = distances.index[distances < distances.min() + 1e-9]
        expected[link] = (link in nearest) / len(nearest)
    options = {"source": source, "target": target, "num_sweeps": 30, "seed": 3}
    assert retrieval_hits(result, TEST, **options).to_dict() == pytest.approx(expected)
    assert retrieval(result, TEST, **options) == pytest.approx(np.mean(list(expected.values())))


def test_pairs_with_a_blank_document_are_left_out_and_counted(result):
    links = TEST.link[TEST.duplicated("link")].tolist()
    blank = TEST.link.eq(links[0]) & TEST.lang.eq("en") | TEST.link.eq(links[1]) & TEST.lang.eq(
        "de"
    )
    documents = TEST.assign(text=TEST.text.mask(blank, " "))
    with pytest.warns(CrosstopicWarning, match="leaves out 2 pair"):
        hits = retrieval_hits(result, documents)
    assert hits.equals(retrieval_hits(result, TEST[~TEST.link.isin(links[:2])]))
    assert count_links(documents, "en", "de") == len(hits) == len(links) - 2
    assert f" {len(hits)} linked groups" in repr(Corpus(documents))


def test_ties_earn_no_more_than_a_guess():
    lines = [
        f"{lang}#{link}: {word}"
        for link, (lang, word) in product("123", [("en", "a"), ("de", "x")])
    ]
    single = from_assignments(PLTM(1), CORPUS, [0] * 10)
    assert retrieval(single, tiny.documents(*lines)) == pytest.approx(1 / 3)
    unknown = tiny.documents("en#1: a", "de#1: x", "en#2: new", "de#2: neu")
    with pytest.warns(CrosstopicWarning, match="only unknown words"):
        assert retrieval_hits(SMALL, unknown)["2"] == 1 / 2
    with pytest.raises(CrosstopicError, match="two links or more"):
        retrieval(SMALL, unknown[:2])
