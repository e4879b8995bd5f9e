"""Where words begin and end in lower-case text.

The rules are those of Unicode's UAX #29, tailored as it allows. A full stop or a colon joins
letters only in abbreviations and a few other forms, since writers often forget the space after one.
"""

import functools

import regex

_RUN = r"[\p{L}\p{Nd}][\p{L}\p{M}\p{Nd}]*"
_END = r"(?![\p{L}\p{M}\p{Nd}])"
_SHORT = r"(?:\p{L}\p{M}?){1,2}"
_ABBREVIATION = rf"(?:{_SHORT}\.)+{_SHORT}(?=\.)|(?:\p{{L}}\.)+\p{{L}}{_END}|ph\.d{_END}"
_PROGRAMMING = r"(?:[cg]\+\+|[cf]#)(?!\p{L})"
_JOINERS = (
    r"\p{Word_Break=ExtendNumLet}++",  # climate_change
    r"[.,](?<=\d.)(?=\d)",  # 3.5mm
    r"(?:[·‧]|\*++)(?<=\p{Latin}\W+)(?=\p{Latin})",  # col·legi, f**k
    r'"(?<=\p{Hebrew}.)(?=\p{Hebrew})',
    r"&(?<=\b\p{L}{1,2}.)(?=\p{L}s?(?!\p{L}))",  # R&D
    rf"\.(?=(?:com|org|net|edu|gov|io|js){_END})",
)
#: In these languages an apostrophe stands between two words, as in "l'eau" or "gibt's".
ELIDING = frozenset({"ca", "de", "fr", "ga", "it", "oc", "pt"})
_APOSTROPHE_IN_A_WORD = r"'(?<=\b(?:aujourd|presqu|quelqu|prud|entr|o).)"
_AROUND_WORDS = ".,;:!?()\"'-„“”«»"
_PUNCTUATION = r"[^\w\s'\p{Pd}]|[–—]"

_OTHER_APOSTROPHES = (r"[‘`׳](?<=\p{L}.)(?=\p{L})", "'")
_SUFFIX_AFTER_APOSTROPHE = (r"'(?<=(?:\d|[\w.]{2}).)\p{L}+", "")  # Ankara'da
_SUFFIX_AFTER_COLON = (r":(?<=(?:\d|\b\w{1,4}).)\p{L}{1,4}\b", "")  # EU:n
_GENDER_AT_SIGN = (r"@(?<=\p{L}.)(?=s?\b)", "o")  # amig@s
_REWRITES = {
    "az": [_SUFFIX_AFTER_APOSTROPHE],
    "ca": [(r"(?<=\p{L}l)[.•∙](?=l[aeiouàèéíòóú])", "·")],
    "de": [(r"(?<=\p{L}{2})(?:(?:[*:_·(]|/-?)(?=innen|in\b)|[*_](?=(?:e[nmrs]?|[nr])\b))", "")],
    "es": [_GENDER_AT_SIGN],
    "fi": [_SUFFIX_AFTER_COLON],
    "fr": [
        (r"(?<=\p{L}{2})[·.(-](e|ne|le|te|se|rice|euse)[·.)-]s\b", r"\1s"),  # étudiant·e·s
        (r"(?<=\p{L}{2})(?:[·.(](?=e\b)|[·(](?=(?:es|s|ne|le|te|se|rice|euse)\b))", ""),
    ],
    "he": [(r"(?<=\p{Hebrew})(?:[״”“]|'')(?=\p{Hebrew})", '"')],
    "pt": [_GENDER_AT_SIGN],
    "sv": [_SUFFIX_AFTER_COLON],
    "tr": [_SUFFIX_AFTER_APOSTROPHE],
}


def split_words(text: str, lang: str, version: int, punctuation: bool = False) -> list[str]:
    """Split text into words. With ``punctuation``, the marks that end a phrase are listed too."""
    bare = text if punctuation else text.strip(_AROUND_WORDS)
    if bare.isalpha():  # as most short pieces are, and that is quick to tell
        return [bare]
    rewrites, word = _rules(lang, version, punctuation)
    for pattern, replacement in rewrites:
        text = pattern.sub(replacement, text)
    words: list[str] = word.findall(text)
    return words


@functools.cache
def _rules(
    lang: str, version: int, punctuation: bool
) -> tuple[list[tuple[regex.Pattern[str], str]], regex.Pattern[str]]:
    if version == 1:
        return [], regex.compile(_RUN if lang in ELIDING else rf"{_RUN}(?:'{_RUN})*")
    joiners = "|".join([*_JOINERS, _APOSTROPHE_IN_A_WORD if lang in ELIDING else "'"])
    word = rf"{_PROGRAMMING}|(?:{_ABBREVIATION}|{_RUN})(?:(?:{joiners}){_RUN})*"
    rewrites = [_OTHER_APOSTROPHES, *_REWRITES.get(lang, [])]
    return (
        [(regex.compile(pattern), replacement) for pattern, replacement in rewrites],
        regex.compile(f"{word}|{_PUNCTUATION}" if punctuation else word),
    )
