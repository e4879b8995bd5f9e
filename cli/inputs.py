"""The options that read documents and lexicons, and that turn text into a corpus."""

import argparse
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crosstopic.cli import values
from crosstopic.cli.console import UsageError, note
from crosstopic.cli.outputs import path

if TYPE_CHECKING:
    import pandas as pd

    from crosstopic.corpus import Lexicon

READER_OPTIONS = ("lang", "format", "columns", "encoding", "keep_lang")
CORPUS_OPTIONS = ("min_df", "max_df", "stem", "stop_words")
LEXICON_OPTIONS = ("lexicon_format", "lexicon_lang", "lexicon_encoding")
_HELD_OUT = {
    "reference": "unseen linked documents, for coherence across languages",
    "test": "unseen documents: with links for retrieval, with labels or responses for errors",
}


def add_fit_argument(parser: argparse.ArgumentParser) -> None:
    """Add the saved fit that a command reads, and the choice of its chain."""
    parser.add_argument("run", type=path, metavar="RUN", help="a saved fit")
    parser.add_argument(
        "--chain", type=values.natural, metavar="N", help="the chain, from 0 (default: the best)"
    )


def add_reader_options(parser: argparse.ArgumentParser, *, split: bool = True) -> None:
    """Add the options of `read_documents`, and those that choose rows."""
    add = parser.add_argument_group("reading documents").add_argument
    codes: dict[str, Any] = {"type": values.listed(str), "action": "extend", "metavar": "CODES"}
    add("--lang", help="the language of files that state none: one, or one a file", **codes)
    add(
        "--format",
        metavar="NAME",
        help="json, csv, excel, parquet, mallet, mallet-tokens, folder, opus or wikipedia "
        "(default: detected)",
    )
    add(
        "--columns",
        type=values.listed(_column),
        action="extend",
        metavar="OURS=THEIRS",
        help="the files' names for our columns, as in text=body,link=id",
    )
    add("--encoding", metavar="NAME", help="of text files (default: detected)")
    add("--keep-lang", help="use only the documents in these languages, as in en,de", **codes)
    if split:
        add("--split", metavar="NAME", help="use only the rows with this value in the split column")


def add_held_out_options(parser: argparse.ArgumentParser) -> None:
    """Add the files of unseen documents."""
    add = parser.add_argument_group("held-out documents").add_argument
    for name, purpose in _HELD_OUT.items():
        add(f"--{name}", type=path, nargs="+", action="extend", metavar="FILE", help=purpose)
        add(f"--{name}-split", metavar="NAME", help="use only this split of those files")


def add_corpus_options(parser: argparse.ArgumentParser) -> None:
    """Add the options of `Corpus`."""
    about = "Each takes one value for all languages, or LANG=VALUE, and may be repeated."
    add = parser.add_argument_group("preprocessing", about).add_argument
    bounds: dict[str, Any] = {"action": "extend", "metavar": "N"}
    bounds["type"] = values.listed(values.by_language(values.count_or_share))
    add("--min-df", help="drop words in fewer documents: a count, or a share like 0.01", **bounds)
    add("--max-df", help="drop words in more documents: a count, or a share like 0.5", **bounds)
    add(
        "--stem",
        type=values.listed(values.by_language(_yes_or_no)),
        action="extend",
        metavar="yes|no",
        help="whether to stem (default: yes)",
    )
    add(
        "--stop-words",
        type=values.by_language(_stop_words),
        action="append",
        metavar="FILE",
        help="a stop list's file, 'none', or 'default' for the built-in function words",
    )


def add_lexicon_options(parser: argparse.ArgumentParser, purpose: str) -> None:
    """Add the options of `read_lexicon`."""
    add = parser.add_argument_group("lexicon").add_argument
    add(
        "--lexicon",
        type=path,
        action="append",
        metavar="FILE",
        help=f"a dictionary or wordnet, {purpose}; repeat it to read several together",
    )
    add("--lexicon-format", metavar="NAME", help="such as pairs or ding (default: detected)")
    add(
        "--lexicon-lang",
        type=values.listed(str),
        metavar="CODES",
        help="the languages to keep, or those of a pair list's columns, as in en,de",
    )
    add("--lexicon-encoding", metavar="NAME", help="of the lexicon's files (default: detected)")


