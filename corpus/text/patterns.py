"""Regular expressions that cost nothing until they are used."""

from typing import Any

import regex


class Pattern:
    """Acts as `regex.compile`'s result. Compiling all at once would slow every command's start."""

    def __init__(self, source: str, flags: int = 0) -> None:
        self._source, self._flags = source, flags

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, found := getattr(regex.compile(self._source, self._flags), name))
        return found
