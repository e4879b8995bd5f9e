import html
import re
from functools import partial

import numpy as np
import pandas as pd
import pytest

from crosstopic.analysis import (
    similar_documents,
    top_documents,
    topic_quality,
    topic_table,
    transfer,
    transfer_by_topic,
    translations,
    word_vectors,
)
from crosstopic.analysis.diagnostics.chains import topic_agreement
from crosstopic.corpus import Corpus, sample_documents, sample_lexicon
from crosstopic.corpus.errors import CrosstopicError
from crosstopic.inference import fit
from crosstopic.models import LDA, PLTM, TreePLTM

ODD_WORDS = ["<script>", "$x$", "a_b", "a|b", "50%", "&amp;", "\\input{x}", "**", "[a](b)", "x--y"]


@pytest.fixture(scope="module", params=["flat", "forest"])
def result(request):
    documents = sample_documents(languages=["en", "de", "zh"])
    empty = pd.DataFrame([{"id": "empty", "lang": "de", "text": ""}])
    corpus = Corpus(pd.concat([empty, documents[documents.split == "train"]][::-1]))
    lexicon = {"lexicon": sample_lexicon()} if request.param == "forest" else {}
    model = (TreePLTM if lexicon else PLTM)(10, alpha=0.2, **lexicon)
    return fit(model, corpus, num_sweeps=60, num_chains=2)


@pytest.fixture(scope="module")
def odd():
    documents = [{"lang": "en", "tokens": [*ODD_WORDS, "two\nlines"], "share": "mine"}]
    return fit(LDA(1), Corpus(documents), num_sweeps=1, num_chains=1)


def counts_of(result, lang, chain):
    tokens = result.corpus.tokens().assign(topic=result.assignments[chain]).query("lang == @lang")
    return pd.crosstab(tokens.word, tokens.topic).reindex(columns=range(10), fill_value=0)


@pytest.mark.parametrize("chain", [None, 1])
def test_top_documents_are_ranked_by_smoothed_share(result, chain):
    doc_topic = result.posterior.doc_topic if chain is None else partial(result.doc_topic, chain)
    table = top_documents(result, 3, n=4, lang="DE", chain=chain)
    documents = result.corpus.documents.assign(smooth=doc_topic(smooth=True)[:, 3])
    expected = documents[documents.lang == "de"].smooth.nlargest(4)
    np.testing.assert_allclose(documents.smooth[table.document], expected)
    np.testing.assert_allclose(table.share, doc_topic()[table.document, 3])
    assert table.text.tolist() == documents.text[table.document].tolist()


def test_top_documents_of_every_topic(result):
    sizes = np.count_nonzero(
        result.posterior.doc_topic()[result.corpus.documents.id != "empty"], axis=0
    )
    expected = np.repeat(range(10), np.minimum(sizes, 2))
    np.testing.assert_array_equal(top_documents(result, n=2).topic, expected)
    assert "empty" not in top_documents(result, n=10_000).id.tolist()


def test_a_repeated_text_is_listed_once_with_its_count():
    texts = ["river river bread"] * 20 + ["The river, the river, the bread", "cheese"]
    corpus = Corpus([{"lang": "en", "text": text} for text in texts])
    table = top_documents(fit(LDA(1), corpus, num_sweeps=1, num_chains=1))
    assert table[["document", "copies"]].to_numpy().tolist() == [[0, 21], [21, 1]]


def test_near_copies_are_listed_once_with_their_count():
    story = "Storm floods harbour, sinks seven boats, closes coastal road, leaves town dark. "
    texts = [story + outlet for outlet in ("Herald", "Daily Post", "Gazette")] + ["cheese"]
    corpus = Corpus([{"lang": "en", "text": text} for text in texts])
    table = top_documents(fit(LDA(1), corpus, num_sweeps=1, num_chains=1))
    assert table[["document", "copies"]].to_numpy().tolist() == [[0, 3], [3, 1]]


def test_a_column_of_the_users_is_not_lost(odd):
    assert top_documents(odd)[["share", "share_own"]].to_numpy().tolist() == [[1.0, "mine"]]


def test_word_vectors_are_the_shares_of_each_words_tokens(result):
    vectors, counts = word_vectors(result, chain=1), counts_of(result, "zh", 1)
    assert vectors.index.names == ["lang", "word"]
    assert vectors.loc["zh"].equals(word_vectors(result, "zh", chain=1))
    np.testing.assert_allclose(
        vectors.loc["zh"].loc[counts.index], counts.div(counts.sum(axis=1), axis=0)
    )


def test_a_word_without_tokens_has_no_vector():
    corpus = Corpus.from_counts({"en": [[2, 0]]}, {"en": ["seen", "unseen"]})
    result = fit(LDA(2), corpus, num_sweeps=1, num_chains=1)
    assert word_vectors(result, "en").index.tolist() == ["seen"]
    with pytest.raises(CrosstopicError, match="'unseen' is not in the en vocabulary"):
        translations(result, "unseen", target="en")


def test_translations_follow_their_formula(result):
    ours, theirs = (counts_of(result, lang, 0) for lang in ("de", "en"))
    word = ours.index[5]
    own, others = ours.loc[word] / ours.sum(axis=None), theirs / theirs.sum(axis=None)
    expected = others.clip(upper=own, axis=1).sum(axis=1) / others.clip(own, axis=1).sum(axis=1)
    table = translations(result, word, "de", "en", 5, chain=0)
    np.testing.assert_allclose(table.similarity, expected.nlargest(5))
    np.testing.assert_allclose(table.similarity, expected[table.word])


