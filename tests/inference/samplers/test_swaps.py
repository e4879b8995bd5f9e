"""The swap of topics in one language: its scores, its exactness, and what it repairs."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
import tiny
from enumeration import assert_matches, mean_errors
from scipy import special
from tiny_cases import AMBIGUOUS, CASES, DIAMOND, PAIR, SOFT_CASES, Case, batch_of, drawer, state_of

from crosstopic.corpus import Corpus, CrosstopicError, CrosstopicWarning
from crosstopic.inference import Fit, fit, load
from crosstopic.inference.arrays.counts import Counts, LanguageCounts
from crosstopic.inference.collapsed.sampler import CollapsedSampler
from crosstopic.inference.fits import from_assignments
from crosstopic.inference.internal import fit_state, move_counts
from crosstopic.inference.mcmc.starts import random_chain
from crosstopic.inference.samplers.swap import Swap, pairing_scores
from crosstopic.models import LDA, MLSLDA, PLTM, CBiLDA, SoftLink, WordTransfer

pytestmark = pytest.mark.filterwarnings("ignore:topics split by language", "ignore:.*coverage")

LONG = ["en#1: " + "a b " * 20, "de#1: " + "x y " * 25, "es#1: u", "de#2: x x y", "en#2: b a"]
SCORED = {
    **{name: case for name, case in (CASES | SOFT_CASES).items() if "eta" not in case.extras},
    "large counts": Case("TreePLTM", LONG, DIAMOND, 3, alpha=0.4),
    "large comparable counts": Case("CBiLDA", LONG, None, 3, extras={"chi": 0.5}),
}
RATED = ["en#1=1: a b a", "de#1=2: x y", "de=4: y x", "en=3: b"]
REGRESSION = {"eta": np.array([-1.0, 0.2, 0.9]), "sigma2": 0.8}
LABELLED = ["en#1@p: a b a", "de#1@p: x y", "de@q: y x", "en@q: b"]
CLASSES = {"target": "label", "eta": np.array([[2.0, -1.0], [0.0, 0.5], [-2.0, 1.0]])}
SEEDS = {"seeds": {"one": {"en": ["a"], "de": ["y"]}}}
PLANTED = Corpus(tiny.planted_documents(num_pairs=80, num_topics=6, length=30))
LEXICON = tiny.planted_lexicon(6)


def renumbered(case, chain, language):
    """Return every renumbering of a language's topics, and the chains that they give."""
    own = case.oracle.languages == language
    orders = np.array(list(itertools.permutations(range(case.num_topics))))
    topics = np.where(own, orders[:, chain.topics], chain.topics).astype(np.uint16)
    return orders, [replace(chain, topics=each) for each in topics]


def scores_of(case, chain, language):
    own = LanguageCounts.of(Counts.of(case.structure.layout, chain), language, lambda: chain)
    return pairing_scores(case.structure, own, chain.values)


@pytest.mark.parametrize("name", [name for name in SCORED if name != "extreme priors"])
def test_without_a_response_the_scores_are_the_changes_of_the_log_joint(name):
    case = SCORED[name]
    for seed, language in itertools.product(range(3), Swap.of(case.structure).languages):
        chain = random_chain(case.structure, seed, 0)
        orders, chains = renumbered(case, chain, language)
        totals = scores_of(case, chain, language)[np.arange(case.num_topics), orders].sum(axis=1)
        exact = case.oracle.log_joint([state_of(each) for each in chains])
        np.testing.assert_allclose(totals - totals[0], exact - exact[0], atol=1e-8)


@pytest.mark.parametrize(("lines", "extras"), [(RATED, REGRESSION), (LABELLED, CLASSES)])
def test_renumbering_only_reorders_the_rough_scores_of_a_response(lines, extras):
    case = Case("MLSLDA", lines, None, 3, extras=extras)
    chain = random_chain(case.structure, 0, 0)
    scores = scores_of(case, chain, 1)
    for order, other in zip(*renumbered(case, chain, 1), strict=True):
        np.testing.assert_allclose(scores_of(case, other, 1)[order], scores, atol=1e-10)


