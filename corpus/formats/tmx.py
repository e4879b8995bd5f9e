"""Translation memories in TMX: a unit holds one segment in several languages."""

from collections.abc import Sequence
from typing import Any
from xml.etree.ElementTree import Element

from crosstopic.corpus.documents import tables
from crosstopic.corpus.documents.numbers import Notation
from crosstopic.corpus.documents.tables import Source, Table
from crosstopic.corpus.errors import CrosstopicError, warn
from crosstopic.corpus.formats.xml import xml_records
from crosstopic.corpus.languages import normalize_language

# These hold the formatting codes of the original file, not its text.
_CODES = ("bpt", "ept", "it", "ph", "ut")


def read_tmx(sources: Sequence[Source]) -> list[Table]:
    """Read files together, since the units' own ids are used only if they are all different."""
    found = [_read_file(source) for source in sources]
    ids = [key for table in found for key in table.columns.get("tuid", [None])]
    if all(ids) and len(set(ids)) == len(ids) and "tuid" not in sources[0].asked(*tables.COLUMNS):
        for table in found:
            table.columns["id"] = table.columns.pop("tuid")
    return found


def _read_file(source: Source) -> Table:
    records: list[dict[str, Any]] = []
    num_repeats = 0
    for number, unit in enumerate(xml_records(source.path, source.options.encoding, ["tu"]), 1):
        texts: dict[str, str] = {}
        for variant in unit.iter("tuv"):
            code = variant.get("xml:lang") or variant.get("lang") or ""
            if not code.strip():
                raise CrosstopicError(f"{source.path}, unit {number}: a <tuv> has no xml:lang")
            lang, text = normalize_language(code), " ".join(map(_text, variant.iter("seg")))
            num_repeats += lang in texts
            texts.setdefault(lang, text.strip())
        record: dict[str, Any] = _properties(unit)
        record |= {name: unit.get(name) for name in ("tuid", "creationdate") if unit.get(name)}
        records.append(record | {"text": texts})
    if num_repeats:
        warn(
            f"{source.path}: {num_repeats:,} segment(s) were left out, as their unit has an "
            "earlier one in the same language"
        )
    columns = tables.columns_of(source.path, records)
    where = tables.numbered(source.path, "unit", range(1, len(records) + 1))
    return Table(source, columns, where, notation=Notation(numbers_are_text=True))


def _properties(unit: Element) -> dict[str, str | None]:
    """Return a unit's properties by type. The values of a repeated one are joined."""
    values: dict[str, list[str]] = {}
    for each in unit.findall("prop"):
        values.setdefault(each.get("type", "prop"), []).extend(filter(None, [each.text]))
    return {name: "; ".join(own) or None for name, own in values.items()}


def _text(element: Element) -> str:
    parts = [element.text or ""]
    for child in element:
        # A placeholder is a line break or a picture, which sets words apart.
        parts.append(" " * (child.tag == "ph") if child.tag in _CODES else _text(child))
        parts.append(child.tail or "")
    return "".join(parts)
