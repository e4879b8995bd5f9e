"""What a reader is given, what it hands back, and how a file's columns get our names."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from crosstopic.corpus.documents.columns import Where
from crosstopic.corpus.documents.numbers import Notation
from crosstopic.corpus.documents.values import are_numbers, as_key, as_tokens, is_missing
from crosstopic.corpus.errors import CrosstopicError, listed
from crosstopic.corpus.files import read_lines
from crosstopic.corpus.limits import check_cells, check_width
from crosstopic.corpus.options import ReadOptions
from crosstopic.corpus.text.normalization import caseless

COLUMNS = ("id", "lang", "text", "tokens", "link", "label", "response", "split")
#: As ``lang``, asks for each document's language to be identified.
AUTO = "auto"
_CONTENT = ("text", "tokens")
_SYNONYMS = {"language": "lang"}


@dataclass(frozen=True)
class Source:
    """One path, with what the caller said about it."""

    path: Path
    options: ReadOptions
    #: The file's names for each of ours. Only text and tokens may have several.
    columns: Mapping[str, tuple[str, ...]]
    #: This path's share of the options ``lang`` and ``vocabulary``.
    lang: str | None = None
    vocabulary: Path | None = None
    #: The languages of the columns of text, if each row holds several.
    languages: tuple[str, ...] = ()

    def lines(self, **options: Any) -> list[str]:
        """Return the file's lines. The options are those of `open_text`."""
        return [line for _, line in read_lines(self.path, self.options.encoding, **options)]

    def asked(self, *ours: str) -> list[str]:
        """Return the file's names that the caller gave for some of our columns."""
        return [theirs for name in ours for theirs in self.columns.get(name, ())]

    def standard_names(self, own_name: object) -> set[str]:
        """Return those of our columns that a heading in the file stands for."""
        key = name_key(own_name)
        names = {ours for ours, theirs in self.columns.items() if key in map(name_key, theirs)}
        return names | ({_SYNONYMS.get(key, key)} & set(COLUMNS))

    def is_content(self, own_name: object) -> bool:
        """Tell whether a heading stands for ``text`` or ``tokens``."""
        return not self.standard_names(own_name).isdisjoint(_CONTENT)


@dataclass
class Table:
    """Documents as one file holds them, column by column."""

    source: Source
    columns: dict[str, list[Any]]
    #: Names a row position for the user, such as "en.csv, row 7".
    where: Where
    #: The language that the name of the file or sheet suggests.
    named_lang: str | None = None
    notation: Notation = field(default_factory=Notation)

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))


def numbered(place: object, unit: str, numbers: Sequence[int]) -> Where:
    """Return a `Table.where` for rows that carry the given numbers in the file."""
    return lambda row: f"{place}, {unit} {numbers[row]}"


def columns_of(place: object, records: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    """Return records column by column, with None where one lacks a key."""
    names = dict.fromkeys(itertools.chain.from_iterable(records))
    check_width(place, len(names))
    check_cells(place, len(names) * len(records), sum(map(len, records)))
    return {name: [record.get(name) for record in records] for name in names}


def name_key(name: object) -> str:
    """Return a heading without its case and its surrounding space."""
    return caseless(str(name)).strip()


def no_content_error(place: object, source: Source, names: Iterable[object]) -> CrosstopicError:
    """Explain that a file has no column of text."""
    if wanted := source.asked(*_CONTENT):
        return _no_column_error(place, wanted[0], names)
    return CrosstopicError(
        f"{place}: has no 'text' or 'tokens' column (found: {listed(names)}); "
        "name the one to use with the columns option, or give its number if there is no header"
    )


def check_mapping(found: Sequence[Table]) -> None:
    """Refuse a mapped name that no table has, even if a column of our name could stand in."""
    own_names = {name_key(name) for table in found for name in table.columns}
    for table in found:
        for asked in table.source.asked(*COLUMNS):
            if name_key(asked) not in own_names:
                raise _no_column_error(table.source.path, asked, table.columns)


def standard_columns(table: Table) -> dict[str, list[Any]]:
    """Return the table's columns with ours under their standard names, and the rest as they are."""
    source = table.source
    if not any(map(source.is_content, table.columns)):
        raise no_content_error(source.path, source, table.columns)
    chosen = {ours: names for ours in COLUMNS if (names := own_names(table, ours))}
    if "text" in chosen and "tokens" in chosen and "tokens" not in source.columns:
        # Tokens would stand in for the text that the caller chose, and may be only a count.
        is_text_chosen = name_key(chosen["text"][0]) in map(name_key, source.asked("text"))
        if is_text_chosen or are_numbers(table.columns[chosen["tokens"][0]]):
            del chosen["tokens"]
    columns = {ours: joined(table, names, ours) for ours, names in chosen.items()}
    used = {name for names in chosen.values() for name in names}
    for name, values in table.columns.items():
        if name not in used:
            while name in columns or name in COLUMNS:
                name = f"original_{name}"
            columns[name] = values
    return columns


def joined(table: Table, names: Sequence[str], ours: str) -> list[Any]:
    """Return several columns of text as one, with a blank line between the parts; or of tokens."""
    if len(names) == 1:
        return table.columns[names[0]]
    values: list[Any] = []
    for row, cells in enumerate(zip(*(table.columns[name] for name in names), strict=True)):
        parts = [as_tokens(cell) if ours == "tokens" else cell for cell in cells]
        parts = [part for part in parts if not is_missing(part) and part != ""]
        if any(isinstance(part, list | dict) != (ours == "tokens") for part in parts):
            raise CrosstopicError(f"{table.where(row)}: {listed(names)} do not all hold {ours}")
        if ours == "tokens":
            values.append([token for part in parts for token in part])
        else:
            values.append("\n\n".join(filter(None, map(as_key, parts))))
    return values


def own_names(table: Table, ours: str) -> list[str]:
    """Return the table's columns that stand for one of ours."""
    source = table.source
    asked = source.asked(ours)
    matches = [_matching(table, name, ours) for name in asked]
    if any(matches) and None in matches:
        raise _no_column_error(source.path, asked[matches.index(None)], table.columns)
    if any(matches):
        return list(filter(None, matches))
    synonyms = [theirs for theirs, name in _SYNONYMS.items() if name == ours]
    # A column may serve twice, as id and link, but not as text and tokens, or as a response too.
    is_taken = ours in map(name_key, source.asked(*COLUMNS))
    spent = is_taken and ours in (*_CONTENT, "response")
    for wanted in [] if spent else [ours, *synonyms]:
        if match := _matching(table, wanted, ours):
            return [match]
    if asked:
        raise _no_column_error(source.path, asked[0], table.columns)
    return []


def _matching(table: Table, wanted: str, ours: str) -> str | None:
    if wanted in table.columns and wanted in table.source.asked(ours):
        return wanted
    matches = [name for name in table.columns if name_key(name) == name_key(wanted)]
    if len(matches) > 1:
        raise CrosstopicError(
            f"{table.source.path}: the columns {listed(matches)} could each be {ours!r}; "
            "choose one with the columns option"
        )
    return matches[0] if matches else None


def _no_column_error(place: object, wanted: str, names: Iterable[object]) -> CrosstopicError:
    return CrosstopicError(f"{place}: has no column {wanted!r} (found: {listed(names)})")
