import numpy as np
import pandas as pd
import pytest

from crosstopic.corpus import Corpus, CrosstopicError, sample_documents, sample_lexicon


@pytest.fixture(scope="module")
def documents():
    return sample_documents()


def test_shape(documents):
    assert list(documents) == ["id", "lang", "text", "link", "label", "response", "split"]
    groups = documents.groupby("link")
    assert len(groups) == 160
    assert groups.size().min() < groups.size().max() == 6
    assert (groups[["label", "response", "split"]].nunique() == 1).all(axis=None)
    assert len(documents.groupby(["label", "split"])) == 8 * 3
    assert documents["response"].between(1, 5).all()


def test_a_language_depends_on_the_seed_alone(documents):
    german = documents[documents["lang"] == "de"].reset_index(drop=True)
    pd.testing.assert_frame_equal(sample_documents(["DE"]), german)
    assert sample_documents("de", seed=1)["text"][0] != german["text"][0]
    with pytest.raises(CrosstopicError, match="en, ar, de, es, ru, zh"):
        sample_documents(["fr"])


def test_concepts_and_words_match_one_to_one(documents):
    corpus, concepts = Corpus(documents), sample_lexicon().concepts
    for lang in corpus.languages:
        ids = corpus.lookup_terms(lang, [concept[lang][0] for concept in concepts])
        assert sorted(ids) == list(range(len(corpus.vocabulary[lang])))


def test_ratings_follow_sentiment_words(documents):
    english = documents[documents["lang"] == "en"]
    praise = english["text"].str.count("(?i)good|excellent|wonderful|beautiful|perfect")
    blame = english["text"].str.count("(?i)bad|terrible|boring|ugly|weak")
    assert np.corrcoef(praise - blame, english["response"])[0, 1] > 0.8


def test_the_ontology_puts_words_under_their_theme():
    flat, ontology = sample_lexicon(), sample_lexicon(ontology=True)
    assert (flat.is_ontology, ontology.is_ontology) == (False, True)
    assert flat.translations("bread", "en", "de") == {"Brot"}
    parent = {
        concept["en"][0]: parents
        for concept, parents in zip(ontology.concepts, ontology.parents, strict=True)
        if concept
    }
    assert parent["bread"] == parent["cheese"] != parent["guitar"]
