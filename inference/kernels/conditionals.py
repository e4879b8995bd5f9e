"""The conditionals in double precision, for analysis.

``smoothed[positions[row], topic]`` is a row's count plus its prior, for the rows that are needed.
"""

from typing import NamedTuple

from crosstopic.inference.kernels.compiling import Array, kernel


class Steps(NamedTuple):
    """The steps of every word's paths."""

    word_paths: Array  # (word + 1,) offsets
    path_steps: Array  # (path + 1,) offsets
    edges: Array  # (step,) rows
    nodes: Array  # (step,) rows


@kernel
def word_factors(
    steps: Steps, words: Array, positions: Array, smoothed: Array, scratch: Array, factors: Array
) -> None:
    """Add to the (word, topic) ``factors`` the sum over paths of the product along each."""
    for row, word in enumerate(words):
        for path in range(steps.word_paths[word], steps.word_paths[word + 1]):
            for topic in range(len(scratch)):
                scratch[topic] = 1.0
            for step in range(steps.path_steps[path], steps.path_steps[path + 1]):
                edge, node = positions[steps.edges[step]], positions[steps.nodes[step]]
                for topic in range(len(scratch)):
                    scratch[topic] *= smoothed[edge, topic] / smoothed[node, topic]
            for topic in range(len(scratch)):
                factors[row, topic] += scratch[topic]


@kernel
def own_word_factors(
    steps: Steps,
    words: Array,
    paths: Array,
    topics: Array,
    positions: Array,
    smoothed: Array,
    factors: Array,
) -> None:
    """Add to the (token,) ``factors`` the word factor of each token's own topic, without it."""
    for token, word in enumerate(words):
        topic, own_first = topics[token], int(steps.path_steps[paths[token]])
        own_stop = steps.path_steps[paths[token] + 1]
        for path in range(steps.word_paths[word], steps.word_paths[word + 1]):
            product, own = 1.0, own_first
            # Two paths of a tree share a beginning, and nothing after it.
            for step in range(steps.path_steps[path], steps.path_steps[path + 1]):
                edge, node = steps.edges[step], steps.nodes[step]
                on_edge = own < own_stop and steps.edges[own] == edge
                in_node = own < own_stop and steps.nodes[own] == node
                product *= smoothed[positions[edge], topic] - on_edge
                product /= smoothed[positions[node], topic] - in_node
                own += 1
            factors[token] += product


@kernel
def add_conditionals(
    document_table: Array,
    documents: Array,
    word_table: Array,
    words: Array,
    topics: Array,
    own_weights: Array,
    sums: Array,
) -> None:
    """Add each token's normalised conditional to its word's row of ``sums``.

    A token weighs the product of its rows of the two tables, except in its own topic. So a run of
    one word in one document needs only one pass over the topics.
    """
    token = 0
    while token < len(topics):
        document, word, whole, scale = documents[token], words[token], 0.0, 0.0
        for topic in range(sums.shape[1]):
            whole += document_table[document, topic] * word_table[word, topic]
        while token < len(topics) and documents[token] == document and words[token] == word:
            own = topics[token]
            change = own_weights[token] - document_table[document, own] * word_table[word, own]
            sums[word, own] += change / (whole + change)
            scale, token = scale + 1 / (whole + change), token + 1
        for topic in range(sums.shape[1]):
            sums[word, topic] += document_table[document, topic] * word_table[word, topic] * scale
