import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from crosstopic.corpus import Corpus, CrosstopicError, CrosstopicWarning, limits

pytestmark = pytest.mark.filterwarnings("error::crosstopic.corpus.errors.CrosstopicWarning")

ROWS = [
    {"lang": "en", "link": "a", "text": "Dogs chase the dog and cats", "response": 4},
    {"lang": "de", "link": "c", "text": "Katzen"},
    {"lang": "en", "link": "b", "text": ""},
    {"lang": "en", "link": "c", "text": "cats die", "response": 1},
    {"lang": "de", "link": "a", "text": "Der Hund jagt Katzen"},
    {"lang": "de", "text": None},
    {"lang": "de", "text": "Hunde"},
]


@pytest.fixture(scope="module")
def corpus():
    return Corpus(ROWS)


def test_arrays(corpus):
    assert corpus.languages == ("en", "de")
    assert corpus.vocabulary == {
        "en": ("cats", "dog", "chase", "die"),
        "de": ("hund", "katzen", "jagt"),
    }
    expected = {
        "word_ids": np.int32([1, 2, 1, 0, 1, 0, 3, 0, 2, 1, 0]),
        "document_offsets": np.int64([0, 4, 5, 5, 7, 10, 10, 11]),
        "document_languages": np.int32([0, 1, 0, 0, 1, 1, 1]),
        "document_groups": np.int32([0, 1, 2, 1, 0, 3, 4]),
        "responses": np.float64([4, np.nan, np.nan, 1, np.nan, np.nan, np.nan]),
        "unknown_counts": np.zeros(7, np.int64),
    }
    for copy in (corpus, pickle.loads(pickle.dumps(corpus))):
        for name, values in expected.items():
            assert_array_equal(getattr(copy, name), values, strict=True)
            assert not getattr(copy, name).flags.writeable
    assert (len(corpus), corpus.num_tokens) == (7, 11)
    assert "11 tokens, 2 linked groups; en: 3 documents, 4 words" in repr(corpus)


def test_tokens_are_in_input_order(corpus):
    assert corpus.tokens()[3:6].to_dict("list") == {
        "document": [0, 1, 3],
        "lang": ["en", "de", "en"],
        "word": ["cats", "katzen", "cats"],
    }


def test_it_cannot_be_changed(corpus):
    with pytest.raises(AttributeError):
        corpus.languages = ()
    with pytest.raises(TypeError):
        corpus.vocabulary["en"] = ()
    documents = corpus.documents
    documents.loc[0, "response"] = 0
    documents["new"] = 1
    assert corpus.documents["response"][0] == 4
    assert "new" not in corpus.documents
    assert len({corpus, corpus, Corpus(ROWS)}) == 2


def test_tokens_are_taken_as_given():
    tokens = ["The", "dogs", "Dogs", "<script>", "42", "two words", "die"]
    corpus = Corpus([{"lang": "en", "tokens": tokens}, {"lang": "l1", "tokens": ["die"]}])
    assert corpus.tokens()["word"].tolist() == [*tokens, "die"]
    assert corpus.vocabulary["l1"] == ("die",)
    found = corpus.lookup_terms("en", ["Dogs", "DOGS", "two words"])
    assert [corpus.vocabulary["en"][i] if i >= 0 else None for i in found] == [
        "Dogs",
        None,
        "two words",
    ]


def test_options_that_tokens_pass_by_are_reported():
    with pytest.warns(CrosstopicWarning, match="taken as given, without stop_words"):
        corpus = Corpus([{"lang": "en", "tokens": ["the"]}], stop_words=["the"])
    assert corpus.num_tokens == 1


def test_text_and_tokens_mix_across_languages_only():
    rows = [{"lang": "zh", "tokens": ["的"]}, {"lang": "en", "text": "The dog"}]
    assert Corpus(rows).tokens()["word"].tolist() == ["的", "dog"]
    with pytest.raises(CrosstopicError, match="row 2 has only text"):
        Corpus([*rows, {"lang": "zh", "text": "水"}])


@pytest.mark.parametrize(
    ("options", "english", "german"),
    [
        ({"min_df": 2}, "cats", "hund katzen"),
        ({"min_df": 0.5}, "cats", "hund katzen"),
        ({"min_df": {"EN": 2}}, "cats", "hund katzen jagt"),
        ({"max_df": 1}, "dog chase die", "jagt"),
        ({"max_df": 0.5}, "dog chase die", "hund katzen jagt"),
        ({"stem": {"de": False}}, "cats dog chase die", "katzen hund hunde jagt"),
        ({"stop_words": {"en": ["cats"]}}, "dog and chase die the", "hund katzen jagt"),
    ],
)
def test_options_change_the_vocabulary(options, english, german):
    vocabulary = Corpus(ROWS, **options).vocabulary
    assert [" ".join(words) for words in vocabulary.values()] == [english, german]


def test_a_language_may_have_no_words():
    assert Corpus([*ROWS, {"lang": "es", "text": ""}]).vocabulary["es"] == ()
    with pytest.warns(CrosstopicWarning, match="leave no word of 'es'"):
        corpus = Corpus([*ROWS, {"lang": "es", "text": "gato"}], min_df=2)
    assert corpus.encode([{"lang": "es", "text": "gato"}]).unknown_counts.tolist() == [1]


