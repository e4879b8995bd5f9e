"""Open files as people save them: packed or plain, in any encoding, with any line end."""

import bz2
import codecs
import gzip
import io
import itertools
import lzma
import os
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any, BinaryIO, TextIO

from crosstopic.corpus import charsets, limits
from crosstopic.corpus.errors import CrosstopicError, CrosstopicWarning

StrPath = str | os.PathLike[str]

_CHUNK_SIZE = 2**18
# How far to look for the first byte outside ASCII before settling on UTF-8.
_MAX_HEAD_CHUNKS = 64
_BZIP2_MAGIC = re.compile(rb"BZh[1-9](1AY&SY|\x17rE8P\x90)")
_OPTION_ADVICE = ", or use the encoding option, with a name such as 'cp1252', 'cp1251' or 'gb18030'"
_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


@contextmanager
def open_binary(path: StrPath) -> Iterator[BinaryIO]:
    """Open a file as a forward-only stream of bytes, unpacking it if its content is packed.

    Gzip, bzip2, xz and a zip archive of one file are unpacked. Failures to open or to read raise
    `CrosstopicError`.
    """
    with ExitStack() as stack:
        yield io.BufferedReader(_ChunkStream(_byte_chunks(path, stack)), _CHUNK_SIZE)


@contextmanager
def open_text(
    path: StrPath, encoding: str | None = None, *, limit_lines: bool = True, has_option: bool = True
) -> Iterator[TextIO]:
    """Open a file as a forward-only stream of text in which every line ends with a line feed.

    Parameters
    ----------
    path
        A plain or packed file, as for `open_binary`.
    encoding
        Detected if not given. A byte order mark overrides it.
    limit_lines
        Whether to refuse overlong lines. Turn it off for formats in which lines mean nothing.
    has_option
        Whether the user could have named the encoding, so that messages may advise it.
    """
    with ExitStack() as stack:
        chunks = _text_chunks(path, _byte_chunks(path, stack), encoding, has_option=has_option)
        if limit_lines:
            chunks = _limit_lines(path, chunks)
        stream = _ChunkStream(chunk.encode("utf-8", errors="replace") for chunk in chunks)
        yield io.TextIOWrapper(io.BufferedReader(stream, _CHUNK_SIZE), "utf-8", newline="\n")


def read_lines(
    path: StrPath, encoding: str | None = None, *, lone_return: str = "\n"
) -> Iterator[tuple[int, str]]:
    """Yield each line's number, from 1, and its text without the line end. Blank lines count.

    A carriage return with no line feed after it becomes ``lone_return``: by default, a line end.
    """
    with ExitStack() as stack:
        number, unfinished = 1, list[str]()
        chunks = _text_chunks(path, _byte_chunks(path, stack), encoding, lone_return)
        for chunk in _limit_lines(path, chunks):
            *lines, rest = chunk.split("\n")
            if lines:
                lines[0] = "".join([*unfinished, lines[0]])
                unfinished.clear()
                yield from enumerate(lines, number)
                number += len(lines)
            unfinished.append(rest)
        if last := "".join(unfinished):
            yield number, last


def check_expansion(path: StrPath, packed_size: int, unpacked_size: int) -> None:
    """Refuse a file that unpacks to more than the limits allow."""
    allowed = max(limits.EXPANSION_ALLOWANCE, limits.MAX_EXPANSION * packed_size)
    allowed = min(allowed, limits.MAX_DECOMPRESSED_SIZE)
    if unpacked_size > allowed:
        raise CrosstopicError(
            f"{path}: unpacks to more than {allowed:,} bytes, past the limit on expansion; "
            "if it is genuine, unpack it first"
        )


