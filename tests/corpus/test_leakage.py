import numpy as np
import pandas as pd
import pytest

from crosstopic.corpus import Corpus
from crosstopic.corpus.documents.frame import as_documents
from crosstopic.corpus.leakage import overlap, overlap_of_documents


def documents(seed, length=30, order=list):
    """Documents whose topic follows their number, so that equal ids have like words by chance."""
    generator = np.random.default_rng(seed)
    texts = [
        " ".join(order([f"t{row % 2}w{word}" for word in generator.integers(0, 10, length)]))
        for row in range(40)
    ]
    return pd.DataFrame({"id": [f"d{row}" for row in range(40)], "lang": "en", "text": texts})


TRAIN, FRESH = documents(0), documents(1)


@pytest.fixture(params=["corpora", "documents"])
def find(request):
    def of_corpora(train, test):
        corpus = Corpus(train)
        return overlap(corpus, corpus.encode(test))

    if request.param == "corpora":
        return of_corpora
    return lambda train, test: overlap_of_documents(as_documents(train), as_documents(test))


@pytest.mark.parametrize(
    "change",
    [
        lambda own: own,
        lambda own: own.assign(id="new" + own.id),
        lambda own: own.assign(id="new" + own.id, text=own.text.str.upper() + "  !"),
        lambda own: own.assign(
            id="new" + own.id, text=own.text.str.split().map(sorted).str.join(" ")
        ),
        lambda own: own.assign(text=own.text.str[:80]),
        lambda own: own.assign(text=own.text + " " + FRESH.text[:3]),
    ],
    ids=["same", "renamed", "restyled", "reordered", "cut", "extended"],
)
def test_copies_and_versions_are_found_among_fresh_documents(find, change):
    found = find(TRAIN, pd.concat([change(TRAIN[:3]), FRESH[3:]]))
    assert (
        np.flatnonzero(found.seen).tolist() == np.flatnonzero(found.trained).tolist() == [0, 1, 2]
    )


@pytest.mark.parametrize("order", [list, sorted])
def test_ids_that_are_counted_afresh_mean_nothing(find, order):
    found = find(documents(0, order=order), documents(1, order=order))
    assert not (found.seen.any() or found.trained.any() or found.namesakes.any())


def test_another_text_under_a_proper_id_is_a_namesake(find):
    found = find(TRAIN[20:], FRESH[18:22])
    assert (found.namesakes.tolist(), found.seen.any()) == ([False, False, True, True], False)


def test_short_texts_recur_by_chance_unless_most_do(find):
    short = documents(0, length=4)
    renamed = short.assign(id="new" + short.id)
    assert find(short, renamed).seen.all()
    assert not find(short, pd.concat([renamed[:3], FRESH[3:]])).seen.any()
    assert find(short, pd.concat([short[:3], FRESH[3:]])).seen.sum() == 3


def test_blanks_and_other_languages_are_no_copies(find):
    train = pd.concat([TRAIN, FRESH[:1].assign(lang="de"), FRESH[:1].assign(id="b", text="")])
    test = pd.concat([TRAIN[1:].assign(lang="de"), train[-1:]])
    assert not find(train, test).seen.any()
