"""Keep a share of the links, words or vectors from a model, as evidence on its topics."""

import dataclasses
from collections.abc import Iterable
from typing import Any

import numpy as np

from crosstopic.corpus import Corpus, CrosstopicError, Encoder, Lexicon
from crosstopic.inference.program import read_structure
from crosstopic.inference.structure import Model, Structure
from crosstopic.models.internal import Indices, main_languages, nearest_words, word_offsets


def lexicon_of(model: Any) -> Lexicon | None:
    """Return the lexicon of a model that can be given another one."""
    lexicon = getattr(model, "lexicon", None) if dataclasses.is_dataclass(model) else None
    return lexicon if isinstance(lexicon, Lexicon) else None


def read_held_back(
    model: Model, corpus: Corpus, share: float, seed: int
) -> tuple[Structure, Indices, Indices]:
    """Return a model's structure without that share, the (pair, 2) words and the untied documents.

    Documents whose link is held back stay in the fit, each in a group of its own.
    """
    pairs: Indices = np.zeros((0, 2), np.int64)
    if share == 0 or not isinstance(corpus, Corpus):
        return read_structure(model, corpus), pairs, np.zeros(0, np.int64)
    generator = np.random.default_rng([seed, 1])
    if (lexicon := lexicon_of(model)) is not None:
        lexicon, pairs = _without_words(lexicon, corpus, share, generator)
        model = dataclasses.replace(model, lexicon=lexicon)  # type: ignore[type-var]
    unlinked = _documents_to_unlink(corpus, share, generator)
    encoder = getattr(model, "encoder", None) if dataclasses.is_dataclass(model) else None
    if encoder is not None and not (len(pairs) or unlinked.any()):
        encoder, pairs = _without_vectors(encoder, corpus, share, generator)
        model = dataclasses.replace(model, encoder=encoder)  # type: ignore[type-var]
    if not (len(pairs) or unlinked.any()):
        raise CrosstopicError(
            f"hold_back={share:g} finds nothing to hold back: it needs a model with a lexicon or "
            "an encoder, or enough documents that are linked across languages"
        )
    return read_structure(model, corpus._without_links(unlinked)), pairs, np.flatnonzero(unlinked)


def _without_words(
    lexicon: Lexicon, corpus: Corpus, share: float, generator: np.random.Generator
) -> tuple[Lexicon, Indices]:
    """Take some of the first language's words out, with all their translations.

    Single pairs would mostly be rare senses, which say little about a topic.
    """
    languages = [lang for lang in main_languages(corpus) if lang in lexicon.languages]
    starts = dict(zip(corpus.languages, word_offsets(corpus).tolist(), strict=False))
    held, whole = [np.zeros((0, 2), np.int64)], lexicon
    chosen = generator.random(word_offsets(corpus)[-1]) < share
    for target in languages[1:]:
        offsets = [starts[languages[0]], starts[target]]
        pairs = whole.word_pairs(corpus, languages[0], target)
        pairs = pairs[chosen[pairs[:, 0]]]
        lexicon = lexicon.without_pairs(corpus, languages[0], target, pairs)
        held.append(pairs + offsets)
    return lexicon, np.concatenate(held)


def _without_vectors(
    encoder: Encoder, corpus: Corpus, share: float, generator: np.random.Generator
) -> tuple[Encoder, Indices]:
    """Blank the vectors of some of the first language's words, and pair them with their nearest."""
    source = main_languages(corpus)[0]
    start, words = word_offsets(corpus)[corpus.languages.index(source)], corpus.vocabulary[source]
    chosen = np.flatnonzero(generator.random(len(words)) < share)
    held = set((start + chosen).tolist())
    pairs = {
        (word, partner)
        for concept in nearest_words(corpus, encoder)
        for word in held.intersection(concept)
        for partner in concept
        if partner != word
    }
    partial = _PartialEncoder(encoder, source, [words[at] for at in chosen])
    return partial, np.array(sorted(pairs), np.int64).reshape(-1, 2)


class _PartialEncoder(Encoder):
    """An encoder that has no vector for some words of one language."""

    def __init__(self, whole: Encoder, lang: str, words: Iterable[str]) -> None:
        self._source, self._lang, self._words = whole._source, lang, frozenset(words)

    def embed(self, words: Iterable[str], lang: str) -> Any:
        listed = list(words)
        return self._blanked(super().embed(listed, lang), listed, lang)

    def _embed_language(self, corpus: Corpus, lang: str) -> Any:
        return self._blanked(super()._embed_language(corpus, lang), corpus.vocabulary[lang], lang)

    def _blanked(self, vectors: Any, words: Iterable[str], lang: str) -> Any:
        is_kept = [lang != self._lang or word not in self._words for word in words]
        return vectors * np.array(is_kept, bool)[:, None]

    @property
    def _key(self) -> object:
        return super()._key, self._lang, self._words


def _documents_to_unlink(corpus: Corpus, share: float, generator: np.random.Generator) -> Any:
    groups = corpus.document_groups
    versions = np.unique(np.column_stack([groups, corpus.document_languages]), axis=0)
    across = np.flatnonzero(np.bincount(versions[:, 0]) > 1)
    size = min(round(share * len(across)), max(len(across) - 1, 0))  # PLTM needs a link
    return np.isin(groups, generator.choice(across, size, replace=False))
