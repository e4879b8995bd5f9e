"""The kernel for many topics: weigh lists of each key's non-zero topics, and one prior bucket.

A list is sorted by topic, so it depends on the counts alone, and a resumed chain draws what an
unbroken one would. Most tokens keep their topic. So the token's own count stays in its list while
it is weighed, and is left out in the registers.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from crosstopic.inference.collapsed.arrays import (
    ATTEMPTS,
    Flags,
    State,
    Tree,
    Work,
    branch_of,
    key_of,
    list_of,
    tail_of,
)
from crosstopic.inference.collapsed.skeleton import accepts, add, assign, may_leave, remove
from crosstopic.inference.kernels.compiler import inlined
from crosstopic.inference.kernels.draws import pick, uniform
from crosstopic.inference.kernels.vectors import (
    BLOCK,
    ZERO,
    count_up_to,
    floats,
    gather,
    lane,
    less_one_at,
    load,
    opaque,
    running_sum,
    store,
    where_positive,
)

UNLISTED = 2**32 - 1
"""The slot of a choice that came from the prior bucket."""

_NOWHERE = UNLISTED - 1  # before the token's own slot has been found


@inlined
def resample_sparse(
    flags: Flags,
    tree: Tree,
    state: State,
    work: Work,
    language: int,
    paths: tuple[int, int],
    token: int,
    chain: int,
) -> None:
    """Remove a token, weigh the lists and the prior bucket of some paths, draw, and add it."""
    path, topic = remove(flags, tree, state, work, language, paths[0], token, chain)
    filled, mass = _weigh(flags, tree, state, work, chain, paths, path, topic)
    choice = work.choice[chain]
    for _ in range(ATTEMPTS):
        drawn = _draw(flags, tree, state, work, chain, paths, filled, mass)
        if drawn and accepts(flags, state, work, chain):
            # The processor bets that the token stays, and starts on the next one before it knows.
            stays = choice["slot"] == choice["old_slot"] and (flags.flat or choice["path"] == path)
            if not stays and may_leave(flags, state, work, chain, topic):
                path, topic = assign(flags, state, work, path, token, chain)
                _move_in_lists(flags, tree, state, work, chain)
            break
    add(flags, tree, state, work, language, path, topic, chain)


@inlined
def _weigh(
    flags: Flags,
    tree: Tree,
    state: State,
    work: Work,
    chain: int,
    paths: tuple[int, int],
    old_path: int,
    old_topic: int,
) -> tuple[int, np.float32]:
    """Write the running sums of the listed weights; return their number, and the whole mass."""
    filled, listed, unlisted, old_slot = 0, ZERO, ZERO, _NOWHERE
    for path in range(paths[0], paths[1]):
        unlisted += _prior_mass(flags, tree, state, work, chain, path)
        branch = branch_of(flags, tree, path)
        first_tail, stop_tail = tail_of(flags, tree, path)
        slot = list_of(flags, tree, path)
        holds_token = flags.flat or slot == list_of(flags, tree, old_path)
        own_topic = int(old_topic) if holds_token else -1
        while True:
            at = (chain, slot)
            counts = load(state.list_counts, at, BLOCK)
            others, own_lane = less_one_at(counts, load(state.list_topics, at, BLOCK), own_topic)
            old_slot = slot + trailing_zeros(own_lane) if own_lane else old_slot
            weights = floats(others)
            if first_tail < stop_tail:
                # The counts bend a tail away from its prior mean, so these topics get their whole
                # weight here, and are rejected when they come from the prior bucket.
                key_prior = state.row_priors[chain, key_of(flags, tree, path)]
                weights = where_positive(weights, weights + key_prior)
            for step in range(first_tail, stop_tail):
                edge, node = tree.step_edges[step], tree.step_nodes[step]
                above = floats(gather(state.table, (edge, chain, 0), state.list_topics, at, BLOCK))
                below = floats(gather(state.table, (node, chain, 0), state.list_topics, at, BLOCK))
                above = above + state.row_priors[chain, edge]
                weights = weights * (above / (below + state.row_priors[chain, node]))
            if not flags.flat:
                weights = weights * tree.paths[path]["emission"]
            shared = gather(work.coefficients, (chain, branch, 0), state.list_topics, at, BLOCK)
            sums = running_sum(weights * shared) + listed
            store(work.weights, (chain, filled), sums)
            if not flags.flat:
                work.block_slots[chain, filled // BLOCK] = slot
                work.block_paths[chain, filled // BLOCK] = path
            listed, filled, slot = lane(sums, BLOCK - 1), filled + BLOCK, slot + BLOCK
            if state.list_counts[chain, np.uint64(slot - 1)] == 0:
                break
    work.choice[chain]["old_slot"] = old_slot
    return filled, listed + unlisted


@inlined
def _draw(
    flags: Flags,
    tree: Tree,
    state: State,
    work: Work,
    chain: int,
    paths: tuple[int, int],
    filled: int,
    mass: np.float32,
) -> bool:
    """Draw a candidate into ``work.choice``, or return False if the draw must be repeated."""
    point = mass * uniform(state.generator, chain)
    position, block = 0, 0
    while True:
        position += count_up_to(load(work.weights, (chain, block), BLOCK), point)
        block = opaque(block + BLOCK)
        if block == filled:
            break
    if position == filled:
        return _draw_unlisted(flags, tree, state, work, chain, paths)
    if flags.flat:
        path, slot = paths[0], list_of(flags, tree, paths[0]) + position
    else:
        path = int(work.block_paths[chain, position // BLOCK])
        slot = work.block_slots[chain, position // BLOCK] + position % BLOCK
    topic = state.list_topics[chain, np.uint64(slot)]
    choice = work.choice[chain]
    choice["topic"], choice["path"], choice["slot"] = topic, path, slot
    return bool(topic < tree.num_topics)  # degenerate weights can land on the padding


@inlined
def _prior_mass(
    flags: Flags, tree: Tree, state: State, work: Work, chain: int, path: int
) -> np.float32:
    coefficients = np.float32(work.coefficient_sums[chain, branch_of(flags, tree, path)])
    prior = work.word_prior[chain] if flags.flat else state.path_priors[chain, path]
    mass: np.float32 = prior * coefficients
    return mass


@inlined
def _draw_unlisted(
    flags: Flags, tree: Tree, state: State, work: Work, chain: int, paths: tuple[int, int]
) -> bool:
    path, stop = paths
    if stop - path > 1:
        mass = ZERO
        for other in range(path, stop):
            mass += _prior_mass(flags, tree, state, work, chain, other)
        rest = mass * uniform(state.generator, chain)
        while path < stop - 1:
            rest -= _prior_mass(flags, tree, state, work, chain, path)
            if rest < ZERO:
                break
            path += 1
    row = (chain, branch_of(flags, tree, path))
    topic = pick(work.coefficients, row, tree.num_topics, uniform(state.generator, chain))
    if topic >= tree.num_topics:
        return False
    choice = work.choice[chain]
    choice["topic"], choice["path"], choice["slot"] = topic, path, UNLISTED
    first_tail, stop_tail = tail_of(flags, tree, path)
    if first_tail == stop_tail:
        return True
    slot = _find(state, chain, list_of(flags, tree, path), topic)
    own = 1 if slot == choice["old_slot"] else 0
    return bool(state.list_topics[chain, slot] != topic or state.list_counts[chain, slot] == own)


@inlined
def _find(state: State, chain: int, start: int, topic: int) -> int:
    """Return the slot that a topic has, or would get, in a list."""
    slot = int(start)
    while state.list_topics[chain, slot] < topic:
        slot += 1
    return slot


@inlined
def enlist(flags: Flags, tree: Tree, state: State, chain: int, path: int, topic: int) -> None:
    """Count one more token of a topic in the list of a path's key."""
    slot = _find(state, chain, list_of(flags, tree, path), topic)
    if state.list_topics[chain, slot] == topic:
        state.list_counts[chain, slot] += 1
        return
    moved_topic, moved_count = int(topic), 1
    while moved_count:
        next_topic, next_count = state.list_topics[chain, slot], state.list_counts[chain, slot]
        state.list_topics[chain, slot], state.list_counts[chain, slot] = moved_topic, moved_count
        moved_topic, moved_count, slot = int(next_topic), int(next_count), slot + 1


@inlined
def _move_in_lists(flags: Flags, tree: Tree, state: State, work: Work, chain: int) -> None:
    """Move the open token's count from its old slot to the one chosen."""
    choice = work.choice[chain]
    new_slot, old_slot = choice["slot"], choice["old_slot"]
    if new_slot != UNLISTED:
        state.list_counts[chain, new_slot] += 1
    state.list_counts[chain, old_slot] -= 1
    if state.list_counts[chain, old_slot] == 0:
        slot = int(old_slot)
        while state.list_topics[chain, slot] < tree.num_topics:
            state.list_topics[chain, slot] = state.list_topics[chain, slot + 1]
            state.list_counts[chain, slot] = state.list_counts[chain, slot + 1]
            slot += 1
    if new_slot == UNLISTED:
        enlist(flags, tree, state, chain, choice["path"], choice["topic"])
