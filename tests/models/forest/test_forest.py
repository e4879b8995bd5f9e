"""What a forest says about words, against the definition and on random lexicons."""

import itertools
import warnings
from dataclasses import replace

import jax
import numpy as np
import pytest
import tiny
from enumeration import Oracle
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special
from tiny_cases import DIAMOND, PARTIAL

from crosstopic.corpus import Corpus, Lexicon
from crosstopic.corpus.errors import CrosstopicError, CrosstopicWarning
from crosstopic.inference import fit
from crosstopic.inference.arrays.priors import Priors
from crosstopic.inference.arrays.schedule import Tokens
from crosstopic.inference.factors.documents import SharedPrior
from crosstopic.inference.factors.words import ForestWords
from crosstopic.inference.structure import Structure
from crosstopic.models import DirichletForest, WordTransfer, build_forest
from crosstopic.models.forest.extension import extended_forest
from crosstopic.models.tokens import word_offsets

BETA, EMISSION, GROWTH = 0.5, 7.0, 3.0
LANGS = ("en", "de")
THREE_LANGUAGES = tiny.corpus("en: a b c d a same", "de: x y z x same", "es: u v w")


def oracle_of(lexicon, corpus, growth=GROWTH, **options):
    forest = build_forest(lexicon, corpus, **options)
    return Oracle(corpus, 1, 1.0, BETA, forest=forest, emission=EMISSION, growth=growth)


def choices_by_word(lexicon, corpus, **options):
    """Describe each path by its real choices, as (the edge's prior, its node's sum) in turn."""
    oracle = oracle_of(lexicon, corpus, **options)
    forest, priors = oracle.forest, oracle.edge_priors[0]
    totals = np.bincount(forest.edge_nodes, priors)[forest.edge_nodes]
    paths = [
        [(priors[edge], totals[edge]) for edge in edges if priors[edge] != totals[edge]]
        for edges in np.split(forest.step_edges, forest.path_steps[1:-1])
    ]
    words = itertools.chain.from_iterable(corpus.vocabulary.values())
    return {
        word: sorted(paths[path] for path in oracle.paths_of(number))
        for number, word in enumerate(words)
    }


def second_moment(oracle, first, second):
    """Return the prior mean of p(first) p(second) in a topic, for words numbered as in a forest."""
    siblings, priors = oracle.edge_nodes[:, None] == oracle.edge_nodes, oracle.edge_priors[0]

    def mean(urn, word):
        return np.exp(oracle.path_edges[oracle.paths_of(word)] @ np.log(urn / (urn @ siblings)))

    later = [
        mean(priors + oracle.path_edges[path], second).sum() for path in oracle.paths_of(first)
    ]
    return mean(priors, first) @ later, mean(priors, first).sum() * mean(priors, second).sum()


def correlation(oracle, first, second):
    pairs = (first, second), (first, first), (second, second)
    both, one, other = (np.subtract(*second_moment(oracle, *pair)) for pair in pairs)
    return both / np.sqrt(one * other)


def test_a_dictionary_has_the_documented_priors():
    corpus = tiny.corpus("en: a b c d e", "de: x y")
    concepts = "en:a,b de:x", "en:a de:y", "en:a,absent de:y", "en:c de:absent", "en:d,e"
    trunk, concept, word = (1.0, 2.5), (0.5, 1.0), (EMISSION, 2 * EMISSION)
    other = [[(1.5, 2.5), (0.5, 1.5)]]
    assert choices_by_word(tiny.lexicon(*concepts), corpus) == {
        "a": [[trunk, concept], [trunk, concept, word]],
        "b": [[trunk, concept, word]],
        **dict.fromkeys("cde", other),
        **dict.fromkeys("xy", [[concept]]),  # noqa: RUF024
    }


def test_an_ontology_has_the_documented_priors():
    corpus = tiny.corpus("en: a b c d", "de: w x y z")
    concepts = "en:a de:w", "", "en:b de:x", "en:c de:y", "en:d de:z", "en:absent de:z"
    # b hangs from a through a node with one edge, c from b, and d from the root.
    lexicon = tiny.lexicon(*concepts, parents=[[], [0], [1], [2], [], [0]])
    top, onward, last = (1.5, 2.0), (3.0, 4.5), (4.5, 9.0)
    found = choices_by_word(lexicon, corpus)
    assert found["a"] == found["w"] == [[top, (1.5, 4.5)]]
    assert found["b"] == found["c"] == found["y"] == [[top, onward, last]]
    assert found["d"] == [[(0.5, 2.0)]]


