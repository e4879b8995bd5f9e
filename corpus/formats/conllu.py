"""CoNLL-U, in which Universal Dependencies and its parsers write a word on each line."""

import re
from collections.abc import Sequence
from typing import Any

from crosstopic.corpus.documents import tables
from crosstopic.corpus.documents.tables import Source, Table
from crosstopic.corpus.errors import CrosstopicError, cause_of
from crosstopic.corpus.languages import as_language, language_of_name

_FIRST_WORD = re.compile(r"1(-\d+)?(\t[^\t]+){5}\t(\d+|_)(\t[^\t]+){3}")


def is_conllu(lines: Sequence[str]) -> bool:
    """Tell whether the first line after any comments is a sentence's first word."""
    first = next((line for line in lines if not line.startswith("#")), "")
    return _FIRST_WORD.fullmatch(first.strip()) is not None


def read_conllu(source: Source) -> list[Table]:
    """Make a document of each ``newdoc`` or, if there is none, of each sentence."""
    from conllu import parse
    from conllu.exceptions import ParseException

    def flag(name: str, value: str | None) -> tuple[str, str]:
        return "newdoc id", ""

    lines = "\n".join(map(str.strip, source.lines()))
    try:
        parsed = parse(lines, ["id", "form", "lemma"], metadata_parsers={"newdoc": flag})
    except ParseException as error:
        raise CrosstopicError(f"{source.path}: is not CoNLL-U ({cause_of(error)})") from None
    sentences = [each for each in parsed if each]
    key = "newdoc id" if any("newdoc id" in each.metadata for each in sentences) else "sent_id"
    documents: list[list[Any]] = []
    for sentence in sentences:
        if key == "sent_id" or key in sentence.metadata or not documents:
            documents.append([])
        documents[-1].append(sentence)
    ids = [own[0].metadata.get(key) for own in documents]
    columns = {"text": ["\n".join(map(_text, own)) for own in documents]}
    if "lemma" in source.asked("text", "tokens"):
        columns = {"lemma": [" ".join(_words(each, "lemma") for each in own) for own in documents]}
    # Parsers number each file's sentences from 1.
    named = {"id": ids} if len(set(ids)) == len(ids) and not any(map(_is_number, ids)) else {}
    where = tables.numbered(source.path, "document", range(1, len(ids) + 1))
    # A treebank is named like en_ewt-ud-train.conllu.
    name = source.path.name
    lang = as_language(name.partition("_")[0]) if "-ud-" in name else language_of_name(name)
    return [Table(source, named | columns, where, lang)]


def _text(sentence: Any) -> str:
    return sentence.metadata.get("text") or _words(sentence, "form")


def _words(sentence: Any, field: str) -> str:
    return " ".join(word.get(field) or "" for word in sentence if isinstance(word["id"], int))


def _is_number(key: str | None) -> bool:
    return key is not None and key.isdecimal()
