"""Where a forest's concepts come from: stems, phrases, links, an encoder, and spelling."""

import numpy as np
import pytest
import tiny

from crosstopic.corpus import Corpus, CrosstopicError, CrosstopicWarning, Encoder, read_lexicon
from crosstopic.inference import fit, load
from crosstopic.inference.internal import Unseen, topic_estimate, with_substitutes
from crosstopic.models import SoftLink, WordTransfer, build_forest

INFLECTED = tiny.corpus("en: dog dogs dogs dogs cats", "de: hunde hund katzen maus")
ANIMALS = tiny.lexicon("en:dog de:Hund", "en:cat de:Katze")


def concepts(corpus, lexicon=None, **options):
    """Return the sets of words that share an edge out of a shared node."""
    forest = build_forest(lexicon, corpus, **options)
    words = np.concatenate(list(corpus.vocabulary.values()))[forest.path_words]
    keys = forest.step_edges[forest.path_steps[:-1] + 1]
    return {" ".join(sorted(words[keys == key])) for key in keys if (keys == key).sum() > 1}


def test_an_entry_matches_the_words_of_its_stem():
    assert concepts(INFLECTED, ANIMALS) == {"dog dogs hund hunde", "cats katzen"}
    with pytest.raises(CrosstopicError, match="shares no word"):
        build_forest(ANIMALS, INFLECTED, match_stems=False)
    assert "match_stems=True" in str(fit(SoftLink(2, ANIMALS), INFLECTED, num_sweeps=0).summary())
    with pytest.raises(CrosstopicError, match="shares no de-en word pair"):
        fit(SoftLink(2, ANIMALS, match_stems=False), INFLECTED)


def test_a_withheld_pair_does_not_return_by_its_stem():
    pair = [[INFLECTED.lookup("en", ["dogs"])[0], INFLECTED.lookup("de", ["hunde"])[0]]]
    assert concepts(INFLECTED, ANIMALS.without_pairs(INFLECTED, "en", "de", pair)) == {
        "cats katzen"
    }


def test_a_concepts_words_share_its_prior_by_their_counts():
    for by_frequency, weights in ((True, [4 / 3, 2 / 3, 1, 1]), (False, [1, 1, 1, 1])):
        forest = build_forest(ANIMALS, INFLECTED, emission_by_frequency=by_frequency)
        np.testing.assert_allclose(forest.edge_weights[forest.edge_emits], weights)


def test_private_paths_add_one_path_to_each_word_of_a_concept():
    tied, lax = (build_forest(ANIMALS, INFLECTED, private_paths=each) for each in (False, True))
    np.testing.assert_array_equal(lax.shared_words, tied.shared_words)
    gained = np.diff(lax.word_paths) - np.diff(tied.word_paths)
    np.testing.assert_array_equal(gained, tied.shared_words)


def test_short_glosses_tie_a_headword_to_their_words(tmp_path):
    path = tmp_path / "cedict.u8"
    entries = (
        "股市 股市 [gu3 shi4] /stock market/a place where shares are sold/",
        "狗 狗 [gou3] /dog/",
    )
    path.write_text("\n".join(entries), encoding="utf-8")
    lexicon = tiny.lexicon("en:cat zh:猫") + read_lexicon(path)
    corpus = tiny.corpus("en: stock market dog place", "zh: 股市 狗")
    assert lexicon.translations("股市", "zh", "en") == set()
    assert concepts(corpus, lexicon) == {"dog 狗", "market stock 股市"}
    assert concepts(corpus, lexicon, match_phrases=False) == {"dog 狗"}
    assert concepts(corpus, lexicon.select([True, True])) == {"dog 狗"}
    pair = [[corpus.lookup("en", ["market"])[0], corpus.lookup("zh", ["股市"])[0]]]
    assert concepts(corpus, lexicon.without_pairs(corpus, "en", "zh", pair)) == {
        "dog 狗",
        "stock 股市",
    }


def linked_corpus(translated):
    generator, rows = np.random.default_rng(0), []
    for link in range(80):
        words = generator.choice(12, 3, replace=False)
        for lang in ("en", "de", "es"):
            words = words if translated else generator.choice(12, 3, replace=False)
            rows.append({"lang": lang, "link": link, "tokens": [f"{lang}{at}" for at in words]})
    return Corpus(rows)


def test_links_give_the_planted_translations_and_unrelated_documents_next_to_none():
    planted = {f"de{word} en{word} es{word}" for word in range(12)}
    assert concepts(linked_corpus(True), induce="links") == planted
    # 432 pairs are tested at 0.001, on one side.
    corpus, lexicon = linked_corpus(False), tiny.lexicon("en:en0 de:de0")
    with pytest.warns(CrosstopicWarning, match="no word pair can be induced from links"):
        assert concepts(INFLECTED, ANIMALS, induce="links") == concepts(INFLECTED, ANIMALS)
    assert len(concepts(corpus, lexicon, induce="links")) <= 4


