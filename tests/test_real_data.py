"""Whole jobs on real text, with short chains: from files to topics that line up."""

import numpy as np
import pytest

from crosstopic.analysis import evaluate, retrieval, segregation
from crosstopic.corpus import Corpus, CrosstopicWarning, read_documents, read_lexicon
from crosstopic.inference import fit
from crosstopic.models import LDA, PLTM, TreePLTM, WordTransfer

LANGUAGES = ("en", "ar", "de", "es", "ru", "zh")
SHORT = {"num_sweeps": 300, "num_chains": 1}


@pytest.fixture(scope="module")
def xquad(data_dir):
    folder = data_dir / "corpora" / "xquad"
    return read_documents(*(folder / f"{lang}.jsonl.gz" for lang in LANGUAGES))


@pytest.fixture(scope="module")
def handedict(data_dir):
    return read_lexicon(data_dir / "lexicons" / "handedict" / "handedict_nb-20090912.u8.gz")


def overlap(result, **words):
    """Return the mean Bhattacharyya coefficient of the first word's topics with the others'."""
    tables = [
        result.topic_word(lang)[:, result.corpus.vocabulary[lang].index(word)]
        for lang, word in words.items()
    ]
    first, *others = (np.sqrt(table / table.sum()) for table in tables)
    return np.mean(others @ first)


def test_german_descriptions_find_their_english_partners(data_dir):
    folder = data_dir / "corpora" / "debian-descriptions"
    documents = read_documents(folder / "en.jsonl.gz", folder / "de.jsonl.gz")
    result = fit(PLTM(50), Corpus(documents[documents.split == "train"], min_df=2), **SHORT)
    assert retrieval(result, documents[documents.split == "test"], source="en", target="de") >= 0.85


def test_six_languages_line_up_in_one_model(xquad):
    result = fit(PLTM(20), Corpus(xquad, min_df=2), **SHORT)
    assert result.corpus.languages == LANGUAGES
    oxygen = ("oxygen", "الأكسجين", "sauerstoff", "oxígeno", "кислорода", "氧气")
    parliament = ("parliament", "البرلمان", "parlament", "parlamento", "парламент", "议会")
    for words in (oxygen, parliament):
        assert overlap(result, **dict(zip(LANGUAGES, words, strict=True))) > 0.5


def test_handedict_aligns_chinese_with_german_without_links(xquad, handedict):
    documents = xquad[xquad.lang.isin(["de", "zh"])]
    corpus = Corpus(documents.drop(columns="link"), min_df=2)
    tied, apart = (fit(model, corpus, **SHORT) for model in (WordTransfer(20, handedict), LDA(20)))
    # Chance is 1 in 240, and a rate near 0.4 has a standard error of 0.03. No fit saw the links.
    options = {"test": documents, "source": "de", "target": "zh", "keep_seen": True}
    assert evaluate(tied, "retrieval", **options)["retrieval"] > 0.25
    assert evaluate(apart, "retrieval", **options)["retrieval"] < 0.05
    assert segregation(tied) < 0.2
    assert overlap(tied, de="parlament", zh="议会") > 0.5


def test_links_carry_a_language_that_the_lexicon_lacks(xquad, handedict):
    documents = xquad[xquad.lang.isin(["de", "zh", "ru"])]
    with pytest.warns(CrosstopicWarning, match=r"low coverage.*% in ru\)"):
        result = fit(TreePLTM(20, handedict), Corpus(documents, min_df=2), **SHORT)
    options = {"test": documents, "source": "de", "target": "ru", "keep_seen": True}
    assert evaluate(result, "retrieval", **options)["retrieval"] > 0.5
