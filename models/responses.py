"""What a model may learn to predict: responses in standard units, and class labels as numbers."""

import numbers
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.corpus.internal import as_key, is_held_out, metadata_of
from crosstopic.models.tokens import Indices, document_lengths

MAX_CLASSES = 1000
_FEW_CLASSES = 5  # so few are no ids, even with a single document each


def held_out_targets(corpus: Corpus, column: str) -> NDArray[np.bool_]:
    """Tell which documents a model may not learn a column from, and refuse if it is left none."""
    documents = metadata_of(corpus)
    held_out = is_held_out(documents)
    given = documents[column].notna().to_numpy(bool) if column in documents else held_out & False
    if given.any() and held_out[given].all():
        raise CrosstopicError(
            f"every document with a {column} has a split that is not for training, such as "
            f"{documents['split'][given].iloc[0]!r}; to learn from them, drop the column 'split'"
        )
    return held_out


def training_responses(corpus: Corpus) -> NDArray[np.float64]:
    """Return the (document,) responses, with NaN where the ``split`` is not for training."""
    return np.where(held_out_targets(corpus, "response"), np.nan, corpus.responses)


def response_scale(corpus: Corpus) -> tuple[float, float]:
    """Return the mean and the population deviation of a corpus's training responses."""
    given = training_responses(corpus)
    given = given[~np.isnan(given)]
    if len(given) == 0:
        raise CrosstopicError(
            "no document has a response; give some of them a number in the column 'response'"
        )
    if given.min() == given.max():
        raise CrosstopicError(
            f"the responses are all equal ({given[0]:g}), so there is nothing to learn from them"
        )
    largest = np.abs(given).max()  # so that squares neither overflow nor vanish
    return float((given / largest).mean() * largest), float((given / largest).std() * largest)


def standard_responses(corpus: Corpus) -> NDArray[np.float64]:
    """Return the (document,) standardised responses, NaN if unrated, held out or empty."""
    mean, deviation = response_scale(corpus)
    values = (training_responses(corpus) - mean) / deviation
    values[document_lengths(corpus) == 0] = np.nan
    if np.isnan(values).all():
        raise CrosstopicError("every document that has a response is empty after preprocessing")
    return values


def label_keys(corpus: Corpus) -> NDArray[np.object_]:
    """Return the (document,) labels as text, so that 7, 7.0 and "7" are equal, or None for none."""
    documents, keys = corpus.documents, np.full(len(corpus), None, object)
    for row, label in enumerate(documents["label"].tolist() if "label" in documents else ()):
        if not isinstance(label, str) and pd.api.types.is_list_like(label):
            raise CrosstopicError(
                f"row {row}: the column 'label' holds the {type(label).__name__} {label!r:.40}, "
                "but a document has one class"
            )
        keys[row] = as_key(label)
    return keys


def class_numbers(corpus: Corpus) -> NDArray[np.int32]:
    """Return each document's class, or -1 for an unlabelled, held-out or empty one.

    Classes are in the order of a categorical column's categories, or else sorted.
    """
    keys = label_keys(corpus)
    if pd.isna(keys).all():
        raise CrosstopicError(
            "no document has a label; give some of them a class in the column 'label'"
        )
    keys[held_out_targets(corpus, "label") | (document_lengths(corpus) == 0)] = None
    found, names = pd.factorize(keys)
    _check_classes(corpus, found, names)
    order = _order(corpus.documents["label"].take(_first_rows(found)))
    return np.where(found < 0, -1, np.argsort(order)[found]).astype(np.int32)


def class_labels(corpus: Corpus, classes: Indices) -> NDArray[Any]:
    """Return the (class,) labels as the documents spell them, given the `class_numbers`."""
    column = corpus.documents["label"]
    labels = pd.Series(column.take(_first_rows(classes)).tolist(), dtype=object).infer_objects()
    if labels.dtype.kind == "f" and column.hasnans and all(map(_is_whole, labels)):
        labels = labels.astype(np.int64)  # pandas makes floats of whole numbers with gaps
    return np.asarray(labels, None if labels.dtype.kind in "biuf" else object)


def _is_whole(value: float) -> bool:
    return value.is_integer() and abs(value) <= 2**53


def _first_rows(classes: Indices) -> Indices:
    present, rows = np.unique(classes, return_index=True)
    return rows[present >= 0]


def _order(labels: pd.Series) -> Indices:
    if isinstance(labels.dtype, pd.CategoricalDtype):
        return np.argsort(labels.cat.codes.to_numpy())
    values = labels.tolist()
    if not all(isinstance(value, numbers.Real) for value in values):
        values = [str(value) for value in values]
    return np.array(sorted(range(len(values)), key=values.__getitem__))


def _check_classes(corpus: Corpus, classes: Indices, names: NDArray[np.object_]) -> None:
    if len(names) == 0:
        raise CrosstopicError("every document that has a label is empty after preprocessing")
    if len(names) == 1:
        raise CrosstopicError(
            f"the column 'label' has one class only ({names[0]!r:.40}) among the documents with "
            "words, so there is nothing to learn from it"
        )
    # Translations repeat an id, so a class must recur within one language.
    labelled = classes >= 0
    sizes = np.zeros((len(names), len(corpus.languages)), np.int64)
    np.add.at(sizes, (classes[labelled], corpus.document_languages[labelled]), 1)
    single = np.flatnonzero(sizes.max(axis=1) == 1)
    if len(names) > _FEW_CLASSES and 2 * len(single) > len(names):
        raise CrosstopicError(
            f"the column 'label' looks like an id, not like classes: {len(single):,} of its "
            f"{len(names):,} values occur only once in a language, such as "
            f"{names[single[0]]!r:.40} in row {_first_rows(classes)[single[0]]}; merge rare "
            "classes, or put a continuous quantity in the column 'response'"
        )
    if len(names) > MAX_CLASSES:
        raise CrosstopicError(
            f"the column 'label' has {len(names):,} classes, but the limit is {MAX_CLASSES:,}"
        )
