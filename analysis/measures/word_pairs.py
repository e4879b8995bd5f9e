"""The word pairs that a measure is taken on, and their circular validation loss."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from crosstopic.analysis.measures.inputs import Languages, language_pair
from crosstopic.corpus import Corpus, CrosstopicError, Lexicon
from crosstopic.corpus.internal import as_pandas
from crosstopic.inference import Fit
from crosstopic.inference.internal import (
    Floats,
    SweepEstimate,
    TopicEstimate,
    chunks,
    fit_state,
    normalised,
    row_products,
    sweep_estimate,
    topic_estimate,
    whole_number,
)
from crosstopic.models.internal import Indices, word_frequencies, word_offsets

Pairs: TypeAlias = Iterable[Sequence[str]] | pd.DataFrame | Lexicon
WORD_COLUMNS = ["source_word", "target_word"]


@dataclass(frozen=True, eq=False)
class WordPairs:
    """Pairs of words that occur in a corpus."""

    corpus: Corpus
    languages: Languages
    ids: Indices  # (pair, 2), each within its own language
    topics: NDArray[Any] | None = None  # (pair,) for top words

    @cached_property
    def words(self) -> Indices:
        """(pair, 2) the words, numbered through all languages."""
        positions = [self.corpus.languages.index(lang) for lang in self.languages]
        return self.ids + word_offsets(self.corpus)[positions]

    def distinct(self) -> tuple[Indices, Indices]:
        """Return the distinct words, ascending, and the (pair, 2) positions among them."""
        words, rows = np.unique(self.words, return_inverse=True)
        return words, rows.reshape(-1, 2)

    def select(self, chosen: NDArray[Any]) -> Self:
        """Return some of the pairs."""
        topics = None if self.topics is None else self.topics[chosen]
        return replace(self, ids=self.ids[chosen], topics=topics)

    def table(self) -> pd.DataFrame:
        """Return the pairs as the first columns of a result."""
        columns: dict[str, Any] = {} if self.topics is None else {"topic": self.topics}
        for name, lang, ids in zip(WORD_COLUMNS, self.languages, self.ids.T, strict=True):
            columns[name] = np.array(self.corpus.vocabulary[lang], object)[ids]
        table = pd.DataFrame(columns)
        table.attrs.update(source=self.languages[0], target=self.languages[1], notes=[])
        return table

    def __len__(self) -> int:
        return len(self.ids)


def choose_pairs(
    result: Fit,
    pairs: Pairs | None,
    source: str | None,
    target: str | None,
    cardinality: int = 5,
    chain: int | None = None,
) -> WordPairs:
    """Return the pairs that a caller gave, or else each topic's pairs of top words."""
    estimate, cardinality = (
        topic_estimate(result, chain),
        whole_number("cardinality", cardinality, 1),
    )
    corpus = result.corpus
    if isinstance(pairs, pd.DataFrame):  # one of our tables knows its languages
        source, target = source or pairs.attrs.get("source"), target or pairs.attrs.get("target")
    languages = language_pair(corpus, source, target)
    if pairs is not None:
        return given_pairs(corpus, pairs, languages)
    sources, targets = (
        estimate.top_words(corpus.languages.index(lang), cardinality) for lang in languages
    )
    topics, *ids = np.broadcast_arrays(
        np.arange(result.num_topics)[:, None, None], sources[:, :, None], targets[:, None, :]
    )
    top = WordPairs(corpus, languages, np.stack(ids, axis=-1).reshape(-1, 2), topics.ravel())
    return _occurring(top, np.diff(estimate.word_topic_counts.indptr) > 0)


def given_pairs(corpus: Corpus, pairs: Pairs, languages: Languages) -> WordPairs:
    """Look pairs up. A lexicon gives those that the corpus has; a list must have no others."""
    occurs = word_frequencies(corpus) > 0
    if isinstance(pairs, Lexicon):
        ids = pairs.word_pairs(corpus, *languages)
        return _occurring(WordPairs(corpus, languages, ids), occurs)
    pairs = as_pandas(pairs)
    columns = _word_columns(pairs)
    ids = np.column_stack(
        [_look_up(corpus, lang, words) for lang, words in zip(languages, columns, strict=True)]
    )
    has_topics = isinstance(pairs, pd.DataFrame) and "topic" in pairs
    topics = np.asarray(pairs["topic"]) if has_topics else None
    found = WordPairs(corpus, languages, ids, topics)
    lacking = np.argwhere((ids < 0) | ~occurs[found.words])
    if len(lacking):
        row, side = lacking[0]
        raise CrosstopicError(
            f"pair {row}: {columns[side][row]!r} is not among the corpus's {languages[side]!r} "
            f"words ({len(set(lacking[:, 0])):,} of {len(ids):,} pairs have such a word). Pairs "
            f"are ({languages[0]}, {languages[1]}); a Lexicon leaves unknown words out"
        )
    return found


