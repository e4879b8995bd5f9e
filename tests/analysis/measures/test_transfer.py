import warnings
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest
import tiny
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from literal_transfer import Literal, kl, unit

from crosstopic.analysis import (
    cvl_monitor,
    document_bounds,
    transfer,
    transfer_by_topic,
)
from crosstopic.analysis.measures import document_pairs
from crosstopic.analysis.measures.document_pairs import pair_bounds
from crosstopic.corpus import Corpus, CrosstopicError, CrosstopicWarning
from crosstopic.inference import fit
from crosstopic.inference.arrays import tables as indices
from crosstopic.inference.fits import from_assignments
from crosstopic.inference.results import sweep as view
from crosstopic.models import LDA, PLTM

CORPUS = tiny.corpus(
    "en#1=1: a a b c",
    "de#1=2: x y x",
    "es#1: p q",
    "en#2=5: b c c d a",
    "de#2: y z z w",
    "de#2=4: w x",
    "en#3:",
    "de#3=3: z x",
    "en=2.5: d d a",
    "de: w y",
    "es#2: q r r",
)
DICTIONARY = tiny.lexicon("en:a de:x es:p", "en:a,b de:y", "en:c de:y,z", "en:c es:r")
ONTOLOGY = tiny.lexicon(
    "en:a de:x", "en:b de:y", "en:c de:y,z", "en:a de:z", parents=[[], [0], [0], [1, 2]]
)
# The model, its lexicon, its document level, and the levels at which it transfers.
MODELS = {
    "none": ("LDA", None, "independent", ()),
    "linked": ("PLTM", None, "linked", ("document",)),
    "dictionary": ("WordTransfer", DICTIONARY, "independent", ("word",)),
    "ontology": ("TreePLTM", ONTOLOGY, "linked", ("document", "word")),
    "supervised": ("MLSLDA", None, "linked", ("document",)),
    "supervised forest": ("MLSLDA", DICTIONARY, "linked", ("document", "word")),
    "comparable": ("CBiLDA", None, "comparable", ("document",)),
    "soft": ("SoftLink", DICTIONARY, "soft", ("document",)),
}


@cache
def fitted(name):
    kind, lexicon, level, _ = MODELS[name]
    has_forest = lexicon is not None and level != "soft"
    options = {"emission": 0.7, "growth": 2.0} if has_forest else {}
    model = tiny.zoo_model(kind, 3, lexicon, alpha=np.array([0.3, 0.5, 0.9]), beta=0.4, **options)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", CrosstopicWarning)  # so few tokens can look segregated
        result = fit(model, CORPUS, num_sweeps=10, num_chains=1, keep=["paths"] * has_forest)
    return result, Literal(result, level, lexicon=lexicon)


def all_pairs(source, target):
    return list(product(CORPUS.vocabulary[source], CORPUS.vocabulary[target]))


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(("source", "target"), [("en", "de"), ("es", "de")])
@pytest.mark.parametrize("option", ["largest", "highest_loss"])
def test_every_column_equals_its_definition(name, source, target, option):
    (result, literal), pairs = fitted(name), all_pairs(source, target)
    table = transfer(result, pairs, source=source, target=target, delta=0.1, kl=option)
    expected = pd.DataFrame(
        {
            "source_word": left,
            "target_word": right,
            **literal.row(
                (source, left), (target, right), MODELS[name][3], 0.1, option != "largest"
            ),
        }
        for left, right in pairs
    )
    pd.testing.assert_frame_equal(table, expected, rtol=1e-8, atol=1e-10)
    blank = table.columns[table.isna().any()]
    assert [note.split()[0] for note in table.attrs["notes"]] == list(blank)


@pytest.mark.parametrize("name", MODELS)
def test_the_monitor_equals_definition_1(name):
    (result, literal), pairs = fitted(name), all_pairs("en", "de")
    expected = np.mean([literal.cvl(("en", left), ("de", right)) for left, right in pairs])
    assert cvl_monitor(pairs)(result) == {"fixed_cvl": pytest.approx(expected)}
    assert cvl_monitor()(result) == {"cvl": pytest.approx(transfer(result).cvl.mean())}


