"""Turn a frame of documents into word ids, with new vocabularies or with known ones."""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from crosstopic.corpus.arrays import offsets_of, pieces, runs
from crosstopic.corpus.errors import CrosstopicError
from crosstopic.corpus.languages import language_among, normalize_language
from crosstopic.corpus.text import segmenters
from crosstopic.corpus.text.options import TextOptions, build_pipeline
from crosstopic.corpus.text.phrases import find_phrases, join_phrases
from crosstopic.corpus.text.pipeline import Pipeline
from crosstopic.corpus.text.vocabulary import UNKNOWN, NumberedWords, Vocabulary, learn_vocabulary
from crosstopic.corpus.tokens import splitting
from crosstopic.corpus.tokens.records import describe_removed

# An address here and there is only recorded. In more documents than this, it is also warned of.
_NOTABLE_SHARE = 0.2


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


class LanguageWords(NamedTuple):
    """One language's documents as numbered words, before anything is learned from them."""

    rows: NDArray[np.int64]  # (document,)
    given: bool  # as tokens
    numbered: NumberedWords
    removed: Counter[str]
    with_markup: int  # how many documents had some


class UnseenWords(NamedTuple):
    """Some unseen documents of one language, and the id of each of their distinct words."""

    lang: str
    rows: NDArray[np.int64]
    from_text: bool
    numbered: NumberedWords
    ids: NDArray[np.int32]


def learn(
    frame: pd.DataFrame, options: Mapping[str, Any]
) -> tuple[dict[str, Vocabulary], TokenIds, list[str]]:
    """Learn each language's vocabulary. Also return the tokens, and the text of any warnings."""
    settings, messages = _settings_by_language(options, list(_rows_by_language(frame)))
    return _learn(_split(frame, settings), settings, messages)


def split(frame: pd.DataFrame, options: Mapping[str, Any]) -> dict[str, LanguageWords]:
    """Do the part of `learn` that needs the text, and needs no other documents."""
    return _split(frame, _settings_by_language(options, list(_rows_by_language(frame)))[0])


def learn_from(
    splits: dict[str, LanguageWords], options: Mapping[str, Any]
) -> tuple[dict[str, Vocabulary], TokenIds, list[str]]:
    """Do the rest of `learn`. It empties ``splits``, to free their memory early."""
    return _learn(splits, *_settings_by_language(options, list(splits)))


def apply(frame: pd.DataFrame, vocabularies: Mapping[str, Vocabulary]) -> TokenIds:
    """Encode unseen documents with known vocabularies."""
    parts = [
        Part(each.rows, each.numbered.lengths, each.ids[each.numbered.codes])
        for each in numbered_words(frame, vocabularies)
    ]
    return merge(parts, len(frame))


def numbered_words(
    frame: pd.DataFrame, vocabularies: Mapping[str, Vocabulary]
) -> Iterator[UnseenWords]:
    """Split unseen documents into words, and look those up."""
    has_tokens = _has_tokens(frame)
    for lang, rows in _rows_by_language(frame).items():
        vocabulary = vocabulary_of(vocabularies, lang)
        pipeline = vocabulary.pipeline
        if len(given := rows[has_tokens[rows]]):
            numbered = splitting.number_tokens(frame.iloc[given])
            yield UnseenWords(
                lang, given, False, numbered, vocabulary.find_shown(numbered.distinct)
            )
        if len(raw := rows[~has_tokens[rows]]):
            texts = splitting.clean_texts(frame.iloc[raw], pipeline, vocabulary)
            if pipeline.splitting == "given" and pipeline.version > 1:
                numbered = splitting.number_as_known(texts, vocabulary)
            else:
                numbered = splitting.number_texts(texts, pipeline, bool(pipeline.phrases))
            if pipeline.phrases:
                numbered = join_phrases(pipeline, numbered)
            yield UnseenWords(lang, raw, True, numbered, vocabulary.find_words(numbered.distinct))


def vocabulary_of(vocabularies: Mapping[str, Vocabulary], lang: object) -> Vocabulary:
    """Return a language's vocabulary, however its code is spelled."""
    code = language_among(lang, vocabularies)
    if code not in vocabularies:
        known = ", ".join(vocabularies)
        raise CrosstopicError(f"unknown language {code!r}: the corpus has {known}")
    return vocabularies[code]


def link_groups(frame: pd.DataFrame) -> NDArray[np.int32]:
    """Number the link groups by first appearance. A document without a link is its own."""
    alone = -1 - np.arange(len(frame))
    links = pd.factorize(frame["link"])[0] if "link" in frame else alone
    return np.asarray(pd.factorize(np.where(links < 0, alone, links))[0], np.int32)


def language_positions(frame: pd.DataFrame, languages: Iterable[str]) -> NDArray[np.int32]:
    """Return each document's position among the languages, or -1 if it has another."""
    return np.asarray(pd.Index(list(languages)).get_indexer(frame["lang"]), np.int32)


