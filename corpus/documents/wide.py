"""Tables in which a row holds one text in several languages."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from crosstopic.corpus import limits
from crosstopic.corpus.documents import tables
from crosstopic.corpus.documents.tables import Source, Table
from crosstopic.corpus.documents.values import as_category, is_missing, is_prose, means_missing
from crosstopic.corpus.errors import CrosstopicError, listed, warn
from crosstopic.corpus.languages import LANGUAGE_NAMES, as_language, is_language, normalize_language
from crosstopic.corpus.limits import check_expansion

_BREAK = re.compile(r"[-_. :(\[]+")
# As headings these are more often a row's name or number than Indonesian or Norwegian.
_TWO_MEANINGS = ("id", "no")

#: The columns that hold each language's text.
Texts = dict[str, list[str]]


def split_heading(heading: object) -> tuple[str, str] | None:
    """Return the rest and the language of a heading such as ``de``, ``text_de`` or ``de title``."""
    text = str(heading).strip()
    if len(text) > 80:
        return None
    if lang := as_language(text):
        return "", lang
    for mark in _BREAK.finditer(text):
        before, after = text[: mark.start()], text[mark.end() :]
        for rest, word in ((before, after.rstrip(")]")), (after, before)):
            if rest and " " not in rest and (lang := as_language(word)):
                return tables.name_key(rest), lang
    return None


def names_languages(source: Source, headings: Sequence[Any]) -> bool:
    """Tell whether headings name the caller's languages, or else two that go together."""
    by_rest: dict[str, set[str]] = {}
    for rest, lang in filter(None, map(split_heading, headings[: limits.MAX_COLUMNS])):
        by_rest.setdefault(rest, set()).add(lang)
    if source.languages:
        return any(found.issuperset(source.languages) for found in by_rest.values())
    return any(len(found - {"id"}) > 1 - source.options.is_wide for found in by_rest.values()) or (
        len(by_rest.get("", ())) > 1 and len(headings) == 2
    )


def as_long(table: Table) -> Table:
    """Return a table with a row for each document, linking those that shared a row."""
    source = table.source
    table, texts = _unnested(table)
    has_text = any(map(source.is_content, table.columns))
    if not texts and (source.options.is_wide or source.languages or not has_text):
        texts = _listed_columns(table) or _headed_columns(table)
    if not texts:
        if source.options.is_wide:
            raise CrosstopicError(
                f"{source.path}: no heading names a language (found: {listed(table.columns)}"
                "); list the columns of text with the columns option, and their languages with lang"
            )
        return table
    if lacking := [lang for lang in source.languages if lang not in texts]:
        raise CrosstopicError(
            f"{source.path}: has no text in {lacking[0]!r}, only in {listed(texts)}"
        )
    used = {name for own in texts.values() for name in own}
    return _stacked(table, {lang: texts[lang] for lang in source.languages or texts}, used)


def _unnested(table: Table) -> tuple[Table, Texts]:
    """Spread out the columns of objects such as ``{"en": ..., "de": ...}`` that hold the text."""
    source = table.source
    content = [name for name in table.columns if source.is_content(name)]
    nested = {name: _by_language(name, table.columns[name]) for name in content or table.columns}
    found = {name: columns for name, columns in nested.items() if columns}
    if len(found) > 1 and not source.asked("text", "tokens"):
        raise _several_error(source, found)
    columns = {name: values for name, values in table.columns.items() if name not in found}
    texts: Texts = {}
    for name in sorted(found, key=_order_asked(source)):
        for code, values in found[name].items():
            columns[f"{name}.{code}"] = values
        pairs = [(f"{name}.{code}", normalize_language(code)) for code in found[name]]
        _add(texts, [pair for pair in pairs if is_language(pair[1])], source)
    return replace(table, columns=columns), texts


def _by_language(name: str, values: list[Any]) -> dict[str, list[Any]]:
    if not any(isinstance(value, dict) for value in values[:100]):
        return {}
    records = [_as_record(value) for value in values]
    codes = list(dict.fromkeys(str(code) for record in records for code in record))
    is_meant = tables.name_key(name) in ("text", "translation") or any(map(as_language, codes))
    if not is_meant or not all(code.strip() for code in codes):
        return {}
    if 2 * sum(is_language(normalize_language(code)) for code in codes) <= len(codes):
        return {}
    return tables.columns_of("the translations", records)


def _as_record(value: Any) -> dict[str, Any]:
    match value:
        # Hugging Face's form for a varying set of languages.
        case {"language": list(codes), "translation": list(texts)} if len(codes) == len(texts):
            return dict(zip(map(str, codes), texts, strict=True))
        case dict():
            return value
    return {} if is_missing(value) else {"": value}


def _listed_columns(table: Table) -> Texts:
    """Pair the columns of text that the caller lists with the languages, given or in headings."""
    source = table.source
    ours = "tokens" if "tokens" in source.columns else "text"
    if ours not in source.columns or not any(map(source.is_content, table.columns)):
        return {}
    listed = tables.own_names(table, ours)
    languages = source.languages or [own[1] for own in map(split_heading, listed) if own]
    if len(languages) != len(listed):
        return {}
    texts: Texts = {}
    for name, lang in zip(listed, languages, strict=True):
        texts.setdefault(lang, []).append(name)
    return texts