@pytest.mark.parametrize("name", ["linked", "supervised forest", "comparable", "soft"])
@pytest.mark.parametrize("few_pairs", [0, 16])
def test_document_bounds_equal_their_definitions(name, few_pairs, monkeypatch):
    monkeypatch.setattr(document_pairs, "_FEW_PAIRS", few_pairs)
    monkeypatch.setattr(indices, "ENTRIES_AT_ONCE", 4)
    result, literal = fitted(name)
    table, rows = document_bounds(result), CORPUS.documents.set_index(["lang", "id"])
    assert table.link.tolist() == ["1", "2", "2"]
    assert table.attrs["notes"] == ["Pairs left out for a document without known words: 1."]
    for row in table.itertuples():
        sides = [
            {(lang, word): own.count(word) / len(own) for word in own}
            for lang, key in (("en", row.source_id), ("de", row.target_id))
            for own in [rows.tokens[lang, key]]
        ]
        thetas = [sum(f * literal.shares(*word) for word, f in side.items()) for side in sides]
        scale = np.sqrt(np.prod([sum(f**2 for f in side.values()) for side in sides]))
        inner = [literal.shares(*s) @ literal.shares(*t) for s, t in product(*sides)]
        cvl = np.array([literal.cvl(s, t) for s, t in product(*sides)])
        assert row.inner_product == pytest.approx(thetas[0] @ thetas[1])
        assert row.bound == pytest.approx(scale * np.sqrt(3 * np.sum(np.square(inner))))
        assert row.theorem_5 == pytest.approx(scale * np.sqrt(3 * np.sum((cvl - 1) ** 2)))
        assert row.vacuous == (row.bound >= 1)


def test_document_bounds_take_unseen_documents():
    result, _ = fitted("linked")
    unseen = tiny.documents("de#7: x y x new", "fr#7: le", "en#7: c b a a")
    figures = ["inner_product", "bound", "theorem_5"]
    found = document_bounds(result, unseen)[figures]
    pd.testing.assert_frame_equal(found, document_bounds(result)[figures].head(1))
    with pytest.raises(CrosstopicError, match="needs linked documents"):
        document_bounds(result, tiny.documents("en: a", "de: x"))
    with pytest.raises(CrosstopicError, match="a word that the fit knows"):
        document_bounds(result, tiny.documents("en#1: a", "de#1: new"))
    with pytest.raises(CrosstopicError, match=r"10,240,000 are past the limit.*link '1'"):
        document_bounds(result, tiny.documents(*["en#1: a", "de#1: x"] * 3200))


def test_a_large_link_is_bounded_at_once_as_its_pairs_are_one_by_one(monkeypatch):
    result, _ = fitted("linked")
    texts = ["en#1: a b", "de#1: x", "en#1: c c a", "de#1: y x y", "en#1: new", "en#2: b"]
    unseen = tiny.documents(*texts * 3, "de#2: y", "de#1: y")
    together = document_bounds(result, unseen)
    monkeypatch.setattr(document_pairs, "_FEW_PAIRS", 100)
    pd.testing.assert_frame_equal(together, document_bounds(result, unseen))
    assert len(together) == 6 * 7 + 3


@settings(max_examples=150)
@given(st.data(), st.integers(1, 6))
def test_equation_61_always_holds(data, num_topics):
    sides = []
    for _ in range(2):
        size = data.draw(st.integers(1, 9))
        counts = data.draw(arrays(int, size, elements=st.integers(1, 20)))
        table = data.draw(arrays(int, (size, num_topics), elements=st.integers(0, 5)))
        table[:, 0] += ~table.any(axis=1)
        sides += [counts, *[table / table.sum(axis=1, keepdims=True)] * 2]
    inner, bound, theorem = pair_bounds(*sides)
    assert inner <= bound + 1e-12
    assert theorem == pytest.approx(bound)  # as P̄ is φ̂ here
    scale = np.linalg.norm(unit(sides[0])) * np.linalg.norm(unit(sides[3])) * np.sqrt(num_topics)
    assert bound == pytest.approx(scale * np.linalg.norm(sides[1] @ sides[4].T))