def test_a_concept_with_two_parents_has_a_path_through_each():
    found = choices_by_word(DIAMOND, tiny.corpus("en: a b", "de: x y"))
    assert {word: len(paths) for word, paths in found.items()} == {"a": 1, "b": 3, "x": 2, "y": 2}


def test_concepts_are_grouped_by_their_languages():
    corpus = tiny.corpus("en: a", "de: x y", "es: u v w")
    half, third = [(0.5, 1.0)], [(0.5, 1.5)]
    assert choices_by_word(PARTIAL, corpus) == {
        "a": [half, half],
        "x": [third, third],
        **{word: [third] for word in "yuvw"},
    }


def test_translations_move_together_and_other_words_do_not():
    corpus = tiny.corpus("en: a b c", "de: x y z")
    oracle = oracle_of(tiny.lexicon("en:a de:x", "en:b de:y"), corpus)
    assert correlation(oracle, 0, 3) > 0.5
    assert correlation(oracle, 0, 4) < -0.5
    assert correlation(oracle, 2, 5) == pytest.approx(0, abs=1e-12)


def test_a_chain_of_translations_is_not_one_concept():
    corpus = tiny.corpus("en: a b", "de: x y")
    forest = build_forest(tiny.lexicon("en:a de:x", "en:b de:x", "en:b de:y"), corpus)
    assert forest.num_concepts == 3


def test_identical_strings_are_concepts_unless_turned_off():
    lexicon = tiny.lexicon("en:a de:x")
    assert build_forest(lexicon, THREE_LANGUAGES).num_concepts == 2
    assert build_forest(lexicon, THREE_LANGUAGES, identical_strings=False).num_concepts == 1
    assert (
        build_forest(lexicon + tiny.lexicon("en:same de:same"), THREE_LANGUAGES).num_concepts == 2
    )


def test_the_summary_counts_what_the_concepts_cover():
    lexicon = tiny.lexicon("en:a de:x", "en:a,b de:y")
    forest = build_forest(lexicon, THREE_LANGUAGES, identical_strings=False)
    summary = forest.summary(THREE_LANGUAGES)
    assert summary.loc["en"].tolist() == pytest.approx([2, 5, 2 / 5, 3 / 6, 1.5, 2])
    assert summary.loc["de"].tolist() == pytest.approx([2, 4, 2 / 4, 3 / 5, 1, 1])
    assert summary.loc["es"].tolist() == [2, 3, 0, 0, 0, 0]


@st.composite
def lexicons(draw):
    spellings = {"en": "abcdq", "de": "xyzq", "es": "uvwq"}
    sides = {lang: st.lists(st.sampled_from(own), max_size=3) for lang, own in spellings.items()}
    concepts = [{"en": ["a"], "de": ["x"]}, *draw(st.lists(st.fixed_dictionaries(sides)))][:9]
    links = st.lists(st.integers(0, len(concepts)), max_size=3)  # with cycles and dead ends
    with warnings.catch_warnings(action="ignore"):
        return Lexicon.from_concepts(concepts, [draw(links) for _ in concepts])


@settings(max_examples=120)
@given(lexicons(), st.sampled_from([1, 2, 3, 16]), st.booleans())
def test_each_languages_words_sum_to_one(lexicon, max_paths, identical_strings):
    oracle = oracle_of(
        lexicon, THREE_LANGUAGES, max_paths=max_paths, identical_strings=identical_strings
    )
    forest, edges = oracle.forest, np.random.default_rng(0).random(len(oracle.edge_nodes))
    edges /= np.bincount(forest.edge_nodes, edges)[forest.edge_nodes]
    paths = np.exp(oracle.path_edges @ np.log(edges))
    np.testing.assert_allclose(np.bincount(oracle.word_languages[forest.path_words], paths), 1)
    assert set(np.diff(forest.word_paths)) <= set(range(1, max_paths + 1))
    fixed = {name: np.array(1.0) for name in ("alpha", "beta", "emission", "growth")}
    factors, priors = (
        (ForestWords(forest), SharedPrior(1)),
        Priors({n: n for n in fixed}, fixed, {}),
    )
    Structure(1, np.arange(3), factors, priors, Tokens.of(THREE_LANGUAGES)).check(THREE_LANGUAGES)


