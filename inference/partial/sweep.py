"""The partial kernel: remove, weigh, draw and add each group's tokens, given the word level's φ.

A topic is drawn by D[k] · φ(k, word). With a target that is a proposal, which is accepted with the
probability Y[new] / Y[old].

Each step of a draw needs the one before, and so does the group's next token. So several groups are
open at once, a step is taken in all of them before the next, and the processor has work while it
waits. No draw depends on which groups are open together. Indices are unsigned, since Numba tests
signed ones for counting from the end.
"""

import math
from typing import Any

import numpy as np

from crosstopic.inference.kernels.compiler import Array, inlined, kernel
from crosstopic.inference.kernels.draws import uniform
from crosstopic.inference.kernels.references import by_reference
from crosstopic.inference.kernels.regression import log_likelihood
from crosstopic.inference.kernels.vectors import (
    WIDE,
    ZERO,
    count_up_to,
    floats,
    lane,
    load,
    opaque,
    prefetch,
    running_sum,
    store,
    zeros,
)
from crosstopic.inference.partial.arrays import (
    Inputs,
    OpenGroups,
    PathCounts,
    Scratch,
    Shard,
    State,
    Tree,
    span,
)
from crosstopic.inference.partial.gammas import GROUPS, open_stream, open_uniform, two_uniforms
from crosstopic.inference.partial.words import (
    count_words,
    draw_piece,
    scale_node,
    weigh_word,
)

Cursor = Any
"""A record of the type `CURSOR`."""

_ONE, _WIDE = np.uint64(1), np.uint64(WIDE)
_AHEAD, _FAR = np.uint64(2), np.uint64(32)  # tokens whose weights, and whose words, are fetched

_LIFT = np.float32(2**30)  # keeps a coefficient times the smallest weight a normal number

DRAW, SCALE, WEIGH, SWEEP, COUNT = range(5)
"""The steps in their order, over pieces, nodes, words, groups and words."""


@kernel
def run_tasks(
    tree: Tree,
    shard: Shard,
    inputs: Inputs,
    counts: PathCounts,
    state: State,
    scratch: Scratch,
    opened: OpenGroups,
    generator: np.uint64,
    tasks: Array,
) -> None:
    """Do each (step, first, stop) of ``tasks``. Within a step, no item depends on another."""
    tree, shard, inputs = by_reference(tree), by_reference(shard), by_reference(inputs)
    state, scratch, opened = by_reference(state), by_reference(scratch), by_reference(opened)
    for task in range(len(tasks)):
        step, first, stop = tasks[task, 0], tasks[task, 1], tasks[task, 2]
        if step == SWEEP:
            _sweep_groups(tree, shard, inputs, state, opened, generator, first, stop)
        elif step == COUNT:
            count_words(tree, shard, state, counts, first, stop)
        else:
            for item in range(first, stop):
                if step == DRAW:
                    draw_piece(tree, inputs, counts, state, scratch, generator, item)
                elif step == SCALE:
                    scale_node(tree, inputs, state, scratch, generator, item)
                else:
                    weigh_word(tree, state, scratch, item)


@inlined
def _sweep_groups(
    tree: Tree,
    shard: Shard,
    inputs: Inputs,
    state: State,
    opened: OpenGroups,
    generator: np.uint64,
    group: int,
    stop: int,
) -> None:
    """Draw the topic and the path of each token, from one group up to another."""
    cursors, num_open = opened.cursors, min(len(opened.cursors), stop - group)
    for slot in range(num_open):
        cursor = cursors[slot]
        cursor.slot, cursor.row = slot, slot * state.word_weights.shape[1]
        cursor.token, cursor.group, cursor.document = 0, -1, -1
    while num_open:
        at, rounds = 0, 2**62
        while at < num_open:
            cursor = cursors[at]
            if not _tokens_left(shard, cursor):
                cursor.document += 1
                if cursor.group < 0 or cursor.document == shard.group_documents[cursor.group + 1]:
                    while group < stop and not shard.group_is_swept[group]:
                        group += 1
                    if group == stop:
                        num_open -= 1
                        cursors[at] = cursors[num_open]
                        continue
                    open_stream(cursor.stream, generator, GROUPS, shard.first_group + group)
                    _open_group(shard, inputs, state, opened, cursor, group)
                    group += 1
                _open_document(shard, inputs, state, opened, cursor)
            at, rounds = at + 1, min(rounds, _tokens_left(shard, cursor))
        if num_open:
            _draw_tokens(tree, shard, inputs, state, opened, num_open, rounds)


