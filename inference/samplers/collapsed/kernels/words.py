"""The word level's counts, and the coefficients that all words of a branch have in common.

A candidate (topic k, path r) weighs ``coefficient[branch, k] * (key count + prior) * tail``. The
coefficient holds the document factor, the trunk, and the denominator of the key's node.
"""

from typing import Any

import numpy as np

from crosstopic.inference.kernels.compiling import inlined
from crosstopic.inference.kernels.vectors import WIDE, doubles, load, opaque, prefetch, total, zeros
from crosstopic.inference.samplers.collapsed.kernels.arrays import Flags, State, Tree, Work
from crosstopic.inference.samplers.collapsed.kernels.documents import document_factor
from crosstopic.inference.structure.schedule import LOOKAHEAD, Text


@inlined
def paths_of(flags: Flags, tree: Tree, word: int) -> tuple[int, int]:
    """Return the range of a word's paths."""
    if flags.flat:
        return int(word), int(word) + 1
    return int(tree.word_paths[word]), int(tree.word_paths[word + 1])


@inlined
def key_of(flags: Flags, tree: Tree, path: int) -> int:
    """Return the row of a path's key."""
    return int(np.uint32(tree.num_nodes + path) if flags.flat else tree.paths[path]["key"])


@inlined
def list_of(flags: Flags, tree: Tree, path: int) -> int:
    """Return the first slot of the list of a path's key."""
    return int(tree.key_lists[path] if flags.flat else tree.paths[path]["list"])


@inlined
def tail_of(flags: Flags, tree: Tree, path: int) -> tuple[int, int]:
    """Return the range of a path's steps after its key."""
    if flags.flat:
        return 0, 0
    return int(tree.paths[path]["first_tail"]), int(tree.paths[path]["stop_tail"])


@inlined
def branch_of(flags: Flags, tree: Tree, path: int) -> int:
    """Return a path's branch, numbered within its language."""
    return 0 if flags.flat else int(tree.paths[path]["branch"])


@inlined
def branch_rows(tree: Tree, language: int, branch: int) -> Any:
    """Return a branch's `BRANCH` record."""
    return tree.branches[tree.language_branches[language] + np.uint32(branch)]


@inlined
def fetch_ahead(flags: Flags, text: Text, tree: Tree, state: State, token: int) -> None:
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


@inlined
def count_in_table(
    flags: Flags,
    tree: Tree,
    state: State,
    chain: int,
    language: int,
    path: int,
    topic: int,
    change: int,
) -> None:
    """Add ``change`` to a path's dense rows: all its nodes and edges, but for a listed key."""
    if not flags.sparse:
        state.table[chain, key_of(flags, tree, path), topic] += change
    if flags.flat:
        state.table[chain, language, topic] += change
        return
    rows = branch_rows(tree, language, branch_of(flags, tree, path))
    for row in (rows["root"], rows["trunk"], rows["hub"]):
        state.table[chain, row, topic] += change
    step, stop_tail = tail_of(flags, tree, path)
    while step < stop_tail:
        state.table[chain, tree.step_nodes[np.uint32(step)], topic] += change
        state.table[chain, tree.step_edges[np.uint32(step)], topic] += change
        step = opaque(step + 1)


@inlined
def _smoothed(state: State, chain: int, row: int, topic: int) -> np.float32:
    count: np.float32 = np.float32(state.table[chain, row, topic]) + state.row_priors[chain, row]
    return count


@inlined
def _coefficient(
    flags: Flags,
    tree: Tree,
    state: State,
    work: Work,
    chain: int,
    language: int,
    branch: int,
    topic: int,
) -> np.float32:
    factor = document_factor(flags, state, work, chain, topic)
    if flags.flat:
        tokens = _smoothed(state, chain, language, topic)
        if not (flags.sparse or flags.screened):
            tokens += tree.seeds[tree.row_seeds[language], topic]
        return factor / tokens
    rows = branch_rows(tree, language, branch)
    trunk = _smoothed(state, chain, rows["trunk"], topic) / _smoothed(
        state, chain, rows["root"], topic
    )
    return factor * trunk / _smoothed(state, chain, rows["hub"], topic)


@inlined
def _refresh_own(
    flags: Flags, state: State, work: Work, chain: int, language: int, topic: int
) -> None:
    """Set the coefficient that a token of ``topic`` sees. Without such a token it is never read."""
    in_group = np.float32(np.int32(work.group_counts[chain, topic] - 1))
    in_topic = np.float32(np.int32(state.table[chain, language, topic] - 1))
    factor = in_group + work.group_prior[chain, topic]
    work.own_coefficients[chain, topic] = factor / (in_topic + state.row_priors[chain, language])


@inlined
def _num_branches(flags: Flags, tree: Tree, language: int) -> int:
    """Count the branches whose coefficients are kept up to date."""
    if flags.summed:
        return 0
    if flags.flat:
        return 1
    return int(tree.language_branches[language + 1]) - int(tree.language_branches[language])


@inlined
def refresh_topic(
    flags: Flags, tree: Tree, state: State, work: Work, chain: int, language: int, topic: int
) -> None:
    """Bring one topic's coefficients up to date with the counts."""
    for branch in range(_num_branches(flags, tree, language)):
        value = _coefficient(flags, tree, state, work, chain, language, branch, topic)
        if flags.sparse:
            change = np.float64(value) - np.float64(work.coefficients[chain, branch, topic])
            work.coefficient_sums[chain, branch] += change
        work.coefficients[chain, branch, topic] = value
    if flags.screened:
        _refresh_own(flags, state, work, chain, language, topic)


@inlined
def refresh_all(
    flags: Flags, tree: Tree, state: State, work: Work, chain: int, language: int
) -> None:
    """Compute every coefficient afresh, so that none outlives its document."""
    work.word_prior[chain] = state.row_priors[chain, branch_rows(tree, language, 0)["key"]]
    for branch in range(_num_branches(flags, tree, language)):
        for topic in range(tree.num_topics):
            work.coefficients[chain, branch, topic] = _coefficient(
                flags, tree, state, work, chain, language, branch, topic
            )
        if flags.sparse:
            sums = doubles(zeros(WIDE))
            for block in range(0, tree.num_topics, WIDE):
                sums = sums + doubles(load(work.coefficients, (chain, branch, block), WIDE))
            work.coefficient_sums[chain, branch] = total(sums)
    if flags.screened:
        for topic in range(tree.num_topics):
            _refresh_own(flags, state, work, chain, language, topic)
