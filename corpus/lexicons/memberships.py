"""The words of many concepts, held in flat arrays so that a large dictionary stays small."""

from array import array
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]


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
