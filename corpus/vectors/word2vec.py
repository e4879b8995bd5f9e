"""Word vectors in word2vec's text form: on each line a word and its numbers."""

import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from crosstopic.corpus.documents.embeddings import MAX_DIMENSIONS
from crosstopic.corpus.errors import CrosstopicError, warn
from crosstopic.corpus.files import StrPath, open_binary, read_lines
from crosstopic.corpus.languages import normalize_language
from crosstopic.corpus.provenance.calls import call_of, files_of, made_by
from crosstopic.corpus.vectors.encoder import Encoder
from crosstopic.corpus.vectors.pretrained import Vectors

_MOST_BAD_ROWS = 100
_HEADER = re.compile(r"\s*([0-9]{1,18})[ \t]+([0-9]{1,18})\s*")
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
# word2vec's header and then control bytes, or the magic number of a fastText model.
_BINARY = re.compile(rb"[0-9]+ [0-9]+\n.*[\x00-\x08]|\xba\x16\x4f\x2f", re.DOTALL)
_FORM = "word vectors must be text, with a word and its numbers on each line"


def read_vectors(*paths: StrPath, languages: Sequence[str], max_words: int = 200_000) -> Encoder:
    """Read aligned word vectors in word2vec's text form, such as fastText's or MUSE's.

    A file may be packed, and may start with a line that counts its words and dimensions (at most
    8,192). A few bad rows are skipped with a warning; over 100, or over half, are an error.

    Parameters
    ----------
    paths
        One file for each language, all in one space. Vectors that were trained apart are not.
    languages
        The files' languages, in the same order.
    max_words
        How many words to read of each file, where the commonest usually come first.
    """
    codes = [languages] if isinstance(languages, str) else list(languages)
    codes = [normalize_language(code) for code in codes]
    if not paths or len(codes) != len(paths) or len(set(codes)) < len(codes):
        raise CrosstopicError(
            f"read_vectors needs one file for each language, but there are {len(paths)} for "
            f"{', '.join(codes) or 'no language'}"
        )
    if not isinstance(max_words, int | np.integer) or max_words < 1:
        raise CrosstopicError(f"max_words must be a whole number from 1 up, not {max_words!r}")
    tables = {lang: _read_file(path, max_words) for lang, path in zip(codes, paths, strict=True)}
    encoder = Encoder.from_vectors(tables, ", ".join(Path(path).name for path in paths))
    files = files_of("vectors", paths)
    return made_by(encoder, call_of("read_vectors", *files, languages=codes, max_words=max_words))


def _read_file(path: StrPath, max_words: int) -> tuple[list[str], Vectors]:
    with open_binary(path) as file:
        if _BINARY.match(file.read(1024)):
            raise CrosstopicError(f"{path}: is in binary form, but {_FORM}")
    numbered = read_lines(path, lone_return="\r", has_option=False)
    rows = ((number, line) for number, line in numbered if line.strip())
    promised, dimensions, lines = _shape(path, rows)
    words: list[str] = []
    numbers, faults = bytearray(), []
    for number, line in lines:
        if len(words) == max_words:
            warn(f"{path}: only its first {max_words:,} words were read; max_words sets that")
            promised = 0
            break
        try:
            word, vector = _parse(line, dimensions)
        except ValueError as error:
            faults.append(f"line {number}: {error}")
            if len(faults) > _MOST_BAD_ROWS:
                break
        else:
            words.append(word)
            numbers += vector.tobytes()
    if len(faults) > min(_MOST_BAD_ROWS, len(words)):
        raise CrosstopicError(f"{path}, {faults[0]}; {_FORM}, and too many lines are not")
    if faults:
        warn(f"{path}: skipped {len(faults)} of its rows ({'; '.join(faults[:3])})")
    if len(words) + len(faults) < promised:
        warn(f"{path}: may be cut short, with {len(words):,} of its {promised:,} words")
    return words, np.frombuffer(numbers, np.float32).reshape(len(words), dimensions)


def _shape(
    path: StrPath, lines: Iterator[tuple[int, str]]
) -> tuple[int, int, Iterator[tuple[int, str]]]:
    """Return the words that a header promises (else 0), the dimensions, and the lines of words."""
    head = list(itertools.islice(lines, 20))
    header = _HEADER.fullmatch(head[0][1]) if head else None
    head = head[1:] if header else head
    if not head:
        raise CrosstopicError(f"{path}: holds no word vectors")
    if header:
        promised, dimensions = int(header[1]), int(header[2])
    else:
        rows = [line.split(maxsplit=MAX_DIMENSIONS + 2)[1:] for _, line in head]
        sizes = [sum(bool(_NUMBER.fullmatch(cell[:100])) for cell in row) for row in rows]
        promised, dimensions = 0, max(sizes, key=sizes.count)
    if dimensions == 0:
        raise CrosstopicError(f"{path}, line {head[0][0]}: has no numbers; {_FORM}")
    if dimensions > MAX_DIMENSIONS:
        raise CrosstopicError(f"{path}: has more dimensions than the limit of {MAX_DIMENSIONS:,}")
    return promised, dimensions, itertools.chain(head, lines)


def _parse(line: str, dimensions: int) -> tuple[str, Vectors]:
    """Split a line from its end, since a word may hold blanks, or be a no-break space."""
    word, *cells = line.encode(errors="replace").rsplit(maxsplit=dimensions)
    if len(cells) < dimensions:
        raise ValueError(f"has {len(cells)} numbers, not {dimensions}")
    *earlier, last = word.rsplit(maxsplit=1)
    if earlier and _NUMBER.fullmatch(last[:100].decode(errors="replace")):
        raise ValueError(f"has more than {dimensions} numbers")
    try:
        with np.errstate(over="ignore"):
            vector = np.array(list(map(float, cells)), np.float32)
    except ValueError:
        raise ValueError("has a value that is not a number") from None
    if not np.isfinite(vector).all():
        raise ValueError("has a value that is not finite")
    return word.strip().decode(), vector
