import numpy as np
import pytest

from crosstopic.corpus import Corpus
from crosstopic.corpus.copies import originals


def texts(vocabulary, length=60, count=200):
    drawn = np.random.default_rng(0).integers(vocabulary, size=(count, length))
    return [[f"w{word}" for word in own] for own in drawn]


def found(tokens, languages=None):
    languages = languages or ["en"] * len(tokens)
    rows = [{"lang": lang, "tokens": own} for lang, own in zip(languages, tokens, strict=True)]
    return originals(Corpus(rows)).tolist()


def test_exact_and_near_copies_name_their_first():
    one, two, three = texts(1000, count=3)
    versions = [one, two, [*one, "says", "the", "herald"], two, ["update", *one[3:]]]
    assert found([*versions, [*one[:15], *three[15:]]]) == [0, 1, 0, 1, 0, 5]


def test_short_blank_and_foreign_texts_are_no_copies():
    (long,), short = texts(1000, count=1), ["great", "product"]
    assert found([short, short, [], [], long, long], ["en"] * 5 + ["de"]) == list(range(6))


@pytest.mark.parametrize(("vocabulary", "length"), [(2, 60), (3, 60), (3, 500), (5, 30), (5, 2000)])
def test_texts_from_a_tiny_vocabulary_are_no_copies(vocabulary, length):
    assert found(texts(vocabulary, length)) == list(range(200))


@pytest.mark.parametrize(("words", "mean"), [(8, 20.0), (30, 0.7), (30, 2.0), (300, 0.2)])
def test_rows_of_a_count_matrix_are_no_copies(words, mean):
    counts = np.random.default_rng(0).poisson(mean, (500, words))
    corpus = Corpus.from_counts({"en": counts}, {"en": [f"w{word}" for word in range(words)]})
    assert originals(corpus).tolist() == list(range(500))
