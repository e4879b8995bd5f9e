"""Open files as people save them: packed or plain, in any encoding, with any line end."""

import bz2
import codecs
import gzip
import io
import itertools
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, BinaryIO, TextIO

import chardet

from crosstopic.corpus import limits
from crosstopic.corpus.errors import CrosstopicError, collected_warnings, warn
from crosstopic.corpus.reserving import check_not_reserved

StrPath = str | os.PathLike[str]

_CHUNK_SIZE = 2**18
# How far to look for the first byte outside ASCII before settling on UTF-8.
_MAX_HEAD_CHUNKS = 64
_BZIP2_MAGIC = re.compile(rb"BZh[1-9](1AY&SY|\x17rE8P\x90)")
_SAVED_FIT = re.compile(rb"PK\x03\x04.{26}manifest\.json", re.DOTALL)
_OPTION_ADVICE = (
    ", or name its encoding, such as cp1252, with --encoding (--lexicon-encoding for a lexicon, "
    "encoding= in Python)"
)
_MARKED_ENCODINGS = ("utf-8-sig", "utf-16", "utf-32")
# With all that chardet knows, rare encodings win too many short files.
_ENCODINGS = (
    *_MARKED_ENCODINGS, "utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be",
    "cp1252", "latin-1", "mac_roman", "cp850", "cp1250", "iso8859-2", "cp1254",
    "cp1251", "koi8-r", "cp866", "mac_cyrillic", "cp1253", "cp1255", "cp1256", "iso8859-6",
    "gb18030", "cp950", "cp932", "euc-jp", "cp949",
)  # fmt: skip
_NOT_PLAIN_ASCII = re.compile(rb"[\0\x80-\xff]")
_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def checked_paths(paths: Sequence[Any], content: str) -> list[Path]:
    """Return the paths that a reader was given, one by one or as a list, with ``~`` expanded."""
    if len(paths) == 1 and isinstance(paths[0], list | tuple):
        paths = paths[0]
    if not paths:
        raise CrosstopicError(f"no file of {content} was given; give one or more paths")
    for path in paths:
        if not isinstance(path, str | os.PathLike) or not str(path) or "\0" in str(path):
            shown = " ".join(repr(path).split())
            raise CrosstopicError(f"{shown:.60} is not the path of a file; give one or more paths")
    return [Path(os.path.expanduser(path)) for path in paths]  # noqa: PTH111 (Path's can raise)


@contextmanager
def open_binary(path: StrPath) -> Iterator[BinaryIO]:
    """Open a file as a forward-only stream of bytes, unpacking it if its content is packed.

    Gzip, bzip2, xz and a zip archive of one file are unpacked. Failures to open or to read raise
    `CrosstopicError`.
    """
    check_not_reserved(path)
    with ExitStack() as stack:
        with _explained(path):
            file = stack.enter_context(Path(path).open("rb"))
            stream = stack.enter_context(_unpacked(path, file))
        yield io.BufferedReader(_ChunkStream(_read_chunks(path, stream, file)), _CHUNK_SIZE)


@contextmanager
def open_text(
    path: StrPath, encoding: str | None = None, *, lone_return: str = "\n", has_option: bool = True
) -> Iterator[TextIO]:
    """Open a file as a forward-only stream of text in which every line ends with a line feed.

    Parameters
    ----------
    path
        A plain or packed file, as for `open_binary`.
    encoding
        Detected if not given. A byte order mark overrides it.
    lone_return
        What a carriage return with no line feed after it becomes: by default, a line end.
    has_option
        Whether the user could have named the encoding, so that messages may advise it.
    """
    remedy = "save it as UTF-8" + (_OPTION_ADVICE if has_option else "")
    with open_binary(path) as file:
        chunks = _text_chunks(path, file, encoding, lone_return, remedy)
        stream = _ChunkStream(chunk.encode("utf-8", errors="replace") for chunk in chunks)
        yield io.TextIOWrapper(io.BufferedReader(stream, _CHUNK_SIZE), "utf-8", newline="\n")


def read_lines(
    path: StrPath, encoding: str | None = None, **options: Any
) -> Iterator[tuple[int, str]]:
    """Yield each line's number, from 1, and its text without the line end. Blank lines count.

    The options are those of `open_text`.
    """
    with open_text(path, encoding, **options) as file:
        for number, line in enumerate(iter(partial(next_line, file), ""), 1):
            yield number, checked_line(path, number, line)


def read_head(path: StrPath, encoding: str | None, size: int, **options: Any) -> str:
    """Return the first characters of a file, from which to tell its format."""
    # The reader of that format will warn about a guessed encoding.
    with collected_warnings(), open_text(path, encoding, **options) as file:
        return file.read(size)


def next_line(file: TextIO) -> str:
    """Read a line, or just enough of an overlong one for `checked_line` to refuse it."""
    return file.readline(limits.MAX_LINE_LENGTH + 1)