def _headed_columns(table: Table) -> Texts:
    source = table.source
    taken = set(map(tables.name_key, source.asked(*tables.COLUMNS)))
    by_rest: dict[str, list[tuple[str, str]]] = {}
    for name in table.columns:
        if tables.name_key(name) not in taken and (heading := split_heading(name)):
            by_rest.setdefault(heading[0], []).append((name, heading[1]))
    by_rest = {rest: _with_text(table, pairs) for rest, pairs in by_rest.items()}
    rests = [rest for rest, pairs in by_rest.items() if len(pairs) > 1 - source.options.is_wide]
    if asked := [tables.name_key(name) for name in source.asked("text", "tokens")]:
        rests = asked if set(asked) <= set(rests) else []
    elif plain := [rest for rest in ("", "text") if rest in rests]:
        rests = [plain[0]]
    elif not source.options.is_wide:
        rests = [
            rest for rest in rests if any(is_prose(table.columns[n]) for n, _ in by_rest[rest])
        ]
    if len(rests) > 1 and not asked:
        raise _several_error(source, rests)
    texts: Texts = {}
    for rest in rests:
        _add(texts, by_rest[rest], source)
    if "id" in texts and not source.languages and tables.name_key(texts["id"][0]) == "id":
        warn(
            f"{source.path}: the column 'id' was read as Indonesian; if it names the rows, map id "
            "to it with the columns option"
        )
    return texts


def _with_text(table: Table, pairs: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Keep the columns that do hold text: ``id``, ``no``, ``ts`` and ``to`` are languages too."""
    cells = {name: [str(cell) for cell in table.columns[name] if cell][:200] for name, _ in pairs}
    sizes = {name: sum(map(len, own)) / max(len(own), 1) for name, own in cells.items()}

    def holds_text(name: str, lang: str) -> bool:
        if lang in table.source.languages:
            return True
        sample = "".join(cell[:200] for cell in cells[name])
        num_letters, num_digits = sum(map(str.isalpha, sample)), sum(map(str.isdigit, sample))
        if lang in LANGUAGE_NAMES and tables.name_key(name) not in _TWO_MEANINGS:
            return num_letters > 0 or not sample
        is_like_others = num_letters > 2 * num_digits and 5 * sizes[name] >= max(sizes.values())
        return is_like_others and (lang != "id" or is_prose(cells[name]))

    return [pair for pair in pairs if holds_text(*pair)]


def _add(texts: Texts, pairs: list[tuple[str, str]], source: Source) -> None:
    for name, lang in pairs:
        alike = [other for other, own in pairs if own == lang]
        if len(alike) > 1 and (lang in source.languages or not source.languages):
            raise CrosstopicError(
                f"{source.path}: the columns {listed(alike)} are both in {lang!r}; list the "
                "columns of text with the columns option, and give the format 'wide'"
            )
        texts.setdefault(lang, []).append(name)


def _stacked(table: Table, texts: Texts, used: set[str]) -> Table:
    source = table.source
    ours = "tokens" if "tokens" in source.columns else "text"
    contents = {lang: tables.joined(table, own, ours) for lang, own in texts.items()}
    kept = [
        (row, lang)
        for row in range(len(table))
        for lang, values in contents.items()
        if not is_missing(as_category(values[row]))
    ]
    if num_empty := len(table) * len(contents) - len(kept):
        warn(f"{source.path}: {num_empty:,} empty or absent text(s) gave no document")
    mapping = {n: own for n, own in source.columns.items() if n not in ("text", "tokens", "lang")}
    source = replace(source, columns=mapping, languages=())
    shared = {}
    for name, values in table.columns.items():
        if name not in used:
            is_ours = source.standard_names(name) & {"lang", "text", "tokens"}
            shared[f"original_{name}" if is_ours else name] = values
    size = sum(limits.CELL_SIZE + len(str(cell)) for own in shared.values() for cell in own)
    copies = size * len(kept) / len(table)
    check_expansion(source.path, size, copies, "leave out some of the columns beside the text")
    shared = _with_links(Table(source, shared, table.where), contents)
    columns = {name: [values[row] for row, _ in kept] for name, values in shared.items()}
    columns |= {
        "lang": [lang for _, lang in kept],
        ours: [contents[lang][row] for row, lang in kept],
    }
    return replace(table, source=source, columns=columns, where=lambda n: table.where(kept[n][0]))


def _with_links(table: Table, contents: dict[str, list[Any]]) -> dict[str, list[Any]]:
    """Give each row a link: its own, or else its id, or else its number in this table."""
    # Bare numbers would tie the rows of one file to those of the next, or of the test file.
    digest = hashlib.sha256()
    for lang in sorted(contents):
        for cell in contents[lang]:
            digest.update(str(cell).encode(errors="replace"))
    mark = digest.hexdigest()[:8]
    keys = [f"{mark}-{row}" for row in range(1, len(next(iter(contents.values()))) + 1)]
    columns = dict(table.columns)
    for ours in ("id", "link"):
        name, *_ = tables.own_names(table, ours) or [ours]
        given = columns.get(name, keys)
        keys = columns[name] = [
            key if _is_gap(value, ours) else value for value, key in zip(given, keys, strict=True)
        ]
    return columns


def _is_gap(value: Any, ours: str) -> bool:
    if ours == "link" and isinstance(value, str):
        return means_missing(value)
    return is_missing(as_category(value))


def _order_asked(source: Source) -> Any:
    asked = [tables.name_key(name) for name in source.asked("text", "tokens")]
    return lambda name: asked.index(key) if (key := tables.name_key(name)) in asked else 0


def _several_error(source: Source, choices: Iterable[str]) -> CrosstopicError:
    return CrosstopicError(
        f"{source.path}: {listed(choices)} each come in several languages; name one or "
        "more of them as text with the columns option"
    )
