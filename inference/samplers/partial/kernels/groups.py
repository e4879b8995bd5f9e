"""Sweep groups side by side, with θ integrated out. No draw depends on which share a desk."""

import math

import numpy as np

from crosstopic.inference.kernels.compiling import Array, inlined
from crosstopic.inference.kernels.vectors import WIDE, floats, load, store
from crosstopic.inference.samplers.partial.kernels.arrays import (
    Desk,
    Inputs,
    Shard,
    State,
    Tree,
    span,
)
from crosstopic.inference.samplers.partial.kernels.gammas import GROUPS, open_stream
from crosstopic.inference.samplers.partial.kernels.tokens import (
    Visit,
    draw_tokens,
    log_likelihood,
    recount_language,
)

_LIFT = np.float32(2**30)  # keeps a coefficient times the smallest weight a normal number


@inlined
def _row(state: State, visit: Visit) -> slice:
    return slice(np.int64(visit.row), np.int64(visit.row) + state.word_weights.shape[1])


@inlined
def _count(shard: Shard, state: State, counts: Array, first: int, stop: int) -> None:
    for topic in range(len(counts)):
        counts[topic] = 0
    for token in range(shard.document_tokens[first], shard.document_tokens[stop]):
        counts[state.topics[token]] += 1


@inlined
def _open_group(
    shard: Shard, inputs: Inputs, state: State, desk: Desk, visit: Visit, group: int
) -> None:
    first, stop = span(shard.group_documents, group)
    visit.group, visit.document = group, first
    visit.all_chi = inputs.chi * shard.group_languages[group]
    _count(shard, state, desk.group_counts[_row(state, visit)], first, stop)
    alpha, priors = inputs.alpha[inputs.group_priors[group]], desk.priors[_row(state, visit)]
    for topic in range(len(alpha)):
        priors[topic] = alpha[topic]
    for entry in range(inputs.borrowed_offsets[group], inputs.borrowed_offsets[group + 1]):
        priors[inputs.borrowed_topics[entry]] += inputs.borrowed_counts[entry]


@inlined
def _open_cell(shard: Shard, inputs: Inputs, state: State, desk: Desk, visit: Visit) -> None:
    """Compute the coefficients for the language of the visit's document."""
    language, row = shard.document_languages[visit.document], np.int64(visit.row)
    for block in range(0, state.node_scales.shape[1], WIDE):
        cells, scales = (row + block,), load(state.node_scales, (language, block), WIDE) * _LIFT
        weights = floats(load(desk.group_counts, cells, WIDE)) + load(desk.priors, cells, WIDE)
        store(desk.scales, cells, scales)
        store(desk.coefficients, cells, weights * scales)
    if inputs.chi > 0:
        end, stop = visit.document + 1, shard.group_documents[visit.group + 1]
        while end < stop and shard.document_languages[end] == language:
            end += 1
        _count(shard, state, desk.cell_counts[_row(state, visit)], visit.document, end)
        for cell in range(row, row + state.node_scales.shape[1]):
            recount_language(desk, visit, np.float32(inputs.chi), np.uint64(cell), 0)


@inlined
def _open_document(shard: Shard, inputs: Inputs, state: State, desk: Desk, visit: Visit) -> None:
    at, languages = visit.document, shard.document_languages
    if at == shard.group_documents[visit.group] or languages[at] != languages[at - 1]:
        _open_cell(shard, inputs, state, desk, visit)
    visit.token = shard.document_tokens[at]
    if math.isnan(inputs.targets[at]):
        return
    for column in range(inputs.eta.shape[1]):
        score = 0.0
        for token in range(shard.document_tokens[at], shard.document_tokens[at + 1]):
            score += inputs.eta[state.topics[token], column]
        desk.scores[visit.slot, column] = score
    visit.likelihood = log_likelihood(shard, inputs, desk, visit, np.uint64(0), np.uint64(0))


@inlined
def _tokens_left(shard: Shard, visit: Visit) -> int:
    return int(np.int64(shard.document_tokens[visit.document + 1]) - np.int64(visit.token))


@inlined
def sweep_groups(
    tree: Tree,
    shard: Shard,
    inputs: Inputs,
    state: State,
    desk: Desk,
    generator: np.uint64,
    group: int,
    stop: int,
) -> None:
    """Draw the topic and the path of each token, from one group up to another."""
    visits, num_open = desk.visits, min(len(desk.visits), stop - group)
    for slot in range(num_open):
        visit = visits[slot]
        visit.slot, visit.row = slot, slot * state.word_weights.shape[1]
        visit.token, visit.group, visit.document = 0, -1, -1
    while num_open:
        at, rounds = 0, 2**62
        while at < num_open:
            visit = visits[at]
            if not _tokens_left(shard, visit):
                visit.document += 1
                if visit.group < 0 or visit.document == shard.group_documents[visit.group + 1]:
                    while group < stop and not shard.group_is_swept[group]:
                        group += 1
                    if group == stop:
                        num_open -= 1
                        visits[at] = visits[num_open]
                        continue
                    open_stream(visit.stream, generator, GROUPS, shard.first_group + group)
                    _open_group(shard, inputs, state, desk, visit, group)
                    group += 1
                _open_document(shard, inputs, state, desk, visit)
            at, rounds = at + 1, min(rounds, _tokens_left(shard, visit))
        if num_open:
            draw_tokens(tree, shard, inputs, state, desk, num_open, rounds)
