"""Takes chosen word pairs out of concepts, with as few other pairs as it can."""

from collections import Counter

import numpy as np

from crosstopic.corpus.lexicons.memberships import Ints

Word = tuple[int, int]  # side (0 source, 1 target) and word id


def rows_to_remove(
    owners: Ints, source: tuple[Ints, Ints], target: tuple[Ints, Ints], banned: set[tuple[int, int]]
) -> list[int]:
    """Return memberships without which no concept holds a banned pair of word ids.

    `source` and `target` are each a language's memberships and their word ids. Several terms of a
    concept can be one word of the corpus; they stay or go together.
    """
    concepts: dict[int, dict[Word, list[int]]] = {}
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


def _cover(clashes: list[tuple[Word, Word]], sizes: list[int]) -> list[Word]:
    """Choose a word of every clash, greedily by the share of its pairs that are clashes."""
    chosen: list[Word] = []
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