def test_translations_find_the_dictionarys(result):
    lexicon, found = sample_lexicon(), []
    for word in result.top_words(3).en.explode():
        table = translations(result, word.upper(), n=10)
        assert set(table.lang) == {"de", "zh"}
        found.append(bool(lexicon.translations(word, "en", "zh") & set(table.word)))
    assert np.mean(found) > 0.6  # By chance it would be under 0.1.
    assert word not in translations(result, word, target="en").word.tolist()


def test_similar_documents_are_nearest_by_hellinger_distance(result):
    documents, roots = result.corpus.documents, np.sqrt(result.posterior.doc_topic())
    distances = pd.Series(np.linalg.norm(roots - roots[2], axis=1) / np.sqrt(2))
    table = similar_documents(result, documents.id[2], target="zh", n=4)
    np.testing.assert_allclose(table.distance, distances[documents.lang == "zh"].nsmallest(4))
    np.testing.assert_allclose(table.distance, distances[table.document])
    assert 2 not in similar_documents(result, documents.id[2], target="en").document.tolist()


def test_a_new_document_finds_its_nearest_in_the_other_languages(result):
    new = sample_documents(languages=["de"]).query("split == 'test'").iloc[:1]
    text, languages = new.text.item(), result.corpus.documents.lang.to_numpy()
    table = similar_documents(result, {"text": text}, "de", n=1)
    assert table.lang.tolist() == ["en", "zh"]
    gaps = np.sqrt(result.posterior.doc_topic()) - np.sqrt(result.posterior.transform(new))
    distances = np.linalg.norm(gaps, axis=1) / np.sqrt(2)
    nearest = [distances[languages == lang].min() for lang in table.lang]
    np.testing.assert_allclose(table.distance, nearest, atol=1e-6)
    assert table.equals(similar_documents(result, {"lang": "en", "text": text}, "de", n=1))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: top_documents(fit, 10), "they are 0 to 9"),
        (lambda fit: top_documents(fit, n=0), "n must be"),
        (lambda fit: word_vectors(fit, "fr"), "it has en, de, zh"),
        (lambda fit: translations(fit, "xylophone"), "not in the en vocabulary"),
        (lambda fit: similar_documents(fit, "nobody"), "has the id 'nobody'"),
        (lambda fit: similar_documents(fit, "empty", "en"), "in en has the id"),
        (lambda fit: similar_documents(fit, "empty"), "has no tokens"),
        (lambda fit: similar_documents(fit, {"text": "xylophone"}), "no word that the fit knows"),
        (lambda fit: topic_table(fit, format="html"), "format must be"),
        (lambda fit: topic_table(fit, languages=[]), "languages is empty"),
        (lambda fit: topic_table(fit.corpus), "a Fit from fit or load"),
        (lambda fit: translations(fit, "Arzt"), "another language, give source"),
    ],
)
def test_mistakes_are_named(result, call, message):
    with pytest.raises(CrosstopicError, match=message):
        call(result)


def test_one_language_has_no_translations(odd):
    with pytest.raises(CrosstopicError, match="only one language"):
        translations(odd, "a_b")


def test_the_topic_table_takes_rows_and_columns_in_order(result):
    table = topic_table(result, 3, topics=[4, 1], languages=["zh", "EN"], chain=1)
    assert (table.index.tolist(), table.columns.tolist()) == ([4, 1], ["zh", "en"])
    assert table.en[4] == ", ".join(result.top_words(3, 1).en[4])
    frex = result.posterior.top_words(3, by="frex")
    assert topic_table(result, 3, by="frex").equals(frex.map(", ".join))


def test_names_reach_the_tables_as_text(result):
    named, other = result.rename({3: "50% <b>"}), 1 - result.best_chain
    assert topic_table(named, 1).name.tolist() == named.topic_names
    assert r"3 & 50\% \textless{}b" in topic_table(named, 1, format="latex")
    assert "| 3 | 50% &lt;b&gt; |" in topic_table(named, 1, format="markdown")
    assert set(top_documents(named, 3).name) == {"50% <b>"}
    assert word_vectors(named, "en")["50% <b>"].equals(word_vectors(result, "en")[3])
    for table in (transfer(named, chain=other), topic_quality(named, chain=other)):
        assert set(table.topic[table.name == "50% <b>"]) == {named.posterior.matching[other, 3]}
    assert transfer_by_topic(named).name[3] == topic_agreement(named).name[3] == "50% <b>"


def test_markdown_keeps_words_literal(odd):
    _, _, row = topic_table(odd, 20, format="markdown").splitlines()
    _, _, cell, _ = row.split("|")
    assert not re.search(r"[<>$]|(?<!\\)[*_\[\]]", cell)
    shown = html.unescape(re.sub(r"\\(.)", r"\1", cell))
    assert set(shown.strip().split(", ")) == {*ODD_WORDS, "two lines"}


def test_latex_keeps_words_literal(odd):
    row = topic_table(odd, 20, format="latex").splitlines()[4]
    assert set(row.removeprefix("0 & ").removesuffix(r" \\").split(", ")) == {
        r"\textless{}script\textgreater{}", r"\$x\$", r"a\_b", r"a\textbar{}b", r"50\%", r"\&amp;",
        r"\textbackslash{}input\{x\}", "**", "[a](b)", "x-{}-y", "two lines",
    }  # fmt: skip


def test_a_notebook_shows_a_fit_with_its_words_as_text(odd):
    page = odd._repr_html_()
    assert "LDA with 1 topic" in page
    assert "mathjax_ignore" in page  # or Jupyter would typeset $x$
    assert "&lt;script&gt;" in page
    assert "<script>" not in page
