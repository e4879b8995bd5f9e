"""The sweep over groups, documents and tokens, and the loading and reading of its counts."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from crosstopic.inference.arrays.schedule import LOOKAHEAD, Text
from crosstopic.inference.collapsed.arrays import (
    MOST_BRANCHES,
    MOST_PATHS,
    QUEUE,
    Flags,
    State,
    Tree,
    Work,
    is_integrated_out,
    key_of,
    list_of,
    path_of,
    paths_of,
    work_on_stack,
)
from crosstopic.inference.collapsed.dense import resample_dense
from crosstopic.inference.collapsed.groups import open_group, open_language
from crosstopic.inference.collapsed.screened import resample_screened, resample_with_path
from crosstopic.inference.collapsed.skeleton import count_in_table, refresh_all
from crosstopic.inference.collapsed.sparse import enlist, resample_sparse
from crosstopic.inference.collapsed.targets import open_response, open_target
from crosstopic.inference.kernels.compiler import Array, inlined, inlined_and_cached, kernel
from crosstopic.inference.kernels.draws import uniform
from crosstopic.inference.kernels.references import by_reference
from crosstopic.inference.kernels.vectors import (
    BLOCK,
    WIDE,
    load,
    nonzero_lanes,
    prefetch,
)


@cache
def sweep_kernel(flags: Flags) -> Callable[[Text, Tree, State, Work, Array, int], None]:
    """Return the compiled function that sweeps ``num_sweeps`` times over ``groups``."""
    chains, screened = flags.chains, flags.screened
    branches, paths = (1, 1) if flags.flat else (MOST_BRANCHES, MOST_PATHS)
    visit = _group_visitor(_kernel_for(flags), flags.plain)

    def sweep(
        text: Text, tree: Tree, state: State, work: Work, groups: Array, num_sweeps: int
    ) -> None:
        if screened:
            # This also makes them constants.
            assert state.table.shape[1] == chains and state.table.shape[2] == screened
            work = work_on_stack(chains, screened, branches, paths)
        arrays = by_reference(text), by_reference(tree), by_reference(state), by_reference(work)
        for _ in range(num_sweeps):
            for group in groups:
                visit(flags, *arrays, group)

    return kernel(sweep, _name(flags))


def _kernel_for(flags: Flags) -> Callable[..., None]:
    """Return what resamples a document's tokens in each chain."""
    if flags.screened:
        return _screen_tokens if flags.flat else _move_paths_and_screen
    return _SPARSE if flags.sparse else _DENSE


@cache
def _group_visitor(resample: Callable[..., None], plain: bool) -> Callable[..., None]:
    """Compile a visit for one kernel, so that a first fit need not compile the others."""

    def visit(flags: Flags, text: Text, tree: Tree, state: State, work: Work, group: int) -> None:
        open_group(flags, text, tree, state, work, group)
        for document in range(text.group_documents[group], text.group_documents[group + 1]):
            if not plain:  # then there is one chain
                if state.chi[0] > 0:
                    open_language(flags, text, tree, state, work, group, document)
                open_response(text, state, work, 0, document, tree.num_topics)
                open_target(text, state, work, 0, document)
            for chain in range(flags.chains):
                refresh_all(flags, tree, state, work, chain, text.document_languages[document])
            resample(flags, text, tree, state, work, document)

    return inlined_and_cached(visit, f"_{resample.__name__}_plain{int(plain)}")


@inlined
def _paths_may_move(flags: Flags, tree: Tree, state: State, chain: int) -> bool:
    """Decide by chance alone, so that either step leaves the posterior as it is."""
    always = flags.flat or tree.path_chance == 1
    return always or bool(uniform(state.generator, chain) < tree.path_chance)


def _for_each_token(resample: Callable[..., None]) -> Callable[..., None]:
    """Compile a lone chain's pass over a document, on all paths of each word or on its own."""

    def tokens(flags: Flags, text: Text, tree: Tree, state: State, work: Work, at: int) -> None:
        language, is_free = text.document_languages[at], _paths_may_move(flags, tree, state, 0)
        for token in range(text.document_tokens[at], text.document_tokens[at + 1]):
            _fetch_ahead(flags, text, tree, state, token, 0)
            path = np.int64(path_of(flags, state, text.words[token], token, 0))
            first, stop = paths_of(flags, tree, text.words[token]) if is_free else (path, path + 1)
            resample(flags, tree, state, work, language, (first, stop), token, 0)

    tokens.__name__ = tokens.__qualname__ = f"{resample.__name__}_tokens"
    return inlined(tokens)


_SPARSE, _DENSE = _for_each_token(resample_sparse), _for_each_token(resample_dense)


@inlined
def _screen_tokens(flags: Flags, text: Text, tree: Tree, state: State, work: Work, at: int) -> None:
    language = text.document_languages[at]
    for token in range(text.document_tokens[at], text.document_tokens[at + 1]):
        for chain in range(flags.chains):
            _fetch_ahead(flags, text, tree, state, token, chain)
        resample_screened(flags, tree, state, work, language, text.words[token], token)


