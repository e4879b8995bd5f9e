"""Read the documents and the lexicons that the arguments name."""

from argparse import Namespace
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from crosstopic.cli.arguments.groups import LEXICON, PREPROCESSING, READING
from crosstopic.cli.console import note, progress
from crosstopic.cli.options import for_languages, given, name_of, only_with, refuse
from crosstopic.corpus import (
    Corpus,
    CrosstopicError,
    Encoder,
    Lexicon,
    read_documents,
    read_lexicon,
    read_vectors,
)
from crosstopic.corpus.internal import corpus_of_shards, metadata_of, normalize_language, warn


def documents_of(
    args: Namespace, files: Sequence[Path], split: str | None = None, *, held_out: bool = False
) -> pd.DataFrame:
    """Read files, and keep the rows of a split and of ``--keep-lang``.

    Files that are ``held_out`` may be of another number than the others, and lack a language.
    """
    options = _reading_options(args)
    if held_out and "files" in args:
        # These may have a value for each of the other files.
        for name in ["vocabulary"] if args.format == "wide" else ["vocabulary", "lang"]:
            if len(options.get(name, ())) == len(args.files) not in (1, len(files)):
                del options[name]
    frame = read_documents(*files, **options)
    names = ", ".join(map(str, files))
    if split is not None:
        if "split" not in frame:
            raise CrosstopicError(f"{names}: there is no split column to find {split!r} in")
        frame = _rows_with(frame, "split", [split], names)
    if args.keep_lang:
        wanted = list(map(normalize_language, args.keep_lang))
        present = [lang for lang in wanted if (frame["lang"] == lang).any()]
        frame = _rows_with(frame, "lang", present if held_out and present else wanted, names)
    return frame


def corpus_without_text(args: Namespace) -> Corpus:
    """Read the files one at a time, and keep the rows of ``--split`` and of ``--keep-lang``."""
    languages = list(map(normalize_language, args.keep_lang or ()))

    def select(frame: pd.DataFrame) -> pd.DataFrame:
        if "text" not in frame:
            _refuse_options_for_text(args)
        if args.split is not None:
            if "split" not in frame:
                raise CrosstopicError(f"there is no split column to find {args.split!r} in")
            frame = frame[_folded(frame["split"]).isin([args.split.lower()])]
        return frame[frame["lang"].isin(languages)] if languages else frame

    preprocessing = partial(_preprocessing, args, some=True)
    corpus = corpus_of_shards(args.files, _reading_options(args), preprocessing, select)
    # Only now can it be said whether a language that the options name is missing.
    _rows_with(metadata_of(corpus), "lang", languages, ", ".join(map(str, args.files)))
    _preprocessing(args, corpus.languages)
    return corpus


def held_out_documents(args: Namespace) -> dict[str, pd.DataFrame]:
    """Read those of the reference and the test documents that were given."""
    found = {}
    for name in ("reference", "test"):
        only_with(args, [f"--{name}-split"], f"--{name}")
        if files := getattr(args, name, None):
            split = getattr(args, f"{name}_split")
            found[name] = frame = documents_of(args, files, split, held_out=True)
            if split is None and "split" in frame and _folded(frame["split"]).isin(["train"]).any():
                warn(
                    "the documents of the split 'train' count as unseen unless fitted; "
                    f"--{name}-split would choose one",
                    stacklevel=2,
                )
    return found


def corpus_options(args: Namespace, documents: pd.DataFrame) -> dict[str, Any]:
    """Return the options for `Corpus`."""
    if "text" not in documents:
        _refuse_options_for_text(args)
    return _preprocessing(args, list(documents["lang"].unique()))


def _refuse_options_for_text(args: Namespace) -> None:
    for_text = [flag for flag in PREPROCESSING if not flag.endswith("-df")]
    refuse(args, for_text, "does not apply to documents given as tokens")


def _preprocessing(args: Namespace, languages: Sequence[str], some: bool = False) -> dict[str, Any]:
    if args.phrases:
        refuse(args, ["--phrase-list"], "does not go with --phrases, which finds its own")
    options = given(args, "--phrases")
    for flag in PREPROCESSING:
        if flag != "--phrases" and given(args, flag):
            name = "phrases" if flag == "--phrase-list" else name_of(flag)
            add = name == "extra_stop_words"
            options[name] = for_languages(args, flag, languages, add=add, some=some)
    return options


def lexicon_of(args: Namespace) -> Lexicon | None:
    """Read all ``--lexicon`` files as one."""
    only_with(args, LEXICON, "--lexicon")
    if not args.lexicon:
        return None
    note(args, f"reading {', '.join(map(str, args.lexicon))}")
    return read_lexicon(
        *args.lexicon,
        format=args.lexicon_format,
        languages=args.lexicon_lang,
        encoding=args.lexicon_encoding,
    )


def encoder_of(args: Namespace) -> Encoder | None:
    """Return the ``--encoder``, or read all ``--vectors`` as one."""
    if args.encoder is not None:
        refuse(args, ["--vectors"], "takes the place of --encoder; give one of them")
        if args.encoder == "documents":
            return Encoder.from_documents()
        return Encoder(None if args.encoder == "default" else args.encoder, progress=progress(args))
    if not args.vectors:
        return None
    languages, files = zip(*args.vectors, strict=True)
    if None in languages:
        raise CrosstopicError("--vectors needs each file's language, as in en=wiki.en.align.vec")
    note(args, f"reading {', '.join(map(str, files))}")
    return read_vectors(*files, languages=languages)


def _reading_options(args: Namespace) -> dict[str, Any]:
    columns: dict[str, list[str]] = {}
    for ours, theirs in args.columns or ():
        columns.setdefault(ours, []).append(theirs)
    flags = [flag for flag in READING if flag not in ("--columns", "--keep-lang")]
    return given(args, *flags) | {"columns": columns}


def _folded(column: pd.Series) -> pd.Series:
    return column.convert_dtypes().astype("string").str.lower()


def _rows_with(frame: pd.DataFrame, column: str, wanted: list[str], files: str) -> pd.DataFrame:
    cells, wanted = _folded(frame[column]), [value.lower() for value in wanted]
    found = list(cells.dropna().unique())
    if missing := [value for value in wanted if value not in found]:
        raise CrosstopicError(
            f"{files}: no document has the {column} {missing[0]!r}, only {', '.join(found):.200}"
        )
    return frame[cells.isin(wanted)].reset_index(drop=True)
