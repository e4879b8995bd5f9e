"""CSV, JSON, Excel and Parquet: each spelling of a table gives the same documents."""

import csv
import gzip
import json
import zipfile
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xopen
from pandas.testing import assert_frame_equal

from crosstopic.corpus import CrosstopicError, CrosstopicWarning, limits, read_documents
from crosstopic.corpus.documents.frame import as_documents
from crosstopic.corpus.formats.csv import read_rows

NAMES = ["id", "lang", "text", "link", "label", "response"]
ROWS = [
    ["007", "en", 'A river, "wide";\nand | slow', 7, "nature", 4.5],
    ["null", "no", "NA", None, "nan", None],
    ["7", "de", "Straße 中国", 7, "nature", -1250.25],
]
RECORDS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]
FRAME = pd.DataFrame(RECORDS)
CSV = FRAME.to_csv(index=False)
JSON_LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


def assert_clean(documents):
    assert_frame_equal(documents, as_documents(RECORDS))


def save_workbook(name, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(name)
    return name


SPELLINGS = {
    "plain.csv": CSV,
    "tabs.tsv": FRAME.to_csv(index=False, sep="\t"),
    "tabs.txt": FRAME.to_csv(index=False, sep="\t").encode("utf-16"),
    "bars.csv": FRAME.to_csv(index=False, sep="|"),
    "semicolons.csv": FRAME.to_csv(index=False, sep=";", decimal=",").encode("utf-8-sig"),
    "declared.csv": "sep=~\n" + FRAME.to_csv(index=False, sep="~"),
    "quoted.csv": FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "escaped.csv": CSV.replace('""', '\\"'),
    "windows.csv": CSV.replace("\n", "\r\n"),
    "mac.csv": CSV.replace("\n", "\r"),
    "titled.csv": 'Text\n"Survey; May, 2024\n,,,\n\n' + CSV + ",,,,,\n\n",
    "capitals.csv": CSV.replace("id,lang,text,link", " ID,Language,TEXT ,Link"),
    "joined.csv": FRAME[:1].to_csv(index=False) + "\ufeff" + FRAME[1:].to_csv(index=False),
    "trailing.csv": FRAME.to_csv(index=False, lineterminator=",\n").replace('";,\n', '";\n'),
    "packed.csv.gz": gzip.compress(CSV.encode(), mtime=0),
    "packed.csv.zst": xopen.zstd.compress(CSV.encode()),
    "table": CSV,
    "lines.jsonl": JSON_LINES,
    "lines.json": "\n" + JSON_LINES.replace("\n", "\r\n\r\n"),
    "lines": JSON_LINES.encode("utf-16"),
    "array.json": json.dumps(RECORDS),
    "array.txt": json.dumps(RECORDS, indent=2),
    "wrapped.json": json.dumps({"version": 1, "documents": RECORDS}, indent=2),
    "stream.json": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_text_files_give_the_clean_documents(save, name):
    assert_clean(read_documents(save(name, SPELLINGS[name])))


def test_workbooks_and_parquet_give_the_clean_documents(save):
    rows = [["Survey"], [], *([None, *row] for row in [[name.title() for name in NAMES], *ROWS])]
    assert_clean(read_documents(save_workbook("book.xlsx", Data=rows)))
    FRAME.set_index(pd.Index([5, 2, 9])).to_parquet("table")
    assert_clean(read_documents("table"))


@pytest.mark.parametrize("ids", [[1, 2, 3], [9, 6, 3], [1, 2, 4], ["a", "b", "c"]])
def test_a_named_index_in_parquet_is_a_column(save, ids):
    pd.DataFrame({"id": ids, "text": ["x", "y", "z"]}).set_index("id").to_parquet("en.parquet")
    assert read_documents("en.parquet").id.tolist() == list(map(str, ids))


def test_partitioned_parquet_keeps_the_columns_in_its_folder_names(save):
    rows = {"text": ["x", "y"], "lang": ["de", "en"], "label": ["a b/c", None]}
    pd.DataFrame(rows).to_parquet("parts", partition_cols=["lang", "label"])
    assert read_documents("parts")[list(rows)].equals(pd.DataFrame(rows))


def test_parquet_with_empty_rows_and_decimal_links(save):
    rows = {"lang": ["en", None, "de"], "text": ["x", "", "y"], "link": [Decimal("7.00"), None, 7]}
    pd.DataFrame(rows).to_parquet("a.parquet")
    assert read_documents("a.parquet").link.tolist() == ["7", "7"]
    pd.DataFrame(rows | {"response": ["1", None, "good"]}).to_parquet("a.parquet")
    with pytest.raises(CrosstopicError, match="row 3: the response 'good'"):
        read_documents("a.parquet")


def test_links_match_across_formats(save):
    documents = read_documents(
        save("en.jsonl", '{"text": "a", "link": 7}\n{"text": "b", "link": "007"}\n'),
        save("de.csv", "text,link\nc,7.0\nd,\n"),
        save_workbook("book.xlsx", es=[["text", "link"], ["e", 7.0], ["f", "7"]]),
    )
    assert documents.link.fillna("").tolist() == ["7", "007", "7", "", "7", "7"]
    assert documents.lang.tolist() == ["en", "en", "de", "de", "es", "es"]


def test_long_ids_keep_every_digit(save):
    path = save("en.jsonl", '{"text": "a", "link": 9007199254740993}\n{"text": "b"}\n')
    assert read_documents(path).link[0] == "9007199254740993"


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["4,5", "", "3"], [4.5, np.nan, 3]),
        (["1.234,5", "2.000"], [1234.5, 2000]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1,234", "0.5"], [1234, 0.5]),
        (["1 234,5", "1'000", "−2", "(3)", "４．５"], [1234.5, 1000, -2, -3, 4.5]),
    ],
)
def test_decimal_marks(save, cells, expected):
    path = save("de.csv", "text;response\n" + "".join(f"a;{cell}\n" for cell in cells))
    np.testing.assert_array_equal(read_documents(path).response, expected)