@inlined
def _draw_tokens(
    tree: Tree,
    shard: Shard,
    inputs: Inputs,
    state: State,
    opened: OpenGroups,
    num_open: int,
    rounds: int,
) -> None:
    """Draw so many tokens of each of the first open groups, whose documents must have them."""
    table, chi, cursors = state.word_weights, np.float32(inputs.chi), opened.cursors
    last_block = np.uint64(table.shape[1] - WIDE)
    for _ in range(rounds):
        # Remove.
        for at in range(num_open):
            cursor = cursors[at]
            prefetch(shard.words, (cursor.token + _FAR,))
            cursor.entry = entry = cursor.row + state.topics[cursor.token]
            _recount(opened, entry, -1)
            cursor.shares[0], cursor.shares[1] = two_uniforms(cursor.stream)
        for at in range(num_open if chi > ZERO else 0):
            _recount_language(opened, cursors[at], chi, cursors[at].entry, -1)
        # Weigh.
        for at in range(num_open):
            _weigh(shard.words, table, opened, cursors[at])
        # Draw.
        for at in range(num_open):
            _draw_lane(opened, cursors[at], last_block)
        for at in range(num_open):
            _draw_block(state, opened, cursors[at], last_block)
        for at in range(num_open if inputs.eta.shape[1] else 0):
            _test_move(shard, inputs, state, opened, cursors[at])
        for at in range(num_open if len(state.paths) else 0):
            _draw_path(tree, shard, state, cursors[at])
        # Add.
        for at in range(num_open):
            cursor = cursors[at]
            token, entry = cursor.token, cursor.entry
            state.topics[token], cursor.token = entry - cursor.row, token + _ONE
            _recount(opened, entry, 1)
        for at in range(num_open if chi > ZERO else 0):
            _recount_language(opened, cursors[at], chi, cursors[at].entry, 1)


@inlined
def _weigh(words: Array, table: Array, opened: OpenGroups, cursor: Cursor) -> None:
    """Weigh a token's topics, and sum the weights down each lane of a vector."""
    word, ahead, row = words[cursor.token], words[cursor.token + _AHEAD], np.int64(cursor.row)
    sums, block = zeros(WIDE), 0
    while block < table.shape[1]:
        prefetch(table, (ahead, block))
        weights = load(table, (word, block), WIDE) * load(opened.coefficients, (row + block,), WIDE)
        sums = sums + weights
        store(opened.sums, (row + block,), sums)
        block = opaque(block + WIDE)


@inlined
def _draw_lane(opened: OpenGroups, cursor: Cursor, last_block: np.uint64) -> None:
    ends = running_sum(load(opened.sums, (cursor.row + last_block,), WIDE))
    point = cursor.shares[0] * lane(ends, WIDE - 1)
    cursor.entry = cursor.row + np.uint64(min(count_up_to(ends, point), WIDE - 1))


@inlined
def _draw_block(state: State, opened: OpenGroups, cursor: Cursor, last_block: np.uint64) -> None:
    """Draw within the lane, by a binary search without branches."""
    entry, whole, left = cursor.entry, opened.sums[cursor.entry + last_block], last_block + _WIDE
    point = cursor.shares[1] * whole
    while left > _WIDE:
        half = (left >> _ONE) & ~(_WIDE - _ONE)
        passed = opened.sums[entry + half - _WIDE] <= point
        entry, left = entry + (half & np.uint64(opaque(-np.int64(passed)))), left - half
    cursor.entry = entry
    if not point < whole:  # rounding has chosen a lane without weight
        cursor.entry = cursor.row + state.topics[cursor.token]


@inlined
def _test_move(
    shard: Shard, inputs: Inputs, state: State, opened: OpenGroups, cursor: Cursor
) -> None:
    """Undo a move that the document's target rejects."""
    old, new = np.uint64(state.topics[cursor.token]), cursor.entry - cursor.row
    if new == old or math.isnan(inputs.targets[cursor.document]):
        return
    proposed = _log_likelihood(shard, inputs, opened, cursor, old, new)
    gain = proposed - cursor.likelihood
    if gain < 0 and open_uniform(cursor.stream) > math.exp(gain):
        cursor.entry = cursor.row + old
        return
    cursor.likelihood = proposed
    for column in range(inputs.eta.shape[1]):
        opened.totals[cursor.slot, column] += inputs.eta[new, column] - inputs.eta[old, column]


@inlined
def _log_likelihood(
    shard: Shard, inputs: Inputs, opened: OpenGroups, cursor: Cursor, old: Any, new: Any
) -> float:
    first, stop = span(shard.document_tokens, cursor.document)
    target, totals = inputs.targets[cursor.document], opened.totals[cursor.slot]
    return log_likelihood(
        inputs.likelihood, target, inputs.variance, totals, inputs.eta, old, new, 1 / (stop - first)
    )


