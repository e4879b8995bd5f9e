"""Subsets, later columns, codes and wording, on a corpus whose truth is known."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from matplotlib.figure import Figure

from crosstopic.analysis import (
    coding_sample,
    effects,
    plot_wording,
    prevalence,
    report,
    topic_table,
    wording,
)
from crosstopic.corpus import Corpus, CrosstopicError, CrosstopicWarning, Lexicon
from crosstopic.inference import fit, load
from crosstopic.models import LDA, WordTransfer

TOPICS, EACH, SIZE = 4, 30, 600
LANGUAGES, WORDS = ("en", "de"), range(TOPICS * EACH)
LEXICON = Lexicon.from_concepts({lang: [f"{lang}{n}"] for lang in LANGUAGES} for n in WORDS)
LEFT_WORD, GERMAN_WORD, PET_WORD = 3, EACH + 5, 2 * EACH


def documents():
    """Word n belongs to topic n // EACH. The ``keen`` talk more about the first, in the same words.

    The left and the Germans each favour a word, and so do four of the speakers who are ``tall``.
    """
    generator, rows = np.random.default_rng(0), []
    for lang in LANGUAGES:
        for row in range(SIZE):
            speaker, keen = row % 40, generator.random() < 0.5
            party = "left" if speaker % 2 else "right"
            theta, words = generator.dirichlet([0.2 + keen, 0.2, 0.2, 0.2]), np.ones(len(WORDS))
            words[[LEFT_WORD, GERMAN_WORD]] += 4 * np.array([party == "left", lang == "de"])
            words[PET_WORD] += 40 * (speaker in (0, 1, 4, 5))
            phi = words.reshape(TOPICS, EACH) / words.reshape(TOPICS, EACH).sum(1, keepdims=True)
            drawn = generator.choice(len(WORDS), 40, p=(theta[:, None] * phi).ravel())
            rows.append(
                {"id": f"{row:04}", "lang": lang, "tokens": [f"{lang}{n}" for n in drawn]}
                | {"party": party, "keen": keen, "speaker": f"{lang}-{speaker}", "year": row}
                | {"tall": speaker % 4 < 2, "truth": float(theta[0] > 0.5)}
            )
    return pd.DataFrame(rows)


DOCUMENTS = documents()


@pytest.fixture(scope="module")
def result():
    model = WordTransfer(TOPICS, LEXICON)
    return fit(model, Corpus(DOCUMENTS), num_sweeps=100, num_chains=2, workers=1)


def topic_of(result, word):
    return int(result.topic_word("en")[:, result.corpus.lookup("en", [f"en{word}"])[0]].argmax())


def sure(table):
    return table[table.lower > 0]


def test_wording_finds_the_planted_word_in_each_language(result):
    found = sure(wording(result, "party"))
    found = found[(found.party == "left") & (found.topic == topic_of(result, LEFT_WORD))]
    assert set(found.word) == {f"en{LEFT_WORD}", f"de{LEFT_WORD}"}
    assert ((found.lower < np.log(5)) & (np.log(5) < found.upper)).all()


def test_countries_are_compared_by_concepts(result):
    found = sure(wording(result, "lang")).query("lang == 'de'")
    assert found[["word", "concept"]].values.tolist() == [[f"de{GERMAN_WORD}", f"en{GERMAN_WORD}"]]
    with pytest.raises(CrosstopicError, match="no dictionary, encoder or set of links"):
        wording(fit(LDA(2), Corpus(DOCUMENTS), num_sweeps=20, num_chains=1), "lang")


def test_chance_and_more_talk_give_no_words(result):
    generator = np.random.default_rng(0)
    columns = {f"noise{n}": generator.random(2 * SIZE) < (0.1, 0.5)[n % 2] for n in range(9)}
    shuffled = result.with_columns(DOCUMENTS[["id", "lang"]].assign(**columns))
    flagged = sum(sure(wording(shuffled, name)).topic.nunique() for name in (*columns, "keen"))
    assert flagged <= 4 + 2 * np.sqrt(40 * 0.09)  # of 40 topics
    assert wording(result, "year").year.unique().tolist() == [
        "0 to 199",
        "200 to 399",
        "400 to 599",
    ]


def test_a_value_that_most_documents_have_is_a_range(result):
    votes = DOCUMENTS[["id", "lang"]].assign(votes=(DOCUMENTS.year - 499).clip(0) / 3)
    names = wording(result.with_columns(votes), "votes").votes
    assert set(names) == {"0", "0.3333333 to 33.33333"}


def test_a_word_of_many_concepts_is_listed_once():
    concepts = [{"en": [f"en{n}"], "de": [f"de{n}"]} for n in WORDS]
    concepts += [{"en": [f"en{GERMAN_WORD + n}"], "de": [f"de{GERMAN_WORD}"]} for n in (1, 2)]
    model = WordTransfer(TOPICS, Lexicon.from_concepts(concepts))
    found = sure(wording(fit(model, Corpus(DOCUMENTS), num_sweeps=100, num_chains=1), "lang"))
    assert f"de{GERMAN_WORD}" in found.word.tolist()
    assert not found.duplicated(["topic", "word"]).any()


def test_a_few_speakers_pet_word_is_not_their_groups(result):
    for cluster, is_found in (("id", True), ("speaker", False), (None, False)):
        words = sure(wording(result, "tall", cluster=cluster)).word
        assert words.str[2:].eq(str(PET_WORD)).any() == is_found


def test_a_subset_is_like_blanks_in_the_column(result):
    kept = DOCUMENTS.speaker != "en-0"
    blanked = result.with_columns(DOCUMENTS[kept][["id", "lang", "party"]])
    for estimate in (effects, prevalence, wording):
        with pytest.warns(CrosstopicWarning, match="15 of 1,200 documents have a blank"):
            expected = estimate(blanked, "party")
        pd.testing.assert_frame_equal(estimate(result, "party", where=kept[::-1]), expected)
    for bad, cause in (
        ([True], "each of the 1,200"),
        (DOCUMENTS.year, "int"),
        (kept & False, "no"),
    ):
        with pytest.raises(CrosstopicError, match=cause):
            effects(result, "party", where=bad)


def test_columns_are_joined_and_saved(result, tmp_path):
    (tmp_path / "parties.csv").write_text("Party;seats\nleft;1,5\nmiddle;2,5\n")
    with pytest.warns(CrosstopicWarning, match="1 of the table's 2 rows.*'middle'"):
        joined = result.with_columns(tmp_path / "parties.csv", on="party")
    with_a_blank_row = pd.DataFrame({"id": [None, "0001"], "lang": [None, "de"], 3: [None, "x"]})
    joined.with_columns(with_a_blank_row).save(tmp_path / "fit")
    loaded = load(tmp_path / "fit")
    rows = loaded.corpus.documents
    assert rows.groupby("party").seats.mean().fillna(0).to_dict() == {"left": 1.5, "right": 0}
    assert rows["3"].dropna().index.tolist() == [SIZE + 1]
    np.testing.assert_allclose(loaded.doc_topic(), result.doc_topic())
    assert "seats" not in result.corpus.documents


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"id": [1], "x": [1]}, "row 0 has id '1', and the first document has id '0000'"),
        ({"id": ["0001", "0001"], "x": [1, 2]}, "row 1: id '0001' stands in an earlier row"),
        ({"id": [None, None], "x": [None, 1]}, "row 1: the id is blank"),
        ({"id": ["0001"], "x": [1]}, "id '0001' belongs to documents of several languages"),
        ({"key": ["0001"], "x": [1]}, "no column 'id'"),
        ({"id": ["0001"]}, "no column to add"),
        ({"id": ["0001"], "lang": ["en"], "response": [1]}, "belongs to the model"),
    ],
)
def test_a_bad_join_shows_an_example(result, table, cause):
    with pytest.raises(CrosstopicError, match=cause):
        result.with_columns(pd.DataFrame(table))


def test_an_id_alone_joins_linked_documents():
    linked = DOCUMENTS[DOCUMENTS.year < 5].assign(link=DOCUMENTS.id)
    small = fit(LDA(2), Corpus(linked), num_sweeps=1, num_chains=1)
    joined = small.with_columns(pd.DataFrame({"id": ["0001"], "note": ["both"]}))
    assert joined.corpus.documents.note.dropna().index.tolist() == [1, 6]


def test_a_column_of_codes_is_no_cluster(result):
    sample = coding_sample(result, 100)
    joined = result.with_columns(sample.assign(code=DOCUMENTS.keen.astype(int)))
    pd.testing.assert_frame_equal(effects(joined, "keen"), effects(result, "keen"))


def test_a_sheet_goes_out_and_its_codes_come_back(result, tmp_path):
    path, topic = tmp_path / "sheet.xlsx", topic_of(result, 0)
    sample = coding_sample(result, 200, path)
    assert sample.lang.value_counts().tolist() == [100, 100]
    assert coding_sample(result, 50).index.isin(sample.index).all()
    book = openpyxl.load_workbook(path)
    for row, code in enumerate(DOCUMENTS.truth[sample.index], 2):
        book.active.cell(row, 4, code)
    book.save(path)
    with pytest.raises(CrosstopicError, match="may hold codes"):
        coding_sample(result, 200, path)
    joined = result.with_columns(path)
    assert joined.corpus.documents.code.dropna().equals(
        DOCUMENTS.truth[sorted(sample.index)].astype(joined.corpus.documents.code.dtype)
    )
    table = prevalence(joined, "lang", coded={topic: "code"})
    assert min(table.attrs["agreement"][topic].values()) > 0.7
    others = table.query(f"topic != {topic}")
    np.testing.assert_array_equal(others.share, prevalence(result, "lang").share[others.index])
    options = {"formula": "party", "where": DOCUMENTS.year > 0, "coded": {topic: "code"}}
    page = report(joined, tmp_path / "report.html", **options).read_text("utf-8")
    for words in ("estimate the codes in", "1,198 chosen documents", f"<bdi>de{LEFT_WORD}</bdi>"):
        assert words in page


def test_text_in_a_sheet_is_no_formula(tmp_path):
    corpus = Corpus([{"lang": "en", "id": "=1+1", "text": "=cmd|dogs \x01 cats " * 3000}])
    coding_sample(fit(LDA(2), corpus, num_sweeps=1, num_chains=1), 1, tmp_path / "s.xlsx")
    key, _, text, _ = openpyxl.load_workbook(tmp_path / "s.xlsx").active[2]
    assert key.value == "=1+1" and key.data_type == text.data_type == "s"


def test_codes_give_the_truth_whatever_the_topic(result):
    truth, widths = DOCUMENTS.groupby("keen").truth.mean().diff().iloc[1], {}
    samples = {
        f"code{seed}": DOCUMENTS.truth[coding_sample(result, 200, seed=seed).index]
        for seed in range(30)
    }
    joined = result.with_columns(DOCUMENTS[["id", "lang"]].assign(**samples))
    right, wrong = topic_of(result, 0), topic_of(result, EACH)
    tables = [effects(joined, "keen", cluster="id", coded={right: x, wrong: x}) for x in samples]
    for topic, rows in (
        pd.concat(tables).query("coded != '' and term != 'Intercept'").groupby("topic")
    ):
        assert abs(rows.estimate.mean() - truth) < 3 * rows.estimate.sem()
        assert ((rows.lower < truth) & (truth < rows.upper)).mean() > 0.9 - 2 * np.sqrt(0.09 / 30)
        widths[topic] = (rows.upper - rows.lower).mean()
    assert widths[right] < 0.8 * widths[wrong]


def test_bad_or_missing_codes_are_named(result):
    english = DOCUMENTS.loc[:99, ["id", "lang"]].assign(code=DOCUMENTS.truth.astype(object))
    with pytest.warns(CrosstopicWarning, match="German has under 10 codes"):
        rows = prevalence(result.with_columns(english), "lang", coded={0: "code"}).query(
            "topic == 0"
        )
    assert rows.set_index("lang").share.isna().to_dict() == {"de": True, "en": False}
    for bad in ("yes", 2):
        english.loc[7, "code"] = bad
        with pytest.raises(CrosstopicError, match=rf"row 7 \(id '0007'\).*not {bad!r}"):
            effects(result.with_columns(english), "party", coded={0: "code"})


def test_the_plot_shows_the_clearest_topic(result):
    ax = plot_wording(result, "party", ax=Figure().add_subplot())
    assert f"en{LEFT_WORD}" in [label.get_text() for label in ax.get_yticklabels()]
    with pytest.raises(CrosstopicError, match="topic 0 has no words to compare, unlike 1, 2"):
        plot_wording(wording(result, "party").query("topic > 0"), topic=0)


def test_shares_go_only_with_the_posteriors_topics(result):
    shares = prevalence(result, "keen")
    assert list(topic_table(result, shares=shares))[2:] == ["% in keen False", "% in keen True"]
    doubtful = topic_table(result, shares=shares.assign(chains_agreeing=0.5))
    assert doubtful["% in keen True"].str.endswith("chains disagree").all()
    with pytest.raises(CrosstopicError, match="leave chain out"):
        topic_table(result, shares=shares, chain=1)
