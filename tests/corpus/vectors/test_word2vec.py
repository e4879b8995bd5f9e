"""Files of word vectors as people have them, and how their words meet a corpus."""

import gzip
import pickle

import numpy as np
import pytest
import tiny

from crosstopic.corpus import Corpus, CrosstopicError, CrosstopicWarning, Encoder, read_vectors

ROWS = "dog 1 0 0.5\ncat 0 1 -2e-1\n7 3 3 3\n"
VECTORS = [[1, 0, 0.5], [0, 1, -0.2], [3, 3, 3]]


def read(tmp_path, content, **options):
    path = tmp_path / "en.vec"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_vectors(path, languages=["English"], **options)


@pytest.mark.parametrize(
    "content",
    [
        ROWS,
        "3 3\n" + ROWS.replace("\n", " \n"),
        "\ufeff3 3\r\n\r\n" + ROWS.replace("\n", "\r\n").rstrip(),
        ROWS.replace(" ", "\t"),
        ROWS.title(),
        ROWS + "dog 9 9 9\n\xa0 1 1 1\nNew York 1 1 1\n",
        gzip.compress(ROWS.encode(), mtime=0),
        ROWS.encode("utf-16"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_variants_of_a_file_give_the_same_vectors(tmp_path, content):
    encoder = pickle.loads(pickle.dumps(read(tmp_path, content)))
    found = encoder.embed(["dog", "cat", "7", "absent"], "en")
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, [*VECTORS, [0, 0, 0]])


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (ROWS + "fox 1 2\n", {}, "line 4: has 2 numbers, not 3"),
        ("fox 1 2 3 4\n" + ROWS, {}, "line 1: has more than 3 numbers"),
        (ROWS + "fox 1 x 3\n", {}, "line 4: has a value that is not a number"),
        (ROWS + "fox 1 nan 1e99\n", {}, "line 4: has a value that is not finite"),
        ("9 3\n" + ROWS, {}, "cut short, with 3 of its 9 words"),
        ("4 3\n" + ROWS + "fox 1 2 3\n", {"max_words": 3}, "only its first 3 words"),
    ],
)
def test_what_is_left_out_is_named(tmp_path, content, options, message):
    with pytest.warns(CrosstopicWarning, match=f"en.vec: .*{message}"):
        encoder = read(tmp_path, content, **options)
    np.testing.assert_allclose(encoder.embed(["dog", "fox"], "en"), [VECTORS[0], [0, 0, 0]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no word vectors"),
        ("dog Hund\ncat Katze\n", "line 1: has no numbers"),
        ("3 4\n" + ROWS, "line 2: has 3 numbers, not 4"),
        ("1 9000\ndog 1\n", "limit of 8,192"),
        ("dog" + " 1" * 9000, "limit of 8,192"),
        (b"1 2\ndog " + np.ones(2, "<f4").tobytes(), "must be text"),
    ],
    ids=["empty", "pairs", "wrong header", "long header", "long row", "binary"],
)
def test_other_files_are_refused(tmp_path, content, message):
    with pytest.raises(CrosstopicError, match=f"en.vec.*{message}"):
        read(tmp_path, content)


def test_files_and_languages_must_agree(tmp_path):
    encoder = read(tmp_path, ROWS)
    with pytest.raises(CrosstopicError, match="no vectors for 'de', only for en"):
        encoder.embed_vocabulary(tiny.corpus("en: dog", "de: Hund"))
    with pytest.raises(CrosstopicError, match="no word in 'en' has a vector"):
        encoder.embed_vocabulary(tiny.corpus("en: Hund"))
    with pytest.warns(CrosstopicWarning, match="only 33% of the tokens in 'en'"):
        encoder.embed_vocabulary(tiny.corpus("en: Hund Hund dog"))
    with pytest.raises(CrosstopicError, match="one file for each language"):
        read_vectors(tmp_path / "en.vec", languages=["en", "de"])
    with pytest.raises(CrosstopicError, match="one number of dimensions"):
        Encoder.from_vectors({"en": (["a"], [[1, 2]]), "de": (["x"], [[1]])})


def test_a_vocabulary_is_embedded_by_its_commonest_forms_or_else_by_any():
    texts = {"de": "Hunde Hunde Hund Katzen Maus", "en": "dogs"}
    corpus = Corpus([{"lang": lang, "text": text} for lang, text in texts.items()])
    vectors = {"en": (["dog"], [[4]]), "de": (["Hund", "Hunde", "Katze"], [[1], [2], [3]])}
    assert Encoder.from_vectors(vectors).embed_vocabulary(corpus).tolist() == [[2], [3], [0], [4]]
