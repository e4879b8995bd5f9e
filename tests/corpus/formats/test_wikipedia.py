import bz2
import gzip
import json

import pytest

from crosstopic.corpus import CrosstopicError, CrosstopicWarning, read_documents

HEAD = "-- Host: localhost    Database: dewiki\nCREATE TABLE `langlinks` (\n  `ll_from` int\n);\n"
ROWS = [
    "(1,'en','River')",
    "(1,'fr','Rivière (eau),(1')",
    r"(2,'en','O\'Neill_& \"Sons\"')",
    "(3,'en','Not extracted')",
    "(9,'en','Bread')",
]
SQL = f"{HEAD}INSERT INTO `langlinks` VALUES {','.join(ROWS)};\nUNLOCK TABLES;\n"
TABLE = "dewiki-latest-langlinks.sql.gz"


def articles(lang, *titles):
    url = f"https://{lang}.wikipedia.org/wiki?curid="
    return "".join(
        json.dumps(
            {"id": f"{n}", "revid": "5", "url": f"{url}{n}", "title": title, "text": "a &lt; b"}
        )
        + "\n"
        for n, title in enumerate(titles, 1)
    )


@pytest.fixture
def wikis(save):
    save("english/AA/wiki_00", articles("en", "Bread", 'O\'Neill &amp; "Sons"', "River"))
    save("german/AA/wiki_00.bz2", bz2.compress(articles("de", "Fluss", "Firma", "Ulm").encode()))
    return "english", "german"


@pytest.mark.parametrize(
    "sql", [SQL, SQL.replace("VALUES ", "VALUES\n").replace("'),(", "'),\r\n(")]
)
def test_langlinks_ties_a_page_id_to_a_title(save, wikis, sql):
    damaged_title = sql.encode().replace("è".encode(), b"\xc3")
    documents = read_documents(*wikis, save(TABLE, gzip.compress(damaged_title)))
    firm = 'en:O\'Neill & "Sons"'
    assert documents.link.fillna("").tolist() == ["", firm, "en:River", "en:River", firm, ""]
    assert documents.lang.tolist() == ["en"] * 3 + ["de"] * 3
    assert set(documents.text) == {"a < b"}


def test_several_tables_make_one_group(save, wikis):
    spanish = save("es.jsonl", articles("es", "Río"))
    table = save("eswiki-langlinks.sql", "INSERT INTO `langlinks` VALUES (1,'de','Fluss');")
    documents = read_documents(*wikis, spanish, save(TABLE, SQL), table)
    assert documents.title[documents.link == "en:River"].tolist() == ["River", "Fluss", "Río"]


def test_a_second_article_of_one_language_is_not_tied_in(save, wikis):
    with pytest.warns(CrosstopicWarning, match="1 link.* left out"):
        documents = read_documents(*wikis, save(TABLE, SQL.replace("Not extracted", "River")))
    assert documents.title[documents.link == "en:River"].tolist() == ["River", "Fluss"]


def test_unlinked_wikis_are_reported(wikis):
    with pytest.warns(CrosstopicWarning, match="no langlinks table"):
        read_documents(*wikis)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (TABLE, SQL[: SQL.index("Bread")], "line 5: holds a row that is cut short"),
        (TABLE, SQL[: SQL.index("(9,")], "cut short in the middle"),
        (TABLE, SQL.replace("langlinks", "page"), "no rows of a langlinks table"),
        ("links.sql", SQL, "which wiki is it from"),
        ("ruwiki-langlinks.sql", SQL, "'ru' wiki, which has no articles"),
        ("wiki_01", '<doc id="1" url="" title="A">\nA\n</doc>\n', "with --json"),
        ("wiki_01", '{"id": "1", "text": "a"}', "line 1: the article has no 'title'"),
    ],
    ids=range(7),
)
def test_mistakes(save, wikis, name, content, message):
    with pytest.raises(CrosstopicError, match=f"{name}.*{message}"):
        read_documents(*wikis, save(name, content))


def test_wikis_whose_codes_are_not_their_languages(save):
    paths = [
        save(f"{wiki}/wiki_00", articles(wiki, title))
        for wiki, title in (("be-tarask", "Рака"), ("als", "Fluss"), ("sq", "Lumi"))
    ]
    sql = "INSERT INTO `langlinks` VALUES (1,'als','Fluss'),(1,'sq','Lumi');\n"
    documents = read_documents(*paths, save("be_x_oldwiki-latest-langlinks.sql", sql))
    assert documents.lang.tolist() == ["be", "gsw", "sq"]
    assert documents.link.tolist() == ["be-tarask:Рака"] * 3
