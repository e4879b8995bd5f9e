"""Notes on what an analysis could not do, so that the rest of it goes on."""

from collections import defaultdict
from collections.abc import Callable
from typing import TypeVar

from crosstopic.corpus import CrosstopicError
from crosstopic.corpus.internal import LeakageWarning as LeakageWarning
from crosstopic.corpus.internal import collected_warnings

_Value = TypeVar("_Value")


class Notes(defaultdict[str, list[str]]):
    """Sentences, by the section of a report that they belong to."""

    def __init__(self) -> None:
        super().__init__(list)

    def add(self, section: str, *lines: str) -> None:
        """Add lines to a section, once each."""
        known = self[section]
        known.extend(line for line in dict.fromkeys(map(_sentence, lines)) if line not in known)

    def attempt(self, section: str, what: str, measure: Callable[[], _Value]) -> _Value | None:
        """Return a measure, or note why its input allows none. Its warnings become notes too."""
        value = None
        with collected_warnings() as messages:
            try:
                value = measure()
            except CrosstopicError as error:
                self.add(section, f"No {what}: {error}")
        self.add(section, *messages)
        return value


def _sentence(text: str) -> str:
    """Turn an error's message into a sentence. A name from the code keeps its case."""
    first = text.partition(" ")[0]
    return (text[:1].upper() + text[1:] if first.isalpha() else text).removesuffix(".") + "."
