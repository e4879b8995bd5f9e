"""Batches of files that each number their links from the start are kept apart."""

from pathlib import Path

import pandas as pd
import pytest

from crosstopic.corpus import (
    Corpus,
    CrosstopicError,
    CrosstopicWarning,
    read_corpus,
    read_documents,
)

READERS = [lambda *paths: Corpus(read_documents(*paths)), read_corpus]
pytestmark = [
    pytest.mark.parametrize("read", READERS),
    pytest.mark.usefixtures("save"),
    pytest.mark.filterwarnings("error"),
]


def write(name, batch, languages, links):
    rows = [
        {"lang": lang, "link": link, "text": f"{batch} {lang}word {row}", "pair": f"{batch}{row}"}
        for lang in languages.split()
        for row, link in enumerate(links)
    ]
    Path(name).parent.mkdir(exist_ok=True)
    pd.DataFrame(rows).to_csv(name, index=False)
    return name


@pytest.mark.parametrize("layout", ["{batch}.csv", "{batch}/{lang}.csv", "{lang}_{batch}.csv"])
@pytest.mark.parametrize("spelling", ["{}", "pair-{:03}"])
def test_each_batch_keeps_its_links(read, layout, spelling):
    links = list(map(spelling.format, range(6)))
    files = [
        write(layout.format(batch=batch, lang=lang), batch, lang, links[:size])
        for batch, size in (("spring", 4), ("summer", 6), ("winter", 1))
        for lang in (["en", "de"] if "lang" in layout else ["en de"])
    ]
    with pytest.warns(CrosstopicWarning, match="each batch of files keeps its links"):
        corpus = read(*files)
    assert corpus.document_groups.tolist() == pd.factorize(corpus.documents.pair)[0].tolist()
    assert corpus.documents.link[0] == f"spring:{spelling.format(0)}"


def test_a_batch_with_numbers_of_its_own_is_left_alone(read):
    numbers = {"a": range(100, 120), "b": range(1, 4), "c": range(1, 5)}
    files = [write(f"{batch}.csv", batch, "en de", own) for batch, own in numbers.items()]
    with pytest.warns(CrosstopicWarning, match="b.csv and c.csv"):
        links = set(read(*files).documents.link)
    assert len(links) == 27 and {"100", "b:1", "c:1"} < links


def test_files_that_cannot_be_paired_are_refused(read):
    files = [write(f"{name}.csv", name, name[:2], range(5)) for name in ("en1", "en2", "de")]
    with pytest.raises(CrosstopicError, match=r"en1.csv and en2.csv both give the link '0'"):
        read(*files)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([0, 1, 2], [3, 4, 5]),
        ([5, 6, 7], [7, 8]),  # a group at the end of one file goes on in the next
        ([0, 0, 1, 1, 2], [0, 1, 2, 2]),  # large groups, spread over both
        (["flood", "vote"], ["flood", "vote"]),
        (["Q42", "Q9000"], ["Q42", "Q9000"]),
    ],
)
def test_links_that_mean_the_same_in_all_files_stay(read, first, second):
    corpus = read(write("a.csv", "one", "en de", first), write("b.csv", "two", "en de", second))
    assert set(corpus.documents.link) == set(map(str, first + second))


def test_bilingual_files_with_one_english_side_are_one_batch(read):
    files = [write(f"{lang}.csv", "same", f"en {lang}", range(3)) for lang in ("de", "fr")]
    assert set(read(*files).document_groups) == {0, 1, 2}
