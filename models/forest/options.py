"""The choices that turn a lexicon and a corpus into a forest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from crosstopic.corpus import CrosstopicError, Encoder

MAX_PATHS = 16
INDUCTIONS = ("spelling", "links", "encoder")

Induce: TypeAlias = str | Encoder | Sequence[str | Encoder] | None


@dataclass(frozen=True)
class ForestOptions:
    """The checked arguments of `build_forest`, with ``induce`` as a tuple of ``sources``."""

    identical_strings: bool
    max_paths: int
    match_stems: bool
    match_phrases: bool
    emission_by_frequency: bool
    private_paths: bool
    sources: tuple[str | Encoder, ...]

    def __post_init__(self) -> None:
        if not isinstance(self.max_paths, int | np.integer) or self.max_paths < 1:
            raise CrosstopicError(
                f"max_paths must be a whole number from 1 up, not {self.max_paths!r}"
            )
        for name in ("match_stems", "match_phrases", "emission_by_frequency", "private_paths"):
            check_switch(name, getattr(self, name))
        if "spelling" in self.sources and not self.identical_strings:
            raise CrosstopicError('induce="spelling" contradicts identical_strings=False')

    def describe(self) -> str:
        """Return the options as a call would spell them."""
        settings = {name: value for name, value in vars(self).items() if name != "sources"}
        if self.sources:
            settings["induce"] = "+".join(getattr(each, "name", str(each)) for each in self.sources)
        return ", ".join(f"{name}={value}" for name, value in settings.items())


def check_switch(name: str, value: object) -> None:
    """Refuse anything but True and False."""
    if not isinstance(value, bool | np.bool_):
        raise CrosstopicError(f"{name} must be True or False, not {value!r:.40}")


def induction_sources(induce: Induce, encoder: Encoder | None = None) -> tuple[str | Encoder, ...]:
    """Return what ``induce`` names. ``"encoder"`` stands for ``encoder``, or the default one."""
    listed = () if induce is None else induce if isinstance(induce, list | tuple) else (induce,)
    for each in listed:
        if not isinstance(each, Encoder) and not (isinstance(each, str) and each in INDUCTIONS):
            raise CrosstopicError(
                f"induce takes {', '.join(map(repr, INDUCTIONS))}, an Encoder, or a list of "
                f"them, not {each!r:.40}"
            )
    sources = ((encoder or Encoder()) if each == "encoder" else each for each in listed)
    return tuple(dict.fromkeys(sources))
