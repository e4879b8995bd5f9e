"""The options of reading and of preprocessing, each with its default and its meaning.

This is their only declaration. A function that has ``**options`` shows them with `takes`, and the
command line and the estimator can list them with `dataclasses.fields`.
"""

# ruff: noqa: RUF009 (`option` returns a dataclass field)

import dataclasses
import inspect
import itertools
import math
import numbers
import os
import re
import typing
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Literal, TypeAlias, TypeVar

from crosstopic.corpus.errors import CrosstopicError, warn
from crosstopic.corpus.files import StrPath, read_lines

Markup: TypeAlias = Literal["auto", "strip", "keep"]
Tokenizer: TypeAlias = Callable[[str], Iterable[str]]
Stem: TypeAlias = bool | Callable[[str], str]
_Target = TypeVar("_Target")

_COUNT_OR_SHARE = "a whole number of documents or a share from 0.0 to 1.0"
# Snowball's lists mark comments with a bar, most others with a hash.
_COMMENT = re.compile(r"(?:^|\s)[#|].*")
_SEPARATORS = re.compile(r'[\s,;|，、"\[\]]+')


def option(default: Any, meaning: str, **limits: Any) -> Any:
    """Declare a field of a class of options. Its ``metadata`` holds the meaning and the limits."""
    return dataclasses.field(default=default, metadata={"meaning": meaning, **limits})


@dataclasses.dataclass(kw_only=True)
class ReadOptions:
    """How files of documents are read."""

    lang: str | Sequence[str | None] | None = option(
        None,
        "The language of documents that do not state theirs: one code, one for each path, or one "
        'for each column of text in a wide table. "auto" identifies each document\'s. By default '
        "it comes from a name such as en.csv, news.de.txt or en/train.jsonl.",
    )
    format: str | None = option(
        None,
        "One of json (lines or an array), csv (any separator), excel, parquet, wide (any of those, "
        "with a column for each language), tmx, mallet, mallet-tokens (its text is ready tokens), "
        "folder (of text or Word files), opus (line-aligned files), wikipedia, conllu, statistics "
        "(Stata, SPSS, SAS or R) and counts (a document-term matrix). By default it is detected "
        "for each path.",
    )
    columns: Mapping[str, str | int | Sequence[str | int]] | None = option(
        None,
        "Maps our column names to the files' own, or to their numbers from 1. Several columns of "
        'text are joined, as by {"text": ["title", "body"], "link": "id"}.',
    )
    encoding: str | None = option(None, "The encoding of text files. By default it is detected.")
    header_rows: int | None = option(
        None,
        "How many rows the header of a CSV file or a sheet has, or 0. By default it is detected.",
    )
    missing: str | Iterable[str] | None = option(
        None, "The values that stand for an empty cell, such as NA."
    )
    locale: str | None = option(
        None,
        "How dates and numbers are written, where a column leaves that open, as 01/02/2020 and "
        "1.234 do: en_US, en_GB, de and so on.",
    )
    vocabulary: StrPath | Sequence[StrPath] | None = option(
        None,
        "The file of a matrix's words: one, or one for each path. By default it lies beside it.",
    )

    def __post_init__(self) -> None:
        size = self.header_rows
        if size is not None and not (isinstance(size, numbers.Integral) and size >= 0):
            raise CrosstopicError(f"header_rows must be a whole number from 0 up, not {size!r:.40}")
        if self.locale is not None:
            self.locale = _checked_locale(self.locale)

    @property
    def is_wide(self) -> bool:
        """Whether the caller says that a row holds its text in several languages."""
        return str(self.format).lower() == "wide"


@dataclasses.dataclass(kw_only=True)
class TextOptions:
    """How one language is preprocessed. Lists of words are read from their files at once."""

    min_df: float = option(
        1,
        "Drop the words that occur in fewer of their language's documents. An integer is a count, "
        "and a float up to 1.0 is a share.",
    )
    max_df: float = option(1.0, "Drop the words that occur in more documents: a count or a share.")
    stem: Stem = option(
        True, "True for the language's Snowball stemmer, False for none, or a function of a word."
    )
    stop_words: Any = option(
        "default",
        '"default" for the built-in function words, None, a collection of words, or a file. In a '
        'word, * stands for any letters. ["de", "en"] applies both languages\' default lists.',
    )
    tokenizer: Tokenizer | None = option(
        None, "A function from a normalised text to its words, in place of the built-in splitting."
    )
    extra_stop_words: Any = option((), "Words, or a file of them, to drop as well as stop words.")
    phrases: Any = option(
        False,
        "True to find each language's collocations, or a list of phrases, or a file with one on "
        "each line. A phrase becomes one word, as new_york.",
    )
    markup: Markup = option(
        "auto",
        '"auto" removes tags, entities, addresses and mentions, and warns if they are common. '
        '"strip" does not warn, and also removes any name in angle brackets. "keep" removes '
        "nothing.",
    )

    def __post_init__(self) -> None:
        for name, is_valid, wanted in (
            ("min_df", _is_count_or_share(self.min_df), _COUNT_OR_SHARE),
            ("max_df", _is_count_or_share(self.max_df), _COUNT_OR_SHARE),
            (
                "stem",
                isinstance(self.stem, bool) or callable(self.stem),
                "True, False or a function",
            ),
            ("tokenizer", self.tokenizer is None or callable(self.tokenizer), "a function or None"),
            ("markup", str(self.markup) in typing.get_args(Markup), '"auto", "strip" or "keep"'),
        ):
            if not is_valid:
                raise CrosstopicError(f"{name} must be {wanted}, not {getattr(self, name)!r:.40}")
        if not self.has_default_list:
            self.stop_words = _word_list("stop_words", self.stop_words, '"default", None,')
        self.extra_stop_words = _word_list("extra_stop_words", self.extra_stop_words, "None,")
        if not isinstance(self.phrases, bool):
            self.phrases = _word_list("phrases", self.phrases, "True, False,") or False

    @property
    def has_default_list(self) -> bool:
        """Whether the language's default stop list applies."""
        return isinstance(self.stop_words, str) and self.stop_words == "default"


