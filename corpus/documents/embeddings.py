"""The column ``embedding``: a vector of each whole document, from any encoder of the user's."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from crosstopic.corpus.documents.columns import Where
from crosstopic.corpus.documents.values import is_missing, means_missing
from crosstopic.corpus.errors import CrosstopicError

EMBEDDING = "embedding"
MAX_DIMENSIONS = 8192
_SEQUENCES = (list, tuple, np.ndarray)


def standard_embeddings(cells: pd.Series, where: Where) -> pd.Series:
    """Return vectors as float32 arrays of one length, and blanks as None.

    A column of that name which holds no list at all means something else, and is kept as it is.
    """
    if not any(isinstance(cell, _SEQUENCES) or str(cell).startswith("[") for cell in cells):
        return cells
    vectors, first = np.full(len(cells), None), None
    for row, cell in enumerate(cells):
        try:
            vectors[row] = vector = _as_vector(cell)
        except CrosstopicError as error:
            raise CrosstopicError(f"{where(row)}: the embedding {error}") from None
        if vector is None:
            continue
        first = row if first is None else first
        if len(vector) != len(vectors[first]):
            raise CrosstopicError(
                f"{where(row)}: the embedding has {len(vector):,} numbers, but that of "
                f"{where(first)} has {len(vectors[first]):,}; all must come from one encoder"
            )
    return pd.Series(vectors, cells.index, object)


def are_embeddings(cells: Any) -> bool:
    """Tell whether a column, if there is one, is as `standard_embeddings` leaves vectors."""
    given = [] if cells is None else [cell for cell in cells if not is_missing(cell)]
    return bool(given) and all(
        isinstance(cell, np.ndarray) and cell.dtype == np.float32 and cell.shape == (given[0].size,)
        for cell in given
    )


def embedding_matrix(documents: pd.DataFrame) -> NDArray[np.float32] | None:
    """Return the (document, dimension) vectors, with zeros for a blank, or None without any."""
    if not are_embeddings(cells := documents.get(EMBEDDING)):
        return None
    blank = np.zeros_like(cells.dropna().iloc[0])
    return np.array([blank if is_missing(cell) else cell for cell in cells])


def _as_vector(cell: Any) -> NDArray[np.float32] | None:
    """Read a list, or text as JSON, Python or NumPy prints one."""
    if is_missing(cell) or (isinstance(cell, str) and means_missing(cell)):
        return None
    if isinstance(cell, str):
        text = cell.strip()
        if "..." in text or not (text.startswith("[") and text.endswith("]")):
            raise CrosstopicError(f"must be a whole list, such as [0.1, -0.2], not {text!r:.40}")
        cell = text[1:-1].replace(",", " ").split()
    try:
        with np.errstate(over="ignore"):
            vector = np.array(cell, np.float32)
    except (TypeError, ValueError, OverflowError) as error:
        raise CrosstopicError(f"must be a flat list of numbers ({error!s:.80})") from None
    if vector.ndim != 1 or len(vector) > MAX_DIMENSIONS:
        raise CrosstopicError(
            f"must be a flat list of up to {MAX_DIMENSIONS:,} numbers, but has the shape "
            f"{vector.shape}"
        )
    if not np.isfinite(vector).all():
        raise CrosstopicError("has a value that is missing or not finite")
    return vector if len(vector) else None
