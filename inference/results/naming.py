"""The topics' names, which follow a topic into the other chains."""

import numbers
from collections.abc import Mapping
from typing import Any

from crosstopic.corpus import CrosstopicError
from crosstopic.inference.results.ranking import all_names
from crosstopic.models.internal import Indices


def in_chain(names: Mapping[int, str], matching: Indices, named: int, chain: int) -> dict[int, str]:
    """Carry names from the topics of the ``named`` chain to their matches in another."""
    pairs = zip(matching[named].tolist(), matching[chain].tolist(), strict=True)
    return {new: names[old] for old, new in pairs if old in names}


def renamed(names: Mapping[int, str], changes: Any, num_topics: int) -> dict[int, str]:
    """Apply ``{number or present name: new name}``. None takes a name away."""
    if not isinstance(changes, Mapping):
        raise CrosstopicError(f"names must be a mapping such as {{3: 'sport'}}, not {changes!r}")
    present, result = all_names(names, num_topics), dict(names)
    for key, name in changes.items():
        topic = present.index(key) if isinstance(key, str) and key in present else key
        if not isinstance(topic, numbers.Integral) or not 0 <= int(topic) < num_topics:
            raise CrosstopicError(f"there is no topic {key!r}: they are 0 to {num_topics - 1}")
        if name is None:
            result.pop(int(topic), None)
        elif isinstance(name, str) and name.strip() and len(name.splitlines()) == 1:
            result[int(topic)] = name.strip()
        else:
            raise CrosstopicError(f"the name of topic {key!r} must be a line of text, not {name!r}")
    every = all_names(result, num_topics)
    for name in result.values():
        if every.count(name) > 1:
            raise CrosstopicError(f"two topics would have the name {name!r}")
    return result
