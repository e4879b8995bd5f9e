"""The word level's counts, and the coefficients that all words of a branch have in common.

A candidate (topic k, path r) weighs ``coefficient[branch, k] * (key count + prior) * tail``. The
coefficient holds the document factor, the trunk, and the denominator of the key's node.
"""

import numpy as np

from crosstopic.inference.kernels.arrays import WIDE, State, Tree, Variant, Work
from crosstopic.inference.kernels.compiling import inlined
from crosstopic.inference.kernels.documents import document_factor
from crosstopic.inference.kernels.vectors import doubles, lane, load, running_sum, zeros


@inlined
def paths_of(variant: Variant, tree: Tree, word: int) -> tuple[int, int]:
    """Return the range of a word's paths."""
    if variant.flat:
        return int(word), int(word) + 1
    return int(tree.word_paths[word]), int(tree.word_paths[word + 1])


@inlined
def tail_of(variant: Variant, tree: Tree, path: int) -> tuple[int, int]:
    """Return the range of a path's steps after its key."""
    if variant.flat:
        return path + 1, path + 1
    return tree.path_steps[path] + 2, int(tree.path_steps[path + 1])


@inlined
def branch_of(variant: Variant, tree: Tree, path: int) -> int:
    """Return a path's branch, numbered within its language."""
    return 0 if variant.flat else int(tree.path_branches[path])


@inlined
def count_in_table(
    variant: Variant,
    tree: Tree,
    state: State,
    chain: int,
    language: int,
    path: int,
    topic: int,
    change: int,
) -> None:
    """Add ``change`` to a path's dense rows: all its nodes and edges, but for a listed key."""
    first_tail, stop = tail_of(variant, tree, path)
    if not variant.sparse:
        state.table[chain, tree.step_edges[first_tail - 1], topic] += change
    if variant.flat:
        state.table[chain, language, topic] += change
        return
    state.table[chain, tree.step_edges[first_tail - 2], topic] += change
    for step in range(first_tail - 2, stop):
        state.table[chain, tree.step_nodes[step], topic] += change
    for step in range(first_tail, stop):
        state.table[chain, tree.step_edges[step], topic] += change


@inlined
def _smoothed(state: State, chain: int, row: int, topic: int) -> np.float32:
    count: np.float32 = np.float32(state.table[chain, row, topic]) + state.row_priors[chain, row]
    return count


@inlined
def _coefficient(
    variant: Variant,
    tree: Tree,
    state: State,
    work: Work,
    chain: int,
    language: int,
    branch: int,
    topic: int,
) -> np.float32:
    factor = document_factor(variant, state, work, chain, topic)
    if variant.flat:
        total = _smoothed(state, chain, language, topic)
        if not variant.sparse:
            total += tree.seeds[tree.row_seeds[language], topic]
        return factor / total
    trunk = tree.branch_steps[tree.language_branches[language] + branch]
    edge = _smoothed(state, chain, tree.step_edges[trunk], topic)
    root = _smoothed(state, chain, tree.step_nodes[trunk], topic)
    return factor * edge / (root * _smoothed(state, chain, tree.step_nodes[trunk + 1], topic))


@inlined
def _num_branches(variant: Variant, tree: Tree, language: int) -> int:
    if variant.flat:
        return 1
    return int(tree.language_branches[language + 1]) - int(tree.language_branches[language])


@inlined
def refresh_topic(
    variant: Variant, tree: Tree, state: State, work: Work, chain: int, language: int, topic: int
) -> None:
    """Bring one topic's coefficients up to date with the counts."""
    for branch in range(_num_branches(variant, tree, language)):
        value = _coefficient(variant, tree, state, work, chain, language, branch, topic)
        if variant.sparse:
            change = np.float64(value) - np.float64(work.coefficients[chain, branch, topic])
            work.coefficient_sums[chain, branch] += change
        work.coefficients[chain, branch, topic] = value


@inlined
def refresh_all(
    variant: Variant, tree: Tree, state: State, work: Work, chain: int, language: int
) -> None:
    """Compute every coefficient afresh, so that none outlives its document."""
    for branch in range(_num_branches(variant, tree, language)):
        for topic in range(tree.num_topics):
            work.coefficients[chain, branch, topic] = _coefficient(
                variant, tree, state, work, chain, language, branch, topic
            )
        sums = doubles(zeros(WIDE))
        for block in range(0, tree.num_topics, WIDE):
            sums = sums + doubles(load(work.coefficients, (chain, branch, block), WIDE))
        work.coefficient_sums[chain, branch] = lane(running_sum(sums), WIDE - 1)
