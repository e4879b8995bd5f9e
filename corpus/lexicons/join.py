"""Joins dictionaries side by side, and wordnets on the interlingual index."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from crosstopic.corpus.lexicons.concepts import ConceptGraph
from crosstopic.corpus.lexicons.hierarchy import acyclic
from crosstopic.corpus.lexicons.memberships import MembershipBuilder

MISSING_MAP = (
    "these wordnets cannot be joined without the map from WordNet 3.0 offsets to the interlingual "
    "index: add the file ili-map-pwn30.tab of the Collaborative Interlingual Index"
)


def lacks_index_map(sources: Sequence[ConceptGraph]) -> bool:
    """Tell whether some sources use offsets and others indices, with no map between them."""
    if len(sources) < 2 or any(source.index_map for source in sources):
        return False
    return len({key.startswith("i") for source in sources for key in source.keys if key}) == 2


def join(sources: Sequence[ConceptGraph]) -> ConceptGraph:
    """Return one source in which the concepts of different wordnets with equal keys are one.

    A concept takes its parents from the first hierarchy that holds it, even where that makes it a
    root. So a later wordnet hangs its own concepts into an earlier one, and never rewires it.
    """
    if len(sources) == 1:
        return sources[0]
    index_map = {offset: index for s in sources for offset, index in s.index_map.items()}
    wordnets = sorted((source for source in sources if source.keys), key=_precedence)
    ordered = [source for source in sources if not source.keys] + wordnets
    source_keys = [[index_map.get(key, key) for key in source.keys] for source in ordered]
    holders = Counter(key for keys in source_keys for key in set(keys) if key)

    words = MembershipBuilder()
    joined_keys: list[str] = []
    shared: dict[str, int] = {}
    placed = np.zeros(sum(source.table.size for source in ordered), bool)
    links = []
    for source, keys in zip(ordered, source_keys, strict=True):
        positions = np.empty(source.table.size, np.int64)
        for concept, key in enumerate(keys or [""] * source.table.size):
            position = len(joined_keys)
            if holders[key] > 1:
                position = shared.setdefault(key, position)
            if position == len(joined_keys):
                joined_keys.append(key)
            positions[concept] = position
        words.add_table(source.table, positions)
        moved = positions[source.links]
        links.append(moved[~placed[moved[:, 0]]])
        placed[positions] |= len(moved) > 0
    all_keys = tuple(joined_keys) if wordnets else ()
    return ConceptGraph(
        words.build(len(joined_keys)), acyclic(np.vstack(links)), all_keys, index_map
    )


def _precedence(source: ConceptGraph) -> tuple[bool, bool, int, tuple[str, ...], tuple[str, ...]]:
    """Put the English hierarchy first, then larger ones; the order of the files plays no part."""
    table = source.table
    is_english = table.languages[:1] == ("en",)
    return len(source.links) == 0, not is_english, -table.size, table.languages, table.terms
