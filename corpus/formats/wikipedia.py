"""Wikipedia articles from WikiExtractor's JSON, linked by the dumps' ``langlinks`` tables."""

import functools
import html
import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from crosstopic.corpus import limits
from crosstopic.corpus.documents.links import Key, group_pairs
from crosstopic.corpus.documents.tables import Source, Table
from crosstopic.corpus.errors import CrosstopicError, warn
from crosstopic.corpus.files import open_binary, suffix_of, unpacked_name
from crosstopic.corpus.formats.json import read_json

_HOST = re.compile(r"https?://([a-z][a-z-]*)\.(?:m\.)?wikipedia\.org")
_ARTICLE_LINE = re.compile(r'\s*\{.{0,200}"url": ?"[^"]*\?curid=\d+"')
_DATABASE = re.compile(r"([a-z][a-z_]*)wiki(?![a-z])")
_INSERT = b"INSERT INTO `langlinks`"
# One row: the page's id, the other wiki's code, and the title there.
_ROW = re.compile(rb"\((\d{1,20}), ?'([^'\\]*+)', ?'((?:[^'\\]++|\\.|'')*+)'\)([,;]) ?")
# A wiki that has two codes, and the codes that mean another language elsewhere.
_RENAMED = {"be-x-old": "be-tarask", "nb": "no", "yue": "zh-yue", "nan": "zh-min-nan", "gsw": "als"}
_LANGUAGES = {"als": "gsw", "nrm": "nrf", "bh": "bho", "simple": "en"}
_ESCAPE = re.compile(r"\\(.)|'(')")


def is_articles_name(path: Path) -> bool:
    """Tell whether a file is named as WikiExtractor names its output."""
    return re.fullmatch(r"wiki_\d\d+", unpacked_name(path).name) is not None


def is_wikipedia_name(path: Path) -> bool:
    """Tell whether a file is named like WikiExtractor's output or like a table's dump."""
    return is_articles_name(path) or _is_sql_name(path)


def is_article_line(line: str) -> bool:
    """Tell whether a line is an article as WikiExtractor writes it, and not yet a document."""
    return _ARTICLE_LINE.match(line) is not None and '"lang":' not in line


def read_wikipedia(sources: Sequence[Source]) -> list[Table]:
    """Read articles, and link those that the tables among the sources call translations."""
    dumps = [source for source in sources if _is_sql_name(source.path)]
    found = [_read_articles(source) for source in sources if not _is_sql_name(source.path)]
    by_id: dict[Key, Key] = {}
    for table in found:
        for wiki, page, title in _pages(table):
            by_id[wiki, page] = (wiki, title)
    if not by_id:
        raise CrosstopicError(f"{sources[0].path}: no articles from WikiExtractor were given")
    wikis = list(dict.fromkeys(wiki for wiki, _ in by_id))
    if dumps:
        _link(found, dumps, by_id, wikis)
    elif len(wikis) > 1:
        warn("the Wikipedia articles are not linked, as no langlinks table was given")
    # Beside the English wiki, the simple one is a language of its own.
    languages = _LANGUAGES | ({"simple": "simple"} if "en" in wikis else {})
    for table in found:
        table.columns["lang"] = [languages.get(wiki, wiki) for wiki in table.columns["lang"]]
    return found


def _link(found: list[Table], dumps: list[Source], by_id: dict[Key, Key], wikis: list[str]) -> None:
    pairs = itertools.chain.from_iterable(_linked_pairs(dump, by_id) for dump in dumps)
    groups, num_refused = group_pairs(pairs)
    if not groups:
        warn(f"{dumps[0].path}: links none of the articles that were given")
    if num_refused:
        warn(
            f"{dumps[0].path}: {num_refused} link(s) were left out, because they would tie two "
            "articles of one language together"
        )
    for table in found:
        own_groups = [groups.get((wiki, title)) for wiki, _, title in _pages(table)]
        table.columns["link"] = [
            ":".join(min(group, key=lambda key: wikis.index(key[0]))) if group else None
            for group in own_groups
        ]


def _wiki(code: str) -> str:
    code = code.replace("_", "-")
    return _RENAMED.get(code, code)


