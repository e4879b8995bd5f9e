"""Tables with no header, with a short one, and with a long one."""

import pandas as pd
import pytest

from crosstopic.corpus import CrosstopicError, CrosstopicWarning, read_documents

TEXTS = ["Mr President, I rise to speak.", "Mr President, I do not agree."]


def lines(row):
    return "".join(row.format(n=n, text=text) + "\n" for n, text in enumerate(TEXTS, 1))


@pytest.mark.parametrize(
    ("name", "row", "columns"),
    [
        ("en.txt", "s{n}\t{text}", {"id": 1, "text": 2}),
        ("en.csv", 's{n},"{text}"', {"id": 1, "text": 2}),
        ("all.txt", "s{n}\teng\t{text}", {"id": 1, "lang": 2, "text": 3}),
        ("en.tsv", "{text}\ts{n}\t", {"id": 2, "text": 1}),
        ("all.tsv", "English\ts{n}\t{text}", {"lang": 1, "id": 2, "text": 3}),
    ],
)
def test_a_plain_table_needs_no_header(save, name, row, columns):
    expected = [["s1", "en", TEXTS[0]], ["s2", "en", TEXTS[1]]]
    with pytest.warns(CrosstopicWarning, match=f"has no header.*,text={columns['text']}"):
        assert read_documents(save(name, lines(row))).to_numpy().tolist() == expected
    assert read_documents(name, columns=columns).to_numpy().tolist() == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lines("{n}\t2020\tSPD\t{text}"), "no header names .* id=1,text=2"),
        (lines("spam\t{text}"), "no header names"),
        ("doc\tspeech\n" + lines("s{n}\t{text}"), r"no 'text' .*found: 'doc', 'speech'"),
        ("doc\tparty\tspeech\n" + lines("s{n}\tSPD\t{text}"), "no 'text' .*'party'"),
        ("from\tinto\tspeech\n" + 2 * lines("en\tde\t{n} {text}"), "no 'text' .*'speech'"),
        ("said\tcountry\tspeech\n" + 2 * lines("fr\tBE\t{n} {text}"), "no 'text' .*'speech'"),
        (2 * lines("en\tde\t{text}\t{text}"), "no header names"),
    ],
)
def test_other_tables_are_not_taken_for_mallets(save, content, message):
    with pytest.raises(CrosstopicError, match=message):
        read_documents(save("en.txt", content))


def test_short_sentences_are_not_taken_for_ids(save):
    path = save("pairs.txt", "Go.\tGeh.\tCC-BY by Ann\nRun!\tLauf!\tCC-BY by Bob\n")
    with pytest.raises(CrosstopicError, match="give the columns option"):
        read_documents(path, lang=("en", "de"))
    documents = read_documents(path, lang=("en", "de"), columns={"text": [1, 2]})
    assert documents.text.tolist() == ["Go.", "Geh.", "Run!", "Lauf!"]


@pytest.mark.parametrize("label", ["EN", "cat"])
def test_mallets_label_may_be_a_language_and_its_first_text_short(save, label):
    path = save("en.txt", f"Ulm\t{label}\tcity\n" + lines(f"s{{n}}\t{label}\t{{text}}"))
    assert read_documents(path).link.tolist() == ["Ulm", "s1", "s2"]


def test_the_option_settles_whether_the_first_row_is_a_header(save):
    path = save("en.csv", "red,wine\nblue,sky\n")
    assert read_documents(path, columns={"text": 2}, header_rows=0).text.tolist() == ["wine", "sky"]
    assert read_documents(path, columns={"text": 2}, header_rows=1).text.tolist() == ["sky"]


@pytest.mark.parametrize("mark", " \t,;")
def test_rs_row_names_quotes_and_gaps(save, mark):
    rows = [
        '"id"|"text"|"party"|"year"',
        r'"1"|"a"|"A \"slow\" river"|NA|2020',
        '"2"|"b"|"x"|"SPD"|NA',
    ]
    documents = read_documents(save("en.txt", "\n".join(rows).replace("|", mark)))
    assert documents.loc[0, ["id", "text", "year"]].tolist() == ["a", 'A "slow" river', 2020]
    assert documents.party.isna().tolist() == [True, False]


def test_rs_row_names_without_quotes(save):
    documents = read_documents(save("en.tsv", "id\ttext\n" + lines("{n}\ts{n}\t{text}")))
    assert documents.text.tolist() == TEXTS
    with pytest.raises(CrosstopicError, match="row 2: has 3 cell"):
        read_documents(save("en.csv", "id,text\n" + lines("{n},{text}")))


def survey(*headings):
    answers = [[f"2024-05-0{day} 10:00", day, f"Answer {day}"] for day in (1, 2, 3)]
    return pd.DataFrame([*headings, *answers], columns=["StartDate", "Age", "Q1"])


@pytest.mark.parametrize(
    "headings",
    [
        [["Start Date", "Your age?", "Why?"], ['{"ImportId":"startDate"}'] * 3],
        [["", "Response", "Open-Ended Response"]],
    ],
)
def test_a_surveys_further_header_rows_are_skipped(save, headings):
    survey(*headings).to_csv("en.csv", index=False)
    survey(*headings).to_excel("en.xlsx", index=False)
    for path in ("en.csv", "en.xlsx"):
        with pytest.warns(CrosstopicWarning, match=rf"{len(headings)} row\(s\) below the header"):
            assert read_documents(path, columns={"text": "Q1"}).Age.tolist() == [1, 2, 3]


def test_words_above_numbers_need_the_option(save):
    survey(["Begun", "Your age?", "Why?"], ["date", "years", "open"]).to_csv("en.csv", index=False)
    with pytest.raises(CrosstopicError, match=r"row 2: looks like part .* --header-rows 3"):
        read_documents("en.csv", columns={"text": "Q1"})
    for size in (1, 3):
        assert len(read_documents("en.csv", columns={"text": "Q1"}, header_rows=size)) == 6 - size