def documents_of(
    args: argparse.Namespace,
    files: Sequence[Path],
    split: str | None = None,
    *,
    held_out: bool = False,
) -> "pd.DataFrame":
    """Read files, and keep the rows of a split and of ``--keep-lang``.

    Files that are ``held_out`` may be of another number than ``--lang``'s, and lack a language.
    """
    from crosstopic.corpus import read_documents
    from crosstopic.corpus.internal import normalize_language

    options = values.given(args, ("lang", "format", "encoding"))
    if held_out and getattr(args, "files", None) and len(args.lang or ()) not in (0, 1, len(files)):
        del options["lang"]
    frame = read_documents(*files, columns=dict(args.columns or ()), **options)
    names = ", ".join(map(str, files))
    if split is not None:
        if "split" not in frame:
            raise UsageError(f"{names}: there is no split column to find {split!r} in")
        frame = _rows_with(frame, "split", [split], names)
    if args.keep_lang:
        wanted = list(map(normalize_language, args.keep_lang))
        present = [lang for lang in wanted if (frame["lang"] == lang).any()]
        frame = _rows_with(frame, "lang", present if held_out and present else wanted, names)
    return frame


def held_out_documents(args: argparse.Namespace) -> dict[str, "pd.DataFrame"]:
    """Read those of the reference and the test documents that were given."""
    found = {}
    for name in _HELD_OUT:
        files, split = getattr(args, name), getattr(args, f"{name}_split")
        if files is None:
            values.refuse(args, [f"{name}_split"], f"applies only with --{name}")
            continue
        found[name] = documents_of(args, files, split, held_out=True)
        if split is None:
            warn_of_split(found[name], "train", f"count as unseen; --{name}-split would choose one")
    return found


def warn_of_split(documents: "pd.DataFrame", split: str, consequence: str) -> None:
    """Warn if documents are used that their ``split`` column sets aside for something else."""
    from crosstopic.corpus import CrosstopicWarning

    if "split" in documents and (documents["split"] == split).any():
        message = f"the documents of the split {split!r} {consequence}"
        warnings.warn(message, CrosstopicWarning, stacklevel=2)


def files_of(args: argparse.Namespace) -> list[Path]:
    """Return the files and folders of documents, lexicons and stop words that a command reads."""
    found = values.given(args, ("files", "lexicon", "ontology", *_HELD_OUT))
    stop_lists = [each for _, each in getattr(args, "stop_words", None) or ()]
    given = [*(file for files in found.values() for file in files), *stop_lists]
    return [file for file in given if isinstance(file, Path)]


def corpus_options(args: argparse.Namespace, documents: "pd.DataFrame") -> dict[str, Any]:
    """Return the options for `Corpus`."""
    if "text" not in documents:
        values.refuse(args, ("stem", "stop_words"), "does not apply to documents given as tokens")
    languages = list(documents["lang"].unique())
    return {
        name: values.for_languages(name, pairs, languages)
        for name, pairs in values.given(args, CORPUS_OPTIONS).items()
    }


def lexicon_of(args: argparse.Namespace) -> "Lexicon | None":
    """Read all ``--lexicon`` files as one."""
    if not args.lexicon:
        values.refuse(args, LEXICON_OPTIONS, "applies only with --lexicon")
        return None
    from crosstopic.corpus import read_lexicon

    note(args, f"reading {', '.join(map(str, args.lexicon))}")
    return read_lexicon(
        *args.lexicon,
        format=args.lexicon_format,
        languages=args.lexicon_lang,
        encoding=args.lexicon_encoding,
    )


def _rows_with(frame: "pd.DataFrame", column: str, wanted: list[str], files: str) -> "pd.DataFrame":
    cells = frame[column].convert_dtypes().astype("string")
    found = list(cells.dropna().unique())
    if missing := [value for value in wanted if value not in found]:
        raise UsageError(
            f"{files}: no document has the {column} {missing[0]!r}, only {', '.join(found):.200}"
        )
    return frame[cells.isin(wanted)].reset_index(drop=True)


def _column(text: str) -> tuple[str, str]:
    ours, _, theirs = text.partition("=")
    if not theirs:
        raise argparse.ArgumentTypeError(f"needs OURS=THEIRS, such as text=body, not {text!r}")
    return ours.strip(), theirs.strip()


def _yes_or_no(text: str) -> bool:
    return values.one_of(("yes", "no"))(text) == "yes"


def _stop_words(text: str) -> Path | str | None:
    return {"none": None, "default": text}[text] if text in ("none", "default") else path(text)
