"""`read_lexicon`: tell each file's format, and read them all into one `Lexicon`."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from crosstopic.corpus.errors import CrosstopicError, warn
from crosstopic.corpus.files import StrPath, checked_paths, files_read, read_head
from crosstopic.corpus.formats.excel import is_workbook
from crosstopic.corpus.formats.xml import declared_encoding
from crosstopic.corpus.languages import normalize_language
from crosstopic.corpus.lexicons import cedict_ding, freedict, pair_lists, wiktionary, wordnets
from crosstopic.corpus.lexicons.concepts import MALFORMED, ConceptBuilder, ConceptGraph
from crosstopic.corpus.lexicons.entries import LexiconFile
from crosstopic.corpus.lexicons.joins import MISSING_MAP, lacks_index_map
from crosstopic.corpus.lexicons.lexicon import FileReport, Lexicon
from crosstopic.corpus.lexicons.plausibility import is_reversed, problems
from crosstopic.corpus.provenance.calls import call_of, files_of, made_by

_Group = tuple[str, list[LexiconFile]]  # a format, and the files that are read at once

_READERS: dict[str, Callable[..., None]] = {
    "pairs": pair_lists.read_pair_list,
    "ding": cedict_ding.read_ding,
    "cedict": cedict_ding.read_cedict,
    "handedict": cedict_ding.read_handedict,
    "wiktextract": wiktionary.read_wiktextract,
    "mediawiki": wiktionary.read_mediawiki,
    "dictd": freedict.read_dictd,
    "tei": freedict.read_tei,
    "wn-lmf": wordnets.read_lmf,
    "omw": wordnets.read_omw,
    "ili-map": wordnets.read_index_map,
    "germanet": wordnets.read_germanet,
}
# Real dictionaries have a malformed entry in many thousands. More suggests another cause.
_MALFORMED_SHARE = 0.01
_NAMES_OF_PAIR_LISTS = ("muse", "csv", "tsv")

_HEAD_SIZE = 2**16
_SAMPLE_SIZE = 200
_XML_ROOTS = {
    "LexicalResource": "wn-lmf",
    "mediawiki": "mediawiki",
    "TEI": "tei",
    "synsets": "germanet",
    "relations": "germanet",
    "interLingualIndex": "germanet",
    "wiktionaryParaphrases": "germanet",
}
_XML_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_XML_ELEMENT = re.compile(r"<(?:\w+:)?(\w+)")
_LINE_SHAPES = {
    "wiktextract": re.compile(r'\{\s*".*'),
    "cedict": cedict_ding.CEDICT_ENTRY,
    "ding": re.compile(r".*\s::\s.*"),
    "ili-map": re.compile(rf"{wordnets.INDEX.pattern}\s+{wordnets.OFFSET.pattern}(\s.*)?"),
    "omw": re.compile(rf"{wordnets.OFFSET.pattern} *\t.*\t.*"),
}
_HANDEDICT_MARK = re.compile(r"HanDeDict|\(u\.E\.\)|\((S|V|Adj|Adv|Eig)[,)]")


def read_lexicon(
    *paths: StrPath,
    format: str | None = None,
    languages: Sequence[str] | None = None,
    encoding: str | None = None,
) -> Lexicon:
    """Read dictionaries and wordnets into one lexicon.

    Parameters
    ----------
    *paths
        Files, plain or compressed, or a GermaNet folder. Wordnets join on the interlingual index,
        in any order; those that use WordNet 3.0 offsets need the index map among the files.
    format
        Told from each file's content if not given: `pairs`, `ding`, `cedict`, `handedict`,
        `wiktextract`, `mediawiki`, `dictd`, `tei`, `wn-lmf`, `omw`, `ili-map` or `germanet`.
    languages
        The languages of a pair list's columns, where no header or file name like `en-de.txt` gives
        them. If no file is a pair list, the languages to keep.
    encoding
        Detected if not given.

    Returns
    -------
    Lexicon
        Its `report` counts the entries that were read and skipped in each file.
    """
    files = checked_paths(paths, "words")
    format = None if format is None else _format_named(format)
    codes = _language_codes(languages)
    groups = _groups([LexiconFile(path, encoding, codes) for path in files], format)
    keep = None if any(name == "pairs" for name, _ in groups) else codes
    with files_read() as opened:
        graphs, reports = zip(*(_read(name, files, keep) for name, files in groups), strict=True)
    names = ", ".join(report.path for report in reports)
    if lacks_index_map(graphs):
        if not any(graph.table.is_multilingual() for graph in graphs):
            raise CrosstopicError(f"{names}: {MISSING_MAP}")
        warn(f"{names}: {MISSING_MAP}")
    lexicon = Lexicon._of(graphs, reports)
    if missing := [lang for lang in keep or () if lang not in lexicon.languages]:
        raise CrosstopicError(f"{names}: no entries in {', '.join(missing)}")
    options = {"format": format, "languages": codes, "encoding": encoding}
    given = {name: value for name, value in options.items() if value is not None}
    return made_by(lexicon, call_of("read_lexicon", *files_of("lexicon", files, opened), **given))


def _format_named(name: object) -> str:
    key = str(name).lower()
    if key in _NAMES_OF_PAIR_LISTS:
        return "pairs"
    if key not in _READERS:
        raise CrosstopicError(f"unknown format {name!r}; the formats are {', '.join(_READERS)}")
    return key


def _language_codes(languages: Sequence[str] | None) -> tuple[str, ...] | None:
    if languages is None:
        return None
    given = re.split(r"[,\s-]+", languages.strip()) if isinstance(languages, str) else languages
    is_ordered = isinstance(given, Iterable) and not isinstance(given, set | frozenset)
    codes = tuple(map(normalize_language, given)) if is_ordered else ()
    if len(set(codes)) < max(2, len(codes)):
        raise CrosstopicError("languages must list two or more different ones, as ('en', 'de')")
    return codes


def _groups(files: list[LexiconFile], format: str | None) -> list[_Group]:
    """Put each file into a group of its own, unless several make up one wordnet."""
    singles: dict[Path, _Group] = {}
    germanet: dict[Path, LexiconFile] = {}
    for file in files:
        if file.path.is_dir():
            for path in wordnets.germanet_files(file.path):
                germanet[path.resolve()] = LexiconFile(path, file.encoding)
        elif file.path.exists() and not file.path.is_file():
            raise CrosstopicError(f"{file.path}: is a pipe or a device; save the lexicon as a file")
        elif (name := format or _detect_format(file)) == "germanet":
            germanet[file.path.resolve()] = file
        else:
            # A dictd dictionary is one, whether its articles or its index are given, or both.
            path = freedict.dictd_files(file.path)[0] if name == "dictd" else file.path
            singles.setdefault(path.resolve(), (name, [file]))
    groups = _with_extensions(list(singles.values()))
    return [*groups, *([("germanet", list(germanet.values()))] if germanet else [])]


def _detect_format(file: LexiconFile) -> str:
    """Return the name of a file's format."""
    if is_workbook(file.path):
        return "pairs"
    head = read_head(file.path, declared_encoding(file.path, file.encoding), _HEAD_SIZE).lstrip()
    root = _XML_ELEMENT.search(_XML_COMMENT.sub("", head)) if head.startswith("<") else None
    if root and root[1] in _XML_ROOTS:
        return _XML_ROOTS[root[1]]
    if re.search(r"^00-?database-?\w+[\t\n-]", head, re.MULTILINE):
        return "dictd"
    lines = head.split("\n")
    entries = [line.strip() for line in lines if line.strip()[:1] not in ("", "#")][:_SAMPLE_SIZE]
    for name, shape in _LINE_SHAPES.items():
        if entries and 2 * sum(1 for line in entries if shape.fullmatch(line)) >= len(entries):
            is_german = (
                name == "cedict" and "CC-CEDICT" not in head and _HANDEDICT_MARK.search(head)
            )
            return "handedict" if is_german else name
    if not head.startswith(("<?xml", "<!", "[", "{")) and pair_lists.find_separator(lines):
        return "pairs"
    if not entries:
        raise CrosstopicError(f"{file.path}: holds no entries")
    raise CrosstopicError(
        f"{file.path}: is neither a list of words in two columns nor in another known lexicon "
        f"format ({', '.join(list(_READERS)[1:])})"
    )


