"""Cut a lexicon to a corpus: which concepts remain, and which words each of them holds."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from graphlib import TopologicalSorter

import numpy as np
import pandas as pd

from crosstopic.corpus import Corpus, CrosstopicError, Encoder, Lexicon
from crosstopic.corpus.internal import StandIns, require_shared_concept, warn, without_folders
from crosstopic.models.forest.induction import Words, identical_words, linked_words, nearest_words
from crosstopic.models.forest.options import ForestOptions, induction_sources
from crosstopic.models.tokens import word_frequencies, word_languages, word_offsets

_WHY_NONE = {
    "spelling": "no word is spelled alike in two languages",
    "links": "that takes words which occur together in three or more links, and seldom apart",
    "encoder": "no words of different languages are near each other; are the vectors aligned?",
}


@dataclass(frozen=True)
class Concepts:
    """The concepts that have words in two or more languages, and the hierarchy above them."""

    words: dict[int, Words]
    parents: dict[int, tuple[int, ...]]  # of those concepts and all their ancestors
    word_languages: list[int]
    origins: dict[str, int]  # how many concepts came from where
    substitutes: StandIns

    def languages_of(self, words: Words) -> tuple[int, ...]:
        """Return the languages that some words are in."""
        return tuple(sorted({self.word_languages[word] for word in words}))


def select_concepts(lexicon: Lexicon, corpus: Corpus, options: ForestOptions) -> Concepts:
    """Return a corpus's concepts, from a lexicon and further origins, within ``max_paths``."""
    lexicon, offsets = lexicon._for_languages(corpus.languages), word_offsets(corpus)
    languages = word_languages(offsets).tolist()
    common = _common_languages(lexicon, corpus)
    if len(lexicon) and len(common) < 2:
        raise CrosstopicError(
            f"the lexicon is for {', '.join(lexicon.languages)} and the corpus is in "
            f"{', '.join(corpus.languages)}, but they need two languages in common"
        )
    matched = _lexicon_words(lexicon, corpus, options)
    words = _multilingual(matched, languages)
    if len(lexicon) and not words:
        require_shared_concept(lexicon, common)
        raise CrosstopicError(
            "the lexicon shares no word with the corpus: none of its concepts has words of the "
            "corpus in two languages; check the order of its languages, and for documents given "
            "as tokens, that both spell words alike"
        )
    parents, origins = _ancestry(lexicon, list(words)), dict.fromkeys(words, "the lexicon")
    position = len(lexicon)
    for origin, found in _further_concepts(lexicon, corpus, options).items():
        for own in found:
            words[position], parents[position], origins[position] = own, (), origin
            position += 1
    routes = _count_routes(parents, ceiling=options.max_paths + 1)
    words = _merged(_multilingual(words, languages), routes)
    words = _capped(words, routes, languages, word_frequencies(corpus).tolist(), options.max_paths)
    words = _merged(_multilingual(words, languages), routes)
    sizes = Counter(origins[concept] for concept in words)
    substitutes = StandIns.of(lexicon, corpus, _listed(matched, corpus), options.identical_strings)
    return Concepts(words, parents, languages, sizes, substitutes)


def _listed(words: dict[int, Words], corpus: Corpus) -> pd.DataFrame:
    """Return a row for each word of each concept, with its language and its count."""
    rows = [(concept, word) for concept, own in words.items() for word in own]
    concepts, ids = np.array(rows, np.int64).reshape(-1, 2).T
    langs = np.repeat(corpus.languages, np.diff(word_offsets(corpus)))[ids]
    counts = word_frequencies(corpus)[ids]
    return pd.DataFrame({"concept": concepts, "lang": langs, "word": ids, "count": counts})


def _further_concepts(
    lexicon: Lexicon, corpus: Corpus, options: ForestOptions
) -> dict[str, list[Words]]:
    """Return the concepts that the options add to the lexicon's own, by their origin."""
    found = {}
    if options.identical_strings:
        found["spelling"] = identical_words(corpus)
    if options.match_phrases:
        found["phrases"] = list(_lexicon_words(lexicon.phrases, corpus, options).values())
    failures = []
    for source in induction_sources(options.induce):
        if isinstance(source, Encoder):
            kind, origin = "encoder", f"the encoder {without_folders(source.name)}"
            origin += f" at revision {source.revision}" if source.revision else ""
            found[origin] = nearest_words(corpus, source)
        else:
            kind = origin = source
            found[origin] = linked_words(corpus) if source == "links" else found["spelling"]
        if not found[origin]:
            failures.append(f"no word pair can be induced from {origin}: {_WHY_NONE[kind]}")
    if failures and not len(lexicon) and not any(found.values()):
        raise CrosstopicError(failures[0])
    for failure in failures:
        warn(failure)
    return found


def _common_languages(lexicon: Lexicon, corpus: Corpus) -> list[str]:
    return [lang for lang in corpus.languages if lang in lexicon.languages]


def _lexicon_words(lexicon: Lexicon, corpus: Corpus, options: ForestOptions) -> dict[int, Words]:
    words: dict[int, list[int]] = defaultdict(list)
    for lang, offset in zip(corpus.languages, word_offsets(corpus), strict=False):
        concepts, ids = lexicon.memberships(corpus, lang, match_stems=options.match_stems)
        for concept, word in zip(concepts.tolist(), (ids + offset).tolist(), strict=True):
            words[concept].append(word)
    return {concept: tuple(sorted(words[concept])) for concept in sorted(words)}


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
