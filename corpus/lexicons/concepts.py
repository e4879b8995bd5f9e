"""Concepts with their words and parents, in flat arrays that keep a large dictionary small."""

import os
from array import array
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import overload

import numpy as np
from numpy.typing import NDArray

from crosstopic.corpus.errors import CrosstopicError, warn
from crosstopic.corpus.languages import normalize_language
from crosstopic.corpus.text.normalization import normal_form

Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
Concept = Mapping[str, tuple[str, ...]]
Concepts = Iterable[Mapping[str, Iterable[str]]]

MALFORMED = "malformed"
NO_TRANSLATION = "no word-for-word translation"
DANGLING = "dangling reference"


@dataclass(frozen=True, eq=False)
class Memberships:
    """Memberships of terms in concepts, sorted by concept. A term belongs to one language."""

    size: int
    languages: tuple[str, ...]
    terms: tuple[str, ...]
    term_languages: Ints  # (term,) position in `languages`
    owners: Ints  # (membership,) concept
    members: Ints  # (membership,) term

    def concept(self, position: int) -> dict[str, tuple[str, ...]]:
        """Return one concept's words by language."""
        start, stop = np.searchsorted(self.owners, [position, position + 1])
        words: dict[str, list[str]] = {}
        for term in self.members[start:stop].tolist():
            words.setdefault(self.languages[self.term_languages[term]], []).append(self.terms[term])
        return {lang: tuple(terms) for lang, terms in words.items()}

    def rows_of(self, lang: str) -> Ints:
        """Return the memberships of one language."""
        return np.flatnonzero(self.term_languages[self.members] == self.languages.index(lang))

    def is_multilingual(self) -> bool:
        """Tell whether some concept has words in two languages."""
        languages = self.term_languages[self.members]
        return bool(np.any((np.diff(self.owners) == 0) & (np.diff(languages) != 0)))

    def keep(self, rows: Mask, positions: Ints, size: int) -> "Memberships":
        """Keep some memberships, and move concept i to `positions[i]`, which keeps their order."""
        used, members = np.unique(self.members[rows], return_inverse=True)
        terms = tuple(self.terms[term] for term in used.tolist())
        owners = positions[self.owners[rows]]
        return Memberships(size, self.languages, terms, self.term_languages[used], owners, members)


class MembershipBuilder:
    """Collects memberships in any order; repeated ones count once."""

    def __init__(self) -> None:
        self._ids: dict[str, dict[str, int]] = {}
        self._terms: list[str] = []
        self._owners = array("q")
        self._members = array("q")

    def add(self, position: int, words: Mapping[str, Iterable[str]]) -> None:
        """Put words, given by language, into a concept."""
        for lang, terms in words.items():
            for term in terms:
                self._owners.append(position)
                self._members.append(self._term_id(lang, term))

    def add_table(self, table: Memberships, positions: Ints) -> None:
        """Put the words of a table's concept i into concept `positions[i]`."""
        for lang in table.languages:
            self._ids.setdefault(lang, {})
        languages = [table.languages[code] for code in table.term_languages.tolist()]
        ids = np.fromiter(map(self._term_id, languages, table.terms), np.int64, len(languages))
        self._owners.frombytes(positions[table.owners].tobytes())
        self._members.frombytes(ids[table.members].tobytes())

    def build(self, size: int) -> Memberships:
        """Return the table of `size` concepts."""
        owners, members = np.array(self._owners, np.int64), np.array(self._members, np.int64)
        first = np.sort(np.unique(owners * len(self._terms) + members, return_index=True)[1])
        rows = first[np.argsort(owners[first], kind="stable")]
        term_languages = np.zeros(len(self._terms), np.int64)
        for code, ids in enumerate(self._ids.values()):
            term_languages[list(ids.values())] = code
        terms = tuple(self._terms)
        return Memberships(
            size, tuple(self._ids), terms, term_languages, owners[rows], members[rows]
        )

    def _term_id(self, lang: str, term: str) -> int:
        ids = self._ids.get(lang)
        if ids is None:
            ids = self._ids[lang] = {}
        found = ids.setdefault(term, len(self._terms))
        if found == len(self._terms):
            self._terms.append(term)
        return found


class ConceptList(Sequence[Concept]):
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


