"""Cut a lexicon to a corpus: which concepts remain, and which words each of them holds."""

import itertools
from collections import defaultdict
from dataclasses import dataclass
from graphlib import TopologicalSorter

import numpy as np

from crosstopic.corpus import Corpus, CrosstopicError, Lexicon
from crosstopic.corpus.internal import require_shared_concept
from crosstopic.models.tokens import word_frequencies, word_offsets

Words = tuple[int, ...]
"""Ascending words, numbered through all languages."""


@dataclass(frozen=True)
class Concepts:
    """The concepts that have words in two or more languages, and the hierarchy above them."""

    words: dict[int, Words]
    parents: dict[int, tuple[int, ...]]  # of those concepts and all their ancestors
    word_languages: list[int]

    def languages_of(self, words: Words) -> tuple[int, ...]:
        """Return the languages that some words are in."""
        return tuple(sorted({self.word_languages[word] for word in words}))


def select_concepts(
    lexicon: Lexicon, corpus: Corpus, *, identical_strings: bool, max_paths: int
) -> Concepts:
    """Return a lexicon's concepts within a corpus, with at most ``max_paths`` for any word."""
    offsets = word_offsets(corpus)
    languages = np.repeat(np.arange(len(corpus.languages)), np.diff(offsets)).tolist()
    words = _multilingual(_lexicon_words(lexicon, corpus), languages)
    if len(lexicon) and not words:
        require_shared_concept(lexicon, _common_languages(lexicon, corpus))
        raise CrosstopicError(
            "the lexicon shares no word with the corpus: none of its concepts has words of the "
            "corpus in two languages; check the order of its languages, and for documents given "
            "as tokens, that both spell words alike"
        )
    parents = _ancestry(lexicon, list(words))
    if identical_strings:
        for position, same in enumerate(_identical_words(corpus), start=len(lexicon)):
            words[position], parents[position] = same, ()
    routes = _count_routes(parents, ceiling=max_paths + 1)
    words = _merged(words, routes)
    words = _capped(words, routes, languages, word_frequencies(corpus).tolist(), max_paths)
    return Concepts(_merged(_multilingual(words, languages), routes), parents, languages)


def _common_languages(lexicon: Lexicon, corpus: Corpus) -> list[str]:
    return [lang for lang in corpus.languages if lang in lexicon.languages]


def _lexicon_words(lexicon: Lexicon, corpus: Corpus) -> dict[int, Words]:
    common = _common_languages(lexicon, corpus)
    if len(lexicon) and len(common) < 2:
        raise CrosstopicError(
            f"the lexicon is for {', '.join(lexicon.languages)} and the corpus is in "
            f"{', '.join(corpus.languages)}, but they need two languages in common"
        )
    words: dict[int, list[int]] = defaultdict(list)
    for lang, offset in zip(corpus.languages, word_offsets(corpus), strict=False):
        if lang in common:
            concepts, ids = lexicon.memberships(corpus, lang)
            for concept, word in zip(concepts.tolist(), (ids + offset).tolist(), strict=True):
                words[concept].append(word)
    return {concept: tuple(sorted(words[concept])) for concept in sorted(words)}


def _identical_words(corpus: Corpus) -> list[Words]:
    """Return the words that are spelled alike in several languages, such as names."""
    by_spelling: dict[str, list[int]] = defaultdict(list)
    spellings = itertools.chain.from_iterable(corpus.vocabulary[lang] for lang in corpus.languages)
    for word, spelling in enumerate(spellings):
        by_spelling[spelling].append(word)
    return [tuple(words) for words in by_spelling.values() if len(words) > 1]


def _multilingual(words: dict[int, Words], languages: list[int]) -> dict[int, Words]:
    return {
        concept: own
        for concept, own in words.items()
        if own and languages[own[0]] != languages[own[-1]]
    }


def _ancestry(lexicon: Lexicon, concepts: list[int]) -> dict[int, tuple[int, ...]]:
    parents: dict[int, tuple[int, ...]] = {}
    while concepts:
        concept = concepts.pop()
        if concept not in parents:
            parents[concept] = tuple(lexicon.parents[concept])
            concepts.extend(parents[concept])
    return parents


def _count_routes(parents: dict[int, tuple[int, ...]], ceiling: int) -> dict[int, int]:
    """Count the ways from the top to each concept; they can grow exponentially, hence a ceiling."""
    routes: dict[int, int] = {}
    for concept in TopologicalSorter(parents).static_order():
        routes[concept] = min(ceiling, sum(routes[parent] for parent in parents[concept]) or 1)
    return routes


def _merged(words: dict[int, Words], routes: dict[int, int]) -> dict[int, Words]:
    """Of the concepts with equal words, keep the first that has the fewest routes."""
    kept: dict[Words, int] = {}
    for concept in sorted(words, key=lambda concept: routes[concept]):
        kept.setdefault(words[concept], concept)
    return {concept: words[concept] for concept in sorted(kept.values())}


def _capped(
    words: dict[int, Words],
    routes: dict[int, int],
    languages: list[int],
    frequencies: list[int],
    max_paths: int,
) -> dict[int, Words]:
    """Drop memberships until no word has too many paths; those with common translations stay."""
    memberships: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for concept, own in words.items():
        by_language: dict[int, int] = defaultdict(int)
        for word in own:
            by_language[languages[word]] += frequencies[word]
        for word in own:
            translations = sum(by_language.values()) - by_language[languages[word]]
            memberships[word].append((-translations, concept))
    kept: dict[int, list[int]] = {concept: [] for concept in words}
    for word in sorted(memberships):
        room = max_paths
        for _, concept in sorted(memberships[word]):
            if routes[concept] <= room:
                room -= routes[concept]
                kept[concept].append(word)
    return {concept: tuple(own) for concept, own in kept.items()}
