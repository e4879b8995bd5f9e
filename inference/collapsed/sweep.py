"""The sweep over groups, documents and tokens, and the loading and reading of its counts."""

from collections.abc import Callable
from functools import cache

from numba.cpython.unsafe.numbers import trailing_zeros

from crosstopic.inference.arrays.schedule import LOOKAHEAD, Text
from crosstopic.inference.collapsed.arrays import (
    Flags,
    State,
    Tree,
    Work,
    key_of,
    list_of,
    paths_of,
    work_on_stack,
)
from crosstopic.inference.collapsed.dense import resample_dense
from crosstopic.inference.collapsed.dictionary import resample_summed
from crosstopic.inference.collapsed.flat import resample_screened
from crosstopic.inference.collapsed.skeleton import count_in_table, refresh_all
from crosstopic.inference.collapsed.sparse import enlist, resample_sparse
from crosstopic.inference.collapsed.targets import open_response, open_target
from crosstopic.inference.kernels.compiler import Array, inlined, inlined_and_cached, kernel
from crosstopic.inference.kernels.vectors import BLOCK, WIDE, load, nonzero_lanes, prefetch


@cache
def sweep_kernel(flags: Flags) -> Callable[[Text, Tree, State, Work, Array, int], None]:
    """Return the compiled function that sweeps ``num_sweeps`` times over ``groups``."""
    chains, screened, summed = flags.chains, flags.screened, flags.summed
    visit = _group_visitor(_kernel_for(flags))

    def sweep(
        text: Text, tree: Tree, state: State, work: Work, groups: Array, num_sweeps: int
    ) -> None:
        if screened:
            assert state.table.shape[2] == screened  # which also makes it a constant
            work = work_on_stack(chains, screened)
        if summed:
            assert state.table.shape[2] == work.path_sums.shape[1] == summed
        for _ in range(num_sweeps):
            for group in groups:
                visit(flags, text, tree, state, work, group)

    return kernel(sweep, _name(flags))


def _kernel_for(flags: Flags) -> Callable[..., None]:
    """Return what resamples one token in each chain."""
    if flags.screened:
        return resample_screened
    return resample_sparse if flags.sparse else resample_summed if flags.summed else resample_dense


@cache
def _group_visitor(resample: Callable[..., None]) -> Callable[..., None]:
    """Compile a visit for one kernel, so that a first fit need not compile the others."""

    def visit(flags: Flags, text: Text, tree: Tree, state: State, work: Work, group: int) -> None:
        _open_group(flags, text, state, work, group)
        for document in range(text.group_documents[group], text.group_documents[group + 1]):
            language = text.document_languages[document]
            if not flags.plain:  # then there is one chain
                if state.chi[0] > 0:
                    _open_language(text, state, work, group, document)
                open_response(text, state, work, 0, document, tree.num_topics)
                open_target(text, state, work, 0, document)
            for chain in range(flags.chains):
                refresh_all(flags, tree, state, work, chain, language)
            for token in range(text.document_tokens[document], text.document_tokens[document + 1]):
                _fetch_ahead(flags, text, tree, state, token)
                resample(flags, tree, state, work, language, text.words[token], token)

    return inlined_and_cached(visit, f"_{resample.__name__}")


def _name(flags: Flags) -> str:
    return "".join(f"_{name}{int(chosen)}" for name, chosen in flags._asdict().items() if chosen)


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
def _open_group(flags: Flags, text: Text, state: State, work: Work, group: int) -> None:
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
def _open_language(text: Text, state: State, work: Work, group: int, document: int) -> None:
    """Count the group's tokens in a document's language, if it is the first of that language."""
    language = text.document_languages[document]
    if document > text.group_documents[group] and text.document_languages[document - 1] == language:
        return
    stop = document + 1
    while stop < text.group_documents[group + 1] and text.document_languages[stop] == language:
        stop += 1
    _count_documents(text, state, work.language_counts, 1, document, stop)


@inlined
def _fetch_ahead(flags: Flags, text: Text, tree: Tree, state: State, token: int) -> None:
    """Ask for what later tokens will need, in stages where one address depends on another."""
    far, near = text.words[token + LOOKAHEAD], text.words[token + LOOKAHEAD // 4]
    if flags.screened:
        for chain in range(flags.chains):
            for block in range(0, flags.screened, WIDE):
                prefetch(state.table, (chain, key_of(flags, tree, far), block))
        return
    prefetch(tree.key_lists if flags.flat and flags.sparse else tree.word_paths, (far,))
    if not flags.flat:
        soon = tree.word_paths[text.words[token + LOOKAHEAD // 2]]
        prefetch(tree.paths, (soon,))
        prefetch(state.path_priors, (0, soon))
    if flags.summed:
        first, stop = paths_of(flags, tree, near)
        for block in range(0, flags.summed, WIDE):
            prefetch(state.table, (0, key_of(flags, tree, first), block))
            prefetch(state.table, (0, key_of(flags, tree, stop - 1), block))
    if flags.sparse:
        slot = list_of(flags, tree, paths_of(flags, tree, near)[0])
        prefetch(state.list_topics, (0, slot))
        prefetch(state.list_counts, (0, slot))


@kernel
def count_words(flags: Flags, text: Text, tree: Tree, state: State, chain: int) -> None:
    """Enter every token into a chain's empty table and lists."""
    for document in range(len(text.document_languages)):
        language = text.document_languages[document]
        for token in range(text.document_tokens[document], text.document_tokens[document + 1]):
            topic = state.topics[chain, token]
            path = text.words[token] if flags.flat else state.paths[chain, token]
            count_in_table(flags, tree, state, chain, language, path, topic, 1)
            if flags.sparse:
                enlist(flags, tree, state, chain, path, topic)


@kernel
def read_words(
    table: Array,
    key_lists: Array,
    list_topics: Array,
    list_counts: Array,
    offsets: Array,
    topics: Array,
    counts: Array,
) -> None:
    """Write the non-zero counts of every row, in compressed sparse row form."""
    filled = 0
    for row in range(len(table)):
        for block in range(0, table.shape[1], BLOCK):
            lanes = nonzero_lanes(load(table, (row, block), BLOCK))
            while lanes:
                topic = block + trailing_zeros(lanes)
                topics[filled], counts[filled] = topic, table[row, topic]
                filled, lanes = filled + 1, lanes & (lanes - 1)
        offsets[row + 1] = filled
    for key in range(len(key_lists)):
        slot = int(key_lists[key])
        while list_counts[slot]:
            topics[filled], counts[filled] = list_topics[slot], list_counts[slot]
            filled, slot = filled + 1, slot + 1
        offsets[len(table) + key + 1] = filled
