"""Read seed words from a table or from JSON."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from crosstopic.corpus import limits
from crosstopic.corpus.errors import CrosstopicError
from crosstopic.corpus.files import StrPath, checked_paths, read_head
from crosstopic.corpus.formats.csv import read_rows
from crosstopic.corpus.languages import normalize_language
from crosstopic.corpus.text.normalization import caseless, normal_form

Entry = tuple[str, str, str, list[str]]  # where, topic, language, words

_HEADINGS = {
    **dict.fromkeys(["topic", "name"], "topic"),
    **dict.fromkeys(["lang", "language"], "lang"),
    **dict.fromkeys(["word", "seed"], "word"),
    **dict.fromkeys(["words", "seeds"], "words"),
}
_BETWEEN_WORDS = re.compile(r"[\s,;，、،]+")
_LANGUAGE_CODE = re.compile(r"[a-z]{2,3}|l?\d+")
_TABLE = "the header topic,lang,word, or topic and a column for each language, as in topic,en,de"
_JSON = '{"sport": {"en": ["goal"], "de": ["Tor"]}}'


def read_seeds(path: StrPath) -> dict[str, dict[str, list[str]]]:
    """Read a model's ``seeds``, with the topics in the order of the file.

    The file is JSON of the same form, or a CSV or TSV table. A table has the columns ``topic``,
    ``lang`` and ``word``, or ``topic`` and one for each language. Spaces or commas set words apart,
    except under ``word``, where a cell is one entry.
    """
    (file,) = checked_paths([path], "seed words")
    text = read_head(file, None, limits.MAX_SEEDS_LENGTH + 1, has_option=False)
    if len(text) > limits.MAX_SEEDS_LENGTH:
        raise CrosstopicError(
            f"{file}: is longer than the limit of {limits.MAX_SEEDS_LENGTH:,} characters for seeds"
        )
    is_json = text.lstrip().startswith(("{", "[")) or str(file).lower().endswith(".json")
    seeds: dict[str, dict[str, list[str]]] = {}
    places: dict[str, str] = {}
    spellings: dict[str, str] = {}
    for where, topic, lang, words in _json_entries(file, text) if is_json else _table_entries(file):
        if not (name := normal_form("NFC", topic).strip()):
            raise CrosstopicError(f"{where}: the topic has no name")
        # Two spellings would make two topics, and neither would tie the languages.
        first = spellings.setdefault(caseless(name).rstrip("."), name)
        if first != name:
            raise CrosstopicError(
                f"{where}: the topic {name!r:.40} is {first!r:.40} earlier in the file; spell them "
                "alike, or give them clearly different names"
            )
        places.setdefault(name, where)
        own = seeds.setdefault(name, {})
        if entries := [word.strip() for word in words if word.strip()]:
            own.setdefault(_language(where, lang), []).extend(entries)
    if not seeds:
        raise CrosstopicError(f"{file}: has no seed words")
    for name, own in seeds.items():
        if not own:
            raise CrosstopicError(f"{places[name]}: the topic {name!r:.40} has no words")
    return seeds


def _language(where: str, spelling: str) -> str:
    if not spelling.strip():
        raise CrosstopicError(f"{where}: the language is missing")
    if not _LANGUAGE_CODE.fullmatch(code := normalize_language(spelling)):
        raise CrosstopicError(f"{where}: {spelling!r:.40} is not a language code such as 'en'")
    return code


def _json_entries(path: StrPath, text: str) -> Iterator[Entry]:
    try:
        topics: Any = json.loads(text, object_pairs_hook=tuple)  # keeps a key that is repeated
    except (ValueError, RecursionError) as error:
        raise CrosstopicError(f"{path}: is not valid JSON: {error}") from None
    if not isinstance(topics, tuple):
        raise CrosstopicError(f"{path}: seeds in JSON must have the form {_JSON}")
    for topic, languages in topics:
        where = f"{path}, topic {topic!r:.40}"
        if not isinstance(languages, tuple) or not languages:
            raise CrosstopicError(f"{where}: give its words by language, as in {_JSON}")
        for lang, words in languages:
            if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
                raise CrosstopicError(f"{where}: {lang!r:.40} needs a list of words, as in {_JSON}")
            yield where, topic, lang, words


def _headings(cells: Sequence[str]) -> list[str]:
    return [_HEADINGS.get(cell.strip().lower(), cell.strip()) for cell in cells]


def _is_header(cells: Sequence[str]) -> bool:
    return "topic" in _headings(cells) and sum(map(bool, _headings(cells))) > 1


def _find_header(rows: Sequence[Sequence[str]]) -> tuple[int, int]:
    return next(((1, row) for row, cells in enumerate(rows) if _is_header(cells)), (0, 0))


def _table_entries(path: StrPath) -> Iterator[Entry]:
    _, rows = read_rows(path, None, _find_header, has_option=False)
    if not rows:
        return
    names = _headings(rows[0][1])
    is_long = "lang" in names
    known = [name for name in names if name in _HEADINGS]
    wanted = [["lang", "topic", "word"], ["lang", "topic", "words"]] if is_long else [["topic"]]
    if sorted(known) not in wanted or not _is_header(rows[0][1]):
        raise CrosstopicError(f"{path}, row {rows[0][0]}: a table of seeds needs {_TABLE}")
    width = max(position for position, name in enumerate(names) if name) + 1
    for number, cells in rows[1:]:
        where = f"{path}, row {number}"
        if _headings(cells) == names:  # of files that were joined
            continue
        if any(map(str.strip, cells[width:])):
            raise CrosstopicError(
                f"{where}: has more cells than the header; set words apart by spaces"
            )
        padded = list(zip(names, [*cells, *[""] * len(names)], strict=False))
        row = dict(padded)
        if is_long:
            words = [row["word"]] if "word" in row else _BETWEEN_WORDS.split(row["words"])
            yield where, row["topic"], row["lang"], words
            continue
        for heading, cell in padded:
            if heading not in ("topic", ""):
                yield where, row["topic"], heading, _BETWEEN_WORDS.split(cell)
