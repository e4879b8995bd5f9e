"""Document-term matrices, each with a vocabulary: Matrix Market, UCI, LDA-C, SciPy and CSV."""

import io
import itertools
import json
import os
import re
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from crosstopic.corpus import limits
from crosstopic.corpus.arrays import offsets_of
from crosstopic.corpus.documents import tables
from crosstopic.corpus.documents.numbers import Notation
from crosstopic.corpus.documents.tables import Source, Table
from crosstopic.corpus.errors import CrosstopicError, cause_of, warn
from crosstopic.corpus.files import read_lines, suffix_of, unpacked_name
from crosstopic.corpus.formats.csv import read_rows
from crosstopic.corpus.limits import check_archive, check_expansion
from crosstopic.corpus.tokens.counts import check_counts

SUFFIXES = ("mtx", "mm", "ldac", "lda-c", "uci", "npz")
_BANNER = "%%matrixmarket"
_LDA_C = re.compile(r"\s*(\d{1,9})((?:\s+\d{1,9}:[-+\d.eE]{1,30})*+)\s*", re.ASCII)
_UCI = re.compile(r"(\s*\d+\s*\n){3}\s*\d+\s+\d+\s+[\d.]+\s*", re.ASCII)
_ENTRY = re.compile(r"%.*|\s*(?:[-+]?(?:\d++\.?\d*+|\.\d+)(?:[eE][-+]?\d+)?(?:\s+|$))*+", re.ASCII)
_NAME = re.compile(rf"docword\..*|.*\.({'|'.join(SUFFIXES)})", re.IGNORECASE)
_REMEDY = "give it to Corpus.from_counts"


def is_counts_name(path: Path) -> bool:
    """Tell whether a file is named like a matrix of counts."""
    return _NAME.fullmatch(unpacked_name(path).name) is not None


def are_counts(lines: Sequence[str]) -> bool:
    """Tell whether a file's first non-empty lines are those of a sparse matrix."""
    if lines[0].lower().startswith(_BANNER) or _UCI.fullmatch("\n".join(lines[:4])):
        return True
    return all(map(_LDA_C.fullmatch, lines[:5])) and any(":" in line for line in lines[:5])


def vocabulary_beside(path: Path) -> Path | None:
    """Find the vocabulary that lies beside a matrix, under one of the usual names."""
    name = unpacked_name(path).name
    stem = name.rpartition(".")[0] or name
    candidates = [f"{name}.vocab", name.replace("docword", "vocab"), f"{stem}.vocab"]
    candidates += [f"{stem}.vocab.txt", f"{stem}_vocab.txt", f"vocab.{stem}.txt"]
    candidates += [f"vocab_{stem}.txt", "vocab.txt", "vocabulary.txt"]
    for candidate, packing in itertools.product(candidates, ("", ".gz")):
        if candidate != name and os.path.isfile(found := path.parent / (candidate + packing)):  # noqa: PTH113 (Path's can raise)
            return found
    return None


def without_vocabularies(sources: list[Source]) -> list[Source]:
    """Leave out the files that are another's vocabulary, as a shell's ``*`` lists them too."""
    if not any("vocab" in source.path.name or source.vocabulary for source in sources):
        return sources
    matrices = [source for source in sources if "vocab" not in source.path.name]
    taken = {source.vocabulary or vocabulary_beside(source.path) for source in matrices}
    return [source for source in sources if source.path not in taken] or sources


