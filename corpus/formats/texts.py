"""One file of running text, plain or Word's, and the several documents that it may hold."""

import re
import zipfile
from pathlib import Path
from typing import Any

from crosstopic.corpus.documents.tables import Source
from crosstopic.corpus.errors import CrosstopicError
from crosstopic.corpus.files import check_not_reserved, read_lines, suffix_of, unpacked_name
from crosstopic.corpus.formats.csv import read_rows
from crosstopic.corpus.limits import check_archive

Record = dict[str, Any]

_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_SPACES = {f"{_WORD}p": "\n", f"{_WORD}br": "\n", f"{_WORD}tab": " ", f"{_WORD}noBreakHyphen": "-"}
# Nexis begins an article with the first, and Nexis Uni and Factiva end one with the second.
_START = re.compile(
    r"^[ \t\f]*(?:\d+ of \d+ DOCUMENTS?|Do[ck]ument \d+ (?:of|von|de|sur) \d+)[ \t]*$", re.MULTILINE
)
_END = re.compile(r"^[ \t\f]*(?:End of Document|Document [A-Za-z\d]{25})[ \t]*$", re.MULTILINE)
_FIELD = re.compile(
    r"^(BYLINE|SECTION|LENGTH|DATELINE|LOAD-DATE|LANGUAGE|PUBLICATION-TYPE|Load-Date): +(.*)$",
    re.MULTILINE,
)
_KEYED_LINE = re.compile(r"(\S*\d)\t(.*)")
_OTHER_MARK = re.compile(
    r"""^(?:<(?:doc|DOC|text)[ >]|\{\s*".*\}$|From \S+ \w{3} \w{3} [ \d]\d |\*{4} \*\w"""
    r"|TY  - |PMID- |FN Clarivate|PT [JBS]$|@\w+\{|_{60}$)",  # bibliographies, and ProQuest
    re.MULTILINE,
)
_META = re.compile(r"-meta(-en)?\.tsv$")


def read_text(source: Source, path: Path) -> str:
    """Return all of a file's text."""
    if suffix_of(path) == ".docx":
        return _text_of_word(path).strip()
    return "\n".join(line for _, line in read_lines(path, source.options.encoding)).strip()


def documents_in(source: Source, path: Path, text: str) -> dict[str, Record]:
    """Return a file's speeches or articles by their names in it, or none if it is one document."""
    if starts := _START.split(text)[1:]:
        return _articles(starts)
    if len(ends := _END.split(text)) > 2:
        return _articles(ends)
    meta, speeches = meta_beside(path), _keyed_lines(text)
    # An essay's paragraphs may have numbers, and an interview Q1 and A1, but neither has u1 and u2.
    stems = {"".join(filter(str.isalpha, key)) for key in speeches}
    if not (meta or (len(speeches) > 1 and len(stems) == 1 and all(stems))):
        return {}
    if meta:
        header, *rows = (cells for _, cells in read_rows(meta, source.options.encoding)[1])
        # ParlaMint writes a dash for a gap, and gives a speech's id in one of the first columns.
        for cells in rows:
            if key := next((cell for cell in cells if cell in speeches), None):
                columns = zip(header, cells, strict=False)
                filled = {name: cell for name, cell in columns if cell not in ("", "-", key)}
                speeches[key] = filled | speeches[key]
    return speeches


def may_hold_several(text: str) -> bool:
    """Tell text with the marks of JSON Lines, a mailbox, a bibliography, tags or numbered rows."""
    has_marks = _OTHER_MARK.match(text) and len(_OTHER_MARK.findall(text)) > 1
    return has_marks or len(_keyed_lines(text)) > 1


def is_export(head: str) -> bool:
    """Tell a newspaper archive's export by its first lines."""
    return _START.search(head) is not None


def meta_beside(path: Path) -> Path | None:
    """Return the table in which ParlaMint describes a file's speeches."""
    meta = path.with_name(f"{unpacked_name(path).stem}-meta.tsv")
    return meta if suffix_of(path) == ".txt" and meta.is_file() else None


def is_meta(path: Path) -> bool:
    """Tell such a table, or its English twin."""
    return bool(_META.search(path.name)) and path.with_name(_META.sub(".txt", path.name)).is_file()


def _keyed_lines(text: str) -> dict[str, Record]:
    """Return the lines by their keys, or none unless each has a key of its own before a tab."""
    if not _KEYED_LINE.match(text):
        return {}
    lines = list(filter(str.strip, text.split("\n")))
    found = filter(None, (_KEYED_LINE.fullmatch(line.strip(" ") + "\t") for line in lines))
    records = {line[1]: {"text": line[2].strip()} for line in found}
    return records if len(records) == len(lines) else {}


def _articles(texts: list[str]) -> dict[str, Record]:
    return {
        str(number): {name.lower(): value.strip() for name, value in _FIELD.findall(text)}
        | {"text": _FIELD.sub("", text).strip(), "link": None}
        for number, text in enumerate(filter(str.strip, texts), 1)
    }


def _text_of_word(path: Path) -> str:
    """Return the paragraphs and tables of the main text, as if tracked changes were accepted."""
    from defusedxml.ElementTree import fromstring

    check_not_reserved(path)
    try:
        with zipfile.ZipFile(path) as archive:
            check_archive(path, archive, "save it as plain text")
            parts = fromstring(archive.read("word/document.xml")).iter()
    except CrosstopicError:
        raise
    except Exception as error:  # zipfile, zlib and the XML parser have errors of their own.
        raise CrosstopicError(
            f"{path}: is missing, damaged, protected by a password, or no Word document"
        ) from error
    return "".join(
        (part.text or "") if part.tag == f"{_WORD}t" else _SPACES.get(part.tag, "")
        for part in parts
    )
