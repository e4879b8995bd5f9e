"""A small file that stands for a huge table is refused before that table is made."""

import base64
import gzip
import json
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from crosstopic.corpus import CrosstopicError, CrosstopicWarning, limits, read_documents

ALLOWANCE = 2**18
LONG = "a" * 30_000


def parquet(column, **options):
    pq.write_table(pa.table({"text": column}), "file", store_schema=False, **options)


def repeated(text, size):
    return pa.DictionaryArray.from_arrays(np.zeros(size, np.int32), [text])


def in_one_row(values):
    return pa.ListArray.from_arrays([0, len(values)], values)


def understated():
    """The footer counts one value where the page has two million."""
    parquet(in_one_row(pa.nulls(2**21, pa.int8())), write_statistics=False)
    content = Path("file").read_bytes()
    count, one = b"\x16\x80\x80\x80\x02", b"\x16\x82\x80\x80\x00"
    Path("file").write_bytes(content.replace(count, one))
    assert pq.read_metadata("file").row_group(0).column(0).num_values == 1


def absent_vector():
    stored = pa.schema({"text": pa.list_(pa.int64())})
    claimed = pa.schema({"text": pa.list_(pa.int64(), 2 * 10**6)}).serialize()
    with pq.ParquetWriter("file", stored, store_schema=False) as writer:
        writer.write_table(pa.table({"text": [None]}, stored))
        writer.add_key_value_metadata({"ARROW:schema": base64.b64encode(claimed)})


def workbook(row, size):
    book = openpyxl.Workbook()
    for cells in [["text"], *[row] * size]:
        book.active.append(cells)
    book.save("file")


FILES = {
    "rows": lambda save: parquet(pa.nulls(10**6, pa.string())),
    "repeats": lambda save: parquet(repeated(LONG, 1000)),
    "list": lambda save: parquet(in_one_row(repeated("a", 2 * 10**6))),
    "list of repeats": lambda save: parquet(in_one_row(repeated(LONG, 1000))),
    "fixed size": lambda save: parquet(pa.nulls(1000, pa.binary(30_000))),
    "long cell": lambda save: parquet([LONG * 1000], compression="zstd"),
    "prefixes": lambda save: parquet(
        [LONG] * 1000,
        use_dictionary=False,
        column_encoding="DELTA_BYTE_ARRAY",
        write_batch_size=1000,
        data_page_size=2**30,
    ),
    "understated": lambda save: understated(),
    "absent vector": lambda save: absent_vector(),
    "far cells": lambda save: workbook({2000: "a"}, 1000),
    "blank lines": lambda save: save("file", gzip.compress(b"text\n" + b"\n" * 200_000)),
    "short rows": lambda save: save("file", "text" + ",a" * 499 + "\n" + "a\n" * 500),
    "own keys": lambda save: save(
        "file", "\n".join(json.dumps({"text": "a", n: 1}) for n in range(500))
    ),
}


@pytest.mark.parametrize("kind", FILES)
def test_expansion_is_refused_early(save, monkeypatch, kind):
    FILES[kind](save)
    warnings.simplefilter("ignore", CrosstopicWarning)
    monkeypatch.setattr(limits, "EXPANSION_ALLOWANCE", ALLOWANCE)
    before = pa.total_allocated_bytes()
    tracemalloc.start()
    try:
        with pytest.raises(CrosstopicError, match=r"^file: .*limit on expansion") as caught:
            read_documents("file", lang="en")
        # The traceback still holds what the reader had unpacked.
        held = tracemalloc.get_traced_memory()[0] + pa.total_allocated_bytes() - before
    finally:
        tracemalloc.stop()
    assert caught.traceback and held < 10**7


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("use_dictionary", [True, False])
def test_honest_parquet_of_many_pages_and_types_is_read(save, version, use_dictionary):
    size = 300
    columns = {
        "text": [f"text {row % 7}" for row in range(size)],
        "vector": pa.array([[0.5] * 8] * size, pa.list_(pa.float32(), 8)),
        "nested": [{"a": [row], "b": None} for row in range(size)],
        "pairs": pa.array([[("k", 1)]] * size, pa.map_(pa.string(), pa.int8())),
        "party": repeated("left", size),
    }
    pages = {"data_page_size": 64, "write_batch_size": 16, "write_page_checksum": True}
    layout = {"data_page_version": version, "use_dictionary": use_dictionary, **pages}
    pq.write_table(pa.table(columns), "file", row_group_size=128, **layout)
    assert read_documents("file", lang="en").text.tolist() == columns["text"]


def test_a_damaged_footer_does_not_abort_the_process(save):
    """PyArrow dies when asked for a chunk whose histogram of gaps belies the schema."""
    parquet(["a"])
    optional, required = b"\x25\x02\x18\x04text", b"\x25\x00\x18\x04text"
    content = Path("file").read_bytes()
    assert optional in content
    with pytest.raises(CrosstopicError, match="not a whole Parquet file"):
        read_documents(save("file", content.replace(optional, required)), lang="en")
