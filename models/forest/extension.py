"""Add a corpus's new words to a forest, without the lexicon that it was built from."""

import itertools
from collections import defaultdict
from dataclasses import replace

import numpy as np

from crosstopic.corpus import Corpus
from crosstopic.corpus.internal import StandIns
from crosstopic.models.forest.builder import _Builder
from crosstopic.models.forest.concepts import Concepts
from crosstopic.models.forest.induction import identical_words
from crosstopic.models.forest.options import ForestOptions
from crosstopic.models.forest.paths import Forest
from crosstopic.models.tokens import Indices, runs, word_languages, word_offsets


def extended_forest(forest: Forest, corpus: Corpus, numbers: Indices) -> Forest:
    """Return a forest over more words of the same languages, given its words' new ``numbers``.

    A new word shares a concept with a word that is spelled alike, or else with its commonest
    translation, as far as the forest's substitutes know one. The others are in no concept.
    """
    offsets, known = word_offsets(corpus), forest.substitutes or StandIns(False, {})
    languages = word_languages(offsets).tolist()
    new = set(range(offsets[-1])).difference(numbers.tolist())
    twins = identical_words(corpus) if known.by_spelling else []
    found = [words for words in twins if new.intersection(words)]
    new.difference_update(*found)
    translations = {}
    for lang, table in known.translations.items():
        translations[lang] = own = {term: int(numbers[word]) for term, word in table.items()}
        start = int(offsets[corpus.languages.index(lang)])
        terms = enumerate(corpus._vocabularies[lang].terms, start)
        found += [(word, own.pop(term)) for word, term in terms if word in new and term in own]

    substitutes = forest.substitutes and replace(known, translations=translations)
    concepts = Concepts(
        dict(enumerate(found)), dict.fromkeys(range(len(found)), ()), languages, {}, known
    )
    builder = _Builder(concepts, forest.num_nodes, [1] * len(languages))
    edges = forest.edge_nodes, forest.edge_weights, forest.edge_depths, forest.edge_emits
    builder.edges += zip(*(each.tolist() for each in edges), strict=True)
    steps, bounds = forest.step_edges.tolist(), itertools.pairwise(forest.path_steps.tolist())
    for word, (first, stop) in zip(numbers[forest.path_words].tolist(), bounds, strict=True):
        builder.paths[word].append(tuple(steps[first:stop]))
    groups = defaultdict(list)
    for concept, words in enumerate(found):
        groups[concepts.languages_of(words)].append(concept)
    for own_languages, members in sorted(groups.items()):
        builder.add_group(own_languages, members)
    builder.add_other_words(every_word=False)
    record = dict(forest.record)
    if found and "concepts" in record:
        record["concepts"] += f", {len(found):,} for new words"
    grown, size = builder.finish(corpus, ForestOptions()), forest.num_concepts + len(found)
    if forest.fixed_emission is not None:
        factors = np.ones(len(grown.path_words))
        factors[runs(grown.word_paths[numbers], np.diff(forest.word_paths))] = forest.fixed_emission
        grown = replace(grown, fixed_emission=factors).with_fixed_emission()
    if forest.background is not None:  # which takes no new words
        background = np.zeros(offsets[-1])
        background[numbers] = forest.background
        grown = replace(grown, background=background)
    return replace(grown, num_concepts=size, record=record, substitutes=substitutes)