@pytest.mark.parametrize(
    "case",
    [
        Case("MLSLDA", RATED, AMBIGUOUS, 3, extras=REGRESSION),
        Case("MLSLDA", LABELLED, None, 3, extras=CLASSES | SEEDS),
        Case("SoftLink", ["de: x y x", "en: a b a", "de: y"], PAIR, 3),
    ],
    ids=["links, forest and response", "labels and seeds", "soft links"],
)
def test_the_move_alone_visits_the_renumberings_as_the_posterior_does(case):
    chain = random_chain(case.structure, 0, 0)
    chain = replace(chain, topics=np.arange(len(chain.topics), dtype=np.uint16) // 2 % 3)
    language = case.corpus.languages.index("de")
    states = np.array([state_of(each) for each in renumbered(case, chain, language)[1]])
    batch, generator = case.sampler().load([chain]), np.random.default_rng(0)
    move, visits = Swap((language,), chance=1), []
    for _ in range(800):
        move(batch, 0, generator)
        visits.append((state_of(batch.chain(0)) == states).all(axis=1))
    assert mean_errors(visits, special.softmax(case.oracle.log_joint(states))).max() < 4.5
    changes = np.diff(np.argmax(visits, axis=1), prepend=0) != 0
    assert batch.chain(0).attempts == {"swap": (800, changes.sum())}


def test_sweeps_and_swaps_sample_the_posterior():
    case = Case("PLTM", ["en#1: a", "de#1: x", "es#1: u"])
    draw = drawer(batch_of(case.sampler()), [replace(Swap.of(case.structure), chance=0.1)])
    assert_matches(draw, *case.oracle.posterior())


def with_english_permuted(model):
    good = fit(model, PLANTED, num_sweeps=100, num_chains=1)
    english = (PLANTED.tokens().lang == "en").to_numpy()
    [chain] = fit_state(good).chains
    chain = replace(chain, topics=np.where(english, (chain.topics + 1) % 6, chain.topics))
    # Fifty sweeps apart, a settled chain's log joint differs by a few of its own deviations.
    later = good.trace.log_joint[0, 4:]
    return Fit(replace(fit_state(good), chains=(chain,))), float(later.mean() - 5 * later.std())


@pytest.mark.parametrize(
    "model", [PLTM(6, alpha=0.2), WordTransfer(6, LEXICON, alpha=0.2)], ids=["links", "dictionary"]
)
def test_a_chain_with_one_language_permuted_regains_its_log_joint(model):
    permuted, floor = with_english_permuted(model)
    options = {"num_chains": 1, "init": permuted}
    assert fit(model, PLANTED, num_sweeps=50, **options).log_joint[0] > floor
    assert fit(model, PLANTED, num_sweeps=2, **options).log_joint[0] > floor
    assert fit(model, PLANTED, num_sweeps=2, moves="none", **options).log_joint[0] < floor

    run, generator = fit_state(permuted), np.random.default_rng(0)
    batch = CollapsedSampler(run.structure).load(run.chains)
    for _ in range(2):  # the exact move needs no help from the start's matching
        replace(Swap.of(run.structure), chance=1)(batch, 0, generator)
    assert batch.log_joint(0) > floor


@pytest.mark.parametrize(
    "options",
    [{"eta": np.array([-1.5, 0.0, 1.5]), "sigma2": 0.1}, {"target": "label", "eta": 8 * np.eye(3)}],
    ids=["responses", "labels"],
)
def test_responses_alone_pair_the_languages(options):
    rows = [{**row, "link": None} for row in tiny.planted_documents(num_pairs=60, length=30)]
    for row in rows:
        row["label"] = np.bincount([int(word[2]) for word in row["tokens"]]).argmax()
    corpus, model = Corpus(rows), MLSLDA(3, **options)
    truth = np.array([int(word[2]) for row in rows for word in row["tokens"]])
    start = from_assignments(model, corpus, (truth + (corpus.tokens().lang == "de")) % 3)
    result = fit(model, corpus, num_sweeps=1, num_chains=1, init=start)
    assert (result.assignments == truth).mean() > 0.95


def test_tries_are_counted_saved_and_resumed_whatever_the_workers(tmp_path):
    corpus, model = tiny.corpus(*["en#1: a b", "de#1: x", "de: y x y"] * 9), PLTM(3, alpha=2.0)
    whole = fit(model, corpus, num_sweeps=300, num_chains=2, workers=1)
    fit(model, corpus, num_sweeps=137, num_chains=2, workers=2).save(tmp_path / "run")
    resumed = load(tmp_path / "run").resume(163)
    np.testing.assert_array_equal(resumed.assignments, whole.assignments)
    counts = move_counts(fit_state(whole))["swap"]
    assert move_counts(fit_state(resumed))["swap"] == counts
    assert 0 < counts["accepted"] <= counts["tried"]
    assert f"swap: {counts['accepted']} of {counts['tried']} tries" in resumed.summary()


@pytest.mark.parametrize(
    ("model", "used"),
    [(LDA(2), False), (PLTM(1), False), (CBiLDA(2), True), (SoftLink(2, LEXICON), True)],
)
def test_it_is_made_where_it_can_help_and_warns_where_it_cannot(model, used):
    corpus, short = Corpus(tiny.planted_documents(4, 6)), {"num_sweeps": 1, "num_chains": 1}
    assert ("swap" in fit(model, corpus, **short).summary()) == used
    assert "swap" not in fit(model, corpus, moves=None, **short).summary()
    if not used:
        with pytest.warns(CrosstopicWarning, match="swap is left out, since"):
            fit(model, corpus, moves=["swap"], **short)


@pytest.mark.parametrize("moves", ["swop", ["swap", "auto"], 3, [["swap"]], True])
def test_an_unknown_move_is_refused(moves):
    with pytest.raises(CrosstopicError, match="moves takes"):
        fit(PLTM(2), PLANTED, moves=moves)
