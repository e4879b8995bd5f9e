import pytest

from crosstopic.corpus import CrosstopicError, CrosstopicWarning, read_documents

IDS = (
    "de/fluss.xml.gz\ten/river.xml.gz\t1.1\t1.1\n"
    "de/fluss.xml.gz\ten/river.xml.gz\t1.2 1.3\t1.2\n"
    "de/brot.xml.gz\ten/bread.xml.gz\t1.1\t1.1\n"
)


@pytest.fixture
def pair(save):
    return (
        save("opus/News.de-en.en", "A river.\nIt is slow.\nBread.\n"),
        save("opus/News.de-en.de", "Ein Fluss.\nEr ist langsam.\nBrot.\n"),
    )


def groups(documents):
    return sorted(documents.sort_values("lang").groupby("link").text.agg(list))


ARTICLES = [["Brot.", "Bread."], ["Ein Fluss.\nEr ist langsam.", "A river.\nIt is slow."]]


def test_sentences_are_grouped_into_articles(save, pair):
    ids = save("opus/News.de-en.ids", IDS)
    save("opus/README", "About the corpus")
    for paths in (pair, [ids, *pair], ["opus"]):
        documents = read_documents(*paths)
        assert groups(documents) == ARTICLES
        assert documents.id[documents.lang == "de"].tolist() == [
            "de/fluss.xml.gz",
            "de/brot.xml.gz",
        ]


def test_the_file_name_orders_the_ids_when_their_folders_do_not(save, pair):
    save("opus/News.de-en.ids", IDS.replace("de/", "").replace("en/", ""))
    assert read_documents(*pair).id[0] == "river.xml.gz"


def test_one_side_alone(save, pair):
    save("opus/News.de-en.ids", IDS)
    assert read_documents(pair[0]).id.tolist() == ["en/river.xml.gz", "en/bread.xml.gz"]


def test_several_pairs_share_their_english_articles(save, pair):
    save("opus/News.de-en.ids", IDS)
    save("opus/News.en-es.en", "Bread.\nWith cheese.\n")
    save("opus/News.en-es.es", "Pan.\nCon queso.\n")
    save(
        "opus/News.en-es.ids",
        "".join(f"en/bread.xml.gz\tes/pan.xml.gz\t1.{n}\t{n}\tNone\n" for n in "12"),
    )
    expected = ["Brot.", "Bread.\nWith cheese.", "Pan.\nCon queso."]
    assert groups(read_documents("opus")) == [expected, ARTICLES[1]]


def test_an_article_keeps_its_first_partner(save, pair):
    save("opus/News.de-en.ids", IDS.replace("en/bread", "en/river"))
    with pytest.warns(CrosstopicWarning, match="1 pair.* not linked"):
        documents = read_documents(*pair)
    assert documents.link.isna().tolist() == [False, False, True]


def test_without_ids_each_line_is_a_document(pair):
    with pytest.warns(CrosstopicWarning, match="no .ids file"):
        assert groups(read_documents(*pair))[1] == ["Ein Fluss.", "A river."]


@pytest.mark.parametrize("english", ["a\rb\n\nc\n\n\n", "a b\r\rc\r", "a\u2028b\r\n\r\nc"])
def test_odd_line_ends_do_not_shift_the_alignment(save, english):
    documents = read_documents(save("train.en", english), save("train.de", "x\ny\nz\n"))
    assert groups(documents)[1:] == [["y", ""], ["z", "c"]]


def test_any_names_with_format_and_lang(save):
    paths = save("source.txt", "one two three\n"), save("target.txt", "eins zwei drei\n")
    documents = read_documents(*paths, format="opus", lang=["en", "de"])
    assert groups(documents) == [["eins zwei drei", "one two three"]]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("de", "Ein Fluss.\n", r"de-en\.en has 3, .*de-en\.de has 1"),
        ("ids", IDS + IDS, r"de-en\.ids has 6"),
        ("ids", IDS.replace("brot.xml.gz\t", "brot.xml.gz\t\t"), "line 3: must begin with two"),
    ],
)
def test_files_that_do_not_correspond(save, pair, name, content, message):
    save(f"opus/News.de-en.{name}", content)
    with pytest.raises(CrosstopicError, match=message):
        read_documents(*pair)
