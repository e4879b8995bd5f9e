import dataclasses
import graphlib
import itertools
import pickle
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crosstopic.corpus import Corpus, CrosstopicError, CrosstopicWarning, Lexicon

CONCEPTS = [
    {"en": ["dog", "dogs"], "de": ["Hund", "Köter"]},
    {},
    {"en": ["cat", "the", "tom cat"], "de": ["Katze"]},
    {"en": ["unicorn"], "de": ["Hund"]},
]
PETS = Lexicon.from_concepts(CONCEPTS)
TREE = Lexicon(CONCEPTS, [[1], [], [1], [0, 2]])
LETTERS = Corpus([{"lang": lang, "tokens": list("abcd")} for lang in ("en", "de")])

letters = st.lists(st.sampled_from("abcdx"), max_size=4)
concept_lists = st.lists(st.fixed_dictionaries({"en": letters, "de": letters}), max_size=5)


@pytest.fixture(scope="module")
def corpus():
    texts = {"en": "The dogs chase the cat", "de": "Hunde und Köter jagen Katzen"}
    return Corpus([{"lang": lang, "text": text} for lang, text in texts.items()])


def held_pairs(concept):
    return set(itertools.product(concept.get("en", ()), concept.get("de", ())))


def test_a_lexicon_shows_its_concepts():
    assert (len(PETS), PETS.languages, PETS.is_ontology) == (4, ("en", "de"), False)
    assert PETS.concepts[0] == {"en": ("dog", "dogs"), "de": ("Hund", "Köter")}
    assert PETS.concepts[1:2] == [{}]
    assert PETS.concepts[-1]["en"] == ("unicorn",)
    assert PETS.parents == ((),) * 4
    assert TREE.parents == ((1,), (), (1,), (0, 2))
    assert repr(TREE) == "<Lexicon: ontology of 4 concepts; en, de>"


def test_translations_prefer_the_word_as_written():
    lexicon = Lexicon.from_concepts([{"DE": "essen", "eng": "eat"}, {"de": "Essen", "en": "meal"}])
    assert lexicon.translations("essen", "de", "en") == {"eat"}
    assert lexicon.translations("ESSEN", "German", "en-US") == {"eat", "meal"}
    assert lexicon.translations("trinken", "de", "en") == set()
    assert PETS.translations("Ko\u0308ter", "de", "en") == {"dog", "dogs"}
    with pytest.raises(CrosstopicError, match="no words in 'fr'; it has de, en"):
        lexicon.translations("essen", "de", "fr")


def test_a_lexicon_is_immutable_and_equal_only_to_itself():
    copy = pickle.loads(pickle.dumps(TREE))
    assert copy.fingerprint == TREE.fingerprint
    assert len({copy, TREE}) == 2
    with pytest.raises(dataclasses.FrozenInstanceError):
        TREE.parents = ()


def test_the_fingerprint_follows_the_content_alone():
    reordered = [{lang: words[::-1] for lang, words in reversed(c.items())} for c in CONCEPTS]
    assert Lexicon.from_concepts(reordered).fingerprint == PETS.fingerprint
    assert TREE.without_hierarchy().fingerprint == PETS.fingerprint != TREE.fingerprint
    assert Lexicon.from_concepts(CONCEPTS[::-1]).fingerprint != PETS.fingerprint


def test_adding_keeps_both_hierarchies():
    both = TREE + TREE
    assert list(both.concepts) == 2 * list(TREE.concepts)
    assert both.parents[4:] == ((5,), (), (5,), (4, 6))


@pytest.mark.parametrize(
    ("concepts", "parents", "cause"),
    [
        ("en-de.txt", None, "read_lexicon"),
        ({"dog": "Hund"}, None, "list of mappings"),
        ([("dog", "Hund")], None, "concept 0 must map"),
        ([{"en": [1]}], None, "must be strings"),
        ([{}], [[], []], "parents for 2"),
        ([{}, {}], [1, 0], "list of positions"),
    ],
)
def test_bad_concepts_are_refused(concepts, parents, cause):
    with pytest.raises(CrosstopicError, match=cause):
        Lexicon.from_concepts(concepts, parents)


def test_a_long_cycle_loses_one_link():
    size = 5000
    with pytest.warns(CrosstopicWarning, match="closes a cycle: 1"):
        ring = Lexicon.from_concepts([{}] * size, [[(i + 1) % size] for i in range(size)])
    assert sum(map(len, ring.parents)) == size - 1


@given(st.lists(st.lists(st.integers(-1, 7), max_size=4), max_size=7))
def test_only_links_that_dangle_or_close_a_cycle_are_dropped(parents):
    with warnings.catch_warnings(action="ignore"):
        kept = Lexicon.from_concepts([{}] * len(parents), parents).parents
    ancestors = {}
    for node in graphlib.TopologicalSorter(dict(enumerate(kept))).static_order():
        ancestors[node] = {node}.union(*(ancestors[parent] for parent in kept[node]))
    for child, given_parents in enumerate(parents):
        valid = set(given_parents) & ancestors.keys()
        assert set(kept[child]) <= valid
        assert all(child in ancestors[parent] for parent in valid - set(kept[child]))