def _with_extensions(
    groups: list[_Group],
) -> list[_Group]:
    """Move each WN-LMF extension behind the wordnet that it extends."""
    lmf = [
        (files, *wordnets.lexicon_and_base(files[0])) for name, files in groups if name == "wn-lmf"
    ]
    homes = {name: files for files, name, _ in lmf}
    for files, _, base in lmf:
        if base in homes and (home := homes[base]) is not files:
            home += files
            homes = {name: home if each is files else each for name, each in homes.items()}
            files.clear()
    return [(name, files) for name, files in groups if files]


def _read(
    format: str, files: list[LexiconFile], keep: tuple[str, ...] | None
) -> tuple[ConceptGraph, FileReport]:
    builder = ConceptBuilder(keep)
    _READERS[format](builder, *files)
    path = files[0].path.parent if format == "germanet" else files[0].path
    graph = builder.build()
    report = FileReport(str(path), format, builder.read, tuple(builder.skipped.most_common()))
    if not report.read:
        wanted = f" in {', '.join(keep)}" if keep else ""
        raise CrosstopicError(f"{report}; it has no usable entries{wanted}")
    if builder.skipped[MALFORMED] > _MALFORMED_SHARE * (report.read + report.skipped):
        warn(str(report))
    if format == "pairs" and is_reversed(graph.table):
        first, second = graph.table.languages
        warn(f"{path}: its {first} column is in {second}, so the two were swapped")
        table = replace(graph.table, term_languages=1 - graph.table.term_languages)
        graph = replace(graph, table=table)
    if found := builder.problems + problems(graph.table):
        message = f"{path} looks wrong: {'; '.join(found)}"
        advice = "" if builder.problems else ". Check its format, encoding and order of languages"
        warn(message + advice)
    return graph, report
