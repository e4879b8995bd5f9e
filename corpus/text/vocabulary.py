"""One language's vocabulary: how it is learned from documents, and how words are found in it."""

import array
import collections
import dataclasses
import functools
import itertools
import numbers
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crosstopic.corpus.arrays import pieces
from crosstopic.corpus.errors import CrosstopicError
from crosstopic.corpus.languages import language_among
from crosstopic.corpus.text import segmentation
from crosstopic.corpus.text.pipeline import Pipeline, has_snowball

UNKNOWN = -1
DROPPED = -2


class NumberedWords(NamedTuple):
    """Documents as numbers into their distinct words, so that each word is processed once."""

    distinct: list[str]
    codes: NDArray[np.int32]  # (token,)
    lengths: NDArray[np.int64]  # (document,)

    def counts(self) -> NDArray[np.int64]:
        """Return how often each distinct word occurs."""
        counts = np.zeros(len(self.distinct), np.int64)
        for _, tokens in pieces(self.lengths):
            counts += np.bincount(self.codes[tokens], minlength=len(counts))
        return counts

    def documents(self) -> NDArray[np.int32]:
        """Return each token's document."""
        return np.repeat(np.arange(len(self.lengths), dtype=np.int32), self.lengths)


def number_words(documents: Iterable[Sequence[str]]) -> NumberedWords:
    """Number the distinct words of documents in order of first appearance."""
    index: dict[str, int] = collections.defaultdict(itertools.count().__next__)
    codes, lengths = array.array("i"), []
    for words in documents:
        codes.extend(map(index.__getitem__, words))
        lengths.append(len(words))
    return NumberedWords(list(index), np.asarray(codes, np.int32), np.array(lengths, np.int64))


@dataclasses.dataclass(frozen=True)
class Vocabulary:
    """A language's pipeline, with the word shown for each word id and the term behind it.

    ``record`` holds, as JSON data, the options that it was learned with and what was ``removed``.
    """

    pipeline: Pipeline
    words: tuple[str, ...]
    terms: tuple[str, ...]
    record: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    @functools.cached_property
    def _word_ids(self) -> dict[str | None, int]:
        return {word: position for position, word in enumerate(self.words)}

    @functools.cached_property
    def _term_ids(self) -> dict[str | None, int]:
        return {term: position for position, term in enumerate(self.terms)}

    @functools.cached_property
    def _has_phrases(self) -> bool:
        return self.pipeline.version > 1 and any("_" in term for term in self.terms)

    def find_shown(self, words: Sequence[str]) -> NDArray[np.int32]:
        """Return the ids of words that are spelled exactly as the vocabulary shows them."""
        return np.array([self._word_ids.get(word, UNKNOWN) for word in words], np.int32)

    def find_words(self, words: Sequence[str]) -> NDArray[np.int32]:
        """Return the ids of words that the pipeline has split off, or DROPPED or UNKNOWN."""
        terms = self.pipeline.terms(words)
        ids = [DROPPED if term is None else self._term_ids.get(term, UNKNOWN) for term in terms]
        return np.array(ids, np.int32)

    def as_known(self, piece: str) -> list[str]:
        """Split raw text between two spaces into words, for a vocabulary that came as tokens.

        How those were made is unknown. So a piece is looked up as it is, and else each of its words
        in any case, and then by its stem.
        """
        if piece in self._word_ids:
            return [piece]
        pipeline, known = self._loose_matching
        words = pipeline.words(piece)
        stems = pipeline.stems(words)
        return [
            known.get(word) or known.get(stem, word)
            for word, stem in zip(words, stems, strict=True)
        ]

    @functools.cached_property
    def _loose_matching(self) -> tuple[Pipeline, dict[str, str]]:
        """A pipeline for raw text, and the first word of each normalised spelling or stem."""
        lang = self.pipeline.lang
        splitting: Any = "segmenter" if segmentation.has_segmenter(lang) else "builtin"
        pipeline = Pipeline(lang, splitting, "snowball" if has_snowball(lang) else "none")
        words = self.words[::-1]
        spelled = pipeline.normalize(words)
        known: dict[str, str] = {}
        for keys in (pipeline.stems(spelled), spelled, words):  # the closest match last
            known.update(zip(keys, words, strict=True))
        return pipeline, known

    def find_entries(self, entries: Sequence[str]) -> NDArray[np.int32]:
        """Return the ids of dictionary entries, which go through the whole pipeline once."""
        distinct, codes, _ = number_words([entries])
        spelled = self.pipeline.normalize(distinct)
        words = self.pipeline.single_words(spelled, self._has_phrases)
        single = [position for position, word in enumerate(words) if word is not None]
        ids = np.full(len(distinct), UNKNOWN, np.int32)
        ids[single] = self.find_words([word for word in words if word is not None])
        if self.pipeline.lang == "zh" or self.pipeline.splitting in ("segmenter", "custom"):
            # A segmenter may split a word on its own that it kept whole in a sentence.
            shown = self.find_shown(spelled)
            ids = np.where(ids < 0, shown, ids)
        return np.maximum(ids, UNKNOWN)[codes]

    def match_entries(self, entries: Sequence[str], *, by_stem: bool) -> NDArray[np.int64]:
        """Return the (match, 2) positions of dictionary entries, and ids of their words.

        With ``by_stem``, an entry also matches all words of its Snowball stem, whatever their case,
        unless the vocabulary is stemmed already.
        """
        ids = self.find_entries(entries)
        matches = np.column_stack([np.flatnonzero(ids >= 0), ids[ids >= 0]]).astype(np.int64)
        lang = self.pipeline.lang
        if not by_stem or self.pipeline.stemming != "none" or not has_snowball(lang):
            return matches
        stemming = Pipeline(lang, splitting="custom", stemming="snowball")
        by_term = collections.defaultdict(list)
        for word, term in enumerate(stemming.terms(stemming.normalize(self.words))):
            by_term[term].append(word)
        terms = enumerate(stemming.terms(stemming.normalize(entries)))
        more = [(entry, word) for entry, term in terms if term for word in by_term.get(term, ())]
        return np.unique(np.concatenate([matches, np.array(more, np.int64).reshape(-1, 2)]), axis=0)


