"""Phrases: words that belong together, found by their association and joined by underscores."""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from crosstopic.corpus.text.pipeline import Pipeline
from crosstopic.corpus.text.vocabulary import NumberedWords, number_words

# The usual thresholds for normalised pointwise mutual information (Bouma 2009).
_MIN_COUNT = 5
_MIN_NPMI = 0.5


def find_phrases(pipeline: Pipeline, numbered: NumberedWords) -> frozenset[tuple[str, ...]]:
    """Return the stems of two or three neighbouring words that go together far beyond chance.

    No stop word or number is part of one, and none reaches across punctuation.
    """
    terms = [
        term if term and term[0].isalnum() else "" for term in pipeline.terms(numbered.distinct)
    ]
    names, term_of_word, _ = number_words([["", *terms]])
    tokens = term_of_word[1:][numbered.codes].astype(np.int64)  # 0 is no word.
    size, total = len(names), int(np.count_nonzero(tokens))

    firsts, seconds = tokens[:-1], tokens[1:]
    is_pair = (firsts > 0) & (seconds > 0) & (firsts != seconds)
    starts = np.flatnonzero(is_pair & (np.diff(numbered.documents()) == 0))
    pairs, pair_at, counts = np.unique(
        firsts[starts] * size + seconds[starts], return_inverse=True, return_counts=True
    )
    shares, joint = np.bincount(tokens, minlength=size) / max(total, 1), counts / max(total, 1)
    npmi = np.log(joint / (shares[pairs // size] * shares[pairs % size])) / -np.log(joint)
    is_phrase = (counts >= _MIN_COUNT) & (npmi >= _MIN_NPMI)
    found: set[tuple[int, ...]] = {divmod(pair, size) for pair in pairs[is_phrase].tolist()}

    # Two overlapping phrases are one if that accounts for half of each.
    chained = np.flatnonzero(
        (np.diff(starts) == 1) & is_phrase[pair_at[:-1]] & is_phrase[pair_at[1:]]
    )
    links = np.column_stack([pair_at[chained], pair_at[chained + 1]])
    for (left, right), count in zip(*np.unique(links, axis=0, return_counts=True), strict=True):
        if count >= max(_MIN_COUNT, counts[left] / 2, counts[right] / 2):
            found.add((*divmod(pairs[left], size), pairs[right] % size))
    return frozenset(tuple(names[term] for term in phrase) for phrase in found)


def join_phrases(pipeline: Pipeline, numbered: NumberedWords) -> NumberedWords:
    """Make one word of each of the pipeline's phrases, the earliest and then the longest first."""
    stems, stem_of_word, _ = number_words([pipeline.stems(numbered.distinct)])
    number_of = {stem: number for number, stem in enumerate(stems)}
    phrases = {
        tuple(number_of[stem] for stem in phrase)
        for phrase in pipeline.phrases
        if all(stem in number_of for stem in phrase)
    }
    tokens, documents = stem_of_word[numbered.codes], numbered.documents()
    sizes = sorted(set(map(len, phrases)), reverse=True)

    codes, kept = numbered.codes.copy(), np.ones(len(tokens), bool)
    code_of = {word: code for code, word in enumerate(numbered.distinct)}
    for start in _possible_starts(tokens, phrases, len(stems)):
        for size in sizes if kept[start] else ():
            span = slice(start, start + size)
            if tuple(tokens[span].tolist()) in phrases and documents[span][-1] == documents[start]:
                word = "_".join(numbered.distinct[code] for code in codes[span])
                codes[start] = code_of.setdefault(word, len(code_of))
                kept[start + 1 : start + size] = False
                break

    # A word that only ever stood in a phrase is gone.
    used, renumbered = np.unique(codes[kept], return_inverse=True)
    words = list(code_of)
    lengths = np.bincount(documents[kept], minlength=len(numbered.lengths))
    return NumberedWords([words[code] for code in used], renumbered.astype(np.int32), lengths)


def _possible_starts(
    tokens: NDArray[np.int32], phrases: Collection[tuple[int, ...]], num_stems: int
) -> list[int]:
    """Return the positions at which the first two words of some phrase stand."""
    openings = [phrase[0] * num_stems + phrase[1] for phrase in phrases]
    pairs = tokens[:-1] * np.int64(num_stems) + tokens[1:]
    starts: list[int] = np.flatnonzero(np.isin(pairs, openings)).tolist()
    return starts