def merge(parts: list[Part], num_documents: int) -> TokenIds:
    """Put the parts' documents back in input order, without the tokens to leave out."""
    lengths = np.zeros(num_documents, np.int64)
    unknown_counts = np.zeros(num_documents, np.int64)
    for part in parts:
        for documents, tokens in pieces(part.lengths):
            bounds, ids = offsets_of(part.lengths[documents]), part.word_ids[tokens]
            for counts, chosen in ((lengths, ids >= 0), (unknown_counts, ids == UNKNOWN)):
                counts[part.rows[documents]] = np.diff(np.flatnonzero(chosen).searchsorted(bounds))
    offsets = offsets_of(lengths)
    word_ids = np.empty(offsets[-1], np.int32)
    for part in parts:
        for documents, tokens in pieces(part.lengths):
            rows, ids = part.rows[documents], part.word_ids[tokens]
            word_ids[runs(offsets[rows], lengths[rows])] = ids[ids >= 0]
    return TokenIds(word_ids, offsets, unknown_counts)


def _split(frame: pd.DataFrame, settings: Mapping[str, TextOptions]) -> dict[str, LanguageWords]:
    splits = {}
    for lang, rows in _rows_by_language(frame).items():
        own, documents = settings[lang], frame.iloc[rows]
        pipeline, _ = build_pipeline(lang, own, given := _comes_as_tokens(documents, lang))
        if given:
            splits[lang] = LanguageWords(
                rows, given, splitting.number_tokens(documents), Counter(), 0
            )
        else:
            texts = splitting.clean_texts(documents, pipeline)
            numbered = splitting.number_texts(texts, pipeline, bool(own.phrases))
            splits[lang] = LanguageWords(rows, given, numbered, texts.removed, texts.with_markup)
    return splits


def _learn(
    splits: dict[str, LanguageWords], settings: Mapping[str, TextOptions], messages: list[str]
) -> tuple[dict[str, Vocabulary], TokenIds, list[str]]:
    vocabularies, parts = {}, []
    for lang in list(splits):
        own, found = settings[lang], splits.pop(lang)
        pipeline, pipeline_messages = build_pipeline(lang, own, found.given)
        messages += pipeline_messages
        record, numbered = own.record(pipeline), found.numbered
        if not found.given:
            pipeline, numbered, record["removed"] = _finish(found, pipeline, own, messages)
        vocabulary, ids = learn_vocabulary(pipeline, numbered, own.min_df, own.max_df)
        vocabularies[lang] = dataclasses.replace(vocabulary, record=record)
        parts.append(Part(found.rows, numbered.lengths, ids[numbered.codes]))
        if numbered.distinct and not vocabulary.words:
            messages.append(f"stop_words, min_df and max_df leave no word of {lang!r}")
        del found, numbered  # the last language's would outlast the merging
    tokens = merge(parts, sum(len(part.rows) for part in parts))
    if len(tokens.word_ids) == 0:
        raise CrosstopicError(
            "the corpus has no tokens: every document is empty, or stop_words, min_df and "
            "max_df removed every word"
        )
    return vocabularies, tokens, messages


def _finish(
    found: LanguageWords, pipeline: Pipeline, options: TextOptions, messages: list[str]
) -> tuple[Pipeline, NumberedWords, dict[str, int]]:
    """Return the pipeline with the phrases that it finds, the words, and what was removed."""
    lang, numbered = pipeline.lang, found.numbered
    removed = {kind: count for kind, count in sorted(found.removed.items()) if count}
    if pipeline.markup == "auto" and found.with_markup > _NOTABLE_SHARE * len(found.rows):
        messages.append(
            f"{found.with_markup:,} of the {len(found.rows):,} documents in {lang!r} have markup "
            f'({describe_removed(removed)} removed): pass markup="strip" to agree, or "keep"'
        )
    if pipeline.splitting == "builtin" and _lacks_segmenter(numbered, lang):
        extra = f"{segmenters.install_command(lang)}, or " if lang in segmenters.EXTRAS else ""
        messages.append(
            f"text in {lang!r} is in a script without spaces, so whole phrases count as words: "
            f"{extra}pass a word segmenter as tokenizer={{{lang!r}: function}}"
        )
    if options.phrases is True:
        pipeline = dataclasses.replace(pipeline, phrases=find_phrases(pipeline, numbered))
    if pipeline.phrases:
        numbered = join_phrases(pipeline, numbered)
    return pipeline, numbered, removed


def _rows_by_language(frame: pd.DataFrame) -> dict[str, NDArray[np.int64]]:
    codes, languages = pd.factorize(frame["lang"])
    return {lang: np.flatnonzero(codes == code) for code, lang in enumerate(languages)}


def _settings_by_language(
    options: Mapping[str, Any], languages: list[str]
) -> tuple[dict[str, TextOptions], list[str]]:
    settings: dict[str, dict[str, Any]] = {lang: {} for lang in languages}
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
    return {lang: TextOptions(**own) for lang, own in settings.items()}, messages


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


def _lacks_segmenter(numbered: NumberedWords, lang: str) -> bool:
    """Tell whether a good share of the text, and not just a quoted name, needs a segmenter."""
    unspaced = np.array(
        [segmenters.needs_segmenter(word, lang) for word in numbered.distinct], bool
    )
    if not unspaced.any():
        return False
    letters = numbered.counts() * np.array([len(word) for word in numbered.distinct])
    return bool(letters[unspaced].sum() > letters.sum() / 4)
