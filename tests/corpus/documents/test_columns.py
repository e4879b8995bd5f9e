"""The columns beside the text keep their meaning: numbers as numbers, and gaps as gaps."""

import numpy as np
import pandas as pd
import pytest

from crosstopic.corpus import CrosstopicError, CrosstopicWarning, inspect_documents, read_documents
from crosstopic.corpus.internal import CellError, Column


def column(save, cells, name="x", **options):
    path = save("en.csv", f"text;{name}\n" + "".join(f"a;{cell}\n" for cell in cells))
    return read_documents(path, **options)[name]


@pytest.mark.parametrize(
    ("cells", "expected", "dtype"),
    [
        (["2020", "-3"], [2020, -3], "int64"),
        (["9007199254740993", "NA", ".", ""], [9007199254740993, None, None, None], "Int64"),
        (["4,5", "#N/A", "1e+05"], [4.5, None, 100000], "float64"),
        (["$5", "-$1,200", "$ 10"], [5, -1200, 10], "int64"),
        (["1.234,5 €", "12.000 €"], [1234.5, 12000], "float64"),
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
        ["1.2.10", "3.11.12"],
        ["May", "1st"],
        ["1" * 20],
        ["NA", "US"],
        ["2020-"],
    ],
)
def test_codes_and_doubtful_numbers_stay_text(save, cells):
    assert column(save, cells).tolist() == cells


def test_a_translation_memorys_creation_date_is_a_date(save):
    sides = "".join(f'<tuv xml:lang="{lang}"><seg>a</seg></tuv>' for lang in ("en", "de"))
    path = save(
        "a.tmx", f'<tmx><body><tu creationdate="20100115T100000Z">{sides}</tu></body></tmx>'
    )
    assert read_documents(path).creationdate[0] == pd.Timestamp("2010-01-15 10:00")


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


def typed(cells, name="x"):
    return Column(pd.Series(cells, name=name))


@pytest.mark.parametrize(
    "cells",
    [
        ["31.12.2019", "1.2.2020"],
        ["31. 12. 2019", "01.02.20"],
        ["12/31/2019", "2/1/20"],
        ["31/12/19 9:05 PM", "01/02/2020 10:00:00 EST"],
        ["31-12-2019", "2020-02-01"],
        ["2019/12/31", "2020.2.1"],
        ["2019年12月31日", "2020년 2월 1일"],
        ["31 December 2019", "Feb. 1st, 2020"],
        ["31-Dec-19", "01feb2020"],
        ["Tue Dec 31 09:00:00 +0000 2019", "Sat, 01 Feb 2020 09:00:00 GMT"],
        ["Tue Dec 31 2019 09:00:00 GMT+0100 (CET)", "Saturday, February 1, 2020"],
        ["Dienstag, 31. Dezember 2019", "1er février 2020"],
        ["31 de diciembre de 2019", "1 февраля 2020 г."],
        ["20191231T100000Z", "2020-02-01T10:00+01:00"],
        ["31.12.2019 10:00 Uhr", "2020-02-01 09:00:00 UTC"],
        [
            "31DEC2019:09:00:00",
            "01/Feb/2020:09:00:00 +0000",
        ],
        ["31 Dec 2019 9am", "February 1, 2020 at 10 PM"],
    ],
)
def test_dates_are_read_in_any_form(save, cells):
    for dates in (column(save, [*cells, "NA"]), typed([*cells, "NA"]).values()):
        assert dates.dt.strftime("%F").tolist()[:2] == ["2019-12-31", "2020-02-01"]
        assert dates.isna().tolist() == [False, False, True]


@pytest.mark.parametrize(
    ("cells", "kind", "expected"),
    [
        ([201912, 202001], "date", [2019 + 334 / 365, 2020]),
        ([20191231.0, np.nan], "date", [2019 + 364 / 365, np.nan]),
        (["20200101120000"], "date", [2020 + 0.5 / 366]),
        (["12/2019", "2020-01"], "date", [2019 + 334 / 365, 2020]),
        ([201912, 195433, 200101], "number", [201912, 195433, 200101]),
        ([2019, 2020], "number", [2019, 2020]),
        (["12,000", "8,500", "1,00,000"], "number", [12000, 8500, 100000]),
        (["12,000", "8,5"], "number", [12, 8.5]),
        (["1 234,5", "1'000", "−3", "(4)", "+5", "６"], "number", [1234.5, 1000, -3, -4, 5, 6]),
        (["12%", "7.5 %"], "number", [12, 7.5]),
        (["5,-", "1.200,– €"], "number", [5, 1200]),
        (
            ["Q1/19", "Q3 FY2020", "APR19", "Jul-Sep 2020"],
            "period",
            [2019, 2020.5, 2019.25, 2020.5],
        ),
        (["EUR 1.500", "20 EUR"], "number", [1500, 20]),
        (["Q2 2019", "2020-Q1", "3Q20", "H2 2020"], "period", [2019.25, 2020, 2020.5, 2020.5]),
        (["Apr 2019", "Jul-20", "Oktober 2020"], "period", [2019.25, 2020.5, 2020.75]),
        (["2020-W01", "2020M07", "Spring 2021"], "period", [2020, 2020.5, 2021.25]),
    ],
)
def test_what_a_column_means(cells, kind, expected):
    assert typed(cells).kind == kind
    np.testing.assert_allclose(typed(cells).numbers(), expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("price_date", [201912, 202001], [2019 + 334 / 365, 2020]),
        ("pubDate", [31122019, 1012020], [2019 + 364 / 365, 2020]),
        ("created_utc", [1577836800, 1609459200000], [2020, 2021]),
        ("Date", [43830, 43831.5], [2019 + 364 / 365, 2020 + 0.5 / 366]),
        ("sales_per_day", [43830], [43830]),
        ("quarter", [201904, 202001], [2019.75, 2020]),
        ("week", [202001, 202002], [2020, 2020 + 1 / 53]),
        ("Population", [201912, 200101], [201912, 200101]),
        ("user_id", [201912, 200101], [201912, 200101]),
        ("created_by_id", [1577836800], [1577836800]),
        ("x", [1577836800, 31122019], [1577836800, 31122019]),
        ("month", [1, 12], [1, 12]),
    ],
)
def test_a_name_settles_what_digits_are(name, cells, expected):
    np.testing.assert_allclose(typed(cells, name).numbers(), expected, rtol=1e-12)


