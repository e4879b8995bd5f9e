"""Any table survives a round trip, and any damage ends in documents or in our own error."""

import csv
import gzip
import io
import json
import os
import random
import warnings
import zipfile

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from crosstopic.corpus import CrosstopicError, CrosstopicWarning, read_documents
from crosstopic.corpus.documents.frame import as_documents

NUM_MUTATIONS = int(os.environ.get("CROSSTOPIC_FUZZ", "30"))

cells = st.text("ab Äß中😀,;|\t\n\"\\'#=", max_size=12) | st.sampled_from(["null", "NA", "text"])
records = st.fixed_dictionaries(
    {
        "lang": st.sampled_from(["en", "no", "zh"]),
        "text": cells,
        "link": st.sampled_from(["7", "007", "nano", None]),
        "response": st.none() | st.integers(-(10**6), 10**6).map(lambda number: number / 4),
    }
)


@pytest.mark.filterwarnings("ignore:.*kept as text")
@settings(max_examples=30, derandomize=True, deadline=None)
@given(
    rows=st.lists(records, min_size=1, max_size=5),
    separator=st.sampled_from(",;|\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    decimal=st.sampled_from(".,"),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    title=st.sampled_from(["", "A survey; of texts, in May\n\n"]),
)
def test_round_trips(tmp_path_factory, rows, separator, quoting, decimal, end, encoding, title):
    frame = pd.DataFrame(rows)
    table = title + frame.to_csv(index=False, sep=separator, quoting=quoting, decimal=decimal)
    lines = "\n".join(json.dumps(row, ensure_ascii=False) for row in rows)
    path = tmp_path_factory.getbasetemp() / "documents"
    for text in (table, lines):
        path.write_bytes(text.replace("\n", end).encode(encoding))
        assert_frame_equal(read_documents(path), as_documents(rows), check_like=True)


def binary(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def zipped(parts):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in parts.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return buffer.getvalue()


FRAME = pd.DataFrame(
    {
        "id": [1, 2],
        "lang": ["en", "de"],
        "text": ['A "river",\nslow', "Käse für später"],
        "tokens": [["a", "b"], []],
        "link": [7, None],
        "label": ["x", "y"],
        "response": [1234.5, None],
    }
)
CSV = FRAME.to_csv(index=False).encode()
ARTICLE = b'{"id": "1", "url": "https://%s.wikipedia.org/wiki?curid=1", "title": "A", "text": "a"}'
SAMPLES = {
    "csv": {"a.csv": CSV},
    "tsv": {"a.txt": b"sep=\t\n" + FRAME.to_csv(index=False, sep="\t", decimal=",").encode()},
    "utf-16": {"a.csv": CSV.decode().encode("utf-16-le")},
    "cp1252": {"a.csv": CSV.decode().encode("cp1252")},
    "gzip": {"a.csv.gz": gzip.compress(CSV, mtime=0)},
    "zip": {"a.zip": zipped({"a.csv": CSV})},
    "jsonl": {"a.jsonl": FRAME.to_json(orient="records", lines=True).encode()},
    "json": {"a": FRAME.to_json(orient="records", indent=1).encode()},
    "parquet": {"a.parquet": binary(FRAME.to_parquet)},
    "excel": {"a.xlsx": binary(FRAME.to_excel)},
    "mallet": {"en.txt": b"a\tx\tone two\nb\tx\t\n", "de.txt": b"a x eins\nc x zwei\n"},
    "opus": {
        "N.de-en.de": b"eins\nzwei\n",
        "N.de-en.en": b"one\ntwo\n",
        "N.de-en.ids": b"de/a\ten/a\t1\t1\nde/b\ten/b\t1 2\t1\n",
    },
    "wide": {"a.csv": b"id,en,de,year\n1,A slow river,Ein Fluss,2020\n2,Bread,,NA\n"},
    "nested": {"a.jsonl": b'{"id": 1, "translation": {"en": "A river", "de": "Ein Fluss"}}\n'},
    "headless": {"a.tsv": b"1\teng\tA slow river\n2\tdeu\tEin langsamer Fluss\n"},
    "r": {"en.txt": b'"text" "year"\n"1" "A \\"river\\"" 2020\n"2" "Bread" NA\n'},
    "tmx": {
        "a.tmx": b'<tmx><body><tu tuid="1"><prop type="x">1</prop><tuv xml:lang="en"><seg>A<ph>b'
        b'</ph></seg></tuv><tuv xml:lang="de"><seg>Ein</seg></tuv></tu></body></tmx>'
    },
    "matrix market": {
        "en.mtx": b"%%MatrixMarket matrix coordinate integer general\n2 3 2\n1 1 2\n2 3 1\n",
        "en.vocab": b"a\nb\nc\n",
    },
    "uci": {"docword.en.txt": b"2\n3\n2\n1 1 2\n2 3 1\n", "vocab.en.txt": b"0\ta\n1\tb\n2\tc\n"},
    "lda-c": {"en.ldac": b"2 0:1 2:3\n0\n", "en.vocab": b"a\nb\nc\n"},
    "wikipedia": {
        "wiki_00": ARTICLE % b"en",
        "wiki_01": ARTICLE % b"de",
        "dewiki.sql": b"INSERT INTO `langlinks` VALUES (1,'en','A'),(2,'fr','L\\'eau');\n",
    },
}
PIECES = [
    *(bytes([byte]) for byte in b"\0\t\n\r \"',;|\\{}[]():.-0\xff\xc3"),
    *(b"null", b"true", b"[[]]", b"{}", b"1e999", b"NaN", b"\\ud800", b"text", b"sep=", b"9" * 30),
]


def mutated(content, generator):
    for _ in range(generator.randint(1, 3)):
        start = generator.randrange(len(content) + 1)
        stop = start + generator.choice([0, 1, 1, 4, 20, len(content)])
        elsewhere = generator.randrange(len(content) + 1)
        middle = generator.choice(
            [b"", generator.choice(PIECES), generator.randbytes(1), content[elsewhere:][:20]]
        )
        content = content[:start] + middle + content[stop:]
    return content


def mutated_workbook(content, generator):
    """Damage the sheet inside, since damage to the archive never gets past its checksums."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    sheet = "xl/worksheets/sheet1.xml"
    return zipped(parts | {sheet: mutated(parts[sheet], generator)})


@pytest.mark.parametrize("kind", SAMPLES)
def test_damage_ends_in_documents_or_in_a_one_line_error(save, kind):
    warnings.simplefilter("ignore", CrosstopicWarning)
    files = SAMPLES[kind]
    assert len(read_documents([save(*file) for file in files.items()])) >= 2
    generator = random.Random(kind)
    mutate = mutated_workbook if kind == "excel" else mutated
    for _ in range(NUM_MUTATIONS):
        name = generator.choice(list(files))
        damaged = files | {name: mutate(files[name], generator)}
        try:
            documents = read_documents([save(*file) for file in damaged.items()])
        except CrosstopicError as error:
            assert "\n" not in str(error)
            assert any(name in str(error) for name in files)
        else:
            assert documents.lang.notna().all()
