"""Read the values of options. A mistake here is caught before the library is imported."""

import argparse
import math
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, TypeVar

from crosstopic.cli.console import UsageError

_Value = TypeVar("_Value")
_NAMED = re.compile(r"([A-Za-z]{2,3}(?:[-_][A-Za-z0-9]+)*)=(.*)", re.DOTALL)


def natural(text: str) -> int:
    """Read a whole number from 0 up."""
    return _whole(text, 0)


def count(text: str) -> int:
    """Read a whole number from 1 up."""
    return _whole(text, 1)


def positive(text: str) -> float:
    """Read a number above 0."""
    return _number(text, "a positive number", lambda value: 0 < value < math.inf)


def share(text: str) -> float:
    """Read a number from 0 to 1."""
    return _number(text, "a share from 0 to 1", lambda value: 0 <= value <= 1)


def count_or_share(text: str) -> float:
    """Read ``5`` as a count and ``0.5`` as a share."""
    return natural(text) if text.strip().isdecimal() else share(text)


def one_of(names: Collection[str]) -> Callable[[str], str]:
    """Return a reader of one of some names."""

    def read_name(text: str) -> str:
        if text not in names:
            raise argparse.ArgumentTypeError(f"needs one of {', '.join(names)}, not {text!r}")
        return text

    return read_name


def listed(read: Callable[[str], _Value]) -> Callable[[str], list[_Value]]:
    """Return a reader of values that are set apart by commas."""
    return lambda text: [read(each.strip()) for each in text.split(",")]


def by_language(read: Callable[[str], _Value]) -> Callable[[str], tuple[str | None, _Value]]:
    """Return a reader of ``VALUE`` or ``LANG=VALUE``."""

    def read_pair(text: str) -> tuple[str | None, _Value]:
        match = _NAMED.fullmatch(text)
        return (match[1], read(match[2])) if match else (None, read(text))

    return read_pair


def for_languages(
    name: str, pairs: Sequence[tuple[str | None, Any]], languages: Sequence[str]
) -> Any:
    """Return an option that `by_language` read: one value, or a mapping by language."""
    from crosstopic.corpus.internal import normalize_language

    values = {code and normalize_language(code): value for code, value in pairs}
    if len(values) < len(pairs):
        raise UsageError(f"{flag(name)} has two values for a language; write them as en=1,de=2")
    if unknown := [code for code in values if code and code not in languages]:
        raise UsageError(
            f"{flag(name)} names {unknown[0]}, but the documents are in {', '.join(languages)}"
        )
    if list(values) == [None]:
        return values[None]
    return (dict.fromkeys(languages, values.pop(None)) if None in values else {}) | values


def given(args: argparse.Namespace, names: Iterable[str]) -> dict[str, Any]:
    """Return those of some options that were given, so that the rest keep the library's default."""
    values = {name: getattr(args, name, None) for name in names}
    return {name: value for name, value in values.items() if value is not None}


def refuse(args: argparse.Namespace, names: Iterable[str], why: str) -> None:
    """Refuse options that would do nothing. ``why`` goes on from the option's name."""
    if found := given(args, names):
        raise UsageError(f"{flag(next(iter(found)))} {why}")


def flag(name: str) -> str:
    """Return an option's spelling on the command line."""
    return f"--{name.replace('_', '-')}"


def _whole(text: str, least: int) -> int:
    if not re.fullmatch(r"\s*\d{1,30}\s*", text) or int(text) < least:
        raise argparse.ArgumentTypeError(f"needs a whole number from {least} up, not {text!r}")
    return int(text)


def _number(text: str, wanted: str, allowed: Callable[[float], bool]) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not allowed(value):
        raise argparse.ArgumentTypeError(f"needs {wanted}, not {text!r}")
    return value
