"""The document level, D[k]: a group's counts, soft links, and C-BiLDA's language factor."""

import numpy as np

from crosstopic.inference.kernels.compiling import Array, inlined
from crosstopic.inference.samplers.collapsed.kernels.arrays import Flags, State, Work
from crosstopic.inference.structure.schedule import Text


@inlined
def _count_documents(
    text: Text, state: State, counts: Array, chains: int, first: int, stop: int
) -> None:
    for chain in range(chains):
        for topic in range(counts.shape[1]):
            counts[chain, topic] = 0
    for token in range(text.document_tokens[first], text.document_tokens[stop]):
        for chain in range(chains):
            counts[chain, state.topics[chain, token]] += 1


@inlined
def open_group(flags: Flags, text: Text, state: State, work: Work, group: int) -> None:
    """Count a group afresh. That is cheaper than keeping a groups × topics table in memory."""
    first, stop = text.group_documents[group], text.group_documents[group + 1]
    _count_documents(text, state, work.group_counts, flags.chains, first, stop)
    for chain in range(flags.chains):
        work.language_prior[chain] = state.chi[chain] * text.group_languages[group]
        for topic in range(work.group_prior.shape[1]):
            work.group_prior[chain, topic] = state.alpha[chain, text.group_priors[group], topic]
        for link in range(text.group_links[group], text.group_links[group + 1]):
            source = text.link_sources[link]
            for token in range(text.document_tokens[source], text.document_tokens[source + 1]):
                work.group_prior[chain, state.topics[chain, token]] += text.link_weights[link]


@inlined
def open_language(text: Text, state: State, work: Work, group: int, document: int) -> None:
    """Count the group's tokens in a document's language, if it is the first of that language."""
    language = text.document_languages[document]
    if document > text.group_documents[group] and text.document_languages[document - 1] == language:
        return
    stop = document + 1
    while stop < text.group_documents[group + 1] and text.document_languages[stop] == language:
        stop += 1
    _count_documents(text, state, work.language_counts, 1, document, stop)


@inlined
def count_in_group(flags: Flags, work: Work, chain: int, topic: int, change: int) -> None:
    """Add ``change`` to the open group's counts."""
    work.group_counts[chain, topic] += change
    if not flags.plain:
        work.language_counts[chain, topic] += change


@inlined
def document_factor(flags: Flags, state: State, work: Work, chain: int, topic: int) -> np.float32:
    """Return D[k], times the response factor at its reference residual."""
    count = np.float32(work.group_counts[chain, topic])
    factor: np.float32 = count + work.group_prior[chain, topic]
    if not flags.plain:
        factor *= work.tilt[chain, topic]
        if state.chi[chain] > 0:
            in_language = np.float32(work.language_counts[chain, topic]) + state.chi[chain]
            factor *= in_language / (count + work.language_prior[chain])
    return factor
