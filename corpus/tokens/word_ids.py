"""A corpus's tokens as word ids: with new vocabularies, with known ones, or from outside."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from crosstopic.corpus.arrays import offsets_of, pieces, runs
from crosstopic.corpus.errors import CrosstopicError, warn
from crosstopic.corpus.languages import language_name
from crosstopic.corpus.limits import check_length
from crosstopic.corpus.options import TextOptions
from crosstopic.corpus.text import segmentation
from crosstopic.corpus.text.phrases import find_phrases, join_phrases
from crosstopic.corpus.text.pipeline import Pipeline, build_pipeline
from crosstopic.corpus.text.stop_words import built_in_languages, default_stop_words
from crosstopic.corpus.text.vocabulary import UNKNOWN, NumberedWords, Vocabulary, learn_vocabulary
from crosstopic.corpus.tokens.summary import describe_removed, record_of
from crosstopic.corpus.tokens.words import LanguageWords, split_unseen

# An address here and there is only recorded. In more documents than this, it is also warned of.
_NOTABLE_SHARE = 0.2
# Another language's function words, beyond the commonest few, as a share and a number of tokens.
_SHARED, _FOREIGN_SHARE, _FEWEST_FOREIGN = 2, 0.01, 10
_SAMPLE_SIZE = 20_000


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
    splits: dict[str, LanguageWords], options: Mapping[str, TextOptions]
) -> tuple[dict[str, Vocabulary], TokenIds]:
    """Learn each language's vocabulary. This empties ``splits``, to free their memory early."""
    vocabularies, parts, emptied = {}, [], []
    for lang in list(splits):
        own, words = options[lang], splits.pop(lang)
        if words.given:
            _warn_of_unused(lang, own)
            pipeline, numbered = Pipeline(lang), words.numbered
        else:
            pipeline = build_pipeline(lang, own)
            _warn_of_text(words, pipeline)
            if own.has_default_list and pipeline.stop_words:
                _warn_of_other_language(words.numbered, pipeline)
            pipeline, numbered = _with_phrases(pipeline, words.numbered, own)
        vocabulary, ids = learn_vocabulary(pipeline, numbered, own.min_df, own.max_df)
        vocabularies[lang] = replace(vocabulary, record=record_of(own, pipeline, words.removed))
        parts.append(Part(words.rows, numbered.lengths, ids[numbered.codes]))
        if numbered.distinct and not vocabulary.words:
            emptied.append(lang)
        del words, numbered  # the last language's would outlast the merging
    tokens = merge(parts, sum(len(part.rows) for part in parts))
    if len(tokens.word_ids) == 0:
        raise CrosstopicError(
            "the corpus has no tokens: every document is empty, or stop_words, min_df and "
            "max_df removed every word"
        )
    for lang in emptied:
        warn(f"stop_words, min_df and max_df leave no word of {lang!r}")
    return vocabularies, tokens


def encode(frame: pd.DataFrame, vocabularies: Mapping[str, Vocabulary]) -> TokenIds:
    """Encode unseen documents with known vocabularies."""
    parts = [
        Part(each.rows, each.numbered.lengths, each.ids[each.numbered.codes])
        for each in split_unseen(frame, vocabularies)
    ]
    return merge(parts, len(frame))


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


def link_groups(frame: pd.DataFrame) -> NDArray[np.int32]:
    """Number the link groups by first appearance. A document without a link is its own."""
    alone = -1 - np.arange(len(frame))
    links = pd.factorize(frame["link"])[0] if "link" in frame else alone
    return np.asarray(pd.factorize(np.where(links < 0, alone, links))[0], np.int32)


def language_positions(frame: pd.DataFrame, languages: Iterable[str]) -> NDArray[np.int32]:
    """Return each document's position among the languages, or -1 if it has another."""
    return np.asarray(pd.Index(list(languages)).get_indexer(frame["lang"]), np.int32)


def checked_tokens(
    frame: pd.DataFrame,
    vocabularies: dict[str, Vocabulary],
    word_ids: ArrayLike,
    document_offsets: ArrayLike,
    unknown_counts: ArrayLike,
) -> TokenIds:
    """Return copies of token arrays in which every index is known to be in range."""
    ids = _integers("word_ids", word_ids)
    offsets = _integers("document_offsets", document_offsets).astype(np.int64)
    unknown = _integers("unknown_counts", unknown_counts).astype(np.int64)
    if len(offsets) != len(frame) + 1:
        raise CrosstopicError(
            f"document_offsets needs {len(frame) + 1} entries, not {len(offsets)}"
        )
    if offsets[0] != 0 or offsets[-1] != len(ids) or (offsets[1:] < offsets[:-1]).any():
        raise CrosstopicError(f"document_offsets must rise from 0 to the {len(ids)} tokens")
    if len(unknown) != len(frame) or (unknown < 0).any():
        raise CrosstopicError("unknown_counts must hold a count for each document")
    positions = language_positions(frame, vocabularies)
    if (positions < 0).any():
        raise CrosstopicError(f"row {positions.argmin()} is in a language without a vocabulary")

    if len(ids):
        lengths = np.diff(offsets)
        check_length(lengths.max(), f"row {lengths.argmax()}")
        rows = np.flatnonzero(lengths)
        sizes = np.array([len(vocabulary.words) for vocabulary in vocabularies.values()])
        wrong = np.maximum.reduceat(ids, offsets[rows]) >= sizes[positions[rows]]
        wrong |= np.minimum.reduceat(ids, offsets[rows]) < 0
        if wrong.any():
            raise CrosstopicError(f"row {rows[wrong][0]} has a word id outside its vocabulary")
    return TokenIds(ids.astype(np.int32), offsets, unknown)


