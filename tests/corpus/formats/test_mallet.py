import pytest

from crosstopic.corpus import CrosstopicError, CrosstopicWarning, read_documents


def lines(*names):
    return "".join(f"{name}\tnews\ttext of {name}\n" if name else "\n" for name in names)


@pytest.mark.parametrize(
    "content",
    ["a\tx\tThe  river\nb\tx\t\n", "a x The  river\n\nb x\n", '"a"\t"x"\t"The  river"\nb\tx\n\n'],
)
def test_fields_and_missing_translations(save, content):
    assert read_documents(save("corpus.en.txt", content)).to_dict("records") == [
        {"id": "a", "lang": "en", "text": "The  river", "link": "a", "label": "x"},
        {"id": "b", "lang": "en", "text": "", "link": "b", "label": "x"},
    ]


def test_tabs_let_a_name_hold_spaces(save):
    assert read_documents(save("en.txt", lines("New York"))).id[0] == "New York"


def test_a_label_that_reads_text_is_no_header(save):
    assert len(read_documents(save("en.txt", "a\ttext\tone\nb\ttext\ttwo\n"))) == 2
    assert read_documents(save("en.txt", "day\ttext\tcity\nb\tone\tUlm\n")).text.tolist() == ["one"]


def test_ready_tokens_are_kept_exactly(save):
    documents = read_documents(save("de.txt", "a x Öl, the C++\nb x\n"), format="mallet-tokens")
    assert documents.tokens.tolist() == [["Öl,", "the", "C++"], []]
    assert "text" not in documents


@pytest.mark.parametrize("german", ["ca", "cab"])
def test_names_link_and_positions_do_not(save, german):
    documents = read_documents(save("en.txt", lines(*"abc")), save("de.txt", lines(*german)))
    assert documents.link.tolist() == [*"abc", *german]


def test_files_that_share_no_names_are_aligned_by_position(save):
    paths = save("en.txt", lines("e1", "", "e3")), save("de.txt", lines("d1", "d2", "d3", ""))
    with pytest.warns(CrosstopicWarning, match="linked by position"):
        documents = read_documents(*paths)
    assert documents.link.tolist() == [*"123123"]
    assert documents.text[1] == ""


def test_a_last_blank_line_can_be_a_missing_translation(save):
    paths = save("en.txt", lines("e1", "e2")), save("de.txt", lines("d1", ""))
    with pytest.warns(CrosstopicWarning, match="linked by position"):
        assert read_documents(*paths).link.tolist() == [*"1212"]


def test_a_placeholder_on_every_line_is_no_name(save):
    with pytest.warns(CrosstopicWarning, match="linked by position"):
        documents = read_documents(save("en.txt", lines(*"XX")), save("de.txt", lines(*"XX")))
    assert documents.link.tolist() == [*"1212"]


def test_unequal_files_without_shared_names_stay_unlinked(save):
    with pytest.warns(CrosstopicWarning, match=r"\(2, 1\) do not match up"):
        documents = read_documents(save("en.txt", lines(*"ab")), save("de.txt", lines("c")))
    assert documents.link.is_unique


def test_partly_shared_names_warn_and_positions_can_be_chosen(save):
    paths = save("en.txt", lines("Berlin", "River")), save("de.txt", lines("Berlin", "Fluss"))
    with pytest.warns(CrosstopicWarning, match="differ on 1 of 2 lines"):
        assert read_documents(*paths).link.tolist() == ["Berlin", "River", "Berlin", "Fluss"]
    assert read_documents(*paths, columns={"link": "line"}).link.tolist() == [*"1212"]


def test_a_line_unlike_the_others_is_reported(save):
    with pytest.warns(CrosstopicWarning, match="line 1: has no tabs"):
        read_documents(save("en.txt", "My corpus\n" + lines(*"ab")))


def test_prose_does_not_lose_its_first_two_words(save):
    with pytest.raises(CrosstopicError, match="format is unclear"):
        read_documents(save("en.txt", "The river is slow\nBread and cheese\n"))


def test_duplicate_names_and_unknown_languages_are_errors(save):
    with pytest.raises(CrosstopicError, match=r"en\.txt, line 4: duplicate id 'a'"):
        read_documents(save("en.txt", lines("a", "b", "", "a")))
    with pytest.raises(CrosstopicError, match="lang option"):
        read_documents(save("corpus.txt", lines("a")))


def test_the_benchmark_corpus(data_dir):
    paths = [data_dir / "benchmark" / f"{lang}.txt.gz" for lang in ("en", "de")]
    documents = read_documents(*paths, format="mallet-tokens")
    assert documents.link.value_counts().tolist() == [2] * 2550
    assert documents.tokens.map(len).sum() == 776_139
