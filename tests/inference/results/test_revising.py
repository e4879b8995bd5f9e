"""Merging topics, for every model of the zoo."""

import numpy as np
import pandas as pd
import pytest
import tiny

from crosstopic.analysis import alignment, effects, export, related_topics, report
from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.inference import fit, load
from crosstopic.inference.fits import from_assignments
from crosstopic.inference.internal import pooled_estimate
from crosstopic.models import LDA, MLSLDA, PLTM

LEXICON = tiny.planted_lexicon()
DOCUMENTS = pd.DataFrame(tiny.planted_documents(40)).assign(
    party=lambda rows: np.where(rows.link.astype(int) % 2, "left", "right"),
    label=lambda rows: np.where(rows.response > 1, "high", "low"),
)
CORPUS = Corpus(DOCUMENTS)
UNSEEN = pd.DataFrame(tiny.planted_documents(4, seed=1)).assign(party="left")
SEEDS = {"first": {"en": ["en0_0"]}, "second": {"en": ["en1_0"]}, "third": {"de": ["de2_0"]}}
MODELS = {name: tiny.zoo_model(name, 4, LEXICON) for name in tiny.ZOO} | {
    "labels": MLSLDA(4, LEXICON, target="label", seeds=SEEDS),
    "prevalence": PLTM(4, prevalence="party"),
}


@pytest.fixture(scope="module", params=MODELS)
def result(request):
    options = {"num_sweeps": 60, "num_chains": 3, "keep": ["assignments"], "workers": 1}
    return fit(MODELS[request.param], CORPUS, **options).rename({0: "a", 1: "b", 2: "c", 3: "d"})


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
    merged = plain.merge({"<b>both": [0, 2]})
    parts, whole = (
        effects(each, "party").query("term != 'Intercept'")["estimate"].to_numpy()
        for each in (plain, merged)
    )
    np.testing.assert_allclose(whole, summed(parts), atol=0.01)  # each draws θ at random
    for name in ("mallet-state", "mallet-keys", "trace-csv", "topics-csv"):
        export(merged, tmp_path / name, name)
    assert "<b>both" in (tmp_path / "topics-csv").read_text("utf-8")
    page = report(merged, tmp_path / "page.html").read_text("utf-8")
    assert "with 4 topics, to" in page
    assert "0 + 2 into topic 0" in page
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