def test_a_point_is_decimal_in_a_comma_separated_file(save):
    assert read_documents(save("en.csv", "text,response\na,1.234\n")).response[0] == 1.234


@pytest.mark.parametrize("cell", ['["New York", "it\'s"]', "['New York', \"it's\"]"])
def test_token_lists_in_cells(save, cell):
    pd.DataFrame({"tokens": [cell, "[a] b", "[]"]}).to_csv("en.csv", index=False)
    assert read_documents("en.csv").tokens.tolist() == [["New York", "it's"], ["[a]", "b"], []]


def test_a_count_of_tokens_does_not_replace_the_text(save):
    documents = read_documents(save("en.csv", "text,tokens\nslow river,2\n"))
    assert list(documents) == ["id", "lang", "text", "original_tokens"]


@pytest.mark.parametrize(
    "texts", [['"Hi" she said', "b"], ['"Opens', 'closes"'], ['"Never closed', "b"]]
)
def test_quotation_marks_in_unquoted_tsv_are_text(save, texts):
    path = save("en.tsv", "id\ttext\n" + "".join(f"{n}\t{text}\n" for n, text in enumerate(texts)))
    assert read_documents(path).text.tolist() == texts


def test_one_column_needs_no_separator(save):
    path = save("en.csv", 'text\na, b; c\n"d, e"\ntext\n')
    assert read_documents(path).text.tolist() == ["a, b; c", "d, e", "text"]


def test_spaces_after_separators(save):
    path = save("en.csv", 'id, text, label\n1, "a, b", c\n')
    assert read_documents(path).loc[0].tolist() == ["1", "en", "a, b", "c"]


def test_a_long_cell_is_read_and_the_csv_module_is_left_as_it_was(save):
    before = csv.field_size_limit()
    assert len(read_documents(save("en.csv", "id,text\n1," + "a" * 200_000)).text[0]) == 200_000
    assert csv.field_size_limit() == before


def test_missing_last_cells_are_reported(save):
    with pytest.warns(CrosstopicWarning, match="row 3: has fewer cells"):
        documents = read_documents(save("en.csv", "text,link\na,1\nb\n"))
    assert documents.link.isna().tolist() == [False, True]


def test_rows_without_a_header_are_split_by_the_most_regular_separator(save):
    path = save("pairs.csv", "Word list\n\nriver;Fluss, Strom\nbread;Brot\n")
    assert read_rows(path) == (";", [(3, ["river", "Fluss, Strom"]), (4, ["bread", "Brot"])])


