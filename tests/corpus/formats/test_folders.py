import gzip
from pathlib import Path

import pytest

from crosstopic.corpus import CrosstopicError, CrosstopicWarning, read_documents


def triples(documents):
    return sorted(documents[["link", "lang", "text"]].itertuples(index=False, name=None))


EXPECTED = [("café", "de", "Kaffee"), ("café", "en", "Coffee\nhouse"), ("v1.2", "en", "")]


@pytest.mark.parametrize(
    "names",
    [
        ["en/café.txt", "de/cafe\u0301.md", "en/v1.2.txt"],
        ["English/café", "German/café.TXT", "English/v1.2"],
        ["en/café.en.txt", "de/café.de.txt", "en/v1.2.en.txt"],
        ["café.en.txt", "café.de.txt", "v1.2.en.txt"],
    ],
)
def test_files_are_linked_by_name(save, names):
    for name, text in zip(
        names, ["Coffee\r\nhouse\r\n", gzip.compress(b"Kaffee"), ""], strict=True
    ):
        save(f"corpus/{name}", text)
    for clutter in ["README.md", ".DS_Store", ".git/config", "en/Thumbs.db"]:
        save(f"corpus/{clutter}", b"\0")
    assert triples(read_documents("corpus")) == EXPECTED


def test_a_folder_for_each_path(save):
    save("source/news/it.txt", "a")
    save("de/news/it.txt", "b")
    documents = read_documents("source", "de/", lang=["en", None])
    assert triples(documents) == [("news/it", "de", "b"), ("news/it", "en", "a")]


def test_subfolders_outrank_a_hint_in_the_folders_name(save):
    save("news_de/en/a.txt", "a")
    save("news_de/de/a.txt", "b")
    assert read_documents("news_de").lang.tolist() == ["de", "en"]


def test_other_files_are_reported(save):
    for name in ("a.txt", "b.pdf", "index.csv"):
        save(f"en/{name}", "a")
    with pytest.warns(CrosstopicWarning, match="skipped 2 .* 'b.pdf', 'index.csv'"):
        assert len(read_documents("en")) == 1


def test_a_circular_symbolic_link_is_not_followed(save):
    save("en/a.txt", "a")
    Path("en/again").symlink_to(".")
    assert read_documents("en").id.tolist() == ["a"]


def test_a_folder_of_data_files_is_read_file_by_file(save):
    save("corpus/en.txt", "a\tx\tone\n")
    save("corpus/de.csv", "link,text\na,eins\n")
    assert triples(read_documents("corpus")) == [("a", "de", "eins"), ("a", "en", "one")]


@pytest.mark.parametrize(
    ("name", "message"),
    [("notes/a.txt", "its language is unknown"), ("a.pdf", "holds no text files")],
)
def test_mistakes(save, name, message):
    save(f"corpus/{name}", "a")
    with pytest.raises(CrosstopicError, match=message):
        read_documents("corpus")


def test_a_saved_fit_and_its_partial_files_are_no_documents(save):
    fit = (Path(__file__).parents[2] / "inference/storage/saved/release/lda.fit").read_bytes()
    save("texts/en/a.txt", "river")
    save("tables/en.csv", "text\nriver\n")
    for name in ("texts/run", "texts/en/run.fit", "tables/run", "tables/run.json"):
        save(name, fit)
        save(Path(name).with_name(".run.0123abcd.partial"), fit[:100])
    save(f"tables/store/{'0' * 32}-10.json", '{"seconds": 1}')
    assert read_documents("texts").text.tolist() == read_documents("tables").text.tolist()
    with pytest.raises(CrosstopicError, match="run: is a saved fit"):
        read_documents("tables/en.csv", "tables/run")


def test_a_language_at_the_end_of_a_name(save):
    for name in ("UDHR_english.txt", "UDHR_Deutsch.txt", "UDHR_ukrainian.txt"):
        save(f"udhr/{name}", "text")
    documents = read_documents("udhr")
    assert (documents.lang.tolist(), set(documents.link)) == (["de", "en", "uk"], {"UDHR"})
