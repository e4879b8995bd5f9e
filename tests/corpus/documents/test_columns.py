"""The columns beside the text keep their meaning: numbers as numbers, and gaps as gaps."""

import pandas as pd
import pytest

from crosstopic.corpus import CrosstopicWarning, read_documents


def column(save, cells, name="x", **options):
    path = save("en.csv", f"text;{name}\n" + "".join(f"a;{cell}\n" for cell in cells))
    return read_documents(path, **options)[name]


@pytest.mark.parametrize(
    ("cells", "expected", "dtype"),
    [
        (["2020", "-3"], [2020, -3], "int64"),
        (["9007199254740993", "NA", ".", ""], [9007199254740993, None, None, None], "Int64"),
        (["4,5", "#N/A", "1e+05"], [4.5, None, 100000], "float64"),
        (["TRUE", "false", "NA"], [True, False, None], "boolean"),
    ],
)
def test_numbers_and_truth_values(save, cells, expected, dtype):
    pd.testing.assert_series_equal(column(save, cells), pd.Series(expected, dtype=dtype, name="x"))


@pytest.mark.parametrize(
    "cells",
    [
        ["01234", "12345"],
        ["+49", "1"],
        ["1", "many"],
        ["1.234"],
        ["1" * 20],
        ["NA", "US"],
        ["2020-"],
    ],
)
def test_codes_and_doubtful_numbers_stay_text(save, cells):
    assert column(save, cells).tolist() == cells


def test_a_list_of_answers_is_no_decimal_number(save):
    assert read_documents(save("en.csv", 'text,x\na,"1,2"\nb,3\n')).x.tolist() == ["1,2", "3"]


def test_a_column_has_one_type_across_files(save):
    paths = save("en.csv", "text,year,zip\na,2020,12345\n"), save("de.csv", "text,zip\nb,01234\n")
    third = save("es.jsonl", '{"text": "c", "year": 2021, "code": "7"}')
    documents = read_documents(*paths, third)
    assert documents.year.tolist() == [2020, pd.NA, 2021]
    assert (documents.zip[0], documents.code[2]) == ("12345", "7")


@pytest.mark.parametrize("name", ["label", "party"])
def test_a_repeated_marker_among_words_is_settled_by_an_option(save, name):
    cells = ["SPD", "NA", "NA"]
    with pytest.warns(CrosstopicWarning, match=f"'NA' in '{name}' .* --missing NA"):
        assert column(save, cells, name).tolist() == cells
    assert column(save, cells, name, missing="NA").isna().tolist() == [False, True, True]
    assert column(save, cells, name, missing=()).tolist() == cells


def test_markers_that_can_mean_nothing_else(save):
    assert column(save, ["1", "NA"], "label").isna().tolist() == [False, True]
    assert column(save, ["test", "NA"], "split").isna().tolist() == [False, True]
    assert column(save, ["3", "-99"], "response", missing=[-99]).isna().tolist() == [False, True]


def test_labels_that_differ_in_case_are_one(save):
    with pytest.warns(CrosstopicWarning, match="'sport' to 'Sport'"):
        labels = column(save, ["sport", "Sport", "Sport", "a", "A"], "label")
    assert labels.tolist() == ["Sport", "Sport", "Sport", "a", "A"]
