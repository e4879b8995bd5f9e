"""Where a chain starts. That leaves the posterior alone, but decides which mode the chain finds."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.inference.arrays.chain import Chain
from crosstopic.inference.arrays.counts import Counts
from crosstopic.inference.arrays.layout import Layout
from crosstopic.inference.arrays.priors import Floats
from crosstopic.inference.arrays.schedule import Schedule, Tokens, make_schedule
from crosstopic.inference.arrays.tables import word_probabilities
from crosstopic.inference.factors.documents import SharedPrior
from crosstopic.inference.samplers.moves import moves_for
from crosstopic.inference.samplers.protocol import Move, Sampler
from crosstopic.inference.samplers.unseen import fold_in
from crosstopic.inference.state import FitState
from crosstopic.inference.structure import Structure
from crosstopic.models import Forest
from crosstopic.models.internal import Indices, offsets_of, word_offsets

_LINKED_SWEEPS = 200
_FOLD_IN_SWEEPS = 20
_WARM_UP_SWEEPS = 50
_EM_STEPS, _CONCEPT_PRIOR = 30, 5


def random_chain(structure: Structure, seed: int, number: int) -> Chain:
    """Give each token a likely path, and any topic that it seeds or else any at all.

    A background starts with the tokens that it expects. Each chain has a stream of its own.
    """
    generator = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(number,)))
    forest, words = structure.forest, structure.tokens.words
    topics = generator.integers(structure.num_topics, size=len(words), dtype=np.uint16)
    if (seeds := structure.words.seed_words) is not None:
        order = np.argsort(seeds.words, kind="stable")
        first = np.searchsorted(seeds.words[order], words, "left")
        stop = np.searchsorted(seeds.words[order], words, "right")
        seeded = first < stop
        topics[seeded] = seeds.topics[order[generator.integers(first[seeded], stop[seeded])]]
    paths: Indices = np.zeros(0, np.int64)
    if not forest.is_flat:
        paths = _likely_paths(forest, words, generator)
    if forest.background is not None:
        languages = forest.word_languages
        counts = np.bincount(words, minlength=len(languages))
        expected = forest.background * np.bincount(languages, counts)[languages]
        is_filler = generator.random(len(words)) * counts[words] < expected[words]
        paths[is_filler] = forest.word_paths[words[is_filler]]
    bits = int(generator.integers(2**64, dtype=np.uint64))
    return Chain(topics, paths.astype(np.uint32), bits, structure.starting_values())


def _likely_paths(forest: Forest, words: Indices, generator: np.random.Generator) -> Indices:
    """Draw paths as if there were one topic, whose concepts are fitted to the words by EM.

    Paths seldom move in a sweep, so from arbitrary ones the languages would be tied too late.
    """
    fixed = forest.with_fixed_emission()
    owners, concepts = fixed.path_words, fixed.path_concepts
    tokens = np.bincount(words, minlength=len(forest.word_languages))[owners]
    sizes: NDArray[Any] = np.ones(len(fixed.edge_nodes))
    for _ in range(_EM_STEPS):
        chances = fixed.path_factors * sizes[concepts] * ~forest.is_background
        chances /= np.bincount(owners, chances)[owners]
        sizes = np.bincount(concepts, tokens * chances, len(sizes)) + _CONCEPT_PRIOR
    # Each word's chances sum to 1, so those of word w run from w to w + 1.
    paths = np.searchsorted(np.cumsum(chances), words + generator.random(len(words)), "right")
    return np.clip(paths, forest.first_topical_paths[words], forest.word_paths[words + 1] - 1)


def start_chain(
    sampler: Sampler, seed: int, number: int, init: str, stop: threading.Event | None = None
) -> Chain:
    """Return a chain's state before its first counted sweep. ``stop`` cuts the stages short."""

    def after(
        num_sweeps: int,
        schedule: Schedule | None,
        moves: Sequence[Move] = (),
        by: Sampler = sampler,
    ) -> Chain:
        batch = by.load([chain], schedule)
        for _ in range(num_sweeps):
            if stop is not None and stop.is_set():
                break
            batch.sweep(1, moves)
        return batch.chain(0)

    structure, layout = sampler.structure, sampler.structure.layout
    chain = random_chain(structure, seed, number)
    if (stages := structure.document_prior.stages(layout.tokens.document_languages)) is not None:
        chain = after(stages[1], layout.part(stages[0]), moves_for(structure))
        if init == "random" or structure.words.seed_words is None:
            return chain
        # The seeds may all be in the other languages, which have yet to take up these topics.
        return _under_seeds(structure, after(_WARM_UP_SWEEPS, None))  # the first stage stays frozen
    if init == "random":
        return chain
    # A stream apart from that of the random topics.
    generator = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(number, 0)))
    if informed := structure.document_prior.start(layout, generator):
        values = {structure.priors.roles[role]: value for role, value in informed.items()}
        chain = replace(chain, values={**chain.values, **values})
    # Paths that seldom move would lag far behind the topics, and tie the languages wrongly.
    free, linked = sampler.with_free_paths(), layout.is_linked
    warms_up = free is not sampler
    if linked.any() and layout.tokens.lengths[~linked].any():
        chain = after(_LINKED_SWEEPS, layout.part(linked))
        chain = with_rest_inferred(structure, chain, linked)
    else:
        # Seeds can leave their topic while topics form, and no move renumbers all languages.
        # Concentrations drawn from random assignments would grow, and keep topics from forming.
        warms_up |= structure.words.seed_words is not None or any(
            structure.role_of(name).sliced or structure.document_prior in structure.factors_of(name)
            for name in structure.priors.sampled
        )
    if warms_up:
        chain = after(_WARM_UP_SWEEPS, layout.schedule, by=free)
    return _under_seeds(structure, chain)


