"""MALLET's input files: one document a line, as a name, a label and the text."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from crosstopic.corpus.documents import headers, tables
from crosstopic.corpus.documents.tables import Source, Table
from crosstopic.corpus.documents.values import is_prose
from crosstopic.corpus.errors import warn
from crosstopic.corpus.languages import as_language, language_of_name


class _Line(NamedTuple):
    name: str
    label: str
    text: str


_ALL_QUOTED = re.compile(r'"([^\t]*)"\t"([^\t]*)"\t"(.*)"')


def read_mallet(sources: Sequence[Source], *, as_tokens: bool = False) -> list[Table]:
    """Read files together, since how they are linked depends on the names in all of them."""
    files = [_read_file(source) for source in sources]
    # A last blank line is a missing translation only if another file has a document there.
    filled = (number for lines in files for number, line in enumerate(lines, 1) if any(line))
    length = max(filled, default=0)
    files = [lines[:length] for lines in files]
    languages = [source.lang or language_of_name(source.path.name) for source in sources]
    by_language: dict[str | None, list[str]] = {}
    for lang, lines in zip(languages, files, strict=True):
        by_language.setdefault(lang, []).extend(line.name for line in lines)
    is_link_chosen = bool(
        {"id", "label", "line"} & set(map(tables.name_key, sources[0].asked("link")))
    )
    is_settled = is_link_chosen or None in by_language
    by_position = not is_settled and _aligns_by_position(sources, list(by_language.values()))
    wants_lines = "line" in map(tables.name_key, sources[0].asked(*tables.COLUMNS))

    result = []
    offsets = dict.fromkeys(by_language, 0)
    for source, lang, lines in zip(sources, languages, files, strict=True):
        numbers = [number for number, line in enumerate(lines, 1) if by_position or any(line)]
        kept = [lines[number - 1] for number in numbers]
        positions = [offsets[lang] + number for number in numbers]
        offsets[lang] += len(lines)
        ids = [line.name for line in kept]
        table = Table(source, {"id": ids}, tables.numbered(source.path, "line", numbers))
        if as_tokens:
            table.columns["tokens"] = [line.text.split() for line in kept]
        else:
            table.columns["text"] = [line.text for line in kept]
        if not is_link_chosen:
            table.columns["link"] = positions if by_position else ids
        table.columns["label"] = [line.label for line in kept]
        if wants_lines:
            table.columns["line"] = positions
        result.append(table)
    return result


def has_fields(lines: Sequence[str]) -> bool:
    """Tell whether tabs set off a name and a label on most lines."""
    return 2 * sum(line.count("\t") >= 2 for line in lines) >= len(lines)


def is_other_table(source: Source, rows: list[list[str]]) -> bool:
    """Tell whether rows of three or more cells are something else than a name, a label and text."""
    rows = [cells for cells in rows if len(cells) > 2]
    is_regular = len(rows) > 1 and len(set(map(len, rows))) == 1
    if is_regular and any("".join(cells[3:]).strip() for cells in rows):
        return True
    labels = [cells[1] for cells in rows]
    if headers.are_languages(labels):
        own = source.lang or language_of_name(source.path.name)
        found = set(map(as_language, labels))
        is_like_tatoeba = all(cells[0].isdecimal() and len(cells[1]) == 3 for cells in rows)
        if own in (None, tables.AUTO) or (own in found and (len(found) > 1 or is_like_tatoeba)):
            return True
    is_text = is_prose(labels) and 2 * len(set(labels)) > len(labels)
    return is_text or headers.looks_like_header(rows)


def has_labels(lines: Sequence[str]) -> bool:
    """Tell whether lines begin with a name and one of a few labels, as prose does not."""
    fields = [_split(line) for line in lines]
    num_names = len({line.name for line in fields})
    num_labels = len({line.label for line in fields})
    has_names = num_names == len(fields) or all(not line.name.isalpha() for line in fields)
    return all(line.label for line in fields) and has_names and 2 * num_labels <= len(fields)


def _read_file(source: Source) -> list[_Line]:
    raw = source.lines()
    odd = [number for number, line in enumerate(raw, 1) if line.strip() and "\t" not in line]
    if odd and has_fields([line for line in raw if line.strip()]):
        warn(
            f"{source.path}, line {odd[0]}: has no tabs, unlike most lines ({len(odd)} in all); "
            "its first two words were taken as a name and a label, as MALLET takes them"
        )
    lines = list(map(_split, raw))
    # MALLET never looks at names, so some files carry the same placeholder on every line.
    given = [line.name for line in lines if line.name]
    if len(given) > 1 and len(set(given)) == 1:
        return [line._replace(name="") for line in lines]
    return lines


def _split(line: str) -> _Line:
    """Split at tabs if there are two, so that a name may hold a space, and else at any space."""
    if quoted := _ALL_QUOTED.fullmatch(line):  # As a spreadsheet may save it.
        return _Line(*(field.replace('""', '"').strip() for field in quoted.groups()))
    fields = line.split("\t", 2) if line.count("\t") >= 2 else line.split(maxsplit=2)
    return _Line(*[field.strip() for field in fields], *[""] * (3 - len(fields)))


def _aligns_by_position(sources: Sequence[Source], names_by_language: list[list[str]]) -> bool:
    """Tell whether only positions can link the languages, and warn where names leave doubt."""
    if len(names_by_language) < 2:
        return False
    positions: dict[str, list[int]] = {}
    for language_names in names_by_language:
        for name, position in {name: row for row, name in enumerate(language_names)}.items():
            positions.setdefault(name, []).append(position)
    shared = {name for name, rows in positions.items() if name and len(rows) > 1}
    lengths = [len(language_names) for language_names in names_by_language]
    could_align = len(set(lengths)) == 1 and all(len(set(positions[name])) == 1 for name in shared)
    files = ", ".join(str(source.path) for source in sources)
    if any(map(shared.isdisjoint, names_by_language)):
        if could_align:
            warn(
                f"{files}: the languages share no document names, so their lines were linked by "
                "position, as MALLET does"
            )
        else:
            warn(
                f"{files}: a language shares no document name with the others, and their lines "
                f"({', '.join(map(str, lengths))}) do not match up, so it is not linked"
            )
        return could_align
    rows = zip(*names_by_language, strict=False)
    if could_align and (num_differing := sum(len(set(row) - {""}) > 1 for row in rows)):
        warn(
            f"{files}: linked by name, but the names differ on {num_differing} of {lengths[0]} "
            "lines; to link by position as MALLET does, map the column 'link' to 'line'"
        )
    return False
