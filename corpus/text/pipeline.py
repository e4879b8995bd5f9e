"""One language's way from running text to terms: clean, split, drop stop words, stem."""

import functools
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import Stemmer

from crosstopic.corpus.errors import CrosstopicError, listed, warn
from crosstopic.corpus.languages import LANGUAGE_NAMES, as_language
from crosstopic.corpus.options import Markup, TextOptions, Tokenizer
from crosstopic.corpus.text import normalization, segmentation
from crosstopic.corpus.text.stop_words import (
    built_in_languages,
    default_stop_words,
    has_wildcard,
    wildcard_pattern,
)

#: A saved fit names its version, and keeps that version's rules. In version 1, a word is a run of
#: letters and digits, case is lowered but not folded, and broken words stay broken. Version 3
#: adds escapes, garbled letters, wildcards, and the two places of a Vietnamese tone mark.
VERSION = 3

_UNINFLECTED = frozenset({"km", "lo", "my", "th", "vi", "zh"})
_LETTER = re.compile(r"[^\W\d_]")


@dataclass(frozen=True)
class Pipeline:
    """How one language's text becomes *words*, and its words become *terms*.

    A word is a normalised surface form. Words with the same term, their stem, are one entry of
    the vocabulary.

    Attributes
    ----------
    lang
        The language's code.
    splitting
        ``"given"`` for a language that came as tokens, whose pipeline is the identity, and
        ``"segmenter"`` for one that an extra segments.
    stemming
        Which stemmer is used. A ``"dictionary"`` is the segmenter's own.
    stop_words
        Normalised words to drop, which may have wildcards.
    tokenizer, stemmer
        The user's functions for the ``"custom"`` steps. A loaded corpus may lack them.
    markup
        Whether tags, entities and addresses are removed.
    phrases
        Sequences of stems whose words are joined by underscores.
    version
        Which rules apply.
    """

    lang: str
    splitting: Literal["given", "builtin", "segmenter", "custom"] = "given"
    stemming: Literal["none", "snowball", "dictionary", "custom"] = "none"
    stop_words: frozenset[str] = frozenset()
    tokenizer: Tokenizer | None = None
    stemmer: Callable[[str], str] | None = None
    markup: Markup = "keep"
    phrases: frozenset[tuple[str, ...]] = frozenset()
    version: int = VERSION

    @property
    def splits_at_spaces(self) -> bool:
        """Whether the words of a text are those of its space-separated pieces, taken alone."""
        return self.splitting == "builtin" and self.lang != "zh"

    def words(self, text: str, punctuation: bool = False) -> list[str]:
        """Split running text into words, stop words among them, and perhaps its punctuation."""
        if self.splitting == "given":
            return text.split()
        return self.split(normalization.clean(text, self.lang), punctuation)

    def words_of_pieces(
        self, pieces: Sequence[str], punctuation: bool = False
    ) -> Iterator[list[str]]:
        """Yield the words of many short pieces of text, if the pipeline `splits_at_spaces`."""
        for piece in self.normalize(pieces):
            yield segmentation.split_words(piece, self.lang, self.version, punctuation)

    def terms(self, words: Sequence[str]) -> list[str | None]:
        """Return each word's term, or None for a stop word or a number."""
        if self.splitting == "given":
            return list(words)
        kept = [word for word in words if not self._is_dropped(word)]
        stems = dict(zip(kept, self.stems(kept), strict=True))
        return [stems.get(word) or None for word in words]

    def stems(self, words: Sequence[str]) -> list[str]:
        """Return the folded stems of words. A phrase is stemmed word by word."""
        lang, version = self.lang, self.version
        spelled = [normalization.respell(word, lang, version) for word in words]
        phrases = [word.split("_") for word in spelled if "_" in word] if version > 1 else []
        singles = [*spelled, *{part: None for parts in phrases for part in parts if part}]
        stems = dict(zip(singles, self._stems(singles), strict=True))
        for parts in phrases:
            stems["_".join(parts)] = "_".join(stems.get(part) or part for part in parts)
        return [normalization.fold(stems[word], lang, version) for word in spelled]

    def fold(self, word: str) -> str:
        """Return the spelling under which a word is looked for among the stop words."""
        return normalization.fold(word, self.lang, self.version)

    def normalize(self, entries: Sequence[str]) -> list[str]:
        """Spell dictionary entries as words are spelled, without splitting them."""
        if self.splitting == "given" or not entries:
            return list(entries)
        # One call for all entries is several times faster than one for each.
        joined = "\n".join(entry.replace("\n", " ") for entry in entries)
        return [
            line.strip() for line in self._lower(normalization.clean(joined, self.lang)).split("\n")
        ]

    def single_words(self, normalized: Sequence[str], phrases: bool = False) -> list[str | None]:
        """Return the one word of each normalised entry. Several make a phrase, or else None."""
        if self.splitting == "given":
            return list(normalized)
        return [
            "_".join(words) if len(words) == 1 or (phrases and words) else None
            for words in map(self.split, normalized)
        ]

    def split(self, cleaned: str, punctuation: bool = False) -> list[str]:
        """Split normalised text into lower-case words."""
        if self.splitting != "custom":
            spaced = self._segment(self._lower(cleaned))
            return segmentation.split_words(spaced, self.lang, self.version, punctuation)
        if self.tokenizer is None:
            raise self._lost("tokenizer")
        result = self.tokenizer(cleaned)
        is_sequence = isinstance(result, Iterable) and not isinstance(result, str)
        words = list(result) if is_sequence else []
        if not is_sequence or not all(isinstance(word, str) for word in words):
            raise CrosstopicError(f"the tokenizer for {self.lang!r} must return a list of strings")
        return [self._lower(word) for word in map(str.strip, words) if word]

    @functools.cached_property
    def _wildcards(self) -> re.Pattern[str] | None:
        entries = sorted(filter(has_wildcard, self.stop_words)) if self.version > 2 else []
        return wildcard_pattern(entries) if entries else None

    def _lower(self, text: str) -> str:
        return normalization.lower(text, self.lang, self.version)

    def _segment(self, text: str) -> str:
        if self.lang == "zh":
            return segmentation.segment_chinese(text)
        if self.splitting == "segmenter":
            return segmentation.segment(text, self.lang, self.stemming == "dictionary")
        return text

    def _is_dropped(self, word: str) -> bool:
        folded = self.fold(word)
        if folded in self.stop_words or (self._wildcards and self._wildcards.fullmatch(folded)):
            return True
        if word.isalpha() or self.splitting == "custom":
            return False
        if self.version == 1:
            return word.replace("'", "").isdecimal()
        # "e.g." and "quelqu'un" are made of stop words.
        parts = re.split("[.']" if self.lang in segmentation.ELIDING else "[.]", folded)
        return not _LETTER.search(word) or self.stop_words.issuperset(parts)

    def _stems(self, words: list[str]) -> list[str]:
        if self.stemming in ("none", "dictionary") or not words:
            return words
        if self.stemming == "snowball":
            # A stemmer of our own for each call, as one cannot be shared between threads.
            stemmer = Stemmer.Stemmer(LANGUAGE_NAMES[self.lang], 0)
            stems = stemmer.stemWords([word.encode(errors="replace") for word in words])
            return [stem.decode() or word for stem, word in zip(stems, words, strict=True)]
        if self.stemmer is None:
            raise self._lost("stem")
        stems = [self.stemmer(word) for word in words]
        if not all(isinstance(stem, str) for stem in stems):
            raise CrosstopicError(f"the stem function for {self.lang!r} must return a string")
        return list(stems)

    def _lost(self, option: str) -> CrosstopicError:
        return CrosstopicError(
            f"text in {self.lang!r} needs your own {option} function, which is not stored with a "
            f"fit: pass it again, as in load(path, {option}=...)"
        )


