import bz2
import codecs
import gzip
import io
import lzma
import tarfile
import warnings
import zipfile

import pytest
import xopen
from hypothesis import given, settings
from hypothesis import strategies as st

from crosstopic.corpus import CrosstopicError, CrosstopicWarning, files, limits
from crosstopic.corpus.files import open_binary, open_text, read_lines

TEXT = "Straße 中国\n\nöl தமிழ்\n"
LINES = [(1, "Straße 中国"), (2, ""), (3, "öl தமிழ்")]

GERMAN = "Die Fähre fährt über den Fluss.\nEs ist schön, daß wir Käse für später haben."
RUSSIAN = "Это было очень давно, когда мы жили у реки.\nЯ не знаю, что она делает для меня."
ARABIC = "ذهب الولد إلى المدرسة في الصباح مع أخيه.\nهذا هو الكتاب الذي كان على الطاولة."
CHINESE = "我们今天去河边，因为天气很好。\n但是他们没有时间，所以这个问题可以明天再说。"
POLISH = "Może już wiesz, że był tu także mój brat.\nOna się śmieje, ponieważ też coś widzi."


def zipped(data, names=("a.txt",)):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, data)
    return buffer.getvalue()


PACKERS = [gzip.compress, bz2.compress, lzma.compress, xopen.zstd.compress, zipped]


@pytest.mark.parametrize("pack", [bytes, *PACKERS])
def test_packing_is_told_by_content(save, pack):
    path = save("misnamed.xz", pack(TEXT.encode()))
    with open_binary(path) as binary, open_text(path) as text:
        assert binary.read() == TEXT.encode()
        assert text.read() == TEXT
    assert list(read_lines(path)) == LINES


@pytest.mark.parametrize("pack", PACKERS)
def test_a_packed_file_that_is_cut_short_is_an_error(save, pack):
    with pytest.raises(CrosstopicError, match=r"file: .*damaged"):
        list(read_lines(save("file", pack(TEXT.encode() * 50)[:-12])))


def test_a_zip_holds_one_file_besides_the_finders_own(save):
    assert list(read_lines(save("file", zipped(TEXT, ["a.txt", "__MACOSX/._a.txt"])))) == LINES
    with pytest.raises(CrosstopicError, match="2 files; unpack"):
        list(read_lines(save("file", zipped(TEXT, ["a.txt", "b.txt"]))))


def test_a_tar_archive_is_named_as_such(save, tmp_path):
    with tarfile.open(tmp_path / "a.tgz", "w:gz") as archive:
        archive.add(save("file", b"text"), "a.txt")
    with pytest.raises(CrosstopicError, match="tar archive"):
        list(read_lines(tmp_path / "a.tgz"))


def test_missing_files_and_folders_fail_on_opening(tmp_path):
    with pytest.raises(CrosstopicError, match="gone: no such file"), open_text(tmp_path / "gone"):
        pass
    with pytest.raises(CrosstopicError, match="is a folder"), open_binary(tmp_path):
        pass


def test_the_callers_own_errors_pass_through(save):
    with pytest.raises(FileNotFoundError), open_text(save("file", b"a")):
        raise FileNotFoundError


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_unicode_encodings_need_no_option(save, encoding, mark):
    assert list(read_lines(save("file", (mark + TEXT).encode(encoding)))) == LINES


def test_a_byte_order_mark_overrides_the_option(save):
    assert list(read_lines(save("file", codecs.BOM_UTF8 + TEXT.encode()), "cp1252")) == LINES


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (GERMAN, "cp1252"),
        (GERMAN, "mac_roman"),
        (GERMAN, "cp850"),
        ("It’s a “café” – costs 5 €", "cp1252"),
        ("Käse", "cp1252"),
        ("café", "cp1252"),
        ("хлеб", "cp1251"),
        ("面包", "gbk"),
        (RUSSIAN, "cp1251"),
        (RUSSIAN, "cp866"),
        (RUSSIAN, "koi8-r"),
        (RUSSIAN, "mac_cyrillic"),
        (ARABIC, "cp1256"),
        (ARABIC, "iso8859-6"),
        (CHINESE, "gb18030"),
        (POLISH, "cp1250"),
        (POLISH, "iso8859-2"),
    ],
    ids=lambda value: value[:12],
)
def test_older_encodings_are_detected_with_a_warning(save, text, encoding):
    with (
        pytest.warns(CrosstopicWarning, match="is not UTF-8, and was read as .* --encoding"),
        open_text(save("file", text.encode(encoding))) as file,
    ):
        assert file.read() == text


