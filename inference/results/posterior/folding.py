"""Infer documents' topics against a fixed table of word probabilities."""

from typing import NamedTuple

import numpy as np

from crosstopic.inference.kernels.compiling import Array, inlined, kernel
from crosstopic.inference.kernels.draws import pick, scramble, uniform
from crosstopic.inference.kernels.vectors import WIDE, floats, load, store, total, zeros
from crosstopic.inference.samplers.collapsed.kernels.scratch import aligned
from crosstopic.inference.samplers.spreading import spread
from crosstopic.inference.structure.schedule import Text

_NONE = -1  # the topic of a token that has not been placed


class Scratch(NamedTuple):
    """What is known about the open group."""

    generator: Array  # (1,)
    topics: Array  # (token,)
    counts: Array  # (padded topic,)
    weights: Array  # (1, padded topic)
    chances: Array  # (padded topic,) the sum of the open document's conditionals


def padded(table: Array) -> Array:
    """Return a (row, topic) table in single precision, with zeros up to a whole vector."""
    return np.pad(table.astype(np.float32), [(0, 0), (0, -table.shape[1] % WIDE)])


def expected_counts(
    text: Text, phi: Array, lines: Array, alpha: Array, num_sweeps: int, seed: int
) -> Array:
    """Return the (document, padded topic) counts that are expected after a fifth of the sweeps.

    ``phi[lines[token]]`` are a token's probabilities in each topic. ``phi`` and ``alpha`` are
    `padded`. Conditionals are summed in place of draws, which is less noisy.
    """
    width, burn_in = phi.shape[1], num_sweeps // 5
    topics = np.full(len(lines), _NONE, np.int32)
    totals = np.zeros((len(text.document_languages), width))
    bits = np.random.SeedSequence(seed).generate_state(1, np.uint64)[0]

    def sample(groups: range) -> None:
        counts, weights = aligned((width,), np.int32), aligned((2, width), np.float32)
        scratch = Scratch(aligned((1,), np.uint64), topics, counts, weights[:1], weights[1])
        own = text._replace(
            group_documents=text.group_documents[groups.start : groups.stop + 1],
            group_priors=text.group_priors[groups.start : groups.stop],
        )
        _fold_in(own, phi, lines, alpha, scratch, bits, burn_in, num_sweeps, totals)

    spread(sample, text.document_tokens[text.group_documents], num_sweeps)
    return totals / (num_sweeps - burn_in)


@inlined
def _resample(scratch: Scratch, phi: Array, line: int, alpha: Array, row: int, token: int) -> None:
    """Remove a token, weigh, draw and add it, and add its conditional to ``chances``."""
    topic, width, sums = scratch.topics[token], len(scratch.counts), zeros(WIDE)
    if topic != _NONE:
        scratch.counts[topic] -= 1
    for block in range(0, width, WIDE):
        weights = floats(load(scratch.counts, (block,), WIDE)) + load(alpha, (row, block), WIDE)
        weights = weights * load(phi, (line, block), WIDE)
        store(scratch.weights, (0, block), weights)
        sums = sums + weights
    scale = np.float32(1) / total(sums)
    for block in range(0, width, WIDE):
        chances = load(scratch.weights, (0, block), WIDE) * scale
        store(scratch.chances, (block,), load(scratch.chances, (block,), WIDE) + chances)
    drawn = pick(scratch.weights, (0,), width, uniform(scratch.generator, 0))
    if drawn < width:  # rounding can carry a draw past the end, and then the token stays
        topic = scratch.topics[token] = drawn
    if topic != _NONE:
        scratch.counts[topic] += 1


@kernel
def _fold_in(
    text: Text,
    phi: Array,
    lines: Array,
    alpha: Array,
    scratch: Scratch,
    seed: np.uint64,
    burn_in: int,
    num_sweeps: int,
    totals: Array,
) -> None:
    """Sample each group alone, from a generator that the seed and its own words start."""
    offsets, topics = text.document_tokens, range(len(scratch.counts))
    for group in range(len(text.group_priors)):
        first, stop = text.group_documents[group], text.group_documents[group + 1]
        scratch.generator[0] = seed
        for token in range(offsets[first], offsets[stop]):
            scratch.generator[0] = scramble(scratch.generator[0] + np.uint64(text.words[token] + 1))
        for topic in topics:
            scratch.counts[topic] = 0
        for sweep in range(-1, num_sweeps):  # the first pass places the tokens
            for document in range(first, stop):
                for topic in topics:
                    scratch.chances[topic] = 0
                for token in range(offsets[document], offsets[document + 1]):
                    _resample(scratch, phi, lines[token], alpha, text.group_priors[group], token)
                if sweep >= burn_in:
                    for topic in topics:
                        totals[document, topic] += scratch.chances[topic]
