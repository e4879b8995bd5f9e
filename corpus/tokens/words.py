"""Documents, cleaned and split into numbered words: the part of the work that needs the text."""

import functools
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.compute
from numpy.typing import NDArray

from crosstopic.corpus import limits
from crosstopic.corpus.arrays import offsets_of
from crosstopic.corpus.errors import CrosstopicError, collected_warnings
from crosstopic.corpus.limits import check_length
from crosstopic.corpus.options import TextOptions
from crosstopic.corpus.text import hyphenation, normalization, repair
from crosstopic.corpus.text.markup import remove_markup
from crosstopic.corpus.text.phrases import join_phrases
from crosstopic.corpus.text.pipeline import Pipeline, build_pipeline
from crosstopic.corpus.text.vocabulary import (
    UNKNOWN,
    NumberedWords,
    Vocabulary,
    number_words,
    vocabulary_of,
)

# So many characters hold the common words, of which hyphenated compounds are made.
_SAMPLE_LENGTH = 1_000_000
_BATCH_LENGTH = 2**23


class Texts(NamedTuple):
    """Documents' texts, with the ids that name them in messages."""

    ids: list[str]
    texts: list[str]


class LanguageWords(NamedTuple):
    """One language's documents as numbered words, before anything is learned from them."""

    rows: NDArray[np.int64]  # (document,)
    given: bool  # as tokens
    numbered: NumberedWords
    removed: Counter[str]  # by cleaning, as tags or addresses
    with_markup: int  # how many documents had some


class UnseenWords(NamedTuple):
    """Some unseen documents of one language, and the id of each of their distinct words."""

    lang: str
    rows: NDArray[np.int64]
    from_text: bool
    numbered: NumberedWords
    ids: NDArray[np.int32]


def split_documents(
    frame: pd.DataFrame, options: Mapping[str, TextOptions]
) -> dict[str, LanguageWords]:
    """Split each language's documents into words, for a vocabulary to be learned from."""
    found = {}
    for lang, rows in _rows_by_language(frame).items():
        documents, removed = frame.iloc[rows], Counter[str]()
        if _comes_as_tokens(documents, lang):
            found[lang] = LanguageWords(rows, True, _number_tokens(documents), removed, 0)
            continue
        with collected_warnings():  # They are given once, when the vocabulary is learned.
            pipeline = build_pipeline(lang, options[lang])
        texts, with_markup = _clean_texts(documents, pipeline, removed)
        numbered = _number_texts(texts, pipeline, bool(options[lang].phrases))
        found[lang] = LanguageWords(rows, False, numbered, removed, with_markup)
    return found


def split_unseen(
    frame: pd.DataFrame, vocabularies: Mapping[str, Vocabulary]
) -> Iterator[UnseenWords]:
    """Split unseen documents into words by the rules of known vocabularies, and look those up."""
    has_tokens = _has_tokens(frame)
    for lang, rows in _rows_by_language(frame).items():
        vocabulary = vocabulary_of(vocabularies, lang)
        if len(given := rows[has_tokens[rows]]):
            words = _number_tokens(frame.iloc[given])
            yield UnseenWords(lang, given, False, words, vocabulary.find_shown(words.distinct))
        if len(raw := rows[~has_tokens[rows]]):
            words = _number_unseen_texts(frame.iloc[raw], vocabulary)
            yield UnseenWords(lang, raw, True, words, vocabulary.find_words(words.distinct))


def written_words(frame: pd.DataFrame, vocabulary: Vocabulary) -> dict[str, int]:
    """Return the id of each form in which a language's words stand, as far as its text is kept."""
    forms = dict(zip(vocabulary.words, itertools.count()))
    own = frame[frame["lang"] == vocabulary.pipeline.lang]
    if "text" in own and len(own) and vocabulary.pipeline.splitting != "given":
        words = _number_unseen_texts(own, vocabulary).distinct
        ids = vocabulary.find_words(words).tolist()
        forms |= {word: each for word, each in zip(words, ids, strict=True) if each >= 0}
    return forms


def _rows_by_language(frame: pd.DataFrame) -> dict[str, NDArray[np.int64]]:
    codes, languages = pd.factorize(frame["lang"])
    return {lang: np.flatnonzero(codes == code) for code, lang in enumerate(languages)}


