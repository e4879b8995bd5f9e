"""A user's options for one language: their checks, their pipeline and their record."""

import dataclasses
import os
import typing
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from crosstopic.corpus.errors import CrosstopicError
from crosstopic.corpus.files import StrPath, read_lines
from crosstopic.corpus.text import boundaries, segmenters
from crosstopic.corpus.text.markup import Markup
from crosstopic.corpus.text.pipeline import Pipeline, Tokenizer, has_snowball
from crosstopic.corpus.text.stop_words import default_stop_words, read_stop_words

Stem: TypeAlias = bool | Callable[[str], str]
StopWords: TypeAlias = StrPath | Iterable[str] | None
Phrases: TypeAlias = bool | StrPath | Iterable[str]

_UNINFLECTED = frozenset({"km", "lo", "my", "th", "vi", "zh"})


@dataclasses.dataclass
class TextOptions:
    """The options of `Corpus` for one language, checked, and with any files read."""

    min_df: float = 1
    max_df: float = 1.0
    stem: Stem = True
    stop_words: Any = "default"
    extra_stop_words: Any = ()
    phrases: Any = False
    markup: Markup = "auto"
    tokenizer: Tokenizer | None = None

    def __post_init__(self) -> None:
        if not (isinstance(self.stem, bool) or callable(self.stem)):
            raise CrosstopicError(f"stem must be True, False or a function, not {self.stem!r:.40}")
        if not (self.tokenizer is None or callable(self.tokenizer)):
            raise CrosstopicError(
                f"tokenizer must be a function or None, not {self.tokenizer!r:.40}"
            )
        if not (isinstance(self.markup, str) and self.markup in typing.get_args(Markup)):
            raise CrosstopicError(
                f'markup must be "auto", "strip" or "keep", not {self.markup!r:.40}'
            )
        if not self.has_default_list:
            self.stop_words = _word_list("stop_words", self.stop_words, '"default", None,')
        self.extra_stop_words = _word_list("extra_stop_words", self.extra_stop_words, "None,")
        if not isinstance(self.phrases, bool):
            self.phrases = _word_list("phrases", self.phrases, "True, False,") or False

    @property
    def has_default_list(self) -> bool:
        """Whether the language's default stop list applies."""
        return isinstance(self.stop_words, str) and self.stop_words == "default"

    def record(self, pipeline: Pipeline) -> dict[str, Any]:
        """Return the options that had an effect, as JSON data."""
        limits = {"min_df": self.min_df, "max_df": self.max_df}
        record: dict[str, Any] = {
            name: value.item() if hasattr(value, "item") else value
            for name, value in limits.items()
        }
        if pipeline.splitting == "given":
            return record
        stop_words = "default" if self.has_default_list else "custom"
        return record | {
            "stop_words": stop_words if self.stop_words else "none",
            "extra_stop_words": self.extra_stop_words,
            "phrases": self.phrases,
        }


def build_pipeline(lang: str, options: TextOptions, given: bool) -> tuple[Pipeline, list[str]]:
    """Return a language's pipeline, and the text of any warnings."""
    if given:
        asked = {
            "stem": callable(options.stem),
            "stop_words": options.stop_words and not options.has_default_list,
            "extra_stop_words": options.extra_stop_words,
            "phrases": options.phrases,
            "markup": options.markup == "strip",
            "tokenizer": options.tokenizer,
        }
        unused = " or ".join(name for name, used in asked.items() if used)
        message = f"{lang!r} comes as tokens, which are taken as given, without {unused}"
        return Pipeline(lang), [message] if unused else []

    messages = []
    pipeline = Pipeline(lang, "builtin", tokenizer=options.tokenizer, markup=options.markup)
    if options.tokenizer is not None:
        pipeline = dataclasses.replace(pipeline, splitting="custom")
    elif segmenters.is_installed(lang):
        pipeline = dataclasses.replace(pipeline, splitting="segmenter")
    if callable(options.stem):
        pipeline = dataclasses.replace(pipeline, stemming="custom", stemmer=options.stem)
    elif options.stem and has_snowball(lang):
        pipeline = dataclasses.replace(pipeline, stemming="snowball")
    elif options.stem and lang == "ja" and pipeline.splitting == "segmenter":
        pipeline = dataclasses.replace(pipeline, stemming="dictionary")
    elif options.stem and lang not in _UNINFLECTED:
        messages.append(f"there is no stemmer for {lang!r}: pass a function or False as stem")

    stop_words = _stop_words(pipeline, options, messages)
    phrases = _given_phrases(pipeline, options.phrases)
    return dataclasses.replace(pipeline, stop_words=stop_words, phrases=phrases), messages


def _stop_words(pipeline: Pipeline, options: TextOptions, messages: list[str]) -> frozenset[str]:
    lang, default = pipeline.lang, None
    if options.has_default_list and (default := default_stop_words(lang)) is None:
        messages.append(
            f"there is no stop list for {lang!r}, so function words stay: pass a list, a file or "
            "None as stop_words, or drop the commonest words with max_df"
        )
    listed = [] if options.has_default_list else options.stop_words
    words, own = map(pipeline.normalize, (default or [], listed + options.extra_stop_words))
    if pipeline.splits_at_spaces:
        if lang in boundaries.ELIDING:  # Both halves of a listed "d'un" are function words.
            words = [part for entry in words for part in entry.split("'")]
        several = [entry for entry in own if len(pipeline.split(entry)) > 1]
        if several and not options.phrases:
            messages.append(
                f"{len(several)} of the stop words for {lang!r} can never match, being more than "
                f"one word, such as {min(several)!r}"
            )
        singles = pipeline.single_words(words) + pipeline.single_words(own, bool(options.phrases))
        return frozenset(pipeline.fold(word) for word in singles if word)
    return frozenset(map(pipeline.fold, words + own))


def _given_phrases(pipeline: Pipeline, entries: bool | list[str]) -> frozenset[tuple[str, ...]]:
    if isinstance(entries, bool):
        return frozenset()
    spaced = pipeline.normalize([entry.replace("_", " ") for entry in entries])
    phrases = {tuple(pipeline.stems(pipeline.split(entry))) for entry in spaced}
    return frozenset(phrase for phrase in phrases if len(phrase) > 1)


def _word_list(option: str, value: object, others: str) -> list[str]:
    if value is None:
        return []
    if isinstance(value, str | os.PathLike):
        return _read_phrases(value) if option == "phrases" else read_stop_words(value, option)
    items = list(value) if isinstance(value, Iterable) else [value]
    words = []
    for item in items:
        if isinstance(item, os.PathLike):
            words += _word_list(option, item, others)
        elif isinstance(item, str):
            words.append(str(item))
        else:
            raise CrosstopicError(
                f"{option} must be {others} a path or a list of strings; got {item!r:.40}"
            )
    # A set has no order of its own, and the record must not depend on the hash seed.
    return sorted(words) if isinstance(value, set | frozenset) else words


def _read_phrases(path: StrPath) -> list[str]:
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on an over-long name)
        raise CrosstopicError(
            f"phrases: there is no file {os.fspath(path)!r:.200}; give True, a list of phrases or "
            "the path of a file with one on each line"
        )
    lines = [line.strip() for _, line in read_lines(path, has_option=False)]
    if not (phrases := [line for line in lines if line and not line.startswith("#")]):
        raise CrosstopicError(f"{path}: the list of phrases is empty")
    return phrases
