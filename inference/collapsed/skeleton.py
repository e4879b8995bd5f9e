"""The skeleton of every collapsed kernel: remove a token, weigh, draw, and add it.

Removing and adding are here, with the counts and the coefficients that they keep up to date.
Weighing and drawing are each kernel's own, in `screened`, `sparse` and `dense`.

A candidate (topic k, path r) weighs ``coefficient[branch, k] * (key count + prior) * tail``, times
any fixed emission. The coefficient holds what all words of a branch have in common: the document
factor D[k], the trunk, and the denominator of the key's node. Where tokens are screened, it is kept
in two parts, D[k] over the root's count and the rest, so that a move changes only its own branch.
"""

import numpy as np

from crosstopic.inference.collapsed.arrays import (
    Flags,
    State,
    Tree,
    Work,
    branch_of,
    branch_rows,
    is_integrated_out,
    key_of,
    path_of,
    tail_of,
)
from crosstopic.inference.collapsed.targets import (
    count_in_response,
    renew_tilt,
    response_accepts,
    target_allows,
    tilt_is_stale,
)
from crosstopic.inference.kernels.compiler import inlined
from crosstopic.inference.kernels.vectors import WIDE, doubles, load, opaque, total, zeros


@inlined
def remove(
    flags: Flags,
    tree: Tree,
    state: State,
    work: Work,
    language: int,
    word: int,
    token: int,
    chain: int,
) -> tuple[int, int]:
    """Take a token out of all counts, and return its path and its topic."""
    path, topic = path_of(flags, state, word, token, chain), state.topics[chain, token]
    _count(flags, tree, state, work, chain, language, path, topic, -1)
    if not flags.plain and tilt_is_stale(work, chain):
        renew_tilt(state, work, chain, tree.num_topics)
        refresh_all(flags, tree, state, work, chain, language)
    return path, topic


@inlined
def accepts(flags: Flags, state: State, work: Work, chain: int) -> bool:
    """Correct the choice for a factor that the weights hold only roughly."""
    return flags.plain or response_accepts(state, work, chain, work.choice[chain]["topic"])


@inlined
def may_leave(flags: Flags, state: State, work: Work, chain: int, topic: int) -> bool:
    """Test the choice against a factor that the weights leave out. If it fails, the token stays."""
    return flags.plain or target_allows(state, work, chain, topic, work.choice[chain]["topic"])


@inlined
def assign(
    flags: Flags, state: State, work: Work, path: int, token: int, chain: int
) -> tuple[int, int]:
    """Give a token the path and the topic that were chosen, and return them. Flat paths stay."""
    choice = work.choice[chain]
    state.topics[chain, token] = choice["topic"]
    if not flags.flat:
        state.paths[chain, token] = choice["path"]
    return path if flags.flat else choice["path"], choice["topic"]


@inlined
def add(
    flags: Flags,
    tree: Tree,
    state: State,
    work: Work,
    language: int,
    path: int,
    topic: int,
    chain: int,
) -> None:
    """Put a token into all counts."""
    _count(flags, tree, state, work, chain, language, path, topic, 1)


@inlined
def _count(
    flags: Flags,
    tree: Tree,
    state: State,
    work: Work,
    chain: int,
    language: int,
    path: int,
    topic: int,
    change: int,
) -> None:
    """Add ``change`` tokens of a path and a topic to the counts of every factor."""
    count_in_table(flags, tree, state, chain, language, path, topic, change)
    if is_integrated_out(flags, tree, path):
        return
    work.group_counts[chain, topic] += change
    if not flags.plain:
        work.language_counts[chain, topic] += change
        count_in_response(state, work, chain, topic, change)
    if flags.screened and not flags.flat:
        branch = branch_of(flags, tree, path)
        work.trunks[chain, branch, topic] = trunk(tree, state, chain, language, branch, topic, 0)
    _refresh_topic(flags, tree, state, work, chain, language, topic)