def _is_sql_name(path: Path) -> bool:
    return suffix_of(path) == ".sql"


def _pages(table: Table) -> Iterator[tuple[str, str, str]]:
    return zip(table.columns["lang"], table.columns["id"], table.columns["title"], strict=True)


def _read_articles(source: Source) -> Table:
    if source.path.is_file():  # a pipe can be read only once
        with open_binary(source.path) as file:
            if file.read(5) == b"<doc ":
                raise CrosstopicError(f"{source.path}: is not JSON; run WikiExtractor with --json")
    empty = Table(source, {"id": [], "lang": [], "title": [], "text": []}, str)
    (table,) = read_json(source) or [empty]
    columns: dict[str, list[Any]] = table.columns
    for name in ("id", "title", "text"):
        for row, value in enumerate(columns.get(name, [None])):
            if not isinstance(value, str | int):
                raise CrosstopicError(f"{table.where(row)}: the article has no {name!r}")
    columns["id"] = [str(page) for page in columns["id"]]
    # WikiExtractor leaves characters such as & escaped as in HTML.
    columns["title"] = [_title(html.unescape(str(title))) for title in columns["title"]]
    columns["text"] = [html.unescape(str(text)) for text in columns["text"]]
    urls = columns.get("url", [None] * len(table))
    columns["lang"] = [_wiki_of_article(table, row, url) for row, url in enumerate(urls)]
    return table


def _wiki_of_article(table: Table, row: int, url: object) -> str:
    if host := _HOST.match(str(url)):
        return _wiki(host[1])
    if table.source.lang is None:
        raise CrosstopicError(
            f"{table.where(row)}: the article's url names no Wikipedia; give its language with "
            "the lang option"
        )
    return _wiki(table.source.lang)


def _title(title: str) -> str:
    return title.replace("_", " ").strip()


def _linked_pairs(dump: Source, by_id: dict[Key, Key]) -> Iterator[tuple[Key, Key]]:
    """Yield the pairs of given articles that one wiki's table links."""
    database = _DATABASE.match(dump.path.name)
    lang = database[1] if database else dump.lang
    if lang is None:
        raise CrosstopicError(
            f"{dump.path}: which wiki is it from? Keep a name like dewiki-latest-langlinks.sql.gz, "
            "or give the lang option"
        )
    articles = set(by_id.values())
    languages = {code for code, _ in articles}
    if (lang := _wiki(lang)) not in languages:
        raise CrosstopicError(f"{dump.path}: is from the {lang!r} wiki, which has no articles here")

    @functools.cache
    def wanted_language(code: bytes) -> str | None:
        other = _wiki(code.decode("ascii", errors="replace").strip())
        return other if other in languages and other != lang else None

    for page, code, title, _ in _rows(dump.path):
        if (other := wanted_language(code)) and (article := by_id.get((lang, page.decode()))):
            # Titles are cut at 255 bytes, which may fall inside a character.
            text = _ESCAPE.sub(lambda match: match[1] or match[2], title.decode(errors="replace"))
            if (partner := (other, _title(text))) in articles:
                yield article, partner


def _rows(path: Path) -> Iterator[tuple[bytes, ...]]:
    """Yield the rows of the INSERT statements, each of which spans one line or many."""
    is_found = is_open = False
    with open_binary(path) as file:
        lines = iter(functools.partial(file.readline, limits.MAX_LINE_LENGTH), b"")
        for number, line in enumerate(lines, 1):
            if line.startswith(_INSERT):
                is_found = is_open = True
                line = line.partition(b"VALUES")[2]
            if not is_open:
                continue
            line, position = line.strip(), 0
            while position < len(line):
                if (row := _ROW.match(line, position)) is None:
                    raise CrosstopicError(
                        f"{path}, line {number}: holds a row that is cut short or is not "
                        "(page id, 'language', 'title')"
                    )
                position, is_open = row.end(), row[4] == b","
                yield row.groups()
    if not is_found:
        raise CrosstopicError(f"{path}: holds no rows of a langlinks table")
    if is_open:
        raise CrosstopicError(f"{path}: is cut short in the middle of a statement")
