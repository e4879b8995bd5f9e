"""The crosslingual score is a sum over linked pairs, however large a link is."""

import tracemalloc
from itertools import permutations

import numpy as np
import pytest
import tiny

from crosstopic.inference import fit
from crosstopic.inference.arrays import tables as indices
from crosstopic.inference.internal import sweep_estimate
from crosstopic.inference.results import unseen
from crosstopic.models import PLTM

TEXTS = ["en#1: a b a", "de#1: x y", "fr#1: le", "en#1: b", "de#2: y y", "en#2: c a", "en: a"]


@pytest.fixture(scope="module")
def result():
    return fit(PLTM(3, alpha=0.3), tiny.corpus(*TEXTS), num_sweeps=5, num_chains=1)


@pytest.mark.filterwarnings("ignore:1 of 11 documents")
@pytest.mark.parametrize("small_group", [0, 2, 24])
def test_each_document_is_scored_from_each_foreign_partner(result, small_group, monkeypatch):
    monkeypatch.setattr(unseen, "_SMALL_GROUP", small_group)
    monkeypatch.setattr(indices, "ENTRIES_AT_ONCE", 4)
    rows = tiny.documents("de#1: new", *TEXTS, "de#3: x", "de#3: y", "en#3:")
    sweep, corpus = sweep_estimate(result), result.corpus.encode(rows)
    shares = result.transform(corpus, num_sweeps=7, smooth=True, chain=0)
    known = corpus.tokens().groupby("document").word.agg(list)
    expected = np.zeros((2, len(rows)))
    for own, partner in permutations(known.index, 2):
        (lang, link), other = (rows[own]["lang"], rows[own]["link"]), rows[partner]
        if link and link == other["link"] and lang != other["lang"]:
            phi = sweep.word_probabilities(sweep.words_in(lang)[corpus.lookup(lang, known[own])])
            expected[:, own] += np.log(phi @ shares[partner]).sum(), len(phi)
    found = unseen.crosslingual_scores(sweep, corpus, num_sweeps=7, seed=0)
    np.testing.assert_allclose(found, expected, atol=1e-12)


def test_memory_does_not_grow_with_the_pairs_of_a_link(result):
    corpus = result.corpus.encode(tiny.documents(*["en#1: a b c", "de#1: x x"] * 1000))
    result.score(corpus, crosslingual=True, num_sweeps=1)
    tracemalloc.start()
    result.score(corpus, crosslingual=True, num_sweeps=1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2 * 1000**2  # a byte for each pair
