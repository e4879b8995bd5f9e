"""One language's way from running text to terms: clean, split, drop stop words, stem."""

import dataclasses
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal, TypeAlias

import Stemmer

from crosstopic.corpus.errors import CrosstopicError
from crosstopic.corpus.files import StrPath
from crosstopic.corpus.languages import LANGUAGE_NAMES
from crosstopic.corpus.text import scripts
from crosstopic.corpus.text.stop_words import default_stop_words, read_stop_words

Tokenizer: TypeAlias = Callable[[str], Iterable[str]]
Stem: TypeAlias = bool | Callable[[str], str]
StopWords: TypeAlias = StrPath | Iterable[str] | None


@dataclasses.dataclass(frozen=True)
class Pipeline:
    """How one language's text becomes *words*, and its words become *terms*.

    A word is a normalised surface form. Words with the same term, their stem, are one entry of
    the vocabulary.

    Attributes
    ----------
    lang
        The language's code.
    splitting
        ``"given"`` for a language that came as tokens, whose pipeline is the identity.
    stemming
        Which stemmer is used.
    stop_words
        Normalised words to drop.
    tokenizer, stemmer
        The user's functions for the ``"custom"`` steps. A loaded corpus may lack them.
    """

    lang: str
    splitting: Literal["given", "builtin", "custom"] = "given"
    stemming: Literal["none", "snowball", "custom"] = "none"
    stop_words: frozenset[str] = frozenset()
    tokenizer: Tokenizer | None = None
    stemmer: Callable[[str], str] | None = None

    @property
    def splits_at_spaces(self) -> bool:
        """Whether the words of a text are those of its space-separated pieces, taken alone."""
        return self.splitting == "builtin" and self.lang != "zh"

    def words(self, text: str) -> list[str]:
        """Split running text into words, stop words among them."""
        if self.splitting == "given":
            return text.split()
        return self._split(scripts.clean(text, self.lang))

    def words_of_pieces(self, pieces: Sequence[str]) -> Iterator[list[str]]:
        """Yield the words of many short pieces of text, if the pipeline `splits_at_spaces`."""
        return (scripts.split_words(piece, self.lang) for piece in self.normalize(pieces))

    def terms(self, words: Sequence[str]) -> list[str | None]:
        """Return each word's term, or None for a stop word or a number."""
        if self.splitting == "given":
            return list(words)
        lang, keep_numbers = self.lang, self.splitting == "custom"
        kept = [
            word
            for word in words
            if scripts.fold(word, lang) not in self.stop_words
            and (keep_numbers or not word.replace("'", "").isdecimal())
        ]
        stems = dict(zip(kept, self._stems(kept), strict=True))
        return [scripts.fold(stems[word], lang) if stems.get(word) else None for word in words]

    def normalize(self, entries: Sequence[str]) -> list[str]:
        """Spell dictionary entries as words are spelled, without splitting them."""
        if self.splitting == "given" or not entries:
            return list(entries)
        # One call for all entries is several times faster than one for each.
        joined = "\n".join(entry.replace("\n", " ") for entry in entries)
        lines = scripts.lower(scripts.clean(joined, self.lang), self.lang).split("\n")
        return [line.strip() for line in lines]

    def single_words(self, normalized: Sequence[str]) -> list[str | None]:
        """Return the one word of each normalised entry, or None if it has none or several."""
        if self.splitting == "given":
            return list(normalized)
        return [words[0] if len(words) == 1 else None for words in map(self._split, normalized)]

    def _split(self, cleaned: str) -> list[str]:
        if self.splitting == "builtin":
            return scripts.split_words(scripts.lower(cleaned, self.lang), self.lang)
        if self.tokenizer is None:
            raise self._lost("tokenizer")
        result = self.tokenizer(cleaned)
        is_sequence = isinstance(result, Iterable) and not isinstance(result, str)
        words = list(result) if is_sequence else []
        if not is_sequence or not all(isinstance(word, str) for word in words):
            raise CrosstopicError(f"the tokenizer for {self.lang!r} must return a list of strings")
        return [scripts.lower(word, self.lang) for word in map(str.strip, words) if word]

    def _stems(self, words: list[str]) -> list[str]:
        if self.stemming == "none" or not words:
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


def build_pipeline(
    lang: str, *, given: bool, stem: Stem, stop_words: StopWords, tokenizer: Tokenizer | None
) -> tuple[Pipeline, list[str]]:
    """Return a language's pipeline for a user's options, and the text of any warnings."""
    if not (isinstance(stem, bool) or callable(stem)):
        raise CrosstopicError(f"stem must be True, False or a function, not {stem!r:.40}")
    if not (tokenizer is None or callable(tokenizer)):
        raise CrosstopicError(f"tokenizer must be a function or None, not {tokenizer!r:.40}")
    default_list = isinstance(stop_words, str) and stop_words == "default"
    entries = default_stop_words(lang) if default_list else _own_stop_words(stop_words)

    if given:
        asked = {"stem": callable(stem), "stop_words": entries and not default_list}
        unused = [name for name, used in (asked | {"tokenizer": tokenizer}).items() if used]
        message = (
            f"{lang!r} comes as tokens, which are taken as given, without {' or '.join(unused)}"
        )
        return Pipeline(lang), [message] if unused else []

    snowball = stem is True and has_snowball(lang)
    pipeline = Pipeline(
        lang,
        splitting="builtin" if tokenizer is None else "custom",
        stemming="custom" if callable(stem) else "snowball" if snowball else "none",
        tokenizer=tokenizer,
        stemmer=stem if callable(stem) else None,
    )
    messages = []
    if stem is True and not snowball and lang != "zh":  # Chinese words do not inflect.
        messages.append(f"there is no stemmer for {lang!r}: pass a function or False as stem")
    if default_list and entries is None:
        messages.append(
            f"there is no stop list for {lang!r}, so function words stay: pass a list, a file or "
            "None as stop_words, or drop the commonest words with max_df"
        )

    spelled = pipeline.normalize(entries or [])
    if pipeline.splits_at_spaces:
        singles = pipeline.single_words(spelled)
        phrases = [entry for entry in spelled if len(scripts.split_words(entry, lang)) > 1]
        if phrases:
            messages.append(
                f"{len(phrases)} of the stop words for {lang!r} can never match, being more than "
                f"one word, such as {min(phrases)!r}"
            )
        spelled = [word for word in singles if word]
    folded = frozenset(scripts.fold(word, lang) for word in spelled)
    return dataclasses.replace(pipeline, stop_words=folded), messages


def _own_stop_words(stop_words: StopWords) -> list[str]:
    if stop_words is None:
        return []
    if isinstance(stop_words, str | os.PathLike):
        return read_stop_words(stop_words)
    words = list(stop_words) if isinstance(stop_words, Iterable) else [stop_words]
    for word in words:
        if not isinstance(word, str):
            raise CrosstopicError(
                f'stop_words must be "default", None, a path or a list of strings; got {word!r:.40}'
            )
    return words
