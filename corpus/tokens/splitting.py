"""One language's documents, cleaned and split into numbered words."""

import functools
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from crosstopic.corpus import limits
from crosstopic.corpus.arrays import offsets_of
from crosstopic.corpus.limits import check_length
from crosstopic.corpus.text import hyphenation, scripts
from crosstopic.corpus.text.markup import remove_markup
from crosstopic.corpus.text.pipeline import Pipeline
from crosstopic.corpus.text.vocabulary import UNKNOWN, NumberedWords, Vocabulary, number_words

# So many characters hold the common words, of which hyphenated compounds are made.
_SAMPLE_LENGTH = 1_000_000
_BATCH_LENGTH = 2**23


class Texts(NamedTuple):
    """Documents' text as a reader sees it."""

    ids: list[str]
    texts: list[str]
    removed: Counter[str]
    with_markup: int  # how many documents had some


def clean_texts(
    documents: pd.DataFrame, pipeline: Pipeline, vocabulary: Vocabulary | None = None
) -> Texts:
    """Remove markup, and join broken words by what the vocabulary, or else the text, knows."""
    ids = documents["id"].tolist()
    column = documents["text"].tolist() if "text" in documents else [""] * len(ids)
    texts = [text if isinstance(text, str) else "" for text in column]
    removed: Counter[str] = Counter()
    if pipeline.version == 1 or pipeline.splitting == "given":
        return Texts(ids, texts, removed, 0)

    with_markup = 0
    for row, text in enumerate(texts):
        before = removed.total()
        texts[row] = scripts.repair_glyphs(remove_markup(text, pipeline.markup, removed))
        with_markup += removed.total() > before
    lang = pipeline.lang
    broken = [row for row, text in enumerate(texts) if hyphenation.has_broken_word(text)]
    spaced = [row for row, text in enumerate(texts) if hyphenation.may_have_spaced_word(text, lang)]
    if broken or spaced:
        vocabulary = vocabulary or _unbroken_words(ids, texts, broken, spaced, pipeline)
        is_known = functools.cache(functools.partial(_is_known, vocabulary))
        for row in broken:
            texts[row] = hyphenation.join_broken_words(texts[row], lang, is_known, removed)
        for row in spaced:
            texts[row] = hyphenation.join_spaced_words(texts[row], lang, is_known, removed)
    return Texts(ids, texts, removed, with_markup)


def number_tokens(documents: pd.DataFrame) -> NumberedWords:
    """Number the documents' own tokens."""
    contents = documents["tokens"] if "tokens" in documents else [None] * len(documents)
    return _number(documents["id"].tolist(), contents, list)


def number_texts(texts: Texts, pipeline: Pipeline, punctuation: bool = False) -> NumberedWords:
    """Number the words of texts, and with them the punctuation if phrases are to stop at it."""
    keys, contents = texts.ids, texts.texts
    if not pipeline.splits_at_spaces:
        return _number(keys, contents, lambda text: pipeline.words(text, punctuation))

    # Splitting at spaces is far faster than a pattern that finds words, and most pieces recur.
    try:
        pieces = _number_pieces(contents)
    except UnicodeEncodeError:  # Arrow cannot hold half an emoji.
        pieces = _number(keys, contents, lambda text: text.split(None, limits.MAX_DOCUMENT_TOKENS))
    words = number_words(pipeline.words_of_pieces(pieces.distinct, punctuation))
    sizes = words.lengths[pieces.codes]
    targets = offsets_of(sizes)
    lengths = np.diff(targets[offsets_of(pieces.lengths)])
    check_length(lengths.max(), f"document {keys[lengths.argmax()]!r}")
    sources = np.repeat(offsets_of(words.lengths)[pieces.codes] - targets[:-1], sizes)
    sources += np.arange(len(sources))
    return NumberedWords(words.distinct, words.codes[sources], lengths)


def number_as_known(texts: Texts, vocabulary: Vocabulary) -> NumberedWords:
    """Number the words of raw texts, spelled as a vocabulary that came as tokens has them."""
    as_known = functools.cache(vocabulary.as_known)
    return _number(
        texts.ids,
        texts.texts,
        lambda text: [word for piece in text.split() for word in as_known(piece)],
    )


def _number_pieces(texts: list[str]) -> NumberedWords:
    """Number the pieces between spaces, without a Python string for each occurrence."""
    import pyarrow
    import pyarrow.compute

    batches = offsets_of(list(map(len, texts)))[:-1] // _BATCH_LENGTH
    starts = np.flatnonzero(np.diff(batches, prepend=-1)).tolist()
    index: dict[str, int] = {}
    codes, lengths = [], []
    for start, stop in itertools.pairwise([*starts, len(texts)]):
        batch = pyarrow.array(texts[start:stop], pyarrow.large_string())
        pieces = pyarrow.compute.utf8_split_whitespace(batch)
        coded = pieces.values.dictionary_encode()
        known = [index.setdefault(piece, len(index)) for piece in coded.dictionary.to_pylist()]
        codes.append(np.array(known, np.int32)[coded.indices.to_numpy()])
        lengths.append(np.diff(pieces.offsets.to_numpy()))
    return NumberedWords(
        list(index), np.concatenate(codes), np.concatenate(lengths, dtype=np.int64)
    )


def _unbroken_words(
    ids: list[str], texts: list[str], broken: list[int], spaced: list[int], pipeline: Pipeline
) -> Vocabulary:
    """Return the whole words of the texts that have broken ones, and of a sample of the rest."""
    step = 1 + sum(map(len, texts)) // _SAMPLE_LENGTH
    whole = {row: texts[row] for row in (*range(0, len(texts), step), *spaced)}
    whole |= {row: hyphenation.without_broken_words(texts[row]) for row in broken}
    sample = Texts([ids[row] for row in whole], list(whole.values()), Counter(), 0)
    terms = tuple(filter(None, pipeline.terms(number_texts(sample, pipeline).distinct)))
    return Vocabulary(pipeline, terms, terms)


def _is_known(vocabulary: Vocabulary, word: str) -> bool:
    """Tell whether a word is in the vocabulary, or is a stop word."""
    return bool(vocabulary.find_words(vocabulary.pipeline.normalize([word]))[0] != UNKNOWN)


def _number(
    keys: Sequence[str], contents: Iterable[object], split: Callable[[Any], list[str]]
) -> NumberedWords:
    def split_each() -> Iterator[list[str]]:
        for key, content in zip(keys, contents, strict=True):
            words = split(content) if isinstance(content, str | list) and content else []
            check_length(len(words), f"document {key!r}")
            yield words

    return number_words(split_each())
