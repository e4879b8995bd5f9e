"""Lists of word pairs: MUSE's dictionaries, and tables as people save them.

Unlike a table of documents, a list is streamed, may have spaces between its columns, and loses only
one row to a stray quotation mark.
"""

import csv
import itertools
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence

from crosstopic.corpus.errors import CrosstopicError, listed, warn
from crosstopic.corpus.formats.excel import is_workbook, read_sheets
from crosstopic.corpus.languages import LANGUAGE_NAMES, normalize_language
from crosstopic.corpus.lexicons.concepts import MALFORMED, ConceptBuilder
from crosstopic.corpus.lexicons.entries import LexiconFile, known_language
from crosstopic.corpus.text.normalization import normal_form

# The separator of hunalign's dictionaries, which put the target first.
_REVERSED = " @ "
_SAMPLE_SIZE = 200

_MARKS = (_REVERSED, "\t", ";", ",", "|", " = ", " - ")
# Separators in the order of trial, each with the share of the lines that it must split alike.
# Spaces come late, because titles and phrases hold them too.
_TRIALS = (
    *((mark, share) for share in (1.0, 0.8) for mark in _MARKS),
    *((mark, 0.5) for mark in _MARKS if mark != "\t"),
    (" ", 0.8),
    ("\t", 0.5),
    (" ", 0.5),
)
# A comment needs its space, because lists drawn from the web hold hashtags.
_NOT_A_ROW = re.compile(r'[\s;,|"]*$|\s*(#+ |#+$|"?sep=."?$)')
_MAX_LINES_IN_A_ROW = 4
_MAX_TITLE_ROWS = 10
_GENERIC_HEADERS = {
    ("source", "target"), ("src", "tgt"), ("src", "trg"), ("word", "translation"),
    ("term", "translation"), ("source word", "target word"), ("source_word", "target_word"),
}  # fmt: skip
_SYNONYMS = re.compile(r"[^\s,;]+(?:[,;] [^\s,;]+)+")


def read_pair_list(builder: ConceptBuilder, file: LexiconFile) -> None:
    """Make a concept of each row of a text file, or of each sheet of a workbook."""
    if is_workbook(file.path):
        _read_workbook(builder, file)
        return
    lines = filter(_is_row, file.lines())
    sample = list(itertools.islice(lines, _SAMPLE_SIZE))
    separator = find_separator(sample)
    if separator is None:
        raise CrosstopicError(f"{file.path}: has no columns of words that translate each other")
    split = _split_rows(itertools.chain(sample, lines), separator)
    _add_rows(file, split, builder, separator == _REVERSED)


def _read_workbook(builder: ConceptBuilder, file: LexiconFile) -> None:
    """Read the sheets that hold a list, and name the others."""
    sheets, skipped = read_sheets(file.path), {}
    for title, rows in sheets.items():
        try:
            _add_rows(file, (list(map(str, cells)) for _, cells in rows), builder, False)
        except CrosstopicError as error:  # It comes before any row is added.
            skipped[title] = error
    if skipped and len(skipped) == len(sheets):
        raise next(iter(skipped.values()))
    if skipped:
        warn(f"{file.path}: skipped sheets that are no list of known languages: {listed(skipped)}")


def find_separator(lines: Iterable[str]) -> str | None:
    """Return what splits most of the first lines alike, or None if nothing does."""
    sample = list(itertools.islice(filter(_is_row, lines), _SAMPLE_SIZE))
    for separator, share in _TRIALS if sample else ():
        widths = Counter(len(_split(line, separator)) for line in sample)
        del widths[0], widths[1]
        if separator == " ":
            alike = widths[2]  # Words with spaces between them are prose, unless they come in twos.
        else:
            alike = widths.total() if separator == "\t" else max(widths.values(), default=0)
        if alike >= share * len(sample):
            return separator
    return None


def _is_row(line: str) -> bool:
    """Tell a row from a comment and from an empty row."""
    return not _NOT_A_ROW.match(line)