def checked_responses(responses: ArrayLike, num_documents: int) -> NDArray[np.float64]:
    """Return a copy of responses, which must be one finite number or NaN for each document."""
    values = np.asarray(responses)
    if (
        values.dtype.kind not in "biuf"
        or values.shape != (num_documents,)
        or np.isinf(values).any()
    ):
        raise CrosstopicError(f"responses must be {num_documents} numbers, each finite or NaN")
    return values.astype(np.float64)


def _integers(name: str, values: ArrayLike) -> NDArray[Any]:
    array = np.asarray(values)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise CrosstopicError(f"{name} must be a flat array of integers")
    return array


def _with_phrases(
    pipeline: Pipeline, numbered: NumberedWords, options: TextOptions
) -> tuple[Pipeline, NumberedWords]:
    if options.phrases is True:
        pipeline = replace(pipeline, phrases=find_phrases(pipeline, numbered))
    return pipeline, join_phrases(pipeline, numbered) if pipeline.phrases else numbered


def _warn_of_unused(lang: str, options: TextOptions) -> None:
    asked = {
        "stem": callable(options.stem),
        "stop_words": options.stop_words and not options.has_default_list,
        "extra_stop_words": options.extra_stop_words,
        "phrases": options.phrases,
        "markup": options.markup == "strip",
        "tokenizer": options.tokenizer,
    }
    if unused := " or ".join(name for name, is_asked in asked.items() if is_asked):
        warn(f"{lang!r} comes as tokens, which are taken as given, without {unused}")


def _warn_of_text(words: LanguageWords, pipeline: Pipeline) -> None:
    lang = pipeline.lang
    if pipeline.markup == "auto" and words.with_markup > _NOTABLE_SHARE * len(words.rows):
        warn(
            f"{words.with_markup:,} of the {len(words.rows):,} documents in {lang!r} have markup "
            f'({describe_removed(words.removed)} removed): pass markup="strip" to agree, or "keep"'
        )
    if pipeline.splitting == "builtin" and lang == "vi":
        warn(
            "text in 'vi' has spaces between its syllables, so those count as words: "
            + segmentation.install_command(lang)
        )
    elif pipeline.splitting == "builtin" and _lacks_segmenter(words.numbered, lang):
        extra = f"{segmentation.install_command(lang)}, or " if lang in segmentation.EXTRAS else ""
        warn(
            f"text in {lang!r} is in a script without spaces, so whole phrases count as words: "
            f"{extra}pass a word segmenter as tokenizer={{{lang!r}: function}}"
        )


def _warn_of_other_language(numbered: NumberedWords, pipeline: Pipeline) -> None:
    """Name a language whose function words are common in another's documents, and stay there."""
    sample = numbered.codes[:: 1 + len(numbered.codes) // _SAMPLE_SIZE]
    counts = Counter(map(numbered.distinct.__getitem__, sample.tolist()))
    found = {}
    for other in built_in_languages():
        words = [word for word in dict.fromkeys(default_stop_words(other)) if word in counts]
        kept = [word for word, term in zip(words, pipeline.terms(words), strict=True) if term]
        found[other] = sorted((word for word in kept if len(word) > 1), key=lambda w: -counts[w])
    # A few may be words of both languages, as "die" and "war" are.
    sizes = {other: sum(map(counts.__getitem__, own[_SHARED:])) for other, own in found.items()}
    other, lang = max(sizes, key=sizes.__getitem__), pipeline.lang
    if sizes[other] > max(_FOREIGN_SHARE * len(sample), _FEWEST_FOREIGN):
        warn(
            f"documents in {lang!r} hold {language_name(other)} too, whose function words "
            f"({' '.join(found[other][:5])}) would head a topic: give stop_words="
            f"{{{lang!r}: {[lang, other]}}} (--stop-words {lang}={lang},{other}), or lang='auto' "
            "if whole documents are in it"
        )


def _lacks_segmenter(numbered: NumberedWords, lang: str) -> bool:
    """Tell whether a good share of the text, and not just a quoted name, needs a segmenter."""
    unspaced = np.array(
        [segmentation.needs_segmenter(word, lang) for word in numbered.distinct], bool
    )
    if not unspaced.any():
        return False
    letters = numbered.counts() * np.array([len(word) for word in numbered.distinct])
    return bool(letters[unspaced].sum() > letters.sum() / 4)