def has_snowball(lang: str) -> bool:
    """Tell whether Snowball has a stemmer for a language."""
    return LANGUAGE_NAMES.get(lang) in Stemmer.algorithms()


def build_pipeline(lang: str, options: TextOptions) -> Pipeline:
    """Return the pipeline for a language that comes as text."""
    pipeline = Pipeline(lang, "builtin", tokenizer=options.tokenizer, markup=options.markup)
    if options.tokenizer is not None:
        pipeline = replace(pipeline, splitting="custom")
    elif segmentation.has_segmenter(lang):
        pipeline = replace(pipeline, splitting="segmenter")
    if callable(options.stem):
        pipeline = replace(pipeline, stemming="custom", stemmer=options.stem)
    elif options.stem and has_snowball(lang):
        pipeline = replace(pipeline, stemming="snowball")
    elif options.stem and lang == "ja" and pipeline.splitting == "segmenter":
        pipeline = replace(pipeline, stemming="dictionary")
    elif options.stem and lang not in _UNINFLECTED:
        warn(f"there is no stemmer for {lang!r}: pass a function or False as stem")
    stop_words, phrases = _stop_words(pipeline, options), _given_phrases(pipeline, options.phrases)
    return replace(pipeline, stop_words=stop_words, phrases=phrases)


