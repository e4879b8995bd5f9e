"""The lexicon: concepts whose words translate each other, with parents if it is an ontology."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from crosstopic.corpus.corpus import Corpus
from crosstopic.corpus.errors import CrosstopicError, warn
from crosstopic.corpus.languages import normalize_language
from crosstopic.corpus.lexicons.concepts import (
    Concept,
    ConceptGraph,
    ConceptList,
    Concepts,
    Ints,
    MembershipBuilder,
    Memberships,
    graph_of,
)
from crosstopic.corpus.lexicons.joins import MISSING_MAP, join, joined_by_pivot, lacks_index_map
from crosstopic.corpus.text.normalization import normal_form
from crosstopic.corpus.text.vocabulary import vocabulary_of

_Word = tuple[int, int]  # side (0 source, 1 target) and word id

# Russian stress marks and Arabic vowel marks, which dictionaries write and people do not type.
_OPTIONAL_MARKS = dict.fromkeys([0x300, 0x301, *range(0x64B, 0x653)])
_LANGUAGES_SHOWN = 8


@dataclass(frozen=True)
class FileReport:
    """How many entries of one file were read, and how many were skipped for each reason."""

    path: str
    format: str
    read: int
    reasons: tuple[tuple[str, int], ...]

    @property
    def skipped(self) -> int:
        """The number of skipped entries."""
        return sum(count for _, count in self.reasons)

    def __str__(self) -> str:
        reasons = ", ".join(f"{reason}: {count:,}" for reason, count in self.reasons)
        counts = f"{self.path} ({self.format}): {self.read:,} read, {self.skipped:,} skipped"
        return f"{counts} ({reasons})" if reasons else counts


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Lexicon:
    """Concepts whose words translate each other, with parents if it is an ontology.

    A concept is one dictionary sense or one synset. Make a lexicon from your own concepts, or with
    `read_lexicon`. It never changes; `a + b` gives what reading the files of both together would
    give, and `len(lexicon)` is the number of concepts.

    Parameters
    ----------
    concepts : iterable of mappings
        Each maps a language to its words, or to one word. It may be empty or monolingual.
    parents : iterable of iterables of int, optional
        For each concept, the positions of its parents. Links that lead nowhere or close a cycle are
        dropped, with a warning.

    Attributes
    ----------
    report : tuple
        For each file that was read: its `path` and `format`, the numbers of entries `read` and
        `skipped`, and the `reasons` for skipping with their counts.

    Examples
    --------
    >>> lexicon = Lexicon([{"en": ["dog"], "de": ["Hund"]}])
    >>> lexicon.translations("dog", "en", "de")
    {'Hund'}
    """

    _graphs: tuple[ConceptGraph, ...]
    report: tuple[FileReport, ...]

    def __init__(self, concepts: Concepts, parents: Iterable[Iterable[int]] | None = None) -> None:
        vars(self).update(_graphs=(graph_of(concepts, parents),), report=())

    @classmethod
    def from_concepts(
        cls, concepts: Concepts, parents: Iterable[Iterable[int]] | None = None
    ) -> "Lexicon":
        """Return ``Lexicon(concepts, parents)``."""
        return cls(concepts, parents)

    @classmethod
    def _of(
        cls, graphs: tuple[ConceptGraph, ...], report: tuple[FileReport, ...] = ()
    ) -> "Lexicon":
        lexicon = cls.__new__(cls)
        vars(lexicon).update(_graphs=graphs, report=report)
        return lexicon

    @property
    def languages(self) -> tuple[str, ...]:
        """The codes of the lexicon's languages."""
        return self._table.languages

    @property
    def concepts(self) -> Sequence[Concept]:
        """For each concept, a mapping from language to words."""
        return ConceptList(self._table)

    @cached_property
    def parents(self) -> tuple[tuple[int, ...], ...]:
        """For each concept, the positions of its parents. They form no cycle."""
        parents: dict[int, list[int]] = {}
        for child, parent in self._joined.links.tolist():
            parents.setdefault(child, []).append(parent)
        return tuple(tuple(parents.get(concept, ())) for concept in range(len(self)))

    @property
    def is_ontology(self) -> bool:
        """Whether any concept has a parent."""
        return len(self._joined.links) > 0

    @cached_property
    def phrases(self) -> "Lexicon":
        """Headwords with the words of their short glosses, as 股市 with ``stock`` and ``market``.

        They share a subject but are no translations, so they are not among the `concepts`. Only
        CC-CEDICT and HanDeDict give any.
        """
        return Lexicon._of((ConceptGraph(self._joined.phrases, self._joined.links[:0]),))

    @cached_property
    def fingerprint(self) -> str:
        """The SHA-256 of the concepts' words and parents, in hexadecimal."""
        table = self._table
        languages = [table.languages[code] for code in table.term_languages.tolist()]
        words = list(zip(languages, table.terms, strict=True))
        order = sorted(range(len(words)), key=words.__getitem__)
        ranks = np.argsort(order)[table.members]
        header = [table.size, len(ranks), [words[term] for term in order]]
        digest = hashlib.sha256(json.dumps(header).encode())
        for numbers in (np.sort(table.owners * len(words) + ranks), self._joined.links):
            digest.update(numbers.astype("<i8").tobytes())
        return digest.hexdigest()

    def translations(self, word: str, source: str, target: str) -> set[str]:
        """Return the words of language `target` that share a concept with `word` of `source`.

        A word that the lexicon lacks as written is looked up again without regard to case, stress
        marks and vowel marks. An unknown word has no translations.
        """
        table = self._table
        source_rows = table.rows_of(self._language(source))
        target_rows = table.rows_of(self._language(target))
        word = normal_form("NFC", word)
        terms = np.unique(table.members[source_rows]).tolist()
        matches = [term for term in terms if table.terms[term] == word]
        if not matches:
            folded = _fold(word)
            matches = [term for term in terms if _fold(table.terms[term]) == folded]
        concepts = table.owners[np.isin(table.members, matches)]
        found = table.members[target_rows[np.isin(table.owners[target_rows], concepts)]]
        return {table.terms[term] for term in found.tolist()}

    def memberships(
        self, corpus: Corpus, lang: str, *, match_stems: bool = False
    ) -> tuple[Ints, Ints]:
        """Return which words of a corpus belong to which concepts.

        With ``match_stems``, an entry also matches the words of its stem in an unstemmed corpus.

        Returns
        -------
        concepts, words : ndarray of int, shape (membership,)
            Concept positions and ids in `corpus.vocabulary[lang]`: distinct pairs, sorted. They are
            empty for a language that the lexicon lacks.
        """
        lang = normalize_language(lang)
        if lang not in self.languages:
            return np.zeros(0, np.int64), np.zeros(0, np.int64)
        rows, words = _corpus_words(self._table, corpus, lang, match_stems)
        pairs = np.unique(np.column_stack([self._table.owners[rows], words]), axis=0)
        return pairs[:, 0].copy(), pairs[:, 1].copy()

    def word_pairs(
        self, corpus: Corpus, source: str, target: str, *, match_stems: bool = False
    ) -> Ints:
        """Return the translation pairs whose words are both in a corpus, as `memberships` match.

        Returns
        -------
        ndarray of int, shape (pair, 2)
            Source and target word ids: distinct rows, sorted.
        """
        source, target = self._language(source), self._language(target)
        source_concepts, source_words = self.memberships(corpus, source, match_stems=match_stems)
        target_concepts, target_words = self.memberships(corpus, target, match_stems=match_stems)
        sources = pd.DataFrame({"concept": source_concepts, "source": source_words})
        pairs = sources.merge(pd.DataFrame({"concept": target_concepts, "target": target_words}))
        if pairs.empty:
            require_shared_concept(self, (source, target))
            raise CrosstopicError(
                f"the lexicon shares no {source}-{target} word pair with the corpus (it knows "
                f"{len(set(source_words))} of the {source} words and {len(set(target_words))} of "
                f"the {target} words); check that its languages are the right way round"
            )
        return np.unique(pairs[["source", "target"]].to_numpy(), axis=0)

    def without_hierarchy(self) -> "Lexicon":
        """Return the same concepts without parents."""
        return self._with(links=self._joined.links[:0].copy())

    def select(self, mask: ArrayLike) -> "Lexicon":
        """Return a lexicon with the words of some concepts only, and without `phrases`.

        Parameters
        ----------
        mask : array of bool, shape (concept,)
            The concepts to keep. In an ontology the others stay, as nodes without words.
        """
        chosen = np.asarray(mask)
        if chosen.shape != (len(self),) or (chosen.size and chosen.dtype != bool):
            raise CrosstopicError(f"mask must hold True or False for each of {len(self)} concepts")
        chosen = chosen.astype(bool)
        rows = chosen[self._table.owners]
        phrases = MembershipBuilder().build(0)
        if self.is_ontology:
            table = self._table.keep(rows, np.arange(len(self)), len(self))
            return self._with(table=table, phrases=phrases)
        table = self._table.keep(rows, np.cumsum(chosen) - 1, int(chosen.sum()))
        keys = tuple(key for key, kept in zip(self._joined.keys, chosen, strict=False) if kept)
        return self._with(table=table, phrases=phrases, keys=keys)

    def without_pairs(
        self, corpus: Corpus, source: str, target: str, pairs: ArrayLike
    ) -> "Lexicon":
        """Return a lexicon in which no concept joins any of some word pairs.

        Each concept that holds such a pair loses one of its two words: the one that takes fewer
        other pairs with it. No word goes that could stay; positions and parents do not change.
        The pairs are not joined by their stems either, nor by `phrases`.

        Parameters
        ----------
        pairs : array of int, shape (pair, 2)
            Source and target word ids in `corpus`, as `word_pairs` returns them.
        """
        withheld = np.asarray(pairs)
        if withheld.size and (withheld.shape[1:] != (2,) or withheld.dtype.kind not in "iu"):
            raise CrosstopicError("pairs must be rows of two word ids, as word_pairs returns them")
        languages = self._language(source), self._language(target)
        banned = {(left, right) for left, right in withheld.reshape(-1, 2).tolist()}

        def cleared(table: Memberships) -> Memberships:
            left, right = (_corpus_words(table, corpus, lang, True) for lang in languages)
            rows = np.ones(len(table.owners), bool)
            rows[_rows_to_remove(table.owners, left, right, banned)] = False
            return table.keep(rows, np.arange(table.size), table.size)

        return self._with(table=cleared(self._table), phrases=cleared(self._joined.phrases))

    def _for_languages(self, languages: Sequence[str]) -> "Lexicon":
        """Return the lexicon, with its dictionaries joined if the ``languages`` need that."""
        table = None if self.is_ontology else joined_by_pivot(self._table, languages)
        return self if table is None else self._with(table=table, keys=())

    def _with(self, **parts: Any) -> "Lexicon":
        """Return the lexicon with some parts of its `ConceptGraph` replaced."""
        return Lexicon._of((replace(self._joined, **parts),), self.report)

    def __len__(self) -> int:
        return self._table.size

    def __add__(self, other: "Lexicon") -> "Lexicon":
        if not isinstance(other, Lexicon):
            return NotImplemented
        graphs = self._graphs + other._graphs
        if lacks_index_map(graphs):
            warn(MISSING_MAP)
        return Lexicon._of(graphs, self.report + other.report)

    def __reduce__(self) -> tuple[Any, ...]:
        return Lexicon._of, (self._graphs, self.report)

    def __repr__(self) -> str:
        kind = "ontology" if self.is_ontology else "dictionary"
        parts = [f"{kind} of {len(self):,} concepts", self._language_list()]
        if self.report:
            read = sum(file.read for file in self.report)
            skipped = sum(file.skipped for file in self.report)
            parts.append(f"{read:,} entries read, {skipped:,} skipped")
        return f"<Lexicon: {'; '.join(parts)}>"

    @cached_property
    def _joined(self) -> ConceptGraph:
        return join(self._graphs)

    @property
    def _table(self) -> Memberships:
        return self._joined.table

    def _language_list(self) -> str:
        listed = ", ".join(self.languages[:_LANGUAGES_SHOWN]) or "no language"
        more = len(self.languages) - _LANGUAGES_SHOWN
        return f"{listed} and {more} more" if more > 0 else listed

    def _language(self, code: str) -> str:
        lang = normalize_language(code)
        if lang not in self.languages:
            raise CrosstopicError(
                f"the lexicon has no words in {lang!r}; it has {self._language_list()}"
            )
        return lang


