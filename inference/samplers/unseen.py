"""Infer documents' topics against a fixed table of word probabilities.

Each *lane* of a vector holds a group of its own, so one instruction weighs a topic for sixteen
tokens. A *position* counts a group's tokens. No draw depends on which groups go together.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from crosstopic.inference.arrays.schedule import Schedule, Text
from crosstopic.inference.arrays.tables import renumbered
from crosstopic.inference.kernels.compiler import Array, inlined, kernel
from crosstopic.inference.kernels.draws import scramble, uniform
from crosstopic.inference.kernels.vectors import (
    WIDE,
    aligned,
    count_if_up_to,
    floats,
    load,
    store,
    zeros,
)
from crosstopic.inference.samplers.protocol import even_cuts, usable_cores
from crosstopic.models.internal import Indices, offsets_of

_MOST_ENTRIES = 2**23  # of one thread's `Lanes.phi`; longer groups are laid out anew in each sweep
_FEWEST_DRAWS = 1_000_000  # of one task; fewer are not worth a thread
_TASKS_PER_THREAD = 4

_MOST_SUMMED = 512  # conditionals, before their sum moves into double precision


class Tables(NamedTuple):
    """What all groups share."""

    phi: Array  # (line, topic)
    lines: Array  # (token,)
    alpha: Array  # (row, topic)
    chi: float  # of C-BiLDA's language factor, or 0 without one
    totals: Array  # (document, topic) the sums of the conditionals
    topics: Array  # (token,) the last draws


class Lanes(NamedTuple):
    """The open groups. The last axis is the lane."""

    firsts: Array  # () tokens
    lengths: Array  # ()
    documents: Array  # () the open one
    generators: Array  # ()
    draws: Array  # () a uniform number, and then the topic that it gave
    topics: Array  # (position,)
    phi: Array  # (position, topic)
    priors: Array  # (topic,)
    counts: Array  # (topic,)
    chi: Array  # () and below, what the language factor needs
    total_chi: Array  # () over the group's languages
    foreign: Array  # (topic,) the counts in other languages than the open one, negated
    weights: Array  # (topic,) of the open token
    chances: Array  # (topic,) those weights, normalised and added over tokens


def fold_in(
    schedule: Schedule,
    probabilities: Callable[[Array], Array],
    alpha: Array,
    num_sweeps: int,
    seed: int,
    *,
    chi: float = 0.0,
    threaded: bool = True,
) -> tuple[Array, Array]:
    """Return the (document, topic) mean counts after a fifth of the sweeps, and the last topics.

    ``probabilities`` gives some words' (word, topic) p(word | topic). Conditionals are summed in
    place of draws, which is less noisy. ``chi`` adds C-BiLDA's language factor.
    """
    words, lines = renumbered(schedule.text.words[: len(schedule.tokens)])
    phi = probabilities(words)
    num_topics, burn_in = alpha.shape[1], num_sweeps // 5
    tables = Tables(
        (phi / phi.max(axis=1, keepdims=True)).astype(np.float32, "C"),  # so that none underflows
        lines.astype(np.uint32),
        alpha.astype(np.float32, "C"),
        float(chi),
        np.zeros((len(schedule.documents), num_topics)),
        np.zeros(len(lines), np.uint16),
    )
    bits = np.random.SeedSequence(seed).generate_state(1, np.uint64)[0]
    longest_first = np.argsort(-schedule.group_lengths, kind="stable")

    def sample(part: range) -> None:
        groups = longest_first[part.start : part.stop]
        lanes = _empty_lanes(schedule.group_lengths[groups].max(initial=1), num_topics)
        _fold_in(schedule.text, tables, lanes, groups, bits, burn_in, num_sweeps)

    if threaded:
        _spread(sample, offsets_of(schedule.group_lengths[longest_first]), num_sweeps)
    else:
        sample(range(len(longest_first)))
    counts = tables.totals / (num_sweeps - burn_in)
    # A group of one token has its conditional as its posterior, which can be had exactly.
    lone, text = np.flatnonzero(schedule.group_lengths == 1), schedule.text
    weights = alpha[text.group_priors[lone]] * phi[lines[schedule.group_tokens[lone]]]
    counts[text.group_documents[lone]] = weights / weights.sum(axis=1, keepdims=True)
    return counts, tables.topics


def _spread(work: Callable[[range], None], group_tokens: Indices, num_sweeps: int) -> None:
    """Call ``work`` on ranges of groups, on all cores.

    ``OMP_NUM_THREADS`` limits them, as it does for NumPy. Dask and joblib set it in their workers.
    """
    limit = os.environ.get("OMP_NUM_THREADS", "")
    threads = min(usable_cores(), int(limit) if limit.isdecimal() else usable_cores())
    tasks = min(_TASKS_PER_THREAD * threads, int(group_tokens[-1]) * num_sweeps // _FEWEST_DRAWS)
    if threads < 2 or tasks < 2:
        work(range(len(group_tokens) - 1))
        return
    with ThreadPoolExecutor(threads, "crosstopic") as pool:
        list(pool.map(work, even_cuts(group_tokens, [1] * tasks)))


def _empty_lanes(longest: int, num_topics: int) -> Lanes:
    def array(dtype: type, *shape: int) -> Array:
        return aligned((*shape, WIDE), dtype)

    return Lanes(
        firsts=array(np.int64),
        lengths=array(np.int64),
        documents=array(np.int64),
        generators=array(np.uint64),
        draws=array(np.float32),
        topics=array(np.uint16, longest),
        phi=array(np.float32, min(longest, _MOST_ENTRIES // (num_topics * WIDE)), num_topics),
        priors=array(np.float32, num_topics),
        counts=array(np.int32, num_topics),
        chi=array(np.float32),
        total_chi=array(np.float32),
        foreign=array(np.float32, num_topics),
        weights=array(np.float32, num_topics),
        chances=array(np.float32, num_topics),
    )


@inlined
def _open(text: Text, tables: Tables, lanes: Lanes, lane: int, group: int, seed: np.uint64) -> None:
    """Start an empty group, with a generator that the seed and its own words decide."""
    first = text.document_tokens[text.group_documents[group]]
    stop = text.document_tokens[text.group_documents[group + 1]]
    for token in range(first, stop):
        seed = scramble(seed + np.uint64(text.words[token] + 1))
    lanes.generators[lane], lanes.firsts[lane], lanes.lengths[lane] = seed, first, stop - first
    for topic, prior in enumerate(tables.alpha[text.group_priors[group]]):
        lanes.counts[topic, lane], lanes.priors[topic, lane] = 0, prior
    lanes.chi[lane], lanes.total_chi[lane] = tables.chi, tables.chi * text.group_languages[group]


@inlined
def _open_language(text: Text, lanes: Lanes, lane: int, position: int, placed: bool) -> None:
    """Count ``foreign``, if a lane's documents in one language begin at a position."""
    document, first = lanes.documents[lane], lanes.firsts[lane]
    language = text.document_languages[document]
    if text.document_tokens[document] != first + position:
        return
    if position > 0 and text.document_languages[document - 1] == language:
        return
    for topic in range(len(lanes.foreign)):
        lanes.foreign[topic, lane] = -lanes.counts[topic, lane]
    stop = lanes.lengths[lane] if placed else 0
    while position < stop and text.document_languages[document] == language:
        lanes.foreign[lanes.topics[position, lane], lane] += 1
        position += 1
        document += first + position == text.document_tokens[document + 1]