@pytest.mark.parametrize("cells", [[191231, 200101], [20191231, 20200101, 0], [1022020, 3042020]])
def test_doubtful_digits_in_a_column_of_dates_are_no_numbers(cells):
    with pytest.raises(CellError, match="2020-12-31"):
        typed(cells, "date").numbers()


@pytest.mark.parametrize(
    "cells",
    [
        ["Q1", "Q2"],
        ["May 5", "June 7"],
        ["Euro 2020", "Expo 2015"],
        ["1-2", "3-4"],
        ["set10", "set11"],
        ["2010/11", "2011/12"],
        ["01067", "10115", "80331"],
    ],
)
def test_what_only_looks_like_a_date_or_a_number_is_none(save, cells):
    assert Column(column(save, cells)).kind == "category"


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["left", "Left", " LEFT", "Left", "Grüne", "Gru\u0308ne"], ["Grüne", "Left"]),
        (["New York", "new\u00a0 york\u200b", "a", "A"], ["A", "New York", "a"]),
        (["centre-left", "centre–left"], ["centre-left"]),
        (["Fall", "Spring"], ["Spring", "Fall"]),
        (["wave 10", "wave 2"], ["wave 2", "wave 10"]),
        (["März", "Januar", "Dezember"], ["Januar", "März", "Dezember"]),
        (["Fri", "Mon", "Wed"], ["Mon", "Wed", "Fri"]),
        (["Dec 2020", "Apr 2020", "May 2019"], ["May 2019", "Apr 2020", "Dec 2020"]),
        ([10, 9, 2**60, 2**60 + 1], ["9", "10", str(2**60), str(2**60 + 1)]),
    ],
)
def test_levels_are_what_reads_the_same_in_its_order(cells, expected):
    assert typed(cells).levels().categories.tolist() == expected


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2020", "03/04/2020"], "'01/02/2020' may have its day or its month first"),
        (["31/12/2019", "12/31/2019"], "'12/31/2019' has its day and month in another order"),
        (["1.234", "2.500"], "'1.234' may have a decimal mark"),
        (["$5", "€6"], "'€6' has another unit than"),
    ],
)
def test_what_is_ambiguous_is_never_guessed(save, cells, message):
    with pytest.warns(CrosstopicWarning, match=f"'x' was kept as text, since {message}"):
        kept = column(save, cells)
    with pytest.raises(CellError, match=message):
        Column(kept).numbers()
    assert message in inspect_documents("en.csv", stop_words=None).columns["x"]


def test_a_doubt_that_only_the_files_semicolons_raise_is_not_lost(save):
    with pytest.raises(CrosstopicError, match=r"'x', '12,000' may have a decimal mark.*--locale"):
        column(save, ["12,000", "8,500"])
    assert column(save, ["12,000", "8,500"], locale="de").tolist() == [12, 8.5]


def test_a_locale_or_another_file_settles_it(save):
    assert column(save, ["01/02/2020"], locale="en-US")[0].month == 1
    assert column(save, ["01/02/2020"], locale="en_GB")[0].month == 2
    assert column(save, ["01/31/2020"], locale="en_GB")[0].month == 1
    assert column(save, ["1.234"], locale="de")[0] == 1234
    days = {"a": "01/02/2020", "b": "31/01/2020", "c": "01/31/2020"}
    a, b, c = (save(f"{name}.en.csv", f"text,x\na,{day}\n") for name, day in days.items())
    assert read_documents(a, b).x.dt.month.tolist() == [2, 1]
    assert read_documents(b, c).x.dt.month.tolist() == [1, 1]


def test_inspect_shows_each_type_with_its_range_and_blanks(save):
    rows = [
        "text,a,b,c,d",
        'ship,"12,000",201912,Q1 2020,Left',
        "boat,5,202001,Q4 2019,left",
        "x,,,,",
    ]
    assert inspect_documents(save("en.csv", "\n".join(rows))).columns == {
        "a": "number: from 5 to 12000, 1 blank",
        "b": "date: from 2019-12-01 to 2020-01-01, 1 blank",
        "c": "period: from Q4 2019 to Q1 2020, 1 blank",
        "d": "category: Left (2), 1 blank",
    }
