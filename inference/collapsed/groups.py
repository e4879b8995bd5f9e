"""A group's counts, made afresh at each visit. That is cheaper than a groups × topics table.

The topic of a background's token bears on no word, so screened sweeps integrate it out: they
neither count nor move it. That halves their work, and a document's shares are no longer held in
place by filler. `draw_background` gives those tokens topics again when a chain is read.
"""

import numpy as np

from crosstopic.inference.arrays.schedule import Text
from crosstopic.inference.collapsed.arrays import Flags, State, Tree, Work, is_integrated_out
from crosstopic.inference.kernels.compiler import Array, inlined, kernel
from crosstopic.inference.kernels.draws import scramble, uniform
from crosstopic.inference.kernels.references import by_reference
from crosstopic.inference.kernels.vectors import BLOCK, count_up_to, load, store


@inlined
def open_group(flags: Flags, text: Text, tree: Tree, state: State, work: Work, group: int) -> None:
    """Find a group's counts and its prior in each chain."""
    documents = text.group_documents[group], text.group_documents[group + 1]
    _count_documents(flags, text, tree, state, work.group_counts, documents[0], documents[1])
    for chain in range(flags.chains):
        work.language_prior[chain] = state.chi[chain] * text.group_languages[group]
        _write_prior(text, state, work, group, chain)


@inlined
def open_language(
    flags: Flags, text: Text, tree: Tree, state: State, work: Work, group: int, document: int
) -> None:
    """Count the group's tokens in a document's language, if it is the first of that language."""
    language = text.document_languages[document]
    if document > text.group_documents[group] and text.document_languages[document - 1] == language:
        return
    stop = document + 1
    while stop < text.group_documents[group + 1] and text.document_languages[stop] == language:
        stop += 1
    _count_documents(flags, text, tree, state, work.language_counts, document, stop)


@inlined
def _count_documents(
    flags: Flags, text: Text, tree: Tree, state: State, counts: Array, first: int, stop: int
) -> None:
    for chain in range(flags.chains):
        for topic in range(counts.shape[1]):
            counts[chain, topic] = 0
    for token in range(text.document_tokens[first], text.document_tokens[stop]):
        for chain in range(flags.chains):
            path = state.paths[chain, token] if flags.background else 0
            counts[chain, state.topics[chain, token]] += not is_integrated_out(flags, tree, path)


@inlined
def _write_prior(text: Text, state: State, work: Work, group: int, chain: int) -> None:
    for block in range(0, work.group_prior.shape[1], BLOCK):
        alpha = load(state.alpha, (chain, text.group_priors[group], block), BLOCK)
        store(work.group_prior, (chain, block), alpha)
    for link in range(text.group_links[group], text.group_links[group + 1]):
        source = text.link_sources[link]
        for token in range(text.document_tokens[source], text.document_tokens[source + 1]):
            work.group_prior[chain, state.topics[chain, token]] += text.link_weights[link]


@kernel
def draw_background(
    text: Text, tree: Tree, state: State, work: Work, groups: Array, chain: int, room: Array
) -> None:
    """Draw the topics of the background's tokens from each group's Pólya urn.

    ``room`` has two rows, each longer than any group. The chain's own stream of random numbers is
    left where it was, so how often a chain is read changes no later draw.
    """
    text, tree = by_reference(text), by_reference(tree)
    state, work, stream = by_reference(state), by_reference(work), state.generator[chain]
    state.generator[chain], urn, waiting = scramble(stream), room[0], room[1]
    for group in groups:
        _write_prior(text, state, work, group, chain)
        prior_ends, size, num_waiting = work.group_prior[chain], 0, 0
        for topic in range(1, len(prior_ends)):
            prior_ends[topic] += prior_ends[topic - 1]
        first, stop = text.group_documents[group], text.group_documents[group + 1]
        for token in range(text.document_tokens[first], text.document_tokens[stop]):
            urn[size], waiting[num_waiting] = state.topics[chain, token], token
            waits = tree.is_background[state.paths[chain, token]]
            size, num_waiting = size + (not waits), num_waiting + waits
        for token in waiting[:num_waiting]:
            path, old = tree.paths[state.paths[chain, token]], state.topics[chain, token]
            new = _from_urn(tree, state, chain, urn, size, prior_ends)
            state.topics[chain, token] = urn[size] = new
            state.table[path["key"], chain, old] -= 1
            state.table[path["key"], chain, new] += 1
            size += 1
    state.generator[chain] = stream


@inlined
def _from_urn(
    tree: Tree, state: State, chain: int, urn: Array, size: int, prior_ends: Array
) -> int:
    """Copy the topic of one of the ``size`` tokens so far, or draw one from the prior."""
    point = np.float64(uniform(state.generator, chain)) * (size + prior_ends[-1])
    if point < size:
        return int(urn[int(point)])
    point, topic = uniform(state.generator, chain) * prior_ends[-1], 0
    for block in range(0, len(prior_ends), BLOCK):
        topic += count_up_to(load(prior_ends, (block,), BLOCK), point)
    return min(topic, tree.num_topics - 1)  # rounding can land on the padding
