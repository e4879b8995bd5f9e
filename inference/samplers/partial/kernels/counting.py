"""Count a shard's tokens by path and topic."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from crosstopic.inference.kernels.compiling import Array, inlined, kernel
from crosstopic.inference.kernels.vectors import WIDE, load, nonzero_lanes
from crosstopic.inference.samplers.partial.kernels.arrays import (
    PathCounts,
    Shard,
    State,
    Tree,
    span,
)


@kernel
def add_frequencies(words: Array, frequencies: Array) -> None:
    """Count the tokens of each word, without the wide copy of them that NumPy would make."""
    for word in words:
        frequencies[word] += 1


@inlined
def _first_from(words: Array, first: int, stop: int, word: int) -> int:
    """Return the first of a document's sorted tokens that is not of an earlier word."""
    if words[first] >= word:
        return first
    if words[stop - 1] < word:
        return stop
    while stop - first > 1:
        middle = (first + stop) >> 1
        first, stop = (middle, stop) if words[middle] < word else (first, middle)
    return stop


@inlined
def count_words(
    tree: Tree, shard: Shard, state: State, counts: PathCounts, first_word: int, stop_word: int
) -> None:
    """Count the tokens of some words. Those lie together in each document."""
    table, paths = state.path_counts, range(tree.word_paths[first_word], tree.word_paths[stop_word])
    for path in paths:
        for topic in range(table.shape[1]):
            table[path, topic] = 0
    for document in range(len(shard.document_languages)):
        first, stop = span(shard.document_tokens, document)
        low = _first_from(shard.words, first, stop, first_word)
        high = _first_from(shard.words, first, stop, stop_word)
        for token in range(np.uint64(low), np.uint64(high)):
            row = state.paths[token] if len(state.paths) else shard.words[token]
            table[row, state.topics[token]] += 1
    for path in paths:
        slot = counts.starts[path]
        for block in range(0, table.shape[1], WIDE):
            lanes = nonzero_lanes(load(table, (path, block), WIDE))
            while lanes:
                topic, lanes = block + trailing_zeros(lanes), lanes & (lanes - 1)
                counts.topics[slot], counts.counts[slot] = topic, table[path, topic]
                table[path, topic] = 0
                slot += 1
        counts.stops[path] = slot
