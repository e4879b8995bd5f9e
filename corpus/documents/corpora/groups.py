"""Turn links between pairs of documents into one link for each group."""

from collections.abc import Iterable

#: A document's language and its name.
Key = tuple[str, str]


def group_pairs(pairs: Iterable[tuple[Key, Key]]) -> tuple[dict[Key, list[Key]], int]:
    """Return each paired document's group, and the number of pairs that were refused.

    A pair is refused if it would put two documents of one language in a group. Otherwise a few
    wrong pairs could chain many unrelated documents together.
    """
    groups: dict[Key, list[Key]] = {}
    num_refused = 0
    for first, second in pairs:
        ours, theirs = groups.setdefault(first, [first]), groups.setdefault(second, [second])
        if ours is theirs:
            continue
        if {lang for lang, _ in ours}.isdisjoint(lang for lang, _ in theirs):
            ours += theirs
            groups.update(dict.fromkeys(theirs, ours))
        else:
            num_refused += 1
    return {key: group for key, group in groups.items() if len(group) > 1}, num_refused
