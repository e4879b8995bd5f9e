"""Makes a set of child-to-parent links into a hierarchy."""

from crosstopic.corpus.lexicons.memberships import Ints, as_pairs


def acyclic(links: Ints) -> Ints:
    """Return the distinct (child, parent) links, sorted, less those that close a cycle.

    The walk goes upwards from the lowest position, so the same links always lose the same one.
    It keeps its own stack, because a chain may be deeper than Python's.
    """
    parents: dict[int, set[int]] = {}
    for child, parent in links.tolist():
        parents.setdefault(child, set()).add(parent)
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
    return as_pairs(sorted(kept))
