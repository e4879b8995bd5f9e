"""Where a chain starts. That leaves the posterior alone, but decides which mode the chain finds."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import optimize

from crosstopic.inference.samplers.choosing import moves_for
from crosstopic.inference.samplers.moves.parameters import starting_values
from crosstopic.inference.samplers.protocol import Move, Sampler
from crosstopic.inference.samplers.unseen import fold_in
from crosstopic.inference.structure.counts import Tallies
from crosstopic.inference.structure.layout import Layout
from crosstopic.inference.structure.run import Chain
from crosstopic.inference.structure.schedule import Schedule
from crosstopic.inference.structure.word_factors import WordFactors

_LINKED_SWEEPS = 200
_FOLD_IN_SWEEPS = 20
_WARM_UP_SWEEPS = 50


def linked_across_languages(layout: Layout) -> NDArray[np.bool_]:
    """Return which documents are in a group that has tokens in several languages."""
    schedule, linked = layout.schedule, np.zeros(len(layout.structure.groups), bool)
    linked[schedule.documents] = schedule.text.group_languages[schedule.document_groups] > 1
    return linked


def random_chain(layout: Layout, seed: int, number: int) -> Chain:
    """Give each token any of its paths, and any topic that it seeds or else any at all.

    Each chain has a stream of its own.
    """
    generator = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(number,)))
    forest, words = layout.structure.forest, layout.tokens.words
    topics = generator.integers(layout.num_topics, size=len(words), dtype=np.uint16)
    if (seeds := layout.structure.words.seed_words) is not None:
        order = np.argsort(seeds.words, kind="stable")
        first = np.searchsorted(seeds.words[order], words, "left")
        stop = np.searchsorted(seeds.words[order], words, "right")
        seeded = first < stop
        topics[seeded] = seeds.topics[order[generator.integers(first[seeded], stop[seeded])]]
    paths = np.zeros(0, np.int64)
    if not forest.is_flat:
        paths = generator.integers(forest.word_paths[words], forest.word_paths[words + 1])
    bits = int(generator.integers(2**64, dtype=np.uint64))
    return Chain(topics, paths.astype(np.uint32), bits, starting_values(layout.structure))


def start_chain(
    sampler: Sampler, seed: int, number: int, init: str, stop: threading.Event | None = None
) -> Chain:
    """Return a chain's state before its first counted sweep. ``stop`` cuts the stages short."""

    def after(num_sweeps: int, schedule: Schedule | None, moves: Sequence[Move] = ()) -> Chain:
        batch = sampler.load([chain], schedule)
        for _ in range(num_sweeps):
            if stop is not None and stop.is_set():
                break
            batch.sweep(1, moves)
        return batch.chain(0)

    layout, structure = sampler.layout, sampler.layout.structure
    chain = random_chain(layout, seed, number)
    if (stages := structure.prior.stages(layout.tokens.document_languages)) is not None:
        chain = after(stages[1], layout.part(stages[0]), moves_for(layout))
        if init == "random" or structure.words.seed_words is None:
            return chain
        # The seeds may all be in the other languages, which have yet to take up these topics.
        return under_seeds(layout, after(_WARM_UP_SWEEPS, None))  # the first stage stays frozen
    if init == "random":
        return chain
    # A stream apart from that of the random topics.
    generator = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(number, 0)))
    if informed := structure.prior.start(layout, generator):
        values = {structure.roles[role]: value for role, value in informed.items()}
        chain = replace(chain, values={**chain.values, **values})
    linked = linked_across_languages(layout)
    if linked.any() and layout.tokens.lengths[~linked].any():
        core, rest = layout.part(linked), layout.part(~linked)
        chain = after(_LINKED_SWEEPS, core)
        parameters, counts = structure.parameters(chain.values), Tallies.of(layout, chain, core)
        phi = partial(WordFactors(layout, parameters).probabilities, counts=counts.words)
        alpha = structure.prior.table(parameters)
        _, topics = fold_in(rest, phi, alpha, _FOLD_IN_SWEEPS, chain.generator, threaded=False)
        return under_seeds(layout, replace(chain, topics=rest.scatter(topics, chain.topics)))
    # Seeds can leave their topic while topics form, and no move renumbers all languages.
    # Concentrations drawn from random assignments would grow, and keep topics from forming.
    if structure.words.seed_words is not None or any(
        structure.role_of(name).sliced or structure.prior in structure.factors_of(name)
        for name in structure.sampled
    ):
        return under_seeds(layout, after(_WARM_UP_SWEEPS, layout.schedule))
    return chain


def under_seeds(layout: Layout, chain: Chain) -> Chain:
    """Give each seeded topic's number, and so its name, to the topic that has most of its seeds."""
    if (seeds := layout.structure.words.seed_words) is None:
        return chain
    size, seeded = layout.num_topics, np.unique(seeds.topics)
    tokens = (np.isin(layout.tokens.words, seeds.words[seeds.topics == each]) for each in seeded)
    counts = np.array([np.bincount(chain.topics[own], minlength=size) for own in tokens])
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    best = optimize.linear_sum_assignment(shares, maximize=True)[1]
    order = np.arange(size)  # each topic's earlier number; as few as possible change
    order[np.setdiff1d(best, seeded)], order[seeded] = np.setdiff1d(seeded, best), best
    values = dict(chain.values)
    for name, value in values.items():
        if np.ndim(value) and layout.structure.role_of(name).axes[0] == "topic":
            values[name] = value[order]
    return replace(chain, topics=np.argsort(order)[chain.topics].astype(np.uint16), values=values)


def with_topics(layout: Layout, chain: Chain, topics: NDArray[np.int64]) -> Chain:
    """Take over (token,) topics. Where one is -1, copy that of another token of the document."""
    generator, known = np.random.default_rng(chain.generator), topics >= 0
    before = np.concatenate([[0], np.cumsum(known)])[layout.tokens.document_offsets]
    low, high = (np.repeat(ends, layout.tokens.lengths) for ends in (before[:-1], before[1:]))
    copying = ~known & (low < high)
    result = np.where(known, topics, chain.topics)
    result[copying] = topics[known][generator.integers(low[copying], high[copying])]
    return replace(chain, topics=result.astype(np.uint16))