@inlined
def _document_factor(
    flags: Flags, state: State, work: Work, chain: int, topic: int, own: int
) -> np.float32:
    """Return D[k], times the response factor at its reference residual."""
    count = np.float32(np.int32(work.group_counts[chain, topic] - own))
    factor: np.float32 = count + work.group_prior[chain, topic]
    if not flags.plain:
        factor *= work.tilt[chain, topic]
        if state.chi[chain] > 0:
            in_language = np.float32(work.language_counts[chain, topic]) + state.chi[chain]
            factor *= in_language / (count + work.language_prior[chain])
    return factor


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
        state.table[key_of(flags, tree, path), chain, topic] += change
    if flags.flat:
        state.table[language, chain, topic] += change
        return
    rows = branch_rows(tree, language, branch_of(flags, tree, path))
    for row in (rows["root"], rows["trunk"], rows["hub"]):
        state.table[row, chain, topic] += change
    step, stop_tail = tail_of(flags, tree, path)
    while step < stop_tail:
        state.table[tree.step_nodes[np.uint32(step)], chain, topic] += change
        state.table[tree.step_edges[np.uint32(step)], chain, topic] += change
        step = opaque(step + 1)


@inlined
def _smoothed(state: State, chain: int, row: int, topic: int, own: int) -> np.float32:
    """Return a row's count of a topic, less ``own`` tokens, plus its prior."""
    count = np.float32(np.int32(state.table[row, chain, topic] - own))
    return np.float32(count + state.row_priors[chain, row])


@inlined
def coefficient(
    flags: Flags,
    tree: Tree,
    state: State,
    work: Work,
    chain: int,
    language: int,
    branch: int,
    topic: int,
    own: int,
) -> np.float32:
    """Compute a coefficient as it would be without ``own`` tokens of that branch and topic."""
    factor = _document_factor(flags, state, work, chain, topic, own)
    if flags.flat or flags.screened:
        tokens = _smoothed(state, chain, language, topic, own)
        if not (flags.sparse or flags.screened):
            tokens += tree.seeds[tree.row_seeds[language], topic]
        return factor / tokens
    root = _smoothed(state, chain, branch_rows(tree, language, branch)["root"], topic, own)
    return factor / root * trunk(tree, state, chain, language, branch, topic, own)


@inlined
def trunk(
    tree: Tree, state: State, chain: int, language: int, branch: int, topic: int, own: int
) -> np.float32:
    """Compute a branch's own part of its coefficient, without ``own`` tokens."""
    rows = branch_rows(tree, language, branch)
    tokens = _smoothed(state, chain, rows["trunk"], topic, own)
    return tokens / _smoothed(state, chain, rows["hub"], topic, own)


@inlined
def _num_coefficients(flags: Flags, tree: Tree, language: int) -> int:
    """Return how many a topic has in a language."""
    return 1 if flags.flat or flags.screened else _num_branches(tree, language)


@inlined
def _num_branches(tree: Tree, language: int) -> int:
    return int(tree.language_branches[language + 1]) - int(tree.language_branches[language])


@inlined
def _refresh_topic(
    flags: Flags, tree: Tree, state: State, work: Work, chain: int, language: int, topic: int
) -> None:
    """Bring one topic's coefficients up to date with the counts."""
    branch, stop = 0, _num_coefficients(flags, tree, language)
    while branch < stop:
        value = coefficient(flags, tree, state, work, chain, language, branch, topic, 0)
        if flags.sparse:
            change = np.float64(value) - np.float64(work.coefficients[chain, branch, topic])
            work.coefficient_sums[chain, branch] += change
        work.coefficients[chain, np.uint64(branch), topic] = value
        branch = 1 if flags.flat or flags.screened else opaque(branch + 1)


@inlined
def refresh_all(
    flags: Flags, tree: Tree, state: State, work: Work, chain: int, language: int
) -> None:
    """Compute every coefficient afresh, so that none outlives its document."""
    work.word_prior[chain] = state.row_priors[chain, branch_rows(tree, language, 0)["key"]]
    width = state.table.shape[2]  # whole vectors; the padding comes out as zero
    if flags.screened and not flags.flat:
        for branch in range(_num_branches(tree, language)):
            for topic in range(width):
                own = trunk(tree, state, chain, language, branch, topic, 0)
                work.trunks[chain, branch, topic] = own
    for branch in range(_num_coefficients(flags, tree, language)):
        for topic in range(width):
            work.coefficients[chain, branch, topic] = coefficient(
                flags, tree, state, work, chain, language, branch, topic, 0
            )
        if flags.sparse:
            sums = doubles(zeros(WIDE))
            for block in range(0, tree.num_topics, WIDE):
                sums = sums + doubles(load(work.coefficients, (chain, branch, block), WIDE))
            work.coefficient_sums[chain, branch] = total(sums)
