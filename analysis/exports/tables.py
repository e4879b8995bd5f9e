"""Tidy CSV tables, with one value a row, and word vectors as word2vec text."""

from collections.abc import Iterator
from itertools import repeat
from typing import Any

import numpy as np

from crosstopic.analysis.exports.text import csv_lines, own_columns, unbroken
from crosstopic.analysis.measures.inputs import shown_estimate
from crosstopic.analysis.verdicts.topics import own_marks
from crosstopic.corpus.internal import metadata_of
from crosstopic.inference import Fit
from crosstopic.inference.internal import (
    KEEPABLE,
    all_names,
    chunks,
    fit_state,
    given_names,
    language_position,
    listed_words,
    normalised,
    whole_number,
)
from crosstopic.models.internal import word_frequencies

_CELLS_AT_ONCE = 100_000


def topics(
    result: Fit, chain: int | None = None, lang: str | None = None, num_words: int = 20
) -> Iterator[str]:
    """Yield each topic's likeliest words in each language, with their counts and probabilities."""
    estimate, num_words = shown_estimate(result, chain), whole_number("num_words", num_words, 1)
    languages = _languages(result, lang)
    heading, names = _topic_cells(result, chain)
    yield csv_lines([["topic", "lang", "rank", "word", "count", "probability", *heading]])
    for position, code in languages.items():
        words, numbers = result.corpus.vocabulary[code], estimate.words_of(position)
        for topic, best in enumerate(listed_words(estimate, result.corpus, position, num_words)):
            if not len(best):
                continue
            chances = np.concatenate(
                [
                    estimate.own_probabilities(numbers[best[piece]])[:, topic].copy()
                    for piece in chunks(len(best), result.num_topics)
                ]
            )
            counts = estimate.topical_counts[numbers[best]][:, [topic]].toarray().ravel()
            yield csv_lines(
                (topic, code, rank, words[word], _count(count), chance, *names[topic])
                for rank, (word, count, chance) in enumerate(
                    zip(best, counts.tolist(), chances.tolist(), strict=True), 1
                )
            )


def documents(result: Fit, chain: int | None = None, threshold: float = 0.0) -> Iterator[str]:
    """Yield the topics that each document uses. An empty one lists all, with the prior mean."""
    estimate, frame = shown_estimate(result, chain), metadata_of(result.corpus)
    heading, names = _name_cells(result, chain)
    header = ["id", "lang", "tuple", "topic", "count", "share", *heading]
    others = own_columns(frame, header)
    yield csv_lines([[*header, *others]])
    step = _CELLS_AT_ONCE // result.num_topics
    for start in range(0, len(frame), step):
        table = estimate.document_counts[start : start + step].toarray()
        weights = table.astype(np.float64)
        if len(empty := np.flatnonzero(~table.any(axis=1))):
            weights[empty] = estimate.alpha_of(start + empty)
        shares = normalised(weights)
        own, used = np.nonzero((shares > 0) & (shares >= threshold))
        columns = (
            frame["id"].iloc[start + own],
            frame["lang"].iloc[start + own],
            estimate.structure.groups[start + own],
            used,
            table[own, used],
            shares[own, used],
            *(column.iloc[start + own] for _, column in others.items()),
        )
        rows = zip(*(column.tolist() for column in columns), strict=True)
        yield csv_lines(
            (name, lang, group, topic, _count(count), share, *names[topic], *rest)
            for name, lang, group, topic, count, share, *rest in rows
        )


def trace(result: Fit) -> Iterator[str]:
    """Yield what each chain recorded at each sweep, except the assignments of single tokens."""
    history = fit_state(result).history
    headings, names = zip(*(_name_cells(result, n) for n in range(result.num_chains)), strict=True)
    yield csv_lines([["chain", "sweep", "variable", "topic", "value", *headings[0]]])
    for name, values in _variables(result):
        for chain, draw in np.ndindex(values.shape[:2]):
            numbers = np.atleast_1d(values[chain, draw]).tolist()
            labels = range(len(numbers)) if values.ndim > 2 else repeat(None)
            by_topic = values.shape[2:] == (result.num_topics,)
            cells = names[chain] if by_topic else repeat([None] * len(headings[0]))
            yield csv_lines(
                (chain, history.draws[draw], name, topic, number, *own)
                for topic, number, own in zip(labels, numbers, cells, strict=False)
            )


def _variables(result: Fit) -> Iterator[tuple[str, Any]]:
    """Yield the trace's variables. A matrix gives one for each column, such as ``eta[sport]``."""
    state = fit_state(result)
    structure = state.structure
    for name, values in state.history.variables.items():
        if values.ndim > 3:
            axes = structure.axes_of(name) if name in structure.priors.sampled else ()
            labels = structure.axis_labels().get(axes[-1]) if axes else None
            for column in np.ndindex(values.shape[3:]):
                label = labels[column[0]] if labels else ",".join(map(str, column))
                yield f"{name}[{label}]", values[(..., *column)]
        elif name not in KEEPABLE:
            yield name, values


def word2vec(result: Fit, chain: int | None = None, lang: str | None = None) -> Iterator[str]:
    """Yield the `word_vectors`, commonest first. Without ``lang``, a key reads ``en:dog``."""
    estimate, frequencies = shown_estimate(result, chain), word_frequencies(result.corpus)
    languages = _languages(result, lang)
    size = sum(np.count_nonzero(frequencies[estimate.words_of(position)]) for position in languages)
    yield f"{size} {result.num_topics}\n"
    template = " %.6g" * result.num_topics
    for position, code in languages.items():
        prefix = f"{code}:" if lang is None else ""
        words, numbers = unbroken(result.corpus.vocabulary[code]), estimate.words_of(position)
        order = np.argsort(-frequencies[numbers], kind="stable")
        order = order[: np.count_nonzero(frequencies[numbers])]
        for piece in chunks(len(order), result.num_topics):
            vectors = normalised(estimate.word_topic_counts[numbers[order[piece]]].toarray())
            for word, vector in zip(order[piece], vectors, strict=True):
                yield f"{prefix}{words[word]}{template % tuple(vector.tolist())}\n"


def _name_cells(result: Fit, chain: int | None) -> tuple[list[str], list[list[str]]]:
    """Return the heading of a column and each topic's cell in it: none, if none is named."""
    names = given_names(result, chain)
    every = all_names(names, result.num_topics)
    return ["name"] * bool(names), [[name] * bool(names) for name in every]


def _topic_cells(result: Fit, chain: int | None) -> tuple[list[str], list[list[str]]]:
    """Add to `_name_cells` each topic's alignment, if the fit has several languages."""
    heading, cells = _name_cells(result, chain)
    if (marks := own_marks(result, chain)) is None:
        return heading, cells
    return [*heading, "alignment"], [[*own, mark] for own, mark in zip(cells, marks, strict=True)]


def _count(tokens: float) -> float:
    """Write a mean count to three places, and a whole one without any."""
    tokens = round(float(tokens), 3)
    return int(tokens) if tokens.is_integer() else tokens


def _languages(result: Fit, lang: str | None) -> dict[int, str]:
    codes = result.corpus.languages
    positions = range(len(codes)) if lang is None else [language_position(result, lang)]
    return {position: codes[position] for position in positions}