def _split_rows(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """Yield each row's cells; a row that cannot be split has none."""
    remaining = iter(lines)
    ahead = deque(itertools.islice(remaining, _MAX_LINES_IN_A_ROW))
    while ahead:
        count = _lines_in_row(ahead, separator) if ahead[0].count('"') % 2 else 1
        line = ahead.popleft() if count == 1 else " ".join(ahead.popleft() for _ in range(count))
        yield _split(line, separator)
        ahead.extend(itertools.islice(remaining, count))


def _lines_in_row(lines: Sequence[str], separator: str) -> int:
    """Count the lines over which a quoted cell runs; a quote that never closes takes none."""
    if len(separator) > 1 or separator == " ":
        return 1
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        next(reader)
    except csv.Error:
        return 1
    return reader.line_num


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        cells = line.strip().split("\t" if "\t" in line.strip() else None)
        return cells if len(cells) == 2 else []
    if '"' not in line or len(separator) > 1:
        return line.split(separator)
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return []


def _add_rows(
    file: LexiconFile, raw_rows: Iterable[list[str]], builder: ConceptBuilder, is_reversed: bool
) -> None:
    rows = ([normal_form("NFC", " ".join(c.split())) for c in row] for row in raw_rows)
    sample = list(itertools.islice(rows, _SAMPLE_SIZE))
    start, columns = _header(file, sample)
    columns = columns or _unnamed_columns(file, sample[start:], is_reversed)
    seen: set[tuple[str, ...]] = set()
    for row in itertools.chain(sample[start:], rows):
        cells = tuple(row[i] if i < len(row) else "" for i in columns)
        if len(cells) - cells.count("") < 2:
            builder.skip(MALFORMED)
        elif cells in seen:
            builder.skip("repeated")
        else:
            seen.add(cells)
            builder.add_sense(dict(zip(columns.values(), map(_terms, cells), strict=True)))


def _terms(cell: str) -> list[str]:
    """Return a cell's term, or the single words that it lists as in `Hund, Köter`."""
    return re.split("[,;] ", cell) if " " in cell and _SYNONYMS.fullmatch(cell) else [cell]


def _header(file: LexiconFile, rows: list[list[str]]) -> tuple[int, dict[int, str]]:
    """Return the first row of data, and the languages that a header gives its columns."""
    for number, row in enumerate(rows[: _MAX_TITLE_ROWS + 1]):
        filled = [cell.lower() for cell in row if cell]
        if columns := _named_columns(file, row):
            return number + 1, columns
        if tuple(filled[:2]) in _GENERIC_HEADERS:
            return number + 1, {}
        # Past a plain pair, two words such as "it" and "es" are no header.
        if len(filled) > 1 and all(map(str.isalpha, filled)) and filled[0] == row[0]:
            break
    return 0, {}


def _named_columns(file: LexiconFile, row: list[str]) -> dict[int, str]:
    """Return the columns that a row names by language, if it is a header."""
    expected = set(file.languages or file.languages_in_name() or ())
    headings = {i: _language_of_heading(cell, expected) for i, cell in enumerate(row)}
    # A first column "id" or "no" numbers the rows, unless it is needed as a language.
    if sum(map(bool, headings.values())) > 2 and headings[0] in {"id", "no"} - expected:
        del headings[0]
    columns = {i: lang for i, lang in headings.items() if lang}
    found = set(columns.values())
    if len(found) < max(2, len(columns)):
        return {}
    if expected and found >= expected:
        return {i: lang for i, lang in columns.items() if lang in (file.languages or found)}
    if not expected:
        return columns if found & LANGUAGE_NAMES.keys() else {}
    if not (found & expected and found <= LANGUAGE_NAMES.keys()):
        return {}
    if file.languages:
        raise CrosstopicError(
            f"{file.path}: its header names {', '.join(columns.values())}, but languages names "
            f"{', '.join(file.languages)}"
        )
    return columns


def _language_of_heading(cell: str, expected: set[str]) -> str | None:
    words = re.findall(r"[^\s_()]+", cell.lower())
    name = "_".join(word for word in words if word not in ("word", "term"))
    if name and normalize_language(name) in expected:
        return normalize_language(name)
    return known_language(name)


def _unnamed_columns(file: LexiconFile, rows: list[list[str]], is_reversed: bool) -> dict[int, str]:
    """Give languages to the columns that hold letters, unlike row numbers and scores."""
    named = file.languages_in_name()
    languages = file.languages or named
    if languages is None:
        raise CrosstopicError(
            f"{file.path}: the languages of this list are unknown; give languages=('en', 'de'), "
            "a header row such as 'en,de', or a file name such as en-de.txt"
        )
    if is_reversed and named and set(named) == set(languages):
        languages = named[::-1]
    counts = Counter(i for row in rows for i, cell in enumerate(row) if any(map(str.isalpha, cell)))
    most = max(counts.values(), default=0)
    positions = sorted(i for i, count in counts.items() if 2 * count >= most)
    if len(positions) < len(languages):
        raise CrosstopicError(
            f"{file.path}: needs a column of words for each of {', '.join(languages)}, but has "
            f"{len(positions)}"
        )
    return dict(zip(positions, languages, strict=False))
