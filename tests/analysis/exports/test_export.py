import csv
import gzip
import io
import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial import distance

from crosstopic.analysis import export, plot_trace, word_vectors
from crosstopic.analysis.exports.formats import WRITERS
from crosstopic.corpus import Corpus, CrosstopicError, CrosstopicWarning, Lexicon
from crosstopic.inference import fit, from_mallet
from crosstopic.inference.fits import from_assignments
from crosstopic.models import LDA, PLTM, WordTransfer

DOCUMENTS = [
    {"id": "=1+1", "lang": "en", "link": "a", "tokens": ["=1+1", "dog", "<script>", "dog"]},
    {"id": "007", "lang": "en", "link": "b", "tokens": []},
    {"id": "-5", "lang": "de", "link": "c", "tokens": ["中国"]},
    {"id": "null", "lang": "de", "link": "a", "tokens": ["Straße", "Straße", "中国"]},
    {"id": "x,y", "lang": "en", "link": "c", "tokens": ["$x$", "dog"]},
]
# The largest topic is last, and topic 1 is empty.
TOPICS = [0, 2, 2, 2, 2, 2, 2, 0, 0, 2]


@pytest.fixture(scope="module")
def result():
    return from_assignments(PLTM(3, alpha=[0.5, 0.25, 0.25], beta=2e-4), Corpus(DOCUMENTS), TOPICS)


def text_of(result, format, **options):
    export(result, stream := io.StringIO(), format, **options)
    return stream.getvalue()


def rows_of(result, format, **options):
    return list(csv.reader(io.StringIO(text_of(result, format, **options))))


def test_the_state_is_in_mallets_order_and_comes_back(result, tmp_path):
    export(result, tmp_path / "state", "mallet-state")
    assert gzip.decompress((tmp_path / "state").read_bytes()).decode().splitlines() == [
        "#doc lang pos typeindex type topic",
        *("0 0 0 0 =1+1 0", "0 0 1 1 dog 2", "0 0 2 2 <script> 2", "0 0 3 1 dog 2"),
        *("0 1 0 0 Straße 2", "0 1 1 0 Straße 2", "0 1 2 1 中国 0"),
        *("2 0 0 3 $x$ 0", "2 0 1 1 dog 2", "2 1 0 1 中国 2"),
    ]
    export(result, tmp_path / "keys", "mallet-keys")
    back = from_mallet(tmp_path / "state", ["en", "de"], keys=tmp_path / "keys")
    assert back.log_joint == pytest.approx(result.log_joint, rel=1e-12)


def test_a_forest_without_links_has_a_tuple_for_each_document():
    lexicon = Lexicon.from_concepts([{"en": ["dog"], "de": ["Straße"]}])
    result = from_assignments(WordTransfer(3, lexicon, beta=0.5), Corpus(DOCUMENTS), TOPICS)
    lines = text_of(result, "mallet-state").splitlines()[1:]
    assert "".join(line[0] for line in lines) == "0000233344"
    assert text_of(result, "mallet-keys").splitlines()[-1] == " 1\t3\t0.5\tStraße 中国 "


def test_topic_keys(result):
    assert text_of(result, "mallet-keys", num_words=2) == (
        "0\t0.5\n 0\t2\t2.0E-4\t$x$ =1+1 \n 1\t1\t2.0E-4\t中国 \n"
        "1\t0.25\n 0\t0\t2.0E-4\t\n 1\t0\t2.0E-4\t\n"
        "2\t0.25\n 0\t4\t2.0E-4\tdog <script> \n 1\t3\t2.0E-4\tStraße 中国 \n"
    )


def test_document_topics_are_by_tuple_and_never_nan(result):
    assert text_of(result, "mallet-doc-topics").splitlines() == [
        "#doc source topic proportion ...",
        "0 2 0.7142857313156128 0 0.2857142984867096 1 0.0  ",
        "1 0 0.5 2 0.25 1 0.25  ",
        "2 2 0.6666666865348816 0 0.3333333432674408 1 0.0  ",
    ]
    lines = text_of(result, "mallet-doc-topics", threshold=0.5).splitlines()
    assert [line.split()[1::2] for line in lines[1:]] == [["2"], ["0"], ["2"]]


