"""Topic shares go out as one Parquet file for each file that was read."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet
import pytest

from crosstopic.analysis import export, write_shares
from crosstopic.corpus import (
    Corpus,
    CrosstopicError,
    read_corpus,
    sample_documents,
)
from crosstopic.inference import fit, load
from crosstopic.models import PLTM

pytestmark = pytest.mark.filterwarnings("ignore::crosstopic.corpus.CrosstopicWarning")
DOCUMENTS = sample_documents(["en", "de"]).sample(frac=1, random_state=0).drop(columns="id")
DOCUMENTS.loc[DOCUMENTS.index[3], "text"] = ""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shards")
    for name, rows in zip("abc", (slice(1), slice(1, 200), slice(200, None)), strict=True):
        DOCUMENTS[rows].to_parquet(folder / f"{name}.parquet")
    return folder


def test_shares_go_out_shard_by_shard(folder, tmp_path, monkeypatch):
    monkeypatch.setattr("crosstopic.inference.arrays.tables.ENTRIES_AT_ONCE", 150)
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


def test_export_gives_a_row_for_each_document_with_its_columns(tmp_path):
    corpus = Corpus(DOCUMENTS.assign(day=pd.Timestamp("2020-01-31")))
    result = fit(PLTM(3), corpus, num_sweeps=20, num_chains=1)
    for format in ("shares-csv", "shares-parquet", "shares-parquet"):
        export(result, tmp_path / format, format)
    table, same = pd.read_csv(tmp_path / "shares-csv"), pd.read_parquet(tmp_path / "shares-parquet")
    assert list(table) == list(same) and table.label.tolist() == DOCUMENTS.label.tolist()
    assert set(table.day) == {"2020-01-31"}
    for each in (table, same):
        np.testing.assert_allclose(each.filter(like="topic_"), result.doc_topic(), atol=1e-6)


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