@dataclass(frozen=True, eq=False)
class ConceptGraph:
    """Concepts with their hierarchy, and the keys on which wordnets join.

    A key is an interlingual index (`i46360`), a WordNet 3.0 offset (`02084071-n`), or empty. A
    dictionary has no keys at all. `index_map` leads from offsets to indices. `phrases` holds
    headwords with the words of their short glosses, which are no translations one by one.
    """

    table: Memberships
    links: Ints  # (link, 2) child and parent; acyclic
    keys: tuple[str, ...] = ()
    index_map: Mapping[str, str] = field(default_factory=dict)
    phrases: Memberships = field(default_factory=lambda: MembershipBuilder().build(0))


class ConceptBuilder:
    """Takes a reader's concepts and counts its entries. `keep` limits the languages."""

    def __init__(self, keep: Collection[str] | None = None) -> None:
        self.keep = keep
        self.read = 0
        self.skipped: Counter[str] = Counter()
        self.problems: list[str] = []
        self.index_map: dict[str, str] = {}
        self._size = 0
        self._words = MembershipBuilder()
        self._phrases, self._num_phrases = MembershipBuilder(), 0
        self._keys: dict[int, str] = {}
        self._links: list[tuple[int, int]] = []

    def skip(self, reason: str) -> None:
        """Count an entry that is left out."""
        self.skipped[reason] += 1

    def add_sense(self, words: Mapping[str, Collection[str]]) -> None:
        """Count a dictionary sense, and make it a concept if it has words in two languages."""
        wanted = [lang for lang in words if self.keep is None or lang in self.keep]
        if sum(1 for lang in wanted if any(words[lang])) < 2:
            self.skip(NO_TRANSLATION)
        else:
            self.read += 1
            self.add_words(self.add_concept(), words)

    def add_phrases(self, words: Mapping[str, Collection[str]]) -> None:
        """Note a headword with the words of one sense's glosses of several words."""
        if all(words[lang] and (self.keep is None or lang in self.keep) for lang in words):
            self._phrases.add(self._num_phrases, words)
            self._num_phrases += 1

    def add_concept(self) -> int:
        """Open a concept without words, and return its position."""
        self._size += 1
        return self._size - 1

    def add_words(self, position: int, words: Mapping[str, Iterable[str]]) -> None:
        """Put words, given by language, into a concept."""
        kept = {
            lang: [normal_form("NFC", term) for term in terms if term]
            for lang, terms in words.items()
            if self.keep is None or lang in self.keep
        }
        self._words.add(position, kept)

    def set_key(self, position: int, key: str) -> None:
        """Give a concept the key on which it joins other wordnets."""
        self._keys[position] = key

    def add_link(self, child: int | None, parent: int | None) -> None:
        """Hang one concept under another; a missing end is counted."""
        if child is None or parent is None:
            self.skip(DANGLING)
        else:
            self._links.append((child, parent))

    def build(self) -> ConceptGraph:
        """Return what was collected. Links that close a cycle are dropped and counted."""
        links = acyclic(self._links)
        if dropped := len(set(self._links)) - len(links):
            self.skipped["link that closes a cycle"] = dropped
        keys = tuple(self._keys.get(i, "") for i in range(self._size)) if self._keys else ()
        table, phrases = self._words.build(self._size), self._phrases.build(self._num_phrases)
        return ConceptGraph(table, links, keys, self.index_map, phrases)


def graph_of(concepts: Concepts, parents: Iterable[Iterable[int]] | None) -> ConceptGraph:
    """Check and collect a user's own concepts and their parents."""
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
    return graph


def acyclic(links: Iterable[Sequence[int]]) -> Ints:
    """Return the distinct (child, parent) links, sorted, less those that close a cycle.

    The walk goes upwards from the lowest position, so the same links always lose the same one.
    It keeps its own stack, because a chain may be deeper than Python's.
    """
    parents: dict[int, set[int]] = {}
    for lower, upper in links:
        parents.setdefault(lower, set()).add(upper)
    kept = []
    on_path: dict[int, bool] = {}
    for start in sorted(parents):
        if start in on_path:
            continue
        on_path[start] = True
        stack = [(start, iter(sorted(parents[start])))]
        while stack:
            child, remaining = stack[-1]
            parent = next(remaining, None)
            if parent is None:
                on_path[child] = False
                stack.pop()
            elif not on_path.get(parent):
                kept.append((child, parent))
                if parent not in on_path:
                    on_path[parent] = True
                    stack.append((parent, iter(sorted(parents.get(parent, ())))))
    return np.array(sorted(kept), np.int64).reshape(-1, 2)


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