def test_tidy_documents_hold_the_shares_and_no_formula(result):
    header, *rows = rows_of(result, "documents-csv")
    assert header == ["id", "lang", "tuple", "topic", "count", "share", "link"]
    ids, shares = ["'=1+1", "007", "-5", "null", "x,y"], np.zeros((5, 3))
    for name, _, _, topic, _, share, _ in rows:
        shares[ids.index(name), int(topic)] = float(share)
    np.testing.assert_array_equal(shares, result.doc_topic())
    assert sum(int(row[4]) for row in rows) == len(TOPICS)
    assert len(rows_of(result, "documents-csv", threshold=0.7)) == 1 + 2


def test_tidy_topics_hold_the_probabilities_and_no_formula(result):
    _, *rows = rows_of(result, "topics-csv", lang="en", num_words=2)
    assert [row[:5] for row in rows[-2:]] == [
        ["2", "en", "1", "dog", "3"],
        ["2", "en", "2", "<script>", "1"],
    ]
    assert {row[3] for row in rows[:2]} == {"'=1+1", "$x$"}
    assert [float(row[5]) for row in rows] == pytest.approx(
        -np.sort(-result.topic_word("en"))[[0, 2], :2].ravel()  # the empty topic has no words
    )


def test_the_trace_is_tidy(result):
    later = result.resume(20, monitors=[lambda _: {"=mine": 7}])
    assert rows_of(later, "trace-csv")[1:] == [
        ["0", "10", "log_joint", "", repr(float(later.trace.log_joint[0, 0]))],
        ["0", "20", "log_joint", "", repr(float(later.trace.log_joint[0, 1]))],
        ["0", "10", "'=mine", "", "7.0"],
        ["0", "20", "'=mine", "", "7.0"],
    ]


def test_a_matrix_in_the_trace_has_one_number_a_row():
    corpus = Corpus([each | {"x": "abc".index(each["link"])} for each in DOCUMENTS])
    model, monitors = PLTM(3, alpha=1.0, prevalence="x"), [lambda _: {"own": [[1, 2], [3, 4]]}]
    traced = fit(model, corpus, num_sweeps=10, num_chains=1, monitors=monitors)
    values = {(row[2], row[3]): float(row[4]) for row in rows_of(traced, "trace-csv")[1:]}
    assert (values["own[1]", "0"], values["own[0]", "1"], len(values)) == (2, 3, 1 + 6 + 4)
    assert values["weights[x]", "2"] == traced.trace.weights.sel(feature="x", topic=2).item()
    with pytest.raises(CrosstopicError, match="'weights' is a matrix"):
        plot_trace(traced, "weights")
    with pytest.raises(CrosstopicError, match="has that name already"):
        traced.resume(10, monitors=[lambda _: {"feature": 0}])


def test_names_are_a_column_and_no_formula(result):
    named = result.resume(10, monitors=[lambda _: {"own": np.arange(3)}]).rename({2: "=x"})
    for format, topic in (("topics-csv", 0), ("documents-csv", 3), ("trace-csv", 3)):
        header, *rows = rows_of(named, format)
        assert {row[topic] for row in rows if row[header.index("name")] == "'=x"} == {"2"}
    assert json.loads(text_of(named, "pyldavis", lang="en"))["topic.names"] == named.topic_names


def test_a_fit_without_sums_says_so_once():
    bare = from_assignments(LDA(3), Corpus(DOCUMENTS), TOPICS)
    with pytest.warns(CrosstopicWarning, match="only the last sweep") as caught:
        for format in ("mallet-keys", "topics-csv", "documents-csv"):
            text_of(bare, format)
    assert len(caught) == 1