def takes(*kinds: Any) -> Callable[[_Target], _Target]:
    """Name the options of some classes in a signature, in the place of its ``**options``.

    Their meanings take the place of ``{options}`` in the docstring. One that the function names
    itself keeps the function's default.
    """
    fields = [each for kind in kinds for each in dataclasses.fields(kind)]
    keyword = partial(inspect.Parameter, kind=inspect.Parameter.KEYWORD_ONLY)
    parameters = [keyword(each.name, default=each.default, annotation=each.type) for each in fields]
    entries = "\n".join(map(_docstring_entry, fields))

    def decorate(target: Any) -> Any:
        function: Any = target.__init__ if inspect.isclass(target) else target
        signature = inspect.signature(function)
        *own, _ = signature.parameters.values()
        others = [each for each in parameters if each.name not in signature.parameters]
        function.__signature__ = signature.replace(parameters=[*own, *others])
        target.__doc__ = (inspect.getdoc(target) or "").replace("{options}", entries)
        return target

    return decorate


def by_kind(options: Mapping[str, Any], *kinds: Any) -> list[dict[str, Any]]:
    """Return the given options that belong to each class, and refuse any other."""
    names = [[each.name for each in dataclasses.fields(kind)] for kind in kinds]
    known = list(itertools.chain(*names))
    if unknown := [name for name in options if name not in known]:
        raise CrosstopicError(f"there is no option {unknown[0]!r}; choose from {', '.join(known)}")
    return [{name: _reusable(options[name]) for name in options if name in own} for own in names]


def by_language(options: Mapping[str, Any], languages: Collection[str]) -> dict[str, TextOptions]:
    """Return each language's options. A given one is a value for all, or a mapping by language."""
    from crosstopic.corpus.languages import normalize_language  # --help needs no pandas

    own: dict[str, dict[str, Any]] = {lang: {} for lang in languages}
    for name, given in by_kind(options, TextOptions)[0].items():
        values = given if isinstance(given, Mapping) else dict.fromkeys(languages, given)
        for code, value in values.items():
            if (lang := normalize_language(code)) in own:
                own[lang][name] = value
            else:
                warn(f"{name} names {lang!r}, but the corpus has {', '.join(languages)}")
    return {lang: TextOptions(**values) for lang, values in own.items()}


def _docstring_entry(field: dataclasses.Field[Any]) -> str:
    default = "" if field.default is None else f" The default is ``{field.default!r}``."
    return f"{field.name}\n    {field.metadata['meaning']}{default}"


def _reusable(value: Any) -> Any:
    """Spell an iterator out, since every file and every language must see all of it."""
    if isinstance(value, Mapping):
        return {name: _reusable(each) for name, each in value.items()}
    return list(value) if isinstance(value, Iterator) else value


def _checked_locale(name: object) -> str:
    from babel import Locale, UnknownLocaleError

    try:
        return str(Locale.parse(str(name).replace("-", "_")))
    except (ValueError, UnknownLocaleError):
        raise CrosstopicError(f"locale must be one such as en_GB or de, not {name!r:.40}") from None


def _is_count_or_share(value: Any) -> bool:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        return False
    return not value < 0 and (value <= 1 or value == math.inf or value % 1 == 0)


def _word_list(name: str, value: object, others: str) -> list[str]:
    if value is None:
        return []
    if isinstance(value, str | os.PathLike):
        return _read_word_list(name, value, others)
    words = []
    for item in value if isinstance(value, Iterable) else [value]:
        if isinstance(item, os.PathLike):
            words += _read_word_list(name, item, others)
        elif isinstance(item, str):
            words.append(str(item))
        else:
            raise CrosstopicError(
                f"{name} must be {others} a path or a list of strings; got {item!r:.40}"
            )
    # A set has no order of its own, and the record must not depend on the hash seed.
    return sorted(words) if isinstance(value, set | frozenset) else words


def _read_word_list(name: str, path: StrPath, others: str) -> list[str]:
    """Read a phrase a line, or stop words that spaces, commas or semicolons set apart too."""
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on an over-long name)
        raise CrosstopicError(
            f"{name}: there is no file {os.fspath(path)!r:.200}; give {others} a list of strings "
            "or the path of a file of them"
        )
    lines = [line for _, line in read_lines(path, has_option=False)]
    if name == "phrases":
        words = [line for line in map(str.strip, lines) if not line.startswith("#")]
    else:
        words = [word for line in lines for word in _SEPARATORS.split(_COMMENT.sub("", line))]
    if not any(words):
        raise CrosstopicError(f"{path}: the list is empty; for none, pass {name}=None")
    return list(filter(None, words))
