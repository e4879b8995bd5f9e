"""The forms that ``X`` and ``y`` take in scikit-learn, as documents and corpora."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import check_array, column_or_1d

from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.corpus.internal import as_frame, as_key, as_pandas, is_missing
from crosstopic.inference.arrays.priors import Floats

_UNDETERMINED = "und"  # ISO 639's code for a language that is not known


@dataclass(frozen=True, eq=False)
class CountMatrix:
    """A (document, word) matrix in one language, and its columns' words if it names them."""

    matrix: Any
    lang: str
    words: list[str] | None = None

    def corpus(self, words: Iterable[str]) -> Corpus:
        """Return the matrix as a corpus. ``words`` serve where it has none of its own."""
        vocabulary = {self.lang: self.words or list(words)}
        try:
            return Corpus.from_counts({self.lang: self.matrix}, vocabulary)
        except CrosstopicError as error:
            # Ours names the row, and scikit-learn's tools know the fault by their own words.
            _checked(self.matrix, str(error), accept_sparse=True, ensure_non_negative=True)
            raise


def read(X: Any, lang: str | None) -> Corpus | CountMatrix | pd.DataFrame:
    """Tell the forms apart. ``lang`` is for those that name no language."""
    X, own = as_pandas(X), _UNDETERMINED if lang is None else lang
    if isinstance(X, Corpus):
        return X
    if sparse.issparse(X):
        return CountMatrix(X, own)
    if isinstance(X, pd.DataFrame):
        if len(X.columns) and all(map(pd.api.types.is_numeric_dtype, X.dtypes)):
            return CountMatrix(X.to_numpy(), own, [str(column) for column in X.columns])
        frame = as_frame(X)
    elif hasattr(X, "__array__") and not isinstance(X, Iterable):
        return CountMatrix(_two_axes(X), own)
    elif isinstance(X, str | bytes | Mapping) or not isinstance(X, Iterable):
        raise CrosstopicError(f"X must hold one row for each document, not be a {type(X).__name__}")
    elif isinstance(X, np.ndarray) and X.dtype.kind in "biufc":
        return CountMatrix(_two_axes(X), own)
    else:
        rows = list(X)
        first = next((row for row in rows if not is_missing(row) and _is_filled(row)), "")
        if isinstance(first, Mapping):
            frame = as_frame(rows)
        elif isinstance(first, str):
            frame = pd.DataFrame({"text": pd.Series(rows, dtype=object)})
        elif isinstance(first, Iterable) and isinstance(next(iter(first)), str):
            if isinstance(X, np.ndarray) and X.shape[1:] == (1,):
                raise CrosstopicError("X is a column of strings; give them as a flat list")
            frame = pd.DataFrame({"tokens": pd.Series(rows, dtype=object)})
        else:
            return CountMatrix(_two_axes(rows), own)
    # A table without the column may well mix languages, so none is assumed for it.
    unnamed = "lang" not in frame and (lang is not None or len(frame.columns) == 1)
    return frame.assign(lang=own) if unnamed else frame


def features(X: Any, data: Corpus | CountMatrix | pd.DataFrame) -> dict[str, Any]:
    """Return the attributes by which scikit-learn knows the columns of ``X``."""
    if not isinstance(X, pd.DataFrame):
        return {"n_features_in_": data.matrix.shape[1]} if isinstance(data, CountMatrix) else {}
    named = all(isinstance(name, str) for name in X.columns)
    names = {"feature_names_in_": np.array(X.columns, object)} if named else {}
    return {"n_features_in_": len(X.columns), **names}


def check_feature_names(names: Any, fitted: Mapping[str, Any]) -> None:
    """Refuse ``input_features`` that contradict the fitted `features`."""
    if names is None:
        return
    if not np.array_equal(names, fitted.get("feature_names_in_", names)):
        raise CrosstopicError("input_features is not equal to feature_names_in_")
    if len(names) != (size := fitted.get("n_features_in_", len(names))):
        raise CrosstopicError(f"input_features should have length equal to {size:,}, as X had")