@inlined
def _move_paths_and_screen(
    flags: Flags, text: Text, tree: Tree, state: State, work: Work, at: int
) -> None:
    """Screening keeps the paths and takes all chains along, so each first does what is its own."""
    language, stop = text.document_languages[at], int(np.int64(text.document_tokens[at + 1]))
    for first in range(text.document_tokens[at], stop, QUEUE):
        tokens, longest = (first, min(first + QUEUE, stop)), 0
        for chain in range(flags.chains):
            work.queued[chain] = _move_or_queue(
                flags, text, tree, state, work, language, tokens, chain
            )
            longest = max(longest, work.queued[chain])
        for place in range(longest):
            for chain in range(0 if flags.background else flags.chains):
                _fetch_ahead(flags, text, tree, state, first + place, chain)
            resample_screened(flags, tree, state, work, language, 0, place)


@inlined
def _move_or_queue(
    flags: Flags,
    text: Text,
    tree: Tree,
    state: State,
    work: Work,
    language: int,
    tokens: tuple[int, int],
    chain: int,
) -> int:
    """Resample those of some tokens whose paths may move, queue the others, and count those."""
    size, is_free = 0, _paths_may_move(flags, tree, state, chain)
    for token in range(tokens[0], tokens[1]):
        if flags.background or is_free:  # then screening passes over too few tokens to do it
            _fetch_ahead(flags, text, tree, state, token, chain)
        if is_free:
            _fetch_paths_ahead(flags, text, tree, state, token, chain)
            paths = paths_of(flags, tree, text.words[token])
            if paths[1] - paths[0] > 1:
                resample_with_path(flags, tree, state, work, language, paths, token, chain)
                continue
        work.queue[chain, size] = token
        size += not is_integrated_out(flags, tree, state.paths[chain, token])
    return size


def _name(flags: Flags) -> str:
    return "".join(f"_{name}{int(chosen)}" for name, chosen in flags._asdict().items() if chosen)


@inlined
def _fetch_ahead(
    flags: Flags, text: Text, tree: Tree, state: State, token: int, chain: int
) -> None:
    """Ask for what later tokens will need, in stages where one address depends on another."""
    if flags.flat:
        far, near = text.words[token + LOOKAHEAD], text.words[token + LOOKAHEAD // 4]
    else:
        last = state.paths.shape[1] - 1
        far = state.paths[chain, np.uint64(min(token + 2 * LOOKAHEAD, last))]
        near = state.paths[chain, np.uint64(min(token + LOOKAHEAD, last))]
        prefetch(tree.paths, (far,))
    if flags.screened:
        _fetch_row(flags, tree, state, far if flags.flat else near, chain)
    if flags.sparse:
        if flags.flat:
            prefetch(tree.key_lists, (far,))
        else:
            prefetch(state.path_priors, (chain, far))
        prefetch(state.list_topics, (chain, list_of(flags, tree, near)))
        prefetch(state.list_counts, (chain, list_of(flags, tree, near)))


@inlined
def _fetch_paths_ahead(
    flags: Flags, text: Text, tree: Tree, state: State, token: int, chain: int
) -> None:
    """Do the same for three paths of later words. A loop over all would be mispredicted."""
    prefetch(tree.word_paths, (text.words[token + LOOKAHEAD],))
    prefetch(tree.paths, (tree.word_paths[text.words[token + LOOKAHEAD - 2]] + 1,))
    first, stop = paths_of(flags, tree, text.words[token + 3])
    for offset in range(3):
        _fetch_row(flags, tree, state, max(stop - 1 - offset, first), chain)


@inlined
def _fetch_row(flags: Flags, tree: Tree, state: State, path: int, chain: int) -> None:
    for block in range(0, flags.screened + BLOCK, WIDE):
        prefetch(state.table, (key_of(flags, tree, path), chain, min(block, flags.screened - 1)))


@kernel
def count_words(flags: Flags, text: Text, tree: Tree, state: State, chain: int) -> None:
    """Enter every token into a chain's empty table and lists."""
    tree, state = by_reference(tree), by_reference(state)
    for document in range(len(text.document_languages)):
        language = text.document_languages[document]
        for token in range(text.document_tokens[document], text.document_tokens[document + 1]):
            topic = state.topics[chain, token]
            path = path_of(flags, state, text.words[token], token, chain)
            count_in_table(flags, tree, state, chain, language, path, topic, 1)
            if flags.sparse:
                enlist(flags, tree, state, chain, path, topic)


@kernel
def read_words(
    table: Array,
    chain: int,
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
        for block in range(0, table.shape[2], BLOCK):
            lanes = nonzero_lanes(load(table, (row, chain, block), BLOCK))
            while lanes:
                topic = block + trailing_zeros(lanes)
                topics[filled], counts[filled] = topic, table[row, chain, topic]
                filled, lanes = filled + 1, lanes & (lanes - 1)
        offsets[row + 1] = filled
    for key in range(len(key_lists)):
        slot = int(key_lists[key])
        while list_counts[slot]:
            topics[filled], counts[filled] = list_topics[slot], list_counts[slot]
            filled, slot = filled + 1, slot + 1
        offsets[len(table) + key + 1] = filled
