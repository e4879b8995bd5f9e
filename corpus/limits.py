"""The limits on input. Each is far above real use; past it, the input is refused."""

import os
import zipfile
from pathlib import Path

from crosstopic.corpus.errors import CrosstopicError

#: Characters in one line. Lines in the dumps of Wikipedia and Wiktionary have a few million.
MAX_LINE_LENGTH = 64 * 2**20

#: Levels of lists and objects in JSON, or of elements in XML.
MAX_NESTING = 100

#: Bytes that one compressed file may unpack to.
MAX_DECOMPRESSED_SIZE = 128 * 2**30

#: Text packs by a factor of 3 to 30. A file that has given more than ``EXPANSION_ALLOWANCE`` bytes,
#: and more than ``MAX_EXPANSION`` for each packed byte read, is refused there and then.
MAX_EXPANSION = 200
EXPANSION_ALLOWANCE = 32 * 2**20

#: Bytes that a line, a JSON list or a JSON object counts for beyond its text, as it does in memory.
RECORD_SIZE = 32

#: Bytes that a cell or a counted token counts for, even if it is empty or repeats another.
CELL_SIZE = 8

#: Columns in a table of documents, or distinct keys in a file of JSON records.
MAX_COLUMNS = 2000

#: Tokens in one document.
MAX_DOCUMENT_TOKENS = 10_000_000

#: Characters in a file of seed words.
MAX_SEEDS_LENGTH = 2**22


def allowed_size(packed_size: int) -> int:
    """Return how many bytes a file of some size may turn into."""
    allowed = max(EXPANSION_ALLOWANCE, MAX_EXPANSION * packed_size)
    return min(allowed, MAX_DECOMPRESSED_SIZE)


def check_expansion(
    path: object, packed_size: int, unpacked_size: float, remedy: str = "unpack it first"
) -> None:
    """Refuse a file that unpacks to more than the limits allow."""
    if unpacked_size > (allowed := allowed_size(packed_size)):
        raise CrosstopicError(
            f"{path}: unpacks to more than {allowed:,} bytes, past the limit on expansion; "
            f"if it is genuine, {remedy}"
        )


def check_archive(path: str | os.PathLike[str], archive: zipfile.ZipFile, remedy: str) -> None:
    """Refuse a zip archive by the sizes that it states, before anything is unpacked."""
    size = sum(member.file_size for member in archive.infolist())
    check_expansion(path, Path(path).stat().st_size, size, remedy)


def check_width(place: object, num_columns: int) -> None:
    """Refuse a table with too many columns."""
    if num_columns > MAX_COLUMNS:
        raise CrosstopicError(f"{place}: has more columns than the limit of {MAX_COLUMNS:,}")


def check_cells(place: object, num_cells: int, num_given: int) -> None:
    """Refuse a table that gaps would blow up, as when each row has columns of its own."""
    remedy = "leave out the columns that most rows lack"
    check_expansion(place, num_given, CELL_SIZE * num_cells, remedy)


def check_length(num_tokens: int, name: str) -> None:
    """Refuse a document that is past the limit."""
    if num_tokens > MAX_DOCUMENT_TOKENS:
        raise CrosstopicError(
            f"{name} has more than {MAX_DOCUMENT_TOKENS:,} tokens, the limit for one "
            "document; split it into parts"
        )