def test_lemma_1_fails_in_both_directions_and_theorem_5_with_it():
    corpus, model = tiny.corpus("en#1: a", "de#1: x"), PLTM(2, alpha=1.0)
    apart = transfer(from_assignments(model, corpus, [0, 1]), [("a", "x")]).iloc[0]
    assert (1 - apart.inner_product, apart.cvl) == pytest.approx((1, 1 / 3))
    together = from_assignments(model, corpus, [0, 0])
    assert transfer(together, [("a", "x")]).lemma_gap[0] == pytest.approx(1 / 3)
    row = document_bounds(together).iloc[0]
    assert row.theorem_5 < row.inner_product <= row.bound


def test_the_kl_of_a_product_can_exceed_the_sum_over_its_levels():
    corpus = tiny.corpus("en#1: a a a", "de#1: x x x", "en#2: b b b", "de#2: y y y")
    result = from_assignments(PLTM(2, alpha=5.0, beta=2.0), corpus, [0] * 6 + [1] * 6)
    row, levels = transfer(result, [("a", "x")]).iloc[0], result.levels([0])
    assert row.document_kl == pytest.approx(kl(levels.document[0], levels.foreign_document[0]))
    assert row.kl_source > row.document_kl + row.word_kl + 0.005


@pytest.mark.parametrize("option", ["largest", "highest_loss"])
def test_the_result_does_not_depend_on_the_pieces(monkeypatch, option):
    result, pairs = fitted("supervised forest")[0], all_pairs("en", "de")
    whole, sizes, levels = transfer(result, pairs, kl=option), [], view.SweepEstimate.levels
    monkeypatch.setattr(indices, "ENTRIES_AT_ONCE", 50)
    monkeypatch.setattr(
        view.SweepEstimate,
        "levels",
        lambda own, tokens: sizes.append(len(tokens)) or levels(own, tokens),
    )
    pd.testing.assert_frame_equal(transfer(result, pairs, kl=option), whole)
    assert max(sizes) <= 2


def test_default_pairs_are_each_topics_top_words():
    result, _ = fitted("ontology")
    table, top = transfer(result, source="de", cardinality=2), result.top_words(2)
    assert list(table.topic) == [0] * 4 + [1] * 4 + [2] * 4
    # A topic that has fewer words in a language is filled up, and its list is not.
    for k, own in table.groupby("topic"):
        sources, targets = (list(own.iloc[:, side].unique()) for side in (1, 2))
        assert list(own.iloc[:, 1:3].itertuples(index=False)) == list(product(sources, targets))
        assert sources[: len(top.de[k])] == top.de[k] and targets[: len(top.en[k])] == top.en[k]
    assert (table.attrs["source"], table.attrs["target"]) == ("de", "en")
    pd.testing.assert_frame_equal(transfer(result, table), table)


def test_the_summary_by_topic_averages_those_pairs():
    result, _ = fitted("linked")
    table, summary = transfer(result, cardinality=2), transfer_by_topic(result, cardinality=2)
    assert summary.source_words.tolist() == result.top_words(2).en.tolist()
    assert summary.bound.tolist() == pytest.approx(table.bound.to_numpy().reshape(3, 4).mean(1))
    german = result.assignments[0, CORPUS.tokens().lang == "de"]
    assert summary.target_share.tolist() == pytest.approx(unit(np.bincount(german, minlength=3)))