def target_columns(y: Any, names: list[str]) -> dict[str, Any]:
    """Return ``y`` as those of the columns ``response`` and ``label`` that it can serve as."""
    try:
        values = np.asarray(as_pandas(y), object)
    except ValueError:
        return {}
    if names and values.shape[1:] == (1,):
        values = column_or_1d(values, warn=True)
    if values.ndim != 1:
        return {}
    columns = {"response": _as_responses(values), "label": values}
    return {name: columns[name] for name in names if columns[name] is not None}


def keys(labels: Iterable[Any]) -> NDArray[np.object_]:
    """Return labels as text, so that 7, 7.0 and "7" are equal, and None where one is missing."""
    return np.array([as_key(label) for label in labels], object)


def training_corpus(
    data: Corpus | CountMatrix | pd.DataFrame,
    columns: Mapping[str, Any],
    options: Mapping[str, Any],
) -> Corpus:
    """Return the corpus to fit, with the `target_columns`.

    ``options`` are those of `Corpus` that are not at their default.
    """
    size = data.matrix.shape[0] if isinstance(data, CountMatrix) else len(data)
    for values in columns.values():
        if len(values) != size:
            raise CrosstopicError(f"y has {len(values)} values, but X has {size} documents")
    if isinstance(data, pd.DataFrame):
        return Corpus(data.assign(**columns), **options)
    if options:
        raise CrosstopicError(
            f"{next(iter(options))} would do nothing, since X is already split into words and "
            "counted; set it where that is done, or give documents"
        )
    if isinstance(data, CountMatrix):
        data = data.corpus(f"x{column}" for column in range(data.matrix.shape[1]))
    return data._with_columns(columns) if columns else data


def unseen_documents(X: Any, lang: str | None, fitted: Corpus, owner: str) -> Corpus | pd.DataFrame:
    """Return what `Fit.transform` takes. A matrix's columns are the fitted vocabulary."""
    if lang is None and len(fitted.languages) == 1:
        lang = fitted.languages[0]
    data = read(X, lang)
    if isinstance(data, Corpus):
        return data
    if lang is None and (isinstance(data, CountMatrix) or _has_no_language(data, fitted)):
        raise CrosstopicError(
            f"X names no language; set lang to one of {', '.join(fitted.languages)}, or give "
            "documents with the column 'lang'"
        )
    if not isinstance(data, CountMatrix):
        return data
    empty = fitted.encode([{"lang": data.lang, "tokens": []}] * data.matrix.shape[0])
    words = fitted.vocabulary[fitted.languages[empty.document_languages.max(initial=0)]]
    if data.words is None and data.matrix.shape[1] != len(words):
        raise CrosstopicError(
            f"X has {data.matrix.shape[1]} features, but {owner} is expecting {len(words)} "
            "features as input: a column for each of the fit's words"
        )
    return data.corpus(words) if (data.matrix != 0).sum() else empty


def _as_responses(given: NDArray[np.object_]) -> Floats | None:
    try:
        values = np.where(pd.isna(given), np.nan, given).astype(np.float64)
    except (TypeError, ValueError):
        return None
    return None if np.isinf(values).any() else values


def _has_no_language(frame: pd.DataFrame, fitted: Corpus) -> bool:
    if "lang" not in frame:
        return True
    return _UNDETERMINED not in fitted.languages and bool((frame["lang"] == _UNDETERMINED).any())


def _is_filled(row: Any) -> bool:
    return not hasattr(row, "__len__") or len(row) > 0


def _two_axes(rows: Any) -> Any:
    forms = "X must be documents, a Corpus, strings, lists of tokens or a (document, word) matrix"
    return _checked(rows, forms, dtype=np.float64, ensure_all_finite=False)


def _checked(matrix: Any, cause: str, **options: Any) -> Any:
    try:
        return check_array(matrix, ensure_min_samples=0, **options)
    except (TypeError, ValueError) as error:
        words = " ".join(line for line in str(error).splitlines() if line[:1].isupper())
        raise CrosstopicError(f"{cause}. {words}") from None
