"""Transfer through an encoder, here one of planted vectors."""

import numpy as np
import pandas as pd
import pytest
import tiny

from crosstopic.analysis import adaptation, compare, transfer
from crosstopic.corpus import Corpus, CrosstopicError, Encoder
from crosstopic.inference import fit, load
from crosstopic.inference.internal import sweep_estimate
from crosstopic.models import MLSLDA, EncoderTransfer, models_by_level

TOPICS = 5
DOCUMENTS = pd.DataFrame(tiny.planted_documents(100, TOPICS, 10))
DOCUMENTS["label"] = np.where(DOCUMENTS["response"] > 2, "high", "low")
UNLINKED = DOCUMENTS.drop(columns="link")


def planted_encoder():
    generator, words = np.random.default_rng(0), list(np.ndindex(TOPICS, 5))
    centres = np.eye(8)[[topic for topic, _ in words]]
    return Encoder.from_vectors(
        {
            lang: (
                [f"{lang}{topic}_{word}" for topic, word in words],
                centres + shift + 0.15 * generator.normal(size=centres.shape),
            )
            for lang, shift in (("en", 0.0), ("de", 0.1))
        },
        "planted",
    )


ENCODER = planted_encoder()


@pytest.fixture(scope="module")
def result():
    return fit(EncoderTransfer(TOPICS, ENCODER), Corpus(UNLINKED), num_sweeps=40, num_chains=2)


def planted_topics(result, chain=None):
    return result.top_words(1, chain).map(lambda words: int(words[0][2]))


def test_topics_line_up_without_links_or_a_lexicon(result):
    for chain in range(2):
        topics = planted_topics(result, chain)
        assert topics["en"].tolist() == topics["de"].tolist()
    assert sweep_estimate(result).transfer_levels == ("encoder",)


def test_a_saved_fit_needs_no_encoder(result, tmp_path, monkeypatch):
    result.save(tmp_path / "fit")
    monkeypatch.setattr(Encoder, "embed_vocabulary", None)
    loaded = load(tmp_path / "fit")
    assert "planted (8 components)" in loaded.summary()
    assert loaded.resume(3).trace.equals(result.resume(3).trace)
    shares = loaded.posterior.transform(UNLINKED[:6])
    np.testing.assert_array_equal(shares, result.posterior.transform(UNLINKED[:6]))
    np.testing.assert_allclose(loaded.posterior.transform(UNLINKED[3:4]), shares[3:4], atol=1e-6)


def test_the_scored_half_is_hidden_from_the_encoder(result):
    """Then the probabilities of all second words, given the first, sum to 1."""
    words = result.corpus.vocabulary["en"]
    pairs = [{"lang": "en", "tokens": [words[0], word]} for word in words]
    alone = result.transform([{"lang": "en", "tokens": [word]} for word in words], smooth=True)
    chances = alone @ result.topic_word("en")
    expected = (np.log(chances[0]) + np.log(chances[:, 0])).mean() / 2
    assert result.score(pairs) == pytest.approx(expected)


def test_the_bounds_know_the_third_level(result):
    levels, alpha = result.levels([0]), sweep_estimate(result).document_alpha()
    own = alpha[0]
    np.testing.assert_allclose(levels.encoder[0], own / own.sum())
    table = transfer(result)
    np.testing.assert_allclose(table["crosslingual_entropy"], table["encoder_kl"])
    np.testing.assert_allclose(table["monolingual_entropy"], table["word_entropy"])
    assert (table["foreign_share"] == 1).all() and (table["bound"] > table["cvl"]).all()
    unseen = pd.DataFrame(tiny.planted_documents(100, TOPICS, 11, seed=1)).drop(columns="id")
    unseen["label"] = np.where(unseen["response"] > 2, "high", "low")
    assert adaptation(result, unseen.drop(columns="link")).target_risk < 0.25


def test_it_combines_with_links_a_forest_covariates_and_responses():
    model = MLSLDA(TOPICS, tiny.planted_lexicon(TOPICS), encoder=ENCODER, prevalence="label")
    agreeing = DOCUMENTS.assign(label=DOCUMENTS["label"][::2].repeat(2).to_numpy())
    result = fit(model, Corpus(agreeing), num_sweeps=20, num_chains=1)
    assert result.trace.feature.values[:3].tolist() == ["Intercept", "label[T.low]", "encoder[0]"]
    table = transfer(result)
    assert table.attrs["transfer_levels"] == ("document", "word", "encoder")
    np.testing.assert_allclose(table.crosslingual_entropy, table.document_kl + table.word_kl)
    assert np.corrcoef(result.predict(agreeing), agreeing["response"])[0, 1] > 0.8


def test_each_mix_of_levels_is_what_its_name_says():
    models = models_by_level(TOPICS, tiny.planted_lexicon(TOPICS), ENCODER)
    table = compare(models, DOCUMENTS.drop(columns="label"), num_sweeps=20, num_chains=1)
    assert table["level"].tolist() == list(models) and len(models) == 8
    assert table.loc["encoder", "cvl"] < table.loc["none", "cvl"] / 2
    assert list(models_by_level(TOPICS, encoder=ENCODER, links=False)) == ["none", "encoder"]


def test_a_lexicon_in_the_encoders_place_is_refused():
    with pytest.raises(CrosstopicError, match="a lexicon goes by name"):
        EncoderTransfer(3, tiny.planted_lexicon())


def test_seeds_and_labels_go_with_an_encoder():
    seeds = {"fourth": {"en": [f"en3_{word}" for word in range(5)]}}
    english = Corpus(UNLINKED.assign(label=UNLINKED["label"].where(UNLINKED["lang"] == "en")))
    for model in (
        EncoderTransfer(TOPICS, ENCODER, seeds=seeds),
        MLSLDA(TOPICS, encoder=ENCODER, seeds=seeds, target="label"),
    ):
        result = fit(model, english, num_sweeps=40, num_chains=2)
        for chain in range(2):
            first = result.top_words(1, chain).loc[0, ["en", "de"]]
            assert [top[0][:3] for top in first] == ["en3", "de3"]
    german = UNLINKED[UNLINKED["lang"] == "de"]
    commonest = german["label"].value_counts(normalize=True).max()
    assert (result.predict(german) == german["label"]).mean() > (1 + commonest) / 2
