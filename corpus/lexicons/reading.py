"""`read_lexicon`: from files in any of the known formats to one `Lexicon`."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from crosstopic.corpus.errors import CrosstopicError, warn
from crosstopic.corpus.files import StrPath, checked_paths
from crosstopic.corpus.languages import normalize_language
from crosstopic.corpus.lexicons.concepts import MALFORMED, ConceptBuilder, ConceptGraph, FileReport
from crosstopic.corpus.lexicons.detection import FORMATS, READERS, detect_format
from crosstopic.corpus.lexicons.formats.freedict import dictd_files
from crosstopic.corpus.lexicons.formats.germanet import germanet_files, read_germanet
from crosstopic.corpus.lexicons.formats.lexicon_file import LexiconFile
from crosstopic.corpus.lexicons.formats.wordnet import lexicon_and_base, read_lmf
from crosstopic.corpus.lexicons.join import MISSING_MAP, lacks_index_map
from crosstopic.corpus.lexicons.lexicon import Lexicon
from crosstopic.corpus.lexicons.plausibility import is_reversed, problems

# Real dictionaries have a malformed entry in many thousands. More suggests another cause.
_MALFORMED_SHARE = 0.01
_NAMES_OF_PAIR_LISTS = ("muse", "csv", "tsv")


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
    graphs, reports = zip(*(_read(name, files, keep) for name, files in groups), strict=True)
    names = ", ".join(report.path for report in reports)
    if lacks_index_map(graphs):
        if not any(graph.table.is_multilingual() for graph in graphs):
            raise CrosstopicError(f"{names}: {MISSING_MAP}")
        warn(f"{names}: {MISSING_MAP}")
    lexicon = Lexicon._of(graphs, reports)
    if missing := [lang for lang in keep or () if lang not in lexicon.languages]:
        raise CrosstopicError(f"{names}: no entries in {', '.join(missing)}")
    return lexicon


def _format_named(name: object) -> str:
    key = str(name).lower()
    if key in _NAMES_OF_PAIR_LISTS:
        return "pairs"
    if key not in FORMATS:
        raise CrosstopicError(f"unknown format {name!r}; the formats are {', '.join(FORMATS)}")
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


def _groups(files: list[LexiconFile], format: str | None) -> list[tuple[str, list[LexiconFile]]]:
    """Return each format with the files that are read at once: one, or several of one wordnet."""
    singles: dict[Path, tuple[str, list[LexiconFile]]] = {}
    germanet: dict[Path, LexiconFile] = {}
    for file in files:
        if file.path.is_dir():
            for path in germanet_files(file.path):
                germanet[path.resolve()] = LexiconFile(path, file.encoding)
        elif file.path.exists() and not file.path.is_file():
            raise CrosstopicError(f"{file.path}: is a pipe or a device; save the lexicon as a file")
        elif (name := format or detect_format(file)) == "germanet":
            germanet[file.path.resolve()] = file
        else:
            # A dictd dictionary is one, whether its articles or its index are given, or both.
            path = dictd_files(file.path)[0] if name == "dictd" else file.path
            singles.setdefault(path.resolve(), (name, [file]))
    groups = _with_extensions(list(singles.values()))
    return [*groups, *([("germanet", list(germanet.values()))] if germanet else [])]


def _with_extensions(
    groups: list[tuple[str, list[LexiconFile]]],
) -> list[tuple[str, list[LexiconFile]]]:
    """Move each WN-LMF extension behind the wordnet that it extends."""
    wordnets = [(files, *lexicon_and_base(files[0])) for name, files in groups if name == "wn-lmf"]
    homes = {name: files for files, name, _ in wordnets}
    for files, _, base in wordnets:
        if base in homes and (home := homes[base]) is not files:
            home += files
            homes = {name: home if each is files else each for name, each in homes.items()}
            files.clear()
    return [(name, files) for name, files in groups if files]


def _read(
    format: str, files: list[LexiconFile], keep: tuple[str, ...] | None
) -> tuple[ConceptGraph, FileReport]:
    builder = ConceptBuilder(keep)
    path = files[0].path
    if format == "germanet":
        read_germanet(files, builder)
        path = path.parent
    elif format == "wn-lmf":
        read_lmf(files[0], builder, *files[1:])
    else:
        READERS[format](files[0], builder)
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
