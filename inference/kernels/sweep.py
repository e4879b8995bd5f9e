"""The one collapsed Gibbs step of the whole zoo: remove a token, weigh, draw, add it back."""

from collections.abc import Callable
from functools import cache

import numpy as np

from crosstopic.inference.kernels.arrays import (
    ZERO,
    Array,
    State,
    Text,
    Tree,
    Variant,
    Work,
)
from crosstopic.inference.kernels.compiling import (
    in_each_chain,
    inlined,
    inlined_and_cached,
    kernel,
)
from crosstopic.inference.kernels.dense import draw_dense, weigh_dense
from crosstopic.inference.kernels.documents import count_in_group, open_group, open_language
from crosstopic.inference.kernels.draws import scramble, uniform
from crosstopic.inference.kernels.response import (
    count_in_response,
    open_response,
    renew_tilt,
    response_accepts,
    tilt_is_stale,
)
from crosstopic.inference.kernels.scratch import work_on_stack
from crosstopic.inference.kernels.screening import find_topic, screen, stays
from crosstopic.inference.kernels.sparse import draw_sparse, move_in_lists, weigh_sparse
from crosstopic.inference.kernels.words import (
    count_in_table,
    fetch_ahead,
    refresh_all,
    refresh_topic,
)

# After this many rejections a token stays as it is. That leaves the posterior invariant too, and no
# degenerate weights can hang a sweep.
_ATTEMPTS = 1000


@inlined
def _visit_token(
    variant: Variant, text: Text, tree: Tree, state: State, work: Work, language: int, token: int
) -> None:
    """Resample one token in each chain."""
    fetch_ahead(variant, text, tree, state, token)
    if variant.screened:
        screen(variant, tree, state, work, text.words[token], token)
    _resample(variant, tree, state, work, language, text.words[token], token)


@in_each_chain
def _resample(
    variant: Variant,
    tree: Tree,
    state: State,
    work: Work,
    language: int,
    word: int,
    token: int,
    chain: int,
) -> None:
    if variant.screened:
        if stays(work, chain):
            return
        if variant.chains > 1:  # a lone chain has done so
            find_topic(variant, tree, work, chain)
    # Remove.
    topic, path = state.topics[chain, token], word if variant.flat else state.paths[chain, token]
    _count(variant, tree, state, work, chain, language, path, topic, -1)
    if not variant.plain and tilt_is_stale(work, chain):
        renew_tilt(state, work, chain, tree.num_topics)
        refresh_all(variant, tree, state, work, chain, language)
    # Weigh and draw, unless screening has done so.
    if not variant.screened:
        _choose(variant, tree, state, work, chain, word, path, topic)
    # Add. The processor bets that the token stays, and starts on the next one before it knows.
    choice = work.choice[chain]
    if not (variant.sparse and variant.flat and choice["slot"] == choice["old_slot"]):
        topic = state.topics[chain, token] = choice["topic"]
        if not variant.flat:
            path = state.paths[chain, token] = choice["path"]
        if variant.sparse and variant.learn:
            move_in_lists(variant, tree, state, work, chain)
    _count(variant, tree, state, work, chain, language, path, topic, 1)


@inlined
def _count(
    variant: Variant,
    tree: Tree,
    state: State,
    work: Work,
    chain: int,
    language: int,
    path: int,
    topic: int,
    change: int,
) -> None:
    count_in_group(variant, work, chain, topic, change)
    if not variant.plain:
        count_in_response(state, work, chain, topic, change)
    if variant.learn:
        count_in_table(variant, tree, state, chain, language, path, topic, change)
    refresh_topic(variant, tree, state, work, chain, language, topic)


