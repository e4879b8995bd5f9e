"""Join dictionaries side by side or through a pivot language, and wordnets on their index."""

import itertools
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from crosstopic.corpus.lexicons.concepts import (
    ConceptGraph,
    MembershipBuilder,
    Memberships,
    acyclic,
)

MISSING_MAP = (
    "these wordnets cannot be joined without the map from WordNet 3.0 offsets to the interlingual "
    "index: add the file ili-map-pwn30.tab of the Collaborative Interlingual Index"
)


def lacks_index_map(graphs: Sequence[ConceptGraph]) -> bool:
    """Tell whether some graphs use offsets and others indices, with no map between them."""
    if len(graphs) < 2 or any(graph.index_map for graph in graphs):
        return False
    return len({key.startswith("i") for graph in graphs for key in graph.keys if key}) == 2


def join(graphs: Sequence[ConceptGraph]) -> ConceptGraph:
    """Return one graph in which the concepts of different wordnets with equal keys are one.

    A concept takes its parents from the first hierarchy that holds it, even where that makes it a
    root. So a later wordnet hangs its own concepts into an earlier one, and never rewires it.
    """
    if len(graphs) == 1:
        return graphs[0]
    index_map = {offset: index for s in graphs for offset, index in s.index_map.items()}
    wordnets = sorted((graph for graph in graphs if graph.keys), key=_precedence)
    ordered = [graph for graph in graphs if not graph.keys] + wordnets
    graph_keys = [[index_map.get(key, key) for key in graph.keys] for graph in ordered]
    holders = Counter(key for keys in graph_keys for key in set(keys) if key)

    words = MembershipBuilder()
    joined_keys: list[str] = []
    shared: dict[str, int] = {}
    placed = np.zeros(sum(graph.table.size for graph in ordered), bool)
    links: list[list[int]] = []
    for graph, keys in zip(ordered, graph_keys, strict=True):
        positions = np.empty(graph.table.size, np.int64)
        for concept, key in enumerate(keys or [""] * graph.table.size):
            position = len(joined_keys)
            if holders[key] > 1:
                position = shared.setdefault(key, position)
            if position == len(joined_keys):
                joined_keys.append(key)
            positions[concept] = position
        words.add_table(graph.table, positions)
        moved = positions[graph.links]
        links += moved[~placed[moved[:, 0]]].tolist()
        placed[positions] |= len(moved) > 0
    all_keys = tuple(joined_keys) if wordnets else ()
    table = words.build(len(joined_keys))
    return ConceptGraph(table, acyclic(links), all_keys, index_map, _joined_phrases(ordered))


def joined_by_pivot(table: Memberships, languages: Sequence[str]) -> Memberships | None:
    """Give each word of the pivot language one concept, with all its translations.

    The pivot is the language in most concepts. This merges a word's senses, so it is done only if
    two of the ``languages`` share no concept with each other, though both do with the pivot.
    """
    if len(table.languages) < 3:
        return None
    holds = np.zeros((len(table.languages), table.size), bool)
    codes = table.term_languages[table.members]
    holds[codes, table.owners] = True
    pivot = int(holds.sum(axis=1).argmax())
    wanted = [code for code, lang in enumerate(table.languages) if lang in languages]
    tied = [holds[code] for code in wanted if (holds[code] & holds[pivot]).any()]
    if all((first & second).any() for first, second in itertools.combinations(tied, 2)):
        return None

    rows = pd.DataFrame({"concept": table.owners, "term": table.members})
    heads = rows[codes == pivot].rename(columns={"term": "head"})
    translations = heads.merge(rows[(codes != pivot) & np.isin(codes, wanted)])
    own = pd.DataFrame({"head": translations["head"], "term": translations["head"]})
    # Concepts without the pivot stay as they are, under numbers that no term has.
    apart = rows[~holds[pivot][table.owners]]
    apart = apart.assign(head=apart["concept"] + len(table.terms))
    joined = pd.concat([own, translations, apart])[["head", "term"]].drop_duplicates()
    joined = joined.sort_values("head", kind="stable")
    concepts, owners = np.unique(joined["head"], return_inverse=True)
    members = joined["term"].to_numpy(np.int64)
    return Memberships(
        len(concepts), table.languages, table.terms, table.term_languages, owners, members
    )


def _joined_phrases(graphs: Sequence[ConceptGraph]) -> Memberships:
    phrases, size = MembershipBuilder(), 0
    for graph in graphs:
        phrases.add_table(graph.phrases, size + np.arange(graph.phrases.size))
        size += graph.phrases.size
    return phrases.build(size)


def _precedence(graph: ConceptGraph) -> tuple[bool, bool, int, tuple[str, ...], tuple[str, ...]]:
    """Put the English hierarchy first, then larger ones; the order of the files plays no part."""
    table = graph.table
    is_english = table.languages[:1] == ("en",)
    return len(graph.links) == 0, not is_english, -table.size, table.languages, table.terms