@pytest.mark.parametrize(
    "rows", [[], [{"lang": "en", "text": "the 42"}], [{"lang": "en", "tokens": []}]]
)
def test_no_tokens_is_an_error(rows):
    with pytest.raises(CrosstopicError, match="no tokens"):
        Corpus(rows)


@pytest.mark.parametrize("content", [{"text": "x y z w"}, {"text": "x,y,z,w"}, {"tokens": [1] * 4}])
def test_the_document_limit(monkeypatch, content):
    rows = [{"lang": "en", "id": "long", **content}]
    monkeypatch.setattr(limits, "MAX_DOCUMENT_TOKENS", 4)
    assert Corpus(rows).num_tokens == 4
    monkeypatch.setattr(limits, "MAX_DOCUMENT_TOKENS", 3)
    with pytest.raises(CrosstopicError, match="'long' has more than 3 tokens"):
        Corpus(rows)


def test_encoding_unseen_documents(corpus):
    unseen = corpus.encode(
        [
            {"lang": "deu", "id": 1, "text": "die Katze und Maus", "response": "good"},
            {"lang": "de", "id": 1, "tokens": ["hund", "Hund"]},
            {"lang": "en", "text": "zebras"},
            {"lang": "de", "text": "jagt"},
        ]
    )
    assert (unseen.languages, unseen.vocabulary) == (corpus.languages, corpus.vocabulary)
    assert unseen.tokens()["word"].tolist() == ["katzen", "hund", "jagt"]
    assert unseen.document_offsets.tolist() == [0, 1, 2, 2, 3]
    assert unseen.document_languages.tolist() == [1, 1, 0, 1]
    assert unseen.unknown_counts.tolist() == [1, 1, 1, 0]
    assert np.isnan(unseen.responses).all()
    assert corpus.encode([]).num_tokens == 0
    assert corpus.encode(Corpus(ROWS, min_df=2)).fingerprint == corpus.fingerprint


def test_an_unknown_language_lists_the_known_ones(corpus):
    with pytest.raises(CrosstopicError, match="'fr': the corpus has en, de"):
        corpus.encode([{"lang": "fr", "text": "chat"}])
    with pytest.raises(CrosstopicError, match="'fr': the corpus has en, de"):
        corpus.lookup("fr", ["chat"])


def test_other_tokens(corpus):
    word_ids = np.array([3, 3, 2])
    other = corpus.with_tokens(word_ids, [0, 0, 0, 2, 2, 2, 3, 3], np.arange(7))
    word_ids[0] = 0
    assert other.documents["tokens"].tolist() == [[], [], ["die", "die"], [], [], ["jagt"], []]
    assert "text" not in other.documents
    assert other.documents["response"].tolist() == other.responses.tolist() == list(range(7))
    assert corpus.responses[0] == 4
    assert corpus.encode(other).fingerprint == other.fingerprint
    assert corpus.with_tokens([], np.zeros(8, int)).responses[0] == 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([3], [0, 0, 1, 1, 1, 1, 1, 1]), "row 1 has a word id outside"),
        (([-1], [0] + [1] * 7), "row 0 has a word id outside"),
        (([2**32], [0] + [1] * 7), "row 0 has a word id outside"),
        (([0.5], [0] + [1] * 7), "integers"),
        (([0], [0, 1]), "8 entries"),
        (([0], [0, 1, 0, 1, 1, 1, 1, 1]), "must rise"),
        (([0], [0] + [1] * 7, [1.0]), "responses must be 7"),
    ],
)
def test_other_tokens_are_checked(corpus, arguments, message):
    with pytest.raises(CrosstopicError, match=message):
        corpus.with_tokens(*arguments)


def test_lookup(corpus):
    words = ["cats", "Cat", "zebra", "the", "the cat", "cat dog", "", " dog\n"]
    assert corpus.lookup("EN", words).tolist() == [0, 0, -1, -1, -1, -1, -1, 1]
    assert corpus.lookup_terms("en", words).tolist() == [0, 0, -1, -1, -1, -1, -1, 1]
    assert corpus.lookup("en", []).shape == (0,)
    with pytest.raises(CrosstopicError, match="list of words"):
        corpus.lookup("en", "cats")


def test_entries_are_stemmed_exactly_once():
    corpus = Corpus([{"lang": "en", "text": "xyzw xyzw xyz"}], stem=lambda word: word[:-1])
    assert corpus.lookup_terms("en", ["xyzq", "xyq", "xy"]).tolist() == [0, 1, -1]


def test_chinese_entries():
    corpus = Corpus([{"lang": "zh", "text": "电脑、电脑、网络"}])
    assert corpus.lookup_terms("zh", ["電腦", "网络", "电脑网络"]).tolist() == [0, 1, -1]
    # This segmenter keeps a word whole only within a sentence.
    corpus = Corpus(
        [{"lang": "zh", "text": "电脑 电脑 网络"}],
        tokenizer=lambda text: text.split() if " " in text else list(text),
    )
    assert corpus.lookup_terms("zh", ["電腦"]).tolist() == [0]


