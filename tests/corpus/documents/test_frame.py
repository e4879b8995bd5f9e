import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crosstopic.corpus import CrosstopicError, CrosstopicWarning
from crosstopic.corpus.documents.frame import as_documents


def with_column(name, values):
    return [{"lang": "en", "text": "x", name: value} for value in values]


@pytest.mark.parametrize(
    "code", ["NA", "#N/A", "NULL", None, np.nan, pd.NA, "", " ", False, ["en"], 1.5]
)
def test_what_is_no_language_names_its_row(code):
    with pytest.raises(CrosstopicError, match=r"row 1: .*language"):
        as_documents(with_column("lang", ["en", code]))


def test_links_of_any_type_are_text():
    links = as_documents(with_column("link", [7, 7.0, "7", "7.0", " 7", "007", "1.10", "2.0"]))
    assert links["link"].tolist() == ["7"] * 5 + ["007", "1.10", "2.0"]
    assert as_documents(with_column("link", [None, np.nan, "", pd.NA]))["link"].isna().all()


@pytest.mark.parametrize(
    "spellings",
    [
        ["1e+05", "100000", "1E+05", "1.0E5", "100000.00"],
        ["1.2e+07", 12000000],
        ["é", "e\u0301"],
        ["１２", 12, "１２.0"],
    ],
)
def test_spellings_of_one_link(spellings):
    assert as_documents(with_column("link", spellings))["link"].nunique() == 1


def test_links_that_only_look_alike_stay_apart():
    links = ["1e3", "1000", "1.1", "1.10", "Ab", "aB", "07.0", "7"]
    assert as_documents(with_column("link", links))["link"].tolist() == links


@pytest.mark.parametrize("marker", ["NA", "NULL", ".", "#N/A", "nan", "None", "\\N", "1.23457E+11"])
def test_a_marker_is_a_link_only_once_in_a_language(marker):
    pair = [{"lang": lang, "text": "x", "link": marker} for lang in ("en", "de")]
    assert as_documents(pair)["link"].tolist() == [marker] * 2
    with pytest.warns(
        CrosstopicWarning, match=f"{re.escape(repr(marker))}.* 200 documents have no"
    ):
        links = as_documents([*pair * 100, *with_column("link", ["a"])])["link"]
    assert links.dropna().tolist() == ["a"]


def test_splits_that_differ_in_case_are_one():
    splits = as_documents(with_column("split", ["Train", "train ", "TEST", None]))["split"]
    assert splits.fillna("").tolist() == ["train", "train", "test", ""]


def test_long_numbers_beside_gaps_stay_exact():
    links = as_documents(with_column("link", [2**60 + 1, None]))["link"]
    assert links[0] == str(2**60 + 1)


@pytest.mark.parametrize("column", ["id", "text", "link", "label"])
def test_words_that_look_missing_stay_text(column):
    words = ["null", "NA", "nan", "None"]
    assert as_documents(with_column(column, words))[column].tolist() == words


def test_made_ids_avoid_given_ones():
    ids = as_documents(with_column("id", [None, "en-0", None]))["id"]
    assert ids.is_unique
    assert ids[1] == "en-0"


def test_ids_repeat_only_across_languages():
    rows = [{"lang": lang, "id": key, "text": "x"} for lang, key in [("en", 7), ("de", 7)]]
    assert as_documents(rows)["id"].tolist() == ["7", "7"]
    with pytest.raises(CrosstopicError, match=r"a.csv:2: duplicate id '7' .*'en'.* a.csv:0"):
        as_documents([*rows, {"lang": "EN", "id": "7", "text": "y"}], where="a.csv:{}".format)


def test_responses():
    responses = as_documents(with_column("response", [4, "4.5", " 1 ", "", None, "NA"]))["response"]
    np.testing.assert_array_equal(responses, [4, 4.5, 1, np.nan, np.nan, np.nan])


@pytest.mark.parametrize("response", ["good", "4,5", "4_5", np.inf, "-inf", [4], 10**400])
def test_a_bad_response_names_its_row(response):
    with pytest.raises(CrosstopicError, match="row 1: the response"):
        as_documents(with_column("response", [1, response]))


@pytest.mark.parametrize(
    ("documents", "message"),
    [
        ([{"text": "x"}], "no 'lang' column .*'text'"),
        ([{"lang": "en", "body": "x"}], "no 'text' or 'tokens' column .*'body'"),
        (["some text"], "row 0: a document is a mapping"),
        ("en.csv", "read_documents"),
        ({"lang": "en", "text": "x"}, "list of mappings"),
        ([{"lang": "en", "tokens": "a b"}], "row 0: tokens must be a list"),
        ([{"lang": "en", "tokens": ["a", None]}], "row 0: the token None"),
        ([{"lang": "en", "text": ["a"]}], "row 0: .*belongs in 'tokens'"),
        ([{"lang": "en", "text": "a", "link": [1]}], "row 0: an id or link"),
        (pd.DataFrame([["en", "a", "b"]], columns=["lang", "text", "text"]), "two columns"),
    ],
)
def test_mistakes(documents, message):
    with pytest.raises(CrosstopicError, match=message):
        as_documents(documents)


def test_the_input_is_left_alone():
    frame = pd.DataFrame({"lang": ["EN", "deu"], "text": "x", "year": [1, 2]}, index=[5, 5])
    before = frame.copy()
    result = as_documents(frame)
    pd.testing.assert_frame_equal(frame, before)
    assert result.index.tolist() == [0, 1]
    assert result["year"].tolist() == [1, 2]


cells = st.none() | st.integers() | st.floats() | st.text(st.characters(), max_size=4)
optional = dict.fromkeys(["id", "link", "text", "response", "other"], cells)
row = st.fixed_dictionaries(
    {"lang": st.sampled_from(["en", "DE", "l1"])},
    optional=optional | {"tokens": st.lists(cells, max_size=2)},
)


@pytest.mark.filterwarnings("ignore:.*no link")
@given(st.lists(row, max_size=4))
def test_any_rows_give_our_error_or_a_fixed_point(rows):
    try:
        once = as_documents(rows)
    except CrosstopicError:
        return
    pd.testing.assert_frame_equal(as_documents(once), once)


@pytest.mark.parametrize("code", [-1, 0, "unknown"])
def test_a_code_that_ties_far_more_documents_than_other_links_is_no_link(code):
    def links(own):
        rows = [{"lang": lang, "text": "a", "link": link} for lang in ("en", "de") for link in own]
        return as_documents(rows)["link"]

    with pytest.warns(CrosstopicWarning, match=f"the link '{code}' stands for a missing value"):
        assert links([code] * 20 + [1, 2]).count() == 4
    assert links([code] * 20 + [1, 2] * 20).count() == 120
    assert links([code, code, 1, 2]).count() == 8