@inlined
def _draw_path(tree: Tree, shard: Shard, state: State, cursor: Cursor) -> None:
    word, topic = shard.words[cursor.token], cursor.entry - cursor.row
    first, stop = span(tree.word_paths, word)
    if stop == first + 1:
        return
    chosen, rest = first, uniform(cursor.stream, 0) * state.word_weights[word, topic]
    for path in range(first, stop - 1):
        rest -= state.path_weights[path, topic]
        chosen += rest >= ZERO
    state.paths[cursor.token] = chosen


@inlined
def _recount(opened: OpenGroups, entry: np.uint64, change: int) -> None:
    """Change the count in an entry of the (slot, topic) tables, and compute its coefficient."""
    count = np.int32(opened.group_counts[entry] + change)
    opened.group_counts[entry] = count
    opened.coefficients[entry] = (np.float32(count) + opened.priors[entry]) * opened.scales[entry]


@inlined
def _recount_language(
    opened: OpenGroups, cursor: Cursor, chi: np.float32, entry: np.uint64, change: int
) -> None:
    """After `_recount`, do the same for the language factor."""
    count, in_group = np.int32(opened.language_counts[entry] + change), opened.group_counts[entry]
    opened.language_counts[entry] = count
    opened.coefficients[entry] *= (np.float32(count) + chi) / (
        np.float32(in_group) + cursor.all_chi
    )


@inlined
def _open_group(
    shard: Shard, inputs: Inputs, state: State, opened: OpenGroups, cursor: Cursor, group: int
) -> None:
    first, stop = span(shard.group_documents, group)
    cursor.group, cursor.document = group, first
    cursor.all_chi = inputs.chi * shard.group_languages[group]
    _count(shard, state, opened.group_counts[_row(state, cursor)], first, stop)
    alpha, priors = inputs.alpha[inputs.group_priors[group]], opened.priors[_row(state, cursor)]
    for topic in range(len(alpha)):
        priors[topic] = alpha[topic]
    for entry in range(inputs.borrowed_offsets[group], inputs.borrowed_offsets[group + 1]):
        priors[inputs.borrowed_topics[entry]] += inputs.borrowed_counts[entry]


@inlined
def _open_document(
    shard: Shard, inputs: Inputs, state: State, opened: OpenGroups, cursor: Cursor
) -> None:
    at, languages = cursor.document, shard.document_languages
    if at == shard.group_documents[cursor.group] or languages[at] != languages[at - 1]:
        _open_language(shard, inputs, state, opened, cursor)
    cursor.token = shard.document_tokens[at]
    if math.isnan(inputs.targets[at]):
        return
    for column in range(inputs.eta.shape[1]):
        total = 0.0
        for token in range(shard.document_tokens[at], shard.document_tokens[at + 1]):
            total += inputs.eta[state.topics[token], column]
        opened.totals[cursor.slot, column] = total
    cursor.likelihood = _log_likelihood(shard, inputs, opened, cursor, np.uint64(0), np.uint64(0))


@inlined
def _open_language(
    shard: Shard, inputs: Inputs, state: State, opened: OpenGroups, cursor: Cursor
) -> None:
    """Compute the coefficients for the language of the cursor's document."""
    language, row = shard.document_languages[cursor.document], np.int64(cursor.row)
    for block in range(0, state.node_scales.shape[1], WIDE):
        entries, scales = (row + block,), load(state.node_scales, (language, block), WIDE) * _LIFT
        weights = floats(load(opened.group_counts, entries, WIDE)) + load(
            opened.priors, entries, WIDE
        )
        store(opened.scales, entries, scales)
        store(opened.coefficients, entries, weights * scales)
    if inputs.chi > 0:
        end, stop = cursor.document + 1, shard.group_documents[cursor.group + 1]
        while end < stop and shard.document_languages[end] == language:
            end += 1
        _count(shard, state, opened.language_counts[_row(state, cursor)], cursor.document, end)
        for entry in range(row, row + state.node_scales.shape[1]):
            _recount_language(opened, cursor, np.float32(inputs.chi), np.uint64(entry), 0)


@inlined
def _count(shard: Shard, state: State, counts: Array, first: int, stop: int) -> None:
    for topic in range(len(counts)):
        counts[topic] = 0
    for token in range(shard.document_tokens[first], shard.document_tokens[stop]):
        counts[state.topics[token]] += 1


@inlined
def _row(state: State, cursor: Cursor) -> slice:
    return slice(np.int64(cursor.row), np.int64(cursor.row) + state.word_weights.shape[1])


@inlined
def _tokens_left(shard: Shard, cursor: Cursor) -> int:
    return int(np.int64(shard.document_tokens[cursor.document + 1]) - np.int64(cursor.token))
