"""A matrix and its vocabulary give the corpus that the tokens would give."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.io import mmwrite

from crosstopic.corpus import Corpus, CrosstopicError, read_documents

WORDS = ["New York", "NA", "Öl", "7"]
VOCABULARY = "\n".join(WORDS) + "\n"
BANNER = "%%MatrixMarket matrix coordinate integer general\n"


def written(write, matrix):
    buffer = io.BytesIO()
    write(buffer, matrix)
    return buffer.getvalue()


def spellings(counts):
    matrix = sparse.coo_array(counts)
    entries = [f"{d + 1} {w + 1} {counts[d, w]}" for d, w in zip(*counts.nonzero(), strict=True)]
    pairs = [[f"{word}:{row[word]}" for word in np.flatnonzero(row)] for row in counts]
    return {
        "en.mtx": written(mmwrite, matrix),
        "by_word.en.mm": written(mmwrite, matrix.T),
        "dense.en.mtx": written(mmwrite, counts),
        "en.npz": written(sparse.save_npz, matrix.tocsr()),
        "docword.en.txt": "\n".join(map(str, [*counts.shape, len(entries), *entries])).encode(),
        "en.dat": "\n".join(" ".join([str(len(own)), *own]) for own in pairs).encode(),
    }


rows = st.lists(st.integers(0, 3), min_size=4, max_size=4)


@settings(max_examples=5, derandomize=True, deadline=None)
@given(st.lists(rows, max_size=1))
def test_every_format_gives_the_tokens(tmp_path_factory, more):
    counts = np.array([[2, 0, 1, 0], *more, [0, 0, 0, 0]])
    tokens = [np.repeat(WORDS, row).tolist() for row in counts]
    expected = Corpus([{"lang": "en", "tokens": own} for own in tokens]).fingerprint
    folder = tmp_path_factory.mktemp("counts")
    (folder / "vocab.txt").write_text(VOCABULARY, encoding="utf-8")
    for name, content in spellings(counts).items():
        (folder / name).write_bytes(content)
        assert Corpus(read_documents(folder / name)).fingerprint == expected, name


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("words.txt", "a\r\nb\r\n\r\n"),
        ("words.txt", "9\n1\tb\t4\n0\ta\t2\n"),
        ("words.json", json.dumps({"b": 1, "a": 0})),
        ("words.json", json.dumps(["a", "b"])),
    ],
)
def test_forms_of_a_vocabulary(save, name, content):
    documents = read_documents(save("en.ldac", "2 0:1 1:2\n"), vocabulary=save(name, content))
    assert documents.tokens[0] == ["a", "b", "b"]


def test_a_folder_of_matrices_linked_by_row(save):
    paths = [
        save(f"data/{name}", content)
        for lang in ("de", "en")
        for name, content in ((f"{lang}.ldac", "1 0:1\n1 0:2\n"), (f"{lang}.vocab", f"{lang}!\n"))
    ]
    for given_paths in (["data"], paths):
        documents = read_documents(given_paths, columns={"link": "row"})
        assert documents.link.tolist() == [*"1212"]
        assert documents.tokens[3] == ["en!", "en!"]


def test_a_table_with_a_column_for_each_word(save):
    table = pd.DataFrame({"text": [1, 0], "river": [2, 1], "pair": [7, 8]}, index=["a", "b"])
    table.to_csv("en.csv")
    documents = read_documents("en.csv", format="counts", columns={"link": "pair"})
    assert documents.loc[0].tolist() == ["a", "en", ["text", "river", "river"], "7"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (BANNER + "1 4 1\n1 1 0.5\n", "document 1: holds 0.5; counts are whole"),
        (BANNER + "2 4 1\n2 1 -1\n", "document 2: holds -1"),
        (BANNER + "1 4 1\n1 1 2,5\n", "line 3: holds something other than numbers"),
        (BANNER + "1 3 1\n1 1 1\n", "vocabulary has 4 words"),
        (BANNER + "1 4 2\n1 1 1\n", "cannot be read as counts"),
        (BANNER + "1 4 1\n1 5 1\n", "cannot be read as counts"),
        (BANNER + "1 4 9000000000\n1 1 1\n", "is cut short"),
        (BANNER + "9000000000 4 1\n1 1 1\n", "past the limit"),
        (BANNER + "1 4 1\n1 1 9000000000\n", "past the limit"),
        ("1 4:1\n", "counts word 4, but"),
        ("1 0:1\n2 0:1\n", "line 2: must be a number and as many pairs"),
    ],
)
def test_mistakes(save, content, message):
    with pytest.raises(CrosstopicError, match=f"^en.txt.*{message}"):
        read_documents(save("en.txt", content), vocabulary=save("words", VOCABULARY))


def test_counts_without_words_are_not_read_as_text(save):
    with pytest.raises(CrosstopicError, match=r"no vocabulary .* vocabulary option"):
        read_documents(save("en.txt", "1 0:1\n1 0:1\n"))
