"""Grow a Dirichlet forest from a lexicon's concepts."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from graphlib import TopologicalSorter
from typing import Any

import numpy as np

from crosstopic.corpus import Corpus, CrosstopicError, Lexicon
from crosstopic.corpus.internal import takes
from crosstopic.models.forest.concepts import Concepts, select_concepts
from crosstopic.models.forest.options import (
    ForestOptions,
    describe,
    forest_options,
)
from crosstopic.models.forest.paths import Forest
from crosstopic.models.tokens import offsets_of, word_frequencies, word_offsets

Path = tuple[int, ...]

_NO_LEXICON = Lexicon.from_concepts([])


@takes(ForestOptions)
def build_forest(lexicon: Lexicon | None, corpus: Corpus, **given: Any) -> Forest:
    """Build the forest that ties a corpus's words together through a dictionary or an ontology.

    A language's private root chooses between the words in no concept and the concepts, which are
    grouped by their set of languages. Each group has a shared node, or a shared hierarchy, that
    picks a concept. Under the concept, a private node picks the word.

    Other Parameters
    ----------------
    {options}
    """
    options = forest_options(given)
    if lexicon is not None or not options.induce:
        check_lexicon(lexicon, "a forest")
    concepts = select_concepts(lexicon or _NO_LEXICON, corpus, options)
    groups: dict[tuple[int, ...], list[int]] = defaultdict(list)
    for concept, words in concepts.words.items():
        groups[concepts.languages_of(words)].append(concept)
    # Plus one, since a vocabulary that came with counts may hold words that never occur.
    counts = 1 + word_frequencies(corpus) * bool(options.emission_by_frequency)
    builder = _Builder(concepts, len(corpus.languages), counts.tolist())
    for languages, members in sorted(groups.items()):
        builder.add_group(languages, members)
    builder.add_other_words(every_word=bool(options.private_paths))
    return builder.finish(corpus, options)


def check_lexicon(lexicon: object, user: str) -> None:
    """Refuse anything but a lexicon, in the name of what needs one."""
    if not isinstance(lexicon, Lexicon):
        given = repr(lexicon) if isinstance(lexicon, str | None) else type(lexicon).__name__
        raise CrosstopicError(f"{user} needs a lexicon from read_lexicon, not {given}")


class _Builder:
    """Collects nodes, edges and paths. A concept with several routes from the top is unfolded."""

    def __init__(self, concepts: Concepts, first_node: int, counts: list[int]) -> None:
        self.concepts, self.counts = concepts, counts
        self.nodes = itertools.count(first_node)
        self.edges: list[tuple[int, float, int, bool]] = []
        self.paths: list[list[Path]] = [[] for _ in concepts.word_languages]

    def edge(self, node: int, weight: float = 1, depth: int = 0, emits: bool = False) -> int:
        self.edges.append((node, weight, depth, emits))
        return len(self.edges) - 1

    def add_group(self, languages: tuple[int, ...], members: list[int]) -> None:
        trunks = {language: self.edge(language, len(members)) for language in languages}
        for concept, route in self.routes(set(members)):
            for language, trunk in trunks.items():
                words = [
                    word
                    for word in self.concepts.words[concept]
                    if self.concepts.word_languages[word] == language
                ]
                if len(words) == 1:
                    self.paths[words[0]].append((trunk, *route))
                    continue
                node = next(self.nodes)
                mean = sum(self.counts[word] for word in words) / len(words)
                for word in words:
                    emission = self.edge(node, self.counts[word] / mean, emits=True)
                    self.paths[word].append((trunk, *route, emission))

    def routes(self, members: set[int]) -> Iterator[tuple[int, Path]]:
        """Build one group's shared nodes, and yield each way down to each of its concepts."""
        children, below, top = _pruned_hierarchy(self.concepts.parents, members)
        hub = next(self.nodes)
        pending: list[tuple[int, int, Path]] = [(hub, concept, ()) for concept in top]
        while pending:
            node, concept, route = pending.pop()
            while concept not in members and len(children[concept]) == 1:
                concept = children[concept][0]  # a node with one edge would choose nothing
            route = (*route, self.edge(node, below[concept], depth=len(route)))
            if not children[concept]:
                yield concept, route
                continue
            node = next(self.nodes)
            if concept in members:
                yield concept, (*route, self.edge(node, depth=len(route)))  # the walk stops here
            pending.extend((node, child, route) for child in children[concept])

    def add_other_words(self, *, every_word: bool) -> None:
        others: dict[int, list[int]] = defaultdict(list)
        for word, paths in enumerate(self.paths):
            if every_word or not paths:
                others[self.concepts.word_languages[word]].append(word)
        for language, words in others.items():
            trunk, node = self.edge(language, len(words)), next(self.nodes)
            for word in words:
                self.paths[word].append((trunk, self.edge(node)))

    def finish(self, corpus: Corpus, options: ForestOptions) -> Forest:
        nodes, weights, depths, emits = (np.array(each) for each in zip(*self.edges, strict=True))
        order = np.argsort(nodes, kind="stable")
        paths = list(itertools.chain.from_iterable(self.paths))
        steps = np.fromiter(itertools.chain.from_iterable(paths), np.int64)
        origins = (f"{size:,} from {origin}" for origin, size in self.concepts.origins.items())
        return Forest(
            corpus.languages,
            word_offsets(corpus),
            edge_nodes=nodes[order],
            edge_weights=weights[order].astype(np.float64),
            edge_depths=depths[order],
            edge_emits=emits[order],
            word_paths=offsets_of([len(own) for own in self.paths]),
            path_steps=offsets_of([len(path) for path in paths]),
            step_edges=np.argsort(order)[steps],
            num_concepts=len(self.concepts.words),
            record={"concepts": ", ".join(origins), "forest options": describe(options)},
            substitutes=self.concepts.substitutes,
        )


def _pruned_hierarchy(
    parents: dict[int, tuple[int, ...]], members: set[int]
) -> tuple[dict[int, list[int]], dict[int, int], list[int]]:
    """Keep the members and their ancestors: children, members at or below each, and the top."""
    children: dict[int, list[int]] = {}
    pending = sorted(members)
    while pending:
        concept = pending.pop()
        if concept not in children:
            children[concept] = []
            pending.extend(parents[concept])
    for concept in sorted(children):
        for parent in parents[concept]:
            children[parent].append(concept)
    below: dict[int, int] = {}
    for concept in TopologicalSorter(children).static_order():
        below[concept] = (concept in members) + sum(below[child] for child in children[concept])
    return children, below, [concept for concept in sorted(children) if not parents[concept]]
