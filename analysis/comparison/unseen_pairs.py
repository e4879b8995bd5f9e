"""The word pairs on which all variants are measured alike."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from crosstopic.analysis.comparison.splits import linked
from crosstopic.analysis.measures.cooccurrence import cooccurrence_pairs
from crosstopic.analysis.measures.inputs import Languages
from crosstopic.analysis.measures.similarity import FEWEST, nearest_words
from crosstopic.analysis.measures.ties import Vectors
from crosstopic.analysis.measures.word_pairs import WORD_COLUMNS, Pairs, WordPairs, given_pairs
from crosstopic.corpus import Corpus, CrosstopicError, Encoder, Lexicon
from crosstopic.inference.internal import Model, lexicon_of
from crosstopic.models.internal import word_frequencies, word_offsets

_MOST_PAIRS = 300
_ONE_WITHHELD_IN = 5
_FEWEST_TOKENS = 5  # The CVL of rarer words is mostly noise.
_ENOUGH_PAIRS = 20


def evaluation_pairs(
    pairs: Pairs | None,
    models: Mapping[Any, Model],
    whole: Corpus,
    corpora: Sequence[Corpus],
    held_out: pd.DataFrame,
    languages: Languages,
    seed: int,
    caveat: str,
) -> tuple[pd.DataFrame, str]:
    """Return pairs of words of ``whole`` that every corpus has, and a note on their origin.

    The note ends in ``caveat`` if they come from the held-out links.
    """
    ending = ""
    lexicons = [
        lexicon
        for lexicon in dict.fromkeys(map(lexicon_of, models.values()))
        if lexicon is not None and set(languages) <= set(lexicon.languages)
    ]
    if pairs is not None:
        found, origin = given_pairs(whole, pairs, languages).table(), "that were given"
    elif len(found := _lexicon_pairs(lexicons, whole, languages)):
        origin = "drawn from the lexicon" + "s" * (len(lexicons) > 1)
    elif linked(held_out, *languages).any():
        found = cooccurrence_pairs(whole, held_out, source=languages[0], target=languages[1])
        origin, ending = "that occur together in held-out links", caveat
    else:
        return found, "There is no CVL: it needs pairs=, a lexicon, or held-out linked documents."
    found = found[WORD_COLUMNS].drop_duplicates()
    counts = _fewest_tokens(found, corpora, languages, spelled_apart=bool(lexicons))
    chosen = found[counts > 0]
    if pairs is None or isinstance(pairs, Lexicon):
        if np.count_nonzero(counts >= _FEWEST_TOKENS) >= _ENOUGH_PAIRS * _ONE_WITHHELD_IN:
            chosen = found[counts >= _FEWEST_TOKENS]
        size = min(_MOST_PAIRS, len(chosen))
        if lexicons:  # The models must keep most of what they know.
            size = min(size, -(-len(chosen) // _ONE_WITHHELD_IN))
        chosen = chosen.sample(size, random_state=np.random.default_rng([seed, 2])).sort_index()
    elif lost := len(found) - len(chosen):
        origin += f" (less {lost:,} that are one string twice, or missing from a training set)"
    if len(chosen) == 0:
        return chosen, f"There is no CVL: none of the word pairs {origin} can be used."
    withheld = ", withheld from the models with a lexicon" if lexicons else ""
    note = f"CVL is on {len(chosen):,} word pairs {origin}{withheld}.{ending}"
    return chosen.reset_index(drop=True), note


def common_translations(
    pairs: Pairs | None,
    models: Mapping[Any, Model],
    whole: Corpus,
    corpora: Sequence[Corpus],
    couples: Sequence[Languages],
) -> dict[str, pd.DataFrame]:
    """Return each target's pairs for ``similarity``: the given ones, and those of all the ties.

    They need not be withheld, since a word is left out of its own context.
    """
    resources = [*map(lexicon_of, models.values()), pairs if isinstance(pairs, Lexicon) else None]
    lexicons = [each for each in dict.fromkeys(resources) if each is not None]
    encoders = dict.fromkeys(getattr(model, "encoder", None) for model in models.values())
    vectors = [each for encoder in encoders for each in _vectors(encoder, whole)]
    translations = {}
    for languages in couples:
        starts = word_offsets(whole)[list(map(whole.languages.index, languages))]
        words = [
            start + np.arange(len(whole.vocabulary[lang]))
            for start, lang in zip(starts, languages, strict=True)
        ]
        tables = [_lexicon_pairs(lexicons, whole, languages)]
        for own in vectors:
            ids = nearest_words(whole, words, own) - starts
            tables.append(WordPairs(whole, languages, ids).table())
        if pairs is not None and not isinstance(pairs, Lexicon) and languages == couples[0]:
            tables.append(given_pairs(whole, pairs, languages).table())
        found = pd.concat(tables, ignore_index=True)[WORD_COLUMNS].drop_duplicates()
        if all(languages[1] in corpus.languages for corpus in corpora):
            found = found[_fewest_tokens(found, corpora, languages, spelled_apart=False) > 0]
            if len(found) >= FEWEST:
                translations[languages[1]] = found
    return translations


def _vectors(encoder: Any, whole: Corpus) -> list[Vectors]:
    try:
        return [encoder.embed_vocabulary(whole)] if isinstance(encoder, Encoder) else []
    except CrosstopicError:  # The model of that encoder will say so, in its own row.
        return []


def withhold(lexicon: Lexicon, pairs: pd.DataFrame, whole: Corpus, languages: Languages) -> Lexicon:
    """Return a lexicon that joins none of the pairs."""
    if len(pairs) == 0 or not set(languages) <= set(lexicon.languages):
        return lexicon
    return lexicon.without_pairs(whole, *languages, given_pairs(whole, pairs, languages).ids)


def share_of(lexicon: Lexicon, share: float, seed: int) -> Lexicon:
    """Return a share of the concepts. With one seed, a smaller share lies within a larger one."""
    ranks = np.random.default_rng([seed, 4]).permutation(len(lexicon))
    return lexicon.select(ranks < round(share * len(lexicon)))


def _lexicon_pairs(
    lexicons: Sequence[Lexicon], whole: Corpus, languages: Languages
) -> pd.DataFrame:
    ids = [np.zeros((0, 2), np.int64)]
    for lexicon in lexicons:
        try:
            ids.append(lexicon.word_pairs(whole, *languages))
        except CrosstopicError:  # The model of that lexicon will say so, in its own row.
            continue
    return WordPairs(whole, languages, np.unique(np.concatenate(ids), axis=0)).table()


def _fewest_tokens(
    pairs: pd.DataFrame, corpora: Sequence[Corpus], languages: Languages, *, spelled_apart: bool
) -> NDArray[np.int64]:
    """Return each pair's lowest word count in any corpus.

    A forest makes a concept of equal strings, which cannot be withheld, so they can count as 0.
    """
    fewest = np.full(len(pairs), np.iinfo(np.int64).max)
    for corpus in corpora:
        counts, spellings = word_frequencies(corpus), []
        for lang, column in zip(languages, WORD_COLUMNS, strict=True):
            ids = corpus.lookup(lang, pairs[column].tolist())
            start = word_offsets(corpus)[corpus.languages.index(lang)]
            fewest = np.minimum(fewest, np.where(ids < 0, 0, counts[start + ids]))
            spellings.append(np.array([*corpus.vocabulary[lang], ""], object)[ids])
        if spelled_apart:
            fewest[spellings[0] == spellings[1]] = 0
    return fewest