def checked_line(path: StrPath, number: int, line: str) -> str:
    """Return a line without its end, unless it is past the limit."""
    line = line.removesuffix("\n")
    if len(line) > limits.MAX_LINE_LENGTH:
        raise CrosstopicError(
            f"{path}, line {number}: is longer than the limit of "
            f"{limits.MAX_LINE_LENGTH:,} characters"
        )
    return line


def allowed_size(packed_size: int) -> int:
    """Return how many bytes a file of some size may turn into."""
    allowed = max(limits.EXPANSION_ALLOWANCE, limits.MAX_EXPANSION * packed_size)
    return min(allowed, limits.MAX_DECOMPRESSED_SIZE)


def check_expansion(
    path: object, packed_size: int, unpacked_size: float, remedy: str = "unpack it first"
) -> None:
    """Refuse a file that unpacks to more than the limits allow."""
    if unpacked_size > (allowed := allowed_size(packed_size)):
        raise CrosstopicError(
            f"{path}: unpacks to more than {allowed:,} bytes, past the limit on expansion; "
            f"if it is genuine, {remedy}"
        )


def check_archive(path: StrPath, archive: zipfile.ZipFile, remedy: str) -> None:
    """Refuse a zip archive by the sizes that it states, before anything is unpacked."""
    size = sum(member.file_size for member in archive.infolist())
    check_expansion(path, Path(path).stat().st_size, size, remedy)


def is_saved_fit(path: Path) -> bool:
    """Tell a saved fit by its start, which is a zip archive's entry for the manifest."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return _SAVED_FIT.match(file.read(64)) is not None
    return False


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


def _read_chunks(path: StrPath, stream: IO[bytes], file: IO[bytes]) -> Iterator[bytes]:
    total = 0
    while True:
        with _explained(path):
            chunk = stream.read(_CHUNK_SIZE)
        if not chunk:
            return
        if stream is not file:
            total += len(chunk) + limits.RECORD_SIZE * sum(map(chunk.count, b"\n[{"))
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
            check_archive(path, archive, "unpack it first")
            return archive.open(members[0])
    except CrosstopicError:
        raise
    except (RuntimeError, ValueError) as error:
        raise CrosstopicError(
            f"{path}: is a zip archive that is damaged, encrypted or packed in an unusual way"
        ) from error
    raise CrosstopicError(f"{path}: is a zip archive of {len(members)} files; unpack it first")


def _text_chunks(
    path: StrPath, file: BinaryIO, encoding: str | None, lone_return: str, remedy: str
) -> Iterator[str]:
    chunks = iter(partial(file.read, _CHUNK_SIZE), b"")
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
            raise _invalid(path, line, encoding, remedy) from None
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", lone_return)
        if "\0" in text:
            line += text.count("\n", 0, text.index("\0"))
            raise CrosstopicError(
                f"{path}, line {line}: holds a zero byte, so it is not text in the encoding "
                f"{encoding}; {remedy}"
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
    found = chardet.detect(
        _sample(head),
        include_encodings=_ENCODINGS,
        prefer_superset=True,
        compat_names=False,
        no_match_encoding=None,
    )["encoding"]
    if given is not None and found not in _MARKED_ENCODINGS:
        return given
    if found is None or not found.startswith("utf"):
        _refuse_damaged_utf8(path, head, remedy)
        if found is None:
            raise CrosstopicError(f"{path}: is not a text file in a known encoding; {remedy}")
        message = f"{path}: is not UTF-8, and was read as {found}; if that is wrong, {remedy}"
        warn(message, stacklevel=2)
    return found


def _sample(head: bytes) -> bytes:
    """Skip the plain ASCII at the start, which says nothing and would use up chardet's window."""
    first = _NOT_PLAIN_ASCII.search(head, max(0, len(head) - 2 * _CHUNK_SIZE))
    # A multiple of four keeps the characters of UTF-16 and UTF-32 whole.
    return head[max(0, first.start() - 100) // 4 * 4 :] if first else b""


def _refuse_damaged_utf8(path: StrPath, head: bytes, remedy: str) -> None:
    """Refuse a few bad bytes among good characters: any other encoding would garble them all."""
    text = head.decode("utf-8", errors="replace")
    num_outside_ascii = len(text) - len(text.encode("ascii", errors="ignore"))
    if 0 < 2 * text.count("\ufffd") <= num_outside_ascii and b"\0" not in head:
        line = len(head[: len(text.partition("\ufffd")[0].encode()) + 1].splitlines())
        raise _invalid(path, line, "utf-8", remedy)


def _invalid(path: StrPath, line: int, encoding: str, remedy: str) -> CrosstopicError:
    return CrosstopicError(
        f"{path}, line {line}: is not valid {encoding}; if it is not damaged, {remedy}"
    )