MISTAKES = [
    ("en.csv", "id,body\n1,a\n", r": has no 'text' or 'tokens' column \(found: 'id', 'body'\)"),
    ("en.csv", "Title\n\nid,text\n1,a\n1,b\n", ", row 5: duplicate id '1'.* en.csv, row 4"),
    ("en.csv", 'id,text\n1,"a\nb"\n2,c,d\n', ", row 3: has 3 cell"),
    ("en.csv", "id,text\n1,a\nrest of a\n", ", row 3: has 1 cell"),
    ("en.csv", 'id,text\n1,a\n2,"b\n3,c\n', ", row 3: a quotation mark .* never closed"),
    ("en.csv", 'id,text\n1,"a" b\n', ", row 2: text follows a closing quotation mark"),
    ("en.csv", "text,text\na,b\n", ", row 1: two columns are named 'text'"),
    ("en.csv", "text,Text\na,b\n", ": the columns 'text', 'Text' could each be"),
    ("en.csv", "text;response\na;1\nb;good\n", ", row 3: the response 'good' is not a number"),
    ("en.csv", "text;response\na;1\nb;1.234\n", ", row 3: .* thousands separator"),
    ("en.csv", "text,lang\na,en\nb,\n", ", row 3: the language is missing"),
    ("en.csv", "id,text\n", ": no documents found"),
    ("en.csv", "", ": no documents found"),
    ("notes.csv", "text\na\n", ": has no 'lang' column.* lang option"),
    ("en.jsonl", '{"text": "a"}\n\n{"text": "b\n{"text": "c"}\n', ", line 3: is not valid JSON"),
    ("en.jsonl", '{"text": "a"}\n{"txet": "b"}\n', ", line 2: has no 'text'"),
    ("en.jsonl", '{"text": "a"}\n"b"\n', ", line 2: a document is an object"),
    ("en.jsonl", '{"text": "a", "text": "b"}\n', ", line 1: the key 'text' occurs twice"),
    ("en.jsonl", '{"text": "a", "n": ' + "1" * 5000 + "}", ", line 1: a number is too long"),
    ("en.jsonl", '{"text": "a", "x": ' + "[" * 101 + "]" * 101 + "}", ", line 1: is nested"),
    ("en.json", "[" * 100_000, ", line 1: is nested"),
    ("en.json", '[\n{"text": "a"},\n{"text": "b"}\n', ", line 3: is not valid JSON"),
    ("en.json", '[{"text": "a"}, {"text": ["b"]}]', ", record 2: the text is of type list"),
    ("en.json", json.dumps(dict.fromkeys(range(2001))), ": has more columns than the limit"),
    ("en.xlsx", b"PK\x03\x04 and no more", ": .*damaged"),
    ("en.xls", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0", r": .*save it as \.xlsx"),
    ("en.parquet", b"PAR1\0 and no more", ": is not a whole Parquet file"),
]


@pytest.mark.parametrize(("name", "content", "message"), MISTAKES, ids=range(len(MISTAKES)))
def test_mistakes_name_the_file_row_and_cause(save, name, content, message):
    with pytest.raises(CrosstopicError, match=f"^{name}{message}"):
        read_documents(save(name, content))


def test_the_line_limit_spares_json_arrays(save, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LINE_LENGTH", 50)
    assert_clean(read_documents(save("array.json", json.dumps(RECORDS))))
    with pytest.raises(CrosstopicError, match="line 1: is longer than the limit"):
        read_documents(save("lines.jsonl", JSON_LINES))


def test_sheets_without_text_are_reported(save):
    path = save_workbook("book.xlsx", Notes=[["By the team"]], German=[["Text"], ["Brot"], [1984]])
    with pytest.warns(CrosstopicWarning, match="skipped sheets .* 'Notes'"):
        documents = read_documents(path)
    assert documents[["lang", "text"]].to_numpy().tolist() == [["de", "Brot"], ["de", "1984"]]


def test_a_link_merged_across_rows_holds_in_each(save):
    book = openpyxl.load_workbook(
        save_workbook("b.xlsx", en=[["link", "text"], [1, "a"], [None, "b"], [2, "c"]])
    )
    book["en"].merge_cells("A2:A3")
    book.save("b.xlsx")
    assert read_documents("b.xlsx").link.tolist() == ["1", "1", "2"]


def test_half_an_emoji_is_no_obstacle(save):
    documents = read_documents(save("en.jsonl", '{"text": "cut \\ud83d", "\\ud83d": "\\ud83d"}'))
    assert documents.text[0] == "cut \ud83d"


def test_workbook_errors_name_the_sheet(save):
    path = save_workbook("book.xlsx", en=[["text", "response"], [], ["a", "good"]])
    with pytest.raises(CrosstopicError, match="sheet 'en', row 3: the response 'good'"):
        read_documents(path)


def test_formulas_give_their_stored_result_or_else_their_text(save):
    save_workbook("script.xlsx", en=[["text", "response"], ["=1+1", "=2*2"]])
    with zipfile.ZipFile("script.xlsx") as before, zipfile.ZipFile("book.xlsx", "w") as after:
        for part in before.namelist():
            after.writestr(part, before.read(part).replace(b"2*2</f>", b"2*2</f><v>4</v>"))
    assert read_documents("book.xlsx").loc[0, ["text", "response"]].tolist() == ["=1+1", 4]


def test_a_workbook_that_unpacks_too_far_is_refused(save, monkeypatch):
    monkeypatch.setattr(limits, "MAX_DECOMPRESSED_SIZE", 1000)
    with pytest.raises(CrosstopicError, match="unpacks to more than"):
        read_documents(save_workbook("book.xlsx", en=[["text"], ["a"]]))
