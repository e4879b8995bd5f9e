import csv
import gzip
import io
import os

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lexicon_files import write

from crosstopic.corpus import CrosstopicError, CrosstopicWarning, read_lexicon

PAIRS = [("dog", "Hund"), ("door", "Tür"), ("null", "Null")]


def pairs_of(lexicon):
    return [(concept["en"][0], concept["de"][0]) for concept in lexicon.concepts]


def rows(template):
    return "".join(template.format(en=en, de=de, n=n) for n, (en, de) in enumerate(PAIRS))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("en-de.txt", rows("{en} {de}\n")),
        ("en-de.0-5000.txt", "dog Hund\ndoor\tTür\nnull  Null"),
        ("my_English_to_German.tsv", rows("{en}\t{de}\t0.5\r\n")),
        ("de-en.txt", rows("{de} = {en}\r")),
        ("en-de.dict", rows("{de} @ {en}\n")),
        ("eng-deu.csv", "Source,Target\n" + rows("{en}, {de}\n")),
        ("en-de.csv", rows("{n},{en},{de}\n")),
        ("en-de.csv", "de,en\n" + rows("{de},{en}\n")),
        ("en-fr.csv", "en,de\n" + rows("{en},{de}\n")),
        ("list.csv", "\ufeffsep=;\nMy words;\n;\nEN;DE\n" + rows('"{en}";"{de}"\n') + ";\n"),
        ("list.csv", "id,German,note,English word\n" + rows("{n},{de},seen,{en}\n")),
        ("list.txt", "# A comment\n\nword_en|word_de\n" + rows(" {en} | {de}\xa0\n")),
        ("list.tsv", "en\tde\n" + rows("{en}\t{de}\n").replace("ü", "u\u0308")),
    ],
)
def test_lists_as_people_save_them(tmp_path, name, text):
    lexicon = read_lexicon(write(tmp_path, name, text))
    assert pairs_of(lexicon) == PAIRS
    assert (lexicon.report[0].read, lexicon.report[0].skipped) == (3, 0)


def test_packed_files_workbooks_and_other_encodings(tmp_path):
    text = "en,de\n" + rows("{en},{de}\n")
    (tmp_path / "packed").write_bytes(gzip.compress(text.encode("utf-16")))
    assert pairs_of(read_lexicon(tmp_path / "packed")) == PAIRS
    assert pairs_of(read_lexicon(write(tmp_path, "a", text, "cp850"), encoding="cp850")) == PAIRS
    workbook = openpyxl.Workbook()
    for row in [["My words"], [], ["English", "German"], *PAIRS]:
        workbook.active.append(row)
    workbook.save(tmp_path / "words.xlsx")
    assert pairs_of(read_lexicon(tmp_path / "words.xlsx")) == PAIRS
    workbook.create_sheet("Notes", 0).append(["Compiled by", "the team"])
    workbook.save(tmp_path / "words.xlsx")
    with pytest.warns(CrosstopicWarning, match="skipped sheets .*'Notes'"):
        assert pairs_of(read_lexicon(tmp_path / "words.xlsx")) == PAIRS


def test_languages_names_the_columns(tmp_path):
    path = write(tmp_path, "en-de.txt", rows("{de}\t{en}\n"))
    assert pairs_of(read_lexicon(path, languages=("de", "en"))) == PAIRS
    assert pairs_of(read_lexicon(path, languages="de,en")) == PAIRS
    reversed_list = write(tmp_path, "en-de.dict", rows("{de} @ {en}\n"))
    for languages in (("en", "de"), ("de", "en")):
        assert pairs_of(read_lexicon(reversed_list, languages=languages)) == PAIRS


def test_languages_picks_among_named_columns(tmp_path):
    path = write(tmp_path, "words.csv", "en,de,es\ndog,Hund,perro\ncat,,gato\n")
    assert list(read_lexicon(path).concepts) == [
        {"en": ("dog",), "de": ("Hund",), "es": ("perro",)},
        {"en": ("cat",), "es": ("gato",)},
    ]
    assert read_lexicon(path, languages=("es", "en")).languages == ("en", "es")
    with pytest.raises(CrosstopicError, match="header names en, de, es, but languages"):
        read_lexicon(path, languages=("en", "fr"))