@inlined
def _lay_out(tables: Tables, lanes: Lanes, num_open: int, start: int) -> None:
    """Copy the word probabilities of as many positions from ``start`` on as there is room for."""
    for row in range(min(len(lanes.phi), lanes.lengths[0] - start)):
        for lane in range(num_open):
            if start + row < lanes.lengths[lane]:
                own = tables.phi[tables.lines[lanes.firsts[lane] + start + row]]
                for topic in range(len(own)):
                    lanes.phi[row, topic, lane] = own[topic]


@inlined
def _weigh_and_draw(lanes: Lanes, row: int, by_language: bool) -> None:
    """Turn each lane's uniform number into a topic, and add its conditional to ``chances``."""
    total, phi = zeros(WIDE), lanes.phi[row]
    for topic in range(len(lanes.weights)):
        at = topic, 0
        counts = floats(load(lanes.counts, at, WIDE))
        weights = (counts + load(lanes.priors, at, WIDE)) * load(phi, at, WIDE)
        if by_language:
            own = counts + load(lanes.foreign, at, WIDE) + load(lanes.chi, (0,), WIDE)
            weights = weights * (own / (counts + load(lanes.total_chi, (0,), WIDE)))
        store(lanes.weights, at, weights)
        total = total + weights
    points, scales = load(lanes.draws, (0,), WIDE) * total, (zeros(WIDE) + 1) / total
    sums, passed = zeros(WIDE), zeros(WIDE)
    for topic in range(len(lanes.weights)):
        at = topic, 0
        weights = load(lanes.weights, at, WIDE)
        sums = sums + weights
        passed = count_if_up_to(passed, sums, points)
        store(lanes.chances, at, load(lanes.chances, at, WIDE) + weights * scales)
    store(lanes.draws, (0,), passed)