def require_shared_concept(lexicon: Lexicon, languages: Sequence[str]) -> None:
    """Refuse a lexicon in which no concept, whatever the corpus, has two of some languages."""
    table = lexicon._table
    owners = [np.unique(table.owners[table.rows_of(lang)]) for lang in languages]
    if np.bincount(np.concatenate(owners)).max(initial=0) < 2:
        raise CrosstopicError(
            f"no concept of the lexicon joins {' or '.join(languages[:-1])} to {languages[-1]}; "
            "dictionaries that are added together are not chained through a third language"
        )


def _corpus_words(
    table: Memberships, corpus: Corpus, lang: str, match_stems: bool
) -> tuple[Ints, Ints]:
    """Return the memberships whose term matches a word of the corpus, and those words' ids."""
    rows = table.rows_of(lang) if lang in table.languages else np.zeros(0, np.int64)
    terms, entries = np.unique(table.members[rows], return_inverse=True)
    spelled = [table.terms[term] for term in terms.tolist()]
    matches = vocabulary_of(corpus._vocabularies, lang).match_entries(spelled, by_stem=match_stems)
    found = pd.DataFrame({"row": rows, "entry": entries}).merge(
        pd.DataFrame(matches, columns=["entry", "word"])
    )
    return found["row"].to_numpy(), found["word"].to_numpy()