def test_words_go_through_the_corpus_pipeline(corpus):
    english, german = corpus.vocabulary["en"], corpus.vocabulary["de"]
    concepts, words = PETS.memberships(corpus, "en")
    assert (concepts.tolist(), [english[word] for word in words]) == ([0, 2], ["dogs", "cat"])
    pairs = {(english[s], german[t].lower()) for s, t in PETS.word_pairs(corpus, "en", "de")}
    assert pairs == {("dogs", "hunde"), ("dogs", "köter"), ("cat", "katzen")}


def test_a_lexicon_that_does_not_fit_the_corpus_is_refused(corpus):
    with pytest.raises(CrosstopicError, match="shares no en-de word pair"):
        Lexicon.from_concepts([{"de": "cat", "en": "Katze"}]).word_pairs(corpus, "en", "de")
    french = Lexicon.from_concepts([{"en": "cat", "fr": "chat"}])
    assert [len(part) for part in french.memberships(corpus, "de")] == [0, 0]
    with pytest.raises(CrosstopicError, match="no words in 'de'"):
        french.word_pairs(corpus, "en", "de")
    with pytest.raises(CrosstopicError, match="fr"):
        french.word_pairs(corpus, "en", "fr")


def test_select_keeps_an_ontologys_nodes():
    mask = np.array([False, True, True, False])
    assert list(PETS.select(mask).concepts) == PETS.concepts[1:3]
    assert list(TREE.select(mask).concepts) == [{}, {}, TREE.concepts[2], {}]
    assert TREE.select(mask).parents == TREE.parents
    assert PETS.select([False] * 4).translations("dog", "en", "de") == set()
    with pytest.raises(CrosstopicError, match="True or False"):
        PETS.select([0, 1, 2, 3])


def test_withholding_a_pair_spares_the_others(corpus):
    pair = [[corpus.lookup_terms("en", ["dog"])[0], corpus.lookup_terms("de", ["Hund"])[0]]]
    rest = TREE.without_pairs(corpus, "en", "de", pair)
    assert rest.concepts[0] == {"en": ("dog", "dogs"), "de": ("Köter",)}
    assert (rest.concepts[1:], rest.parents) == (TREE.concepts[1:], TREE.parents)
    assert TREE.without_pairs(corpus, "en", "de", []).fingerprint == TREE.fingerprint
    with pytest.raises(CrosstopicError, match="word ids"):
        TREE.without_pairs(corpus, "en", "de", [("dog", "Hund")])


@settings(max_examples=60)
@given(concept_lists, st.sets(st.tuples(st.sampled_from("abcd"), st.sampled_from("abcd"))))
def test_pairs_and_withholding_match_enumeration(concepts, banned):
    def ids(pairs):
        english, german = list(LETTERS.vocabulary["en"]), list(LETTERS.vocabulary["de"])
        return sorted([english.index(s), german.index(t)] for s, t in pairs if "x" not in (s, t))

    lexicon = Lexicon.from_concepts([{"en": "a", "de": "a"}, *concepts])
    expected = set().union(*map(held_pairs, lexicon.concepts))
    assert lexicon.word_pairs(LETTERS, "en", "de").tolist() == ids(expected)
    rest = lexicon.without_pairs(LETTERS, "en", "de", ids(banned))
    for before, after in zip(lexicon.concepts, rest.concepts, strict=True):
        assert not held_pairs(after) & banned
        for lang, words in before.items():
            for word in set(words) - set(after.get(lang, ())):
                assert held_pairs({**after, lang: [word]}) & banned


def test_added_dictionaries_say_that_they_are_not_chained():
    lexicon = Lexicon.from_concepts([{"en": "dog", "de": "hund"}, {"en": "dog", "es": "perro"}])
    corpus = Corpus([{"lang": "de", "text": "Hund"}, {"lang": "es", "text": "perro"}])
    with pytest.raises(CrosstopicError, match=r"joins de to es.*not chained"):
        lexicon.word_pairs(corpus, "de", "es")


def test_dictionaries_join_through_their_common_language_where_that_is_needed():
    german = Lexicon([{"en": ["dog", "hound"], "de": "Hund"}, {"en": "dog", "de": "Köter"}])
    lexicon = german + Lexicon([{"en": "dog", "es": "perro"}, {"de": "Tag", "fr": "jour"}])
    assert lexicon._for_languages(["en", "de"]) is lexicon
    joined = lexicon._for_languages(["de", "es"])
    assert joined.translations("perro", "es", "de") == {"Hund", "Köter"}
    assert joined.translations("hound", "en", "de") == {"Hund"}
    assert joined.translations("Tag", "de", "fr") == {"jour"}
