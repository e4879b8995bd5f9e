"""A row of topic shares for each document: as CSV, or by `write_shares` as Parquet files."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from crosstopic.analysis.exports.text import csv_lines, own_columns
from crosstopic.corpus import CrosstopicError
from crosstopic.corpus.internal import StrPath, make_folder, metadata_of, replacing_together
from crosstopic.inference import Fit
from crosstopic.inference.internal import all_names, chunks, given_names, normalised, topic_estimate
from crosstopic.models.internal import Indices

_ROWS_AT_ONCE = 200


def write_shares(
    result: Fit, folder: StrPath, *, chain: int | None = None, overwrite: bool = False
) -> list[Path]:
    """Write each document's shares, piece by piece, so that no (document, topic) array is held.

    There is a file for each value of the column ``shard``, which `read_corpus` fills, or else one
    file. A row has ``id``, ``lang``, a column for each topic, and the document's other columns.
    The topics' names are in the file's metadata, which pandas reads as ``attrs``.

    Parameters
    ----------
    chain
        One chain, for its last sweep. By default the shares are `Fit.posterior`'s.
    overwrite
        Whether to replace the shares that the folder has. They stay until all new ones are written.

    Returns
    -------
    The files, in the order in which their shards first occur.
    """
    import pyarrow
    import pyarrow.parquet

    tables_of = _tables(result, chain)
    frame, target = metadata_of(result.corpus), make_folder(folder)
    earlier = sorted(target.glob(f"shares-{'[0-9]' * 5}.parquet"))
    if foreign := [path for path in earlier if not _holds_shares(path)]:
        raise CrosstopicError(f"{foreign[0]}: holds no shares of ours, so it is never replaced")
    if earlier and not overwrite:
        raise CrosstopicError(f"{target}: has shares already; overwrite them, or name another")
    shards = pd.factorize(frame["shard"])[0] if "shard" in frame else np.zeros(len(frame), int)
    names = all_names(given_names(result, chain), result.num_topics)

    def as_arrow(table: pd.DataFrame) -> pyarrow.Table:
        arrow = pyarrow.Table.from_pandas(table, preserve_index=False)
        attrs = {"PANDAS_ATTRS": json.dumps({"topic_names": names})}  # as pandas itself writes them
        return arrow.replace_schema_metadata(arrow.schema.metadata | attrs)

    parts = frame.groupby(shards, sort=False).indices.values()
    files = [f"shares-{number:05}.parquet" for number in range(len(parts))]
    with replacing_together(target, sorted({*files, *(path.name for path in earlier)})) as new:
        for file, rows in zip(files, parts, strict=True):
            tables = map(as_arrow, tables_of(rows))
            first = next(tables)
            with pyarrow.parquet.ParquetWriter(new / file, first.schema) as out:
                out.write_table(first)
                for table in tables:
                    out.write_table(table)
    return [target / file for file in files]


def shares_csv(result: Fit, chain: int | None = None) -> Iterator[str]:
    """Yield a row for each document, with the columns of `write_shares`."""
    for number, table in enumerate(_tables(result, chain)(np.arange(len(result.corpus)))):
        yield csv_lines([table.columns] if number == 0 else [])
        for start in range(0, len(table), _ROWS_AT_ONCE):
            yield csv_lines(table.iloc[start : start + _ROWS_AT_ONCE].itertuples(index=False))


def _tables(result: Fit, chain: int | None) -> Callable[[Indices], Iterator[pd.DataFrame]]:
    """Return a function that yields some documents' shares and columns, piece by piece."""
    estimate, frame = topic_estimate(result, chain), metadata_of(result.corpus)
    topics = [f"topic_{number}" for number in range(result.num_topics)]
    own = own_columns(frame, ["id", "lang", *topics])
    # A column of Python objects may mix types, which Parquet cannot.
    columns = pd.concat([frame[["id", "lang"]], own], axis=1)
    columns = columns.astype(dict.fromkeys(columns.columns[columns.dtypes == "object"], "string"))

    def table_of(rows: Indices) -> pd.DataFrame:
        counts = estimate.document_counts[rows].astype(np.float64).toarray()
        if (is_empty := ~counts.any(axis=1)).any():
            counts[is_empty] = estimate.alpha_of(rows[is_empty])
        shares = pd.DataFrame(normalised(counts).astype(np.float32), columns=topics)
        known = columns.iloc[rows].reset_index(drop=True)
        return pd.concat([known.iloc[:, :2], shares, known.iloc[:, 2:]], axis=1)

    return lambda rows: (table_of(rows[piece]) for piece in chunks(len(rows), result.num_topics))


def _holds_shares(path: Path) -> bool:
    """Tell a file of `write_shares`, or an empty one."""
    import pyarrow.parquet

    try:
        names = pyarrow.parquet.read_schema(path).names
    except (OSError, ValueError):
        return path.is_file() and path.stat().st_size == 0
    return names[:3] == ["id", "lang", "topic_0"] and "text" not in names
