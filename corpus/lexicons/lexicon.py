"""The lexicon: concepts whose words translate each other, with parents if it is an ontology."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, overload

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from crosstopic.corpus.errors import CrosstopicError, warn
from crosstopic.corpus.languages import normalize_language
from crosstopic.corpus.lexicons.concepts import ConceptBuilder, ConceptGraph, FileReport
from crosstopic.corpus.lexicons.join import MISSING_MAP, join, lacks_index_map
from crosstopic.corpus.lexicons.memberships import Ints, MembershipBuilder, Memberships
from crosstopic.corpus.lexicons.pivot import joined_by_pivot
from crosstopic.corpus.lexicons.withholding import rows_to_remove
from crosstopic.corpus.text.normalization import normal_form
from crosstopic.corpus.text.vocabulary import vocabulary_of

if TYPE_CHECKING:
    from crosstopic.corpus.corpus import Corpus

Concept = Mapping[str, tuple[str, ...]]
Concepts = Iterable[Mapping[str, Iterable[str]]]

# Russian stress marks and Arabic vowel marks, which dictionaries write and people do not type.
_OPTIONAL_MARKS = dict.fromkeys([0x300, 0x301, *range(0x64B, 0x653)])
_LANGUAGES_SHOWN = 8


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
        if isinstance(concepts, str | os.PathLike):
            raise CrosstopicError("a Lexicon takes concepts, not a path; see read_lexicon")
        if isinstance(concepts, Mapping) or not isinstance(concepts, Iterable):
            raise CrosstopicError(
                "concepts must be a list of mappings such as {'en': ['dog'], 'de': ['Hund']}, not "
                f"a {type(concepts).__name__}"
            )
        builder = ConceptBuilder()
        size = 0
        for size, concept in enumerate(concepts, 1):
            builder.add_words(builder.add_concept(), _checked_concept(concept, size - 1))
        if parents is not None:
            _add_parents(builder, list(parents), size)
        graph = builder.build()
        if builder.skipped:
            counts = ", ".join(f"{reason}: {count}" for reason, count in builder.skipped.items())
            warn(f"some parents were dropped ({counts})")
        vars(self).update(_graphs=(graph,), report=())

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
        return _Concepts(self._table)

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
        self, corpus: "Corpus", lang: str, *, match_stems: bool = False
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
        self, corpus: "Corpus", source: str, target: str, *, match_stems: bool = False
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
        return Lexicon._of(
            (replace(self._joined, links=self._joined.links[:0].copy()),), self.report
        )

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
        graph = replace(self._joined, phrases=MembershipBuilder().build(0))
        if self.is_ontology:
            table = self._table.keep(rows, np.arange(len(self)), len(self))
            return Lexicon._of((replace(graph, table=table),), self.report)
        table = self._table.keep(rows, np.cumsum(chosen) - 1, int(chosen.sum()))
        keys = tuple(key for key, kept in zip(graph.keys, chosen, strict=False) if kept)
        return Lexicon._of((replace(graph, table=table, keys=keys),), self.report)

    def without_pairs(
        self, corpus: "Corpus", source: str, target: str, pairs: ArrayLike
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
            rows[rows_to_remove(table.owners, left, right, banned)] = False
            return table.keep(rows, np.arange(table.size), table.size)

        table, phrases = cleared(self._table), cleared(self._joined.phrases)
        return Lexicon._of((replace(self._joined, table=table, phrases=phrases),), self.report)

    def _for_languages(self, languages: Sequence[str]) -> "Lexicon":
        """Return the lexicon, with its dictionaries joined if the ``languages`` need that."""
        table = None if self.is_ontology else joined_by_pivot(self._table, languages)
        if table is None:
            return self
        return Lexicon._of((replace(self._joined, table=table, keys=()),), self.report)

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


def _corpus_words(
    table: Memberships, corpus: "Corpus", lang: str, match_stems: bool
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


def require_shared_concept(lexicon: Lexicon, languages: Sequence[str]) -> None:
    """Refuse a lexicon in which no concept, whatever the corpus, has two of some languages."""
    table = lexicon._table
    owners = [np.unique(table.owners[table.rows_of(lang)]) for lang in languages]
    if np.bincount(np.concatenate(owners)).max(initial=0) < 2:
        raise CrosstopicError(
            f"no concept of the lexicon joins {' or '.join(languages[:-1])} to {languages[-1]}; "
            "dictionaries that are added together are not chained through a third language"
        )


class _Concepts(Sequence[Concept]):
    """A read-only view that builds each concept when it is asked for."""

    def __init__(self, table: Memberships) -> None:
        self._table = table

    def __len__(self) -> int:
        return self._table.size

    @overload
    def __getitem__(self, index: int) -> Concept: ...
    @overload
    def __getitem__(self, index: slice) -> list[Concept]: ...
    def __getitem__(self, index: int | slice) -> Concept | list[Concept]:
        if isinstance(index, slice):
            return [self._table.concept(position) for position in range(len(self))[index]]
        return self._table.concept(range(len(self))[index])

    def __repr__(self) -> str:
        return f"<{len(self):,} concepts>"


def _fold(word: str) -> str:
    return word.casefold().translate(_OPTIONAL_MARKS)


def _checked_concept(concept: object, position: int) -> dict[str, list[str]]:
    if not isinstance(concept, Mapping):
        raise CrosstopicError(
            f"concept {position} must map languages to words, as {{'en': ['dog'], 'de': ['Hund']}}"
        )
    words: dict[str, list[str]] = {}
    for lang, given in concept.items():
        is_collection = isinstance(given, Iterable) and not isinstance(given, str)
        terms = list(given) if is_collection else [given]
        if not all(isinstance(term, str) for term in terms):
            raise CrosstopicError(f"concept {position}: the words of {lang!r} must be strings")
        # A set has no order of its own, and the result must not depend on the hash seed.
        ordered = sorted(terms) if isinstance(given, set | frozenset) else terms
        words.setdefault(normalize_language(lang), []).extend(ordered)
    return words


def _add_parents(builder: ConceptBuilder, parents: list[Iterable[int]], size: int) -> None:
    if len(parents) != size:
        raise CrosstopicError(f"there are {size} concepts, but parents for {len(parents)}")
    for child, positions in enumerate(parents):
        for parent in positions if isinstance(positions, Iterable) else [None]:
            if not isinstance(parent, int | np.integer):
                raise CrosstopicError(f"the parents of concept {child} must be a list of positions")
            builder.add_link(child, int(parent) if 0 <= parent < size else None)