class _ChunkStream(io.RawIOBase):
    """A readable stream over an iterator of byte strings."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._pending = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._pending:
            self._pending = memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(self._pending))
        buffer[:size] = self._pending[:size]
        self._pending = self._pending[size:]
        return size


@contextmanager
def _explained(path: StrPath) -> Iterator[None]:
    """Turn the failures of the file system and of the unpackers into one-line errors."""
    try:
        yield
    except FileNotFoundError:
        raise CrosstopicError(f"{path}: no such file") from None
    except IsADirectoryError:
        raise CrosstopicError(f"{path}: is a folder, not a file") from None
    except (OSError, *_DAMAGE) as error:
        if isinstance(error, OSError) and error.strerror:
            raise CrosstopicError(f"{path}: cannot be read ({error.strerror})") from error
        raise CrosstopicError(f"{path}: is damaged or cut short ({error})") from error


def _byte_chunks(path: StrPath, stack: ExitStack) -> Iterator[bytes]:
    """Open the file now, so that a missing one fails at once, and read it later."""
    with _explained(path):
        file = stack.enter_context(Path(path).open("rb"))  # noqa: SIM115
        stream = stack.enter_context(_unpacked(path, file))
    return _read_chunks(path, stream, file)


def _read_chunks(path: StrPath, stream: IO[bytes], file: IO[bytes]) -> Iterator[bytes]:
    total = 0
    while True:
        with _explained(path):
            chunk = stream.read(_CHUNK_SIZE)
        if not chunk:
            return
        total += len(chunk)
        if stream is not file:
            # A pipe cannot tell how much was read, so only the absolute limit applies to it.
            check_expansion(path, file.tell() if file.seekable() else total, total)
        yield chunk


def _unpacked(path: StrPath, file: io.BufferedReader) -> Any:
    magic = file.peek(10)
    if magic.startswith(b"\x1f\x8b"):
        return gzip.GzipFile(fileobj=file)
    if _BZIP2_MAGIC.match(magic):
        return bz2.BZ2File(file)
    if magic.startswith(b"\xfd7zXZ\0"):
        return lzma.LZMAFile(file)
    if magic.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _only_member(path, file)
    if magic.startswith((b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf\x27\x1c", b"Rar!\x1a\x07")):
        raise CrosstopicError(f"{path}: is packed with zstd, 7-Zip or RAR; unpack it first")
    return file


def _only_member(path: StrPath, file: BinaryIO) -> IO[bytes]:
    try:
        archive = zipfile.ZipFile(file)
        members = [
            member
            for member in archive.infolist()
            # The Finder adds hidden files of its own to an archive.
            if not member.filename.endswith("/")
            and not PurePosixPath(member.filename).name.startswith(".")
        ]
        if len(members) == 1:
            return archive.open(members[0])
    except (RuntimeError, ValueError) as error:
        raise CrosstopicError(
            f"{path}: is a zip archive that is damaged, encrypted or packed in an unusual way"
        ) from error
    raise CrosstopicError(f"{path}: is a zip archive of {len(members)} files; unpack it first")


def _text_chunks(
    path: StrPath,
    chunks: Iterator[bytes],
    encoding: str | None,
    lone_return: str = "\n",
    *,
    has_option: bool = True,
) -> Iterator[str]:
    remedy = "save it as UTF-8" + (_OPTION_ADVICE if has_option else "")
    head = _head(chunks) if encoding is None else next(chunks, b"")
    encoding = _choose_encoding(path, head, encoding, remedy)
    decoder = codecs.getincrementaldecoder(encoding)()
    # This holds a chunk's last carriage return back until it knows what follows.
    line_ends = io.IncrementalNewlineDecoder(None, translate=False)
    line = 1
    for chunk in itertools.chain([head], chunks, [b""]):
        try:
            text = line_ends.decode(decoder.decode(chunk, not chunk), not chunk)
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                before = error.object[: error.start].decode(encoding, errors="replace")
                line += len(re.findall(r"\r\n?|\n", line_ends.decode(before, True)))
            raise CrosstopicError(
                f"{path}, line {line}: is not valid {encoding}; if it is not damaged, {remedy}"
            ) from None
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", lone_return)
        if "\0" in text:
            line += text.count("\n", 0, text.index("\0"))
            raise CrosstopicError(
                f"{path}, line {line}: holds a zero byte, so it is not text in the encoding "
                f"{encoding}"
            )
        line += text.count("\n")
        # Files joined end to end carry byte order marks in their middle too.
        yield text.replace("\ufeff", "")


def _head(chunks: Iterator[bytes]) -> bytes:
    """Read far enough to see some bytes outside ASCII, which tell encodings apart."""
    parts = []
    for chunk in itertools.islice(chunks, _MAX_HEAD_CHUNKS):
        parts.append(chunk)
        if not chunk.isascii():
            parts.append(next(chunks, b""))
            break
    return b"".join(parts)


def _choose_encoding(path: StrPath, head: bytes, given: str | None, remedy: str) -> str:
    if given is not None:
        try:
            "a".encode(given)
        except (LookupError, TypeError, ValueError):
            raise CrosstopicError(f"{path}: unknown encoding {given!r}") from None
    if head[257:263] in (b"ustar\0", b"ustar ") and b"\0" in head[:257]:
        raise CrosstopicError(f"{path}: is a tar archive; unpack it first")
    if certain := charsets.marked_encoding(head) or given or charsets.unicode_encoding(head):
        return certain
    if b"\0" in head:
        raise CrosstopicError(f"{path}: is not a text file in any encoding that can be detected")
    if guess := charsets.legacy_encoding(head):
        warnings.warn(
            f"{path}: is not UTF-8, and was read as {guess}; if that is wrong, {remedy}",
            CrosstopicWarning,
            stacklevel=2,
        )
        return guess
    raise CrosstopicError(
        f"{path}: is not UTF-8, and its encoding cannot be told for sure; {remedy}"
    )


def _limit_lines(path: StrPath, chunks: Iterable[str]) -> Iterator[str]:
    """Refuse an overlong line. Chunks are shorter than the limit, so it must span several."""
    line, length = 1, 0
    for chunk in chunks:
        first_end = chunk.find("\n")
        length += len(chunk) if first_end < 0 else first_end
        if length > limits.MAX_LINE_LENGTH:
            raise CrosstopicError(
                f"{path}, line {line}: is longer than the limit of "
                f"{limits.MAX_LINE_LENGTH:,} characters"
            )
        if first_end >= 0:
            line += chunk.count("\n")
            length = len(chunk) - chunk.rfind("\n") - 1
        yield chunk
