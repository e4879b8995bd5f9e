"""What one file contributes to a lexicon, and how a reader collects it."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from crosstopic.corpus.lexicons.memberships import Ints, MembershipBuilder, Memberships
from crosstopic.corpus.text.normalization import normal_form

MALFORMED = "malformed"
NO_TRANSLATION = "no word-for-word translation"
DANGLING = "dangling reference"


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
