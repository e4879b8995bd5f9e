"""Turn a frame of documents into word ids, with new vocabularies or with known ones."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from crosstopic.corpus import limits
from crosstopic.corpus.errors import CrosstopicError
from crosstopic.corpus.languages import language_among, normalize_language
from crosstopic.corpus.text import scripts
from crosstopic.corpus.text.pipeline import Pipeline, build_pipeline
from crosstopic.corpus.text.vocabulary import (
    UNKNOWN,
    NumberedWords,
    Vocabulary,
    learn_vocabulary,
    number_words,
)

_DEFAULTS = {"min_df": 1, "max_df": 1.0, "stem": True, "stop_words": "default", "tokenizer": None}


class TokenIds(NamedTuple):
    """All tokens of a corpus, in input order."""

    word_ids: NDArray[np.int32]  # (token,)
    document_offsets: NDArray[np.int64]  # (document + 1,)
    unknown_counts: NDArray[np.int64]  # (document,)


class Part(NamedTuple):
    """Some documents' tokens, where a negative id marks one to leave out."""

    rows: NDArray[np.int64]  # (document,)
    lengths: NDArray[np.int64]  # (document,)
    word_ids: NDArray[np.int32]  # (token,)


def learn(
    frame: pd.DataFrame, options: Mapping[str, Any]
) -> tuple[dict[str, Vocabulary], TokenIds, list[str]]:
    """Learn each language's vocabulary. Also return the tokens, and the text of any warnings."""
    rows_of = _rows_by_language(frame)
    settings, messages = _settings_by_language(options, list(rows_of))
    vocabularies, parts = {}, []
    for lang, rows in rows_of.items():
        own = settings[lang]
        documents = frame.iloc[rows]
        given = _comes_as_tokens(documents, lang)
        pipeline, pipeline_messages = build_pipeline(
            lang,
            given=given,
            stem=own["stem"],
            stop_words=own["stop_words"],
            tokenizer=own["tokenizer"],
        )
        numbered = _number(documents, None if given else pipeline)
        vocabularies[lang], ids = learn_vocabulary(pipeline, numbered, own["min_df"], own["max_df"])
        parts.append(Part(rows, numbered.lengths, ids[numbered.codes]))
        messages += pipeline_messages
        if pipeline.splitting == "builtin" and _lacks_segmenter(numbered, lang):
            messages.append(
                f"text in {lang!r} is in a script without spaces, so whole phrases count as words: "
                f"pass a word segmenter as tokenizer={{{lang!r}: function}}"
            )
        if numbered.distinct and not vocabularies[lang].words:
            messages.append(f"stop_words, min_df and max_df leave no word of {lang!r}")
    return vocabularies, merge(parts, len(frame)), messages


def apply(frame: pd.DataFrame, vocabularies: Mapping[str, Vocabulary]) -> TokenIds:
    """Encode unseen documents with known vocabularies."""
    has_tokens = _has_tokens(frame)
    parts = []
    for lang, rows in _rows_by_language(frame).items():
        vocabulary = vocabulary_of(vocabularies, lang)
        given, raw = rows[has_tokens[rows]], rows[~has_tokens[rows]]
        for subset, pipeline, find in (
            (given, None, vocabulary.find_shown),
            (raw, vocabulary.pipeline, vocabulary.find_words),
        ):
            if len(subset):
                numbered = _number(frame.iloc[subset], pipeline)
                parts.append(
                    Part(subset, numbered.lengths, find(numbered.distinct)[numbered.codes])
                )
    return merge(parts, len(frame))


def vocabulary_of(vocabularies: Mapping[str, Vocabulary], lang: object) -> Vocabulary:
    """Return a language's vocabulary, however its code is spelled."""
    code = language_among(lang, vocabularies)
    if code not in vocabularies:
        known = ", ".join(vocabularies)
        raise CrosstopicError(f"unknown language {code!r}: the corpus has {known}")
    return vocabularies[code]


def language_positions(frame: pd.DataFrame, languages: Iterable[str]) -> NDArray[np.int32]:
    """Return each document's position among the languages, or -1 if it has another."""
    return np.asarray(pd.Index(list(languages)).get_indexer(frame["lang"]), np.int32)


