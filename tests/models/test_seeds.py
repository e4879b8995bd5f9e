"""Seed words. The kernels' tests enumerate their posterior."""

import numpy as np
import numpyro.distributions as dist
import pytest
import tiny
from enumeration import Oracle
from tiny_cases import SYNONYMS, state_of

from crosstopic.corpus import Corpus, CrosstopicError, CrosstopicWarning
from crosstopic.inference import fit, load
from crosstopic.inference.collapsed.sampler import CollapsedSampler
from crosstopic.inference.internal import changed_setting, sweep_estimate
from crosstopic.models import LDA, SoftLink, WordTransfer, build_forest
from crosstopic.models.seeds import find_seeds

PLANTED = Corpus(tiny.planted_documents(num_pairs=60))
SEEDS = {
    name: {"en": [f"en{topic}_0", f"en{topic}_1"], "German": [f"de{topic}_3", f"de{topic}_4"]}
    for name, topic in (("last", 2), ("first", 0))
}
TEXTS = Corpus([{"lang": "en", "text": "Goals and a goal die"}, {"lang": "de", "text": "Tore Zoo"}])


def start(model, corpus):
    return fit(model, corpus, num_sweeps=0, num_chains=1, init="random")


def test_seeds_alone_name_topics_and_tie_the_languages():
    result = fit(LDA(3, alpha=0.2, seeds=SEEDS), PLANTED, num_sweeps=60)
    for chain in range(result.num_chains):
        for lang, column in result.top_words(4, chain)[["en", "de"]].items():
            assert [{word[:3] for word in top} for top in column] == [{f"{lang}{t}"} for t in "201"]
    assert "8 words" in result.summary() and result.topic_names == ["last", "first", "topic 2"]


def test_a_name_goes_to_the_topic_that_formed_around_its_seeds():
    model = WordTransfer(3, tiny.planted_lexicon(), alpha=0.2, seeds={"last": {"en": ["en2_0"]}})
    result = fit(model, PLANTED, num_sweeps=20, num_chains=16)
    assert {result.top_words(1, chain).en[0][0][:3] for chain in range(16)} == {"en2"}


@pytest.mark.parametrize("lang", ["en", "de"])
def test_soft_links_name_the_frozen_topic_that_holds_the_seeds_of_either_language(lang):
    seeds = {"last": {lang: [f"{lang}2_0"]}}
    model = SoftLink(3, tiny.planted_lexicon(), source="en", alpha=0.2, seeds=seeds)
    named, unnamed = (
        fit(model, PLANTED, num_sweeps=20, num_chains=16, init=init).assignments
        for init in ("auto", "random")
    )
    words = PLANTED.tokens().word
    for topics, others in zip(named, unnamed, strict=True):
        counts = np.bincount(topics[words == f"{lang}2_0"])
        assert counts[0] == counts.max()
        source = words.str.startswith("en")
        assert len(set(zip(topics[source], others[source], strict=True))) == 3  # only renumbered


@pytest.mark.parametrize("first", ["012", "120", "021"])
def test_seeds_name_the_earlier_fits_topics_that_hold_them(first):
    others = {t: {lang: [f"{lang}{t}_0", f"{lang}{t}_1"] for lang in ("en", "de")} for t in first}
    alpha = dist.LogNormal(-2.0, 0.3).expand([3])
    earlier = fit(LDA(3, alpha=alpha, seeds=others), PLANTED, num_sweeps=30, num_chains=1)
    result = fit(
        LDA(3, alpha=alpha, seeds=SEEDS), PLANTED, num_sweeps=0, num_chains=1, init=earlier
    )
    assert [words[0][2] for words in result.top_words(1).en] == list("201")
    order = [first.index(topic) for topic in "201"]
    assert result.parameters(0)["alpha"].tolist() == earlier.parameters(0)["alpha"][order].tolist()


@pytest.mark.parametrize("name", tiny.ZOO)
def test_every_model_starts_the_seeds_in_their_topics(name):
    result = start(tiny.zoo_model(name, 3, tiny.planted_lexicon(), seeds=SEEDS), PLANTED)
    words = PLANTED.tokens().word
    assert set(result.assignments[0, words == "de2_3"]) == {0}
    assert set(result.assignments[0, words == "de0_4"]) == {1}


