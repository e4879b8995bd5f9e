"""Merging topics and adding documents, for every model of the zoo."""

import numpy as np
import pandas as pd
import pytest
import tiny

from crosstopic.analysis import alignment, effects, export, related_topics, report, wording
from crosstopic.corpus import Corpus, CrosstopicError, CrosstopicWarning, read_corpus
from crosstopic.inference import fit, load
from crosstopic.inference.fits import from_assignments
from crosstopic.inference.internal import fit_state, pooled_estimate, read_structure
from crosstopic.models import LDA, MLSLDA, PLTM, WordTransfer

LEXICON = tiny.planted_lexicon()
DOCUMENTS = pd.DataFrame(tiny.planted_documents(40)).assign(
    party=lambda rows: np.where(rows.link.astype(int) % 2, "left", "right"),
    label=lambda rows: np.where(rows.response > 1, "high", "low"),
)
CORPUS = Corpus(DOCUMENTS)
UNSEEN = pd.DataFrame(tiny.planted_documents(4, seed=1)).assign(party="left")
FRESH = {"id": "fresh", "lang": "en", "tokens": ["en0_0", "en0_new"], "link": "fresh"}
LATER = pd.DataFrame([*tiny.planted_documents(44)[80:], FRESH]).assign(party="new", label="new")
SEEDS = {"first": {"en": ["en0_0"]}, "second": {"en": ["en1_0"]}, "third": {"de": ["de2_0"]}}
MODELS = {name: tiny.zoo_model(name, 4, LEXICON) for name in tiny.ZOO} | {
    "labels": MLSLDA(4, LEXICON, target="label", seeds=SEEDS),
    "prevalence": PLTM(4, prevalence="party"),
}


@pytest.fixture(scope="module", params=MODELS)
def model(request):
    return MODELS[request.param]


@pytest.fixture(scope="module")
def result(model):
    options = {"num_sweeps": 60, "num_chains": 2, "keep": ["assignments"], "workers": 1}
    return fit(model, CORPUS, **options).rename({0: "a", 1: "b", 2: "c", 3: "d"})


@pytest.fixture(scope="module")
def plain():
    return fit(PLTM(4), CORPUS, num_sweeps=60, num_chains=1).rename({3: "last"})


def summed(table):
    """Add the third topic to the first, along the last axis."""
    return np.stack([table[..., 0] + table[..., 2], table[..., 1], table[..., 3]], axis=-1)


def test_a_merged_topic_is_the_sum_of_its_parts_in_every_draw(result):
    merged = result.merge({"both": [2, "a"]})
    assert merged.topic_names == ["both", "b", "d"]
    before, after = pooled_estimate(result), pooled_estimate(merged)
    documents = np.arange(len(CORPUS))
    for chain, order in enumerate(before.matching):
        for (_, old), (_, new) in zip(before.draws(chain), after.draws(chain), strict=True):
            theta = old.theta_posterior()(documents)[:, order]
            np.testing.assert_allclose(new.theta_posterior()(documents), summed(theta), rtol=1e-5)
        words = before.means[chain].word_topic_counts.toarray()[:, order]
        np.testing.assert_allclose(after.means[chain].word_topic_counts.toarray(), summed(words))
    shares = result.posterior.topic_shares()
    np.testing.assert_allclose(merged.posterior.topic_shares(), summed(shares))
    np.testing.assert_array_equal(merged.trace["assignments"][:, -1], merged.assignments)


def test_a_merged_fit_is_saved_read_and_merged_again(result, tmp_path):
    merged = result.merge({"both": [0, 2]})
    merged.save(tmp_path / "fit")
    loaded = load(tmp_path / "fit")
    assert loaded.summary() == merged.summary()
    assert "0 + 2 into topic 0, leaving 3 of 4" in loaded.summary()
    np.testing.assert_array_equal(loaded.transform(UNSEEN), merged.transform(UNSEEN))
    assert set(alignment(loaded)["name"]) == {"both", "b", "d"}
    if result.model_name == "MLSLDA":
        assert set(loaded.coefficients()["name"]) == {"both", "b", "d"}
        assert len(loaded.predict(UNSEEN)) == len(UNSEEN)
    twice, once = loaded.merge({"most": ["both", "d"]}), result.merge({"most": [0, 2, 3]})
    np.testing.assert_allclose(twice.doc_topic(smooth=True), once.doc_topic(smooth=True))


def test_fixed_priors_by_topic_are_summed_or_averaged():
    model = PLTM(3, alpha=np.array([0.1, 0.2, 0.4]), beta=np.array([[0.1], [0.2], [0.5]]))
    topics = np.arange(CORPUS.num_tokens) % 3
    merged = from_assignments(model, CORPUS, topics).merge({"both": [0, 2]})
    np.testing.assert_allclose(pooled_estimate(merged).document_alpha()[0], [0.5, 0.2])
    np.testing.assert_allclose(merged.parameters()["beta"], [[0.3], [0.2]])


