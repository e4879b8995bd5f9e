"""Lists show what a language itself says in a topic."""

import numpy as np
import pandas as pd
import pytest

from crosstopic.analysis import export, topic_quality, topic_table
from crosstopic.corpus import Corpus, Lexicon
from crosstopic.inference.fits import from_assignments
from crosstopic.models import WordTransfer

pytestmark = pytest.mark.filterwarnings("ignore:the posterior has only the last sweep")
PAIRS = {"scotland": "schottland", "coast": "küste", "sea": "meer", "cat": "katze"}


@pytest.fixture(scope="module")
def result():
    """German has the sea and once Scotland, but no pets. English has much of all three."""
    texts = [("en", "scotland scotland scotland scotland coast sea not not not not not")] * 30
    texts += [("en", "cat cat cat dog dog mouse mouse kitten")] * 30
    texts += [("de", "küste küste meer strand nicht nicht nicht")] * 30 + [
        ("de", "schottland meer")
    ]
    corpus = Corpus(pd.DataFrame(texts, columns=["lang", "text"]), min_df=1, stem=False)
    lexicon = Lexicon.from_concepts([{"en": [en], "de": [de]} for en, de in PAIRS.items()])
    is_pet = corpus.tokens()["document"].between(30, 59)
    return from_assignments(WordTransfer(2, lexicon, beta=0.01), corpus, is_pet.astype(int))


@pytest.mark.parametrize("by", ["probability", "frex", "lift"])
@pytest.mark.parametrize("chain", [None, 0])
def test_a_word_gains_no_place_from_its_translation(result, by, chain):
    chances = pd.Series(result.topic_word("de", chain)[0], result.corpus.vocabulary["de"])
    assert chances["schottland"] > chances["küste"]
    listed = result.top_words(10, chain, by=by)
    assert set(listed.at[0, "de"][:3]) == {"küste", "meer", "strand"}
    assert listed.at[0, "de"][3:] == ["schottland"]
    assert set(listed.at[0, "en"]) == {"scotland", "coast", "sea"}, "and no negation"


def test_a_topic_without_text_in_a_language_says_so(result, tmp_path):
    assert result.top_words().at[1, "de"] == []
    assert topic_table(result).at[1, "de"] == "(next to no text)"
    assert "next to no text" in result._repr_html_()
    assert np.isnan(topic_quality(result).query("topic == 1 and lang == 'de'")["npmi"]).all()
    export(result, tmp_path / "topics.csv", "topics-csv")
    exported = pd.read_csv(tmp_path / "topics.csv").query("lang == 'de'")
    assert list(exported["word"]) == result.top_words().at[0, "de"]
    assert exported["probability"].is_monotonic_decreasing
