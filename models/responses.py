"""The responses that a model may learn from, in standard units."""

import numpy as np
from numpy.typing import NDArray

from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.corpus.internal import is_held_out, metadata_of
from crosstopic.models.tokens import document_lengths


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