@pytest.mark.filterwarnings("ignore:the posterior has only the last sweep")
def test_halves_of_a_topic_are_suggested_and_their_sum_is_surer_than_either():
    planted = CORPUS.tokens()["word"].str[2].astype(int).to_numpy()
    generator, chains = np.random.default_rng(0), []
    for share, numbers in ((0.3, [0, 1, 2, 3]), (0.7, [2, 0, 3, 1])):
        moved = (planted == 1) & (generator.random(len(planted)) < share)
        chains.append(np.array(numbers)[np.where(moved, 3, planted)])
    result = from_assignments(PLTM(4, alpha=0.1), CORPUS, chains)
    pairs, together = related_topics(result), related_topics(result, 1, by="correlation")
    assert pairs["candidate"].tolist() == [True] + [False] * 5
    halves = pairs.loc[0, ["topic", "other"]].tolist()
    assert together.loc[0, ["topic", "other"]].tolist() == halves
    merged = result.merge({"whole": halves})
    lower, upper = merged.posterior.interval("topic_shares")
    assert (upper - lower)[halves[0]] < np.ptp(result.posterior.interval("topic_shares"), 0)[
        halves
    ].min()
    assert lower[halves[0]] < (planted == 1).mean() < upper[halves[0]]
    np.testing.assert_array_equal(*merged.assignments)


def test_effects_exports_and_the_report_read_a_merged_fit(plain, tmp_path):
    plain = plain.update(LATER.assign(party="left"), num_sweeps=60)
    merged = plain.merge({"<b>both": [0, 2]})
    parts, whole = (
        effects(each, "party").query("term != 'Intercept'")["estimate"].to_numpy()
        for each in (plain, merged)
    )
    np.testing.assert_allclose(whole, summed(parts), atol=0.01)  # each draws θ at random
    assert set(wording(merged, "party")["topic"]) <= {0, 1, 2}
    for name in ("mallet-state", "mallet-keys", "trace-csv", "topics-csv"):
        export(merged, tmp_path / name, name)
    assert "<b>both" in (tmp_path / "topics-csv").read_text("utf-8")
    page = report(merged, tmp_path / "page.html").read_text("utf-8")
    assert "We fitted 4 topics" in page
    assert "0 + 2 into topic 0" in page
    assert "updated from 80 to 89 documents and from 30 to 31 words" in page
    assert ">Moved<" in page
    assert "Related topics" in page
    assert "<b>both" not in page


@pytest.mark.parametrize(
    ("topics", "message"),
    [
        ({"a": [1, 4]}, "no topic 4: they are 0 to 3"),
        ({"a": [1, "sport"]}, "no topic 'sport'"),
        ({"a": [3, "last"]}, "topic 3 is listed twice"),
        ({"a": [0, 1], "b": [1, 2]}, "topic 1 is listed twice"),
        ({"last": [0, 1]}, "two topics would have the name 'last'"),
        ({"a": [1]}, "two or more topics"),
        ({"": [0, 1]}, "must be a line of text"),
        ({1: "a"}, "names and their topics"),
        ([0, 1], "names and their topics"),
    ],
)
def test_bad_merges_are_refused(plain, topics, message):
    with pytest.raises(CrosstopicError, match=message):
        plain.merge(topics)


def test_a_merged_fit_starts_other_fits_but_is_not_resumed(plain):
    merged = plain.merge({"both": [0, 2]})
    with pytest.raises(CrosstopicError, match="resume the fit that this one was merged from"):
        merged.resume(10)
    started = fit(LDA(3), CORPUS, init=merged, num_sweeps=0, num_chains=1)
    np.testing.assert_array_equal(started.assignments, merged.assignments)
    with pytest.raises(CrosstopicError, match="update the fit that this one was merged from"):
        merged.update(LATER)


def best_topics(result, lang):
    """Return the topic that has most of each planted topic's words."""
    planted = np.array([word[2] for word in result.corpus.vocabulary[lang]])
    return [int(result.topic_word(lang)[:, planted == t].sum(axis=1).argmax()) for t in "012"]


def test_an_update_keeps_the_topics_and_builds_what_the_model_would(model, result, tmp_path):
    result.save(tmp_path / "fit")
    later = LATER
    if result.model_name == "EncoderTransfer":
        with pytest.raises(CrosstopicError, match=r"no vectors from planted .* model="):
            load(tmp_path / "fit").update(later)
        later = later[later["id"] != "fresh"]
    updated = load(tmp_path / "fit").update(later, num_sweeps=20, workers=1)
    assert updated.topic_names == result.topic_names
    assert len(updated.corpus) == len(CORPUS) + len(later)
    assert updated.corpus.vocabulary["en"][:15] == CORPUS.vocabulary["en"]
    large = result.posterior.topic_shares() > 0.15
    assert updated.movement[large].max() < 0.1
    own, read = fit_state(updated).structure, read_structure(model, updated.corpus)
    np.testing.assert_array_equal(own.groups, read.groups)
    assert own.priors.roles == read.priors.roles
    assert own.axis_labels() == read.axis_labels()
    np.testing.assert_allclose(updated.topic_word("en").sum(axis=1), 1)
    if own.soft_links is not None:
        assert (own.soft_links.weights != read.soft_links.weights).nnz == 0
    assert updated.merge({"all": range(4)}).movement.shape == (1,)
    updated.save(tmp_path / "fit")
    assert load(tmp_path / "fit").summary() == updated.summary()