def _has_tokens(frame: pd.DataFrame) -> NDArray[np.bool_]:
    if "tokens" not in frame:
        return np.zeros(len(frame), bool)
    return np.asarray(frame["tokens"].notna())


def _comes_as_tokens(documents: pd.DataFrame, lang: str) -> bool:
    if "text" not in documents:
        return True
    has_tokens = _has_tokens(documents)
    if not has_tokens.any():
        return False
    for row, text in documents["text"][~has_tokens].items():
        if isinstance(text, str) and text.strip():
            raise CrosstopicError(
                f"row {row} has only text, but other documents in {lang!r} have tokens; "
                "give a language's documents all in one way"
            )
    return True


def _clean_texts(
    documents: pd.DataFrame,
    pipeline: Pipeline,
    removed: Counter[str],
    vocabulary: Vocabulary | None = None,
) -> tuple[Texts, int]:
    """Return the texts as a reader sees them, and how many had markup.

    Broken words are joined by what the vocabulary, or else the text itself, knows.
    """
    ids = documents["id"].tolist()
    column = documents["text"].tolist() if "text" in documents else [""] * len(ids)
    texts = [text if isinstance(text, str) else "" for text in column]
    if pipeline.version == 1 or pipeline.splitting == "given":
        return Texts(ids, texts), 0

    repairs = pipeline.version > 2
    with_markup, total = 0, removed.total()
    for row, text in enumerate(texts):
        if repairs and pipeline.markup != "keep":
            text = remove_markup(repair.without_escapes(text, removed), pipeline.markup, removed)
            text = repair.without_percent_codes(text, removed)
        else:
            text = remove_markup(text, pipeline.markup, removed)
        texts[row] = normalization.repair_glyphs(repair.ungarbled(text) if repairs else text)
        before, total = total, removed.total()
        with_markup += total > before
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
    return Texts(ids, texts), with_markup


def _unbroken_words(
    ids: list[str], texts: list[str], broken: list[int], spaced: list[int], pipeline: Pipeline
) -> Vocabulary:
    """Return the whole words of the texts that have broken ones, and of a sample of the rest."""
    step = 1 + sum(map(len, texts)) // _SAMPLE_LENGTH
    whole = {row: texts[row] for row in (*range(0, len(texts), step), *spaced)}
    whole |= {row: hyphenation.without_broken_words(texts[row]) for row in broken}
    sample = Texts([ids[row] for row in whole], list(whole.values()))
    terms = tuple(filter(None, pipeline.terms(_number_texts(sample, pipeline).distinct)))
    return Vocabulary(pipeline, terms, terms)


def _is_known(vocabulary: Vocabulary, word: str) -> bool:
    """Tell whether a word is in the vocabulary, or is a stop word."""
    return bool(vocabulary.find_words(vocabulary.pipeline.normalize([word]))[0] != UNKNOWN)


def _number_tokens(documents: pd.DataFrame) -> NumberedWords:
    """Number the documents' own tokens."""
    contents = documents["tokens"] if "tokens" in documents else [None] * len(documents)
    return _number(documents["id"].tolist(), contents, list)


def _number_texts(texts: Texts, pipeline: Pipeline, punctuation: bool = False) -> NumberedWords:
    """Number the words of texts, and with them the punctuation if phrases are to stop at it."""
    keys, contents = texts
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


def _number_unseen_texts(documents: pd.DataFrame, vocabulary: Vocabulary) -> NumberedWords:
    pipeline = vocabulary.pipeline
    texts, _ = _clean_texts(documents, pipeline, Counter(), vocabulary)
    if pipeline.splitting == "given" and pipeline.version > 1:
        as_known = functools.cache(vocabulary.as_known)
        return _number(
            *texts, lambda text: [word for piece in text.split() for word in as_known(piece)]
        )
    numbered = _number_texts(texts, pipeline, bool(pipeline.phrases))
    return join_phrases(pipeline, numbered) if pipeline.phrases else numbered


def _number_pieces(texts: list[str]) -> NumberedWords:
    """Number the pieces between spaces, without a Python string for each occurrence."""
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


def _number(
    keys: Sequence[str], contents: Iterable[object], split: Callable[[Any], list[str]]
) -> NumberedWords:
    def split_each() -> Iterator[list[str]]:
        for key, content in zip(keys, contents, strict=True):
            words = split(content) if isinstance(content, str | list) and content else []
            check_length(len(words), f"document {key!r}")
            yield words

    return number_words(split_each())