def _stop_words(pipeline: Pipeline, options: TextOptions) -> frozenset[str]:
    lang = pipeline.lang
    default = default_stop_words(lang) if options.has_default_list else ()
    if options.has_default_list and not default:
        warn(
            f"there is no stop list for {lang!r}, so function words stay: pass a list, a file or "
            "None as stop_words, or drop the commonest words with max_df"
        )
    given = [] if options.has_default_list else options.stop_words
    if lang in (named := _languages_named(given)):
        default, given = tuple(word for each in named for word in default_stop_words(each)), []
    for entries in (given, options.extra_stop_words):
        named = _languages_named(entries)
        if named and set(named) <= set(built_in_languages()) and max(map(len, entries)) <= 3:
            warn(
                f"the stop words {listed(entries)} for {lang!r} name languages, but were taken as "
                f"words; for those languages' lists, give stop_words={sorted({lang, *named})}"
            )
    words, own = map(pipeline.normalize, (default, given + options.extra_stop_words))
    if not pipeline.splits_at_spaces:
        joined = [entry.replace(" ", "_") for entry in words + own] if lang == "vi" else []
        return frozenset(map(pipeline.fold, words + own + joined))
    wildcards = list(filter(has_wildcard, own))
    own = [entry for entry in own if not has_wildcard(entry)]
    if lang in segmentation.ELIDING:  # Both halves of a listed "d'un" are function words.
        words = [part for entry in words for part in entry.split("'")]
    several = [entry for entry in own if len(pipeline.split(entry)) > 1]
    if several and not options.phrases:
        warn(
            f"{len(several)} of the stop words for {lang!r} can never match, being more than "
            f"one word, such as {min(several)!r}"
        )
    singles = pipeline.single_words(words) + pipeline.single_words(own, bool(options.phrases))
    return frozenset(pipeline.fold(word) for word in singles + wildcards if word)


def _languages_named(entries: list[str]) -> list[str]:
    """Return the languages of a list such as ``["de", "en"]``, or none if it has any other word."""
    named = list(itertools.takewhile(bool, map(as_language, entries)))
    return [str(lang) for lang in named] if len(named) == len(entries) else []


def _given_phrases(pipeline: Pipeline, entries: bool | list[str]) -> frozenset[tuple[str, ...]]:
    if isinstance(entries, bool):
        return frozenset()
    spaced = pipeline.normalize([entry.replace("_", " ") for entry in entries])
    phrases = {tuple(pipeline.stems(pipeline.split(entry))) for entry in spaced}
    return frozenset(phrase for phrase in phrases if len(phrase) > 1)