@settings(max_examples=40)
@given(lexicons())
def test_a_fixed_emission_is_the_prior_mean_of_one_by_topic(lexicon):
    oracle = oracle_of(lexicon, THREE_LANGUAGES, emission_by_frequency=True)
    fixed = oracle.forest.with_fixed_emission()
    larger = tiny.corpus("en: a b c d a same twin", "de: x y z x same twin", "es: u v w new")
    numbers = np.concatenate(
        [
            start + larger.lookup(lang, words)
            for start, (lang, words) in zip(
                word_offsets(larger), THREE_LANGUAGES.vocabulary.items(), strict=False
            )
        ]
    )

    def prior_means(corpus, forest):
        ForestWords(forest).check(corpus, 1)
        own = replace(oracle, corpus=corpus, forest=forest)
        shares = (
            own.edge_priors[0] / np.bincount(own.edge_nodes, own.edge_priors[0])[own.edge_nodes]
        )
        return np.exp(own.path_edges @ np.log(shares)) * own.path_emission

    assert not fixed.edge_emits.any()
    forests = oracle.forest, fixed
    np.testing.assert_allclose(*(prior_means(THREE_LANGUAGES, each) for each in forests))
    grown = (extended_forest(each, larger, numbers) for each in forests)
    np.testing.assert_allclose(*(prior_means(larger, each) for each in grown))


def test_a_drawn_forest_sums_to_one_and_has_the_priors_moments():
    corpus = tiny.corpus("en: a b c", "de: x y")
    oracle = oracle_of(DIAMOND, corpus)
    distribution = DirichletForest(oracle.forest, 4000, BETA, EMISSION, GROWTH)
    with jax.enable_x64(True):
        draw = jax.jit(lambda key: distribution.word_probabilities(distribution.sample(key)))
        tables = {lang: np.asarray(table) for lang, table in draw(jax.random.key(0)).items()}
    for table in tables.values():
        np.testing.assert_allclose(table.sum(1), 1)
    words = np.hstack([tables["en"], tables["de"]])
    for first, second in itertools.combinations_with_replacement(range(5), 2):
        products = words[:, first] * words[:, second]
        error = abs(products.mean() - second_moment(oracle, first, second)[0])
        assert error < 4 * products.std() / np.sqrt(len(products))


def test_a_forest_without_concepts_is_the_flat_model():
    corpus = tiny.corpus("en: a b a", "de: x y z")
    forest = build_forest(Lexicon.from_concepts([]), corpus)
    flat, tree = Oracle(corpus, 2, 0.3, BETA), Oracle(corpus, 2, 0.3, BETA, forest=forest)
    np.testing.assert_allclose(tree.log_joint(tree.states()), flat.log_joint(flat.states()))


