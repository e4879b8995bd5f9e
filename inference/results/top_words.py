"""How topics are shown: their words, ranked by probability or by exclusivity, and their names."""

import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.corpus.internal import negations
from crosstopic.inference.arrays.priors import Floats
from crosstopic.inference.options import whole_number
from crosstopic.inference.results.estimate import TopicEstimate
from crosstopic.models.internal import Indices

RANKINGS = ("probability", "frex", "relevance", "lift")
_WEIGHTS = {"frex": 0.5, "relevance": 0.6}
# In tokens of a word. Without it, a word that occurs once would be perfectly exclusive.
_SHRINKAGE = 5.0
# A word's fewest tokens in a topic. In all but small corpora, one or two are chance.
_FEWEST_USES, _USES_PER_TOKEN = (0.5, 2.5), 1 / 20_000
# A topic has next to no text in a language if it falls short of both.
_FEWEST_TOKENS, _LEAST_PART_OF_ITS_BEST_SHARE = 100, 0.03

NO_TEXT = "(next to no text)"
"""What is shown in place of an empty list of words."""


def top_words(
    estimate: TopicEstimate,
    corpus: Corpus,
    names: Mapping[int, str],
    n: int,
    by: str,
    weight: float | None,
) -> pd.DataFrame:
    """Return lists of words: a row per topic, and a column per language and for any names."""
    n, columns = whole_number("n", n, 1), dict[str, object]()
    if names:
        columns["name"] = all_names(names, estimate.num_topics)
    for position, (lang, words) in enumerate(corpus.vocabulary.items()):
        best = listed_words(estimate, corpus, position, n, by, weight)
        columns[lang] = [[words[word] for word in row] for row in best]
    return pd.DataFrame(columns, index=pd.RangeIndex(estimate.num_topics, name="topic"))


def in_a_line(words: list[str], separator: str = " ") -> str:
    """Join a topic's words, or say that it has none."""
    return separator.join(words) or NO_TEXT


def all_names(names: Mapping[int, str], num_topics: int) -> list[str]:
    """Return a name for every topic."""
    return [names.get(topic, f"topic {topic}") for topic in range(num_topics)]


def listed_words(
    estimate: TopicEstimate,
    corpus: Corpus,
    language: int,
    n: int,
    by: str = "probability",
    weight: float | None = None,
) -> list[Indices]:
    """Return up to ``n`` of the words that a language uses in each topic, the best first.

    They are ids within the language. Negations are left out, and a topic with next to no text in
    the language gets no word.
    """
    weight, lang = _weight_of(by, weight), corpus.languages[language]
    negating = negations(lang)
    is_listed = np.array([word not in negating for word in corpus.vocabulary[lang]], bool)
    counts = estimate.topical_counts[estimate.words_of(language)]
    frequencies, by_topic, lists = counts.sum(axis=1), counts.tocsc(), []
    likeliest = estimate.top_words(language, n + int((~is_listed).sum()))
    fewest = np.clip(_USES_PER_TOKEN * frequencies.sum(), *_FEWEST_USES)
    for topic, has_text in enumerate(_has_text(estimate, language)):
        entries = slice(*by_topic.indptr[topic : topic + 2])
        words, own = by_topic.indices[entries], by_topic.data[entries]
        order = likeliest[topic]
        if by != "probability":
            exclusivity = own / (frequencies[words] + _SHRINKAGE)
            order = words[np.argsort(-_scores(own, exclusivity, by, weight), kind="stable")]
        is_used = np.isin(order, words[own >= fewest])
        lists.append(order[has_text & is_used & is_listed[order]][:n])
    return lists


def _weight_of(by: str, weight: float | None) -> float:
    """Return a ranking's weight, or refuse either."""
    if by not in RANKINGS:
        raise CrosstopicError(f"by must be one of {', '.join(RANKINGS)}, not {by!r}")
    if weight is not None and by not in _WEIGHTS:
        raise CrosstopicError(f"a weight applies to {' and '.join(_WEIGHTS)}, not to {by}")
    if weight is not None and not (isinstance(weight, numbers.Real) and 0 <= weight <= 1):
        raise CrosstopicError(f"weight must be from 0 to 1, not {weight!r}")
    return _WEIGHTS.get(by, 0.0) if weight is None else weight


def _has_text(estimate: TopicEstimate, language: int) -> NDArray[np.bool_]:
    """Tell for each topic whether a language has more than stray tokens in it."""
    tokens = estimate.language_topic_counts()
    shares = tokens / np.maximum(tokens.sum(axis=1, keepdims=True), 1)
    is_slight = shares[language] < _LEAST_PART_OF_ITS_BEST_SHARE * shares.max(axis=0)
    return np.asarray(~is_slight | (tokens[language] >= _FEWEST_TOKENS))


def _scores(counts: Floats, exclusivity: Floats, by: str, weight: float) -> Floats:
    """Score the words that a topic has. Within a topic, lift is proportional to exclusivity."""
    if by == "frex":  # Bischof and Airoldi (2012): a harmonic mean of two ranks
        frequent, exclusive = _rank(counts, counts), _rank(exclusivity, counts)
        return 1 / (weight / exclusive + (1 - weight) / frequent)
    return np.asarray(weight * np.log(counts) + (1 - weight) * np.log(exclusivity))


def _rank(values: Floats, counts: Floats) -> Floats:
    """Return the share of the topic's tokens whose word has at most each value."""
    _, places = np.unique(values, return_inverse=True)
    return np.asarray(np.cumsum(np.bincount(places, counts))[places] / counts.sum())


def names_in_chain(
    names: Mapping[int, str], matching: Indices, named: int, chain: int
) -> dict[int, str]:
    """Carry names from the topics of the ``named`` chain to their matches in another."""
    pairs = zip(matching[named].tolist(), matching[chain].tolist(), strict=True)
    return {new: names[old] for old, new in pairs if old in names}


def topic_number(key: Any, names: list[str]) -> int:
    """Return the topic that a number or one of all the names stands for."""
    topic = names.index(key) if isinstance(key, str) and key in names else key
    if not isinstance(topic, numbers.Integral) or not 0 <= int(topic) < len(names):
        raise CrosstopicError(f"there is no topic {key!r}: they are 0 to {len(names) - 1}")
    return int(topic)


def renamed(names: Mapping[int, str], changes: Any, num_topics: int) -> dict[int, str]:
    """Apply ``{number or present name: new name}``. None takes a name away."""
    if not isinstance(changes, Mapping):
        raise CrosstopicError(f"names must be a mapping such as {{3: 'sport'}}, not {changes!r}")
    present, result = all_names(names, num_topics), dict(names)
    for key, name in changes.items():
        topic = topic_number(key, present)
        if name is None:
            result.pop(topic, None)
        elif isinstance(name, str) and name.strip() and len(name.splitlines()) == 1:
            result[topic] = name.strip()
        else:
            raise CrosstopicError(f"the name of topic {key!r} must be a line of text, not {name!r}")
    every = all_names(result, num_topics)
    for name in result.values():
        if every.count(name) > 1:
            raise CrosstopicError(f"two topics would have the name {name!r}")
    return result
