"""What a reader is given, what it hands back, and how a file's columns get our names."""

import unicodedata
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from crosstopic.corpus import limits
from crosstopic.corpus.documents.cells import are_counts
from crosstopic.corpus.errors import CrosstopicError, CrosstopicWarning

COLUMNS = ("id", "lang", "text", "tokens", "link", "label", "response", "split")
_SYNONYMS = {"language": "lang"}


@dataclass(frozen=True)
class DocumentSource:
    """One path, with what the caller said about it."""

    path: Path
    lang: str | None
    columns: Mapping[str, str]
    encoding: str | None

    def standard_names(self, own_name: object) -> set[str]:
        """Return those of our columns that a heading in the file stands for."""
        key = name_key(own_name)
        names = {ours for ours, theirs in self.columns.items() if name_key(theirs) == key}
        return names | ({_SYNONYMS.get(key, key)} & set(COLUMNS))

    def is_content(self, own_name: object) -> bool:
        """Tell whether a heading stands for ``text`` or ``tokens``."""
        return not self.standard_names(own_name).isdisjoint(("text", "tokens"))


@dataclass
class Table:
    """Documents as one file holds them, column by column."""

    source: DocumentSource
    columns: dict[str, list[Any]]
    #: Names a row position for the user, such as "en.csv, row 7".
    where: Callable[[int], str]
    #: The language that the name of the file or sheet suggests.
    named_lang: str | None = None
    #: Whether the file may come from a locale that writes a thousand as 1.000.
    points_may_group: bool = False

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))


def numbered(place: object, unit: str, numbers: Sequence[int]) -> Callable[[int], str]:
    """Return a `Table.where` for rows that carry the given numbers in the file."""
    return lambda row: f"{place}, {unit} {numbers[row]}"


def warn(message: str) -> None:
    """Give a `CrosstopicWarning`."""
    warnings.warn(message, CrosstopicWarning, stacklevel=2)


def name_key(name: object) -> str:
    """Return a heading without its case and its surrounding space."""
    return unicodedata.normalize("NFKC", str(name)).strip().casefold()


def listed(names: Iterable[object]) -> str:
    """Quote the first few names for a one-line message."""
    quoted = [repr(str(name)[:40]) for name in names]
    return ", ".join(quoted[:10]) + (", ..." if len(quoted) > 10 else "") or "none"


def check_width(place: object, num_columns: int) -> None:
    """Refuse a table with too many columns."""
    if num_columns > limits.MAX_COLUMNS:
        raise CrosstopicError(f"{place}: has more columns than the limit of {limits.MAX_COLUMNS:,}")


def no_content_error(
    place: object, source: DocumentSource, names: Iterable[object]
) -> CrosstopicError:
    """Explain that a file has no column of text."""
    wanted = source.columns.get("text") or source.columns.get("tokens")
    if wanted:
        return _no_column_error(place, wanted, names)
    return CrosstopicError(
        f"{place}: has no 'text' or 'tokens' column (found: {listed(names)}); "
        "name the one to use with the columns option"
    )


def check_mapping(found: Sequence[Table]) -> None:
    """Refuse a mapped name that no table has, even if a column of our name could stand in."""
    source, own_names = found[0].source, [name for table in found for name in table.columns]
    for asked in source.columns.values():
        if name_key(asked) not in map(name_key, own_names):
            raise _no_column_error(source.path, asked, found[0].columns)


def standard_columns(table: Table) -> dict[str, list[Any]]:
    """Return the table's columns with ours under their standard names, and the rest as they are."""
    source = table.source
    if not any(map(source.is_content, table.columns)):
        raise no_content_error(source.path, source, table.columns)
    chosen = {ours: name for ours in COLUMNS if (name := _own_name(table, ours)) is not None}
    if "text" in chosen and "tokens" in chosen and "tokens" not in source.columns:
        # Tokens would stand in for the text that the caller chose, and may be only a count.
        is_text_chosen = name_key(chosen["text"]) == name_key(source.columns.get("text"))
        if is_text_chosen or are_counts(table.columns[chosen["tokens"]]):
            del chosen["tokens"]
    columns = {ours: table.columns[name] for ours, name in chosen.items()}
    for name, values in table.columns.items():
        if name not in chosen.values():
            while name in columns or name in COLUMNS:
                name = f"original_{name}"
            columns[name] = values
    return columns


def _own_name(table: Table, ours: str) -> str | None:
    source = table.source
    asked = source.columns.get(ours)
    if asked in table.columns:
        return asked
    synonyms = [theirs for theirs, name in _SYNONYMS.items() if name == ours]
    # A column may serve twice, as id and link, but not as text and tokens, or as a response too.
    is_taken = ours in map(name_key, source.columns.values())
    spent = is_taken and ours in ("text", "tokens", "response")
    for wanted in filter(None, [asked, *([] if spent else [ours, *synonyms])]):
        matches = [name for name in table.columns if name_key(name) == name_key(wanted)]
        if len(matches) > 1:
            raise CrosstopicError(
                f"{source.path}: the columns {listed(matches)} could each be {ours!r}; "
                "choose one with the columns option"
            )
        if matches:
            return matches[0]
    if asked is not None:
        raise _no_column_error(source.path, asked, table.columns)
    return None


def _no_column_error(place: object, wanted: str, names: Iterable[object]) -> CrosstopicError:
    return CrosstopicError(f"{place}: has no column {wanted!r} (found: {listed(names)})")
