"""Tell a file's encoding from its bytes, and decline where a guess would not be safe."""

import codecs
import itertools
import re
import unicodedata
from collections import Counter

# UTF-32 comes first, since its little-endian mark begins with UTF-16's.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
_SAMPLE_SIZE = 2**15

# The usual one first. The rare ones must show more accented words before they are believed.
_WESTERN_ENCODINGS = {"cp1252": 1, "mac_roman": 4, "cp850": 4}
# German, Spanish, French, Portuguese, Italian, Swedish and Danish.
_WESTERN_ALPHABETS = tuple(
    map(set, ["äöüßé", "áéíóúüñºª", "àâçéèêëîïôùûüœ", "áàâãçéêíóôõúºª", "àèéìòù", "åäöé", "æøåé"])
)
_PUNCTUATION = "‘’“”„«»–—…•´¡¿°€£§©®™·×±\u00a0\u00ad"
_PUNCTUATION_IN_WORDS = "’´–—…·\u00a0\u00ad"

# Any other encoding is accepted only if the commonest words of one of its languages appear.
_LANGUAGES = {
    "cp1250": ("pl", "cs", "sk", "hu", "hr", "ro"),
    "iso8859-2": ("pl", "cs", "sk", "hu", "hr", "ro"),
    "cp1251": ("ru", "uk", "bg"),
    "koi8-r": ("ru",),
    "cp866": ("ru",),
    "mac_cyrillic": ("ru",),
    "cp1253": ("el",),
    "cp1254": ("tr",),
    "cp1255": ("he",),
    "cp1256": ("ar", "fa"),
    "iso8859-6": ("ar",),
    "gb18030": ("zh",),
    "cp950": ("zh",),
    "cp932": ("ja",),
    "euc-jp": ("ja",),
    "cp949": ("ko",),
}
_MIN_COMMON_WORDS = 4


def marked_encoding(head: bytes) -> str | None:
    """Return the encoding that a byte order mark declares, if there is one."""
    return next((name for mark, name in _BYTE_ORDER_MARKS.items() if head.startswith(mark)), None)


def unicode_encoding(head: bytes) -> str | None:
    """Recognise UTF-8, UTF-16 or UTF-32 without a byte order mark."""
    start = head[:65536]
    if b"\0" in start:
        for name in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be"):
            text = _decode(start, name)
            if text and "\0" not in text and sum(map(str.isascii, text)) > 2 + len(text) / 50:
                return name
    # A few bad bytes among good characters are a damaged UTF-8 file, not another encoding.
    text = head.decode("utf-8", errors="replace")
    num_bad = text.count("\ufffd")
    num_good = len(text) - len(text.encode("ascii", errors="ignore")) - num_bad
    return "utf-8" if num_good >= num_bad else None


def legacy_encoding(head: bytes) -> str | None:
    """Return the older encoding in which the bytes read as language, if that is clear."""
    first = re.search(rb"[\x80-\xff]", head)
    start = max(0, first.start() - 100) if first else 0
    sample = head[start : start + _SAMPLE_SIZE]
    western = _western_encoding(sample)
    texts = {name: _decode(sample, name) or "" for name in _LANGUAGES}
    texts = {name: text for name, text in texts.items() if _is_tidy(text)}
    if "cp1251" in texts:  # It differs from the rare Mac encoding in little but its capitals.
        texts.pop("mac_cyrillic", None)
    found = {name: _common_words(text, _LANGUAGES[name]) for name, text in texts.items()}
    best = max(found, key=lambda name: len(found[name]), default=None)
    if best is None or len(found[best]) < _MIN_COMMON_WORDS:
        return western
    if western and all(word in (_decode(sample, western) or "") for word in found[best]):
        return western
    # Encodings share letters, so only the words on which two of them differ can tell them apart.
    is_clear = all(
        len(found[best] - words) > 2 * len(words - found[best])
        for name, words in found.items()
        if texts[name] != texts[best]
    )
    return best if is_clear else None


def _western_encoding(sample: bytes) -> str | None:
    """Return the encoding in which nearly every line keeps to one Western alphabet."""
    for name, num_needed in _WESTERN_ENCODINGS.items():
        num_good = num_bad = 0
        for line in re.split(r"[\r\n]", _decode(sample, name) or ""):
            words = [word for word in re.split(r"[\t -@\[-`{-~]+", line) if not word.isascii()]
            letters = [_accented_letters(word) for word in words if _is_well_spelled(word)]
            fitting = max(sum(used <= known for used in letters) for known in _WESTERN_ALPHABETS)
            num_good += fitting
            num_bad += len(words) - fitting
        if num_good >= num_needed and num_good > 10 * num_bad:
            return name
    return None


def _accented_letters(word: str) -> set[str]:
    return {letter for letter in word.lower() if not letter.isascii() and letter.isalpha()}


def _is_well_spelled(word: str) -> bool:
    for part in re.split(f"[{_PUNCTUATION_IN_WORDS}]", word.strip(_PUNCTUATION)):
        part = part.strip(_PUNCTUATION)
        if part.isascii():
            continue
        if not part.isalpha() or (len(part) > 1 and not re.search("[A-Za-z]", part)):
            return False
        if re.search("õ(?!e)", part):  # Not Portuguese, but the Hungarian ő misread.
            return False
        if not (part[1:].islower() or part.replace("ß", "").isupper() or len(part) == 1):
            return False
    return True


def _common_words(text: str, languages: tuple[str, ...]) -> set[str]:
    """Return the stop words outside ASCII that the text has, in the language that gives most."""
    import stopwordsiso

    if languages[0] in ("zh", "ja"):  # They have no spaces, so take every pair of characters.
        words = set(map(str.__add__, text, text[1:]))
    else:
        words = set(re.findall(r"\w{2,}", text))
    words = {word for word in words if not word.isascii() and word.isalpha()}
    return max((words.intersection(stopwordsiso.stopwords(lang)) for lang in languages), key=len)


def _is_tidy(text: str) -> bool:
    """Tell whether the text lacks the stray symbols and capitals that a wrong encoding leaves."""
    kinds = Counter(unicodedata.category(char) for char in text if not char.isascii())
    num_letters = sum(count for kind, count in kinds.items() if kind[0] == "L")
    num_symbols = sum(count for kind, count in kinds.items() if kind[0] in "SN")
    num_capitals = sum(
        first.islower() and second.isupper() and not second.isascii()
        for first, second in itertools.pairwise(text)
    )
    return not kinds["Cc"] and num_letters > 30 * num_symbols + 200 * num_capitals


def _decode(head: bytes, encoding: str) -> str | None:
    try:
        return codecs.getincrementaldecoder(encoding)().decode(head)
    except UnicodeError:
        return None
