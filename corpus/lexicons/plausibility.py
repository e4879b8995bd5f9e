"""Signs that a dictionary was misread, or has other languages than it is said to have."""

import itertools

import regex

from crosstopic.corpus.lexicons.concepts import Memberships
from crosstopic.corpus.text.stop_words import default_stop_words

_SAMPLE_SIZE = 2000
_FEWEST_TERMS = 10
_FEWEST_STOP_WORDS = 5
# Dictionaries of idioms and of science stay below these shares of terms; misread ones pass them.
_SENTENCE_SHARE = 0.25
_DEBRIS_SHARE = 0.05
_FOREIGN_SHARE = 0.5
_SENTENCE_WORDS = 6
_DEBRIS = regex.compile(
    r"(?:^|\s)(?:\d{1,2}|[IVX]{1,4})\.$|^\d{1,2}\.\s|</?\w+>|Ã[\x80-\xbf]|\ufffd"
)
_SCRIPTS = {"Hans": "Hani", "Hant": "Hani", "Jpan": "Hani Hira Kana", "Kore": "Hang Hani"}
_IN_SEVERAL_SCRIPTS = frozenset({"az", "bs", "kk", "ku", "mn", "pa", "sr", "tt", "ug", "uz"})
_MOST_LANGUAGES = 8


def problems(table: Memberships) -> list[str]:
    """Return what looks wrong with the words of one file, each in a sentence."""
    if len(table.languages) > _MOST_LANGUAGES:  # Such files name each word's language.
        return []
    terms, found = _terms_by_language(table), []
    for lang, own in terms.items():
        # Names and loans are written alike in two languages, and so say nothing of either.
        others = set().union(*(words for other, words in terms.items() if other != lang))
        sample = [term for term in own[:: 1 + len(own) // _SAMPLE_SIZE] if term not in others]
        if len(sample) >= _FEWEST_TERMS:
            found += _doubts_about(sample, lang)
    for first, second in itertools.combinations(terms, 2):
        if _are_swapped(terms, first, second):
            found.append(
                f"its {first} words look like {second}, and its {second} words like {first}"
            )
    return found


def is_reversed(table: Memberships) -> bool:
    """Tell whether each of a word list's two languages has the words of the other."""
    return len(table.languages) == 2 and _are_swapped(_terms_by_language(table), *table.languages)


def _terms_by_language(table: Memberships) -> dict[str, list[str]]:
    terms: dict[str, list[str]] = {lang: [] for lang in table.languages}
    for code, term in zip(table.term_languages.tolist(), table.terms, strict=True):
        terms[table.languages[code]].append(term)
    return terms


def _are_swapped(terms: dict[str, list[str]], first: str, second: str) -> bool:
    return _seems_to_be(terms[first], second, first) and _seems_to_be(terms[second], first, second)


def _doubts_about(terms: list[str], lang: str) -> list[str]:
    sentences = [term for term in terms if len(term.split()) >= _SENTENCE_WORDS]
    debris = [term for term in terms if _DEBRIS.search(term)]
    return [
        f"{len(odd) / len(terms):.0%} of its {lang} entries {fault}, such as {odd[0][:60]!r}"
        for odd, share, fault in (
            (sentences, _SENTENCE_SHARE, "are sentences or definitions"),
            (debris, _DEBRIS_SHARE, "hold sense numbers, tags or garbled letters"),
            (_in_another_script(terms, lang), _FOREIGN_SHARE, "are in another script"),
        )
        if len(odd) > share * len(terms)
    ]


def _in_another_script(terms: list[str], lang: str) -> list[str]:
    import langcodes

    if len(lang) != 2 or lang in _IN_SEVERAL_SCRIPTS or not langcodes.tag_is_valid(lang):
        return []
    script = langcodes.Language.get(lang).maximize().script or "Latn"
    letter = regex.compile(
        "|".join(rf"\p{{sc={name}}}" for name in _SCRIPTS.get(script, script).split())
    )
    return [term for term in terms if term.isalpha() and not letter.search(term)]


def _seems_to_be(terms: list[str], lang: str, said_to_be: str) -> bool:
    """Judge by the script or, where that does not tell, by the function words."""
    sample = terms[:: 1 + len(terms) // _SAMPLE_SIZE]
    unlike, like = (len(_in_another_script(sample, each)) for each in (said_to_be, lang))
    if len(sample) >= _FEWEST_TERMS and unlike > _FOREIGN_SHARE * len(sample) > like:
        return True
    words = set(map(str.lower, terms))
    fitting, stated = (set(default_stop_words(each)) for each in (lang, said_to_be))
    hits = len(words & fitting - stated)
    return hits >= _FEWEST_STOP_WORDS and hits > 2 * len(words & stated - fitting)
