"""The data files of Stata, SPSS, SAS and R, with the labels of their values."""

import datetime
import io
import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from crosstopic.corpus.documents import tables
from crosstopic.corpus.documents.tables import Source, Table
from crosstopic.corpus.documents.values import is_missing
from crosstopic.corpus.errors import CrosstopicError, cause_of, ignored_warnings
from crosstopic.corpus.files import open_binary, suffix_of
from crosstopic.corpus.limits import check_width

_PROGRAMS = {
    "dta": "Stata", "sav": "SPSS", "zsav": "SPSS", "por": "SPSS", "sas7bdat": "SAS", "xpt": "SAS",
    "rds": "R", "rda": "R", "rdata": "R",
}  # fmt: skip
SUFFIXES = tuple(_PROGRAMS)
_READERS = {"zsav": "sav", "xpt": "xport"}
_STATA_PERIOD = re.compile(r"%-?t([mq])")

Columns = dict[str, list[Any]]
Labels = dict[str, Mapping[Any, str]]


def read_statistics(source: Source) -> list[Table]:
    """Read a data frame. A column whose values all have labels shows those, unless it is rated."""
    path, suffix = source.path, suffix_of(source.path).lstrip(".")
    if suffix not in SUFFIXES:
        raise CrosstopicError(f"{path}: needs one of the suffixes {', '.join(SUFFIXES)}")
    with open_binary(path) as file:
        content = file.read()
    program = _PROGRAMS[suffix]
    try:
        columns, labels = _of_r(content) if program == "R" else _of_readstat(content, suffix)
    except ImportError as error:
        raise CrosstopicError(
            f'{path}: is a file of {program}; pip install "crosstopic[statistics]", or save '
            "it as CSV"
        ) from error
    except Exception as error:  # The libraries meet a damaged file with errors of every kind.
        raise CrosstopicError(
            f"{path}: cannot be read as a file of {program} ({cause_of(error)}); save it as CSV"
        ) from error
    check_width(path, len(columns))
    for name, values in columns.items():
        cells = [None if _is_blank(value) else _as_datetime(value) for value in values]
        own = {} if "response" in source.standard_names(name) else labels.get(name, {})
        is_labelled = own and all(cell is None or cell in own for cell in cells)
        columns[name] = list(map(own.get, cells)) if is_labelled else cells
    size = max(map(len, columns.values()), default=0)
    return [Table(source, columns, tables.numbered(path, "row", range(1, size + 1)))]


def _of_readstat(content: bytes, suffix: str) -> tuple[Columns, Labels]:
    import pyreadstat

    read = getattr(pyreadstat, f"read_{_READERS.get(suffix, suffix)}")
    columns, about = read(io.BytesIO(content), output_format="dict")
    for name, format in about.original_variable_types.items():
        if period := _STATA_PERIOD.match(format or ""):  # These count from 1960.
            first = pd.Period("1960", period[1].upper())
            columns[name] = [own if own is None else str(first + int(own)) for own in columns[name]]
    return dict(columns), about.variable_value_labels


def _of_r(content: bytes) -> tuple[Columns, Labels]:
    from rdata import conversion, parser

    classes = {
        "Date": lambda days, _: pd.to_datetime(pd.Series(days), unit="D").to_numpy(),
        "POSIXct": lambda seconds, _: pd.to_datetime(pd.Series(seconds), unit="s").to_numpy(),
        "haven_labelled": _labelled,
    }
    with ignored_warnings("rdata"):  # It warns of each class that it reads as a plainer one.
        found = conversion.convert(
            parser.parse_data(content), {**conversion.DEFAULT_CLASS_MAP, **classes}
        )
    objects = found.values() if isinstance(found, dict) else [found]
    frames = [each for each in objects if isinstance(each, pd.DataFrame)]
    if len(frames) != 1:
        raise ValueError(f"it holds {len(frames)} data frames, where one is needed")
    return {str(name): column.tolist() for name, column in frames[0].items()}, {}


def _labelled(codes: Any, attributes: Mapping[str, Any]) -> Any:
    """Keep the labels that R's haven took over from another program's file, if all have one."""
    if "labels" not in attributes:
        return codes
    names = {code: name for name, code in attributes["labels"].to_series().items()}
    labelled = pd.Series(codes).map(names)
    return labelled.to_numpy() if labelled.count() == pd.Series(codes).count() else codes


def _is_blank(value: Any) -> bool:
    return is_missing(value) or (isinstance(value, str) and not value)


def _as_datetime(value: Any) -> Any:
    if isinstance(value, pd.Timestamp):
        return value.to_pydatetime(warn=False)
    is_day = type(value) is datetime.date
    return datetime.datetime.combine(value, datetime.time()) if is_day else value
