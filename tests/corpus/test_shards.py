"""A corpus that is read file by file equals the one that is read at once."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet
import pytest

from crosstopic.analysis import write_shares
from crosstopic.corpus import (
    Corpus,
    CrosstopicError,
    CrosstopicWarning,
    read_corpus,
    read_documents,
    sample_documents,
)
from crosstopic.inference import fit, load
from crosstopic.models import PLTM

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
    with pytest.raises(CrosstopicError, match=r"no option 'mindf'; choose from lang, .*min_df"):
        read_corpus(folder, mindf=2)
    with pytest.raises(CrosstopicError, match="no documents found"):
        read_corpus(folder, select=lambda rows: rows[:0])
    with pytest.raises(CrosstopicError, match="can be read one at a time"):
        read_corpus(tmp_path)


@pytest.mark.filterwarnings("ignore::crosstopic.corpus.errors.CrosstopicWarning")
def test_shares_go_out_shard_by_shard(folder, tmp_path, monkeypatch):
    monkeypatch.setattr("crosstopic.inference.results.topics.CELLS_AT_ONCE", 150)
    model = PLTM(3, alpha=[0.1, 0.2, 0.3])
    fit(model, read_corpus(folder), num_sweeps=20, num_chains=2).save(tmp_path / "fit")
    result, out = load(tmp_path / "fit").rename({1: "sport"}), tmp_path / "shares"
    out.mkdir()
    (out / "shares-00007.parquet").touch()
    with pytest.raises(CrosstopicError, match="has shares already"):
        write_shares(result, out)
    for chain, expected in ((1, result.doc_topic(1)), (None, result.posterior.doc_topic())):
        tables = list(map(pd.read_parquet, write_shares(result, out, chain=chain, overwrite=True)))
        assert list(map(len, tables)) == [1, 199, len(DOCUMENTS) - 200]
        found = pd.read_parquet(out)
        np.testing.assert_allclose(found.filter(like="topic_"), expected, atol=1e-6)
        assert found["id"].tolist() == result.corpus.documents["id"].tolist()
    assert tables[0].attrs["topic_names"] == result.topic_names


@pytest.mark.filterwarnings("ignore::crosstopic.corpus.errors.CrosstopicWarning")
def test_shares_are_replaced_all_together_or_not_at_all(folder, tmp_path, monkeypatch):
    def contents():
        return {path.name: path.read_bytes() for path in out.iterdir()}

    def failing(function, failure, at):
        calls = itertools.count()

        def call(*arguments):
            if next(calls) == at:
                raise failure
            return function(*arguments)

        return call

    first, second = (fit(PLTM(size), read_corpus(folder), num_sweeps=1) for size in (2, 3))
    files = write_shares(first, out := tmp_path / "shares")
    files[1].chmod(0o600)
    (out / "shares-2020.parquet").write_text("the user's own")
    before = contents()
    failures = [(pyarrow.parquet, "ParquetWriter", OSError("full"), 2)]
    failures += [(Path, "replace", KeyboardInterrupt(), at) for at in range(2 * len(files))]
    for owner, name, failure, at in failures:
        with monkeypatch.context() as patch, pytest.raises(type(failure)):
            patch.setattr(owner, name, failing(getattr(owner, name), failure, at))
            write_shares(second, out, overwrite=True)
        assert contents() == before
    mode = files[1].stat().st_mode
    assert all(
        "topic_2" in pd.read_parquet(file) for file in write_shares(second, out, overwrite=True)
    )
    assert contents().keys() == before.keys() and files[1].stat().st_mode == mode
    DOCUMENTS.to_parquet(files[0])
    with pytest.raises(CrosstopicError, match="no shares of ours"):
        write_shares(second, out, overwrite=True)