@pytest.mark.parametrize("num_plain", [5000, 3_000_000])
@pytest.mark.parametrize(("text", "encoding"), [("Käse", "cp1252"), (RUSSIAN[:43], "cp1251")])
def test_an_older_encoding_may_show_late_in_the_file(save, num_plain, text, encoding):
    path = save("file", b"plain\n" * num_plain + text.encode(encoding))
    with pytest.warns(CrosstopicWarning, match=encoding), open_text(path) as file:
        assert file.read().endswith(f"plain\n{text}")


@pytest.mark.parametrize("text", ["a,b\x1a", "%PDF- is a mark", "<meta charset=latin-1> Käse"])
def test_utf8_is_read_whatever_it_looks_like(save, text):
    assert list(read_lines(save("file", text.encode()))) == [(1, text)]


def test_the_option_settles_a_file_too_short_to_tell(save):
    assert list(read_lines(save("file", "łąka".encode("cp1250")), "cp1250")) == [(1, "łąka")]


@pytest.mark.parametrize(
    ("data", "encoding", "message"),
    [
        (TEXT.encode() + b"a\xffb\n", None, "line 4: is not valid utf-8.* --encoding"),
        (bytes(range(256)), None, "not a text file.* --encoding"),
        (GERMAN.encode("cp1252"), "utf-8", "line 1: is not valid utf-8.* --encoding"),
        (TEXT.encode()[:-2], None, "line 3: is not valid utf-8"),
        (b"one line\nand a\0 second\n", None, "line 2: holds a zero byte.* --encoding"),
        (b"a", "klingon", "unknown encoding 'klingon'"),
        (b"a", "base64", "unknown encoding"),
    ],
)
def test_damaged_text_is_an_error_and_never_a_guess(save, data, encoding, message):
    warnings.filterwarnings("ignore", ".*is not UTF-8")
    with pytest.raises(CrosstopicError, match=message):
        list(read_lines(save("file", data), encoding))


@settings(max_examples=60)
@given(
    lines=st.lists(st.text("aä中😀 \t\x0c\u2028\x85", min_size=1)),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-16"]),
    chunk_size=st.integers(4, 9),
)
def test_lines_survive_any_line_end_and_chunking(
    tmp_path_factory, lines, end, encoding, chunk_size
):
    path = tmp_path_factory.getbasetemp() / "lines"
    path.write_bytes("".join(line + end for line in lines).encode(encoding))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "_CHUNK_SIZE", chunk_size)
        assert list(read_lines(path, encoding)) == list(enumerate(lines, 1))


def test_an_overlong_line_is_refused(save, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LINE_LENGTH", 2**20)
    path = save("file", b"short\n" + b"a" * (2**20 + 1))
    with pytest.raises(CrosstopicError, match="line 2: is longer than the limit"):
        list(read_lines(path, "utf-8"))
    with open_text(path) as file:
        assert len(file.read()) == 2**20 + 7


@pytest.mark.parametrize("limit", ["EXPANSION_ALLOWANCE", "MAX_DECOMPRESSED_SIZE"])
def test_a_file_that_unpacks_too_far_is_refused(save, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 2**20)
    with (
        pytest.raises(CrosstopicError, match="unpacks to more than 1,048,576 bytes"),
        open_binary(save("file", gzip.compress(b"a" * 2**21))) as file,
    ):
        file.read()
