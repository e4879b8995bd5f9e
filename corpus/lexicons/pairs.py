"""Reads lists of word pairs: MUSE's dictionaries, and tables as people save them."""

import csv
import itertools
import re
import unicodedata
from collections.abc import Sequence

from crosstopic.corpus.errors import CrosstopicError
from crosstopic.corpus.lexicons.lexicon_file import LexiconFile, known_language
from crosstopic.corpus.lexicons.source import MALFORMED, SourceBuilder

_REVERSED = " @ "
_SEPARATORS = (_REVERSED, "\t", ";", ",", "|", " = ", " - ", " ")
_SAMPLE_SIZE = 200
_MAX_TITLE_ROWS = 5
_GENERIC_HEADERS = {
    ("source", "target"), ("src", "tgt"), ("src", "trg"), ("word", "translation"),
    ("term", "translation"), ("source word", "target word"), ("source_word", "target_word"),
}  # fmt: skip


def find_separator(lines: Sequence[str]) -> str | None:
    """Return what splits most of some lines into equally many cells, or None if nothing does."""
    lines = [line for line in lines if _is_entry(line)][:_SAMPLE_SIZE]
    for required in (len(lines), 0.8 * len(lines), 0.5 * len(lines)):
        for separator in _SEPARATORS:
            widths = [len(_split(line, separator)) for line in lines]
            # Words with spaces between them are prose, unless they come in twos.
            allowed = {2} if separator == " " else set(widths) - {0, 1}
            if separator == "\t":
                widths, allowed = [min(width, 2) for width in widths], {2}
            if lines and any(widths.count(width) >= required for width in allowed):
                return separator
    return None


def read_pairs(file: LexiconFile, builder: SourceBuilder) -> None:
    """Make a concept of each row."""
    lines = (line for line in file.lines() if _is_entry(line))
    sample = list(itertools.islice(lines, _SAMPLE_SIZE))
    separator = find_separator(sample)
    if separator is None:
        raise CrosstopicError(f"{file.path}: has no columns of words that translate each other")
    start, columns = _layout(file, [_split(line, separator) for line in sample], separator)
    seen: set[tuple[str, ...]] = set()
    for line in itertools.chain(sample[start:], lines):
        cells = _split(line, separator)
        words = {lang: [cells[i]] for i, lang in columns.items() if i < len(cells) and cells[i]}
        key = tuple(cells[i] if i < len(cells) else "" for i in columns)
        if len(words) < 2 or (separator == " " and len(cells) != 2):
            builder.skip(MALFORMED)
        elif key in seen:
            builder.skip("repeated")
        else:
            seen.add(key)
            builder.add_sense(words)


def _is_entry(line: str) -> bool:
    """Tell a row from a comment and from an empty row. MUSE's lists hold hashtags, too."""
    return bool(line.strip(' \t;,|"\xa0')) and not re.match(r"\s*(#+ |#+$|\"?sep=.\"?$)", line)


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        cells = line.split()
    elif '"' in line and len(separator) == 1:
        # Each line stands alone, so that a stray quote cannot swallow the rest of the file.
        try:
            cells = next(csv.reader([line.rstrip(" ")], delimiter=separator, skipinitialspace=True))
        except csv.Error:
            cells = []
    else:
        cells = line.split(separator)
    return [unicodedata.normalize("NFC", " ".join(cell.split())) for cell in cells]


def _layout(file: LexiconFile, rows: list[list[str]], separator: str) -> tuple[int, dict[int, str]]:
    """Return the first row of data, and the language of each column that holds words."""
    named = file.languages_in_name()
    languages = file.languages or named
    if separator == _REVERSED and named and set(named) == set(languages or ()):
        languages = named[::-1]
    start = 0
    for number, row in enumerate(rows[: _MAX_TITLE_ROWS + 1]):
        filled = [cell.lower() for cell in row if cell]
        if columns := _header_columns(file, row, languages):
            return number + 1, columns
        if tuple(filled[:2]) in _GENERIC_HEADERS:
            start = number + 1
            break
    if languages is None:
        raise CrosstopicError(
            f"{file.path}: the languages of this list are unknown; give languages=('en', 'de'),"
            " a header row such as 'en,de', or a file name such as en-de.txt"
        )
    positions = _word_columns(rows[start:])
    if len(positions) < len(languages):
        raise CrosstopicError(
            f"{file.path}: has {len(positions)} columns of words for {len(languages)} languages"
        )
    return start, dict(zip(positions, languages, strict=False))


def _header_columns(
    file: LexiconFile, row: list[str], expected: tuple[str, ...] | None
) -> dict[int, str]:
    """Return the columns that a row names by language, if it is a header."""
    columns = {i: lang for i, cell in enumerate(row) if (lang := _language_of_heading(cell))}
    found = set(columns.values())
    if len(found) < max(2, len(columns)):
        return {}
    if file.languages and found >= set(file.languages):
        return {i: lang for i, lang in columns.items() if lang in file.languages}
    return columns if expected is None or found >= set(expected) else {}


def _language_of_heading(cell: str) -> str | None:
    words = [word for word in re.split(r"[\s_()]+", cell.lower()) if word not in ("word", "term")]
    return known_language("_".join(filter(None, words)))


def _word_columns(rows: list[list[str]]) -> list[int]:
    """Return the columns that hold letters in most rows, unlike row numbers and scores."""
    counts = [
        sum(any(map(str.isalpha, cell)) for cell in column)
        for column in itertools.zip_longest(*rows, fillvalue="")
    ]
    return [i for i, count in enumerate(counts) if 2 * count >= max(counts)]