def with_rest_inferred(structure: Structure, chain: Chain, fitted: NDArray[np.bool_]) -> Chain:
    """Infer the other documents' topics from the words of the ``fitted`` documents' topics."""
    rest = structure.layout.part(~fitted)
    phi = _word_probabilities(structure, chain, structure.layout.part(fitted))
    alpha = structure.document_prior.table(structure.priors.parameters(chain.values))
    _, topics = fold_in(rest, phi, alpha, _FOLD_IN_SWEEPS, chain.generator, threaded=False)
    return replace(chain, topics=rest.scatter(topics, chain.topics))


def chain_from(earlier: FitState, state: FitState, number: int) -> Chain:
    """Start a chain from the topics of an earlier fit's, on the same corpus or on another."""
    old, new = earlier.structure, state.structure
    last = earlier.chains[number % len(earlier.chains)]
    chain = random_chain(new, state.options.seed, number)
    values = {
        name: last.values[name]
        for name, prior in new.priors.sampled.items()
        if name in last.values
        and last.values[name].shape == prior.shape
        and old.priors.roles_of(name) == new.priors.roles_of(name)
    }
    chain = replace(chain, values={**chain.values, **values})
    known = _earlier_words(earlier.corpus, state.corpus)[new.tokens.words]
    offsets = old.tokens.document_offsets, new.tokens.document_offsets
    if np.array_equal(known, old.tokens.words) and np.array_equal(*offsets):
        paths = last.paths if _have_equal_paths(old, new) else chain.paths
        chain = replace(chain, topics=last.topics, paths=paths)
    else:
        topics = _inferred_topics(old, last, new, known, chain.generator)
        chain = _with_topics(new.layout, chain, topics)
    names = [getattr(each.words.seed_words, "names", None) for each in (old, new)]
    return chain if names[0] == names[1] else _under_seeds(new, chain)


