"""The options that turn a lexicon and a corpus into a forest, each with its default and meaning.

This is their only declaration: `build_forest`, `forest_words` and the zoo's models take them.
"""

# ruff: noqa: RUF009 (`option` returns a dataclass field)

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, TypeAlias

import numpy as np

from crosstopic.corpus import CrosstopicError, Encoder
from crosstopic.corpus.internal import by_kind, option, without_folders

INDUCTIONS = ("spelling", "links", "encoder")

Induce: TypeAlias = str | Encoder | Sequence[str | Encoder] | None


@dataclass(frozen=True, kw_only=True)
class ForestOptions:
    """Which concepts a forest has, and how its words hang under them."""

    identical_strings: bool = option(
        True, "Whether a word that is spelled alike in several languages is a concept too."
    )
    max_paths: int = option(
        16,
        "The most paths that a word may have. A word keeps the concepts in which its translations "
        "are commonest.",
    )
    match_stems: bool = option(
        True,
        "Whether an entry also matches the words of its stem, in a language that was not stemmed.",
    )
    match_phrases: bool = option(True, "Whether the lexicon's phrases are concepts too.")
    emission_by_frequency: bool | None = option(
        None,
        "Whether a concept's words share its emission by their counts, or else equally. By default "
        "they do where the emission is fixed.",
    )
    private_paths: bool | None = option(
        None,
        "Whether a word in a concept also has a path among the words in none. Then it can be "
        "commoner in a topic than its translations are, but languages are tied less tightly. By "
        "default only a model with an encoder has such paths.",
    )
    induce: Induce = option(
        None,
        'Where to find more pairs, with which the lexicon may be left out: "links", an Encoder, '
        '"encoder" for the default one, "spelling" for identical strings alone, or a list of them.',
    )

    def __post_init__(self) -> None:
        if not isinstance(self.max_paths, int | np.integer) or self.max_paths < 1:
            raise CrosstopicError(
                f"max_paths must be a whole number from 1 up, not {self.max_paths!r}"
            )
        for each in fields(ForestOptions):
            value = getattr(self, each.name)
            if each.type in (bool, bool | None) and value is not each.default:
                check_switch(each.name, value)
        if "spelling" in induction_sources(self.induce) and not self.identical_strings:
            raise CrosstopicError('induce="spelling" contradicts identical_strings=False')


FOREST_OPTIONS = tuple(each.name for each in fields(ForestOptions))


def forest_options(given: Mapping[str, Any]) -> ForestOptions:
    """Return checked options in one spelling, so that equal ones compare and hash alike."""
    options = ForestOptions(**by_kind(given, ForestOptions)[0])
    sources = induction_sources(options.induce)
    switches = {
        name: bool(getattr(options, name)) for name in ("emission_by_frequency", "private_paths")
    }
    return replace(options, induce=sources, **switches)


def describe(options: ForestOptions) -> str:
    """Return the options as a call would spell them."""
    settings = {name: getattr(options, name) for name in FOREST_OPTIONS if name != "induce"}
    if sources := induction_sources(options.induce):
        names = (getattr(each, "name", str(each)) for each in sources)
        settings["induce"] = "+".join(map(without_folders, names))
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