def test_pairs_come_in_any_form():
    result, _ = fitted("linked")
    pairs = [("a", "x"), ("a", "y"), ("b", "y"), ("c", "y"), ("c", "z")]
    expected = transfer(result, pairs)
    frame = pd.DataFrame(pairs, columns=["source_word", "target_word"], index=list("vwxyz"))
    for form in (frame, iter(pairs), np.array(pairs), [list(pair) for pair in pairs]):
        pd.testing.assert_frame_equal(transfer(result, form), expected)
    lexicon = DICTIONARY + tiny.lexicon("en:unknown de:x")
    found = transfer(result, lexicon).sort_values(["source_word", "target_word"], ignore_index=True)
    pd.testing.assert_frame_equal(found, expected)
    assert transfer(result, pairs[:1] * 2).cvl.tolist() == pytest.approx([expected.cvl[0]] * 2)


def test_words_go_through_the_pipeline():
    rows = [{"lang": "en", "text": "dog dog dogs"}, {"lang": "de", "text": "Hund Hund Hunde"}]
    result = from_assignments(LDA(2), Corpus(rows), [0] * 6)
    assert transfer(result, [("Dogs", "Hunde")]).iloc[0, :4].tolist() == ["dog", "hund", 3, 3]


def test_each_chain_has_its_own_figures():
    topics = np.random.default_rng(0).integers(3, size=(2, CORPUS.num_tokens))
    both = from_assignments(PLTM(3), CORPUS, topics)
    for chain in (0, 1):
        alone = from_assignments(PLTM(3), CORPUS, topics[chain])
        pd.testing.assert_frame_equal(transfer(both, chain=chain), transfer(alone, chain=0))
    # Without a chain, the posterior's top words are measured in the sweep that numbers its topics.
    pooled = transfer(both, cardinality=2)
    tops = pooled.groupby("topic").source_word.unique().map(list)
    assert tops.tolist() == both.top_words(2).en.tolist()
    pd.testing.assert_frame_equal(pooled, transfer(both, pooled, chain=both.reference_chain))


def test_one_topic_loses_nothing():
    table = transfer(from_assignments(PLTM(1), CORPUS, np.zeros(CORPUS.num_tokens, int)))
    assert (table[["cvl", "kl_source", "crosslingual_entropy", "monolingual_entropy"]] == 0).all(
        axis=None
    )


def test_words_without_tokens_give_no_nan():
    counts = {"en": [[2, 0, 1]], "de": [[0, 3]]}
    corpus = Corpus.from_counts(counts, {"en": ["a", "unused", "b"], "de": ["leer", "x"]})
    result = from_assignments(LDA(2), corpus, [0, 0, 1, 0, 1, 1])
    assert set(transfer(result).source_word) == {"a", "b"}
    assert transfer(result).bound.notna().all()
    with pytest.raises(CrosstopicError, match="'unused' is not among"):
        transfer(result, [("unused", "x")])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pairs": [("a", "x"), ("a", "new")]}, "pair 1: 'new' is not among the corpus's 'de'"),
        ({"pairs": [("x", "a")]}, r"Pairs are \(en, de\)"),
        ({"pairs": ("a", "x")}, r"pair 0 must be \(source word, target word\)"),
        ({"pairs": [("a", None)]}, "pair 0 must be"),
        ({"pairs": []}, "pairs is empty"),
        ({"pairs": "pairs.txt"}, "read_lexicon"),
        ({"pairs": pd.DataFrame({"en": ["a"], "de": ["x"]})}, "source_word and target_word"),
        ({"pairs": tiny.lexicon("en:new de:neu")}, "shares no en-de word pair"),
        ({"source": "fr"}, "no language 'fr'; it has en, de, es"),
        ({"source": "de", "target": "DE"}, "must differ"),
        ({"cardinality": 0}, "cardinality"),
        ({"delta": 1.0}, "delta"),
        ({"delta": float("nan")}, "delta"),
        ({"kl": "mean"}, "highest_loss"),
        ({"chain": 1}, "no chain 1"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(CrosstopicError, match=message):
        transfer(fitted("linked")[0], **options)


def test_one_language_is_refused():
    result = from_assignments(LDA(2), tiny.corpus("en: a b"), [0, 1])
    for measure in (transfer, transfer_by_topic, document_bounds, cvl_monitor()):
        with pytest.raises(CrosstopicError, match="needs two languages, but there is only 'en'"):
            measure(result)