def _have_equal_paths(old: Structure, new: Structure) -> bool:
    return (
        np.array_equal(old.tokens.words, new.tokens.words)
        and np.array_equal(old.forest.word_paths, new.forest.word_paths)
        and np.array_equal(old.forest.step_edges, new.forest.step_edges)
    )


def _inferred_topics(
    old: Structure, last: Chain, new: Structure, known: Indices, seed: int
) -> NDArray[np.int64]:
    """Return (token,) topics under an earlier chain's, given the words' numbers there or -1."""
    shared = np.flatnonzero(known >= 0)
    if len(shared) == 0:
        raise CrosstopicError(
            "init shares no word with this corpus, so its topics cannot carry over"
        )
    positions = {lang: position for position, lang in enumerate(old.forest.languages)}
    languages = np.array([positions.get(lang, 0) for lang in new.forest.languages])
    offsets = offsets_of(known >= 0)[new.tokens.document_offsets]
    tokens = Tokens(known[shared], offsets, languages[new.tokens.document_languages])
    prior = SharedPrior(new.num_topics)  # what gave documents their own α may be missing here
    schedule = make_schedule(tokens, new.groups, prior.rows_of(len(new.groups)))
    alpha, topics = prior.table({"alpha": old.alpha(last.values)}), np.full(len(known), -1)
    _, topics[shared[schedule.tokens]] = fold_in(
        schedule, _word_probabilities(old, last), alpha, _FOLD_IN_SWEEPS, seed
    )
    return topics


def _word_probabilities(
    structure: Structure, chain: Chain, schedule: Schedule | None = None
) -> Callable[[Indices], Floats]:
    counts = Counts.of(structure.layout, chain, schedule).words
    return partial(word_probabilities, structure.layout, structure.row_priors(chain.values), counts)


def _under_seeds(structure: Structure, chain: Chain) -> Chain:
    """Give each seeded topic's number, and so its name, to the topic that has most of its seeds."""
    if (seeds := structure.words.seed_words) is None:
        return chain
    size, seeded = structure.num_topics, np.unique(seeds.topics)
    tokens = (np.isin(structure.tokens.words, seeds.words[seeds.topics == each]) for each in seeded)
    counts = np.array([np.bincount(chain.topics[own], minlength=size) for own in tokens])
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    best = scipy.optimize.linear_sum_assignment(shares, maximize=True)[1]
    order = np.arange(size)  # each topic's earlier number; as few as possible change
    order[np.setdiff1d(best, seeded)], order[seeded] = np.setdiff1d(seeded, best), best
    values = dict(chain.values)
    for name, value in values.items():
        if np.ndim(value) and structure.role_of(name).axes[0] == "topic":
            values[name] = value[order]
    return replace(chain, topics=np.argsort(order)[chain.topics].astype(np.uint16), values=values)


def _with_topics(layout: Layout, chain: Chain, topics: NDArray[np.int64]) -> Chain:
    """Take over (token,) topics. Where one is -1, copy that of another token of the document."""
    generator, known = np.random.default_rng(chain.generator), topics >= 0
    before = np.concatenate([[0], np.cumsum(known)])[layout.tokens.document_offsets]
    low, high = (np.repeat(ends, layout.tokens.lengths) for ends in (before[:-1], before[1:]))
    copying = ~known & (low < high)
    result = np.where(known, topics, chain.topics)
    result[copying] = topics[known][generator.integers(low[copying], high[copying])]
    return replace(chain, topics=result.astype(np.uint16))


def _earlier_words(earlier: Corpus, corpus: Corpus) -> np.ndarray:
    """Return each word's number in an earlier corpus, or -1."""
    starts = word_offsets(earlier)
    numbers = []
    for lang, words in corpus.vocabulary.items():
        ids = earlier.lookup(lang, words) if lang in earlier.languages else np.full(len(words), -1)
        start = starts[earlier.languages.index(lang)] if lang in earlier.languages else 0
        numbers.append(np.where(ids < 0, -1, ids + start))
    return np.concatenate(numbers)
