"""Speeches of one speaker, and copies of one text, are not independent evidence."""

import numpy as np
import pandas as pd
import pytest

from crosstopic.analysis import effects, prevalence
from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.inference import fit
from crosstopic.models import LDA

TOPICS, WORDS, LENGTH, GROUPS, SIZE = 3, 60, 40, 30, 20
PARTIES = [f"party{number}" for number in range(40)]
GROUP = np.repeat(np.arange(GROUPS), SIZE)
# The share of 40 × 3 intervals that miss has a standard error of about 0.04.
FEWEST, MOST = 0.01, 0.22


def text(shares, generator):
    topics = generator.choice(TOPICS, LENGTH, p=shares)
    return [f"t{topic}w{generator.integers(WORDS)}" for topic in topics]


def fitted(kind, **columns):
    """Fit 30 groups of 20 documents. Each group has 40 parties, none of which has an effect."""
    generator = np.random.default_rng(0)
    means = generator.dirichlet(np.ones(TOPICS), GROUPS)
    if kind == "speeches":
        texts = [text(generator.dirichlet(5 * means[group]), generator) for group in GROUP]
    else:
        originals = [text(shares, generator) for shares in means]
        texts = [originals[group] for group in GROUP]
    if kind == "near copies":
        texts = [[*words[:-2], *text(means[0], generator)[:2]] for words in texts]
    parties = {name: generator.permutation(np.arange(GROUPS) % 2)[GROUP] for name in PARTIES}
    documents = pd.DataFrame({"lang": "en", "tokens": texts, **parties, **columns})
    return fit(LDA(TOPICS), Corpus(documents), num_sweeps=40, num_chains=1)


@pytest.fixture(scope="module")
def speeches():
    alone = np.where(GROUP == 0, "alone", np.where(GROUP % 2, "left", "right"))
    notes = [[row % 7] for row in range(len(GROUP))]
    return fitted("speeches", speaker=GROUP, seat=GROUP // 2, wing=alone, notes=notes)


def false_alarms(result, **options):
    table = pd.concat(effects(result, name, **options) for name in PARTIES)
    table = table[table.term != "Intercept"]
    return np.mean((table.lower > 0) | (table.upper < 0))


def widths(table):
    return (table.upper - table.lower).to_numpy()


def test_speakers_are_clusters_by_name_and_unasked(speeches):
    assert false_alarms(speeches, cluster="id") > 0.4
    assert FEWEST < false_alarms(speeches) < MOST
    found = effects(speeches, "party0")
    assert set(found.cluster) == {"speaker"}
    assert found.equals(effects(speeches, "party0", cluster="speaker"))


@pytest.mark.parametrize("kind", ["copies", "near copies"])
def test_copies_count_once(kind):
    result = fitted(kind)
    assert FEWEST < false_alarms(result) < MOST
    assert "cluster" not in effects(result, "party0")


def test_shares_by_group_are_clustered_too(speeches):
    found, naive = (prevalence(speeches, "party0", cluster=each) for each in (None, "id"))
    assert found.equals(prevalence(speeches, "party0", cluster="speaker"))
    np.testing.assert_allclose(found.share, naive.share)
    assert (widths(found) > 2 * widths(naive)).all()


def test_a_level_with_one_cluster_is_less_certain_than_the_others(speeches):
    table = prevalence(speeches, "wing", cluster="speaker")
    alone, left = (widths(table[table.wing == each]) for each in ("alone", "left"))
    assert (alone > 1.5 * left).all()


def test_speakers_are_found_although_a_chair_has_half_the_speeches():
    speaker = np.where(GROUP < 15, -1, np.arange(len(GROUP)) // 5)
    party = pd.Series(speaker // 10).where(speaker >= 0)  # which the chair has none of
    result = fitted("speeches", speaker=speaker, side=speaker // 10 % 2, party=party)
    table = effects(result, "side")
    assert set(table.cluster) == {"speaker"}
    assert (widths(table) > widths(effects(result, "side", cluster="id"))).all()


def test_a_term_that_varies_within_the_groups_needs_no_cluster():
    result = fitted("speeches", speaker=GROUP, day=np.arange(len(GROUP)) % SIZE)
    assert "cluster" not in effects(result, "day")


@pytest.mark.parametrize(
    ("cluster", "message"), [("author", "one of the columns"), ("party0", "more clusters than 2")]
)
def test_mistakes(speeches, cluster, message):
    with pytest.raises(CrosstopicError, match=message):
        effects(speeches, "party0", cluster=cluster)