def read_counts(source: Source) -> list[Table]:
    """Read a matrix as documents of tokens, in which each word stands as often as it is counted."""
    path = source.path
    columns: dict[str, list[Any]] = {}
    if path.suffix.lower() == ".npz":
        words = _vocabulary(source)
        matrix = _oriented(path, _parsed(path, _load_npz, path), len(words))
        size = path.stat().st_size
    else:
        lines = source.lines()
        head = list(itertools.islice(filter(str.strip, lines), 5))
        if not head:
            return []
        size = sum(map(len, lines))
        if are_counts(head) or _LDA_C.fullmatch(head[0]):
            words = _vocabulary(source)
            matrix = _sparse_matrix(path, lines, head, len(words))
        else:
            words, matrix, columns = _dense_matrix(source)
    columns["tokens"] = _tokens(path, matrix, words, size)
    numbers = range(1, matrix.shape[0] + 1)
    if "row" in map(tables.name_key, source.asked(*tables.COLUMNS)):
        columns["row"] = list(numbers)
    where = tables.numbered(path, "document", numbers)
    return [Table(source, columns, where, notation=Notation(numbers_are_text=True))]


def _vocabulary(source: Source) -> list[str]:
    """Read a word a line, words beside their numbers, or a JSON list or mapping to numbers."""
    path = source.vocabulary or vocabulary_beside(source.path)
    if path is None:
        raise CrosstopicError(
            f"{source.path}: holds counts, but no vocabulary lies beside it; name the file of "
            "its words with the vocabulary option"
        )
    lines = [line.strip() for _, line in read_lines(path, source.options.encoding)]
    while lines and not lines[-1]:
        lines.pop()
    found: Any = lines
    rows = [line.split("\t") for line in lines]
    if suffix_of(path) == ".json":
        found = _parsed(path, json.loads, "\n".join(lines))
    elif rows and len(rows[-1]) > 1:
        rows = rows[len(rows[0]) == 1 :]  # gensim starts with the number of documents.
        if all(len(row) > 1 and row[0].isdecimal() for row in rows):
            found = {row[1]: int(row[0][:12]) for row in rows}
        else:
            raise CrosstopicError(f"{path}: must hold a word a line, or its number, a tab and it")
    if isinstance(found, dict) and all(isinstance(number, int) for number in found.values()):
        numbers = sorted(found.values())
        if numbers not in (list(range(len(found))), list(range(1, len(found) + 1))):
            raise CrosstopicError(f"{path}: must number its words 0, 1, 2, ... without gaps")
        found = sorted(found, key=found.__getitem__)
    if not isinstance(found, list) or not all(isinstance(word, str) for word in found):
        raise CrosstopicError(f"{path}: is neither a list of words nor words with their numbers")
    if "" in found:
        raise CrosstopicError(f"{path}, line {found.index('') + 1}: is empty, where a word is due")
    return found


def _sparse_matrix(path: Path, lines: list[str], head: list[str], num_words: int) -> Any:
    from scipy.io import mminfo, mmread

    if head[0].lower().startswith(_BANNER):
        # Read as whole numbers, 0.5 would silently be 0.
        lines = [head[0].lower().replace("integer", "real"), *lines[lines.index(head[0]) + 1 :]]
        lines[0] = lines[0].replace(_BANNER, "%%MatrixMarket")
    elif _UCI.fullmatch("\n".join(head[:4])):
        banner = ["%%MatrixMarket matrix coordinate real general", "%", " ".join(head[:3])]
        lines = [*banner, *list(filter(str.strip, lines))[3:]]
    else:
        return _lda_c_matrix(path, lines, num_words)
    for number, line in enumerate(lines, 1):
        if not _ENTRY.fullmatch(line):
            raise CrosstopicError(f"{path}, line {number}: holds something other than numbers")
    content = "\n".join([*lines, ""]).encode()
    num_entries = _parsed(path, mminfo, io.BytesIO(content))[2]
    if num_entries > 2 * len(lines):
        raise CrosstopicError(f"{path}: is cut short, as it announces {num_entries:,} entries")
    return _oriented(path, _parsed(path, mmread, io.BytesIO(content)), num_words)


