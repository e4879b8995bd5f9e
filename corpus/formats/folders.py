"""Folders of text files: one file a document, linked across languages by its name."""

import os
import re
from collections.abc import Sequence
from pathlib import Path, PurePath

from crosstopic.corpus.documents import tables
from crosstopic.corpus.documents.numbers import Notation
from crosstopic.corpus.documents.paths import has_training, language_of_path, split_of_folder
from crosstopic.corpus.documents.tables import Source, Table
from crosstopic.corpus.errors import CrosstopicError, listed, warn
from crosstopic.corpus.files import advice_for, is_saved_fit, suffix_of, unpacked_name
from crosstopic.corpus.formats import texts
from crosstopic.corpus.languages import as_language, language_of_name
from crosstopic.corpus.text.normalization import normal_form

_TEXT_SUFFIXES = ("", ".txt", ".text", ".md", ".docx")
_NOTATION = Notation(numbers_are_text=True)
_SYSTEM_NAMES = ("thumbs.db", "desktop.ini", "__macosx")
_STORED_NOTE = re.compile(r"(unfinished-)?[0-9a-f]{32}-\d+\.json")
_NOTES = ("readme", "license", "licence", "dataset_info", "dataset_infos", "dataset_dict")


def read_folder(source: Source) -> list[Table]:
    """Read one language's folder, a folder that holds a folder for each, or one file of text."""
    is_file = not source.path.is_dir()
    root = source.path.parent if is_file else source.path
    files = [source.path] if is_file else files_in(root)
    is_auto = source.lang == tables.AUTO
    own_lang = None if is_auto else source.lang or _language_of_folder(root, files)
    if is_file and source.lang is None:
        own_lang = language_of_path(source.path)
    records, places, skipped, doubtful = [], [], [], []
    for path in files:
        if not (is_file or is_text_name(path)):
            skipped += [] if texts.is_meta(path) else [path]
            continue
        lang, name = _language_and_name(path.relative_to(root), own_lang)
        if (lang := lang or source.lang) is None:
            raise CrosstopicError(
                f"{path}: its language is unknown; put it in a folder named like 'en', or give "
                "the lang option"
            )
        text = texts.read_text(source, path)
        several = texts.documents_in(source, path, text)
        split = next(filter(None, map(split_of_folder, name.split("/")[:-1])), None)
        for key, record in (several or {"": {"text": text}}).items():
            own = key if PurePath(name).name in key else f"{name}/{key}".rstrip("/")
            ours = {"id": own, "lang": lang, "link": own} | ({"split": split} if split else {})
            records.append(ours | _without_clashes(record))
            places.append(str(path))
        if not several and (texts.may_hold_several(text) or split_of_folder(PurePath(name).name)):
            doubtful.append(path)
    if not records:
        others = filter(None, map(advice_for, skipped))
        advice = next((f"; it has {each}" for each in others), "")
        raise CrosstopicError(
            f"{root}: holds no text files (.txt, .md, .docx or no suffix){advice}"
        )
    warn_of_skipped(root, skipped)
    splits = [record.get("split") for record in records]
    if not (all(splits) or has_training(splits)):  # dev/ beside sport/ is a subject.
        for record in records:
            record.pop("split", None)
    if doubtful:
        warn(
            f"{doubtful[0]}: seems to hold several documents, but was read as one "
            f"({len(doubtful):,} such files in all); split it, or give its format, such as 'csv', "
            "'json' or 'opus'"
        )
    return [Table(source, tables.columns_of(root, records), places.__getitem__, notation=_NOTATION)]


def _without_clashes(record: texts.Record) -> texts.Record:
    """Rename a file's own fields, such as ``Lang``, which would pass for one of our columns."""
    taken = ("id", "lang", "language", "split", "label")
    return {
        f"original_{name}" if name.lower() in taken else name: value
        for name, value in record.items()
    }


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
    depth = int(len(folders) > 1 and split_of_folder(folders[0]) is not None)  # train/de/a.txt
    if lang is None and folders and (lang := as_language(folders[depth])):
        del folders[depth]
    stem, _, tag = name.rpartition(".")
    if stem and (tagged := as_language(tag)) and lang in (None, tagged):
        lang, name = tagged, stem
    elif lang is None and (lang := language_of_name(name)):
        name = re.sub(r"[-_ ][^-_ ]+$", "", name)
    # File names are UTF-8 whatever the locale, and macOS stores their accents apart.
    name = os.fsencode("/".join([*folders, name])).decode("utf-8", errors="backslashreplace")
    return lang, normal_form("NFC", name)