def test_words_that_are_language_codes_stay_words(tmp_path):
    assert pairs_of(read_lexicon(write(tmp_path, "en-de.txt", "it es\ndog Hund\n")))[0] == (
        "it",
        "es",
    )
    with pytest.raises(CrosstopicError, match="languages of this list are unknown"):
        read_lexicon(write(tmp_path, "words.txt", "dog Hund\nit es\ncat Katze\n"))


def test_cells_with_phrases_synonyms_and_line_breaks(tmp_path):
    text = 'en,de\n"ice\ncream",Eis\ndog,"Hund, Köter"\n"well, all right",gut\n#tag,#Marke\n'
    lexicon = read_lexicon(write(tmp_path, "words.csv", text))
    assert [c["en"][0] for c in lexicon.concepts] == ["ice cream", "dog", "well, all right", "#tag"]
    assert lexicon.translations("dog", "en", "de") == {"Hund", "Köter"}


def test_bad_rows_are_skipped_and_counted(tmp_path):
    path = write(tmp_path, "en-de.csv", '"cat,Katze\n' + rows("{en},{de}\n") + "bird,\ndog,Hund\n")
    with pytest.warns(CrosstopicWarning, match="malformed: 2, repeated: 1"):
        lexicon = read_lexicon(path)
    assert pairs_of(lexicon) == PAIRS
    assert "3 entries read, 3 skipped" in repr(lexicon)


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("", {}, "holds no entries"),
        ("en,de\n", {}, "no usable entries"),
        ("This is only a sentence of prose.\nAnd here is one more.\n", {}, "known lexicon format"),
        ("<?xml version='1.0'?>\n<html lang='en'/>", {}, "known lexicon format"),
        ("dog,1\ncat,2\n", {"languages": ("en", "de")}, "a column of words for each"),
        ("dog,Hund\n", {"languages": ("en", "eng")}, "two or more different"),
        ("dog,Hund\n", {"format": "excel"}, "unknown format 'excel'"),
        ("dog,Hund\n", {"format": "ding"}, "malformed: 1"),
    ],
)
def test_mistakes_are_named(tmp_path, text, options, cause):
    with pytest.raises(CrosstopicError, match=cause):
        read_lexicon(write(tmp_path, "words.txt", text), **options)


def test_paths_that_are_no_lexicon_files(tmp_path):
    for paths, cause in [
        ([], "one or more paths"),
        ([["a.txt"], "b.txt"], "one or more paths"),
        ([tmp_path / "absent.txt"], "no such file"),
        ([tmp_path], "is a folder"),
    ]:
        with pytest.raises(CrosstopicError, match=cause):
            read_lexicon(*paths)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_refused_because_it_would_be_read_twice(tmp_path):
    os.mkfifo(tmp_path / "en-de.txt")
    with pytest.raises(CrosstopicError, match="is a pipe"):
        read_lexicon(tmp_path / "en-de.txt")


terms = st.builds("a{}{}".format, st.text("ß水я'\",;|-", max_size=4), st.sampled_from(["я", "я a"]))


@settings(max_examples=60)
@given(
    st.lists(st.tuples(terms, terms), min_size=1, max_size=8, unique=True), st.sampled_from(",;\t")
)
def test_what_the_csv_module_writes_is_read_back(tmp_path_factory, pairs, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("en", "de"), *pairs])
    path = write(tmp_path_factory.getbasetemp(), "written.csv", text.getvalue())
    assert pairs_of(read_lexicon(path)) == pairs


@pytest.mark.parametrize("name", [None, "Pairs", "muse", "TSV"])
def test_paths_and_formats_are_taken_as_for_documents(tmp_path, monkeypatch, name):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "en-de.txt").write_text("dog\tHund\n", encoding="utf-8")
    assert read_lexicon(["~/en-de.txt"], format=name).translations("dog", "en", "de") == {"Hund"}
