"""The kinds of value that arguments take, each as keywords of argparse's ``add_argument``."""

import csv
import math
import os
import re
from argparse import ArgumentTypeError, BooleanOptionalAction
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

Kind = dict[str, Any]
Group = dict[str, tuple[Kind, str]]
_NAMED = re.compile(r"([A-Za-z]{2,3}(?:[-_][A-Za-z0-9]+)*)=(.*)", re.DOTALL)


def kind(read: Callable[[str], Any], metavar: str) -> Kind:
    """Return the kind that ``read`` turns from text into a value."""
    return {"type": read, "metavar": metavar}


def one_of(names: Collection[str], metavar: str = "NAME") -> Kind:
    """Return the kind that takes one of some names, for use in a list."""

    def read(text: str) -> str:
        if text not in names:
            raise ArgumentTypeError(f"needs one of {', '.join(names)}, not {text!r}")
        return text

    return kind(read, metavar)


def listed(of: Kind, *, repeatable: bool = False) -> Kind:
    """Return the kind that takes several values, set apart by commas."""
    several = of | {"type": lambda text: [of["type"](each.strip()) for each in text.split(",")]}
    return several | {"action": "extend" if repeatable else "store"}


def by_language(of: Kind) -> Kind:
    """Return the kind that reads ``VALUE`` or ``LANG=VALUE`` as a pair."""

    def read(text: str) -> tuple[str | None, Any]:
        match = _NAMED.fullmatch(text)
        return (match[1], of["type"](match[2])) if match else (None, of["type"](text))

    return of | {"type": read}


def path(text: str) -> Path:
    """Read a path, with ``~`` expanded even where the shell left it, as in ``--out=~/run``."""
    if not text:
        raise ArgumentTypeError("the path is empty")
    return Path(os.path.expanduser(text))  # noqa: PTH111 (Path's can raise)


def whole(least: int) -> Kind:
    """Return the kind of a whole number from ``least`` up."""

    def read(text: str) -> int:
        if not re.fullmatch(r"\s*\d{1,30}\s*", text) or int(text) < least:
            raise ArgumentTypeError(f"needs a whole number from {least} up, not {text!r}")
        return int(text)

    return kind(read, "N")


def _number(wanted: str, allowed: Callable[[float], bool]) -> Callable[[str], float]:
    def read(text: str) -> float:
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not allowed(value):
            raise ArgumentTypeError(f"needs {wanted}, not {text!r}")
        return value

    return read


def _count_or_share(text: str) -> Any:
    return (NATURAL if text.strip().isdecimal() else SHARE)["type"](text)


def _column(text: str) -> tuple[str, str]:
    ours, _, theirs = text.partition("=")
    if not theirs:
        raise ArgumentTypeError(f"needs OURS=THEIRS, such as text=body, not {text!r}")
    return ours.strip(), theirs.strip()


def _topic_name(text: str) -> tuple[int | str, str | None]:
    topic, equals, name = text.partition("=")
    if not (topic and equals):
        raise ArgumentTypeError(f"needs TOPIC=NAME, such as 3=sport, not {text!r}")
    return NATURAL["type"](topic) if topic.isdecimal() else topic, name or None


def _topic_group(text: str) -> tuple[str, list[int | str]]:
    name, equals, topics = text.partition("=")
    if not (name and equals):
        raise ArgumentTypeError(f"needs NAME=TOPICS, such as economy=1,4, not {text!r}")
    keys = map(str.strip, topics.split(","))
    return name, [NATURAL["type"](key) if key.isdecimal() else key for key in keys]


def _condition(text: str) -> tuple[str, bool, list[str]]:
    column, is_pair, values = text.partition("=")
    if not is_pair or not column.rstrip("!"):
        raise ArgumentTypeError(f"needs COLUMN=VALUES or COLUMN!=VALUES, not {text!r}")
    return column.removesuffix("!"), not column.endswith("!"), next(csv.reader([values])) or [""]


def _stop_list(text: str) -> Path | str | list[str] | None:
    if re.fullmatch(r"[a-z]{2}(,[a-z]{2})*", text) and not path(text).exists():
        return text.split(",")
    return {"none": None, "default": text}[text] if text in ("none", "default") else path(text)


def _words_or_file(text: str) -> list[Path | str]:
    is_file = os.path.isfile(path(text)) or os.sep in text or text.endswith(".txt")  # noqa: PTH113
    return [path(text)] if is_file else [word.strip() for word in text.split(",") if word.strip()]


# An option that is not given is None, so that the library's default holds.
SWITCH: Kind = {"action": "store_true", "default": None}
ON_OR_OFF: Kind = {"action": BooleanOptionalAction}
NATURAL = whole(0)
COUNT = whole(1)
TOPICS = whole(1) | {"metavar": "K"}
POSITIVE = kind(_number("a positive number", lambda value: 0 < value < math.inf), "X")
SHARE = kind(_number("a share from 0 to 1", lambda value: 0 <= value <= 1), "X")
COUNT_OR_SHARE = kind(_count_or_share, "N")
YES_OR_NO = kind(lambda text: one_of(("yes", "no"))["type"](text) == "yes", "yes|no")
NAME = kind(str, "NAME")
NAMES = listed(kind(str, "NAMES"))
REPEATABLE_NAMES = listed(kind(str, "NAMES"), repeatable=True)
CODE = kind(str, "CODE")
CODES = listed(kind(str, "CODES"))
REPEATABLE_CODES = listed(kind(str, "CODES"), repeatable=True)
COLUMNS = listed(kind(_column, "OURS=THEIRS"), repeatable=True)
TOPIC_NAMES = kind(_topic_name, "TOPIC=NAME") | {"nargs": "+"}
TOPIC_GROUPS = kind(_topic_group, "NAME=TOPICS") | {"nargs": "+"}
CODED_TOPICS = listed(kind(_topic_name, "TOPIC=COLUMN"), repeatable=True)
CONDITIONS = kind(_condition, "COLUMN=VALUES") | {"action": "append"}
FILE = kind(path, "FILE")
FILES = FILE | {"nargs": "+"}
REPEATABLE_FILE = FILE | {"action": "append"}
FOLDER = kind(path, "FOLDER")
RUN = kind(path, "RUN")
STOP_LISTS = by_language(kind(_stop_list, "FILE")) | {"action": "append"}
WORD_LISTS = by_language(kind(_words_or_file, "WORDS")) | {"action": "append"}
FILES_BY_LANGUAGE = by_language(FILE) | {"action": "append"}