@pytest.mark.filterwarnings("ignore:topics split by language")
def test_an_encoder_gives_mutual_neighbours_and_the_fit_records_it(tmp_path):
    axes = np.eye(6)
    english = ["a", "b", "c", "d"], [*axes[:3], axes[0] + 0.5 * axes[3]]
    german = ["x", "y", "z"], axes[[1, 0, 2]] + axes[5]
    encoder = Encoder.from_vectors({"en": english, "de": german}, "toy")
    corpus = tiny.corpus("en: a b c d same", "de: x y z same")
    assert concepts(corpus, induce=encoder) == {"a y", "b x", "c z", "same same"}
    model = WordTransfer(2, tiny.lexicon("en:a de:y"), induce=[encoder], match_stems=False)
    fit(model, corpus, num_sweeps=0).save(tmp_path / "saved.fit")
    summary = str(load(tmp_path / "saved.fit").summary())
    assert "1 from the lexicon, 1 from spelling, 2 from the encoder toy" in summary
    assert "match_stems=False" in summary and "100% in de" in summary


def test_a_borrowed_word_does_not_take_a_translations_place():
    english = ["game", "sound"], [[1, 0, 0], [0, 1, 0]]
    german = ["game", "spiel", "klang"], [[1, 0, 0], [1, 0, 0.3], [0, 1, 0]]
    corpus = tiny.corpus("en: game sound", "de: game" + " spiel klang" * 5)
    found = concepts(corpus, induce=Encoder.from_vectors({"en": english, "de": german}))
    assert found == {"game game", "game spiel", "klang sound"}


def test_spelling_alone_needs_no_lexicon():
    result = fit(
        WordTransfer(2, induce="spelling"), tiny.corpus("en: a b", "de: a x"), num_sweeps=0
    )
    assert result.forest.num_concepts == 1
    with pytest.warns(CrosstopicWarning, match="match_stems has no effect without a lexicon"):
        WordTransfer(2, induce="spelling", match_stems=False)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"induce": "spelling"}, "no word is spelled alike"),
        ({"induce": "spelling", "identical_strings": False}, "contradicts"),
        ({"induce": "links"}, "no word pair can be induced from links"),
        ({"induce": "link"}, "induce takes 'spelling', 'links', 'encoder'"),
        ({"lexicon": ANIMALS, "match_stems": "no"}, "True or False"),
    ],
)
def test_a_forest_without_a_source_is_refused(options, message):
    with pytest.raises(CrosstopicError, match=message):
        fit(WordTransfer(2, **options), INFLECTED)


@pytest.mark.parametrize(("length", "beta"), [(100, 0.1), (5_000, 0.3), (20_000, 0.5)])
def test_the_default_beta_grows_with_a_topics_tokens_for_each_word(length, beta):
    corpus = tiny.corpus("en:" + " dog" * length, "de:" + " hund" * length)
    result = fit(WordTransfer(1, ANIMALS), corpus, num_sweeps=0, num_chains=1)
    assert result.parameters()["beta"] == pytest.approx(beta)


def test_an_unknown_word_counts_as_its_twin_or_its_translation(tmp_path):
    texts = {"en": ["dog cats cats linux"] * 6 + ["bread cheese"] * 6, "de": ["Hund", "Brot"]}
    rows = [{"lang": lang, "text": text} for lang in texts for text in texts[lang]]
    lexicon = ANIMALS + tiny.lexicon("en:bread de:Brot", "en:cheese de:Käse", "en:linux de:Käse")
    lexicon += tiny.lexicon("en:cheese de:Katze")

    def stand_ins(result, *texts):
        unseen = result.corpus.encode([{"lang": "de", "text": text} for text in texts])
        tokens = with_substitutes(topic_estimate(result, None), Unseen.of(unseen)).tokens
        words = np.concatenate(list(result.corpus.vocabulary.values()))[tokens.words]
        return [" ".join(each) for each in np.split(words, tokens.document_offsets[1:-1])]

    options = {"num_sweeps": 40, "num_chains": 1}
    fit(WordTransfer(2, lexicon, alpha=0.1), Corpus(rows), **options).save(tmp_path / "fit")
    result = load(tmp_path / "fit")
    found = stand_ins(result, "Linux", "die Katzen und Brot", "Maus Hund Linux", "Brot")
    assert found == ["", "brot cats", "hund linux", "brot"]
    unseen = [{"lang": "de", "text": "Brot" + " Katzen" * 9}, {"lang": "en", "text": "cats"}]
    shares = result.posterior.transform(unseen)
    assert shares[0, shares[1].argmax()] > 0.8
    result = fit(WordTransfer(2, lexicon, identical_strings=False), Corpus(rows), **options)
    assert stand_ins(result, "Hund Linux Katze") == ["hund cats"]
