"""Count matrices as a corpus's tokens."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from crosstopic.corpus.documents.frame import Documents, as_documents, as_frame, as_pandas
from crosstopic.corpus.errors import CrosstopicError
from crosstopic.corpus.languages import normalize_language
from crosstopic.corpus.limits import check_length
from crosstopic.corpus.text.pipeline import Pipeline
from crosstopic.corpus.text.vocabulary import Vocabulary
from crosstopic.corpus.tokens.word_ids import Part, TokenIds, language_positions, merge


def tokens_of_counts(
    counts: Mapping[str, Any], vocabularies: Mapping[str, Any], documents: Documents | None
) -> tuple[pd.DataFrame, dict[str, Vocabulary], TokenIds]:
    """Return the pieces of the corpus that `Corpus.from_counts` describes."""
    matrices, columns = _by_language("counts", counts), _by_language("vocabularies", vocabularies)
    if matrices.keys() != columns.keys():
        raise CrosstopicError(
            f"there are counts for {', '.join(matrices)} but vocabularies for {', '.join(columns)}"
        )
    words = {lang: _column_words(columns[lang], lang) for lang in matrices}
    expanded = {lang: _expand(matrices[lang], len(words[lang]), lang) for lang in matrices}
    if not any(len(word_ids) for _, word_ids in expanded.values()):
        raise CrosstopicError("the corpus has no tokens: every count is zero")

    if documents is None:
        languages = [lang for lang, (lengths, _) in expanded.items() for _ in lengths]
        documents = pd.DataFrame({"lang": languages})
    frame = as_documents(as_frame(documents).assign(tokens=None)).drop(columns="tokens")
    order = list(dict.fromkeys([*frame["lang"].unique(), *matrices]))
    positions = language_positions(frame, order)
    parts = []
    for position, lang in enumerate(order):
        if lang not in expanded:
            raise CrosstopicError(f"there are documents in {lang!r}, but no counts")
        rows, (lengths, word_ids) = np.flatnonzero(positions == position), expanded[lang]
        if len(rows) != len(lengths):
            raise CrosstopicError(
                f"the counts for {lang!r} have {len(lengths)} rows, for {len(rows)} documents"
            )
        parts.append(Part(rows, lengths, word_ids))
    known = {lang: Vocabulary(Pipeline(lang), words[lang], words[lang]) for lang in order}
    return frame, known, merge(parts, len(frame))


def check_counts(matrix: Any, where: Callable[[int], str]) -> None:
    """Refuse a sparse matrix, stored by rows, that holds anything but counts."""
    wrong = ~np.isfinite(matrix.data) | (matrix.data < 0) | (matrix.data != np.floor(matrix.data))
    if wrong.any():
        row = int(np.searchsorted(matrix.indptr, wrong.argmax(), side="right")) - 1
        raise CrosstopicError(
            f"{where(row)}: holds {matrix.data[wrong][0]:g}; counts are whole numbers from 0 up, "
            "not weights"
        )


def _by_language(name: str, values: Mapping[str, Any]) -> dict[str, Any]:
    if not isinstance(values, Mapping):
        raise CrosstopicError(f"{name} must be a mapping by language, such as {{'en': ...}}")
    by_language = {normalize_language(code): value for code, value in values.items()}
    if len(by_language) < len(values):
        raise CrosstopicError(f"{name} names one language twice: {', '.join(map(str, values))}")
    return by_language


def _column_words(vocabulary: Iterable[str] | Mapping[str, int], lang: str) -> tuple[str, ...]:
    if isinstance(vocabulary, Mapping):
        by_column = {column: word for word, column in vocabulary.items()}
        if set(by_column) != set(range(len(vocabulary))):
            raise CrosstopicError(f"the vocabulary of {lang!r} must number its words 0, 1, 2, ...")
        vocabulary = [by_column[column] for column in range(len(by_column))]
    ordered = isinstance(vocabulary, Iterable) and not isinstance(vocabulary, str | set | frozenset)
    words = list(vocabulary) if ordered else []
    if not ordered or not all(isinstance(word, str) for word in words):
        raise CrosstopicError(f"the vocabulary of {lang!r} must be a list of strings")
    if len(set(words)) < len(words):
        repeated = words[int(pd.Index(words, dtype=object).duplicated().argmax())]
        raise CrosstopicError(f"the vocabulary of {lang!r} has {repeated!r} twice")
    return tuple(map(str, words))


def _expand(counts: Any, num_words: int, lang: str) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    """Return the documents' lengths and their word ids, each as often as it is counted."""
    try:
        source = counts if sparse.issparse(counts) else np.asarray(as_pandas(counts))
        matrix = sparse.csr_array(source, dtype=np.float64, copy=True)
    except (TypeError, ValueError):
        raise CrosstopicError(f"the counts for {lang!r} are not a matrix of numbers") from None
    if matrix.shape[1:] != (num_words,):
        raise CrosstopicError(
            f"the counts for {lang!r} have shape {matrix.shape}, not (documents, {num_words} words)"
        )
    matrix.sum_duplicates()
    check_counts(matrix, lambda row: f"row {row} of the counts for {lang!r}")
    lengths = matrix.sum(axis=1)
    if len(lengths):
        check_length(lengths.max(), f"row {lengths.argmax()} of the counts for {lang!r}")
    word_ids = np.repeat(matrix.indices.astype(np.int32), matrix.data.astype(np.int64))
    return lengths.astype(np.int64), word_ids
