"""Wiktionary: wiktextract's JSON Lines, and the English edition's XML dump."""

import json
import re
from collections.abc import Iterable
from typing import Any

from crosstopic.corpus.formats.xml import xml_records
from crosstopic.corpus.languages import LANGUAGE_NAMES, normalize_language
from crosstopic.corpus.lexicons.concepts import MALFORMED, NO_TRANSLATION, ConceptBuilder
from crosstopic.corpus.lexicons.entries import LexiconFile, single_words, without_notes
from crosstopic.corpus.text.normalization import caseless

_LANGUAGE_HEADING = re.compile(r"^==([^=\n]+)==[ \t]*$", re.MULTILINE)
_TABLE_TOKEN = re.compile(
    r"\{\{(?P<mark>(?:check)?trans-(?:top|bottom))"
    r"|\{\{(?:tt?\+?|t-simple)\|(?P<arguments>[^{}]*)[{}]"
)
_LINK = re.compile(r"\[\[(?:[^][|]*\|)?([^][|]*)\]\]")
_ARTICLE = re.compile(r"^\s*(?:an?|the) ", re.IGNORECASE)


def read_wiktextract(builder: ConceptBuilder, file: LexiconFile) -> None:
    """Make a concept of each sense's translations or, where there are none, of its gloss."""
    for line in file.entries():
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        word, code = _text(record, "word"), _text(record, "lang_code")
        if not word or not code:
            is_redirect = _text(record, "redirect")
            builder.skip("redirect" if is_redirect else MALFORMED)
            continue
        lang = normalize_language(code)
        tables = _translation_tables(record)
        if not tables and _has_english_glosses(record, lang):
            tables = [[("en", term) for term in _gloss_words(s)] for s in _items(record, "senses")]
        for table in tables:
            _add_table(builder, [(lang, word), *table])
        if not tables:
            builder.skip(NO_TRANSLATION)


def read_mediawiki(builder: ConceptBuilder, file: LexiconFile) -> None:
    """Make a concept of each translation table in the English section of an article."""
    for page in xml_records(file.path, file.encoding, ("page",)):
        title = page.findtext("title", "").removesuffix("/translations")
        if page.findtext("ns", "0").strip() != "0" or page.find("redirect") is not None:
            builder.skip("not an article")
            continue
        revisions = page.findall("revision/text")
        parts = _LANGUAGE_HEADING.split((revisions[-1].text or "") if revisions else "")
        sections = dict(zip(map(str.strip, parts[1::2]), parts[2::2], strict=True))
        tables = _wikitext_tables(sections.get("English", ""), builder)
        for table in tables:
            _add_table(builder, [("en", title), *table])
        if not tables:
            builder.skip(NO_TRANSLATION)


def _wikitext_tables(section: str, builder: ConceptBuilder) -> list[list[tuple[str, str]]]:
    tables: list[list[tuple[str, str]]] = []
    is_open = False
    for token in _TABLE_TOKEN.finditer(section):
        if token["mark"]:
            is_open = token["mark"] == "trans-top"
            if is_open:
                tables.append([])
            elif token["mark"] == "checktrans-top":
                builder.skip("table not sorted by sense")
        elif is_open:
            arguments = _LINK.sub(r"\1", token["arguments"]).split("|")
            positional = [argument.strip() for argument in arguments if "=" not in argument]
            if len(positional) > 1:
                tables[-1].append((positional[0], positional[1]))
    return tables


def _translation_tables(record: Any) -> list[list[tuple[str, str]]]:
    tables: dict[tuple[int, str], list[tuple[str, str]]] = {}
    for number, holder in enumerate([record, *_items(record, "senses")]):
        for item in _items(holder, "translations"):
            sense = caseless(_text(item, "sense") or _text(item, "sense_index")).rstrip(".")
            code = _text(item, "lang_code") or _text(item, "code")
            tables.setdefault((number, sense), []).append((code, _text(item, "word")))
    return list(tables.values())


def _has_english_glosses(record: Any, lang: str) -> bool:
    """Tell a foreign word of the English edition. A record does not name its edition."""
    name = _text(record, "lang").lower().replace("mandarin", "chinese")
    is_named_in_english = not name or LANGUAGE_NAMES.get(lang, "") in name
    return lang != "en" and is_named_in_english and "pos_title" not in record


def _gloss_words(sense: Any) -> list[str]:
    glosses = _items(sense, "glosses")
    if not glosses or not isinstance(glosses[-1], str) or {"form_of", "alt_of"} & sense.keys():
        return []
    words = []
    for gloss in without_notes(glosses[-1]).strip().rstrip(".").split(";"):
        pieces = [_ARTICLE.sub("", piece) for piece in gloss.split(",")]
        found = single_words(pieces, "en")
        # Commas separate synonyms only in a bare list, not in "a large, black bird".
        if len(found) == len(pieces):
            words += found
    return words


def _add_table(builder: ConceptBuilder, items: Iterable[tuple[str, str]]) -> None:
    words: dict[str, list[str]] = {}
    for code, written in items:
        if code:
            lang = normalize_language(code)
            # Both Chinese scripts can share one item.
            terms = without_notes(written).split("/") if lang == "zh" else [without_notes(written)]
            words.setdefault(lang, []).extend(filter(None, (" ".join(t.split()) for t in terms)))
    builder.add_sense(words)


def _text(holder: Any, key: str) -> str:
    value = holder.get(key) if isinstance(holder, dict) else None
    # JSON can spell half a surrogate pair, which no encoder takes.
    return value.encode(errors="ignore").decode().strip() if isinstance(value, str) else ""


def _items(holder: Any, key: str) -> list[Any]:
    value = holder.get(key) if isinstance(holder, dict) else None
    return value if isinstance(value, list) else []
