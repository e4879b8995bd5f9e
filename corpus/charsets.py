"""Tell a file's encoding from its bytes, and decline where a guess would not be safe."""

import codecs
import re

# UTF-32 comes first, since its little-endian mark begins with UTF-16's.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
_WESTERN_ALPHABETS = [set("äöüßé"), set("áéíóúüñ"), set("àâçéèêëîïôùûüœ"), set("áàâãçéêíóôõú")]


def marked_encoding(head: bytes) -> str | None:
    """Return the encoding that a byte order mark declares, if there is one."""
    return next((name for mark, name in _BYTE_ORDER_MARKS.items() if head.startswith(mark)), None)


def unicode_encoding(head: bytes) -> str | None:
    """Recognise UTF-8, UTF-16 or UTF-32 without a byte order mark."""
    start = head[:65536]
    if b"\0" in start:
        for name in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be"):
            text = _decode(start, name)
            if text and "\0" not in text and sum(map(str.isascii, text)) > len(text) / 50:
                return name
    # A few bad bytes among good characters are a damaged UTF-8 file, not another encoding.
    text = head.decode("utf-8", errors="replace")
    num_bad = text.count("\ufffd")
    num_good = len(text) - len(text.encode("ascii", errors="ignore")) - num_bad
    return "utf-8" if num_good >= num_bad else None


def legacy_encoding(head: bytes) -> str | None:
    """Return the one older encoding in which the bytes read as language, if there is one."""
    text = _decode(head, "cp1252")
    if text is None:
        return None
    words = re.findall(r"\w*[^\W\x00-\x7f]\w*", text.lower())
    letters = [{letter for letter in word if not letter.isascii()} for word in words]
    num_western = sum(any(used <= known for known in _WESTERN_ALPHABETS) for used in letters)
    return "cp1252" if num_western >= 0.95 * len(words) else None


def _decode(head: bytes, encoding: str) -> str | None:
    try:
        return codecs.getincrementaldecoder(encoding)().decode(head)
    except UnicodeError:
        return None
