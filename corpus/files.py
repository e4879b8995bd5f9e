"""Input files as people save them: packed or plain, in any encoding, with any line end."""

import codecs
import io
import itertools
import os
import re
import zipfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from pathlib import Path, PurePath, PurePosixPath
from typing import IO, Any, BinaryIO, TextIO

from crosstopic.corpus import limits
from crosstopic.corpus.errors import CrosstopicError, cause_of, collected_warnings, warn
from crosstopic.corpus.limits import check_archive, check_expansion

StrPath = str | os.PathLike[str]

PACKING_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zip")
#: The files that this thread's results will replace.
RESERVED: ContextVar[tuple[Path, ...]] = ContextVar("reserved", default=())

_WATCHERS: ContextVar[tuple[dict[Path, None], ...]] = ContextVar("watchers", default=())
_CHUNK_SIZE = 2**18
_SAVED_FIT = re.compile(rb"PK\x03\x04.{26}manifest\.json", re.DOTALL)
_OPTION_ADVICE = (
    ", or name its encoding, such as cp1252, with --encoding (--lexicon-encoding for a lexicon, "
    "encoding= in Python)"
)
_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
# With all that chardet knows, rare encodings win too many short files.
_ENCODINGS = (
    "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be",
    "cp1252", "latin-1", "mac_roman", "cp850", "cp1250", "iso8859-2", "cp1254",
    "cp1251", "koi8-r", "cp866", "mac_cyrillic", "cp1253", "cp1255", "cp1256", "iso8859-6",
    "gb18030", "cp950", "cp932", "euc-jp", "cp949",
)  # fmt: skip
# Well-known formats that are not read, by their suffixes.
_ELSEWHERE = {
    "pdf": "a PDF document; convert it to text with pdftotext",
    "doc wpd pages": "a word processor's document; save it as .docx or as plain text",
    "rtf odt epub html htm tex": "a formatted document; convert it with pandoc -t plain",
    "ppt pptx odp key": "a presentation; save its outline as plain text",
    "numbers ods xlsb dbf": "another program's spreadsheet; save it as .xlsx or as CSV",
    "png jpg jpeg tif tiff": "a picture; recognise its text with tesseract",
    "qs fst": "a file of an R package; load it there, and write it with saveRDS",
    "mat npy arff": "a file of MATLAB, NumPy or Weka; load it there, and save it as CSV",
    "yaml yml": "YAML; load it with PyYAML, and save it as JSON",
    "ris bib nbib enw": "a bibliography; import it into Zotero, and export it as CSV",
    "warc wet": "a web archive; read it with warcio, and save its texts as JSON Lines",
    "po": "a catalogue of gettext; convert it with po2tmx",
    "vrt": "a corpus with a word on each line; convert it to CoNLL-U",
    "arrow feather orc": "a table for Arrow; read it with pyarrow, and save it as Parquet",
    "avro": "an Avro file; read it with fastavro, and save it as JSON Lines",
    "pkl pickle h5 hdf5 spacy": "a file of Python's; load it there, and give Corpus the DataFrame",
    "db sqlite sqlite3 duckdb mdb accdb": "a database; export a table as CSV",
    "eml mbox msg pst": "e-mail; save each message as plain text, or a table of them as CSV",
    "srt vtt": "a file of subtitles; save its words as plain text",
    "xml tei xlf xliff": "XML other than TMX; make a table of it with pandas.read_xml",
}
_ADVICE = {f".{each}": advice for names, advice in _ELSEWHERE.items() for each in names.split()}
_NOT_PLAIN_ASCII = re.compile(rb"[\0\x80-\xff]")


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
def files_read() -> Iterator[Collection[Path]]:
    """Yield a collection that takes each file that this thread's readers open."""
    opened: dict[Path, None] = {}
    token = _WATCHERS.set((*_WATCHERS.get(), opened))
    try:
        yield opened
    finally:
        _WATCHERS.reset(token)


def check_not_reserved(path: StrPath) -> None:
    """Refuse to read what the result will replace, and tell `files_read` of the rest.

    Only the readers know all inputs: a folder's files, or the vocabulary beside a matrix.
    """
    for opened in _WATCHERS.get():
        opened[Path(path)] = None
    for target in RESERVED.get():
        with suppress(OSError):
            if target.samefile(path):
                raise CrosstopicError(f"{path}: this is also an input, so it is never replaced")


def is_saved_fit(path: Path) -> bool:
    """Tell a saved fit by its start, which is a zip archive's entry for the manifest."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return _SAVED_FIT.match(file.read(64)) is not None
    return False


def unpacked_name(path: PurePath) -> PurePath:
    """Return the path without a suffix of compression."""
    return path.with_name(path.stem) if path.suffix.lower() in PACKING_SUFFIXES else path


def suffix_of(path: PurePath) -> str:
    """Return the suffix that tells a file's format, in lower case: ``.csv`` for ``a.CSV.gz``."""
    return unpacked_name(path).suffix.lower()


def advice_for(path: PurePath) -> str | None:
    """Name a well-known format that is not read, and say how to convert it."""
    return _ADVICE.get(suffix_of(path))