@pytest.mark.parametrize("lexicon", [None, SYNONYMS], ids=["flat", "forest"])
def test_a_prior_rises_by_a_twentieth_of_the_count_in_the_same_kernel(lexicon):
    corpus, seeds = tiny.corpus("en: b " + "a " * 90, "de: x x y"), {"one": {"en": ["a"]}}
    kind, rest = (WordTransfer, [lexicon]) if lexicon else (LDA, [])
    models = [kind(2, *rest, alpha=1.0, beta=0.3, seeds=each) for each in (seeds, None)]
    result = fit(models[0], corpus, num_sweeps=10, num_chains=1)
    forest = (
        lexicon and build_forest(lexicon, corpus, emission_by_frequency=True).with_fixed_emission()
    )
    oracle, sweep = Oracle(corpus, 2, 1.0, 0.3, forest=forest, seeds=seeds), sweep_estimate(result)
    assert result.trace.log_joint.item() == pytest.approx(
        oracle.log_joint(state_of(sweep.chain))[0]
    )
    unseeded = sweep_estimate(start(models[1], corpus))
    assert CollapsedSampler(sweep.structure).flags() == CollapsedSampler(unseeded.structure).flags()


def test_seed_words_go_through_the_pipeline_and_absent_ones_seed_nothing():
    def topics(**seeds):
        result = start(LDA(2, seeds=seeds), TEXTS)
        return [result.topic_word(lang).tolist() for lang in TEXTS.languages]

    exact = topics(sport={"en": ["goal"], "de": ["tore"]})
    with pytest.warns(CrosstopicWarning) as caught:
        words = {"EN": ["GOALS", "goal", "and", "zebra"], "de": ["Tor", "die"], "fr": ["but"]}
        assert topics(sport=words) == exact
    assert "seeds: fr" in str(caught[0].message)
    assert "'and' (en, sport), 'zebra' (en, sport), 'die' (de, sport)" in str(caught[1].message)
    with pytest.warns(CrosstopicWarning) as caught:
        assert topics(sport={"en": ["zebra"]}) == topics() != exact
    assert "unseeded and unnamed" in str(caught[1].message)


def test_seeds_are_saved_and_go_with_a_sampled_beta(tmp_path):
    def model(seeds):
        return WordTransfer(3, tiny.planted_lexicon(), beta=dist.Gamma(1.0, 5.0), seeds=seeds)

    whole = fit(model(SEEDS), PLANTED, num_sweeps=20, num_chains=1)
    fit(model(SEEDS), PLANTED, num_sweeps=7, num_chains=1).save(tmp_path / "fit")
    resumed = load(tmp_path / "fit").resume(13)
    np.testing.assert_array_equal(resumed.assignments, whole.assignments)
    assert resumed.trace.equals(whole.trace) and resumed.topic_names[:2] == list(SEEDS)
    assert changed_setting(resumed, model(SEEDS), PLANTED, num_chains=1) is None
    assert "seed words" in changed_setting(resumed, model(None), PLANTED, num_chains=1)


@pytest.mark.parametrize(
    ("seeds", "message"),
    [
        ("seeds.csv", "read_seeds"),
        ({name: {"en": ["a"]} for name in "abc"}, "name 3 topics, but the model has only 2"),
        ({0: {"en": ["a"]}}, "must be a line of text"),
        ({"a": {"en": ["a"]}, "a ": {"en": ["b"]}}, "two seeded topics have the name 'a'"),
        ({"sport": ["goal"]}, "by language"),
        ({"sport": {"en": "goal"}}, "'sport' in 'en' must be a list of words"),
        ({"sport": {"en": ["goal"], "de": [7]}}, "'sport' in 'de' must be a list of words"),
        ({"sport": {"en": []}}, "has no words"),
    ],
)
def test_mistaken_seeds_are_refused_at_once(seeds, message):
    with pytest.raises(CrosstopicError, match=message):
        LDA(2, seeds=seeds)


@pytest.mark.parametrize(
    ("seed", "expected"),
    [
        ("Econom*", {"economy", "economic", "economist"}),
        ("runn*", {"run"}),
        ("*ist", {"economist"}),
    ],
)
def test_a_wildcard_seeds_the_written_words(seed, expected):
    corpus = Corpus([{"lang": "en", "text": "economy economic economist ecology run run running"}])
    seeds = find_seeds(corpus, 2, {"topic": {"en": [seed]}})
    assert {corpus.vocabulary["en"][word] for word in seeds.words} == expected