def held_back_pairs(result: Fit, languages: Languages) -> list[tuple[str, str]]:
    """Return the translations between two languages that ``hold_back`` kept from a fit."""
    corpus, held = result.corpus, fit_state(result).held_pairs
    held = held[(word_frequencies(corpus)[held] > 0).all(axis=1)]
    starts = word_offsets(corpus)[[corpus.languages.index(lang) for lang in languages]]
    source, target = (corpus.vocabulary[lang] for lang in languages)
    return [
        (source[one], target[other])
        for one, other in (np.concatenate([held, held[:, ::-1]]) - starts).tolist()
        if 0 <= one < len(source) and 0 <= other < len(target)
    ]


def word_shares(estimate: TopicEstimate, words: Indices) -> Floats:
    """Return the (word, topic) φ̂: each word's topic counts over its frequency."""
    return normalised(estimate.word_topic_counts[words].toarray().astype(np.float64))


def closed_form_cvl(means: Floats, shares: Floats, rows: Indices) -> Floats:
    """Return each pair's CVL from its words' mean conditionals P̄ and topic shares φ̂."""
    return 1 - (row_products(means, shares, rows) + row_products(shares, means, rows)) / 2


def pair_cvl(estimate: SweepEstimate, pairs: WordPairs) -> Floats:
    """Return each pair's CVL, without the cost of its bound."""
    words, rows = pairs.distinct()
    counts = estimate.word_topic_counts[words]
    shares = sparse.diags_array(1 / counts.sum(axis=1)) @ counts
    # Small topics are filled up with the same words, so many pairs are repeated.
    keys = np.concatenate([rows, rows[:, ::-1]]) @ [len(words), 1]
    keys, places = np.unique(keys, return_inverse=True)
    (owners, partners), agreement = np.divmod(keys, len(words)), np.zeros(len(keys))
    for some in chunks(len(words), estimate.num_topics):
        means = estimate.mean_conditionals(words[some])
        own = slice(*np.searchsorted(owners, [some.start, some.stop]))
        entries = shares[partners[own]].tocoo()
        products = entries.data * means[owners[own][entries.row] - some.start, entries.col]
        agreement[own] = np.bincount(entries.row, products, entries.shape[0])
    return np.asarray(1 - agreement[places].reshape(2, -1).mean(axis=0))


def topic_cvl(result: Fit, source: str, target: str, chain: int | None) -> pd.Series:
    """Return the ``cvl`` of `transfer_by_topic`, without the cost of its other columns."""
    pairs = choose_pairs(result, None, source, target, chain=chain)
    return pd.Series(pair_cvl(sweep_estimate(result, chain), pairs)).groupby(pairs.topics).mean()


def _occurring(pairs: WordPairs, occurs: NDArray[np.bool_]) -> WordPairs:
    """Leave out words without tokens, which a vocabulary from a count matrix can hold."""
    kept = pairs.select(np.flatnonzero(occurs[pairs.words].all(axis=1)))
    if len(kept) == 0:
        source, target = pairs.languages
        raise CrosstopicError(f"no {source}-{target} pair has two words that occur in the corpus")
    return kept


def _word_columns(pairs: Any) -> list[list[str]]:
    if isinstance(pairs, pd.DataFrame):
        if not set(WORD_COLUMNS) <= set(pairs.columns):
            raise CrosstopicError(
                "a table of pairs needs the columns source_word and target_word; it has "
                + ", ".join(map(str, pairs.columns))
            )
        pairs = zip(*(pairs[name].tolist() for name in WORD_COLUMNS), strict=True)
    elif isinstance(pairs, Mapping):
        pairs = pairs.items()
    elif isinstance(pairs, str | bytes) or not isinstance(pairs, Iterable):
        raise CrosstopicError(
            "pairs must be a list of (source word, target word), a DataFrame, or a Lexicon from "
            f"read_lexicon, not {pairs!r:.60}"
        )
    columns: list[list[str]] = [[], []]
    for row, pair in enumerate(pairs):
        words = list(pair) if isinstance(pair, tuple | list | np.ndarray) else []
        if len(words) != 2 or not (isinstance(words[0], str) and isinstance(words[1], str)):
            raise CrosstopicError(
                f"pair {row} must be (source word, target word), not {pair!r:.60}"
            )
        columns[0].append(words[0])
        columns[1].append(words[1])
    if not columns[0]:
        raise CrosstopicError("pairs is empty; give at least one (source word, target word)")
    return columns


def _look_up(corpus: Corpus, lang: str, words: list[str]) -> Indices:
    codes, distinct = pd.factorize(np.array(words, object))
    return np.asarray(corpus.lookup(lang, distinct.tolist())[codes], np.int64)