def _fold(word: str) -> str:
    return word.casefold().translate(_OPTIONAL_MARKS)


def _rows_to_remove(
    owners: Ints, source: tuple[Ints, Ints], target: tuple[Ints, Ints], banned: set[tuple[int, int]]
) -> list[int]:
    """Return memberships without which no concept holds a banned pair of word ids.

    `source` and `target` are each a language's memberships and their word ids. Several terms of a
    concept can be one word of the corpus; they stay or go together.
    """
    concepts: dict[int, dict[_Word, list[int]]] = {}
    for side, (rows, words) in enumerate((source, target)):
        for owner, row, word in np.column_stack([owners[rows], rows, words]).tolist():
            concepts.setdefault(owner, {}).setdefault((side, word), []).append(row)
    removed = []
    for rows_by_word in concepts.values():
        sources = [word for word in rows_by_word if word[0] == 0]
        targets = [word for word in rows_by_word if word[0] == 1]
        clashes = [(s, t) for s in sources for t in targets if (s[1], t[1]) in banned]
        for word in _cover(clashes, [len(sources), len(targets)]):
            removed += rows_by_word[word]
    return removed


def _cover(clashes: list[tuple[_Word, _Word]], sizes: list[int]) -> list[_Word]:
    """Choose a word of every clash, greedily by the share of its pairs that are clashes."""
    chosen: list[_Word] = []
    remaining = clashes
    while remaining:
        counts = Counter(word for clash in remaining for word in clash)
        best = max((count / sizes[1 - word[0]], count, word) for word, count in counts.items())[2]
        chosen.append(best)
        sizes[best[0]] -= 1
        remaining = [clash for clash in remaining if best not in clash]
    for word in list(chosen):
        if all(s in chosen and t in chosen for s, t in clashes if word in (s, t)):
            chosen.remove(word)
    return chosen