@inlined
def _resample(lanes: Lanes, num_open: int, position: int, row: int, placed: bool) -> None:
    """Remove, weigh, draw and add the token at one position of every open lane."""
    topics, last = lanes.topics[position], len(lanes.weights) - 1
    for lane in range(num_open):
        if placed:
            lanes.counts[topics[lane], lane] -= 1
        lanes.draws[lane] = uniform(lanes.generators, lane)
    _weigh_and_draw(lanes, row, lanes.chi[0] > 0)
    for lane in range(num_open):
        topics[lane] = min(np.int32(lanes.draws[lane]), last)  # rounding can pass the end
        lanes.counts[topics[lane], lane] += 1


@inlined
def _hand_over(tables: Tables, lanes: Lanes, lane: int) -> None:
    """Empty a lane's ``chances`` into its document's totals."""
    totals = tables.totals[lanes.documents[lane]]
    for topic in range(len(totals)):
        totals[topic] += lanes.chances[topic, lane]
        lanes.chances[topic, lane] = 0


@inlined
def _document_end(text: Text, lanes: Lanes, lane: int) -> int:
    return int(text.document_tokens[lanes.documents[lane] + 1] - lanes.firsts[lane])


@inlined
def _sweep(
    text: Text, tables: Tables, lanes: Lanes, num_open: int, placed: bool, counted: bool
) -> None:
    """Cursor all positions, in stretches that stop wherever a lane has something else to do."""
    position, room = 0, len(lanes.phi)
    lanes.chances[:] = 0  # a lane that has ended goes on summing
    while num_open:
        row = position % room
        if row == 0 and (lanes.lengths[0] > room or not placed):
            _lay_out(tables, lanes, num_open, position)
        stop = position + min(room - row, _MOST_SUMMED - position % _MOST_SUMMED)
        for lane in range(num_open):
            stop = min(stop, _document_end(text, lanes, lane))
            if tables.chi > 0:
                _open_language(text, lanes, lane, position, placed)
        for step in range(stop - position):
            _resample(lanes, num_open, position + step, row + step, placed)
        position = stop
        for lane in range(num_open):
            ends = position == _document_end(text, lanes, lane)
            if counted and (ends or position % _MOST_SUMMED == 0):
                _hand_over(tables, lanes, lane)
            lanes.documents[lane] += ends
        while num_open and lanes.lengths[num_open - 1] == position:
            num_open -= 1


@kernel
def _fold_in(
    text: Text,
    tables: Tables,
    lanes: Lanes,
    groups: Array,
    seed: np.uint64,
    burn_in: int,
    num_sweeps: int,
) -> None:
    """Sample some groups, which come longest first, and add to their documents' ``totals``."""
    # These checks also make the strides constants.
    assert lanes.phi.shape[2] == lanes.weights.shape[1] == lanes.chances.shape[1] == WIDE
    assert lanes.counts.shape[1] == lanes.priors.shape[1] == lanes.topics.shape[1] == WIDE
    for first in range(0, len(groups), WIDE):
        together = groups[first : first + WIDE]
        for lane, group in enumerate(together):
            _open(text, tables, lanes, lane, group, seed)
        for sweep in range(-1, num_sweeps):  # the first pass places the tokens
            for lane, group in enumerate(together):
                lanes.documents[lane] = text.group_documents[group]
            _sweep(text, tables, lanes, len(together), sweep >= 0, sweep >= burn_in)
        for lane in range(len(together)):
            for position in range(lanes.lengths[lane]):
                tables.topics[lanes.firsts[lane] + position] = lanes.topics[position, lane]
