"""Folders of text files: one file a document, linked across languages by its name."""

import os
import re
from collections.abc import Sequence
from pathlib import Path, PurePath

from crosstopic.corpus.documents import tables
from crosstopic.corpus.documents.tables import Source, Table
from crosstopic.corpus.errors import CrosstopicError, listed, warn
from crosstopic.corpus.files import is_saved_fit, read_lines, suffix_of, unpacked_name
from crosstopic.corpus.languages import as_language, language_of_name
from crosstopic.corpus.text.normalization import normal_form

_TEXT_SUFFIXES = ("", ".txt", ".text", ".md")
_SYSTEM_NAMES = ("thumbs.db", "desktop.ini", "__macosx")
_STORED_NOTE = re.compile(r"(unfinished-)?[0-9a-f]{32}-\d+\.json")
_NOTES = ("readme", "license", "licence")


def read_folder(source: Source) -> list[Table]:
    """Read one language's folder, or a folder that holds a folder for each language."""
    files = files_in(source.path)
    is_auto = source.lang == tables.AUTO
    own_lang = None if is_auto else source.lang or _language_of_folder(source.path, files)
    columns: dict[str, list[str]] = {"id": [], "lang": [], "text": []}
    paths, skipped = [], []
    for path in files:
        relative = path.relative_to(source.path)
        if not is_text_name(path):
            skipped.append(path)
            continue
        lang, name = _language_and_name(relative, own_lang)
        if (lang := lang or source.lang) is None:
            raise CrosstopicError(
                f"{path}: its language is unknown; put it in a folder named like 'en', or give "
                "the lang option"
            )
        text = "\n".join(line for _, line in read_lines(path, source.options.encoding)).strip()
        for values, value in zip(columns.values(), (name, lang, text), strict=True):
            values.append(value)
        paths.append(str(path))
    if not paths:
        raise CrosstopicError(f"{source.path}: holds no text files (.txt, .md or no suffix)")
    warn_of_skipped(source.path, skipped)
    return [Table(source, {**columns, "link": columns["id"]}, paths.__getitem__)]


def files_in(folder: Path) -> list[Path]:
    """List the files at any depth in a fixed order, without hidden files, fits and top notes."""

    def refuse(error: OSError) -> None:
        raise CrosstopicError(f"{error.filename}: cannot be read as a folder ({error.strerror})")

    files, visited = [], set()
    for parent, subfolders, file_names in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:  # A symbolic link leads in a circle.
            subfolders.clear()
            continue
        visited.add(real)
        subfolders[:] = sorted(filter(_is_visible, subfolders))
        files += [Path(parent, name) for name in file_names if _is_visible(name)]
    files = [path for path in files if path.parent != folder or path.stem.lower() not in _NOTES]
    return sorted(path for path in files if not _is_result(path))


def is_text_name(path: PurePath) -> bool:
    """Tell whether a file is named like plain text."""
    suffix = suffix_of(path)
    return suffix in _TEXT_SUFFIXES or suffix[1:].isdecimal()


def warn_of_skipped(folder: Path, skipped: Sequence[Path]) -> None:
    """Say which files in a folder were not read."""
    if skipped:
        warn(
            f"{folder}: skipped {len(skipped)} file(s) of other kinds: "
            f"{listed(path.relative_to(folder) for path in skipped)}"
        )


def _is_result(path: Path) -> bool:
    """Tell a saved fit, and the note that a store of fits keeps beside each."""
    return is_saved_fit(path) or _STORED_NOTE.fullmatch(path.name) is not None


def _is_visible(name: str) -> bool:
    return not name.startswith((".", "~$")) and name.lower() not in _SYSTEM_NAMES


def _language_of_folder(folder: Path, files: Sequence[Path]) -> str | None:
    """Trust a name like ``de`` always, and one like ``news_de`` unless languages lie below it."""
    name = folder.resolve().name
    tops = {path.relative_to(folder).parts[0] for path in files if is_text_name(path)}
    holds_languages = all(map(as_language, tops))
    return as_language(name) if holds_languages else language_of_name(name)


def _language_and_name(relative: PurePath, own_lang: str | None) -> tuple[str | None, str]:
    """Find a file's language, and its name without that: de/a.txt, a.de.txt and a_de.txt give a."""
    *folders, name = unpacked_name(relative).parts
    if PurePath(name).suffix.lower() in _TEXT_SUFFIXES:
        name = PurePath(name).stem
    lang = own_lang
    if lang is None and folders and (lang := as_language(folders[0])):
        folders = folders[1:]
    stem, _, tag = name.rpartition(".")
    if stem and (tagged := as_language(tag)) and lang in (None, tagged):
        lang, name = tagged, stem
    elif lang is None and (lang := language_of_name(name)):
        name = re.sub(r"[-_ ][^-_ ]+$", "", name)
    # File names are UTF-8 whatever the locale, and macOS stores their accents apart.
    name = os.fsencode("/".join([*folders, name])).decode("utf-8", errors="backslashreplace")
    return lang, normal_form("NFC", name)