def merge(parts: list[Part], num_documents: int) -> TokenIds:
    """Put the parts' documents back in input order, without the tokens to leave out."""
    lengths = np.zeros(num_documents, np.int64)
    unknown_counts = np.zeros(num_documents, np.int64)
    owners = np.zeros(num_documents, np.min_scalar_type(len(parts)))
    for number, part in enumerate(parts):
        bounds = offsets_of(part.lengths)
        for counts, chosen in (
            (lengths, part.word_ids >= 0),
            (unknown_counts, part.word_ids == UNKNOWN),
        ):
            counts[part.rows] = np.diff(np.searchsorted(np.flatnonzero(chosen), bounds))
        owners[part.rows] = number
    token_owners = np.repeat(owners, lengths)
    word_ids = np.empty(len(token_owners), np.int32)
    for number, part in enumerate(parts):
        word_ids[token_owners == number] = part.word_ids[part.word_ids >= 0]
    return TokenIds(word_ids, offsets_of(lengths), unknown_counts)


def offsets_of(lengths: ArrayLike) -> NDArray[np.int64]:
    """Return where each of several runs starts, and where the last one ends."""
    offsets = np.zeros(np.size(lengths) + 1, np.int64)
    np.cumsum(lengths, dtype=np.int64, out=offsets[1:])
    return offsets


def check_length(num_tokens: int, name: str) -> None:
    """Refuse a document that is past the limit."""
    if num_tokens > limits.MAX_DOCUMENT_TOKENS:
        raise CrosstopicError(
            f"{name} has more than {limits.MAX_DOCUMENT_TOKENS:,} tokens, the limit for one "
            "document; split it into parts"
        )


def _rows_by_language(frame: pd.DataFrame) -> dict[str, NDArray[np.int64]]:
    codes, languages = pd.factorize(frame["lang"])
    return {lang: np.flatnonzero(codes == code) for code, lang in enumerate(languages)}


def _settings_by_language(
    options: Mapping[str, Any], languages: list[str]
) -> tuple[dict[str, dict[str, Any]], list[str]]:
    settings = {lang: dict(_DEFAULTS) for lang in languages}
    messages = []
    for name, option in options.items():
        if isinstance(option, Iterator):  # Every language must see all of it.
            option = list(option)
        by_language = option if isinstance(option, Mapping) else dict.fromkeys(languages, option)
        for code, value in by_language.items():
            if (lang := normalize_language(code)) in settings:
                settings[lang][name] = value
            else:
                messages.append(f"{name} names {lang!r}, but the corpus has {', '.join(languages)}")
    return settings, messages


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


def _number(documents: pd.DataFrame, pipeline: Pipeline | None) -> NumberedWords:
    """Number the words of the documents' text, or their own tokens if there is no pipeline."""
    keys = documents["id"].tolist()

    def split_each(column: str, split: Callable[[Any], list[str]]) -> Iterator[list[str]]:
        contents = documents[column] if column in documents else [None] * len(keys)
        for key, content in zip(keys, contents, strict=True):
            words = split(content) if isinstance(content, str | list) and content else []
            check_length(len(words), f"document {key!r}")
            yield words

    if pipeline is None:
        return number_words(split_each("tokens", list))
    if not pipeline.splits_at_spaces:
        return number_words(split_each("text", pipeline.words))

    # Python splits at spaces far faster than a pattern finds words, and most pieces recur.
    pieces = number_words(
        split_each("text", lambda text: text.split(None, limits.MAX_DOCUMENT_TOKENS))
    )
    words = number_words(pipeline.words_of_pieces(pieces.distinct))
    sizes = words.lengths[pieces.codes]
    targets = offsets_of(sizes)
    lengths = np.diff(targets[offsets_of(pieces.lengths)])
    check_length(lengths.max(), f"document {keys[lengths.argmax()]!r}")
    sources = np.repeat(offsets_of(words.lengths)[pieces.codes] - targets[:-1], sizes)
    sources += np.arange(len(sources))
    return NumberedWords(words.distinct, words.codes[sources], lengths)


def _lacks_segmenter(numbered: NumberedWords, lang: str) -> bool:
    """Tell whether a good share of the text, and not just a quoted name, needs a segmenter."""
    unspaced = np.array([scripts.needs_segmenter(word, lang) for word in numbered.distinct], bool)
    if not unspaced.any():
        return False
    letters = np.bincount(numbered.codes) * np.array([len(word) for word in numbered.distinct])
    return bool(letters[unspaced].sum() > letters.sum() / 4)