def vocabulary_of(vocabularies: Mapping[str, Vocabulary], lang: object) -> Vocabulary:
    """Return a language's vocabulary, however its code is spelled."""
    code = language_among(lang, vocabularies)
    if code not in vocabularies:
        known = ", ".join(vocabularies)
        raise CrosstopicError(f"unknown language {code!r}: the corpus has {known}")
    return vocabularies[code]


def learn_vocabulary(
    pipeline: Pipeline, numbered: NumberedWords, min_df: float, max_df: float
) -> tuple[Vocabulary, NDArray[np.int32]]:
    """Return the vocabulary, commonest word first, and the id of each distinct word or DROPPED."""
    num_documents = len(numbered.lengths)
    fewest, most = as_count(min_df, num_documents), as_count(max_df, num_documents)

    words = numbered.distinct
    terms: list[Any] = pipeline.terms(words)
    names, term_of_word, _ = number_words([terms])
    counts = numbered.counts()
    alphabetical = np.argsort(sorted(range(len(words)), key=words.__getitem__))
    # Of equally common forms, the shortest is most often the dictionary's.
    forms = np.lexsort((alphabetical, np.fromiter(map(len, words), int), -counts))
    shown = forms[np.unique(term_of_word[forms], return_index=True)[1]]
    ranked = np.lexsort((alphabetical[shown], -np.bincount(term_of_word, counts)))

    kept = np.array([name is not None for name in names], bool)
    if fewest > 1 or most < num_documents:
        spread = _document_frequencies(term_of_word, numbered, len(names))
        kept &= (spread >= fewest) & (spread <= most)
    ranked = ranked[kept[ranked]]
    ids = np.full(len(names), DROPPED, np.int32)
    ids[ranked] = np.arange(len(ranked))
    spellings = tuple(map(words.__getitem__, shown[ranked].tolist()))
    stems = tuple(map(names.__getitem__, ranked.tolist()))
    return Vocabulary(pipeline, spellings, stems), ids[term_of_word]


def _document_frequencies(
    ids: NDArray[np.int32], numbered: NumberedWords, num_terms: int
) -> NDArray[np.int64]:
    spread = np.zeros(num_terms, np.int64)
    for documents, tokens in pieces(numbered.lengths):
        lengths = numbered.lengths[documents]
        pairs = (
            np.repeat(np.arange(len(lengths)) * num_terms, lengths) + ids[numbered.codes[tokens]]
        )
        pairs.sort()
        first = np.diff(pairs, prepend=-1) > 0
        spread += np.bincount(pairs[first] % max(num_terms, 1), minlength=num_terms)
    return spread


def as_count(limit: float, num_documents: int) -> float:
    """Return ``min_df`` or ``max_df`` as a number of documents."""
    if isinstance(limit, numbers.Integral) or limit > 1:
        return min(limit, num_documents + 1)  # so that no whole number overflows
    return round(float(limit) * num_documents, 6)  # 0.07 * 100 is not quite 7.
