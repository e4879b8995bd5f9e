"""Files of other programs, files that hold several documents, and columns in a path."""

import datetime
import json
import sys
import zipfile

import pandas as pd
import pyarrow
import pyarrow.parquet
import pytest

from crosstopic.corpus import CrosstopicError, CrosstopicWarning, read_corpus, read_documents

FRAME = pd.DataFrame(
    {"text": ["tall ship", "Grüner Hafen"], "party": [2.0, 1], "response": [5.0, 1]}
)
LABELS = {"party": {1: "left", 2: "right"}, "response": {1: "bad", 5: "good"}}


def rows(documents, *names):
    return documents[list(names)].astype(object).where(documents.notna(), None).values.tolist()


@pytest.mark.parametrize("suffix", ["dta", "sav"])
def test_stata_and_spss_with_labels_and_dates(save, suffix):
    write = getattr(pytest.importorskip("pyreadstat"), f"write_{suffix}")
    frame = FRAME.assign(day=[datetime.date(2019, 12, 31), None])
    write(frame, f"en.{suffix}", variable_value_labels=LABELS)
    assert rows(read_documents(f"en.{suffix}"), *frame) == [
        ["tall ship", "right", 5, pd.Timestamp("2019-12-31")],
        ["Grüner Hafen", "left", 1, None],
    ]


def test_r(save, monkeypatch):
    rdata = pytest.importorskip("rdata")
    parties = pd.Categorical(["right", "left"], pd.Index(["left", "right"], dtype=object))
    frame = FRAME.assign(party=parties).astype({"text": "string[python]"})
    rdata.write_rds("en.rds", frame)
    rdata.write_rda("en.RData", {"speeches": frame, "seed": 1})
    for name in ("en.rds", "en.RData"):
        assert rows(read_documents(name), *frame) == frame.values.tolist()
    with pytest.raises(CrosstopicError, match="cannot be read as a file of R"):
        read_documents(save("de.rds", "text"))
    monkeypatch.setitem(sys.modules, "rdata", None)
    with pytest.raises(CrosstopicError, match=r"crosstopic\[statistics\]"):
        read_documents("en.rds")


def test_word(save):
    save("texts/de/a.txt", "Schiff")
    save("texts/en/~$a.docx", "a lock")
    body = (
        "<p><r><t>Tall sh</t></r><ins><r><t>ip</t></r></ins><del><r><delText>op</delText></r></del>"
        "</p><tbl><tr><tc><p><r><t>cell</t></r></p></tc></tr></tbl>"
    )
    namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    with zipfile.ZipFile("texts/en/a.docx", "w") as archive:
        archive.writestr("word/document.xml", f'<document xmlns="{namespace}">{body}</document>')
    expected = [["a", "de", "Schiff"], ["a", "en", "Tall ship\ncell"]]
    assert rows(read_documents("texts"), "link", "lang", "text") == expected
    assert rows(read_documents("texts/en/a.docx"), "link", "lang", "text") == expected[1:]


def test_conllu(save):
    def sentence(*words):
        return "".join(
            f"{n}\t{word}\t{word[:-1]}" + "\t_" * 7 + "\n" for n, word in enumerate(words, 1)
        )

    first, second = "# text = Ships!\n" + sentence("Ships", "!!"), sentence("Boats")
    path = save("en_x-ud-train.conllu", f"# newdoc id = a\n{first}\n{second}\n# newdoc\n{second}")
    assert rows(read_documents(path), "id", "lang", "split", "text") == [
        ["a", "en", "train", "Ships!\nBoats"],
        ["en-1", "en", "train", "Boats"],
    ]
    lemmas = read_documents(save("en.txt", f"{first}\n{second}"), columns={"text": "lemma"})
    assert lemmas.text.tolist() == ["Ship !", "Boat"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.pdf", b"%PDF-1.4\n\xff\0", "pdftotext"),
        ("a.rtf", rb"{\rtf1 text}", "pandoc"),
        ("a.ris", b"TY  - JOUR\nAB  - A ship\n", "Zotero"),
        ("a.yaml", b"- text: a\n- text: b\n", "save it as JSON"),
        ("a.feather", b"ARROW1\0", "save it as Parquet"),
        ("a.xml", b"<TEI><text>ship</text></TEI>", "XML other than TMX"),
    ],
)
def test_other_formats_are_named_with_a_way_to_convert_them(save, name, content, message):
    for path in (save(f"en/{name}", content), "en"):
        with pytest.raises(CrosstopicError, match=message):
            read_documents(path)