def test_word2vec_holds_the_word_vectors(result):
    header, *lines = text_of(result, "word2vec").splitlines()
    vectors = {key: list(map(float, rest)) for key, *rest in map(str.split, lines)}
    assert header == "6 3" and len(vectors) == 6
    for (lang, word), vector in word_vectors(result).iterrows():
        assert vectors[f"{lang}:{word}"] == pytest.approx(vector.tolist())
    assert text_of(result, "word2vec", lang="de").splitlines()[0] == "2 3"


def test_words_with_spaces_stay_whole_and_apart():
    corpus = Corpus([{"lang": "en", "tokens": ["a b", "a_b", "a\nb"]}])
    with pytest.warns(CrosstopicWarning, match="2 such words"):
        text = text_of(from_assignments(LDA(1), corpus, [0, 0, 0]), "word2vec", lang="en")
    assert sorted(text.splitlines()[1:]) == ["a_b 1", "a_b_ 1", "a_b__ 1"]


def test_pyldavis_keeps_the_topics_in_order_and_is_strict_json(result):
    text = text_of(result, "pyldavis", lang="en")
    data = json.loads(text, parse_constant=pytest.fail)
    assert "<" not in text and "<script>" in data["tinfo"]["Term"]
    assert data["topic.order"] == data["mdsDat"]["topics"] == [1, 2, 3]
    assert data["mdsDat"]["Freq"] == pytest.approx([100 / 3, 0, 200 / 3])
    table = pd.DataFrame(data["token.table"])
    assert table[table.Term == "dog"].Topic.tolist() == [3]


def test_pyldavis_lists_the_relevant_words_at_every_lambda():
    rng = np.random.default_rng(0)
    corpus = Corpus([{"lang": "en", "tokens": [f"w{n}" for n in rng.zipf(1.3, 3000) % 80]}])
    result = from_assignments(LDA(3), corpus, rng.integers(3, size=3000))
    data = json.loads(text_of(result, "pyldavis", num_words=5))
    bars, phi = pd.DataFrame(data["tinfo"]), result.topic_word("en")
    overall = np.bincount(result.assignments[0]) @ phi / 3000
    for topic, weight in np.ndindex(3, 11):
        own, weight = bars[bars.Category == f"Topic{topic + 1}"], weight / 10
        relevance = np.log(phi[topic]) - (1 - weight) * np.log(overall)
        listed = weight * own.logprob + (1 - weight) * own.loglift
        assert np.sort(listed)[-5:] == pytest.approx(np.sort(relevance)[-5:], abs=1e-4)
    points = np.column_stack([data["mdsDat"]["x"], data["mdsDat"]["y"]])
    assert distance.pdist(points) == pytest.approx(distance.pdist(phi, "jensenshannon") ** 2)


@pytest.mark.parametrize(
    ("format", "options", "message"),
    [
        ("xml", {}, "the formats are mallet-state"),
        ("pyldavis", {}, "choose lang of en, de"),
        ("word2vec", {"lang": "fr"}, "no language 'fr'"),
        ("mallet-state", {"num_words": 3}, "does not apply"),
        ("documents-csv", {"threshold": 2}, "share from 0 to 1"),
        ("mallet-keys", {"chain": 1}, "no chain 1"),
    ],
)
def test_a_mistake_leaves_the_earlier_file(result, tmp_path, format, options, message):
    (tmp_path / "out").write_text("earlier")
    with pytest.raises(CrosstopicError, match=message):
        export(result, tmp_path / "out", format, **options)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_no_format_holds_an_array_of_documents_by_topics():
    size, num_topics, rng = 6000, 2000, np.random.default_rng(0)
    counts = sparse.csr_array((np.full(size, 3), (np.arange(size), np.arange(size) % 4)))
    corpus = Corpus.from_counts({"en": counts}, {"en": list("abcd")})
    result = from_assignments(LDA(num_topics), corpus, rng.integers(num_topics, size=3 * size))
    result.top_words(1)  # so that the kernels are loaded
    for format in ("mallet-state", "mallet-doc-topics", "documents-csv"):
        tracemalloc.start()
        lines = sum(piece.count("\n") for piece in WRITERS[format](result))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert lines > size and peak < size * num_topics  # a byte a cell
