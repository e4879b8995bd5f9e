"""Undo what programs do to text: escapes that were written out, and garbled letters."""

import codecs
import re
from collections import Counter
from urllib.parse import unquote

import regex

from crosstopic.corpus.text.patterns import Pattern

_HEX = r"[\da-fA-F]"
_ESCAPE = rf"\\{{1,4}}+(?:[nrt'\"/]|[23][0-7]{{2}}|x{_HEX}{{2}}|u{_HEX}{{4}}|U000{_HEX}{{5}})"
# Windows' paths and TeX's commands have backslashes of their own.
_PATH = (
    r"(?:(?<=\b[C-PR-Z]:|\b[c-e]:|%[A-Z]+%|(?<!\S)\.\.?)\\(?!n\\n)"  # C:\new, but not Q: or A:
    r"|(?<!\S)\\\\(?=\w++\\\w)"  # \\nas\team
    r"|\\(?=(?:\w++\\){0,9}\w++\.[a-z]{2,4}\b(?!/)))\S*+"  # notes\today.txt
)
_TEX = (
    r"\\[a-z]++[{^$]|\\right|(?<=(?<!\d)\$)\\"
    r"|(?<![\p{L}.,!?:])\\(?:nu|neq?|not|nabla|tau|theta|times|top?|rho|rm)(?!\p{L})"
)
_ESCAPES = Pattern(rf"(?=\\)(?:(?:{_PATH}|{_TEX})(*SKIP)(*FAIL)|(?:{_ESCAPE})++)")
_OTHER_BACKSLASH = Pattern(rf"(?:{_ESCAPE}|\\033)(*SKIP)(*FAIL)|\\\p{{L}}{{2}}")
_COLOUR = re.compile(r"\x1b\[[\d;?]*+[A-Za-z]|(?:ESC|\^\[|\\e|\\033)\[[\d;]*+[mK]")
_PREFIX = re.compile(r"""[bu](?<![\w'"].)(?=(['"])(?:\\.|(?!\1).)*+\1(?!\w))""")
# A character's bytes in UTF-8, as forms and e-mail write them, and a form's space between letters.
_BYTE = "[%=][89AB][0-9A-F]"
_ENCODED = Pattern(
    rf"(?:[%=](?:[CD][0-9A-F]|E[0-9A-F]{_BYTE}|F0{_BYTE}{_BYTE}){_BYTE})++|(?<=\p{{L}})%20(?=\p{{L}})"
)

# In UTF-8 that was read as Windows' or a Mac's code page, signs follow letters outside ASCII. Those
# that may well end a word count only after a stray Ã or Â, since ftfy would mend IRMÃ” to IRMÔ.
_SIGN = "[\x80-\x9f¡-©¬¯-¹¼-¿€‚ƒ„†‡ˆ‰Š‹ŒŽ•˜šœžŸЂЃЉЊЌЋЏђѓљњќћџ]"
_GARBLED = re.compile(
    rf"[ÃÂ√├{_SIGN[1:]}(?:(?<=[\xc2-\xf4РСГĂÄĹ]{_SIGN})|(?<=[√├])[^\0-\x7f]|(?<=‚)Ä|(?<=ï»¿)"
    r"|(?<=[ÃÂ])(?<![A-ZÇĐ].)[\xa0-\xbf‘-›–—™]|(?<=[a-z]Ã))"
)


def without_escapes(text: str, removed: Counter[str]) -> str:
    r"""Decode ``\n`` and ``\u00fc``, and drop colour codes and the ``b`` of ``b'text'``."""
    if ("'" in text or '"' in text) and _PREFIX.search(text):
        text, prefixes = _PREFIX.subn("", text)
        removed["entities"] += prefixes
    # Where one backslash is no escape, none is.
    if "\\" in text and not _OTHER_BACKSLASH.search(text):
        text, escapes = _ESCAPES.subn(_decoded, text)
        removed["entities"] += escapes
    if "[" in text:
        text, colours = _COLOUR.subn("", text)
        removed["entities"] += colours
    return text


def without_percent_codes(text: str, removed: Counter[str]) -> str:
    """Decode ``Gr%C3%BCn`` and ``Gr=C3=BCn``. Web addresses must have been removed before."""
    if "%" in text or "=" in text:
        text, codes = _ENCODED.subn(lambda found: unquote(found[0].replace("=", "%")), text)
        removed["entities"] += codes
    return text


def ungarbled(text: str) -> str:
    """Return the letters that were meant, such as ``Grün`` for ``GrÃ¼n``."""
    # ftfy would take longer over sound text than all other steps together.
    if text.isascii() or not _GARBLED.search(text):
        return text

    import ftfy

    return ftfy.fix_encoding(text)


def _decoded(escapes: regex.Match[str]) -> str:
    single = re.sub(r"\\+", r"\\", escapes[0]).replace("\\/", "/")
    halves = codecs.decode(single, "unicode_escape").encode("utf-16", "surrogatepass")
    return halves.decode("utf-16", "replace")  # JSON writes an emoji as two escapes.
