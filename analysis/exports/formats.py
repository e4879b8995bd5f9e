"""`export`: a fit in the formats of other tools."""

import inspect
import os
from collections.abc import Callable, Iterator
from typing import Any, TextIO

from crosstopic.analysis.exports import ldavis, mallet, shares, tables
from crosstopic.corpus import CrosstopicError
from crosstopic.corpus.internal import StrPath, writing
from crosstopic.inference import Fit
from crosstopic.inference.internal import fit_state

# Each yields its text in pieces, and its keyword arguments are the options that apply to it.
WRITERS: dict[str, Callable[..., Iterator[str]]] = {
    "mallet-state": mallet.state,
    "mallet-keys": mallet.topic_keys,
    "mallet-doc-topics": mallet.document_topics,
    "topics-csv": tables.topics,
    "documents-csv": tables.documents,
    "shares-csv": shares.shares_csv,
    "trace-csv": tables.trace,
    "word2vec": tables.word2vec,
    "pyldavis": ldavis.prepared_data,
}
_FOLDER = "shares-parquet"


def export(
    result: Fit,
    path: StrPath | TextIO,
    format: str,
    *,
    chain: int | None = None,
    lang: str | None = None,
    num_words: int | None = None,
    threshold: float | None = None,
) -> None:
    """Write a fit for another tool, piece by piece, so that no (document, topic) array is held.

    Parameters
    ----------
    path
        A file, which is replaced only once the new one is whole, or an open text stream. Files are
        UTF-8. One whose name ends in ``.gz`` is gzipped, and so is every MALLET state. For
        ``"shares-parquet"`` it is a folder, in which earlier shares are replaced.
    format
        ``"mallet-state"``, ``"mallet-keys"``, ``"mallet-doc-topics"``, ``"topics-csv"``,
        ``"documents-csv"``, ``"shares-csv"``, ``"shares-parquet"``, ``"trace-csv"``,
        ``"word2vec"`` or ``"pyldavis"``.
    chain
        One chain's last sweep, in place of the posterior. MALLET's three files always describe one
        sweep, by default of `Fit.reference_chain`, and ``"trace-csv"`` has all chains.
    lang
        The language of ``"pyldavis"``, or the only one of ``"word2vec"`` and ``"topics-csv"``.
    num_words
        Words for each topic: 20 in ``"mallet-keys"`` and ``"topics-csv"``, 30 in ``"pyldavis"``.
    threshold
        The least share that ``"mallet-doc-topics"`` and ``"documents-csv"`` list.
    """
    fit_state(result)
    writers: dict[str, Callable[..., Any]] = {**WRITERS, _FOLDER: shares.write_shares}
    if format not in writers:
        raise CrosstopicError(f"unknown format {format!r}; the formats are {', '.join(writers)}")
    given = {"chain": chain, "lang": lang, "num_words": num_words, "threshold": threshold}
    options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    for name in options:
        if name not in inspect.signature(writers[format]).parameters:
            raise CrosstopicError(f"{name} does not apply to the format {format}")
    if threshold is not None and not 0 <= threshold <= 1:
        raise CrosstopicError(f"threshold must be a share from 0 to 1, not {threshold!r}")
    if format == _FOLDER:
        if not isinstance(path, str | os.PathLike):
            raise CrosstopicError(f"{_FOLDER} needs the path of a folder, not a stream")
        shares.write_shares(result, path, overwrite=True, **options)
        return
    pieces = WRITERS[format](result, **options)
    if not isinstance(path, str | os.PathLike):
        path.writelines(pieces)
        return
    with writing(path, packed=format == "mallet-state") as file:
        file.writelines(pieces)
