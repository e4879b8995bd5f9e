"""`inspect_documents`: a look at a corpus before any fitting."""

import numbers
import os
import shlex
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from crosstopic.corpus.corpus import Corpus
from crosstopic.corpus.errors import CrosstopicError, collected_warnings
from crosstopic.corpus.inspection.advice import fit_options
from crosstopic.corpus.inspection.facts import Facts
from crosstopic.corpus.inspection.problems import problems
from crosstopic.corpus.lexicons.lexicon import Lexicon
from crosstopic.corpus.options import ReadOptions, TextOptions, by_kind, takes
from crosstopic.corpus.reader import read_documents

_WIDTH = 100
_PAIRS_SHOWN = 15


@dataclass(frozen=True, eq=False, repr=False)
class Inspection:
    """What `inspect_documents` found. Print it to see all.

    Attributes
    ----------
    corpus : Corpus
        The documents, preprocessed.
    languages : DataFrame
        By language: ``documents``; of them ``linked``, ``blank`` and ``repeats``; ``tokens``, and
        those of the ``shortest``, ``median`` and ``longest`` document; distinct ``words``; and with
        a lexicon ``coverage``, the share of tokens whose translation is in the corpus.
    links : DataFrame
        ``source``, ``target`` and the ``links`` between them.
    commonest_words : dict of str to list of str
    columns : dict of str to str
        Each further column's type, its range or values, and its blanks, in words.
    problems : list of str
        What looks wrong, with the warnings of reading and preprocessing.
    fit_options : dict
        The flags that suit a first ``crosstopic fit``, and their values.
    """

    corpus: Corpus
    languages: pd.DataFrame
    links: pd.DataFrame
    commonest_words: dict[str, list[str]]
    columns: dict[str, str]
    problems: list[str]
    fit_options: dict[str, str | None]
    #: The words of a command line that reads and preprocesses the same documents.
    arguments: Sequence[str] = ("FILES",)

    @property
    def command(self) -> str:
        """The command to run next. Words in capitals stand for what was given in Python."""
        added = [word for pair in self.fit_options.items() for word in pair if word]
        return shlex.join(["crosstopic", "fit", *self.arguments, *added, "--out", "run"])

    def to_dict(self) -> dict[str, Any]:
        """Return all but the corpus as JSON data."""
        return {
            "languages": self.languages.to_dict("index"),
            "links": self.links.to_dict("records"),
            "commonest_words": self.commonest_words,
            "columns": self.columns,
            "preprocessing": self.corpus.preprocessing["preprocessing"],
            "removed": self.corpus.removed.to_dict("index"),
            "problems": self.problems,
            "command": self.command,
        }

    def __repr__(self) -> str:
        formats = dict.fromkeys(self.languages, "{:,.0f}".format) | {"coverage": "{:.0%}".format}
        table = self.languages.rename_axis(None).to_string(formatters=formats)
        pairs = [f"{a}-{b}={size:,}" for a, b, size in self.links.itertuples(index=False) if size]
        links = ", ".join(pairs[:_PAIRS_SHOWN] + ["..."] * (len(pairs) > _PAIRS_SHOWN)) or "none"
        words = {lang: " ".join(own) for lang, own in self.commonest_words.items()}
        doubts = [_wrapped("- ", problem) for problem in self.problems]
        sections = [
            table,
            _labelled({"links": links} | self.corpus.preprocessing),
            *(["Other columns\n" + _labelled(self.columns)] if self.columns else []),
            "Commonest words\n" + _labelled(words),
            "\n".join(["What looks wrong", *doubts]) if doubts else "Nothing looks wrong.",
            f"Next\n{self.command}",
        ]
        return "\n\n".join(sections)


@takes(ReadOptions, TextOptions)
def inspect_documents(
    *documents: Any, lexicon: Lexicon | None = None, num_words: int = 10, **options: Any
) -> Inspection:
    """Show what was read, what looks wrong with it, and the command that would fit it.

    Parameters
    ----------
    *documents
        Files or folders, or else one `Corpus`, DataFrame or list of mappings.
    lexicon
        A lexicon, whose coverage of the documents is measured.
    num_words
        How many of each language's commonest words to list.
    **options
        Those of `read_documents` and of `Corpus`.

    Examples
    --------
    >>> from crosstopic.corpus import sample_documents
    >>> inspect_documents(sample_documents(["en", "de"])).fit_options["--model"]
    'pltm'
    """
    if not isinstance(lexicon, Lexicon | None):
        raise CrosstopicError(f"lexicon must be a Lexicon, as read_lexicon gives: {lexicon!r:.60}")
    if not isinstance(num_words, numbers.Integral) or num_words < 1:
        raise CrosstopicError(f"num_words must be a whole number from 1 up, not {num_words!r:.40}")
    paths = _paths(documents)
    with collected_warnings() as messages:
        corpus = _corpus(paths, documents[0], options)
    facts = Facts(corpus, lexicon)
    advised = fit_options(facts)
    if "min_df" in options:
        advised.pop("--min-df", None)
    arguments = [*(paths or ["FILES"]), *(["OPTIONS"] if options else [])]
    if advised["--model"] in ("word-transfer", "tree-pltm"):
        arguments += ["--lexicon", "LEXICON"]
    return Inspection(
        corpus,
        facts.languages,
        facts.links,
        {lang: facts.commonest(lang, num_words) for lang in corpus.languages},
        facts.columns(),
        [*dict.fromkeys(messages), *problems(facts)],
        advised,
        arguments,
    )


def _paths(documents: Sequence[Any]) -> list[str]:
    """Return the paths that were given, one by one or in a list, or none if they are documents."""
    is_list = len(documents) == 1 and isinstance(documents[0], list | tuple)
    items = documents[0] if is_list else documents
    if items and all(isinstance(item, str | os.PathLike) for item in items):
        return list(map(os.fspath, items))
    if len(documents) != 1:
        raise CrosstopicError("give files, or one Corpus, DataFrame or list of documents")
    return []


def _corpus(paths: list[str], documents: Any, options: Mapping[str, Any]) -> Corpus:
    reading, preprocessing = by_kind(options, ReadOptions, TextOptions)
    if paths:
        return Corpus(read_documents(*paths, **reading), **preprocessing)
    if unused := options if isinstance(documents, Corpus) else reading:
        kind = type(documents).__name__
        raise CrosstopicError(f"the option {min(unused)} does not apply to a {kind}")
    return documents if isinstance(documents, Corpus) else Corpus(documents, **preprocessing)


def _labelled(lines: Mapping[str, str]) -> str:
    width = max(map(len, lines)) + 2
    return "\n".join(_wrapped(label.ljust(width), text) for label, text in lines.items())


def _wrapped(label: str, text: str) -> str:
    lines = textwrap.wrap(text, max(_WIDTH - len(label), 20), break_on_hyphens=False)
    return label + f"\n{' ' * len(label)}".join(lines)
