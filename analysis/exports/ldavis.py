"""One language's topics as the JSON that LDAvis and pyLDAvis draw (Sievert and Shirley, 2014)."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import special

from crosstopic.analysis.measures.inputs import shown_estimate
from crosstopic.corpus import CrosstopicError
from crosstopic.inference import Fit
from crosstopic.inference.internal import (
    Floats,
    TopicEstimate,
    all_names,
    chunks,
    given_names,
    language_position,
    whole_number,
)
from crosstopic.models.internal import Indices, main_languages

_STEP = 0.01
_CELLS_AT_ONCE = 8_000_000


def prepared_data(
    result: Fit, chain: int | None = None, lang: str | None = None, num_words: int = 30
) -> Iterator[str]:
    """Yield the data, with the topics in order. The viewer counts from 1: k shows as k + 1."""
    languages, main = result.corpus.languages, main_languages(result.corpus)
    if lang is None and len(main) > 1:
        raise CrosstopicError(f"pyLDAvis shows one language; choose lang of {', '.join(main)}")
    estimate, position = shown_estimate(result, chain), language_position(result, lang or main[0])
    words = estimate.words_of(position)
    sizes = estimate.topical_counts[words].sum(axis=0).astype(np.float64)
    if not sizes.any():
        raise CrosstopicError(f"the fit has no tokens in {languages[position]}")
    count = min(whole_number("num_words", num_words, 1), len(words))
    terms = np.array(result.corpus.vocabulary[languages[position]], object)
    totals, saliency, distances = _over_all_words(estimate, words, sizes)

    salient, ranks = np.argsort(-saliency, kind="stable")[:count], np.arange(count, 0, -1.0)
    shown: list[Indices] = [salient]
    whole = np.floor(totals[salient])
    bars = [(terms[salient], whole, whole, ["Default"] * count, ranks, ranks)]
    for topic, chances in enumerate(_topic_rows(estimate, words)):
        logs, lifts = np.log(chances), np.log(chances * sizes.sum() / totals)
        best = _relevant_words(logs, lifts, count)
        shown.append(best)
        amounts = chances[best] * sizes[topic], totals[best]
        scores = logs[best].round(4), lifts[best].round(4)
        bars.append((terms[best], *amounts, [f"Topic{topic + 1}"] * len(best), *scores))
    names = ("Term", "Freq", "Total", "Category", "logprob", "loglift")
    numbers, (x, y) = list(range(1, len(sizes) + 1)), _principal_coordinates(distances)
    data = {
        "mdsDat": {
            "x": x,
            "y": y,
            "topics": numbers,
            "cluster": [1] * len(sizes),
            "Freq": 100 * sizes / sizes.sum(),
        },
        "tinfo": dict(zip(names, map(np.concatenate, zip(*bars, strict=True)), strict=True)),
        "token.table": _token_table(
            estimate, words, sizes, terms, np.unique(np.concatenate(shown))
        ),
        "R": count,
        "lambda.step": _STEP,
        "plot.opts": {"xlab": "PC1", "ylab": "PC2"},
        "topic.order": numbers,
    }
    if given := given_names(result, chain):
        data["topic.names"] = all_names(given, result.num_topics)
    text = json.dumps(data, allow_nan=False, default=np.ndarray.tolist)
    yield text.replace("<", "\\u003c") + "\n"  # pyLDAvis pastes this into a script element


def _over_all_words(estimate: TopicEstimate, words: Indices, sizes: Floats) -> tuple[Floats, ...]:
    """Return the words' expected counts and saliency, and the topics' JS divergences."""
    totals, saliency = np.empty(len(words)), np.empty(len(words))
    used, shares = sizes > 0, sizes / sizes.sum()
    distances = np.zeros((len(sizes), len(sizes)))
    for piece in chunks(len(words), 8 * len(sizes)):
        chances = np.ascontiguousarray(estimate.own_probabilities(words[piece]).T)
        totals[piece] = sizes @ chances
        given_word = chances[used] / chances[used].sum(axis=0)
        saliency[piece] = totals[piece] * special.rel_entr(given_word, shares[used, None]).sum(0)
        own = (chances * np.log(chances)).sum(axis=1)
        for topic in range(1, len(sizes)):
            means = (chances[:topic] + chances[topic]) / 2
            mixed = np.einsum("kw,kw->k", means, np.log(means))
            distances[topic, :topic] += (own[:topic] + own[topic]) / 2 - mixed
    return totals, saliency, distances + distances.T


def _topic_rows(estimate: TopicEstimate, words: Indices) -> Iterator[Floats]:
    """Yield each topic's (word,) probabilities, holding those of a few topics at a time."""
    step = max(1, _CELLS_AT_ONCE // len(words))
    for first in range(0, estimate.num_topics, step):
        rows = np.empty((min(step, estimate.num_topics - first), len(words)))
        for piece in chunks(len(words), estimate.num_topics):
            rows[:, piece] = estimate.own_probabilities(words[piece])[:, first : first + step].T
        yield from rows


def _relevant_words(logs: Floats, lifts: Floats, count: int) -> Indices:
    """Return the words that are among the most relevant at some setting of the slider."""
    # A word that trails ``count`` others in both probability and lift is never among them.
    leaders = np.argpartition(-(logs + lifts), count - 1)[:count]
    rivals = np.flatnonzero((logs >= logs[leaders].min()) | (lifts >= lifts[leaders].min()))
    weights = np.linspace(0, 1, round(1 / _STEP) + 1)
    best = [
        np.argsort(-(weight * logs[rivals] + (1 - weight) * lifts[rivals]), kind="stable")[:count]
        for weight in weights
    ]
    return np.asarray(rivals[np.unique(best)])


def _token_table(
    estimate: TopicEstimate, words: Indices, sizes: Floats, terms: Any, shown: Indices
) -> dict[str, Any]:
    """Return the share of each shown word's tokens in each topic that has any."""
    parts = []
    for piece in chunks(len(shown), len(sizes)):
        expected = estimate.own_probabilities(words[shown[piece]]) * sizes
        rows, topics = np.nonzero(expected >= 0.5)
        shares = expected[rows, topics].round() / expected.sum(axis=1)[rows]
        parts.append((topics + 1, shares, terms[shown[piece][rows]]))
    return dict(
        zip(("Topic", "Freq", "Term"), map(np.concatenate, zip(*parts, strict=True)), strict=True)
    )


def _principal_coordinates(distances: Floats) -> Floats:
    """Return the (2, topic) coordinates of classical scaling."""
    squares = distances**2
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1, keepdims=True) + squares.mean()
    values, vectors = np.linalg.eigh(-centred / 2)
    coordinates = (vectors * np.sqrt(np.maximum(values, 0))).T[::-1][:2]
    return np.pad(coordinates, ((0, 2 - len(coordinates)), (0, 0)))