@inlined
def _choose(
    variant: Variant,
    tree: Tree,
    state: State,
    work: Work,
    chain: int,
    word: int,
    old_path: int,
    old_topic: int,
) -> None:
    """Draw a topic and a path from the token's conditional, into ``work.choice``."""
    if variant.sparse:
        filled, mass = weigh_sparse(variant, tree, state, work, chain, word, old_path, old_topic)
    else:
        filled, mass = weigh_dense(variant, tree, state, work, chain, word), ZERO
    choice = work.choice[chain]
    for _ in range(_ATTEMPTS):
        if variant.sparse:
            drawn = draw_sparse(variant, tree, state, work, chain, word, filled, mass)
        else:
            drawn = draw_dense(variant, tree, state, work, chain, word, filled)
        if drawn and (variant.plain or response_accepts(state, work, chain, choice["topic"])):
            return
    choice["topic"], choice["path"], choice["slot"] = old_topic, old_path, choice["old_slot"]


@inlined_and_cached
def _visit_group(
    variant: Variant, text: Text, tree: Tree, state: State, work: Work, group: int
) -> None:
    open_group(variant, text, state, work, group)
    for document in range(text.group_documents[group], text.group_documents[group + 1]):
        language = text.document_languages[document]
        if not variant.plain:  # then there is one chain
            if state.chi[0] > 0:
                open_language(text, state, work, group, document)
            open_response(text, state, work, 0, document, tree.num_topics)
        for chain in range(variant.chains):
            refresh_all(variant, tree, state, work, chain, language)
        for token in range(text.document_tokens[document], text.document_tokens[document + 1]):
            _visit_token(variant, text, tree, state, work, language, token)


@inlined
def _add_counts(
    text: Text, state: State, work: Work, first: int, stop: int, rows: Array, totals: Array
) -> None:
    """Add the counts of each document of the open group to its row of ``totals``."""
    offsets = text.document_tokens
    if stop == first + 1 and totals.shape[1] < 4 * (offsets[stop] - offsets[first]):
        for topic in range(totals.shape[1]):  # counted already, and quicker than the tokens
            totals[rows[first], topic] += work.group_counts[0, topic]
        return
    for document in range(first, stop):
        for token in range(offsets[document], offsets[document + 1]):
            totals[rows[document], state.topics[0, token]] += 1


def _name(variant: Variant) -> str:
    return "".join(f"_{name}{int(chosen)}" for name, chosen in variant._asdict().items() if chosen)


@cache
def sweep_kernel(variant: Variant) -> Callable[[Text, Tree, State, Work, Array, int], None]:
    """Return the compiled function that sweeps ``num_sweeps`` times over ``groups``."""
    chains, screened = variant.chains, variant.screened

    def sweep(
        text: Text, tree: Tree, state: State, work: Work, groups: Array, num_sweeps: int
    ) -> None:
        if screened:
            assert state.table.shape[2] == screened  # which also makes it a constant
            work = work_on_stack(chains, screened)
        for _ in range(num_sweeps):
            for group in groups:
                _visit_group(variant, text, tree, state, work, group)

    return kernel(sweep, _name(variant))


@cache
def fold_in_kernel(variant: Variant) -> Callable[..., None]:
    """Return the compiled function that samples each of ``groups`` alone, with the topics fixed.

    A group's generator starts from the seed and its own words, so no other group affects it. After
    ``burn_in`` sweeps, every sweep adds each document's counts to ``totals[rows[document]]``.
    """
    chains, screened = variant.chains, variant.screened

    def fold_in(
        text: Text,
        tree: Tree,
        state: State,
        work: Work,
        groups: Array,
        seed: np.uint64,
        burn_in: int,
        num_sweeps: int,
        rows: Array,
        totals: Array,
    ) -> None:
        if screened:
            assert state.table.shape[2] == screened  # which also makes it a constant
            work = work_on_stack(chains, screened)
        for group in groups:
            first, stop = text.group_documents[group], text.group_documents[group + 1]
            tokens = range(text.document_tokens[first], text.document_tokens[stop])
            state.generator[0] = seed
            for token in tokens:
                state.generator[0] = scramble(state.generator[0] + np.uint64(text.words[token] + 1))
            for token in tokens:
                state.topics[0, token] = int(float(uniform(state.generator, 0)) * tree.num_topics)
            for sweep in range(num_sweeps):
                _visit_group(variant, text, tree, state, work, group)
                if sweep >= burn_in:
                    _add_counts(text, state, work, first, stop, rows, totals)

    return kernel(fold_in, _name(variant))