def binary_hierarchy(depth):
    """Return a corpus, and a full binary tree whose leaves are its words, from left to right."""
    leaves = range(2**depth)
    corpus = tiny.corpus(
        *(f"{lang}: " + " ".join(f"{lang}{n:02}" for n in leaves) for lang in LANGS)
    )
    concepts = [""] * (2**depth - 1) + [f"en:en{n:02} de:de{n:02}" for n in leaves]
    parents = [[(n - 1) // 2] if n else [] for n in range(len(concepts))]
    assert corpus.vocabulary["en"] == tuple(sorted(corpus.vocabulary["en"]))
    return corpus, tiny.lexicon(*concepts, parents=parents)


@pytest.mark.parametrize("depth", [3, 4])
def test_nearer_relatives_are_more_correlated_at_every_depth(depth):
    corpus, lexicon = binary_hierarchy(depth)
    oracle = oracle_of(lexicon, corpus, growth=WordTransfer(2, lexicon).growth)
    for start in (0, 2**depth):  # within a language, and across
        relatives = [correlation(oracle, 0, start + 2**level) for level in range(depth)]
        assert (np.diff(relatives) < -1e-4).all()


def test_without_growth_a_hierarchy_changes_nothing():
    corpus, lexicon = binary_hierarchy(3)
    tree, flat = oracle_of(lexicon, corpus, 1), oracle_of(lexicon.without_hierarchy(), corpus)
    joints = [special.logsumexp(each.log_joint(each.states())) for each in (tree, flat)]
    assert joints[0] == pytest.approx(joints[1])


def test_a_chain_of_bare_synsets_collapses():
    size = 5000
    concepts = ["en:a de:x", *[""] * size, "en:b de:y"]
    lexicon = tiny.lexicon(*concepts, parents=[[n - 1] if n else [] for n in range(size + 2)])
    assert np.diff(build_forest(lexicon, tiny.corpus("en: a b", "de: x y")).path_steps).max() <= 3


def ladder(rungs):
    """Return a lexicon with 2 ** rungs routes from a-x at the top to b-y at the bottom."""
    parents = [[], [0], [0], *([2 * n - 1, 2 * n] for n in range(1, rungs) for _ in range(2))]
    concepts = ["en:a de:x", *[""] * (2 * rungs), "en:b de:y"]
    return tiny.lexicon(*concepts, parents=[*parents, [2 * rungs - 1, 2 * rungs]])


def test_a_ladder_of_diamonds_is_capped():
    corpus = tiny.corpus("en: a b", "de: x y")
    assert np.diff(build_forest(ladder(4), corpus).word_paths).tolist() == [1, 16, 1, 16]
    assert np.diff(build_forest(ladder(300), corpus).word_paths).tolist() == [1, 1, 1, 1]


def chain_of_concepts(size):
    words = {lang: [f"{lang}{n}" for n in range(size)] for lang in LANGS}
    corpus = Corpus([{"lang": lang, "tokens": own} for lang, own in words.items()])
    concepts = [{lang: own[n] for lang, own in words.items()} for n in range(size)]
    return corpus, Lexicon.from_concepts(concepts, [[n - 1] if n else [] for n in range(size)])


@pytest.mark.filterwarnings("ignore::crosstopic.corpus.errors.CrosstopicWarning")
@pytest.mark.parametrize(("size", "growth"), [(60, 10.0), (1000, 1.1), (400, 10.0)])
def test_a_deep_hierarchy_is_sampled(size, growth):
    corpus, lexicon = chain_of_concepts(size)
    model = WordTransfer(3, lexicon, alpha=1000.0, growth=growth)
    result = fit(model, corpus, num_sweeps=8, num_chains=1, record_every=1, keep=["assignments"])
    assert np.isfinite(result.trace.log_joint).all()
    moved = result.trace.assignments.std("draw") > 0
    assert moved.mean() > 0.9


def test_two_dictionaries_tie_their_other_languages():
    lexicon = tiny.lexicon("fr:q en:a", "fr:q de:x")
    assert len(build_forest(lexicon, tiny.corpus("en: a", "de: x")).shared_words) == 2


def test_capping_keeps_the_commonest_translations():
    corpus = tiny.corpus("en: a", "de: x y y y z z")
    lexicon = tiny.lexicon("en:a de:x", "en:a de:y", "en:a de:z")
    forest = build_forest(lexicon, corpus, max_paths=2)
    assert set(np.array(corpus.vocabulary["de"])[forest.shared_words[1:]]) == {"y", "z"}


@pytest.mark.parametrize(
    ("lexicon", "options", "message"),
    [
        (tiny.lexicon("fr:a ru:x"), {}, "the lexicon is for fr, ru and the corpus is in en, de"),
        (tiny.lexicon("en:a fr:x"), {}, "two languages in common"),
        (tiny.lexicon("en:x de:a"), {}, "shares no word"),
        (tiny.lexicon("fr:q en:a", "ru:q de:x"), {}, "no concept of the lexicon joins en to de"),
        (tiny.lexicon("en:a de:x"), {"max_paths": 0}, "max_paths"),
        ("de-en.txt", {}, "from read_lexicon"),
    ],
)
def test_a_useless_lexicon_is_refused(lexicon, options, message):
    with pytest.raises(CrosstopicError, match=message):
        fit(WordTransfer(2, lexicon, **options), THREE_LANGUAGES)


def test_low_coverage_warns():
    corpus = tiny.corpus("en: a " + "b " * 9, "de: x y")
    with pytest.warns(CrosstopicWarning, match=r"low coverage.*\(10% in en\)"):
        fit(WordTransfer(1, tiny.lexicon("en:a de:x")), corpus, num_sweeps=0)


def test_topics_that_split_by_language_warn():
    # Several documents, since any two share their topic once in a hundred times.
    lexicon = tiny.lexicon("en:a de:x")
    corpus = tiny.corpus(*["en: " + "a " * 40, "de: " + "x " * 40] * 5)
    with pytest.warns(CrosstopicWarning, match="topics split by language"):
        fit(WordTransfer(100, lexicon, alpha=1e-4), corpus, num_sweeps=300, num_chains=1)
    with warnings.catch_warnings(action="error", category=CrosstopicWarning):
        fit(WordTransfer(2, lexicon, alpha=50.0), corpus, num_sweeps=30, num_chains=1)