@contextmanager
def open_binary(path: StrPath) -> Iterator[BinaryIO]:
    """Open a file as a forward-only stream of bytes, unpacking it if its content is packed.

    Gzip, bzip2, xz, zstd and a zip archive of one file are unpacked. Failures to open or to read
    raise `CrosstopicError`.
    """
    check_not_reserved(path)
    with ExitStack() as stack:
        with _explained(path):
            descriptor = stack.enter_context(Path(path).open("rb", buffering=0)).fileno()
            # Without its name, since xopen would trust a suffix over the content.
            file = stack.enter_context(os.fdopen(descriptor, "rb", closefd=False))
            stream = stack.enter_context(_unpacked(path, file))
        yield _stream_of(_byte_chunks(path, stream, file))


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
        stream = _stream_of(chunk.encode("utf-8", errors="replace") for chunk in chunks)
        yield io.TextIOWrapper(stream, "utf-8", newline="\n")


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


def _stream_of(chunks: Iterator[bytes]) -> io.BufferedReader:
    return io.BufferedReader(_ChunkStream(chunks), _CHUNK_SIZE)


@contextmanager
def _explained(path: StrPath) -> Iterator[None]:
    """Turn the failures of the file system and of the unpackers into one-line errors."""
    try:
        yield
    except CrosstopicError:
        raise
    except FileNotFoundError:
        raise CrosstopicError(f"{path}: no such file") from None
    except IsADirectoryError:
        raise CrosstopicError(f"{path}: is a folder, not a file") from None
    except Exception as error:  # Each unpacker has errors of its own.
        if isinstance(error, OSError) and error.strerror:
            raise CrosstopicError(f"{path}: cannot be read ({error.strerror})") from error
        raise CrosstopicError(f"{path}: is damaged or cut short ({cause_of(error)})") from error


def _unpacked(path: StrPath, file: io.BufferedReader) -> IO[bytes]:
    from xopen import xopen

    magic = file.peek(6)
    if magic.startswith((b"7z\xbc\xaf\x27\x1c", b"Rar!\x1a\x07")):
        raise CrosstopicError(f"{path}: is packed with 7-Zip or RAR; unpack it first")
    if magic.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _only_member(path, zipfile.ZipFile(file))
    return xopen(file, "rb", threads=0)


def _only_member(path: StrPath, archive: zipfile.ZipFile) -> IO[bytes]:
    # The Finder adds hidden files of its own to an archive.
    members = [
        member
        for member in archive.infolist()
        if not member.is_dir() and not PurePosixPath(member.filename).name.startswith(".")
    ]
    if len(members) != 1:
        raise CrosstopicError(f"{path}: is a zip archive of {len(members)} files; unpack it first")
    check_archive(path, archive, "unpack it first")
    try:
        return archive.open(members[0])
    except RuntimeError as error:
        raise CrosstopicError(
            f"{path}: is a zip archive that is encrypted or packed in an unusual way"
        ) from error


def _byte_chunks(path: StrPath, stream: IO[bytes], file: IO[bytes]) -> Iterator[bytes]:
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


def _text_chunks(
    path: StrPath, file: BinaryIO, encoding: str | None, lone_return: str, remedy: str
) -> Iterator[str]:
    decoder, line = None, 1
    # This holds a chunk's last carriage return back until it knows what follows.
    line_ends = io.IncrementalNewlineDecoder(None, translate=False)
    for chunk in itertools.chain(iter(partial(file.read, _CHUNK_SIZE), b""), [b""]):
        # Plain ASCII says nothing of the encoding, so the choice waits for other bytes.
        if decoder is None and (encoding is not None or not chunk.isascii() or b"\0" in chunk):
            chunk += file.read(_CHUNK_SIZE)
            encoding = _encoding_of(path, chunk, encoding, remedy)
            decoder = codecs.getincrementaldecoder(encoding)()
        try:
            text = decoder.decode(chunk, not chunk) if decoder else chunk.decode("ascii")
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                before = error.object[: error.start].decode(str(encoding), errors="replace")
                line += len(re.findall(r"\r\n?|\n", line_ends.decode(before, True)))
            raise CrosstopicError(
                f"{path}, line {line}: is not valid {encoding}; if it is not damaged, {remedy}"
            ) from None
        text = line_ends.decode(text, not chunk)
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


def _encoding_of(path: StrPath, head: bytes, given: str | None, remedy: str) -> str:
    """Return the given encoding, or else UTF-8 if that fits, or else the one that chardet finds."""
    if given is not None:
        try:
            "a".encode(given)
        except (LookupError, TypeError, ValueError):
            raise CrosstopicError(f"{path}: unknown encoding {given!r}") from None
    if head[257:263] in (b"ustar\0", b"ustar ") and b"\0" in head[:257]:
        raise CrosstopicError(f"{path}: is a tar archive; unpack it first")
    if given is not None and not head.startswith(_BYTE_ORDER_MARKS):
        return given
    if _is_mostly_utf8(head):
        return "utf-8"

    import chardet

    # A long stretch of ASCII would outweigh the rest. A multiple of four keeps UTF-32 whole.
    first = _NOT_PLAIN_ASCII.search(head)
    found = chardet.detect(
        head[max(0, first.start() - 100) // 4 * 4 :] if first else head,
        include_encodings=_ENCODINGS,
        prefer_superset=True,
        compat_names=False,
        no_match_encoding=None,
    )["encoding"]
    if found is None:
        raise CrosstopicError(f"{path}: is not a text file in a known encoding; {remedy}")
    if not found.startswith("utf"):
        warn(f"{path}: is not UTF-8, and was read as {found}; if that is wrong, {remedy}")
    return found


def _is_mostly_utf8(head: bytes) -> bool:
    """Allow for a few bad bytes, for which chardet would garble all the good characters."""
    text = head.decode("utf-8", errors="replace")
    num_outside_ascii = len(text) - len(text.encode("ascii", errors="ignore"))
    return 2 * text.count("\ufffd") <= num_outside_ascii and b"\0" not in head
