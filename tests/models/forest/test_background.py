"""A background takes the filler, and is none of the topics."""

import json
import warnings
from dataclasses import replace

import numpy as np
import pytest
import tiny

from crosstopic.analysis import export, related_topics, segregation
from crosstopic.corpus import Corpus, CrosstopicError, CrosstopicWarning
from crosstopic.inference import fit, load
from crosstopic.inference.program import read_structure
from crosstopic.models import LDA, PLTM, WordTransfer

LEXICON = tiny.planted_lexicon()


def wordy_documents(size, length=30, seed=0):
    """Each document is half one subject's words, and half its language's filler."""
    generator = np.random.default_rng(seed)
    documents = tiny.planted_documents(size, length=length, seed=seed)
    for document in documents:
        filler = generator.choice(8, length, p=np.arange(1, 9) / 36)
        document["tokens"] = [
            *document["tokens"],
            *(f"{document['lang']}_um{each}" for each in filler),
        ]
        document["id"] = f"{seed}-{document['lang']}-{document.pop('link')}"
    return documents


CORPUS = Corpus(wordy_documents(120))


@pytest.fixture(scope="module")
def result():
    return fit(WordTransfer(3, LEXICON), CORPUS, num_sweeps=100, num_chains=2)


def filler_share(chances, words):
    return chances[..., ["_um" in word for word in words]].sum(axis=-1)


def test_filler_goes_to_the_background_and_subjects_to_the_topics(result):
    backgrounds = np.split(result.forest.background, result.forest.word_offsets[1:-1])
    for (lang, words), background in zip(CORPUS.vocabulary.items(), backgrounds, strict=True):
        assert background.sum() == pytest.approx(0.5)
        assert filler_share(background, words) > 0.45
        np.testing.assert_allclose(result.topic_word(lang).sum(axis=1), np.ones(3))
        assert filler_share(result.topic_word(lang), words).max() < 0.1
        subjects = [{word.split("_")[0] for word in own} for own in result.top_words(3)[lang]]
        assert sorted(map(sorted, subjects)) == [[f"{lang}{topic}"] for topic in range(3)]
    assert "50% of the tokens (en: en_um7" in result.summary()
    assert segregation(result) < 0.05
    assert segregation(result, chain=0) < 0.05
    assert not related_topics(result)["candidate"].any(), "filler makes no two topics alike"


def test_pyldavis_counts_no_word_more_often_than_it_occurs(result, tmp_path):
    export(result, tmp_path / "en.json", "pyldavis", lang="en")
    bars = json.loads((tmp_path / "en.json").read_text(encoding="utf-8"))["tinfo"]
    counts = CORPUS.tokens()["word"].value_counts()[bars["Term"]].to_numpy()
    assert 0.8 < (bars["Total"] / counts).max() < 1.01


def test_mallet_keys_list_no_filler_but_count_every_token(result, tmp_path):
    export(result, tmp_path / "keys.txt", "mallet-keys", num_words=4)
    lines = (tmp_path / "keys.txt").read_text(encoding="utf-8").splitlines()
    rows = [line.split("\t") for line in lines if line.startswith(" ")]
    assert sum(int(row[1]) for row in rows) == CORPUS.num_tokens
    assert not any("_um" in row[3] for row in rows)


def test_a_fit_with_a_background_is_saved_updated_and_merged(result, tmp_path):
    result.save(tmp_path / "run")
    again = load(tmp_path / "run")
    np.testing.assert_array_equal(again.resume(5).assignments, result.resume(5).assignments)
    new = wordy_documents(6, seed=1)
    new[0]["tokens"] += ["novel"] * 3
    updated = again.update(new, num_sweeps=30)
    assert updated.movement.max() < 0.1
    np.testing.assert_allclose(updated.forest.background_shares, 0.5)
    for later in (updated, result.merge({"two": [0, 1]})):
        np.testing.assert_allclose(later.topic_word("en").sum(axis=1), 1)
        assert not any("_um" in word for own in later.top_words(3)["en"] for word in own)


@pytest.mark.parametrize(
    ("model", "corpus", "share"),
    [
        (WordTransfer(3, LEXICON), Corpus(wordy_documents(120, length=10)), 0),
        (WordTransfer(3, LEXICON), Corpus(wordy_documents(20)), 0),
        (WordTransfer(3, LEXICON, background=False), CORPUS, 0),
        (LDA(3), CORPUS, 0),
        (LDA(3, background=0.2), CORPUS, 0.2),
    ],
)
def test_by_default_only_long_unlinked_texts_get_one(model, corpus, share):
    np.testing.assert_allclose(read_structure(model, corpus).forest.background_shares, share)


@pytest.mark.parametrize(
    ("options", "length", "is_tied"),
    [
        ({}, 30, True),
        ({}, 10, False),
        ({"induce": []}, 30, False),
        ({"beta": [[1]] * 3}, 30, False),
    ],
)
def test_an_encoder_ties_the_words_of_long_texts_too(options, length, is_tied):
    model = tiny.zoo_model("EncoderTransfer", 3, None, **options)
    forest = read_structure(model, Corpus(wordy_documents(120, length))).forest
    assert (forest.num_concepts > 0) == is_tied


def test_an_encoders_forest_options_are_called_unused_only_on_short_texts():
    model = tiny.zoo_model("EncoderTransfer", 3, None, max_paths=2)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*no effect")
        read_structure(replace(model), Corpus(wordy_documents(120, 30)))
    with pytest.warns(CrosstopicWarning, match="max_paths has no effect without a lexicon"):
        read_structure(model, Corpus(wordy_documents(120, 10)))


def test_a_language_without_words_has_none():
    corpus = tiny.corpus("en: a b a", "de:", "es: u")
    result = fit(LDA(2, background=True), corpus, num_sweeps=5, num_chains=1)
    np.testing.assert_allclose(result.forest.background_shares, [0.5, 0, 0.5])


@pytest.mark.parametrize("background", [-0.1, 1, 1.0, float("nan"), "yes", [0.5]])
def test_what_is_no_share_is_refused(background):
    with pytest.raises(CrosstopicError, match="background must be True, False or a share"):
        PLTM(2, background=background)
