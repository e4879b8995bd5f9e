"""Vectors of whole documents, from a file to the shares of new documents."""

import numpy as np
import pandas as pd
import pytest
import tiny

from crosstopic.corpus import Corpus, CrosstopicError, CrosstopicWarning, Encoder, read_documents
from crosstopic.inference import fit, load
from crosstopic.models import EncoderTransfer

DOCUMENTS = tiny.labelled_documents(num_pairs=60)
SHARES = [np.bincount([int(word[2]) for word in own], minlength=5) for own in DOCUMENTS.tokens]
DOCUMENTS["embedding"] = list(SHARES + 9 * np.eye(5)[3 + (DOCUMENTS.lang == "de")])
MODEL = EncoderTransfer(3, Encoder.from_documents())


@pytest.fixture(scope="module")
def result():
    return fit(MODEL, Corpus(DOCUMENTS[:100]), num_sweeps=40, num_chains=1)


def test_embeddings_alone_tie_the_languages_and_reach_new_documents(result):
    top, new = result.top_words(1), DOCUMENTS[100:]
    planted = [words[0][2] for words in top.en]
    assert planted == [words[0][2] for words in top.de] and len(set(planted)) == 3
    truth = np.array(SHARES)[100:, list(map(int, planted))] / 12
    np.testing.assert_allclose(result.transform(new), truth, atol=0.15)
    with pytest.warns(CrosstopicWarning, match="20 of 20 documents have no embedding"):
        np.testing.assert_allclose(
            result.transform(new.drop(columns="embedding")), truth, atol=0.15
        )
    wordless = [{"lang": "de", "tokens": [], "embedding": own} for own in 9 * np.eye(5)[:3]]
    assert [planted[at] for at in result.transform(wordless).argmax(axis=1)] == ["0", "1", "2"]


def test_half_a_document_is_not_scored_with_the_embedding_of_the_whole(result):
    new = DOCUMENTS[100:]
    assert result.score(new) == result.score(new.drop(columns="embedding"))


def test_a_saved_fit_keeps_the_embeddings_and_takes_more(result, tmp_path):
    result.save(tmp_path / "fit")
    again, new = load(tmp_path / "fit"), DOCUMENTS[100:]
    np.testing.assert_array_equal(again.transform(new), result.transform(new))
    np.testing.assert_array_equal(again.resume(2).assignments, result.resume(2).assignments)
    updated = again.update(new, num_sweeps=10).corpus.documents
    np.testing.assert_array_equal(np.stack(updated.embedding), np.stack(DOCUMENTS.embedding))


@pytest.mark.parametrize("name", ["csv", "jsonl", "parquet"])
def test_embeddings_are_read_from_files(name, tmp_path):
    cells, path = [np.array([0.5, -2e-5]), None, [1.0, 2.0]], tmp_path / f"en.{name}"
    table = pd.DataFrame({"text": "a cat", "embedding": cells})
    if name == "jsonl":
        table.to_json(path, orient="records", lines=True)
    else:
        getattr(table, f"to_{name}")(path, index=False)
    first, blank, last = read_documents(path).embedding
    np.testing.assert_allclose([first, last], cells[::2], rtol=1e-6)
    assert blank is None


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("[1, 2, 3]", r"has 3 numbers, but that of .*en\.csv, \w+ 2 has 2"),
        ("[1, x]", "must be a flat list of numbers"),
        ("[1, nan]", "has a value that is missing"),
        ("[0.1 ... 0.9]", "must be a whole list"),
    ],
)
def test_a_bad_embedding_is_named_by_file_and_row(cell, cause, tmp_path):
    (tmp_path / "en.csv").write_text(f'text,embedding\na cat,"[1, 2]"\na dog,"{cell}"\n')
    with pytest.raises(CrosstopicError, match=rf"en\.csv, \w+ 3: the embedding {cause}"):
        read_documents(tmp_path / "en.csv")


def test_embeddings_that_cannot_serve_are_refused(result):
    english = DOCUMENTS.embedding.where(DOCUMENTS.lang == "en")
    for call, message in [
        (
            lambda: fit(MODEL, Corpus(DOCUMENTS.assign(embedding="BERT"))),
            "no document has a vector",
        ),
        (lambda: fit(MODEL, Corpus(DOCUMENTS.assign(embedding=english))), "in 'de' has an embed"),
        (lambda: result.transform(DOCUMENTS.assign(embedding="[1, 2]")), "of the fit have 5"),
        (lambda: result.with_columns(DOCUMENTS[["id"]].assign(embedding=1)[:100]), "to the model"),
        (lambda: MODEL.encoder.embed(["cat"], "en"), "needs vectors of words"),
    ]:
        with pytest.raises(CrosstopicError, match=message):
            call()