def _lda_c_matrix(path: Path, lines: list[str], num_words: int) -> Any:

    entries: list[str] = []
    offsets = [0]
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        match = _LDA_C.fullmatch(line)
        if match is None or int(match[1]) != match[2].count(":"):
            raise CrosstopicError(
                f"{path}, line {number}: must be a number and as many pairs word:count"
            )
        entries += match[2].replace(":", " ").split()
        offsets.append(len(entries) // 2)
    values = _parsed(path, lambda texts: np.array(texts, np.float64), entries)
    if (largest := int(values[::2].max(initial=-1))) >= num_words:
        raise CrosstopicError(
            f"{path}: counts word {largest}, but its vocabulary has the words 0 to {num_words - 1}"
        )
    parts = values[1::2], values[::2].astype(np.int64), offsets
    return sparse.csr_array(parts, shape=(len(offsets) - 1, num_words))


def _dense_matrix(source: Source) -> tuple[list[str], Any, dict[str, list[Any]]]:
    """Read a table with a column for each word, beside ids and the columns that are mapped."""
    if source.vocabulary:
        raise CrosstopicError(f"{source.path}: is not in Matrix Market, UCI or LDA-C format")
    (_, header), *rows = read_rows(source.path, source.options.encoding)[1] or [(0, [])]
    for number, cells in rows:
        if len(cells) != len(header):
            raise CrosstopicError(
                f"{source.path}, row {number}: has {len(cells)} cells, not {len(header)}"
            )
    asked = source.asked(*tables.COLUMNS)
    own = {position: name for position, name in enumerate(header) if name in asked}
    if header and header[0].strip().lower() in ("", "id", "doc_id", "document"):
        own.setdefault(0, "id")
    counted = [position for position in range(len(header)) if position not in own]
    table = [[cells[position] or "0" for position in counted] for _, cells in rows]
    matrix = _parsed(source.path, lambda texts: np.array(texts, np.float64), table)
    columns = {name: [cells[position] for _, cells in rows] for position, name in own.items()}
    return [header[n] for n in counted], matrix.reshape(len(rows), len(counted)), columns


def _load_npz(path: Path) -> Any:

    with zipfile.ZipFile(path) as archive:
        check_archive(path, archive, _REMEDY)
    matrix = sparse.load_npz(path)
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
    return matrix


def _parsed(path: Path, parse: Any, content: Any) -> Any:
    try:
        return parse(content)
    except CrosstopicError:
        raise
    except Exception as error:  # NumPy and SciPy meet a damaged file with errors of every kind.
        message = f"{path}: cannot be read as counts or words ({cause_of(error)})"
        raise CrosstopicError(message) from error


def _oriented(path: Path, matrix: Any, num_words: int) -> Any:
    """Return the matrix with a row for each document. R's tm writes a row for each word."""
    if len(matrix.shape) != 2 or num_words not in matrix.shape:
        raise CrosstopicError(
            f"{path}: has the shape {matrix.shape}, but its vocabulary has {num_words:,} words"
        )
    if matrix.shape[0] == matrix.shape[1]:
        warn(f"{path}: has as many rows as columns; the rows were read as documents")
    return matrix if matrix.shape[1] == num_words else matrix.T


def _tokens(path: Path, matrix: Any, words: list[str], size: int) -> list[list[str]]:

    check_expansion(path, size, 4 * limits.RECORD_SIZE * matrix.shape[0], _REMEDY)
    if matrix.dtype.kind not in "biuf":
        raise CrosstopicError(f"{path}: holds numbers of the type {matrix.dtype}, not counts")
    matrix = sparse.csr_array(matrix, dtype=np.float64)
    check_counts(matrix, lambda row: f"{path}, document {row + 1}")
    check_expansion(path, size, limits.CELL_SIZE * matrix.data.clip(max=1e18).sum(), _REMEDY)
    counts = matrix.data.astype(np.int64)
    tokens = np.repeat(np.array(words, object)[matrix.indices], counts)
    offsets = offsets_of(counts)[matrix.indptr]
    return [tokens[start:stop].tolist() for start, stop in itertools.pairwise(offsets)]