def test_the_fingerprint_follows_what_affects_a_fit(corpus):
    def changed(row, **cells):
        return Corpus([old | cells if i == row else old for i, old in enumerate(ROWS)]).fingerprint

    assert changed(0, label="other", id="x") == changed(2, link="z") == corpus.fingerprint
    others = [
        changed(0, response=5),
        changed(0, link="b"),
        changed(2, lang="de"),
        changed(3, text="die cats"),
        changed(3, text="cats eat"),
        Corpus(ROWS, stop_words=["the", "and", "der"]).fingerprint,
    ]
    assert len({corpus.fingerprint, *others}) == 7


def test_neither_the_hash_seed_nor_the_locale_matters(corpus, tmp_path):
    text = "Straße 中国"
    (tmp_path / "file").write_bytes(text.encode())
    script = (
        "import sys; from crosstopic.corpus import Corpus, files; "
        f"print(Corpus({ROWS!a}).fingerprint, ascii([*files.read_lines(sys.argv[1])]))"
    )
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    environment = os.environ | locale | {"PYTHONHASHSEED": "12345"}
    command = [sys.executable, "-c", script, tmp_path / "file"]
    output = subprocess.check_output(command, env=environment, text=True)
    assert output.strip() == f"{corpus.fingerprint} {[(1, text)]!a}"


@pytest.mark.parametrize("matrix", [np.array, pd.DataFrame, sparse.csr_matrix, sparse.coo_array])
def test_count_matrices(matrix):
    counts = {"en": matrix([[2, 0, 1], [0, 0, 0]]), "DE": matrix([[0.0, 1.0]])}
    vocabularies = {"en": np.array(["z", "unused", "a"]), "de": {"b": 1, "c": 0}}
    corpus = Corpus.from_counts(counts, vocabularies)
    assert corpus.vocabulary == {"en": ("z", "unused", "a"), "de": ("c", "b")}
    assert corpus.documents["tokens"].tolist() == [["z", "z", "a"], [], ["b"]]

    described = pd.DataFrame({"lang": ["en", "de", "en"], "link": [1, 1, 2], "text": "Raw."})
    corpus = Corpus.from_counts(counts, vocabularies, described)
    assert corpus.word_ids.tolist() == [0, 0, 2, 1]
    assert corpus.document_groups.tolist() == [0, 0, 1]
    assert corpus.documents["text"][0] == "Raw."
    assert corpus.encode(corpus).fingerprint == corpus.fingerprint


@pytest.mark.parametrize(
    ("counts", "vocabulary", "documents", "message"),
    [
        ([[1, 0], [0, 0.5]], "ab", None, "row 1 .* holds 0.5"),
        ([[1, -1]], "ab", None, "holds -1"),
        ([[1, np.nan]], "ab", None, "holds nan"),
        ([[1, 10**12]], "ab", None, "more than 10,000,000 tokens"),
        ([[0, 0]], "ab", None, "no tokens"),
        ([[1, 1]], "abc", None, "shape"),
        ([1, 1], "ab", None, "shape|not a matrix"),
        ([["x", "y"]], "ab", None, "not a matrix"),
        ([[1, 1]], "aa", None, "'a' twice"),
        ([[1, 1]], "ab", [{"lang": "en"}] * 2, "1 rows, for 2 documents"),
        ([[1, 1]], "ab", [{"lang": "de"}], "'de', but no counts"),
    ],
)
def test_bad_counts(counts, vocabulary, documents, message):
    with pytest.raises(CrosstopicError, match=message):
        Corpus.from_counts({"en": counts}, {"en": list(vocabulary)}, documents)


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_a_frame_of_another_library_gives_what_pandas_gives(library):
    columns = {"lang": ["en", "de", "en"], "tokens": [["a", "b"], ["x"], None]}
    columns |= {"link": [2**60 + 1, 2**60, None], "response": [1.5, None, 3]}
    module = pytest.importorskip(library)
    frame = module.DataFrame(columns) if library == "polars" else module.table(columns)
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    pd.testing.assert_frame_equal(Corpus(frame).documents, Corpus(rows).documents)
    assert Corpus(rows).encode(frame).num_tokens == 3


def test_raw_text_finds_the_words_of_a_corpus_that_came_as_tokens():
    known = {"en": ["dog", "economi", "Berlin", "C++", "bank", "Bank"], "zh": ["经济", "发展"]}
    corpus = Corpus([{"lang": lang, "tokens": tokens} for lang, tokens in known.items()])
    texts = {"en": 'Dogs, "economy" (BERLIN): C++ Bank bank. Zebra!', "zh": "经济发展。"}
    unseen = corpus.encode([{"lang": lang, "text": text} for lang, text in texts.items()])
    expected = ["dog", "economi", "Berlin", "C++", "Bank", "bank", "经济", "发展"]
    assert unseen.tokens()["word"].tolist() == expected
    assert unseen.unknown_counts.tolist() == [1, 0]
