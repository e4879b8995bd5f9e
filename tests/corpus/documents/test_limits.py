"""A small file that stands for a huge table is refused before that table is made."""

import gzip
import json
import tracemalloc
import warnings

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
