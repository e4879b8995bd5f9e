"""A corpus that is read file by file equals the one that is read at once."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from crosstopic.corpus import (
    Corpus,
    CrosstopicError,
    CrosstopicWarning,
    read_corpus,
    read_documents,
    sample_documents,
)

DOCUMENTS = sample_documents(["en", "de"]).sample(frac=1, random_state=0).drop(columns="id")
DOCUMENTS.loc[DOCUMENTS.index[[3, 300]], "text"] = ["", "<b>the</b> &amp; und"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shards")
    DOCUMENTS[:1].to_json(folder / "a.jsonl", orient="records", lines=True)
    DOCUMENTS[:0].to_parquet(folder / "b.parquet")
    DOCUMENTS[1:200].to_parquet(folder / "c.parquet")
    DOCUMENTS[200:].to_json(folder / "d.jsonl.gz", orient="records", lines=True)
    (folder / "_SUCCESS").touch()
    return folder


@pytest.mark.parametrize("options", [{}, {"min_df": {"de": 5}, "max_df": 0.1, "phrases": True}])
def test_it_equals_the_whole_but_for_the_text(folder, options):
    files = [folder / name for name in ("a.jsonl", "c.parquet", "d.jsonl.gz")]
    whole = Corpus(read_documents(*files), **options)
    with ThreadPoolExecutor(2) as pool:
        lean = read_corpus(folder, executor=pool if options else None, **options)
    assert lean.fingerprint == whole.fingerprint and lean.preprocessing == whole.preprocessing
    assert lean.documents["shard"].unique().tolist() == list(map(str, files))
    pd.testing.assert_frame_equal(
        lean.documents.drop(columns=["shard", "tokens"]), whole.documents.drop(columns="text")
    )
    np.testing.assert_array_equal(lean.encode(DOCUMENTS).word_ids, whole.encode(DOCUMENTS).word_ids)


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ('{"id": 1, "text": "cat"}', r"en.2.jsonl, document 1: duplicate id .* first at .*en.1"),
        ('{"id": 2, "tokens": ["cat"]}', "en.2.jsonl: 'en' comes as text in some files"),
        ('{"id": 2, "text": "cat"}\n{', "en.2.jsonl, line 2"),
    ],
)
def test_a_fault_names_its_file(second, message, tmp_path):
    (tmp_path / "en.1.jsonl").write_text('{"id": 1, "text": "dog"}')
    (tmp_path / "en.2.jsonl").write_text(second)
    with pytest.raises(CrosstopicError, match=message):
        read_corpus(tmp_path, lang="en")


def test_a_warning_in_a_worker_reaches_the_caller(tmp_path):
    (tmp_path / "en.csv").write_text("text,link\ndog,NA\ncat,NA\n")
    with ThreadPoolExecutor(1) as pool, pytest.warns(CrosstopicWarning, match="'NA' stands for"):
        read_corpus(tmp_path, executor=pool)


def test_other_mistakes(folder, tmp_path):
    with pytest.raises(CrosstopicError, match="no documents found"):
        read_corpus(folder, select=lambda rows: rows[:0])
    with pytest.raises(CrosstopicError, match="can be read one at a time"):
        read_corpus(tmp_path)
