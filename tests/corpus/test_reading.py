"""The options of read_documents."""

import os
import threading

import pandas as pd
import pytest

from crosstopic.corpus import CrosstopicError, CrosstopicWarning, read_documents


def test_lang_is_one_code_or_one_for_each_path(save):
    paths = save("de.csv", "text\na\n"), save("b.jsonl", '{"text": "b"}')
    assert read_documents(*paths, lang="EN").lang.tolist() == ["en", "en"]
    assert read_documents(*paths, lang=["zh_CN", "no"]).lang.tolist() == ["zh", "no"]
    assert read_documents(*paths, lang=[None, "eng"]).lang.tolist() == ["de", "en"]


def test_lang_fills_gaps_and_never_overrides_silently(save):
    with pytest.warns(CrosstopicWarning, match="those in 'de' keep theirs"):
        documents = read_documents(save("a.csv", "lang,text\nde,a\n,b\n"), lang="en")
    assert documents.lang.tolist() == ["de", "en"]


def test_columns_maps_our_names_to_the_files_own(save):
    path = save("en.csv", "ID,Body,text,Stars,city\n1,a,b,4,Ulm\n")
    documents = read_documents(path, columns={"text": "body", "link": "id", "response": "Stars"})
    assert documents.loc[0].to_dict() == {
        "id": "1",
        "lang": "en",
        "text": "a",
        "link": "1",
        "response": 4.0,
        "original_text": "b",
        "city": "Ulm",
    }


def test_several_columns_of_text_are_joined_in_order(save):
    path = save("en.csv", "body,title,words\nSlow.,Rivers,a b\nFresh.,,c\n")
    documents = read_documents(path, columns={"text": ["Title", "body"]})
    assert documents.text.tolist() == ["Rivers\n\nSlow.", "Fresh."]
    assert read_documents(path, columns={"tokens": ["words", 2]}).tokens[0] == ["a", "b", "Rivers"]


def test_languages_are_identified_on_request(save):
    texts = [
        "The river flows slowly through the old town.",
        "Der Fluss fließt langsam durch die alte Stadt.",
        "<p>这条河慢慢地流过老城。</p>",
        "ok",
        "",
    ]
    pd.DataFrame({"id": range(5), "text": texts}).to_csv("mixed.csv", index=False)
    stated = save("more.csv", "lang,text\nfr,The river\nNA,Das ist ein sehr schönes Haus.\n")
    with pytest.warns(CrosstopicWarning, match="keep theirs|row 5: .*doubtful.* 2 of 6") as given:
        documents = read_documents("mixed.csv", stated, lang="auto")
    assert len(given) == 2
    assert documents.lang[[0, 1, 2, 5, 6]].tolist() == ["en", "de", "zh", "fr", "de"]
    assert set(documents.lang) == {"en", "de", "zh", "fr"}
    assert documents.index[documents.lang_probability < 0.5].tolist() == [3, 4]


def test_an_encoding_is_refused_where_it_would_do_nothing(save):
    pd.DataFrame({"text": ["a"]}).to_excel("en.xlsx")
    pd.DataFrame({"text": ["a"]}).to_parquet("en.parquet")
    for path in ("en.xlsx", "en.parquet"):
        with pytest.raises(CrosstopicError, match="encoding option does not apply"):
            read_documents(path, encoding="cp1252")
    assert len(read_documents("en.xlsx", save("de.csv", "text\nb"), encoding="cp1252")) == 2


def test_columns_can_take_text_as_tokens(save):
    documents = read_documents(save("en.csv", "text\nA b\n"), columns={"tokens": "text"})
    assert documents.drop(columns="id").to_dict("records") == [{"lang": "en", "tokens": ["A", "b"]}]


def test_columns_spares_files_that_already_use_our_names(save):
    paths = save("en.csv", "body,pair\na,x\n"), save("de.txt", "x\tlabel\tb\n")
    documents = read_documents(*paths, columns={"text": "body", "link": "pair"})
    assert documents[["text", "link"]].to_numpy().tolist() == [["a", "x"], ["b", "x"]]


def test_a_misspelt_column_is_refused_though_ours_is_there(save):
    path = save("en.csv", "text,Body\nteaser,article\n")
    assert read_documents(path, columns={"text": "body"}).text[0] == "article"
    with pytest.raises(CrosstopicError, match=r"en\.csv: has no column 'bdy' .*'Body'"):
        read_documents(path, columns={"text": "bdy"})


def test_format_and_encoding_override_detection(save):
    path = save("ru.json", "text\nхлеб\n".encode("koi8-r"))
    assert read_documents(path, format="csv", encoding="koi8-r").text[0] == "хлеб"


def test_paths_keep_their_order_across_formats(save):
    paths = [
        save("en.csv", "text\na"),
        save("de.jsonl", '{"text": "b"}'),
        save("es.csv", "text\nc"),
    ]
    assert read_documents(paths).text.tolist() == ["a", "b", "c"]


def test_errors_point_into_the_right_file(save):
    with pytest.raises(CrosstopicError, match=r"b.en.csv, row 3: duplicate .* a.en.jsonl, line 1"):
        read_documents(
            save("a.en.jsonl", '{"id": 1, "text": "a"}'), save("b.en.csv", "id,text\n2,b\n1,c")
        )


def test_an_empty_file_among_others_is_reported(save):
    with pytest.warns(CrosstopicWarning, match="de.csv: holds no documents"):
        assert len(read_documents(save("en.csv", "text\na"), save("de.csv", "text\n"))) == 1


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_read_once(save):
    os.mkfifo("pipe")
    with pytest.raises(CrosstopicError, match="name its format"):
        read_documents("pipe", lang="en")
    threading.Thread(target=save, args=("pipe", "text\na\n"), daemon=True).start()
    assert read_documents("pipe", lang="en", format="csv").text.tolist() == ["a"]


@pytest.mark.parametrize(
    ("paths", "options", "message"),
    [
        ([], {}, "no file"),
        (["gone.csv"], {}, "gone.csv: no such file"),
        ([pd.DataFrame()], {}, "is not the path of a file"),
        (["en.csv"], {"lang": ["en", "de"]}, "2 codes for 1 paths"),
        (["en.csv"], {"lang": False}, "Norwegian"),
        (["en.csv"], {"format": "xml"}, "unknown format 'xml'; choose from json"),
        (["en.csv"], {"columns": {"body": "text"}}, "'body' is not one of ours"),
        (["en.csv"], {"columns": {"link": ["a", "b"]}}, "takes one column"),
        (["en.csv"], {"columns": {"text": ["text", "body"]}}, "has no column 'body'"),
        (["en.csv"], {"vocabulary": "en.csv"}, "vocabulary option does not apply"),
        (["en.csv"], {"header_rows": 1, "format": "json"}, "header_rows option does not apply"),
        (["en.csv"], {"header_rows": -1}, "whole number"),
        (["en.csv"], {"columns": ["text"]}, "columns maps our names"),
        (["en.csv"], {"columns": {"link": "pair"}}, "en.csv: has no column 'pair'"),
    ],
)
def test_mistaken_options(save, paths, options, message):
    save("en.csv", "text\na\n")
    with pytest.raises(CrosstopicError, match=message):
        read_documents(*paths, **options)


def test_a_real_folder_of_json_lines(data_dir):
    documents = read_documents(data_dir / "corpora" / "xquad")
    assert documents.groupby("link").lang.nunique().tolist() == [6] * 240