def test_a_new_word_is_tied_to_its_translation_without_the_lexicon():
    pairs = (f"en:en{t}_{w} de:de{t}_{w}" for t, w in np.ndindex(3, 2))
    lexicon = tiny.lexicon(*pairs, "en:en0_new de:de0_4")
    result = fit(WordTransfer(3, lexicon), CORPUS, num_sweeps=20, num_chains=1)
    later = tiny.documents("en: en0_new en0_own name", "de: de0_0 name")
    updated = result.update(later, num_sweeps=20)
    words = [word for own in updated.corpus.vocabulary.values() for word in own]
    shared = set(np.array(words)[updated.forest.shared_words])
    assert {word for word in shared if word[-1] not in "01"} == {"en0_new", "de0_4", "name"}


@pytest.mark.parametrize("name", ["PLTM", "WordTransfer"])
def test_a_new_language_takes_up_the_topics(name):
    french = DOCUMENTS[DOCUMENTS["lang"] == "en"].assign(
        lang="fr",
        tokens=lambda rows: [[f"fr{word[2:]}" for word in own] for own in rows["tokens"]],
        link=lambda rows: rows["link"].where(rows["link"].astype(int) < 15),
    )
    result = fit(tiny.zoo_model(name, 3, LEXICON, alpha=0.1), CORPUS, num_sweeps=60, num_chains=2)
    model = None
    if name == "WordTransfer":
        with pytest.raises(CrosstopicError, match="no lexicon for fr; give update the model"):
            result.update(french)
        pairs = (f"en:en{t}_{w} de:de{t}_{w} fr:fr{t}_{w}" for t, w in np.ndindex(3, 4))
        model = WordTransfer(3, tiny.lexicon(*pairs), alpha=0.1)
    updated = result.update(french, model=model, num_sweeps=20)
    assert best_topics(updated, "fr") == best_topics(updated, "en") == best_topics(result, "en")


@pytest.mark.parametrize("keeps_text", [True, False])
def test_new_text_is_preprocessed_as_the_old_was(keeps_text, tmp_path):
    def rows(lang, *texts):
        return pd.DataFrame({"lang": lang, "text": texts})

    old = rows("en", "Report: dogs, cats", "Report: a dog, a cat", "Report: bread", "Report: milk")
    old.to_csv(tmp_path / "old.csv", index=False)
    options = {"min_df": 2, "max_df": 0.7}
    corpus = Corpus(old, **options) if keeps_text else read_corpus(tmp_path / "old.csv", **options)
    english = rows("en", "Report: the breads, horses", "Report: a horse and a fox", "Report: cats")
    later = pd.concat([english, rows("de", "Die Hunde", "Der Hund", "Katzen")])
    with pytest.warns(CrosstopicWarning, match="nothing ties de"):
        updated = fit(LDA(1), corpus, num_sweeps=5).update(later, num_sweeps=5)
    added = {"bread", "horse"} if keeps_text else {"horse"}
    assert set(updated.corpus.vocabulary["en"]) == {"cat", "dog"} | added
    assert updated.corpus.vocabulary["de"] == ("hund",)
    assert updated.corpus.documents["id"].is_unique
    by_document = updated.corpus.tokens().groupby("document")["word"].agg(" ".join)
    assert by_document[[0, 5, 6, 7]].tolist() == ["dog cat", "horse", "cat", "hund"]
    assert ("text" in updated.corpus.documents) == keeps_text


def test_what_was_held_back_stays_so():
    result = fit(MODELS["TreePLTM"], CORPUS, num_sweeps=20, num_chains=1, hold_back=0.3)
    updated = result.update(LATER, num_sweeps=20)
    before, after = fit_state(result), fit_state(updated)
    np.testing.assert_array_equal(after.structure.groups[: len(CORPUS)], before.structure.groups)
    words = [np.concatenate(list(each.corpus.vocabulary.values())) for each in (before, after)]
    np.testing.assert_array_equal(words[1][after.held_pairs], words[0][before.held_pairs])
    assert not updated.forest.shared_words[after.held_pairs[:, 0]].any()


@pytest.mark.parametrize(
    ("documents", "options", "message"),
    [
        ([], {}, "no documents to add"),
        (UNSEEN, {}, "new row 0: duplicate id 'en0' in language 'en', first at row 0 of the fit"),
        (UNSEEN.drop(columns="id"), {}, "count their links afresh"),
        (DOCUMENTS.drop(columns=["id", "link"]), {}, "80 of the 80 documents are in the fit"),
        ([{"lang": "en", "text": "raw words"}], {}, "'en' came as tokens"),
        (LATER, {"min_df": 2}, "min_df applies only to a new language"),
        (LATER, {"model": PLTM(5)}, "the fit has 4 topics, but model has 5"),
        (LATER, {"model": PLTM(4, seeds=SEEDS)}, "must seed the same topics"),
    ],
)
def test_bad_updates_are_refused(plain, documents, options, message):
    with pytest.raises(CrosstopicError, match=message):
        plain.update(documents, **options)