def test_parquets_untyped_text_and_far_dates(save):
    text = pyarrow.array(["Grün".encode()], pyarrow.large_binary())
    pyarrow.parquet.write_table(pyarrow.table({"text": text}), "en.parquet")
    assert read_documents("en.parquet").text[0] == "Grün"
    late = pyarrow.array([10**15], pyarrow.timestamp("ms"))
    pyarrow.parquet.write_table(pyarrow.table({"text": text, "when": late}), "en.parquet")
    with pytest.raises(CrosstopicError, match="'when' holds a date outside the years 1 to 9999"):
        read_documents("en.parquet")


def test_parlamint_has_a_document_for_each_speech(save):
    save("en/day.txt", "u1\tTall ships\nu2\tSmall boats\n")
    for name in ("day-meta.tsv", "day-meta-en.tsv"):
        save(f"en/{name}", "Text_ID\tID\tLang\tParty\nday\tu2\tEnglish\t-\nday\tu1\tEnglish\tLab\n")
    expected = [["day/u1", "Tall ships", "Lab"], ["day/u2", "Small boats", None]]
    for path in ("en", "en/day.txt"):
        assert rows(read_documents(path), "id", "text", "Party") == expected


@pytest.mark.parametrize(
    "export",
    [
        "Results\n\n    1 of 2 DOCUMENTS\n\nShips\nSECTION: Sea\n\n\f  2 of 2 DOCUMENTS\n\nBoats\n",
        "Ships\nSECTION: Sea\nEnd of Document\nBoats\nEnd of Document\n",
    ],
)
def test_an_archives_export_has_a_document_for_each_article(save, export):
    save("en/nexis.txt", export)
    assert rows(read_documents("en"), "id", "link", "text", "section") == [
        ["nexis/1", None, "Ships", "Sea"],
        ["nexis/2", None, "Boats", None],
    ]


def test_an_essay_is_one_document_and_a_list_is_named(save):
    essays = ["1.\tFirst\n2.\tSecond", "A1\tHi\nA2\tHo\nA1\tHa", "We read 1 of 3 DOCUMENTS\n\tNow"]
    for number, essay in enumerate(essays):
        save(f"en/{number}.txt", essay)
    assert read_documents("en").text.tolist() == essays
    for several in (
        '{"text": "a"}\n{"text": "b"}',
        "1\tShips\n2\tBoats",
        "Q1\tWhat is it?\nA1\tA ship.",
        "PMID- 1\nAB  - Ships\n\nPMID- 2\nAB  - Boats",
        "<doc id=1>a\n<doc id=2>b",
    ):
        save("de/all.txt", several)
        with pytest.warns(CrosstopicWarning, match="all.txt: seems to hold several documents"):
            assert len(read_documents("de")) == 1


@pytest.mark.parametrize(
    "layout",
    [
        "{lang}/{split}.jsonl",
        "data/{lang}/{split}-00000-of-00001.jsonl",
        "20231101.{lang}/{split}/0000.jsonl",
        "{split}/{lang}.jsonl",
        "{split}/{lang}/0.jsonl",
        "reviews_{lang}_{split}.jsonl",
        "lang={lang}/split={split}/part.jsonl",
        "{split}/{lang}/a.txt",
    ],
)
def test_language_and_split_come_from_the_path(save, layout):
    expected = [["de", "train"], ["en", "test"], ["en", "train"]]
    for lang, split in expected:
        save("set/" + layout.format(lang=lang, split=split), json.dumps({"id": 0, "text": "ship"}))
    assert sorted(rows(read_documents("set"), "lang", "split")) == expected


def test_a_name_alone_holds_nothing_out(save):
    assert "split" not in read_documents(save("test/blood_test.csv", "text\nship\n"), lang="en")
    assert "split" not in read_documents(save("dev/en/news.csv", "text\nship\n"))
    assert "split" not in read_documents(save("fr/blood_test.csv", "text\nship\n"))
    for subject in ("dev", "sport"):
        save(f"es/{subject}/a.txt", "barco")
    assert "split" not in read_documents("es")
    save("en/train.csv", "text\nship\n")
    assert read_documents(save("en/test.csv", "text,split\nship,dev\n")).split[0] == "dev"
    assert read_corpus("en").documents.split.tolist() == ["dev", "train"]


def test_a_folder_named_it_is_italian_only_among_languages_or_with_splits(save):
    tickets = save("firm/it/tickets.csv", "text\nship\n")
    with pytest.raises(CrosstopicError, match="has no 'lang' column"):
        read_documents(tickets)
    assert read_documents(save("set/it/train.csv", "text\nnave\n")).lang[0] == "it"
    save("firm/en/tickets.csv", "text\nship\n")
    assert read_documents("firm").lang.tolist() == ["en", "it"]
